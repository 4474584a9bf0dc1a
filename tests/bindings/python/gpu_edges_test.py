"""A kernel must not touch a byte outside a tensor. Here that byte is on an unmapped GPU page."""

import functools
import subprocess
import sys
from ctypes import c_int32, c_size_t, c_uint64, c_void_p

import numpy as np
import pytest
import samebits
from gpu_faults_test import create, cuda

cupy = pytest.importorskip("cupy")

ROOM_BYTES = 64 << 20
PINNED, ON_DEVICE, READ_AND_WRITE = 1, 1, 3
# Every tail of two 32-byte reads, and of a warp's, a block's and a split slice's last.
LENGTHS = [*range(1, 67), 127, 129, 255, 257, 1023, 1025, 4097, 65_537, (1 << 20) + 3]
LAYOUTS = [((length,), 0) for length in LENGTHS]
LAYOUTS += [(shape, axis) for n in LENGTHS for shape in ((n, 3), (5, n)) for axis in (0, 1)]
ROWS = [samebits.describe(op) for op in samebits.ops()]
REDUCTIONS = [row["name"] for row in ROWS if row["kind"] == "reduction"]
BINARY_REDUCTIONS = [row["name"] for row in ROWS if row["kind"] == "binary_reduction"]
FUNCTIONS = [row["name"] for row in ROWS if row["kind"] == "function"]
TYPES = ["int8", "float16", "float32", "float64"]


@functools.cache
def room(role):
    """Memory with as much unmapped before it and after it."""
    cupy.zeros(1)  # This makes the GPU's context current.
    size, none = c_size_t(ROOM_BYTES), c_uint64(0)
    start = create("cuMemAddressReserve", c_size_t(3 * ROOM_BYTES), none, none, none) + ROOM_BYTES
    handle = create("cuMemCreate", size, (c_int32 * 8)(PINNED, 0, ON_DEVICE, 0), none)
    cuda("cuMemMap", c_void_p(start), size, none, c_void_p(handle), none)
    access = (c_int32 * 3)(ON_DEVICE, 0, READ_AND_WRITE)
    cuda("cuMemSetAccess", c_void_p(start), size, access, c_size_t(1))
    return cupy.cuda.UnownedMemory(start, ROOM_BYTES, None, 0)


def view(role, offset, like):
    return cupy.ndarray(like.shape, like.dtype, cupy.cuda.MemoryPointer(room(role), offset))


def at_edge(role, array, at_end):
    placed = view(role, ROOM_BYTES - array.nbytes if at_end else 0, array)
    placed.set(array)
    return placed


def assert_same_at_edge(function, wanted, at_end):
    arrays = [np.asarray(each) for each in (wanted if isinstance(wanted, tuple) else [wanted])]
    outs = [at_edge(f"out {i}", np.ones_like(each), at_end) for i, each in enumerate(arrays)]
    function(out=tuple(outs) if len(outs) > 1 else outs[0])
    assert [each.get().tobytes() for each in outs] == [each.tobytes() for each in arrays], function


@functools.cache
def numbers(dtype):
    return np.random.default_rng(0).uniform(-3, 3, 5 * max(LENGTHS)).astype(dtype)


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("dtype", TYPES)
def test_reductions(dtype, at_end):
    ops = [op for op in REDUCTIONS if dtype in samebits.describe(op)["dtypes"]]
    for shape, axis in LAYOUTS:
        x = numbers(dtype)[: np.prod(shape)].reshape(shape)
        placed = at_edge("x", x, at_end)
        mask = np.flip(x > -2).copy()
        placed_mask = at_edge("where", mask, at_end)
        for op in ops:
            function = getattr(samebits, op)
            call = functools.partial(function, placed, axis)
            assert_same_at_edge(call, function(x, axis), at_end)
        for function in (samebits.sum, samebits.count_nonzero, samebits.logsumexp):
            call = functools.partial(function, placed, axis, where=placed_mask)
            assert_same_at_edge(call, function(x, axis, where=mask), at_end)


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("dtype", TYPES)
def test_elementwise_ops(dtype, at_end):
    for length in LENGTHS:
        x, y = numbers(dtype)[:length], numbers(dtype)[-length:]
        call = functools.partial(samebits.fmax, at_edge("x", x, at_end), at_edge("y", y, at_end))
        assert_same_at_edge(call, samebits.fmax(x, y), at_end)


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("op", FUNCTIONS)
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_functions(op, dtype, at_end):
    function, others = getattr(samebits, op), [2.5] * (len(samebits.describe(op)["inputs"]) - 1)
    for length in LENGTHS:
        x = numbers(dtype)[:length]
        call = functools.partial(function, at_edge("x", x, at_end), *others)
        assert_same_at_edge(call, function(x, *others), at_end)


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("op", BINARY_REDUCTIONS)
@pytest.mark.parametrize(
    "types", [*zip(TYPES, TYPES, strict=True), ("float32", "int8"), ("float16", "float64")]
)
def test_reductions_of_two_inputs(op, types, at_end):
    function = getattr(samebits, op)
    for shape, axis in LAYOUTS:
        x = numbers(types[0])[: np.prod(shape)].reshape(shape)
        mask = np.flip(x > -2).copy()
        placed, placed_mask = at_edge("x", x, at_end), at_edge("where", mask, at_end)
        whole, vector = (
            numbers(types[1])[-x.size :].reshape(shape),
            numbers(types[1])[: shape[axis]],
        )
        for y in (whole, vector):
            call = functools.partial(function, placed, at_edge("y", y, at_end), axis)
            assert_same_at_edge(call, function(x, y, axis), at_end)
            masked_call = functools.partial(call, where=placed_mask)
            assert_same_at_edge(masked_call, function(x, y, axis, where=mask), at_end)


@pytest.mark.parametrize("offset", [-1, ROOM_BYTES])
def test_a_read_past_the_edge_does_fault(offset):
    command = [sys.executable, __file__, str(offset)]
    child = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert "illegal memory access" in child.stderr


if __name__ == "__main__":
    print(view("x", int(sys.argv[1]), np.zeros(1, "int8")) + 1)
