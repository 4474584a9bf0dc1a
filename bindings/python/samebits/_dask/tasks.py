"""What the workers run. `operands` are a chunk of each input, and then of any `where`."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy

from .. import _masked, _operands, _states
from .._states import State
from .._table import KeyedRow, option_values, row_of
from .packing import pack, unpack


class Piece(NamedTuple):
    state: State
    # Whether each slice has an element. None unless the op cannot do without one.
    filled: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return _piece_from, (pack(self.state.tensor), tuple(self.state._label), self.filled)


def _piece_from(words: Any, label: tuple[Any, ...], filled: Any) -> Piece:
    return Piece(State._from(unpack(words), label), filled)


def _split(row: KeyedRow, operands: tuple[Any, ...]) -> tuple[list[Any], Any]:
    count = len(row["inputs"])
    return list(operands[:count]), operands[count] if len(operands) > count else None


def call(key: str, options: dict[str, Any], *operands: Any) -> Any:
    """The op itself, on chunks that hold all that their results depend on."""
    row = row_of(key)
    inputs, where = _split(row, operands)
    arguments = [*inputs, *option_values(row, options | {"where": where})]
    dtype = options.get("dtype")
    return _masked.call(row, _operands.unpack_call(row, arguments, dtype, None), dtype, None)


def on_matching_chunks(
    op: str, cut_operands: dict[int, list[int]], task: Callable[..., Any], *operands: Any
) -> Any:
    """Runs a task on chunks whose sizes were unknown, unless one would be broadcast by accident.

    `cut_operands` has, for each such axis, the places of the operands that are cut on it.
    """
    for axis, places in cut_operands.items():
        if len(sizes := {operands[place].shape[axis] for place in places}) > 1:
            raise ValueError(
                f"{op}: chunks that should pair up have sizes {min(sizes)} and {max(sizes)} on "
                f"axis {axis}; wanted compute_chunk_sizes() first"
            )
    return task(*operands)


def reduce_part(
    key: str,
    options: dict[str, Any],
    extents: dict[int, int],
    tracks_filled: bool,
    offset: int,
    *operands: Any,
) -> Piece:
    """`extents` are those of the whole array on the reduced axes, if the op counts positions."""
    row, axis = row_of(key), options["axis"]
    inputs, where = _split(row, operands)
    inputs, where = _operands.unpack_chunk(row, inputs, axis, where)
    own_shape = numpy.broadcast_shapes(*(each.shape for each in inputs))
    shape = [extents.get(i, own) for i, own in enumerate(own_shape)] if extents else None
    x = tuple(inputs) if len(inputs) > 1 else inputs[0]
    state = _states.partial(key, x, offset=offset, shape=shape, where=where, **options)
    if not tracks_filled:
        return Piece(state, None)
    if any(map(_masked.has_mask, inputs)):
        where = _masked.join_masks(row, inputs, axis, where)
    if where is None:
        return Piece(state, state.length > 0)
    keepdims = bool(options.get("keepdims"))
    return Piece(state, _masked.filled_slices(where, own_shape, axis, keepdims))


def _merge_two(a: Piece, b: Piece) -> Piece:
    return Piece(_states.merge(a.state, b.state), None if a.filled is None else a.filled | b.filled)


def merge(*pieces: Piece) -> Piece:
    return functools.reduce(_merge_two, pieces)


def finish(options: dict[str, Any], *pieces: Piece) -> Any:
    state, filled = merge(*pieces)
    if filled is not None and state._label.masked:
        if not (filled if isinstance(filled, bool) else filled.all()):
            raise _masked.all_masked(state.op)
        state = State._from(state.tensor, state._label._replace(masked=False))
    return _states.finish(state, **options)
