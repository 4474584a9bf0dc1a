"""A host's next kernel may ask to start early, and read our result before it waits, as XLA's do."""

from ctypes import Structure, addressof, byref, c_uint, c_uint64, c_void_p

import numpy as np
import pytest
import samebits
from gpu_faults_test import cuda

cupy = pytest.importorskip("cupy")

KERNELS = r"""
extern "C" __global__ void dawdle() {
    for (long long start = clock64(); clock64() - start < 10000000;) {}
}

extern "C" __global__ void read_at_once(volatile int *result, int *seen) {
    *seen = *result;
    asm volatile("griddepcontrol.wait;" ::: "memory");
}
"""
PROGRAMMATIC_STREAM_SERIALIZATION = 6


class LaunchConfig(Structure):
    _fields_ = (
        ("grid_and_block", c_uint * 6),
        ("shared_bytes", c_uint),
        ("stream", c_void_p),
        ("attributes", c_void_p),
        ("attribute_count", c_uint),
    )


def launch_early(kernel, stream, *arrays):
    attribute = (c_uint64 * 9)(PROGRAMMATIC_STREAM_SERIALIZATION, 1)
    config = LaunchConfig((1,) * 6, 0, stream.ptr, addressof(attribute), 1)
    pointers = [c_void_p(array.data.ptr) for array in arrays]
    arguments = (c_void_p * len(pointers))(*map(addressof, pointers))
    cuda("cuLaunchKernelEx", byref(config), c_void_p(kernel.kernel.ptr), arguments, None)


@pytest.mark.parametrize(
    ("op", "shape", "arguments"),
    [
        ("sum", (64, 8), (1,)),
        ("sum", (64, 4096), (1,)),
        ("sum", (4096, 64), (0,)),
        ("sum", (1, 1 << 24), (1,)),
        ("max", (1, 1 << 24), (1,)),
        ("logsumexp", (1, 1 << 16), (1,)),
        ("maximum", (4096,), (2,)),
    ],
)
def test_the_result_is_written_before_the_next_kernel_starts(op, shape, arguments):
    if int(cupy.cuda.Device().compute_capability) < 90:
        pytest.skip("kernels of one stream overlap only from sm_90 on")
    module, function = cupy.RawModule(code=KERNELS), getattr(samebits, op)
    dawdle, read_at_once = map(module.get_function, ("dawdle", "read_at_once"))
    wanted = function(np.ones(shape, np.float32), *arguments)
    with cupy.cuda.Stream() as stream:
        x, seen = cupy.ones(shape, np.float32), cupy.zeros(1, np.float32)
        for _ in range(20):
            out = cupy.zeros(wanted.shape, np.float32)
            dawdle((1,), (1,), ())  # Meanwhile, the next two are enqueued.
            function(x, *arguments, out=out)
            launch_early(read_at_once, stream, out[-1:], seen)
            assert seen.item() == wanted[-1]
