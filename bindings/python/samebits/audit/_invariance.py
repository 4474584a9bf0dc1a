"""A longer search for bits that change with the batch or the layout, for those who demand none.

A kernel commonly splits each slice when there are too few to fill the machine. The usual probes
have small batches, which it would all split alike.
"""

import itertools
from collections.abc import Collection, Iterator

import numpy as np

from . import _numbers, _probes
from ._model import Invariant
from ._probes import Matrix
from ._rounding import Rounding
from ._subject import ONE_SLICE_LAYOUTS, Case, Subject, differ

# For each length of slice, the sizes of batch. Whole periods, so that they cancel.
_BATCHES = {
    25 * _probes.PERIOD: (1, 2, 32, 256, 2048),
    400 * _probes.PERIOD: (1, 2, 32, 512),
}
_Pairs = Iterator[tuple[Case, Case]]


def _batches(subject: Subject, x: Matrix) -> list[int]:
    return [count for count in _BATCHES[x.shape[1]] if count <= subject.kind.most_slices]


def _matrices(subject: Subject) -> Iterator[Matrix]:
    for length in _BATCHES:
        yield subject.kind.random_matrix(length)
        yield from subject.kind.cancelling_matrices(length)


def _cases(subject: Subject, x: Matrix, layout: str, count: int) -> list[Case]:
    """Each row of x at least once, and in turn, in batches of `count`."""
    calls = -(-len(x) // count)
    return [
        Case(batch, i, layout, got)
        for batch in np.resize(x, (calls, count, *x.shape[1:]))
        for i, got in enumerate(subject.run(batch, layout))
    ]


def _first_change(cases: list[Case], usual: list[Case]) -> _Pairs:
    pairs = zip(cases, itertools.cycle(usual))
    return itertools.islice(((a, b) for a, b in pairs if differ(a, b)), 1)


def _across_batches(subject: Subject, x: Matrix, layouts: list[str]) -> _Pairs:
    for layout in layouts:
        usual = _cases(subject, x, layout, len(x))
        for count in _batches(subject, x):
            yield from _first_change(_cases(subject, x, layout, count), usual)
        if layout == layouts[0] and "alone" in subject.layouts:
            yield from _first_change(_cases(subject, x, "alone", 1), usual)


def _across_layouts(subject: Subject, x: Matrix, layouts: list[str]) -> _Pairs:
    for count in (len(x), _batches(subject, x)[-1]):
        usual = _cases(subject, x, layouts[0], count)
        for layout in layouts[1:]:
            yield from _first_change(_cases(subject, x, layout, count), usual)


def changes(
    subject: Subject, rounding: Rounding, traits: Collection[Invariant]
) -> Iterator[_numbers.Verdict]:
    """A verdict for each of the traits in which a change is found."""
    layouts = [each for each in subject.layouts if each not in ONE_SLICE_LAYOUTS]
    for trait in traits if subject.reduces and layouts else ():
        search = _across_batches if trait == "batch" else _across_layouts
        pairs = (pair for x in _matrices(subject) for pair in search(subject, x, layouts))
        if pair := next(pairs, None):
            yield _numbers.change(subject, rounding, trait, [pair])
