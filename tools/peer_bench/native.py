"""Compiles the benchmark's C and CUDA parts, once for each version of their source."""

import ctypes
import functools
import hashlib
import os
import subprocess
from pathlib import Path
from typing import Any

TOOLS = Path(__file__).resolve().parents[1]
# Each with what it includes from the tool.
CUDA_PARTS = {"cub_peer": ("plain_read.cu", "plain_read.h"), "cub_scan": ()}


def compile_once(command: list[str], sources: list[Path]) -> Path:
    """Builds sources[0]; the others are what it includes. The cache may move between machines."""
    cache = Path(os.environ.get("PEER_BENCH_CACHE", TOOLS.parent / "build" / "peer_bench"))
    recipe = " ".join(command).encode() + b"".join(path.read_bytes() for path in sources)
    library = cache / f"{sources[0].stem}-{hashlib.sha256(recipe).hexdigest()[:12]}.so"
    if not library.exists():
        cache.mkdir(parents=True, exist_ok=True)
        partial = library.with_suffix(f".{os.getpid()}.tmp")
        subprocess.run([*command, "-o", str(partial), str(sources[0])], check=True)
        partial.replace(library)
    return library


def build_cpu() -> Path:
    sources = [TOOLS / "samebits" / name for name in ("bench/read.c", "bench/read.h", "clock.h")]
    return compile_once(["cc", "-O2", "-shared", "-fPIC", "-pthread"], sources)


def build_repeat() -> Path:
    return compile_once(["cc", "-O2", "-shared", "-fPIC"], [TOOLS / "peer_bench" / "repeat.c"])


def build_written_memory() -> Path:
    source = TOOLS / "peer_bench" / "written_memory.c"
    return compile_once(["cc", "-O2", "-shared", "-fPIC"], [source])


def build_cuda(part: str, architecture: str) -> Path:
    sources = [TOOLS / "peer_bench" / f"{part}.cu"]
    sources += [TOOLS / "samebits" / name for name in CUDA_PARTS[part]]
    options = ["-O3", "-std=c++17", f"-arch=sm_{architecture}", "-shared", "-Xcompiler=-fPIC"]
    return compile_once(["nvcc", *options], sources)


@functools.cache
def cpu_library() -> ctypes.CDLL:
    return ctypes.CDLL(str(build_cpu()))


@functools.cache
def repeat_library() -> ctypes.CDLL:
    return ctypes.CDLL(str(build_repeat()))


def repeat(function: Any, closure: Any, count: int) -> int:
    """Calls the C function `int function(void *closure)` from a C loop. Gives its last status."""
    status: int = repeat_library().repeat(function, closure, ctypes.c_int64(count))
    return status


def written_memory(function: Any, closure: Any, output: int, output_bytes: int) -> int:
    """The bytes that such a C function uses, beyond its output at that address."""
    measure = ctypes.CDLL(str(build_written_memory())).written_memory
    measure.restype = ctypes.c_int64
    address, size = ctypes.c_void_p(output), ctypes.c_size_t(output_bytes)
    if (used := int(measure(function, closure, address, size))) < 0:
        raise OSError("the memory of a call cannot be measured here")
    return used


@functools.cache
def cuda_library(part: str = "cub_peer") -> ctypes.CDLL:
    from frameworks import torch

    major, minor = torch.cuda.get_device_capability()
    return ctypes.CDLL(str(build_cuda(part, f"{major}{minor}")))
