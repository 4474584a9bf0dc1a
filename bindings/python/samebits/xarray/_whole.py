"""Statistics along whole dimensions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from ._statistics import Statistic
from ._variables import named_dims, share_out, spanning


def reduce(obj: Any, statistic: Statistic, dim: Any, keep_attrs: bool | None) -> Any:
    dims = named_dims(dim, obj.dims)
    is_several = dim is ... or (isinstance(dim, Sequence) and not isinstance(dim, str))
    if statistic.is_index and is_several and isinstance(obj, xr.Dataset):
        raise ValueError(f"samebits: {statistic.name} of a Dataset wants one dimension, not {dim}")

    def ours(part: Any) -> Any:
        if statistic.is_index and is_several:
            return _indices(part, statistic, dims if dim is ... else list(dim), keep_attrs)
        named = None if dim is None or dim is ... else spanning(part, dims)
        result = part.reduce(statistic.along, named, keep_attrs=keep_attrs)
        return result.assign_coords(part.coords) if statistic.name == "cumsum" else result

    def theirs(part: Any) -> Any:
        named = dim if statistic.is_index else spanning(part, dims)
        return getattr(part, statistic.name)(named, keep_attrs=keep_attrs, **statistic.options)

    return share_out(statistic.name, obj, ours, theirs)


def _indices(array: Any, statistic: Statistic, dims: list[Any], keep_attrs: bool | None) -> Any:
    """An index for each dimension. Their order decides which of equal extremes is the first."""
    ordered = array.transpose(..., *dims, transpose_coords=False)
    flat = ordered.reduce(statistic.along, dims, keep_attrs=keep_attrs)
    indices = np.unravel_index(flat.data, tuple(array.sizes[dim] for dim in dims))
    return {dim: flat.copy(data=index) for dim, index in zip(dims, indices, strict=True)}
