"""docs/distributed.md: its examples, and its traffic table against one rank of a mock group."""

from unittest import mock

import numpy as np
import pytest
from pages import RANK_COUNTS, Page
from samebits.distributed import _all_reduce, _engines, _exchange, _reduce, all_reduce, reduce

PAGE = Page("distributed.md")


class Meter(_engines.Engine):
    """Rank 0, the busiest, among ranks that all have its data. It counts the bytes that come in."""

    rank, round_bytes = 0, _engines.MpiEngine.round_bytes

    def __init__(self, size):
        self.size, self.received, self.largest = size, 0, 0

    def add(self, numbers):
        return numbers * self.size

    def all_to_all(self, sent, to_each, received, from_each):
        assert (sum(to_each), sum(from_each)) == (len(sent), len(received))
        mine = sent[: to_each[0]]
        received[:] = np.resize(mine, received.shape) if len(mine) else 0
        self.received += sum(from_each[1:]) * received.shape[1]
        self.largest = max(self.largest, sent.nbytes, received.nbytes)

    def all_gather(self, buffer):
        shares = buffer.reshape(self.size, -1)
        shares[1:] = shares[0]
        self.received += shares[1:].nbytes
        self.largest = max(self.largest, buffer.nbytes)


def metered(size, call):
    meter = Meter(size)
    with (
        mock.patch.object(_reduce, "engine_of", return_value=meter),
        mock.patch.object(_all_reduce, "engine_of", return_value=meter),
    ):
        call()
    return meter


def ones(*shape):
    return np.ones(shape, np.float32)


def half_ties(*shape):
    """Every other column's sum lies midway between two float32s, also times a power of two."""
    x = ones(*shape)
    x[0, ::2] += len(x) * 2.0**-24
    return x


CALLS = {
    "`reduce`, 1 sum": lambda: reduce("sum", ones(1)),
    "`reduce`, 1 `argmax`": lambda: reduce("argmax", ones(1)),
    "`reduce`, 4,096 sums of 64 rows": lambda: reduce("sum", ones(64, 4096), 0),
    "`reduce`, 65,536 sums of 1 row": lambda: reduce("sum", ones(1, 65536), 0),
    "`reduce`, 65,536 sums of 2 rows": lambda: reduce("sum", ones(2, 65536), 0),
    "`reduce`, 65,536 sums of 64 rows": lambda: reduce("sum", ones(64, 65536), 0),
    "the same, if half are undecided": lambda: reduce("sum", half_ties(64, 65536), 0),
    "`reduce`, 65,536 `max` of 64 rows": lambda: reduce("max", ones(64, 65536), 0),
    "`reduce`, 65,536 `argmax` of 64 rows": lambda: reduce("argmax", ones(64, 65536), 0),
    "`all_reduce`, 16 MiB": lambda: all_reduce(ones(1 << 22)),
}


@pytest.mark.parametrize("name", CALLS)
def test_traffic_is_as_worked_out(name):
    assert [metered(size, CALLS[name]).received for size in RANK_COUNTS] == PAGE.traffic_row(name)


@pytest.mark.parametrize(("size", "rows", "sent"), [(2, 7, 28), (2, 8, 8), (8, 3, 8), (64, 1, 4)])
def test_bounds_go_where_they_are_smaller_and_ties_are_rare(size, rows, sent):
    received = metered(size, lambda: reduce("sum", ones(rows, 4096), 0)).received
    assert received == (size - 1) * (4096 // size * (sent + 4) + 8)


def test_all_reduce_moves_what_a_ring_does():
    ring = [2 * (size - 1) * (16 << 20) // size for size in RANK_COUNTS]
    assert (
        PAGE.traffic_row("`all_reduce`, 16 MiB")
        == PAGE.traffic_row("a ring all-reduce, 16 MiB")
        == ring
    )


@pytest.mark.parametrize("size", RANK_COUNTS)
def test_no_message_outgrows_a_round(size):
    assert _exchange.MOST_ROUND_BYTES < 2**31
    with mock.patch.object(_exchange, "MOST_ROUND_BYTES", 1 << 18):
        widening = metered(size, lambda: all_reduce(np.ones(300_001, np.int8)))
    assert widening.largest == 1 << 18


def test_examples():
    PAGE.check_examples()
