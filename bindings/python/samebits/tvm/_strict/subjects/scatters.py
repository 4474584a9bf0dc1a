"""The ops that write at indices, with the same result in any order of work."""

from typing import Any

from ..floats import FORMATS
from ..host import Expr, relax, tirx
from ..rules import Node, moves
from ..tensor import Tensor, broadcast_element, broadcast_shape, require

_REDUCTIONS = {"update": None, "add": "sum", "mean": "mean", "max": "max", "min": "min"}


def _label(index: list[Expr], extents: list[Expr], *coordinates: Any) -> Expr:
    """The row-major position that a value goes to, or -1 if that lies outside the tensor."""
    label, bounds = tirx.const(0, "int64"), []
    for each, n in zip(coordinates, extents, strict=True):
        i = broadcast_element(each, index).astype("int64")
        label = label * n + tirx.Select(i < 0, i + n, i)
        bounds += [i >= -n, i < n]
    return tirx.Select(tirx.all(*bounds), label, tirx.const(-1, "int64"))


def _updated(x: Tensor, coordinates: list[Tensor], values: Tensor, reduction: str) -> Tensor:
    """As x[coordinates] = values, with a coordinate for each axis. They broadcast to the values."""
    require(reduction in _REDUCTIONS, f"samebits has no scatter with the reduction {reduction}")
    require(all("int" in each.dtype for each in coordinates), "the indices are not integers")
    op = _REDUCTIONS[reduction]
    is_served = x.dtype in FORMATS or op is None or (op != "mean" and "int" in x.dtype)
    require(is_served, f"samebits has no scatter with the reduction {reduction} in {x.dtype}")
    labels = x.kernel("labels", values.shape, _label, x.shape, *coordinates).flatten()
    old, values = x.flatten(), values.flatten()
    (count,) = old.shape
    # For each element, the last value that goes to it. The options are axis, min_count and where.
    arguments = "max", x.positions(values.shape[0]), labels, count, 0, None, None, -1
    lasts = x.library("grouped", arguments, [count], "int64")

    def last_or_old(index: list[Expr], last: Any, new: Any, kept: Any) -> Expr:
        return tirx.if_then_else(last(*index) < 0, kept(*index), new(last(*index)))

    if op is None:
        return x.kernel("update", [count], last_or_old, lasts, values, old)
    terms = x.emit(relax.op.concat([old.expr, values.expr]))
    labels = x.emit(relax.op.concat([x.positions(count).expr, labels.expr]))
    new = x.library("grouped", (op, terms, labels, count, 0), [count], x.dtype)
    return old.where(lasts < 0, new)


def _whole_axes(x: Tensor, indices: list[Tensor]) -> list[Tensor]:
    """The coordinates for indices of the first axes, which take all of each later axis."""
    rest = x.shape[len(indices) :]
    leading = [each.reshape(each.shape + [1] * len(rest)) for each in indices]
    return leading + [x.positions(n).along([axis], len(rest)) for axis, n in enumerate(rest)]


@moves("scatter_elements", integers_too=True)
def _scatter_elements(node: Node, x: Tensor, indices: Tensor, values: Tensor) -> Tensor:
    coordinates = [
        indices if axis == int(node.attrs.axis) % x.rank else x.positions(n).along([axis], x.rank)
        for axis, n in enumerate(indices.shape)
    ]
    return _updated(x, coordinates, values, node.attrs.reduction)


@moves("scatter_nd", integers_too=True)
def _scatter_nd(node: Node, x: Tensor, indices: Tensor, values: Tensor) -> Tensor:
    require(isinstance(indices.shape[-1], int), "the indices' last extent is not constant")
    columns = [
        x.emit(relax.op.take(indices.expr, relax.const(i, "int64"), indices.rank - 1, "clip"))
        for i in range(indices.shape[-1])
    ]
    return _updated(x, _whole_axes(x, columns), values, node.attrs.reduction)


@moves("index_put", integers_too=True)
def _index_put(node: Node, x: Tensor, indices: list[Tensor] | Tensor, values: Tensor) -> Tensor:
    coordinates = _whole_axes(x, indices if isinstance(indices, list) else [indices])
    values = values.broadcast_to(broadcast_shape(coordinates))
    return _updated(x, coordinates, values, "add" if node.attrs.accumulate else "update")
