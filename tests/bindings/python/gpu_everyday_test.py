"""Everyday data that leaves the plain loops gives the same bits on a GPU as on the CPU."""

import math

import pytest
import samebits

if not any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices()):
    pytest.skip("no GPU", allow_module_level=True)

import torch

COUNT = 2**22
ROUNDED = ["sum", "nanmean", "sum_abs", "norm", "var", "nanstd", "logsumexp"]
TYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


def every_data():
    generator = torch.Generator().manual_seed(0)
    normal, other = torch.randn(2, COUNT, generator=generator, dtype=torch.float64)
    places = torch.arange(COUNT, dtype=torch.float64)
    yield "normal", normal
    yield "sine", torch.sin(places * (math.pi / 32))
    yield "gaussian", torch.exp(-(torch.linspace(-40, 40, COUNT, dtype=torch.float64) ** 2) / 2)
    yield "logits", normal * 8 - 90
    yield "log-probabilities", torch.log_softmax(normal.view(-1, 1024), 1).view(-1)
    yield "masked logits", normal.masked_fill(places % 1024 < 300, -math.inf)
    yield "temperatures", 288 + torch.sin(places / 999) + normal / 100
    yield "log-normal", normal * torch.exp(4 * other)
    yield "rare NaN", normal.masked_fill(other > 3, math.nan)
    yield "whole numbers", (normal * 3).round()


def layouts(x):
    """Each with its axis: every kernel, split and whole, aligned and not."""
    yield from ((x, None), (x.view(-1, 1024), 1), (x.view(-1, 1024), 0), (x.view(8, -1), 1))
    yield from ((x.view(-1, 8), 1), (x.view(-1, 64), 1), (x.view(2, -1), 0), (x.view(-1, 8), 0))
    yield from ((x.view(-1, 4, 512), 1), (x.view(-1, 16, 64, 8), (0, 2, 3)))
    yield from ((x[1 : 1 + 33 * 10**5].view(-1, 33), 1), (x[: 49 * 512 * 64].view(-1, 512, 49), 1))
    yield from ((x.view(-1, 2, 64, 2, 4), (1, 3)), (x.view(-1, 64)[:, :40], None))
    yield from ((x.view(-1, 4)[:, :1], 1), (x.view(-1, 1024)[:, ::2], 1))


def assert_same_bits(got, wanted, *about):
    got, wanted = (x.reshape(-1).cpu().view(torch.uint8) for x in (got, wanted))
    assert torch.equal(got, wanted), about


@pytest.mark.parametrize("dtype", TYPES)
def test_reductions(dtype):
    for name, data in every_data():
        x = data.to(dtype)
        for (here, axis), (there, _) in zip(layouts(x), layouts(x.cuda()), strict=True):
            for op in [*ROUNDED, "max", "argmin"]:
                f = getattr(samebits, op)
                assert_same_bits(f(there, axis), f(here, axis), name, op, here.shape, axis)


@pytest.mark.parametrize("dtype", TYPES)
def test_states(dtype):
    for name, data in every_data():
        here = data.to(dtype).view(-1, 1024)
        for op in ROUNDED:
            for axis in None, 0, 1:
                got, wanted = (samebits.partial(op, x, axis).tensor for x in (here.cuda(), here))
                assert_same_bits(got, wanted, name, op, axis)


@pytest.mark.parametrize("dtype", TYPES)
def test_products(dtype):
    x = (1 + next(every_data())[1] / 300).to(dtype)
    x[::7] *= -1
    for (here, axis), (there, _) in zip(layouts(x), layouts(x.cuda()), strict=True):
        assert_same_bits(samebits.prod(there, axis), samebits.prod(here, axis), here.shape, axis)


@pytest.mark.parametrize("dtype", [*TYPES, torch.int8])
def test_masks_of_rows_and_of_padding(dtype):
    x = (next(every_data())[1] * 20).to(dtype).view(-1, 1024)
    lengths = torch.randint(1025, (len(x), 1), generator=torch.Generator().manual_seed(1))
    for mask in lengths > 500, torch.arange(1024) < lengths:
        for op in [*ROUNDED, "argmax", "count_nonzero"]:
            for axis in None, 0, 1:
                f = getattr(samebits, op)
                got = f(x.cuda(), axis, where=mask.cuda())
                assert_same_bits(got, f(x, axis, where=mask), op, mask.shape, axis)


def test_timestamps():
    x = 17 * 10**17 + torch.randint(10**12, (COUNT,), generator=torch.Generator().manual_seed(2))
    for (here, axis), (there, _) in zip(layouts(x), layouts(x.cuda()), strict=True):
        for f in samebits.mean, samebits.std, samebits.norm:
            assert_same_bits(f(there, axis), f(here, axis), f, here.shape, axis)
