"""A tensor in a graph that is being written, with the methods that samebits._steps calls."""

import abc
import builtins
import functools
from typing import Any, Self, TypeAlias

from .._steps import POWERS

Operand: TypeAlias = "Value | builtins.float"


class Value(abc.ABC):
    """Each method adds nodes to the graph. A host supplies the abstract ones.

    Operands are broadcast together. A number is rounded to the type of the Value beside it.
    """

    @property
    @abc.abstractmethod
    def dtype(self) -> str:
        """As NumPy and ml_dtypes spell it."""

    @abc.abstractmethod
    def constant(self, number: builtins.float) -> Self:
        """A value of rank 0 with this one's type, in the same graph."""

    @abc.abstractmethod
    def to(self, dtype: str) -> Self:
        """Rounds to nearest. No later step may see the unrounded value."""

    @abc.abstractmethod
    def exact(self, operation: str, *others: Any) -> Self:
        """One operation that the host runs, alone: it is not fused, folded or reordered.

        It is "add", "subtract", "multiply", "divide", "negative", "abs", "less", "greater",
        "equal", "logical_or", "logical_xor" or "where", as in NumPy, with this value first.
        """

    @abc.abstractmethod
    def call(self, op: str, *others: Any) -> Self:
        """One of the library's elementwise ops or functions, with this value first."""

    def _beside(self, other: Operand) -> Any:
        return other if isinstance(other, Value) else self.constant(other)

    def _exact(self, operation: str, other: Operand) -> Self:
        return self.exact(operation, self._beside(other))

    def _reflected(self, operation: str, number: builtins.float) -> Self:
        return self.constant(number).exact(operation, self)

    def _call(self, op: str, *others: Operand) -> Self:
        return self.call(op, *map(self._beside, others))

    __add__ = __radd__ = functools.partialmethod(_exact, "add")
    __mul__ = __rmul__ = functools.partialmethod(_exact, "multiply")
    __sub__ = functools.partialmethod(_exact, "subtract")
    __rsub__ = functools.partialmethod(_reflected, "subtract")
    __truediv__ = functools.partialmethod(_exact, "divide")
    __rtruediv__ = functools.partialmethod(_reflected, "divide")
    __lt__ = functools.partialmethod(_exact, "less")
    __gt__ = functools.partialmethod(_exact, "greater")
    __eq__ = functools.partialmethod(_exact, "equal")  # type: ignore[assignment]

    exp = functools.partialmethod(_call, "exp")
    expm1 = functools.partialmethod(_call, "expm1")
    log1p = functools.partialmethod(_call, "log1p")
    sin = functools.partialmethod(_call, "sin")
    cos = functools.partialmethod(_call, "cos")
    tanh = functools.partialmethod(_call, "tanh")
    sqrt = functools.partialmethod(_call, "sqrt")
    sigmoid = functools.partialmethod(_call, "sigmoid")
    minimum = functools.partialmethod(_call, "minimum")
    maximum = functools.partialmethod(_call, "maximum")
    clamp = functools.partialmethod(_call, "clip")

    def __neg__(self) -> Self:
        return self.exact("negative")

    def abs(self) -> Self:
        return self.exact("abs")

    def reciprocal(self) -> Self:
        return self._reflected("divide", 1)

    def rsqrt(self) -> Self:
        return self.sqrt().reciprocal() if self.dtype == "float64" else self.call("rsqrt")

    def power(self, exponent: "builtins.float | Self") -> Self:
        """Pass a constant exponent as a number: some have steps of their own, as in PyTorch."""
        wide = self.widened()
        if isinstance(exponent, Value):
            return wide.call("pow", exponent.widened()).to(self.dtype)
        if exponent == 0:
            return self.constant(1).where(self < 0, 1)  # Ones, in this value's shape.
        if exponent == 1:
            return self
        result: Self = POWERS[exponent](wide) if exponent in POWERS else wide._call("pow", exponent)
        return result.to(self.dtype)

    def where(self, condition: Self, otherwise: Operand) -> Self:
        return condition.exact("where", self, self._beside(otherwise))

    def signbit(self) -> Self:
        """False for a NaN. The reciprocal tells the two zeros apart."""
        return (self < 0).exact("logical_or", 1 / self < 0)

    def copysign(self, other: Self) -> Self:
        return (-self).where(self.signbit().exact("logical_xor", other.signbit()), self)

    def new_ones(self, shape: tuple[()]) -> Self:
        return self.constant(1)

    def widened(self) -> Self:
        """In the type of the steps: float32 for a 16-bit float, and otherwise its own."""
        return self.float() if self.dtype in ("float16", "bfloat16") else self

    def double(self) -> Self:
        return self.to("float64")

    def float(self) -> Self:
        return self.to("float32")
