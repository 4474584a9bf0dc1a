"""The norm layers. Their saved statistics have the working type on every device."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

import samebits

from ...._steps import batch_normalised, inverse_root
from ..._ops import ops
from ..._serving import FLOATS, is_plain, is_transformed
from ..._shapes import working_dtype
from .. import autocast
from ..floats import wants_gradient, widened
from ..register import aten, require, serves, takes_early
from .products import is_watched

_FUSED_TYPES = (torch.float16, torch.bfloat16, torch.float32)


def _check(x: Tensor, shape: Sequence[int], *parameters: Tensor | None) -> None:
    require(x.dtype in FLOATS, "the input is not of real floats")
    for each in parameters:
        if each is not None:
            fits = each.dtype == x.dtype or each.dtype == working_dtype(x.dtype)
            require(fits and each.shape == tuple(shape), "a parameter has another type or shape")
            require(each.device == x.device, "a parameter is on another device")


def _last_axes(x: Tensor, shape: Sequence[int]) -> range:
    require(shape and x.shape[-len(shape) :] == tuple(shape), "the input has another shape")
    return range(x.ndim - len(shape), x.ndim)


def _is_fused(x: Tensor, eps: float) -> bool:
    """Whether the library's normalisations take these."""
    return x.dtype in _FUSED_TYPES and 0 <= eps < math.inf


def _are_plain(*tensors: Tensor | None) -> bool:
    """Whether the library can read them from above the dispatcher."""
    return not is_transformed() and all(
        x is None or (is_plain(x) and not x.is_meta and not x.is_nested) for x in tensors
    )


def _moments(x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The variance is in float64, since it may be out of float32's range."""
    dtype = working_dtype(x.dtype)
    mean = samebits.mean(x, axes, keepdims=True, dtype=dtype)
    if dtype == torch.float64:
        return mean, samebits.var(x, axes, keepdims=True)
    deviation = samebits.std(x, axes, keepdims=True, dtype=dtype).double()
    return mean, deviation * deviation


def _statistics(x: Tensor, axes: Sequence[int], eps: float) -> tuple[Tensor, Tensor]:
    mean, variance = _moments(x, axes)
    return mean, inverse_root(variance, eps).to(mean.dtype)


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None = None) -> Tensor:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _normalised(
    x: Tensor, axes: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> Any:
    if _is_fused(x, eps):
        return samebits.layer_norm(x, axes, weight=weight, bias=bias, eps=eps)
    mean, rstd = _statistics(x, axes, eps)
    return _affine((x - mean) * rstd, weight, bias).to(x.dtype).contiguous()


def _standardised(x: Tensor, mean: Tensor, rstd: Tensor, axes: Sequence[int]) -> Tensor:
    """The saved mean is rounded. Its error is taken out again, since `rstd` would magnify it."""
    centred = x - mean
    return centred.sub_(samebits.mean(centred, axes, keepdims=True)).mul_(rstd)


def _input_gradient(grad: Tensor, normal: Tensor, rstd: Tensor, axes: Sequence[int]) -> Any:
    """`grad` is that of `normal`, which is (x - mean) * rstd."""
    count = math.prod(grad.shape[axis] for axis in axes)
    along_normal = samebits.vecdot(grad, normal, axes, keepdims=True) / count
    return (grad - samebits.mean(grad, axes, keepdims=True)).sub_(normal * along_normal).mul_(rstd)


def _parameter_gradients(
    grad: Tensor,
    normal: Tensor,
    axes: Sequence[int],
    shape: Sequence[int],
    dtype: torch.dtype,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None]:
    return (
        samebits.vecdot(grad, normal, axes, dtype=dtype).view(shape) if wanted[1] else None,
        samebits.sum(grad, axes, dtype=dtype).view(shape) if wanted[2] else None,
    )


def _type_of(*tensors: Tensor | None) -> torch.dtype:
    return next(each.dtype for each in tensors if each is not None)


@takes_early("layer_norm.default")
def _early_layer_norm(
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Any:
    if wants_gradient(x, weight, bias) or is_watched() or not _are_plain(x, weight, bias):
        return aten.native_layer_norm.default(x, shape, weight, bias, eps)[0]
    _check(x, shape, weight, bias)
    return _normalised(x, _last_axes(x, shape), weight, bias, eps)


@serves("native_layer_norm.default")
def _layer_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> Any:
    _check(x, shape, weight, bias)
    axes = _last_axes(x, shape)
    return _normalised(x, axes, weight, bias, eps), *_statistics(x, axes, eps)


@serves("native_layer_norm_backward.default")
def _layer_norm_backward(
    grad: Tensor,
    x: Tensor,
    shape: Sequence[int],
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    wanted: Sequence[bool],
) -> Any:
    axes, grad = _last_axes(x, shape), widened(grad)
    normal, of_x = _standardised(widened(x), mean, rstd, axes), None
    if wanted[0]:
        of_x = _input_gradient(_affine(grad, weight), normal, rstd, axes).to(x.dtype).contiguous()
    dtype = _type_of(weight, bias, x)
    return of_x, *_parameter_gradients(grad, normal, range(axes[0]), shape, dtype, wanted)


@takes_early("rms_norm.default")
def _rms_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Any:
    """PyTorch has a fused kernel for CUDA alone."""
    axes = _last_axes(x, shape)
    require(x.dtype in FLOATS)
    require(weight is None or (weight.shape == tuple(shape) and weight.device == x.device))
    eps = torch.finfo(working_dtype(x.dtype)).eps if eps is None else eps
    if not (_is_fused(x, eps) and _are_plain(x, weight)) or _type_of(weight, x) not in _FUSED_TYPES:
        wide = widened(x)
        root = ((wide * wide).mean(list(axes), True) + eps).sqrt()
        return _affine(wide / root, weight).to(x.dtype)
    if wants_gradient(x, weight) or is_watched():
        result = ops.rms_norm(x, list(axes), weight, eps=eps)
    else:
        result = samebits.rms_norm(x, axes, weight=weight, eps=eps)
    return _laid_out_as(x, result) if x.ndim > 3 else result


def _laid_out_as(x: Tensor, values: Tensor) -> Tensor:
    """Channels-last if `x` is, and otherwise contiguous.

    It is no view, since autograd forbids some later writes to one.
    """
    values = values.to(x.dtype)
    if values.shape != x.shape:
        values = aten._unsafe_view.default(values.contiguous(), x.shape)
    return values.contiguous(memory_format=suggest_memory_format(x))


def _by_group(x: Any, groups: int) -> Any:
    """Lines up a value for each channel with the axes (batch, group, channel, place)."""
    return None if x is None else x.reshape(groups, len(x) // groups, 1)


def _in_groups(x: Tensor, groups: int) -> Tensor:
    require(x.ndim > 1 and groups > 0 and x.shape[1] % groups == 0, "the groups do not fit")
    return x.reshape(len(x), groups, x.shape[1] // groups, math.prod(x.shape[2:]))


def _group_normalised(
    x: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Tensor:
    grouped = _in_groups(x, groups)
    _check(x, x.shape[1:2], weight, bias)
    parameters = _by_group(weight, groups), _by_group(bias, groups)
    return _laid_out_as(x, _normalised(grouped, (2, 3), *parameters, eps))


@takes_early("group_norm.default")
def _early_group_norm(
    x: Tensor,
    groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Any:
    require(x.numel() and _are_plain(x, weight, bias))
    if not (wants_gradient(x, weight, bias) or is_watched()):
        return _group_normalised(x, groups, weight, bias, eps)
    require(x.ndim > 1 and groups > 0 and x.shape[1] % groups == 0)
    _check(x, x.shape[1:2], weight, bias)
    extents = *x.shape[:2], math.prod(x.shape[2:])
    return aten.native_group_norm.default(x, weight, bias, *extents, groups, eps)[0]


@serves("native_group_norm.default")
def _group_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    batch: int,
    channels: int,
    places: int,
    groups: int,
    eps: float,
) -> Any:
    result = _group_normalised(x, groups, weight, bias, eps)
    mean, rstd = _statistics(_in_groups(x, groups), (2, 3), eps)
    return result, mean.view(batch, groups), rstd.view(batch, groups)


@serves("native_group_norm_backward.default")
def _group_norm_backward(
    grad: Tensor,
    x: Tensor,
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    batch: int,
    channels: int,
    places: int,
    groups: int,
    wanted: Sequence[bool],
) -> Any:
    grad, wide = (_in_groups(widened(each), groups) for each in (grad, x))
    mean, rstd = (each.reshape(batch, groups, 1, 1) for each in (mean, rstd))
    normal, of_x = _standardised(wide, mean, rstd, (2, 3)), None
    if wanted[0]:
        scaled = _affine(grad, _by_group(weight, groups))
        of_x = _laid_out_as(x, _input_gradient(scaled, normal, rstd, (2, 3)))
    dtype = _type_of(weight, mean)
    return of_x, *_parameter_gradients(grad, normal, (0, 3), [channels], dtype, wanted)


def _by_channel(values: Any, x: Tensor) -> Any:
    return None if values is None else values.reshape(x.shape[1], *[1] * (x.ndim - 2))


def _check_batch(x: Tensor, training: bool, *parameters: Tensor | None) -> None:
    """The parameters are the weight, the bias, and the running mean and variance."""
    require(x.ndim > 1, "the input has no channels")
    _check(x, x.shape[1:2], *parameters)
    has_mean, has_variance = (each is not None for each in parameters[2:])
    require(has_mean == has_variance and (training or has_mean), "a running statistic is missing")


def _move_towards(running: Tensor, found: Tensor, momentum: float) -> None:
    moved = running.double() * (1 - momentum) + found.double().view(-1) * momentum
    running.copy_(moved.to(working_dtype(running.dtype)))


@serves("native_batch_norm.default", "_native_batch_norm_legit.default")
def _batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Any,
    running_variance: Any,
    training: bool,
    momentum: float,
    eps: float,
) -> Any:
    _check_batch(x, training, weight, bias, running_mean, running_variance)
    dtype = working_dtype(x.dtype)
    if training:
        require(x.numel(), "the input is empty")
        mean, variance = _moments(x, [0, *range(2, x.ndim)])
    else:
        mean, variance = widened(running_mean), running_variance
    rstd = inverse_root(variance, eps).view(-1)
    result = batch_normalised(x, *(_by_channel(each, x) for each in (mean, rstd, weight, bias)))
    if not training:
        return _laid_out_as(x, result), mean.new_empty(0), mean.new_empty(0)
    if running_mean is not None:
        count = x.numel() // x.shape[1]
        _move_towards(running_mean, mean, momentum)
        _move_towards(running_variance, variance * count / (count - 1), momentum)
    return _laid_out_as(x, result), mean.view(-1), rstd.to(dtype)


@serves("_native_batch_norm_legit.no_stats")
def _batch_norm_without_running(x: Tensor, weight: Any, bias: Any, *settings: Any) -> Any:
    return _batch_norm(x, weight, bias, None, None, *settings)


@serves("_native_batch_norm_legit_no_training.default")
def _batch_norm_without_training(*arguments: Any) -> Any:
    *tensors, momentum, eps = arguments
    return aten.native_batch_norm.default(*tensors, False, momentum, eps)


@takes_early("batch_norm.default")
@autocast.in_given_types
def _early_batch_norm(x: Tensor, *arguments: Any) -> Any:
    """PyTorch would choose cuDNN on a GPU. It makes instance_norm from this op."""
    *parameters, training, momentum, eps, _ = arguments
    require(x.numel())  # PyTorch then runs no kernel.
    _check_batch(x, training, *parameters)
    return aten.native_batch_norm.default(x, *parameters, training, momentum, eps)[0]


@serves("native_batch_norm_backward.default")
def _batch_norm_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor | None,
    running_mean: Any,
    running_variance: Any,
    mean: Any,
    rstd: Any,
    training: bool,
    eps: float,
    wanted: Sequence[bool],
) -> Any:
    axes, grad = [0, *range(2, x.ndim)], widened(grad)
    if not training:
        mean, rstd = running_mean, inverse_root(running_variance, eps).to(grad.dtype)
    wide, centre, scale, of_x = widened(x), _by_channel(mean, x), _by_channel(rstd, x), None
    normal = _standardised(wide, centre, scale, axes) if training else (wide - centre).mul_(scale)
    if wanted[0]:
        scale = _by_channel(_affine(rstd, weight), x)
        wide = _input_gradient(grad, normal, scale, axes) if training else grad * scale
        of_x = _laid_out_as(x, wide)
    dtype = _type_of(weight, grad)
    return of_x, *_parameter_gradients(grad, normal, axes, x.shape[1:2], dtype, wanted)


@takes_early("_weight_norm.default")
@autocast.in_given_types
def _weight_norm(direction: Tensor, length: Tensor, dim: int = 0) -> Tensor:
    wide = widened(direction)
    scale = widened(length) / torch.norm_except_dim(wide, 2, dim)
    return (wide * scale).to(torch.result_type(direction, length))


@takes_early("renorm.default")
@serves("renorm.default")
def _renorm(x: Tensor, order: float, dim: int, most: float) -> Tensor:
    """Taken early too, since PyTorch's gradient is in float64 on the CPU alone."""
    require(not isinstance(order * most, complex), "a setting is complex")
    require(-x.ndim <= dim < x.ndim, "the axis is out of range")
    require(x.ndim > 1 and order > 0 and most >= 0, "a setting is out of range")
    wide, axes = widened(x), list(range(x.ndim))
    del axes[dim]
    norms = torch.linalg.vector_norm(wide, order, axes, True)
    scale = torch.where(norms > most, torch.full_like(norms, most) / (norms + 1e-7), 1)
    return (wide * scale).to(x.dtype)


@takes_early("renorm_.default")
def _renorm_in_place(x: Tensor, *settings: Any) -> Tensor:
    return x.copy_(_renorm(x.clone(), *settings))
