"""Activations and further functions, as fixed steps around the library's own.

PyTorch's strict() runs these on tensors, and the ONNX and Relax adapters on the values of a graph,
so all three give the same bits. Each operator is one IEEE operation, in which a number is first
rounded to the other operand's type. `a *= b` writes in place where the host can.

The callers widen a 16-bit input to float32, and round the result once.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

# A torch.Tensor inside strict(), or a _graphs.Value, which has those of its methods that are used.
Array: TypeAlias = Any

GELU_SCALE, GELU_CUBIC = 2 * math.sqrt(2 / math.pi), 0.044715
_SERIES_TERMS = 7  # Enough for 2^-38, at the sizes that the series meet here.


def gelu_gate(x: Array) -> Array:
    """The factor of x in GELU's tanh form. (1 + tanh(u)) / 2 is sigmoid(2 u): nothing cancels."""
    argument = x * x
    argument *= GELU_SCALE * GELU_CUBIC
    argument += GELU_SCALE
    argument *= x
    return argument.sigmoid()


def tanh_gelu(x: Array) -> Array:
    result = gelu_gate(x)
    result *= x
    return result


def softplus(x: Array, beta: float = 1, threshold: float = 20) -> Array:
    scaled = x * beta
    return x.where(scaled > threshold, scaled.exp().log1p() / beta)


def mish(x: Array) -> Array:
    return x * x.exp().log1p().tanh()


def elu(x: Array, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Array:
    return (x * scale).where(x > 0, (x * input_scale).expm1() * (alpha * scale))


def leaky_relu(x: Array, slope: Array | float = 0.01) -> Array:
    return x.where(x > 0, x * slope)


def hardsigmoid(x: Array) -> Array:
    return (x + 3).clamp(0, 6) / 6


def hardswish(x: Array) -> Array:
    return x * hardsigmoid(x)


# Powers with a constant exponent. PyTorch takes the same short ways, which also serve float64.
POWERS: dict[float, Callable[[Array], Array]] = {
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    -1: lambda x: x.reciprocal(),
    -2: lambda x: (x * x).reciprocal(),
    0.5: lambda x: x.sqrt(),
    -0.5: lambda x: x.rsqrt(),
}


def inverse_root(variance: Array, eps: float) -> Array:
    """In float64, since a variance may be out of float32's range."""
    return (variance.double() + eps).sqrt().reciprocal()


def batch_normalised(x: Array, mean: Array, rstd: Array, weight: Array, bias: Array) -> Array:
    """`rstd` is from `inverse_root`. The weight and the bias may be None.

    The others have the type of the steps, and all are shaped to broadcast against x.
    """
    result = x - mean
    result *= (rstd if weight is None else rstd * weight.double()).to(mean.dtype)
    if bias is not None:
        result += bias
    return result


# ---- These take float32 values held in float64, so that the steps add next to no error. The
# callers round the result to float32, which is then within 2 ulp. ----


def odd_series(x: Array, square: Array) -> Array:
    """x (1 + square / 3 + square^2 / 5 + ...): atanh for x^2, and atan for -x^2."""
    total = square * 0
    for term in reversed(range(1, _SERIES_TERMS)):
        total += 1 / (2 * term + 1)
        total *= square
    total += 1
    total *= x
    return total


def tan(x: Array) -> Array:
    narrow = x.float()
    return narrow.sin().double() / narrow.cos().double()


def _expm1(x: Array) -> Array:
    """Also where float32's overflows, by less than a factor of 3."""
    large = (x - 1).float().exp().double() * math.e
    return large.where(x > 80, x.float().expm1().double())


def sinh(x: Array) -> Array:
    grown = _expm1(x.abs())
    return (grown * (1 + 1 / (grown + 1)) * 0.5).copysign(x)


def cosh(x: Array) -> Array:
    power = _expm1(x.abs()) + 1
    return (power + 1 / power) * 0.5


def atan2(y: Array, x: Array) -> Array:
    height, width = y.abs(), x.abs()
    slope = height.minimum(width) / height.maximum(width)
    slope = (height > 0).double().where(height == width, slope)  # Two zeros, or two infinities.
    for _ in range(2):  # Each halves the angle.
        slope = slope / (1 + (1 + slope * slope).sqrt())
    angle = odd_series(slope, -slope * slope) * 4
    angle = (math.pi / 2 - angle).where(height > width, angle)
    return (math.pi - angle).where(x.signbit(), angle).copysign(y)


def atan(x: Array) -> Array:
    return atan2(x, x.new_ones(()))


def asin(x: Array) -> Array:
    return atan2(x, (1 - x * x).sqrt())


def acos(x: Array) -> Array:
    return atan2((1 - x * x).sqrt(), x)
