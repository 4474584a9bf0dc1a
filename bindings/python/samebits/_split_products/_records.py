"""An estimate and its bound in seven bytes.

From the lowest bit: 8 for the exponent of a unit, 1 that says the value is exact, and 47 for the
value as a signed number of units. Unless it is exact, it is less than RADIUS units from the truth.
"""

import math
from typing import Any

from ._arrays import EXPONENT_BIAS, cast, empty, exponent_of, module_of, numpy, power_of_two
from ._estimates import Estimate

RECORD_BYTES = 7
CODE_BITS = 8
EXACT, COUNT_SHIFT = 1 << CODE_BITS, CODE_BITS + 1
# The unit of code 0, as a biased exponent. It lies well below float32's subnormals, and the
# largest leaves room for values past float32's range.
LOWEST_UNIT = EXPONENT_BIAS - 164
# Under this code, the count says what there is in place of a value.
SPECIAL = EXACT - 1
UNKNOWN, NAN, INFINITY, NEGATIVE_INFINITY = range(4)
# A bound is less than 4 units, and cutting the value to whole units loses less than 1.
RADIUS = 5.0


def _four_bytes(records: Any, offset: int) -> Any:
    """NumPy copies these several times as fast as rows of seven bytes."""
    return records[..., offset : offset + 4].view("<u4")[..., 0]


def _store(words: Any, records: Any) -> None:
    if module_of(words) is numpy:
        _four_bytes(records, 0)[...] = words
        _four_bytes(records, 3)[...] = words >> 24
    else:
        records[...] = words.reshape(-1).view(records.dtype).view(*words.shape, 8)[..., :-1]


def _load(records: Any) -> Any:
    xp = module_of(records)
    if xp is numpy:
        words = _four_bytes(records, 3).view("<i4").astype(numpy.int64)
        words <<= 24
        words |= _four_bytes(records, 0)
        return words
    padded = empty(records, (*records.shape[:-1], 8), "uint8")
    padded[..., 1:] = records
    return padded.view(xp.int64)[..., 0] >> 8


def write(estimate: Estimate, records: Any) -> None:
    """A bound is at least 2^-44 of its value, so a count fits."""
    values, bounds, is_exact, may_overflow = estimate
    xp = module_of(values)
    codes = exponent_of(bounds)
    codes -= LOWEST_UNIT + 1
    is_ordinary = bool(codes.min() >= 0 and codes.max() < SPECIAL)
    if not is_ordinary:
        codes = xp.clip(codes, 0, SPECIAL)
        codes[xp.isnan(bounds)] = SPECIAL  # A GPU's abs may leave a NaN its sign.
    scaled = power_of_two(2 * EXPONENT_BIAS - LOWEST_UNIT - codes)
    scaled *= values
    words = cast(scaled, "int64")
    if is_exact is not None:
        codes |= (is_exact & (words == scaled)) * EXACT
    words <<= COUNT_SHIFT
    words |= codes
    if not is_ordinary:
        words |= (bounds == 0) * EXACT
        kinds = xp.isnan(values) * NAN
        if not may_overflow:
            kinds += (values == math.inf) * INFINITY + (values == -math.inf) * NEGATIVE_INFINITY
        words = xp.where(codes & SPECIAL == SPECIAL, kinds << COUNT_SHIFT | SPECIAL, words)
    _store(words, records)


def read(records: Any, values: Any) -> Any:
    """Fills in the values of records[part, result], and gives each result's bound on their sum."""
    words = _load(records)
    codes = words & (EXACT | SPECIAL)
    words >>= COUNT_SHIFT
    values[...] = counts = words
    is_ordinary = codes.max() < SPECIAL
    units = power_of_two((codes if is_ordinary else codes & SPECIAL) + LOWEST_UNIT)
    values *= units
    if not is_ordinary:
        units *= codes < EXACT
        is_special = codes == SPECIAL
        for kind, value in (NAN, math.nan), (INFINITY, math.inf), (NEGATIVE_INFINITY, -math.inf):
            values[is_special & (counts == kind)] = value
        units[is_special & (counts == UNKNOWN)] = math.inf
    return units.sum(0) * RADIUS
