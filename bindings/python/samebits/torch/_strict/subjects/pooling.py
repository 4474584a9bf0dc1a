"""Pooling, one axis at a time from the last. PyTorch makes that of rank 1 from that of rank 2."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

import samebits

from ..floats import widened
from ..refusals import StrictError
from ..register import NotServed, aten, require, serves, takes_early
from ..taps import Taps, along, filtered, laid_out_as, output_extents, spread, windows


class _Windows(NamedTuple):
    """Along one axis: where each output's window starts and stops, with any padding."""

    axis: int
    starts: Tensor
    stops: Tensor
    most_taps: int
    dilation: int = 1

    def taps(self, x: Tensor) -> Taps:
        steps = torch.arange(self.most_taps, device=x.device)[:, None] * self.dilation
        places = self.starts + steps
        is_inside = (places >= 0) & (places < self.stops.clamp_max(x.shape[self.axis]))
        return Taps(torch.where(is_inside, places, -1))


def _sliding(x: Tensor, extents: Sequence[int], *settings: Sequence[int]) -> list[_Windows]:
    """The settings are the kernel's size, the stride, the padding and the dilation."""
    found = []
    for axis in range(-1, -len(extents) - 1, -1):
        size, stride, padding, dilation = (each[axis % len(each)] for each in settings)
        length, count = x.shape[axis], extents[axis]
        if dilation > length:
            firsts = [i * stride - padding for i in range(count)]
            is_met = (any(0 <= i + k * dilation < length for k in range(size)) for i in firsts)
            require(all(is_met), "a window holds only padding")
        starts = torch.arange(count, device=x.device) * stride - padding
        stops = (starts + ((size - 1) * dilation + 1)).clamp_max(length + padding)
        found.append(_Windows(axis, starts, stops, size, dilation))
    return found


def _adaptive(x: Tensor, extents: Sequence[int]) -> list[_Windows]:
    found = []
    for axis in range(-1, -len(extents) - 1, -1):
        length, count = x.shape[axis], extents[axis]
        edges, parts = torch.arange(count + 1, device=x.device) * length, max(count, 1)
        most_taps = length // parts + (2 if length % parts else 0)
        found.append(
            _Windows(axis, edges[:-1] // parts, (edges[1:] + (parts - 1)) // parts, most_taps)
        )
    return found


def _winning_taps(values: Tensor, axis: int) -> Any:
    """PyTorch's rule: the last NaN, or else the first largest, where the two zeros are equal."""
    if not values.is_floating_point():
        return samebits.argmax(values, axis, keepdims=True)
    last = samebits.argmax(values, axis, keepdims=True, last=True)
    first = samebits.argmax(values + 0.0, axis, keepdims=True)
    return torch.where(values.gather(axis, last).isnan(), last, first)


def _largest(x: Tensor, all_windows: list[_Windows]) -> tuple[Tensor, Tensor]:
    require(x.dtype != torch.bool, "the input is of bools")
    rank, values = len(all_windows), x
    plane = x.shape[-rank:]
    indices = torch.arange(math.prod(plane), device=x.device).view(plane).expand(x.shape)
    for each in all_windows:
        axis, places = each.axis, each.taps(x).places
        # A tap outside the input repeats the nearest one inside, and so changes nothing.
        last = samebits.max(places, 0)
        first = samebits.min(torch.where(places < 0, last, places), 0)
        is_before = (
            torch.arange(len(places), device=x.device)[:, None] * each.dilation < -each.starts
        )
        places = torch.where(places < 0, torch.where(is_before, first, last), places)
        candidates = windows(values, axis, places)
        winners = _winning_taps(candidates, axis - 1)
        chosen = along(places, axis).expand(candidates.shape).gather(axis - 1, winners)
        chosen = chosen.squeeze(axis - 1)
        values, indices = values.gather(axis, chosen), indices.gather(axis, chosen)
    return laid_out_as(x, values, rank), laid_out_as(x, indices, rank)


def _max_pool(
    op: Any,
    rank: int,
    x: Tensor,
    size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
    ceil_mode: bool = False,
) -> Any:
    extents = output_extents(op, x, rank, size, stride, padding, dilation, ceil_mode)
    return _largest(x, _sliding(x, extents, size, stride or size, padding, dilation))


def _adaptive_max_pool(op: Any, rank: int, x: Tensor, extents: Sequence[int]) -> Any:
    require(x.is_floating_point(), "the input is not of real floats")
    return _largest(x, _adaptive(x, output_extents(op, x, rank, extents)))


def _fractional_starts(samples: Tensor, length: int, size: int, count: int) -> Tensor:
    """PyTorch's places for the windows along one axis, from a random number for each plane."""
    step = torch.full_like(samples, length - size) / max(count - 1, 1)
    numbers = torch.arange(count, device=samples.device)
    starts = ((numbers + samples) * step).long() - (samples * step).long()
    return torch.where(numbers == count - 1, length - size, starts)


def _fractional_max_pool(
    rank: int, x: Tensor, size: Sequence[int], extents: Sequence[int], samples: Tensor
) -> Any:
    require(x.ndim - rank in (1, 2) and len(size) == len(extents) == rank, "a rank is wrong")
    planes, lengths = x.shape[:-rank], x.shape[-rank:]
    fits = (0 < k <= n + 1 - m and m > 0 for k, n, m in zip(size, lengths, extents, strict=True))
    require(all(fits), "the windows do not fit")
    shape = (*(1, *planes)[-2:], rank)
    require(samples.shape == shape and samples.dtype == x.dtype, "the samples do not fit")
    samples = widened(samples).reshape(*planes, rank)
    samples = samples.flip(-1) if rank == 2 else samples
    places = x.new_zeros((*planes, 1, 1), dtype=torch.int64)  # of (window, tap), within a plane
    for axis, (length, taps, count) in enumerate(zip(lengths, size, extents, strict=True)):
        starts = _fractional_starts(samples[..., axis, None], length, taps, count)
        offsets = starts[..., None, :, None, None] + torch.arange(taps, device=x.device)
        places = (places[..., None, :, None] * length + offsets).flatten(-4, -3).flatten(-2)
    candidates = x.flatten(-rank).gather(-1, places.flatten(-2)).view(places.shape)
    winners = _winning_taps(candidates, -1)
    return tuple(each.gather(-1, winners).view(*planes, *extents) for each in (candidates, places))


def _max_pool_backward(rank: int, grad: Tensor, x: Tensor, *settings_and_indices: Any) -> Tensor:
    indices = settings_and_indices[-1]
    require(indices.shape == grad.shape and grad.dtype == x.dtype, "the gradient does not fit")
    sums = x.new_zeros(x.shape).flatten(-rank)
    sums = sums.scatter_add(-1, indices.flatten(-rank), grad.flatten(-rank))
    return laid_out_as(x, sums.view(x.shape), rank)


def _max_unpool(rank: int, x: Tensor, indices: Tensor, extents: Sequence[int], *rest: Any) -> Any:
    require(x.ndim - rank in (1, 2) and len(extents) == rank, "the input has another rank")
    require(indices.shape == x.shape and indices.dtype == torch.int64, "the indices do not fit")
    require(
        min(*extents, *x.shape[1:], *(rest[0] if rest else ())) > 0, "an extent is not positive"
    )
    zeros = x.new_zeros((*x.shape[:-rank], math.prod(extents)))
    placed = zeros.scatter(-1, indices.flatten(-rank), x.flatten(-rank))
    return laid_out_as(x, placed.view(*x.shape[:-rank], *extents), rank)


class _Averaging(NamedTuple):
    taps: list[tuple[int, Taps]]
    divisor: Tensor | int


def _averaging(x: Tensor, all_windows: list[_Windows], counts_padding: bool) -> _Averaging:
    taps = [(each.axis, each.taps(x)) for each in all_windows]
    if counts_padding:
        counts = [along(each.stops - each.starts, each.axis) for each in all_windows]
    else:
        counts = [along(samebits.count_nonzero(each.places >= 0, 0), axis) for axis, each in taps]
    return _Averaging(taps, functools.reduce(torch.mul, counts))


def _of_sliding(
    op: Any,
    rank: int,
    x: Tensor,
    size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    ceil_mode: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> _Averaging:
    extents = output_extents(op, x, rank, size, stride, padding, ceil_mode, counts_padding, divisor)
    found = _averaging(x, _sliding(x, extents, size, stride or size, padding, (1,)), counts_padding)
    return found._replace(divisor=divisor) if divisor else found


def _of_adaptive(op: Any, rank: int, x: Tensor, extents: Sequence[int]) -> _Averaging:
    return _averaging(x, _adaptive(x, output_extents(op, x, rank, extents)), counts_padding=True)


def _average(plan: Callable[..., _Averaging], x: Tensor, *settings: Any) -> Tensor:
    (taps, divisor), sums = plan(x, *settings), widened(x)
    for axis, each in taps:
        sums = filtered(sums, axis, each)
    return laid_out_as(x, (sums / divisor).to(x.dtype), len(taps))


def _average_backward(
    plan: Callable[..., _Averaging], grad: Tensor, x: Tensor, *settings: Any
) -> Tensor:
    taps, divisor = plan(x, *settings)
    shares = widened(grad) / divisor
    for axis, each in taps:
        shares = spread(shares, axis, each, x.shape[axis])
    return laid_out_as(x, shares.to(x.dtype), len(taps))


def _adaptive_backward(plan: Callable[..., _Averaging], rank: int, grad: Tensor, x: Tensor) -> Any:
    return _average_backward(plan, grad, x, grad.shape[-rank:])


def _without_indices(op: Any, *arguments: Any) -> Any:
    """When no gradient is wanted, PyTorch may run a kernel that the dispatcher does not see."""
    try:
        return op(*arguments)[0]
    except StrictError:
        raise
    except RuntimeError:
        raise NotServed from None


def _register(rank: int) -> None:
    def serve(name: str, function: Callable[..., Any], *first: Any) -> None:
        serves(f"{name.format(rank)}.default")(functools.partial(function, *first))

    def op(name: str) -> Any:
        return getattr(aten, name.format(rank)).default

    serve("max_pool{}d_with_indices", _max_pool, op("max_pool{}d_with_indices"), rank)
    serve("max_pool{}d_with_indices_backward", _max_pool_backward, rank)
    serve("adaptive_max_pool{}d", _adaptive_max_pool, op("adaptive_max_pool{}d"), rank)
    serve("adaptive_max_pool{}d_backward", _max_pool_backward, rank)
    serve("fractional_max_pool{}d", _fractional_max_pool, rank)
    serve("fractional_max_pool{}d_backward", _max_pool_backward, rank)
    serve("max_unpool{}d", _max_unpool, rank)
    sliding = functools.partial(_of_sliding, op("avg_pool{}d"), rank)
    serve("avg_pool{}d", _average, sliding)
    serve("avg_pool{}d_backward", _average_backward, sliding)
    adaptive = functools.partial(_of_adaptive, op("_adaptive_avg_pool{}d"), rank)
    serve("_adaptive_avg_pool{}d", _average, adaptive)
    serve("_adaptive_avg_pool{}d_backward", _adaptive_backward, adaptive, rank)


_register(2)
_register(3)
takes_early("max_pool1d.default")(
    functools.partial(_without_indices, aten.max_pool1d_with_indices.default)
)
