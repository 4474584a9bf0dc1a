"""Arithmetic that has the same bits in every framework, on every device, compiled or not."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Arithmetic:
    """What a framework provides. The arrays of one step have one rank, and are broadcast."""

    # (op, *inputs): the library's op on elements. An input after the first may be a float.
    call: Callable[..., Any]
    # (op, axes, *inputs, **options): its reduction, which keeps the axes, or its normalisation.
    along: Callable[..., Any]
    # (array, array or float): one IEEE operation, which keeps subnormals, and which no compiler
    # fuses or reorders with another. The sign of a zero result does not matter.
    add: Callable[[Any, Any], Any]
    multiply: Callable[[Any, Any], Any]
    # As in NumPy.
    where: Callable[[Any, Any, Any], Any]
    full_like: Callable[[Any, float], Any]


def single(number: float) -> float:
    """The nearest float32, so that no framework rounds a constant in a way of its own."""
    try:
        return float(struct.unpack("f", struct.pack("f", number))[0])
    except OverflowError:
        return number * float("inf")


@dataclass(frozen=True, eq=False)
class Number:
    """A framework's array, on which each operator is one step of its Arithmetic.

    A plain operand must be exact in float32. To compare, take `array`, and mind that XLA takes a
    subnormal for zero there.
    """

    arithmetic: Arithmetic
    array: Any

    def _like(self, array: Any) -> "Number":
        return Number(self.arithmetic, array)

    def __add__(self, other: "Number | float") -> "Number":
        return self._like(self.arithmetic.add(self.array, _bare(other)))

    def __sub__(self, other: "Number | float") -> "Number":
        return self + -other

    def __mul__(self, other: "Number | float") -> "Number":
        return self._like(self.arithmetic.multiply(self.array, _bare(other)))

    def __neg__(self) -> "Number":
        return self._like(-self.array)

    def __abs__(self) -> "Number":
        return self._like(abs(self.array))

    def call(self, op: str, *others: "Number | float") -> "Number":
        return self._like(self.arithmetic.call(op, self.array, *map(_bare, others)))

    def along(self, op: str, axes: tuple[int, ...], *others: "Number", **options: Any) -> "Number":
        inputs = map(_bare, (self, *others))
        return self._like(self.arithmetic.along(op, axes, *inputs, **options))

    def where(self, condition: Any, otherwise: "Number | float") -> "Number":
        """Its own elements where `condition` holds."""
        return self._like(self.arithmetic.where(condition, self.array, _bare(otherwise)))

    def filled(self, value: float) -> "Number":
        """A constant of the same shape."""
        return self._like(self.arithmetic.full_like(self.array, value))


def _bare(operand: Number | float) -> Any:
    return operand.array if isinstance(operand, Number) else float(operand)
