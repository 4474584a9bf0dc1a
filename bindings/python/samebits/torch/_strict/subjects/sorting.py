"""Sorting and selection. NaN is highest, the zeros are equal, and ties keep their order.

PyTorch's kernels see only integers here, and never a tie that they may break as they like. All else
is exact, so the steps run as if outside strict().
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import samebits

from ..register import aten, leaves, native, require, serves

# A search takes the same steps on every device, whether or not its sequence is sorted.
leaves("searchsorted", "bucketize")

_Pair = tuple[Tensor, Tensor]
# For each float type: the integer type of its width, and the bits of its infinity.
_BITS = {
    torch.float16: (torch.int16, 0x7C00),
    torch.bfloat16: (torch.int16, 0x7F80),
    torch.float32: (torch.int32, 0x7F80 << 16),
    torch.float64: (torch.int64, 0x7FF0 << 48),
}
_LONGEST_PACKED_LINE = 1 << 32


def _serves_natively(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        serves(*names)(functools.partial(native, function))
        return function

    return register


def _keys(x: Tensor) -> Tensor:
    """Integers in the order of the elements."""
    if x.dtype not in _BITS:
        require(not (x.is_floating_point() or x.is_complex()), f"{x.dtype} is not served")
        return x.to(torch.uint8) if x.dtype == torch.bool else x
    dtype, infinity = _BITS[x.dtype]
    magnitudes = (x.view(dtype) & torch.iinfo(dtype).max).clamp_max_(infinity + 1)
    return torch.where(x < 0, -magnitudes, magnitudes)


def _order(x: Tensor, dim: int, descending: bool = False) -> Tensor:
    return _keys(x).sort(stable=True, dim=dim, descending=descending).indices


def _length(x: Tensor, dim: int) -> int:
    return (x if x.ndim else x.view(1)).size(dim)


@_serves_natively("sort.default", "sort.stable")
def _sort(x: Tensor, dim: int = -1, descending: bool = False, stable: bool | None = None) -> _Pair:
    indices = _order(x, dim, descending)
    return torch.gather(x, dim, indices, out=torch.empty_like(x)), indices


@_serves_natively("topk.default")
def _topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, ordered: bool = True) -> _Pair:
    """The first k of the sort. Keys packed with their positions have no ties, and need no sort."""
    length = _length(x, dim)
    require(0 <= k <= length and x.dtype != torch.bool, "k is out of range, or the type is bool")
    if x.ndim == 0:
        return x.clone(), x.new_zeros((), dtype=torch.int64)
    if x.itemsize == 8 or length > _LONGEST_PACKED_LINE:
        indices = _order(x, dim, largest).narrow(dim, 0, k).contiguous()
    else:
        span = (length - 1, -1, -1) if largest else (0, length, 1)
        ranks = torch.arange(*span, device=x.device).view(length, *[1] * (~dim % x.ndim))
        packed = (_keys(x).long() * _LONGEST_PACKED_LINE).add_(ranks)
        indices = packed.topk(k, dim, largest).indices
    return x.gather(dim, indices), indices


def _selected(x: Tensor, dim: int, keepdim: bool, choose: Callable[[Tensor], Tensor]) -> _Pair:
    """`choose` gives a place in each sorted line along the last axis, and keeps that axis."""
    require(_length(x, dim) > 0, "the axis is empty")
    lines = aten.atleast_1d(x).movedim(dim, -1)
    values, order = _sort(lines)
    places = choose(values.contiguous())
    chosen = [each.gather(-1, places).movedim(-1, dim) for each in (values, order)]
    value, index = (each if keepdim and x.ndim else each.squeeze(dim) for each in chosen)
    return value.contiguous(), index.contiguous()


def _everywhere(lines: Tensor, place: int) -> Tensor:
    return lines.new_full((*lines.shape[:-1], 1), place, dtype=torch.int64)


def _count_numbers(lines: Tensor) -> Tensor:
    return (lines == lines).sum(-1, keepdim=True)


def _middle_or_first_nan(lines: Tensor) -> Tensor:
    numbers = _count_numbers(lines)
    return torch.where(numbers < lines.shape[-1], numbers, (numbers - 1) >> 1)


def _middle_of_numbers(lines: Tensor) -> Tensor:
    return (_count_numbers(lines) - 1).clamp_min_(0) >> 1


def _end_of_first_longest_run(lines: Tensor) -> Tensor:
    keys = _keys(lines)
    ends = torch.searchsorted(keys, keys, right=True)
    first = samebits.argmax(ends - torch.searchsorted(keys, keys), -1, keepdims=True)
    return ends.gather(-1, first) - 1


@_serves_natively("kthvalue.default")
def _kthvalue(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> _Pair:
    require(1 <= k <= _length(x, dim), "k is out of range")
    require(x.dtype != torch.bool, "the type is bool")
    return _selected(x, dim, keepdim, lambda lines: _everywhere(lines, k - 1))


@_serves_natively("mode.default")
def _mode(x: Tensor, dim: int = -1, keepdim: bool = False) -> _Pair:
    return _selected(x, dim, keepdim, _end_of_first_longest_run)


def _median(
    choose: Callable[[Tensor], Tensor], x: Tensor, dim: int | None = None, keepdim: bool = False
) -> Tensor | _Pair:
    require(x.dtype != torch.bool, "the type is bool")
    if dim is not None:
        return _selected(x, dim, keepdim, choose)
    if x.numel() == 0:
        return torch.full((), math.nan, device=x.device).to(x.dtype)
    return _selected(x.reshape(-1), 0, False, choose)[0]


for _name, _choose in ("median", _middle_or_first_nan), ("nanmedian", _middle_of_numbers):
    _serves_natively(f"{_name}.default", f"{_name}.dim")(functools.partial(_median, _choose))


@_serves_natively("unique_consecutive.default")
def _runs(
    x: Tensor, has_inverse: bool = False, has_counts: bool = False, dim: int | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """A run's value is its first, and a NaN is alone in its run. What is not asked for is empty."""
    items = x.reshape(-1) if dim is None else x.movedim(dim, 0)
    require(items.ndim and (items.numel() or 0 not in items.shape[1:]), "another axis is empty")
    is_first = x.new_ones(len(items), dtype=torch.bool)
    is_first[1:] = (items[1:] != items[:-1])[..., None].flatten(1).any(1)
    starts = is_first.nonzero().view(-1)
    inverse, counts = starts.new_empty(0), starts.new_empty(0)
    if has_inverse:
        inverse = (is_first.cumsum(0) - 1).view(x.shape if dim is None else -1)
    if has_counts:
        counts = starts.diff(append=starts.new_full((1,), len(items)))
    return items[starts].movedim(0, dim or 0).contiguous(), inverse, counts


@_serves_natively("_unique2.default")
def _unique(
    x: Tensor, ordered: bool = True, has_inverse: bool = False, has_counts: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    values, order = _sort(x.reshape(-1))
    values, inverse, counts = _runs(values, has_inverse, has_counts)
    if has_inverse:
        inverse = torch.empty_like(order).scatter_(0, order, inverse).view(x.shape)
    return values, inverse, counts


@_serves_natively("_unique.default")
def _unique_without_counts(x: Tensor, ordered: bool = True, has_inverse: bool = False) -> _Pair:
    values, inverse, _ = _unique(x, ordered, has_inverse)
    return values, inverse
