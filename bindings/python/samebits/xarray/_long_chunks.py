"""Centred windows on Dask chunks that are much longer. Only the chunks' ends are copied or sent."""

import functools
from importlib import import_module
from typing import Any

import numpy as np

import samebits

from ._arrays import between, gap, replaced

WINDOWS_IN_A_LONG_CHUNK = 4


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


def _centred(
    op: str, axis: int, window: int, options: Any, chunk: Any, before: Any, after: Any
) -> Any:
    length, reach, ahead = chunk.shape[axis], window - 1, after.shape[axis]

    def full_windows(*pieces: Any) -> Any:
        rolled = samebits.rolling(op, np.concatenate(pieces, axis), window, axis, **options)
        return between(rolled, axis, reach, None)

    head = full_windows(before, between(chunk, axis, None, reach))
    tail = full_windows(between(chunk, axis, -reach, None), after)
    result = np.empty_like(chunk, head.dtype, shape=replaced(chunk.shape, axis, length + ahead))
    samebits.rolling(op, chunk, window, axis, out=between(result, axis, None, length), **options)
    between(result, axis, ahead, reach)[...] = head
    between(result, axis, length, None)[...] = tail
    return between(result, axis, ahead, None)


def centred_in_long_chunks(
    op: str, data: Any, axis: int, window: int, ahead: int, options: Any
) -> Any:
    """Each window ends `ahead` positions after its own. `op` skips NaN, and gives no index."""
    meta = samebits.rolling(op, data, window, axis, **options)._meta  # This checks the options.
    return data.map_blocks(
        functools.partial(_centred, op, axis, window, options),
        *_ends_of_neighbours(data, axis, window - 1 - ahead, ahead),
        chunks=data.chunks,
        meta=meta,
        token=f"samebits_centred_{op}",
    )
