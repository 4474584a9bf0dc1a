"""Every function in torch.ops.samebits, and its entry in the table of derivatives."""

import functools

import pytest
import samebits
from samebits._derivatives import DERIVATIVES

torch = pytest.importorskip("torch")

import samebits.torch  # noqa: E402
from torch_support import DEVICES, bits, calls_made, normal  # noqa: E402

ops = torch.ops.samebits
ROWS = {op: samebits.describe(op) for op in DERIVATIVES}


def theirs(op):
    return functools.reduce(getattr, ROWS[op]["pytorch"].split(".")[1:], torch)


def points(op, dtype):
    """Those of a spread of numbers at which the function is finite."""
    x = (normal(200) * 3).clamp(-8, 8).to(dtype)
    return x[theirs(op)(x.double()).isfinite()]


def gradient(function, x, seed, **options):
    x = x if x.requires_grad else x.clone().requires_grad_()
    return torch.autograd.grad(function(x), x, seed.to(x), **options)[0]


def test_every_function_has_a_derivative():
    assert set(ROWS) == {op for op in samebits.ops() if samebits.describe(op)["kind"] == "function"}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("op", ROWS)
def test_the_gradient_is_float64_autograds_on_every_device(op, device):
    for name in ROWS[op]["dtypes"]:
        dtype = getattr(torch, name)
        x, info = points(op, dtype), torch.finfo(dtype)
        seed = normal(len(x), seed=1, dtype=dtype)
        got = gradient(getattr(ops, op), x.to(device), seed)
        assert bits(got) == bits(gradient(getattr(ops, op), x, seed))
        # A narrow type sees only the last rounding.
        rtol, least = info.eps / 2 + 3 * 2**-23, info.smallest_normal * info.eps
        wanted = gradient(theirs(op), x.double(), seed)
        torch.testing.assert_close(got.cpu().double(), wanted, rtol=rtol, atol=least)


@pytest.mark.parametrize("op", ROWS)
def test_the_second_derivative(op):
    def second(function, x):
        ones = torch.ones_like(x)
        return gradient(lambda x: gradient(function, x, ones, create_graph=True), x, ones)

    x = points(op, torch.float32)
    torch.testing.assert_close(second(getattr(ops, op), x), second(theirs(op), x.double()).float())


@pytest.mark.parametrize("device", DEVICES)
def test_a_gradient_outlives_a_result_that_overflows(device):
    x = torch.tensor([12.0], dtype=torch.float16, device=device)
    assert ops.exp(x).isinf()
    assert gradient(ops.exp, x, torch.tensor([2**-10])).item() == 159


def test_a_type_without_a_kernel_is_refused_by_name():
    with pytest.raises(TypeError, match=r"exp: .*float64"):
        ops.exp(torch.ones(2, dtype=torch.float64))


def test_override_leaves_functions_to_pytorch():
    with calls_made() as names, samebits.torch.override():
        for op in ROWS:
            gradient(theirs(op), torch.ones(2), torch.ones(2))
    assert names and not [name for name in names if name.startswith("samebits.")]
