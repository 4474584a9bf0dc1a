"""The grouped products of mixtures of experts. Each result is rounded once."""

import itertools
from typing import Any

import torch
from torch import Tensor

import samebits

from ..register import native, require, serves

_DTYPES = (torch.float16, torch.bfloat16, torch.float32)
# The most elements of weights that are copied at once, unless one expert has more.
_COPIED_ELEMENTS = 2**26


def product_without_waiting(rows: Tensor, experts: Tensor, ends: Tensor) -> Tensor:
    """Each row takes a copy of its expert, so the host need not know where the groups end."""
    places = native(torch.arange, len(rows), device=rows.device)
    groups = samebits.count_nonzero(places[:, None] >= ends, 1)
    is_unused = groups == len(experts)
    groups.masked_fill_(is_unused, 0)
    step = max(_COPIED_ELEMENTS // experts[0].numel(), 1)
    products = [
        samebits.matmul(part[:, None], experts.mT.index_select(0, own).mT)[:, 0]
        for part, own in zip(torch.split(rows, step), torch.split(groups, step), strict=True)
    ]
    return torch.cat(products).masked_fill_(is_unused[:, None], 0)


@serves("_grouped_mm.default")
def _grouped_mm(
    a: Tensor,
    b: Tensor,
    ends: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Any:
    """Results past the last group's end, which PyTorch leaves unwritten, are zeros."""
    require(a.dtype in _DTYPES and b.dtype == a.dtype, "the factors' types are not served")
    require(out_dtype in (None, a.dtype) and bias is None, "out_dtype and bias are not served")
    require({a.ndim, b.ndim} <= {2, 3} and a.shape[-1] == b.shape[-2], "the shapes do not fit")
    require((ends is None) == (a.ndim == b.ndim == 3), "only a factor of rank 2 takes offs")
    if ends is None:
        return torch.bmm(a, b)
    require(ends.ndim == 1 and ends.dtype == torch.int32, "offs is not a vector of int32")
    require(all(len(x) == len(ends) for x in (a, b) if x.ndim == 3), "the groups do not fit")
    if b.ndim == 3 and b.numel() and a.is_cuda and torch.cuda.is_current_stream_capturing():
        return product_without_waiting(a, b, ends)
    out = a.new_zeros(((len(ends),) if a.ndim == b.ndim else ()) + (a.shape[-2], b.shape[-1]))
    for i, (start, end) in enumerate(itertools.pairwise([0, *ends.tolist()])):
        require(start <= end, "offs decreases")
        if start == end:
            continue
        if b.ndim == 3:
            samebits.matmul(a[start:end], b[i], out=out[start:end])
        elif a.ndim == 3:
            samebits.matmul(a[i], b[:, start:end], out=out[:, start:end])
        else:
            samebits.matmul(a[:, start:end], b[start:end], out=out[i])
    return out
