"""Arrays are paired by position, so a call is refused if their labels would pair them otherwise."""

import functools
import itertools
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from . import _axes, _products
from ._table import ARRAY_KINDS, Row, keeps_slices, multiplies, reduces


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


def _places(row: Row, ranks: list[int], axis: Any) -> list[Sequence[int]]:
    """For each input, the axis of the call on which each of its own lies. The last one is 0."""
    if multiplies(row):
        return list(_products.places(*ranks))
    after = [_axes.axes_after(rank, max(ranks), axis) for rank in ranks]
    return [range(n, n + rank)[::-1] for n, rank in zip(after, ranks, strict=True)]


def _require_paired(row: Row, labelled: dict[str, dict[int, _Axis]]) -> None:
    for (earlier, wanted), (name, axes) in itertools.combinations(labelled.items(), 2):
        if not all(axes[place].matches(wanted[place]) for place in axes.keys() & wanted.keys()):
            recipe = "" if multiplies(row) else f", as by {_alignment(name, earlier)}"
            raise ValueError(
                f"{row['name']}: the labels of {name} differ from those of {earlier}, and samebits "
                f"pairs elements by position; wanted them aligned first{recipe}, or their "
                "to_numpy() if position is what you mean"
            )


def _require_aligned(row: Row, operands: Mapping[str, Any], ranks: list[int], axis: Any) -> None:
    labelled = {name: axes for name, value in operands.items() if (axes := _axes_of(value))}
    if len(labelled) > 1:
        places: dict[str, Sequence[int]] = {n: range(len(a))[::-1] for n, a in labelled.items()}
        places.update(zip(row["inputs"], _places(row, ranks, axis), strict=True))
        _require_paired(
            row, {n: dict(zip(places[n], a, strict=False)) for n, a in labelled.items()}
        )
    # DataArray.reduce takes the labels off x alone, so those of `where` cannot be checked.
    is_alone = list(labelled) == ["where"] and "where" not in row["inputs"]
    if is_alone and not all(
        each.name is None and each.is_positional() for each in labelled["where"]
    ):
        raise TypeError(
            f"{row['name']}: where is a {type(operands['where']).__name__}, whose labels would be "
            "ignored since x has none; wanted an array in the order of x, such as "
            "where.reindex_like(x).broadcast_like(x).data in xarray or "
            "where.reindex_like(x).to_numpy() in pandas, or where.to_numpy() if position is what "
            "you mean"
        )


def require_same_index(op: str, x: Any, labels: Any, axis: int) -> None:
    """For the `labels` of a grouped call, which lie along that axis of `x`."""
    of_x, own = _axes_of(x), _axes_of(labels)
    if len(own) == 1 and -len(of_x) <= axis < len(of_x) and not own[0].matches(of_x[axis]):
        raise ValueError(
            f"{op}: labels has another index or dimension than axis {axis} of x, and samebits "
            "pairs elements by position; wanted them aligned first, as by labels.reindex, or "
            "labels.to_numpy() if position is what you mean"
        )


def _require_one_unit(row: Row, operands: Mapping[str, Any]) -> None:
    """The library sees the numbers of a quantity and not its unit."""
    op = row["name"]
    units = {
        name: value.unit
        for name, value in operands.items()
        if hasattr(type(value), "unit") and value.unit is not None
    }
    if multiplies(row):  # A bias is added to products of the inputs.
        factors = [units.pop(name) for name in row["inputs"] if name in units]
        if factors and units:
            units = {"(x1 @ x2)": functools.reduce(operator.mul, factors)} | units
    if keeps_slices(row):  # The input's unit cancels, and a bias is added to what has the weight's.
        units.pop(row["inputs"][0], None)
    for (earlier, wanted), (name, unit) in itertools.pairwise(units.items()):
        if unit != wanted:
            raise ValueError(
                f"{op}: {name} has the unit '{unit}' and {earlier} has '{wanted}', but samebits "
                f"reads only their numbers; wanted one unit, as by {name}.to({earlier}.unit)"
            )


def require_agreement(row: Row, given: Mapping[str, Any], ranks: list[int], axis: Any) -> None:
    """Refuses a call in which labels or units would matter.

    `given` has the caller's arguments by name, and `ranks` are those of the inputs.
    """
    options = (option["name"] for option in row["options"] if option["kind"] in ARRAY_KINDS)
    operands = {name: given.get(name) for name in (*row["inputs"], *options)}
    if not reduces(row):
        _require_one_unit(row, operands)
    _require_aligned(row, operands, ranks, axis)
