"""rolling: each run of chunks also takes the window - 1 positions before it."""

import functools
from collections.abc import Iterator
from typing import Any

from . import tasks
from .layer import Layer
from .tasks import Elements, Job

# A chunk of at least this many windows is not copied. Its first results are made twice instead.
WINDOWS_WORTH_A_COPY = 4


def _rolled(job: Job, offset: int, lead: int, pieces: list[Elements]) -> Any:
    """The results of all the positions but the first `lead`. The very first is at `offset`."""
    axis = job.slicing.axis

    def after_lead(elements: Elements) -> Any:
        result = tasks.reduced(job, elements, offset=offset)
        return tasks.result_within(result, {axis: slice(lead, None)})

    *earlier, last = pieces
    reach = job.slicing.window - 1
    is_lone_chunk = lead > 0 and sum(each.data.shape[axis] for each in earlier) == lead
    if not is_lone_chunk or last.data.shape[axis] < WINDOWS_WORTH_A_COPY * reach:
        return tasks.on_joined(pieces, axis, after_lead)
    result, head = tasks.reduced(job, last, offset=offset + lead), {axis: slice(reach)}
    tasks.overwrite(result, head, tasks.on_joined([*earlier, last.within(head)], axis, after_lead))
    return result


def _runs(layer: Layer, least: int) -> Iterator[range]:
    """Of chunks. Each but the last has `least` positions, so none is read more than twice."""
    first = 0
    for end in range(1, len(layer.starts)):
        if layer.starts[end] - layer.starts[first] >= least or end == len(layer.sizes):
            yield range(first, end)
            first = end


def add_tasks(layer: Layer) -> None:
    reach = layer.job.slicing.window - 1
    for run in _runs(layer, reach):
        start, stop = layer.starts[run.start], layer.starts[run.stop]
        lead = min(reach, start) if start < stop else 0
        sources = layer.sources(start - lead, stop)
        task = functools.partial(_rolled, layer.job, start - lead, lead)
        for column in layer.columns():
            # The run's results are held too, and only one chunk of them is allowed for.
            held = lead + 2 * (stop - start) - layer.longest
            across, strips = layer.strips(column, held / layer.room(column, layer.longest))
            rolls = [layer.gathering(column, sources, across, each, task) for each in strips]
            if len(run) == len(strips) == 1:
                layer.add_result(column, run.start, *rolls[0])
                continue
            keys = [layer.add("run", *each) for each in rolls]
            for chunk in run:
                own = slice(layer.starts[chunk] - start, layer.starts[chunk + 1] - start)
                share = functools.partial(tasks.result_within, bounds={layer.axis: own})
                shares = [layer.add("share", share, key) for key in keys] if len(run) > 1 else keys
                join = functools.partial(tasks.join_strips, across)
                layer.add_result(column, chunk, join, *shares)
