"""`samebits emit --lang cuda`, under nvcc and NVRTC, with the manual's warp reduction."""

import functools
import re
import tempfile
from pathlib import Path

import emit_grid as grid
import numpy as np
import pytest
import samebits
from emit_host import check_on_cpu, need

MANUAL = Path(__file__).parents[3] / "docs" / "compilers.md"
HAS_GPU = any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices())
WARP = 32

BARE_TYPES = {
    "float16": "unsigned short",
    "bfloat16": "unsigned short",
    "float32": "float",
    "float64": "double",
}
TOOLKIT_TYPES = BARE_TYPES | {"float16": "__half", "bfloat16": "__nv_bfloat16"}
TOOLKIT_HEADERS = "#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n"
FROM_BITS = """
template <typename Real> __device__ Real from_bits(unsigned long long bits) {
    Real x;
    memcpy((void *)&x, &bits, sizeof x);
    return x;
}
"""


def all_texts():
    return "".join(grid.emitted("cuda", dtype) for dtype in grid.DTYPES) + FROM_BITS


def body(dtype, real):
    statements = grid.statements(dtype, f"from_bits<{real}>($)")
    is_generic = grid.width(dtype) == 16
    return statements.replace("_identity(", f"_identity<{real}>(") if is_generic else statements


def warp_reductions():
    """The manual's kernel `row_max`, and its twins for the other reductions."""
    (kernel,) = re.findall(r'```cuda\n#include "max.cuh"\n(.*?)```', MANUAL.read_text(), re.DOTALL)
    return "".join(kernel.replace("_max", f"_{op}") for op in grid.REDUCTIONS)


def source(types):
    kernels = (
        f'extern "C" __global__ void run_{dtype}(const {real} *x, {real} *y) {{\n'
        f"int i = blockIdx.x * blockDim.x + threadIdx.x;\n{body(dtype, real)}}}\n"
        for dtype, real in types.items()
    )
    return (all_texts() + "".join(kernels) + warp_reductions()).encode()


def architecture():
    capability = pytest.importorskip("cupy").cuda.Device().compute_capability if HAS_GPU else 90
    return f"--gpu-architecture=sm_{capability}"


@functools.cache
def nvcc_cubin(*flags):
    need("nvcc")
    with tempfile.TemporaryDirectory() as folder:
        path, cubin = Path(folder, "kernels.cu"), Path(folder, "kernels.cubin")
        path.write_bytes(TOOLKIT_HEADERS.encode() + source(TOOLKIT_TYPES))
        grid.run(
            "nvcc", architecture(), *flags, "-Werror=all-warnings", "-cubin", path, "-o", cubin
        )
        return cubin.read_bytes()


@functools.cache
def nvrtc_output(*flags):
    """The cubin and the PTX. NVRTC is given no header."""
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    _, program = nvrtc.nvrtcCreateProgram(source(BARE_TYPES), b"kernels.cu", 0, [], [])
    options = [flag.encode() for flag in (architecture(), *flags)]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)

    def fetch(part):
        _, size = getattr(nvrtc, f"nvrtcGet{part}Size")(program)
        buffer = bytearray(size)
        getattr(nvrtc, f"nvrtcGet{part}")(program, buffer)
        return bytes(buffer)

    assert (status, fetch("ProgramLog").strip(b"\0")) == (nvrtc.nvrtcResult.NVRTC_SUCCESS, b"")
    return fetch("CUBIN"), fetch("PTX").decode()


@pytest.fixture(params=["nvcc", "nvcc --use_fast_math", "nvrtc", "nvrtc --use_fast_math"])
def build(request):
    compiler, *flags = request.param.split()
    return lambda: nvcc_cubin(*flags) if compiler == "nvcc" else nvrtc_output(*flags)[0]


@pytest.fixture
def launch(build, tmp_path):
    """launch(kernel, warps, x, more arguments..., result_count=) gives the kernel's results."""
    if not HAS_GPU:
        pytest.skip("no GPU")
    cupy = pytest.importorskip("cupy")
    (tmp_path / "kernels.cubin").write_bytes(build())
    module = cupy.RawModule(path=str(tmp_path / "kernels.cubin"))

    def run(name, warps, x, *more, result_count):
        y = cupy.zeros(result_count, x.dtype)
        module.get_function(name)((warps,), (WARP,), (cupy.asarray(x), *more, y))
        return y.get()

    return run


def test_it_compiles(build):
    cubin = build()
    for name in [f"run_{dtype}" for dtype in grid.DTYPES] + [f"row_{op}" for op in grid.REDUCTIONS]:
        assert name.encode() in cubin


def test_fast_math_finds_nothing_to_flush():
    ptx = nvrtc_output("--use_fast_math")[1]
    assert ".entry run_float32" in ptx
    assert not re.findall(r"\S+\.ftz\S*|\b(?:max|min)\S*\.b?f\d+", ptx)


@pytest.mark.parametrize("dtype", grid.DTYPES)
def test_bits_as_host_code(dtype, tmp_path):
    need("gcc", "g++")
    real = BARE_TYPES[dtype]
    kernel = f'extern "C" void run_thread({real} *x, {real} *y, int i) {{\n{body(dtype, real)}}}\n'
    flags = ["-D__host__=", "-D__device__=", "-include", "string.h", "-x", "c++", "-c", "-"]
    grid.run("g++", *flags, "-o", tmp_path / "kernel.o", stdin=(all_texts() + kernel).encode())
    check_on_cpu(tmp_path / "kernel.o", dtype)


def test_bits_on_a_gpu(launch):
    for dtype in grid.DTYPES:
        count = grid.result_count(dtype)
        y = launch(f"run_{dtype}", grid.COUNT // WARP, grid.columns(dtype), result_count=count)
        grid.assert_library_bits(y.tobytes(), dtype)


def hard_rows(length):
    """Each special value at each position among each other one, and among random numbers."""
    special = np.array(grid.special_values("float32"), np.uint32)
    numbers = np.random.default_rng(length).standard_normal(length, np.float32).view(np.uint32)
    backgrounds = np.vstack([np.repeat(special[:, None], length, axis=1), numbers])
    rows = np.where(np.eye(length, dtype=bool), special[:, None, None], backgrounds[:, None, None])
    return rows.reshape(-1, length)


def test_warp_reduction_on_a_gpu(launch):
    for length in (1, 8, 32, 77):
        x = hard_rows(length)
        for op in grid.REDUCTIONS:
            got = launch(f"row_{op}", len(x), x, np.int32(length), result_count=len(x))
            wanted = getattr(samebits, op)(x.view(np.float32), axis=1).view(np.uint32)
            np.testing.assert_array_equal(got, wanted, err_msg=f"{op} of {length}")
