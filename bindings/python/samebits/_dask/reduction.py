"""The graph of a reduction: a state for each chunk, a tree of merges, and one rounding."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy
from dask.base import tokenize

from .. import _axes, _core, _general, _masked
from .._states import WORD_BYTES
from .._table import KeyedRow, option_values, split_arguments
from . import grid as grids
from . import tasks
from .arrays import (
    as_array,
    bound_options,
    is_known,
    is_masked,
    plain_meta,
    rechunked,
    refuse_masked,
    split_outputs,
    stand_in,
)
from .grid import Grid, Index, chunk_keys
from .planning import array_of, da, settled

# The most states that a task merges, and so holds at once.
FAN_IN = 4
# Up to this size, a chunk costs less in each task that reads it than as a task of its own.
EMBEDDED_BYTES = 1 << 13
_FINISHING_OPTIONS = ("initial", "correction", "accumulate")


def _read_where(op: str, where: Any) -> Any:
    if where is None or where is True:
        return None
    where = as_array(f"{op}: where", where)
    refuse_masked(f"{op}: where", where)
    return where


def _check(
    row: KeyedRow, inputs: list[Any], where: Any, options: dict[str, Any], dtype: str | None
) -> str:
    """Refuses whatever the single call would, short of reading values. Gives the result's type."""

    def query(stand_ins: list[Any], **changes: Any) -> str:
        values = option_values(row, {"axis": None} | options | changes)
        return _general.result_dtype(row, [*stand_ins, *values], dtype)

    if where is None:
        return query(list(map(stand_in, inputs)))
    mask = stand_in(where)
    stand_ins = [_stand_in_under(mask, each) for each in inputs]
    if _masked.is_extreme(row) and "initial" not in options and any(map(is_masked, inputs)):
        query(stand_ins, where=mask, initial=0)  # Only the values tell if a slice is left empty.
        return query(stand_ins)
    return query(stand_ins, where=mask)


def _stand_in_under(mask: Any, x: Any) -> Any:
    """An unknown extent may turn out to be that of `where`."""
    if mask.ndim > x.ndim:
        return stand_in(x)
    wanted = (1,) * (x.ndim - mask.ndim) + mask.shape
    shape = [b if math.isnan(a) else a for a, b in zip(x.shape, wanted, strict=True)]
    return numpy.broadcast_to(stand_in(x), shape)


def _lined_up(row: KeyedRow, inputs: list[Any], axis: Any) -> list[Any]:
    """With one rank, so that no chunk's shape can change which axes are paired."""
    if len(inputs) == 1:
        return inputs
    rank = _general.common_rank(row, list(map(stand_in, inputs)), axis)
    return [_axes.widened(each, rank, axis) for each in inputs]


def _positions(sizes: tuple[float, ...]) -> list[int]:
    """Of the chunks on a reduced axis that may hold anything, or else of the first."""
    return [i for i, size in enumerate(sizes) if size != 0] or [0]


def _groups(grid: Grid, axes: Index, keepdims: bool) -> Iterator[tuple[Index, list[Index]]]:
    """Each chunk of the result, with the chunks of the grid that it is made from."""
    every = range(len(grid))
    kept = [axis for axis in every if axis not in axes]
    choices = {axis: _positions(grid[axis]) for axis in axes}
    for place in itertools.product(*(range(len(grid[axis])) for axis in kept)):
        at = dict(zip(kept, place, strict=True))
        sources = itertools.product(*(choices.get(i) or [at[i]] for i in every))
        yield tuple(at.get(i, 0) for i in every) if keepdims else place, list(sources)


def _is_cut(grid: Grid, axes: Index) -> bool:
    return any(len(_positions(grid[axis])) > 1 for axis in axes)


def _state_bytes(row: KeyedRow, inputs: list[Any], axes: Index, dtype: str | None) -> int:
    """For one slice. Refuses an op without a state, or whose kernel for this type has none."""
    op, name, chunk = row["name"], row["inputs"][0], (*map(stand_in, inputs), dtype, None, None)
    try:
        shape, _ = _core.state_query(row["key"], chunk, (None,) * len(row["options"]))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{op}: {name} is in several chunks along the reduced axes, and {op} has no state to "
            f"merge; wanted one chunk, as from {name}.rechunk({dict.fromkeys(axes, -1)})"
        ) from error
    return WORD_BYTES * shape[-1]


def _offset_finder(op: str, grid: Grid, axes: Index) -> Callable[[Index], int]:
    """The function gives the index in the whole slice of a chunk's first element."""
    shares, step = {}, 1
    for axis in reversed(axes):
        if not is_known(grid[axis]):
            raise ValueError(
                f"{op}: x has chunks of unknown size on axis {axis}, so no index can be placed; "
                "wanted x.compute_chunk_sizes() first"
            )
        shares[axis] = [step * start for start in itertools.accumulate(grid[axis], initial=0)]
        step *= sum(grid[axis])
    return lambda index: sum(shares[axis][index[axis]] for axis in axes)


def _guard(op: str, grid: Grid, operands: list[Any]) -> Callable[[Any], Any]:
    """The function makes a task check its chunks, if their sizes could not be compared yet."""
    cut_operands = {
        axis: [place for place, each in enumerate(operands) if each.numblocks[axis] > 1]
        for axis, sizes in enumerate(grid)
        if not is_known(sizes)
    }
    if all(len(places) < 2 for places in cut_operands.values()):
        return lambda task: task
    return lambda task: functools.partial(tasks.on_matching_chunks, op, cut_operands, task)


def merge_tree(name: str, graph: dict[Any, Any], keys: list[Any], merge: Any) -> list[Any]:
    """Adds merges to `graph` until at most FAN_IN states are left, and gives their keys."""
    while len(keys) > FAN_IN:
        batches = [keys[start : start + FAN_IN] for start in range(0, len(keys), FAN_IN)]
        keys = []
        for batch in batches:
            keys.append((name, len(graph)) if len(batch) > 1 else batch[0])
            graph.setdefault(keys[-1], (merge, *batch))
    return keys


def _graph(
    row: KeyedRow, token: str, grid: Grid, operands: list[Any], options: dict[str, Any]
) -> Any:
    """`operands` are the inputs, and then any `where`."""
    op, axes, has_where = row["name"], options["axis"], len(operands) > len(row["inputs"])
    result, part, merge = (
        f"samebits_{op}{suffix}-{token}" for suffix in ("", "_partial", "_merge")
    )
    groups, guarded = _groups(grid, axes, bool(options.get("keepdims"))), _guard(op, grid, operands)
    tracks_filled = _masked.is_extreme(row) and "initial" not in options
    # A chunk of a masked array may have no mask, and alone it would want `initial` for `where`.
    if not _is_cut(grid, axes) and not (tracks_filled and has_where):
        whole = guarded(functools.partial(tasks.call, row["key"], options))
        return {(result, *place): (whole, *chunk_keys(operands, only)) for place, (only,) in groups}

    counts_positions = any(option["name"] == "last" for option in row["options"])
    offset_of = _offset_finder(op, grid, axes if counts_positions else ())
    extents = {axis: sum(grid[axis]) for axis in axes if counts_positions}
    starting = {name: value for name, value in options.items() if name not in _FINISHING_OPTIONS}
    finishing = {name: value for name, value in options.items() if name in _FINISHING_OPTIONS}
    start = functools.partial(tasks.reduce_part, row["key"], starting, extents, tracks_filled)
    finish = functools.partial(tasks.finish, finishing)
    graph: dict[Any, Any] = {}
    for place, sources in groups:
        for index in sources:
            # The offset is bound to the function. As an argument, Dask might take it for a key.
            task = guarded(functools.partial(start, offset_of(index)))
            graph[(part, *index)] = (task, *chunk_keys(operands, index))
        roots = merge_tree(merge, graph, [(part, *index) for index in sources], tasks.merge)
        graph[(result, *place)] = (finish, *roots)
    return graph


def _with_small_chunks(layer: dict[Any, Any], array: Any, operand: Any) -> dict[Any, Any]:
    """Puts small chunks of an array in memory, such as weights, into the tasks that read them."""
    if type(array) is not numpy.ndarray or not array.ndim:
        return layer
    if math.prod(map(max, operand.chunks)) * array.itemsize > EMBEDDED_BYTES:
        return layer
    places = zip(
        numpy.ndindex(operand.numblocks), da.core.slices_from_chunks(operand.chunks), strict=True
    )
    chunks = {(operand.name, *index): array[place].copy() for index, place in places}
    return {
        key: tuple(chunks.get(each, each) if type(each) is tuple else each for each in task)
        for key, task in layer.items()
    }


def call(row: KeyedRow, arguments: list[Any], dtype: str | None) -> Any:
    op, (inputs, given) = row["name"], split_arguments(row, arguments)
    options = bound_options(row, list(given.values()))
    named = zip(row["inputs"], inputs, strict=True)
    inputs = [as_array(f"{op}: {name}", each) for name, each in named]
    where = _read_where(op, given.get("where"))
    inputs = _lined_up(row, inputs, options.get("axis"))
    lead = next((each for each in inputs if isinstance(each, da.Array)), inputs[0])
    meta = plain_meta(lead, _check(row, inputs, where, options, dtype))
    axes = _axes.reduced_axes(options.get("axis"), lead.ndim)
    options |= {"axis": axes} if dtype is None else {"axis": axes, "dtype": dtype}

    inputs = list(map(settled, inputs))
    grid = given_grid = grids.shared_by(inputs)
    if _is_cut(grid, axes):
        most = max(each.size for each in inputs)  # A broadcast input weighs little.
        element_bytes = sum(each.dtype.itemsize for each in inputs if not each.size < most)
        grid = grids.thickened(grid, axes, element_bytes, _state_bytes(row, inputs, axes, dtype))
    arrays = list(zip(row["inputs"], inputs, strict=True))
    if where is not None:
        arrays.append(("where", settled(_axes.widened(where, lead.ndim))))
    operands = [grids.fitted(op, name, each, grid) for name, each in arrays]

    token = tokenize(row["key"], [each.name for each in operands], options)
    name = f"samebits_{op}-{token}"
    layer = _graph(row, token, grid, operands, options)
    for (_, array), operand in zip(arrays, operands, strict=True):
        layer = _with_small_chunks(layer, array, operand)
    made, wanted = (
        tuple(
            (1,) if axis in axes else sizes
            for axis, sizes in enumerate(chunks)
            if axis not in axes or options.get("keepdims")
        )
        for chunks in (grid, given_grid)
    )
    results = split_outputs(row, array_of(layer, name, operands, made, meta))
    return results if made == wanted else rechunked(results, wanted)
