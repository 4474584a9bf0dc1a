"""pow. A row of x is a base and an exponent."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from .. import _probes
from .._probes import Matrix, Scenario
from .function import Function

# C23's special cases turn on the sign, on the size beside 1, and on odd, even or fractional powers.
# Libraries also have short cuts for several of these exponents.
_ORDINARY = (-3, -2, -1, -0.5, 0.5, 1, 2, 3)
_SPECIAL = {"nan": (math.nan,), "infinity": (-math.inf, math.inf), "zeros": (-0.0, 0.0)}


class Power(Function):
    def _arguments_for(self, numbers: Matrix) -> Matrix:
        """Each is a base. The results are spread over the type's range, and a little past it."""
        reach = 1.2 * _probes.float_info(self.dtype).maxexp
        logarithms = np.log2(np.abs(numbers.astype(np.float64)))
        exponents = np.random.default_rng(0).uniform(-reach, reach, len(numbers)) / logarithms
        exponents = np.where(numbers < 0, exponents.round(), exponents)
        exponents = exponents.astype(self.numpy_dtype)
        return np.stack([numbers, exponents], 1).compress(np.isfinite(exponents), 0)

    def _special_scenarios(self) -> Iterator[Scenario]:
        others: tuple[float, ...] = _ORDINARY
        for trait, specials in reversed(_SPECIAL.items()):
            pairs = list(itertools.product(specials, others))
            pairs += [pair[::-1] for pair in pairs] + list(itertools.product(specials, specials))
            yield from (Scenario(trait, None, pair, is_exact=True) for pair in pairs)
            others += specials
        for pair in (-2, 3), (-2, -2), (-2, 0.5), (4, 0.5):
            yield Scenario("values", None, pair, is_short=True)
        info = _probes.float_info(self.dtype)
        # Every large number is an even integer.
        yield Scenario("range", None, (-1, float(info.max)), is_exact=True)
        yield Scenario("subnormals", None, (4 * float(info.smallest_subnormal), 0.75))

    def lengths_of(self, scenario: Scenario) -> list[int]:
        """Since there are many scenarios, only the shortest, and one with a vector's tail."""
        return [2, 37]
