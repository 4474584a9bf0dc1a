"""The normalisations on a GPU, in PyTorch and CuPy. Each answer is held to the CPU's bits."""

import pytest
import samebits

if not any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices()):
    pytest.skip("no GPU", allow_module_level=True)

import torch

OPS = [op for op in samebits.ops() if samebits.describe(op)["kind"] == "normalisation"]
# Short rows, rows that fit on the chip, and rows that do not.
SHAPES = [(8192, 128), (256, 4096), (8, 128256), (1, 1 << 21)]


def arguments_of(op, shape, dtype=torch.float32, seed=0):
    """On the CPU, by name."""
    generator = torch.Generator().manual_seed(seed)
    names = ["x", *(each["name"] for each in samebits.describe(op)["options"])]
    shapes = {"x": shape, "weight": shape[-1:], "bias": shape[-1:]}
    return {
        name: torch.randn(shapes[name], generator=generator).to(dtype)
        for name in names
        if name in shapes
    }


def on_gpu(arguments):
    return {name: each.cuda() for name, each in arguments.items()}


def assert_same(got, wanted):
    assert got.dtype == wanted.dtype
    assert torch.equal(got.cpu().view(torch.uint8), wanted.view(torch.uint8))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("op", OPS)
def test_a_graph_replays_on_new_values(op, shape):
    function, targets = getattr(samebits, op), on_gpu(arguments_of(op, shape))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        got = function(**targets)
    for seed in (1, 2):
        arguments = arguments_of(op, shape, seed=seed)
        for name, each in arguments.items():
            targets[name].copy_(each)
        graph.replay()
        assert_same(got, function(**arguments))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("op", OPS)
def test_there_is_no_temporary_of_the_inputs_size(op, shape):
    """A workspace would come from PyTorch's allocator."""
    function, arguments = getattr(samebits, op), arguments_of(op, shape, torch.bfloat16)
    moved = on_gpu(arguments)
    for axis in (-1, 0):
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        got = function(**moved, axis=axis)
        kept = torch.cuda.memory_allocated()
        assert kept > before and torch.cuda.max_memory_allocated() - kept < got.nbytes // 4
        assert_same(got, function(**arguments, axis=axis))
        del got


@pytest.mark.parametrize("op", OPS)
def test_cupy_in_place_on_a_stream(op):
    cupy = pytest.importorskip("cupy")
    function, arguments = getattr(samebits, op), arguments_of(op, (300, 515))
    with cupy.cuda.Stream(non_blocking=True):
        moved = {name: cupy.asarray(each.numpy()) for name, each in arguments.items()}
        for got in (function(**moved), function(**moved, out=moved["x"])):
            assert_same(torch.from_numpy(got.get()), function(**arguments))


def test_devices_do_not_mix():
    with pytest.raises(ValueError, match="weight is on cpu"):
        samebits.rms_norm(torch.ones(2, device="cuda"), weight=torch.ones(2))
