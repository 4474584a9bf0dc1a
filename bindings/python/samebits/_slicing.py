"""How a call chooses groups, running totals or windows for its slices."""

import operator
from dataclasses import dataclass
from typing import Any

from . import _core
from ._table import Row

_KINDS = {"grouped": 1, "running": 2, "rolling": 3}


@dataclass(slots=True)
class Slicing:
    """It stands in the place of `axis`. SamebitsSlicing in slicing.h explains each field."""

    kind: str  # the name of the package's function
    axis: int
    min_count: int = 0
    labels: Any = None
    count: int = 0
    window: int = 0
    reverse: bool = False
    start: Any = None  # a state's tensor
    start_label: Any = None
    offset: int = 0

    @property
    def array(self) -> Any:
        """The one that the library reads beside the input, or None."""
        return self.start if self.labels is None else self.labels

    def packed(self, exported_array: Any) -> Any:
        """As _core takes it."""
        numbers = self.axis, self.count, self.window, self.offset, self.min_count
        return _core.slicing(
            _KINDS[self.kind], self.reverse, *numbers, exported_array, self.start_label
        )


def integer(op: str, name: str, value: Any) -> int:
    """An argument as an int64. The library checks its range."""
    if type(value) is int and not abs(value) >> 63:
        return value
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None:
        raise TypeError(f"{op}: {name} is a {type(value).__name__}; wanted an integer")
    if abs(number) >> 63:
        raise ValueError(f"{op}: {name} is {number}; wanted one that fits int64")
    return number


def require_sliceable(kind: str, row: Row) -> None:
    """Not left to the library, since some ops have no axis in whose place it could be asked."""
    if row["cuts"] != "states" or len(row["inputs"]) != 1:
        lack = "two inputs" if row["cuts"] == "states" else "no small exact state"
        raise ValueError(
            f"{row['name']}: {kind} cannot take this op, which has {lack}; "
            "wanted a reduction of one input with a state, such as sum"
        )
