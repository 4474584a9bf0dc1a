"""Makes the polynomials of ops/math/exponential.h. `python tools/coefficients.py` prints them.

Each is a Taylor series, shortened by Chebyshev's method in exact rational arithmetic, which comes
within a few percent of the best polynomial of its degree.
"""

import math
import struct
from fractions import Fraction

# A little over ln(2) / 2, the largest |r| that is left of x = k ln(2) + r.
REACH = Fraction(347, 1000)


def chebyshev(degree: int) -> list[Fraction]:
    """The coefficients of T_degree(r / REACH), lowest first. It stays within 1 for |r| <= REACH."""
    older, old = [Fraction(1)], [Fraction(0), 1 / REACH]
    for _ in range(degree):
        doubled = [Fraction(0), *(2 * each / REACH for each in old)]
        older, old = old, [a - b for a, b in zip(doubled, older + [Fraction(0)] * 2, strict=True)]
    return older


def economised(series: list[Fraction], degree: int) -> list[Fraction]:
    """Cancels each term above `degree` with the multiple of a Chebyshev polynomial that has it."""
    while len(series) > degree + 1:
        wave = chebyshev(len(series) - 1)
        factor = series[-1] / wave[-1]
        series = [a - factor * b for a, b in zip(series, wave, strict=True)][:-1]
    return series


def literal(value: Fraction, *, single: bool) -> str:
    rounded = struct.unpack("f", struct.pack("f", value))[0] if single else float(value)
    digits, exponent = rounded.hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{int(exponent)}{'f' * single}"


def polynomials() -> dict[str, list[str]]:
    """By the name of each one's array, with the highest power first."""
    # (exp(r) - 1 - r) / r^2
    series = [Fraction(1, math.factorial(power + 2)) for power in range(20)]
    return {
        name: [literal(each, single=single) for each in reversed(economised(series, degree))]
        for name, degree, single in [("real_series", 10, False), ("single_series", 4, True)]
    }


if __name__ == "__main__":
    for name, coefficients in polynomials().items():
        print(f"{name}[] = {{{', '.join(coefficients)}}};")
