"""`any`, `argmax` and their kin stop reading a long row of bools once they have its answer."""

import functools

import numpy as np
import pytest
import samebits


@pytest.mark.parametrize("op", ["any", "all", "max", "min", "argmax", "argmin"])
@pytest.mark.parametrize("share", [1e-5, 0.5, 1 - 1e-5])
def test_any_view_has_numpys_answer(op, share):
    x = np.random.default_rng(0).random((3, 50_001)) < share
    for view in (x, x[::-1], x[:, ::-1], x[::-1, 1:], x.T, x[:, 1:].T):
        assert getattr(samebits, op)(view) == getattr(np, op)(view)


def test_a_state_still_counts_every_element():
    x = np.ones(100_000, bool)
    pieces = [samebits.partial("any", piece) for piece in np.split(x, 10)]
    merged = functools.reduce(samebits.merge, pieces)
    assert samebits.partial("any", x).to_bytes() == merged.to_bytes()
