"""The right answers for a sample of a cell's slices, and a result's distance from them."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any

from exact_sum import chunks, exact_dot, exact_squares, exact_total
from frameworks import np, numbers_at, torch
from layer_answers import function_in_float64, normalisation_by_steps
from matrix import FLOATS, FUNCTION_FORMS, Cell, Form, Shape

MOST_SLICES = 16
MOST_ELEMENTS = 2**21  # in all sampled slices together, unless one alone has more
ELEMENTWISE_SAMPLES = 256
NORMALISED_SLICES = 4  # which share those samples
PRECISE = Context(prec=60, Emin=-(10**9), Emax=10**9)

Answer = Fraction | float  # a Fraction is yet to be rounded; anything else must be met exactly


def as_decimal(x: Fraction) -> Decimal:
    return PRECISE.divide(x.numerator, x.denominator)


def root(x: Fraction) -> Fraction:
    return Fraction(PRECISE.sqrt(as_decimal(x)))


class Slice:
    """One slice, with the sums that several ops share."""

    def __init__(self, elements: Any) -> None:
        self.x = elements.byte() if elements.dtype == torch.bool else elements  # for argmax

    @cached_property
    def numbers(self) -> "Slice":
        is_nan = self.x.isnan()
        return Slice(self.x[~is_nan]) if is_nan.any() else Slice(self.x)

    @cached_property
    def total(self) -> Fraction:
        return exact_total(self.x)

    @cached_property
    def squares(self) -> Fraction:
        return exact_squares(self.x)

    @cached_property
    def largest(self) -> float:
        largest: float = self.x.max().item()
        return largest

    def variance(self) -> Fraction:
        return (self.squares - self.total**2 / len(self.x)) / len(self.x)

    def product(self) -> Fraction:
        return Fraction(reduce(PRECISE.multiply, map(Decimal, self.x.tolist())))

    def logsumexp(self) -> Fraction:
        terms = ((chunk.double() - self.largest).exp_() for chunk in chunks(self.x))
        # Terms below 2^-100 cannot matter, and exact_total would peel them layer by layer.
        total = sum((exact_total(t.masked_fill_(t < 2.0**-100, 0)) for t in terms), Fraction(0))
        return Fraction(self.largest) + Fraction(PRECISE.ln(as_decimal(total)))


# Each takes a slice without NaN. The nan forms are these on the numbers.
OF_NUMBERS: dict[str, Callable[[Slice], Answer]] = {
    "max": lambda s: s.largest,
    "min": lambda s: s.x.min().item(),
    "absmax": lambda s: s.x.abs().max().item(),
    "sum": lambda s: s.total if s.x.is_floating_point() else int(s.total),
    "sum_abs": lambda s: exact_total(s.x.abs()),
    "sum_squares": lambda s: s.squares,
    "mean": lambda s: s.total / len(s.x),
    "var": Slice.variance,
    "std": lambda s: root(s.variance()),
    "norm": lambda s: root(s.squares),
    "prod": Slice.product,
    "logsumexp": Slice.logsumexp,
}
OF_ELEMENTS: dict[str, Callable[[Any], Any]] = {
    "argmax": lambda x: x.argmax(),
    "argmin": lambda x: x.argmin(),
    "nanargmax": lambda x: x.nan_to_num(-math.inf).argmax(),
    "nanargmin": lambda x: x.nan_to_num(math.inf).argmin(),
    "any": lambda x: x.any(),
    "all": lambda x: x.all(),
    "count_nonzero": lambda x: (x != 0).sum(),
    "count_nan": lambda x: x.isnan().sum(),
    "count_nonfinite": lambda x: (~x.isfinite()).sum(),
}


def covariance(x1: Any, x2: Any) -> Fraction:
    return (exact_dot(x1, x2) - exact_total(x1) * exact_total(x2) / len(x1)) / len(x1)


# The timed data has no NaN, so these serve the nan forms too.
OF_TWO_SLICES: dict[str, Callable[[Any, Any], Answer]] = {
    "vecdot": exact_dot,
    "average": lambda x, weights: exact_dot(x, weights) / exact_total(weights),
    "covariance": covariance,
    "correlation": lambda x, y: covariance(x, y) / root(covariance(x, x) * covariance(y, y)),
}


def reduce_slice(op: str, elements: Slice) -> Answer:
    if op in OF_ELEMENTS:
        return int(OF_ELEMENTS[op](elements.x))
    if not op.startswith("nan") and len(elements.numbers.x) < len(elements.x):
        return math.nan
    return OF_NUMBERS[op.removeprefix("nan")](elements.numbers)


def sample_positions(count: int, wanted: int) -> list[int]:
    """The last, then the first, then any."""
    others = random.Random(count).sample(range(count), min(count, wanted))
    return list(dict.fromkeys([count - 1, 0, *others]))[:wanted]


def sample_slices(x: Any, shape: Shape, mask: Any = None) -> dict[int, Slice]:
    """By position in the result."""
    kept = [axis for axis in range(x.ndim) if axis not in shape.axes]
    extents = [x.shape[axis] for axis in kept]

    def slice_at(position: int) -> Slice:
        index = tuple(map(int, np.unravel_index(position, extents))) if kept else ()
        elements = x.permute(*kept, *shape.axes)[index].flatten()
        if mask is not None:
            elements = elements[mask.expand_as(x).permute(*kept, *shape.axes)[index].flatten()]
        return Slice(elements)

    wanted = max(1, min(MOST_SLICES, MOST_ELEMENTS // shape.slice_length))
    return {i: slice_at(i) for i in sample_positions(math.prod(extents), wanted)}


def ulps_between(got: float, wanted: Answer, scale: float, dtype: str) -> float:
    """In units in the last place of the larger of `wanted` and `scale`."""
    if got == wanted or (math.isnan(got) and math.isnan(wanted)):
        return 0.0
    if isinstance(wanted, int) or math.isnan(got) or not math.isfinite(wanted):
        return math.inf
    info = torch.finfo(getattr(torch, dtype))

    def ulp(x: float) -> Fraction:
        exponent = math.frexp(max(abs(x), info.smallest_normal))[1] - 1
        return Fraction(2) ** exponent * Fraction(info.eps)

    if math.isinf(got):
        overflows = abs(Fraction(wanted)) >= Fraction(info.max) + ulp(info.max) / 2
        return 0.0 if overflows and (got > 0) == (wanted > 0) else math.inf
    distance = abs(Fraction(got) - Fraction(wanted)) / ulp(max(abs(float(wanted)), scale))
    return float(min(distance, Fraction(10**30)))


@dataclass
class Reference:
    dtype: str
    positions: list[int]
    outputs: list[list[Answer]]
    scales: list[float]
    allowed_ulps: float

    def ulps(self, result: Any) -> float:
        """The worst over the sample. A wrong index, count or integer is infinitely far."""
        results = result if isinstance(result, tuple) else (result,)
        return max(
            ulps_between(got, wanted, scale, self.dtype)
            for output, answers in zip(results, self.outputs, strict=True)
            for got, wanted, scale in zip(
                numbers_at(output, self.positions), answers, self.scales, strict=True
            )
        )


def elementwise_reference(cell: Cell, operands: list[Any]) -> Reference:
    positions = sample_positions(cell.shape.count, ELEMENTWISE_SAMPLES)
    columns = [numbers_at(operand, positions) for operand in torch.broadcast_tensors(*operands)]
    answers: list[Answer]
    if cell.op == "clip":
        answers = [min(max(x, cell.numbers[0]), cell.numbers[1]) for x in columns[0]]
    else:
        answers = [(max if "max" in cell.op else min)(pair) for pair in zip(*columns, strict=True)]
    return Reference(cell.dtype, positions, [answers], [0.0] * len(positions), 0.0)


def function_reference(cell: Cell, operands: list[Any]) -> Reference:
    positions = sample_positions(cell.shape.size, ELEMENTWISE_SAMPLES)
    columns = [torch.tensor(numbers_at(x, positions), dtype=torch.float64) for x in operands]
    answers = function_in_float64(cell.op)(*columns, *cell.numbers).tolist()
    return Reference(cell.dtype, positions, [answers], [0.0] * len(positions), 0.5 + 1e-6)


def normalisation_reference(cell: Cell, operands: list[Any]) -> Reference:
    """The steps must be met exactly. A peer's distance is in ulps of its slice's median result,
    or more, since a result near zero is what a subtraction left."""
    (axis,), (x, *parameters) = cell.shape.axes, operands
    slices = x.movedim(axis, -1)
    places = sample_positions(cell.shape.slice_length, ELEMENTWISE_SAMPLES // NORMALISED_SLICES)
    reference = Reference(cell.dtype, [], [[]], [], 0.0)
    for number in sample_positions(math.prod(slices.shape[:-1]), NORMALISED_SLICES):
        index = tuple(map(int, np.unravel_index(number, slices.shape[:-1])))
        on_cpu = (each.cpu() for each in (slices[index], *parameters))
        answers = normalisation_by_steps(cell.op, *on_cpu)[places]
        indices = (*index[:axis], places, *index[axis:])
        reference.positions += np.ravel_multi_index(indices, x.shape).tolist()
        reference.outputs[0] += answers.tolist()
        reference.scales += [answers.abs().nan_to_num(0, 0).median().item()] * len(places)
    return reference


def binary_reduction_reference(cell: Cell, operands: list[Any]) -> Reference:
    firsts, seconds = (sample_slices(x, cell.shape) for x in torch.broadcast_tensors(*operands))
    answer = OF_TWO_SLICES[cell.op.removeprefix("nan")]
    answers = [answer(firsts[i].x, seconds[i].x) for i in firsts]
    return Reference(cell.dtype, list(firsts), [answers], [0.0] * len(answers), 0.5)


class References:
    """Keeps the latest input's slices, since the next cell is often another op on them."""

    def __init__(self) -> None:
        self._input: object = None
        self._slices: dict[int, Slice] = {}

    def of(self, cell: Cell, operands: list[Any]) -> Reference:
        if cell.form is Form.ELEMENTWISE:
            return elementwise_reference(cell, operands)
        if cell.form in FUNCTION_FORMS:
            return function_reference(cell, operands)
        if cell.form is Form.NORMALISATION:
            return normalisation_reference(cell, operands)
        if cell.form is Form.BINARY_REDUCTION:
            return binary_reduction_reference(cell, operands)
        if self._input != (cell.dtype, cell.shape, cell.data):
            self._input = (cell.dtype, cell.shape, cell.data)
            self._slices = sample_slices(operands[0], cell.shape, *operands[1:])
        slices = self._slices.values()
        ops = ("min", "max") if cell.op == "minmax" else (cell.op,)
        outputs = [[reduce_slice(op, elements) for elements in slices] for op in ops]
        if cell.op == "logsumexp":
            scales = [max(1.0, abs(elements.largest)) for elements in slices]
            # The float64 exponentials of the reference are themselves up to an ulp off.
            allowed = 3.0 if cell.dtype == "float64" else 2.0
        else:
            scales, allowed = [0.0] * len(slices), 0.5
        dtype = cell.dtype if cell.dtype in FLOATS else "float64"  # that of a mean of integers
        return Reference(dtype, list(self._slices), outputs, scales, allowed)
