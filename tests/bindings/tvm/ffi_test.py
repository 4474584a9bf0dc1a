"""The library as a TVM FFI module. Each answer is held to the Python package's bits."""

import gc
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import samebits

tvm_ffi = pytest.importorskip("tvm_ffi")

LIBRARY = tvm_ffi.load_module(samebits.library_path())
X = np.random.default_rng(0).standard_normal((3, 4, 5)).astype(np.float32)
X[1, 2, 3] = np.nan
MASK = X > 0

needs_gpu = pytest.mark.skipif(
    not any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices()),
    reason="no GPU",
)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def as_list(results):
    return list(results) if isinstance(results, tuple | tvm_ffi.Array) else [results]


def assert_same(got, wanted):
    for result, reference in zip(as_list(got), as_list(wanted), strict=True):
        result, reference = np.from_dlpack(result), np.asarray(reference)
        assert (result.dtype, result.shape) == (reference.dtype, reference.shape)
        assert result.tobytes() == reference.tobytes()


def arguments_for(op, x):
    row = samebits.describe(op)
    inputs = (x, x[0].T if row["shape_rule"] == "matmul" else x[0], x[2])[: len(row["inputs"])]
    return (*inputs, -2) if row["shape_rule"] in ("reduce", "slices") else inputs


def read_elf(*options):
    if not shutil.which("readelf"):
        pytest.skip("no readelf")
    return subprocess.check_output(["readelf", "-W", *options, samebits.library_path()], text=True)


def test_exports_are_the_api_and_one_for_each_op_and_slicing():
    symbols = [line.split() for line in read_elf("--dyn-syms").splitlines() if "GLOBAL" in line]
    defined = {words[7] for words in symbols if words[6] != "UND"}
    others = {name for name in defined if not name.startswith("samebits_")}
    names = [*samebits.ops(), "grouped", "running", "rolling"]
    assert others == {f"__tvm_ffi_{name}" for name in names}


def test_nothing_of_tvm_is_linked():
    needed = [line for line in read_elf("--dynamic").splitlines() if "NEEDED" in line]
    assert needed and not any("tvm" in line for line in needed)
    assert "TVMFFI" not in read_elf("--dyn-syms")


def test_every_row_fits_the_adapter():
    header = Path(__file__).parents[3] / "bindings" / "tvm_ffi" / "arguments.h"
    limit = int(header.read_text().split("#define MAX_ARGUMENTS")[1].split()[0])
    for row in map(samebits.describe, samebits.ops()):
        assert len(row["inputs"]) + len(row["options"]) + row["output_count"] <= limit
        assert sum(option["kind"] == "axes" for option in row["options"]) <= 1


@pytest.mark.parametrize("op", samebits.ops())
def test_every_op_with_and_without_outputs(op):
    arguments = arguments_for(op, X)
    wanted = getattr(samebits, op)(*arguments)
    assert_same(LIBRARY[op](*arguments), wanted)
    outputs = tuple(np.full_like(each, 77) for each in as_list(wanted))
    assert LIBRARY[op](*arguments, *outputs) is None
    assert_same(outputs, wanted)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (None, None),
        (-1, 2),
        (np.int32(1), 1),
        ((0, 2), (0, 2)),
        ([-1, np.int64(0)], (0, 2)),
        ((), ()),
        (tvm_ffi.Shape((1, 2)), (1, 2)),
        (tvm_ffi.Shape(()), ()),
        (tvm_ffi.Array([1]), 1),
        (tvm_ffi.List([2, 1]), (1, 2)),
        (np.array([0, 1], np.int8), (0, 1)),
    ],
    ids=repr,
)
def test_forms_of_axis(given, meant):
    assert_same(LIBRARY.nansum(X, given, True), samebits.nansum(X, meant, keepdims=True))


@pytest.mark.parametrize(
    "number",
    [3, True, 0.1, np.float32(2.5), "-inf", "1.00001", "1.0000000596046448", np.array(2.0)],
    ids=repr,
)
def test_forms_of_number(number):
    got = LIBRARY.max(X, 1, False, MASK, number, None)
    assert_same(got, samebits.max(X, 1, where=MASK, initial=number))


@pytest.mark.parametrize("number", [2**63, 2**64 - 1, 2**100 + 2**76 + 1, -(2**63) - 1, -(2**127)])
def test_integers_beyond_int64(number):
    for x in [np.array([-np.inf], np.float32)] + [np.zeros(1, np.uint64)] * (0 < number < 2**64):
        assert_same(LIBRARY.maximum(x, number), samebits.maximum(x, str(number)))


@pytest.mark.parametrize(
    "x",
    [X.T, X[::-1, 1:, ::2], np.array(2.5), np.zeros((0, 3)), np.zeros((3, 0), np.int8), MASK],
    ids=lambda x: f"{x.dtype}{x.shape}",
)
def test_layouts(x):
    for axis in (None, (), *range(x.ndim)):
        assert_same(LIBRARY.sum(x, axis), samebits.sum(x, axis))


def test_a_dtype_or_none_stands_for_a_new_output():
    for dtype in (tvm_ffi.dtype("float64"), np.dtype("float64")):
        assert_same(LIBRARY.nanmean(X, 0, dtype), samebits.nanmean(X, 0, dtype="float64"))
    assert_same(LIBRARY.var(X, 0, False, None, 1, None), samebits.var(X, 0, correction=1))
    assert_same(LIBRARY.fmax(X, 0, None), samebits.fmax(X, 0))
    assert_same(LIBRARY.minmax(X), samebits.minmax(X))


def test_an_axis_that_is_left_out_has_its_default():
    weights, out = np.arange(5, dtype=np.int8), np.zeros((3, 4), np.float32)
    LIBRARY.vecdot(X, weights, out)
    assert_same(out, samebits.vecdot(X, weights, -1))
    assert_same(LIBRARY.vecdot(X, weights), out)
    assert_same(LIBRARY.vecdot(X[0], weights, None), samebits.vecdot(X[0], weights, None))
    got = LIBRARY.vecdot(weights[:4], X, 1, True, MASK, 0.5, np.dtype("float64"))
    options = {"keepdims": True, "where": MASK, "initial": 0.5, "dtype": "float64"}
    assert_same(got, samebits.vecdot(weights[:4], X, 1, **options))


def test_a_bias_is_followed_by_an_output():
    bias, out = X[0, 0, :4].copy(), np.zeros((3, 4, 4), np.float32)
    wanted = samebits.matmul(X, X[0].T, bias=bias)
    assert_same(LIBRARY.matmul(X, X[0].T, bias, None), wanted)
    assert LIBRARY.matmul(X, X[0].T, bias, out) is None
    assert_same(out, wanted)
    got = LIBRARY.matmul(X, X[0].T, bias, np.dtype("float64"))
    assert_same(got, samebits.matmul(X, X[0].T, bias=bias, dtype="float64"))


def test_a_normalisation_takes_its_options_in_order():
    weight, bias, out = X[0, 0].astype(np.float16), X[2], np.zeros_like(X)
    assert_same(LIBRARY.softmax(X), samebits.softmax(X, -1))
    assert_same(LIBRARY.log_softmax(X, (0, 2)), samebits.log_softmax(X, (0, 2)))
    assert_same(LIBRARY.rms_norm(X, -1, weight, None), samebits.rms_norm(X, weight=weight))
    assert_same(LIBRARY.layer_norm(X, 1, None, bias, None), samebits.layer_norm(X, 1, bias=bias))
    options = {"weight": weight, "bias": bias, "eps": 0.5}
    assert LIBRARY.layer_norm(X, -1, weight, bias, 0.5, out) is None
    assert_same(out, samebits.layer_norm(X, **options))
    got = LIBRARY.layer_norm(X, -1, weight, bias, 0.5, np.dtype("float16"))
    assert_same(got, samebits.layer_norm(X, **options, dtype="float16"))
    with pytest.raises(ValueError, match=r"^rms_norm: eps is -1; wanted a finite number"):
        LIBRARY.rms_norm(X, -1, None, -1)


def test_either_input_of_pow_may_be_a_number():
    assert_same(LIBRARY.pow(X, 2), X * X)
    assert_same(LIBRARY.pow(2, np.float32([3, -1])), np.float32([8, 0.5]))


def test_old_values_of_an_output():
    total = np.ones((3, 5), np.float32)
    LIBRARY.nansum(X, 1, False, None, None, True, total)
    assert_same(total, samebits.nansum(X, 1, initial=1))
    x = X.copy()
    LIBRARY.clip(x, 0, 1, x)
    assert_same(x, samebits.clip(X, 0, 1))


def test_new_outputs_are_aligned_for_tvm():
    results = [LIBRARY.max(X, 1) for _ in range(8)]
    assert {np.from_dlpack(each).ctypes.data % 64 for each in results} == {0}


@pytest.mark.parametrize("op", ["max", "minmax"])
def test_new_outputs_are_freed(op):
    def resident_pages():
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1])

    x = np.zeros(1 << 18, np.float32)
    LIBRARY[op](x, ())
    before = resident_pages()
    for _ in range(64):
        LIBRARY[op](x, ())
    assert (resident_pages() - before) * 4096 < 16 * x.nbytes


@pytest.mark.parametrize("dtype", samebits.describe("max")["dtypes"])
def test_pytorch_tensors_give_pytorch_tensors(torch, dtype):
    x = torch.arange(12).reshape(3, 4).to(getattr(torch, dtype)).T
    for got, wanted in zip(LIBRARY.minmax(x, 1), samebits.minmax(x, 1), strict=True):
        assert type(got) is torch.Tensor and got.dtype == wanted.dtype
        assert torch.equal(got.view(torch.uint8), wanted.view(torch.uint8))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((), TypeError, "got 0 arguments; wanted 2 to 7: x, "),
        ((X, *[None] * 99), TypeError, "got 100 arguments"),
        ((None,), TypeError, "x is None"),
        (([1, 2],), TypeError, "x is a sequence"),
        ((X, 3), ValueError, "axis 3 is out of range"),
        ((X, (1, -2)), ValueError, "axis -2 is repeated"),
        ((X, (0, 1.0)), TypeError, r"axis\[1\] is not a 64-bit integer"),
        ((X, [True]), TypeError, r"axis\[0\] is not a 64-bit integer"),
        ((X, [0] * 65), ValueError, "axis has 65 items"),
        ((X, {"axis": 1}), TypeError, "axis has TVM FFI's type index 72"),
        ((X, range(2)), TypeError, "axis is a Python object that TVM FFI does not convert"),
        ((X, 1, False, [True]), TypeError, "where is a sequence"),
        ((X, 1, False, None, "many"), ValueError, "initial is 'many'"),
        ((X, 1, False, None, "1\0"), ValueError, "initial has a zero byte"),
        ((X, 1, False, None, 2**200), ValueError, "initial is an integer of over 128 bits"),
        ((X, 1, False, None, None, True), ValueError, "accumulate was given without out"),
        ((X, 1, False, None, None, False, 0), TypeError, "out is an integer"),
        ((X, 1, np.zeros(3, np.float32)), ValueError, r"out has shape \[3\]; wanted \[3, 5\]"),
        ((X, 1, np.dtype("int32")), TypeError, "dtype is int32"),
        ((X.astype(np.complex64),), TypeError, "x has .*complex64"),
        ((X[:0], 0), ValueError, "x has shape .* slices are empty"),
    ],
)
def test_refusals_are_exceptions(arguments, error, message):
    with pytest.raises(error, match=f"^max: {message}"):
        LIBRARY.max(*arguments)


def test_one_of_two_outputs_is_refused():
    out = np.zeros((3, 5), np.float32)
    with pytest.raises(TypeError, match="minmax: got 2 arguments"):
        LIBRARY.minmax(X, out)
    with pytest.raises(TypeError, match=r"minmax: out\[0\] is an integer"):
        LIBRARY.minmax(X, 1, out)
    assert not out.any()


def test_the_host_may_come_late_and_outside_the_global_scope():
    script = """
import ctypes, sys
call = getattr(ctypes.CDLL(sys.argv[1]), "__tvm_ffi_max")
assert call(None, None, 0, None) == -1
host, error = ctypes.CDLL(sys.argv[2], ctypes.RTLD_LOCAL), ctypes.c_void_p()
assert call(None, None, 0, None) == -1
host.TVMFFIErrorMoveFromRaised(ctypes.byref(error))
assert error.value
"""
    libraries = [samebits.library_path(), tvm_ffi.libinfo.find_libtvm_ffi()]
    subprocess.run([sys.executable, "-c", script, *libraries], check=True)


@needs_gpu
@pytest.mark.parametrize("op", samebits.ops())
def test_every_op_on_a_gpu(torch, op):
    wanted = getattr(samebits, op)(*arguments_for(op, X))
    results = as_list(LIBRARY[op](*arguments_for(op, torch.from_numpy(X).cuda())))
    assert all(each.is_cuda for each in results)
    assert_same(tuple(each.cpu() for each in results), wanted)


@needs_gpu
def test_pytorchs_current_stream_is_used(torch):
    x, out = torch.zeros(4, 1 << 18, device="cuda"), torch.zeros(4, device="cuda")
    LIBRARY.sum(x.fill_(0), 1, out)  # Loading a kernel may wait for the whole GPU.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        LIBRARY.sum(x.fill_(1), 1, out)
        assert out.tolist() == [1 << 18] * 4


@needs_gpu
def test_a_call_can_be_captured_in_a_graph(torch):
    x, graph = torch.zeros(4, 8, device="cuda"), torch.cuda.CUDAGraph()
    LIBRARY.sum(x, 1)
    with torch.cuda.graph(graph):
        out = LIBRARY.sum(x, 1)
    x.fill_(2)
    graph.replay()
    assert out.tolist() == [16] * 4


@needs_gpu
def test_cupy_on_a_raw_stream(torch):
    cupy = pytest.importorskip("cupy")
    x, out = torch.zeros(4, 8, device="cuda"), torch.zeros(4, device="cuda")
    views = cupy.from_dlpack(x), cupy.from_dlpack(out)
    LIBRARY.sum(views[0], 1, views[1])
    torch.cuda.synchronize()
    x_view, out_view = (tvm_ffi.from_dlpack(each) for each in views)
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream), tvm_ffi.use_raw_stream(x_view.device, stream.cuda_stream):
        torch.cuda._sleep(200_000_000)
        x.fill_(1)
        LIBRARY.sum(x_view, 1, out_view)
        assert out.tolist() == [8] * 4


@needs_gpu
def test_a_gpu_output_needs_an_allocator():
    cupy = pytest.importorskip("cupy")
    with pytest.raises(TypeError, match="max: out was left out"):
        LIBRARY.max(tvm_ffi.from_dlpack(cupy.zeros(4)))
