"""ATen's reductions and elementwise extremes, with its defaults, promotion and result types."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes
from torch.fx.experimental.symbolic_shapes import guard_or_true

from ._ops import ops
from ._power_norm import power_norm
from ._serving import DTYPES, FLOATS, aten, has_elements, replaces, require, served_axes
from ._shapes import Dims


def _cast(x: Tensor, dtype: torch.dtype) -> Tensor:
    """ATen casts the input to `dtype` first. Widening a float is exact, so needs no copy."""
    widens = x.dtype in FLOATS and dtype in FLOATS and dtype.itemsize > x.dtype.itemsize
    return x if widens else x.to(dtype)


def _total(
    op: Any, x: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Any:
    axes = served_axes(x, dim)
    if dtype is not None:
        require(dtype in DTYPES, f"samebits does not compute this in {dtype}")
        x = _cast(x, dtype)
    if x.dtype in FLOATS:
        return op(x, axes, keepdim, dtype=dtype)
    return op(x, axes, keepdim).to(dtype or torch.int64)


@replaces(aten.nansum.default)
def _nansum(
    x: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Any:
    keeps_nans = x.dtype not in FLOATS or dtype in (None, *FLOATS)
    require(keeps_nans, f"a cast to {dtype} would hide the NaNs")
    return _total(ops.nansum, x, dim, keepdim, dtype=dtype)


@replaces(aten.mean.default, aten.mean.dim)
def _mean(
    x: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Any:
    require((dtype or x.dtype) in FLOATS, f"samebits does not compute this in {dtype or x.dtype}")
    return _total(ops.mean, x, dim, keepdim, dtype=dtype)


def nanmean(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Any:
    require(input.dtype in FLOATS and dtype in (None, *FLOATS))
    return _total(ops.nanmean, input, dim, keepdim, dtype=dtype)


def _extreme(op: Any, x: Tensor, dim: Dims = None, keepdim: bool = False) -> Any:
    require(has_elements(x))
    return op(x, served_axes(x, dim), keepdim)


def _index(op: Any, x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    require(x.dtype != torch.bool)
    return _extreme(op, x, dim, keepdim)


def _with_index(op: Any, index_op: Any, x: Tensor, dim: int, keepdim: bool = False) -> Any:
    return _extreme(op, x, dim, keepdim), _extreme(index_op, x, dim, keepdim)


def _truth(op: Any, x: Tensor, dim: Dims = None, keepdim: bool = False) -> Any:
    result = op(x, [] if dim == [] else served_axes(x, dim), keepdim)
    return result.to(torch.uint8) if x.dtype == torch.uint8 else result


@replaces(aten.count_nonzero.default, aten.count_nonzero.dim_IntList)
def _count_nonzero(x: Tensor, dim: Dims = None) -> Any:
    return ops.count_nonzero(x, served_axes(x, dim))


def _spread(
    op: Any, x: Tensor, dim: Dims = None, *, correction: float | None = None, keepdim: bool = False
) -> Any:
    correction = 1 if correction is None else correction
    require(x.dtype in FLOATS and 0 <= correction < math.inf)
    return op(x, served_axes(x, dim), keepdim, correction=correction)


def _with_mean(op: Any, x: Tensor, dim: Dims = None, **options: Any) -> Any:
    return _spread(op, x, dim, **options), _mean(x, dim, options.get("keepdim", False))


@replaces(aten.logsumexp.default)
def _logsumexp(x: Tensor, dim: list[int], keepdim: bool = False) -> Any:
    require(dim or x.ndim == 0)
    dtype = x.dtype if x.dtype in FLOATS else torch.get_default_dtype()
    return ops.logsumexp(x, served_axes(x, dim), keepdim, dtype=dtype)


@replaces(
    aten.linalg_vector_norm.default,
    aten.norm.Scalar,
    aten.norm.ScalarOpt_dim,
    aten.norm.ScalarOpt_dtype,
    aten.norm.ScalarOpt_dim_dtype,
)
def vector_norm(
    x: Tensor,
    order: float | None = 2,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
    of_other_order: Callable[..., Any] = power_norm,
) -> Any:
    dtype = dtype or x.dtype
    require(x.dtype in FLOATS and dtype in FLOATS and torch.promote_types(x.dtype, dtype) == dtype)
    require(has_elements(x) and not isinstance(order, complex))
    axes = served_axes(x, dim)
    if order is None or order == 2:
        return ops.norm(x, axes, keepdim, dtype=dtype)
    if order == 1:
        return ops.sum_abs(x, axes, keepdim, dtype=dtype)
    if order == 0:
        return ops.count_nonzero(x, axes, keepdim).to(dtype)
    if order == math.inf:
        return ops.absmax(x, axes, keepdim).to(dtype)
    if order == -math.inf:
        return ops.min(x.abs(), axes, keepdim).to(dtype)
    return of_other_order(x, order, axes, keepdim, dtype)


@replaces(aten._foreach_norm.Scalar)
def _each_norm(tensors: list[Tensor], order: float = 2, dtype: torch.dtype | None = None) -> Any:
    require(tensors)
    return [vector_norm(each, order, dtype=dtype) for each in tensors]


def _holds(dtype: torch.dtype, number: object) -> bool:
    if dtype == torch.bool or not isinstance(number, int | float):
        return False
    if dtype in FLOATS:
        return not math.isfinite(number) or abs(number) <= torch.finfo(dtype).max
    return torch.iinfo(dtype).min <= number <= torch.iinfo(dtype).max


def _elementwise(op: Any, *operands: Any) -> Any:
    given = [each for each in operands if each is not None]
    tensors = [each for each in given if isinstance(each, Tensor)]
    _, dtype = elementwise_dtypes(
        *given, type_promotion_kind=ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
    )
    require(len(given) > 1)
    require(all(isinstance(each, Tensor) or _holds(dtype, each) for each in given))
    for extents in itertools.zip_longest(*(reversed(each.shape) for each in tensors), fillvalue=1):
        stretched_to = [extent for extent in extents if guard_or_true(extent != 1)]
        require(all(guard_or_true(extent == stretched_to[0]) for extent in stretched_to))
    device = max(tensors, key=lambda each: not each.is_cpu).device
    overload = op.default if len(tensors) == len(given) else op.Scalar
    return overload(
        *(each.to(device, dtype) if isinstance(each, Tensor) else each for each in operands)
    )


@replaces(aten.clamp.default, aten.clamp.Tensor, aten.clamp_min.default, aten.clamp_min.Tensor)
def _clamp(x: Tensor, low: Any = None, high: Any = None) -> Any:
    require(x.dtype != torch.bool)
    return _elementwise(ops.clip, x, low, high)


@replaces(aten.clamp_max.default, aten.clamp_max.Tensor)
def _clamp_max(x: Tensor, high: Any) -> Any:
    return _clamp(x, None, high)


# ATen's overloads, the function that serves them, and the ops to give it first.
_FAMILIES: list[tuple[Any, ...]] = [
    ([aten.sum.default, aten.sum.dim_IntList], _total, ops.sum),
    ([aten.prod.default, aten.prod.dim_int], _total, ops.prod),
    ([aten.max.default, aten.amax.default], _extreme, ops.max),
    ([aten.min.default, aten.amin.default], _extreme, ops.min),
    ([aten.aminmax.default], _extreme, ops.minmax),
    ([aten.argmax.default], _index, ops.argmax),
    ([aten.argmin.default], _index, ops.argmin),
    ([aten.max.dim], _with_index, ops.max, ops.argmax),
    ([aten.min.dim], _with_index, ops.min, ops.argmin),
    ([aten.any.default, aten.any.dim, aten.any.dims], _truth, ops.any),
    ([aten.all.default, aten.all.dim, aten.all.dims], _truth, ops.all),
    ([aten.var.correction], _spread, ops.var),
    ([aten.std.correction], _spread, ops.std),
    ([aten.var_mean.correction], _with_mean, ops.var),
    ([aten.std_mean.correction], _with_mean, ops.std),
    ([aten.maximum.default], _elementwise, ops.maximum),
    ([aten.minimum.default], _elementwise, ops.minimum),
    ([aten.fmax.default], _elementwise, ops.fmax),
    ([aten.fmin.default], _elementwise, ops.fmin),
]
for _overloads, _function, *_ours in _FAMILIES:
    replaces(*_overloads)(functools.partial(_function, *_ours))
