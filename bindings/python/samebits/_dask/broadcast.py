"""An op with the shape rule "broadcast", chunk by chunk."""

import functools
from typing import Any

import numpy

from .. import _general
from .._table import KeyedRow
from . import tasks
from .arrays import (
    as_array,
    bound_options,
    broadcastable,
    is_masked,
    plain_meta,
    split_outputs,
    stand_in,
)
from .planning import da


def _apply(key: str, options: dict[str, Any], numbers: dict[int, Any], *chunks: Any) -> Any:
    """`numbers` are the other operands, by position."""
    rest = iter(chunks)
    count = len(numbers) + len(chunks)
    operands = [numbers[i] if i in numbers else next(rest) for i in range(count)]
    return tasks.call(key, options, *operands)


def call(row: KeyedRow, arguments: list[Any], dtype: str | None) -> Any:
    op, count = row["name"], len(row["inputs"])
    operands, values = arguments[:count], arguments[count:]
    options = bound_options(row, values) | ({} if dtype is None else {"dtype": dtype})
    numbers = {i: each for i, each in enumerate(operands) if _general.is_plain(each)}
    arrays = {
        i: as_array(f"{op}: {row['inputs'][i]}", each)
        for i, each in enumerate(operands)
        if i not in numbers
    }
    stand_ins = [stand_in(arrays[i]) if i in arrays else each for i, each in enumerate(operands)]
    lead = next(each for each in arrays.values() if isinstance(each, da.Array))
    meta = plain_meta(lead, _general.result_dtype(row, [*stand_ins, *values], dtype))
    rank = max(each.ndim for each in arrays.values())
    indexed = []
    for each in arrays.values():
        indexed += [broadcastable(each), tuple(range(rank - each.ndim, rank))]
    results = da.blockwise(
        functools.partial(_apply, row["key"], options, numbers),
        tuple(range(rank)),
        *indexed,
        token=f"samebits_{op}",
        meta=numpy.ma.array(meta) if any(map(is_masked, arrays.values())) else meta,
    )
    return split_outputs(row, results)
