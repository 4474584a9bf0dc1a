"""Calls on Dask arrays, which give lazy Dask arrays. Dask is imported only once one is seen."""

from typing import Any

from .. import _versions
from .._table import KeyedRow, keeps_slices, multiplies, reduces


def call(row: KeyedRow, arguments: list[Any], dtype: str | None, out: Any) -> Any:
    """As _masked.call, and at least one of the arguments is a Dask array."""
    op = row["name"]
    if out is not None:
        raise TypeError(f"{op}: an argument is a Dask array, which is lazy; wanted no out")
    if multiplies(row):
        _versions.require("dask")
        from . import product

        return product.call(row, arguments, dtype)
    if row["cuts"] not in ("kept", "states"):
        raise TypeError(f"{op}: the op cannot be cut into chunks; wanted no Dask array")
    for option, value in zip(row["options"], arguments[len(row["inputs"]) :], strict=True):
        if option["kind"] == "tensor" and value is not None and not keeps_slices(row):
            raise TypeError(f"{op}: {option['name']} is not cut into chunks; wanted no Dask array")
    _versions.require("dask")
    from . import broadcast, reduction, slices

    if keeps_slices(row):
        return slices.call(row, arguments, dtype)
    return (reduction.call if reduces(row) else broadcast.call)(row, arguments, dtype)
