"""softmax, log_softmax and their backward ops."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

import samebits

from ..floats import in_float32, require_float32, wants_gradient, widened
from ..register import NotServed, aten, require, serves, takes_early


def _axis(x: Tensor, dim: int) -> int | None:
    """Rank 0 takes dim 0 or -1."""
    return None if x.ndim == 0 and dim in (0, -1) else dim


def _normalised(ours: Any, x: Tensor, dim: int, half_to_float: bool) -> Any:
    require_float32(x)
    if not half_to_float:
        return ours(x, _axis(x, dim))
    require(x.dtype == torch.float16, "only float16 is converted")
    return ours(x, _axis(x, dim), dtype=torch.float32)


def _kept_in_float32(op: Any, x: Tensor, dim: int, half_to_float: bool) -> Any:
    """The gradient is made from the result, so autograd should save it before it is rounded."""
    if x.dtype not in (torch.float16, torch.bfloat16) or half_to_float or not wants_gradient(x):
        raise NotServed
    return op(x.float(), dim, False).to(x.dtype)


for _name, _ours in (("_softmax", samebits.softmax), ("_log_softmax", samebits.log_softmax)):
    serves(f"{_name}.default")(functools.partial(_normalised, _ours))
    takes_early(f"{_name}.default")(functools.partial(_kept_in_float32, getattr(aten, _name)))


@serves("_safe_softmax.default")
def _safe_softmax(x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Any:
    """Gives zeros for a row that is all masked."""
    result = _normalised(samebits.softmax, x.to(dtype or x.dtype), dim, half_to_float=False)
    return result.masked_fill_(samebits.all(x == -math.inf, _axis(x, dim), keepdims=True), 0)


@serves("_softmax_backward_data.default")
def _softmax_backward(grad: Tensor, output: Tensor, dim: int, input_dtype: torch.dtype) -> Any:
    grad, output = widened(grad), widened(output)
    along_output = samebits.vecdot(grad, output, _axis(grad, dim), keepdims=True)
    return (grad - along_output).mul_(output).to(input_dtype).contiguous()


@serves("_log_softmax_backward_data.default")
def _log_softmax_backward(grad: Tensor, output: Tensor, dim: int, input_dtype: torch.dtype) -> Any:
    """In place, since the rows may be a whole vocabulary's."""
    total = samebits.sum(grad, _axis(grad, dim), keepdims=True, dtype=torch.float32)
    return samebits.exp(in_float32(output)).mul_(-total).add_(grad).to(input_dtype)
