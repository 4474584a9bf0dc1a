"""Normalisations, without weight or bias. A row of x is a slice, and its result is one too."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._table import default_eps
from .. import _probes
from .._probes import PERIOD, Matrix, Scenario
from .base import Put
from .reduction import Reduction

_PADDING = 13  # elements; odd, so that it moves the end of the last whole vector
# exp overflows float32 at this number, and gives 0 at its negative. Every type holds it plus 1.
_FAR_EXPONENT = 128
_CANDIDATE_PERIODS, _PERIODS_NEAR_TIES = 2**14, 32


class Normalisation(Reduction):
    gives_slices = True
    can_fold = False

    @property
    def _exponentiates(self) -> bool:
        return self.row["computes"] in ("softmax", "log_softmax")

    @property
    def least_scale(self) -> float:
        """Where the last step subtracts, a small result has the error of its terms."""
        return float(self.row["computes"] in ("log_softmax", "layer_norm"))

    def arguments(self, put: Put) -> dict[str, list[str]]:
        arguments = super().arguments(put)
        if self._exponentiates:
            padded = f"np.pad(x, ((0, 0), (0, {_PADDING})), constant_values=-np.inf)"
            arguments["padded"] = [put(padded), "1"]
        return arguments

    def result_suffix(self, layout: str) -> str:
        suffixes = {"columns": ".T", "padded": f"[:, :-{_PADDING}]"}
        return suffixes.get(layout) or super().result_suffix(layout)

    def scenarios(self) -> Iterator[Scenario]:
        yield Scenario("values", 0, (1,), is_long=True, edges="few")
        yield Scenario("values", 1, (-1, 2), is_short=True)
        yield Scenario("nan", 1, (math.nan,), is_long=True, edges="all")
        yield Scenario("all nan", math.nan)
        yield Scenario("infinity", 1, (math.inf,), edges="few")
        yield from self._softmax_scenarios() if self._exponentiates else self._norm_scenarios()

    def _softmax_scenarios(self) -> Iterator[Scenario]:
        lowest, highest = _probes.finite_limits(self.dtype)
        yield Scenario("masked", 0, (-math.inf,), edges="few")
        # A kernel that carries its maximum along meets whole blocks of -inf, and subtracts them.
        yield Scenario("masked", -math.inf, (1,), is_long=True, edges="few")
        yield Scenario("all masked", -math.inf)
        yield Scenario("offset", _FAR_EXPONENT, (_FAR_EXPONENT + 1,))
        yield Scenario("offset", -_FAR_EXPONENT, (1 - _FAR_EXPONENT,))
        yield Scenario("range", lowest)
        yield Scenario("range", 0, (lowest,))
        yield Scenario("range", highest)
        if self.row["computes"] == "softmax":
            least_normal = float(_probes.float_info(self.dtype).smallest_normal)
            yield Scenario("subnormals", math.floor(math.log(least_normal / 2)), (0,))

    def _norm_scenarios(self) -> Iterator[Scenario]:
        info = _probes.float_info(self.dtype)
        yield Scenario("infinity", 1, (-math.inf,))
        yield Scenario("zeros", 0.0)
        yield Scenario("zeros", -0.0)
        yield Scenario("subnormals", 0, (float(info.smallest_normal) / 4,))
        # The square overflows, and then the sum of squares that fit.
        root = math.sqrt(float(info.max))
        yield Scenario("overflow", 0, (2 * root,))
        yield Scenario("overflow", 0, (0.875 * root, -0.875 * root))
        if self.row["computes"] == "layer_norm":
            # The mean of the squares less the square of the mean leaves none of this variance.
            far = 2.0 ** (int(info.nmant) // 2 + 3)
            yield Scenario("offset", far, (far + 1,))

    def cancelling_matrices(self, length: int) -> Iterator[Matrix]:
        """For 16-bit types, slices with a result so near a tie that a sum's last bit shows."""
        if self.numpy_dtype.itemsize > 2:
            return
        periods = _probes.random_numbers(self.dtype, (_CANDIDATE_PERIODS, PERIOD), length, False)
        count = length // PERIOD
        results = self.reference(periods, dtype="float32").astype(np.float64)
        if self.row["computes"] == "softmax":
            results /= count
        elif self.row["computes"] == "log_softmax":
            results -= math.log(count)
        info = _probes.float_info(self.dtype)
        exponents = np.frexp(np.maximum(np.abs(results), float(info.smallest_normal)))[1]
        in_ulps = np.ldexp(results, int(info.nmant) + 1 - exponents)
        nearest = np.abs(in_ulps % 1 - 0.5).min(1).argsort(kind="stable")
        yield np.tile(periods[nearest[:_PERIODS_NEAR_TIES]], count)

    def absorbing_matrices(self) -> Iterator[tuple[str, Matrix]]:
        return iter(())

    def magnitudes(self, values: Matrix, options: dict[str, Any]) -> tuple[float, float]:
        """Allows for an error in each element too, since the mean or the maximum may be subtracted
        after the element was scaled."""
        x = values[np.isfinite(values)].astype(np.float64)
        if not len(x):
            return 0, 0
        if self.row["computes"] == "softmax":
            return abs(x.max()) / np.exp(x - x.max()).sum(), 0
        if self.row["computes"] == "log_softmax":
            return max(1, abs(x.max())), np.ptp(x)
        squares = np.square(x).sum()
        if self.row["computes"] == "rms_norm":
            return 0, squares
        return np.abs(x).max() / np.sqrt(x.var() + default_eps(self.row)), squares
