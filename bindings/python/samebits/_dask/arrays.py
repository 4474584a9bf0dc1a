"""Dask arrays as the operands and the results of a call."""

import math
import operator
from typing import Any

import numpy

from .. import _dtypes, _general, _masked
from .._containers import has_own_mask, refuse_lazy
from .._hosts.numpy_host import numpy_host
from .._operands import is_dask_array
from .._table import ARRAY_KINDS, Row
from .planning import adopted, da


def is_known(sizes: tuple[float, ...]) -> bool:
    """Dask gives NaN for a size that only computing would tell."""
    return not any(map(math.isnan, sizes))


def as_array(label: str, value: Any) -> Any:
    """An array in memory as one that Dask can cut. A Dask array stays as it is."""
    if is_dask_array(value):
        return adopted(value)
    if isinstance(value, numpy.ndarray) or _general.is_instance(value, "cupy", "ndarray"):
        return value
    return numpy_host().export(label, value, None, False)


def with_chunks(array: Any, chunks: Any) -> Any:
    if isinstance(array, da.Array) and array.size == 0:  # Dask may leave such a one as it is.
        array = numpy.empty_like(da.utils.meta_from_array(array), shape=array.shape)
    if isinstance(array, da.Array):
        return array.rechunk(chunks, method="tasks")  # The other method is for plain arrays alone.
    return da.from_array(array, chunks, asarray=False)


def broadcastable(array: Any) -> Any:
    """Dask lines up an axis of length 0 or 1 only if it is in one chunk."""
    if not isinstance(array, da.Array) or array.size == 0:
        return with_chunks(array, -1)
    return with_chunks(array, {axis: 1 for axis, extent in enumerate(array.shape) if extent == 1})


def is_masked(array: Any) -> bool:
    meta = da.utils.meta_from_array(array)
    return _masked.is_masked(meta) or has_own_mask(meta)


def refuse_masked(label: str, array: Any) -> None:
    """In the words that a masked array in memory would meet."""
    if is_masked(array):
        _general.export(label, numpy.ma.array([]), None)


def stand_in(array: Any) -> Any:
    """A NumPy array without memory, on which the library can check a call."""
    shape = [1 if math.isnan(extent) else extent for extent in array.shape]
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    return numpy.broadcast_to(numpy.zeros((), dtype), shape)


def bound_options(row: Row, values: list[Any]) -> dict[str, Any]:
    """The options that were given, but for arrays such as `where`, with numbers as they are now."""
    options = {}
    for option, value in zip(row["options"], values, strict=True):
        label = f"{row['name']}: {option['name']}"
        if value is None or option["kind"] in ARRAY_KINDS:
            continue
        refuse_lazy(label, value)
        options[option["name"]] = value.copy() if isinstance(value, numpy.ndarray) else value
    return options


def plain_meta(array: Any, dtype: str) -> Any:
    """An empty array of the kind of `array`'s chunks, without a mask."""
    meta = da.utils.meta_from_array(array)
    data = numpy.asarray(meta) if is_masked(meta) else meta
    return numpy.empty_like(data, _dtypes.numpy_dtype(dtype), shape=(0,))


def split_outputs(row: Row, results: Any) -> Any:
    """If the op has several outputs, each chunk of `results` is really a tuple of theirs."""
    if row["output_count"] == 1:
        return results
    return tuple(
        results.map_blocks(operator.getitem, i, meta=results._meta)
        for i in range(row["output_count"])
    )


def rechunked(outputs: Any, chunks: Any) -> Any:
    """What split_outputs gave, in those chunks."""
    if isinstance(outputs, tuple):
        return tuple(with_chunks(each, chunks) for each in outputs)
    return with_chunks(outputs, chunks)
