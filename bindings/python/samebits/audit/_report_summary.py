"""What the terminal, the page and the manual all say of a report, before any formatting."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import samebits

from ._model import FINDING_KINDS, TRAITS, Cell, Finding, FindingKind
from ._report import Failure, Run

MEANINGS: dict[FindingKind, str] = {
    "fault": "the target contradicts itself",
    "other rule": "it consistently follows another rule",
    "rounding": "it rounds differently",
}


@dataclass
class Group:
    """An op's findings of one kind and trait, in several types. The first stands for them all."""

    op: str
    dtypes: list[str]
    findings: list[Finding]

    @property
    def example(self) -> Finding:
        return self.findings[0]


def title(run: Run) -> str:
    return " ".join(filter(None, (run["target"], run["version"], "on", run["device"])))


def ops_of(runs: Iterable[Run]) -> list[str]:
    """Those that were tried, in the table's order."""
    tried = {op for run in runs for op, _ in outcomes(run)}
    return [op for op in samebits.ops() if op in tried]


def outcomes(run: Run) -> dict[tuple[str, str], str]:
    """By (op, dtype): the worst kind of finding, "agrees", "unsupported" or a failure's status."""
    result = {(cell["op"], cell["dtype"]): outcome(cell) for cell in run["cells"]}
    return result | {(f["op"], f["dtype"]): f["status"] for f in run["failures"] if f["op"]}


def outcome(cell: Cell) -> str:
    if cell["status"] == "unsupported":
        return "unsupported"
    return min(
        (found["kind"] for found in cell["findings"]), key=FINDING_KINDS.index, default="agrees"
    )


def groups(run: Run) -> list[Group]:
    """Worst kind first. float32 leads a group that has it, as the type that most people use."""
    result: dict[tuple[str, str, str], Group] = {}
    for cell in run["cells"]:
        for found in cell["findings"]:
            key = (cell["op"], found["trait"], found["kind"])
            group = result.setdefault(key, Group(cell["op"], [], []))
            place = 0 if cell["dtype"] == "float32" else len(group.dtypes)
            group.dtypes.insert(place, cell["dtype"])
            group.findings.insert(place, found)
    return sorted(result.values(), key=lambda group: FINDING_KINDS.index(group.example["kind"]))


def traits(cell: Cell) -> dict[str, str]:
    return {name: cell["traits"][name] for name in TRAITS if name in cell["traits"]}


def tally(run: Run) -> str:
    """The counts of audited cells, of their findings and of failures."""
    if not run["version"]:
        return "; ".join(map(describe_failure, run["failures"]))
    kinds = Counter(found["kind"] for cell in run["cells"] for found in cell["findings"])
    statuses = Counter(failure["status"] for failure in run["failures"])
    audited = sum(cell["status"] == "audited" for cell in run["cells"])
    counts = [f"{kind} {kinds[kind]}" for kind in FINDING_KINDS]
    counts += [f"{status} {count}" for status, count in statuses.items()]
    return f"{audited} cell{'s' * (audited != 1)} audited; {', '.join(counts)}"


def describe_failure(failure: Failure) -> str:
    where = f"{failure['op']} {failure['dtype']}: " if failure["op"] else ""
    return f"{where}{failure['status']}: {failure['detail']}"
