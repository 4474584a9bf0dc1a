"""Centred windows on Dask chunks that are much longer. Only the chunks' ends are copied or sent."""

import functools
from importlib import import_module
from typing import Any

import numpy as np

import samebits

WINDOWS_IN_A_LONG_CHUNK = 4


def _part(array: Any, axis: int, start: int | None, stop: int | None) -> Any:
    return array[(slice(None),) * axis + (slice(start, stop),)]


def _replaced(values: tuple[Any, ...], axis: int, value: Any) -> tuple[Any, ...]:
    return (*values[:axis], value, *values[axis + 1 :])


def _copied_part(axis: int, start: int | None, stop: int | None, chunk: Any) -> Any:
    return _part(chunk, axis, start, stop).copy()


def _ends_of_neighbours(data: Any, axis: int, behind: int, ahead: int) -> tuple[Any, Any]:
    """For each chunk, the positions just before it and those just after it, or else NaN."""
    da = import_module("dask.array")

    def ends(length: int, start: int | None, stop: int | None) -> Any:
        chunks = _replaced(data.chunks, axis, (length,) * data.numblocks[axis])
        cut = functools.partial(_copied_part, axis, start, stop)
        return data.map_blocks(cut, chunks=chunks, meta=data._meta, token="samebits_ends")

    def gap(length: int) -> Any:
        shape, chunks = (_replaced(each, axis, length) for each in (data.shape, data.chunks))
        return da.full(shape, np.nan, dtype=data.dtype, chunks=chunks)

    if data.numblocks[axis] == 1:
        return gap(behind), gap(ahead)
    before = [gap(behind), _part(ends(behind, -behind, None), axis, None, -behind)]
    after = [_part(ends(ahead, None, ahead), axis, ahead, None), gap(ahead)]
    return da.concatenate(before, axis), da.concatenate(after, axis)


def _centred(
    op: str, axis: int, window: int, options: Any, chunk: Any, before: Any, after: Any
) -> Any:
    length, reach, ahead = chunk.shape[axis], window - 1, after.shape[axis]

    def full_windows(*pieces: Any) -> Any:
        rolled = samebits.rolling(op, np.concatenate(pieces, axis), window, axis, **options)
        return _part(rolled, axis, reach, None)

    head = full_windows(before, _part(chunk, axis, None, reach))
    tail = full_windows(_part(chunk, axis, -reach, None), after)
    result = np.empty_like(chunk, head.dtype, shape=_replaced(chunk.shape, axis, length + ahead))
    samebits.rolling(op, chunk, window, axis, out=_part(result, axis, None, length), **options)
    _part(result, axis, ahead, reach)[...] = head
    _part(result, axis, length, None)[...] = tail
    return _part(result, axis, ahead, None)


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
