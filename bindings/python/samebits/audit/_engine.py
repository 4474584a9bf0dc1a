"""Audits one op and type of a target."""

import hashlib
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from .._table import describe
from . import _invariance, _numbers, _probes, _writing
from ._kinds import kind_of
from ._model import FINDING_KINDS, TRAITS, Cell, FindingKind, Invariant
from ._numbers import Verdict
from ._rounding import Rounding
from ._subject import EARLIER_CALLS, ERROR, ONE_SLICE_LAYOUTS, Case, Subject, Unsupported
from ._targets import Target
from ._trials import Trial

# A row's words, as what a target that follows it does.
_NAN = {
    "propagate": "propagates NaN",
    "skip": "skips NaN",
    "first": "picks the first NaN",
    "true": "takes NaN as true",
    "count": "counts NaN",
    "ieee": "follows IEEE 754",
}
_ALL_NAN = {"first": "picks the first NaN", "length": "counts them all"}
_ZEROS = {
    "ordered": "puts -0 below +0",
    "equal": "takes -0 and +0 as equal",
    "positive": "gives +0",
    "kept": "keeps the sign of a zero",
    "ieee": "follows IEEE 754",
    "product": "multiplies the signs",
}
# Slices to reduce before an empty one. Nearly every op tells them apart, in every type.
_EARLIER_SLICES = ((3, 2, 4), (0, 0, 0))


def audit(target: Target, op: str, dtype: str, same_bits: Collection[Invariant] = ()) -> Cell:
    """What the target raises ends up in the cell, but it can still crash or hang the process.

    The traits in `same_bits` get a longer search.
    """
    row = describe(op)
    cell = Cell(
        target=target.name,
        device=target.device,
        op=op,
        dtype=dtype,
        status="unsupported",
        detail="",
        traits={},
        worst_ulps=None,
        digests={},
        findings=[],
    )
    if (kind := kind_of(row)) is None:
        cell["detail"] = f"the audit does not know ops of the kind {row['kind']}"
    elif dtype not in row["dtypes"]:
        cell["detail"] = f"the table has no {op} of {dtype}"
    elif (source := target.source(row, dtype)) is None:
        cell["detail"] = f"{target.name} has no {op}"
    else:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            try:
                _fill(cell, Subject(kind(target, row, dtype), source), same_bits)
            except (Unsupported, ModuleNotFoundError) as error:
                cell["detail"] = str(error)
    return cell


def _fill(cell: Cell, subject: Subject, same_bits: Collection[Invariant]) -> None:
    scenarios = list(subject.kind.scenarios())
    rounding = Rounding(subject)
    trials = defaultdict(list)
    for scenario in scenarios:
        trials[scenario.trait].append(Trial(subject, rounding, scenario))
    survey = _numbers.Survey(subject, rounding)
    verdicts = [_judge(subject, trait, each) for trait, each in trials.items()]
    verdicts += [survey.accuracy(), *survey.changes(), *_empty(subject)]
    verdicts += _invariance.changes(subject, rounding, same_bits)
    if subject.takes_padding and "rows" in subject.layouts:
        verdicts.append(survey.padding())
    if subject.takes_constants and "rows" in subject.layouts:
        verdicts.append(_numbers.folding(subject, rounding, scenarios))

    # Where a trait has two verdicts, the worse stands.
    verdicts.sort(
        key=lambda each: FINDING_KINDS.index(each[2]["kind"]) if each[2] else len(FINDING_KINDS)
    )
    worst = {verdict[0]: verdict for verdict in reversed(verdicts)}
    ordered = [worst[trait] for trait in TRAITS if trait in worst]
    findings = [finding for _, _, finding in ordered if finding]
    transcripts = {trait: "".join(t.transcript for t in each) for trait, each in trials.items()}
    transcripts["accuracy"] = survey.transcript
    cell["status"] = "audited"
    cell["traits"] = {trait: words for trait, words, _ in ordered}
    cell["worst_ulps"] = survey.worst_ulps
    cell["findings"] = sorted(findings, key=lambda finding: FINDING_KINDS.index(finding["kind"]))
    cell["digests"] = {
        trait: hashlib.sha256(text.encode()).hexdigest()[:12] for trait, text in transcripts.items()
    }


def _judge(subject: Subject, trait: str, trials: list[Trial]) -> Verdict:
    for kind in FINDING_KINDS:
        for trial in trials:
            if trial.kind == kind:
                return trait, trial.behaviour(), trial.finding()
    row = subject.row
    words = {
        "nan": _NAN.get(row["nan"]),
        "all nan": _ALL_NAN.get(row["all_nan"], f"gives {row['all_nan']}"),
        "all masked": "gives nan",
        "zeros": _ZEROS.get(row["signed_zeros"]),
        "ties": "picks the first",
        "subnormals": "keeps subnormals",
        "overflow": "no overflow on the way" if subject.rounds else "wraps",
    }
    return trait, words.get(trait) or "follows the row", None


def _empty_cases(subject: Subject, layout: str, earlier: tuple[int, ...]) -> list[Case]:
    """Follows other calls, whose result shows through if the output is never written."""
    slices = 1 if layout in ONE_SLICE_LAYOUTS else _probes.slice_count(len(earlier))
    before = subject.kind.repeated(earlier, slices)
    for _ in range(EARLIER_CALLS):
        subject.run(before, layout)
    x = before[:, :0]
    return [Case(x, i, layout, got, before) for i, got in enumerate(subject.run(x, layout))]


def _empty(subject: Subject) -> Iterator[Verdict]:
    if not subject.reduces or subject.kind.gives_slices:
        return
    cases = [
        case
        for layout in subject.layouts
        for earlier in _EARLIER_SLICES
        for case in _empty_cases(subject, layout, earlier)
    ]
    wanted = repr(subject.wanted_for(cases[0]))
    first = min(cases, key=lambda case: repr(case.got) == wanted)
    rivals = [case for case in cases if repr(case.got) != repr(first.got)]
    rivals.sort(key=lambda case: (case.layout != first.layout, case.index != first.index))
    if not rivals:
        words = "raises an error" if first.got == ERROR else f"gives {first.got}"
    elif rivals[0].layout != first.layout:
        words = "depends on layout"
    elif rivals[0].index != first.index:
        words = "differs from slice to slice"
    else:
        words = "depends on the call before"
    kind: FindingKind = "fault" if rivals else "other rule"
    cases = [first, *rivals[:1]]
    summary = f"With an empty slice, {'the result' if rivals else 'it'} {words}."
    departs = repr(first.got) != wanted
    finding = _writing.finding(subject, "empty", kind, summary, cases) if departs else None
    yield "empty", words, finding


def across_devices(cells: Iterable[Cell]) -> list[Cell]:
    """Copies, with the trait "device" where a target ran an op and type on several devices."""
    cells = [cell.copy() for cell in cells]
    groups = defaultdict(list)
    for cell in cells:
        if cell["status"] == "audited":
            groups[cell["target"], cell["op"], cell["dtype"]].append(cell)
    for group in groups.values():
        if len({cell["device"] for cell in group}) > 1:
            changed = [t for t in TRAITS if len({cell["digests"].get(t) for cell in group}) > 1]
            words = f"bits change: {', '.join(changed)}" if changed else _numbers.SAME
            for cell in group:
                cell["traits"] = cell["traits"] | {"device": words}
    return cells
