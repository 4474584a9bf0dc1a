"""Pooling, one axis at a time from the last."""

import math
from typing import Any, NamedTuple

from ..floats import FORMATS
from ..host import Expr, Extent, relax, tirx
from ..rules import Node, moves
from ..tensor import Tensor, is_one, require


class _Sliding(NamedTuple):
    taps: int
    stride: int
    dilation: int
    before: int  # The padding.
    after: int
    counts_padding: bool

    def place(self, window: Expr, tap: Expr, _length: Expr) -> Expr:
        return window * self.stride + tap * self.dilation - self.before

    def divisor(self, window: Expr, length: Expr) -> Expr:
        low, high = (-self.before, length + self.after) if self.counts_padding else (0, length)
        start = self.place(window, 0, length)
        first, stop = (tirx.ceildiv(edge - start, self.dilation) for edge in (low, high))
        return tirx.min(stop, self.taps) - tirx.max(first, 0)


class _Adaptive(NamedTuple):
    taps: Extent  # At least as many as any window has.
    windows: int

    def _start(self, window: Expr, length: Expr) -> Expr:
        return window * length // self.windows

    def place(self, window: Expr, tap: Expr, length: Expr) -> Expr:
        is_used = tap < self.divisor(window, length)
        return tirx.Select(is_used, self._start(window, length) + tap, tirx.const(-1, "int64"))

    def divisor(self, window: Expr, length: Expr) -> Expr:
        return tirx.ceildiv((window + 1) * length, self.windows) - self._start(window, length)


class _Axis(NamedTuple):
    position: int
    windows: Extent
    plan: _Sliding | _Adaptive

    def candidates(self, x: Tensor, fill: float) -> Tensor:
        """Has the windows along this axis, and their taps along a new last one."""
        axis = self.position

        def source(index: list[Expr], extents: list[Expr]) -> list[Expr]:
            place = self.plan.place(index[axis], index[-1], extents[axis])
            return [*index[:axis], place, *index[axis + 1 : -1]]

        shape = [*x.shape[:axis], self.windows, *x.shape[axis + 1 :], self.plan.taps]
        return x.gathered("windows", shape, source, fill)


def _axes(node: Node, x: Tensor) -> list[_Axis]:
    attrs, letters, found = node.attrs, "DHW"[-int(node.name[-2]) :], []
    require(x.dtype in FORMATS, f"samebits does not compute in {x.dtype}")
    for i, letter in enumerate(letters):
        position = attrs.layout.index(letter)
        length, windows = x.shape[position], node.shape[attrs.out_layout.index(letter)]
        plan: _Sliding | _Adaptive
        if "adaptive" in node.name:
            require(isinstance(windows, int), "the output size is not constant")
            plan = _Adaptive(length // windows + 2, windows)
        else:
            settings = attrs.pool_size[i], attrs.strides[i], attrs.dilation[i]
            size, stride, dilation = map(int, settings)
            before, after = int(attrs.padding[i]), int(attrs.padding[i + len(letters)])
            plan = _Sliding(size, stride, dilation, before, after, bool(attrs.count_include_pad))
        found.append(_Axis(position, windows, plan))
    return found[::-1]


def _laid_out(node: Node, result: Tensor) -> Tensor:
    layout, wanted = node.attrs.layout, node.attrs.out_layout
    return result if layout == wanted else result.relaid(layout, wanted)


@moves(*(f"nn.max_pool{rank}d" for rank in (1, 2, 3)))
def _max_pool(node: Node, x: Tensor) -> Tensor:
    """The first of the largest. Adding 0 makes the two zeros equal, as they are for PyTorch."""
    for axis in _axes(node, x):
        candidates = axis.candidates(x, -math.inf)
        winners = axis.candidates(x + 0, -math.inf).reduced("argmax", [x.rank], True, "int64")
        chosen = x.emit(relax.op.gather_elements(candidates.expr, winners.expr, x.rank))
        x = chosen.reshape(chosen.shape[:-1])
    return _laid_out(node, x)


@moves(*(f"nn.{kind}avg_pool{rank}d" for rank in (1, 2, 3) for kind in ("", "adaptive_")))
def _average_pool(node: Node, x: Tensor) -> Tensor:
    axes, sums = _axes(node, x), x.widened()
    if "adaptive" in node.name and all(is_one(axis.windows) for axis in axes):
        return _laid_out(node, x.reduced("mean", [axis.position for axis in axes], True))
    for axis in axes:
        sums = axis.candidates(sums, 0).reduced("sum", [x.rank])

    def divisor(index: list[Expr], lengths: list[Expr]) -> Any:
        return math.prod(a.plan.divisor(index[a.position], lengths[a.position]) for a in axes)

    windows = {axis.position: axis.windows for axis in axes}
    divisors = x.kernel("divisors", [windows.get(i, 1) for i in range(x.rank)], divisor, x.shape)
    return _laid_out(node, sums / divisors.to(sums.dtype))
