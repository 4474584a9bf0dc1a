"""Arithmetic, functions and activations. A 16-bit result is made in float32, and rounded once."""

from collections.abc import Callable
from typing import Any

from .... import _steps
from ..floats import ARITHMETIC, FORMATS, PREDICATES
from ..host import Expr
from ..rules import Node, moves, number_of
from ..tensor import Tensor, require
from .products import with_bias

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805
_FUNCTIONS = ("exp", "log", "sin", "cos", "tanh", "erf", "sqrt", "sigmoid", "nn.silu", "nn.gelu")


@moves(*(ARITHMETIC.keys() - {"add"}), *PREDICATES)
def _operation(node: Node, x: Tensor, *others: Tensor) -> Tensor:
    require(all(isinstance(each, Tensor) for each in (x, *others)), "an operand is not a tensor")
    return x.exact(node.name, *others)


@moves("add")
def _add(node: Node, x: Tensor, y: Tensor) -> Any:
    return with_bias(node, x, y) or with_bias(node, y, x) or _operation(node, x, y)


@moves("astype")
def _astype(node: Node, x: Tensor) -> Tensor:
    return x.to(node.dtype)


@moves(*_FUNCTIONS, integers_too=True)
@moves("maximum", "minimum")
def _library_op(node: Node, x: Tensor, *others: Tensor) -> Tensor:
    require(all(isinstance(each, Tensor) for each in (x, *others)), "an operand is not a tensor")
    return x.call(node.name.removeprefix("nn."), *others)


@moves("clip")
def _clip(_: Node, x: Tensor, lowest: Expr, highest: Expr) -> Any:
    require(x.dtype in FORMATS, f"samebits does not clip {x.dtype} to float bounds")
    return x.clamp(number_of(lowest), number_of(highest))


@moves("power", integers_too=True)
def _power(_: Node, base: Tensor, exponent: Tensor) -> Tensor:
    require(isinstance(base, Tensor) and isinstance(exponent, Tensor), "an operand is not a tensor")
    number = exponent.number()
    require("int" not in base.dtype or (number or 0) >= 0, "an integer has a negative exponent")
    return base.power(exponent if number is None else number)


@moves("nn.prelu")
def _prelu(node: Node, x: Tensor, slopes: Tensor) -> Any:
    return _steps.leaky_relu(x, slopes.along([node.attrs.axis % x.rank], x.rank))


@moves("log_add_exp", integers_too=True)
def _log_add_exp(_: Node, x: Tensor, y: Tensor) -> Any:
    x, y = x.widened(), y.widened()
    gap = x.constant(0).where(x == y, -(x - y).abs())
    return x.maximum(y) + gap.exp().log1p()


moves("square")(lambda _, x: x * x)
moves("outer")(lambda _, x, y: x.along([0], 2) * y)
moves("ewise_fma")(lambda _, x, y, z: x.widened() * y.widened() + z.widened())
moves("nn.relu")(lambda _, x: x.maximum(0))

_ACTIVATIONS: dict[str, Callable[[Any, Tensor], Any]] = {
    "nn.gelu_tanh": lambda _, x: _steps.tanh_gelu(x),
    "nn.leakyrelu": lambda attrs, x: _steps.leaky_relu(x, attrs.alpha),
    "nn.selu": lambda _, x: _steps.elu(x, _SELU_ALPHA, _SELU_SCALE),
    "nn.softplus": lambda attrs, x: _steps.softplus(x, attrs.beta, attrs.threshold),
}


@moves(*_ACTIVATIONS, integers_too=True)
def _activation(node: Node, x: Tensor) -> Any:
    require(x.dtype in FORMATS, f"samebits does not compute this in {x.dtype}")
    return _ACTIVATIONS[node.name](node.attrs, x.widened())


moves("rsqrt", integers_too=True)(lambda _, x: x.rsqrt())


@moves("tan", "sinh", "cosh", "atan2", "atan", "asin", "acos", integers_too=True)
def _in_float64(node: Node, *operands: Tensor) -> Any:
    dtype = operands[0].dtype
    require(dtype in ("float16", "bfloat16", "float32"), f"samebits has no {node.name} in {dtype}")
    return getattr(_steps, node.name)(*(x.double() for x in operands)).float()
