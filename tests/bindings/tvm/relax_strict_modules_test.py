"""Which modules legalize(strict=True) takes, and what it says of the others."""

import importlib

import numpy as np
import pytest
import samebits

tvm = pytest.importorskip("tvm")
relax = pytest.importorskip("tvm.relax")
adapter = importlib.import_module("samebits.tvm")
legalize, R = adapter.legalize, relax.op
MATRIX = relax.TensorType((4, 4), "float32")


def module_of(make_result, ty=MATRIX):
    """`make_result` takes the input and the builder."""
    builder, x = relax.BlockBuilder(), relax.Var("x", ty)
    with builder.function("main", [x]):
        builder.emit_func_output(builder.emit(make_result(x, builder), "y"))
    return builder.get()


def test_every_name_in_the_table_is_an_op():
    legalize(module_of(lambda x, _: R.exp(x)), strict=True)
    rules = importlib.import_module("samebits.tvm._strict.rules")
    names = {f"relax.{name}" for name in (*rules.RULES, *rules.EXACT, *rules.EXACT_ON_INTEGERS)}
    assert names - set(tvm.ir.Op.list_op_names()) == set()
    assert not rules.EXACT & (rules.RULES.keys() | rules.EXACT_ON_INTEGERS)


NOT_KNOWN = "TVM's kernel is not known"
REFUSED = {
    f"sort: {NOT_KNOWN}": lambda x, _: R.sort(x),
    f"topk: {NOT_KNOWN}": lambda x, _: R.topk(R.astype(x, "int32")),
    f"mod: {NOT_KNOWN}": lambda x, _: R.mod(x, x),
    f"cumprod: {NOT_KNOWN}": lambda x, _: R.cumprod(x),
    r"call_tir\(scatter_nd\): it has threads": lambda x, b: b.call_te(
        tvm.topi.scatter_nd, x, relax.const([[0, 0, 1, 1]], "int64"), x, "update"
    ),
    f"asinh: {NOT_KNOWN}": lambda x, _: R.asinh(x),
    "exp: samebits has no exp in float64": lambda x, _: R.exp(R.astype(x, "float64")),
    "nn.softmax: samebits has no softmax in float64": lambda x, _: R.nn.softmax(
        R.astype(x, "float64")
    ),
    "power: an integer has a negative exponent": lambda x, _: R.power(
        R.astype(x, "int32"), relax.const(-1, "int32")
    ),
    "nn.rms_norm: it has no axes": lambda x, _: R.nn.rms_norm(x, relax.const(1.0), []),
    "astype: samebits has no cast from float32 to float8": lambda x, _: R.astype(x, "float8_e5m2"),
    "scatter_elements: .* reduction mul": lambda x, _: R.scatter_elements(
        x, R.astype(x, "int64"), x, 0, "mul"
    ),
    r"call_tir\(add\): it computes with floats": lambda x, b: b.call_te(tvm.topi.add, x, x),
    r"call_tir\(exp\): it calls tirx.exp": lambda x, b: b.call_te(tvm.topi.exp, x),
    r"call_tir\(cast\): it casts a float": lambda x, b: b.call_te(tvm.topi.cast, x, "float16"),
    r"call_tir\(full_like\): it has a float constant": lambda x, b: b.call_te(
        tvm.topi.full_like, x, 0.1
    ),
    r"call_dps_packed\(mine\): it is not a function of samebits": lambda x, _: R.call_dps_packed(
        "mine", [x], MATRIX
    ),
    r"call_pure_packed\(samebits.mine\): it is not a": lambda x, _: R.call_pure_packed(
        "samebits.mine", x, ty_args=MATRIX
    ),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_the_function_the_variable_the_op_and_the_reason(message):
    with pytest.raises(adapter.StrictError, match=f"1 node .*\n  main: y = {message}"):
        legalize(module_of(REFUSED[message]), strict=True)


@pytest.mark.parametrize(
    ("ty", "message"),
    [
        (relax.TensorType(ndim=2, dtype="float32"), "a shape or a type is unknown"),
        (relax.TensorType((4, 4), None), "a shape or a type is unknown"),
        (relax.TensorType((4, 4), "float32", relax.VDevice("vulkan")), "the device is vulkan"),
        (relax.TensorType((1,) * 65, "float32"), "the rank is over 64"),
    ],
)
def test_tensors_that_cannot_be_served(ty, message):
    with pytest.raises(adapter.StrictError, match=f"y = multiply: {message}"):
        legalize(module_of(lambda x, _: x * x, ty), strict=True)


def test_a_shape_that_is_computed_in_floats_is_refused():
    n = tvm.ir.Var("n", "int64")
    scaled = (n.astype("float32") / 3).astype("int64")
    mod = module_of(lambda x, _: R.zeros([scaled], "int32"), relax.TensorType([n], "int32"))
    with pytest.raises(adapter.StrictError, match="y = zeros: it casts a float"):
        legalize(mod, strict=True)


@pytest.mark.parametrize("place", ["result", "condition"])
def test_floats_in_a_result_or_a_condition_are_refused(place):
    n = tvm.ir.Var("n", "int64")
    scaled = (n.astype("float32") / 3).astype("int64")
    builder, x = relax.BlockBuilder(), relax.Var("x", relax.TensorType([n], "int32"))
    with builder.function("main", [x]):
        result = relax.ShapeExpr([scaled]) if place == "result" else relax.If(scaled > 1, x, x)
        builder.emit_func_output(result)
    with pytest.raises(adapter.StrictError, match=r"1 node .*\n  main: .*: it casts a float"):
        legalize(builder.get(), strict=True)


@pytest.mark.parametrize("through_a_function", [False, True])
def test_a_product_is_not_done_again_after_its_operand_is_overwritten(through_a_function):
    def make_result(x, builder):
        def zeros(like):
            return tvm.topi.full_like(like, 0.0)

        buffer = tvm.te.placeholder((4, 4), "float32")
        kernel = tvm.te.create_prim_func([zeros(buffer)]).without_attr("global_symbol")
        operand = builder.emit(R.abs(x))
        product = builder.emit(R.matmul(operand, x))
        target = relax.Var("target", MATRIX) if through_a_function else operand
        call = R.call_tir_inplace(builder.add_func(kernel, "clear"), [target], 0, MATRIX)
        if through_a_function:
            helper = builder.normalize(relax.Function([target], call, MATRIX))
            call = builder.add_func(helper, "helper")(operand)
        cleared = builder.emit(call)
        return R.concat([product + relax.const([1] * 4, "float32"), cleared])

    mod = legalize(module_of(make_result), strict=True)
    main = relax.VirtualMachine(tvm.compile(mod, "llvm"), tvm.cpu())["main"]
    found = main(tvm.runtime.tensor(np.ones((4, 4), np.float32))).numpy()
    assert found.tolist() == [[5] * 4] * 4 + [[0] * 4] * 4


def test_unknown_warn_lists_the_refused_and_moves_the_rest():
    mod = module_of(lambda x, b: R.exp(b.emit(R.asinh(b.emit(R.acosh(x), "a")), "b")))
    with pytest.warns(
        RuntimeWarning, match="2 nodes .*\n  main: a = acosh: .*\n  main: b = "
    ) as caught:
        text = legalize(mod, strict=True, unknown="warn").script()
    assert caught[0].filename == __file__
    assert "R.asinh" in text and "R.acosh" in text and "samebits.exp" in text


@pytest.mark.parametrize("options", [{"unknown": "warn"}, {"strict": True, "unknown": "ignore"}])
def test_wrong_options(options):
    with pytest.raises(ValueError, match="legalize: unknown"):
        legalize(module_of(lambda x, _: R.sum(x)), **options)


def test_an_older_tvm_is_refused(monkeypatch):
    monkeypatch.setattr(tvm, "__version__", "0.26.0")
    mod = module_of(lambda x, _: R.sum(x))
    assert "samebits.sum" in legalize(mod).script()
    with pytest.raises(ImportError, match=r"0\.26\.0 is too old; wanted 0\.27 or later"):
        legalize(mod, strict=True)


def test_integer_arithmetic_and_kernels_that_only_copy_stay():
    integers = relax.TensorType((4, 4), "int32")
    for mod in (
        module_of(lambda x, _: R.sum(R.floor_divide(R.matmul(x, x) + x, R.nn.relu(x))), integers),
        module_of(lambda x, b: b.call_te(tvm.topi.multiply, x, x), integers),
        module_of(lambda x, b: b.call_te(tvm.topi.transpose, x)),
    ):
        tvm.ir.assert_structural_equal(legalize(mod, strict=True), mod)


SCRIPT = """
@I.ir_module
class Module:
    @R.function(private=True)
    def helper(x: R.Tensor((4,), "float32")) -> R.Tensor((4,), "float32"):
        return R.exp(x)

    @R.function
    def main(flag: R.Tensor((), "bool"), x: R.Tensor(ndim=1, dtype="float32")):
        known = R.match_cast(x, R.Tensor((4,), "float32"))

        @R.function
        def local(v: R.Tensor((4,), "float32")) -> R.Tensor((4,), "float32"):
            return R.tanh(v)

        with R.dataflow():
            square = R.multiply(known, known)
            total = R.add(square, known)
            R.output(total)
        if flag:
            result = Module.helper(total)
        else:
            sine = R.sin(total)
            result = local(sine)
        return result
"""


@pytest.mark.parametrize("exec_mode", ["bytecode", "compiled"])
def test_several_functions_branches_and_blocks(exec_mode):
    given = tvm.script.from_source(SCRIPT)
    before, mod = given.script(), legalize(given, strict=True)
    assert given.script() == before and relax.analysis.check_well_formed(mod)
    assert all(f"samebits.{op}" in mod.script() for op in ("exp", "tanh", "sin"))
    tvm.ir.assert_structural_equal(legalize(mod, strict=True), mod)
    program = relax.build(relax.transform.LambdaLift()(mod), "llvm", exec_mode=exec_mode)
    main = relax.VirtualMachine(program, tvm.cpu())["main"]
    x = np.float32([0.1, -3.3, 1e-40, 2.7])
    total = x * x + x
    for flag, wanted in [(True, samebits.exp(total)), (False, samebits.tanh(samebits.sin(total)))]:
        found = main(tvm.runtime.tensor(np.array(flag)), tvm.runtime.tensor(x))
        assert found.numpy().tobytes() == wanted.tobytes()


def test_a_refusal_inside_a_branch_or_another_function():
    mod = tvm.script.from_source(SCRIPT.replace("R.sin", "R.asinh").replace("R.exp", "R.acosh"))
    with pytest.raises(adapter.StrictError, match=r"helper: \w+ = acosh: .*\n  main: sine = asinh"):
        legalize(mod, strict=True)
