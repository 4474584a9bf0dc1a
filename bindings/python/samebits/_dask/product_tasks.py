"""What the workers run for a product whose inner axis is cut.

`operands` are a chunk of each factor, and then of any bias. All are stacks of one rank.
"""

import math
from typing import Any

import numpy

from .. import _dtypes, _split_products, _states
from . import tasks
from .tasks import Piece


def _native(operands: tuple[Any, ...]) -> list[Any]:
    """With None for a bias that is not given."""
    arrays = [numpy.asarray(each, each.dtype.newbyteorder("=")) for each in operands]
    return [*arrays, None][:3]


def _count(x1: Any, x2: Any) -> int:
    return math.prod(numpy.broadcast_shapes((*x1.shape[:-1], 1), (*x2.shape[:-2], 1, x2.shape[-1])))


def multiply(key: str, dtype: str, x1: Any, x2: Any, bias: Any = None) -> Any:
    """For chunks that hold the whole inner axis."""
    return tasks.call(key, {"dtype": dtype, "bias": bias}, x1, x2)


def estimate(dtype: str, adds_bias: bool, *operands: Any) -> Any:
    x1, x2, bias = _native(operands)
    records = _split_products.approximate(x1, x2, bias if adds_bias else None, dtype)
    return _split_products.total_of(records, dtype)


def decide(dtype: str, *totals: Any) -> Any:
    """The flat chunk of the result, with its undecided elements marked."""
    results = numpy.empty(totals[0].shape[1], _dtypes.numpy_dtype(dtype))
    _split_products.decide_totals(results, *totals)
    return results


def states_at(dtype: str, adds_bias: bool, positions: Any, *operands: Any) -> Piece | None:
    """None if there is no position."""
    if not len(positions):
        return None
    x1, x2, bias = _native(operands)
    lines = _split_products.Lines(x1, x2, bias, adds_bias, dtype, len(positions))
    return Piece(lines.states(positions), None)


def all_states(dtype: str, adds_bias: bool, *operands: Any) -> Piece | None:
    return states_at(dtype, adds_bias, numpy.arange(_count(*operands[:2])), *operands)


def merge(*pieces: Any) -> Piece | None:
    return None if pieces[0] is None else tasks.merge(*pieces)


def finish(shape: tuple[int, ...], *pieces: Piece) -> Any:
    return _states.finish(tasks.merge(*pieces).state).reshape(shape)


def settle(shape: tuple[int, ...], decided: Any, positions: Any, *pieces: Any) -> Any:
    if len(positions):
        decided = decided.copy()
        decided[positions] = finish((-1,), *pieces)
    return decided.reshape(shape)
