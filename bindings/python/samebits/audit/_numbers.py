"""What random numbers show: errors in ulps, and bits that change with how the input is given."""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from . import _probes, _shrink, _writing
from ._model import Finding, FindingKind
from ._probes import Matrix
from ._rounding import Rounding
from ._slices import telling
from ._subject import ONE_SLICE_LAYOUTS, Case, Subject, differ

Verdict = tuple[str, str, Finding | None]  # a trait, what the target does, and what is wrong in it

SAME = "same bits"
_CHANGES = {
    "layout": "The bits change with the layout.",
    "batch": "The bits change with the number of slices in the call.",
    "padding": "The bits change when -inf is appended to the slice.",
    "folding": "Constants folded by the compiler give other bits than the same values at run time.",
}


def _is_finite(got: Any) -> bool:
    return isinstance(got, float) and math.isfinite(got)


class Survey:
    """Random slices of every length, in every layout."""

    def __init__(self, subject: Subject, rounding: Rounding) -> None:
        self._subject, self._rounding = subject, rounding
        self._results: list[tuple[Matrix, dict[str, list[Any]]]] = []
        for x in subject.kind.survey_matrices():
            self._results.append((x, {layout: self._run(x, layout) for layout in subject.layouts}))
        self.transcript = repr([got for _, got in self._results])
        self.worst_ulps: float | None = None

    def _run(self, x: Matrix, layout: str) -> list[Any]:
        if layout in ONE_SLICE_LAYOUTS:
            return [self._subject.run(row[None], layout)[0] for row in x[:6]]
        return self._subject.run(x, layout)

    @staticmethod
    def _case(x: Matrix, index: int, layout: str, got: Any) -> Case:
        if layout in ONE_SLICE_LAYOUTS:
            return Case(x[index : index + 1], 0, layout, got)
        return Case(x, index, layout, got)

    def _ulps(self, values: Matrix, got: Any, wanted: Any) -> float:
        if repr(got) == repr(wanted):
            return 0
        got, wanted = telling(got, wanted)
        if not (self._subject.rounds and _is_finite(got) and _is_finite(wanted)):
            return math.inf
        scale = max(abs(wanted), self._subject.kind.least_scale)
        if self._subject.row["accuracy"] == "2ulp":
            scale = max(scale, 1, abs(float(values.max())))
        info = _probes.float_info(self._subject.output_type)
        exponent = math.frexp(max(scale, float(info.smallest_normal)))[1] - 1
        return float(abs(got - wanted) / math.ldexp(1, exponent - int(info.nmant)))

    def accuracy(self) -> Verdict:
        subject = self._subject
        allowed = 2 if subject.row["accuracy"] == "2ulp" else 0
        worst, first, wrong = 0.0, None, None
        for x, results in self._results:
            wanted = subject.wanted(x)
            for layout, got in results.items():
                for i, (theirs, ours) in enumerate(zip(got, wanted, strict=False)):
                    if theirs == ours:
                        continue
                    ulps = self._ulps(x[i], theirs, ours)
                    # Beside an exact 0, an ulp is no measure.
                    if math.isfinite(ulps) and (
                        telling(theirs, ours)[1] or subject.kind.least_scale
                    ):
                        worst = max(worst, ulps)
                    if ulps > allowed and first is None:
                        first = self._case(x, i, layout, theirs)
                    if wrong is None and not self._rounding.explains(x[i], theirs, ours):
                        wrong = self._case(x, i, layout, theirs)
        trait = "accuracy" if subject.rounds and subject.gives_float else "values"
        if trait == "accuracy":
            self.worst_ulps = worst
        if departure := wrong or (first if trait == "values" else None):
            return self._other_values(departure)
        words = f"off by up to {worst:.0f} ulp" if worst >= 1 else "off by under 1 ulp"
        if trait == "accuracy" and (accumulator := self._rounding.accumulator):
            words = f"adds in {accumulator[0]}" + f", {words}" * bool(worst)
            first = accumulator[1]
        if first is None:
            return trait, "exact" if trait == "values" else words if worst else "0 ulp", None

        def shows(case: Case) -> bool:
            return self._ulps(case.values, case.got, subject.wanted_for(case)) > allowed

        cases = _shrink.simpler_values(subject, [first], shows)
        summary = f"It {'is ' * words.startswith('off')}{words.replace(', off', ', and is off')}."
        return trait, words, _writing.finding(subject, trait, "rounding", summary, cases)

    def _other_values(self, departure: Case) -> Verdict:
        subject, rounding = self._subject, self._rounding

        def shows(case: Case) -> bool:
            wanted = subject.wanted_for(case)
            return case.got != wanted and not rounding.explains(case.values, case.got, wanted)

        words = "gives other values"
        beyond = f" than rounding in {rounding.precision} can explain" * subject.rounds
        summary = f"With ordinary numbers, it {words}{beyond}."
        cases = _shrink.simpler_values(subject, [departure], shows)
        return "values", words, _writing.finding(subject, "values", "other rule", summary, cases)

    def changes(self) -> Iterator[Verdict]:
        first, *others = self._subject.layouts
        for trait in ("layout", "batch"):
            if layouts := [each for each in others if (each == "alone") == (trait == "batch")]:
                pairs = (
                    (self._case(x, i, layout, other), self._case(x, i, first, got))
                    for x, results in self._results
                    for layout in layouts
                    for i, (got, other) in enumerate(
                        zip(results[first], results[layout], strict=False)
                    )
                    if repr(got) != repr(other)
                )
                yield change(self._subject, self._rounding, trait, pairs)
            elif trait == "batch" and first not in ONE_SLICE_LAYOUTS:
                yield change(self._subject, self._rounding, trait, self._smaller_batch(first))

    def padding(self) -> Verdict:
        pairs = (
            (Case(x, i, "padded", padded), Case(x, i, "rows", results["rows"][i]))
            for x, results in self._results
            for i, padded in enumerate(self._subject.run(x, "padded"))
            if repr(padded) != repr(results["rows"][i])
        )
        return change(self._subject, self._rounding, "padding", pairs)

    def _smaller_batch(self, layout: str) -> Iterator[tuple[Case, Case]]:
        for x, results in self._results[-2:]:
            few = x[: self._subject.target.least_extent]
            for i, got in enumerate(self._subject.run(few, layout)):
                pair = Case(few, i, layout, got), Case(x, i, layout, results[layout][i])
                if differ(*pair):
                    yield pair


def _kind_of_change(subject: Subject, rounding: Rounding, first: Case, second: Case) -> FindingKind:
    got = telling(first.got, second.got)
    if not subject.rounds or got[0] == got[1]:  # which leaves the sign of a zero
        return "fault"
    if np.isfinite(first.values).all():
        return "rounding" if rounding.explains(first.values, *got) else "fault"
    return "rounding" if all(map(_is_finite, got)) else "fault"


def change(
    subject: Subject, rounding: Rounding, trait: str, pairs: Iterable[tuple[Case, Case]]
) -> Verdict:
    """Reports the first of the worst kind, among pairs that differ."""
    kind_of = functools.partial(_kind_of_change, subject, rounding)
    pair = min(pairs, key=lambda pair: kind_of(*pair) != "fault", default=None)
    if pair is None:
        return trait, SAME, None
    kind = kind_of(*pair)
    cases = _shrink.simpler_values(
        subject, list(pair), lambda *cases: differ(*cases) and kind_of(*cases) == kind
    )
    return trait, "bits change", _writing.finding(subject, trait, kind, _CHANGES[trait], cases)


def folding(subject: Subject, rounding: Rounding, scenarios: list[_probes.Scenario]) -> Verdict:
    """All the short slices go in one constant, since each costs a compilation."""
    short = [each for each in scenarios if not subject.reduces or len(each.marks) < 3]
    parts = [subject.kind.matrix(each, 3) for each in short]
    x = np.concatenate([*parts, subject.kind.random_matrix(3)])
    folded, run = subject.run(x, "constants"), subject.run(x, "rows")
    if all(isinstance(got, str) for got in folded):
        return "folding", "cannot be folded", None
    pairs = [
        (Case(x, i, "constants", folded[i]), Case(x, i, "rows", run[i]))
        for i in range(len(x))
        if repr(folded[i]) != repr(run[i])
    ]
    return change(subject, rounding, "folding", pairs)
