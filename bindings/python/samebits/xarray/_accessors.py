"""What `.samebits` is on a DataArray and on a Dataset."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from . import _pairs, _whole
from ._groups import GroupBy
from ._statistics import Statistic, methods
from ._windows import Coarsen, Rolling


def _windows(dim: Mapping[Any, int] | None, keywords: Mapping[Any, int]) -> Mapping[Any, int]:
    if bool(dim) == bool(keywords):
        raise ValueError("samebits: wanted the windows either as a mapping or as keywords")
    return dim or keywords


@methods(takes_dim=True)
class Accessor:
    """xarray's reductions, with results that do not depend on chunks or workers."""

    def __init__(self, obj: Any) -> None:
        self._obj = obj

    def _reduce(self, statistic: Statistic, dim: Any, keep_attrs: bool | None) -> Any:
        return _whole.reduce(self._obj, statistic, dim, keep_attrs)

    def groupby(self, *args: Any, **kwargs: Any) -> GroupBy:
        """Takes the arguments of xarray's groupby."""
        return GroupBy(self._obj, "groupby", *args, **kwargs)

    def groupby_bins(self, *args: Any, **kwargs: Any) -> GroupBy:
        """Takes the arguments of xarray's groupby_bins."""
        return GroupBy(self._obj, "groupby_bins", *args, **kwargs)

    def resample(self, *args: Any, **kwargs: Any) -> GroupBy:
        """Takes the arguments of xarray's resample."""
        return GroupBy(self._obj, "resample", *args, **kwargs)

    def coarsen(
        self,
        dim: Mapping[Any, int] | None = None,
        boundary: Any = "exact",
        side: Any = "left",
        coord_func: Any = "mean",
        **window_kwargs: int,
    ) -> Coarsen:
        """As xarray's coarsen."""
        return Coarsen(self._obj, _windows(dim, window_kwargs), boundary, side, coord_func)

    def rolling(
        self,
        dim: Mapping[Any, int] | None = None,
        min_periods: int | None = None,
        center: bool | Mapping[Any, bool] = False,
        **window_kwargs: int,
    ) -> Rolling:
        """As xarray's rolling."""
        return Rolling(self._obj, _windows(dim, window_kwargs), min_periods, center)

    def weighted(self, weights: xr.DataArray) -> _pairs.Weighted:
        """As xarray's weighted."""
        return _pairs.Weighted(self._obj, weights)


class DataArrayAccessor(Accessor):
    """xarray's reductions of one or two arrays, with results that do not depend on chunks."""

    def dot(self, other: xr.DataArray, dim: Any = None) -> xr.DataArray:
        """As DataArray.dot."""
        return _pairs.dot(self._obj, other, dim=dim)

    def cov(
        self, other: xr.DataArray, dim: Any = None, ddof: int = 1, weights: None = None
    ) -> xr.DataArray:
        """As xarray.cov of this array and `other`."""
        return _pairs.cov(self._obj, other, dim, ddof, weights)

    def corr(self, other: xr.DataArray, dim: Any = None, weights: None = None) -> xr.DataArray:
        """As xarray.corr of this array and `other`."""
        return _pairs.corr(self._obj, other, dim, weights)


def register() -> None:
    xr.register_dataarray_accessor("samebits")(DataArrayAccessor)  # type: ignore[no-untyped-call]
    xr.register_dataset_accessor("samebits")(Accessor)  # type: ignore[no-untyped-call]
