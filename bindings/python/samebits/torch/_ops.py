"""Defines torch.ops.samebits from the table: a schema, kernel, fake kernel and gradient each."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey
from torch.autograd import forward_ad

import samebits

from .._general import BOUNDS
from .._table import BUILT_IN_OPS, Option, Row, chooses_dtype
from . import _gradients
from ._shapes import axes_of, empty_broadcast, output_dtype, reduced_shape

ops: Any = torch.ops.samebits

_LIBRARY = torch.library.Library("samebits", "DEF")  # type: ignore[no-untyped-call]
_PARAMETERS_BY_NAME = {
    "axis": "int[1]? dim=None",
    "keepdims": "bool keepdim=False",
    "correction": "Scalar correction=1",
}
_PARAMETERS_BY_KIND = {
    "axes": "int[1]? {}=None",
    "flag": "bool {}=False",
    "mask": "Tensor? {}=None",
    "number": "Scalar? {}=None",
}


def _parameter(option: Option) -> str:
    name = option["name"]
    return _PARAMETERS_BY_NAME.get(name, _PARAMETERS_BY_KIND[option["kind"]].format(name))


def _reduction_parameters(row: Row) -> list[str]:
    # These ops return new tensors, so there is no old value to accumulate.
    options = [option for option in row["options"] if option["name"] != "accumulate"]
    # torch.library gives no autograd to an op with a keyword-only tensor.
    leading = [
        each for each in options if each["name"] in ("axis", "keepdims") or each["kind"] == "mask"
    ]
    keywords = [_parameter(option) for option in options if option not in leading]
    if chooses_dtype(row):
        keywords.append("ScalarType? dtype=None")
    return ["Tensor x", *map(_parameter, leading), *(["*", *keywords] if keywords else [])]


def _elementwise_parameters(row: Row, operand_type: str) -> list[str]:
    first, *others = row["inputs"]
    return [f"Tensor {first}"] + [
        f"{operand_type}? {name}=None" if name in BOUNDS else f"{operand_type} {name}"
        for name in others
    ]


def _on_values(kernel: Callable[..., Any], row: Row, **arguments: Any) -> Any:
    """Autograd stands above a kernel, and has seen to gradients and tangents."""
    may_be_dual = forward_ad._current_level >= 0
    for name, value in arguments.items():
        if isinstance(value, Tensor) and (may_be_dual or value.requires_grad):
            arguments[name] = value.detach()
    if not may_be_dual:
        return kernel(row, **arguments)
    # The package's check for a tangent makes a view.
    with torch._C._SetExcludeDispatchKeyGuard(DispatchKey.ADInplaceOrView, False):
        return kernel(row, **arguments)


def _refuse_tangents(op: str, autograd: Any, keys: Any, *args: Any, **kwargs: Any) -> Any:
    """torch.library's autograd would drop a tangent, which torch.func then takes for zero."""
    if forward_ad._current_level >= 0 and any(
        isinstance(each, Tensor) and forward_ad.unpack_dual(each).tangent is not None  # type: ignore[no-untyped-call]
        for each in args
    ):
        raise ValueError(
            f"{op}: an input is a dual tensor, and torch.ops.samebits computes no tangent; "
            "wanted PyTorch's own function under samebits.torch.override()"
        )
    return autograd.call_boxed(keys, *args, **kwargs)


def _reduce(row: Row, x: Tensor, dim: list[int] | None, keepdim: bool, **options: Any) -> Any:
    axes = axes_of(row["name"], x, dim)
    return getattr(samebits, row["name"])(x, axes, keepdims=keepdim, **options)


def _fake_reduce(row: Row, x: Tensor, dim: list[int] | None, keepdim: bool, **options: Any) -> Any:
    shape = reduced_shape(x, axes_of(row["name"], x, dim), keepdim)
    dtype = options.get("dtype") or output_dtype(row, x.dtype)
    outputs = tuple(x.new_empty(shape, dtype=dtype) for _ in range(row["output_count"]))
    return outputs[0] if len(outputs) == 1 else outputs


def _map(row: Row, **operands: Any) -> Any:
    values = list(operands.values())
    return getattr(samebits, row["name"])(*values, out=empty_broadcast(values))


def _fake_map(row: Row, **operands: Any) -> Tensor:
    return empty_broadcast(list(operands.values()))


def _define(row: Row, overload: str, parameters: list[str]) -> None:
    name = f"{row['name']}.{overload}".removesuffix(".default")
    results = ", ".join(["Tensor"] * row["output_count"])
    _LIBRARY.define(
        f"{name}({', '.join(parameters)}) -> ({results})", tags=(torch.Tag.pt2_compliant_tag,)
    )  # type: ignore[no-untyped-call]
    op = getattr(getattr(ops, row["name"]), overload)
    defaults = {each.name: each.default_value for each in op._schema.arguments}

    def by_name(*args: Any, **kwargs: Any) -> dict[str, Any]:
        """The dispatcher leaves out arguments that have their default."""
        return defaults | dict(zip(defaults, args, strict=False)) | kwargs

    def bound(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args, **kwargs: function(row, **by_name(*args, **kwargs))

    def setup_context(ctx: Any, inputs: Any, output: Any, keyword_only_inputs: Any = None) -> None:
        _gradients.save(ctx, by_name(*inputs, **(keyword_only_inputs or {})))

    kernel, fake = (_reduce, _fake_reduce) if row["kind"] == "reduction" else (_map, _fake_map)
    kernel = functools.partial(_on_values, kernel)
    torch.library.register_kernel(op, row["devices"], bound(kernel), lib=_LIBRARY)
    torch.library.register_fake(op, bound(fake), lib=_LIBRARY)
    torch.library.register_autograd(
        op, functools.partial(_gradients.backward, row), setup_context=setup_context, lib=_LIBRARY
    )
    for key in ("AutogradCPU", "AutogradCUDA"):
        checked = functools.partial(
            _refuse_tangents, row["name"], torch.library.get_kernel(op, key)
        )
        _LIBRARY.impl(name, checked, key, with_keyset=True)  # type: ignore[no-untyped-call]


for _row in map(samebits.describe, BUILT_IN_OPS):
    if _row["kind"] == "reduction":
        _define(_row, "default", _reduction_parameters(_row))
    else:
        _define(_row, "default", _elementwise_parameters(_row, "Tensor"))
        _define(_row, "Scalar", _elementwise_parameters(_row, "Scalar"))
