"""The normalisations in samebits.jax: their options, vmap and derivatives."""

import functools

import numpy as np
import pytest
import samebits

jax = pytest.importorskip("jax")
sj = pytest.importorskip("samebits.jax", exc_type=ImportError)
jnp = jax.numpy

from jax_support import bits, compiled_gradients, gradients, pytorch_gradients  # noqa: E402

# The options that are arrays, by op.
PARAMETERS = {
    op: [option["name"] for option in row["options"] if option["kind"] == "tensor"]
    for op in samebits.ops()
    if (row := samebits.describe(op))["kind"] == "normalisation"
}


def normal(*shape, seed=0, dtype="float32"):
    return np.random.default_rng(seed).normal(size=shape).astype(jnp.dtype(dtype))


def operands(op, dtype="float32"):
    """x, then a weight along the last axis and a bias along the middle one."""
    shapes = [(3, 4, 37), (37,), (4, 1)][: 1 + len(PARAMETERS[op])]
    return [normal(*shape, seed=i, dtype=dtype) for i, shape in enumerate(shapes)]


def call(module, op, x, *parameters, axis=-1, **options):
    named = dict(zip(PARAMETERS[op], parameters, strict=False))
    return getattr(module, op)(x, axis, **named, **options)


def plain(op, x, weight=1, bias=0, axis=-1):
    if not PARAMETERS[op]:
        return getattr(jax.nn, op)(x, axis)
    x = x - x.mean(axis, keepdims=True) * (op == "layer_norm")
    return x / jnp.sqrt((x * x).mean(axis, keepdims=True) + 1e-5) * weight + bias


def assert_near(got, wanted, tolerance):
    """Relative to each array's largest element, since a gradient's terms cancel."""
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(wanted), strict=True):
        assert a.shape == b.shape
        assert abs(np.float64(a) - np.float64(b)).max() <= tolerance * abs(np.float64(b)).max()


@pytest.mark.parametrize(
    ("op", "shape", "options"),
    [
        ("softmax", (3, 4, 5), {"axis": None}),
        ("softmax", (3, 4, 5), {"axis": (), "dtype": jnp.bfloat16}),
        ("softmax", (3, 0), {}),
        ("log_softmax", (3, 4, 5), {"axis": np.array([2, 0])}),
        ("log_softmax", (), {"axis": None}),
        ("layer_norm", (5,), {"bias": normal(5), "eps": 0}),
        ("layer_norm", (4, 5), {"axis": 0, "weight": normal(5, dtype="float16"), "eps": "0.1"}),
        ("layer_norm", (0, 5), {"weight": normal(5), "bias": normal(), "dtype": "float16"}),
        ("rms_norm", (4, 5), {"weight": normal(4, 1, dtype="bfloat16"), "eps": np.float32(0.1)}),
    ],
)
def test_options(device, op, shape, options):
    x = normal(*shape)
    got, wanted = getattr(sj, op)(x, **options), getattr(samebits, op)(x, **options)
    assert got.shape == shape and bits(got) == bits(wanted)
    (gradient,) = compiled_gradients(functools.partial(getattr(sj, op), **options), [x], got)
    assert (gradient.shape, gradient.dtype) == (shape, x.dtype) and np.isfinite(gradient).all()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: sj.softmax(x, 2), ValueError, "softmax: axis 2 is out of range"),
        (lambda x: sj.softmax(x.astype("int32")), TypeError, "softmax: .*int32"),
        (lambda x: sj.softmax(x, dtype="float64"), TypeError, "float64"),
        (lambda x: sj.rms_norm(x, eps=-1), ValueError, "rms_norm: eps"),
        (lambda x: sj.rms_norm(x, eps=x[0, 0]), TypeError, "eps is traced"),
        (lambda x: sj.layer_norm(x, weight=x.T), ValueError, "layer_norm: weight"),
        (lambda x: sj.layer_norm(x[0], bias=x), ValueError, "layer_norm: bias"),
        (lambda x: sj.layer_norm(x, bias=x > 0), TypeError, "bias has type bool"),
    ],
)
def test_refusals_come_while_tracing(call, error, words):
    with pytest.raises(error, match=words):
        jax.eval_shape(call, jnp.ones((2, 3)))


@pytest.mark.parametrize(
    "in_axes", [(1, None, None), (None, 0, None), (None, None, 1), (2, 1, None), (0, 1, 0)]
)
def test_vmap_of_any_operands_and_of_their_gradients(device, in_axes):
    function = functools.partial(call, sj, "layer_norm", axis=0)
    shapes, seed = [(4, 5), (5,), (4, 1)], normal(4, 5, seed=9)
    turns = [
        [
            normal(*shape, seed=i + 3 * turn * (in_axes[i] is not None))
            for i, shape in enumerate(shapes)
        ]
        for turn in range(3)
    ]
    stacked = [
        each[0] if axis is None else np.stack(each, axis)
        for each, axis in zip(zip(*turns, strict=True), in_axes, strict=True)
    ]

    def results(*inputs):
        _, tangent = jax.jvp(function, inputs, inputs)
        return function(*inputs), tangent, *gradients(function, inputs, seed)

    got = jax.jit(jax.vmap(results, in_axes))(*stacked)
    one_by_one = list(map(jax.jit(results), *zip(*turns, strict=True)))
    assert bits(got) == bits([np.stack(each) for each in zip(*one_by_one, strict=True)])
    assert bits(got[0][2]) == bits(call(samebits, "layer_norm", *turns[2], axis=0))


@pytest.mark.parametrize("op", PARAMETERS)
def test_the_derivatives_are_near_those_of_float64(device, op):
    def derivatives(function, inputs, tangents, seed):
        def slope(*inputs):
            return gradients(function, inputs, seed)

        def forward(*inputs):
            return jax.jvp(function, inputs, tangents)[1]

        first = slope(*inputs), forward(*inputs)
        # The last operand's own second derivative may be zero, which has no relative error.
        return first, (gradients(slope, inputs, tangents)[0], gradients(forward, inputs, seed)[0])

    def of(function, *arrays):
        return jax.jit(functools.partial(derivatives, functools.partial(function, axis=(0, 2))))(
            *arrays
        )

    inputs = tuple(operands(op))
    arrays = inputs, tuple(normal(*x.shape, seed=7) for x in inputs), normal(3, 4, 37, seed=8)
    first, second = of(functools.partial(call, sj, op), *arrays)
    with jax.enable_x64(True):
        wanted = of(functools.partial(plain, op), *jax.tree.map(np.float64, arrays))
    assert_near(first, wanted[0], 4 * 2**-23)
    assert_near(second, wanted[1], 16 * 2**-23)


@pytest.mark.parametrize("op", PARAMETERS)
def test_the_gradients_have_the_bits_of_pytorchs_on_the_cpu(device, op):
    options = {"eps": 1e-80} if PARAMETERS[op] else {}
    # Slices that are huge, subnormal, far from zero and masked. XLA's own steps would flush some.
    x, *parameters = operands(op)
    seed = normal(*x.shape, seed=5)
    with np.errstate(over="ignore"):
        x[0] *= np.float32([[1e30], [1e-39], [40], [1e-6]])
        x[1, 0] += 1000
        seed[0, 3] *= 1e-38
        if not PARAMETERS[op]:
            x[1, 1, 20:] = -np.inf
        for dtype, other in [("float32",) * 2, ("bfloat16", "float32"), ("float16",) * 2]:
            # An infinity would make all of the weight's gradient NaN.
            limit = float(jnp.finfo(dtype).max) if PARAMETERS[op] else np.inf
            inputs = [x.clip(-limit, limit).astype(jnp.dtype(dtype))]
            inputs += [each.astype(other) for each in parameters]
            cotangent = seed.astype(jnp.dtype(dtype))
            wanted = pytorch_gradients(
                lambda ops, *inputs: call(ops, op, *inputs, **options), inputs, cotangent
            )
            function = functools.partial(call, sj, op, **options)
            assert bits(compiled_gradients(function, inputs, cotangent)) == bits(wanted), dtype
    assert bits(gradients(function, inputs, cotangent)) == bits(wanted)


def test_a_bias_without_a_weight_and_a_wider_result(device):
    x, bias = normal(3, 4, dtype="float16"), normal(4, dtype="bfloat16")
    seed = np.float32([[1e30] * 4, [1, 2, 3, 4], [-1e30] * 4])

    def of_bias(bias):
        return sj.layer_norm(x, bias=bias, dtype="float32")

    assert bits(gradients(of_bias, [bias], seed)) == bits(seed[1].astype(bias.dtype))
    assert bits(jax.jvp(of_bias, [bias], [bias])[1]) == bits(np.tile(np.float32(bias), (3, 1)))


def test_a_gradient_through_scan_and_checkpoint(device):
    x, weight = operands("rms_norm")

    def layer(x, weight):
        return sj.softmax(sj.silu(sj.rms_norm(x, weight=weight)))

    def scanned(x, weight):
        return jax.lax.map(jax.checkpoint(lambda row: layer(row, weight)), x)

    got, wanted = (compiled_gradients(f, [x, weight], x) for f in (scanned, layer))
    assert bits(got[0]) == bits(wanted[0])
    assert_near(got[1], wanted[1], 2**-21)  # scan adds the weight's itself


def test_a_forward_derivative_is_transposed_after_vmap(device):
    """As happens to a custom rule that calls jvp."""
    (x,), seed = operands("log_softmax"), normal(3, 4, 37, seed=1)
    custom = jax.custom_jvp(lambda x: sj.log_softmax(x))
    custom.defjvp(functools.partial(jax.jvp, sj.log_softmax))
    got, wanted = (
        compiled_gradients(f, [x], seed) for f in (jax.vmap(custom, 1, 1), sj.log_softmax)
    )
    assert bits(got) == bits(wanted)
