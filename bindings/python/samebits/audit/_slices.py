"""Results that are whole slices, as a softmax's are.

The engine compares results by their repr, and judges numbers. So a slice's repr is a digest, and
two slices are judged at the one element where they differ most.
"""

import hashlib
from functools import cached_property
from typing import Any

import numpy as np

from ._probes import Matrix


class Slice:
    """`least_scale` is the size that the errors of its smaller elements are relative to."""

    def __init__(self, elements: Matrix, least_scale: float) -> None:
        self.elements, self.least_scale = elements, least_scale

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(self.elements.data).hexdigest()[:16]

    def __repr__(self) -> str:
        return self._digest

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other)


def slices_of(result: Matrix, least_scale: float) -> list[Slice]:
    """One for each row, in float64 and with one pattern for NaN."""
    wide = result.astype(np.float64, order="C")
    wide[np.isnan(wide)] = np.nan
    return [Slice(row, least_scale) for row in wide]


def telling_place(first: Any, second: Any) -> int | None:
    """Where two results differ most. None if neither is a slice."""
    if not isinstance(first, Slice) or not isinstance(second, Slice):
        return 0 if Slice in (type(first), type(second)) else None
    a, b = first.elements, second.elements
    differs = a.view(np.int64) != b.view(np.int64)
    places = np.flatnonzero(differs & ~(np.isfinite(a) & np.isfinite(b)))
    if len(places):  # Chosen by value, so that the order of the elements does not matter.
        return int(places[np.lexsort((b[places], a[places]))[0]])
    scales = np.maximum(np.abs(b), max(first.least_scale, np.finfo(np.float64).smallest_normal))
    return int(np.where(differs, np.abs(a - b) / scales, -1).argmax())


def element(result: Any, place: int | None) -> Any:
    """Any other result stays as it is."""
    return result.elements[place].item() if isinstance(result, Slice) else result


def telling(first: Any, second: Any) -> tuple[Any, Any]:
    """The elements at `telling_place`."""
    place = telling_place(first, second)
    return element(first, place), element(second, place)
