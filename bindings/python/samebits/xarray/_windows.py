"""rolling and coarsen."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from . import _centred
from ._statistics import Statistic, lying_along, methods, nan_unless
from ._variables import is_numeric, keeps_attrs, share_out, spanning


@methods("cumsum", takes_dim=False)
class Coarsen:
    """As xarray's Coarsen, which cuts the blocks and makes their labels."""

    def __init__(
        self, obj: Any, windows: Mapping[Any, int], boundary: Any, side: Any, coord_func: Any
    ) -> None:
        obj.coarsen(windows)  # xarray checks them.
        self._obj, self._windows, self._cuts = obj, windows, (boundary, side)
        # A coordinate that is not an index may be in chunks, so its mean is ours.
        self._coord_funcs = {
            name: Statistic("mean", {}).along
            for name, coord in obj.coords.items()
            if name not in obj.xindexes and is_numeric(coord)
        } | dict(
            coord_func if isinstance(coord_func, Mapping) else dict.fromkeys(obj.dims, coord_func)
        )

    def _reduce(self, statistic: Statistic, keep_attrs: bool | None) -> Any:
        windows, cuts, coord_funcs = self._windows, self._cuts, self._coord_funcs
        if statistic.is_index and len(windows) > 1:
            raise NotImplementedError(f"samebits: {statistic.name} of blocks wants one dimension")

        def blocks(part: Any) -> Any:
            own = {dim: windows[dim] for dim in spanning(part, windows)}
            return part.coarsen(own, *cuts, dict(coord_funcs))

        def theirs(part: Any) -> Any:
            if statistic.is_index:
                raise TypeError(f"samebits: {statistic.name} of blocks wants numeric variables")
            bare = part.drop_vars(list(part.coords)) if isinstance(part, xr.Dataset) else part
            return blocks(bare).reduce(theirs_along, keep_attrs)

        def theirs_along(data: Any, axis: Any) -> Any:
            """The methods of xarray's Coarsen refuse options. Those of a Variable take them."""
            method = getattr(xr.Variable(range(data.ndim), data), statistic.name)
            return method(axis, **statistic.options).data

        def along(data: Any, axis: Any) -> Any:
            is_padded_bool = data.dtype == object  # xarray's way to put NaN among bools
            return statistic.along(data.astype(np.float64) if is_padded_bool else data, axis)

        return share_out(
            statistic.name, self._obj, lambda part: blocks(part).reduce(along, keep_attrs), theirs
        )


@methods("cumsum", takes_dim=False)
class Rolling:
    """As xarray's Rolling."""

    def __init__(
        self, obj: Any, windows: Mapping[Any, int], min_periods: int | None, center: Any
    ) -> None:
        theirs = obj.rolling(windows, min_periods, center)
        self._obj, self._windows, self._min_periods = obj, windows, min_periods
        self._centers: dict[Hashable, bool] = dict(zip(theirs.dim, theirs.center, strict=True))

    def _reduce(self, statistic: Statistic, keep_attrs: bool | None) -> Any:
        if statistic.options.get("skipna") not in (None, True) or "min_count" in statistic.options:
            raise TypeError("samebits: rolling always skips NaN, and its min_count is min_periods")
        if statistic.is_index and len(self._windows) > 1:
            raise NotImplementedError(f"samebits: {statistic.name} of windows wants one dimension")
        windows, min_periods, centers = self._windows, self._min_periods, self._centers
        has_attrs = keeps_attrs(keep_attrs)

        def one(array: Any) -> Any:
            data = self._rolled(array.variable, statistic)
            return xr.Variable(array.dims, data, array.attrs if has_attrs else None)

        def ours(part: Any) -> Any:
            if isinstance(part, xr.DataArray):
                return xr.DataArray(one(part), part.coords, name=part.name)
            variables = {name: one(array) for name, array in part.data_vars.items()}
            return xr.Dataset(variables, part.coords, part.attrs if has_attrs else None)

        def theirs(part: Any) -> Any:
            own = {dim: windows[dim] for dim in spanning(part, windows)}
            method = getattr(part.rolling(own, min_periods, centers), statistic.name)
            return method(keep_attrs, **statistic.options)

        return share_out(statistic.name, self._obj, ours, theirs)

    def _rolled(self, variable: Any, statistic: Statistic) -> Any:
        dims = spanning(variable, self._windows)
        if not dims:
            return variable.copy().data
        if variable.dtype.kind in "biu":
            variable = variable.astype(np.float64)
        windows, centers = [self._windows[d] for d in dims], [self._centers[d] for d in dims]
        least = self._min_periods or math.prod(windows)
        if len(dims) == 1:
            axis, ahead = variable.get_axis_num(dims[0]), (windows[0] - 1) // 2 * centers[0]
            return _along_one_axis(statistic, variable.data, axis, windows[0], ahead, least)
        names = [f"{dim} window" for dim in dims]
        views = variable.rolling_window(dims, windows, names, center=centers).data
        axes = tuple(range(variable.ndim, views.ndim))
        counts = Statistic("count", {}).along(views, axes)
        return nan_unless(counts >= least, statistic.along(views, axes))


def _along_one_axis(
    statistic: Statistic, data: Any, axis: int, window: int, ahead: int, least: int
) -> Any:
    """A window ends `ahead` positions after its own, and needs `least` numbers."""
    if statistic.name == "count":
        ones = np.clip(data, 1, 1)  # NaN stays.
        options = {"min_count": least, "dtype": "float64"}
        return _centred.rolling("nansum", ones, axis, window, ahead, options)
    if not statistic.is_index:
        options = statistic.op_options | {"min_count": least}
        return _centred.rolling(statistic.op(data), data, axis, window, ahead, options)
    starts = np.arange(data.shape[axis]) + ahead + 1 - window
    counts = _along_one_axis(Statistic("count", {}), data, axis, window, ahead, least)
    indices = _centred.rolling(statistic.op(data), data, axis, window, ahead, {})
    return nan_unless(counts >= least, indices - lying_along(starts, axis, data))
