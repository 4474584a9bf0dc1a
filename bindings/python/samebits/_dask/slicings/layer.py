"""The tasks of one call, and how they come by the elements of other chunks.

A column is the chunks that differ only in their place along the call's axis. A strip is a share of
a column's width, so that a task can take positions from many chunks and still hold little.
"""

import bisect
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..grid import Grid, chunk_keys
from . import tasks
from .tasks import Job

# Each strip costs a task for each chunk, so this keeps the graph in proportion to the chunks.
MOST_STRIPS = 8
# A task may hold the elements of this many chunks. On top of that, it may hold as many bytes of
# elements as the states for its chunk of the result would take, and that result itself.
HELD_CHUNKS = 3

Column = tuple[int, ...]  # a chunk's index, with 0 on the call's axis
Key = tuple[Any, ...]


class Source(NamedTuple):
    """Positions of the whole axis that lie in one chunk."""

    chunk: int
    start: int
    stop: int


class Layer:
    def __init__(
        self, prefix: str, token: str, job: Job, operands: list[Any], grid: Grid, state_bytes: int
    ) -> None:
        """`operands` are the input and then any `where`, with the grid's chunks."""
        self.name = f"{prefix}-{token}"
        self.graph: dict[Key, Any] = {}
        self.job, self.grid, self.axis = job, grid, job.slicing.axis
        self.sizes = grid[self.axis]
        self.longest = max(*self.sizes, 1)
        self.starts = list(itertools.accumulate(self.sizes, initial=0))
        self.elements_per_state = state_bytes / operands[0].dtype.itemsize
        self._prefix, self._token, self._operands = prefix, token, operands

    def columns(self) -> Iterator[Column]:
        counts = (1 if i == self.axis else len(sizes) for i, sizes in enumerate(self.grid))
        return itertools.product(*map(range, counts))

    def column_count(self) -> int:
        return math.prod(map(len, self.grid)) // len(self.sizes)

    def _index(self, column: Column, chunk: int) -> tuple[int, ...]:
        return (*column[: self.axis], chunk, *column[self.axis + 1 :])

    def add(self, step: str, task: Callable[..., Any], *keys: Key) -> Key:
        key = (f"{self._prefix}_{step}-{self._token}", len(self.graph))
        self.graph[key] = (task, *keys)
        return key

    def add_result(self, column: Column, chunk: int, task: Callable[..., Any], *keys: Key) -> None:
        self.graph[(self.name, *self._index(column, chunk))] = (task, *keys)

    def chunk_keys(self, column: Column, chunk: int) -> list[Key]:
        return chunk_keys(self._operands, self._index(column, chunk))

    def sources(self, start: int, stop: int) -> list[Source]:
        """Of those positions. There is at least one, and only a lone one is empty."""
        first = bisect.bisect_right(self.starts, start) - 1
        found = [
            Source(i, max(start, self.starts[i]), min(stop, self.starts[i + 1]))
            for i in range(first, bisect.bisect_left(self.starts, stop))
        ]
        return [each for each in found if each.start < each.stop] or [Source(0, 0, 0)]

    def _widths(self, column: Column) -> list[int]:
        return [1 if i == self.axis else self.grid[i][at] for i, at in enumerate(column)]

    def room(self, column: Column, results: int) -> float:
        """The positions that a task may take, of a whole column, for a chunk of `results`."""
        room = HELD_CHUNKS * self.longest + results * self.elements_per_state
        is_copied_whole = max(self._widths(column)) < tasks.ENOUGH_SLABS
        return max(room / 2, 2 * self.longest) if is_copied_whole else room

    def strips(self, column: Column, wanted: float) -> tuple[int, list[slice]]:
        """The axis that is cut, and the bounds on it of as many strips as are wanted and can be."""
        widths = self._widths(column)
        count = max(1, min(math.ceil(wanted), MOST_STRIPS, max(widths)))
        if count == 1:
            return self.axis, [slice(None)]
        across = tasks.axis_to_cut(widths, count)
        return across, tasks.shares(widths[across], count)

    def gathering(
        self,
        column: Column,
        sources: list[Source],
        across: int,
        strip: slice,
        task: Callable[..., Any],
    ) -> tuple[Any, ...]:
        """A task, and its keys, that gives `task` a list of the sources' elements.

        Much less than a chunk is cut out by a task of its own, so that only it travels.
        """
        cuts: list[Any] = []
        keys = []
        for chunk, start, stop in sources:
            along = slice(start - self.starts[chunk], stop - self.starts[chunk])
            bounds = {across: strip} | {self.axis: along}
            is_short = 2 * (stop - start) < self.sizes[chunk]
            cut = functools.partial(tasks.cut, self.job, bounds, is_short)
            if is_short or across != self.axis:
                cuts.append(None)
                keys.append(self.add("cut", cut, *self.chunk_keys(column, chunk)))
            else:
                cuts.append(cut)
                keys += self.chunk_keys(column, chunk)
        return functools.partial(tasks.gather, task, cuts, len(self._operands)), *keys
