"""Calls on Dask arrays, which give lazy Dask arrays. Dask is imported only once one is seen."""

import sys
from typing import Any

from .. import _general, _masked, _versions
from .._table import Row


def is_array(value: Any) -> bool:
    """With array.query-planning on, Dask has two classes of array."""
    return _general.is_instance(value, "dask.array", "Array") or _general.is_instance(
        value, "dask.array.core", "Array"
    )


def call(row: Row, arguments: list[Any], dtype: str | None, out: Any) -> Any:
    """As _masked.call, and the inputs and `where` may be Dask arrays."""
    if "dask.array" not in sys.modules or not any(map(is_array, arguments)):
        return _masked.call(row, arguments, dtype, out)
    if out is not None:
        raise TypeError(f"{row['name']}: an argument is a Dask array, which is lazy; wanted no out")
    _versions.require("dask")
    from . import elementwise, reduction

    lazy_call = elementwise.call if row["kind"] == "elementwise" else reduction.call
    return lazy_call(row, arguments, dtype)
