"""PyTorch, CuPy and JAX on a GPU. Each answer is held to the CPU's bits."""

import itertools
import pickle

import numpy as np
import pytest
import samebits

if not any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices()):
    pytest.skip("no GPU", allow_module_level=True)

DATA = np.random.default_rng(0).standard_normal((6, 1 << 18)).astype(np.float32)
MASK = DATA[0] > 0
ROWS = [samebits.describe(op) for op in samebits.ops()]
REDUCTIONS = [row["name"] for row in ROWS if row["kind"] == "reduction"]
BINARY_REDUCTIONS = [row["name"] for row in ROWS if row["kind"] == "binary_reduction"]
FUNCTIONS = [row["name"] for row in ROWS if row["kind"] == "function"]
BUSY_CYCLES = 200_000_000


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def jax(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return pytest.importorskip("jax")


def assert_matches_cpu(x, to_numpy):
    for op in REDUCTIONS:
        function = getattr(samebits, op)
        for axis in (None, 0, 1):
            got, wanted = function(x, axis), function(DATA, axis)
            pairs = zip(got, wanted, strict=True) if isinstance(got, tuple) else [(got, wanted)]
            for result, reference in pairs:
                assert type(result) is type(x) and result.device == x.device
                np.testing.assert_array_equal(to_numpy(result), reference)


CALLS = {
    "where": lambda x, mask: samebits.sum(x, 1, where=mask),
    "where and initial": lambda x, mask: samebits.max(x, 0, where=mask, initial=-1),
    "where on an index": lambda x, mask: samebits.argmin(x, 0, where=mask, last=True),
    "ddof and dtype": lambda x, mask: samebits.var(x, 1, ddof=1, dtype="float16"),
    "broadcast": lambda x, mask: samebits.fmin(x, x[0]),
    "number first": lambda x, mask: samebits.maximum(0, x),
    "bounds": lambda x, mask: samebits.clip(x, -0.5, np.float32(1)),
    "one bound": lambda x, mask: samebits.clip(x, max=x[1]),
}
for name in FUNCTIONS:
    op, others = getattr(samebits, name), [2.5] * (len(samebits.describe(name)["inputs"]) - 1)
    CALLS[name] = lambda x, mask, f=op, others=others: f(x, *others)
for name in BINARY_REDUCTIONS:
    op = getattr(samebits, name)
    CALLS |= {
        name: lambda x, mask, f=op: f(x, x[0]),
        f"{name} of all": lambda x, mask, f=op: f(x, x, None),
        f"{name} along axis 0": lambda x, mask, f=op: f(x[:, 0], x, 0, where=mask),
        f"{name} of two types": lambda x, mask, f=op: f(mask, x, -1, keepdims=True),
    }


def assert_arguments_match_cpu(to_gpu, to_numpy):
    x, mask = to_gpu(DATA), to_gpu(MASK)
    for name, call in CALLS.items():
        got = call(x, mask)
        assert type(got) is type(x) and got.device == x.device, name
        np.testing.assert_array_equal(to_numpy(got), call(DATA, MASK), name)


def assert_out_matches_cpu(to_gpu, to_numpy):
    def write(x, totals, low, high):
        samebits.sum(x, 1, out=totals, accumulate=True)
        samebits.minmax(x, 1, out=(low, high), accumulate=True)
        samebits.vecdot(x, x[0], out=totals, accumulate=True)
        samebits.clip(x, 0, 1, out=x)
        samebits.exp(x, out=x)

    old = np.array([np.nan, -9, 9, 0, 1, 2], np.float32)
    on_cpu = [DATA.copy(), old.copy(), old.copy(), old.copy()]
    on_gpu = [to_gpu(each) for each in on_cpu]
    write(*on_cpu)
    write(*on_gpu)
    for got, wanted in zip(on_gpu, on_cpu, strict=True):
        np.testing.assert_array_equal(to_numpy(got), wanted)


def test_torch(torch):
    to_gpu, to_numpy = lambda x: torch.tensor(x).cuda(), lambda x: x.cpu().numpy()
    assert_matches_cpu(to_gpu(DATA), to_numpy)
    assert_arguments_match_cpu(to_gpu, to_numpy)
    assert_out_matches_cpu(to_gpu, to_numpy)


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2"])
def test_torch_float8(torch, dtype):
    x = torch.tensor(DATA).to(getattr(torch, dtype))
    for call in (lambda x: samebits.absmax(x, 0), samebits.std, lambda x: samebits.clip(x, 0)):
        got, wanted = call(x.cuda()).cpu(), call(x)
        assert got.dtype == wanted.dtype and torch.equal(got.float(), wanted.float())


def test_torch_number_on_the_cpu_beside_a_gpu_tensor(torch):
    x, one = torch.arange(3.0, device="cuda"), torch.tensor(1.0)
    for got in (samebits.maximum(x, one), samebits.maximum(one, x)):
        assert got.is_cuda and got.tolist() == [1, 1, 2]
    assert samebits.sum(x, initial=one).item() == 4


def test_cupy(cupy):
    assert_matches_cpu(cupy.asarray(DATA), cupy.asnumpy)
    assert_arguments_match_cpu(cupy.asarray, cupy.asnumpy)
    assert_out_matches_cpu(cupy.asarray, cupy.asnumpy)


def test_jax(jax):
    x = jax.device_put(DATA, jax.devices("gpu")[0])
    assert_matches_cpu(x, np.asarray)
    assert_arguments_match_cpu(lambda each: jax.device_put(each, x.device), np.asarray)
    results = [samebits.max(x), samebits.min(x), jax.numpy.zeros((), "float32", device=x.device)]
    assert [float(result) for result in results] == [DATA.max(), DATA.min(), 0]


def test_jax_result_is_not_read_before_a_slow_kernel_ends(jax):
    hard = np.tile(np.float32([2.0**100, 1, -(2.0**100), 0]), 1 << 25)
    x = jax.device_put(hard, jax.devices("gpu")[0])
    assert [float(samebits.sum(x)) for _ in range(8)] == [1 << 25] * 8


@pytest.mark.parametrize("with_out", [False, True])
def test_torch_side_stream_is_followed_and_not_awaited(torch, with_out):
    x, side = torch.zeros(1 << 20, device="cuda"), torch.cuda.Stream()
    out = torch.empty((), device="cuda") if with_out else None
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        samebits.sum(x.fill_(0), out=out)  # Loading a kernel may wait for the device.
        torch.cuda._sleep(BUSY_CYCLES)
        total = samebits.sum(x.fill_(2), out=out)
        assert not side.query()
        assert total.item() == 2 << 20


@pytest.mark.parametrize("with_out", [False, True])
def test_torch_graph_replays_on_new_values(torch, with_out):
    x, graph = torch.zeros(1 << 22, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        total = samebits.sum(x, out=torch.empty((), device="cuda") if with_out else None)
        index = samebits.argmax(x)
        dot = samebits.vecdot(x, samebits.exp(x - x))
    for value in (1, 3):
        x.fill_(value)
        x[value] += 1
        graph.replay()
        assert (total.item(), index.item()) == ((value << 22) + 1, value)
        assert dot.item() == total.item()


def test_an_overlapped_launch_still_waits_for_another_streams_event(torch):
    x, out = torch.zeros(64, device="cuda"), torch.empty((), device="cuda")
    ours, other = torch.cuda.Stream(), torch.cuda.Stream()
    torch.cuda.synchronize()
    for value in range(1, 6):
        with torch.cuda.stream(other):
            torch.cuda._sleep(BUSY_CYCLES // 10)
            x.fill_(value)
        with torch.cuda.stream(ours):
            samebits.max(x, out=out)
            ours.wait_stream(other)
            assert samebits.max(x, out=out).item() == value


def test_torch_result_belongs_to_the_caching_allocator(torch):
    x = torch.ones(4, 1 << 16, device="cuda")
    samebits.sum(x, 0)
    before = torch.cuda.memory_allocated()
    result = samebits.sum(x, 0)
    assert torch.cuda.memory_allocated() - before >= result.nbytes
    result.record_stream(torch.cuda.Stream())
    assert result.resize_(1 << 17)[0] == 4


def test_torch_result_is_on_the_input_gpu(torch):
    x = torch.ones(4, 8, device=torch.cuda.device_count() - 1)
    for result in (samebits.sum(x, 1), samebits.sum(x, 1)):
        assert result.device == x.device and result.tolist() == [8] * 4


def test_torch_devices_do_not_mix(torch):
    with pytest.raises(ValueError, match="out is on cpu"):
        samebits.max(torch.ones(3, device="cuda"), out=torch.empty(()))
    with pytest.raises(ValueError, match="where is on cpu"):
        samebits.sum(torch.ones(2, device="cuda"), where=[True, False])
    with pytest.raises(ValueError, match="x2 is on cpu"):
        samebits.vecdot(torch.ones(2, device="cuda"), torch.ones(2))
    assert samebits.max(torch.arange(3.0).pin_memory()) == 2


def test_cupy_reversed_view(cupy):
    got = samebits.argmax(cupy.asarray(DATA)[::-1, ::-2], 1)
    np.testing.assert_array_equal(got.get(), DATA[::-1, ::-2].argmax(1))


def test_cupy_calls_stay_in_c(cupy, monkeypatch):
    wide = np.random.default_rng(0).standard_normal(
        (2, 1 << 22), np.float32
    )  # It needs a workspace.
    x, out = cupy.asarray(wide), cupy.empty(2, "float32")
    assert samebits.sum(x, 1, out=cupy.empty(2, "float64")).tolist() == (
        samebits.sum(wide, 1, dtype="float64").tolist()
    )
    wanted = samebits.sum(wide, 1).tolist()
    monkeypatch.delattr("samebits._general.call")
    assert samebits.sum(x, 1).tolist() == samebits.sum(x, 1, out=out).tolist() == wanted
    assert samebits.argmax(x[:, ::-3]).item() == wide[:, ::-3].argmax()


def test_cupy_side_stream_and_graph(cupy):
    with cupy.cuda.Stream(non_blocking=True) as side:
        x = cupy.zeros(1 << 22, "float32")
        side.begin_capture()
        total = samebits.sum(x)
        graph = side.end_capture()
        x.fill(2)
        graph.launch(side)
        assert total.item() == 2 << 22


STATE_OPS = [op for op in REDUCTIONS if "prod" not in op]


def assert_state_finishes_to(state, wanted, like, to_numpy):
    got = samebits.finish(state)
    pairs = zip(got, wanted, strict=True) if isinstance(got, tuple) else [(got, wanted)]
    for result, reference in pairs:
        assert type(result) is type(like) and result.device == like.device, state
        np.testing.assert_array_equal(to_numpy(result), reference, repr(state))


def assert_states_match_cpu(to_gpu, to_numpy):
    data, cut = np.ascontiguousarray(DATA[:, :50_000]), 20_001
    left, right, nothing = (to_gpu(each.copy()) for each in np.split(data, [cut, 50_000], 1))
    for op, axis in itertools.product(STATE_OPS, (1, None)):
        wanted = getattr(samebits, op)(data, axis)
        a = samebits.partial(op, left, axis, shape=data.shape)
        b = samebits.partial(op, right, axis, cut, shape=data.shape)
        empty = samebits.partial(op, nothing, axis)
        on_cpu = samebits.partial(op, data[:, cut:], axis, cut, shape=data.shape)
        assert type(a.tensor) is type(left) and a.tensor.device == left.device
        assert to_numpy(a.tensor).dtype == np.int64 and "on cuda:" in repr(a)
        for other in (b, on_cpu, pickle.loads(pickle.dumps(b))):
            merged = samebits.merge(samebits.merge(empty, a), other)
            assert_state_finishes_to(merged, wanted, left, to_numpy)
        np.testing.assert_array_equal(samebits.finish(samebits.merge(on_cpu, a)), wanted, op)
    weights = (data[1] * 100).astype("int16")
    for op in BINARY_REDUCTIONS:
        wanted = getattr(samebits, op)(data, weights, 1)
        a = samebits.partial(op, (left, to_gpu(weights[:cut])), 1)
        b = samebits.partial(op, (right, to_gpu(weights[cut:])), 1)
        on_cpu = samebits.partial(op, (data[:, cut:], weights[cut:]), 1)
        for other in (b, on_cpu, pickle.loads(pickle.dumps(b))):
            assert_state_finishes_to(samebits.merge(a, other), wanted, left, to_numpy)
    mask = data[0] > 0
    for op, first, last in [
        ("max", {}, {"initial": -1}),
        ("argmin", {"last": True}, {}),
        ("var", {"dtype": "float16", "keepdims": True}, {"ddof": 1}),
    ]:
        state = samebits.partial(op, to_gpu(data), 0, where=to_gpu(mask), **first)
        wanted = getattr(samebits, op)(data, 0, where=mask, **first, **last)
        np.testing.assert_array_equal(to_numpy(samebits.finish(state, **last)), wanted, op)


def test_torch_states(torch):
    assert_states_match_cpu(lambda x: torch.tensor(x).cuda(), lambda x: x.cpu().numpy())


def test_cupy_states(cupy):
    assert_states_match_cpu(cupy.asarray, cupy.asnumpy)


def test_jax_states(jax):
    assert_states_match_cpu(lambda x: jax.device_put(x, jax.devices("gpu")[0]), np.asarray)


def test_states_of_two_frameworks_merge(torch, cupy):
    x, y = torch.tensor(DATA[:2]).cuda(), cupy.asarray(DATA[2:])
    a, b = samebits.partial("sum", x), samebits.partial("sum", y)
    assert_state_finishes_to(samebits.merge(a, b), samebits.sum(DATA), x, lambda x: x.item())
    assert_state_finishes_to(samebits.merge(b, a), samebits.sum(DATA), y, cupy.asnumpy)


def test_torch_states_follow_a_side_stream_and_do_not_await_it(torch):
    x, side = torch.zeros(1 << 20, device="cuda"), torch.cuda.Stream()
    out = torch.zeros((), device="cuda")

    def add_twice(value):
        state = samebits.partial("sum", x.fill_(value))
        samebits.finish(samebits.merge(state, state), out=out, accumulate=True)

    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        add_twice(1)  # Loading a kernel may wait for the device.
        torch.cuda._sleep(BUSY_CYCLES)
        add_twice(2)
        assert not side.query()
        assert out.item() == 6 << 20
