"""Shares out the variables of a Dataset: numbers are ours, and times and text are xarray's."""

from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any

import numpy as np
import xarray as xr

Call = Callable[[Any], Any]
# xarray's methods that round nothing. The others get their times and text in memory.
_SAME_FOR_ANY_CHUNKS = ("min", "max", "count")


_USER_DEFINED = 2  # what `isbuiltin` is for a type such as bfloat16


def is_numeric(array: Any) -> bool:
    """Complex numbers are, so that they are refused and not left to xarray.

    Numbers of a type that is not NumPy's own are refused here, for the same reason.
    """
    dtype = array.dtype
    is_plain = isinstance(dtype, np.dtype) and dtype.isbuiltin != _USER_DEFINED
    if not is_plain and (isinstance(dtype, np.dtype) or dtype.kind in "iuf"):
        raise TypeError(
            f"{array.name or 'the array'} has type {dtype}; wanted one of NumPy's own, "
            "as from astype('float64')"
        )
    return is_plain and dtype.kind in "biufc"


def option(name: str) -> Any:
    """What xarray.set_options last chose."""
    return xr.get_options()[name]  # type: ignore[no-untyped-call]


def keeps_attrs(keep_attrs: bool | None) -> bool:
    return option("keep_attrs") is not False if keep_attrs is None else keep_attrs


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


def share_out(
    name: str, obj: Any, ours: Call, theirs: Call, needed: Collection[Hashable] = ()
) -> Any:
    """Applies `ours` to the numeric variables, and xarray's own method, `theirs`, to the others.

    `name` is the method's. `theirs` is also shown the variables in `needed`.
    """

    def unchunked(part: Any) -> Any:
        return theirs(part if name in _SAME_FOR_ANY_CHUNKS else _loaded(part))

    if isinstance(obj, xr.DataArray):
        return ours(obj) if is_numeric(obj) else unchunked(obj)
    others = [key for key, array in obj.data_vars.items() if not is_numeric(array)]
    if not others:
        return ours(obj)
    numeric = [key for key in obj.data_vars if key not in others and key not in needed]
    result, rest = ours(obj.drop_vars(others)), unchunked(obj.drop_vars(numeric))
    variables = {
        key: source[key].variable
        for key in obj.data_vars
        if key in (source := rest if key in others else result).data_vars
    }
    return xr.Dataset(variables, result.coords, result.attrs)


def spanning(obj: Any, dims: Iterable[Hashable]) -> list[Hashable]:
    """Those of `dims` that `obj` has: a dimension without labels goes with its last variable."""
    return [dim for dim in dims if dim in obj.dims]


def _loaded(obj: Any) -> Any:
    """Its coordinates stay lazy."""
    if isinstance(obj, xr.DataArray):
        return obj.copy(deep=False, data=obj.values)
    return obj.assign(obj.drop_vars(list(obj.coords)).compute())
