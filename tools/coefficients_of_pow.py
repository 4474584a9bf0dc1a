"""Makes the coefficients of pow.

python tools/coefficients_of_pow.py > ops/function/power/coefficients.h
"""

import decimal
import math
from collections.abc import Iterator
from decimal import Decimal

import coefficients
from coefficients import fitted, ln2, series

FIXED_PLACES = 126


def power_exp2_slope(f: Decimal) -> Decimal:
    """(2^f - 1) / f"""
    return coefficients.exp2_slope(f)


def power_log2_slope(u: Decimal) -> Decimal:
    """log2(1 + u) / u"""
    return coefficients.log_slope(u) / ln2()


def power_log2_ratio(z: Decimal) -> Decimal:
    """log2((1 + s) / (1 - s)) / s, of z = s^2"""
    return 2 / ln2() * series(lambda n: z * (2 * n - 1) / (2 * n + 1))


def fixed(name: str, what: str, terms: list[Decimal]) -> str:
    words = (divmod(round(term * 2**FIXED_PLACES), 2**64) for term in reversed(terms))
    lines = "".join(f"    {high:#018x}, {low:#018x},\n" for high, low in words)
    return f"/* Taylor's series of {what}. */\nFIXED_COEFFICIENTS {name}[] = {{\n{lines}}};\n"


def sections() -> Iterator[str]:
    yield fitted("single", power_log2_slope, "-0.293", "0.415", (8, 0))
    yield fitted("single", power_exp2_slope, "-0.501", "0.501", (5, 0))
    yield fitted("real", power_log2_ratio, "0", "0.02944", (6, 0))
    yield fitted("real", power_exp2_slope, "-0.5", "0.5", (8, 0))
    yield fixed(
        "fixed_log2_ratio",
        "log2((1 + s) / (1 - s)) / s, in s^2 up to 0.02944",
        [2 / ln2() / (2 * n + 1) for n in range(23)],
    )
    yield fixed(
        "fixed_exp2", "2^f, from 0 to 1", [ln2() ** n / math.factorial(n) for n in range(29)]
    )


def header() -> str:
    with decimal.localcontext(prec=coefficients.DIGITS):
        body = "\n".join(sections())
    return f"""\
/* Made by tools/coefficients_of_pow.py: change that, not this. It has the form of
 * ops/math/coefficients.h. A fixed coefficient has {FIXED_PLACES} places, and takes two words. */
#ifndef SAMEBITS_OPS_FUNCTION_POWER_COEFFICIENTS_H
#define SAMEBITS_OPS_FUNCTION_POWER_COEFFICIENTS_H

// clang-format off
{body}// clang-format on

#endif
"""


if __name__ == "__main__":
    print(header(), end="")
