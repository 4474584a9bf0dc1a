"""Shares out the variables of a Dataset: numbers are ours, and times and text are xarray's."""

from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any

import numpy as np
import xarray as xr

from ._statistics import is_lazy

Call = Callable[[Any], Any]


def is_numeric(array: Any) -> bool:
    """Complex numbers are, so that they are refused and not left to xarray."""
    return isinstance(array.dtype, np.dtype) and array.dtype.kind in "biufc"


def keeps_attrs(keep_attrs: bool | None) -> bool:
    return xr.get_options()["keep_attrs"] is not False if keep_attrs is None else keep_attrs


def named_dims(dim: Any, known: Iterable[Hashable]) -> list[Hashable]:
    """The dimensions that `dim` names, in the order of `known`. None names them all."""
    known = list(dict.fromkeys(known))
    if dim is None or dim is ...:
        return known
    named = [dim] if isinstance(dim, str) or not isinstance(dim, Iterable) else list(dim)
    if ... in named:
        return known
    if missing := [each for each in named if each not in known]:
        raise ValueError(f"samebits: no dimensions {missing}; wanted some of {known}")
    return [each for each in known if each in named]


def share_out(obj: Any, ours: Call, theirs: Call, needed: Collection[Hashable] = ()) -> Any:
    """Applies `ours` to the numeric variables, and xarray's own method, `theirs`, to the others.

    `theirs` is also shown the variables in `needed`.
    """
    if isinstance(obj, xr.DataArray):
        return ours(obj) if is_numeric(obj) else _unchunked(theirs, obj)
    others = [name for name, array in obj.data_vars.items() if not is_numeric(array)]
    if not others:
        return ours(obj)
    numeric = [name for name in obj.data_vars if name not in others and name not in needed]
    result, rest = ours(obj.drop_vars(others)), _unchunked(theirs, obj.drop_vars(numeric))
    variables = {
        name: source[name].variable
        for name in obj.data_vars
        if name in (source := rest if name in others else result).data_vars
    }
    return xr.Dataset(variables, result.coords, result.attrs)


def spanning(obj: Any, dims: Iterable[Hashable]) -> list[Hashable]:
    """Those of `dims` that `obj` has: a dimension without labels goes with its last variable."""
    return [dim for dim in dims if dim in obj.dims]


def _unchunked(method: Call, obj: Any) -> Any:
    """One task calls `method` on whole arrays, since xarray's mean of times depends on chunks."""
    arrays = [obj] if isinstance(obj, xr.DataArray) else obj.data_vars.values()
    if all(array.chunks is None for array in arrays):
        return method(obj)
    import dask.array

    result = method(obj.chunk(-1))
    computed = dask.delayed(method)(obj)  # type: ignore[attr-defined]

    def replaced(template: Any, source: Any) -> Any:
        if not is_lazy(template.data):
            return template
        values = source.transpose(*template.dims).values
        meta = np.empty((0,) * template.ndim, template.dtype)
        data = dask.array.from_delayed(values, template.shape, meta=meta)  # type: ignore[no-untyped-call]
        return template.copy(deep=False, data=data)

    if isinstance(result, xr.DataArray):
        return replaced(result, computed)
    return result.assign(
        {name: replaced(result[name], computed[name]) for name in result.data_vars}
    )
