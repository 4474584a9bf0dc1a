"""Every input of each function gives the same bits on a GPU as on the CPU."""

import pytest
import samebits

if not any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices()):
    pytest.skip("no GPU", allow_module_level=True)

import torch

FUNCTIONS = [op for op in samebits.ops() if samebits.describe(op)["kind"] == "function"]


def assert_same_bits(function, x, integers):
    wanted = x.cpu()
    function(wanted, out=wanted)
    assert torch.equal(function(x).view(integers), wanted.cuda().view(integers))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("op", FUNCTIONS)
def test_16_bits(op, dtype):
    function = getattr(samebits, op)
    x = torch.arange(-(1 << 15), 1 << 15, dtype=torch.int16, device="cuda").view(dtype)
    # In packets, one by one, with a part of a packet left over, and with several for each thread.
    for view in (x, x[1:], x[:-3], x.repeat(700)):
        assert_same_bits(function, view, torch.int16)
    wanted = function(x)
    assert torch.equal(function(x, out=x).view(torch.int16), wanted.view(torch.int16))


@pytest.mark.parametrize("op", FUNCTIONS)
def test_float32(op):
    run = torch.arange(1 << 27, dtype=torch.int32, device="cuda")
    for first in range(-(1 << 31), 1 << 31, len(run)):
        assert_same_bits(getattr(samebits, op), (run + first).view(torch.float32), torch.int32)
