"""The fused losses and their backward ops. Each works in float32 or wider, and rounds once."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import samebits

from ..._serving import FLOATS
from ..._shapes import working_dtype
from .. import autocast
from ..floats import in_float32, widened
from ..register import aten, native, require, serves, takes_early

# ATen's values for the argument `reduction`.
NONE, MEAN, SUM = range(3)


def _reduced(losses: Tensor, reduction: int, dtype: torch.dtype) -> Any:
    require(dtype in FLOATS, "the input is not of real floats")
    if reduction == NONE:
        return losses.to(dtype)
    return (samebits.mean if reduction == MEAN else samebits.sum)(losses, dtype=dtype)


def _gradient(grad: Tensor, slopes: Tensor, x: Tensor, reduction: int) -> Tensor:
    share = widened(grad) / x.numel() if reduction == MEAN else widened(grad)
    return (slopes * share).to(x.dtype)


def _difference(x: Tensor, target: Tensor) -> Tensor:
    require(not x.is_complex() and not target.is_complex(), "an input is complex")
    dtype = working_dtype(x.dtype, target.dtype)
    return x.to(dtype) - target.to(dtype)


def _squared(error: Tensor) -> Tensor:
    return error * error


def _smooth_l1(error: Tensor, beta: float = 1) -> Tensor:
    require(beta >= 0, "beta is negative")
    size = error.abs()
    return torch.where(size < beta, size * 0.5 * size / beta, size - 0.5 * beta)


def _smooth_l1_slope(error: Tensor, beta: float) -> Tensor:
    return (error / beta).clamp(-1, 1) if beta else error.sign()


def _huber(error: Tensor, delta: float = 1) -> Tensor:
    require(delta > 0, "delta is not positive")
    size = error.abs()
    return torch.where(size < delta, size * 0.5 * size, (size - 0.5 * delta) * delta)


def _of_error(
    loss: Callable[..., Tensor], x: Tensor, target: Tensor, reduction: int = MEAN, *width: float
) -> Any:
    return _reduced(loss(_difference(x, target), *width), reduction, torch.result_type(x, target))


def _of_error_backward(
    slope: Callable[..., Tensor],
    grad: Tensor,
    x: Tensor,
    target: Tensor,
    reduction: int,
    *width: Any,
) -> Tensor:
    return _gradient(grad, slope(_difference(x, target), *width), x, reduction)


_OF_ERRORS: dict[str, tuple[Callable[..., Tensor], Callable[..., Tensor]]] = {
    "mse_loss": (_squared, lambda error: error * 2),
    "smooth_l1_loss": (_smooth_l1, _smooth_l1_slope),
    "huber_loss": (_huber, lambda error, delta: error.clamp(-delta, delta)),
}
for _name, (_loss, _slope) in _OF_ERRORS.items():
    serves(f"{_name}.default")(functools.partial(_of_error, _loss))
    serves(f"{_name}_backward.default")(functools.partial(_of_error_backward, _slope))


def _weighted(values: Tensor, weight: Tensor | None) -> Tensor:
    """In place, so that the weight cannot widen the shape."""
    return values if weight is None else values.mul_(weight)


def _softplus(x: Tensor) -> Any:
    return x.clamp_min(0) + samebits.log1p(samebits.exp(-x.abs()))


@serves("binary_cross_entropy.default")
def _binary_cross_entropy(
    x: Tensor, target: Tensor, weight: Tensor | None = None, reduction: int = MEAN
) -> Any:
    require(x.dtype == target.dtype, "the target has another type")
    p, q = in_float32(x), in_float32(target).reshape(x.shape)
    is_in_range = samebits.all((p >= 0) & (p <= 1) & (q >= 0) & (q <= 1))
    native(torch._assert_async, is_in_range, "all elements should be between 0 and 1")
    losses = (q - 1) * samebits.log1p(-p).clamp_min(-100) - q * samebits.log(p).clamp_min(-100)
    return _reduced(_weighted(losses, weight), reduction, x.dtype)


@serves("binary_cross_entropy_backward.default")
def _binary_cross_entropy_backward(
    grad: Tensor, x: Tensor, target: Tensor, weight: Tensor | None = None, reduction: int = MEAN
) -> Tensor:
    p = widened(x)
    slopes = (p - widened(target).reshape(x.shape)) / ((1 - p) * p).clamp_min(1e-12)
    return _gradient(grad, _weighted(slopes, weight), x, reduction)


@serves("binary_cross_entropy_with_logits.default")
def _binary_cross_entropy_with_logits(
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    positive_weight: Tensor | None = None,
    reduction: int = MEAN,
) -> Any:
    logits, q = in_float32(x), widened(target)
    if_true = _softplus(-logits)
    if positive_weight is not None:
        if_true = _weighted(if_true, (positive_weight.to(q.dtype) - 1) * q + 1)
    return _reduced(_weighted((1 - q) * logits + if_true, weight), reduction, target.dtype)


@serves("soft_margin_loss.default")
def _soft_margin(x: Tensor, target: Tensor, reduction: int = MEAN) -> Any:
    return _reduced(_softplus(_weighted(-in_float32(x), target)), reduction, x.dtype)


@serves("soft_margin_loss_backward.default")
def _soft_margin_backward(grad: Tensor, x: Tensor, target: Tensor, reduction: int) -> Tensor:
    slopes = -samebits.sigmoid(_weighted(-in_float32(x), target)) * target
    return _gradient(grad, slopes, x, reduction)


def _targets(
    x: Tensor, target: Tensor, weight: Tensor | None, ignored: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Each sample's class, whether it counts, and its weight. They keep the axis of the classes."""
    axis = min(x.ndim - 1, 1)
    require(x.dtype in FLOATS, "the input is not of real floats")
    require(target.dtype in (torch.int64, torch.uint8), "the target is not of int64 or uint8")
    shape = (*x.shape[:axis], *x.shape[axis + 1 :])
    require(target.shape == shape or (not axis and target.shape == (1,)), "the target does not fit")
    classes = target.long().reshape(shape).unsqueeze(axis)
    counted = classes != ignored
    classes = torch.where(counted, classes, 0)
    if weight is None:
        return classes, counted, counted.to(working_dtype(x.dtype))
    fits = weight.dtype == x.dtype and weight.shape == (x.shape[axis],)
    require(fits, "the weight does not fit")
    weights = widened(weight).gather(0, classes.reshape(-1)).view(classes.shape)
    return classes, counted, torch.where(counted, weights, 0)


def _nll(
    ranks: tuple[int, ...],
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignored: int,
) -> tuple[Tensor, Tensor]:
    require(x.ndim in ranks, "the input has another rank")
    classes, counted, weights = _targets(x, target, weight, ignored)
    axis = min(x.ndim - 1, 1)
    losses = torch.where(counted, -widened(x.gather(axis, classes)) * weights, 0)
    if reduction == NONE and axis:
        return losses.squeeze(axis).to(x.dtype), x.new_zeros(())
    total, total_weight = samebits.sum(losses), samebits.sum(weights)
    result = total / total_weight if reduction == MEAN else total
    return result.to(x.dtype), total_weight.to(x.dtype)


serves("nll_loss_forward.default")(functools.partial(_nll, (1, 2)))
serves("nll_loss2d_forward.default")(functools.partial(_nll, (4,)))


@serves("nll_loss_backward.default", "nll_loss2d_backward.default")
def _nll_backward(
    grad: Tensor,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignored: int,
    total_weight: Tensor,
) -> Any:
    """The total weight is found again, since the saved one was rounded to the input's type."""
    classes, counted, weights = _targets(x, target, weight, ignored)
    axis, share = min(x.ndim - 1, 1), widened(grad)
    if reduction == MEAN:
        share = share / samebits.sum(weights)
    elif reduction == NONE and axis:
        share = share.unsqueeze(axis)
    slopes = torch.where(counted, -weights * share, 0).to(x.dtype)
    # A sample has one class, so no element is written twice.
    return native(x.new_zeros(x.shape).scatter_, axis, classes, slopes)


@autocast.in_float32
def _soft_cross_entropy(
    x: Tensor, target: Tensor, weight: Any, reduction: int, ignored: int, smoothing: float
) -> Tensor:
    require(x.ndim and x.numel() and 0 <= smoothing <= 1)
    axis = min(x.ndim - 1, 1)
    count = x.shape[axis]
    require(weight is None or weight.shape == (count,))
    logarithms = weighted = widened(x).log_softmax(axis)
    if weight is not None:
        weighted = logarithms * weight.view(count, *[1] * (x.ndim - axis - 1))
    if target.shape == x.shape:
        require(target.is_floating_point() and ignored < 0)
        losses = -(weighted * (widened(target) * (1 - smoothing) + smoothing / count)).sum(axis)
        dtype, total_weight = torch.result_type(x, target), losses.new_full((), losses.numel())
    else:
        _, counted, weights = _targets(x, target, weight, ignored)
        weight = None if weight is None else widened(weight)
        of_target = aten.nll_loss_nd(logarithms, target, weight, NONE, ignored)
        of_all = torch.where(counted.squeeze(axis), weighted.sum(axis), 0)
        losses = of_target * (1 - smoothing) - of_all * (smoothing / count)
        dtype, total_weight = x.dtype, weights.sum()
    if reduction != NONE:
        losses = losses.sum() / total_weight if reduction == MEAN else losses.sum()
    return losses.to(dtype)


@takes_early("cross_entropy_loss.default")
def _cross_entropy(
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    reduction: int = MEAN,
    ignored: int = -100,
    smoothing: float = 0,
) -> Any:
    """With smoothing or probabilities, PyTorch's steps would each round to the input's type."""
    if smoothing or target.shape == x.shape:
        return _soft_cross_entropy(x, target, weight, reduction, ignored, smoothing)
    require(x.ndim and x.dtype in FLOATS)
    logarithms = x.log_softmax(min(x.ndim - 1, 1), x.dtype)
    return aten.nll_loss_nd(logarithms, target, weight, reduction, ignored)
