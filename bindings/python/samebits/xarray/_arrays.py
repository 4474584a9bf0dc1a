"""Pieces of NumPy or Dask arrays along one axis."""

from importlib import import_module
from typing import Any

import numpy as np

from ._statistics import is_lazy


def between(array: Any, axis: int, start: int | None, stop: int | None) -> Any:
    return array[(slice(None),) * axis + (slice(start, stop),)]


def replaced(values: tuple[Any, ...], axis: int, value: Any) -> tuple[Any, ...]:
    return (*values[:axis], value, *values[axis + 1 :])


def gap(array: Any, axis: int, length: int) -> Any:
    """`length` positions of NaN that can be joined to `array` along `axis`."""
    shape = replaced(array.shape, axis, length)
    if not is_lazy(array):
        return np.full(shape, np.nan, array.dtype)
    chunks = replaced(array.chunks, axis, length)
    return import_module("dask.array").full(shape, np.nan, dtype=array.dtype, chunks=chunks)
