"""docs/tensor-parallel.md: its examples, and its traffic table against one rank of a mock group."""

from unittest import mock

import numpy as np
import pytest
from pages import RANK_COUNTS, Page
from samebits.distributed import _engines, _matmul, matmul
from split_cases import typed

PAGE = Page("tensor-parallel.md")
ROWS, COLUMNS = 256, 16384


class Meter(_engines.Engine):
    """Rank 0 among ranks that all have its data, whose shares of the results are alike too."""

    rank, round_bytes = 0, 32 << 20

    def __init__(self, size):
        self.size, self.received = size, 0

    def add(self, numbers):
        return numbers * self.size

    def all_to_all(self, sent, to_each, received, from_each):
        received.reshape(self.size, -1)[:] = sent[: to_each[0]].ravel()
        self.received += sum(from_each[1:]) * received.shape[1]

    def all_gather(self, buffer):
        shares = buffer.reshape(self.size, -1)
        shares[1:] = shares[0]
        self.received += shares[1:].nbytes


@pytest.mark.parametrize(
    ("name", "dtype", "is_hard"),
    [
        ("float32, none undecided", "float32", False),
        ("float32, one in 256 undecided", "float32", True),
        ("bfloat16, none undecided", "bfloat16", False),
    ],
)
def test_traffic_is_as_worked_out(name, dtype, is_hard):
    x1, x2 = np.ones((ROWS, 3)), np.ones((3, COLUMNS))
    if is_hard:
        x2[:, ::256] = [[2.0**60], [3], [-(2.0**60)]]
    counted = []
    for size in RANK_COUNTS:
        meter = Meter(size)
        with mock.patch.object(_matmul, "engine_of", return_value=meter):
            assert (matmul(typed(x1, dtype), typed(x2, dtype)) == 3 * size).all()
        counted.append(meter.received)
    assert counted == PAGE.traffic_row(name)


def test_the_ring_is_as_worked_out():
    ring = [2 * (size - 1) * 4 * ROWS * COLUMNS // size for size in RANK_COUNTS]
    assert PAGE.traffic_row("a ring all-reduce of float32") == ring


def test_examples():
    PAGE.check_examples()
