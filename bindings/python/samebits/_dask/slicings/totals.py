"""running: each chunk starts from the state of those before it."""

import functools
from typing import Any

import numpy

from ... import _states
from ..._states import State
from . import tasks
from .layer import Column, Key, Layer
from .tasks import Job, Tally


def _tally(job: Job, offset: int, *chunks: Any) -> Tally:
    elements, axis = tasks.opened(job, *chunks), job.slicing.axis
    filled = counted = 0
    if job.is_nan_if_empty:
        is_whole = elements.where is None
        filled = elements.data.shape[axis] if is_whole else elements.where.sum(axis, keepdims=True)
    if job.slicing.min_count:
        counted = tasks.counted_of(elements).sum(axis, keepdims=True)
    return Tally(tasks.state_of(job, elements, offset), filled, counted)


def _blank_short(job: Job, result: Any, present: Any, before: Any, least: int) -> None:
    axis = job.slicing.axis
    if job.slicing.reverse:
        counts = numpy.flip(numpy.flip(present, axis).cumsum(axis), axis)
    else:
        counts = present.cumsum(axis)
    tasks.blank(result, counts < least - before)


def _first(job: Job, offset: int, *chunks: Any) -> Any:
    return tasks.reduced(job, tasks.opened(job, *chunks), offset=offset)


def _continued(job: Job, offset: int, before: Tally, *chunks: Any) -> Any:
    elements, least = tasks.opened(job, *chunks), job.slicing.min_count
    start, label = _states.parts_beside("start", elements.data, tasks.usable_state(job, before))
    result = tasks.reduced(
        job, elements, offset=offset, start=start, start_label=label, min_count=0
    )
    if job.is_nan_if_empty and elements.where is not None and not numpy.all(before.filled):
        _blank_short(job, result, elements.where, before.filled, 1)
    if numpy.any(before.counted < least):
        _blank_short(job, result, tasks.counted_of(elements), before.counted, least)
    return result


def _add_start(layer: Layer, column: Column, start: State) -> Key:
    """The column's share of the caller's state."""
    index = tuple(
        slice(sum(sizes[:at]), sum(sizes[: at + 1]))
        for axis, (sizes, at) in enumerate(zip(layer.grid, column, strict=True))
        if axis != layer.axis
    )
    state = State._from(start.tensor[index].copy(), start._label)
    filled = 0 if start._label.masked else start.length
    return layer.add("start", functools.partial(Tally, state, filled, 0))


def add_tasks(layer: Layer, start: State | None) -> None:
    job = layer.job
    order = range(len(layer.sizes))[:: -1 if job.slicing.reverse else 1]
    for column in layer.columns():
        before = None if start is None else _add_start(layer, column, start)
        for chunk in order:
            keys, offset = layer.chunk_keys(column, chunk), job.slicing.offset + layer.starts[chunk]
            if before is None:
                layer.add_result(column, chunk, functools.partial(_first, job, offset), *keys)
            else:
                task = functools.partial(_continued, job, offset)
                layer.add_result(column, chunk, task, before, *keys)
            if chunk != order[-1] and layer.sizes[chunk]:
                own = layer.add("partial", functools.partial(_tally, job, offset), *keys)
                before = own if before is None else layer.add("merge", tasks.merge, before, own)
