"""average, covariance, correlation and their nan forms, as calls of the package."""

import inspect
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import samebits
import torch
from samebits import finish, merge, partial

PLAIN = ["average", "covariance", "correlation"]
OPS = [*PLAIN, *(f"nan{op}" for op in PLAIN)]
RNG = np.random.default_rng(0)
X, WEIGHTS = RNG.standard_normal((9, 3)).astype("f4"), RNG.integers(1, 99, 9)
KEPT = np.arange(9) % 4 != 1


def assert_same(got, wanted):
    assert type(got) is type(wanted)
    np.testing.assert_array_equal(got, wanted, strict=True)


def test_the_positional_arguments():
    wanted = {
        "average": "(x, weights, axis=None, *,",
        "covariance": "(x1, x2, axis=None, correction=0, *,",
        "correlation": "(x1, x2, axis=None, *,",
    }
    for op in OPS:
        signature = str(inspect.signature(getattr(samebits, op)))
        assert signature.startswith(wanted[op.removeprefix("nan")])
    for x in X, X.astype(">f4"):  # The second does not stay in C.
        assert_same(samebits.covariance(x, x, 0), samebits.var(X, 0))
        assert_same(samebits.covariance(x, x, 0, 1), samebits.var(X, 0, ddof=1))
        assert_same(samebits.covariance(x, x, ddof=1), samebits.var(X, ddof=1))
    with pytest.raises(TypeError, match="multiple values for argument 'ddof'"):
        samebits.covariance(X, X, 0, 1, ddof=1)


@pytest.mark.parametrize("wrap", [np.asarray, torch.tensor])
def test_the_values_are_numpys(wrap):
    x, weights = wrap(X.astype("f8")), wrap(WEIGHTS)
    for got, wanted in [
        (samebits.average(x, weights=weights, axis=0), np.average(X, 0, WEIGHTS)),
        (samebits.covariance(x, weights, 0, 1), np.cov(WEIGHTS, X.T)[0, 1:]),
        (samebits.correlation(x, weights, 0), np.corrcoef(WEIGHTS, X.T)[0, 1:]),
    ]:
        assert type(got) is type(x)
        np.testing.assert_allclose(got, wanted, 1e-12)


@pytest.mark.parametrize("op", PLAIN)
def test_a_gap_in_either_input_leaves_the_position_out(op):
    plain, skipping = getattr(samebits, op), getattr(samebits, f"nan{op}")
    large = WEIGHTS + 2**60
    column = pd.Series(large, dtype="Int64").where(KEPT)
    holed, masked = np.where(KEPT[:, None], X, np.nan), np.ma.array(large, mask=~KEPT)
    wanted = plain(X[KEPT], large[KEPT], 0)
    assert_same(plain(X, large, 0, where=KEPT[:, None]), wanted)
    assert_same(plain(holed, masked, 0), wanted)
    assert_same(skipping(holed, large, 0), wanted)
    assert_same(skipping(X, column, 0), wanted)
    assert_same(finish(partial(skipping, (X, column), 0)), wanted)
    assert np.isnan(plain(X, column - 2**60, 0)).all()


@pytest.mark.parametrize("op", OPS)
def test_states_merge_and_pickle(op):
    x = np.where(KEPT[:, None] | (np.arange(3) > 0), X, np.nan)
    options = {"correction": 1} if "covariance" in op else {}
    cuts = itertools.pairwise([0, 4, 4, 9])
    states = [partial(op, (x[i:j], WEIGHTS[i:j]), 0) for i, j in cuts]
    state = merge(pickle.loads(pickle.dumps(states[2])), merge(*states[:2]))
    assert (state.op, state.shape, state.length) == (op, (3,), 9)
    assert_same(finish(state, **options), getattr(samebits, op)(x, WEIGHTS, 0, **options))


def test_constants():
    assert samebits.fold("average", 1, 5, 3, 1) == 2
    assert samebits.fold("nancovariance", 1, 3, "nan", 10, 30, 0, ddof=1) == 20
