"""Reductions of two inputs, such as vecdot. A row of x is a slice of pairs, so x has three axes."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _probes
from .._probes import Matrix, Scenario
from .base import Put
from .reduction import Reduction

_MATRIX_ROWS = 4  # in the layout that has a matrix and a vector


class BinaryReduction(Reduction):
    constant_values = "x.swapaxes(1, 2).reshape(len(x), -1).tolist()"
    _SUMS: tuple[str, ...] = ("vecdot", "average")

    def _slices_of(self, terms: Matrix) -> Matrix:
        return np.stack([terms, np.ones_like(terms)], -1).astype(self.numpy_dtype)

    def _call_ours(self, x: Matrix, options: dict[str, Any]) -> Any:
        return self._ours(x[..., 0], x[..., 1], axis=1, **options)

    def arguments(self, put: Put) -> dict[str, list[str]]:
        inputs = "x[..., 0]", "x[..., 1]"
        matrix = f"x[:1, :, 0].repeat({_MATRIX_ROWS}, 0)"
        return {
            "rows": [*(put(f"{each}.copy()") for each in inputs), "1"],
            "columns": [*(put(f"{each}.T.copy()") for each in inputs), "0"],
            "strided": [put("x") + "[:, :, 0]", put("x") + "[:, :, 1]", "1"],
            "alone": [*(put(f"{each}[0].copy()") for each in inputs), "0"],
            "broadcast": [put(matrix), put("x[0, :, 1].copy()"), "-1"],
            "constants": [*(f"{each}.copy()" for each in inputs), "1"],
        }

    def scenarios(self) -> Iterator[Scenario]:
        """A special value goes into each input in turn."""
        nan, inf = math.nan, math.inf
        lowest, highest = _probes.finite_limits(self.dtype)
        yield Scenario("values", (0, 1), ((1, 1),), is_long=True, edges="few")
        yield Scenario("values", (1, 0), ((1, 1),))
        if self.dtype != "bool":
            yield Scenario("values", (1, 2), ((-3 if lowest else 3, 4), (6, 1)), is_short=True)
            yield Scenario("overflow", (0, 0), ((highest, 2), (lowest, 1)))
            yield Scenario("overflow", (0, 0), ((highest, 1), (1, highest), (lowest, 1)))
        if not self.is_float:
            return
        yield Scenario("nan", (1, 1), ((nan, 1),), is_long=True, edges="all")
        yield Scenario("nan", (1, 1), ((1, nan),), edges="few")
        yield Scenario("all nan", (nan, nan))
        yield Scenario("zeros", (-0.0, 1))
        yield Scenario("zeros", (0.0, -1), ((0.0, 1),))
        tiny = float(_probes.float_info(self.dtype).smallest_subnormal)
        # A kernel that passes over zeros loses the NaN and the infinity that they meet.
        pairs = [("nan", (nan, 0)), ("subnormals", (tiny, 1))]
        if _probes.has_infinity(self.dtype):
            pairs += [("infinity", (inf, 0)), ("infinity", (inf, -2))]
            yield Scenario("infinity", (1, 1), ((inf, 1), (-1, inf)))
        for trait, pair in pairs:
            yield Scenario(trait, (0, 1), (pair,))
            yield Scenario(trait, (0, 1), (pair[::-1],))

    def random_matrix(self, length: int) -> Matrix:
        first = super().random_matrix(length)
        return np.stack([first, np.abs(first[::-1])], -1)

    def magnitudes(self, values: Matrix, options: dict[str, Any]) -> tuple[float, float]:
        if self.row["computes"] != "correlation":
            return super().magnitudes(values, options)
        # The means are rounded relative to the elements, which may be far from their spread.
        wide = values.astype(np.float64)
        squares = np.square(wide).sum(0)
        return float((squares / (len(wide) * wide.var(0))).max()), float(squares.prod())
