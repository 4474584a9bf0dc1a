"""Histograms."""

import math

import torch
from torch import Tensor

import samebits

from ..register import native, require, serves


@serves("bincount.default")
def _bincount(labels: Tensor, weights: Tensor | None = None, least_length: int = 0) -> Tensor:
    counts: Tensor = native(torch.bincount, labels, minlength=least_length)
    if weights is None or labels.numel() == 0:
        return counts
    require(weights.ndim == 1 and not weights.is_complex(), "the weights are not a real vector")
    dtype = torch.float32 if weights.dtype == torch.float32 else torch.float64
    sums: Tensor = samebits.grouped("sum", weights, labels, len(counts), dtype=dtype)
    return sums


@serves("histc.default")
def _histc(x: Tensor, count: int = 100, low: float = 0, high: float = 0) -> Tensor:
    """Integers too, which PyTorch takes only on a GPU."""
    require(count > 0 and not x.is_complex(), "wanted some bins, and real numbers")
    is_narrow = x.is_floating_point() and x.dtype != torch.float64
    values = x.reshape(-1).to(torch.float32 if is_narrow else torch.float64)
    if low == high and x.numel():
        low, high = (float(each) for each in samebits.minmax(values))
    if low == high:
        low, high = low - 1, high + 1
    require(-math.inf < low < high < math.inf, "the range is not finite and rising")
    first, last = values.new_full((), low), values.new_full((), high)
    places = ((values - first) * count / (last - first)).clamp_max(count - 1)
    labels = torch.where((values >= first) & (values <= last), places, -1).long()
    ones = torch.ones_like(labels, dtype=torch.bool)
    counts: Tensor = samebits.grouped("count_nonzero", ones, labels, count)
    return counts.to(x.dtype)
