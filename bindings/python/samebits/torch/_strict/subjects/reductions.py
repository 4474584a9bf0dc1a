"""The reductions: override()'s, with quick ways to the common ones and the cases that it leaves."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

import samebits

from ... import _reductions
from ..._serving import FLOATS, REPLACEMENTS, is_plain, is_served, is_transformed, served_axes
from ..._shapes import Dims
from ..floats import in_float32
from ..register import aten, leaves, overloads_of, require, serves, takes_early

for _op in overloads_of(
    *("nansum", "prod", "logsumexp", "count_nonzero", "any", "all"),
    *("max", "min", "amax", "amin", "aminmax", "argmin"),
):
    if _op in REPLACEMENTS and not _op._schema.is_mutable:
        serves(f"{_op.overloadpacket.__name__}.{_op._overloadname}")(REPLACEMENTS[_op])

leaves("dist")  # It only calls ops that are served.


def _total(
    ours: Any,
    general: Any,
    x: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Any:
    if dtype is None and x.dtype in FLOATS and x.ndim:
        return ours(x, dim or None, keepdims=keepdim)
    return general(x, dim, keepdim, dtype=dtype)


serves("sum.default", "sum.dim_IntList")(
    functools.partial(_total, samebits.sum, REPLACEMENTS[aten.sum.default])
)
serves("mean.default", "mean.dim")(
    functools.partial(_total, samebits.mean, REPLACEMENTS[aten.mean.default])
)


@takes_early("nanmean.default")
def _nanmean(x: Tensor, *args: Any, **kwargs: Any) -> Any:
    """PyTorch would divide a rounded sum by the count."""
    require(is_plain(x) and is_served(x) and not is_transformed())
    return _reductions.nanmean(x, *args, **kwargs)


@serves("argmax.default")
def _argmax(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    if x.dtype in FLOATS and x.ndim:
        return samebits.argmax(x, dim, keepdims=keepdim)
    return REPLACEMENTS[aten.argmax.default](x, dim, keepdim)


@serves("trace.default")
def _trace(x: Tensor) -> Tensor:
    require(x.ndim == 2, "the input is not a matrix")
    return x.diagonal().sum()


def _spread(
    is_root: bool,
    x: Tensor,
    dim: Dims = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
) -> Any:
    require(x.dtype in FLOATS, "the input is not of real floats")
    axes, correction = served_axes(x, dim), 1 if correction is None else correction
    if correction >= 0:
        ours = samebits.std if is_root else samebits.var
        return ours(x, axes, keepdims=keepdim, correction=correction)
    count = math.prod(x.shape[axis] for axis in axes)
    variance = samebits.var(x.double(), axes, keepdims=keepdim) * count / (count - correction)
    return (samebits.sqrt(variance) if is_root else variance).to(x.dtype)


def _with_mean(is_root: bool, x: Tensor, dim: list[int] | None = None, **options: Any) -> Any:
    return _spread(is_root, x, dim, **options), x.mean(dim, options.get("keepdim", False))


for _name in ("var", "std"):
    serves(f"{_name}.correction")(functools.partial(_spread, _name == "std"))
    serves(f"{_name}_mean.correction")(functools.partial(_with_mean, _name == "std"))


def _power_norm(x: Tensor, order: float, axes: list[int], keepdim: bool, dtype: Any) -> Any:
    """The powers are of each magnitude over the one that weighs most, so none overflows."""
    magnitudes = in_float32(x).abs()
    heaviest = (samebits.max if order > 0 else samebits.min)(magnitudes, axes, keepdims=True)
    unit = torch.where((heaviest < math.inf) & (heaviest > 0), heaviest, 1)
    total = samebits.sum(samebits.pow(magnitudes / unit, order), axes, keepdims=keepdim)
    return (samebits.pow(total, 1 / order) * unit.view(total.shape)).to(dtype)


@serves("linalg_vector_norm.default", "norm.Scalar", "norm.ScalarOpt_dtype")
@serves("norm.ScalarOpt_dim", "norm.ScalarOpt_dim_dtype")
def _vector_norm(
    x: Tensor,
    order: float | None = 2,
    dim: list[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Any:
    require(x.dtype in FLOATS, "the input is not of real floats")
    if order in (2, None) and dtype is None and x.ndim:
        return samebits.norm(x, dim or None, keepdims=keepdim)
    if x.numel() == 0:
        require(order is None or 0 <= order < math.inf, "this norm of no elements has no value")
        return x.sum(dim, keepdim, dtype=dtype)
    return _reductions.vector_norm(x, order, dim, keepdim, dtype=dtype, of_other_order=_power_norm)
