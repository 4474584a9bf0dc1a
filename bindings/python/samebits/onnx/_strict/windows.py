"""Convolutions and pools. Each copies out its input's windows, and then multiplies or reduces."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .rules import Node, rule
from .tensor import Tensor, require

_AUTO_PADS = {"NOTSET": 0, "VALID": 0, "SAME_UPPER": 1, "SAME_LOWER": 2}
_UNMOVED = [1, 1, 1, 0, 0, 0, 0, 0, 0, 0]  # The settings that give each element its own window.
_BEYOND_PADDING = -2
_TAP_AXIS = 2  # of what _take gives


def _settings(node: Node, taps: Sequence[Any]) -> list[list[int]]:
    """For each axis, a WindowAxis of bindings/onnxruntime/windows.c."""
    rank, auto_pad = len(taps), node.get("auto_pad", "NOTSET")
    require(rank and None not in taps, "the kernel's shape is not known; wanted kernel_shape")
    require(auto_pad in _AUTO_PADS, f"auto_pad is {auto_pad!r}, which is unknown")
    ones, zeros = [1] * rank, [0] * rank
    pads = node.get("pads", zeros * 2) if auto_pad == "NOTSET" else zeros * 2
    flags = _AUTO_PADS[auto_pad], node.get("ceil_mode", 0), node.proto.op_type == "ConvTranspose"
    columns = (
        *(taps, node.get("strides", ones), node.get("dilations", ones), pads[:rank], pads[rank:]),
        *([int(flag)] * rank for flag in flags),
        *(node.get("output_padding", zeros), node.get("output_shape", zeros)[-rank:]),
    )
    require(all(len(each) == rank for each in columns), "an attribute has the wrong length")
    return [list(row) for row in zip(*columns, strict=True)]


def _places(x: Tensor, settings: list[list[int]]) -> Any:
    return x.writer.step("window_places", "int64", x, x.writer.constant(settings))


def _take(x: Tensor, places: Tensor, fill: float = 0) -> Any:
    """With the axes (sample, channel, tap, *windows)."""
    return x.writer.step("take", x.dtype, x, places, x.constant(fill))


@rule("Conv", "ConvTranspose")
def convolution(node: Node, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
    taps, groups = node.get("kernel_shape") or (weight.shape or ())[2:], node.get("group", 1)
    require(groups > 0, "group is not positive")
    stored = (weight.shape or (None,))[2:]
    is_known = stored and None not in stored
    require(not is_known or list(stored) == list(taps), "kernel_shape is not the weight's shape")
    places = _places(x, _settings(node, taps))
    if node.proto.op_type == "ConvTranspose":  # Its weight has the input's channels first.
        by_group = weight.reshape(groups, -1, weight.extents(1), weight.size_from(2))
        rows = by_group.host("Transpose", perm=[0, 2, 1, 3]).reshape(0, 0, -1)
    else:
        rows = weight.reshape(groups, weight.extents(0) / groups, -1)
    columns = _take(x, places).reshape(0, groups, rows.extents(2), places.size_from(1))
    bias = None if bias is None else bias.reshape(groups, -1, 1)
    windows = places.extents(*range(1, 1 + len(taps)))
    return rows.call("matmul", columns, bias=bias).reshape(0, rows.extents(1) * groups, windows)


@rule("GlobalAveragePool", "GlobalMaxPool")
def _global_pool(node: Node, x: Tensor) -> Any:
    op = "max" if node.proto.op_type == "GlobalMaxPool" else "mean"
    return x.call(op, first_axis=2, keepdims=True)


@rule("AveragePool")
def _average_pool(node: Node, x: Tensor) -> Any:
    """Exact sums, one axis at a time from the last, and then one division."""
    settings = _settings(node, node.get("kernel_shape", ()))
    sums = x.widened()
    for axis in reversed(range(len(settings))):
        along = [row if i == axis else _UNMOVED for i, row in enumerate(settings)]
        sums = _take(sums, _places(sums, along)).call("sum", axis=[_TAP_AXIS])
    highest_left_out = _BEYOND_PADDING if node.get("count_include_pad") else -1
    is_counted = _places(x, settings).double() > highest_left_out
    counts = is_counted.call("count_nonzero", axis=[0], dtype="int64")
    return (sums / counts.to(sums.dtype)).to(x.dtype)


@rule("MaxPool")
def _max_pool(node: Node, x: Tensor) -> Any:
    """The last NaN, or else the first of the largest, where the two zeros are equal."""
    taps = node.get("kernel_shape", ())
    places = _places(x, _settings(node, taps))
    candidates, is_inside = _take(x, places), places.double() > -1
    keys = candidates.widened() + 0 if x.is_float else candidates
    among = {"axis": [_TAP_AXIS], "keepdims": True, "where": is_inside, "dtype": "int64"}
    winners = keys.call("argmax", **among)
    if node.wants(1) and x.is_float:  # Only the index tells one NaN from another.
        has_nan = keys.isnan().call("any", axis=[_TAP_AXIS], keepdims=True)
        winners = keys.call("argmax", last=True, **among).where(has_nan, winners)
    numbers = np.arange(math.prod(taps)).reshape(-1, *[1] * len(taps))
    chosen = {"axis": [_TAP_AXIS], "where": winners == node.writer.constant(numbers)}
    values = candidates.call("max", **chosen)
    if not node.wants(1):
        return values
    # ONNX numbers the elements of the whole input, with each plane in either order.
    count = _places(x.reshape(1, 1, -1), [_UNMOVED])
    if node.get("storage_order"):
        order = [0, 1, *reversed(range(2, 2 + len(taps)))]
        indices = count.reshape(x.extents(*order)).host("Transpose", perm=order)
    else:
        indices = count.reshape(x.extents())
    return values, _take(indices, places).call("max", **chosen)
