"""Finds the rule that a target follows in a scenario, or shows that it has none.

Each result is given the set of rules that would explain it. Two results with no rule in common
are a contradiction.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _probes, _shrink, _writing
from ._model import Finding, FindingKind
from ._probes import Matrix, Scenario
from ._rounding import Rounding
from ._slices import telling
from ._subject import ERROR, ONE_SLICE_LAYOUTS, Case, Subject

_THE_ROWS = "follows the row"
_WRONG_NUMBER = "gives a number that rounding cannot explain"
_CAUSES_OF_ZERO = {"overflow": "overflows on the way", "subnormals": "loses subnormals"}
# Whether a partial result leaves the type's range is a matter of the order of evaluation.
_RANGE_TRAITS = ("overflow", "subnormals", "offset")
_SUBJECTS = {
    "nan": "With a NaN",
    "all nan": "With only NaNs",
    "infinity": "With infinities",
    "masked": "With some elements -inf",
    "all masked": "With only -inf",
    "zeros": "With signed zeros",
    "ties": "With a tie",
    "range": "At the ends of the type's range",
    "subnormals": "With subnormals",
    "overflow": "With large numbers",
    "offset": "With numbers that are close together and far from zero",
    "values": "With ordinary numbers",
}


@dataclass(eq=False)
class _Call:
    length: int
    first_slice: int  # where x starts among the scenario's slices of that length
    x: Matrix
    layout: str
    got: list[Any]
    wanted: list[Any]


@dataclass(eq=False)
class _Result:
    case: Case
    length: int
    slice_number: int
    rules: tuple[str, ...]  # the most telling first

    @property
    def departs(self) -> bool:
        return _THE_ROWS not in self.rules


_Pair = tuple[_Result, _Result]


def _class_of(value: float, tells_zero: bool, tells_sign: bool) -> str:
    if not math.isfinite(value):
        return repr(value)
    if value == 0 and tells_zero:
        return repr(float(value)) if tells_sign else "0"
    return "a finite number"


class Trial:
    """A scenario, run at every length and in every layout."""

    def __init__(self, subject: Subject, rounding: Rounding, scenario: Scenario) -> None:
        self._subject, self._rounding, self._scenario = subject, rounding, scenario
        lengths = subject.kind.lengths_of(scenario)
        calls = [call for length in lengths for call in self._run(length)]
        self.transcript = repr([call.got for call in calls])
        is_exact = self.transcript == repr([call.wanted for call in calls])
        self._results = [] if is_exact else self._explain(calls)
        self._contradictions = _contradictions(self._results, subject, scenario)
        self._has_wrong_number = any(_WRONG_NUMBER in each.rules for each in self._results)
        self.kind = self._kind()

    def _run(self, length: int) -> Iterator[_Call]:
        x = self._subject.kind.matrix(self._scenario, length)
        yield from self._calls(length, 0, x, sorted({0, 1, len(x) - 1}))
        first = len(x)
        for more in self._subject.kind.edge_matrices(self._scenario, length):
            singly = range(len(more)) if self._scenario.edges == "all" else ()
            yield from self._calls(length, first, more, singly)
            first += len(more)

    def _calls(self, length: int, first: int, x: Matrix, singly: Sequence[int]) -> Iterator[_Call]:
        """In every layout. Those for one slice get the rows `singly`."""
        subject = self._subject
        wanted = subject.wanted(x)
        for layout in subject.layouts:
            if layout not in ONE_SLICE_LAYOUTS:
                yield _Call(length, first, x, layout, subject.run(x, layout), wanted)
            elif subject.reduces or length == 2:
                for i in singly:
                    one = x[i : i + 1]
                    got = subject.run(one, layout)
                    yield _Call(length, first + i, one, layout, got, wanted[i : i + 1])

    def _explain(self, calls: list[_Call]) -> list[_Result]:
        results = []
        for call in calls:
            known: dict[str, tuple[str, ...]] = {}
            for i, (got, wanted) in enumerate(zip(call.got, call.wanted, strict=True)):
                key = f"{got} {wanted} {i if self._subject.gives_index else ''}"
                if key not in known:
                    known[key] = tuple(self._rules(call.x[i], *telling(got, wanted)))
                case = Case(call.x, i, call.layout, got)
                results.append(_Result(case, call.length, call.first_slice + i, known[key]))
        return results

    def _rules(self, values: Matrix, got: Any, wanted: Any) -> Iterator[str]:
        subject, trait = self._subject, self._scenario.trait
        if isinstance(got, str):
            yield "raises an error" if got == ERROR else "has the wrong shape"
        elif subject.rounds and not self._scenario.is_exact:
            yield from self._rounded_rules(values, got, wanted)
        else:
            if repr(got) == repr(wanted):
                yield _THE_ROWS
            if subject.gives_index and got in range(len(values)):
                yield from _index_rules(values, int(got), trait)
            else:
                yield f"gives {got}"
                if subject.row["output_type"] != "input" and isinstance(got, int):
                    yield f"is off by {got - wanted}"

    def _rounded_rules(self, values: Matrix, got: float, wanted: float) -> Iterator[str]:
        """Only what rounding cannot change counts here."""
        scenario = self._scenario
        gives_slices = self._subject.kind.gives_slices
        # A normalisation divides by what has overflowed, and magnifies what was flushed.
        if gives_slices and scenario.trait in _CAUSES_OF_ZERO and got == 0 != wanted:
            yield _CAUSES_OF_ZERO[scenario.trait]
            return
        # Beside a slice's special element, the others have values worth judging.
        judges_value = scenario.trait in _RANGE_TRAITS or (gives_slices and math.isfinite(wanted))
        if (
            judges_value
            and math.isfinite(got)
            and not (math.isfinite(wanted) and self._rounding.explains(values, got, wanted))
        ):
            # Rounding explains more in a longer slice, so this contradicts no other finite result.
            yield from (_WRONG_NUMBER, "gives a finite number")
            return
        tells_zero = scenario.trait in ("zeros", "subnormals", "values")
        tells_sign = scenario.trait == "zeros" and self._subject.row["signed_zeros"] != "equal"
        theirs, ours = (_class_of(each, tells_zero, tells_sign) for each in (got, wanted))
        if theirs == ours and scenario.is_short and not math.isclose(got, wanted, rel_tol=0.1):
            yield f"gives {got:.2g}"
            return
        if theirs == ours:
            yield _THE_ROWS
        yield f"gives {theirs}"

    def _kind(self) -> FindingKind | None:
        if not any(result.departs for result in self._results):
            return None
        if self._subject.is_arithmetic and self._scenario.trait in _RANGE_TRAITS:
            # A sound formula has no trouble with an offset, in any order.
            is_unsound = self._has_wrong_number or self._scenario.trait == "offset"
            only_rounds = self._subject.rounds and not is_unsound
            return "rounding" if only_rounds else "other rule"
        return "fault" if self._contradictions else "other rule"

    def _is_example(self, result: _Result) -> bool:
        return _WRONG_NUMBER in result.rules if self._has_wrong_number else result.departs

    def behaviour(self) -> str:
        """What the target does instead of following the row, in a few words."""
        subject, scenario = self._subject, self._scenario
        if self.kind == "fault":
            *most, last = self._contradictions
            return f"depends on {', '.join(most)}{' and ' * bool(most)}{last}"
        departure = next(filter(self._is_example, self._results))
        if self._has_wrong_number:
            return _WRONG_NUMBER
        got, _ = telling(departure.case.got, subject.wanted_for(departure.case))
        shared = (r for r in departure.rules if all(r in each.rules for each in self._results))
        rule = next(shared, departure.rules[0])
        if isinstance(got, str):
            return rule
        if scenario.trait == "overflow" and subject.rounds:
            return rule if math.isfinite(got) else _CAUSES_OF_ZERO["overflow"]
        if scenario.trait == "subnormals":
            return _CAUSES_OF_ZERO["subnormals"]
        if scenario.trait == "nan" and "nan" in rule:
            return rule if subject.gives_index else "propagates NaN"
        if scenario.trait == "nan" and self._skips_nan(departure.case):
            return "skips NaN"
        if scenario.trait == "infinity" and subject.row["output_type"] == "input":
            highest = float(_probes.float_info(subject.dtype).max)
            if got in (-highest, highest):
                return f"stops at the {'lowest' if got < 0 else 'highest'} finite value"
        return rule

    def _skips_nan(self, case: Case) -> bool:
        if self._subject.kind.gives_slices:
            return False
        numbers = case.values[(case.values == case.values).reshape(len(case.values), -1).all(1)]
        if self._subject.gives_index:
            return case.got in range(len(case.values)) and case.values[int(case.got)] in numbers
        if not self._subject.reduces:
            return case.got in numbers.tolist()
        return bool(np.allclose(case.got, self._subject.wanted(numbers[None])[0], 0.01, 0))

    def finding(self) -> Finding:
        assert self.kind
        subject, trait = self._subject, self._scenario.trait
        opening = f"{_SUBJECTS[trait]}, "
        if self.kind == "fault":
            cause = next(iter(self._contradictions))
            results = self._shortest(lambda each: cause in self._contradict(each))
            pair = self._contradict(results)[cause]
            summary = f"{opening}the result {self.behaviour()}{self._tail(results, pair)}."
            cases = [each.case for each in sorted(pair, key=lambda each: not each.departs)]
        else:
            results = self._shortest(lambda results: any(map(self._is_example, results)))
            summary = f"{opening}it {self.behaviour()}."
            cases = [next(filter(self._is_example, results)).case]
        cases = [_shrink.fewer_slices(subject, case) for case in cases]
        return _writing.finding(subject, trait, self.kind, summary, cases)

    def _contradict(self, results: list[_Result]) -> dict[str, _Pair]:
        return _contradictions(results, self._subject, self._scenario)

    def _shortest(self, shows: Callable[[list[_Result]], bool]) -> list[_Result]:
        """The results up to the least length at which they show the finding."""
        lengths = sorted({result.length for result in self._results})
        for high in lengths:
            best = [result for result in self._results if result.length <= high]
            if shows(best):
                break
        stepwise = 0 if self._subject.target.compiles_each_shape else _probes.EVERY_POSITION_UP_TO
        low = max(len(self._scenario.marks), self._subject.kind.least_length)
        while low + 1 < high:
            # A vector's tail comes and goes with the length, so try every short one if it is cheap.
            length = low + 1 if low < stepwise else (low + high) // 2
            trial = [result for result in best if result.length < length]
            trial += self._explain(list(self._run(length)))
            if shows(trial):
                best, high = trial, length
            else:
                low = length
        return best

    def _tail(self, results: list[_Result], pair: _Pair) -> str:
        """Says so if the row is followed except at the end of the slice, as after a vector loop."""
        length, layout = pair[1].length, pair[1].case.layout
        tries_each_position = self._subject.reduces and length <= _probes.EVERY_POSITION_UP_TO
        if not tries_each_position or len(self._scenario.marks) != 1:
            return ""
        departs = [r.departs for r in results if (r.length, r.case.layout) == (length, layout)]
        count = sum(departs)
        if len(departs) == length and 0 < count < length / 2 and all(departs[-count:]):
            return f": it goes wrong only in the tail, the last {count} of {length} elements"
        return ""


def _index_rules(values: Matrix, index: int, trait: str) -> Iterator[str]:
    bits = values.view(f"u{values.itemsize}")
    alike = np.flatnonzero(bits == bits[index])
    ends = [end for end, at in (("first", alike[0]), ("last", alike[-1])) if at == index]
    name = "of the tied elements" if trait == "ties" and len(alike) == 2 else values[index].item()
    for end in ends or ["middle"]:
        yield f"picks the {end} {name}"
    # A target that takes these for equal sees one long tie.
    if trait in ("zeros", "subnormals", "range") and index in (0, len(values) - 1):
        yield f"picks the {'last' if index else 'first'} element"
    if trait == "zeros" and len(values) == 1:
        yield "picks the last element"


def _clash(results: list[_Result], key: Callable[[_Result], Hashable]) -> _Pair | None:
    """The first two results with the same key and no rule in common."""
    groups: defaultdict[Hashable, dict[tuple[str, ...], _Result]] = defaultdict(dict)
    for result in results:
        group = groups[key(result)]
        if result.rules not in group:
            for rules, earlier in group.items():
                if set(rules).isdisjoint(result.rules):
                    return earlier, result
            group[result.rules] = result
    return None


def _contradictions(
    results: list[_Result], subject: Subject, scenario: Scenario
) -> dict[str, _Pair]:
    """What the result depends on and should not, each with two results that show it."""
    if not (any_pair := _clash(results, lambda _: None)):
        return {}
    found = {}
    if subject.reduces:
        cause = "order" if scenario.trait == "zeros" else "position"
        if pair := _clash(results, lambda r: (r.length, r.case.layout)):
            found[cause] = pair
        if pair := _across_lengths(results):
            found["length"] = pair
    else:
        first_two = [result for result in results if result.slice_number < 2]
        has_order = len(subject.row["inputs"]) > 1
        if has_order and (pair := _clash(first_two, lambda r: (r.length, r.case.layout))):
            found["operand order"] = pair
        if pair := _clash(results, lambda r: (r.case.layout, r.case.values.tobytes())):
            found["position"] = pair
    if pair := _clash(results, lambda r: (r.length, r.slice_number)):
        found["layout"] = pair
    return found or {"layout": any_pair}


def _across_lengths(results: list[_Result]) -> _Pair | None:
    """A result that contradicts all those of another length, in the same layout."""
    groups: defaultdict[tuple[str, int], dict[tuple[str, ...], _Result]] = defaultdict(dict)
    for result in results:
        if result.case.layout not in ONE_SLICE_LAYOUTS:
            groups[result.case.layout, result.length].setdefault(result.rules, result)
    for (one, group), (other, rivals) in itertools.permutations(groups.items(), 2):
        if one[0] == other[0]:
            for rules, result in rivals.items():
                if all(set(rules).isdisjoint(each) for each in group):
                    return next(iter(group.values())), result
    return None
