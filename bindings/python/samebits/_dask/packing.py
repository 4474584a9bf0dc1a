"""A state's words on their way to another worker.

Everyday data fills few of a state's digits, and the others are alike in all slices. Leaving those
out takes a fraction of the time of the stored format, or of sending them.
"""

from typing import Any, NamedTuple

import numpy

from .._built_in import op

# Sending a smaller state takes less time than packing it.
PACKED_BYTES = 1 << 18


class Packed(NamedTuple):
    """In halves of words, since a digit fills only one."""

    shape: tuple[int, ...]
    common: Any  # one slice's
    places: Any  # at which the slices differ
    differing: Any  # a row for each slice


def pack(words: Any) -> Any:
    if not isinstance(words, numpy.ndarray) or words.nbytes < PACKED_BYTES:
        return words
    halves = words.reshape(-1, words.shape[-1]).view(numpy.uint32)
    lowest, highest = op("minmax")(halves, 0)
    places = numpy.flatnonzero(lowest != highest)
    if 2 * len(places) >= len(lowest):
        return words
    return Packed(words.shape, lowest, places, halves.take(places, 1))


def unpack(sent: Any) -> Any:
    if not isinstance(sent, Packed):
        # A received buffer may start at any byte.
        return sent.copy() if isinstance(sent, numpy.ndarray) and not sent.flags.aligned else sent
    words = numpy.empty(sent.shape, numpy.int64)
    halves = words.reshape(-1, sent.shape[-1]).view(numpy.uint32)
    step = max(1, PACKED_BYTES // sent.common.nbytes)  # so that both passes find it in cache
    for start in range(0, len(halves), step):
        block = halves[start : start + step]
        block[:] = sent.common
        block[:, sent.places] = sent.differing[start : start + step]
    return words
