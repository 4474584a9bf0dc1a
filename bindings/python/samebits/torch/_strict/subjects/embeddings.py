"""Embeddings. A row's gradient is the exact sum over its uses, rounded once."""

import torch
from torch import Tensor

import samebits

from ..register import leaves, native, require, serves, takes_early

leaves("embedding", "embedding_renorm")

_SUM, _MEAN, _MAX = range(3)  # the modes of a bag


@serves("embedding_dense_backward.default")
def _embedding_backward(
    gradient: Tensor, indices: Tensor, count: int, padding: int, by_frequency: bool
) -> Tensor:
    labels = indices.reshape(-1)
    rows = gradient.reshape(labels.numel(), gradient.shape[-1])
    if padding >= 0:
        labels = labels.masked_fill(labels == padding, -1)
    result: Tensor = samebits.grouped("mean" if by_frequency else "sum", rows, labels, count, 0)
    if by_frequency:
        uses = samebits.grouped("count_nonzero", torch.ones_like(labels), labels, count)
        result.masked_fill_((uses == 0)[:, None], 0)
    return result


@serves("embedding_renorm_")
def _renorm(weight: Tensor, indices: Tensor, max_norm: float, order: float) -> Tensor:
    require(weight.ndim == 2 and indices.dtype in (torch.int32, torch.int64), "wanted a matrix")
    rows = weight[indices].to(torch.promote_types(weight.dtype, torch.float32))
    norms = torch.linalg.vector_norm(rows, order, -1, keepdim=True)
    scales = torch.full_like(norms, max_norm) / (norms + 1e-7)
    rows = torch.where(norms > max_norm, rows * scales, rows).to(weight.dtype)
    native(weight.index_put_, (indices,), rows)  # A repeated index has the same row each time.
    return weight


@takes_early("embedding_bag")
def _embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    by_frequency: bool = False,
    mode: int = _SUM,
    sparse: bool = False,
    factors: Tensor | None = None,
    has_last_offset: bool = False,
    padding: int | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The last three results are empty. Only PyTorch's own backward pass would read them."""
    count = offsets.numel() - has_last_offset
    require(weight.ndim == 2 and indices.ndim == offsets.ndim == 1 and count >= 0 and not sparse)
    require(weight.is_floating_point() and not offsets.is_floating_point())
    require(padding is None or -len(weight) <= padding < len(weight))
    if factors is not None:
        require(mode == _SUM and factors.shape == indices.shape and factors.dtype == weight.dtype)
    starts, end = offsets.long(), offsets.new_full((1,), len(indices), dtype=torch.int64)
    is_ordered = (starts[:1] == 0).all() & (starts <= torch.cat((starts[1:], end))).all()
    native(
        torch._assert_async, is_ordered, "offsets must rise from 0 to at most the input's length"
    )

    # What is in no bag goes to one more, which is dropped.
    positions = torch.arange(len(indices), device=indices.device)
    bags = torch.searchsorted(starts.contiguous(), positions, right=True) - 1
    bags = bags.masked_fill(bags < 0, count)
    if padding is not None:
        bags = bags.masked_fill(indices == padding % len(weight), count)
    rows = torch.embedding(weight, indices, scale_grad_by_freq=by_frequency)
    zeros = rows.new_zeros(count + 1, weight.shape[1])
    if mode == _MAX:
        chosen = samebits.grouped("argmax", rows.detach(), bags, count, 0)
        result = torch.cat((zeros[:1], rows)).gather(0, chosen + 1)
    elif mode == _MEAN:
        labels = bags[:, None].expand_as(rows)
        result = zeros.scatter_reduce(0, labels, rows, "mean", include_self=False)
    elif factors is None:
        result = zeros.index_add(0, bags, rows)
    else:
        wide = torch.promote_types(rows.dtype, torch.float32)
        terms = rows.to(wide) * factors.to(wide)[:, None]
        result = zeros.to(wide).index_add(0, bags, terms).to(rows.dtype)
    return result[:count].clone(), offsets.new_empty(0), offsets.new_empty(0), offsets.new_empty(0)
