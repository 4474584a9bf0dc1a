"""Rounded functions of each element, such as exp. A row of x is the one argument.

Nothing here knows a function. Our own results show where one overflows, or becomes subnormal.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .. import _probes
from .._probes import Matrix, Scenario
from .elementwise import Elementwise

_SWEEP_BITS = 16


class Function(Elementwise):
    def _arguments_for(self, numbers: Matrix) -> Matrix:
        """The rows of the sweep."""
        return numbers[:, None]

    @cached_property
    def _sweep(self) -> tuple[Matrix, Matrix]:
        """Every normal number of a 16-bit type, and as many of a wider one, with random low bits.

        Beside them are the sizes of their results, in float64.
        """
        width, info = 8 * self.numpy_dtype.itemsize, _probes.float_info(self.dtype)
        bits = np.arange(2**_SWEEP_BITS, dtype=f"u{width // 8}") << (width - _SWEEP_BITS)
        bits |= np.random.default_rng(0).integers(
            0, 2 ** (width - _SWEEP_BITS), len(bits), bits.dtype
        )
        x = bits.view(self.numpy_dtype)
        x = self._arguments_for(x[np.isfinite(x) & (np.abs(x) >= info.smallest_normal)])
        return x, np.abs(self.reference(x).astype(np.float64))

    def _special_scenarios(self) -> Iterator[Scenario]:
        info = _probes.float_info(self.dtype)
        # Not the least, since half of that, which silu gives, is nearly a tie with zero.
        tiny, least_normal = 2 * float(info.smallest_subnormal), float(info.smallest_normal)
        for sign in (1, -1):
            yield Scenario("nan", None, (math.copysign(math.nan, sign),))
            yield Scenario("infinity", None, (sign * math.inf,), is_exact=True)
            yield Scenario("zeros", None, (sign * 0.0,), is_exact=True)
            yield Scenario("range", None, (sign * float(info.max),))
            yield Scenario("subnormals", None, (sign * tiny,))
            yield Scenario("subnormals", None, (sign * least_normal / 2,))

    def scenarios(self) -> Iterator[Scenario]:
        yield from self._special_scenarios()
        info, (x, sizes) = _probes.float_info(self.dtype), self._sweep
        least_normal = float(info.smallest_normal)
        # The result is so far from 0 and from the normal numbers that rounding reaches neither.
        if len(small := x[(sizes >= least_normal / 16) & (sizes <= least_normal / 2)]):
            yield Scenario("subnormals", None, tuple(small[0].tolist()))
        if np.isinf(sizes).any():
            largest = np.where(sizes < 0.9 * float(info.max), sizes, 0).argmax()
            yield Scenario("overflow", None, tuple(x[largest].tolist()))

    def survey_matrices(self) -> Iterator[Matrix]:
        """The sweep comes in the longest usual shape, since a new one may cost a compilation."""
        yield from super().survey_matrices()
        x, sizes = self._sweep
        x = x[np.isfinite(sizes) & (sizes >= float(_probes.float_info(self.dtype).smallest_normal))]
        length = self.lengths[-1]
        yield from np.resize(x, (-(-len(x) // length), length, x.shape[1]))

    def _change(self, values: Matrix, options: dict[str, Any]) -> float:
        """How far the result moves if each argument is off by about an ulp."""
        epsilon = float(_probes.float_info(self.dtype).eps)
        # Each row after the first has one argument moved.
        factors = 1 - epsilon * np.eye(len(values) + 1, len(values), -1)
        nearby = (values.astype(np.float64) * factors).astype(self.numpy_dtype)
        result, *neighbours = map(float, self.reference(nearby, **options))
        return sum(abs(result - each) for each in neighbours if math.isfinite(result - each))

    def magnitudes(self, values: Matrix, options: dict[str, Any]) -> tuple[float, float]:
        """Allows for an error in the argument too, as when exp(x) is taken as exp2(x * log2(e))."""
        epsilon = float(_probes.float_info(self.dtype).eps)
        size = abs(float(self.reference(values[None], **options)[0]))
        change = self._change(values, options)
        return size + change / epsilon / _probes.FIXED_ROUNDINGS, size + change
