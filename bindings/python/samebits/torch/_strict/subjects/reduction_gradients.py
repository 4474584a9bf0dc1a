"""What autograd records for a reduction whose own formula reads a rounded result, or the device."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from ..._serving import REPLACEMENTS, is_plain, is_served, is_transformed
from ..floats import wants_gradient, widened
from ..register import aten, overloads_of, require, takes_early


def _require_recording(x: Tensor) -> None:
    require(wants_gradient(x) and is_plain(x) and is_served(x) and not is_transformed())


def _with_our_gradient(op: Any, x: Tensor, *args: Any, **kwargs: Any) -> Any:
    """The replacement runs above autograd, and so has the gradients of torch.ops.samebits."""
    _require_recording(x)
    return REPLACEMENTS[op](x, *args, **kwargs)


@takes_early("linalg_vector_norm.default")
def _norm(x: Tensor, order: float = 2, *args: Any, **kwargs: Any) -> Any:
    require(order in (1, 2, math.inf))
    return _with_our_gradient(aten.linalg_vector_norm.default, x, order, *args, **kwargs)


class _SharedAmongTies(torch.autograd.Function):
    """PyTorch multiplies by the mask of ties on CUDA, and fills it in on the CPU."""

    @staticmethod
    def forward(ctx: Any, op: Any, x: Tensor) -> Any:
        result = op(x)
        ctx.save_for_backward(x, result)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        x, result = ctx.saved_tensors
        ties = (x == result) | (x.isnan() & result.isnan())
        return None, torch.where(ties, widened(grad) / ties.sum(), 0).to(x.dtype)


def _of_all_elements(op: Any, x: Tensor) -> Any:
    _require_recording(x)
    return _SharedAmongTies.apply(op, x)


for _name in ("max", "min", "median", "nanmedian"):
    takes_early(f"{_name}.default")(
        functools.partial(_of_all_elements, getattr(aten, _name).default)
    )
for _name in (
    *("logsumexp.default", "prod.default", "prod.dim_int", "amax.default", "amin.default"),
    *(f"{each}.correction" for each in ("var", "std", "var_mean", "std_mean")),
):
    takes_early(_name)(functools.partial(_with_our_gradient, *overloads_of(_name)))
