"""Rounds a sum from each rank's float64 sum of its own terms, wherever their errors allow."""

from typing import Any

from .. import _built_in, _split_products
from . import _buffers
from ._buffers import numpy

# The sum that each op is made from. Terms of these types cannot leave a float64's normal range.
SUMS = {
    **{op: op for op in ("sum", "nansum", "sum_abs", "sum_squares")},
    "mean": "sum",
    "norm": "sum_squares",
}
TYPES = ("float32", "bfloat16", "float16")
SUM_TYPE, SUM_BYTES = "float64", 8
# The ranks' sums are off by 2^-53 of the sum of their magnitudes in all, and each later step adds
# at most twice that: their sum, moving it to an end, and a division or a root.
RELATIVE_ERROR = 2.0**-49
HOST_BLOCK = 1 << 16  # results, whose intermediate arrays stay in cache


def bits_of(buffer: Any) -> Any:
    """Each row as an integer."""
    return _buffers.typed(buffer, f"int{8 * buffer.shape[1]}", (len(buffer),), None)


def decide(op: str, sums: Any, length: int, target: Any, output: str, like: Any) -> None:
    """Writes each result on which both ends of its interval agree, and marks the rest undecided.

    `sums` has a row for each rank, and the slices have `length` elements in all.
    """
    step = max(1, len(target)) if _buffers.is_tensor(target) else HOST_BLOCK
    for start in range(0, len(target), step):
        part = slice(start, start + step)
        _decide_block(op, sums[:, part], length, target[part], output, like)


def _decide_block(op: str, sums: Any, length: int, target: Any, output: str, like: Any) -> None:
    device = target.device if _buffers.is_tensor(target) else None
    count, other = len(target), _buffers.empty(len(target), target.shape[1], device)
    add, like = _built_in.op("sum"), _buffers.quickest(like, output)
    middle, radius = add(sums, 0), _built_in.op("sum_abs")(sums, 0)
    with numpy.errstate(all="ignore"):
        radius *= RELATIVE_ERROR
        lower = middle - radius
        middle += radius
        for end, rounded in ((lower, other), (middle, target)):
            value = end / length if op == "mean" else end**0.5 if op == "norm" else end
            # Unlike a framework's cast, the sum of one row rounds once and never flushes to zero.
            row = _buffers.typed(_buffers.rows_of(value, 1, device), SUM_TYPE, (1, count), like)
            add(row, 0, out=_buffers.typed(rounded, output, (count,), like))
    _split_products.mark_undecided(bits_of(target), bits_of(other))
