"""Functions that the library lacks, to within 2 float32 ulp, from those that it has.

The steps between them are in float64, so that they add next to no error of their own.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import samebits

from .... import _steps
from ..floats import require_float32
from ..pointwise import (
    Operand,
    Steps,
    as_tensors,
    common_type,
    float_type,
    from_library,
    serves_steps,
    working_type,
)
from ..register import leaves, require, serves

leaves("deg2rad", "deg2rad_", "rad2deg", "rad2deg_")  # They only multiply by a number.
# These only call the forms that take two tensors.
for _form in ("Scalar_Self", "Scalar_Other", "OutScalar_Self", "OutScalar_Other"):
    leaves(f"xlogy.{_form}", f"xlogy_.{_form}")
for _form in ("self_scalar", "other_scalar", "self_scalar_out", "other_scalar_out"):
    leaves(f"special_xlog1py.{_form}")

_LOG_2, _LOG_10 = 0.6931471805599453, 2.302585092994046


def _serves_in_float64(*names: str, takes_integers: bool = True) -> Callable[[Steps], Steps]:
    """The steps get float32 values, held in float64 tensors."""

    def register(steps: Steps) -> Steps:
        @functools.wraps(steps)
        def replacement(*operands: Operand) -> Tensor:
            dtype = float_type(*operands)
            require(takes_integers or dtype is common_type(*operands), "the inputs are integers")
            tensors = as_tensors(working_type(dtype), *operands)
            require_float32(tensors[0])
            return steps(*(x.double() for x in tensors)).float().to(dtype)

        serves(*names)(replacement)
        return steps

    return register


def _in_float32(function: Steps, x: Tensor) -> Tensor:
    return function(x.float()).double()


def _log(x: Tensor) -> Tensor:
    """Good to about 2^-38, so that log2 and log10 of their bases' powers round to whole numbers.

    x is not a float64 subnormal.
    """
    exponent = ((x * math.sqrt(2)).view(torch.int64) >> 52) - 1023
    near_one = (x.view(torch.int64) - (exponent << 52)).view(torch.float64)
    ratio = (near_one - 1) / (near_one + 1)
    logarithm = _steps.odd_series(ratio, ratio * ratio) * 2 + exponent.double() * _LOG_2
    return torch.where((x > 0) & (x < math.inf), logarithm, _in_float32(torch.log, x))


def _log1p(x: Tensor) -> Tensor:
    return torch.where(x.abs() < 2**-20, x * (1 - x * 0.5), _log(1 + x))


@_serves_in_float64("log2.default")
def _log2(x: Tensor) -> Tensor:
    return _log(x) / _LOG_2


@_serves_in_float64("log10.default")
def _log10(x: Tensor) -> Tensor:
    return _log(x) / _LOG_10


@serves_steps("exp2.default", takes_integers=True)
def _exp2(x: Tensor) -> Tensor:
    require_float32(x)
    return from_library(samebits.pow, 2, x)


for _name in ("tan", "sinh", "cosh", "atan2", "atan", "asin", "acos"):
    _serves_in_float64(f"{_name}.default")(getattr(_steps, _name))


@_serves_in_float64("asinh.default")
def _asinh(x: Tensor) -> Tensor:
    size = x.abs()
    excess = size / (1 / size + (1 + 1 / (size * size)).sqrt())  # sqrt(x^2 + 1) - 1
    return _log1p(size + excess).copysign(x)


@_serves_in_float64("acosh.default")
def _acosh(x: Tensor) -> Tensor:
    return _log(x + (x - 1).sqrt() * (x + 1).sqrt())


@_serves_in_float64("atanh.default")
def _atanh(x: Tensor) -> Tensor:
    return (_log1p(x) - _log1p(-x)).mul_(0.5).copysign(x)


@_serves_in_float64("hypot.default", takes_integers=False)
def _hypot(x: Tensor, y: Tensor) -> Tensor:
    return (x * x + y * y).sqrt().masked_fill_(x.isinf() | y.isinf(), math.inf)


@_serves_in_float64("erfc.default")
def _erfc(x: Tensor) -> Tensor:
    """The tail is 2 gelu(t) / t at t = -x sqrt(2), corrected to first order for rounding t."""
    exact = x.clamp_max(11) * -math.sqrt(2)
    near = exact.float().double()
    density = _in_float32(torch.exp, near * near * -0.5) / math.sqrt(2 * math.pi)
    tail = _in_float32(torch.nn.functional.gelu, near) / near + density * (exact - near)
    return torch.where(x < 0.4, 1 - _in_float32(torch.erf, x), tail * 2)


@_serves_in_float64("xlogy.Tensor")
def _xlogy(x: Tensor, y: Tensor) -> Tensor:
    return (x * _in_float32(torch.log, y)).masked_fill_((x == 0) & ~y.isnan(), 0)


@_serves_in_float64("special_xlog1py.default")
def _xlog1py(x: Tensor, y: Tensor) -> Tensor:
    return (x * _in_float32(torch.log1p, y)).masked_fill_((x == 0) & ~y.isnan(), 0)


@_serves_in_float64("special_entr.default")
def _entr(x: Tensor) -> Tensor:
    return _xlogy(-x, x).masked_fill_(x < 0, -math.inf)


def _gap(x: Tensor, y: Tensor) -> Tensor:
    """-|x - y|, but 0 for two equal infinities."""
    return (x - y).abs().neg_().masked_fill_(x == y, 0)


@serves_steps("logaddexp.default")
def _logaddexp(x: Tensor, y: Tensor) -> Tensor:
    """PyTorch's own steps. Where the two terms cancel, only the absolute error is small."""
    return torch.maximum(x, y) + _gap(x, y).exp().log1p()


@serves_steps("logaddexp2.default")
def _logaddexp2(x: Tensor, y: Tensor) -> Tensor:
    return torch.maximum(x, y) + _gap(x, y).exp2().log1p() / _LOG_2


@serves_steps("logit.default", takes_integers=True)
def _logit(x: Tensor, eps: float | None = None) -> Tensor:
    require_float32(x)
    if eps is not None and eps >= 0:
        x = torch.where(x < eps, eps, x.clamp_max(1 - eps))
    wide = x.double()
    return _log(wide / (1 - wide)).float()


@serves_steps("logit_backward.default")
def _logit_backward(grad: Tensor, x: Tensor, eps: float | None = None) -> Tensor:
    margin, outside = (0, math.nan) if eps is None or eps < 0 else (eps, 0)
    return torch.where((x < margin) | (x > 1 - margin), outside, grad / (x * (1 - x)))


@serves("polar.default")
def _polar(size: Tensor, angle: Tensor) -> Any:
    require(size.dtype is angle.dtype is torch.float32, "samebits serves polar in float32 only")
    return torch.complex(size * angle.cos(), size * angle.sin())
