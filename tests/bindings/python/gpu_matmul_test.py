"""matmul on a GPU, in PyTorch, CuPy and JAX. Each answer is held to the CPU's bits."""

import functools

import numpy as np
import pytest
import samebits

if not any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices()):
    pytest.skip("no GPU", allow_module_level=True)

# Those of x1 and x2. The GPU has a method for few rows, one for large products and one between.
SHAPES = {
    "a vector": ((1024,), (1024, 1536)),
    "few rows": ((5, 1024), (1024, 1536)),
    "mid-sized": ((300, 515), (515, 270)),
    "batches": ((3, 1, 70, 130), (4, 130, 90)),
    "large": ((2048, 2048), (2048, 2048)),
}


@functools.cache
def problem(name, dtype="float32"):
    """x1, x2, a bias, and the CPU's result."""
    rng, (first, second) = np.random.default_rng(0), SHAPES[name]
    x1, x2, bias = (rng.standard_normal(s).astype(dtype) for s in (first, second, second[-1]))
    return x1, x2, bias, samebits.matmul(x1, x2, bias=bias)


def assert_same(got, wanted):
    unsigned = f"u{wanted.itemsize}"
    assert got.dtype == wanted.dtype
    np.testing.assert_array_equal(got.view(unsigned), wanted.view(unsigned), strict=True)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


def assert_matches_cpu(name, dtype, to_gpu, to_numpy):
    *operands, wanted = problem(name, dtype)
    x1, x2, bias = map(to_gpu, operands)
    transposed = to_gpu(operands[1].swapaxes(-1, -2).copy()).swapaxes(-1, -2)
    for weight in x2, transposed, x2:  # The last call finds its workspace's size remembered.
        got = samebits.matmul(x1, weight, bias=bias)
        assert type(got) is type(x1) and got.device == x1.device
        assert_same(to_numpy(got), wanted)
    backwards = to_gpu(np.zeros(wanted.shape[::-1], dtype))
    out = backwards.permute(*range(wanted.ndim)[::-1]) if hasattr(x1, "permute") else backwards.T
    assert samebits.matmul(x1, x2, bias=bias, out=out) is out
    assert_same(to_numpy(out), wanted)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("name", SHAPES)
def test_torch(torch, name, dtype):
    assert_matches_cpu(name, dtype, lambda x: torch.tensor(x).cuda(), lambda x: x.cpu().numpy())


@pytest.mark.parametrize("name", SHAPES)
def test_cupy(cupy, name):
    assert_matches_cpu(name, "float32", cupy.asarray, cupy.asnumpy)


@pytest.mark.parametrize("name", SHAPES)
def test_jax(monkeypatch, name):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax, ours = pytest.importorskip("jax"), pytest.importorskip("samebits.jax")
    try:
        gpu = jax.devices("cuda")[0]
    except RuntimeError:
        pytest.skip("JAX has no cuda device")
    *operands, wanted = problem(name)
    x1, x2, bias = jax.device_put(operands, gpu)
    for function in samebits.matmul, jax.jit(ours.matmul):
        assert_same(np.asarray(function(x1, x2, bias=bias)), wanted)


@pytest.mark.parametrize("name", ["few rows", "mid-sized"])
def test_torch_in_other_types(torch, name):
    kinds = torch.bfloat16, torch.float64, torch.float8_e4m3fn
    for first, second in *zip(kinds, kinds, strict=True), (torch.float32, torch.bfloat16):
        x1, x2, bias, _ = map(torch.tensor, problem(name))
        x1, x2 = x1.to(first), x2.to(second)
        got = samebits.matmul(x1.cuda(), x2.cuda(), bias=bias.cuda())
        assert torch.equal(got.cpu(), samebits.matmul(x1, x2, bias=bias)), (first, second)


@pytest.mark.parametrize("name", SHAPES)
def test_torch_graph_replays_on_new_values(torch, name):
    *operands, wanted = problem(name)
    x1, x2, bias = (torch.zeros(each.shape, device="cuda") for each in operands)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        got = samebits.matmul(x1, x2, bias=bias)
    for sign in 1, -1:
        for target, values, factor in zip((x1, x2, bias), operands, (sign, 1, sign), strict=True):
            target.copy_(torch.tensor(factor * values))
        graph.replay()
        assert_same(got.cpu().numpy(), sign * wanted)


@pytest.mark.parametrize("name", ["few rows", "large"])
def test_cupy_graph(cupy, name):
    *operands, wanted = problem(name)
    with cupy.cuda.Stream(non_blocking=True) as side:
        x1, x2, bias = map(cupy.asarray, operands)
        side.begin_capture()
        got = samebits.matmul(x1, x2, bias=bias)
        graph = side.end_capture()
        graph.launch(side)
        assert_same(got.get(), wanted)


@pytest.mark.parametrize("name", SHAPES)
def test_torch_gradients(torch, name):
    pytest.importorskip("samebits.torch")
    *operands, wanted = map(torch.tensor, problem(name))

    def gradients(device):
        leaves = [each.to(device, copy=True).requires_grad_() for each in operands]
        return torch.autograd.grad(torch.ops.samebits.matmul(*leaves), leaves, wanted.to(device))

    for got, reference in zip(gradients("cuda"), gradients("cpu"), strict=True):
        assert_same(got.cpu().numpy(), reference.numpy())


def test_torch_devices_do_not_mix(torch):
    x = torch.ones(2, 2, device="cuda")
    for bias in torch.ones(2), torch.tensor(1.0), 1.0:
        with pytest.raises(ValueError, match="bias is on cpu"):
            samebits.matmul(x, x, bias=bias)
