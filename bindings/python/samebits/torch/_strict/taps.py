"""Windows along one axis, from which pooling and interpolation are made, and their transposes.

Each table is worked out on the input's device, so that nothing waits for a copy.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

import samebits

from .register import native, require


class Taps(NamedTuple):
    """The places that each output reads. Both tensors have the axes (tap, output)."""

    places: Tensor  # -1 where an output has fewer taps
    weights: Tensor | None = None


def output_extents(op: Any, x: Tensor, rank: int, *settings: Any) -> Sequence[int]:
    """The result's last `rank` extents. PyTorch checks the settings, on a batch of no samples."""
    require(x.ndim - rank in (1, 2), "the input has another rank")
    nothing = torch.empty((0, *x.shape[-rank - 1 :]), dtype=torch.float32, device="cpu")
    result = native(op, nothing, *settings)
    return (result if isinstance(result, Tensor) else result[0]).shape[-rank:]


def laid_out_as(x: Tensor, values: Tensor, rank: int) -> Tensor:
    """Channels-last if `x` is a batch that is, and otherwise contiguous."""
    is_batch = x.ndim == rank + 2
    return values.contiguous(
        memory_format=suggest_memory_format(x) if is_batch else torch.contiguous_format
    )


def along(table: Tensor, axis: int) -> Tensor:
    """Lines up a table's last axis with `axis`, which counts from the end, as all here do."""
    return table.view(*table.shape, *[1] * (-axis - 1))


def windows(x: Tensor, axis: int, places: Tensor) -> Tensor:
    """The outputs lie along `axis`, and their taps along a new axis before it."""
    shape = (*x.shape[:axis], *places.shape, *x.shape[x.ndim + axis + 1 :])
    return x.index_select(axis, places.reshape(-1)).view(shape)


def filtered(x: Tensor, axis: int, taps: Taps) -> Any:
    """The exact sum of each output's taps times their weights, rounded once."""
    values, used = windows(x, axis, taps.places.clamp_min(0)), along(taps.places >= 0, axis)
    if taps.weights is None:
        return samebits.sum(values, axis - 1, where=used)
    return samebits.vecdot(values, along(taps.weights, axis), axis - 1, where=used)


def spread(grad: Tensor, axis: int, taps: Taps, length: int) -> Any:
    """The transpose of `filtered`. Each product is rounded, and then their exact sum."""
    terms = grad.unsqueeze(axis - 1)
    if taps.weights is not None:
        terms = terms * along(taps.weights, axis)
    shape = (*grad.shape[:axis], len(taps.places), *grad.shape[axis:])
    terms = terms.expand(shape).flatten(axis - 1, axis)
    return samebits.grouped("sum", terms, taps.places.reshape(-1), length, axis)


def summed_back(grad: Tensor, extents: Sequence[int], copy: Callable[[Tensor], Tensor]) -> Any:
    """The transpose of `copy`, which makes a plane of zeros and of elements of one with `extents`.

    The last axis of `grad` is such a plane, flattened. Each sum is exact, and rounded once.
    """
    require(grad.is_floating_point(), "the input is not of real floats")
    count = math.prod(extents)
    numbers = torch.arange(1, count + 1, device=grad.device).double().view(1, 1, *extents)
    sums = samebits.grouped("sum", grad, copy(numbers).long().reshape(-1) - 1, count)
    return sums.view(*grad.shape[:-1], *extents)
