"""Functions of each element, such as exp, on every kind of array."""

import jax
import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import samebits
import torch
import tvm_ffi

FUNCTIONS = [op for op in samebits.ops() if samebits.describe(op)["kind"] == "function"]
OF_ONE_INPUT = [op for op in FUNCTIONS if op != "pow"]
X = np.random.default_rng(0).uniform(0.5, 4, (3, 5)).astype("f4")


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_exp_is_rounded(dtype):
    x = X.astype(dtype).T[::-1]
    wanted = np.exp(x.astype("f8")).astype(dtype)
    np.testing.assert_array_equal(samebits.exp(x), wanted, strict=True)


@pytest.mark.parametrize("op", OF_ONE_INPUT)
def test_every_way_in_gives_the_same_bits(op):
    function = getattr(samebits, op)
    wanted = function(X)
    for x in torch.tensor(X), jax.numpy.asarray(X), tvm_ffi.from_dlpack(X):
        assert np.from_dlpack(function(x)).tobytes() == wanted.tobytes()
    for x in X.astype(">f4"), pd.DataFrame(X), list(X):
        np.testing.assert_array_equal(function(x), wanted, strict=True)
    assert repr(function(X[0, 0])) == repr(wanted[0, 0])
    assert samebits.fold(op, X[0, 0], dtype="float32") == wanted[0, 0]
    narrow = function(torch.tensor(X).bfloat16()).view(torch.int16).numpy()
    assert narrow.tobytes() == function(X.astype(ml_dtypes.bfloat16)).tobytes()
    x = X.copy()
    assert function(x, out=x) is x and x.tobytes() == wanted.tobytes()


@pytest.mark.parametrize("op", OF_ONE_INPUT)
def test_masks_and_nulls(op):
    function = getattr(samebits, op)
    got = function(np.ma.masked_less(X, 2))
    assert np.array_equal(got.mask, X < 2) and np.array_equal(got.data, function(X))
    got = function(pd.array([2, None], "Float32"))
    np.testing.assert_array_equal(got, function(np.float32([2, np.nan])), strict=True)


def test_sqrt_takes_float64():
    x = np.array([2, 0.1, 5e-324, 1.7e308, -0.0, np.inf])
    assert samebits.sqrt(x).tobytes() == np.sqrt(x).tobytes()
    assert samebits.sqrt(-x[:1]).tobytes() == np.float64("nan").tobytes()


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_pow_broadcasts_and_takes_plain_numbers(dtype):
    x = X.astype(dtype)
    for x1, x2 in (x, x[0]), (x[:, :1], x), (x, 2), (x, 0.5), (x.T, -1), (x, 1.25), (3, x):
        wanted = np.power(np.asarray(x1, "f8"), np.asarray(x2, "f8")).astype(dtype)
        np.testing.assert_array_equal(samebits.pow(x1, x2), wanted, strict=True)
    got = samebits.pow(torch.tensor(x), torch.tensor(x[0]))
    assert got.numpy().tobytes() == samebits.pow(x, x[0]).tobytes()


@pytest.mark.parametrize(
    ("x1", "x2", "wanted"),
    [
        (1, np.nan, 1),
        (np.nan, 0, 1),
        (-1, -np.inf, 1),
        (-0.0, -3, -np.inf),
        (-0.0, 0.5, 0),
        (-np.inf, 0.5, np.inf),
        (-8, 0.25, np.nan),
        # Ties, which go to the even neighbour.
        (4097, 2, 4097**2 - 1),
        (259, 3, 259**3 + 1),
        (29**4, 1.25, 29**5 - 1),
        (2, -150, 0),
    ],
)
def test_pow_of_special_values_and_ties(x1, x2, wanted):
    x = np.full(2, x1, "f4")
    for exponent in x2, np.full(2, x2, "f4"):
        assert samebits.pow(x, exponent).tobytes() == np.full(2, wanted, "f4").tobytes()


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (TypeError, "^exp: .*x of type float64", lambda: samebits.exp(X.astype("f8"))),
        (TypeError, "^exp: .*x of type int64", lambda: samebits.exp(1)),
        (TypeError, "^pow: .*type float64.*float32", lambda: samebits.pow(X.astype("f8"), 2)),
        (TypeError, "^sqrt: .*type int32.*float64", lambda: samebits.sqrt(X.astype("i4"))),
        (TypeError, "^pow: x2 has type float16", lambda: samebits.pow(X, X.astype("f2"))),
        (TypeError, "at most 1 positional", lambda: samebits.exp(X, 0)),
        (TypeError, "unexpected keyword argument 'dtype'", lambda: samebits.exp(X, dtype="f4")),
        (ValueError, "^exp: .*state", lambda: samebits.partial("exp", X)),
    ],
)
def test_refusals(error, words, call):
    with pytest.raises(error, match=words):
        call()
