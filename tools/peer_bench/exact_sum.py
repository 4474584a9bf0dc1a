"""Exact sums of float64 tensors as fractions, fast enough for a whole benchmark input."""

import itertools
import math
from fractions import Fraction
from typing import Any

LIMB_BITS = 22


def chunks(x: Any) -> Any:
    """Pieces that stay in a CPU's cache, or fill a GPU."""
    return x.split(2**26 if x.is_cuda else 2**16)


def exact_sum(terms: Any) -> Fraction:
    """Peels the finite terms into layers on ever finer grids. Each layer adds without error."""
    total, rest = Fraction(0), terms
    while len(rest) and (largest := max(abs(end.item()) for end in rest.aminmax())):
        shifter = math.ldexp(1, math.frexp(largest)[1] + len(rest).bit_length() + 1)
        layer = (rest + shifter).sub_(shifter)
        total += Fraction(layer.sum().item())
        rest = rest - layer
    return total


def is_int64(x: Any) -> bool:
    return x.element_size() == 8 and not x.is_floating_point()


def limbs(x: Any) -> dict[int, Any]:
    """By their weights, the pieces of int64s, any two of which multiply exactly in float64."""
    unit = 2**LIMB_BITS
    pieces = (x & (unit - 1), (x >> LIMB_BITS) & (unit - 1), x >> (2 * LIMB_BITS))
    return {unit**place: piece.double() for place, piece in enumerate(pieces)}


def exact_total(x: Any) -> Fraction:
    if is_int64(x):
        return sum((weight * exact_total(limb) for weight, limb in limbs(x).items()), Fraction(0))
    return sum((exact_sum(chunk.double()) for chunk in chunks(x)), Fraction(0))


def halves(x: Any) -> tuple[Any, Any]:
    """Veltkamp's split of float64: halves of 26 bits, whose products are exact."""
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def exact_dot(x1: Any, x2: Any) -> Fraction:
    total = Fraction(0)
    for first, second in zip(chunks(x1), chunks(x2), strict=True):
        products = first.double() * second.double()
        total += exact_sum(products)
        if first.element_size() == 8:  # Dekker's product: what the rounding dropped
            (a, b), (c, d) = halves(first), halves(second)
            total += exact_sum(a * c - products + a * d + b * c + b * d)
    return total


def exact_squares(x: Any) -> Fraction:
    """But for what underflows in float64, which is under 2^-800 of the largest square."""
    total = Fraction(0)
    if is_int64(x):
        for (weight1, limb1), (weight2, limb2) in itertools.product(limbs(x).items(), repeat=2):
            total += weight1 * weight2 * exact_total(limb1 * limb2)
        return total
    if x.element_size() == 8 and 0 < x.abs().max().item() < 2.0**-64:
        return exact_squares(x * 2.0**64) / 2**128
    for chunk in chunks(x):
        if chunk.element_size() < 8:
            total += exact_sum(chunk.double().square_())
            continue
        high, low = halves(chunk)
        total += exact_sum(high * high) + 2 * exact_sum(high * low) + exact_sum(low * low)
    return total
