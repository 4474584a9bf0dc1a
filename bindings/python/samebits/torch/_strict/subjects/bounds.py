"""Extremes, bounds and signs. PyTorch's kernels differ in the signs of zeros and of NaNs.

Here -0 is less than +0, and a NaN counts as positive.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import samebits

from ..pointwise import (
    Operand,
    are_whole,
    as_tensors,
    cast,
    common_type,
    float_type,
    from_library,
    serves_steps,
    working_type,
)
from ..register import leaves, native, require, serves

leaves("hardtanh", "hardtanh_", "allclose")  # They only call other ops.


def _bounded(function: Callable[..., Any], theirs: Any, *operands: Operand) -> Any:
    if are_whole(*operands):
        return native(theirs, *operands)
    dtype = common_type(*operands)
    working_type(dtype)
    if all(isinstance(x, Tensor) for x in operands):
        return from_library(function, *as_tensors(dtype, *operands))
    x, *bounds = operands
    return from_library(function, cast(x, dtype), *map(float, bounds))


for _name in ("maximum", "minimum", "fmax", "fmin"):
    _functions = getattr(samebits, _name), getattr(torch, _name)
    serves(f"{_name}.default")(functools.partial(_bounded, *_functions))


@serves("clamp_min.default", "clamp_min.Tensor")
def _clamp_min(x: Tensor, lowest: Operand) -> Any:
    return _bounded(samebits.maximum, torch.clamp_min, x, lowest)


@serves("clamp_max.default", "clamp_max.Tensor")
def _clamp_max(x: Tensor, highest: Operand) -> Any:
    return _bounded(samebits.minimum, torch.clamp_max, x, highest)


@serves("clamp.default", "clamp.Tensor")
def _clamp(x: Tensor, lowest: Operand | None = None, highest: Operand | None = None) -> Any:
    if lowest is not None and highest is not None:
        return _bounded(samebits.clip, torch.clamp, x, lowest, highest)
    if lowest is not None:
        return _clamp_min(x, lowest)
    require(highest is not None, "there is no bound")
    return _clamp_max(x, highest)  # type: ignore[arg-type]


@serves("relu.default", unless=are_whole)
def _relu(x: Tensor) -> Tensor:
    return from_library(samebits.maximum, x, 0)


@serves("relu_.default", unless=are_whole)
def _relu_in_place(x: Tensor) -> Tensor:
    samebits.maximum(x, 0, out=x)
    return x


def _is_real(x: Tensor, **_: Any) -> bool:
    return not x.is_complex()


@serves("abs.default", "abs.out", "abs_", "sgn.default", "sgn.out", "sgn_", unless=_is_real)
def _of_complex(*_: Any, **__: Any) -> None:
    require(False, "samebits does not compute with complex numbers")


@serves("signbit.default", unless=are_whole)
def _signbit(x: Tensor) -> Any:
    return native(torch.signbit, x) & ~x.isnan()


@serves("copysign.Tensor", "copysign.Scalar")
def _copysign(x: Operand, sign: Operand) -> Tensor:
    x, sign = as_tensors(float_type(x, sign), x, sign)
    size = x.abs()
    return torch.where(sign.signbit(), -size, size)


@serves_steps("round.decimals")
def _round(x: Tensor, *, decimals: int) -> Tensor:
    scale = float(10 ** min(abs(decimals), 308))
    return (x / scale).round() * scale if decimals < 0 else (x * scale).round() / scale
