"""Activations and their backward ops, as float32 steps around the library's functions."""

import math
from typing import Any

import torch
from torch import Tensor

import samebits

from .... import _steps
from ..floats import require_float32
from ..pointwise import (
    are_whole,
    common_type,
    from_library,
    serves_steps,
    working_type,
)
from ..register import aten, leaves, native, require, serves

leaves("celu", "celu_", "rrelu_with_noise_backward")  # They only call elu or leaky_relu_backward.

for _name in ("softplus", "mish", "elu", "leaky_relu", "hardsigmoid", "hardswish"):
    serves_steps(f"{_name}.default")(getattr(_steps, _name))


@serves("silu.default")
def _silu(x: Tensor) -> Tensor:
    require_float32(x)
    return from_library(samebits.silu, x)


@serves_steps("silu_backward.default")
def _silu_backward(grad: Tensor, x: Tensor) -> Tensor:
    gate = x.sigmoid()
    return grad * (1 - gate).mul_(x).add_(1).mul_(gate)


@serves("gelu.default")
def _gelu(x: Tensor, *, approximate: str = "none") -> Tensor:
    require_float32(x)
    if approximate == "none":
        return from_library(samebits.gelu, x)
    require(approximate == "tanh", "the approximation is unknown")
    result: Tensor = _steps.tanh_gelu(x.to(working_type(x.dtype)))
    return result.to(x.dtype)


@serves_steps("gelu_backward.default")
def _gelu_backward(grad: Tensor, x: Tensor, *, approximate: str = "none") -> Tensor:
    if approximate == "none":
        gate = (x * math.sqrt(0.5)).erf().add_(1).mul_(0.5)
        slope = (x * x).mul_(-0.5).exp().mul_(1 / math.sqrt(2 * math.pi))
    else:
        require(approximate == "tanh", "the approximation is unknown")
        gate = _steps.gelu_gate(x)
        slope = (x * x).mul_(3 * _steps.GELU_SCALE * _steps.GELU_CUBIC).add_(_steps.GELU_SCALE)
        slope.mul_((1 - gate).mul_(gate))
    return grad * slope.mul_(x).add_(gate)


@serves_steps("sigmoid_backward.default")
def _sigmoid_backward(grad: Tensor, y: Tensor) -> Tensor:
    return grad * (1 - y).mul_(y)


@serves_steps("tanh_backward.default")
def _tanh_backward(grad: Tensor, y: Tensor) -> Tensor:
    return grad * (1 - y).mul_(1 + y)


@serves_steps("softplus_backward.default")
def _softplus_backward(grad: Tensor, x: Tensor, beta: float, threshold: float) -> Tensor:
    scaled = x * beta
    return torch.where(scaled > threshold, grad, grad * scaled.sigmoid())


@serves_steps("mish_backward.default")
def _mish_backward(grad: Tensor, x: Tensor) -> Tensor:
    gate = x.exp().log1p().tanh()
    return grad * (gate + x * x.sigmoid() * ((1 - gate) * (1 + gate)))


@serves("log_sigmoid_forward.default")
def _log_sigmoid(x: Tensor) -> tuple[Tensor, Tensor]:
    """The second result is a buffer for the backward op, which is empty on CUDA too."""
    wide = x.to(working_type(x.dtype))
    return (wide.clamp_max(0) - (-wide.abs()).exp().log1p()).to(x.dtype), x.new_empty(0)


@serves_steps("log_sigmoid_backward.default")
def _log_sigmoid_backward(grad: Tensor, x: Tensor, _buffer: Tensor) -> Tensor:
    return grad * (-x).sigmoid()


@serves_steps("elu_backward.default")
def _elu_backward(
    grad: Tensor, alpha: float, scale: float, input_scale: float, is_result: bool, x: Tensor
) -> Tensor:
    require(not is_result or alpha >= 0, "the result does not tell the input's sign")
    slope = x + alpha * scale if is_result else (x * input_scale).exp() * (alpha * scale)
    return torch.where(x <= 0, grad * input_scale * slope, grad * scale)


@serves_steps("leaky_relu_backward.default")
def _leaky_relu_backward(grad: Tensor, x: Tensor, slope: float, is_result: bool) -> Tensor:
    require(not is_result or slope >= 0, "the result does not tell the input's sign")
    return torch.where(x > 0, grad, grad * slope)


@serves("_prelu_kernel.default")
def _prelu(x: Tensor, weight: Tensor) -> Any:
    require(x.dtype is weight.dtype and x.is_floating_point(), "the types are not one float type")
    return _steps.leaky_relu(x, weight)


@serves("_prelu_kernel_backward.default")
def _prelu_backward(grad: Tensor, x: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    is_positive = x > 0
    return torch.where(is_positive, grad, grad * weight), torch.where(is_positive, 0, grad * x)


@serves("rrelu_with_noise.default")
def _rrelu(
    x: Tensor,
    noise: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    generator: torch.Generator | None = None,
) -> Any:
    require(lower <= upper, "the bounds are in the wrong order")
    if not training:
        return aten.leaky_relu(x, (lower + upper) / 2)
    return x * noise.uniform_(lower, upper, generator=generator).masked_fill_(x > 0, 1)


@serves("rrelu_with_noise_.default")
def _rrelu_in_place(x: Tensor, *args: Any) -> Tensor:
    return x.copy_(_rrelu(x, *args))


@serves("threshold.default")
def _threshold(x: Tensor, threshold: float, value: float) -> Any:
    if are_whole(x):
        return native(torch.threshold, x, threshold, value)
    return torch.where(x.to(working_type(x.dtype)) <= threshold, value, x)


def _is_for_relu(grad: Tensor, x: Tensor, threshold: float) -> bool:
    """Then PyTorch only selects, and has no number to round."""
    return threshold == 0 and grad.dtype is x.dtype


@serves("threshold_backward.default", unless=_is_for_relu)
def _threshold_backward(grad: Tensor, x: Tensor, threshold: float) -> Tensor:
    dtype = common_type(grad, x)
    return torch.where(x.to(working_type(dtype)) <= threshold, 0, grad).to(dtype)


@serves_steps("hardtanh_backward.default")
def _hardtanh_backward(grad: Tensor, x: Tensor, lowest: float, highest: float) -> Tensor:
    return torch.where((x <= lowest) | (x >= highest), 0, grad)


@serves_steps("hardsigmoid_backward.default")
def _hardsigmoid_backward(grad: Tensor, x: Tensor) -> Tensor:
    return torch.where(x.abs() < 3, grad / 6, 0)


@serves_steps("hardswish_backward.default")
def _hardswish_backward(grad: Tensor, x: Tensor) -> Tensor:
    return torch.where(x <= -3, 0, torch.where(x < 3, grad * (x / 3 + 0.5), grad))


@serves_steps("hardshrink.default")
def _hardshrink(x: Tensor, width: float = 0.5) -> Tensor:
    return torch.where(x.abs() <= width, 0, x)


@serves_steps("softshrink.default")
def _softshrink(x: Tensor, width: float = 0.5) -> Tensor:
    require(0 <= width <= torch.finfo(x.dtype).max, "the width is out of range")
    return x - x.clamp(-width, width)


@serves_steps("hardshrink_backward.default", "softshrink_backward.default")
def _shrink_backward(grad: Tensor, x: Tensor, width: float) -> Tensor:
    return torch.where(x.abs() <= width, 0, grad)


def _halves(x: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    half, rest = divmod(x.size(dim), 2)
    require(rest == 0, "the length is odd")
    return x.narrow(dim, 0, half), x.narrow(dim, half, half)


@serves_steps("glu.default")
def _glu(x: Tensor, dim: int = -1) -> Tensor:
    values, gates = _halves(x, dim)
    return values * gates.sigmoid()


@serves_steps("glu_backward.default")
def _glu_backward(grad: Tensor, x: Tensor, dim: int) -> Tensor:
    values, gates = _halves(x, dim)
    gates = gates.sigmoid()
    return torch.cat((grad * gates, _sigmoid_backward(grad * values, gates)), dim)
