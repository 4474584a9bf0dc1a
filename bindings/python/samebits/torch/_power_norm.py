"""A vector norm of an order for which the library has no op.

Its powers are taken in float64, of each magnitude over the one that weighs most. So none of them
overflows, and those that underflow do not matter.
"""

import math
from typing import Any

import torch
from torch import Tensor

from ._ops import ops
from ._steps import power, stored


def _ratios(x: Tensor, order: float, axes: list[int]) -> tuple[Tensor, Tensor]:
    """The magnitudes over a unit, and that unit. It is 1 where the norm is 0 or not finite."""
    magnitudes = x.double().abs()
    op, identity = (ops.max, 0) if order > 0 else (ops.min, math.inf)
    heaviest = op(magnitudes.detach(), axes, True, initial=identity)
    unit = torch.where(heaviest.isfinite() & (heaviest > 0), heaviest, 1)
    return magnitudes / unit, unit


def power_norm(
    x: Tensor, order: float, axes: list[int], keepdim: bool, dtype: torch.dtype
) -> Tensor:
    ratios, unit = _ratios(x, order, axes)
    root = power(ops.sum(power(ratios, order), axes, keepdim), 1 / order)
    return (root * unit.reshape(root.shape)).to(dtype)


class PowerNorm(torch.autograd.Function):
    """power_norm, with a gradient for which only the input is saved."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, order: float, axes: list[int], keepdim: bool, dtype: torch.dtype
    ) -> Tensor:
        ctx.save_for_backward(x)
        ctx.order, ctx.axes = order, axes
        return power_norm(x, order, axes, keepdim, dtype)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        """As in PyTorch, a zero has the gradient 0, and so has all of a slice whose norm is 0."""
        x, order, axes = stored(ctx.saved_tensors[0]), ctx.order, ctx.axes
        nonzero = x != 0
        ratios = _ratios(x, order, axes)[0].masked_fill(~nonzero, 1)
        has_norm = (ops.any if order > 0 else ops.all)(nonzero, axes, True)
        total = ops.sum(power(ratios, order), axes, True, nonzero).masked_fill(~has_norm, 1)
        partials = x.sign() * power(ratios, order - 1) * power(total, 1 / order - 1)
        partials = partials.masked_fill(~(nonzero & has_norm), 0)
        return (grad.reshape(total.shape) * partials).to(x.dtype), None, None, None, None
