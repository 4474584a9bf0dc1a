"""From the parts' approximations to the results that they decide."""

import math
from typing import Any

from .. import _dtypes
from .._built_in import op
from .._products import as_stacks
from . import _records
from ._arrays import bits_of, blocks, cheapest_view, empty, module_of, numpy
from ._estimates import TAIL_BOUND, Estimate, estimate_in_pairs, estimates

PAIR_BYTES = 16
# The bits of an undecided result: a NaN that the library never gives.
UNDECIDED = -1


def record_bytes(dtype: str) -> int:
    """For a result of that type."""
    return PAIR_BYTES if dtype == "float64" else _records.RECORD_BYTES


def _operands(x1: Any, x2: Any, bias: Any) -> tuple[Any, Any, Any]:
    """As stacks. A stack of rows times one matrix becomes a single product."""
    x1, x2, *rest = as_stacks(x1, x2, *([] if bias is None else [bias]))
    bias = rest[0] if rest else None
    if math.prod(x2.shape[:-2]) == 1 and (bias is None or math.prod(bias.shape[:-1]) == 1):
        x1 = x1.reshape(math.prod(x1.shape[:-1]), x1.shape[-1])
        x2 = x2.reshape(x2.shape[-2:])
        bias = None if bias is None else bias.reshape(1, -1)
    return x1, x2, bias


def _write_panel(found: Estimate, records: Any) -> None:
    """Into records[row, column], a block of rows at a time."""
    count, width = records.shape[:2]
    arrays = [None if each is None else each.reshape(count, width) for each in found[:3]]
    for block in blocks(records, count, width):
        values, bounds, is_exact = (None if each is None else each[block] for each in arrays)
        _records.write(Estimate(values, bounds, is_exact, found.may_overflow), records[block])


def approximate(x1: Any, x2: Any, bias: Any, dtype: str) -> Any:
    """A row of bytes for each result, in row-major order. There must be at least one result, and
    the arguments must be ones that matmul takes. `dtype` is the result's type."""
    xp = module_of(x1)
    x1, x2, bias = _operands(x1, x2, bias)
    with numpy.errstate(all="ignore"):
        if dtype == "float64":
            pairs = xp.stack([each.reshape(-1) for each in estimate_in_pairs(x1, x2, bias)], -1)
            return pairs.view(xp.uint8)
        count = math.prod(numpy.broadcast_shapes(x1.shape[:-2], x2.shape[:-2])) * x1.shape[-2]
        shape = (count, x2.shape[-1], _records.RECORD_BYTES)
        records = empty(cheapest_view(bits_of(x1)), shape, "uint8")
        for panel, found in estimates(x1, x2, bias):
            _write_panel(found, records[:, panel])
    records = records.reshape(-1, _records.RECORD_BYTES)
    return records if module_of(records) is xp else xp.from_numpy(records)


def _read_pairs(records: Any, values: Any) -> Any:
    """As _records.read, with the heads and then the tails as values."""
    xp = module_of(records)
    pairs = records.view(xp.float64)
    tails = pairs[..., 1]
    values[: len(pairs)] = pairs[..., 0]
    values[len(pairs) :] = xp.where(xp.isinf(tails), 0.0, tails)
    return (abs(tails) * TAIL_BOUND).sum(0)


def read_records(records: Any, values: Any, dtype: str) -> Any:
    """As _records.read, for a result of that type."""
    return (_read_pairs if dtype == "float64" else _records.read)(records, values)


def mark_undecided(bits: Any, other_bits: Any) -> None:
    """Each has the rounded ends on one side of some bounds. Marks `bits` where the two differ."""
    bits[bits != other_bits] = UNDECIDED


def round_between(stack: Any, low: Any, marks: Any) -> None:
    """Rounds the sum of the inner rows of `stack` into `low`, or marks it undecided.

    The first row is the negated bound on that sum's error, and the last is the bound. `marks` is
    the memory of `low`, as integers.
    """
    op("sum")(stack[:-1], 0, out=low)
    high = op("sum")(stack[1:], 0, dtype=_dtypes.name_of(low.dtype))
    mark_undecided(marks, cheapest_view(bits_of(high)))


def decide(records: Any, out: Any) -> None:
    """Rounds the sums of records[part, result] into the flat array `out`, or marks them undecided.

    The library adds the values and either end of their bound exactly, and rounds once. Rounding is
    monotonic, so where the two ends have the same bits, the result has them too.
    """
    dtype = _dtypes.name_of(out.dtype)
    per_part = 2 if dtype == "float64" else 1
    records, marks = cheapest_view(records), cheapest_view(bits_of(out))
    with numpy.errstate(all="ignore"):
        for block in blocks(out, len(out), len(records)):
            low = out[block]
            stack = empty(out, (per_part * len(records) + 2, len(low)), "float64")
            terms = cheapest_view(stack)
            terms[-1] = read_records(records[:, block], terms[1:-1], dtype)
            terms[0] = -terms[-1]
            round_between(stack, low, marks[block])


def undecided_positions(results: Any) -> Any:
    """Those of the marked elements of a flat array, in ascending order."""
    return module_of(results).where(bits_of(results) == UNDECIDED)[0]
