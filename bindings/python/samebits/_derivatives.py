"""The derivatives that samebits.torch and samebits.jax share, each by its row's `computes`.

An entry of DERIVATIVES is for a function. It takes that framework's samebits ops and a float32
array, and gives the derivative at each element in float32. The adapter multiplies by the incoming
gradient, and rounds once.

To have the same bits everywhere, use only those ops, abs, and +, - and *, and never add to a
product, which a compiler may fuse. A compiled division on a GPU is not correctly rounded.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

DERIVATIVES: dict[str, Callable[[Any, Any], Any]] = {
    "exp": lambda ops, x: ops.exp(x),
    "tanh": lambda ops, x: ops.exp(-2 * abs(x)) * (1 + abs(ops.tanh(x))) ** 2,
}


class Pairs(NamedTuple):
    """The inputs of a reduction of two, in their common shape and in float32 or float64."""

    # Each is an input times its scale: for each slice, a power of two that takes the input away
    # from the ends of the type's range.
    values: tuple[Any, Any]
    scales: tuple[Any, Any]
    # Calls the op of that name on the positions that take part. Its result keeps the axes.
    reduce: Callable[..., Any]
    # The count of those positions less `correction`, or NaN if that is not positive.
    freedom: Callable[[], Any]


def is_centred(computes: str, index: int) -> bool:
    """Whether the partials depend on that input only through the distances between its elements."""
    return (computes, index) != ("average", 1)


def near_zero(integers: Any, to_float: Callable[[Any], Any], reduce: Callable[..., Any]) -> Any:
    """The integers as floats, less a constant for each slice. `reduce` is as in Pairs.

    A float holds either half of an integer exactly. Rounding the whole, such as a time stamp, would
    lose its distance from the others.
    """
    half = 4 * integers.dtype.itemsize
    high, low = to_float(integers >> half), to_float(integers & (2**half - 1))
    return (high - reduce("mean", high) // 1) * 2.0**half + low


def _deviations(pairs: Pairs, op: str, x: Any, *weights: Any) -> Any:
    deviations = x - pairs.reduce(op, x, *weights)
    # What is left of their mean is the rounding of the first, which may be as large as they are.
    return deviations - pairs.reduce(op, deviations, *weights)


def _average(pairs: Pairs, index: int) -> Any:
    (x, weights), (x_scale, weights_scale) = pairs.values, pairs.scales
    total = pairs.reduce("sum", weights)
    if index == 0:
        return weights / total
    return _deviations(pairs, "average", x, weights) / total * weights_scale / x_scale


def _covariance(pairs: Pairs, index: int) -> Any:
    other = 1 - index
    return _deviations(pairs, "mean", pairs.values[other]) / pairs.freedom() / pairs.scales[other]


def _correlation(pairs: Pairs, index: int) -> Any:
    own, other = (_deviations(pairs, "mean", pairs.values[i]) for i in (index, 1 - index))
    own_norm, other_norm = pairs.reduce("norm", own), pairs.reduce("norm", other)
    correlation = pairs.reduce("correlation", *pairs.values)
    return (other / other_norm - correlation * (own / own_norm)) / own_norm * pairs.scales[index]


# For reductions of two inputs: the derivative of each slice's result by each element of the input
# at that index. The adapter's vecdot weighs these, and leaves out the positions that took no part.
# Between the library's reductions the arithmetic is the framework's, as in the gradient of var.
PARTIALS: dict[str, Callable[[Pairs, int], Any]] = {
    "average": _average,
    "covariance": _covariance,
    "correlation": _correlation,
}
