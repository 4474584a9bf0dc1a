"""What the workers run for every kind of slicing. A result is an array, or a pair for minmax."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy

from ... import _general, _masked, _operands, _states
from ..._slicing import Slicing
from ..._states import State
from ..._table import row_of
from ..tasks import Piece

# Elements of several chunks are put side by side in slabs of about this size, which stay in cache.
SLAB_BYTES = 1 << 22
# Larger slabs are taken rather than shorter rows, which are slow, if there would be this many.
ENOUGH_SLABS = 8


class Job(NamedTuple):
    """What all the tasks of a call share."""

    key: str
    slicing: Slicing  # without arrays, and with its axis counted from the front
    options: dict[str, Any]  # those that were given, but for `where`
    dtype: str | None
    is_nan_if_empty: bool  # an extreme without `initial`


class Elements(NamedTuple):
    data: Any
    where: Any  # None, or of the data's shape

    def within(self, bounds: dict[int, slice]) -> "Elements":
        index = index_of(bounds)
        return Elements(self.data[index], None if self.where is None else self.where[index])

    def __reduce__(self) -> tuple[Any, ...]:
        """Only a contiguous array travels beside the pickle. Another is copied several times."""
        return Elements, tuple(
            None if each is None else each.astype(each.dtype, order="C", copy=False)
            for each in self
        )


class Tally(NamedTuple):
    """A state, and for each slice the counts that it lacks. One that is not needed is 0."""

    state: State
    filled: Any  # the elements that are not masked
    counted: Any  # those of them that are not NaN

    def __reduce__(self) -> tuple[Any, ...]:
        """In a Piece, whose state travels as bare words."""
        return _tally_from, (Piece(self.state, self.filled), self.counted)


def _tally_from(piece: Piece, counted: Any) -> Tally:
    return Tally(piece.state, piece.filled, counted)


def index_of(bounds: dict[int, slice]) -> tuple[slice, ...]:
    return tuple(bounds.get(axis, slice(None)) for axis in range(max(bounds) + 1))


def axis_to_cut(widths: Sequence[int], count: int) -> int:
    """The first that can be cut in `count`, which leaves the longest rows, or else the widest."""
    return next(i for i, width in enumerate(widths) if width >= min(count, max(widths)))


def shares(width: int, count: int) -> list[slice]:
    return [slice(width * i // count, width * (i + 1) // count) for i in range(count)]


def outputs_of(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def result_of(outputs: list[Any]) -> Any:
    return tuple(outputs) if len(outputs) > 1 else outputs[0]


def result_within(result: Any, bounds: dict[int, slice]) -> Any:
    return result_of([each[index_of(bounds)] for each in outputs_of(result)])


def overwrite(result: Any, bounds: dict[int, slice], part: Any) -> None:
    for output, values in zip(outputs_of(result), outputs_of(part), strict=True):
        output[index_of(bounds)] = values


def join_strips(across: int, *results: Any) -> Any:
    """A new result, even from one strip."""
    parts = map(outputs_of, results)
    return result_of([numpy.concatenate(each, across) for each in zip(*parts, strict=True)])


def opened(job: Job, x: Any, where: Any = None) -> Elements:
    """A chunk, whose mask becomes a part of `where` as in the single call."""
    row = row_of(job.key)
    (x,), where = _operands.unpack_chunk(row, [x], (), where)
    if _masked.has_mask(x) and x.mask.any():
        where = _masked.join_masks(row, [x], None, where)
    (x,) = _masked.data_of([x])
    return Elements(x, None if where is None else numpy.broadcast_to(where, x.shape))


def cut(job: Job, bounds: dict[int, slice], copies: bool, *chunks: Any) -> Elements:
    """A view would keep the whole chunk in memory."""
    data, where = opened(job, *chunks).within(bounds)
    if copies:
        return Elements(data.copy(), None if where is None else where.copy())
    return Elements(data, where)


def gather(task: Callable[..., Any], cuts: list[Any], operand_count: int, *values: Any) -> Any:
    """Each cut takes a chunk of each operand, or is None where a task has made it.

    The values that are left over go to `task` too.
    """
    rest = iter(values)
    pieces = [
        next(rest) if each is None else each(*itertools.islice(rest, operand_count))
        for each in cuts
    ]
    return task(pieces, *rest)


def reduced(job: Job, elements: Elements, **changes: Any) -> Any:
    """The single call, with those changes to the slicing."""
    row = row_of(job.key)
    slicing = dataclasses.replace(job.slicing, **changes)
    given = job.options | {"axis": slicing, "where": elements.where}
    values = [given.get(option["name"]) for option in row["options"]]
    return _general.call(row, [elements.data, *values], job.dtype, None)


def _joined(pieces: list[Elements], axis: int) -> Elements:
    data = numpy.concatenate([each.data for each in pieces], axis)
    if all(each.where is None for each in pieces):
        return Elements(data, None)
    masks = [numpy.ones_like(x, bool) if where is None else where for x, where in pieces]
    return Elements(data, numpy.concatenate(masks, axis))


def on_joined(pieces: list[Elements], axis: int, task: Callable[[Elements], Any]) -> Any:
    """What `task` gives for the pieces end to end. Only a slab of them is copied at a time."""
    if len(pieces) == 1:
        return task(pieces[0])
    widths = [1 if i == axis else extent for i, extent in enumerate(pieces[0].data.shape)]
    count = min(math.ceil(sum(each.data.nbytes for each in pieces) / SLAB_BYTES), max(widths))
    if count <= 1:
        return task(_joined(pieces, axis))
    across = axis_to_cut(widths, min(count, ENOUGH_SLABS))
    whole = None
    for share in shares(widths[across], min(count, widths[across])):
        part = task(_joined([each.within({across: share}) for each in pieces], axis))
        if whole is None:
            whole = result_of([_widened(each, across, widths[across]) for each in outputs_of(part)])
        overwrite(whole, {across: share}, part)
    return whole


def _widened(like: Any, axis: int, width: int) -> Any:
    return numpy.empty_like(like, shape=(*like.shape[:axis], width, *like.shape[axis + 1 :]))


def state_of(job: Job, elements: Elements, offset: int, **groups: Any) -> State:
    """`groups` are any labels and count."""
    options = {"where": elements.where, "last": job.options.get("last", False), "dtype": job.dtype}
    return _states.partial(job.key, elements.data, job.slicing.axis, offset, **options, **groups)


def filled_of(elements: Elements) -> Any:
    """Which elements keep a slice from being empty."""
    if elements.where is not None:
        return elements.where
    return numpy.broadcast_to(numpy.ones_like(elements.data, bool, shape=()), elements.data.shape)


def counted_of(elements: Elements) -> Any:
    """Which elements count towards min_count."""
    with numpy.errstate(invalid="ignore"):
        is_number = elements.data == elements.data
    return is_number if elements.where is None else is_number & elements.where


def merge(first: Tally, *others: Tally) -> Tally:
    state, filled, counted = first
    for each in others:
        state = _states.merge(state, each.state)
        filled, counted = filled + each.filled, counted + each.counted
    return Tally(state, filled, counted)


def usable_state(job: Job, tally: Tally) -> State:
    """The library refuses an extreme's state that may have empty slices. The tally knows them."""
    if not job.is_nan_if_empty:
        return tally.state
    return State._from(tally.state.tensor, tally.state._label._replace(masked=False))


def blank(result: Any, is_short: Any) -> None:
    """Writes NaN. NumPy's has the bits of the library's."""
    for output in outputs_of(result):
        output[is_short] = numpy.nan
