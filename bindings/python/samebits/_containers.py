"""What a list or another library's container holds, with its mask and its nulls.

numpy.asarray alone would drop a mask, and round integers to make room for NaN. Containers are
known by their protocols, so none of their libraries is imported.
"""

import collections
import functools
import importlib
import itertools
from collections.abc import Sequence
from typing import Any

from . import _core, _dtypes

_SEQUENCES = (list, tuple, collections.deque, collections.UserList)
_FLOAT64_EXACT_LIMIT = 2**53


class Nullable:
    """Integers or bools, of which some are null. Among floats, a null is simply NaN."""

    def __init__(self, data: Any, nulls: Any) -> None:
        self.data = data  # A NumPy array, which may be masked too. It has 0 for a null.
        self.nulls = nulls


@functools.cache
def _numpy() -> Any:
    return importlib.import_module("numpy")


def _has(value: Any, *names: str) -> bool:
    """Asks the type, since an instance may make attributes of its columns or of a file's."""
    return all(hasattr(type(value), name) for name in names)


def refuse_lazy(label: str, value: Any) -> None:
    """numpy.asarray would compute a Dask collection, such as a DataArray of a Dask array."""
    if _has(value, "__dask_graph__") and value.__dask_graph__() is not None:
        raise TypeError(
            f"{label} is a lazy {type(value).__name__}, which would have to be computed here; "
            "wanted what its compute() gives"
        )


def has_own_mask(value: Any) -> bool:
    """As astropy's Masked, which is a NumPy array but not one of numpy.ma."""
    return _has(value, "unmasked", "mask")


def rounded_by(dtype: Any, integers: Any) -> Any:
    """Which of an array's integers the float type cannot hold. A masked one does not count."""
    numpy = _numpy()
    integers = numpy.ma.filled(integers, 0)
    if integers.dtype.kind == "b":
        return numpy.zeros(integers.shape, bool)
    floats = integers.astype(dtype).astype("float64", copy=False)
    overflows = floats >= float(numpy.iinfo(integers.dtype).max + 1)
    return overflows | (numpy.where(overflows, 0, floats).astype(integers.dtype) != integers)


def with_nans(column: Nullable, dtype: Any = "float64") -> Any:
    floats = column.data.astype(dtype)
    _numpy().asarray(floats)[column.nulls] = float("nan")
    return floats


def refuse_rounding(label: str, column: Nullable, rounded: Any) -> None:
    if rounded.any():
        raise ValueError(
            f"{label} holds {_numpy().asarray(column.data)[rounded][0]}, which would be rounded, "
            "since a null makes this call use float64; wanted the nulls filled or dropped, "
            "or a cast to float64 first"
        )


def exact_floats(label: str, column: Nullable) -> Any:
    """In float64, with NaN for each null."""
    refuse_rounding(label, column, rounded_by("float64", column.data))
    return with_nans(column)


def _mixes_types(label: str, integer: int, dtype: Any) -> ValueError:
    return ValueError(
        f"{label} mixes types, and their common type {dtype} cannot hold {integer}; "
        "wanted all of it cast to one type, or a call for each part"
    )


def _stack(label: str, parts: Sequence[Any], axis: int) -> Any:
    """Joins what `read` gave for rows or columns, in their common type."""
    numpy = _numpy()
    arrays = [part.data if isinstance(part, Nullable) else part for part in parts]
    # numpy.ma.masked is a float64, but stands for an element of any type.
    typed = [each for each in arrays if each is not numpy.ma.masked] or arrays
    for each in typed:
        if _dtypes.name_of(each.dtype) not in _dtypes.NAMES:
            return numpy.asarray(each)  # Its type is refused.
    dtype = numpy.result_type(*{each.dtype for each in typed})
    is_float = dtype.kind not in "iub"
    for each in typed:
        if is_float and each.dtype.kind in "iu" and (rounded := rounded_by(dtype, each)).any():
            raise _mixes_types(label, numpy.asarray(each)[rounded][0], dtype)
    if len(shapes := {each.shape for each in arrays}) > 1:
        raise ValueError(f"{label} has parts of shapes {min(shapes)} and {max(shapes)}; wanted one")

    def join(pieces: Any, dtype: Any) -> Any:
        return numpy.moveaxis(numpy.array([numpy.asarray(each) for each in pieces], dtype), 0, axis)

    data = join(arrays, dtype)
    if any(map(numpy.ma.is_masked, arrays)):
        data = numpy.ma.array(data, mask=join(map(numpy.ma.getmaskarray, arrays), bool))
    if not any(isinstance(part, Nullable) for part in parts):
        return data
    none = numpy.zeros(arrays[0].shape, bool)
    column = Nullable(data, join((getattr(part, "nulls", none) for part in parts), bool))
    return with_nans(column, dtype) if is_float else column


def _read_sequence(label: str, sequence: Any) -> Any:
    numpy = _numpy()
    leaves, leaf_types = sequence, set(map(type, sequence))
    for _ in range(_core.MAX_RANK):
        if not leaf_types or not all(issubclass(leaf, _SEQUENCES) for leaf in leaf_types):
            break
        leaves = list(itertools.chain.from_iterable(leaves))
        leaf_types = set(map(type, leaves))
    if not all(issubclass(leaf, (int, float, numpy.generic, *_SEQUENCES)) for leaf in leaf_types):
        return _stack(label, [_read_in_memory(label, each) for each in sequence], 0)
    array = numpy.asarray(sequence)
    if array.dtype == "float64" and any(
        issubclass(leaf, int | numpy.integer) for leaf in leaf_types
    ):
        for i in numpy.flatnonzero(abs(array) >= _FLOAT64_EXACT_LIMIT).tolist():
            if isinstance(leaves[i], int | numpy.integer) and int(leaves[i]) != int(array.flat[i]):
                raise _mixes_types(label, leaves[i], array.dtype)
    return array


def _read_column(column: Any, nulls: Any, drop_nulls: Any) -> Any:
    numpy = _numpy()
    nulls = numpy.asarray(nulls)
    if not nulls.any():
        return numpy.asarray(column)
    present = numpy.asarray(drop_nulls())
    if _dtypes.name_of(present.dtype) not in _dtypes.NAMES:
        return present  # Its type is refused.
    is_float = present.dtype.kind not in "iub"
    data = numpy.full(nulls.shape, float("nan") if is_float else 0, present.dtype)
    data[~nulls] = present
    return data if is_float else Nullable(data, nulls)


def _read_table(label: str, table: Any, columns: Any) -> Any:
    parts = [_read_in_memory(label, each) for each in columns]
    return _stack(label, parts, 1) if parts else _numpy().asarray(table)


def _read_pandas(label: str, value: Any) -> Any:
    numpy = _numpy()
    is_frame = _has(value, "columns")
    dtypes = set(value.dtypes) if is_frame else {value.dtype}
    if len(dtypes) == 1 and isinstance(dtypes.pop(), numpy.dtype):
        return numpy.asarray(value)
    if is_frame:
        return _read_table(label, value, (column for _, column in value.items()))
    return _read_column(value, value.isna(), value.dropna)


def _read_polars(label: str, series: Any) -> Any:
    dtype = series.dtype
    if hasattr(dtype, "fields"):
        return read(label, series.struct.unnest())
    if hasattr(dtype, "size"):  # Each element is an array, which may hold nulls too.
        array = _numpy().asarray(series)
        if array.dtype.kind in "iub" or dtype.inner.is_float():
            return array
        return _read_table(label, series, map(series.arr.get, range(dtype.size)))
    return _read_column(series, series.null_count() > 0 and series.is_null(), series.drop_nulls)


def _read_arrow(array: Any) -> Any:
    if not array.null_count and (_has(array, "to_numpy_ndarray") or not array.is_cpu):
        return array  # Only DLPack gives a tensor's shape, or a GPU's memory.
    if hasattr(array.type, "index_type"):  # A dictionary may hold a null, too.
        array = array.cast(array.type.value_type)
    return _read_column(array, array.null_count > 0 and array.is_null(), array.drop_null)


def _read_array(value: Any) -> Any:
    numpy = _numpy()
    array = numpy.asanyarray(value)
    if type(array) is numpy.ndarray:
        return array
    if not (has_own_mask(array) or isinstance(array, numpy.ma.MaskedArray)):
        return numpy.asarray(array)
    if type(value) is numpy.ma.MaskedArray or value is numpy.ma.masked:
        return value
    data = numpy.asarray(array)
    if data.dtype.names or not (isinstance(value, numpy.ma.MaskedArray) or array.mask.any()):
        return data
    return numpy.ma.array(data, mask=numpy.asarray(array.mask))


def read(label: str, value: Any) -> Any:
    """A plain or masked NumPy array, a Nullable, or an Arrow array that DLPack must read.

    Only numpy.ma's own arrays come back masked when nothing in them is masked.
    """
    if type(value) is _numpy().ndarray:
        return value
    refuse_lazy(label, value)
    if isinstance(value, _SEQUENCES):
        return _read_sequence(label, value)
    if _has(value, "isna", "dropna"):
        return _read_pandas(label, value)
    if _has(value, "is_null", "drop_nulls", "__array__"):
        return _read_polars(label, value)
    if _has(value, "is_null", "drop_null", "__array__"):
        return _read_arrow(value)
    if _has(value, "get_columns", "__array__"):  # of polars
        return _read_table(label, value, value.get_columns())
    if _has(value, "columns", "drop_null"):  # of Arrow
        return _read_table(label, value, value.columns)
    if _has(value, "dims", "data") and (has_own_mask(value.data) or _has(value.data, "isna")):
        return read(label, value.data)  # xarray wraps these as they are.
    return _read_array(value)


def _read_in_memory(label: str, value: Any) -> Any:
    contents = read(label, value)
    return contents if isinstance(contents, Nullable) else _numpy().asanyarray(contents)
