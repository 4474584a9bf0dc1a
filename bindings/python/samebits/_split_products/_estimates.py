"""One part's product in float64, with a proven bound on each result's error.

The factors and the bias are stacks of one rank. Only `_by_framework` relies on anything but the
library's correct rounding: that a framework's float64 matmul adds each result's products with
IEEE operations, in any order and any rounding mode, fused or not.
"""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._built_in import op
from .._hosts.base import is_on_gpu
from ._arrays import (
    EXPONENT_BIAS,
    FRACTION_BITS,
    bits_of,
    cheapest_view,
    exponent_of,
    is_float64,
    module_of,
    power_of_two,
    widened,
)

# No bound is less than this share of its value, which limits the bits that a record needs.
LEAST_RELATIVE_BOUND = 1.01 * 2.0**-44
# The framework multiplies this many positions at a time. The bound grows with it.
STRETCH = 256
# A CPU takes this many columns at a time, or enough for that many results, to stay in cache.
PANEL_COLUMNS, PANEL_RESULTS = 256, 1 << 18
# Up to this many rows or columns, the library's float64 product costs less than widening a factor.
FEW_LINES = 16
# Where more than one result in this many is zero, a second product to prove it costs less than
# their states.
MANY_ZEROS = 256
# A coarse line's norm has at most this many bits above the lowest bit of any of its elements.
COARSE_BITS = 22
# If no nonzero element is below 2^TINY_EXPONENT, every sum of products is 0 or above UNDERFLOW.
TINY_EXPONENT, UNDERFLOW = -400, 2.0**-910


class Estimate(NamedTuple):
    """A value is within its bound of the exact result. If it is not finite, it is that result,
    except that an infinity may be an overflow where `may_overflow`."""

    values: Any
    bounds: Any
    is_exact: Any = None  # a mask of values whose bound is not needed
    may_overflow: bool = False


def _may_underflow(*arrays: Any) -> bool:
    """It reads bits, since flush-to-zero would take a subnormal for 0."""
    tiny = (EXPONENT_BIAS + TINY_EXPONENT) << FRACTION_BITS
    sizes = (bits_of(x) & (2**63 - 1) for x in arrays if x is not None and is_float64(x))
    return any(((size > 0) & (size < tiny)).any() for size in sizes)


def _by_library(x1: Any, x2: Any, bias: Any, is_wide: bool) -> Estimate:
    values = cheapest_view(op("matmul")(x1, x2, bias=bias, dtype="float64"))
    bounds = abs(values * LEAST_RELATIVE_BOUND)
    if _may_underflow(x1, x2, bias):
        bounds += UNDERFLOW
    return Estimate(values, bounds, may_overflow=is_wide)


class _Factor:
    """Finite elements narrower than float64, whose products are exact and normal in it."""

    def __init__(self, x: Any, norms: Any, inner: int) -> None:
        self.norms, after = cheapest_view(norms), (slice(None),) * (-1 - inner)
        self.stretches = [
            cheapest_view(widened(x[..., start : start + STRETCH, *after]))
            for start in range(0, x.shape[inner], STRETCH)
        ]

    @functools.cached_property
    def is_coarse(self) -> bool:
        """The products of two coarse factors, and all sums of those, are exact in float64."""
        exponents = exponent_of(self.norms + 2.0**TINY_EXPONENT)
        scales = power_of_two(2 * EXPONENT_BIAS + COARSE_BITS - 1 - exponents)
        scaled = (each * scales for each in self.stretches)
        return all((module_of(each).floor(each) == each).all() for each in scaled)


def _product(firsts: Iterable[Any], seconds: Iterable[Any]) -> Any:
    total = term = None
    for a, b in zip(firsts, seconds, strict=True):
        if total is None:
            total = a @ b
        else:
            term = module_of(a).matmul(a, b, out=term)
            total += term
    return total


def _has_many_unproven_zeros(values: Any, bounds: Any) -> bool:
    count, most = module_of(values).count_nonzero, math.prod(values.shape) // MANY_ZEROS
    is_zero = values == 0
    return bool(count(is_zero) > most and count(is_zero & (bounds > 0)) > most)


def _by_framework(rows: _Factor, columns: _Factor, bias: Any) -> Estimate:
    """A term passes through at most `depth` additions, each off by less than 2^-52 of its sum.

    So the error is below depth 2^-52 times the sum of the terms' sizes, which the product of the
    two norms bounds. The last hundredth covers the errors of errors, and the bound's own roundings.
    """
    depth = rows.stretches[0].shape[-1] + len(rows.stretches)
    relative = max(1.01 * depth * 2.0**-52, LEAST_RELATIVE_BOUND)
    values = _product(rows.stretches, columns.stretches)
    bounds = (rows.norms * relative) * columns.norms
    xp, is_exact = module_of(values), None
    if rows.is_coarse and columns.is_coarse:
        is_exact = xp.ones_like(values, dtype=xp.bool)
    elif _has_many_unproven_zeros(values, bounds):
        bounds = _product(map(abs, rows.stretches), map(abs, columns.stretches)) * relative
    if bias is not None:
        bias = cheapest_view(widened(bias))
        if is_exact is not None:
            # Taking the larger term from a rounded sum is exact, so this sees any rounding.
            total = values + bias
            is_exact = (total - values == bias) & (total - bias == values)
        values += bias
        bounds += abs(bias) * relative
    return Estimate(values, bounds, is_exact)


def _panels(x1: Any, x2: Any, bias: Any, norms: list[Any]) -> Iterator[tuple[slice, Estimate]]:
    rows, width = _Factor(x1, norms[0], -1), x2.shape[-1]
    step = width if is_on_gpu(x1) else max(PANEL_COLUMNS, PANEL_RESULTS // math.prod(x1.shape[:-1]))
    for start in range(0, width, step):
        panel = slice(start, start + step)
        columns = _Factor(x2[..., panel], norms[1][..., panel], -2)
        own_bias = bias if bias is None or bias.shape[-1] == 1 else bias[..., panel]
        yield panel, _by_framework(rows, columns, own_bias)


def estimates(x1: Any, x2: Any, bias: Any) -> Iterable[tuple[slice, Estimate]]:
    """Some columns of the result at a time. They serve a result narrower than float64."""
    is_wide = any(x is not None and is_float64(x) for x in (x1, x2, bias))
    if not is_wide and x1.shape[-1] and min(x1.shape[-2], x2.shape[-1]) > FEW_LINES:
        norms = [
            op("norm")(x, axis, keepdims=True, dtype="float64") for x, axis in ((x1, -1), (x2, -2))
        ]
        checked = norms if bias is None else [*norms, bias]
        if all(math.isfinite(op("sum")(each, dtype="float64")) for each in checked):
            return _panels(x1, x2, bias, norms)
    return [(slice(None), _by_library(x1, x2, bias, is_wide))]


# A tail is within this share of itself from what its head lacks.
TAIL_BOUND = 2.0**-50
# A head is made to fall short by this share. What is left of a closer one would cancel so far
# that the library could find it only on its exact path.
SHORTFALL = 2.0**-16


def is_too_small(x: Any) -> Any:
    """Which tails have a bound that could underflow."""
    return (abs(x) < UNDERFLOW) & (bits_of(x) != 0)


def estimate_in_pairs(x1: Any, x2: Any, bias: Any) -> tuple[Any, Any]:
    """Heads and tails, for float64. A NaN tail is the result; an infinite one says nothing.

    Any finite head would do, since the library rounds the exact rest correctly.
    """
    xp = module_of(x1)

    def finite_part(x: Any) -> Any:
        return xp.where(xp.isfinite(x), x, 0.0)

    heads = finite_part((widened(x1) @ widened(x2)) * (1 - SHORTFALL))
    tails = op("matmul")(x1, x2, bias=-heads, dtype="float64")
    is_unknown = xp.isinf(tails) | is_too_small(tails)
    if _may_underflow(x1, x2):
        is_unknown |= tails == 0
    if bias is not None:
        bias = xp.broadcast_to(widened(bias), heads.shape)
        new_heads = finite_part(heads + bias)
        new_tails = op("sum")(xp.stack([heads, tails, bias, -new_heads]), 0)
        # The first tail's error must stay within the bound of the second.
        is_unknown |= (abs(tails) > 2 * abs(new_tails)) | is_too_small(new_tails)
        heads, tails = new_heads, new_tails
    return heads, xp.where(is_unknown, math.inf, tails)
