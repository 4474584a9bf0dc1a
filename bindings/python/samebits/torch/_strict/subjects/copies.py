"""The backward ops of padding, im2col and unfold. They add up the copies of each element."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import samebits

from ..register import aten, require, serves
from ..taps import laid_out_as, output_extents, summed_back


def _pad_backward(op: Any, rank: int, grad: Tensor, x: Tensor, padding: Sequence[int]) -> Tensor:
    sums = summed_back(grad.flatten(-rank), x.shape[-rank:], lambda plane: op(plane, padding))
    return laid_out_as(x, sums.view(x.shape), rank)


for _kind in ("reflection", "replication"):
    for _rank in (1, 2, 3):
        _name = f"{_kind}_pad{_rank}d"
        serves(f"{_name}_backward.default")(
            functools.partial(_pad_backward, getattr(aten, _name), _rank)
        )


@serves("col2im.default")
def _col2im(x: Tensor, extents: Sequence[int], size: Sequence[int], *settings: Any) -> Any:
    output_extents(aten.col2im.default, x, 1, extents, size, *settings)
    area = math.prod(size)
    columns = x.reshape(*x.shape[:-2], x.shape[-2] // area, area * x.shape[-1])
    return summed_back(columns, extents, lambda plane: aten.im2col(plane, size, *settings))


@serves("unfold_backward.default")
def _unfold_backward(grad: Tensor, shape: Sequence[int], dim: int, size: int, step: int) -> Any:
    require(grad.is_floating_point(), "the input is not of real floats")
    if not shape:
        return grad.sum()
    dim %= len(shape)
    places = torch.arange(shape[dim], device=grad.device).unfold(0, size, step).reshape(-1)
    terms = grad.movedim(-1, dim + 1).flatten(dim, dim + 1)
    return samebits.grouped("sum", terms, places, shape[dim], dim)
