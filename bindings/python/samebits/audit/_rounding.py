"""How far rounding alone can move a result, in any order of evaluation."""

import math
from typing import Any

from . import _probes
from ._probes import Matrix
from ._slices import telling
from ._subject import ONE_SLICE_LAYOUTS, Case, Subject

# A one-pass variance rounds three times for each element.
_ROUNDINGS_PER_ELEMENT = 3


class Rounding:
    """A forward error bound, in the narrowest of the input, the output and the accumulator."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.accumulator = _accumulator(subject)
        types = [subject.dtype, subject.output_type, *(self.accumulator or ())[:1]]
        self.precision = next((each for each in _probes.PRECISIONS if each in types), "float64")

    def explains(self, values: Matrix, first: Any, second: Any) -> bool:
        """Whether two results for these finite values may differ by rounding alone."""
        first, second = telling(first, second)
        if repr(first) == repr(second):
            return True
        if not self._subject.rounds or isinstance(first, str) or isinstance(second, str):
            return False
        # Twice the unit roundoff, since both results may be off.
        step = 2.0 ** (1 - _probes.PRECISIONS[self.precision])
        count = _ROUNDINGS_PER_ELEMENT * len(values) + _probes.FIXED_ROUNDINGS
        if count * step >= 1:
            return True
        relative = math.expm1(count * step)
        if abs(first - second) <= relative * min(abs(first), abs(second)) < math.inf:
            return True
        info = _probes.float_info(self._subject.output_type)
        scale, peak = self._subject.magnitudes(values)
        if not (math.isfinite(first) and math.isfinite(second)):
            return peak * (1 + relative) > float(info.max)
        if self._subject.row["name"].endswith("std"):
            first, second = first * abs(first), second * abs(second)
        underflow = len(values) * float(info.smallest_normal)
        # What is not a number here has overflowed, and bounds nothing.
        return not abs(first - second) > relative * max(scale, abs(first), abs(second)) + underflow


def _accumulator(subject: Subject) -> tuple[str, Case] | None:
    """The narrowest type in which the target is seen to add, and the case that shows it."""
    if not subject.rounds:
        return None
    for name, x in subject.kind.absorbing_matrices():
        small_term = x[0, 1].flat[0]
        if 0 < subject.wanted(x)[0] <= small_term:
            for layout in subject.layouts:
                for part in x[:, None] if layout in ONE_SLICE_LAYOUTS else [x]:
                    if 0 in (got := subject.run(part, layout)):
                        return name, Case(part, got.index(0), layout, got[got.index(0)])
    return None
