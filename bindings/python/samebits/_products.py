"""The shape rule "matmul" of samebits.h, and a product's gradients for PyTorch and JAX alike."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

_INNER = -1


def places(first_rank: int, second_rank: int) -> tuple[list[int], list[int]]:
    """For each axis of each input: the result's axis that it gives, counted back from 0, or -1."""
    columns = [0] if second_rank > 1 else []
    rows = [len(columns)] if first_rank > 1 else []
    first, second = (
        [len(rows) + len(columns) + back for back in reversed(range(rank - 2))]
        for rank in (first_rank, second_rank)
    )
    return [*first, *rows, _INNER], [*second, _INNER, *columns]


def as_stacks(x1: Any, x2: Any, *others: Any) -> list[Any]:
    """The inputs, and arrays that are broadcast to the result, as stacks of matrices of one rank.

    A vector becomes a row or a column, and the others get the axis that the result lacks for it.
    """
    is_row, is_column, rank = x1.ndim == 1, x2.ndim == 1, max(x1.ndim, x2.ndim, 2)

    def stacked(x: Any, lacks_rows: bool, lacks_columns: bool) -> Any:
        shape = (*x.shape, *[1] * lacks_columns)
        shape = (*shape[:-1], *[1] * lacks_rows, *shape[-1:])
        return x if x.ndim == rank else x.reshape((*[1] * (rank - len(shape)), *shape))

    rest = (stacked(each, is_row, is_column) for each in others)
    return [stacked(x1, is_row, False), stacked(x2, False, is_column), *rest]


class Framework(NamedTuple):
    """What the gradients need. `matmul` and `sum` are the library's, and round once to a type."""

    matmul: Callable[[Any, Any, Any], Any]  # of two stacks, to a type
    sum: Callable[[Any, tuple[int, ...], Any], Any]  # along axes that it keeps, to a type
    moveaxis: Callable[[Any, Any, Any], Any]
    is_one: Callable[[Any], bool]  # of an extent, which may be symbolic


def _stretched(framework: Framework, own: Sequence[Any], whole: Sequence[Any]) -> tuple[int, ...]:
    """The axes along which an array of shape `own` is broadcast to `whole`."""
    is_one = framework.is_one
    return tuple(axis for axis, n in enumerate(own) if is_one(n) and not is_one(whole[axis]))


def _joined(framework: Framework, x: Any, axes: tuple[int, ...], inner: int) -> Any:
    """Makes those batch axes part of the axis `inner`, and leaves an extent of 1 for each."""
    if not axes:
        return x
    shape = [1 if axis in axes else n for axis, n in enumerate(x.shape)]
    shape[inner] = math.prod(x.shape[axis] for axis in (*axes, inner))
    return framework.moveaxis(x, axes, tuple(range(inner - len(axes), inner))).reshape(shape)


def input_gradient(framework: Framework, index: int, x: Any, other: Any, incoming: Any) -> Any:
    """For `x`, which is input `index` and gives only a shape and type. All three are stacks.

    Where `x` is broadcast, its gradient is a sum of products. Those axes join the inner one, so
    that it is a single product, and each element is rounded once.
    """
    left, right = (incoming, other.mT) if index == 0 else (other.mT, incoming)
    axes = _stretched(framework, x.shape[:-2], incoming.shape)
    left, right = _joined(framework, left, axes, -1), _joined(framework, right, axes, -2)
    return framework.matmul(left, right, x.dtype)


def bias_gradient(framework: Framework, bias: Any, incoming: Any) -> Any:
    """`bias` gives only a shape and type. Both are stacks."""
    axes = _stretched(framework, bias.shape, incoming.shape)
    if not axes and bias.dtype == incoming.dtype:
        return incoming
    return framework.sum(incoming, axes, bias.dtype)
