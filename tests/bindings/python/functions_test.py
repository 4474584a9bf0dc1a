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
X = np.random.default_rng(0).uniform(0.5, 4, (3, 5)).astype("f4")


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_exp_is_rounded(dtype):
    x = X.astype(dtype).T[::-1]
    wanted = np.exp(x.astype("f8")).astype(dtype)
    np.testing.assert_array_equal(samebits.exp(x), wanted, strict=True)


@pytest.mark.parametrize("op", FUNCTIONS)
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


@pytest.mark.parametrize("op", FUNCTIONS)
def test_masks_and_nulls(op):
    function = getattr(samebits, op)
    got = function(np.ma.masked_less(X, 2))
    assert np.array_equal(got.mask, X < 2) and np.array_equal(got.data, function(X))
    got = function(pd.array([2, None], "Float32"))
    np.testing.assert_array_equal(got, function(np.float32([2, np.nan])), strict=True)


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (TypeError, "^exp: .*x of type float64", lambda: samebits.exp(X.astype("f8"))),
        (TypeError, "^exp: .*x of type int64", lambda: samebits.exp(1)),
        (TypeError, "at most 1 positional", lambda: samebits.exp(X, 0)),
        (TypeError, "unexpected keyword argument 'dtype'", lambda: samebits.exp(X, dtype="f4")),
        (ValueError, "^exp: .*state", lambda: samebits.partial("exp", X)),
    ],
)
def test_refusals(error, words, call):
    with pytest.raises(error, match=words):
        call()
