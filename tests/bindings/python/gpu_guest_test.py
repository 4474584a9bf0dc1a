"""The library beside a host's streams, captures and forks, and on a part of a GPU."""

import ctypes
import subprocess
import sys
import textwrap
import threading
from ctypes import byref, c_uint, c_void_p
from pathlib import Path

import numpy as np
import pytest
import samebits

if not any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices()):
    pytest.skip("no GPU", allow_module_level=True)

import cupy
import torch
from gpu_faults_test import OK, Library, create, cuda

BUSY_CYCLES = 300_000_000
# So long that its sum needs a workspace.
SPLIT = 1 << 24
# Its sum takes the exact path, and so lasts for milliseconds.
SLOW = np.tile(np.float32([2.0**100, 1, -(2.0**100), 0]), 1 << 24)
SLOW_SUM = 1 << 24


class Namespace:
    float32, int64 = cupy.float32, cupy.int64

    def empty(self, shape, dtype, device):
        return Plain(cupy.full(shape, -1, dtype))


class Plain:
    """A DLPack producer that does not say which stream it works on."""

    device = 0

    def __init__(self, array):
        self.array, self.shape = array, array.shape

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __array_namespace__(self):
        return Namespace()


def in_stages(x):
    state = samebits.partial("sum", x)
    return samebits.finish(samebits.merge(state, samebits.partial("sum", Plain(x.array[:0]))))


@pytest.mark.parametrize("total", [samebits.sum, in_stages])
def test_a_plain_producers_own_stream_finds_the_result_written(total):
    with cupy.cuda.Stream(non_blocking=True):
        x = Plain(cupy.asarray(SLOW))
        assert [float(total(x).array.get()) for _ in range(10)] == [SLOW_SUM] * 10


@pytest.mark.parametrize("wrap", [Plain, lambda array: array])
def test_another_frameworks_stream_finds_its_out_written_and_its_mask_read(wrap):
    x = torch.from_numpy(SLOW).cuda()
    with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True):
        for _ in range(5):
            out, mask = cupy.full((), -1, "float32"), cupy.ones(SLOW.size, bool)
            samebits.sum(x, out=wrap(out))
            assert out.get() == SLOW_SUM
            total = samebits.sum(x, where=wrap(mask))
            mask.fill(False)
            assert total.item() == SLOW_SUM


def test_a_plain_producers_out_does_not_ruin_the_callers_own_capture():
    x, out = torch.ones(SPLIT, device="cuda"), torch.zeros((), device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        samebits.sum(x, out=Plain(out))
    graph.replay()
    assert out.item() == SPLIT


def test_a_plain_producer_is_served_from_a_thread_without_a_context():
    x, totals = Plain(cupy.asarray(SLOW)), []
    thread = threading.Thread(target=lambda: totals.append(samebits.sum(x).array.get()))
    thread.start()
    thread.join()
    assert totals == [SLOW_SUM]


@pytest.fixture(params=["with pools", "without pools"])
def library(request, tmp_path):
    """A fresh copy. Without pools, it opens a driver that denies having them."""
    code = Path(samebits.library_path()).read_bytes()
    if request.param == "without pools":
        source, driver = Path(__file__).with_name("programs") / "poolless.c", tmp_path / "driver.so"
        flags = ["-shared", "-fPIC", "-Wl,-soname,libless.so.1,--no-as-needed"]
        maps = Path("/proc/self/maps").read_text().split()
        real = next(word for word in maps if "/libcuda.so" in word)
        subprocess.run(["cc", *flags, source, real, "-o", driver], check=True)
        ctypes.CDLL(str(driver))
        assert b"libcuda.so.1" in code
        code = code.replace(b"libcuda.so.1", b"libless.so.1")
    (tmp_path / "library.so").write_bytes(code)
    return Library(tmp_path / "library.so")


def enqueue_sum(library, x, out, stream):
    status = library.sum(x.data_ptr(), out.data_ptr(), tuple(x.shape), stream=stream.cuda_stream)
    assert status == OK, library.error()


@pytest.mark.parametrize("is_first", [True, False])
def test_a_call_without_a_workspace_spares_another_threads_capture(library, is_first):
    x, outs = torch.ones(SPLIT, device="cuda"), torch.zeros(3, device="cuda")
    counter, mine, graph = (
        torch.zeros(8, device="cuda"),
        torch.cuda.Stream(),
        torch.cuda.CUDAGraph(),
    )
    counter.add_(0)
    torch.cuda.synchronize()
    if not is_first:
        enqueue_sum(library, x[: SPLIT // 2], outs[0], mine)
        torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        for out in outs:
            counter.add_(1)
            thread = threading.Thread(target=enqueue_sum, args=(library, x, out, mine))
            thread.start()
            thread.join()
    graph.replay()
    torch.cuda.synchronize()
    assert (outs.tolist(), counter.tolist()) == ([SPLIT] * 3, [3] * 8)


def test_workspaces_are_not_shared_by_streams_or_graphs_and_never_awaited(library):
    streams, graph = [torch.cuda.Stream() for _ in range(3)], torch.cuda.CUDAGraph()
    xs = [torch.full((SPLIT,), i + 1.0, device="cuda") for i in range(3)]
    outs = torch.zeros(3, 20, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=streams[2]):
        for out in outs[2]:
            enqueue_sum(library, xs[2], out, streams[2])
    for stream in streams:
        with torch.cuda.stream(stream):
            torch.cuda._sleep(BUSY_CYCLES)
    with torch.cuda.stream(streams[2]):
        graph.replay()
    for column in range(20):
        for i in range(2):
            enqueue_sum(library, xs[i], outs[i, column], streams[i])
    assert not streams[0].query()
    torch.cuda.synchronize()
    assert outs.tolist() == [[(i + 1) * SPLIT] * 20 for i in range(3)]


def green_stream(multiprocessors, flags, *, take_the_rest):
    whole, part, rest = (ctypes.create_string_buffer(1024) for _ in range(3))
    cuda("cuDeviceGetDevResource", 0, whole, 1)
    cuda("cuDevSmResourceSplitByCount", part, byref(c_uint(1)), whole, rest, flags, multiprocessors)
    description = create("cuDevResourceGenerateDesc", rest if take_the_rest else part, 1)
    green = create("cuGreenCtxCreate", c_void_p(description), 0, 1)
    return create("cuGreenCtxStreamCreate", c_void_p(green), 1, 0)


# Flag 1 splits without regard to the groups of multiprocessors that a cluster needs.
@pytest.mark.parametrize(
    ("multiprocessors", "flags", "rest"),
    [(8, 0, False), (2, 1, False), (16, 1, False), (72, 0, True)],
)
def test_a_green_context_runs_every_size(library, multiprocessors, flags, rest):
    x, out = torch.ones(SPLIT, device="cuda"), torch.zeros((), device="cuda")
    if multiprocessors >= torch.cuda.get_device_properties(0).multi_processor_count:
        multiprocessors = 8
    stream = torch.cuda.ExternalStream(green_stream(multiprocessors, flags, take_the_rest=rest))
    for length in (1024, 1 << 14, 1 << 15, 1 << 16, 1 << 18, 1 << 19, SPLIT):
        torch.cuda.synchronize()
        enqueue_sum(library, x[:length], out, stream)
        stream.synchronize()
        assert out.item() == length


def run_fresh(program):
    child = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)],
        capture_output=True,
        text=True,
        check=False,
    )
    assert child.returncode == 0, child.stderr
    return child.stdout


def test_no_call_waits_for_running_kernels_after_preload():
    run_fresh(f"""
        import torch, samebits
        x = torch.ones(1 << 22, device="cuda")
        xs, side = [x, x[:4096], x[:65536].half(), x.double().view(-1, 64)], torch.cuda.Stream()
        samebits.preload(x.device)
        with torch.cuda.stream(side):
            torch.cuda._sleep({BUSY_CYCLES * 20})
        for x in xs:
            for op in ("max", "sum", "var", "argmax", "logsumexp", "prod"):
                getattr(samebits, op)(x, 0)
                assert not side.query(), (op, x.shape)
            state = samebits.partial("var", x)
            samebits.finish(samebits.merge(state, state))
            samebits.clip(x, 0, 1)
            assert not side.query(), x.shape
    """)


def test_a_child_forked_after_devices_is_told_why_it_has_no_gpu():
    said = run_fresh("""
        import os, samebits
        def try_in_child():
            if os.fork() == 0:
                try:
                    print(samebits.preload(0, "max"), flush=True)
                except RuntimeError as error:
                    print(error, flush=True)
                os._exit(0)
            os.wait()
        try_in_child()
        samebits.devices()
        try_in_child()
    """)
    before, after = said.splitlines()
    assert before == "None"
    assert "forked" in after and "spawn" in after
