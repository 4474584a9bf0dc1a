"""The softmaxes and the norm layers."""

from typing import Any

from ... import _steps
from .rules import Node, rule
from .tensor import Tensor, require


@rule("Softmax", "LogSoftmax")
def _softmax(node: Node, x: Tensor) -> Any:
    op = "softmax" if node.proto.op_type == "Softmax" else "log_softmax"
    if node.writer.opset < 13:  # A slice then reached from `axis` to the last axis.
        return x.call(op, first_axis=node.get("axis", 1))
    return x.call(op, axis=[node.get("axis", -1)])


def epsilon(node: Node, default: float = 1e-5) -> float:
    eps: float = node.get("epsilon", default)
    require(0 <= eps < float("inf"), f"epsilon is {eps}; wanted a finite number, 0 or more")
    return eps


def _moments(x: Tensor, **axes: Any) -> tuple[Any, Any]:
    """The mean, and the variance in float64, since it may be out of float32's range."""
    if x.dtype == "float64":
        return x.call("mean", keepdims=True, **axes), x.call("var", keepdims=True, **axes)
    deviation = x.call("std", keepdims=True, dtype="float32", **axes).double()
    return x.call("mean", keepdims=True, dtype="float32", **axes), deviation * deviation


def _statistics(x: Tensor, first_axis: int, eps: float) -> tuple[Any, Any]:
    mean, variance = _moments(x, first_axis=first_axis)
    return mean, _steps.inverse_root(variance, eps).to(mean.dtype)


def layer_normalised(x: Tensor, axis: int, weight: Any, bias: Any, eps: float) -> Any:
    """Over `axis` and all after it."""
    if x.dtype != "float64":
        return x.call("layer_norm", first_axis=axis, weight=weight, bias=bias, eps=eps)
    mean, rstd = _statistics(x, axis, eps)
    scaled = (x - mean) * rstd * weight
    return scaled if bias is None else scaled + bias


def rms_normalised(x: Tensor, axis: int, weight: Tensor, eps: float) -> Any:
    if "float64" not in (x.dtype, weight.dtype):
        return x.call("rms_norm", first_axis=axis, weight=weight, eps=eps, dtype=weight.dtype)
    wide = x.double()
    root = ((wide * wide).call("mean", first_axis=axis, keepdims=True) + eps).sqrt()
    return (wide / root * weight.double()).to(weight.dtype)


@rule("LayerNormalization")
def _layer_norm(node: Node, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
    axis, eps = node.get("axis", -1), epsilon(node)
    result = layer_normalised(x, axis, weight, bias, eps)
    if not (node.wants(1) or node.wants(2)):
        return result
    stashed = {11: "float64", 16: "bfloat16"}.get(node.get("stash_type"), "float32")
    return result, *(each.to(stashed) for each in _statistics(x, axis, eps))


@rule("RMSNormalization", "SimplifiedLayerNormalization")
def _rms_norm(node: Node, x: Tensor, weight: Tensor) -> Any:
    return rms_normalised(x, node.get("axis", -1), weight, epsilon(node))


@rule("GroupNormalization")
def _group_norm(node: Node, x: Tensor, weight: Tensor, bias: Tensor) -> Any:
    """Before opset 21 the parameters were for each group, and not for each channel."""
    groups = node.get("num_groups", 0)
    require(groups > 0, "num_groups is not positive")
    grouped = x.reshape(0, groups, x.extents(1) / groups, x.size_from(2))
    weight, bias = (each.reshape(groups, -1, 1) for each in (weight, bias))
    return layer_normalised(grouped, 2, weight, bias, epsilon(node)).reshape(x.extents())


def _by_channel(node: Node, x: Tensor, lines: Tensor, moments: Any, *parameters: Tensor) -> Any:
    """`lines` is x with the axes (sample, channel, place), and the moments broadcast to that."""
    wide, (mean, variance) = lines.widened(), moments
    rstd = _steps.inverse_root(variance, node.get("epsilon", 1e-5))
    weight, bias = (each.reshape(-1, 1) for each in parameters)
    result = _steps.batch_normalised(wide, mean.to(wide.dtype), rstd, weight, bias.to(wide.dtype))
    return result.to(x.dtype).reshape(x.extents())


@rule("InstanceNormalization")
def _instance_norm(node: Node, x: Tensor, weight: Tensor, bias: Tensor) -> Any:
    lines = x.reshape(0, 0, x.size_from(2))
    return _by_channel(node, x, lines, _moments(lines, axis=[2]), weight, bias)


@rule("BatchNormalization")
def _batch_norm(
    node: Node, x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, variance: Tensor
) -> Any:
    require(node.get("spatial", 1), "samebits has no steps for spatial=0")
    lines = x.reshape(0, weight.extents(), x.size_from(2))  # A vector is one channel.
    if not node.get("training_mode"):
        return _by_channel(
            node, x, lines, (mean.reshape(-1, 1), variance.reshape(-1, 1)), weight, bias
        )
    found, kept = _moments(lines, axis=[0, 2]), node.get("momentum", 0.9)
    running = (
        (old.double() * kept + new.double().reshape(-1) * (1 - kept)).to(old.dtype)
        for old, new in zip((mean, variance), found, strict=True)
    )
    return _by_channel(node, x, lines, found, weight, bias), *running


@rule("LpNormalization")
def _unit_length(node: Node, x: Tensor) -> Any:
    order = node.get("p", 2)
    require(order in (1, 2), f"p is {order}; wanted 1 or 2")
    norm = x.call("norm" if order == 2 else "sum_abs", axis=[node.get("axis", -1)], keepdims=True)
    return x.constant(0).where(norm == 0, x / norm)
