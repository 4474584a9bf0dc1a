"""Each function gives the same bits on a GPU as on the CPU."""

import pytest
import samebits

if not any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices()):
    pytest.skip("no GPU", allow_module_level=True)

import torch

FUNCTIONS = [op for op in samebits.ops() if samebits.describe(op)["kind"] == "function"]
OF_ONE_INPUT = [op for op in FUNCTIONS if op != "pow"]
TYPES = [torch.float16, torch.bfloat16, torch.float32]


def bits(x):
    return x.contiguous().view(torch.uint8).cpu()


def assert_same_bits(function, *inputs):
    wanted = function(*(x.cpu() if torch.is_tensor(x) else x for x in inputs))
    assert torch.equal(bits(function(*inputs)), bits(wanted))


def any_bits(dtype, *shape):
    generator = torch.Generator().manual_seed(len(shape))
    size = (*shape[:-1], shape[-1] * dtype.itemsize)
    return torch.randint(256, size, generator=generator, dtype=torch.uint8).cuda().view(dtype)


def layouts(x):
    """Whole packets, a tail, no alignment, padded and short rows, gaps, and transposes."""
    flat = x.view(-1)
    yield from (x, flat[:-3], flat[1:], x[:, 1:], x[:, :1000], x[:, :3], x[:, ::2], x.T, x[1:].T)
    yield x.view(-1, 64, 32).transpose(1, 2)
    yield x[0].expand(5, -1)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("op", OF_ONE_INPUT)
def test_16_bits(op, dtype):
    function = getattr(samebits, op)
    x = torch.arange(-(1 << 15), 1 << 15, dtype=torch.int16, device="cuda").view(dtype)
    # In packets, one by one, with a part of a packet left over, and with several for each thread.
    for view in (x, x[1:], x[:-3], x.repeat(700)):
        assert_same_bits(function, view)
    wanted = function(x)
    assert torch.equal(bits(function(x, out=x)), bits(wanted))


@pytest.mark.parametrize("op", OF_ONE_INPUT)
def test_float32(op):
    """tools/dev test-functions has the rest."""
    x = torch.arange(-(1 << 31), 1 << 31, 127, device="cuda").int().view(torch.float32)
    assert_same_bits(getattr(samebits, op), x)


@pytest.mark.parametrize("dtype", [*TYPES, torch.float64])
def test_layouts(dtype):
    for view in layouts(any_bits(dtype, 4096, 2048)):
        assert_same_bits(samebits.sqrt, view)


@pytest.mark.parametrize("dtype", TYPES)
def test_pow(dtype):
    x = any_bits(dtype, 4096, 2048)
    y = (any_bits(torch.int8, 4096, 2048, 1)[..., 0] / 64).to(dtype)
    for base, exponent in zip(layouts(x), layouts(y), strict=True):
        assert_same_bits(samebits.pow, base, exponent)
    for exponent in (2, 3, 0.5, -1, 1.7, y[0, 0], y[0], y[:, :1], y.T.contiguous().T):
        assert_same_bits(samebits.pow, x, exponent)
        assert_same_bits(samebits.pow, x.T.contiguous().T, exponent)
    assert_same_bits(samebits.pow, 2, y)
