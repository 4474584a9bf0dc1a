"""Convolutions. Each result is one element of one product with the input's windows."""

import math
from typing import Any, NamedTuple

from ..host import Expr, tirx
from ..rules import Node, moves
from ..tensor import Tensor, require

CONVOLUTIONS = [f"nn.conv{rank}d{kind}" for rank in (1, 2, 3) for kind in ("", "_transpose")]


class _Axis(NamedTuple):
    stride: int
    padding: int
    dilation: int
    width: Any  # The kernel's extent.

    @property
    def tap_step(self) -> int:
        return self.stride // math.gcd(self.stride, self.dilation)

    def tap(self, phase: Expr, number: Expr) -> Expr:
        """In a transposed convolution, results that are a stride apart meet the same taps.

        Such results are a phase. This gives one of its taps, or one past the kernel's end.
        """
        first = tirx.const(self.width, "int64")
        for tap in range(min(self.tap_step, self.width)):
            its_phase = (tap * self.dilation - self.padding) % self.stride
            first = tirx.Select(phase == its_phase, tirx.const(tap, "int64"), first)
        return first + number * self.tap_step


def _product(rows: Tensor, columns: Tensor, dtype: str, bias: Tensor | None) -> Tensor:
    """Of (group, phase, filter, term) and (sample, group, phase, term, place)."""
    groups, _, filters, _ = rows.shape
    shape = [*columns.shape[:3], filters, columns.shape[4]]
    return rows.matmul(columns, shape, dtype, bias and bias.reshape([groups, 1, filters, 1]))


def _plain(
    x: Tensor, weight: Tensor, axes: list[_Axis], groups: int, places: list[Any], *rest: Any
) -> Tensor:
    rank, terms = len(axes), math.prod(weight.shape[1:])

    def source(index: list[Expr], _: object) -> list[Expr]:
        each_axis = zip(axes, index[2 : 2 + rank], index[2 + rank :], strict=True)
        return [*index[:2], *(i * a.stride + t * a.dilation - a.padding for a, t, i in each_axis)]

    windows = x.gathered("windows", [*x.shape[:2], *weight.shape[2:], *places], source)
    columns = windows.reshape([x.shape[0], groups, 1, terms, math.prod(places)])
    rows = weight.reshape([groups, 1, weight.shape[0] // groups, terms])
    return _product(rows, columns, *rest).reshape([x.shape[0], weight.shape[0], *places])


def _transposed(
    x: Tensor, weight: Tensor, axes: list[_Axis], groups: int, places: list[Any], *rest: Any
) -> Tensor:
    """Each phase is a plain convolution. Zeros in both factors fill up those with fewer taps."""
    require(all(isinstance(n, int) for n in weight.shape), "the weight's shape is not constant")
    rank, (filters, channels) = len(axes), (weight.shape[0], weight.shape[1] // groups)
    phases, taps = [a.stride for a in axes], [-(-a.width // a.tap_step) for a in axes]
    counts = [(n + a.stride - 1) // a.stride for n, a in zip(places, axes, strict=True)]

    def of_weight(index: list[Expr], _: object) -> list[Expr]:
        group, (output, channel) = index[0], index[1 + rank : 3 + rank]
        chosen = map(_Axis.tap, axes, index[1 : 1 + rank], index[3 + rank :])
        return [output, group * channels + channel, *chosen]

    def of_input(index: list[Expr], _: object) -> list[Expr]:
        place = [index[0], index[1] * channels + index[2 + rank]]
        for i, a in enumerate(axes):
            phase, count = index[2 + i], index[3 + 2 * rank + i]
            tap = a.tap(phase, index[3 + rank + i])
            met = count + (phase + a.padding - tap * a.dilation) // a.stride
            place.append(tirx.Select(tap < a.width, met, tirx.const(-1, "int64")))
        return place

    def of_product(index: list[Expr], _: object) -> list[Expr]:
        pairs = list(zip(index[2:], phases, strict=True))
        group, output = index[1] // filters, index[1] % filters
        return [index[0], group, *(i % n for i, n in pairs), output, *(i // n for i, n in pairs)]

    leading, terms = [x.shape[0], groups], channels * math.prod(taps)
    rows = weight.gathered("taps", [groups, *phases, filters, channels, *taps], of_weight)
    columns = x.gathered("windows", [*leading, *phases, channels, *taps, *counts], of_input)
    product = _product(
        rows.reshape([groups, math.prod(phases), filters, terms]),
        columns.reshape([*leading, math.prod(phases), terms, math.prod(counts)]),
        *rest,
    ).reshape([*leading, *phases, filters, *counts])
    return product.gathered("interleave", [x.shape[0], groups * filters, *places], of_product)


@moves(*CONVOLUTIONS)
def convolution(node: Node, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    attrs, letters = node.attrs, "DHW"[-int(node.name[len("nn.conv")]) :]
    x = x.relaid(attrs.data_layout, f"NC{letters}")
    weight = weight.relaid(attrs.kernel_layout, f"OI{letters}")
    settings = (map(int, each) for each in (attrs.strides, attrs.padding, attrs.dilation))
    axes = list(map(_Axis, *settings, weight.shape[2:]))
    places = [node.shape[attrs.out_layout.index(letter)] for letter in letters]
    steps = _transposed if node.name.endswith("transpose") else _plain
    result = steps(x, weight, axes, attrs.groups, places, node.dtype, bias)
    return result.relaid(f"NC{letters}", attrs.out_layout)
