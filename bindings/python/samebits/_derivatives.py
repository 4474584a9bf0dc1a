"""The derivatives that samebits.torch and samebits.jax share, each by its row's `computes`.

Those of the functions and the normalisations have the same bits everywhere, since each of their
steps is an op of the library or one rounded operation of a Number. None divides in float32, which
compiled code on a GPU does not round correctly.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ._arithmetic import Arithmetic, Number, single

# ---- Functions ----


def _gaussian(x: Number, rate: float) -> Number:
    """exp(-rate x^2), where `rate` is 1 or a half. exp would magnify the rounding of the square."""
    x = x.call("clip", -16.0, 16.0)  # Beyond these, the result is 0.
    high = (x + 49152) - 49152  # This has 12 bits at most, so its square is exact.
    return (high * high * -rate).call("exp") * ((x - high) * (x + high) * -rate).call("exp")


def _tanh(x: Number) -> Number:
    """Not 1 - tanh(x)^2, which cancels in the tails."""
    factor = abs(x.call("tanh")) + 1
    return (abs(x) * -2).call("exp") * (factor * factor)


def _silu(x: Number) -> Number:
    x = x.call("clip", -128.0, 128.0)  # Beyond these, the result is 0 or 1.
    return x.call("sigmoid") + x.call("silu") * (-x).call("sigmoid")


def _gelu(x: Number) -> Number:
    """The normal distribution, plus x times its density. In the lower tail, 1 + erf cancels."""
    x = x.call("clip", -16.0, 16.0)
    is_in_tail = x.array < -0.5
    tail = x.where(is_in_tail, -1)
    by_erf = (x * single(math.sqrt(0.5))).call("erf") * 0.5 + 0.5
    distribution = (tail.call("gelu") * tail.call("pow", -1.0)).where(is_in_tail, by_erf)
    return distribution + x * single(1 / math.sqrt(math.tau)) * _gaussian(x, 0.5)


def _log(x: Number) -> list[Number]:
    """1 / x overflows for a subnormal, where the incoming gradient over x may not."""
    raised = x * 2.0**32
    is_tiny = (abs(raised.array) < 2.0**-94) & (raised.array != 0)
    return [x.filled(2.0**32).where(is_tiny, 1), raised.where(is_tiny, x).call("pow", -1.0)]


def _sqrt(x: Number) -> Number:
    if x.array.dtype.itemsize == 8:  # rsqrt has no float64, but that division is always IEEE's.
        return Number(x.arithmetic, 0.5 / x.call("sqrt").array)
    return x.call("rsqrt") * 0.5


def _rsqrt(x: Number) -> Number:
    root = x.call("rsqrt")
    return root * -0.5 * root * root


def _lower_power(base: Number, exponent: Number) -> Number:
    """base^(exponent - 1). That difference may round to another parity, or to a whole number.

    So for a negative base, the sign and the NaN come from the exponent itself.
    """
    lower = exponent - 1
    power = base.call("pow", lower)
    own, rounded = (exponent.filled(-1).call("pow", each).array for each in (exponent, lower))
    is_below_zero = (base * 2.0**32).array < 0
    has_sign_bit = is_below_zero | (1 / base.array < 0)
    changes_sign = ((own > 0) != (rounded < 0)) & (abs(exponent.array) < math.inf)
    power = power.where(~(has_sign_bit & changes_sign), -power)
    is_fraction = own != own
    return power.where(~(is_fraction & is_below_zero & (base.array > -math.inf)), math.nan)


def _pow_by_base(base: Number, exponent: Number) -> Number:
    """As in PyTorch, it is 0 wherever the exponent is."""
    is_nonzero = (exponent * 2.0**32).array != 0
    base = base.where(is_nonzero, 1)  # Or an infinity would reach the second derivative.
    return (exponent * _lower_power(base, exponent)).where(is_nonzero, 0)


def _pow_by_exponent(base: Number, exponent: Number) -> Number:
    """As in PyTorch, it is 0 where the base is 0 and the exponent is 0 or more."""
    is_flat = ((base * 2.0**32).array == 0) & ((exponent * 2.0**32).array >= 0)
    base = base.where(~is_flat, 1)
    return base.call("pow", exponent) * base.call("log")


_Derivative = Callable[[Number], Number | list[Number]] | Callable[[Number, Number], Number]
# For each input, the derivative at each element, or its factors as function_factors gives them.
DERIVATIVES: dict[str, list[_Derivative]] = {
    "exp": [lambda x: x.call("exp")],
    "expm1": [lambda x: x.call("exp")],
    "log": [_log],
    "log1p": [lambda x: (x + 1).call("pow", -1.0)],
    "sin": [lambda x: x.call("cos")],
    "cos": [lambda x: -x.call("sin")],
    "tanh": [_tanh],
    "erf": [lambda x: _gaussian(x, 1) * single(2 / math.sqrt(math.pi))],
    "sqrt": [_sqrt],
    "rsqrt": [_rsqrt],
    "sigmoid": [lambda x: x.call("sigmoid") * (-x).call("sigmoid")],
    "silu": [_silu],
    "gelu": [_gelu],
    "pow": [_pow_by_base, _pow_by_exponent],
}


def function_factors(
    arithmetic: Arithmetic, computes: str, inputs: Sequence[Any], index: int
) -> list[Any]:
    """The factors of a function's derivative by the input at `index`.

    The inputs are arrays of one rank, in float32 unless they were float64. The adapter multiplies
    the incoming gradient by each factor in turn. All but the last are powers of two. The last
    product is a vecdot along the axes on which that input is broadcast, so it is rounded once.
    """
    found = DERIVATIVES[computes][index](*(Number(arithmetic, each) for each in inputs))
    return [each.array for each in (found if isinstance(found, list) else [found])]


# ---- Normalisations ----


class Normalised(NamedTuple):
    """A call of a normalisation. Its arrays are in float32, and have the rank of `x`."""

    computes: str
    x: Number
    axes: tuple[int, ...]
    weight: Number | None = None
    eps: float | None = None

    def unweighted(self, op: str | None = None) -> Number:
        """The result before `weight` and `bias`, in float32; or that of another op."""
        options = {} if self.eps is None else {"eps": self.eps}
        return self.x.along(op or self.computes, self.axes, **options)


def _softmax(call: Normalised, incoming: Number) -> list[Number]:
    shares = call.unweighted()
    return [incoming - incoming.along("vecdot", call.axes, shares), shares]


def _log_softmax(call: Normalised, incoming: Number) -> list[Number]:
    return [incoming - incoming.along("sum", call.axes) * call.unweighted("softmax")]


def _scaled_eps(call: Normalised, size: Number) -> tuple[Number, Number]:
    """eps times the square of a scale, and that scale.

    For each slice, the scale is a power of two that keeps the larger of `size` and the root of eps
    from overflowing or underflowing when it is squared.
    """
    root = math.sqrt(call.eps or 0)
    larger = size.call("maximum", size.filled(single(root))).array

    def scaled(number: float) -> Number:
        """Rounded only once it is scaled, since the root may lie outside float32's range."""
        found = size.filled(single(number * 2.0**-96)).where(larger > 2.0**48, single(number))
        return size.filled(single(number * 2.0**96)).where(larger < 2.0**-48, found)

    scaled_root = scaled(root)
    return scaled_root * scaled_root, scaled(1)


def _layer_norm(call: Normalised, incoming: Number) -> list[Number]:
    axes, deviation = call.axes, call.x.along("std", call.axes, correction=0)
    eps, scale = _scaled_eps(call, deviation)
    deviation = deviation * scale
    # What is left of their mean is the rounding of the first, which may be as large as they are.
    normal = call.unweighted()
    normal = normal - normal.along("mean", axes)
    along_normal = normal * (incoming * normal).along("mean", axes)
    rest = incoming - incoming.along("mean", axes) - along_normal
    return [rest, (deviation * deviation + eps).call("rsqrt") * scale]


def _rms_norm(call: Normalised, incoming: Number) -> list[Number]:
    eps, scale = _scaled_eps(call, call.x.along("absmax", call.axes))
    x, normal = call.x * scale, call.unweighted()
    rest = incoming - normal * (incoming * normal).along("mean", call.axes)
    return [rest, ((x * x).along("mean", call.axes) + eps).call("rsqrt") * scale]


# Each takes the gradient of the unweighted result, and gives one or two factors of that of `x`. It
# is linear in that gradient, and but for log_softmax it is its own transpose.
NORMALISATIONS: dict[str, Callable[[Normalised, Number], list[Number]]] = {
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
}


def normalisation_gradient(
    call: Normalised, incoming: Number, name: str, stretched: tuple[int, ...], dtype: Any
) -> Any:
    """The gradient of "x", "weight" or "bias", rounded to `dtype` by the library.

    `stretched` are the axes on which that operand is broadcast. The gradient keeps them.
    """
    if name == "x":
        weighted = incoming if call.weight is None else incoming * call.weight
        first, *others = NORMALISATIONS[call.computes](call, weighted)
    else:
        first, others = incoming, [call.unweighted()] if name == "weight" else []
    return first.along("vecdot" if others else "sum", stretched, *others, dtype=dtype).array


# ---- Reductions of two inputs ----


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
