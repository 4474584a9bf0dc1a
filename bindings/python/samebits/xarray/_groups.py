"""groupby and resample. xarray finds each position's group, and samebits.grouped reduces them."""

import math
import operator
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd  # type: ignore[import-untyped]
import xarray as xr

from .._sliced_calls import grouped
from . import _whole
from ._statistics import (
    Statistic,
    blockwise,
    is_lazy,
    lying_along,
    methods,
    nan_unless,
    public_op,
    require_found,
)
from ._variables import keeps_attrs, named_dims, option, share_out, spanning


@methods(takes_dim=True)
class GroupBy:
    """As xarray's GroupBy and Resample. `method` is the one of `obj` that makes those."""

    def __init__(self, obj: Any, method: str, *args: Any, **kwargs: Any) -> None:
        self._obj = obj
        self._regroup = operator.methodcaller(method, *args, **kwargs)
        self._mentioned = set(_names_in([args, kwargs]))
        self._theirs = self._regroup(obj)
        groupers = self._theirs.groupers
        # The group of each position, counted through all groupers, or -1.
        self._codes = self._theirs.encoded.codes.variable
        if is_lazy(self._codes.data):
            raise NotImplementedError("samebits: cannot group by a lazy array; compute it first")
        self._groupers = {
            each.group.dims[0] if method == "resample" else each.name: each for each in groupers
        }
        self._sizes = {name: len(each.full_index) for name, each in self._groupers.items()}

    def __repr__(self) -> str:
        return f"samebits {self._theirs!r}"

    def _reduce(self, statistic: Statistic, dim: Any, keep_attrs: bool | None) -> Any:
        obj, own = self._obj, self._codes.dims
        dims = named_dims(own if dim is None else dim, [*obj.dims, *own])
        if not set(own) & set(dims):
            return _whole.reduce(obj, statistic, dim, keep_attrs)
        if not set(spanning(obj, own)) <= set(dims):
            raise NotImplementedError(f"samebits: dim has some of the groups' {own}; wanted all")
        dims = named_dims([*dims, *own], [*obj.dims, *own])
        is_scan = statistic.name == "cumsum"
        if (is_scan or statistic.is_index) and len(dims) > 1:
            raise NotImplementedError(
                f"samebits: {statistic.name} of groups along {dims}; wanted one dimension"
            )

        def one(array: Any) -> Any:
            variable = array.variable
            if is_scan:
                result = self._scanned(variable, statistic)
            else:
                result = self._reduced(variable, statistic, spanning(variable, dims))
            return xr.Variable(result.dims, result.data, array.attrs if has_attrs else None)

        def ours(part: Any) -> Any:
            coords = part.coords if is_scan else self._coords(dims)
            if isinstance(part, xr.DataArray):
                return xr.DataArray(one(part), coords, name=part.name)
            variables = {name: one(part[name]) for name in part.data_vars if name not in coords}
            return xr.Dataset(variables, coords, part.attrs if has_attrs else None)

        def theirs(part: Any) -> Any:
            groups = self._regroup(part)
            if not hasattr(groups, statistic.name):
                raise TypeError(f"samebits: {statistic.name} of groups wants numeric variables")
            named = None if dim is None else spanning(part, dims)
            # flox rounds a mean of times otherwise, but it alone takes their sums and spreads.
            uses_flox = statistic.name in ("sum", "std", "var") and option("use_flox")
            with xr.set_options(use_flox=uses_flox):  # type: ignore[no-untyped-call]
                method = getattr(groups, statistic.name)
                return method(named, keep_attrs=keep_attrs, **statistic.options)

        has_attrs = keeps_attrs(keep_attrs)
        return share_out(statistic.name, obj, ours, theirs, self._mentioned)

    def _coords(self, dims: list[Hashable]) -> Any:
        kept = self._obj.coords.to_dataset()
        kept = kept.drop_dims(spanning(kept, dims)).drop_vars(self._groupers, errors="ignore")
        for name, grouper in self._groupers.items():
            index = grouper.full_index
            if isinstance(index, pd.MultiIndex):
                kept = kept.assign_coords(xr.Coordinates.from_pandas_multiindex(index, name))
            elif name in self._obj.coords or name not in self._obj.dims:
                if grouper.unique_coord.dtype.kind in "SU":  # An index has text as objects.
                    index = np.array(index.tolist())
                kept = kept.assign_coords({name: xr.Variable(name, index, grouper.codes.attrs)})
        return kept.coords

    def _reduced(self, variable: Any, statistic: Statistic, dims: list[Hashable]) -> Any:
        codes, count = self._codes, math.prod(self._sizes.values())
        labels = codes.values.ravel()
        lengths = _lengths(labels, count)
        kept = [dim for dim in variable.dims if dim not in dims]
        order = self._order(variable.dims, kept)
        if own := spanning(variable, codes.dims):
            extra = [dim for dim in dims if dim not in own]
            axis = sum(dim in kept for dim in variable.dims[: variable.get_axis_num(own[0])])
            sizes = {**codes.sizes, **variable.sizes}
            laid_out = [*kept[:axis], *codes.dims, *kept[axis:], *extra]
            data = variable.set_dims({dim: sizes[dim] for dim in laid_out}).data
            data = data.reshape(*data.shape[:axis], labels.size, *data.shape[axis + codes.ndim :])
            if extra:
                data = _grouped_with_last_axes(statistic, data, labels, count, axis, len(extra))
            else:
                data = _grouped(statistic, data, labels, lengths, axis)
        else:  # Every group has the whole of this variable.
            axis, data = 0, variable.reduce(statistic.along, dims if variable.ndim else None).data
            data = np.broadcast_to(data, (count, *data.shape))
            data = data if is_lazy(data) else data.copy()
        if not lengths.all():
            data = nan_unless(lying_along(lengths > 0, axis, data), data)
        data = data.reshape(*data.shape[:axis], *self._sizes.values(), *data.shape[axis + 1 :])
        return xr.Variable([*kept[:axis], *self._sizes, *kept[axis:]], data).transpose(*order)

    def _order(self, old: tuple[Hashable, ...], kept: list[Hashable]) -> list[Hashable]:
        """Where xarray puts the dimensions of the groups."""
        sources = {name: each.codes.dims for name, each in self._groupers.items()}
        if isinstance(self._obj, xr.Dataset):
            is_first = [len(dims) for dims in sources.values()] == [1]
            return [*sources, *kept] if is_first else [*kept, *sources]

        def place(dim: Hashable) -> int:
            source = sources.get(dim, (dim,))
            return old.index(source[0]) if len(source) == 1 and source[0] in old else len(old)

        return sorted([*kept, *sources], key=place)

    def _scanned(self, variable: Any, statistic: Statistic) -> Any:
        (dim,) = self._codes.dims
        if dim not in variable.dims:
            return variable.set_dims({**self._codes.sizes, **variable.sizes}).copy()
        axis = variable.get_axis_num(dim)
        return xr.Variable(variable.dims, _scan(statistic, variable.data, self._codes.values, axis))


def _forward(name: str) -> None:
    def method(self: GroupBy, other: Any) -> Any:
        return getattr(self._theirs, name)(other)

    setattr(GroupBy, name, method)


# Arithmetic with a value for each group, as in `groups - climatology`, is elementwise and xarray's.
for _operator in ("add", "sub", "mul", "truediv", "lt", "le", "gt", "ge"):
    _forward(f"__{_operator}__")


def _names_in(argument: Any) -> Iterator[str]:
    """The variables that the arguments of groupby may name, as "start" in "start.month"."""
    if isinstance(argument, str):
        yield from (argument, argument.partition(".")[0])
    elif isinstance(argument, Mapping):
        yield from _names_in(list(argument.items()))
    elif isinstance(argument, list | tuple):
        for each in argument:
            yield from _names_in(each)


def _lengths(labels: Any, count: int) -> Any:
    return np.bincount(labels[labels >= 0], minlength=count)


def _places(labels: Any) -> Any:
    """The place of each position in its group."""
    order = np.argsort(labels, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(order.size) - np.searchsorted(labels[order], labels[order])
    return places


def _grouped(statistic: Statistic, data: Any, labels: Any, lengths: Any, axis: int) -> Any:
    """An empty group's result is arbitrary."""
    count, options = len(lengths), statistic.op_options
    if statistic.name == "count":
        missing = grouped(public_op("count_nan"), data, labels, count, axis)
        return lying_along(lengths, axis, data) - missing
    if statistic.name in ("min", "max") and data.dtype.kind in "biu":
        is_bool = data.dtype.kind == "b"
        least, most = (0, 1) if is_bool else (np.iinfo(data.dtype).min, np.iinfo(data.dtype).max)
        options["initial"] = most if statistic.name == "min" else least
    min_count = statistic.min_count(data)
    if min_count and data.dtype.kind == "f":
        options["min_count"] = min_count
    result = grouped(public_op(statistic.op(data)), data, labels, count, axis, **options)
    if statistic.is_index:
        result = np.where(lying_along(lengths > 0, axis, data), result, 0)
        return blockwise(_look_up, result, places=_places(labels))
    if min_count and data.dtype.kind != "f":
        return nan_unless(lying_along(lengths >= min_count, axis, data), result)
    return result


def _look_up(indices: Any, places: Any) -> Any:
    return places[require_found(indices)]


def _tables(data: Any, labels: Any, axis: int) -> Iterator[tuple[Any, Any, Any]]:
    """Groups of one length become the rows of one table, so that a call serves them all.

    Gives each table's groups, their positions, and the data with `axis` as its rows and columns.
    """
    order = np.argsort(labels, kind="stable")
    in_order, lengths = labels[order], _lengths(labels, 0)
    for length in np.unique(lengths[lengths > 0]).tolist():
        groups = np.flatnonzero(lengths == length)
        starts = np.searchsorted(in_order, groups)
        positions = order[starts[:, None] + np.arange(length)].ravel()
        shape = (*data.shape[:axis], groups.size, length, *data.shape[axis + 1 :])
        yield groups, positions, data[(slice(None),) * axis + (positions,)].reshape(shape)


def _placed(parts: list[Any], places: list[Any], length: int, axis: int) -> Any:
    """Puts the parts' elements at their places along `axis`. Any other place is arbitrary."""
    sources, filled = np.zeros(length, np.intp), np.concatenate(places)
    sources[filled] = np.arange(filled.size)
    return np.take(parts[0] if len(parts) == 1 else np.concatenate(parts, axis), sources, axis)


def _grouped_with_last_axes(
    statistic: Statistic, data: Any, labels: Any, count: int, axis: int, last: int
) -> Any:
    """Reduces the `last` axes too. A label for each of their elements would outweigh a copy."""
    axes = (axis + 1, *range(data.ndim + 1 - last, data.ndim + 1))
    parts, places = [], []
    for groups, _, table in _tables(data, labels, axis):
        parts.append(statistic.along(table, axes))
        places.append(groups)
    return _placed(parts, places, count, axis)


def _scan(statistic: Statistic, data: Any, labels: Any, axis: int) -> Any:
    parts, places = [], []
    for _, positions, table in _tables(data, labels, axis):
        shape = (*data.shape[:axis], positions.size, *data.shape[axis + 1 :])
        parts.append(statistic.along(table, axis + 1).reshape(shape))
        places.append(positions)
    result, is_grouped = _placed(parts, places, labels.size, axis), labels >= 0
    return result if is_grouped.all() else nan_unless(lying_along(is_grouped, axis, data), result)
