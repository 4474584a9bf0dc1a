"""What the engine asks of a kind of op."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any, Protocol

import numpy as np

from ... import _dtypes, _formats
from ..._table import Row
from .. import _probes
from .._probes import Matrix, Scenario

Put = Callable[[str], str]  # turns the source of a NumPy array into that of a target's operand


class Limits(Protocol):
    """What a kind and its subject must know of the runtime under audit."""

    name: str
    device: str
    layouts: tuple[str, ...]
    compiles_each_shape: bool
    least_extent: int


class Kind(ABC):
    """The inputs to try for one op and type, and the ways to hand them to a target.

    An input is always a matrix `x` with a row for each result. What a row holds is up to the kind.
    """

    # The source of a list, with the values for samebits.fold of each row of x.
    constant_values = "x.tolist()"
    # Turns the source of an array of those results into that of the op's own result.
    constant_results = "{}"
    can_fold = True  # whether samebits.fold, which gives one number, can give its results
    most_slices = math.inf  # in one call
    gives_slices = False  # whether a row's result is as long as the row, and not one number

    def __init__(self, target: Limits, row: Row, dtype: str) -> None:
        self.target, self.row, self.dtype = target, row, dtype
        self.numpy_dtype = _dtypes.numpy_dtype(dtype)
        self.is_float = _formats.is_float(dtype)
        self.gives_index = row["ties"] == "first"
        self.is_arithmetic = row["accuracy"] != "exact"
        self.has_correction = any(option["name"] == "correction" for option in row["options"])
        # With another correction, one element rightly gives NaN while two do not.
        self.least_length = max(target.least_extent, 1 + self.has_correction)
        every = _probes.FEW_LENGTHS if target.compiles_each_shape else _probes.LENGTHS
        self.lengths = [each for each in every if each >= self.least_length]
        # Whether each result comes from a slice.
        self.reduces = row["shape_rule"] in ("reduce", "slices", "matmul")
        self._ours = getattr(import_module("samebits"), row["name"])

    @property
    def least_scale(self) -> float:
        """The error of a result that is smaller than this counts in the ulps of this."""
        return 0

    def reference(self, x: Matrix, **options: Any) -> Matrix:
        """Our own result for each row."""
        result = self._call_ours(x, options)
        return np.stack(result, -1) if isinstance(result, tuple) else np.asarray(result)

    @abstractmethod
    def _call_ours(self, x: Matrix, options: dict[str, Any]) -> Any: ...

    @abstractmethod
    def arguments(self, put: Put) -> dict[str, list[str]]:
        """For each layout, the source of a call's arguments in terms of x.

        The layout "constants" has NumPy arrays, for a target to compile in. In "padded", each
        slice has more elements, which should change nothing.
        """

    def result_suffix(self, layout: str) -> str:
        """Source that turns a call's result into an array with an entry for each row of x."""
        return {"alone": "[None]" * self.reduces, "broadcast": "[-1:]"}.get(layout, "")

    @abstractmethod
    def repeated(self, numbers: tuple[float, ...], count: int) -> Matrix:
        """`count` equal rows, which hold as many of these ordinary numbers as they can."""

    @abstractmethod
    def scenarios(self) -> Iterator[Scenario]:
        """The special values to try."""

    @abstractmethod
    def lengths_of(self, scenario: Scenario) -> list[int]: ...

    @abstractmethod
    def matrix(self, scenario: Scenario, length: int) -> Matrix: ...

    def edge_matrices(self, scenario: Scenario, length: int) -> Iterator[Matrix]:
        """More of the scenario, for the edges of vectors, warps and blocks."""
        return iter(())

    @abstractmethod
    def random_matrix(self, length: int) -> Matrix:
        """Numbers that neither cancel nor overflow, so that an error in ulps means something."""

    def survey_matrices(self) -> Iterator[Matrix]:
        """The inputs on which to measure errors, and to compare layouts. Simplest first."""
        return map(self.random_matrix, self.lengths)

    def cancelling_matrices(self, length: int) -> Iterator[Matrix]:
        """Inputs whose result is mostly the rounding of an accumulator."""
        return iter(())

    def absorbing_matrices(self) -> Iterator[tuple[str, Matrix]]:
        """Inputs that give 0 with an accumulator of the named type. Narrowest first."""
        return iter(())

    @abstractmethod
    def magnitudes(self, values: Matrix, options: dict[str, Any]) -> tuple[float, float]:
        """For one row of finite values: the size that rounding errors are relative to, and the
        largest that a step on the way may reach. `options` are for `reference`."""
