"""The numbers of each element type, worked out without a framework."""

import math
import struct

# Bits of the exponent and of the fraction.
_FLOATS = {
    "float8_e4m3fn": (4, 3),
    "float8_e5m2": (5, 2),
    "float16": (5, 10),
    "bfloat16": (8, 7),
    "float32": (8, 23),
    "float64": (11, 52),
}
_WITHOUT_INFINITY = {"float8_e4m3fn": 448.0}


def is_float(dtype: str) -> bool:
    return dtype in _FLOATS


def precision(dtype: str) -> int:
    """The significant bits of a float type."""
    return _FLOATS[dtype][1] + 1


def limits(dtype: str) -> tuple[float, float]:
    """The lowest and the highest value: infinities where the type has them."""
    if is_float(dtype):
        highest = _WITHOUT_INFINITY.get(dtype, math.inf)
        return -highest, highest
    if dtype == "bool":
        return False, True
    count = 1 << int(dtype.removeprefix("u").removeprefix("int"))
    return (0, count - 1) if dtype.startswith("u") else (-count // 2, count // 2 - 1)


def _narrow_float(dtype: str, bits: int) -> float:
    """With integers, since the processor's own conversion may flush a subnormal to zero."""
    exponent_bits, fraction_bits = _FLOATS[dtype]
    negative, magnitude_bits = divmod(bits, 1 << (exponent_bits + fraction_bits))
    exponent, fraction = divmod(magnitude_bits, 1 << fraction_bits)
    bias = (1 << (exponent_bits - 1)) - 1
    significand = fraction + (1 << fraction_bits if exponent else 0)
    magnitude = math.ldexp(significand, max(exponent, 1) - bias - fraction_bits)
    if dtype in _WITHOUT_INFINITY:
        magnitude = math.nan if magnitude > _WITHOUT_INFINITY[dtype] else magnitude
    elif exponent == 2 * bias + 1:
        magnitude = math.nan if fraction else math.inf
    return -magnitude if negative else magnitude


def decode(dtype: str, bits: int) -> bool | int | float:
    """The element with these bits, exactly."""
    if dtype == "bool":
        return bool(bits)
    if dtype == "float64":
        return float(struct.unpack("<d", struct.pack("<Q", bits))[0])
    if is_float(dtype):
        return _narrow_float(dtype, bits)
    lowest, highest = limits(dtype)
    return bits if bits <= highest else bits + 2 * lowest
