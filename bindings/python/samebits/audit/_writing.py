"""A finding's input and reproducer, as text."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ._model import Finding, FindingKind
from ._probes import PERIOD, Matrix
from ._slices import element, telling_place
from ._subject import EARLIER_CALLS, ERROR, Case, Subject, differ
from ._targets import needs_ml_dtypes

_LISTED_UP_TO = 12
_LAYOUTS = {
    "rows": "",
    "columns": " down a column",
    "strided": " with a stride",
    "alone": " alone",
    "broadcast": " with the later operands broadcast",
    "padded": " with -inf appended",
    "constants": " as constants",
}


def _literal(value: Any) -> str:
    """Of one element: a number, or a pair."""
    if value.ndim:
        return f"({', '.join(map(_literal, value))})"
    number = value.item()
    if not isinstance(number, float):
        return repr(number)
    if not math.isfinite(number):
        return "-" * (math.copysign(1, number) < 0) + f"np.{abs(number)}"
    short = float(str(value))
    return repr(short if type(value)(short) == value else number)


def _sparse(values: Matrix) -> tuple[str, dict[int, str]] | None:
    """The usual element and the exceptions, where that is shorter than a list."""
    texts = [_literal(value) for value in values]
    if len(texts) <= _LISTED_UP_TO:
        return None
    usual, count = Counter(texts).most_common(1)[0]
    if count < len(texts) - _LISTED_UP_TO:
        return None
    return usual, {i: text for i, text in enumerate(texts) if text != usual}


def _list(values: Matrix) -> str:
    return f"[{', '.join(map(_literal, values))}]"


def _describe(subject: Subject, case: Case) -> str:
    values = case.values
    if sparse := _sparse(values):
        exceptions = "".join(f", {text} at {i}" for i, text in sparse[1].items())
        text = f"[{len(values)} times {sparse[0]}{exceptions}]"
    elif len(values) > _LISTED_UP_TO:
        text = f"{_list(values[:4])[:-1]}, and {len(values) - 4} more]"
    else:
        text = _list(values)
    if not subject.reduces:
        text = f"({text[1:-1]})"
    text = text.replace("np.", "") + _LAYOUTS[case.layout]
    if len(values) and len(case.x) > subject.target.least_extent:
        text += f", at {case.index} in a batch of {len(case.x)},"
    if case.before is not None:
        text += f", after {_list(case.before[0])},"
    return f"{text} gives {case.got}" + f" at {case.place}" * (case.place is not None)


def _assign(subject: Subject, x: Matrix) -> str:
    dtype = f"ml_dtypes.{subject.dtype}" if needs_ml_dtypes(subject.dtype) else f'"{subject.dtype}"'
    if len({row.tobytes() for row in x}) > 1:
        return f"x = np.array([{', '.join(map(_list, x))}], {dtype})"
    if sparse := _sparse(x[0]):
        exceptions = "".join(f"\nx[:, {i}] = {text}" for i, text in sparse[1].items())
        return f"x = np.full({x.shape}, {sparse[0]}, {dtype}){exceptions}"
    if not x.size:
        return f"x = np.zeros({x.shape}, {dtype})"
    shape = x[0].shape
    if shape[0] > PERIOD and np.resize(x[0, :PERIOD], shape).tobytes() == x[0].tobytes():
        period = f"period = np.array({_list(x[0, :PERIOD])}, {dtype})"
        repeats = (len(x), *[1] * len(shape))
        return f"{period}\nx = np.tile(np.resize(period, {shape}), {repeats})"
    copies = f" * {len(x)}" if len(x) > 1 else ""
    return f"x = np.array([{_list(x[0])}]{copies}, {dtype})"


def _statements(subject: Subject, case: Case, name: str, wanted: Any) -> str:
    """Assigns the case's result. For an empty slice, assigns the list of all the call's results."""
    result = subject.expressions[case.layout]
    is_empty = not len(case.values)
    index, failure = ("", "[{}]") if is_empty else (f"[{case.index}]", "{}")
    index += f"[{case.place}]" * (case.place is not None)
    call = f"{name} = {result}.tolist(){index}"
    if isinstance(case.got, str) and case.got != ERROR:
        call = f"y = {result}\n{name} = y.tolist(){index} if y.shape == {subject.shape_for(case.x)}"
        call += " else " + failure.format('f"shape {y.shape}"')
    if ERROR in (case.got, wanted):
        call = f"try:\n{textwrap.indent(call, '    ')}\nexcept Exception as error:\n"
        call += f"    {name} = {failure.format('error')}"
    repeated = f"for _ in range({EARLIER_CALLS}):\n    {result}"
    earlier = "" if case.before is None else f"{_assign(subject, case.before)}\n{repeated}\n"
    return f"{earlier}{_assign(subject, case.x)}\n{call}"


def _empty_assertion(names: str, wanted: Any) -> str:
    """Holds every result to the row, since any one of them may be unwritten and right by chance."""
    test = "isinstance(each, Exception)" if wanted == ERROR else f'repr(each) == "{wanted!r}"'
    results = " + ".join(names)
    return f'assert all({test} for each in {results}), f"got {{{results}}}, wanted {wanted}"'


def _as_numbers(cases: Sequence[Case], wanted: list[Any]) -> tuple[list[Case], list[Any]]:
    """Of results that are slices, keeps the element that shows the finding."""
    places = [telling_place(case.got, ours) for case, ours in zip(cases, wanted, strict=True)]
    if len(cases) == 2 and cases[0].values.tobytes() == cases[1].values.tobytes():
        place = telling_place(cases[0].got, cases[1].got)
        places = places if place is None else [place] * 2
    narrowed = [
        replace(case, got=element(case.got, place), place=place)
        for case, place in zip(cases, places, strict=True)
    ]
    return narrowed, list(map(element, wanted, places))


def finding(
    subject: Subject, trait: str, kind: FindingKind, summary: str, cases: Sequence[Case]
) -> Finding:
    """Takes one case that departs from the row, and perhaps a second that disagrees with it."""
    target, names = subject.target, "ab"[: len(cases)]
    cases, wanted = _as_numbers(cases, [subject.wanted_for(case) for case in cases])
    lines = [_describe(subject, case) for case in cases]
    if trait == "empty":
        lines[0] += f"; the table gives {wanted[0]}"
        assertion = _empty_assertion(names, wanted[0])
    elif len(cases) == 2 and repr(wanted[0]) == repr(wanted[1]) and differ(*cases):
        assertion = 'assert repr(a) == repr(b), f"{a} and {b} should be the same"'
    else:
        lines[0] += f"; the table gives {wanted[0]}"
        shown = "{a}" if len(cases) == 1 else "{a} (and {b} for the second input)"
        assertion = f'assert repr(a) == "{wanted[0]!r}", f"got {shown}, wanted {wanted[0]}"'
    steps = [_statements(subject, *each) for each in zip(cases, names, wanted, strict=True)]
    return Finding(
        id="/".join((target.name, target.device, subject.row["name"], subject.dtype, trait)),
        kind=kind,
        trait=trait,
        summary=summary,
        input="\n".join(lines),
        reproducer="\n".join((subject.setup, *steps, assertion)) + "\n",
    )
