"""Matrix products. Each result is rounded once, with its bias, unless it is also scaled."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import samebits

from ..._serving import FLOATS
from ..._shapes import working_dtype
from ..floats import wants_gradient
from ..register import (
    SERVED,
    NotServed,
    Service,
    aten,
    leaves,
    native,
    overloads_of,
    require,
    serves,
    takes_early,
)

_Call = Callable[..., Any]

leaves("_int_mm", "_trilinear")  # The second, bilinear's, only calls bmm and adds.


def _serves_floats(name: str) -> Callable[[_Call], _Call]:
    """Products of integers are exact, so they stay PyTorch's."""

    def serve(op: Any, function: _Call, x: Tensor, *args: Any, **kwargs: Any) -> Any:
        if x.dtype in FLOATS:
            return function(x, *args, **kwargs)
        require(not (x.is_complex() or x.is_floating_point()), f"{x.dtype} is not served")
        return native(op, x, *args, **kwargs)

    def register(function: _Call) -> _Call:
        for op in overloads_of(f"{name}.default"):
            SERVED[op] = Service(functools.partial(serve, op, function))
        return serves(f"{name}.dtype")(function)

    return register


def _result_dtype(
    a: Tensor, b: Tensor, ranks: tuple[int, int], out_dtype: torch.dtype | None = None
) -> torch.dtype:
    """Also refuses the factors that the library would broadcast or promote, and PyTorch not."""
    dtype = a.dtype
    require((a.ndim, b.ndim) == ranks, "a factor has the wrong rank")
    require(a.ndim < 3 or a.shape[0] == b.shape[0], "the factors' batches differ")
    require(dtype == b.dtype and a.device == b.device, "the factors differ in type or device")
    if out_dtype is None:
        return dtype
    require(out_dtype in (dtype, working_dtype(dtype)), "out_dtype is not one that PyTorch takes")
    return out_dtype


def _scaled(x: Tensor, factor: Any) -> Any:
    return x if factor == 1 else x.to(working_dtype(x.dtype)) * factor


def _added_product(
    addend: Tensor, a: Tensor, b: Tensor, dtype: torch.dtype, beta: Any, alpha: Any
) -> Any:
    """beta * addend + alpha * (a @ b). As in BLAS, a term whose factor is 0 is not read."""
    require(addend.dtype in (a.dtype, dtype), "the addend has another type")
    require(addend.device == a.device, "the addend is on another device")
    require(not isinstance(beta * alpha, complex), "complex numbers are not served")
    addend = addend.expand(a.shape[:-1] + (b.shape[-1:] if b.ndim > 1 else ()))
    bias = None if beta == 0 else _scaled(addend, beta)
    if alpha == 1:
        return samebits.matmul(a, b, bias=bias, dtype=dtype)
    if alpha == 0:
        require(a.shape[-1] == b.shape[max(b.ndim - 2, 0)], "the inner sizes differ")
        return samebits.matmul(
            a[..., :0], b[..., :0, :] if b.ndim > 1 else b[:0], bias=bias, dtype=dtype
        )
    product = samebits.matmul(a, b, dtype=working_dtype(dtype)) * alpha
    return (product if bias is None else product + bias).to(dtype)


def _product(
    ranks: tuple[int, int], a: Tensor, b: Tensor, out_dtype: torch.dtype | None = None
) -> Any:
    return samebits.matmul(a, b, dtype=_result_dtype(a, b, ranks, out_dtype))


def _product_and_addend(
    ranks: tuple[int, int],
    addend: Tensor,
    a: Tensor,
    b: Tensor,
    out_dtype: torch.dtype | None = None,
    *,
    beta: Any = 1,
    alpha: Any = 1,
) -> Any:
    return _added_product(addend, a, b, _result_dtype(a, b, ranks, out_dtype), beta, alpha)


for _name, _adding, _ranks in (
    ("mm", "addmm", (2, 2)),
    ("bmm", "baddbmm", (3, 3)),
    ("mv", "addmv", (2, 1)),
):
    _serves_floats(_name)(functools.partial(_product, _ranks))
    _serves_floats(_adding)(functools.partial(_product_and_addend, _ranks))


@_serves_floats("dot")
@_serves_floats("vdot")
def _dot(a: Tensor, b: Tensor) -> Any:
    _result_dtype(a, b, (1, 1))
    require(a.shape == b.shape, "the lengths differ")
    return samebits.vecdot(a, b)


@_serves_floats("addbmm")
def _addbmm(addend: Tensor, a: Tensor, b: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Any:
    dtype = _result_dtype(a, b, (3, 3))
    require(a.shape[2] == b.shape[1], "the inner sizes differ")
    return _added_product(addend, a.transpose(0, 1).flatten(1), b.flatten(0, 1), dtype, beta, alpha)


@_serves_floats("addbmm_")
def _addbmm_in_place(addend: Tensor, a: Tensor, b: Tensor, **factors: Any) -> Tensor:
    """Unlike the other in-place forms, it resizes an addend that is broadcast."""
    result = addend.addbmm(a, b, **factors)
    return addend.resize_(result.shape).copy_(result)


@serves("addr.default")
def _addr(addend: Tensor, a: Tensor, b: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Any:
    dtype = torch.promote_types(addend.dtype, torch.promote_types(a.dtype, b.dtype))
    if not (dtype.is_floating_point or dtype.is_complex):
        return native(torch.addr, addend, a, b, beta=beta, alpha=alpha)
    require(dtype in FLOATS, f"{dtype} is not served")
    require(a.ndim == b.ndim == 1, "a factor has the wrong rank")
    require(not any(isinstance(each, bool) for each in (beta, alpha)), "a factor is a bool")
    column, row = a.to(dtype)[:, None], b.to(dtype)[None]
    return _added_product(addend.to(dtype), column, row, dtype, beta, alpha)


@takes_early("einsum.default")
def _einsum(equation: str, tensors: list[Tensor], *, path: list[int] | None = None) -> Any:
    """From left to right. A path depends on the batch, and on whether opt_einsum is installed."""
    return aten.einsum.default.decompose(equation, tensors)


def is_watched() -> bool:
    """Whether a tracer or a dispatch mode has to see an ATen call."""
    return torch._C._is_tracing() or torch._C._len_torch_dispatch_stack() > 0


@takes_early("linear.default")
def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
    dtype = x.dtype
    if not (dtype in FLOATS and weight.dtype is dtype and (bias is None or bias.dtype is dtype)):
        raise NotServed
    is_recorded = torch.is_grad_enabled() and wants_gradient(x, weight, bias)
    if not (is_recorded or is_watched()):
        try:
            return samebits.matmul(x, weight.t(), bias=bias)
        except (ValueError, TypeError, BufferError):
            pass  # A wrong shape, or a tensor that is not plain memory.
    require(x.ndim > 0 and weight.ndim in (1, 2) and x.layout == weight.layout == torch.strided)
    require(not x.is_nested and x.shape[-1] == weight.shape[-1])
    rows = x.reshape(x.shape[:-1].numel(), x.shape[-1])
    columns = weight.t() if weight.ndim == 2 else weight[:, None]
    shape = x.shape[:-1] + weight.shape[:-1]
    if bias is not None and (bias.ndim > 1 or weight.ndim == 1):
        bias = bias.expand(shape).reshape(len(rows), columns.shape[1])
    product = rows.mm(columns) if bias is None else bias.addmm(rows, columns)
    return aten._unsafe_view(product, shape)
