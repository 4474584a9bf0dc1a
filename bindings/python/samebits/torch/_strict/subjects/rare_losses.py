"""The margin losses over classes, and CTC, as ordinary calls that autograd records."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..floats import widened
from ..register import require, takes_early
from .losses import MEAN, NONE

# Stands for the logarithm of 0, whose gradients would be NaN.
_NEVER = -1e30


def _reduced(losses: Tensor, reduction: int, dtype: torch.dtype) -> Tensor:
    if reduction != NONE:
        losses = losses.mean() if reduction == MEAN else losses.sum()
    return losses.to(dtype)


def _as_rows(x: Tensor) -> Tensor:
    rows = x.reshape(1, x.numel()) if x.ndim < 2 else x
    require(rows.ndim == 2 and rows.shape[1])
    return rows


@takes_early("multi_margin_loss.default")
def _multi_margin(
    x: Tensor,
    target: Tensor,
    power: int = 1,
    margin: float = 1,
    weight: Tensor | None = None,
    reduction: int = MEAN,
) -> Tensor:
    rows = _as_rows(widened(x))
    require(power in (1, 2) and target.dtype == torch.int64)
    require(target.ndim <= 1 and target.numel() == len(rows))
    require(weight is None or (weight.shape == rows.shape[1:] and weight.dtype == x.dtype))
    classes = target.reshape(-1, 1)
    shortfalls = (margin - rows.gather(1, classes) + rows).relu().scatter(1, classes, 0) ** power
    if weight is not None:
        shortfalls = shortfalls * widened(weight)[classes]
    return _reduced(shortfalls.mean(1).view(target.shape), reduction, x.dtype)


@takes_early("multilabel_margin_loss.default")
def _multilabel_margin(x: Tensor, target: Tensor, reduction: int = MEAN) -> Tensor:
    """A sample's classes end at its first negative number."""
    rows, labels = _as_rows(widened(x)), _as_rows(target)
    require(labels.shape == rows.shape and target.dtype == torch.int64)
    require((x.ndim == 2) == (target.ndim == 2))
    is_listed = (labels < 0).cumsum(1) == 0
    classes = torch.where(is_listed, labels, 0)
    is_other = torch.zeros_like(classes).scatter_add(1, classes, is_listed.long()) == 0
    shortfalls = (1 - rows.gather(1, classes)[:, :, None] + rows[:, None]).relu()
    counted = torch.where(is_listed[:, :, None] & is_other[:, None], shortfalls, 0)
    return _reduced((counted.sum((1, 2)) / rows.shape[1]).view(x.shape[:-1]), reduction, x.dtype)


def _with_blanks(targets: Tensor, lengths: list[int], blank: int) -> Tensor:
    """A row for each sample, with a blank before and after each of its labels."""
    require(not targets.is_floating_point() and min(lengths) >= 0)
    if targets.ndim == 1:
        require(len(targets) == sum(lengths))
        rows = targets.split_with_sizes(lengths)
    else:
        require(targets.ndim == 2 and len(targets) == len(lengths))
        require(targets.shape[1] >= max(lengths))
        rows = targets.unbind()
    labels = targets.new_full((len(lengths), 2 * max(lengths) + 1), blank, dtype=torch.int64)
    for spaced, row, length in zip(labels, rows, lengths, strict=True):
        spaced[1 : 2 * length : 2] = row[:length]
    return labels


def _ways_to_each_label(logarithms: Tensor, labels: Tensor, is_live: Tensor) -> Tensor:
    """The logarithm of the chance that a sample's last time is at each of its `labels`."""
    may_skip = labels != pad(labels, (2, 0))[:, :-2]
    ways = logarithms.new_full(labels.shape, _NEVER)
    ways[:, 0] = 0
    chances = logarithms.gather(2, labels.expand(len(logarithms), -1, -1)).clamp_min(_NEVER)
    for chance, is_live_now in zip(chances.unbind(), is_live, strict=True):
        before = pad(ways, (2, 0), value=_NEVER)
        sources = ways, before[:, 1:-1], torch.where(may_skip, before[:, :-2], _NEVER)
        ways = torch.where(is_live_now, torch.stack(sources).logsumexp(0) + chance, ways)
    return ways


@takes_early("ctc_loss")
def _ctc(
    x: Tensor,
    targets: Tensor,
    input_lengths: Any,
    target_lengths: Any,
    blank: int = 0,
    reduction: int = MEAN,
    zero_infinity: bool = False,
) -> Tensor:
    require(x.dtype == torch.float32 and x.ndim in (2, 3) and x.numel())
    logarithms = x if x.ndim == 3 else x[:, None]
    times, lengths = (
        torch.as_tensor(each, device=x.device).reshape(-1, 1)
        for each in (input_lengths, target_lengths)
    )
    require(len(times) == len(lengths) == logarithms.shape[1] and 0 <= blank < x.shape[-1])
    require(not (times.is_floating_point() or lengths.is_floating_point()))
    require(bool(((times >= 0) & (times <= len(x))).all()))
    labels = _with_blanks(targets, lengths.flatten().tolist(), blank).to(x.device)
    is_live = torch.arange(len(x), device=x.device).view(-1, 1, 1) < times
    ways = _ways_to_each_label(logarithms, labels, is_live)
    from_end = 2 * lengths - torch.arange(labels.shape[1], device=x.device)
    losses = -torch.where((from_end == 0) | (from_end == 1), ways, _NEVER).logsumexp(1)
    # This adds 0. PyTorch's gradient has its term, which a log_softmax before the loss cancels.
    mass = torch.where(is_live, logarithms, -math.inf).exp().sum((0, 2))
    losses = losses + (mass - mass.detach())
    losses = torch.where(losses > -_NEVER / 2, 0 if zero_infinity else math.inf, losses)
    if reduction == MEAN:
        losses = losses / lengths.flatten().clamp_min(1)
    return _reduced(losses.view(x.shape[1:-1]), reduction, x.dtype)
