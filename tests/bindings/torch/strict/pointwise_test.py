"""Arithmetic has the bits of its steps in NumPy, and functions are near float64's values."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import torch
from hard_values import (
    FLOATS,
    array_of,
    expect_bits,
    hard,
    hard_pairs,
    needs_gpu,
    on_each_device,
    rounded,
    run,
)
from samebits.torch import StrictError, strict
from torch import Tensor
from torch.nn import functional

in_each_type = pytest.mark.parametrize("dtype", FLOATS, ids=str)
in_narrow_types = pytest.mark.parametrize("dtype", FLOATS[:3], ids=str)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, of overflow and NaN
OPERATORS = (operator.add, operator.sub, operator.mul, operator.truediv)

# A call, and its steps.
STEPS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    **{each.__name__: (each, each) for each in OPERATORS},
    "alpha": (lambda x, y: x.add(y, alpha=0.3), lambda x, y: x + y * 0.3),
    "sub_": (lambda x, y: x.sub_(y, alpha=0.3), lambda x, y: x - y * 0.3),
    "rsub": (lambda x, y: torch.rsub(x, y, alpha=3), lambda x, y: y - x * 3),
    "addcmul": (lambda x, y: x.addcmul(x, y, value=0.3), lambda x, y: x + x * y * 0.3),
    "addcdiv": (lambda x, y: x.addcdiv_(x, y, value=0.3), lambda x, y: x + x / y * 0.3),
    "lerp": (lambda x, y: x.lerp(y, 0.1), lambda x, y: x + (y - x) * 0.1),
    "far lerp": (lambda x, y: x.lerp(y, 0.75), lambda x, y: y + (y - x) * -0.25),
    "reciprocal": (lambda x, _: x.reciprocal(), lambda x, _: 1 / x),
    "square": (lambda x, _: x**2, lambda x, _: x * x),
    "cube": (lambda x, _: x**3, lambda x, _: x * x * x),
    "sqrt": (lambda x, _: x.sqrt(), lambda x, _: np.sqrt(x)),
    "fmod": (torch.fmod, np.fmod),
    "remainder": (torch.remainder, lambda x, y: np.where(np.fmod(x, y) == 0, x * 0, x % y)),
    "floor_divide": (torch.floor_divide, np.floor_divide),
    "copysign": (torch.copysign, lambda x, y: np.copysign(x, np.where(np.isnan(y), 1, y))),
    "maximum": (torch.maximum, lambda x, y: np.where((x == 0) & (y == 0), x + y, np.maximum(x, y))),
    "relu": (lambda x, _: x.relu_(), lambda x, _: np.where(x <= 0, 0, x)),
    "clamp": (lambda x, _: x.clamp(0, 2), lambda x, _: np.where(x <= 0, 0, np.minimum(x, 2))),
}


def working(x: Tensor) -> Any:
    return array_of(x).astype(np.float64 if x.dtype is torch.float64 else np.float32)


@on_each_device
@in_each_type
def test_arithmetic_has_the_bits_of_its_steps(device: str, dtype: torch.dtype) -> None:
    x, y = hard_pairs(dtype)
    for name, (call, steps) in STEPS.items():
        expect_bits(run(device, call, x, y), rounded(steps(working(x), working(y)), dtype), name)


@on_each_device
@in_each_type
@pytest.mark.parametrize("op", OPERATORS)
def test_a_number_is_not_rounded_to_16_bits(device: str, dtype: torch.dtype, op: Any) -> None:
    x = hard(dtype)
    values, in_place = working(x), getattr(operator, f"i{op.__name__}")
    function = getattr(torch, op.__name__.replace("truediv", "div"))
    for number in (0.1, 3, 1e-6, 70001):
        wanted = rounded(op(values, number), dtype)
        wide = torch.tensor(number, dtype=torch.float64)
        for other in (number, wide, wide.to(device)):
            for form in (op, in_place):
                expect_bits(run(device, lambda x, f=form, y=other: f(x, y), x), wanted, other)
            backwards = run(device, lambda x, y=other: function(y, x), x)
            expect_bits(backwards, rounded(op(number, values), dtype), other)


@on_each_device
def test_integers_are_divided_in_float32(device: str) -> None:
    wanted = np.arange(100, dtype=np.float32) / np.float32(3)
    expect_bits(run(device, lambda: torch.arange(100, device=device) / 3), wanted)


@on_each_device
@in_each_type
def test_ranges_are_worked_out_in_float64(device: str, dtype: torch.dtype) -> None:
    positions, step = np.arange(331.0), (7.1 + 0.3) / 330
    with strict():
        counted = torch.arange(-0.3, 32.75, 0.1, dtype=dtype, device=device)
        spaced = torch.linspace(-0.3, 7.1, 331, dtype=dtype, device=device)
    halves = np.where(positions < 165, positions * step - 0.3, 7.1 - (330 - positions) * step)
    for found, wanted in ((counted, positions * 0.1 - 0.3), (spaced, halves)):
        expect_bits(found, wanted if dtype is torch.float64 else rounded(np.float32(wanted), dtype))


@on_each_device
@pytest.mark.parametrize("name", ["hann", "hamming", "blackman", "bartlett"])
def test_windows(device: str, name: str) -> None:
    window = getattr(torch, f"{name}_window")
    on_cpu = run("cpu", window, 400)
    torch.testing.assert_close(on_cpu, window(400))
    expect_bits(run(device, lambda: window(400, device=device)), on_cpu)


def logspace(x: Tensor) -> Tensor:
    return torch.logspace(-80, 80, len(x), math.e, dtype=x.dtype, device=x.device)


def with_others(function: Callable[..., Tensor]) -> Callable[[Tensor], Tensor]:
    return lambda x: function(x, x.roll(7).flip(0))


_NAMES = "log2 log10 exp2 tan sinh cosh asinh acosh atanh atan asin acos erfc logit"
FUNCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    **{name: getattr(torch, name) for name in _NAMES.split()},
    "atan2": lambda x: torch.atan2(x[:, None], x[:60].nan_to_num(1, math.inf, -math.inf)),
    "hypot": with_others(torch.hypot),
    "xlogy": with_others(torch.xlogy),
    "logspace": logspace,
}


def spread(dtype: torch.dtype) -> Tensor:
    generator = np.random.default_rng(1)
    near_one = 1 + generator.normal(size=200) * 2.0 ** generator.uniform(-24, 0, 200)
    anywhere = generator.normal(size=400) * 2.0 ** generator.uniform(-140, 127, 400)
    middling = [generator.uniform(-size, size, 400) for size in (1, 11, 91)]
    values = torch.from_numpy(np.concatenate([near_one, anywhere, *middling]))
    return torch.cat([hard(dtype), values.to(dtype)])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_composed_functions_are_within_2_ulp(name: str) -> None:
    x = spread(torch.float32)
    found, wanted = array_of(run("cpu", FUNCTIONS[name], x)), array_of(FUNCTIONS[name](x.double()))
    nearest = rounded(wanted, torch.float32)
    is_special = ~np.isfinite(nearest) | (wanted == 0)
    expect_bits(torch.from_numpy(found[is_special]), nearest[is_special])
    ulps = np.abs(found - wanted) / np.spacing(np.abs(nearest).astype(np.float32))
    assert ulps[~is_special].max() <= 2


def test_logarithms_of_powers_are_whole() -> None:
    for function, base, exponents in (
        (torch.log2, 2, range(-149, 128)),
        (torch.log10, 10, range(11)),
    ):
        powers = torch.tensor([float(base) ** n for n in exponents])
        assert run("cpu", function, powers).tolist() == list(exponents)


_NAMES = """relu relu6 silu gelu sigmoid tanh softplus mish logsigmoid elu selu celu leaky_relu
    hardtanh hardsigmoid hardswish hardshrink softshrink glu"""
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    **{name: getattr(functional, name) for name in _NAMES.split()},
    "tanh gelu": lambda x: functional.gelu(x, approximate="tanh"),
    "threshold": lambda x: functional.threshold(x, 0.1, 0.3),
    "prelu": lambda x: functional.prelu(x, x.new_full((1,), 0.375)),
}


def with_gradient(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    y = function(x.requires_grad_())
    (gradient,) = torch.autograd.grad(y, x, torch.full_like(y, 0.75))
    return torch.cat([y, gradient]).detach()


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_are_as_near_to_float64_as_pytorchs(name: str) -> None:
    x = torch.randn(4000, generator=torch.Generator().manual_seed(0)) * 3
    wanted = with_gradient(ACTIVATIONS[name], x.double())
    ours = run("cpu", with_gradient, ACTIVATIONS[name], x)
    theirs = with_gradient(ACTIVATIONS[name], x)
    assert (ours - wanted).norm() <= 1.5 * (theirs - wanted).norm()


@needs_gpu
@in_narrow_types
def test_functions_and_activations_have_the_cpus_bits_on_a_gpu(dtype: torch.dtype) -> None:
    x = spread(dtype)
    for name, function in FUNCTIONS.items():
        expect_bits(run("cuda", function, x), run("cpu", function, x), name)
    for name, function in ACTIVATIONS.items():
        on_gpu, on_cpu = (run(device, with_gradient, function, x) for device in ("cuda", "cpu"))
        expect_bits(on_gpu, on_cpu, name)


def test_results_keep_the_memory_format() -> None:
    x = torch.rand(2, 3, 4, 5).to(memory_format=torch.channels_last)
    for name, function in ACTIVATIONS.items():
        if name != "glu":
            assert run("cpu", function, x).stride() == x.stride(), name


@on_each_device
def test_complex_numbers_can_rotate(device: str) -> None:
    """As some models' rotary embeddings do."""
    x, y = (each.clamp(-9, 9) for each in hard_pairs(torch.float32))
    found = run(device, lambda x, y: torch.complex(x, y) * torch.polar(x, y), x, y)
    a, b = working(x), working(y)
    c, d = (a * working(run("cpu", function, y)) for function in (torch.cos, torch.sin))
    expect_bits(torch.view_as_real(found), np.stack([a * c - b * d, a * d + b * c], -1))


@pytest.mark.parametrize("function", [torch.exp, torch.log2, functional.gelu, lambda x: x**1.5])
def test_float64_functions_are_refused(function: Callable[[Tensor], Tensor]) -> None:
    with pytest.raises(StrictError, match="no float64"):
        run("cpu", function, torch.ones(3, dtype=torch.float64))


@pytest.mark.parametrize("function", [torch.abs, torch.sgn, torch.reciprocal, lambda x: x / x])
def test_inexact_ops_of_complex_numbers_are_refused(function: Callable[[Tensor], Tensor]) -> None:
    with pytest.raises(StrictError, match="complex"):
        run("cpu", function, torch.ones(3, dtype=torch.complex64))
