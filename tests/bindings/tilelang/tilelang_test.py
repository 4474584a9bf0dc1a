"""The manual's TileLang kernel, which calls the emitted `fmax` on (1, NaN) and (NaN, 1).

TileLang runs in its own environment, in another process. For a GPU machine that lacks it, name a
folder in SAMEBITS_TEST_TILELANG_KERNELS: a run here fills it, and a run there reads it.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import samebits

ROOT = Path(__file__).parents[3]
PYTHON = ROOT / "build-env-tilelang" / "bin" / "python"
HAS_GPU = any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices())
DTYPES = {"float32": np.float32, "bfloat16": ml_dtypes.bfloat16}

# Follows the manual's example. `tilelang.compile` would want a GPU, so this takes its two steps.
GENERATE_CUDA = """
import pathlib, sys
from tilelang.cuda.backend import tilelang_callback_cuda_compile

folder = pathlib.Path(sys.argv[1])
for dtype in sys.argv[2:]:
    with tilelang.tvm.target.Target({"kind": "cuda", "arch": "sm_90"}) as target:
        source = tilelang.lower(fmax_kernel("cuda", dtype), target=target).kernel_source
    (folder / f"{dtype}.cu").write_text(source)
    (folder / f"{dtype}.cubin").write_bytes(tilelang_callback_cuda_compile(source, target))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = Path(os.environ.get("SAMEBITS_TEST_TILELANG_KERNELS") or tmp_path_factory.mktemp("cuda"))
    path.mkdir(exist_ok=True)
    return path


@pytest.fixture(scope="module")
def printed(folder, tmp_path_factory):
    """Runs the example, leaves its CUDA in `folder`, and gives the lines that it printed."""
    if not PYTHON.exists():
        pytest.skip("no TileLang environment")
    manual = (ROOT / "docs" / "compilers.md").read_text()
    example = re.search(r"## TileLang\n.*?```python\n(.*?)```", manual, re.DOTALL)[1]
    scratch = tmp_path_factory.mktemp("tilelang")
    (scratch / "example.py").write_text(example + GENERATE_CUDA)
    tool_folder = Path(samebits.library_path()).parent / "bin"
    done = subprocess.run(
        [PYTHON, "-I", scratch / "example.py", folder, *(DTYPES if shutil.which("nvcc") else [])],
        env=os.environ
        | {"PATH": f"{tool_folder}:{os.environ['PATH']}", "TILELANG_CACHE_DIR": str(scratch)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture
def kernels(folder, request):
    if PYTHON.exists():
        request.getfixturevalue("printed")
    if not any(folder.iterdir()):
        pytest.skip("no TileLang environment, or no nvcc")
    return folder


def test_on_the_cpu(printed):
    assert "tensor([1., 1., 1., 1.])" in printed


@pytest.mark.parametrize("dtype", DTYPES)
def test_its_cuda_keeps_all_four_calls_and_compiles(kernels, dtype):
    source = (kernels / f"{dtype}.cu").read_text()
    calls = re.findall(rf"y\[\d\] = samebits_fmax_{dtype}\((.*)\);", source)
    assert ["nan" in arguments.lower() for arguments in calls] == [False, False, True, True]
    assert b"pairs_kernel" in (kernels / f"{dtype}.cubin").read_bytes()


@pytest.mark.skipif(not HAS_GPU, reason="no GPU")
@pytest.mark.parametrize("dtype", DTYPES)
def test_on_a_gpu(kernels, dtype):
    cupy = pytest.importorskip("cupy")
    if cupy.cuda.Device().compute_capability != "90":
        pytest.skip("the kernels are compiled for compute capability 9.0")
    threads = re.search(r"__launch_bounds__\((\d+)", (kernels / f"{dtype}.cu").read_text())[1]
    module = cupy.RawModule(path=str(kernels / f"{dtype}.cubin"))
    x = cupy.asarray(np.array([1, np.nan], DTYPES[dtype]).view(np.uint8))
    y = cupy.zeros(2 * x.size, np.uint8)
    module.get_function("pairs_kernel")((1,), (int(threads),), (x, y))
    assert y.get().tobytes() == np.ones(4, DTYPES[dtype]).tobytes()
