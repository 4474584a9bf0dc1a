"""IEEE operations on one element, written so that TVM's compilers cannot change their results.

TVM compiles CUDA with --use_fast_math, which flushes float32 subnormals and makes division
approximate. It tells LLVM that there are no NaNs. So no float narrower than float64 is computed
with here: integer steps widen it, one float64 operation follows, and integer steps round the
result. float64 has over twice the digits, so the two roundings give what one would.
"""

import operator
from collections.abc import Callable
from typing import NamedTuple

from .host import Expr, tirx, tvm


class _Format(NamedTuple):
    width: int
    fraction_bits: int
    bias: int

    @property
    def infinity(self) -> int:
        return (2 * self.bias + 1) << self.fraction_bits

    @property
    def nan(self) -> int:
        return self.infinity | 1 << (self.fraction_bits - 1)


FORMATS = {
    "float16": _Format(16, 10, 15),
    "bfloat16": _Format(16, 7, 127),
    "float32": _Format(32, 23, 127),
    "float64": _Format(64, 52, 1023),
}
_DOUBLE = FORMATS["float64"]


def _word(number: int) -> Expr:
    return tirx.const(number, "uint64")


def _power_of_two(exponent: int) -> int:
    """Its bits as a float64."""
    return (exponent + _DOUBLE.bias) << _DOUBLE.fraction_bits


def _bits_of(x: Expr) -> Expr:
    return tirx.reinterpret(f"uint{FORMATS[str(x.ty.dtype)].width}", x).astype("uint64")


def _float_of(bits: Expr, dtype: str = "float64") -> Expr:
    return tirx.reinterpret(dtype, bits.astype(f"uint{FORMATS[dtype].width}"))


class _Parts(NamedTuple):
    """A float, taken apart into unsigned integers."""

    dtype: str
    sign: Expr
    size: Expr

    @property
    def infinity(self) -> Expr:
        return _word(FORMATS[self.dtype].infinity)

    @property
    def is_nan(self) -> Expr:
        return self.size > self.infinity

    @property
    def rank(self) -> Expr:
        """An integer that orders numbers as they are ordered. The two zeros have the same."""
        size = self.size.astype("int64")
        return tirx.Select(tirx.EQ(self.sign, _word(0)), size, -size)


def _joined(dtype: str, sign: Expr, size: Expr) -> Expr:
    return sign << _word(FORMATS[dtype].width - 1) | size


class Steps:
    """Writes the expression for one element. What is used twice is named, to keep it small."""

    def __init__(self) -> None:
        self._named: list[tuple[Expr, Expr]] = []

    def _name(self, value: Expr) -> Expr:
        self._named.append((tvm.ir.Var("step", value.ty), value))
        return self._named[-1][0]

    def finished(self, result: Expr, dtype: str) -> Expr:
        """A float result is given as its bits."""
        for name, value in reversed(self._named):
            result = tirx.Let(name, value, result)
        return _float_of(result, dtype) if dtype in FORMATS else result

    def parts(self, x: Expr) -> _Parts:
        dtype, bits = str(x.ty.dtype), self._name(_bits_of(x))
        top = FORMATS[dtype].width - 1
        return _Parts(dtype, bits >> _word(top), self._name(bits & _word(2**top - 1)))

    def widened(self, x: Expr) -> Expr:
        """The same number as a float64."""
        form = FORMATS[str(x.ty.dtype)]
        if form is _DOUBLE:
            return x
        parts = self.parts(x)
        moved = parts.size << _word(_DOUBLE.fraction_bits - form.fraction_bits)
        # A subnormal is given the leading bit of the least normal, which is then taken away.
        least_normal = _word(_power_of_two(1 - form.bias))
        small = _bits_of(_float_of(moved | least_normal) - _float_of(least_normal))
        normal = moved + _word(_power_of_two(-form.bias))
        large = tirx.Select(parts.size < parts.infinity, normal, moved | _word(_DOUBLE.infinity))
        size = tirx.Select(parts.size < _word(1 << form.fraction_bits), small, large)
        return _float_of(_joined("float64", parts.sign, size))

    def rounded(self, wide: Expr, dtype: str) -> Expr:
        """The bits of the nearest value to a float64, with ties to even. All NaNs become one."""
        form, parts = FORMATS[dtype], self.parts(wide)
        size, dropped = parts.size, _DOUBLE.fraction_bits - form.fraction_bits
        if dropped:
            carry = _word(2 ** (dropped - 1) - 1) + (size >> _word(dropped) & _word(1))
            normal = (size + carry - _word(_power_of_two(-form.bias))) >> _word(dropped)
            # The last digit of this number is worth one subnormal, so adding it rounds to those.
            anchor = _word(_power_of_two(1 - form.bias + dropped))
            small = _bits_of(_float_of(size) + _float_of(anchor)) - anchor
            is_small = size < _word(_power_of_two(1 - form.bias))
            size = tirx.Min(tirx.Select(is_small, small, normal), _word(form.infinity))
        return tirx.Select(parts.is_nan, _word(form.nan), _joined(dtype, parts.sign, size))

    def cast(self, x: Expr, dtype: str) -> Expr:
        """To or from a float. As in PyTorch, an integer reaches 16 bits by way of float32."""
        if str(x.ty.dtype) not in FORMATS:
            x = x.astype("float64" if dtype == "float64" else "float32")
        if dtype == "bool":
            return tirx.NE(self.parts(x).size, _word(0))
        wide = self.widened(x)
        if dtype in FORMATS:
            return self.rounded(wide, dtype)
        # Devices differ on a number that does not fit, so such a number is never converted.
        wide = self._name(wide)
        fits = self.parts(wide).size < _word(_power_of_two(63))
        return tirx.Select(fits, wide, tirx.const(0, "float64")).astype("int64").astype(dtype)


Operation = Callable[..., Expr]  # It takes a Steps and the elements.


def _in_float64(function: Callable[..., Expr]) -> Operation:
    def operation(steps: Steps, *elements: Expr) -> Expr:
        return steps.rounded(function(*map(steps.widened, elements)), str(elements[0].ty.dtype))

    return operation


def _comparison(relation: Callable[..., Expr]) -> Operation:
    def operation(steps: Steps, x: Expr, y: Expr) -> Expr:
        left, right = steps.parts(x), steps.parts(y)
        has_nan, holds = tirx.any(left.is_nan, right.is_nan), relation(left.rank, right.rank)
        return tirx.Select(has_nan, tirx.const(relation is tirx.NE, "bool"), holds)

    return operation


def _of_parts(function: Callable[[_Parts], Expr]) -> Operation:
    return lambda steps, x: function(steps.parts(x))


def _sign(x: _Parts) -> Expr:
    """+0 for a zero or a NaN, as in PyTorch."""
    one = _word(FORMATS[x.dtype].bias << FORMATS[x.dtype].fraction_bits)
    has_none = tirx.any(x.is_nan, tirx.EQ(x.size, _word(0)))
    return tirx.Select(has_none, _word(0), _joined(x.dtype, x.sign, one))


# By the names of Relax's ops. These give their operands' type.
ARITHMETIC: dict[str, Operation] = {
    "add": _in_float64(operator.add),
    "subtract": _in_float64(operator.sub),
    "multiply": _in_float64(operator.mul),
    "divide": _in_float64(tirx.Div),
    "floor": _in_float64(tirx.floor),
    "ceil": _in_float64(tirx.ceil),
    "trunc": _in_float64(tirx.trunc),
    "round": _in_float64(tirx.nearbyint),
    "negative": _of_parts(lambda x: _joined(x.dtype, x.sign ^ _word(1), x.size)),
    "abs": _of_parts(lambda x: x.size),
    "sign": _of_parts(_sign),
}
# These give a bool.
PREDICATES: dict[str, Operation] = {
    "equal": _comparison(tirx.EQ),
    "not_equal": _comparison(tirx.NE),
    "less": _comparison(operator.lt),
    "less_equal": _comparison(operator.le),
    "greater": _comparison(operator.gt),
    "greater_equal": _comparison(operator.ge),
    "isnan": _of_parts(lambda x: x.is_nan),
    "isinf": _of_parts(lambda x: tirx.EQ(x.size, x.infinity)),
    "isfinite": _of_parts(lambda x: x.size < x.infinity),
}
