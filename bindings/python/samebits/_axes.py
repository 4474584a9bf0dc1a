"""How the inputs of a reduction lie on its axes: the shape rule "reduce" of samebits.h."""

import importlib
from typing import Any


def reduced_axes(axis: Any, rank: int) -> tuple[int, ...]:
    """Counted from the front, in ascending order. The library must have accepted `axis`."""
    if axis is None:
        return tuple(range(rank))
    return tuple(sorted(int(each) % rank for each in importlib.import_module("numpy").ravel(axis)))


def axes_after(own_rank: int, rank: int, axis: Any) -> int:
    """How many of the call's `rank` axes follow the last axis of an input of `own_rank`.

    That is none, unless the input is a vector, which lies along the call's one reduced axis.
    """
    if own_rank != 1 or rank == 1 or axis is None:
        return 0
    given = importlib.import_module("numpy").ravel(axis)
    is_one_axis = given.size == 1 and given.dtype.kind in "iu" and -rank <= int(given[0]) < rank
    return rank - 1 - int(given[0]) % rank if is_one_axis else 0


def widened(array: Any, rank: int, axis: Any = None) -> Any:
    """A view of an input with all the call's axes. Without `axis`, the same for `where`."""
    after = axes_after(array.ndim, rank, axis)
    before = rank - array.ndim - after
    return array[(None,) * before + (...,) + (None,) * after] if before or after else array
