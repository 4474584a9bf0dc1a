"""Reductions of two arrays: dot, cov, corr and weighted. xarray aligns them."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import xarray as xr

from ._statistics import public_op, skips_nan, type_with_nan
from ._variables import keeps_attrs, named_dims, option, share_out

# Takes two arrays that broadcast together, and the axes to reduce.
_Reduction = Callable[[Any, Any, tuple[int, ...]], Any]


def _require_numbers(name: str, *arrays: Any) -> None:
    for array in arrays:
        if not isinstance(array, xr.DataArray):
            raise TypeError(f"samebits: {name} got a {type(array).__name__}; wanted a DataArray")
        if array.dtype.kind not in "biuf":
            raise TypeError(f"samebits: {name} got {array.dtype}; wanted real numbers")


def _reduce(reduction: _Reduction, a: Any, b: Any, dims: list[Hashable], **options: Any) -> Any:
    def on_data(*arrays: Any) -> Any:
        """Each array ends with those of `dims` that it has."""
        rank = len({*a.dims, *b.dims})
        widened = []
        for data, own in zip(arrays, (a.dims, b.dims), strict=True):
            data = data[(..., *(slice(None) if dim in own else None for dim in dims))]
            widened.append(data[(None,) * (rank - data.ndim) + (...,)])
        return reduction(widened[0], widened[1], tuple(range(rank - len(dims), rank)))

    result = xr.apply_ufunc(
        on_data,
        a,
        b,
        input_core_dims=[[dim for dim in dims if dim in each.dims] for each in (a, b)],
        join="exact" if option("arithmetic_join") == "exact" else "inner",
        dask="allowed",
        **options,
    )
    return result.transpose(*dict.fromkeys([*a.dims, *b.dims]), missing_dims="ignore")


def _real_type(*dtypes: Any) -> Any:
    common = np.result_type(*dtypes)
    return common if common.kind == "f" else np.dtype(np.float64)


def _dot(a: Any, b: Any, axes: tuple[int, ...], where: Any = None) -> Any:
    common = np.result_type(a.dtype, b.dtype)
    dtype = common if common.kind == "f" else None
    return public_op("vecdot")(a, b, axis=axes, where=where, dtype=dtype)


def dot(a: xr.DataArray, b: xr.DataArray, /, *, dim: Any = None) -> xr.DataArray:
    """As xarray.dot of two arrays. By default it sums along the dimensions that they share."""
    _require_numbers("dot", a, b)
    shared = [each for each in a.dims if each in b.dims]
    result: xr.DataArray = _reduce(
        _dot, a, b, shared if dim is None else named_dims(dim, [*a.dims, *b.dims])
    )
    return result


def _moment(name: str, reduction: _Reduction, a: Any, b: Any, dim: Any, weights: Any) -> Any:
    _require_numbers(name, a, b)
    if weights is not None:
        raise NotImplementedError(f"samebits: {name} takes no weights")
    dims = named_dims(dim, [*a.dims, *b.dims])
    result = _reduce(reduction, a, b, dims, keep_attrs="drop_conflicts")
    if not keeps_attrs(None):
        result.attrs = {}  # The coordinates keep theirs.
    return result.rename(a.name if a.name == b.name else None)


def cov(
    da_a: xr.DataArray, da_b: xr.DataArray, dim: Any = None, ddof: int = 1, weights: None = None
) -> xr.DataArray:
    """As xarray.cov: of the positions where neither is NaN, in float64."""

    def reduction(a: Any, b: Any, axes: tuple[int, ...]) -> Any:
        return public_op("nancovariance")(a, b, axis=axes, ddof=ddof, dtype="float64")

    result: xr.DataArray = _moment("cov", reduction, da_a, da_b, dim, weights)
    return result


def corr(
    da_a: xr.DataArray, da_b: xr.DataArray, dim: Any = None, weights: None = None
) -> xr.DataArray:
    """As xarray.corr: of the positions where neither is NaN."""

    def reduction(a: Any, b: Any, axes: tuple[int, ...]) -> Any:
        dtype = np.result_type(type_with_nan(a.dtype), type_with_nan(b.dtype))
        return public_op("nancorrelation")(a, b, axis=axes, dtype=dtype)

    result: xr.DataArray = _moment("corr", reduction, da_a, da_b, dim, weights)
    return result


def _weighted_sum(data: Any, weights: Any, axes: tuple[int, ...], skipna: bool) -> Any:
    return _dot(data, weights, axes, data == data if skipna else None)  # NaN differs from itself.


def _weighted_mean(data: Any, weights: Any, axes: tuple[int, ...], skipna: bool) -> Any:
    dtype = _real_type(data.dtype, np.int64 if weights.dtype == bool else weights.dtype)
    average = public_op("nanaverage" if skipna else "average")
    return average(data, weights, axis=axes, dtype=dtype)


class Weighted:
    """As xarray's Weighted."""

    def __init__(self, obj: Any, weights: xr.DataArray) -> None:
        self._obj, self._weights = obj, obj.weighted(weights).weights  # xarray checks them for NaN.

    def sum(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """The sum of the products with the weights, rounded once."""
        return self._reduce("sum", _weighted_sum, dim, skipna, keep_attrs)

    def mean(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """The weighted sum over the sum of the weights that it used, rounded once."""
        return self._reduce("mean", _weighted_mean, dim, skipna, keep_attrs)

    def _reduce(
        self, name: str, reduction: Any, dim: Any, skipna: bool | None, keep_attrs: bool | None
    ) -> Any:
        weights = self._weights
        dims = named_dims(dim, [*self._obj.dims, *weights.dims])

        def one(array: Any) -> Any:
            _require_numbers(f"weighted {name}", array, weights)
            own = [each for each in dict.fromkeys([*array.dims, *weights.dims]) if each in dims]
            is_skipping = skips_nan(array, skipna)
            return _reduce(lambda *pair: reduction(*pair, is_skipping), array, weights, own)

        def ours(part: Any) -> Any:
            if isinstance(part, xr.Dataset):
                return part.map(one, keep_attrs)
            mapped = part.to_dataset(name=" values").map(one, keep_attrs)
            return mapped[" values"].rename(part.name)

        def theirs(part: Any) -> Any:
            method = getattr(part.weighted(weights), name)
            return method(dim, skipna=skipna, keep_attrs=keep_attrs)

        return share_out(name, self._obj, ours, theirs)
