"""Arithmetic, casts, functions and activations."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

from ... import _steps
from ..._table import BUILT_IN_OPS, built_in_key, describe
from .rules import Node, rule
from .tensor import ARITHMETIC, ELEMENT_TYPES, FLOAT_BITS, Tensor, require, type_name

_OPERATIONS = {kind: operation for operation, kind in ARITHMETIC.items()}
_FUNCTIONS = {"Log1p": "log1p", "Expm1": "expm1"} | {
    row["onnx"]: row["name"]
    for row in map(describe, map(built_in_key, BUILT_IN_OPS))
    if row["kind"] == "function" and row["onnx"] not in ("", "Gelu", "Pow")
}
_SELU_ALPHA, _SELU_GAMMA = 1.6732632423543772, 1.0507009873554805


@rule(*_OPERATIONS)
def _arithmetic(node: Node, x: Tensor, y: Tensor) -> Any:
    return x.exact(_OPERATIONS[node.proto.op_type], y) if x.is_float else None


@rule("Sum", "Mean")
def _sum(node: Node, first: Tensor, *others: Tensor) -> Any:
    total = functools.reduce(operator.add, others, first)
    return (
        total
        if node.proto.op_type == "Sum"
        else (total.widened() / (1 + len(others))).to(first.dtype)
    )


@rule("Reciprocal")
def _reciprocal(node: Node, x: Tensor) -> Any:
    return x.reciprocal()


@rule("Mod")
def _mod(node: Node, x: Tensor, y: Tensor) -> Any:
    """The runtime calls C's fmod, which is exact. Without `fmod`, a result has the sign of y."""
    if not x.is_float or node.get("fmod"):
        return None
    divisor = y.widened()
    rest = x.widened().host("Mod", divisor, fmod=1)
    moved = (rest + divisor).where((rest < 0).exact("logical_xor", divisor < 0), rest)
    return rest.copysign(divisor).where(rest == 0, moved).to(x.dtype)


@rule("Where")
def _where(node: Node, condition: Tensor, x: Tensor, y: Tensor) -> Any:
    return x.where(condition, y) if x.is_float else None


@rule("Cast", "CastLike")
def _cast(node: Node, x: Tensor, like: Tensor | None = None) -> Any:
    dtype = type_name(node.get("to", 0)) if like is None else like.dtype
    if dtype not in FLOAT_BITS:
        return None
    result = x.to(dtype)
    if x.known is not None and x.number in (0, 1, *_steps.POWERS):  # Pow looks for these.
        result.known = onnx.helper.make_tensor("", ELEMENT_TYPES[dtype], x.known.dims, [x.number])
    return result


@rule("BitCast")
def _bit_cast(node: Node, x: Tensor) -> Any:
    """The NaNs that arithmetic makes have another sign on x86 than on Arm."""
    if x.dtype not in FLOAT_BITS:
        return None
    return node.writer.add("BitCast", type_name(node.get("to")), x.hidden(), to=node.get("to"))


@rule("Floor", "Ceil", "Round")
def _whole(node: Node, x: Tensor) -> Any:
    """The runtime's vector loops may drop the sign of a zero, where its scalar loops keep it."""
    wide = x.widened()
    whole = wide.host(node.proto.op_type)
    return whole.where(whole.abs() > 0, wide * 0).to(x.dtype)


@rule("Sign")
def _sign(node: Node, x: Tensor) -> Any:
    return x.constant(1).where(x > 0, x.constant(-1).where(x < 0, 0)) if x.is_float else None


@rule("Max", "Min")
def _extreme(node: Node, first: Tensor, *others: Tensor) -> Any:
    op = "maximum" if node.proto.op_type == "Max" else "minimum"
    return functools.reduce(lambda x, y: x.call(op, y), others, first)


@rule("Relu")
def _relu(node: Node, x: Tensor) -> Any:
    return x.maximum(0)


@rule("Clip")
def _clip(node: Node, x: Tensor, lowest: Any = None, highest: Any = None) -> Any:
    lowest, highest = node.get("min", lowest), node.get("max", highest)
    if lowest is None:
        return x if highest is None else x.minimum(highest)
    return x.maximum(lowest) if highest is None else x.clamp(lowest, highest)


@rule("Range")
def _range(node: Node, start: Tensor, limit: Tensor, delta: Tensor) -> Any:
    if not start.is_float:
        return None
    first, step = start.double(), delta.double()
    quotient = (limit.double() - first) / step
    count = quotient.to("int64")  # This cuts off the fraction.
    count += (count.double() < quotient).to("int64")
    positions = count.constant(0).host("Range", count, count.constant(1))
    return (positions.double() * step + first).to(start.dtype)


@rule(*_FUNCTIONS)
def _function(node: Node, x: Tensor) -> Any:
    return x.call(_FUNCTIONS[node.proto.op_type])


@rule("Pow")
def _pow(node: Node, x: Tensor, exponent: Tensor) -> Any:
    if not x.is_float and not exponent.is_float:
        power = node.writer.step("integer_power", "int64", x.to("int64"), exponent.to("int64"))
        return power.to(x.dtype)
    base = x if x.is_float else x.to(exponent.widened().dtype)
    if exponent.known is None or exponent.number is None:
        return base.power(exponent.to(base.widened().dtype)).to(x.dtype)
    power = base.power(exponent.number)
    if exponent.known.dims:  # It may have more axes than the base.
        power *= node.writer.constant(np.ones(exponent.known.dims), power.dtype)
    return power.to(x.dtype)


@rule("Tan", "Sinh", "Cosh", "Atan", "Asin", "Acos")
def _in_float64(node: Node, x: Tensor) -> Any:
    name = node.proto.op_type.lower()
    require(x.dtype != "float64", f"samebits has no {name} of float64")
    return getattr(_steps, name)(x.double()).to(x.dtype)


def gelu(x: Tensor, approximate: str = "none") -> Any:
    require(approximate in ("none", "tanh"), f"the approximation {approximate!r} is unknown")
    return x.call("gelu") if approximate == "none" else _steps.tanh_gelu(x.widened()).to(x.dtype)


@rule("Gelu", "com.microsoft.Gelu")
def _gelu(node: Node, x: Tensor) -> Any:
    return gelu(x, node.get("approximate", "none"))


@rule("Swish", "com.microsoft.QuickGelu")
def _swish(node: Node, x: Tensor) -> Any:
    alpha, wide = node.get("alpha", 1 if node.proto.op_type == "Swish" else 1.702), x.widened()
    return x.call("silu") if alpha == 1 else (wide * (wide * alpha).sigmoid()).to(x.dtype)


@rule("PRelu")
def _prelu(node: Node, x: Tensor, slope: Tensor) -> Any:
    return _steps.leaky_relu(x, slope) if x.is_float else None


@rule("Softsign")
def _softsign(node: Node, x: Tensor) -> Any:
    return x / (x.abs() + 1)


def _constant(node: Node, name: str, usual: float) -> Any:
    """An attribute. If it is the float32 nearest to PyTorch's constant, it stands for that."""
    value = node.get(name, usual)
    return usual if np.float32(value) == np.float32(usual) else value


def _hard_sigmoid(node: Node, x: Tensor) -> Any:
    alpha, beta = node.get("alpha", 0.2), node.get("beta", 0.5)
    if (np.float32(alpha), beta) == (np.float32(1 / 6), 0.5):
        return _steps.hardsigmoid(x)
    return (x * alpha + beta).clamp(0, 1)


def _celu(node: Node, x: Tensor) -> Any:
    alpha = node.get("alpha", 1)
    require(alpha != 0, "alpha is 0")
    return _steps.elu(x, alpha, 1, 1 / alpha)


def _shrink(node: Node, x: Tensor) -> Any:
    bias, width = node.get("bias", 0), node.get("lambd", 0.5)
    return (x + bias).where(x < -width, (x - bias).where(x > width, 0))


# These get a 16-bit input in float32.
_ACTIVATIONS: dict[str, Callable[[Node, Tensor], Any]] = {
    "Celu": _celu,
    "Elu": lambda node, x: _steps.elu(x, node.get("alpha", 1)),
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": lambda node, x: _steps.hardswish(x),
    "LeakyRelu": lambda node, x: _steps.leaky_relu(x, node.get("alpha", 0.01)),
    "Mish": lambda node, x: _steps.mish(x),
    "Selu": lambda node, x: _steps.elu(
        x, _constant(node, "alpha", _SELU_ALPHA), _constant(node, "gamma", _SELU_GAMMA)
    ),
    "Shrink": _shrink,
    "Softplus": lambda node, x: _steps.softplus(x),
    "ThresholdedRelu": lambda node, x: x.where(x > node.get("alpha", 1), 0),
}


@rule(*_ACTIVATIONS)
def _activation(node: Node, x: Tensor) -> Any:
    wide = x.widened() if x.is_float else x.double()
    return _ACTIVATIONS[node.proto.op_type](node, wide).to(x.dtype)
