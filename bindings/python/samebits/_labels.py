"""Arrays are paired by position, so a call is refused if their labels would pair them otherwise."""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple


class _Axis(NamedTuple):
    name: Any  # xarray's dimension, or None
    labels: Any  # a pandas index, or None

    def is_positional(self) -> bool:
        """Whether its labels are only 0, 1, 2..., as pandas gives by default."""
        if self.labels is None or len(self.labels) == 0:
            return True
        labels = self.labels
        is_sorted = (
            labels.dtype.kind in "iu" and labels.is_monotonic_increasing and labels.is_unique
        )
        return bool(is_sorted and labels[0] == 0 and labels[-1] == len(labels) - 1)

    def matches(self, other: "_Axis") -> bool:
        if self.name is not None and other.name is not None:
            if self.name != other.name:
                return False
        elif self.labels is None or other.labels is None:
            return self.is_positional() and other.is_positional()
        return self.labels is None or other.labels is None or bool(self.labels.equals(other.labels))


def _axes_of(value: Any) -> list[_Axis]:
    """Empty for a value without labels."""
    value_type = type(value)
    if hasattr(value_type, "dims") and hasattr(value_type, "ndim"):
        indexes = value.indexes if hasattr(value_type, "indexes") else {}
        return [_Axis(name, indexes.get(name)) for name in value.dims]
    if hasattr(value_type, "axes") and hasattr(value_type, "reindex"):
        return [_Axis(None, index) for index in value.axes]
    return []


def _alignment(name: str, like: str) -> str:
    """broadcast_like alone would sort coordinates that are in another order."""
    reindexed = f"{name}.reindex_like({like})"
    return f"{reindexed}.broadcast_like({like}) in xarray or {reindexed} in pandas"


def require_paired(op: str, operands: dict[str, Any], axes_after: Mapping[str, int]) -> None:
    """Axes are paired from the last, as in broadcasting.

    `axes_after` tells, for an operand that does not lie on the last axes, how many follow it.
    """
    labelled = {
        name: [*axes, *[None] * axes_after.get(name, 0)]
        for name, value in operands.items()
        if (axes := _axes_of(value))
    }
    names = list(labelled)
    for i, name in enumerate(names):
        for earlier in names[:i]:
            pairs = zip(reversed(labelled[name]), reversed(labelled[earlier]), strict=False)
            if not all(axis.matches(other) for axis, other in pairs if axis and other):
                raise ValueError(
                    f"{op}: the labels of {name} differ from those of {earlier}, and samebits "
                    "pairs elements by position; wanted them aligned first, as by "
                    f"{_alignment(name, earlier)}, or their to_numpy() if position is what you mean"
                )


def require_aligned(op: str, operands: dict[str, Any], axes_after: Mapping[str, int]) -> None:
    """As require_paired, for the inputs and `where`, by name."""
    require_paired(op, operands, axes_after)
    labelled = {name: axes for name, value in operands.items() if (axes := _axes_of(value))}
    # DataArray.reduce takes the labels off x alone, so those of `where` cannot be checked.
    if list(labelled) == ["where"] and not all(
        axis.name is None and axis.is_positional() for axis in labelled["where"]
    ):
        raise TypeError(
            f"{op}: where is a {type(operands['where']).__name__}, whose labels would be ignored "
            "since x has none; wanted an array in the order of x, such as "
            "where.reindex_like(x).broadcast_like(x).data in xarray or "
            "where.reindex_like(x).to_numpy() in pandas, or where.to_numpy() if position is what "
            "you mean"
        )


def require_one_unit(op: str, operands: dict[str, Any]) -> None:
    """For an op on single elements, which sees the numbers of a quantity and not its unit."""
    units = [
        (name, value.unit)
        for name, value in operands.items()
        if hasattr(type(value), "unit") and value.unit is not None
    ]
    for (earlier, wanted), (name, unit) in itertools.pairwise(units):
        if unit != wanted:
            raise ValueError(
                f"{op}: {name} has the unit '{unit}' and {earlier} has '{wanted}', but samebits "
                f"reads only their numbers; wanted one unit, as by {name}.to({earlier}.unit)"
            )
