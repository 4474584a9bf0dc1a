"""grouped, running and rolling: values held to the library's on NumPy arrays, and derivatives to
exact arithmetic and to PyTorch's bits."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import samebits

jax = pytest.importorskip("jax")
sj = pytest.importorskip("samebits.jax", exc_type=ImportError)
jnp = jax.numpy

from jax_support import bits, compiled_gradients, gradients, pytorch_gradients  # noqa: E402

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((7, 3)).astype(np.float32)
X[2, 1] = np.nan
MASK = np.array([1, 1, 1, 0, 0, 1, 1], bool)[:, None]
LABELS = np.array([1, 0, -1, 3, 1, 4, 1], np.int8)
PLACES = np.arange(7)
# A function's name, its arguments before `axis` and by keyword, and the positions of each slice.
SLICINGS = {
    "grouped": ("grouped", (LABELS, 4), {}, [i == LABELS for i in range(4)]),
    "running": ("running", (), {}, [i >= PLACES for i in PLACES]),
    "reversed": ("running", (), {"reverse": True}, [i <= PLACES for i in PLACES]),
    "rolling": ("rolling", (3,), {}, [(i >= PLACES) & (i - 3 < PLACES) for i in PLACES]),
}
ROWS = [samebits.describe(op) for op in samebits.ops()]
OPS = [row["name"] for row in ROWS if row["cuts"] == "states" and len(row["inputs"]) == 1]
LINEAR_OPS = ("sum", "nansum", "mean", "nanmean")
OPTIONS = ({}, {"where": MASK}, {"min_count": 2}, {"where": MASK, "min_count": 2})
CASES = [(op, options) for op in LINEAR_OPS for options in OPTIONS]

pytestmark = pytest.mark.usefixtures("device")
every_slicing = pytest.mark.parametrize("slicing", SLICINGS)


def call(module, slicing, op, x, axis=0, **options):
    name, own, keywords, _ = SLICINGS[slicing]
    return getattr(module, name)(op, x, *own, axis, **keywords, **options)


def all_cases(slicing, x):
    """Each has an input of its own, so that JAX adds no gradients."""
    return (
        lambda *xs: [call(sj, slicing, op, x, **o) for x, (op, o) in zip(xs, CASES, strict=True)],
        [x] * len(CASES),
    )


@every_slicing
def test_every_op_under_jit(slicing):
    with jax.enable_x64(True):
        got = jax.jit(lambda x: [call(sj, slicing, op, x) for op in OPS])(X)
    assert bits(got) == bits([call(samebits, slicing, op, X) for op in OPS])


@every_slicing
def test_options_pass_through(slicing):
    cases = [
        ("nanvar", {"ddof": 1, "min_count": 3}),
        ("max", {"where": MASK.T[0], "initial": -0.25}),
        ("sum", {"dtype": "bfloat16", "initial": "1e-3"}),
    ]
    for op, options in cases:
        wanted = call(samebits, slicing, op, X.T, -1, **options)
        assert bits(call(sj, slicing, getattr(sj, op), X.T, -1, **options)) == bits(wanted)
    ties = np.zeros(7, np.int8)
    wanted = call(samebits, slicing, "argmax", ties, last=True).astype(np.int32)
    assert bits(call(sj, slicing, samebits.argmax, ties, last=True)) == bits(wanted)


def test_cumsum_has_numpys_defaults_and_keeps_subnormals():
    x = np.float32([[1e-45, 1e8], [np.nan, -1e8]])
    for name in ("cumsum", "nancumsum"):
        for axis in (None, 0, -1):
            assert bits(getattr(sj, name)(x, axis)) == bits(getattr(samebits, name)(x, axis))
    assert bits(jax.jit(sj.nancumsum)(x)) == bits(np.float32([1e-45, 1e8, 1e8, 1e-45]))
    assert bits(sj.cumsum(np.int8([100, 100]))) == bits(np.int32([100, 200]))


def test_empty_inputs_and_outputs():
    def total(x, labels, count):
        return sj.grouped("mean", x, labels, count, 0)

    for x, labels, count in ((X, LABELS, 0), (X[:0], LABELS[:0], 2), (X[:, :0], LABELS, 2)):
        result, back = jax.vjp(lambda x: total(x, labels, count), x)  # noqa: B023
        assert bits(result) == bits(samebits.grouped("mean", x, labels, count, 0))
        assert bits(back(np.ones_like(result))) == bits(np.zeros_like(x))


def test_a_window_or_min_count_beyond_32_bits():
    x = np.float32([1, 2, 6])
    result, back = jax.vjp(lambda x: sj.rolling("mean", x, 2**40), x)
    assert bits(result) == bits(np.float32([1, 1.5, 3]))
    assert bits(back(np.float32([1, 2, 3]))) == bits(np.float32([3, 2, 1]))
    result, back = jax.vjp(lambda x: sj.running("sum", x, min_count=2**40), x)
    assert np.isnan(result).all() and not back(x)[0].any()


@pytest.mark.parametrize("in_axes", [(2, None, None), (None, 0, None), (None, None, 1), (2, 0, 1)])
def test_vmap_of_values_and_gradients(in_axes):
    batches = (
        np.stack([X, X[::-1]], 2),
        np.stack([MASK, ~MASK]),
        np.stack([LABELS, LABELS[::-1]], 1),
    )

    def results(x, mask, labels):
        def means(x):
            return sj.grouped("nanmean", x, labels, 4, 0, where=mask)

        found = [sj.grouped("argmax", x, labels, 4, 0, where=mask), sj.running("minmax", x, 0)]
        found += gradients(lambda x: sj.rolling("nanmean", x, 3, 0, where=mask), [x], X * 0 + 1)
        return [*found, means(x), gradients(means, [x], X[3:]), jax.jvp(means, [x], [x])[1]]

    def arguments(index):
        plain = zip((X, MASK, LABELS), batches, in_axes, strict=True)
        return [
            x if at is None else xs if index is None else xs.take(index, at) for x, xs, at in plain
        ]

    one_by_one = [jax.jit(results)(*arguments(index)) for index in range(2)]
    wanted = jax.tree.map(lambda *each: np.stack(each), *one_by_one)
    assert bits(jax.jit(jax.vmap(results, in_axes))(*arguments(None))) == bits(wanted)


def test_the_gradient_through_a_vmap_of_labels_is_an_exact_sum():
    labels, seeds = np.zeros((3, 1), np.int32), np.float32([[1e30], [1], [-1e30]])

    def totals(x):
        return jax.vmap(lambda labels: sj.grouped("sum", x, labels, 1))(labels)

    assert bits(compiled_gradients(totals, [np.float32([5])], seeds)) == bits(np.float32([1]))


def jacobian(slicing, op, options):
    """Exact, with the axes (slice, position, column)."""
    unmasked = np.broadcast_to(options.get("where", True), X.shape)
    held = np.array(SLICINGS[slicing][3])[:, :, None] & unmasked
    numbers = held & ~np.isnan(X)
    used = numbers if op.startswith("nan") else held
    divisors = np.maximum(used.sum(1, keepdims=True), 1) if op.endswith("mean") else 1
    is_kept = numbers.sum(1, keepdims=True) >= options.get("min_count", 0)
    return np.frompyfunc(Fraction, 2, 1)((used & is_kept).astype(int), divisors)


def whole_numbers(*shape):
    """Multiples of every count, which are too far apart in size for float32 to add."""
    return (RANDOM.integers(-9, 9, shape) * 420 << 24 * RANDOM.integers(0, 2, shape)).astype(object)


@every_slicing
def test_derivatives_are_exact(slicing):
    function, inputs = all_cases(slicing, X)
    tangent, seed = whole_numbers(*X.shape), whole_numbers(len(SLICINGS[slicing][3]), 3)
    tangents, seeds = ([each.astype(np.float32)] * len(CASES) for each in (tangent, seed))
    forward = jax.jit(lambda xs, ts: jax.jvp(function, xs, ts)[1])(inputs, tangents)
    backward = compiled_gradients(function, inputs, seeds)
    for case, *got in zip(CASES, forward, backward, strict=True):
        exact = jacobian(slicing, *case)
        wanted = (exact * tangent).sum(1), (exact * seed[:, None]).sum(0)
        assert bits(got) == bits([each.astype(np.float32) for each in wanted]), case


@every_slicing
def test_a_second_derivative_is_exact_too(slicing):
    seed = whole_numbers(*X.shape)

    def gradient(incoming):
        return gradients(lambda x: call(sj, slicing, "nanmean", x), [X], incoming)[0]

    incoming = np.ones((len(SLICINGS[slicing][3]), 3), np.float32)
    got = compiled_gradients(gradient, [incoming], seed.astype(np.float32))
    wanted = (jacobian(slicing, "nanmean", {}) * seed).sum(1)
    assert bits(got) == bits(wanted.astype(np.float32))
    square = jax.jit(jax.hessian(lambda x: sj.sum_squares(call(sj, slicing, "sum", x))))(X[:, 0])
    ones = jacobian(slicing, "sum", {})[..., 0]
    assert square.tolist() == (2 * ones.T @ ones).tolist()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float64"])
@every_slicing
def test_gradients_have_pytorchs_bits(slicing, dtype):
    torch = pytest.importorskip("torch")
    name, own, keywords, slices = SLICINGS[slicing]
    own = [torch.tensor(each) if isinstance(each, np.ndarray) else each for each in own]
    x, seed = X.astype(jnp.dtype(dtype)), RANDOM.standard_normal((len(slices), 3))
    seed[:, 0] *= float(jnp.finfo(dtype).smallest_normal)
    seed = seed.astype(x.dtype)

    def in_pytorch(ops, x):
        mask = torch.tensor(MASK)
        return getattr(ops, name)("nanmean", x, *own, 0, mask, **keywords)

    with jax.enable_x64(dtype == "float64"):
        got = compiled_gradients(lambda x: call(sj, slicing, "nanmean", x, where=MASK), [x], seed)
    assert bits(got) == bits(pytorch_gradients(in_pytorch, [x], seed))


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize(
    "labels",
    [
        [0, 2**32, 1 - 2**32, 1],
        [0, 2**70, np.int64(2**32), np.int8(1)],
        np.int64([0, 2**32, 1 - 2**32, 1]),
        np.uint64([0, 2**32, 2**63 + 1, 1]),
    ],
)
def test_labels_past_32_bits_are_in_no_group(labels, x64):
    with jax.enable_x64(x64):
        sums, back = jax.vjp(lambda x: sj.grouped("sum", x, labels, 2), np.float32([1, 2, 4, 8]))
        assert sums.tolist() == [1, 8]
        assert back(np.float32([3, 5]))[0].tolist() == [3, 0, 0, 5]


def test_other_ops_have_no_gradient_but_an_index_may_be_used():
    with pytest.raises(NotImplementedError, match="max: running has no gradient"):
        jax.grad(lambda x: sj.running("max", x)[0])(X[0])
    found = jax.grad(lambda x: x[sj.running("argmax", x)].sum())(np.float32([1, 3, 2]))
    assert found.tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda: sj.running("prod", X), ValueError, "prod: running cannot take this op"),
        (lambda: sj.running("vecdot", X), ValueError, "vecdot: running cannot take this op"),
        (lambda: sj.running("sum", X, 2), ValueError, "sum: axis 2 is out of range"),
        (lambda: sj.running("sum", X, None), TypeError, "sum: axis is a NoneType"),
        (lambda: sj.running("sum", X[0, 0]), ValueError, "sum: x has rank 0; wanted an axis"),
        (lambda: sj.running("sum", X, reverse="no"), TypeError, "sum: reverse is a str"),
        (lambda: sj.grouped("sum", X[0], [0, 1, 2**31], 2**32), ValueError, "jax_enable_x64"),
        (lambda: sj.running("sum", X, out=X), TypeError, "unexpected keyword argument 'out'"),
        (lambda: sj.running("sum", X, keepdims=True), ValueError, "sum: keepdims is set"),
        (lambda: sj.running("sum", X, min_count=-1), ValueError, "sum: min_count is -1"),
        (lambda: sj.rolling("sum", X, 0), ValueError, "sum: window is 0"),
        (lambda: sj.grouped("sum", X, LABELS, -1, 0), ValueError, "sum: count is -1"),
        (lambda: sj.grouped("sum", X, LABELS, None, 0), TypeError, "sum: count is a NoneType"),
        (lambda: sj.grouped("sum", X, LABELS, 2), ValueError, r"sum: labels has shape \[7\]"),
        (lambda: sj.grouped("sum", X, X[0], 2), TypeError, "sum: labels has type float32"),
        (lambda: sj.grouped("max", LABELS, LABELS, 2), ValueError, "max: a group may be empty"),
        (lambda: jax.jit(lambda n: sj.rolling("sum", X, n))(2), TypeError, "window is traced"),
    ],
)
def test_refusals_come_when_tracing(function, error, message):
    with pytest.raises(error, match=message):
        jax.eval_shape(function)


SHARDED = """
import jax, numpy as np, samebits, samebits.jax as sj
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)
x, labels = np.float32([[1e8, 1], [1, 2], [-1e8, 4], [3, 8]]), np.int32([0, 0, 0, 1])

def results(x, labels):
    calls = (lambda x: sj.grouped("mean", x, labels, 2, 0), lambda x: sj.rolling("mean", x, 2, 0))
    return [(y, back(y)[0]) for y, back in (jax.vjp(call, x) for call in calls)]

def same(got, wanted):
    pairs = zip(jax.tree.leaves(got), jax.tree.leaves(wanted), strict=True)
    assert all(np.asarray(a).tobytes() == np.asarray(b).tobytes() for a, b in pairs)

wanted = jax.tree.map(np.asarray, results(x, labels))
for kind in jax.sharding.AxisType.Auto, jax.sharding.AxisType.Explicit:
    with jax.set_mesh(jax.make_mesh((2,), ("i",), (kind,))):
        columns, cut_labels = jax.P(None, "i"), jax.device_put(labels, jax.P("i"))
        for spec in jax.P("i"), columns:
            same(jax.jit(results)(jax.device_put(x, spec), cut_labels), wanted)
        by_shard = jax.shard_map(results, in_specs=(columns, jax.P()), out_specs=columns)
        same(jax.jit(by_shard)(jax.device_put(x, columns), labels), wanted)
"""


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_sharded_inputs(device):
    subprocess.run([sys.executable, "-c", SHARDED], check=True)
