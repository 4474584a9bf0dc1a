"""What the workers run for a reduction."""

import functools
from typing import Any, NamedTuple

from .. import _masked, _operands, _plugins, _states
from .._states import State


class Piece(NamedTuple):
    state: State
    # Whether each slice has an element. None unless the op cannot do without one.
    filled: Any


def reduce_whole(op: str, options: dict[str, Any], x: Any, where: Any = None) -> Any:
    """For a chunk that holds whole slices."""
    masking = {} if where is None else {"where": where}
    return _plugins.find_function(op)(x, **options, **masking)


def reduce_part(
    op: str,
    options: dict[str, Any],
    extents: dict[int, int],
    tracks_filled: bool,
    offset: int,
    x: Any,
    where: Any = None,
) -> Piece:
    """`extents` are those of the whole array on the reduced axes, if the op counts positions."""
    x, where = _operands.unpack_chunk(_states.row_of(op), x, options.get("axis"), where)
    shape = [extents.get(axis, own) for axis, own in enumerate(x.shape)] if extents else None
    state = _states.partial(op, x, offset=offset, shape=shape, where=where, **options)
    if not tracks_filled:
        return Piece(state, None)
    if _masked.has_mask(x):
        where = _masked.join_masks(op, x, where)
    if where is None:
        return Piece(state, state.length > 0)
    keepdims = bool(options.get("keepdims"))
    return Piece(state, _masked.filled_slices(where, x.shape, options["axis"], keepdims))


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
