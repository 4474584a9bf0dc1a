"""The bits of legalize(strict=True), on llvm and on cuda, whatever TVM's passes do afterwards."""

import importlib
import re

import numpy as np
import pytest
import samebits

tvm = pytest.importorskip("tvm")
relax = pytest.importorskip("tvm.relax")
torch = pytest.importorskip("torch")
legalize = importlib.import_module("samebits.tvm").legalize
ours = importlib.import_module("samebits.torch")
cases = importlib.import_module("strict_cases")
CASES, R = cases.CASES, relax.op

HAS_GPU = any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices())
on_each_device = pytest.mark.parametrize(
    "kind", ["llvm", pytest.param("cuda", marks=pytest.mark.skipif(not HAS_GPU, reason="no GPU"))]
)
THIS_CPU = {"kind": "llvm", "mcpu": tvm.target.codegen.llvm_get_system_cpu()}
FOLDING_AND_FUSION = relax.get_pipeline("zero")
AT_RISK = ["multiply_add_float32", "multiply_add_float64", "multiply_add_float16"]
AT_RISK += ["identities", "constants", "cast_chains"]


def as_tensor(x):
    if x.dtype.name == "bfloat16":
        return torch.tensor(x.view(np.int16)).view(torch.bfloat16)
    return torch.tensor(x)


def strict_module(case):
    mod = legalize(cases.module_of({"main": case}), strict=True)
    assert relax.analysis.check_well_formed(mod)
    return mod


def digests(mod, inputs, target="llvm"):
    device = tvm.cuda() if target == "cuda" else tvm.cpu()
    main = relax.VirtualMachine(tvm.compile(mod, tvm.target.Target(target)), device)["main"]
    results = main(*(tvm.runtime.tensor(x, device) for x in inputs))
    return [ours.digest(as_tensor(each.numpy())) for each in results]


def pytorch_digests(function, inputs):
    with ours.strict(), torch.no_grad():
        results = function(*map(as_tensor, inputs))
    return [ours.digest(each) for each in (results if isinstance(results, list) else [results])]


@on_each_device
@pytest.mark.parametrize("name", CASES)
def test_each_call_has_the_bits_of_pytorch_under_strict(name, kind):
    case = CASES[name]
    found = digests(strict_module(case), case.inputs, kind)
    assert found == pytorch_digests(case.in_pytorch, case.inputs)


@pytest.mark.parametrize(
    "name", [*AT_RISK, "fills", "binary_float32", "conv1d", "bias_and_residual_rows"]
)
def test_folding_fusion_and_fast_math_change_no_bit(name):
    case = CASES[name]
    mod = FOLDING_AND_FUSION(strict_module(case))
    found = digests(mod, case.inputs, THIS_CPU | {"fast-math": True})
    assert found == pytorch_digests(case.in_pytorch, case.inputs)


@pytest.mark.parametrize("name", ["identities", "constants"])
def test_those_passes_do_change_the_bits_of_a_plain_module(name):
    case = CASES[name]
    mod = FOLDING_AND_FUSION(cases.module_of({"main": case}))
    found = digests(mod, case.inputs, THIS_CPU | {"fast-math": True})
    assert found != pytorch_digests(case.in_pytorch, case.inputs)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_cpu_with_fma_gets_none(dtype):
    def has_fma(mod):
        target = {"kind": "llvm", "mtriple": "x86_64-linux-gnu", "mcpu": "haswell"}
        program = tvm.compile(FOLDING_AND_FUSION(mod), tvm.target.Target(target))
        return "vfmadd" in program.mod.imports[0].inspect_source("asm")

    # The tensors are so short that LLVM merges the loops of a fused kernel, as a schedule would.
    case = CASES[f"multiply_add_{dtype}"]
    mod = cases.module_of({"main": case._replace(inputs=[x[:4] for x in case.inputs])})
    assert has_fma(mod) and not has_fma(legalize(mod, strict=True))


def cuda_source(mod):
    with tvm.target.Target({"kind": "cuda", "arch": "sm_90"}) as target:
        return tvm.compile(mod, target).mod.imports[0].imports[0].inspect_source("cuda")


def test_cuda_kernels_that_copy_bfloat16_convert_only_a_zero():
    kernels = cuda_source(strict_module(CASES["moves_bfloat16"])).partition("__global__")[2]
    converted = re.findall(r"__float2bfloat16_rn\(([^/)]*)", kernels)
    assert set(converted) == {"0x0p+0f"} and "(float)" not in kernels


def float_instructions(mod):
    """Those in the PTX that TVM's own settings give, other than copies."""
    ptx = bytes(tvm.support.nvcc.compile_cuda(cuda_source(mod), "ptx", "sm_90")).decode()
    found = re.findall(r"\b[a-z][\w.]*\.b?f(?:16|32|64)[\w.]*", ptx)
    return {each for each in found if not each.startswith(("ld.", "st.", "mov.", "selp."))}


def test_cuda_kernels_have_only_ieee_float64_instructions():
    pytest.importorskip("cuda.bindings.nvrtc")
    plain = float_instructions(cases.module_of({name: CASES[name] for name in AT_RISK}))
    assert {"fma.rn.ftz.f32", "div.approx.ftz.f32", "fma.rn.f64"} <= plain
    names = [*AT_RISK, "fills", "unary_float32", "binary_bfloat16", "moves_float32", "index_put"]
    mod = legalize(cases.module_of({name: CASES[name] for name in names}), strict=True)
    allowed = r"(add|sub|mul|div\.rn|abs)\.f64|cvt\.r[mnpz]i\.f64\.f64"
    assert {each for each in float_instructions(mod) if not re.fullmatch(allowed, each)} == set()


@on_each_device
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_arithmetic_on_random_bits(dtype, kind):
    case = cases.random_bits(dtype)
    found = digests(strict_module(case), case.inputs, kind)
    assert found == pytorch_digests(case.in_pytorch, case.inputs)


def test_a_write_outside_the_tensor_is_dropped():
    inputs = np.zeros((2, 2), np.float32), np.array([[2, -1], [-3, 0]]), cases.plain(2, 2)
    case = cases.Case(lambda *x: R.scatter_elements(*x, 1), None, inputs, ())
    wanted = torch.tensor([[0, inputs[2][0, 1]], [inputs[2][1, 1], 0]])
    assert digests(strict_module(case), inputs) == [ours.digest(wanted)]


def test_one_program_gives_a_row_the_same_bits_in_any_batch():
    weight, bias = map(cases.const, (cases.WEIGHT, cases.BIAS))
    x = cases.wide(7, 40)
    case = cases.Case(lambda x: R.nn.softmax(R.linear(x, weight, bias) + x), None, (x,), (7,))
    main = relax.VirtualMachine(tvm.compile(strict_module(case), "llvm"), tvm.cpu())["main"]
    alone, together = (main(tvm.runtime.tensor(x[:n]))[0].numpy() for n in (1, 7))
    assert alone.tobytes() == together[:1].tobytes()


def test_a_vector_residual_from_an_earlier_block_is_no_bias():
    builder, x = relax.BlockBuilder(), relax.Var("x", relax.TensorType((40,), "float32"))
    with builder.function("main", [x]):
        with builder.dataflow():
            hidden = builder.emit_output(R.negative(builder.emit(R.abs(x))))
        builder.emit_func_output([builder.emit(R.linear(hidden, cases.const(cases.WEIGHT)) + x)])
    inputs, weight = [cases.BIAS], as_tensor(cases.WEIGHT)
    wanted = pytorch_digests(lambda x: cases.F.linear(-x.abs(), weight) + x, inputs)
    assert digests(legalize(builder.get(), strict=True), inputs) == wanted


@pytest.mark.filterwarnings("ignore")
def test_layers_from_tvms_pytorch_importer():
    importer = importlib.import_module("tvm.relax.frontend.torch")
    torch.manual_seed(0)
    nn, x = torch.nn, cases.plain(1, 3, 6, 20)
    layers = nn.Conv2d(3, 4, 3), nn.Linear(18, 8), nn.LayerNorm(8), nn.GELU(), nn.Linear(8, 5)
    model = nn.Sequential(*layers).eval()
    mod = importer.from_exported_program(torch.export.export(model, (as_tensor(x),)))
    assert digests(legalize(mod, strict=True), [x]) == pytorch_digests(model, [x])


@pytest.mark.filterwarnings("ignore")
def test_an_encoder_that_the_importer_does_not_decompose():
    importer = importlib.import_module("tvm.relax.frontend.torch")
    torch.manual_seed(0)
    model = torch.nn.TransformerEncoderLayer(8, 2, 16, activation=cases.F.silu).eval()
    x = cases.plain(3, 2, 8)
    program = torch.export.export(model, (as_tensor(x),))
    mod = importer.from_exported_program(program, run_ep_decomposition=False)
    assert digests(legalize(mod, strict=True), [x]) == pytorch_digests(model, [x])


@pytest.mark.filterwarnings("ignore")
def test_layers_from_tvms_onnx_importer():
    onnx = pytest.importorskip("onnx")
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
        layers (float[1, 3, 4, 4] x) => (float[1, 4, 2, 2] y, float[1, 5] z) {
            y = Conv (x, w, b)  flat = Flatten (y)  z = Gemm <transB = 1> (flat, v, c) }""")
    shapes = {"w": (4, 3, 3, 3), "b": (4,), "v": (5, 16), "c": (5,)}
    x, arrays = cases.plain(1, 3, 4, 4), [cases.plain(*shape) for shape in shapes.values()]
    model.graph.initializer.extend(map(onnx.numpy_helper.from_array, arrays, shapes))

    def in_pytorch(x, w, b, v, c):
        y = cases.F.conv2d(x, w, b)
        return [y, cases.F.linear(y.flatten(1), v, c)]

    mod = importlib.import_module("tvm.relax.frontend.onnx").from_onnx(model)
    assert digests(legalize(mod, strict=True), [x]) == pytorch_digests(in_pytorch, [x, *arrays])
