"""The library's correctly rounded functions, and powers."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import samebits

from .... import _steps
from ..floats import require_float32
from ..pointwise import (
    Operand,
    are_whole,
    as_tensors,
    cast,
    common_type,
    float_type,
    from_library,
    working_type,
)
from ..register import native, serves


def _function(function: Callable[..., Any], x: Tensor) -> Tensor:
    if not x.is_floating_point():
        x = x.to(float_type(x))
    require_float32(x)
    return from_library(function, x)


for _name in ("exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "erf", "sigmoid"):
    serves(f"{_name}.default")(functools.partial(_function, getattr(samebits, _name)))


@serves("sqrt.default")
def _sqrt(x: Tensor) -> Tensor:
    return from_library(samebits.sqrt, cast(x, float_type(x)))


@serves("rsqrt.default")
def _rsqrt(x: Tensor) -> Tensor:
    return _sqrt(x).reciprocal() if x.dtype is torch.float64 else _function(samebits.rsqrt, x)


_POWERS = {0: torch.ones_like, 1: torch.clone, **_steps.POWERS}


@serves("pow.Tensor_Tensor", "pow.Scalar")
def _pow(base: Operand, exponent: Operand) -> Any:
    if are_whole(base, exponent):
        return native(torch.pow, base, exponent)
    dtype = common_type(base, exponent)
    base, exponent = as_tensors(working_type(dtype), base, exponent)
    require_float32(base)
    return from_library(samebits.pow, base, exponent).to(dtype)


@serves("pow.Tensor_Scalar")
def _pow_of_number(base: Tensor, exponent: float) -> Any:
    if exponent == 2 and base.is_floating_point() and not isinstance(exponent, complex):
        return native(torch.mul, base, base)
    if exponent not in _POWERS or are_whole(base, exponent):
        return _pow(base, exponent)
    dtype = common_type(base, exponent)
    return _POWERS[exponent](cast(base, working_type(dtype))).to(dtype)
