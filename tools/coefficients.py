"""Makes the functions' coefficients and tables.

    python tools/coefficients.py > ops/math/coefficients.h

All arithmetic is decimal and in software, so every machine prints the same header.
"""

import decimal
import itertools
import math
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Literal

DIGITS = 100  # the tail of the normal distribution cancels 50 of them
NEAR_ZERO = Decimal("1e-30")  # stands for 0, where most of these functions are 0 / 0
LEVELLING_ROUNDS = 16

Function = Callable[[Decimal], Decimal]
Form = Literal["single", "real", "pair"]


def series(ratio: Callable[[int], Decimal]) -> Decimal:
    """The sum of terms that start at 1, where term n is ratio(n) times the one before."""
    total, term, n = Decimal(0), Decimal(1), 0
    while total + term != total:
        total, n = total + term, n + 1
        term *= ratio(n)
    return total


@cache
def pi() -> Decimal:
    return 2 * series(lambda n: Decimal(n) / (2 * n + 1))


@cache
def ln2() -> Decimal:
    return Decimal(2).ln()


def exp_slope(r: Decimal) -> Decimal:
    """(e^r - 1) / r"""
    return series(lambda n: r / (n + 1))


def exp2_slope(f: Decimal) -> Decimal:
    """(2^f - 1) / f"""
    return ln2() * exp_slope(f * ln2())


def exp2(f: Decimal) -> Decimal:
    """2^f"""
    return 1 + f * exp2_slope(f)


def log_slope(r: Decimal) -> Decimal:
    """log(1 + r) / r"""
    return series(lambda n: -r * n / (n + 1))


def log_curve(r: Decimal) -> Decimal:
    """(log(1 + r) - r) / r^2"""
    return (log_slope(r) - 1) / r


def sin_slope(s: Decimal) -> Decimal:
    """sin(pi f) / f, of s = f^2"""
    return pi() * series(lambda n: -(pi() ** 2) * s / (2 * n * (2 * n + 1)))


def erf_slope(s: Decimal) -> Decimal:
    """erf(x) / x, of s = x^2"""
    return 2 / pi().sqrt() * (-s).exp() * series(lambda n: 2 * s / (2 * n + 1))


def tanh_slope(s: Decimal) -> Decimal:
    """tanh(x) / x, of s = x^2"""
    slope = exp_slope(2 * s.sqrt())
    return slope / (1 + slope * s.sqrt())


def normal_tail(a: Decimal) -> Decimal:
    """e^(a^2 / 2) erfc(a / sqrt 2) / 2"""
    half_square = a * a / 2
    return half_square.exp() * (1 - half_square.sqrt() * erf_slope(half_square)) / 2


def solve(rows: list[list[Decimal]]) -> list[Decimal]:
    """Gauss and Jordan's elimination. Each row ends with its right-hand side."""
    for i in range(len(rows)):
        rows[i:] = sorted(rows[i:], key=lambda row: -abs(row[i]))
        pivot = [each / rows[i][i] for each in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]


def polynomial(coefficients: Sequence[Decimal], x: Decimal) -> Decimal:
    return sum((each * x**power for power, each in enumerate(coefficients)), Decimal(0))


@dataclass
class Ratio:
    """Two polynomials, lowest power first."""

    numerator: list[Decimal]
    denominator: list[Decimal]

    def error(self, function: Function, x: Decimal) -> Decimal:
        value = polynomial(self.numerator, x) / polynomial(self.denominator, x)
        return abs(value / function(x) - 1)


def interpolate(function: Function, nodes: list[Decimal], degree: int) -> Ratio:
    """The numerator has that degree, and the denominator takes the remaining nodes."""
    rows = []
    for x in nodes:
        y = function(x)
        lower = [-y * x**power for power in range(1, len(nodes) - degree)]
        rows.append([*(x**power for power in range(degree + 1)), *lower, y])
    solution = solve(rows)
    return Ratio(solution[: degree + 1], [Decimal(1), *solution[degree + 1 :]])


def fit(
    function: Function, low: Decimal, high: Decimal, degrees: tuple[int, int], rounds: int
) -> tuple[Ratio, Decimal]:
    """A ratio that is exact at 0 and has nearly the least relative error, and that error.

    It interpolates. The nodes start as Chebyshev's, and each round narrows the gaps between
    them in which the error is above the average.
    """
    count = sum(degrees) + 1
    places = [(Decimal(i) + Decimal("0.5")) / count for i in range(count)]
    # Chebyshev's nodes are at sin(pi t / 2)^2 of the way.
    nodes = [low + (high - low) * (t / 2 * sin_slope(t * t / 4)) ** 2 for t in places]
    for _ in range(rounds):
        nodes[nodes.index(min(nodes, key=abs))] = NEAR_ZERO
        ratio = interpolate(function, nodes, degrees[0])
        edges = [*([low] if low else []), *nodes, high]
        gaps = list(itertools.pairwise(edges))
        probes = [low if a == low else high if b == high else (a + b) / 2 for a, b in gaps]
        errors = [ratio.error(function, x) for x in probes]
        with decimal.localcontext(prec=12):
            widths = [
                (b - a) * (-error.ln() / count).exp()
                for (a, b), error in zip(gaps, errors, strict=True)
            ]
        ends = itertools.accumulate(widths[:-1], initial=Decimal(0))
        nodes = [low + (high - low) * end / sum(widths) for end in ends][-count:]
    return ratio, max(errors)


def literals(value: Decimal, form: Form) -> list[str]:
    if form == "pair":
        return literals(value, "real") + literals(value - Decimal(float(value)), "real")
    rounded = struct.unpack("f", struct.pack("f", value))[0] if form == "single" else float(value)
    digits, exponent = rounded.hex().split("p")
    return [f"{digits.rstrip('0').rstrip('.')}p{int(exponent)}{'f' * (form == 'single')}"]


def braced(values: Sequence[Decimal], form: Form) -> str:
    words = [word for value in values for word in literals(value, form)]
    step = {"single": 5, "real": 3, "pair": 2}[form]
    lines = [f"    {', '.join(words[i : i + step])},\n" for i in range(0, len(words), step)]
    return f"{{\n{''.join(lines)}}}"


def table(name: str, comment: str, *rows: Sequence[Decimal]) -> str:
    """In one array, so that a GPU works out one address for all the rows."""
    braces = ", ".join(braced(row, "real") for row in rows)
    return f"/* {comment} */\nREAL_TABLE {name}[][16] = {{{braces}}};\n"


def fitted(form: Form, function: Function, low: str, high: str, degrees: tuple[int, int]) -> str:
    rounds = LEVELLING_ROUNDS if degrees[1] or form != "pair" else 1
    ratio, error = fit(function, Decimal(low), Decimal(high), degrees, rounds)
    name = f"{form}_{function.__name__}"
    parts = {f"{name}_numerator": ratio.numerator, f"{name}_denominator": ratio.denominator}
    mark = "SINGLE_COEFFICIENTS" if form == "single" else "REAL_COEFFICIENTS"
    arrays = [
        f"{mark} {label}[] = {braced(values[::-1], form)};\n"
        for label, values in (parts if degrees[1] else {name: ratio.numerator}).items()
    ]
    bits = math.floor(-error.ln() / ln2())
    return f"/* {function.__doc__}, from {low} to {high}, to {bits} bits. */\n{''.join(arrays)}"


def log_table() -> str:
    """Each logarithm is a multiple of 2^-44, so that adding a multiple of ln 2's head is exact. It
    is the first from the middle of its interval whose inverse is within 2^-62 of a float64."""
    unit = Decimal(2) ** -44
    logs, inverses = [], []
    for i in range(-8, 8):
        log = (1 + Decimal(i) / (32 if i < 0 else 16)).ln()
        log = round(log * 2**16) * Decimal(2) ** -16
        inverse, step = (-log).exp(), (-unit).exp()
        while abs(Decimal(float(inverse)) / inverse - 1) > Decimal(2) ** -62:
            log, inverse = log + unit, inverse * step
        logs.append(log)
        inverses.append(inverse)
    comment = "log c, then 1 / c, for a c near the middle of each interval of logarithm.h."
    return table("interval_middles", comment, logs, inverses)


def inverse_pi_table() -> str:
    """An entry serves the float32s whose exponent field, as float64s, is in one group of 16. They
    are multiples of a power of two, so the bits of 1 / pi above some place only add whole turns.
    Heads are rounded down: a negative tail would lose the sign of sin(-0)."""
    heads, tails = [], []
    for group in [*range(64, 72), *range(56, 64)]:
        last_place = 16 * group - 1023 - 23
        kept = 1 / pi() % Decimal(2) ** (1 - last_place) if last_place > 0 else 1 / pi()
        head = float(kept)
        heads.append(Decimal(head if Decimal(head) < kept else math.nextafter(head, 0)))
        tails.append(kept - heads[-1])
    comment = "The bits of 1 / pi that matter to sine.h, by exponent: the heads, then the tails."
    return table("inverse_pi", comment, heads, tails)


def constants() -> str:
    short_ln2 = int(ln2() * 2**44) / Decimal(2**44)
    short_inverse_pi = int(2**25 / pi()) / Decimal(2**25)
    values: list[tuple[str, Decimal, Form]] = [
        ("LN2", ln2(), "real"),
        ("LN2_TAIL", ln2() - Decimal(float(ln2())), "real"),
        ("SHORT_LN2", short_ln2, "real"),
        ("SHORT_LN2_TAIL", ln2() - short_ln2, "real"),
        ("LOG2_E", 1 / ln2(), "real"),
        ("SINGLE_LN2", ln2(), "single"),
        ("SINGLE_LOG2_E", 1 / ln2(), "single"),
        ("SINGLE_INVERSE_PI", short_inverse_pi, "single"),
        ("SINGLE_INVERSE_PI_TAIL", 1 / pi() - short_inverse_pi, "single"),
    ]
    return "/* A tail is what the constant before it leaves out. */\n" + "".join(
        f"#define {name} {literals(value, form)[0]}\n" for name, value, form in values
    )


def sections() -> Iterator[str]:
    yield constants()
    yield fitted("real", exp2, "-0.5", "0.5", (10, 0))
    yield fitted("real", exp2_slope, "-0.5", "0.5", (8, 0))
    yield fitted("pair", exp_slope, "-0.35", "0.35", (14, 0))
    yield fitted("single", exp_slope, "-0.347", "0.347", (5, 0))
    yield fitted("single", tanh_slope, "0", "21.4", (3, 3))
    yield fitted("real", log_curve, "-0.03125", "0.03125", (6, 0))
    yield fitted("single", log_slope, "-0.293", "0.415", (7, 0))
    yield log_table()
    yield fitted("real", sin_slope, "0", "0.251", (6, 0))
    yield fitted("pair", sin_slope, "0", "0.251", (10, 0))
    yield fitted("single", sin_slope, "0", "0.251", (4, 0))
    yield inverse_pi_table()
    yield fitted("real", erf_slope, "0", "15.4", (8, 8))
    yield fitted("pair", erf_slope, "0", "15.4", (13, 13))
    yield fitted("single", erf_slope, "0", "6.9", (3, 4))
    yield fitted("real", normal_tail, "0", "14.5", (7, 8))
    yield fitted("pair", normal_tail, "0", "14.5", (12, 13))
    yield fitted("single", normal_tail, "0", "13.75", (3, 4))


def header() -> str:
    with decimal.localcontext(prec=DIGITS):
        body = "\n".join(sections())
    return f"""\
/* Made by tools/coefficients.py: change that, not this. A polynomial starts with its highest power,
 * and a coefficient of Pairs takes two places. The bits are those of the relative error, before the
 * coefficients are rounded. Each fit is exact at 0. */
#ifndef SAMEBITS_OPS_MATH_COEFFICIENTS_H
#define SAMEBITS_OPS_MATH_COEFFICIENTS_H

// clang-format off
{body}// clang-format on

#endif
"""


if __name__ == "__main__":
    print(header(), end="")
