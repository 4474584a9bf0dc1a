"""Reductions of one input. A row of x is a slice."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _probes
from .._probes import LONG, PERIOD, Edges, Matrix, Scenario, slice_count
from .base import Kind, Put


class Reduction(Kind):
    # The values of the row's `computes` whose result is a sum of the terms, or in proportion to it.
    _SUMS: tuple[str, ...] = ("sum", "mean")

    def _slices_of(self, terms: Matrix) -> Matrix:
        """The input whose slices have these terms."""
        return terms.astype(self.numpy_dtype)

    def _call_ours(self, x: Matrix, options: dict[str, Any]) -> Any:
        return self._ours(x, 1, **options)

    def arguments(self, put: Put) -> dict[str, list[str]]:
        return {
            "rows": [put("x"), "1"],
            "columns": [put("x.T.copy()"), "0"],
            "strided": [put("x.repeat(2, 1)") + "[:, ::2]", "1"],
            "alone": [put("x[0]"), "0"],
            "constants": ["x", "1"],
        }

    def repeated(self, numbers: tuple[float, ...], count: int) -> Matrix:
        return self._slices_of(np.array([numbers] * count))

    def scenarios(self) -> Iterator[Scenario]:
        dtype, nan, inf = self.dtype, math.nan, math.inf
        lowest, highest = _probes.finite_limits(dtype)
        yield Scenario("values", 0, (1,), is_long=True, edges="few")
        yield Scenario("values", 1, (0,), is_long=True, edges="few")
        if dtype != "bool":
            yield Scenario("values", 1, (-3 if lowest else 3, 6), is_short=True)
        if self.gives_index:
            yield Scenario("ties", 0, (1, 1), is_long=True)
            yield Scenario("ties", 1, (0, 0), is_long=True)
        if self.is_arithmetic:
            yield Scenario("overflow", 0, (highest, highest, lowest))
            yield Scenario("overflow", 1, (highest, highest, 0))
            yield Scenario("overflow", 0, (highest,))
        else:
            yield Scenario("range", lowest)
            yield Scenario("range", highest)
            if not self.is_float:
                yield Scenario("range", highest - 1, (highest,))
                yield Scenario("range", lowest + 1, (lowest,))
        if not self.is_float:
            return
        yield Scenario("nan", 1, (nan,), is_long=True, edges="all")
        yield Scenario("nan", 0, (-nan,))
        if self.gives_index:
            yield Scenario("nan", 1, (nan, nan))
        yield Scenario("all nan", nan)
        zero_edges: Edges = "few" if self.row["signed_zeros"] in ("ordered", "product") else None
        yield Scenario("zeros", -0.0, (0.0,), edges=zero_edges)
        yield Scenario("zeros", 0.0, (-0.0,), edges=zero_edges)
        yield Scenario("zeros", -0.0)
        tiny = float(_probes.float_info(dtype).smallest_subnormal)
        yield Scenario("subnormals", 0, (tiny,))
        yield Scenario("subnormals", 0, (-tiny,))
        if _probes.has_infinity(dtype):
            yield Scenario("nan", 1, (nan, inf))
            yield Scenario("infinity", -inf)
            yield Scenario("infinity", inf)
            yield Scenario("infinity", 0, (inf,), edges="few")
            yield Scenario("infinity", 1, (inf, -inf))

    def lengths_of(self, scenario: Scenario) -> list[int]:
        every = [each for each in self.lengths if each > len(scenario.marks)]
        return every[:1] if scenario.is_short else every + [LONG] * scenario.is_long

    def _background(self, scenario: Scenario, length: int) -> Matrix:
        element = np.array(scenario.background, self.numpy_dtype)
        return np.full((slice_count(length), length, *element.shape), element)

    def matrix(self, scenario: Scenario, length: int) -> Matrix:
        x = self._background(scenario, length)
        if scenario.marks:
            places = _probes.places(length, len(scenario.marks))
            x[np.arange(len(x))[:, None], places] = np.array(scenario.marks, self.numpy_dtype)
        return x

    def edge_matrices(self, scenario: Scenario, length: int) -> Iterator[Matrix]:
        """They have the usual shape, since a new one may cost a compilation."""
        count, positions = slice_count(length), _probes.edge_positions(scenario.edges, length)
        for places in np.resize(positions, (-(-len(positions) // count), count)):
            x = self._background(scenario, length)
            x[range(count), places] = np.array(scenario.marks, self.numpy_dtype)
            yield x

    def random_matrix(self, length: int) -> Matrix:
        shape = slice_count(length), min(length, PERIOD)
        multiplies = self.row["signed_zeros"] == "product"
        period = _probes.random_numbers(self.dtype, shape, length, multiplies)
        return np.tile(period, -(-length // PERIOD))[:, :length].copy()

    def survey_matrices(self) -> Iterator[Matrix]:
        return map(self.random_matrix, [*self.lengths, LONG])

    def cancelling_matrices(self, length: int) -> Iterator[Matrix]:
        """Floats of many sizes, of which all but one in each period cancel.

        A narrow output would otherwise hide the accumulator's rounding.
        """
        if self.is_float and self.row["computes"] in self._SUMS:
            random = np.random.default_rng(length)
            reach = min(40, _probes.float_info(self.dtype).maxexp - 6)
            halves = 2 ** random.uniform(-reach, reach, (slice_count(length), PERIOD // 2))
            period = np.hstack([halves, -halves, np.full((len(halves), 1), 2.0**-reach)])
            yield self._slices_of(np.tile(random.permuted(period, axis=1), length // PERIOD))

    def absorbing_matrices(self) -> Iterator[tuple[str, Matrix]]:
        for name, bits in _probes.PRECISIONS.items() if self.is_float else ():
            large = 2.0 ** (bits // 2)
            if large <= _probes.finite_limits(self.dtype)[1]:
                orders = list(itertools.permutations((large, large / 2**bits, -large)))
                yield name, self._slices_of(np.array(orders))

    def magnitudes(self, values: Matrix, options: dict[str, Any]) -> tuple[float, float]:
        """The first is the result if nothing cancelled; for a deviation, its square."""
        squares = float(np.square(values.astype(np.float64)).sum())
        if self.has_correction:
            return squares / len(values), squares
        sizes = np.abs(values)
        if values.dtype.kind == "i":
            sizes[sizes < 0] = np.iinfo(values.dtype).max
        least = 1 if self.row["accuracy"] == "2ulp" else 0
        scale = max(least, abs(float(self.reference(sizes[None], **options)[0])))
        return scale, max(scale, squares)
