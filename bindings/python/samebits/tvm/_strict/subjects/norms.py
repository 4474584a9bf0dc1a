"""Softmax and the norm layers."""

import math
from typing import Any

from .... import _steps
from ..._axes import axes_of
from ..floats import FORMATS
from ..rules import Node, moves
from ..tensor import Tensor, require


@moves("nn.softmax", "nn.log_softmax", integers_too=True)
def _softmax(node: Node, x: Tensor) -> Tensor:
    return x.normalised(node.name.removeprefix("nn."), axes_of(node.attrs.axis, x.rank))


def _eps(node: Node) -> float:
    require(0 <= node.attrs.epsilon < math.inf, "epsilon is negative or not finite")
    return float(node.attrs.epsilon)


def _parameters(node: Node, weight: Tensor, bias: Tensor) -> tuple[Tensor | None, Tensor | None]:
    return weight if node.attrs.scale else None, bias if node.attrs.center else None


def _lined_up(parameter: Tensor, axes: list[int], x: Tensor) -> Tensor:
    require(axes, "it has no axes")
    order = sorted(range(len(axes)), key=axes.__getitem__)
    return parameter.permute(order).along(sorted(axes), x.rank)


@moves("nn.layer_norm", integers_too=True)
def _layer_norm(node: Node, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    axes = axes_of(node.attrs.axes, x.rank)
    parameters = _parameters(node, _lined_up(weight, axes, x), _lined_up(bias, axes, x))
    return x.normalised("layer_norm", axes, *parameters, _eps(node))


@moves("nn.rms_norm", integers_too=True)
def _rms_norm(node: Node, x: Tensor, weight: Tensor) -> Tensor:
    axes = axes_of(node.attrs.axes, x.rank)
    return x.normalised("rms_norm", axes, _lined_up(weight, axes, x), _eps(node))


@moves("nn.group_norm", integers_too=True)
def _group_norm(node: Node, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """The channel axis is split in two: the group, and the channel within it."""
    channel, groups = node.attrs.channel_axis % x.rank, node.attrs.num_groups
    split = [groups, x.shape[channel] // groups]
    grouped = x.reshape([*x.shape[:channel], *split, *x.shape[channel + 1 :]])
    axes = [channel + 1, *(axis + (axis > channel) for axis in axes_of(node.attrs.axes, x.rank))]
    shape = split + [1] * (x.rank - channel - 1)
    parameters = _parameters(node, weight.reshape(shape), bias.reshape(shape))
    return grouped.normalised("layer_norm", axes, *parameters, _eps(node))


def _moments(x: Tensor, axes: list[int]) -> tuple[Tensor, Any]:
    """The variance is in float64, since it may be out of float32's range."""
    if x.dtype == "float64":
        return x.reduced("mean", axes, True), x.reduced("var", axes, True)
    deviation = x.reduced("std", axes, True, "float32").double()
    return x.reduced("mean", axes, True, "float32"), deviation * deviation


def _by_channel(
    node: Node, x: Tensor, channel: int, mean: Tensor, variance: Tensor, *parameters: Tensor
) -> Any:
    require(x.dtype in FORMATS, f"samebits does not compute in {x.dtype}")
    wide, rstd = x.widened(), _steps.inverse_root(variance, node.attrs.epsilon)
    weight, bias = (each.to(wide.dtype).along([channel], x.rank) for each in parameters)
    return _steps.batch_normalised(
        wide, mean.to(wide.dtype), rstd, *_parameters(node, weight, bias)
    )


@moves("nn.instance_norm", integers_too=True)
def _instance_norm(node: Node, x: Tensor, *parameters: Tensor) -> Any:
    moments = _moments(x, axes_of(node.attrs.axes, x.rank))
    return _by_channel(node, x, node.attrs.channel_axis % x.rank, *moments, *parameters)


@moves("nn.batch_norm", integers_too=True)
def _batch_norm(node: Node, x: Tensor, weight: Tensor, bias: Tensor, *running: Tensor) -> Any:
    """Also gives the new running mean and variance. Relax's variance has no Bessel's correction."""
    channel, momentum = node.attrs.axis % x.rank, node.attrs.momentum
    if not node.attrs.training:
        mean, variance = (each.along([channel], x.rank) for each in running)
        return _by_channel(node, x, channel, mean, variance, weight, bias), *running
    moments = _moments(x, [axis for axis in range(x.rank) if axis != channel])
    moved = (
        (old.double() * (1 - momentum) + new.double().flatten() * momentum).to(moments[0].dtype)
        for old, new in zip(running, moments, strict=True)
    )
    return _by_channel(node, x, channel, *moments, weight, bias), *moved
