"""Steps between two reductions, where PyTorch's own would not have the same bits everywhere."""

from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from .._adapters import ROWS
from .._arithmetic import Arithmetic

_ops: Any = torch.ops.samebits


def stored(x: Tensor) -> Tensor:
    """`x`, with the same bits for each of its readers.

    A compiler computes a tensor again inside each kernel that reads it, and rounds it differently
    or not at all. It cannot see through our ops, and a clip without bounds is a copy.
    """
    copy: Tensor = x if get_proxy_mode() is None else _ops.clip.default(x)
    return copy


def constant(like: Tensor, number: Any, dtype: torch.dtype) -> Tensor:
    """A plain number, which may be symbolic, rounded once to `dtype` as an op rounds it."""
    rounded: Tensor = _ops.clip.Scalar(like.new_zeros((), dtype=dtype), number, number)
    return rounded


def exp(x: Tensor) -> Tensor:
    """The library's exp has no float64."""
    result: Tensor = x.exp() if x.dtype == torch.float64 else _ops.exp(x)
    return result


def power(x: Tensor, exponent: float) -> Tensor:
    """For float64, which the library's pow lacks. PyTorch would take a half for its own sqrt."""
    if abs(exponent) != 0.5:
        return x**exponent
    root: Tensor = _ops.sqrt(x)
    return root if exponent > 0 else root.reciprocal()


def _along(op: str, axes: tuple[int, ...], *inputs: Tensor, **options: Any) -> Any:
    if ROWS[op]["shape_rule"] == "reduce":
        options["keepdim"] = True
    return getattr(_ops, op)(*inputs, list(axes), **options)


def _add(a: Tensor, b: Tensor | float) -> Tensor:
    return a + b


def _multiply(a: Tensor, b: Tensor | float) -> Tensor:
    """Once it is stored, a compiler cannot fuse the product into an addition."""
    return stored(a * b)


ARITHMETIC = Arithmetic(
    call=lambda op, *inputs: getattr(_ops, op)(*inputs),
    along=_along,
    add=_add,
    multiply=_multiply,
    where=torch.where,
    full_like=torch.full_like,
)
