"""Writes values at indices that may repeat, with the same result in any order of work.

Every PyTorch call here is exact or one IEEE operation, so it runs as if outside strict(). Wherever
PyTorch's own kernel meets a repeated index, all its values are the same.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

import samebits

from .register import native, require
from .running_products import running_products


def _checked(index: Tensor, size: int, wraps: bool) -> Tensor:
    """As int64 from 0. On a GPU, an index out of range is a device-side assert."""
    index = index.long()
    if wraps:
        index = torch.where(index < 0, index + size, index)
    torch._assert_async(((index >= 0) & (index < size)).all(), "index out of bounds")
    return index


def _last_positions(labels: Tensor, count: int) -> Tensor:
    """For each label, the last position that has the same one."""
    positions = torch.arange(len(labels), device=labels.device)
    lasts = labels.new_empty(count).scatter_reduce_(
        0, labels, positions, "amax", include_self=False
    )
    return lasts.index_select(0, labels)


def _grouped_products(rows: Tensor, labels: Tensor, count: int) -> Tensor:
    """That of an empty group is arbitrary."""
    labels, order = labels.sort(stable=True)
    ends = torch.searchsorted(labels, torch.arange(count, device=labels.device), right=True)
    return running_products(rows[order], labels)[ends - 1]


def _reduced(op: str, old: Tensor, labels: Tensor, rows: Tensor, includes_old: bool) -> Tensor:
    """A row of `old` that no label names keeps its bits."""
    is_named = labels.new_zeros(len(old), dtype=torch.bool).index_fill_(0, labels, True)
    if includes_old:
        rows = torch.cat((old.to(rows.dtype), rows))
        labels = torch.cat((torch.arange(len(old), device=old.device), labels))
    if op == "prod":
        new = _grouped_products(rows, labels, len(old)).to(old.dtype)
    else:
        dtype = None if rows.dtype == old.dtype else old.dtype
        new = samebits.grouped(op, rows, labels, len(old), 0, dtype=dtype)
    return torch.where(is_named[:, None], new, old)


def _update(
    x: Tensor,
    indices: Sequence[Tensor],
    values: Tensor,
    op: str | None,
    includes_old: bool,
    wraps: bool,
) -> None:
    sizes = x.shape[: len(indices)]
    places = [_checked(each, size, wraps) for each, size in zip(indices, sizes, strict=True)]
    labels = places[0]
    for place, size in zip(places[1:], sizes[1:], strict=True):
        labels = labels * size + place
    if values.numel() == 0:
        return
    labels, count = labels.reshape(-1), math.prod(sizes)
    rows = values.reshape(len(labels), -1)
    if op and count <= len(labels):
        x.copy_(_reduced(op, x.reshape(count, -1), labels, rows, includes_old).view(x.shape))
        return
    lasts = _last_positions(labels, count)
    if op:  # Only the named rows are read, so a small update of a large tensor stays cheap.
        rows = _reduced(op, x[tuple(places)].reshape(rows.shape), lasts, rows, includes_old)
    x.index_put_(tuple(places), rows.index_select(0, lasts).view(values.shape))


def update(
    x: Tensor,
    indices: Sequence[Tensor],
    values: Tensor,
    op: str | None = None,
    *,
    includes_old: bool = True,
    wraps: bool = False,
) -> None:
    """As x[indices] = values, where the indices are of the first axes and the shapes are equal.

    An element gets the reduction `op` of its values, or without one the last in logical order.
    `wraps` lets an index count from the end.
    """
    require(not (op and x.is_complex()), "complex numbers are not served")
    require(torch._debug_has_internal_overlap(x) != 1, "the output repeats an element")
    require(all(each.device == x.device for each in (values, *indices)), "the devices differ")
    if not x.is_meta:
        native(_update, x, indices, values, op, includes_old, wraps)
