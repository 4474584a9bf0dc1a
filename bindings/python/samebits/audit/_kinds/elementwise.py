"""Elementwise ops that choose among their inputs. A row of x is one set of operands."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _probes
from .._probes import Matrix, Scenario
from .base import Kind, Put

_BROADCAST_LENGTH = 37


class Elementwise(Kind):
    @property
    def _input_count(self) -> int:
        return len(self.row["inputs"])

    @property
    def _commutes(self) -> bool:
        return self.row["float_laws" if self.is_float else "integer_laws"]["commutative"]

    def _call_ours(self, x: Matrix, options: dict[str, Any]) -> Any:
        return self._ours(*x.T, **options)

    def arguments(self, put: Put) -> dict[str, list[str]]:
        operands = range(self._input_count)
        columns = [f"x[:, {i}].copy()" for i in operands]
        arguments = {
            "rows": [put(each) for each in columns],
            "strided": [put("x") + f"[:, {i}]" for i in operands],
            "alone": [put(f"x[0, {i}:{i + 1}]") for i in operands],
            "constants": columns,
        }
        if self._input_count > 1:
            first = put(f"x[0, :1].repeat({_BROADCAST_LENGTH})")
            arguments["broadcast"] = [first, *(put(f"x[0, {i}, ...]") for i in operands[1:])]
        return arguments

    def repeated(self, numbers: tuple[float, ...], count: int) -> Matrix:
        return np.array([np.resize(numbers, self._input_count)] * count, self.numpy_dtype)

    def scenarios(self) -> Iterator[Scenario]:
        dtype = self.dtype
        lowest, highest = _probes.finite_limits(dtype)
        pools: dict[str, tuple[float, ...]] = {"values": (0, 1) if dtype == "bool" else (1, 2, 3)}
        if self.is_float:
            tiny = float(_probes.float_info(dtype).smallest_subnormal)
            pools |= {"range": (lowest, highest), "nan": (math.nan, 1), "zeros": (-0.0, 0.0)}
            pools["subnormals"] = (tiny, 2 * tiny)
            if _probes.has_infinity(dtype):
                pools["infinity"] = (-math.inf, math.inf, 1)
        else:
            pools["range"] = (lowest, highest - 1, highest)
        count = self._input_count
        for trait, pool in pools.items():
            choices = (
                itertools.combinations_with_replacement(pool, count)
                if self._commutes
                else itertools.product(pool, repeat=count)
            )
            for marks in choices:
                nans = sum(map(math.isnan, marks))
                if trait != "nan" or nans:
                    yield Scenario("all nan" if nans == count else trait, None, marks)

    def lengths_of(self, scenario: Scenario) -> list[int]:
        return [each for each in self.lengths if 1 < each <= 128]

    def matrix(self, scenario: Scenario, length: int) -> Matrix:
        marks = np.array(scenario.marks, self.numpy_dtype)
        orders = list(itertools.permutations(marks)) if self._commutes else [tuple(marks)]
        return np.resize(np.array(orders, self.numpy_dtype), (length, len(marks)))

    def random_matrix(self, length: int) -> Matrix:
        multiplies = self.row["signed_zeros"] == "product"
        return _probes.random_numbers(self.dtype, (length, self._input_count), length, multiplies)

    def magnitudes(self, values: Matrix, options: dict[str, Any]) -> tuple[float, float]:
        scale = abs(float(self.reference(np.abs(values)[None], **options)[0]))
        return scale, scale
