"""samebits.jax.matmul. Most data are small whole numbers, so that jax.numpy is exact too."""

import functools
import importlib
import itertools

import numpy as np
import pytest
import samebits

jax = pytest.importorskip("jax")
sj = pytest.importorskip("samebits.jax", exc_type=ImportError)
jnp = jax.numpy

# Those of x1, x2 and the bias.
SHAPES = [
    ((2, 3), (3, 4), (4,)),
    ((3,), (3,), ()),
    ((2, 1, 2, 3), (3, 3, 2), (2, 1, 1, 2)),
    ((3,), (2, 2, 3, 2), (2, 1)),
    ((2, 2, 3), (3,), (2, 1)),
    ((2, 0), (0, 4), (2, 4)),
]


def inputs(*shapes):
    rng = np.random.default_rng(0)
    return [np.asarray(rng.integers(-3, 4, shape), "float32") for shape in shapes]


def ours(x1, x2, bias):
    return sj.matmul(x1, x2, bias=bias)


def theirs(x1, x2, bias):
    return jnp.matmul(x1, x2, precision="highest") + bias


def assert_same(got, wanted):
    jax.tree.map(functools.partial(np.testing.assert_array_equal, strict=True), got, wanted)


@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_each_operand_may_be_batched(device, shapes):
    operands, many = inputs(*shapes), inputs(*((*shape, 5) for shape in shapes))

    def results(function):
        found = [function(*operands)]
        for axes in (-1, None, None), (None, -1, None), (None, None, -1), (-1, -1, -1):
            chosen = [many[i] if axis else operands[i] for i, axis in enumerate(axes)]
            found.append(jax.vmap(function, axes)(*chosen))
        return found

    assert_same(*jax.jit(lambda: (results(ours), results(theirs)))())


@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_derivatives(device, shapes):
    operands = inputs(*shapes)

    def derivatives(function):
        def loss(*operands):
            return (function(*operands) ** 2).sum()

        first = jax.grad(loss, (0, 1, 2))
        second = jax.grad(lambda *each: sum(x.sum() for x in first(*each)), (0, 1, 2))
        alone = [jax.grad(loss, index)(*operands) for index in range(3)]
        return alone, first(*operands), second(*operands), jax.jvp(function, operands, operands)

    assert_same(*jax.jit(lambda: (derivatives(ours), derivatives(theirs)))())


def test_types(device):
    x1, x2 = np.random.default_rng(0).normal(size=(2, 3, 3))
    pairs = [
        (x1.astype(jnp.dtype(a)), x2.astype(jnp.dtype(b)))
        for a, b in itertools.combinations(samebits.describe("matmul")["dtypes"], 2)
    ]

    def results(module, pairs):
        return [(module.matmul(a, b), module.matmul(a, a, bias=b, dtype="f2")) for a, b in pairs]

    with jax.enable_x64(True):
        assert_same(jax.jit(functools.partial(results, sj))(pairs), results(samebits, pairs))


def test_a_broadcast_operands_gradient_is_rounded_once(device):
    terms = np.float32([1e30, 1, -1e30, 2**-11, 2**-40]).reshape(5, 1, 1)
    ones = np.ones_like(terms)
    functions = [
        lambda x: sj.matmul(x, ones),
        lambda x: sj.matmul(ones, x),
        lambda x: sj.matmul(ones, ones, bias=x),
        lambda x: jax.vmap(sj.matmul, (0, None))(ones, x),
    ]
    gradients = jax.jit(lambda x: [jax.vjp(each, x)[1](terms)[0] for each in functions])
    assert_same(gradients(np.float16([[1]])), [np.float16([[1 + 2**-10]])] * 4)


def test_the_gradients_have_the_bits_of_pytorchs_on_the_cpu(device):
    torch = pytest.importorskip("torch")
    importlib.import_module("samebits.torch")
    rng, shapes = np.random.default_rng(0), [(3, 1, 4, 9), (2, 9, 5), (5,), (3, 2, 4, 5)]
    *operands, seed = (
        rng.normal(size=shape).astype(dtype)
        for shape, dtype in zip(shapes, ("f4", "f2", "f2", "f4"), strict=True)
    )
    leaves = [torch.tensor(each, requires_grad=True) for each in operands]
    torch.ops.samebits.matmul(*leaves).backward(torch.tensor(seed))
    got = jax.jit(lambda *operands: jax.vjp(ours, *operands)[1](seed))(*operands)
    assert_same(got, tuple(each.grad.numpy() for each in leaves))


def test_the_handler_passes_over_an_option_that_is_false(device):
    x1, x2, bias = map(jnp.asarray, inputs((2, 3), (3, 4), (4,)))
    handler = jax.ffi.ffi_call("samebits", jax.ShapeDtypeStruct((2, 4), "float32"))
    assert_same(handler(x1, x2, bias, op="matmul"), theirs(x1, x2, bias))
    assert_same(handler(x1, x2, op="matmul", bias=False), theirs(x1, x2, 0))
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="got 3 operands"):
        handler(x1, x2, bias, op="matmul", bias=False).block_until_ready()


def test_refusals_come_while_tracing():
    pandas, x = pytest.importorskip("pandas"), np.ones((2, 2), "float32")
    table = pandas.DataFrame(x, columns=["a", "b"])
    for error, words, call in [
        (ValueError, r"x1 of shape \[2, 2\], x2 of shape \[1\]", lambda: sj.matmul(x, x[0, :1])),
        (ValueError, r"bias has shape \[2, 2\]", lambda: sj.matmul(x, x[0], bias=x)),
        (TypeError, "bias is a MaskedArray", lambda: sj.matmul(x, x, bias=np.ma.array(x))),
        (ValueError, "labels of x2", lambda: sj.matmul(table, table)),
        (ValueError, "labels of bias", lambda: sj.matmul(x, table, bias=table.iloc[0][::-1])),
    ]:
        with pytest.raises(error, match=words):
            jax.eval_shape(call)
