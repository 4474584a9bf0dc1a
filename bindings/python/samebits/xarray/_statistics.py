"""xarray's statistics as ops on NumPy or Dask arrays, and the methods that ask for them."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _functions, _sliced_calls
from .._lacking import no_attribute
from .._table import built_in_key, row_of

# The options of each method, beside dim and keep_attrs. Each but count is the op of its name.
OPTIONS = {
    "sum": ("skipna", "min_count", "dtype"),
    "mean": ("skipna", "dtype"),
    "std": ("skipna", "ddof", "dtype"),
    "var": ("skipna", "ddof", "dtype"),
    "min": ("skipna",),
    "max": ("skipna",),
    "argmin": ("skipna",),
    "argmax": ("skipna",),
    "count": (),
    "cumsum": ("skipna", "dtype"),
}
# xarray returns a variable as it is if these reduce none of its dimensions.
_KEEP_LONE_ELEMENTS = ("sum", "mean", "min", "max", "cumsum")


@dataclasses.dataclass(frozen=True)
class Statistic:
    """A method, and the options that it was given."""

    name: str
    options: dict[str, Any]

    def __post_init__(self) -> None:
        for option in self.options:
            if option not in OPTIONS[self.name]:
                wanted = ", ".join([*OPTIONS[self.name], "keep_attrs"])
                raise TypeError(f"samebits: {self.name} has no option {option!r}; wanted {wanted}")

    @property
    def is_index(self) -> bool:
        return self.name in ("argmin", "argmax")

    @property
    def op_options(self) -> dict[str, Any]:
        return {name: self.options[name] for name in ("ddof", "dtype") if name in self.options}

    def op(self, data: Any) -> str:
        return f"nan{self.name}" if skips_nan(data, self.options.get("skipna")) else self.name

    def min_count(self, data: Any) -> int:
        """As in xarray, it counts only where NaN is skipped."""
        is_skipping = skips_nan(data, self.options.get("skipna"))
        return max(self.options.get("min_count") or 0, 0) if is_skipping else 0

    def along(self, data: Any, axis: int | tuple[int, ...] | None = None) -> Any:
        """The statistic along whole axes, in the form that xarray's `reduce` calls."""
        axes = tuple(range(data.ndim)) if axis is None else tuple(np.atleast_1d(axis).tolist())
        if axis == () and self.name in _KEEP_LONE_ELEMENTS:
            return data
        if self.name == "count":
            return _count(data, axes)
        if self.name == "cumsum":
            scan = getattr(_sliced_calls, self.op(data))
            for each in axes:
                data = scan(data, each, **self.op_options)
            return data
        result = public_op(self.op(data))(data, axis=axes, **self.op_options)
        if self.is_index:
            return blockwise(require_found, result)
        if min_count := self.min_count(data):
            return nan_unless(_count(data, axes) >= min_count, result)
        return result


def methods(*left_out: str, takes_dim: bool) -> Callable[[type], type]:
    """Gives a class a method for each statistic, which calls its `_reduce`."""

    def make(name: str) -> Any:
        def with_dim(self: Any, dim: Any = None, *, keep_attrs: Any = None, **options: Any) -> Any:
            return self._reduce(Statistic(name, options), dim, keep_attrs)

        def without_dim(self: Any, keep_attrs: Any = None, **options: Any) -> Any:
            return self._reduce(Statistic(name, options), keep_attrs)

        method: Any = with_dim if takes_dim else without_dim
        method.__name__ = method.__qualname__ = name
        method.__doc__ = (
            f"As xarray's {name}. Options: {', '.join([*OPTIONS[name], 'keep_attrs'])}."
        )
        return method

    def refuse(self: Any, name: str) -> Any:
        raise no_attribute(f"samebits' {type(self).__name__}", name)

    def decorate(cls: Any) -> Any:
        cls.__getattr__ = refuse
        for name in OPTIONS.keys() - left_out:
            setattr(cls, name, make(name))
        return cls

    return decorate


def public_op(name: str) -> Callable[..., Any]:
    """The function of samebits, which also takes Dask arrays, even if a plugin has its name."""
    return _functions.function_of(row_of(built_in_key(name)))


def skips_nan(data: Any, skipna: bool | None) -> bool:
    return bool(data.dtype.kind == "f" if skipna is None else skipna)


def is_lazy(data: Any) -> bool:
    return hasattr(data, "map_blocks")


def blockwise(function: Callable[..., Any], data: Any, **constants: Any) -> Any:
    """`function` keeps the shape and the type."""
    if is_lazy(data):
        return data.map_blocks(function, dtype=data.dtype, **constants)
    return function(data, **constants)


def lying_along(vector: Any, axis: int, data: Any) -> Any:
    return vector.reshape(-1, *[1] * (data.ndim - axis - 1))


def require_found(indices: Any) -> Any:
    if (indices < 0).any():
        raise ValueError("All-NaN slice encountered")
    return indices


def type_with_nan(dtype: Any) -> Any:
    """The floats that xarray makes of `dtype` to hold a NaN."""
    if dtype.kind == "f":
        return dtype
    return np.result_type(dtype, np.float64 if dtype.kind == "b" else np.float32)


def nan_unless(condition: Any, data: Any) -> Any:
    dtype = type_with_nan(data.dtype)
    return np.where(condition, data.astype(dtype, copy=False), dtype.type(np.nan))


def _count(data: Any, axes: tuple[int, ...]) -> Any:
    missing = public_op("count_nan")(data, axis=axes)
    return math.prod(data.shape[axis] for axis in axes) - missing
