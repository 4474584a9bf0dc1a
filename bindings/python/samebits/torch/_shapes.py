"""The axes, shapes and types of results, which tracing needs without any data."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false, sym_eq

from .._adapters import lined_up
from .._table import Row

Dims = int | Sequence[int] | None


def is_one(extent: Any) -> bool:
    """False too if the extent depends on data."""
    return guard_or_false(extent == 1)


def _listed(dim: int | Sequence[int]) -> list[int]:
    return list(dim) if isinstance(dim, Sequence) else [dim]


def axes_of(op: str, x: Tensor, dim: Dims) -> list[int]:
    """The axes that `dim` names, from 0 up. As in PyTorch, rank 0 takes dim 0 or -1."""
    if dim is None:
        return list(range(x.ndim))
    named = _listed(dim)
    rank = max(x.ndim, 1)
    for axis in named:
        if not -rank <= axis < rank:
            raise IndexError(
                f"{op}: dim {axis} is out of range for rank {x.ndim}; wanted {-rank} to {rank - 1}"
            )
    axes = sorted({axis % rank for axis in named})
    if len(axes) != len(named):
        raise ValueError(f"{op}: dim {named} repeats an axis; wanted each at most once")
    return axes if x.ndim else []


def line_up(op: str, inputs: dict[str, Tensor], dim: Dims) -> tuple[list[Tensor], list[int]]:
    """A reduction's inputs as views of one rank, and its axes."""
    high_name, high = max(inputs.items(), key=lambda item: item[1].ndim)
    axes = axes_of(op, high, dim)
    is_from_front = dim is not None and len(axes) < high.ndim and max(_listed(dim), default=-1) >= 0
    views = []
    for name, x in inputs.items():
        if x.ndim < high.ndim and is_from_front and not x.ndim == len(axes) == 1:
            raise ValueError(
                f"{op}: {name} has rank {x.ndim} and {high_name} has rank {high.ndim}, so a dim "
                "counted from the front is ambiguous; wanted negative dims, or all"
            )
        views.append(x if x.ndim == high.ndim else x.view(lined_up(x.shape, high.ndim, axes)))
    return views, axes


def common_shape(tensors: Sequence[Tensor]) -> Sequence[int]:
    shape: Sequence[int] = torch.broadcast_shapes(*(each.shape for each in tensors))  # type: ignore[no-untyped-call]
    return shape


def reduced_shape(shape: Sequence[int], axes: list[int], keepdim: bool) -> list[int]:
    return [1 if i in axes else n for i, n in enumerate(shape) if keepdim or i not in axes]


def product_shape(op: str, x1: Tensor, x2: Tensor) -> list[int]:
    """The shape rule "matmul". The library checks what a symbolic extent leaves open."""
    if not x1.ndim or not x2.ndim or guard_or_false(x1.shape[-1] != x2.shape[-min(x2.ndim, 2)]):
        raise ValueError(
            f"{op}: got x1 of shape {list(x1.shape)}, x2 of shape {list(x2.shape)}; wanted the "
            "rows of x1 as long as the columns of x2"
        )
    batch = torch.broadcast_shapes(x1.shape[:-2], x2.shape[:-2])  # type: ignore[no-untyped-call]
    return [*batch, *x1.shape[-2:-1], *(x2.shape[-1:] if x2.ndim > 1 else ())]


def _promoted(a: torch.dtype, b: torch.dtype) -> torch.dtype:
    """The one type that inputs of two types count as."""
    if a == b:
        return a
    if a.is_floating_point != b.is_floating_point:
        return a if a.is_floating_point else b
    if not a.is_floating_point:
        is_unsigned = not any(each == torch.bool or each.is_signed for each in (a, b))
        return torch.uint64 if is_unsigned else torch.int64
    return torch.float32 if a.itemsize == b.itemsize else max(a, b, key=lambda each: each.itemsize)


def output_dtype(row: Row, *dtypes: torch.dtype) -> torch.dtype:
    """The row's output type for inputs of `dtypes`, when the caller chooses none."""
    rule, dtype = row["output_type"], functools.reduce(_promoted, dtypes)
    if rule in ("input", "single"):
        return dtype
    if rule not in ("total", "real"):
        fixed: torch.dtype = getattr(torch, rule)
        return fixed
    if dtype.is_floating_point:
        return torch.float32 if dtype.itemsize == 1 else dtype
    if rule == "real":
        return torch.float64
    return torch.int64 if dtype == torch.bool or dtype.is_signed else torch.uint64


def working_dtype(*dtypes: torch.dtype) -> torch.dtype:
    """The type for the arithmetic between two reductions, which is never narrower than float32."""
    return torch.float64 if torch.float64 in dtypes else torch.float32


def empty_broadcast(row: Row, operands: Sequence[Any], dtype: torch.dtype | None) -> Tensor:
    """An elementwise result. As in PyTorch it keeps an operand's layout, such as channels-last."""
    tensors = [each for each in operands if isinstance(each, Tensor)]
    shape = common_shape(tensors)

    def is_whole(x: Tensor) -> bool:
        return guard_or_false(sym_eq(tuple(x.shape), tuple(shape)))

    # Rank 0 may be a number on the CPU, beside a GPU's tensor.
    lead = max(tensors, key=lambda each: (not each.is_cpu, is_whole(each)))
    rules = zip(row["input_rules"], operands, strict=True)
    own = [each.dtype for rule, each in rules if rule["type_rule"] == "own"]
    dtype = dtype or output_dtype(row, lead.dtype, *own)
    if is_whole(lead):
        return torch.empty_like(lead, dtype=dtype)
    return lead.new_empty(shape, dtype=dtype)
