"""samebits.jax.vecdot: inputs of two shapes and two types."""

import functools
import itertools

import numpy as np
import pytest
import samebits

jax = pytest.importorskip("jax")
sj = pytest.importorskip("samebits.jax", exc_type=ImportError)
jnp = jax.numpy

# Two shapes, and the axis.
LAYOUTS = [
    ((3, 3), (3,), 0),
    ((3,), (2, 3, 3), -2),
    ((2, 1, 4), (3, 4), -1),
    ((2, 1), (2, 4), 1),
    ((2, 3, 4), (4,), (-1, -3)),
    ((2, 3), (), None),
    ((2, 3), (3,), ()),
    ((2, 0), (0,), 1),
]


def inputs(*shapes):
    rng = np.random.default_rng(0)
    return [np.asarray(rng.integers(-9, 9, shape), "float32") for shape in shapes]


def bits(results):
    return jax.tree.map(lambda x: (x.dtype, x.shape, np.asarray(x).tobytes()), results)


def test_pairs_of_types(device):
    x1, x2 = np.abs(inputs((2, 3), (2, 3)))
    names = ["bool", "uint8", "int64", "float8_e5m2", "float16", "bfloat16", "float64"]
    pairs = [
        (x1.astype(jnp.dtype(a)), x2.astype(jnp.dtype(b)))
        for a, b in itertools.combinations(names, 2)
    ]
    with jax.enable_x64(True):
        got = jax.jit(lambda pairs: [sj.vecdot(*pair) for pair in pairs])(pairs)
    assert bits(got) == bits([samebits.vecdot(*pair) for pair in pairs])


@pytest.mark.parametrize(("first", "second", "axis"), LAYOUTS, ids=str)
def test_layouts_with_either_input_batched(device, first, second, axis):
    x1, x2, many1, many2 = inputs(first, second, (5, *first), (*second, 5))
    ours, plain = (functools.partial(each.vecdot, axis=axis) for each in (sj, samebits))

    def results(x1, x2):
        return (
            ours(x1, x2, keepdims=True),
            jax.vmap(ours, (0, None))(many1, x2),
            jax.vmap(ours, (None, -1))(x1, many2),
        )

    wanted = (
        plain(x1, x2, keepdims=True),
        np.stack([plain(many1[i, ...], x2) for i in range(5)]),
        np.stack([plain(x1, many2[..., i]) for i in range(5)]),
    )
    assert bits(jax.jit(results)(x1, x2)) == bits(wanted)


def test_the_default_axis_and_the_options(device):
    x, y = np.float32([[1e30, 1, -1e30], [1, 2, 3]]), np.ones(3, "float32")
    assert sj.vecdot(x, y).tolist() == [1, 6]
    assert sj.vecdot(x, y, None).tolist() == 7
    got = sj.vecdot(x, y, where=abs(x) < 3, initial=0.5, dtype="float16")
    assert bits(got) == bits(np.float16([1.5, 3.5]))
    by_mask = jax.vmap(lambda mask: sj.vecdot(x[1], y, where=mask))(np.tri(3, dtype=bool))
    assert by_mask.tolist() == [1, 3, 6]
    handler = jax.ffi.ffi_call("samebits", jax.ShapeDtypeStruct((2,), "float32"))
    assert handler(x, y, op="vecdot").tolist() == [1, 6]
    with pytest.raises(ValueError, match="ambiguous"):
        sj.vecdot(x[None], x, 1)


def test_a_vectors_labels_are_those_of_the_axis():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame([[1.0, 2], [3, 4]], index=["a", "b"], columns=["c", "d"])
    assert sj.vecdot(table, table["c"], 0).tolist() == [10, 14]
    with pytest.raises(ValueError, match="labels"):
        sj.vecdot(table, table.loc["a"], 0)


@pytest.mark.parametrize(("first", "second", "axis"), LAYOUTS, ids=str)
def test_derivatives_are_those_of_a_sum_of_products(device, first, second, axis):
    """Small whole numbers, so that jax.numpy is exact too."""
    pair = inputs(first, second)
    rank = max(len(first), len(second))
    trailing = rank - 1 - axis % rank if isinstance(axis, int) else 0

    def products(*pair):
        x1, x2 = (x.reshape(*x.shape, *[1] * trailing) if x.ndim == 1 else x for x in pair)
        return x1 * x2

    mask = inputs(products(*pair).shape)[0] > -4

    def derivatives(function):
        first = jax.grad(lambda *pair: (function(*pair) ** 2).sum(), (0, 1))
        second = jax.grad(lambda *pair: sum(each.sum() for each in first(*pair)), (0, 1))
        return jax.jit(lambda: [first(*pair), second(*pair), jax.jvp(function, pair, pair)])()

    got = derivatives(lambda *pair: sj.vecdot(*pair, axis, where=mask, initial=2))
    wanted = derivatives(lambda *pair: jnp.sum(products(*pair), axis, where=mask) + 2)
    jax.tree.map(functools.partial(np.testing.assert_array_equal, strict=True), got, wanted)


def test_a_broadcast_inputs_gradient_is_rounded_once(device):
    rows = np.float32([[1e30], [1], [-1e30], [2**-11], [2**-40], [np.nan]])
    kept = ~np.isnan(rows)
    for function in (
        lambda w: sj.vecdot(rows, w, where=kept),
        lambda w: jax.vmap(lambda row, kept: sj.vecdot(w, row, where=kept))(rows, kept),
    ):
        gradient = jax.jit(jax.grad(lambda w, f=function: f(w).sum()))(np.float16([1]))
        assert gradient.tolist() == [1 + 2**-10]


@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float8_e4m3fn])
def test_a_gradient_beside_integers(device, dtype):
    gradient = jax.grad(sj.vecdot, 1)(np.int8([3, -4]), np.array([1, 2], dtype))
    assert (gradient.dtype, gradient.tolist()) == (dtype, [3, -4])
