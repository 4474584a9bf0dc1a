"""matmul. The data are small whole numbers, so NumPy's own products are exact."""

import inspect
import itertools
import sys

import astropy.units as u
import jax
import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import samebits
import torch
import tvm_ffi
import xarray as xr
from samebits import matmul

RNG = np.random.default_rng(0)
A, B, C = RNG.integers(-9, 9, (3, 4, 4)).astype("f4")
# Those of x1, x2 and the bias.
SHAPES = [
    ((2, 3), (3, 4), (4,)),
    ((2, 3), (3, 4), (2, 1)),
    ((3,), (3, 4), (4,)),
    ((2, 3), (3,), (2,)),
    ((3,), (3,), ()),
    ((5, 1, 2, 3), (6, 3, 4), (5, 1, 1, 4)),
    ((3,), (5, 3, 4), (5, 1)),
    ((2, 0), (0, 4), (2, 4)),
    ((0, 2, 3), (3, 4), (1,)),
]


def whole_numbers(shape, dtype="f4"):
    return np.asarray(RNG.integers(-9, 9, shape), dtype)


def assert_same(got, wanted):
    np.testing.assert_array_equal(got, wanted, strict=True)


def python_frames(call):
    """The names of the Python functions that run inside `call`."""
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        call()
    finally:
        sys.setprofile(None)
    return names[1:]


def test_the_signature():
    assert str(inspect.signature(matmul)) == "(x1, x2, *, bias=None, dtype=None, out=None)"


@pytest.mark.parametrize("wrap", [np.asarray, torch.tensor, jax.numpy.asarray, tvm_ffi.from_dlpack])
def test_similar_calls_in_turn_each_get_their_own_shape_and_type(wrap):
    for shapes, dtype in itertools.product(SHAPES, ("f4", "f2")):
        x1, x2, bias = (
            whole_numbers(shapes[0], dtype),
            *(whole_numbers(s, "f2") for s in shapes[1:]),
        )
        for _ in range(2):
            plain, biased = matmul(wrap(x1), wrap(x2)), matmul(wrap(x1), wrap(x2), bias=wrap(bias))
            assert type(plain) is type(biased) is type(samebits.sum(wrap(np.asarray(x1 @ x2)), ()))
            for got, wanted in (plain, x1 @ x2), (biased, x1 @ x2 + bias):
                assert_same(got if np.isscalar(got) else np.from_dlpack(got), wanted)


@pytest.mark.parametrize("wrap", [np.array, torch.tensor])
def test_the_bias_is_added_before_the_one_rounding(wrap):
    x1, x2 = wrap(np.float32([[2**30, 1]])), wrap(np.float32([[1], [2**-30]]))
    bias = wrap(np.float64([-(2**30)]))
    assert_same(np.asarray(matmul(x1, x2, bias=bias)), np.float32([[2**-30]]))
    assert_same(np.asarray(matmul(x1, x2, bias=bias, dtype="f8")), np.float64([[2**-30]]))
    out = wrap(np.ones((1, 1)))
    assert matmul(x1, x2, bias=bias, out=out) is out and out.item() == 2**-30


def test_a_models_layer_stays_in_c_while_gradients_are_off():
    layer, row = torch.nn.Linear(4, 3), torch.tensor(A[:1])
    weight, bias = layer.weight, layer.bias
    wanted = matmul(A[:1], weight.detach().numpy().T, bias=bias.detach().numpy())
    for mode in torch.no_grad, torch.inference_mode:
        with mode():
            got = matmul(row, weight.T, bias=bias)
            assert not python_frames(lambda: matmul(row, weight.T, bias=bias))
        assert type(got) is torch.Tensor and not got.requires_grad
        assert_same(got.numpy(), wanted)
    with pytest.raises(ValueError, match=r"^matmul: bias requires grad"):
        matmul(row, weight.detach().T, bias=bias)
    assert not python_frames(lambda: matmul(A, B.T, bias=C[0]))
    assert python_frames(lambda: matmul(A, B.T, bias=C[0].tolist()))


def test_other_forms_of_an_argument():
    assert_same(matmul(A.tolist(), B, bias=C[0].tolist()), (A @ B + C[0]).astype("f8"))
    assert_same(matmul(A, B.astype(">f4"), bias=0.5), A @ B + 0.5)
    assert_same(matmul(A, torch.tensor(B), bias=C.astype(ml_dtypes.bfloat16)), A @ B + C)
    assert matmul(torch.tensor(A), B, bias=C).tolist() == (A @ B + C).tolist()
    assert samebits.fold("matmul", 1, 2, 10, 100, bias=0.5) == 210.5


def test_a_null_is_nan():
    column = pd.Series([1, None, 3, 4], dtype="Int64")
    assert np.isnan(matmul(A, column)).all()
    assert_same(matmul(A, B[0], bias=column), A @ B[0] + np.float32([1, np.nan, 3, 4]))
    with pytest.raises(ValueError, match=r"^matmul: x2 holds \d+, which would be rounded"):
        matmul(A, column + 2**60)


def test_labels_must_agree_along_the_inner_axis_and_the_results():
    x1, x2 = xr.DataArray(A, dims=("row", "inner")), xr.DataArray(B, dims=("inner", "column"))
    bias = xr.DataArray(C, dims=("row", "column"))
    batch = x1.expand_dims(batch=4)
    assert_same(matmul(x1, x2, bias=bias), A @ B + C)
    assert_same(matmul(x1, x2[:, 0], bias=bias[:, 0]), A @ B[:, 0] + C[:, 0])
    assert_same(matmul(x1[0], x2, bias=bias[0]), A[0] @ B + C[0])
    assert_same(matmul(batch, x2.expand_dims(batch=4), bias=bias)[3], A @ B + C)
    frame = pd.DataFrame(A, columns=list("abcd"))
    assert_same(matmul(frame, frame.T), A @ A.T)
    for call in (
        lambda: matmul(x1, x1),
        lambda: matmul(x1, x2[0]),
        lambda: matmul(x1, x2, bias=bias.T),
        lambda: matmul(A, x2, bias=bias[:, 0]),
        lambda: matmul(x1, B[0], bias=bias[0]),
        lambda: matmul(batch, x2.expand_dims(other=4)),
        lambda: matmul(frame, frame.T[::-1]),
    ):
        with pytest.raises(ValueError, match=r"^matmul: the labels of \w+ differ from those of"):
            call()


def test_a_bias_must_have_the_unit_of_the_products():
    assert_same(matmul(A * u.m, B * u.s, bias=C * u.m * u.s), A @ B + C)
    with pytest.raises(ValueError, match=r"bias has the unit 'km' and \(x1 @ x2\) has 'm'"):
        matmul(A * u.m, B, bias=C * u.km)


MASKED = np.ma.masked_less(A, 0)


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (ValueError, r"\[4, 4\], x2 of shape \[3, 4\]", lambda: matmul(A, B[:3])),
        (ValueError, r"x2 of shape \[\]", lambda: matmul(A, 2.0)),
        (ValueError, r"bias has shape \[3\]", lambda: matmul(A, B, bias=C[0, :3])),
        (TypeError, "x1 has type int64", lambda: matmul([[1]], [[1.0]])),
        (TypeError, "bias has type int64", lambda: matmul(A, B, bias=1)),
        (TypeError, "bias has type bool", lambda: matmul(A, B, bias=True)),
        (TypeError, "at most 2 positional", lambda: matmul(A, B, C)),
        (TypeError, "x1 is a masked array", lambda: matmul(MASKED, B)),
        (TypeError, "x2 is a masked array", lambda: matmul(A, list(MASKED))),
        (TypeError, "bias is a masked array", lambda: matmul(A, B, bias=MASKED)),
        (ValueError, "has no small exact state", lambda: samebits.partial(matmul, (A, B))),
    ],
)
def test_refusals(error, words, call):
    with pytest.raises(error, match=f"^matmul.*{words}"):
        call()
