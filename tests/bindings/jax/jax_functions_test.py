"""Every function in samebits.jax, and its entry in the table of derivatives."""

import importlib

import numpy as np
import pytest
import samebits
from samebits._derivatives import DERIVATIVES

jax = pytest.importorskip("jax")
sj = pytest.importorskip("samebits.jax", exc_type=ImportError)
jnp = jax.numpy

ROWS = {op: samebits.describe(op) for op in DERIVATIVES}


def theirs(op):
    return getattr(jnp, ROWS[op]["numpy"].removeprefix("numpy."))


def points(op, dtype):
    """Those of a spread of numbers at which the function is finite, and a cotangent."""
    x, seed = np.random.default_rng(0).normal(size=(2, 200))
    x = (3 * x).clip(-8, 8)
    finite = np.isfinite(theirs(op)(x))
    return x[finite].astype(jnp.dtype(dtype)), seed[finite].astype(jnp.dtype(dtype))


def gradient(function, x, seed):
    return np.asarray(jax.jit(lambda x, seed: jax.vjp(function, x)[1](seed)[0])(x, seed))


@pytest.mark.parametrize("op", ROWS)
def test_the_gradient_is_that_of_float64(device, op):
    for dtype in ROWS[op]["dtypes"]:
        (x, seed), info = points(op, dtype), jnp.finfo(dtype)
        got = gradient(getattr(sj, op), x, seed)
        assert got.tobytes() == gradient(jax.vmap(getattr(sj, op)), x, seed).tobytes()
        assert got.tobytes() == np.asarray(jax.jvp(getattr(sj, op), [x], [seed])[1]).tobytes()
        with jax.enable_x64(True):
            wanted = gradient(theirs(op), x.astype("float64"), seed.astype("float64"))
        # A narrow type sees only the last rounding.
        rtol, least = float(info.eps) / 2 + 3 * 2**-23, float(info.smallest_subnormal)
        np.testing.assert_allclose(got.astype("float64"), wanted, rtol, least)


@pytest.mark.parametrize("op", ROWS)
def test_the_second_derivative(op):
    x, _ = points(op, "float32")
    got = jax.jit(jax.vmap(jax.grad(jax.grad(getattr(sj, op)))))(x)
    with jax.enable_x64(True):
        wanted = jax.jit(jax.vmap(jax.grad(jax.grad(theirs(op)))))(x.astype("float64"))
    np.testing.assert_allclose(got, wanted, 1e-6, 1e-5)


@pytest.mark.parametrize("op", ROWS)
def test_the_gradient_has_the_bits_of_pytorchs_on_the_cpu(device, op):
    torch = pytest.importorskip("torch")
    importlib.import_module("samebits.torch")
    for dtype in ("float16", "float32"):
        x, seed = points(op, dtype)
        leaf = torch.tensor(x, requires_grad=True)
        getattr(torch.ops.samebits, op)(leaf).backward(torch.tensor(seed))
        assert gradient(getattr(sj, op), x, seed).tobytes() == leaf.grad.numpy().tobytes()


def test_a_gradient_is_not_flushed_and_outlives_a_result_that_overflows(device):
    x = np.float32([-100])
    assert gradient(sj.exp, x, np.float32([1])).tobytes() == samebits.exp(x).tobytes() != bytes(4)
    assert gradient(sj.exp, np.float16([12]), np.float16([2**-10])) == 159
