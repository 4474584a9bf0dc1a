"""Windows that reach ahead of their position. Where it can, this copies only the data's ends."""

import functools
from importlib import import_module
from typing import Any

import numpy as np

from .. import _sliced_calls
from ._arrays import between, gap, replaced
from ._statistics import is_lazy, public_op

# Dask chunks of at least this many windows send only their ends to their neighbours.
LONG_CHUNK_WINDOWS = 4


def _copied_part(axis: int, start: int | None, stop: int | None, chunk: Any) -> Any:
    return between(chunk, axis, start, stop).copy()


def _ends_of_neighbours(data: Any, axis: int, behind: int, ahead: int) -> tuple[Any, Any]:
    """For each chunk, the positions just before it and those just after it, or else NaN."""
    da = import_module("dask.array")

    def ends(length: int, start: int | None, stop: int | None) -> Any:
        chunks = replaced(data.chunks, axis, (length,) * data.numblocks[axis])
        cut = functools.partial(_copied_part, axis, start, stop)
        return data.map_blocks(cut, chunks=chunks, meta=data._meta, token="samebits_ends")

    if data.numblocks[axis] == 1:
        return gap(data, axis, behind), gap(data, axis, ahead)
    before = [gap(data, axis, behind), between(ends(behind, -behind, None), axis, None, -behind)]
    after = [between(ends(ahead, None, ahead), axis, ahead, None), gap(data, axis, ahead)]
    return da.concatenate(before, axis), da.concatenate(after, axis)


def _trailing(op: str, data: Any, axis: int, window: int, options: Any) -> Any:
    return _sliced_calls.rolling(public_op(op), data, window, axis, **options)


def _between_ends(
    op: str, axis: int, window: int, options: Any, chunk: Any, before: Any, after: Any
) -> Any:
    """The windows of a chunk in memory that is longer than one. `op` gives no index.

    `before` and `after` are the positions around it that they reach. `before` may be None for none.
    """
    length, reach, ahead = chunk.shape[axis], window - 1, after.shape[axis]

    def full_windows(*pieces: Any) -> Any:
        rolled = _trailing(op, np.concatenate(pieces, axis), axis, window, options)
        return between(rolled, axis, reach, None)

    tail = full_windows(between(chunk, axis, -reach, None), after)
    result = np.empty_like(chunk, tail.dtype, shape=replaced(chunk.shape, axis, length + ahead))
    _trailing(op, chunk, axis, window, options | {"out": between(result, axis, None, length)})
    between(result, axis, length, None)[...] = tail
    if before is not None:
        head = full_windows(before, between(chunk, axis, None, reach))
        between(result, axis, ahead, reach)[...] = head
    return between(result, axis, ahead, None)


def _in_long_chunks(op: str, data: Any, axis: int, window: int, ahead: int, options: Any) -> Any:
    meta = _trailing(op, data, axis, window, options)._meta  # This checks the options.
    return data.map_blocks(
        functools.partial(_between_ends, op, axis, window, options),
        *_ends_of_neighbours(data, axis, window - 1 - ahead, ahead),
        chunks=data.chunks,
        meta=meta,
        token=f"samebits_centred_{op}",
    )


def rolling(op: str, data: Any, axis: int, window: int, ahead: int, options: Any) -> Any:
    """As samebits.rolling, but each window ends `ahead` positions after its own. `op` skips NaN."""
    length, is_index = data.shape[axis], op.startswith("nanarg")
    # No window finds anything this far ahead, so that part of it needs no padding.
    unused = max(ahead - max(length - 1, 0), 0)
    window, ahead = window - unused, ahead - unused
    if not ahead:
        return _trailing(op, data, axis, window, options)
    if not is_index and not is_lazy(data) and length > window:
        return _between_ends(op, axis, window, options, data, None, gap(data, axis, ahead))
    if not is_index and is_lazy(data) and min(data.chunks[axis]) >= LONG_CHUNK_WINDOWS * window:
        return _in_long_chunks(op, data, axis, window, ahead, options)
    padded = np.concatenate([data, gap(data, axis, ahead)], axis)
    result = between(_trailing(op, padded, axis, window, options), axis, ahead, None)
    return result.rechunk(data.chunks) if is_lazy(data) else result
