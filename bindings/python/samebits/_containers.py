"""What a list or another library's container holds, with its mask and its nulls.

numpy.asarray alone would drop a mask, and round integers to make room for NaN. Containers are
known by their protocols, so none of their libraries is imported.
"""

import array as stdlib_array
import collections
import functools
import importlib
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from . import _core, _dtypes

# Sequences that cannot hold an array.
_FLAT = (str, bytes, bytearray, memoryview, range, stdlib_array.array, collections.UserString)
_FLOAT64_EXACT_LIMIT = 2**53


class Nullable:
    """Integers or bools, of which some are null. Among floats, a null is simply NaN."""

    def __init__(self, data: Any, nulls: Any) -> None:
        self.data = data  # A NumPy array, which may be masked too. It has 0 for a null.
        self.nulls = nulls


@functools.cache
def _numpy() -> Any:
    return importlib.import_module("numpy")


@functools.lru_cache(maxsize=1024)
def _type_has(value_type: type, *names: str) -> bool:
    return all(hasattr(value_type, name) for name in names)


def _has(value: Any, *names: str) -> bool:
    """Asks the type, since an instance may make attributes of its columns or of a file's."""
    value_type: type = type(value)
    return _type_has(value_type, *names)


def _is_lazy(value: Any) -> bool:
    return _has(value, "__dask_graph__") and value.__dask_graph__() is not None


def computed(value: Any) -> Any:
    """numpy.asarray would compute a Dask collection too, but drop its chunks' masks."""
    return value.compute() if _is_lazy(value) else value


def refuse_lazy(label: str, value: Any) -> None:
    """numpy.asarray would compute a Dask collection, such as a DataArray of a Dask array."""
    if _is_lazy(value):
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
    with numpy.errstate(over="ignore"):
        floats = integers.astype(dtype).astype("float64", copy=False)
    overflows = ~numpy.isfinite(floats) | (floats >= float(numpy.iinfo(integers.dtype).max + 1))
    return overflows | (numpy.where(overflows, 0, floats).astype(integers.dtype) != integers)


def with_nans(column: Nullable, dtype: Any = "float64") -> Any:
    floats = column.data.astype(dtype)
    _numpy().asarray(floats)[column.nulls] = float("nan")
    return floats


def refuse_rounding(label: str, column: Nullable, rounded: Any, dtype: Any) -> None:
    if rounded.any():
        raise ValueError(
            f"{label} holds {_numpy().asarray(column.data)[rounded][0]}, which would be rounded, "
            f"since a null makes this call use {dtype}; wanted the nulls filled or dropped, "
            f"or a cast to {dtype} first"
        )


def exact_floats(label: str, column: Nullable, dtype: Any = "float64") -> Any:
    """In that float type, with NaN for each null."""
    refuse_rounding(label, column, rounded_by(dtype, column.data), dtype)
    return with_nans(column, dtype)


def _mixes_types(label: str, integer: int, dtype: Any) -> ValueError:
    return ValueError(
        f"{label} mixes types, and their common type {dtype} cannot hold {integer}; "
        "wanted all of it cast to one type, or a call for each part"
    )


def _refuse_mixing(label: str, arrays: Iterable[Any], dtype: Any) -> None:
    """Refuses an integer of these plain arrays that the float type cannot hold."""
    by_type = collections.defaultdict(list)
    for each in arrays:
        if each.dtype.kind in "iu":
            by_type[each.dtype].append(each)
    for group in by_type.values():
        integers = _numpy().concatenate(group, axis=None)
        if (rounded := rounded_by(dtype, integers)).any():
            raise _mixes_types(label, integers[rounded][0], dtype)


def _may_be_rounded(array: Any) -> bool:
    """Of NumPy's common types only float64 can round an integer, and only a large one."""
    return bool(array.dtype == "float64" and (abs(array) >= _FLOAT64_EXACT_LIMIT).any())


def _with_nulls(data: Any, nulls: Any) -> Any:
    column = Nullable(data, nulls)
    return column if data.dtype.kind in "iub" else with_nans(column, data.dtype)


def is_sequence(value_type: type) -> bool:
    """Whether NumPy reads one element by element, and an element may be an array."""
    is_nestable = issubclass(value_type, Sequence) and not issubclass(value_type, _FLAT)
    return is_nestable and not _type_has(value_type, "__array__")


@functools.lru_cache(maxsize=256)
def _may_have_gaps(value_type: type) -> bool:
    """Whether an element of a sequence may itself have a mask or nulls."""
    numpy = _numpy()
    if issubclass(value_type, numpy.ndarray):
        return _type_has(value_type, "mask")
    return _type_has(value_type, "__array__") and not issubclass(value_type, numpy.generic)


def _leaves_of(sequence: Any) -> tuple[Any, set[type]]:
    """The elements at any depth that are not sequences, and their types."""
    leaves, types = sequence, set(map(type, sequence))
    for _ in range(_core.MAX_RANK):
        if not (nested := set(filter(is_sequence, types))):
            break
        if nested != types:
            leaves = [each if type(each) in nested else (each,) for each in leaves]
        leaves = list(itertools.chain.from_iterable(leaves))
        types = set(map(type, leaves))
    return leaves, types


def _exact_array(label: str, sequence: Any, leaves: Any, types: set[type]) -> Any:
    """What numpy.asarray gives, unless that rounds an integer."""
    numpy = _numpy()
    array = numpy.asarray(sequence)
    suspects = {each for each in types if not issubclass(each, float | numpy.floating)}
    if suspects and _may_be_rounded(array):
        others = [each for each in leaves if type(each) in suspects]
        for each in others:
            if isinstance(each, int) and float(each) != each:
                raise _mixes_types(label, each, array.dtype)
        arrays = (numpy.asarray(each) for each in others if not isinstance(each, int))
        _refuse_mixing(label, arrays, array.dtype)
    return array


class _Gaps:
    """The masks and nulls of a sequence's elements, each with its index in the whole."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.masks: list[tuple[tuple[int, ...], Any]] = []
        self.nulls: list[tuple[tuple[int, ...], Any]] = []

    def take_from(self, sequence: Any, index: tuple[int, ...] = ()) -> list[Any]:
        """The same elements in nested lists, with 0 for each gap."""
        elements = list(sequence)
        types = set(map(type, elements))
        nested, gappy = set(filter(is_sequence, types)), set(filter(_may_have_gaps, types))
        for i, each in enumerate(elements if nested or gappy else ()):
            if type(each) in gappy:
                elements[i] = self._take_from_leaf(computed(each), (*index, i))
            elif type(each) in nested:
                elements[i] = self.take_from(each, (*index, i))
        return elements

    def _take_from_leaf(self, leaf: Any, index: tuple[int, ...]) -> Any:
        numpy = _numpy()
        contents = _read_in_memory(self.label, leaf)
        if isinstance(contents, Nullable):
            self.nulls.append((index, contents.nulls))
            contents = contents.data
        if numpy.ma.is_masked(contents):
            self.masks.append((index, contents.mask))
            # numpy.ma.masked is a float64, but stands for an element of any type.
            return False if contents is numpy.ma.masked else contents.filled(0)
        if contents.ndim:
            return contents
        # NumPy asks a scalar for its value, and that of a quantity depends on its unit.
        return leaf.unmasked if has_own_mask(leaf) else leaf

    def put_into(self, data: Any) -> Any:
        numpy = _numpy()
        if _dtypes.name_of(data.dtype) not in _dtypes.NAMES:
            return data  # Its type is refused.

        def joined(pieces: list[tuple[tuple[int, ...], Any]]) -> Any:
            whole = numpy.zeros(data.shape, bool)
            for index, piece in pieces:
                whole[index] = piece
            return whole

        if self.masks:
            data = numpy.ma.array(data, mask=joined(self.masks))
        return _with_nulls(data, joined(self.nulls)) if self.nulls else data


def _read_sequence(label: str, sequence: Any) -> Any:
    numpy = _numpy()
    leaves, types = _leaves_of(sequence)
    if not any(map(_may_have_gaps, types)):
        return _exact_array(label, sequence, leaves, types)
    gaps = _Gaps(label)
    elements = gaps.take_from(sequence)
    data = _exact_array(label, elements, *_leaves_of(elements))
    return gaps.put_into(data.astype("float64") if types == {type(numpy.ma.masked)} else data)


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
    """Joins the columns in their common type."""
    numpy = _numpy()
    parts = [_read_in_memory(label, each) for each in columns]
    if not parts:
        return numpy.asarray(table)
    arrays = [part.data if isinstance(part, Nullable) else part for part in parts]
    by_type = {each.dtype: each for each in arrays}
    for dtype, example in by_type.items():
        if _dtypes.name_of(dtype) not in _dtypes.NAMES:
            return example  # Its type is refused.
    if len(shapes := {each.shape for each in arrays}) > 1:
        raise ValueError(f"{label} has parts of shapes {min(shapes)} and {max(shapes)}; wanted one")
    data = numpy.moveaxis(numpy.array(arrays, numpy.result_type(*by_type)), 0, 1)
    if len(by_type) > 1 and _may_be_rounded(data):
        _refuse_mixing(label, arrays, data.dtype)
    if not any(isinstance(part, Nullable) for part in parts):
        return data
    none = numpy.zeros(arrays[0].shape, bool)
    return _with_nulls(data, numpy.stack([getattr(part, "nulls", none) for part in parts], 1))


def _read_pandas_frame(label: str, frame: Any) -> Any:
    """Column by column only if need be, since pandas is slow to hand out each."""
    numpy = _numpy()
    column_types = numpy.asarray(frame.dtypes).tolist()
    dtypes = set(column_types)
    if all(isinstance(each, numpy.dtype) for each in dtypes):
        if len(dtypes) == 1:
            return numpy.asarray(frame)
        if all(each.kind in "iuf" for each in dtypes):
            array = numpy.asarray(frame)
            if _may_be_rounded(array):
                for dtype in (each for each in dtypes if each.kind != "f"):
                    integers = frame.iloc[:, [each == dtype for each in column_types]]
                    _refuse_mixing(label, [numpy.asarray(integers)], array.dtype)
            return array
    return _read_table(label, frame, (column for _, column in frame.items()))


def _read_pandas(label: str, value: Any) -> Any:
    if _has(value, "columns"):
        return _read_pandas_frame(label, value)
    if isinstance(value.dtype, _numpy().dtype):
        return _numpy().asarray(value)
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
    if is_sequence(type(value)):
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
