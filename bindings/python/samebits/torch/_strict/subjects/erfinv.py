"""The inverse of erf, with which PyTorch has drawn truncated normal numbers.

The polynomials are those of Giles, "Approximating the erfinv function" (2010), highest power first.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

import samebits

from ..floats import in_float32
from ..register import serves

_MIDDLE = (
    *(2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 2.1858087e-04),
    *(-1.25372503e-03, -4.17768164e-03, 2.46640727e-01, 1.50140941),
)
_TAILS = (
    *(-2.00214257e-04, 1.00950558e-04, 1.34934322e-03, -3.67342844e-03, 5.73950773e-03),
    *(-7.6224613e-03, 9.43887047e-03, 1.00167406, 2.83297682),
)


def _polynomial(coefficients: Sequence[float], x: Tensor) -> Tensor:
    value = torch.full_like(x, coefficients[0])
    for each in coefficients[1:]:
        value.mul_(x).add_(each)
    return value


@serves("erfinv.default")
def _erfinv(x: Tensor) -> Tensor:
    x = x if x.is_floating_point() or x.is_complex() else x.to(torch.get_default_dtype())
    wide = in_float32(x)
    w = samebits.log((1 - wide) * (1 + wide)).neg_()
    middle, tails = _polynomial(_MIDDLE, w - 2.5), _polynomial(_TAILS, samebits.sqrt(w) - 3)
    ratios = torch.where(w < 5, middle, tails).masked_fill_(w == math.inf, math.inf)
    return (ratios * wide).to(x.dtype)
