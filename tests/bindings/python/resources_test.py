"""Memory and the GIL."""

import subprocess
import sys
import threading

import numpy as np
import pytest
import samebits

PEAK_GROWTH = """
import resource, numpy as np, samebits
{setup}
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
{work}
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""
# A child starts with its parent's peak, so a small shell stands between the two.
FRESH_PYTHON = ["sh", "-c", '"$@"; exit', "sh", sys.executable]

CALLS = """
import torch
x, t = np.ones((4, 8), "f4"), torch.ones(4, 8)
def rounds(count):
    for i in range(count):
        samebits.max(x), samebits.sum(x, (0,), dtype="f8"), samebits.argmax(t, 1)
        if i % 5 == 0:
            samebits.max([1.0, 2.0]), samebits.minmax(x), samebits.clip(x, 0, 2**70)
            samebits.fold("sum", 2**70, "1", initial=2**70)
        if i % 20 == 0:
            samebits.matmul(x, x.T), samebits.vecdot(x, x), samebits.exp(x), samebits.softmax(x)
            samebits.grouped("sum", x, [0, 1] * 4), samebits.rolling("max", x, 2, min_count=2)
            samebits.running("sum", x, start=samebits.partial("sum", x, axis=-1))
        for bad in ({"axis": 2}, {"keepdims": 2**70}):
            try:
                samebits.max(x, **bad)
            except (TypeError, ValueError):
                pass
rounds(1000)
"""

# Each header has a right checksum, and is followed by one word.
HEADERS_IN_256_MIB = r"""
import pathlib, resource, zlib, numpy, samebits

def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)

def read_max(*shape, body_size=None):
    body = b"\3max\4int8\4int8" + b"".join(map(number, (0, 1, len(shape), *shape, 0)))
    data = b"SBST\1" + number(body_size or len(body)) + body
    try:
        print(samebits.State.from_bytes(data + zlib.crc32(data).to_bytes(4, "little")).tensor.shape)
    except ValueError as error:
        print(error)

used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (256 << 20),) * 2)
read_max(1, 1)
read_max(1 << 26, 1), read_max(1, 1 << 26), read_max(1 << 13, 1 << 13, 1), read_max(1 << 42, 1)
read_max(1, 1, body_size=1 << 30)
"""

# CPython's test hook fails one of the interpreter's allocations.
EACH_ALLOCATION_FAILS = """
import _testcapi, numpy, samebits

x = numpy.arange(12.0).reshape(3, 4)
single, labels = x.astype("float32"), numpy.array([0, 1, 1, 0])
state = samebits.partial("sum", x)
calls = [
    lambda: samebits.sum(x, (0, 1), where=x > 2, initial=0.5, dtype="float32"),
    lambda: samebits.minmax(x, 1),
    lambda: samebits.clip(x, 1, 2.5),
    lambda: samebits.vecdot(x, x),
    lambda: samebits.matmul(x, x.T, bias=x[:, 0]),
    lambda: samebits.exp(single),
    lambda: samebits.layer_norm(single, weight=single[0]),
    lambda: samebits.grouped("sum", x, labels),
    lambda: samebits.running("sum", x, start=samebits.partial("sum", x, axis=-1)),
    lambda: samebits.rolling("mean", x, 2, min_count=2),
    lambda: samebits.fold("minmax", *range(1000, 1010), 0.5),
    lambda: samebits.finish(samebits.merge(state, samebits.partial("sum", x))),
    lambda: samebits.State.from_bytes(state.to_bytes()).to_bytes(),
    lambda: samebits.describe("sum"),
    samebits.devices,
]
for call in calls:
    wanted, refused = repr(call()), []
    for number in range(400):
        _testcapi.set_nomemory(number, number + 1)
        try:
            got = call()
        except MemoryError:
            got = None
        finally:
            _testcapi.remove_mem_hooks()
        refused += [number] * (got is None)
        assert repr(call() if got is None else got) == wanted
    assert refused and max(refused) < 300, refused
"""


def peak_growth_kib(setup, work):
    code = PEAK_GROWTH.format(setup=setup, work=work)
    return int(subprocess.check_output([*FRESH_PYTHON, "-c", code]))


def test_a_transposed_gibibyte_is_not_copied():
    setup = "x = np.ones((1 << 14, 1 << 14), 'f4').T"
    work = "for axis in (None, 0, 1): samebits.max(x, axis), samebits.sum(x, axis)"
    assert peak_growth_kib(setup, work) < 16 * 1024


def test_a_million_calls_leak_nothing():
    assert peak_growth_kib(CALLS, "rounds(200_000)") < 1024


def test_a_state_that_claims_more_than_it_holds_is_refused_in_little_memory():
    output = subprocess.check_output([sys.executable, "-c", HEADERS_IN_256_MIB], text=True)
    honest, *too_many_words, too_long = output.splitlines()
    assert honest == "(1, 1)"
    assert ["more words than follow" in line for line in too_many_words] == [True] * 4
    assert "truncated" in too_long


def test_each_allocation_of_the_extension_may_fail():
    pytest.importorskip("_testcapi")
    subprocess.run([sys.executable, "-c", EACH_ALLOCATION_FAILS], check=True)


def test_other_threads_run_during_a_large_call():
    x, may_run, ran = np.ones(1 << 24, "f4"), threading.Event(), []
    samebits.sum(x)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Threads now switch only where the GIL is given up.
    try:
        other = threading.Thread(target=lambda: ran.append(may_run.wait()))
        other.start()
        may_run.set()
        ran_during_a_call = any(samebits.sum(x) and ran for _ in range(1000))
        other.join()
    finally:
        sys.setswitchinterval(interval)
    assert ran_during_a_call
