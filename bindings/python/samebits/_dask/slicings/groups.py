"""grouped: each chunk of the result takes elements, or states where those are smaller."""

import functools
import itertools
import math
from typing import Any, NamedTuple

import numpy

from ... import _groups, _states
from ..._operands import is_dask_array
from ..._table import built_in_key
from . import tasks
from .layer import HELD_CHUNKS, Column, Key, Layer, Source
from .tasks import Elements, Job, Tally

# A chunk makes a state of its own if it is this many times as large. Below that, writing the
# state takes longer than passing the elements.
STATES_WORTH_A_CHUNK = 8
# With fewer chunks in the result, a task that takes many chunks is halved for two threads.
FEW_RESULTS = 4
# The most states that a task merges. Each may be larger than a chunk.
FAN_IN = 2
_FINISHING_OPTIONS = ("initial", "correction")


class Band(NamedTuple):
    """The groups of one chunk of the result, and the positions among which their elements lie."""

    first: int
    size: int
    start: int
    stop: int


def _seams(first_chunks: Any, last_chunks: Any) -> Any:
    """The groups that start in a new chunk, and share at most one with all the groups before."""
    reached = numpy.maximum.accumulate(last_chunks)[:-1]
    lowest = numpy.minimum.accumulate(first_chunks[::-1])[::-1]
    seams = numpy.flatnonzero(reached <= lowest[1:]) + 1
    return seams[numpy.diff(lowest[seams], prepend=lowest[0]) > 0]


def _bands(layer: Layer, labels: Any) -> list[Band]:
    """There are several if the groups follow one another along the axis, in either direction."""
    count, length = layer.job.slicing.count, layer.starts[-1]
    if is_dask_array(labels) or len(layer.sizes) == 1:
        return [Band(0, count, 0, length)]
    positions = numpy.flatnonzero((labels >= 0) & (labels < count))
    if not positions.size:
        return [Band(0, count, 0, 0)]
    positions = positions[numpy.argsort(labels[positions], kind="stable")]
    in_order = labels[positions]
    heads = numpy.flatnonzero(numpy.r_[True, in_order[1:] != in_order[:-1]])
    firsts, lasts = positions[heads], positions[numpy.r_[heads[1:], len(positions)] - 1]
    low, high = (numpy.searchsorted(layer.starts, each, "right") for each in (firsts, lasts))
    seams = max(_seams(low, high), _seams(-high, -low), key=len).tolist()
    edges = itertools.pairwise([0, *in_order[heads[seams]].tolist(), count])
    members = itertools.pairwise([0, *seams, len(heads)])
    return [
        Band(first, end - first, int(firsts[a:b].min()), int(lasts[a:b].max()) + 1)
        for (first, end), (a, b) in zip(edges, members, strict=True)
    ]


def _own_labels(labels: Any, first: int, count: int) -> Any:
    """Counted from `first`, and -1 for another group."""
    is_own = (labels >= first) & (labels < first + count)
    return numpy.where(is_own, labels.astype("int64") - first, -1)


def _labels_of(count: int, known: Any, chunks: tuple[Any, ...]) -> Any:
    """Those that were known when the graph was made, or else those in `chunks`."""
    if known is not None:
        return known
    opened = (_groups.opened("labels", each) for each in chunks)
    return numpy.concatenate([_own_labels(each, 0, count) for each in opened])


def _grouped(job: Job, labels: Any, count: int, offset: int, elements: Elements) -> Any:
    labels = _groups.beside("labels", elements.data, labels)
    return tasks.reduced(job, elements, labels=labels, count=count, offset=offset)


def _from_elements(
    job: Job, count: int, offset: int, known: Any, pieces: list[Elements], *chunks: Any
) -> Any:
    axis, labels = job.slicing.axis, _labels_of(count, known, chunks)
    head, *rest = pieces
    length = head.data.shape[axis]
    # If only the last groups reach past the first piece, then only their elements are copied.
    later = labels[length:]
    shared = int(later[later >= 0].min(initial=count)) if rest else 0
    if 2 * shared < count:
        return tasks.on_joined(
            pieces, axis, functools.partial(_grouped, job, labels, count, offset)
        )
    result = _grouped(job, labels[:length], count, offset, head)
    if shared < count:
        start = min(int((labels >= shared).argmax()), length)
        own = _own_labels(labels[start:], shared, count - shared)
        task = functools.partial(_grouped, job, own, count - shared, offset + start)
        tail = [head.within({axis: slice(start, None)}), *rest]
        tasks.overwrite(result, {axis: slice(shared, None)}, tasks.on_joined(tail, axis, task))
    return result


def _tally(
    job: Job, count: int, offset: int, known: Any, pieces: list[Elements], *chunks: Any
) -> Tally:
    axis, labels = job.slicing.axis, _labels_of(count, known, chunks)
    adding = Job(built_in_key("sum"), job.slicing, {}, None, False)
    state_labels = []

    def total(present: Any) -> Any:
        own = _groups.beside("labels", present, labels)
        return tasks.reduced(adding, Elements(present, None), labels=own, min_count=0, count=count)

    def arrays(elements: Elements) -> Any:
        state = tasks.state_of(job, elements, offset, labels=labels, count=count)
        state_labels.append(state._label)
        found = [state.tensor]
        if job.is_nan_if_empty:
            found.append(total(tasks.filled_of(elements)))
        if job.slicing.min_count:
            found.append(total(tasks.counted_of(elements)))
        return tasks.result_of(found)

    words, *counts = tasks.outputs_of(tasks.on_joined(pieces, axis, arrays))
    return Tally(
        _states.State._from(words, state_labels[0]),
        counts[0] if job.is_nan_if_empty else 0,
        counts[-1] if job.slicing.min_count else 0,
    )


def _finish(job: Job, *tallies: Tally) -> Any:
    tally = tasks.merge(*tallies)
    options: dict[str, Any] = {each: job.options.get(each) for each in _FINISHING_OPTIONS}
    result = _states.finish(tasks.usable_state(job, tally), **options)
    if job.is_nan_if_empty:
        tasks.blank(result, tally.filled == 0)
    if job.slicing.min_count:
        tasks.blank(result, tally.counted < job.slicing.min_count)
    return result


def _batches(sources: list[Source], room: float) -> list[list[Source]]:
    """Runs of sources, of about one size, that each have at most `room` positions or one source."""
    length = sources[-1].stop - sources[0].start
    enough = length / max(1, math.ceil(length / room))
    batches = [[sources[0]]]
    for source in sources[1:]:
        start = batches[-1][0].start
        if source.stop - start > room or source.start - start >= enough:
            batches.append([])
        batches[-1].append(source)
    return batches


def _band_task(
    layer: Layer, column: Column, band: Band, labels: Any, is_scarce: bool
) -> tuple[Any, ...]:
    """The task, and its keys, that gives one chunk of the result. Adds those that it needs.

    `labels` are a Dask array, or else the band's own. Sizes here are in positions along the axis.
    """
    job, sources = layer.job, layer.sources(band.start, band.stop)
    states = band.size * layer.elements_per_state
    if len(sources) > 2 and states * STATES_WORTH_A_CHUNK <= layer.longest:
        room, wanted = float(layer.longest), 1.0
    else:
        room = layer.room(column, band.size)
        is_halved = is_scarce and len(sources) > HELD_CHUNKS
        wanted = max((band.stop - band.start) / room, 2 if is_halved else 1)
    across, strips = layer.strips(column, wanted)
    batches = _batches(sources, room * len(strips))

    def on_batch(function: Any, batch: list[Source], strip: slice) -> tuple[Any, ...]:
        start, stop, known, keys = batch[0].start, batch[-1].stop, None, []
        if is_dask_array(labels):
            keys = [(labels.name, each.chunk) for each in batch]
        else:
            known = labels[start - band.start : stop - band.start]
        task = functools.partial(function, job, band.size, start, known)
        return *layer.gathering(column, batch, across, strip, task), *keys

    def on_strip(strip: slice) -> tuple[Any, ...]:
        if len(batches) == 1:
            return on_batch(_from_elements, sources, strip)
        keys = [layer.add("partial", *on_batch(_tally, each, strip)) for each in batches]
        return functools.partial(_finish, job), *_merged(layer, keys)

    if len(strips) == 1:
        return on_strip(strips[0])
    join = functools.partial(tasks.join_strips, across)
    return join, *(layer.add("strip", *on_strip(each)) for each in strips)


def _merged(layer: Layer, keys: list[Key]) -> list[Key]:
    """Adds a tree of merges, and gives the keys of its FAN_IN roots."""
    while len(keys) > FAN_IN:
        batches = [keys[start : start + FAN_IN] for start in range(0, len(keys), FAN_IN)]
        keys = [layer.add("merge", tasks.merge, *b) if len(b) > 1 else b[0] for b in batches]
    return keys


def add_tasks(layer: Layer, labels: Any) -> tuple[int, ...]:
    """Gives the sizes of the result's chunks along the axis."""
    bands = _bands(layer, labels)
    is_scarce = len(bands) * layer.column_count() < FEW_RESULTS
    for chunk, band in enumerate(bands):
        own = labels
        if not is_dask_array(labels):
            own = _own_labels(labels[band.start : band.stop], band.first, band.size)
        for column in layer.columns():
            layer.add_result(column, chunk, *_band_task(layer, column, band, own, is_scarce))
    return tuple(band.size for band in bands)
