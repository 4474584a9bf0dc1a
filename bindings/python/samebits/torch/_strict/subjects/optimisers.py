"""The fused optimisers take the steps of torch.optim's others. GradScaler's ops are here too.

Those others work out Adam's bias corrections in Python. To have the same numbers, a fused step
reads its counts from the device, and so waits for it once.
"""

import functools
from typing import Any

import torch
from torch import Tensor

import samebits

from ..register import aten, require, serves
from .foreach import Tensors, batches


def _read(numbers: Tensors) -> list[float]:
    is_capturing = numbers[0].is_cuda and torch.cuda.is_current_stream_capturing()
    require(not is_capturing, "a fused step reads numbers from the GPU, which a CUDA graph cannot")
    return torch.stack([x.reshape(()) for x in numbers]).tolist()


def _is_skipped(params: Tensors, found_inf: Tensor | None) -> bool:
    return not params or (found_inf is not None and _read([found_inf]) == [1])


def _downhill(grads: Tensors, maximize: bool, scale: Tensor | None) -> Any:
    """Unscales `grads` in place, as GradScaler does for the other optimisers."""
    if scale is not None:
        aten._foreach_mul_.Tensor(grads, scale.double().reciprocal().float().reshape(()))
    return aten._foreach_neg.default(grads) if maximize else grads


def _adam(
    is_decoupled: bool,
    all_params: Tensors,
    all_grads: Tensors,
    all_means: Tensors,
    all_squares: Tensors,
    all_largest_squares: Tensors,
    steps: Tensors,
    *,
    lr: float | Tensor,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    amsgrad: bool,
    maximize: bool,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
) -> None:
    if _is_skipped(all_params, found_inf):
        return
    counts = _read(steps)
    require(min(counts) > 0, "a count of steps is not positive")
    rate = float(lr)
    for batch in batches(all_params):
        params, means, squares = all_params[batch], all_means[batch], all_squares[batch]
        grads = _downhill(all_grads[batch], maximize, grad_scale)
        if weight_decay and is_decoupled:
            aten._foreach_mul_.Scalar(params, 1 - rate * weight_decay)
        elif weight_decay:
            grads = aten._foreach_add.List(grads, params, alpha=weight_decay)
        aten._foreach_lerp_.Scalar(means, grads, 1 - beta1)
        aten._foreach_mul_.Scalar(squares, beta2)
        aten._foreach_addcmul_.Scalar(squares, grads, grads, 1 - beta2)
        if amsgrad:
            aten._foreach_maximum_.List(all_largest_squares[batch], squares)
            squares = all_largest_squares[batch]
        divisors = aten._foreach_sqrt.default(squares)
        aten._foreach_div_.ScalarList(divisors, [(1 - beta2**n) ** 0.5 for n in counts[batch]])
        aten._foreach_add_.Scalar(divisors, eps)
        sizes = [-rate / (1 - beta1**n) for n in counts[batch]]
        aten._foreach_addcdiv_.ScalarList(params, means, divisors, sizes)


serves("_fused_adam_")(functools.partial(_adam, False))
serves("_fused_adamw_")(functools.partial(_adam, True))


@serves("_fused_sgd_")
def _sgd(
    all_params: Tensors,
    all_grads: Tensors,
    all_velocities: Tensors,
    *,
    weight_decay: float,
    momentum: float,
    lr: float | Tensor,
    dampening: float,
    nesterov: bool,
    maximize: bool,
    is_first_step: bool,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
) -> None:
    if _is_skipped(all_params, found_inf):
        if is_first_step and all_velocities:
            aten._foreach_zero_.default(all_velocities)  # They come uninitialised, and are kept.
        return
    (rate,) = _read([lr]) if isinstance(lr, Tensor) else (lr,)
    for batch in batches(all_params):
        params, velocities = all_params[batch], all_velocities[batch]
        grads = _downhill(all_grads[batch], maximize, grad_scale)
        if weight_decay:
            grads = aten._foreach_add.List(grads, params, alpha=weight_decay)
        if momentum and is_first_step:
            aten._foreach_copy_.default(velocities, grads)
        elif momentum:
            aten._foreach_mul_.Scalar(velocities, momentum)
            aten._foreach_add_.List(velocities, grads, alpha=1 - dampening)
        if nesterov:
            grads = aten._foreach_add.List(grads, velocities, alpha=momentum)
        elif momentum:
            grads = velocities
        aten._foreach_add_.List(params, grads, alpha=-rate)


@serves("_amp_foreach_non_finite_check_and_unscale_")
def _check_and_unscale(grads: Tensors, found_inf: Tensor, inverse_scale: Tensor) -> None:
    if grads:
        counts = torch.stack([samebits.count_nonfinite(x) for x in grads])
        found_inf.masked_fill_(counts.any(), 1)
        aten._foreach_mul_.Tensor(grads, inverse_scale.reshape(()))


@serves("_amp_update_scale_")
def _update_scale(
    scale: Tensor, streak: Tensor, found_inf: Tensor, growth: float, backoff: float, interval: int
) -> Tensor:
    """`streak` counts the steps since the scale last changed."""
    has_failed, is_due = found_inf.reshape(()) != 0, streak.reshape(()) + 1 == interval
    grown, shrunk = ((scale.double() * factor).float() for factor in (growth, backoff))
    streak.add_(1).masked_fill_(has_failed | is_due, 0)
    kept = torch.where(is_due & grown.isfinite(), grown, scale)
    return scale.copy_(torch.where(has_failed, shrunk, kept))
