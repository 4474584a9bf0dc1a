"""Defines torch.ops.samebits.grouped, running and rolling, which take the op by its name."""

import dataclasses
import functools
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false

from .. import _sliced_calls, _sliced_gradients
from .._adapters import ROWS, lined_up
from .._slicing import Slicing, require_sliceable
from .._table import KeyedRow, row_for
from ._registering import register
from ._shapes import axes_of, output_dtype
from ._steps import stored

_ops: Any = torch.ops.samebits

_OWN_PARAMETERS = {
    "grouped": "Tensor labels, SymInt? count=None, int dim=-1, Tensor? where=None, *",
    "running": "int dim=-1, Tensor? where=None, *, bool reverse=False",
    "rolling": "SymInt window, int dim=-1, Tensor? where=None, *",
}
_OPTIONS = (
    "SymInt min_count=0, Scalar? initial=None, Scalar? correction=None, bool last=False, "
    "ScalarType? dtype=None"
)


def _row_of(kind: str, op: str) -> KeyedRow:
    row = ROWS.get(op) or row_for(op)
    require_sliceable(kind, row)
    return row


def _axis_of(op: str, x: Tensor, dim: int) -> int:
    if x.ndim == 0:
        raise ValueError(f"{op}: x has rank 0; wanted an axis to run along")
    return axes_of(op, x, dim)[0]


def _kernel(kind: str, op: str, x: Tensor, dim: int, **arguments: Any) -> Any:
    row = _row_of(kind, op)
    given = {name: each for name, each in arguments.items() if each is not None}
    if not given["last"]:
        del given["last"]
    if any(option["name"] == "correction" for option in row["options"]):
        given.setdefault("correction", 1)
    found = getattr(_sliced_calls, kind)(row["key"], x, axis=_axis_of(op, x, dim), **given)
    return torch.stack(found) if isinstance(found, tuple) else found  # A schema has one form.


def _check_traced(op: str, length: Any, axis: int, arguments: dict[str, Any]) -> None:
    """The library's refusals. It checks for itself what a symbolic number leaves open."""
    for name, least in ("count", 0), ("window", 1), ("min_count", 0):
        if arguments.get(name) is not None and guard_or_false(arguments[name] < least):
            raise ValueError(f"{op}: {name} is {arguments[name]}; wanted {least} or more")
    if (labels := arguments.get("labels")) is None:
        return
    if labels.is_floating_point() or labels.dtype == torch.bool:
        dtype = str(labels.dtype).removeprefix("torch.")
        raise TypeError(f"{op}: labels has type {dtype}; wanted integers")
    if labels.ndim != 1 or guard_or_false(labels.shape[0] != length):
        raise ValueError(
            f"{op}: labels has shape {list(labels.shape)}; wanted a vector of {length}, one for "
            f"each position along axis {axis}"
        )


def _fake(kind: str, op: str, x: Tensor, dim: int, **arguments: Any) -> Tensor:
    row, axis = _row_of(kind, op), _axis_of(op, x, dim)
    _check_traced(op, x.shape[axis], axis, arguments)
    shape: list[Any] = list(x.shape)
    if kind == "grouped":
        count = arguments["count"]
        shape[axis] = torch.library.get_ctx().new_dynamic_size() if count is None else count
    if row["output_count"] > 1:
        shape.insert(0, row["output_count"])
    return x.new_empty(shape, dtype=arguments["dtype"] or output_dtype(row, x.dtype))


# ---- Gradients ----


def _sliced(op: str, x: Tensor, slicing: Slicing, dtype: torch.dtype | None) -> Any:
    if slicing.kind == "grouped":
        return _ops.grouped(op, x, slicing.labels, slicing.count, slicing.axis, dtype=dtype)
    if slicing.kind == "running":
        return _ops.running(op, x, slicing.axis, reverse=slicing.reverse, dtype=dtype)
    return _ops.rolling(op, x, slicing.window, slicing.axis, dtype=dtype)


class _Ungroup(torch.autograd.Function):
    """Its own gradient is our grouped sum, where that of index_select would add in any order."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, slicing: Slicing) -> Tensor:
        ctx.slicing, axis, count = slicing, slicing.axis, slicing.count
        labels = slicing.labels.to(values.device, torch.int64)
        zeros = values.new_zeros([1 if i == axis else n for i, n in enumerate(values.shape)])
        places = torch.where((labels >= 0) & (labels < count), labels, count)
        return torch.cat([values, zeros], axis).index_select(axis, places)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _sliced("sum", grad, ctx.slicing, None), None


_FRAMEWORK = _sliced_gradients.Framework(
    numpy=torch,
    sliced=_sliced,
    reduce_first=lambda op, inputs, dtype: getattr(_ops, op)(*inputs, [0], dtype=dtype),
    ungroup=_Ungroup.apply,
    true_like=lambda x: x.new_ones([1] * x.ndim, dtype=torch.bool),
)


def _save(kind: str, ctx: Any, arguments: dict[str, Any], output: Tensor) -> None:
    op, x = arguments["op"], arguments["x"]
    own: dict[str, Any] = {key: arguments[key] for key in ("window", "reverse") if key in arguments}
    ctx.row, ctx.shape, ctx.dtype = _row_of(kind, op), x.shape, x.dtype
    axis = _axis_of(op, x, arguments["dim"])
    if kind == "grouped":
        # The count may depend on the labels' values. A compiler then wants it from the forward
        # pass: PyTorch 2.11 cannot take it from the gradient's shape.
        own["count"] = output.shape[axis + output.ndim - x.ndim]
    ctx.slicing = Slicing(kind, axis, arguments["min_count"], **own)
    is_read = _sliced_gradients.reads_input(ctx.row, ctx.slicing)
    ctx.save_for_backward(x if is_read else None, arguments["where"], arguments.get("labels"))


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    _sliced_gradients.require_formula(ctx.row, ctx.slicing.kind)
    (x, where, labels), slicing = ctx.saved_tensors, ctx.slicing
    if labels is not None:
        slicing = dataclasses.replace(slicing, labels=labels)
    found = _sliced_gradients.gradient(
        _FRAMEWORK,
        ctx.row,
        slicing,
        grad,
        ctx.shape,
        ctx.dtype if ctx.dtype.itemsize > 1 else torch.float32,  # A sum cannot be float8.
        None if where is None else where.view(lined_up(where.shape, grad.ndim, [])),
        None if x is None else stored(x.detach()).isnan(),
    )
    found = stored(found)  # Compiled code may have given a NaN of 16 bits another pattern.
    return None, found.to(ctx.dtype), *[None] * (len(ctx.needs_input_grad) - 2)


def define() -> None:
    for kind, parameters in _OWN_PARAMETERS.items():
        register(
            f"{kind}(str op, Tensor x, {parameters}, {_OPTIONS}) -> Tensor",
            ROWS["sum"]["devices"],
            functools.partial(_kernel, kind),
            functools.partial(_fake, kind),
            functools.partial(_save, kind),
            _backward,
        )
