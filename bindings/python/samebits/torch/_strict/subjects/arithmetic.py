"""Sums, products and quotients of elements. Each step is one IEEE operation, and none is fused.

With a 16-bit result, the steps are in float32, numbers too, and the last value is rounded once.
"""

from typing import Any

import torch
from torch import Tensor

from ..pointwise import (
    LONG_FLOATS,
    SHORT_FLOATS,
    Operand,
    are_whole,
    as_tensors,
    cast,
    common_type,
    float_type,
    working_type,
)
from ..register import aten, leaves, native, require, serves

_FLOATS = frozenset((*SHORT_FLOATS, *LONG_FLOATS))
_REALS = _FLOATS | {torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64}
_NUMBERS = (float, int)
_TAKE_NUMBERS = {float: frozenset(LONG_FLOATS), int: _REALS - set(SHORT_FLOATS)}

# These only call the forms that take two tensors.
leaves("add.Scalar", "add_.Scalar", "sub.Scalar", "sub_.Scalar", "rsub")
leaves("mul.Scalar", "mul_.Scalar", "div.Scalar", "div_.Scalar")
leaves("div.Scalar_mode", "div_.Scalar_mode", "floor_divide.Scalar", "floor_divide_.Scalar")


def _is_one_sum(x: Any, y: Any, alpha: Any = 1) -> bool:
    """Whether PyTorch's own sum is one IEEE addition of the same operands on every device.

    It is not for a 16-bit tensor and a plain number: only the CPU rounds the number to 16 bits.
    """
    if alpha != 1:
        return False
    if type(y) in _NUMBERS:
        return isinstance(x, Tensor) and x.dtype in _TAKE_NUMBERS[type(y)]
    if type(x) in _NUMBERS:
        return isinstance(y, Tensor) and y.dtype in _TAKE_NUMBERS[type(x)]
    try:
        return x.dtype is y.dtype and x.dtype in _REALS
    except AttributeError:  # A bool, or a complex number.
        return False


def _is_one_product(x: Any, y: Any) -> bool:
    """Likewise for a product. Every device multiplies a 16-bit tensor by a number in float32."""
    try:
        dtype = x.dtype
        return dtype in _FLOATS if type(y) in _NUMBERS else dtype is y.dtype and dtype in _REALS
    except AttributeError:  # Another kind of number, or one in the first place.
        return False


def _is_one_quotient(x: Any, y: Any) -> bool:
    """Likewise. To divide by a number or by a CPU's tensor, CUDA multiplies by its reciprocal."""
    if not (isinstance(x, Tensor) and isinstance(y, Tensor)):
        return False
    return x.dtype is y.dtype and x.dtype in _FLOATS and x.is_cpu == y.is_cpu


def _scaled(x: Operand, factor: float, working: torch.dtype) -> Any:
    if factor == 1:
        return cast(x, working)
    return native(torch.mul, as_tensors(working, x)[0], factor)


def _sum(op: Any, x: Operand, y: Operand, alpha: float) -> Any:
    if are_whole(x, y):
        return native(op, x, y, alpha=alpha)
    require(type(alpha) in _NUMBERS, "alpha is not a real number")
    require(op is aten.add.Tensor or not any(map(_is_bool, (x, y))), "a bool is subtracted")
    dtype = common_type(x, y)
    working = working_type(dtype)
    if not isinstance(x, Tensor) and not isinstance(y, Tensor):
        (x,) = as_tensors(working, x)
    return native(op, cast(x, working), _scaled(y, alpha, working)).to(dtype)


def _is_bool(x: Operand) -> bool:
    return x.dtype is torch.bool if isinstance(x, Tensor) else isinstance(x, bool)


@serves("add.Tensor", unless=_is_one_sum)
def _add(x: Operand, y: Operand, alpha: float = 1) -> Any:
    return _sum(aten.add.Tensor, x, y, alpha)


@serves("sub.Tensor", unless=_is_one_sum)
def _sub(x: Operand, y: Operand, alpha: float = 1) -> Any:
    return _sum(aten.sub.Tensor, x, y, alpha)


@serves("mul.Tensor", unless=_is_one_product)
def _mul(x: Operand, y: Operand) -> Any:
    if are_whole(x, y):
        return native(torch.mul, x, y)
    dtype = common_type(x, y)
    if dtype.is_complex:
        left, right = (torch.as_tensor(each, dtype=dtype) for each in (x, y))
        a, b, c, d = left.real, left.imag, right.real, right.imag
        return torch.complex(a * c - b * d, a * d + b * c)
    working = working_type(dtype)
    return native(torch.mul, cast(x, working), cast(y, working)).to(dtype)


@serves("div.Tensor", unless=_is_one_quotient)
def _div(x: Operand, y: Operand) -> Any:
    dtype = float_type(x, y)
    return native(torch.div, *as_tensors(working_type(dtype), x, y)).to(dtype)


@serves("reciprocal.default", unless=lambda x: x.dtype in _FLOATS)
def _reciprocal(x: Tensor) -> Any:
    return _div(1, x)


def _exact_fmod(x: Tensor, y: Tensor) -> Tensor:
    """The CPU's vector code gives NaN if x / y overflows, so no quotient here may be that large."""
    rest, divisor = x.double(), y.double()
    if x.dtype is torch.float64:
        larger = divisor * 2.0**900
        rest = native(torch.fmod, native(torch.fmod, rest, larger * 2.0**900), larger)
    exact: Tensor = native(torch.fmod, rest, divisor)
    return exact.to(x.dtype)


def _has_other_sign(rest: Tensor, y: Tensor) -> Tensor:
    return (rest != 0) & ((y < 0) != (rest < 0))


@serves("fmod.Tensor", "fmod.Scalar", unless=are_whole)
def _fmod(x: Operand, y: Operand) -> Tensor:
    if are_whole(x, y):
        return native(torch.fmod, x, y)  # type: ignore[no-any-return]
    return _exact_fmod(*_in_common_float_type(x, y))


@serves("remainder.Tensor", "remainder.Scalar", "remainder.Scalar_Tensor", unless=are_whole)
def _remainder(x: Operand, y: Operand) -> Tensor:
    if are_whole(x, y):
        return native(torch.remainder, x, y)  # type: ignore[no-any-return]
    x, y = _in_common_float_type(x, y)
    rest = _exact_fmod(x, y)
    return torch.where(_has_other_sign(rest, y), rest + y, rest)


def _in_common_float_type(x: Operand, y: Operand) -> list[Tensor]:
    dtype = common_type(x, y)
    working_type(dtype)
    return as_tensors(dtype, x, y)


def _floor_of_quotient(x: Tensor, y: Tensor) -> Tensor:
    """As Python's //, which floors the exact quotient and not the rounded one."""
    rest, quotient = _exact_fmod(x, y), x / y
    nearly_whole = (x - rest) / y - _has_other_sign(rest, y).to(x.dtype)
    whole = nearly_whole.floor()
    whole = torch.where(nearly_whole - whole > 0.5, whole + 1, whole)
    return torch.where(y == 0, quotient, torch.where(nearly_whole == 0, quotient * 0, whole))


@serves("div.Tensor_mode")
def _div_with_mode(x: Operand, y: Operand, *, rounding_mode: str | None) -> Any:
    if rounding_mode is None:
        return _div(x, y)
    if are_whole(x, y):
        return native(torch.div, x, y, rounding_mode=rounding_mode)
    require(rounding_mode in ("floor", "trunc"), "the rounding mode is unknown")
    dtype = common_type(x, y)
    x, y = as_tensors(working_type(dtype), x, y)
    if rounding_mode == "trunc":
        return (x / y).to(dtype).trunc()
    return _floor_of_quotient(x, y).to(dtype)


@serves("floor_divide.default")
def _floor_divide(x: Operand, y: Operand) -> Any:
    return _div_with_mode(x, y, rounding_mode="floor")


def _term(op: Any, x: Tensor, a: Tensor, b: Tensor, value: float) -> Tensor:
    """What addcmul or addcdiv adds to x."""
    working = working_type(common_type(x, a, b))
    term: Tensor = op(cast(a, working), cast(b, working))
    return term if value == 1 else term.mul_(value)


@serves("addcmul.default")
def _addcmul(x: Tensor, a: Tensor, b: Tensor, *, value: float = 1) -> Any:
    if are_whole(x, a, b):
        return native(torch.addcmul, x, a, b, value=value)
    term = _term(torch.mul, x, a, b, value)
    return (cast(x, term.dtype) + term).to(common_type(x, a, b))


@serves("addcdiv.default")
def _addcdiv(x: Tensor, a: Tensor, b: Tensor, *, value: float = 1) -> Any:
    require(not are_whole(a, b), "integers are divided")
    term = _term(torch.div, x, a, b, value)
    return (cast(x, term.dtype) + term).to(common_type(x, a, b))


@serves("lerp.Scalar", "lerp.Tensor")
def _lerp(start: Tensor, end: Tensor, weight: Operand) -> Any:
    """From the nearer end, so that the weights 0 and 1 give the ends themselves."""
    dtype = start.dtype
    is_promoted = not isinstance(weight, Tensor) or weight.ndim == 0
    require(end.dtype is dtype, "the ends differ in type")
    require(is_promoted or common_type(weight) is dtype, "the weight has another type")
    start, end, weight = (cast(x, working_type(dtype)) for x in (start, end, weight))
    distance = end - start
    if isinstance(weight, Tensor):
        (weight, _) = as_tensors(start.dtype, weight, distance)
        is_near_start = weight.abs() < 0.5
        step = distance * torch.where(is_near_start, weight, weight - 1)
        return (torch.where(is_near_start, start, end) + step).to(dtype)
    if abs(weight) < 0.5:
        return distance.mul_(weight).add_(start).to(dtype)
    return distance.mul_(weight - 1).add_(end).to(dtype)
