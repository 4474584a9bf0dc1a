"""ATen's fused layers and their backward ops.

A layer becomes the library's normalisation where there is one. The others, those in float64 and the
backward ops are taken apart, so that their reductions are ours.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

from ._ops import ops
from ._serving import FLOATS, aten, has_elements, replaces, require, served_axes
from ._shapes import working_dtype
from ._steps import exp, power


def _widened(x: Tensor) -> Tensor:
    """Contiguous, as these layers' results are."""
    require(x.dtype in FLOATS and has_elements(x))
    return x.to(working_dtype(x.dtype)).contiguous()


def _is_fused(x: Tensor, eps: float = 0) -> bool:
    """Whether the library's normalisations take these."""
    require(x.dtype in FLOATS and has_elements(x))
    return x.dtype != torch.float64 and 0 <= eps < math.inf


def _shifted(x: Tensor, dim: int) -> Any:
    return x.contiguous() - ops.max(x, served_axes(x, dim), True, initial=-math.inf)


def _softmax_dtype(x: Tensor, half_to_float: bool) -> torch.dtype:
    require(not half_to_float or (x.is_cuda and x.dtype == torch.float16))
    return torch.float32 if half_to_float else x.dtype


@replaces(aten._softmax.default)
def _softmax(x: Tensor, dim: int, half_to_float: bool) -> Any:
    dtype = _softmax_dtype(x, half_to_float)
    if _is_fused(x):
        return ops.softmax(x, served_axes(x, dim), dtype=dtype)
    powers = exp(_shifted(x, dim))
    return powers / ops.sum(powers, dim, True)


@replaces(aten._safe_softmax.default)
def _safe_softmax(x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Any:
    """Attention's softmax, which gives zeros for a row that is all masked."""
    result = _softmax(x.to(dtype or x.dtype), dim, half_to_float=False)
    return result.masked_fill(ops.all(x == -math.inf, dim, True), 0)


@replaces(aten._log_softmax.default)
def _log_softmax(x: Tensor, dim: int, half_to_float: bool) -> Any:
    dtype = _softmax_dtype(x, half_to_float)
    if _is_fused(x):
        return ops.log_softmax(x, served_axes(x, dim), dtype=dtype)
    shifted = _shifted(x, dim)
    return shifted - ops.logsumexp(shifted, dim, True)


@replaces(aten._softmax_backward_data.default)
def _softmax_backward(grad: Tensor, output: Tensor, dim: int, input_dtype: torch.dtype) -> Any:
    grad, output = _widened(grad), _widened(output)
    return (output * (grad - ops.sum(grad * output, dim, True))).to(input_dtype)


@replaces(aten._log_softmax_backward_data.default)
def _log_softmax_backward(grad: Tensor, output: Tensor, dim: int, input_dtype: torch.dtype) -> Any:
    grad = _widened(grad)
    return (grad - exp(_widened(output)) * ops.sum(grad, dim, True)).to(input_dtype)


def _parameter_dtype(x: Tensor, shape: list[int], *parameters: Tensor | None) -> torch.dtype:
    """A norm's weight and bias have the input's type; on the CPU, also its working type."""
    given = [each for each in parameters if each is not None]
    dtype = given[0].dtype if given else x.dtype
    require(dtype == x.dtype or (x.is_cpu and dtype == working_dtype(x.dtype)))
    require(all(each.dtype == dtype and list(each.shape) == shape for each in given))
    return dtype


def _statistics(x: Tensor, axes: list[int], eps: float) -> tuple[Tensor, Tensor]:
    """The mean, and 1 / sqrt(variance + eps), in the working type."""
    dtype = working_dtype(x.dtype)
    if dtype == torch.float64:
        variance = ops.var(x, axes, True, correction=0)
    else:  # The variance itself may be out of float32's range.
        variance = ops.std(x, axes, True, correction=0, dtype=dtype).double().square()
    return ops.mean(x, axes, True, dtype=dtype), power(variance + eps, -0.5).to(dtype)


def _normalize(x: Tensor, axes: list[int], eps: float) -> tuple[Tensor, Tensor, Tensor]:
    mean, rstd = _statistics(x, axes, eps)
    return (x - mean) * rstd, mean, rstd


def _normalize_backward(
    grad: Tensor, normal: Tensor, rstd: Tensor, axes: list[int], *, centred: bool = True
) -> Any:
    along_normal = normal * ops.mean(grad * normal, axes, True)
    if centred:
        grad = grad - ops.mean(grad, axes, True)
    return (grad - along_normal) * rstd


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None = None) -> Tensor:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _split_axes(x: Tensor, shape: list[int]) -> tuple[list[int], list[int]]:
    """The batch's axes, and the trailing ones that have `shape`."""
    first = x.ndim - len(shape)
    require(shape and first >= 0 and list(x.shape[first:]) == list(shape))
    return list(range(first)), list(range(first, x.ndim))


@replaces(aten.native_layer_norm.default)
def _layer_norm(
    x: Tensor, shape: list[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> Any:
    _, axes = _split_axes(x, shape)
    dtype = _parameter_dtype(x, list(shape), weight, bias)
    if _is_fused(x, eps):
        result = ops.layer_norm(x, axes, weight, bias, eps=eps)
        mean, rstd = _statistics(x, axes, eps)
    else:
        normal, mean, rstd = _normalize(_widened(x), axes, eps)
        result = _affine(normal, weight, bias).to(x.dtype)
    if x.is_cpu:  # The types that PyTorch's backward kernels expect.
        mean, rstd = mean.to(dtype), rstd.to(dtype)
    return result, mean, rstd


@replaces(aten.native_layer_norm_backward.default)
def _layer_norm_backward(
    grad: Tensor,
    x: Tensor,
    shape: list[int],
    mean: Tensor | None,
    rstd: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    wanted: list[bool],
) -> Any:
    batch, axes = _split_axes(x, shape)
    grad, normal = _widened(grad), (_widened(x) if mean is None else _widened(x) - mean) * rstd
    of_x = of_weight = of_bias = None
    if wanted[0]:
        scaled = _affine(grad, weight)
        of_x = _normalize_backward(scaled, normal, rstd, axes, centred=mean is not None).to(x.dtype)
    if wanted[1] and weight is not None:
        of_weight = ops.sum(grad * normal, batch, dtype=weight.dtype)
    if wanted[2] and bias is not None:
        of_bias = ops.sum(grad, batch, dtype=bias.dtype)
    return of_x, of_weight, of_bias


def _rms_eps(eps: float | None) -> float:
    """PyTorch's default is that of the working type."""
    return torch.finfo(torch.float32).eps if eps is None else eps


@replaces(aten.rms_norm.default)
def _rms_norm(
    x: Tensor, shape: list[int], weight: Tensor | None = None, eps: float | None = None
) -> Any:
    """Where this declines, PyTorch composes the layer from a mean, which is ours."""
    _, axes = _split_axes(x, shape)
    require(_is_fused(x, _rms_eps(eps)))
    require(weight is None or (_is_fused(weight) and list(weight.shape) == list(shape)))
    return _laid_out_as(x, ops.rms_norm(x, axes, weight, eps=_rms_eps(eps)))


@replaces(aten._fused_rms_norm.default)
def _fused_rms_norm(x: Tensor, shape: list[int], weight: Tensor | None, eps: float | None) -> Any:
    result = _rms_norm(x, shape, weight, eps)
    norm = ops.norm(x, _split_axes(x, shape)[1], True, dtype=torch.float32)
    mean_square = norm.double().square() / math.prod(shape)
    return result, power(mean_square + _rms_eps(eps), -0.5).float()


@replaces(aten._fused_rms_norm_backward.default)
def _rms_norm_backward(
    grad: Tensor,
    x: Tensor,
    shape: list[int],
    rstd: Tensor,
    weight: Tensor | None,
    wanted: list[bool],
) -> Any:
    return _layer_norm_backward(grad, x, shape, None, rstd, weight, None, [*wanted, False])[:2]


def _by_group(x: Tensor | None, groups: int) -> Tensor | None:
    """Lines up a value for each channel with the axes (batch, group, channel, place)."""
    return None if x is None else x.reshape(groups, -1, 1)


def _laid_out_as(x: Tensor, values: Tensor) -> Tensor:
    """Channels-last if `x` is, and otherwise contiguous."""
    return values.reshape(x.shape).to(x.dtype).contiguous(memory_format=suggest_memory_format(x))


@replaces(aten.native_group_norm.default)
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
    require(groups > 0 and channels % groups == 0)
    dtype = _parameter_dtype(x, [channels], weight, bias)
    wide = _widened(x).reshape(batch, groups, channels // groups, places)
    normal, mean, rstd = _normalize(wide, [2, 3], eps)
    result = _affine(normal, _by_group(weight, groups), _by_group(bias, groups))
    return _laid_out_as(x, result), *(
        each.reshape(batch, groups).to(dtype) for each in (mean, rstd)
    )


@replaces(aten.native_group_norm_backward.default)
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
    wanted: list[bool],
) -> Any:
    shape = batch, groups, channels // groups, places
    grad, wide = (_widened(each).reshape(shape) for each in (grad, x))
    mean, rstd = (each.reshape(batch, groups, 1, 1) for each in (mean, rstd))
    normal = (wide - mean) * rstd
    dtype = mean.dtype if weight is None else weight.dtype
    of_x = of_weight = of_bias = None
    if wanted[0]:
        scaled = _affine(grad, _by_group(weight, groups))
        of_x = _laid_out_as(x, _normalize_backward(scaled, normal, rstd, [2, 3]))
    if wanted[1]:
        of_weight = ops.sum(grad * normal, [0, 3], dtype=dtype).reshape(channels)
    if wanted[2]:
        of_bias = ops.sum(grad, [0, 3], dtype=dtype).reshape(channels)
    return of_x, of_weight, of_bias


@replaces(aten.convolution_backward.default)
def _convolution_backward(grad: Tensor, *arguments: Any) -> Any:
    """Only the bias's gradient is a reduction. The others are matrix products."""
    *settings, wanted = arguments
    require(wanted[2] and grad.dtype in FLOATS)
    of_x = of_weight = None
    if wanted[0] or wanted[1]:
        of_x, of_weight, _ = aten.convolution_backward(grad, *settings, [*wanted[:2], False])
    return of_x, of_weight, ops.sum(grad, [0, *range(2, grad.ndim)])
