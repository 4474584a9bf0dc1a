"""Interpolation, one axis at a time from the last.

Places and weights are worked out in float64, by single IEEE operations, and each weight is then
rounded to the working type.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

import samebits

from ..._shapes import working_dtype
from ..floats import widened
from ..register import overloads_of, require, serves
from ..taps import Taps, filtered, laid_out_as, output_extents, spread


class _Axis(NamedTuple):
    length: int  # of the input
    new_length: int
    step: float  # from one output to the next, in elements of the input
    aligns_corners: bool
    any_axis_grows: bool
    device: torch.device

    def outputs(self) -> Tensor:
        return torch.arange(self.new_length, device=self.device).double()

    def centres(self) -> Tensor:
        if self.aligns_corners:
            return self.outputs() * self.step
        return (self.outputs() + 0.5) * self.step - 0.5

    def offsets(self, start: int, stop: int) -> Tensor:
        return torch.arange(start, stop, device=self.device)[:, None]


def _triangle(distances: Tensor) -> Tensor:
    return (1 - distances).clamp_min(0)


def _cubic_curve(a: float, distances: Tensor) -> Tensor:
    """Keys's kernel, whose slope at 1 is `a`."""
    near = (distances * (a + 2) - (a + 3)) * distances * distances + 1
    far = (((distances - 5) * distances + 8) * distances - 4) * a
    return torch.where(distances < 1, near, torch.where(distances < 2, far, 0))


def _lanczos_curve(distances: Tensor) -> Tensor:
    """In float32, since the library has no other sine."""
    angles = (distances * math.pi).float()
    values = (angles.sin() / angles) * ((angles / 3).sin() / (angles / 3))
    return torch.where(angles == 0, 1, torch.where(distances < 3, values, 0)).double()


def _nearest(shift: float, axis: _Axis) -> Taps:
    """In float32, as in PyTorch, since its rounding decides which element is taken."""
    if axis.length == axis.new_length:
        return Taps(axis.outputs().long()[None])
    places = ((axis.outputs() + shift).float() * axis.step).long()
    return Taps(places.clamp_max(axis.length - 1)[None])


def _around(axis: _Axis, centres: Tensor, reach: int, curve: Callable[[Tensor], Tensor]) -> Taps:
    """Beyond an end, the element at that end is repeated."""
    places = centres.floor().long() + axis.offsets(1 - reach, 1 + reach)
    return Taps(places.clamp(0, axis.length - 1), curve((places - centres).abs()))


def _linear(axis: _Axis) -> Taps:
    if axis.length == axis.new_length:
        return _nearest(0, axis)
    return _around(axis, axis.centres().clamp_min(0), 1, _triangle)


def _cubic(axis: _Axis) -> Taps:
    return _around(axis, axis.centres(), 2, functools.partial(_cubic_curve, -0.75))


def _antialiased(reach: int, curve: Callable[[Tensor], Tensor], axis: _Axis) -> Taps:
    """When shrinking, the curve is widened to match. The weights inside the input sum to 1."""
    if axis.length == axis.new_length:
        return _nearest(0, axis)
    width = max(axis.step, 1)
    centres, support = (axis.outputs() + 0.5) * axis.step, reach * width
    starts = (centres - (support - 0.5)).long().clamp_min(0)
    stops = (centres + (support + 0.5)).long().clamp_max(axis.length)
    places = starts + axis.offsets(0, min(2 * math.ceil(support) + 1, axis.length))
    weights = torch.where(places < stops, curve((places - centres + 0.5).abs() / width), 0)
    totals = samebits.sum(weights, 0)
    return Taps(
        torch.where(places < stops, places, -1), weights / torch.where(totals == 0, 1, totals)
    )


def _by_overlap(axis: _Axis) -> Taps:
    """Each element weighs as much as the part of it that the output covers. As in OpenCV, only two
    are read if the image grows along any axis."""
    starts = axis.outputs() * axis.step
    if axis.any_axis_grows:
        firsts = starts.floor()
        beyond = (axis.outputs() + 1 - (firsts + 1) / axis.step).clamp_min(0)
        return _around(axis, firsts + (beyond - beyond.floor()), 1, _triangle)
    stops = (starts + axis.step).clamp_max(axis.length)
    places = starts.long() + axis.offsets(0, math.ceil(axis.step) + 1)
    overlaps = stops.minimum(places + 1) - starts.maximum(places)
    return Taps(torch.where(overlaps > 0, places, -1), overlaps / (stops - starts))


class _Mode(NamedTuple):
    op: Any
    rank: int
    taps_of: Callable[[_Axis], Taps]

    def taps(
        self, x: Tensor, lengths: Sequence[int], counts: Sequence[int], settings: Sequence[Any]
    ) -> list[tuple[int, Taps]]:
        """The settings are align_corners, but for the nearest modes, and then a scale an axis."""
        scales = list(settings)
        aligns_corners = scales.pop(0) if scales and isinstance(scales[0], bool) else False
        scales += [None] * (self.rank - len(scales))
        grows = any(counts[axis] > lengths[axis] for axis in range(-self.rank, 0))
        found = []
        for axis in range(-1, -self.rank - 1, -1):
            length, count, scale = lengths[axis], counts[axis], scales[axis]
            if aligns_corners:
                step = (length - 1) / (count - 1) if count > 1 else 0
            else:
                step = 1 / scale if scale and scale > 0 else length / count
            places, weights = self.taps_of(
                _Axis(length, count, step, aligns_corners, grows, x.device)
            )
            weights = None if weights is None else weights.to(working_dtype(x.dtype))
            found.append((axis, Taps(places, weights)))
        return found


def _interpolate(mode: _Mode, x: Tensor, counts: Sequence[int], *settings: Any) -> Tensor:
    require(x.ndim == mode.rank + 2, "the input has another rank")
    require(x.is_floating_point() or x.dtype == torch.uint8, "the input is not of floats or bytes")
    output_extents(mode.op, x, mode.rank, counts, *settings)
    values = x
    for axis, taps in mode.taps(x, x.shape, counts, settings):
        if taps.weights is None:
            values = values.index_select(axis, taps.places[0])
        elif x.dtype == torch.uint8:  # As in PyTorch, each axis gives an image of bytes.
            values = (filtered(values, axis, taps) + 0.5).clamp(0, 255).to(torch.uint8)
        else:
            values = filtered(widened(values), axis, taps)
    return laid_out_as(x, values.to(x.dtype), mode.rank)


def _interpolate_backward(
    mode: _Mode, grad: Tensor, counts: Sequence[int], shape: Sequence[int], *settings: Any
) -> Tensor:
    require(list(grad.shape) == [*shape[:2], *counts], "the gradient has another shape")
    sums = widened(grad)
    for axis, taps in mode.taps(grad, shape, counts, settings):
        sums = spread(sums, axis, taps, shape[axis])
    return laid_out_as(grad, sums.to(grad.dtype), mode.rank)


_TAPS: dict[str, Callable[[_Axis], Taps]] = {
    **{f"upsample_nearest{rank}d": functools.partial(_nearest, 0) for rank in (1, 2, 3)},
    **{f"_upsample_nearest_exact{rank}d": functools.partial(_nearest, 0.5) for rank in (1, 2, 3)},
    **dict.fromkeys(("upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d"), _linear),
    "upsample_bicubic2d": _cubic,
    "_upsample_bilinear2d_aa": functools.partial(_antialiased, 1, _triangle),
    "_upsample_bicubic2d_aa": functools.partial(
        _antialiased, 2, functools.partial(_cubic_curve, -0.5)
    ),
    "_upsample_lanczos2d_aa": functools.partial(_antialiased, 3, _lanczos_curve),
    "_upsample_inter_area2d": _by_overlap,
}
for _name, _taps_of in _TAPS.items():
    for _op in overloads_of(f"{_name}.default"):
        _mode = _Mode(_op, int(_name.removesuffix("_aa")[-2]), _taps_of)
        serves(f"{_name}.default")(functools.partial(_interpolate, _mode))
        serves(f"{_name}_backward.default")(functools.partial(_interpolate_backward, _mode))
