"""The chunks that a reduction's operands share. All of them have the same rank here."""

import itertools
import math
from typing import Any

from .arrays import is_known, with_chunks
from .planning import da, settled

# A smaller state takes less time than the task that makes it.
LARGE_STATE_BYTES = 1 << 18
# Joining chunks does not make one much larger than this, or than it was.
JOINED_CHUNK_BYTES = 1 << 24
# Once elements have to move, chunks are joined until they weigh this many times their state, unless
# they would then be cut into pieces so small that their tasks cost more than their bytes.
JOINED_STATES, PIECE_BYTES = 16, 1 << 22

Sizes = tuple[Any, ...]  # of the chunks on one axis: integers, or NaN if unknown
Grid = tuple[Sizes, ...]
Index = tuple[int, ...]  # of a chunk in an array


def _refined(choices: list[Sizes]) -> Sizes:
    """Cuts wherever any of the choices does, so that no operand's chunks grow."""
    if len(set(choices)) == 1 or not all(map(is_known, choices)):
        return choices[0]
    ends = sorted({end for sizes in choices for end in itertools.accumulate(sizes)} - {0})
    return tuple(end - start for start, end in itertools.pairwise([0, *ends])) or (0,)


def shared_along(places: list[tuple[Any, int]]) -> Sizes:
    """For an axis of each array. One in memory has a say only if every Dask array is broadcast."""
    lazy = [(each, axis) for each, axis in places if isinstance(each, da.Array)]
    if choices := [each.chunks[axis] for each, axis in lazy if each.shape[axis] != 1]:
        return _refined(choices)
    for each, axis in places:
        if each.shape[axis] != 1:
            chunks = "auto" if each.size else -1
            return tuple(da.core.normalize_chunks(chunks, each.shape, dtype=each.dtype)[axis])
    return next((each.chunks[axis] for each, axis in lazy), (1,))


def shared_by(inputs: list[Any]) -> Grid:
    return tuple(shared_along([(each, axis) for each in inputs]) for axis in range(inputs[0].ndim))


def fitted(op: str, name: str, array: Any, grid: Grid) -> Any:
    """As a settled Dask array, with the grid's chunks on each axis where it is not broadcast."""
    chunks = []
    for axis, (extent, sizes) in enumerate(zip(array.shape, grid, strict=True)):
        own = array.chunks[axis] if isinstance(array, da.Array) else (extent,)
        if extent == 1 and own != sizes:
            chunks.append((1,))
        elif is_known(own) and is_known(sizes):
            chunks.append(sizes)
        elif len(own) == len(sizes) and (len(own) == 1 or not (is_known(own) or is_known(sizes))):
            chunks.append(own)
        else:
            raise ValueError(
                f"{op}: {name} cannot be lined up with the other arrays on axis {axis}, for a "
                "chunk's size is unknown; wanted compute_chunk_sizes() first"
            )
    if isinstance(array, da.Array) and array.chunks == tuple(chunks):
        return array
    return settled(with_chunks(array, tuple(chunks)))


def chunk_keys(operands: list[Any], index: Index) -> list[Any]:
    """Each operand's key there. One that has a single chunk along an axis is broadcast on it."""
    return [
        (
            each.name,
            *(i if count > 1 else 0 for i, count in zip(index, each.numblocks, strict=True)),
        )
        for each in operands
    ]


def _joined(sizes: Sizes, least: float) -> Sizes:
    joined = [0]
    for size in sizes:
        if joined[-1] >= least:
            joined.append(0)
        joined[-1] += size
    return tuple(joined)


def _divided(sizes: Sizes, most: int) -> Sizes:
    return tuple(min(most, size - at) for size in sizes for at in range(0, size, most))


def thickened(grid: Grid, axes: tuple[int, ...], element_bytes: int, state_bytes: int) -> Grid:
    """Joins neighbours on the reduced axes, if each would give a large state that outweighs it.

    The kept axes are then cut finer, so that no task grows with the state's size.
    """
    if not all(map(is_known, grid)) or not all(map(sum, grid)):
        return grid
    chunks = list(grid)
    slices = math.prod(max(sizes) for axis, sizes in enumerate(chunks) if axis not in axes)
    if slices * state_bytes < LARGE_STATE_BYTES:
        return grid
    chunk_bytes = element_bytes * math.prod(map(max, grid))
    if slices * state_bytes <= chunk_bytes:
        return grid
    room = max(JOINED_CHUNK_BYTES, chunk_bytes) // element_bytes
    affordable = room * element_bytes * max(1, chunk_bytes // PIECE_BYTES)
    # For each slice. Joining may pass it by one chunk.
    aim = max(state_bytes, min(JOINED_STATES * state_bytes, (affordable - chunk_bytes) / slices))
    for axis in axes:
        layer_bytes = element_bytes * math.prod(
            max(chunks[other]) for other in axes if other != axis
        )
        chunks[axis] = _joined(chunks[axis], aim / layer_bytes)
    for axis in (each for each in range(len(grid)) if each not in axes):
        layer = math.prod(max(sizes) for other, sizes in enumerate(chunks) if other != axis)
        chunks[axis] = _divided(chunks[axis], max(1, room // layer))
    return tuple(chunks)
