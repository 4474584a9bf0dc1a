"""Every function in torch.ops.samebits, and its entry in the table of derivatives."""

import functools
import math

import pytest
import samebits
from samebits._derivatives import DERIVATIVES

torch = pytest.importorskip("torch")

import samebits.torch  # noqa: E402
from torch_support import DEVICES, bits, calls_made, normal  # noqa: E402

ops = torch.ops.samebits
ROWS = {op: samebits.describe(op) for op in DERIVATIVES if op != "pow"}
# These derivatives are sums that cancel near these points, so there the error is absolute.
ZEROS = {"silu": -1.28, "gelu": -0.75}


def theirs(op):
    if op == "gelu":  # PyTorch's has 1 + erf, which cancels in the tail.
        return lambda x: x * torch.erfc(-x * math.sqrt(0.5)) / 2
    return functools.reduce(getattr, ROWS[op]["pytorch"].split(".")[1:], torch)


def points(op, dtype):
    """Those of a spread of numbers at which the function is finite."""
    x = (normal(200) * 3).clamp(-8, 8).to(dtype)
    return x[theirs(op)(x.double()).isfinite()]


def gradient(function, x, seed, **options):
    x = x if x.requires_grad else x.clone().requires_grad_()
    return torch.autograd.grad(function(x), x, seed.to(x), **options)[0]


def test_every_function_has_a_derivative():
    rows = map(samebits.describe, samebits.ops())
    wanted = {row["name"]: len(row["inputs"]) for row in rows if row["kind"] == "function"}
    assert {op: len(each) for op, each in DERIVATIVES.items()} == wanted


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
        rtol, least = info.eps / 2 + 3 * min(2**-23, info.eps), info.smallest_normal * info.eps
        wanted = gradient(theirs(op), x.double(), seed)
        cancels = (x - ZEROS.get(op, math.inf)).abs() < 0.75
        allowed = rtol * wanted.abs() + least + cancels * seed.abs().double() * 2**-23
        assert ((got.cpu().double() - wanted).abs() <= allowed).all(), name


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("op", DERIVATIVES)
def test_every_device_has_the_same_gradient_of_any_bits(op, device):
    """And one pattern for NaN."""
    generator = torch.Generator().manual_seed(0)
    patterns = torch.randint(-(2**31), 2**31, (3, 4096), generator=generator, dtype=torch.int32)
    specials = torch.tensor([0.0, -0.0, 1, -1, math.inf, -math.inf, math.nan]).expand(3, -1)
    values = torch.cat([patterns.view(torch.float32), specials, normal(3, 4096) * 5], 1)

    def gradients(seed, *inputs):
        leaves = [each.clone().requires_grad_() for each in inputs[: len(DERIVATIVES[op])]]
        return torch.stack(torch.autograd.grad(getattr(ops, op)(*leaves), leaves, seed))

    for dtype in (torch.float32, torch.bfloat16):
        got = gradients(*values.to(dtype).to(device))
        assert bits(got) == bits(ops.clip(gradients(*values.to(dtype))))


@pytest.mark.parametrize(
    ("op", "x", "wanted"),
    [
        ("sigmoid", 80, math.exp(-80)),
        ("sigmoid", -80, math.exp(-80)),
        ("expm1", -80, math.exp(-80)),
        ("silu", -80, -79 * math.exp(-80)),
        ("erf", 9.125, 2 / math.sqrt(math.pi) * math.exp(-(9.125**2))),
        ("gelu", -12, math.erfc(12 / 2**0.5) / 2 - 12 * math.exp(-72) / math.tau**0.5),
        *((op, x, x > 0) for op in ("silu", "gelu") for x in (-math.inf, -3e38, 3e38, math.inf)),
        ("erf", 3e38, 0),
        ("sqrt", 0, math.inf),
        ("log", -0.0, -math.inf),
    ],
)
def test_a_gradient_in_the_tails(op, x, wanted):
    got = gradient(getattr(ops, op), torch.tensor(float(x)), torch.tensor(1.0))
    assert got.item() == pytest.approx(float(wanted), rel=3 * 2**-23, abs=0)


def test_the_gradient_of_log_outlives_a_reciprocal_that_overflows():
    x = torch.tensor([2.0**-149, 2.0**-130, 2.0**-126])
    assert gradient(ops.log, x, x).tolist() == [1, 1, 1]


def test_the_gradients_of_pow_are_pytorchs():
    def gradients(function, dtype):
        base = torch.tensor([[0], [0.5], [1], [3], [-2], [1e-42]]).to(dtype).expand(-1, 6)
        exponent = torch.tensor([0, 0.5, 1, 2, 3, -0.25], dtype=dtype).expand(6, -1)
        leaves = [each.clone().requires_grad_() for each in (base, exponent)]
        found = torch.autograd.grad(function(*leaves), leaves, torch.ones_like(base))
        return [each.float() for each in found]

    got, wanted = gradients(ops.pow, torch.float32), gradients(torch.pow, torch.float64)
    torch.testing.assert_close(got, wanted, rtol=3 * 2**-23, atol=2**-142, equal_nan=True)


@pytest.mark.parametrize("device", DEVICES)
def test_the_sign_of_pows_gradient_where_the_exponent_less_one_rounds(device):
    sizes = torch.tensor([1e-8, 0.5, 3, 2**24 - 1, 2**24, 2**24 + 2, 2**25, math.inf])
    bases = torch.tensor([-math.inf, -1, -0.0, 0, 1, math.inf])
    base, exponent = torch.cartesian_prod(bases, torch.cat([sizes, -sizes])).unbind(1)
    ones = torch.ones_like(base)
    got = gradient(lambda x: ops.pow(x, exponent.to(device)), base.to(device), ones)
    wanted = gradient(lambda x: torch.pow(x, exponent.double()), base.double(), ones)
    torch.testing.assert_close(got.cpu(), wanted.float(), rtol=0, atol=0, equal_nan=True)


def test_pow_of_a_number_or_a_broadcast_operand():
    x, ones = torch.tensor([0.0, 1, 3]), torch.ones(3)
    assert gradient(lambda x: ops.pow(x, 2), x, ones).tolist() == [0, 2, 6]
    torch.testing.assert_close(gradient(lambda x: ops.pow(2, x), x, ones), 2**x * math.log(2))
    seed = torch.tensor([1e30, 1, -1e30])
    assert gradient(lambda x: ops.pow(x, ones), torch.tensor(5.0), seed).item() == 1

    def slope(x):
        return gradient(
            lambda x: ops.pow(x, torch.tensor([0.0, 1, 2, 3])), x, torch.ones(4), create_graph=True
        )

    assert gradient(slope, torch.zeros(4), torch.ones(4)).tolist() == [0, 0, 2, 0]


@pytest.mark.parametrize("op", ROWS)
def test_the_second_derivative(op):
    def second(function, x):
        ones = torch.ones_like(x)
        return gradient(lambda x: gradient(function, x, ones, create_graph=True), x, ones)

    x = torch.cat([points(op, torch.float32), torch.zeros(int(op in ("sigmoid", *ZEROS)))])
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
