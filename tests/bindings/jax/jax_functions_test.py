"""Every function in samebits.jax, and its entry in the table of derivatives."""

import math

import numpy as np
import pytest
import samebits
from samebits._derivatives import DERIVATIVES

jax = pytest.importorskip("jax")
sj = pytest.importorskip("samebits.jax", exc_type=ImportError)
jnp = jax.numpy

from jax_support import bits, compiled_gradients, gradients, pytorch_gradients  # noqa: E402

ROWS = {op: samebits.describe(op) for op in DERIVATIVES}
OUTSIDE_NUMPY = {
    "erf": jax.lax.erf,
    "rsqrt": jax.lax.rsqrt,
    "sigmoid": jax.nn.sigmoid,
    "silu": jax.nn.silu,
    "gelu": lambda x: x * jax.lax.erfc(-x * math.sqrt(0.5)) / 2,
}
# These derivatives are sums that cancel near these points, so there the error is absolute.
ZEROS = {"silu": -1.28, "gelu": -0.75}


def theirs(op):
    return OUTSIDE_NUMPY.get(op) or getattr(jnp, ROWS[op]["numpy"].removeprefix("numpy."))


def points(op, dtype):
    """Inputs at which the function is finite, and a cotangent."""
    x, exponent, seed = np.random.default_rng(0).normal(size=(3, 200))
    x = (3 * x).clip(-8, 8)
    if np.isnan(samebits.fold(op, *[-2.5] * len(ROWS[op]["inputs"]), dtype="float32")):
        x = abs(x) + 2**-4
    # Such an exponent less 1 is exact. It is never 0, where the slope is a constant as in PyTorch.
    inputs = (x, ((exponent * 16).round() + 0.5) / 32)[: len(ROWS[op]["inputs"])]
    return [each.astype(jnp.dtype(dtype)) for each in inputs], seed.astype(jnp.dtype(dtype))


@pytest.mark.parametrize("op", ROWS)
def test_the_gradient_is_that_of_float64(device, op):
    function = getattr(sj, op)

    def three_ways(inputs, seed):
        def by_first(x):
            return function(x, *inputs[1:])

        mapped = gradients(jax.vmap(function), inputs, seed)
        return gradients(function, inputs, seed), mapped, jax.jvp(by_first, inputs[:1], [seed])[1]

    with jax.enable_x64(True):
        cases = {dtype: points(op, dtype) for dtype in ROWS[op]["dtypes"]}
        results = jax.jit(lambda cases: {k: three_ways(*case) for k, case in cases.items()})(cases)
        for dtype, (got, mapped, forward) in results.items():
            assert bits(got) == bits(mapped) and bits(got[0]) == bits(forward), dtype
            (inputs, seed), info = jax.tree.map(np.float64, cases[dtype]), jnp.finfo(dtype)
            wanted = np.stack(compiled_gradients(theirs(op), inputs, seed))
            # A narrow type sees only the last rounding.
            rtol = float(info.eps) / 2 + 3 * min(2**-23, float(info.eps))
            cancels = abs(inputs[0] - ZEROS.get(op, math.inf)) < 0.75
            least = float(info.smallest_subnormal) + cancels * abs(seed) * 2**-23
            assert (abs(np.float64(got) - wanted) <= rtol * abs(wanted) + least).all(), dtype


def test_the_second_derivatives():
    def products(find, cases):
        """Of the Hessian with ones, which the other way round must give too."""

        def product(op, inputs):
            ones = jnp.ones_like(inputs[0])

            def first(*xs):
                return sum(gradients(find(op), xs, ones))

            return gradients(first, inputs, ones), jax.jvp(first, inputs, [ones] * len(inputs))[1]

        return jax.jit(lambda cases: {op: product(op, cases[op]) for op in ROWS})(cases)

    cases = {op: points(op, "float32")[0] for op in ROWS}
    got = products(lambda op: getattr(sj, op), cases)
    with jax.enable_x64(True):
        wanted = products(theirs, jax.tree.map(np.float64, cases))
    for (path, a), b in zip(jax.tree.leaves_with_path(got), jax.tree.leaves(wanted), strict=True):
        np.testing.assert_allclose(a, b, 1e-6, 1e-5, err_msg=str(path))


@pytest.mark.parametrize("op", ROWS)
def test_the_gradient_of_any_bits_has_the_bits_of_pytorchs_on_the_cpu(device, op):
    random = np.random.default_rng(0)
    specials = [0.0, -0.0, 1, -1, 2**-133, 2**-24, math.inf, -math.inf, math.nan]
    triples = np.reshape(np.meshgrid(specials, specials, specials), (3, -1))
    usual = np.hstack([triples, random.normal(size=(3, 2048)) * 5])
    with jax.enable_x64(True):
        for dtype in map(jnp.dtype, ROWS[op]["dtypes"]):
            patterns = random.integers(0, 256, (3, 4096 * dtype.itemsize), np.uint8).view(dtype)
            seed, *inputs = np.hstack([patterns, usual.astype(dtype)])[: 1 + len(DERIVATIVES[op])]
            wanted = pytorch_gradients(lambda ops, *xs: getattr(ops, op)(*xs), inputs, seed)
            assert bits(compiled_gradients(getattr(sj, op), inputs, seed)) == bits(wanted), dtype


def test_a_gradient_is_not_flushed_and_outlives_a_result_that_overflows(device):
    x = np.float32([-100])
    (got,) = gradients(sj.exp, [x], np.float32([1]))
    assert bits(got) == bits(samebits.exp(x)) != bits(np.float32([0]))
    assert gradients(sj.exp, [np.float16([12])], np.float16([2**-10]))[0] == 159


def test_a_gradient_is_that_at_the_rounded_input(device):
    """XLA drops a conversion to bfloat16 that one back to float32 follows."""
    x, ones = np.float32([1 + 2**-9, 20.06]), np.ones(2, jnp.bfloat16)
    got = jax.jit(lambda x: gradients(sj.exp, [x.astype(jnp.bfloat16)], ones))(x)
    assert bits(got) == bits(samebits.exp(np.array([1, 20], jnp.bfloat16)))


def test_pow_of_a_number_or_a_broadcast_operand(device):
    x, ones = np.float32([0, 1, 3]), np.ones(3, np.float32)
    assert bits(jax.jit(sj.pow)(x.astype("float16"), 2.5)) == bits(samebits.pow(np.float16(x), 2.5))
    assert gradients(lambda x: sj.pow(x, 2), [x], ones)[0].tolist() == [0, 2, 6]
    np.testing.assert_allclose(gradients(lambda x: sj.pow(2, x), [x], ones)[0], 2**x * math.log(2))
    rounding = np.float32([2**25, -(2**24), 1e-8])  # when 1 is taken from them
    (slopes,) = gradients(lambda base: sj.pow(base, rounding), [-ones], ones)
    np.testing.assert_array_equal(slopes, [-(2**25), 2**24, np.nan])
    seed = np.float32([1e30, 1, -1e30])
    assert gradients(lambda base: sj.pow(base, ones), [np.float32(5)], seed)[0] == 1
    _, both = jax.jvp(sj.pow, [np.float32(2), x], [np.float32(1), ones])
    np.testing.assert_allclose(both, x * 2 ** (x - 1) + 2**x * math.log(2), 2**-22)


@pytest.mark.parametrize("dtype", ["int32", "float64", "float8_e5m2"])
def test_another_type_is_refused_by_name(dtype):
    with jax.enable_x64(True), pytest.raises(TypeError, match=f"gelu: .*{dtype}"):
        jax.eval_shape(sj.gelu, jnp.ones(2, dtype))
