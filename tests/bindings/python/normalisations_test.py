"""The normalisations as functions of the package: their arguments, and the arrays they take."""

import inspect
import math
import sys

import ml_dtypes
import numpy as np
import pytest
import samebits

SIGNATURES = {
    "softmax": "(x, axis=-1, *, dtype=None, out=None)",
    "log_softmax": "(x, axis=-1, *, dtype=None, out=None)",
    "layer_norm": "(x, axis=-1, *, weight=None, bias=None, eps=1e-05, dtype=None, out=None)",
    "rms_norm": "(x, axis=-1, *, weight=None, eps=1e-05, dtype=None, out=None)",
    "pow": "(x1, x2, *, out=None)",
}
OPS = [op for op in samebits.ops() if samebits.describe(op)["kind"] == "normalisation"]
X = np.random.default_rng(0).standard_normal((3, 4, 5)).astype("f4")
WEIGHT, BIAS = X[0, 0].astype("f2"), X[1, :, :1]


def bits(result):
    array = np.asarray(result)
    return array.dtype, array.shape, array.tobytes()


def options_of(op):
    given = {"weight": WEIGHT, "bias": BIAS, "eps": 0.25}
    names = [each["name"] for each in samebits.describe(op)["options"]]
    return {name: value for name, value in given.items() if name in names}


@pytest.mark.parametrize("op", SIGNATURES)
def test_the_signature(op):
    assert str(inspect.signature(getattr(samebits, op))) == SIGNATURES[op]


def test_each_option_reaches_its_step():
    x = np.float32([[1, 5], [2, 2]])
    assert samebits.softmax(x, 0)[:, 0].sum() == 1
    assert samebits.softmax(np.zeros((2, 4), "f4"), None).tolist() == [[0.125] * 4] * 2
    weight, bias = np.float16([2, 4]), np.float32([[10], [20]])
    got = samebits.layer_norm(x, weight=weight, bias=bias, eps=12)
    assert got.tolist() == [[9, 12], [20, 20]]
    assert samebits.layer_norm(x, bias=bias, eps=12).tolist() == [[9.5, 10.5], [20, 20]]
    assert samebits.rms_norm(x, weight=weight, eps=3)[0].tolist() == [0.5, 5]
    zero = np.float32(0)
    assert samebits.rms_norm(zero + 1e-20, None) == np.float32(1e-20) * np.float32(1e-5**-0.5)


@pytest.mark.parametrize("op", OPS)
def test_dtype_and_out(op):
    function, options = getattr(samebits, op), options_of(op)
    wide = function(X, (0, 2), **options)
    for dtype in (np.float16, ml_dtypes.bfloat16):
        out = np.empty(X.shape[::-1], dtype).T
        assert function(X, (0, 2), out=out, **options) is out
        assert bits(out) == bits(function(X, (0, 2), dtype=dtype, **options))
        assert bits(out) == bits(wide.astype(dtype))
    x = X.copy()
    assert function(x, (0, 2), out=x, **options) is x
    assert bits(x) == bits(wide)


@pytest.mark.parametrize("framework", ["numpy", "torch"])
@pytest.mark.parametrize("op", OPS)
def test_a_call_on_plain_arrays_runs_no_python(op, framework):
    convert = pytest.importorskip(framework).asarray
    function, x, given = getattr(samebits, op), convert(X), options_of(op)
    options = {name: each if name == "eps" else convert(each) for name, each in given.items()}
    function(x, **options)  # The first call hands the framework to the extension.
    entered = []
    sys.setprofile(lambda frame, event, _: entered.append((event, frame.f_code.co_filename)))
    try:
        got = function(x, **options)
    finally:
        sys.setprofile(None)
    assert not [path for event, path in entered if event == "call" and "/samebits/_" in path]
    assert type(got) is type(x) and bits(got) == bits(function(X, **given))


@pytest.mark.parametrize(
    ("kind", "words", "changes"),
    [
        (TypeError, "float64", {"x": X.astype("f8")}),
        (TypeError, "float64", {"x": X.tolist()}),
        (TypeError, "weight has type float64", {"weight": WEIGHT.astype("f8")}),
        (TypeError, "weight has type float64", {"weight": 2.0}),
        (TypeError, "bias has type int32", {"bias": BIAS.astype("i4")}),
        (TypeError, "dtype is float64", {"dtype": "float64"}),
        (TypeError, r"x is masked.*filled\(\)", {"x": np.ma.array(X, mask=X > 0)}),
        (TypeError, "weight is .*masked", {"weight": np.ma.array(WEIGHT, mask=WEIGHT > 0)}),
        (ValueError, "weight has shape", {"weight": WEIGHT[:4]}),
        (ValueError, "bias has shape", {"bias": X[None]}),
        (ValueError, "eps is -1", {"eps": -1.0}),
        (ValueError, "eps is nan", {"eps": math.nan}),
        (ValueError, "axis 3", {"axis": 3}),
    ],
)
def test_a_refusal_names_its_cause_though_a_like_call_is_remembered(kind, words, changes):
    arguments = {"x": X} | options_of("layer_norm")
    samebits.layer_norm(**arguments)
    with pytest.raises(kind, match=f"^layer_norm: .*{words}"):
        samebits.layer_norm(**arguments | changes)


class Producer:
    """Offers nothing but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("op", OPS)
def test_other_arrays(op):
    function, options = getattr(samebits, op), options_of(op)
    wanted = bits(function(X, **options))
    for convert in (pytest.importorskip("jax.numpy").asarray, Producer, list):
        others = {name: each if name == "eps" else convert(each) for name, each in options.items()}
        assert bits(function(convert(X), **others)) == wanted, convert
    assert bits(function(np.ma.array(X), **options)) == wanted


def test_no_elements_and_no_state():
    for shape in ((0, 3), (3, 0)):
        assert bits(samebits.softmax(np.ones(shape, "f2"))) == bits(np.ones(shape, "f2"))
    with pytest.raises((TypeError, ValueError), match=r"softmax.*state"):
        samebits.partial("softmax", X)


def test_fold_gives_one_result():
    assert samebits.fold("rms_norm", -3, dtype="float32", eps=7) == -0.75
    assert samebits.fold("pow", 3, 2, dtype="float32") == 9
    with pytest.raises(ValueError, match=r"softmax: .*2 results"):
        samebits.fold("softmax", 1, 2, dtype="float32")
