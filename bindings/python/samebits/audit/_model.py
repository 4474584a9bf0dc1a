"""What an audit learns, as plain dictionaries that `json` takes as they are."""

from typing import Literal, TypedDict

# fault: the target contradicts itself. other rule: it consistently follows a rule that is not the
# row's. rounding: it rounds differently. Worst first.
FindingKind = Literal["fault", "other rule", "rounding"]
FINDING_KINDS: tuple[FindingKind, ...] = ("fault", "other rule", "rounding")

# The traits in which `check` can demand the same bits.
Invariant = Literal["batch", "layout"]
INVARIANTS: tuple[Invariant, ...] = ("batch", "layout")

# The keys of Cell.traits, in the order to show them. A cell has those that apply to it.
TRAITS = (
    "nan",
    "all nan",
    "infinity",
    "masked",
    "all masked",
    "zeros",
    "ties",
    "empty",
    "range",
    "subnormals",
    "overflow",
    "offset",
    "values",
    "accuracy",
    "layout",
    "batch",
    "padding",
    "folding",
    "device",
)


class Missing(Exception):
    """The runtime or the device is not there. The text says which."""


class Finding(TypedDict):
    id: str  # "target/device/op/dtype/trait": the same from run to run, for baselines
    kind: FindingKind
    trait: str  # one of TRAITS
    summary: str  # one sentence, without the target, op and type
    input: str  # the minimal input and what came of it; a line for each call
    # A Python program that ends in AssertionError while the finding stands. The command leaves it
    # empty unless it did so in a second process.
    reproducer: str


class Cell(TypedDict):
    target: str
    device: str
    op: str
    dtype: str
    status: Literal["audited", "unsupported"]
    detail: str  # why it is unsupported, or else ""
    traits: dict[str, str]  # what the op does, in a few words: {"nan": "depends on position"}
    worst_ulps: float | None  # finite; None where the op does not round
    digests: dict[str, str]  # of the results' bits by trait, to compare devices
    findings: list[Finding]  # worst first, at most one for each trait
