"""Reductions and running sums."""

from ..._axes import axes_of
from ..floats import FORMATS
from ..host import Expr
from ..rules import Node, moves
from ..tensor import Tensor, is_one, require


@moves("sum", "prod", "mean", "variance", "max", "min")
@moves("std", "argmax", "argmin", integers_too=True)
def _reduction(node: Node, x: Tensor) -> Tensor:
    op, axes = node.name.replace("variance", "var"), axes_of(node.attrs.axis, x.rank)
    if op in ("max", "min", "argmax", "argmin"):
        is_empty = any(isinstance(x.shape[axis], int) and not x.shape[axis] for axis in axes)
        require(not is_empty, "the slices are empty")
    else:
        require(x.dtype in FORMATS, f"samebits has no {op} that gives {x.dtype}")
    return x.reduced(op, axes, bool(node.attrs.keepdims), node.dtype)


@moves("collapse_sum_to", "collapse_sum_like")
def _collapse_sum(node: Node, x: Tensor, _like: object) -> Tensor:
    require(x.dtype in FORMATS, f"samebits has no sum that gives {x.dtype}")
    shape = [1] * (x.rank - len(node.shape)) + node.shape
    axes = [axis for axis, n in enumerate(shape) if is_one(n) and not is_one(x.shape[axis])]
    return x.reduced("sum", axes) if axes else x


@moves("cumsum")
def _cumsum(node: Node, x: Tensor) -> Tensor:
    require(node.dtype in FORMATS, f"samebits has no running sum from {x.dtype} to {node.dtype}")
    x = (x.flatten() if node.attrs.axis is None or not x.rank else x).to(node.dtype)
    axis = int(node.attrs.axis or 0) % x.rank

    def previous(index: list[Expr], _: object) -> list[Expr]:
        return [*index[:axis], index[axis] - 1, *index[axis + 1 :]]

    if node.attrs.exclusive:
        x = x.gathered("shift", x.shape, previous)
    return x.library("running", ("sum", x, axis), x.shape, x.dtype)
