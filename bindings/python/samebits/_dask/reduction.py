"""The graph of a reduction: a state for each chunk, a tree of merges, and one rounding."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy
from dask.base import tokenize

from .. import _core, _general, _masked
from .._states import WORD_BYTES
from .._table import Row
from . import tasks
from .arrays import (
    as_array,
    bound_options,
    is_known,
    is_masked,
    plain_meta,
    split_outputs,
    stand_in,
    with_chunks,
)
from .planning import array_of, da, settled

# The most states that a task merges, and so holds at once.
FAN_IN = 4
# A smaller state takes less time than the task that makes it.
LARGE_STATE_BYTES = 1 << 18
# Joining chunks does not make one much larger than this, or than it was.
JOINED_CHUNK_BYTES = 1 << 24
_FINISHING_OPTIONS = ("initial", "correction", "accumulate")

Index = tuple[int, ...]  # of a chunk in an array


def _read_where(op: str, where: Any) -> Any:
    if where is None or where is True:
        return None
    where = as_array(f"{op}: where", where)
    if is_masked(where):
        _general.export(f"{op}: where", numpy.ma.array([]), None)  # This refuses it.
    return where


def _check(row: Row, x: Any, where: Any, options: dict[str, Any], dtype: str | None) -> str:
    """Refuses whatever the single call would, short of reading values. Gives the result's type."""
    like = stand_in(x)

    def query(like: Any, **changes: Any) -> str:
        values = [(options | changes).get(option["name"]) for option in row["options"]]
        return _general.result_dtype(row, [like, *values], dtype)

    if where is None:
        return query(like)
    mask = stand_in(where)
    if mask.ndim <= x.ndim:  # An unknown extent may turn out to be that of `where`.
        wanted = (1,) * (x.ndim - mask.ndim) + mask.shape
        shape = [b if math.isnan(a) else a for a, b in zip(x.shape, wanted, strict=True)]
        like = numpy.broadcast_to(like, shape)
    if is_masked(x) and _masked.is_extreme(row) and "initial" not in options:
        query(like, where=mask, initial=0)  # Only the values tell whether a slice is left empty.
        return query(like)
    return query(like, where=mask)


def _aligned(op: str, where: Any, x: Any) -> Any:
    """`where` with the rank of x, and with its chunks on each axis that is not broadcast."""
    where = where[(None,) * (x.ndim - where.ndim) + (...,)]
    chunks = []
    for axis, (extent, sizes) in enumerate(zip(where.shape, x.chunks, strict=True)):
        own = where.chunks[axis] if isinstance(where, da.Array) else (extent,)
        if extent == 1:
            chunks.append((1,))
        elif is_known(own) and is_known(sizes):
            chunks.append(sizes)
        elif len(own) == len(sizes) and (len(own) == 1 or not (is_known(own) or is_known(sizes))):
            chunks.append(own)
        else:
            raise ValueError(
                f"{op}: x and where cannot be lined up on axis {axis}, for a chunk's size is "
                "unknown; wanted compute_chunk_sizes() first"
            )
    return with_chunks(where, tuple(chunks))


def _reduced_axes(axis: Any, rank: int) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(rank))
    return tuple(sorted(int(each) % rank for each in numpy.ravel(axis)))


def _positions(sizes: tuple[float, ...]) -> list[int]:
    """Of the chunks on a reduced axis that may hold anything, or else of the first."""
    return [i for i, size in enumerate(sizes) if size != 0] or [0]


def _groups(x: Any, axes: Index, keepdims: bool) -> Iterator[tuple[Index, list[Index]]]:
    """Each chunk of the result, with the chunks of x that it is made from."""
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    choices = {axis: _positions(x.chunks[axis]) for axis in axes}
    for place in itertools.product(*(range(x.numblocks[axis]) for axis in kept)):
        at = dict(zip(kept, place, strict=True))
        sources = itertools.product(*(choices.get(i) or [at[i]] for i in range(x.ndim)))
        yield tuple(at.get(i, 0) for i in range(x.ndim)) if keepdims else place, list(sources)


def _keys(x: Any, where: Any, index: Index) -> list[Any]:
    if where is None:
        return [(x.name, *index)]
    broadcast = (i if count > 1 else 0 for i, count in zip(index, where.numblocks, strict=True))
    return [(x.name, *index), (where.name, *broadcast)]


def _is_cut(x: Any, axes: Index) -> bool:
    return any(len(_positions(x.chunks[axis])) > 1 for axis in axes)


def _state_bytes(row: Row, x: Any, axes: Index, dtype: str | None) -> int:
    """For one slice. Refuses an op without a state."""
    op, chunk = row["name"], (stand_in(x), dtype, None, None)
    try:
        shape, _ = _core.state_query(op, chunk, (None,) * len(row["options"]))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{op}: x is in several chunks along the reduced axes, and {op} has no state to merge; "
            f"wanted one chunk, as from x.rechunk({dict.fromkeys(axes, -1)})"
        ) from error
    return WORD_BYTES * shape[-1]


def _joined(sizes: tuple[int, ...], least: float) -> tuple[int, ...]:
    joined = [0]
    for size in sizes:
        if joined[-1] >= least:
            joined.append(0)
        joined[-1] += size
    return tuple(joined)


def _divided(sizes: tuple[int, ...], most: int) -> tuple[int, ...]:
    return tuple(min(most, size - at) for size in sizes for at in range(0, size, most))


def _thickened(x: Any, axes: Index, state_bytes: int) -> Any:
    """Joins neighbours on the reduced axes, if each would give a large state that outweighs it.

    The kept axes are then cut finer, so that no task grows with the state's size.
    """
    if not is_known(x.shape):
        return x
    chunks = list(x.chunks)
    slices = math.prod(max(sizes) for axis, sizes in enumerate(chunks) if axis not in axes)
    if slices * state_bytes < LARGE_STATE_BYTES or x.size == 0:
        return x
    for axis in axes:
        layer_bytes = x.dtype.itemsize * math.prod(
            max(chunks[other]) for other in axes if other != axis
        )
        chunks[axis] = _joined(chunks[axis], state_bytes / layer_bytes)
    room = max(JOINED_CHUNK_BYTES // x.dtype.itemsize, math.prod(map(max, x.chunks)))
    for axis in (each for each in range(x.ndim) if each not in axes):
        layer = math.prod(max(sizes) for other, sizes in enumerate(chunks) if other != axis)
        chunks[axis] = _divided(chunks[axis], max(1, room // layer))
    return with_chunks(x, tuple(chunks))


def _offset_finder(op: str, x: Any, axes: Index) -> Callable[[Index], int]:
    """The function gives the index in the whole slice of a chunk's first element."""
    shares, step = {}, 1
    for axis in reversed(axes):
        if not is_known(x.chunks[axis]):
            raise ValueError(
                f"{op}: x has chunks of unknown size on axis {axis}, so no index can be placed; "
                "wanted x.compute_chunk_sizes() first"
            )
        shares[axis] = [step * start for start in itertools.accumulate(x.chunks[axis], initial=0)]
        step *= x.shape[axis]
    return lambda index: sum(shares[axis][index[axis]] for axis in axes)


def _merge_tree(name: str, graph: dict[Any, Any], keys: list[Any]) -> list[Any]:
    """Adds merges to `graph` until at most FAN_IN states are left, and gives their keys."""
    while len(keys) > FAN_IN:
        batches = [keys[start : start + FAN_IN] for start in range(0, len(keys), FAN_IN)]
        keys = []
        for batch in batches:
            keys.append((name, len(graph)) if len(batch) > 1 else batch[0])
            graph.setdefault(keys[-1], (tasks.merge, *batch))
    return keys


def _graph(row: Row, token: str, x: Any, where: Any, axes: Index, options: dict[str, Any]) -> Any:
    op = row["name"]
    result, part, merge = (f"samebits_{op}{step}-{token}" for step in ("", "_partial", "_merge"))
    groups = _groups(x, axes, bool(options.get("keepdims")))
    tracks_filled = _masked.is_extreme(row) and "initial" not in options
    # A chunk of a masked array may have no mask, and alone it would want `initial` for `where`.
    if not _is_cut(x, axes) and not (tracks_filled and where is not None):
        whole = functools.partial(tasks.reduce_whole, op, options)
        return {(result, *place): (whole, *_keys(x, where, only)) for place, (only,) in groups}

    counts_positions = any(option["name"] == "last" for option in row["options"])
    offset_of = _offset_finder(op, x, axes if counts_positions else ())
    extents = {axis: x.shape[axis] for axis in axes if counts_positions}
    starting = {name: value for name, value in options.items() if name not in _FINISHING_OPTIONS}
    finishing = {name: value for name, value in options.items() if name in _FINISHING_OPTIONS}
    start = functools.partial(tasks.reduce_part, op, starting, extents, tracks_filled)
    finish = functools.partial(tasks.finish, finishing)
    graph: dict[Any, Any] = {}
    for place, sources in groups:
        for index in sources:
            # Bound, since Dask would take a bare argument for a key if one were equal to it.
            task = functools.partial(start, offset_of(index))
            graph[(part, *index)] = (task, *_keys(x, where, index))
        roots = _merge_tree(merge, graph, [(part, *index) for index in sources])
        graph[(result, *place)] = (finish, *roots)
    return graph


def call(row: Row, arguments: list[Any], dtype: str | None) -> Any:
    op, (x, *values) = row["name"], arguments
    options = bound_options(row, values)
    given = dict(zip((option["name"] for option in row["options"]), values, strict=True))
    x, where = as_array(f"{op}: x", x), _read_where(op, given.get("where"))
    meta = plain_meta(x, _check(row, x, where, options, dtype))
    if not isinstance(x, da.Array):
        x = with_chunks(x, "auto")
    axes = _reduced_axes(options.get("axis"), x.ndim)
    given_chunks = x.chunks
    if _is_cut(x, axes):
        x = _thickened(x, axes, _state_bytes(row, x, axes, dtype))
    x = settled(x)
    where = None if where is None else settled(_aligned(op, where, x))
    options |= {"axis": axes} if "axis" in given else {}
    options |= {} if dtype is None else {"dtype": dtype}

    operands = [x] if where is None else [x, where]
    token = tokenize(op, [each.name for each in operands], options)
    name = f"samebits_{op}-{token}"
    layer = _graph(row, token, x, where, axes, options)
    made, wanted = (
        tuple(
            (1,) if axis in axes else sizes
            for axis, sizes in enumerate(chunks)
            if axis not in axes or options.get("keepdims")
        )
        for chunks in (x.chunks, given_chunks)
    )
    results = split_outputs(row, array_of(layer, name, operands, made, meta))
    if made == wanted:
        return results
    if isinstance(results, tuple):
        return tuple(with_chunks(each, wanted) for each in results)
    return with_chunks(results, wanted)
