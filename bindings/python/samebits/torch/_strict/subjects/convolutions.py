"""Convolutions and their gradients, as products with the input's windows.

Each result is one element of one product, so it is rounded once, with its bias. The windows are
copied out in pieces, which never divide a sum.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

import samebits

from ..._serving import FLOATS
from ..pointwise import is_of_integers
from ..register import aten, native, require, serves

# The most elements in a piece, unless the other factor of its product has more.
PIECE_ELEMENTS = 2**23


class _Axis(NamedTuple):
    """Result i meets tap t at the input's position i * stride + t * dilation - padding."""

    stride: int
    padding: int
    dilation: int


def _pieces(shape: Sequence[int], most: int) -> Iterator[tuple[Any, ...]]:
    """Boxes of at most that many elements, or of one, which together fill the shape."""
    cuts = []
    for n in reversed(shape):
        step = max(min(most, n), 1)
        cuts.append([slice(start, start + step) for start in range(0, n, step)])
        most //= max(n, 1)
    return itertools.product(*reversed(cuts))


def _by_group(x: Tensor, groups: int) -> Tensor:
    return torch.unflatten(x, 0, (groups, -1))


def _windows(
    x: Tensor, groups: int, taps: Sequence[int], places: Sequence[int], axes: Sequence[_Axis]
) -> Tensor:
    """A view with the axes (group, channel, *taps, sample, *places). Outside `x` it has zeros."""
    margins = [
        (axis.padding, (count - 1) * axis.stride + (width - 1) * axis.dilation + 1 - axis.padding)
        for width, count, axis in zip(taps, places, axes, strict=True)
    ]
    padding: list[int] = []
    for (before, end), n in zip(margins, x.shape[2:], strict=True):
        padding[:0] = max(before, 0), max(end - n, 0)
    if any(padding):
        x = native(torch.constant_pad_nd, x, padding)
    x = x[(slice(None), slice(None), *(slice(max(-before, 0), None) for before, _ in margins))]
    channels = x.shape[1] // groups
    of_sample, of_channel, *of_place = x.stride()
    return x.as_strided(
        (groups, channels, *taps, len(x), *places),
        (
            of_channel * channels,
            of_channel,
            *(step * axis.dilation for step, axis in zip(of_place, axes, strict=True)),
            of_sample,
            *(step * axis.stride for step, axis in zip(of_place, axes, strict=True)),
        ),
    )


def _convolve(
    x: Tensor, weight: Tensor, bias: Tensor | None, axes: Sequence[_Axis], groups: int, out: Tensor
) -> None:
    windows = _windows(x, groups, weight.shape[2:], out.shape[2:], axes)
    rows = _by_group(weight.flatten(1), groups)
    bias = None if bias is None else bias.reshape(groups, -1, 1)
    by_channel, length = out.transpose(0, 1), rows.shape[2]
    most = max(PIECE_ELEMENTS, weight.numel()) // max(groups * length, len(weight))
    for piece in _pieces(by_channel.shape[1:], most):
        columns = windows[(..., *piece)].reshape(groups, length, -1)
        target = by_channel[(..., *piece)]
        target.copy_(samebits.matmul(rows, columns, bias=bias).view(target.shape))


def _phases(axis: _Axis, width: int, size: int) -> Iterator[tuple[slice, slice, _Axis | None]]:
    """Along an axis of a transposed convolution, results a stride apart meet the same taps.

    For each such set: its places, its taps among the reversed ones, and the plain convolution that
    gives it, or None if it meets no tap.
    """
    shared = math.gcd(axis.stride, axis.dilation)
    for first in range(min(axis.stride, size)):
        places = slice(first, None, axis.stride)
        for tap in range(width):
            source, rest = divmod(
                first + axis.padding - (width - 1 - tap) * axis.dilation, axis.stride
            )
            if rest == 0:
                taps = slice(tap, None, axis.stride // shared)
                yield places, taps, _Axis(1, -source, axis.dilation // shared)
                break
        else:
            yield places, slice(0), None


def _convolve_transposed(
    x: Tensor, weight: Tensor, bias: Tensor | None, axes: Sequence[_Axis], groups: int, out: Tensor
) -> None:
    swapped = _by_group(weight, groups).transpose(1, 2).flatten(0, 1)
    reverse = native(torch.flip, swapped, list(range(2, weight.ndim)))
    for phase in itertools.product(*map(_phases, axes, weight.shape[2:], out.shape[2:])):
        places, taps, plain_axes = zip(*phase, strict=True)
        target = out[(..., *places)]
        if None not in plain_axes:
            _convolve(x, reverse[(..., *taps)], bias, plain_axes, groups, target)
        elif bias is None:
            target.zero_()
        else:
            target.movedim(1, -1).copy_(bias)


def _weight_gradient(
    x: Tensor, grad: Tensor, axes: Sequence[_Axis], groups: int, out: Tensor
) -> None:
    windows = _windows(x, groups, out.shape[2:], grad.shape[2:], axes)
    rows = _by_group(grad.transpose(0, 1).flatten(1), groups)
    by_group, length = _by_group(out, groups), rows.shape[2]
    for piece in _pieces(windows.shape[: out.ndim], max(PIECE_ELEMENTS, grad.numel()) // length):
        target = by_group[(piece[0], slice(None), *piece[1:])]
        columns = windows[piece].reshape(len(target), -1, length).mT
        target.copy_(samebits.matmul(rows[piece[0]], columns).view(target.shape))


def _for_each_axis(values: list[int], x: Tensor, least: int) -> list[int]:
    values = values * (x.ndim - 2) if len(values) == 1 else values
    require(len(values) == x.ndim - 2 and min(values) >= least, "a setting is out of range")
    return values


def _plan(
    x: Tensor,
    weight: Tensor,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
) -> tuple[list[_Axis], list[int]]:
    """The axes, and the result's shape."""
    require(x.dtype in FLOATS, f"{x.dtype} is not served")
    require((x.dtype, x.device) == (weight.dtype, weight.device), "the types or devices differ")
    require(3 <= x.ndim == weight.ndim <= 5, "the ranks do not fit")
    require(weight.numel() > 0 and min(x.shape[1:]) > 0, "the weight or a sample is empty")
    require(groups > 0 and len(weight) % groups == 0, "the groups do not divide the channels")
    channels = len(weight), weight.shape[1] * groups
    require(x.shape[1] == channels[not transposed], "the channels do not fit")
    settings = (stride, 1), (padding, 0), (dilation, 1)
    axes = list(map(_Axis, *(_for_each_axis(values, x, least) for values, least in settings)))
    shape = [len(x), channels[transposed]]
    extras = _for_each_axis(output_padding, x, 0)
    for n, width, axis, extra in zip(x.shape[2:], weight.shape[2:], axes, extras, strict=True):
        reach = (width - 1) * axis.dilation - 2 * axis.padding
        if transposed:
            require(extra < max(axis.stride, axis.dilation), "output_padding is too large")
            shape.append((n - 1) * axis.stride + reach + extra + 1)
        else:
            shape.append((n - reach - 1) // axis.stride + 1)
    require(min(shape[2:]) > 0, "the result would be empty")
    return axes, shape


def _empty(shape: Sequence[int], x: Tensor, weight: Tensor) -> Tensor:
    """Channels-last if the input or the weight is."""
    layout = suggest_memory_format(x)
    if layout == torch.contiguous_format:
        layout = suggest_memory_format(weight)
    return native(torch.empty, shape, dtype=x.dtype, device=x.device, memory_format=layout)  # type: ignore[no-any-return]


@serves("convolution.default", "_convolution.default", unless=is_of_integers)
def _convolution(x: Tensor, weight: Tensor, bias: Tensor | None, *settings: Any) -> Tensor:
    """_convolution's further settings are cuDNN's."""
    axes, shape = _plan(x, weight, *settings[:6])
    transposed, _, groups = settings[3:6]
    require(
        bias is None or (bias.shape, bias.dtype, bias.device) == ((shape[1],), x.dtype, x.device),
        "the bias does not fit",
    )
    out = _empty(shape, x, weight)
    if len(x):
        (_convolve_transposed if transposed else _convolve)(x, weight, bias, axes, groups, out)
    return out


@serves("convolution_backward.default")
def _convolution_backward(
    grad: Tensor, x: Tensor, weight: Tensor, _bias_shape: Any, *settings: Any
) -> tuple[Tensor | None, ...]:
    axes, shape = _plan(x, weight, *settings[:6])
    transposed, _, groups, wanted = settings[3:]
    require(list(grad.shape) == shape and grad.dtype == x.dtype, "the gradient does not fit")
    of_x = of_weight = of_bias = None
    if wanted[0]:
        of_x = _empty(x.shape, x, weight)
        if len(x):
            adjoint = _convolve if transposed else _convolve_transposed
            adjoint(grad, weight, None, axes, groups, of_x)
    if wanted[1]:
        of_weight = _empty(weight.shape, x, weight)
        if len(x):
            source, factor = (grad, x) if transposed else (x, grad)
            _weight_gradient(source, factor, axes, groups, of_weight)
        else:
            of_weight.zero_()
    if wanted[2]:
        of_bias = samebits.sum(grad, (0, *range(2, grad.ndim)), dtype=x.dtype)
    return of_x, of_weight, of_bias


@serves("conv_tbc.default")
def _conv_tbc(x: Tensor, weight: Tensor, bias: Tensor, pad: int = 0) -> Any:
    """The axes are time, batch and channel."""
    result = aten.conv1d(x.permute(1, 2, 0), weight.permute(2, 1, 0), bias, [1], [pad])
    return result.permute(2, 0, 1).contiguous()
