"""grouped, running and rolling on a GPU, in each framework. Answers are held to the CPU's bits."""

import numpy as np
import pytest
import samebits

if not any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices()):
    pytest.skip("no GPU", allow_module_level=True)

import torch

COUNT = 1000
CALLS = {
    "grouped": lambda op, x, labels, **k: samebits.grouped(op, x, labels, COUNT, **k),
    "running": lambda op, x, labels, **k: samebits.running(op, x, **k),
    "rolling": lambda op, x, labels, **k: samebits.rolling(op, x, 77, **k),
}
EACH_CALL = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def arrays(shape, axis=-1, seed=0):
    """An input and its labels, on the CPU. Some labels belong to no group."""
    generator = torch.Generator().manual_seed(seed)
    labels = torch.randint(-3, COUNT + 3, (shape[axis],), generator=generator, dtype=torch.int32)
    return torch.randn(shape, generator=generator), labels


def bits(result):
    if torch.is_tensor(result):
        result = result.cpu()
    array = np.asarray(result.get() if hasattr(result, "get") else result)  # CuPy's has `get`.
    return array.dtype, array.shape, array.tobytes()


@EACH_CALL
@pytest.mark.parametrize(("shape", "axis"), [((1 << 20,), 0), ((64, 4099), 1), ((4099, 128), 0)])
@pytest.mark.parametrize("op", ["sum", "nanmean", "std", "argmax"])
def test_a_graph_replays_on_new_values(op, shape, axis, call):
    targets = [each.cuda() for each in arrays(shape, axis)]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        got = call(op, *targets, axis=axis)
    for seed in (1, 2):
        values = arrays(shape, axis, seed)
        for target, each in zip(targets, values, strict=True):
            target.copy_(each)
        graph.replay()
        assert bits(got) == bits(call(op, *values, axis=axis))


@EACH_CALL
def test_a_call_does_not_wait(call):
    values = arrays((1 << 18,))
    moved = [each.cuda() for each in values]
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        call("sum", *moved)  # This loads the kernels and fills PyTorch's pool.
        torch.cuda._sleep(1 << 30)
        got = call("sum", *moved)
        assert not torch.cuda.current_stream().query()
        assert bits(got) == bits(call("sum", *values))


@EACH_CALL
def test_the_workspace_is_at_most_16_bytes_a_position_and_a_little_for_each_group(call):
    x, labels = (each.cuda() for each in arrays((1 << 22,)))
    torch.cuda.reset_peak_memory_stats()
    got = call("sum", x, labels)
    extra = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
    assert got.is_cuda and extra <= 16 * len(x) + 64 * COUNT


def in_cupy(tensor):
    return pytest.importorskip("cupy").asarray(tensor.numpy())


def in_jax(tensor):
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("JAX has no cuda device")
    return jax.numpy.asarray(tensor.numpy())


@pytest.mark.parametrize("move", [torch.Tensor.cuda, in_cupy, in_jax])
def test_each_framework_with_labels_and_states_from_anywhere(move):
    x, labels = arrays((3, 5001))
    moved = move(x)
    for call in CALLS.values():
        got = call("mean", moved, move(labels), where=move(x > -1), min_count=2)
        assert type(got) is type(moved)
        assert bits(got) == bits(call("mean", x, labels, where=x > -1, min_count=2))
    backwards = labels.flip(0).numpy()[::-1]
    for given in move(labels), labels.cuda(), labels, backwards, labels.tolist():
        assert bits(samebits.grouped("sum", moved, given)) == bits(
            samebits.grouped("sum", x, labels)
        )
    assert bits(samebits.cumsum(moved.T)) == bits(samebits.cumsum(x.T))
    wanted = samebits.running("sum", torch.cat([x, x], 1))[:, 5001:]
    for first, second in (moved, moved), (x, moved), (moved, x):
        got = samebits.running("sum", second, start=samebits.partial("sum", first, 1))
        assert bits(got) == bits(wanted)


@pytest.mark.parametrize("op", ["sum", "var", "argmin"])
def test_grouped_states_of_both_devices_merge(op):
    x, labels = arrays((2, 20000))
    head = samebits.partial(op, x[:, :7000].cuda(), labels=labels[:7000].cuda(), count=COUNT)
    tail = samebits.partial(op, x[:, 7000:], offset=7000, labels=labels[7000:], count=COUNT)
    for pair in (head, tail), (tail, head):
        got = samebits.finish(samebits.merge(*pair))
        assert bits(got) == bits(samebits.grouped(op, x, labels, COUNT))


def test_labels_on_a_gpu_are_not_fetched_for_an_input_on_the_cpu():
    x, labels = arrays((5,))
    with pytest.raises(ValueError, match="labels is on cuda"):
        samebits.grouped("sum", x, labels.cuda())
