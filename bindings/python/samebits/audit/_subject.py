"""One op and type of a target, ready to run beside our own.

Inputs are always a matrix with a row for each result; the op's kind says what a row holds.
A layout is a way to hand that matrix to the target. Results are lists of Python numbers or of
Slices, whose repr tells -0 from +0 and takes all NaNs as one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _formats
from .._table import chooses_dtype
from ._kinds.base import Kind
from ._probes import Matrix
from ._slices import slices_of
from ._targets import Source, needs_ml_dtypes

ERROR = "an error"
ONE_SLICE_LAYOUTS = ("alone", "broadcast")
# How often a case's `before` is run: a runtime may take several output buffers in turn.
EARLIER_CALLS = 4


@dataclass(eq=False)
class Case:
    """One result of one call."""

    x: Matrix
    index: int  # the row of x
    layout: str
    got: Any
    before: Matrix | None = None  # the input of the calls before, where that is part of the case
    place: int | None = None  # where `got` is one element of a slice, its position

    @property
    def values(self) -> Matrix:
        values: Matrix = self.x[self.index]
        return values


def differ(first: Case, second: Case) -> bool:
    return repr(first.got) != repr(second.got)


class Unsupported(Exception):
    """The target fails on ordinary numbers, or gives the wrong shape, in every layout."""


class Subject:
    def __init__(self, kind: Kind, source: Source) -> None:
        self.kind, self.target, self.row, self.dtype = kind, kind.target, kind.row, kind.dtype
        self.reduces = kind.reduces
        self.gives_index, self.is_arithmetic = kind.gives_index, kind.is_arithmetic
        imports = (
            "import ml_dtypes, numpy as np" if needs_ml_dtypes(kind.dtype) else "import numpy as np"
        )
        self.setup = f"{imports}\n{source.setup.strip()}".strip()
        self.expressions = _expressions(source, kind)
        self._names = dict(source.given)
        exec(self.setup, self._names)
        self._calls = {
            layout: eval(f"lambda x: {expression}", self._names)
            for layout, expression in self.expressions.items()
        }
        self.takes_constants = "constants" in self._calls
        self.takes_padding = "padded" in self._calls
        self.layouts, result_type = self._try_layouts()
        self._choose_types(result_type)

    def _try_layouts(self) -> tuple[list[str], np.dtype[Any]]:
        x = self.kind.repeated((1,) * 16, 16)
        results, errors = {}, []
        for layout in self.target.layouts:
            if layout in self._calls:
                try:
                    results[layout] = self._calls[layout](x.copy())
                except Exception as error:
                    first_line = str(error).strip().partition("\n")[0]
                    errors.append(f"{type(error).__name__}: {first_line}")
        if not results:
            raise Unsupported(errors[0])
        shapes = [
            (result.shape, self.shape_for(x[:1] if layout in ONE_SLICE_LAYOUTS else x))
            for layout, result in results.items()
        ]
        if all(got != wanted for got, wanted in shapes):
            got, wanted = shapes[0]
            hint = ", without the reduced axis" * (self.row["shape_rule"] == "reduce")
            raise Unsupported(f"the result has shape {got}; wanted {wanted}{hint}")
        return list(results), next(iter(results.values())).dtype

    def _choose_types(self, theirs: np.dtype[Any]) -> None:
        """Follows the target's output type, unless that would excuse a loss of precision."""
        self._options: dict[str, Any] = {}
        x = self.kind.repeated((1,), 1)
        ours = self.kind.reference(x).dtype
        self.gives_float = _formats.is_float(theirs.name)
        wants_float = _formats.is_float(ours.name)
        least_size = ours.itemsize if _formats.is_float(self.dtype) else 1
        both_float = wants_float and self.gives_float
        most_size = 4 if self.row["output_type"] == "single" else 8
        if chooses_dtype(self.row) and both_float and least_size < theirs.itemsize <= most_size:
            self._options["dtype"] = ours = theirs
        self._spelling = ours if wants_float else theirs
        # The table lets a sum or product of integers wrap in a type as narrow as the input's.
        self._wraps = (
            self.row["output_type"] == "total"
            and {x.dtype.kind, theirs.kind} <= {"i", "u"}
            and theirs.itemsize >= x.itemsize
        )
        self.output_type = ours.name
        self.rounds = self.is_arithmetic and wants_float

    def magnitudes(self, values: Matrix) -> tuple[float, float]:
        return self.kind.magnitudes(values, self._options)

    def wanted(self, x: Matrix) -> list[Any]:
        if x.shape[1] == 0 and self.row["empty"] == "error":
            return [ERROR] * len(x)
        result = self.kind.reference(x, **self._options)
        if self.kind.gives_slices:
            return slices_of(result, self.kind.least_scale)
        # 1, 1.0 and True are one answer, but a value that the target's type cannot hold stays.
        pairs = zip(result.astype(self._spelling).tolist(), result.tolist(), strict=True)
        return [theirs if self._wraps or theirs == ours else ours for theirs, ours in pairs]

    def wanted_for(self, case: Case) -> Any:
        return self.wanted(case.values[None])[0]

    def shape_for(self, x: Matrix) -> tuple[int, ...]:
        if self.kind.gives_slices:
            return tuple(x.shape)
        outputs = self.row["output_count"]
        return (len(x),) if outputs == 1 else (len(x), outputs)

    def run(self, x: Matrix, layout: str) -> list[Any]:
        """A result for each row of x. A layout for one slice takes one row."""
        try:
            result = self._calls[layout](x.copy())
        except Exception:
            return [ERROR] * len(x)
        if result.shape != self.shape_for(x):
            return [f"shape {result.shape}"] * len(x)
        if self.kind.gives_slices:
            return slices_of(result, self.kind.least_scale)
        return list(result.tolist())

    def case(self, x: Matrix, index: int, layout: str) -> Case:
        return Case(x, index, layout, self.run(x, layout)[index])


def _expressions(source: Source, kind: Kind) -> dict[str, str]:
    """For each layout, what makes the results from the NumPy matrix x."""
    row, arguments = kind.row, kind.arguments(source.put.format)
    constants = arguments.pop("constants")
    calls = {layout: source.call.format(*each) for layout, each in arguments.items()}
    if source.on_constants:
        calls["constants"] = source.on_constants.format(*constants)
    get = source.get
    if row["output_count"] > 1:
        get = f"np.stack([{get.format('y')} for y in {{}}], -1)"
    return {layout: get.format(call) + kind.result_suffix(layout) for layout, call in calls.items()}
