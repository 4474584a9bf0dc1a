"""Exact sums of any float64s for a few elements, as fixed-point numbers in NumPy arrays.

A row of digits stands for the sum of digit[i] * 2^(unit + 32 i). The digits are signed and wider
than their places, so adding two rows needs no carry.
"""

from typing import Any

from ._buffers import numpy

DIGIT_BITS = 32
DIGIT_MASK = (1 << DIGIT_BITS) - 1
FRACTION_BITS, EXPONENT_MASK, BIAS = 52, 0x7FF, 1023
# Terms wait until they are this many, since a few take as long to place as thousands.
MOST_WAITING = 1 << 12
# Each term gives a digit less than 2^33, so it has room for those of this many placings.
PLACINGS_BETWEEN_CARRIES = 1 << 16


def carry(digits: Any) -> None:
    """Keeps each row's value, and brings all its digits but the top one back below 2^33."""
    carries = digits[:, :-1] >> DIGIT_BITS
    digits[:, :-1] &= DIGIT_MASK
    digits[:, 1:] += carries


class SparseSums:
    """A row of `digits` for each of the sorted `indices`. All other elements are zero.

    That holds after `place`; till then, some terms may be waiting.
    """

    def __init__(self, dtype: str) -> None:
        """There is room for the sum of 2^42 numbers of that type."""
        self.unit, width = (-1074, 66) if dtype == "float64" else (-149, 11)
        self.indices = numpy.empty(0, numpy.int64)
        self.digits = numpy.empty((0, width), numpy.int64)
        self.waiting: list[tuple[Any, Any]] = []
        self.waiting_count = self.placings = 0

    def has_terms(self) -> bool:
        return bool(self.waiting or len(self.indices))

    def weights(self) -> Any:
        """Each digit's power of two. It is made of bits, since the thread may flush subnormals."""
        exponents = (self.unit + DIGIT_BITS * i + BIAS for i in range(self.digits.shape[1]))
        bits = [e << FRACTION_BITS if e > 0 else 1 << (e + FRACTION_BITS - 1) for e in exponents]
        return numpy.array(bits, numpy.int64).view(numpy.float64)

    def add(self, indices: Any, values: Any) -> None:
        """The indices are distinct. The values are finite multiples of the unit."""
        self.waiting.append((indices, values))
        self.waiting_count += len(indices)
        if self.waiting_count >= MOST_WAITING:
            self.place()

    def place(self) -> None:
        if not self.waiting:
            return
        indices, values = (numpy.concatenate(each) for each in zip(*self.waiting, strict=True))
        self.waiting, self.waiting_count = [], 0
        ordered = numpy.sort(indices, kind="stable")  # This merges runs that are sorted already.
        distinct = ordered[numpy.diff(ordered, prepend=-1) > 0]
        new = numpy.setdiff1d(distinct, self.indices, assume_unique=True)
        if len(new):
            places = self.indices.searchsorted(new)
            self.digits = numpy.insert(self.digits, places, 0, axis=0)
            self.indices = numpy.insert(self.indices, places, new)
        self.add_to_rows(self.digits, self.indices.searchsorted(indices), values)
        self.placings += 1
        if self.placings % PLACINGS_BETWEEN_CARRIES == 0:
            carry(self.digits)

    def add_to_rows(self, digits: Any, rows: Any, values: Any) -> None:
        """`digits` is compact, and may be wider than ours. A row may come several times."""
        bits = values.view(numpy.int64)
        exponent = bits >> FRACTION_BITS & EXPONENT_MASK
        whole = bits & ((1 << FRACTION_BITS) - 1) | numpy.minimum(exponent, 1) << FRACTION_BITS
        place = numpy.maximum(exponent, 1) - (BIAS + FRACTION_BITS + self.unit)
        whole >>= numpy.clip(-place, 0, FRACTION_BITS)
        column, shift = numpy.divmod(numpy.maximum(place, 0), DIGIT_BITS)
        low, high = (whole & DIGIT_MASK) << shift, whole >> DIGIT_BITS << shift
        sign = bits >> 63 | 1
        parts = low & DIGIT_MASK, (low >> DIGIT_BITS) + (high & DIGIT_MASK), high >> DIGIT_BITS
        for i, part in enumerate(parts):
            numpy.add.at(digits.reshape(-1), rows * digits.shape[1] + column + i, sign * part)

    def _rows_between(self, start: int, stop: int) -> slice:
        return slice(*self.indices.searchsorted([start, stop]))

    def indices_between(self, start: int, stop: int) -> Any:
        return self.indices[self._rows_between(start, stop)]

    def copy_to(self, digits: Any, indices: Any) -> None:
        """`digits` has a row for each of the sorted indices, which skip none that is held here."""
        rows = self._rows_between(indices[0], indices[-1] + 1)
        digits[indices.searchsorted(self.indices[rows])] = self.digits[rows]
