"""What samebits.tvm.legalize lowers and what it leaves, on llvm."""

import importlib
import warnings

import numpy as np
import pytest
import samebits

tvm = pytest.importorskip("tvm")
relax = pytest.importorskip("tvm.relax")
legalize = importlib.import_module("samebits.tvm").legalize

OPS = {op: getattr(relax.op, op) for op in ("max", "min", "sum", "prod", "mean", "std")}
OPS |= {"var": relax.op.variance, "argmax": relax.op.argmax, "argmin": relax.op.argmin}
RANDOM = np.random.default_rng(0)


def module_of(x_type, make_calls):
    builder, x = relax.BlockBuilder(), relax.Var("x", x_type)
    with builder.function("main", [x]):
        with builder.dataflow():
            results = builder.emit_output(tuple(builder.emit(call) for call in make_calls(x)))
        builder.emit_func_output(results)
    return builder.get()


def runner(mod, **options):
    main = relax.VirtualMachine(relax.build(mod, "llvm", **options), tvm.cpu())["main"]
    return lambda x: [each.numpy() for each in main(tvm.runtime.tensor(x))]


def assert_same(results, references):
    for result, reference in zip(results, map(np.asarray, references), strict=True):
        assert (result.dtype, result.shape) == (reference.dtype, reference.shape)
        assert result.tobytes() == reference.tobytes()


def assert_left_alone(mod):
    with pytest.warns(RuntimeWarning, match="legalize: nothing changed") as caught:
        tvm.ir.assert_structural_equal(legalize(mod), mod)
    assert caught[0].filename == __file__


def assert_lowered(x_type, cases, inputs):
    """Each case is an op, its axis and its keepdims."""
    mod = module_of(x_type, lambda x: [OPS[op](x, *rest) for op, *rest in cases])
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        mod = legalize(mod)
    assert mod.script().count('call_dps_packed("samebits.') == len(cases)
    run = runner(mod)
    for x in inputs:
        wanted = [getattr(samebits, op)(x, axis, keepdims=keep) for op, axis, keep in cases]
        assert_same(run(x), wanted)


def test_axes_and_keepdims_with_symbolic_shapes():
    one, several = [None, 0, -1], [[0, 2], [-1, 1], [], [2, 1, 0]]
    cases = [
        (op, axis, keepdims)
        for op in OPS
        for axis in (one if op.startswith("arg") else one + several)
        for keepdims in (False, True)
    ]
    shape = (tvm.ir.Var("n", "int64"), 3, tvm.ir.Var("m", "int64"))
    inputs = [RANDOM.standard_normal(each).astype(np.float32) for each in [(1, 3, 1), (5, 3, 67)]]
    inputs[1][2, 1, 9] = np.nan
    assert_lowered(relax.TensorType(shape, "float32"), cases, inputs)


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_rank_0_and_no_slices(shape):
    cases = [(op, 1 if shape else None, False) for op in OPS]
    assert_lowered(relax.TensorType(shape, "float32"), cases, [np.full(shape, 2, np.float32)])


@pytest.mark.parametrize("dtype", samebits.describe("max")["dtypes"])
def test_each_type_is_lowered_where_its_output_type_is_offered(dtype):
    pytest.importorskip("ml_dtypes")
    served = ["max", "min", "argmax", "argmin"]
    if dtype != "bool" and not dtype.startswith("float8"):
        served += ["sum", "prod"] + ["mean", "var", "std"] * ("float" in dtype)
    x_type = relax.TensorType((3, 40), dtype)
    x = RANDOM.uniform(0.5, 9, (3, 40)).astype(dtype)
    wanted = [
        getattr(samebits, op)(x, 1, **{"dtype": dtype} if op in ("sum", "prod") else {})
        for op in served
    ]
    mod = legalize(module_of(x_type, lambda x: [OPS[op](x, 1) for op in served]))
    assert mod.script().count('call_dps_packed("samebits.') == len(served)
    assert_same(runner(mod)(x), wanted)

    rest = module_of(x_type, lambda x: [x] + [OPS[op](x, 1) for op in OPS if op not in served])
    assert_left_alone(rest)


@pytest.mark.parametrize(
    "x_type",
    [
        relax.TensorType(ndim=2, dtype="float32"),
        relax.TensorType(dtype="float32"),
        relax.TensorType((4, 8), None),
        relax.TensorType((4, 8), "int4"),
        relax.TensorType((4, 8), "float32x4"),
        relax.TensorType((4, 0), "float32"),
        relax.TensorType((1,) * 65, "float32"),
        relax.TensorType((4, 8), "float32", relax.VDevice("vulkan")),
    ],
    ids=["shape", "rank", "dtype", "int4", "lanes", "empty", "rank 65", "device"],
)
def test_what_cannot_be_served_is_left_alone(x_type):
    mod = module_of(x_type, lambda x: [relax.op.max(x, 1), relax.op.argmin(x)])
    assert_left_alone(mod)


def test_other_ops_are_left_alone():
    others = (relax.op.exp, relax.op.cumsum, relax.op.median, relax.op.unique, relax.op.nn.softmax)
    mod = module_of(
        relax.TensorType((4, 8), "float32"),
        lambda x: [relax.op.maximum(x, x), *(op(x) for op in others)],
    )
    assert_left_alone(mod)


def test_empty_slices():
    x_type, x = relax.TensorType((2, 0), "float32"), np.zeros((2, 0), np.float32)
    assert_lowered(x_type, [(op, 1, False) for op in ("sum", "prod", "mean", "var")], [x])
    x_type = relax.TensorType((2, tvm.ir.Var("n", "int64")), "float32")
    run = runner(legalize(module_of(x_type, lambda x: [relax.op.max(x, 1)])))
    with pytest.raises(ValueError, match=r"max: x has shape .* slices are empty"):
        run(x)


@pytest.mark.parametrize("exec_mode", ["bytecode", "compiled"])
def test_constant_folding_and_fusion_keep_the_bits(exec_mode):
    x = np.array([1e8, 1, -1e8], np.float32)
    mod = module_of(
        relax.TensorType(x.shape, "float32"),
        lambda v: [relax.op.sum(relax.const(x)), relax.op.negative(relax.op.sum(v + v))],
    )
    pipeline = relax.get_default_pipeline(tvm.target.Target("llvm"))
    run = runner(legalize(mod), relax_pipeline=pipeline, exec_mode=exec_mode)
    assert_same(run(x), np.float32([1, -2]))


def test_the_module_given_is_kept_and_a_second_pass_changes_nothing():
    mod = module_of(relax.TensorType((4, 8), "float32"), lambda x: [relax.op.max(x, 1)])
    before = mod.script()
    once = legalize(mod)
    assert mod.script() == before != once.script()
    assert_left_alone(once)


def test_a_cuda_program_calls_the_library():
    mod = module_of(
        relax.TensorType((4, 8), "float32"), lambda x: [op(x + x, 1) for op in OPS.values()]
    )
    with tvm.target.Target({"kind": "cuda", "arch": "sm_90"}) as target:
        code = relax.build(legalize(mod), target).as_text()
    assert all(f"samebits.{op} " in code for op in OPS)
