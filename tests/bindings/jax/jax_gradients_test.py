"""Derivatives, held to those of jax.numpy."""

import re

import numpy as np
import pytest
import samebits

jax = pytest.importorskip("jax")
sj = pytest.importorskip("samebits.jax", exc_type=ImportError)
jnp = jax.numpy

ROWS = {op: samebits.describe(op) for op in samebits.ops()}
DIFFERENTIABLE = [op for op, row in ROWS.items() if row["output_type"] not in ("int64", "bool")]
REDUCTIONS = [op for op in DIFFERENTIABLE if ROWS[op]["shape_rule"] == "reduce"]


def average(x, weights, **options):
    return jnp.sum(x * weights, **options) / jnp.sum(weights, **options)


def covariance(x1, x2, **options):
    return (jnp.var(x1 + x2, **options) - jnp.var(x1 - x2, **options)) / 4


def correlation(x1, x2, **options):
    return covariance(x1, x2, **options) / (jnp.std(x1, **options) * jnp.std(x2, **options))


PEERS = {
    "minmax": lambda x, **options: (jnp.min(x, **options), jnp.max(x, **options)),
    "absmax": lambda x, **options: jnp.max(jnp.abs(x), **options),
    "sum_abs": lambda x, **options: jnp.sum(jnp.abs(x), **options),
    "sum_squares": lambda x, **options: jnp.sum(x * x, **options),
    "norm": lambda x, **options: jnp.sqrt(jnp.sum(x * x, **options)),
    "vecdot": lambda x1, x2, axis=-1, **options: jnp.sum(x1 * x2, axis, **options),
    "logsumexp": jax.nn.logsumexp,
    **{each.__name__: each for each in (average, covariance, correlation)},
}
X = np.random.default_rng(0).normal(size=(3, 4)).astype("float32")
MASK = np.array([True, False, True, True])


def of_one_array(op, function):
    """Any other input is the array's rows in another order."""
    count = len(ROWS[op]["inputs"])
    return lambda x, **options: function(*(jnp.roll(x, i, 0) for i in range(count)), **options)


def ours(op):
    return of_one_array(op, getattr(sj, op))


def peer(op):
    return of_one_array(op, PEERS.get(ROWS[op]["computes"]) or getattr(jnp, op))


def loss(function, **options):
    """Not linear in the result, and different for each of its elements."""

    def scalar(*inputs):
        results = jnp.ravel(jnp.asarray(function(*inputs, **options)))
        return jnp.sum(jnp.sin(results) * jnp.arange(1, 1 + results.size, dtype=results.dtype))

    return scalar


def assert_close(got, wanted, tolerance=1e-9):
    for (path, a), b in zip(jax.tree.leaves_with_path(got), jax.tree.leaves(wanted), strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape), path
        np.testing.assert_allclose(a, b, tolerance, tolerance, equal_nan=False, err_msg=str(path))


def on_cpu(function, *arguments):
    with jax.default_device(jax.devices("cpu")[0]):
        return jax.jit(function)(*arguments)


def all_options(op):
    offered = {option["name"] for option in ROWS[op]["options"]}
    options = {"where": MASK, "axis": -1, "keepdims": True}
    if "correction" in offered:
        options["ddof"] = 1
    if "initial" in offered:
        options["initial"] = 0.25
    return options


@pytest.mark.parametrize("options_of", [lambda op: {}, all_options], ids=["plain", "options"])
def test_reductions(device, options_of):
    def gradients(find):
        return lambda x: {op: jax.grad(loss(find(op), **options_of(op)))(x) for op in REDUCTIONS}

    with jax.enable_x64(True):
        x = X.astype("float64")
        got = jax.jit(gradients(ours))(x)
        assert_close(got, on_cpu(gradients(peer), x))


def test_second_derivatives():
    ops = [op for op in REDUCTIONS if ROWS[op]["nan"] != "skip"]
    x = np.array([[0, 0, 1.5], [0, 2, 3], [-1, 0.5, 2]])

    def products(find):
        def product(op, x):
            return jax.grad(lambda x: jnp.vdot(jax.grad(loss(find(op), axis=1))(x), X[:, :3]))(x)

        return lambda x: {op: product(op, x) for op in ops}

    with jax.enable_x64(True):
        assert_close(on_cpu(products(ours), x), on_cpu(products(peer), x))


def test_elements_left_out_get_zero(device):
    x = np.where(MASK, X, np.float32("nan"))

    def gradients(x):
        found = {}
        for op in REDUCTIONS:
            options = all_options(op)
            if ROWS[op]["nan"] == "skip":
                del options["where"]
            found[op] = jax.grad(loss(ours(op), **options))(x)
        return found

    for op, gradient in jax.jit(gradients)(x).items():
        assert np.isfinite(gradient).all() and not np.asarray(gradient)[:, 1].any(), op
        assert np.asarray(gradient).any(), op


def test_elementwise(device):
    inputs = X, np.array([X[0, 0], -0.5, 0, X[2, 3]], "float32"), np.float32([[0.5], [1], [-1]])

    def gradients(module):
        def gradient(op, inputs):
            return jax.grad(loss(getattr(module, op)), range(len(inputs)))(*inputs)

        ops = {"maximum": 2, "minimum": 2, "clip": 3}
        return lambda *inputs: {op: gradient(op, inputs[:count]) for op, count in ops.items()}

    assert_close(jax.jit(gradients(sj))(*inputs), on_cpu(gradients(jnp), *inputs), 1e-5)
    assert jax.grad(sj.fmax, (0, 1))(1.0, np.nan) == (1, 0)
    assert jax.grad(sj.fmin, (0, 1))(np.nan, 1.0) == (0, 1)


@pytest.mark.parametrize(
    ("op", "x", "wanted"),
    [
        ("max", [2, 1, 2], [0.5, 0, 0.5]),
        ("max", [1e-45, 3e-45, 0], [0, 1, 0]),
        ("max", [1, np.nan], [0, 1]),
        ("nanmax", [np.nan, np.nan], [0, 0]),
        ("nanmean", [np.nan, np.nan], [0, 0]),
        ("absmax", [-2, 1, 2], [-0.5, 0, 0.5]),
        ("prod", [2, 0, 4], [0, 8, 0]),
        ("norm", [0, 0], [0, 0]),
        ("std", [3, 3], [0, 0]),
        ("logsumexp", [1e8, 1e8, -np.inf], [0.5, 0.5, 0]),
        ("mean", [], []),
    ],
)
def test_special_points(op, x, wanted):
    assert on_cpu(jax.grad(getattr(sj, op)), np.float32(x)).tolist() == wanted


def test_narrow_types_and_dtype(device):
    mean = jax.jit(jax.grad(sj.mean))(np.ones(1 << 17, "float16"))
    assert mean.dtype == "float16" and (np.asarray(mean) == 2.0**-17).all()
    for dtype in jnp.bfloat16, jnp.float8_e4m3fn:
        gradient = jax.jit(jax.grad(lambda x: sj.var(x, dtype="float32")))(np.array([1, 3], dtype))
        assert gradient.dtype == dtype and gradient.tolist() == [-1, 1]


def test_an_index_has_no_derivative(device):
    gradient = jax.jit(jax.grad(lambda x: x[sj.argmax(x)] * sj.count_nonzero(x)))(X[0])
    assert gradient.tolist() == list(4 * (X[0] == X[0].max()))


def test_the_gradients_sums_are_exact(device):
    terms, ones = np.float32([1e8, 1, -1e8]), np.ones(3, "float32")
    for function in (
        lambda low: sj.maximum(-ones, low),
        lambda low: jax.vmap(sj.maximum, (0, None))(-ones, low),
        lambda x: jax.vmap(lambda mask: sj.sum(x, where=mask))(ones > 0),
    ):
        assert jax.jit(lambda t, f=function: jax.vjp(f, 0.0)[1](t))(terms) == (1,)
    assert jax.jvp(sj.sum, (ones,), (terms,))[1] == 1


@pytest.mark.parametrize("op", DIFFERENTIABLE)
def test_no_reduction_is_left_to_xla(op):
    def pull_back(*inputs):
        options = all_options(op) if op in REDUCTIONS else {}
        result, pull = jax.vjp(lambda *inputs: getattr(sj, op)(*inputs, **options), *inputs)
        return pull(result)

    inputs = (X, X[0], X[0, 0])[: len(ROWS[op]["inputs"])]
    primitives = set(re.findall(r"= (\w+)", str(jax.make_jaxpr(pull_back)(*inputs))))
    assert "samebits" in primitives
    assert not [name for name in primitives if re.match("reduce|cum|dot|arg", name)]


def test_a_rows_gradient_is_the_same_in_a_batch(device):
    x = np.random.default_rng(1).normal(size=(5, 1000)).astype("float32")
    gradient = jax.grad(sj.var)
    alone = np.asarray(jax.jit(gradient)(x[3]))
    assert (jax.jit(jax.vmap(gradient))(x)[3] == alone).all()
    assert (jax.jit(jax.grad(lambda x: jax.vmap(sj.var)(x).sum()))(x)[3] == alone).all()


@pytest.mark.parametrize(
    ("op", "x", "wanted"),
    [
        ("prod", [0, 1e30, 1e30, 0], [0, 0, 0, 0]),
        ("prod", [0, 1e30, 1e30], [np.inf, 0, 0]),
        ("norm", [1e38, -1e38], [0.5**0.5, -(0.5**0.5)]),
        ("std", [1e38, -1e38], [0.5, -0.5]),
        ("norm", [3e38, -3e38], [0.5**0.5, -(0.5**0.5)]),
        ("norm", [1e-45, -1e-45, 0], [0.5**0.5, -(0.5**0.5), 0]),
        ("std", [3e38, -3e38, -3e38], [2**0.5 / 3, -(2**0.5) / 6, -(2**0.5) / 6]),
        ("std", [2e-38, 3e-38], [-0.5, 0.5]),
        ("std", [0, 1e-45], [-0.5, 0.5]),
        ("std", [2**23, 2**23 + 1], [-0.5, 0.5]),
        ("var", [2**23, 2**23 + 1], [-0.5, 0.5]),
        ("absmax", [-1e-40, 0], [-1, 0]),
        ("sum_abs", [-1e-40, 1e-40, -0.0], [-1, 1, 1]),
    ],
)
def test_the_ends_of_the_range(device, op, x, wanted):
    assert_close(jax.jit(jax.grad(getattr(sj, op)))(np.float32(x)), np.float32(wanted), 1e-6)


@pytest.mark.parametrize(("op", "wanted"), [("max", [0, 1, 0]), ("absmax", [0, 0, -1])])
def test_extremes_of_float8(op, wanted):
    gradient = jax.grad(lambda x: getattr(sj, op)(x).astype("float32"))
    assert on_cpu(gradient, np.array([1, 2, -3], jnp.float8_e4m3fn)).tolist() == wanted
