"""Faults on a real GPU. A framework would hide most, so these call the C ABI and the driver."""

import _ctypes
import ctypes
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import pytest
import samebits

sys.path.append(str(Path(__file__).parents[3] / "tools"))
from ctypes_abi import (
    CUDA,
    ERROR_MEMORY,
    ERROR_VALUE,
    OK,
    Context,
    DLTensor,
    SharedLibrary,
    Value,
    sized,
    tensor_value,
)

if not any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices()):
    pytest.skip("no GPU", allow_module_level=True)

CUDA_OUT_OF_MEMORY, CUDA_NOT_READY = 2, 600
UNWRITTEN = np.float32([-7])
# So long that the sum is split among blocks, and needs a workspace.
DATA = np.random.default_rng(0).standard_normal(1 << 24, np.float32)

driver = ctypes.CDLL("libcuda.so.1")


class Library(SharedLibrary):
    def sum(self, x, out, shape=DATA.shape, strides=(1,), stream=None, workspace=(None, 0)):
        """Takes the addresses of float32 tensors, labels them cuda:0, and returns the status."""
        extents, device, float32 = c_int64 * len(shape), (CUDA, 0), self.dtypes["float32"]
        source = DLTensor(x, device, len(shape), float32, extents(*shape), extents(*strides))
        target = DLTensor(out, device, 0, float32)
        context = sized(Context, stream=stream)
        context.workspace, context.workspace_bytes = workspace
        return self.call("sum", context, (Value * 2)(tensor_value(source), tensor_value(target)))

    def close(self):
        _ctypes.dlclose(self.c._handle)


def cuda(function, *arguments):
    result = getattr(driver, function)(*arguments)
    assert result == 0, f"{function} gave error {result}"


def create(function, *arguments):
    made = c_void_p()
    cuda(function, byref(made), *arguments)
    return made.value


def enter_gpu():
    device = c_int32()
    cuda("cuDeviceGet", byref(device), 0)
    cuda("cuCtxPushCurrent_v2", c_void_p(create("cuDevicePrimaryCtxRetain", device)))


def write(address, array):
    cuda("cuMemcpy", c_void_p(address), c_void_p(array.ctypes.data), c_size_t(array.nbytes))
    cuda("cuCtxSynchronize")


def read(address, count=1):
    array = np.empty(count, np.float32)
    cuda("cuCtxSynchronize")
    cuda("cuMemcpy", c_void_p(array.ctypes.data), c_void_p(address), c_size_t(array.nbytes))
    return array.tolist()


@pytest.fixture
def to_gpu():
    addresses = []

    def copy(array):
        addresses.append(create("cuMemAlloc_v2", c_size_t(array.nbytes)))
        write(addresses[-1], array)
        return addresses[-1]

    enter_gpu()
    yield copy
    for address in addresses:
        cuda("cuMemFree_v2", c_void_p(address))
    create("cuCtxPopCurrent_v2")


@pytest.fixture
def path(tmp_path):
    """A copy loads afresh, with no kernels and an empty memory pool."""
    return shutil.copy(samebits.library_path(), tmp_path)


def test_host_memory_labelled_as_cuda_is_refused_and_the_gpu_goes_on(to_gpu, path):
    library, x, out, host_out = Library(path), to_gpu(DATA), to_gpu(UNWRITTEN), UNWRITTEN.copy()
    wanted = [samebits.sum(DATA)]
    if library.sum(DATA.ctypes.data, out) == OK:
        assert read(out) == wanted
        pytest.skip("this GPU reaches all host memory")
    assert "x is at" in library.error() and "cannot reach" in library.error()
    assert library.sum(x, host_out.ctypes.data) == ERROR_VALUE
    assert "out is at" in library.error()
    assert read(out) == host_out.tolist() == UNWRITTEN.tolist()
    assert library.sum(x, out) == OK, library.error()
    assert read(out) == wanted


@pytest.mark.parametrize(
    ("allocate", "arguments", "free"),
    [
        ("cuMemAllocHost_v2", (), "cuMemFreeHost"),
        ("cuMemAllocManaged", (1,), "cuMemFree_v2"),  # CU_MEM_ATTACH_GLOBAL
        ("cuMemAllocAsync", (None,), "cuMemFree_v2"),
    ],
)
def test_the_middle_of_any_memory_that_the_gpu_reaches_is_taken(to_gpu, allocate, arguments, free):
    library, data, out = Library(samebits.library_path()), DATA[:1000], to_gpu(UNWRITTEN)
    x = create(allocate, c_size_t(data.nbytes), *arguments)
    write(x, data)
    assert library.sum(x + 3 * data.itemsize, out, data[3:].shape) == OK, library.error()
    assert read(out) == [samebits.sum(data[3:])]
    cuda(free, c_void_p(x))


def test_a_full_gpu_refuses_the_call_and_the_next_one_works(to_gpu, path):
    library, x, out = Library(path), to_gpu(DATA), to_gpu(UNWRITTEN)
    room = np.zeros(32 << 20, np.uint8)
    # This loads the kernels, and leaves the pool alone.
    assert library.sum(x, out, workspace=(to_gpu(room), room.nbytes)) == OK, library.error()
    cuda("cuCtxSynchronize")
    write(out, UNWRITTEN)
    ballast, size = [], 1 << 36
    try:
        while size >= 1 << 20:
            block = c_void_p()
            result = driver.cuMemAlloc_v2(byref(block), c_size_t(size))
            assert result in (0, CUDA_OUT_OF_MEMORY)
            if result == 0:
                ballast.append(block)
            else:
                size //= 2
        status = library.sum(x, out)
    finally:
        for block in ballast:
            cuda("cuMemFree_v2", block)
    if status == OK:
        assert read(out) == [samebits.sum(DATA)]
        pytest.skip("the driver still found room")
    assert status == ERROR_MEMORY and "out of memory" in library.error(), library.error()
    assert read(out) == UNWRITTEN.tolist()
    assert library.sum(x, out) == OK, library.error()
    assert read(out) == [samebits.sum(DATA)]


def test_two_threads_make_their_first_calls_on_two_streams_at_once(to_gpu, path):
    library, rounds, start = Library(path), 40, threading.Barrier(2)
    inputs = [DATA, DATA[::-1] * np.float32(3)]
    xs = [to_gpu(each) for each in inputs]
    outs = [to_gpu(UNWRITTEN.repeat(rounds)) for _ in inputs]
    streams = [create("cuStreamCreate", 1) for _ in inputs]  # CU_STREAM_NON_BLOCKING

    def enqueue(x, out, stream):
        start.wait(60)
        for i in range(rounds):
            status = library.sum(x, out + 4 * i, (DATA.size - i,), stream=stream)
            assert status == OK, library.error()

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(enqueue, xs, outs, streams))
    for data, out, stream in zip(inputs, outs, streams, strict=True):
        assert read(out, rounds) == [samebits.sum(data[: data.size - i]) for i in range(rounds)]
        cuda("cuStreamDestroy_v2", c_void_p(stream))


def enqueue_long_work(library, x, out):
    """Each call reads 16 GiB, and adds up to 256 times the sum of DATA."""
    for _ in range(20):
        assert library.sum(x, out, (256, DATA.size), (0, 1)) == OK, library.error()
    assert driver.cuStreamQuery(None) == CUDA_NOT_READY


def test_work_in_flight_outlasts_dlclose_and_the_library_loads_again(to_gpu, path):
    library, x, out, later = Library(path), to_gpu(DATA), to_gpu(UNWRITTEN), to_gpu(UNWRITTEN)
    enqueue_long_work(library, x, out)
    library.close()
    library = Library(path)
    assert library.sum(x, later) == OK, library.error()
    assert read(out) + read(later) == [256 * samebits.sum(DATA), samebits.sum(DATA)]


def test_exit_with_work_in_flight_is_quiet():
    child = subprocess.run(
        [sys.executable, __file__], capture_output=True, text=True, timeout=60, check=False
    )
    assert (child.returncode, child.stdout, child.stderr) == (42, "", "")


def exit_with_work_in_flight():
    enter_gpu()
    x, out = (create("cuMemAlloc_v2", c_size_t(size)) for size in (DATA.nbytes, 4))
    write(x, DATA)
    enqueue_long_work(Library(samebits.library_path()), x, out)
    ctypes.CDLL(None).exit(42)  # Python's own exit would give the work time to end.


if __name__ == "__main__":
    exit_with_work_in_flight()
