"""Makes each cell's input on the device, as a PyTorch tensor that every peer shares."""

import functools
import math
from typing import Any

from everyday_inputs import everyday_operands
from frameworks import counterpart, torch
from matrix import ALL_SHAPES, FUNCTION_FORMS, INTEGERS, Cell, Form, Shape

ALIGNMENT = 64  # elements
PADDING = 10 * ALIGNMENT  # the plain read rounds its length up, and so does each tenth


def stored_array(memory: Any, shape: Shape) -> Any:
    return memory[shape.offset : shape.offset + shape.size].view(shape.stored)


def view(memory: Any, shape: Shape) -> Any:
    x = stored_array(memory, shape)
    if shape.order:
        x = x.permute(shape.order)
    if columns := shape.columns:
        x = x[:, columns.start : columns.stop : columns.step]
    if shape.window:
        x = x.unfold(0, shape.window, 1)
    if shape.repeats:
        x = x.expand(-1, shape.repeats)
    return x.T if shape.transposed else x


def views(memories: list[Any], cell: Cell) -> list[Any]:
    """The cell's operands."""
    return [view(*pair) for pair in zip(memories, cell.operand_shapes, strict=True)]


def add_cancelling_pairs(x: Any, shape: Shape) -> None:
    """Puts huge terms of opposite sign at both ends of each slice, so no fast sum can be sure."""
    slices = x.movedim(shape.axes[0], 0)
    exponents = (300, 150) if x.dtype == torch.float64 else (60,)
    for place, exponent in enumerate(exponents):
        slices[place] = 2.0**exponent
        slices[-1 - place] = -(2.0**exponent)


def scale_hugely(x: Any) -> None:
    """Each element by its own power of two, from 2^8 to nearly the highest that fits."""
    highest = math.frexp(torch.finfo(x.dtype).max)[1] - 4
    generator = torch.Generator(x.device).manual_seed(0)
    x.mul_(torch.empty_like(x).random_(8, highest, generator=generator).exp2_())


@functools.cache
def wants_positive_data(op: str, form: Form) -> bool:
    """Whether it is a function that gives NaN well below zero, as log does."""
    if form not in FUNCTION_FORMS:
        return False
    arguments = [torch.tensor(-2.5)] * (2 if form is Form.BINARY_FUNCTION else 1)
    return bool(counterpart(op, "pytorch", torch)(*arguments).isnan())


def transform(x: Any, data: str, shape: Shape) -> None:
    """Turns normal data into another kind, in place."""
    match data:
        case "near-one":
            x.mul_(0.01).exp_()
        case "mean-centred":
            x.sub_(x.mean(shape.axes, keepdim=True))
        case "whole-numbers":
            x.mul_(100).round_()
        case "all-zeros":
            x.zero_()
        case "90%-zeros":
            x.masked_fill_(x.abs() < 1.645, 0)
        case "half-nan":
            x.masked_fill_(x.abs() < 0.6745, math.nan)
        case "half-minus-inf":  # as a mask of attention leaves its scores
            x[:, x.shape[1] // 2 :] = -math.inf
        case "times-100":  # some results of exp are then subnormal, and some overflow
            x.mul_(100)
        case "huge":
            scale_hugely(x)
        case "subnormal":
            x.mul_(torch.finfo(x.dtype).smallest_normal / 8)
        case "mean-1e6":
            x.add_(1e6)
        case "sorted":
            ramp = torch.linspace(-4, 4, shape.slice_length, dtype=x.dtype, device=x.device)
            x.movedim(shape.axes[0], -1).copy_(ramp)
        case "log-normal":  # three standard deviations each way span 12 decades
            x.mul_(2 * math.log(10)).exp_()
        case "exact-path":
            add_cancelling_pairs(x, shape)
        case _:
            raise ValueError(f"no data is called {data}")


class Inputs:
    """Hands out flat memory for `view`, and keeps the latest for the next cell."""

    def __init__(self, device: str, divisor: int) -> None:
        self.device = device
        self._length = max(shape.shrunk(divisor).size for shape in ALL_SHAPES) + PADDING
        self._generator = torch.Generator(device).manual_seed(0)
        self._latest: dict[str, tuple[object, Any]] = {}

    @functools.cached_property
    def _float32(self) -> Any:
        return torch.randn(self._length, device=self.device, generator=self._generator)

    def _kept(self, role: str, key: object, make: Any) -> Any:
        if role not in self._latest or self._latest[role][0] != key:
            self._latest[role] = (key, make())
        return self._latest[role][1]

    def _make_normal(self, dtype: str) -> Any:
        memory = torch.empty_like(self._float32, dtype=getattr(torch, dtype))
        if dtype in INTEGERS:
            limits = torch.iinfo(memory.dtype)
            return memory.random_(limits.min, limits.max + 1, generator=self._generator)
        if dtype == "float64":
            return memory.normal_(generator=self._generator)
        return memory.copy_(self._float32)

    def normal(self, dtype: str) -> Any:
        return self._kept("normal", dtype, lambda: self._make_normal(dtype))

    def _make_special(self, cell: Cell, is_positive: bool) -> Any:
        memory = self.normal(cell.dtype)[: cell.shape.size + PADDING]
        memory = memory.abs() if is_positive else memory.clone()
        if cell.data != "normal":
            transform(view(memory, cell.shape), cell.data, cell.shape)
        return memory

    def _first_operand(self, cell: Cell) -> Any:
        is_positive = wants_positive_data(cell.op, cell.form)
        if cell.data == "normal" and not is_positive:
            return self.normal(cell.dtype)
        # Neighbouring cells take turns among these roles.
        role = f"{'positive' * is_positive} {'normal' if cell.data == 'normal' else 'special'} data"
        key = (cell.dtype, cell.shape, cell.data)
        return self._kept(role, key, lambda: self._make_special(cell, is_positive))

    def tenths(self, tenth: Cell) -> list[Any]:
        """Up to ten inputs side by side, which together are as far from cache as a whole one."""
        step = math.ceil(tenth.shape.size / ALIGNMENT) * ALIGNMENT
        memory = self.normal(tenth.dtype)
        memory = memory if tenth.data == "normal" else memory.clone()
        pieces = [piece for piece in memory.split(step)[:10] if len(piece) == step]
        if tenth.data != "normal":
            for piece in pieces:
                transform(view(piece, tenth.shape), tenth.data, tenth.shape)
        return pieces

    def operands(self, cell: Cell) -> list[Any]:
        if cell.kind:
            key = (cell.dtype, cell.operand_shapes, cell.data)
            return list(self._kept("everyday", key, lambda: everyday_operands(cell, self.device)))
        first, normal = self._first_operand(cell), self.normal(cell.dtype)
        if cell.op.endswith("average"):
            return [first, self._kept("weights", cell.dtype, lambda: normal.flip(0).abs_())]
        if (count := len(cell.operand_shapes)) == 1:
            return [first]
        second = self._kept("second", cell.dtype, lambda: normal.flip(0))
        return [first, second, second[PADDING:]][:count]
