"""The types in which a layer works between its input and its one rounding."""

from typing import Any

import torch
from torch import Tensor

from .._serving import FLOATS
from .register import require


def require_float32(x: Tensor) -> None:
    """Or narrower: the library's functions take no float64."""
    require(x.dtype is not torch.float64, "samebits has no float64 exp, log, sin, pow and the like")


def widened(x: Tensor) -> Tensor:
    """In float32, or in float64 if it is already. It may be `x` itself."""
    require(x.dtype in FLOATS, f"samebits serves real floats here, and this is {x.dtype}")
    return x.float() if x.itemsize == 2 else x


def in_float32(x: Tensor) -> Tensor:
    """For steps that include one of the library's functions. It may be `x` itself."""
    require_float32(x)
    return widened(x)


def wants_gradient(*values: Any) -> bool:
    return torch.is_grad_enabled() and any(
        isinstance(each, Tensor) and each.requires_grad for each in values
    )
