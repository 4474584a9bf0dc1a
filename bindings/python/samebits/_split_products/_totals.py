"""Adds parts' records a few at a time, for a caller that cannot hold them all. NumPy only.

A *total* is three rows of float64: heads, tails, and a bound on the error of each head plus tail.
"""

import math
from typing import Any

from .._built_in import op
from ._arrays import bits_of, blocks, numpy
from ._estimates import TAIL_BOUND, is_too_small
from ._rounding import read_records, round_between

ROWS = 3


def total_of(records: Any, dtype: str) -> Any:
    """Of one part's records, for a result of that type."""
    total = numpy.zeros((ROWS, len(records)))
    with numpy.errstate(all="ignore"):
        for block in blocks(records, len(records)):
            values = total[: 2 if dtype == "float64" else 1, block]
            total[-1, block] = read_records(records[None, block], values, dtype)
    return total


def _stacked(totals: tuple[Any, ...], block: slice) -> tuple[Any, Any]:
    """All heads and tails between two spare rows, and a bound on the error of their sum."""
    stack = numpy.empty((2 * len(totals) + 2, totals[0][:, block].shape[1]))
    numpy.concatenate([each[:-1, block] for each in totals], out=stack[1:-1])
    bounds = op("sum")(numpy.stack([each[-1, block] for each in totals]), 0)
    return stack, bounds * (1 + TAIL_BOUND)


def add_totals(*totals: Any) -> Any:
    total = numpy.empty_like(totals[0])
    with numpy.errstate(all="ignore"):
        for block in blocks(total, total.shape[1], len(totals)):
            stack, bounds = _stacked(totals, block)
            heads = op("sum")(stack[1:-1], 0)
            stack[-1] = -heads
            is_finite = numpy.isfinite(heads)
            tails = numpy.where(is_finite, op("sum")(stack[1:], 0), 0.0)
            bounds = (bounds + abs(tails) * TAIL_BOUND) * (1 + TAIL_BOUND)
            if not is_finite.all():
                overflowed = ~is_finite & numpy.isfinite(stack[1:-1]).all(0)
                heads[overflowed], bounds[overflowed] = 0, math.inf
            bounds[is_too_small(tails)] = math.inf
            total[:, block] = heads, tails, bounds
    return total


def decide_totals(out: Any, *totals: Any) -> None:
    """As `decide`, for the sum of those totals."""
    with numpy.errstate(all="ignore"):
        for block in blocks(out, len(out), len(totals)):
            stack, bounds = _stacked(totals, block)
            stack[0], stack[-1] = -bounds, bounds
            round_between(stack, out[block], bits_of(out)[block])
