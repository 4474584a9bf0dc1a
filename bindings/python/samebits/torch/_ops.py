"""Defines torch.ops.samebits from the table: a schema, kernel, fake kernel and gradient each."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._adapters import ROWS
from .._functions import function_of
from .._table import ARRAY_KINDS, BOUND_ROLES, Option, Row, chooses_dtype, default_of
from . import _gradients, _slicings
from ._cache_tag import tag_caches
from ._registering import register
from ._shapes import (
    Dims,
    axes_of,
    common_shape,
    empty_broadcast,
    line_up,
    output_dtype,
    product_shape,
    reduced_shape,
)

ops: Any = torch.ops.samebits

_FUNCTIONS = {name: function_of(row) for name, row in ROWS.items()}
_PYTORCH_NAMES = {"axis": "dim", "keepdims": "keepdim"}
_OPTION_TYPES = {"axes": "int[1]?", "flag": "bool", "number": "Scalar?"}
_OPTION_TYPES |= dict.fromkeys(ARRAY_KINDS, "Tensor?")


def _option_parameter(option: Option) -> str:
    name, kind, default = option["name"], option["kind"], default_of(option)
    if name == "correction":
        return "Scalar correction=1"
    if kind == "flag":
        default = bool(default)
    if kind == "number" and default is not None:
        return f"float {name}={default}"
    return f"{_OPTION_TYPES[kind]} {_PYTORCH_NAMES.get(name, name)}={default}"


def _input_parameters(row: Row, shared_type: str) -> list[str]:
    """`shared_type` is for the inputs after the first that may be plain numbers."""
    found = []
    for i, rule in enumerate(row["input_rules"]):
        kind = shared_type if i and rule["type_rule"] == "shared" else "Tensor"
        is_bound = rule["role"] in BOUND_ROLES
        found.append(f"{kind}? {rule['name']}=None" if is_bound else f"{kind} {rule['name']}")
    return found


def _option_parameters(row: Row) -> list[str]:
    # These ops return new tensors, so there is no old value to accumulate.
    options = [option for option in row["options"] if option["name"] != "accumulate"]
    # torch.library gives no autograd to an op with a keyword-only tensor.
    leading = [
        each for each in options if each["name"] in _PYTORCH_NAMES or each["kind"] in ARRAY_KINDS
    ]
    keywords = [_option_parameter(option) for option in options if option not in leading]
    if chooses_dtype(row):
        keywords.append("ScalarType? dtype=None")
    return [*map(_option_parameter, leading), *(["*", *keywords] if keywords else [])]


def _one_or_all(outputs: list[Tensor]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _reduce(row: Row, dim: Dims, keepdim: bool, **arguments: Any) -> Any:
    inputs, axes = line_up(row["name"], {name: arguments.pop(name) for name in row["inputs"]}, dim)
    return _FUNCTIONS[row["name"]](*inputs, axes, keepdims=keepdim, **arguments)


def _fake_reduce(row: Row, dim: Dims, keepdim: bool, **arguments: Any) -> Any:
    inputs, axes = line_up(row["name"], {name: arguments[name] for name in row["inputs"]}, dim)
    shape = reduced_shape(common_shape(inputs), axes, keepdim)
    dtype = arguments.get("dtype") or output_dtype(row, *(each.dtype for each in inputs))
    return _one_or_all(
        [inputs[0].new_empty(shape, dtype=dtype) for _ in range(row["output_count"])]
    )


def _broadcast(row: Row, **arguments: Any) -> Any:
    return _FUNCTIONS[row["name"]](**arguments, out=_fake_broadcast(row, **arguments))


def _fake_broadcast(row: Row, **arguments: Any) -> Any:
    operands, dtype = [arguments[name] for name in row["inputs"]], arguments.get("dtype")
    return _one_or_all([empty_broadcast(row, operands, dtype) for _ in range(row["output_count"])])


def _normalise(row: Row, dim: Dims, **arguments: Any) -> Any:
    return _FUNCTIONS[row["name"]](axis=axes_of(row["name"], arguments["x"], dim), **arguments)


def _fake_normalise(row: Row, dim: Dims, x: Tensor, **arguments: Any) -> Any:
    axes_of(row["name"], x, dim)
    return x.new_empty(x.shape, dtype=arguments["dtype"])


def _multiply(row: Row, **arguments: Any) -> Any:
    return _FUNCTIONS[row["name"]](**arguments)


def _fake_multiply(row: Row, **arguments: Any) -> Any:
    x1, x2 = (arguments[name] for name in row["inputs"])
    dtype = arguments.get("dtype") or output_dtype(row, x1.dtype, x2.dtype)
    return x1.new_empty(product_shape(row["name"], x1, x2), dtype=dtype)


# The kernel and the fake kernel of each shape rule.
_KERNELS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "reduce": (_reduce, _fake_reduce),
    "broadcast": (_broadcast, _fake_broadcast),
    "slices": (_normalise, _fake_normalise),
    "matmul": (_multiply, _fake_multiply),
}


def _define(row: Row, overload: str, inputs: list[str]) -> None:
    parameters = [*inputs, *_option_parameters(row)]
    name = f"{row['name']}.{overload}".removesuffix(".default")
    results = ", ".join(["Tensor"] * row["output_count"])
    kernel, fake = _KERNELS[row["shape_rule"]]
    register(
        f"{name}({', '.join(parameters)}) -> ({results})",
        row["devices"],
        functools.partial(kernel, row),
        functools.partial(fake, row),
        functools.partial(_gradients.save, row),
        functools.partial(_gradients.backward, row),
    )


for _row in ROWS.values():
    _tensors, _numbers = _input_parameters(_row, "Tensor"), _input_parameters(_row, "Scalar")
    _define(_row, "default", _tensors)
    if _numbers != _tensors:
        _define(_row, "Scalar", _numbers)
        if len(_row["inputs"]) == 2 and not _row["float_laws"]["commutative"]:  # as in pow(2, x)
            _define(_row, "Scalar_Tensor", [f"Scalar {_row['inputs'][0]}", _tensors[1]])
_slicings.define()
tag_caches()
