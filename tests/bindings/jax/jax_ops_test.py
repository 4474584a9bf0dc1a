"""Values under jit and vmap, held to the library's on NumPy arrays."""

import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import samebits

jax = pytest.importorskip("jax")
sj = pytest.importorskip("samebits.jax", exc_type=ImportError)
jnp = jax.numpy

ROWS = {op: samebits.describe(op) for op in samebits.ops()}
REDUCTIONS = [op for op, row in ROWS.items() if row["shape_rule"] == "reduce"]


def sample(dtype, shape, seed=0):
    rng, dtype = np.random.default_rng(seed), jnp.dtype(dtype)
    if not jnp.issubdtype(dtype, jnp.floating):
        return rng.integers(-100, 100, shape).astype(dtype)
    x = np.asarray(rng.normal(size=shape)).astype(dtype)
    if x.size > 8:
        x.flat[[1, 3, 4, -1]] = np.array([np.nan, -0.0, 0.0, np.inf], dtype)
    return x


def assert_same(got, wanted):
    for (path, a), b in zip(jax.tree.leaves_with_path(got), jax.tree.leaves(wanted), strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape), path
        assert np.asarray(a).tobytes() == b.tobytes(), (path, a, b)


def every_op(module, x, y, z, **options):
    results = {}
    for op, row in ROWS.items():
        if x.dtype.name in row["dtypes"]:
            keywords = options if row["shape_rule"] in ("reduce", "slices") else {}
            inputs = (x, x.mT) if row["shape_rule"] == "matmul" else (x, y, z)[: len(row["inputs"])]
            results[op] = getattr(module, op)(*inputs, **keywords)
    return results


@pytest.mark.parametrize("dtype", ROWS["max"]["dtypes"])
def test_every_op_and_type(device, dtype):
    arrays = sample(dtype, (3, 4, 5)), sample(dtype, (4, 1), 1), sample(dtype, (), 2)
    with jax.enable_x64(True):
        got = jax.jit(lambda *arrays: every_op(sj, *arrays, axis=(-3, -1)))(*arrays)
    assert got["max"].devices() == {device}
    assert_same(got, every_op(samebits, *arrays, axis=(-3, -1)))


@pytest.mark.parametrize(
    ("op", "shape", "options"),
    [
        ("sum", (), {}),
        ("sum", (3, 4), {"axis": ()}),
        ("sum", (3, 4), {"axis": np.array([1, 0]), "keepdims": 1}),
        ("sum", (3, 0), {"axis": 1, "initial": -0.0}),
        ("sum", (3, 4), {"axis": 0, "initial": np.float32(1e-45), "dtype": jnp.bfloat16}),
        ("max", (0, 3), {"axis": 1}),
        ("max", (3, 0), {"axis": 1, "initial": "-inf"}),
        ("minmax", (3, 4), {"axis": [0], "where": [True, False, True, True], "initial": 0}),
        ("mean", (0,), {}),
        ("mean", (3, 4), {"axis": 1, "where": False}),
        ("nanstd", (3, 4), {"ddof": 1.5, "where": True}),
        ("var", (3, 4), {"axis": -1, "correction": np.array(1), "keepdims": True}),
        ("nanvar", (1 << 21,), {}),
        ("nansum", (1 << 19, 3), {"axis": 0}),
    ],
)
def test_options(device, op, shape, options):
    x = sample("float32", shape)
    x[np.isinf(x)] = 1e8
    assert_same(getattr(sj, op)(x, **options), getattr(samebits, op)(x, **options))


def test_numbers_take_the_arrays_type(device):
    x = sample("float16", (12,))
    twice_rounded = 1 + 2**-11 + 2**-40
    assert_same(sj.fmax(twice_rounded, x), samebits.fmax(twice_rounded, x))
    assert_same(jax.jit(sj.clip)(x, -1, 0.5), samebits.clip(x, -1, 0.5))
    assert_same(sj.clip(x, a_max="0.1"), samebits.clip(x, max=0.1))
    assert_same(sj.clip(np.int8([-128, 127]), 0), np.int8([0, 127]))
    assert_same(sj.maximum(2, 1.5), np.float32(2))
    assert_same(
        [sj.min(jnp.ones(1), initial=zero) for zero in (0.0, -0.0)], list(np.float32([0.0, -0.0]))
    )


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64", "float8_e5m2"])
def test_subnormals_survive(device, dtype):
    bits = np.array([[1, 2, 4], [3, 1, 2]], f"u{jnp.dtype(dtype).itemsize}")
    x, tiny = bits.view(jnp.dtype(dtype)), float(jnp.finfo(dtype).smallest_subnormal)

    def results(module, x):
        return every_op(module, x, x[:1], x[1:], axis=1), module.maximum(x, 3 * tiny)

    with jax.enable_x64(True):
        got = jax.jit(lambda x: results(sj, x))(x)
        columns = jax.jit(jax.vmap(sj.max, 1))(x)
    assert_same(got, results(samebits, x))
    assert np.asarray(columns).view(bits.dtype).tolist() == [3, 2, 4]


def test_xla_itself_flushes_them():
    x = jax.device_put(np.full(4, 1e-45, np.float32), jax.devices("cpu")[0])
    assert np.asarray(jax.jit(jnp.sum)(x)).view("u4") == 0
    assert np.asarray(jax.jit(sj.sum)(x)).view("u4") == 4


def test_without_x64(device):
    x = np.int32([2**31 - 1, 2**31 - 1, 5])
    with jax.enable_x64(False):
        assert_same(sj.argmax(x, last=True), np.int32(1))
        assert_same(jax.jit(sj.count_nonzero)(x), np.int32(3))
        assert_same(sj.sum(x), np.int32(3))
        assert_same(sj.sum(np.uint8([255, 255])), np.uint32(510))
        assert_same(sj.mean(x), samebits.mean(x, dtype="float32"))
        assert_same(sj.sum(np.int8([100, 100]), dtype=jnp.int32), np.int32(200))
        assert_same(sj.sum(x, dtype=float), np.float32(2**32))
        with pytest.raises(TypeError, match="jax_enable_x64"):
            sj.sum(x, dtype="float64")
        with pytest.raises(ValueError, match="jax_enable_x64"):
            jax.eval_shape(sj.argmax, jax.ShapeDtypeStruct((2**16, 2**16), "int8"))
    with jax.enable_x64(True):
        assert_same(sj.sum(x), np.int64(2**32 + 3))


@pytest.mark.parametrize(("axis", "batched_axis"), [(None, (2, 3)), (0, 2), (-1, 3), ((), ())])
def test_nested_vmap(device, axis, batched_axis):
    x = sample("float32", (2, 3, 4, 5))

    def reduce(module, x, axis):
        return {op: getattr(module, op)(*[x] * len(ROWS[op]["inputs"]), axis) for op in REDUCTIONS}

    inner = jax.vmap(lambda x: reduce(sj, x, axis), 1)
    with jax.enable_x64(True):
        got = jax.jit(jax.vmap(inner))(x)
    assert_same(got, reduce(samebits, x.transpose(0, 2, 1, 3), batched_axis))


def test_vmap_of_some_operands(device):
    x, masks = sample("float32", (3, 4), 1), sample("int8", (4, 5)) > 0
    by_mask = jax.vmap(lambda mask: sj.nansum(x, 1, where=mask), 1)(masks)
    assert_same(by_mask, np.stack([samebits.nansum(x, 1, where=mask) for mask in masks.T]))
    by_row = jax.vmap(lambda row: sj.nanmean(row, where=masks[:, 0]))(x)
    assert_same(by_row, samebits.nanmean(x, 1, where=masks[:, 0]))
    table = jax.vmap(jax.vmap(sj.fmin, (None, 0)), (1, None))(x, x[2])
    assert_same(table, samebits.fmin(x.T[:, None], x[2][:, None]))
    assert jax.vmap(sj.max)(x[:0]).shape == (0,)


def test_control_flow(device):
    x = sample("float32", (6, 300), 3)
    _, got = jax.lax.scan(lambda carry, row: (carry, sj.nanmin(row)), 0, x)
    assert_same(got, samebits.nanmin(x, 1))
    with jax.disable_jit():
        assert_same(sj.nanmin(x, 1), samebits.nanmin(x, 1))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: sj.sum(x, 2), ValueError, "sum: axis 2 is out of range for rank 2"),
        (lambda x: sj.sum(x, (0, -2)), ValueError, "repeated"),
        (lambda x: sj.sum(x, 1.0), TypeError, "axis"),
        (lambda x: sj.max(x[:0]), ValueError, "empty"),
        (lambda x: sj.max(x, where=x > 0), ValueError, "initial"),
        (lambda x: sj.sum(x, where=x), TypeError, "where has type float32"),
        (lambda x: sj.sum(x, initial=x[0, 0]), TypeError, "initial is traced"),
        (lambda x: sj.var(x, ddof=-1), ValueError, "correction"),
        (lambda x: sj.var(x, ddof=1, correction=1), TypeError, "both"),
        (lambda x: sj.sum(x, out=x), TypeError, "out"),
        (lambda x: sj.sum(x * 1j), TypeError, "complex64"),
        (lambda x: sj.sum(None), TypeError, "x is a NoneType"),
        (lambda x: sj.fmax(x, x.T), ValueError, "broadcast"),
        (lambda x: sj.fmax(x, x.astype("float16")), TypeError, "float16"),
        (lambda x: sj.clip(x.astype("int8"), 0, 300), ValueError, "clip: max"),
    ],
)
def test_refusals_come_while_tracing(call, error, words):
    with pytest.raises(error, match=words):
        jax.eval_shape(call, jnp.ones((2, 3)))


@pytest.mark.parametrize(
    ("operands", "attributes", "words"),
    [
        (1, {}, "names no op"),
        (1, {"op": "summ"}, "summ"),
        (3, {"op": "sum"}, "got 3 operands"),
        (1, {"op": "sum", "axis": 0.5}, "attribute axis"),
        (1, {"op": "sum", "axis": np.int64([7])}, "axis 7 is out of range"),
    ],
)
def test_the_handler_refuses_a_bad_call(device, operands, attributes, words):
    call = jax.ffi.ffi_call("samebits", jax.ShapeDtypeStruct((), "float32"))
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=words):
        call(*[jnp.ones(3)] * operands, **attributes).block_until_ready()


def test_signatures_follow_the_table():
    assert sj.__all__ == ["cumsum", "grouped", "nancumsum", "rolling", "running", *samebits.ops()]
    for op in samebits.ops():
        plain = inspect.signature(getattr(samebits, op)).parameters
        wanted = [each for name, each in plain.items() if name not in ("out", "accumulate")]
        assert list(inspect.signature(getattr(sj, op)).parameters.values()) == wanted


def test_on_several_devices():
    code = """if True:
        import jax, numpy as np, samebits, samebits.jax as sj
        jax.config.update("jax_num_cpu_devices", 2)
        x = np.random.default_rng(0).normal(size=(4, 64)).astype("f4")
        for kind in jax.sharding.AxisType.Auto, jax.sharding.AxisType.Explicit:
            with jax.set_mesh(jax.make_mesh((2,), ("i",), (kind,))):
                rows = jax.device_put(x, jax.P("i"))
                for axis in 0, 1:
                    assert (sj.var(rows, axis) == samebits.var(x, axis)).all()
                    gradient = jax.grad(lambda x: sj.sum(sj.sum_squares(x, axis)))(rows)
                    assert (gradient == 2 * x).all()
                dots = jax.grad(lambda w, x: sj.sum(sj.vecdot(w, sj.exp(x))), (0, 1))
                assert (dots(x[0], rows)[0] == samebits.sum(samebits.exp(x), 0)).all()
                def block(x, w):
                    return sj.log_softmax(sj.pow(2, sj.gelu(sj.layer_norm(x, weight=w, bias=w))), 0)
                slopes = jax.jit(jax.grad(lambda x, w: sj.sum(block(x, w)), (0, 1)))
                for got, wanted in zip(slopes(rows, x[0]), slopes(x, x[0])):
                    assert (np.asarray(got) == np.asarray(wanted)).all()
                forward = jax.jit(lambda x, w: jax.jvp(block, (x, w), (x, w))[1])
                assert (np.asarray(forward(rows, x[0])) == np.asarray(forward(x, x[0]))).all()
                norm = lambda x, w: sj.silu(sj.rms_norm(x, weight=w))
                parts = jax.shard_map(norm, in_specs=(jax.P("i"), jax.P()), out_specs=jax.P("i"))
                def both(f):
                    slope = jax.grad(lambda x, w: f(x, w).sum())
                    return jax.jit(lambda *xs: (slope(*xs), jax.jvp(f, xs, xs)[1]))(rows, x[0])
                assert (np.asarray(both(parts)) == np.asarray(both(norm))).all()
                layer = lambda x, w, b: sj.sum(sj.matmul(x, w, bias=b))
                found = jax.grad(layer, (0, 1, 2))(rows, x.T, x[0, :4])
                assert (found[0] == samebits.sum(x, 0)).all() and (found[2] == 4).all()
                assert (found[1].T == samebits.sum(x, 0)).all()
                for spec in jax.P(None, "i"), jax.P(None, None, "i"):
                    stack = jax.device_put(x.reshape(2, 2, 64), spec)
                    assert (jax.grad(layer, 1)(stack, x.T, x[0, :4]) == found[1]).all()
                    assert (jax.grad(layer, 2)(stack, x.T, x[0, :4]) == 4).all()
                local = jax.shard_map(
                    lambda x: sj.std(sj.fmax(0, x), 1), in_specs=jax.P("i"), out_specs=jax.P("i"))
                assert (jax.jit(local)(rows) == samebits.std(samebits.fmax(0, x), 1)).all()
                gradient = jax.jit(jax.grad(lambda x: local(x).sum()))(rows)
                assert ((gradient != 0) == (x > 0)).all()"""
    subprocess.run(
        [sys.executable, "-c", code], check=True, env=os.environ | {"JAX_PLATFORMS": "cpu"}
    )


def test_a_build_without_the_adapter_says_how_to_get_it(tmp_path):
    package = Path(samebits.__file__).parent
    shutil.copytree(package, tmp_path / "samebits", ignore=shutil.ignore_patterns("*_xla.so"))
    command = [sys.executable, "-c", "import samebits.jax"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert f"XLA_FFI_INCLUDE_DIR={jax.ffi.include_dir()}" in done.stderr


def test_a_symbolic_shape_is_refused():
    x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3"), "float32")
    with pytest.raises(TypeError, match=r"sum: x has the symbolic shape \(b, 3\)"):
        jax.export.export(jax.jit(sj.sum))(x)
