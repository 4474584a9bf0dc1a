"""Opens the containers among a call's inputs and `where`."""

import functools
import sys
from collections.abc import Mapping
from typing import Any

from . import _containers, _general, _labels, _nulls
from ._containers import Nullable
from ._hosts import host_of_type
from ._hosts.numpy_host import NumpyHost
from ._table import KeyedRow, Row, reduces, split_arguments


@functools.lru_cache(maxsize=256)
def _is_container_type(value_type: Any) -> bool:
    """Whether values of the type may have a mask, nulls or labels, or be lazy."""
    numpy = sys.modules.get("numpy")
    numbers = getattr(numpy, "generic", ()), getattr(sys.modules.get("decimal"), "Decimal", ())
    is_plain = issubclass(value_type, (type(None), int, float, str, *numbers))
    if is_plain or value_type is getattr(numpy, "ndarray", None):
        return False
    is_arrow = hasattr(value_type, "drop_null")  # Its arrays offer DLPack, which has no nulls.
    return is_arrow or isinstance(host_of_type(value_type), NumpyHost)


def is_container(value: Any) -> bool:
    value_type: type = type(value)
    return _is_container_type(value_type)


def is_dask_array(value: Any) -> bool:
    """With array.query-planning on, Dask has two classes of array."""
    return _general.is_instance(value, "dask.array", "Array") or _general.is_instance(
        value, "dask.array.core", "Array"
    )


def _read(label: str, value: Any, may_be_lazy: bool) -> Any:
    if not is_container(value) or (may_be_lazy and is_dask_array(value)):
        return value
    return _containers.read(label, value)


def read(
    row: Row, inputs: list[Any], options: Mapping[str, Any], *, may_be_lazy: bool
) -> tuple[list[Any], Any]:
    """The inputs and `where`, with each container as _containers.read gives it.

    A tensor option is only held to their labels here. Exporting it reads it, or refuses its mask.
    """
    where = options.get("where")
    tensors = (options.get(each["name"]) for each in row["options"] if each["kind"] == "tensor")
    if not any(map(is_container, (*inputs, where, *tensors))):
        return inputs, where
    op, given = row["name"], dict(zip(row["inputs"], inputs, strict=True))
    inputs = [_read(f"{op}: {name}", each, may_be_lazy) for name, each in given.items()]
    arrays = (each.data if isinstance(each, Nullable) else each for each in inputs)
    ranks = [getattr(each, "ndim", 0) for each in arrays]
    _labels.require_agreement(row, {**options, **given}, ranks, options.get("axis"))
    where = _read(f"{op}: where", where, may_be_lazy)
    if isinstance(where, Nullable):
        raise TypeError(
            f"{op}: where has nulls; wanted True or False for each, as from fillna(False) or "
            "fill_null(False)"
        )
    return inputs, where


def unpack_chunk(row: Row, inputs: list[Any], axis: Any, where: Any) -> tuple[list[Any], Any]:
    """The inputs and `where` for a state, with each container as a plain or masked NumPy array."""
    if any(map(is_container, (*inputs, where))):
        inputs, where = read(row, inputs, {"axis": axis, "where": where}, may_be_lazy=False)
        inputs = _nulls.for_reduction(row, inputs, {"axis": axis, "where": where}, is_chunk=True)
    return inputs, where


def unpack_call(row: KeyedRow, arguments: list[Any], dtype: str | None, out: Any) -> list[Any]:
    """The same for the inputs and options of a whole call. A Dask array stays as it is."""
    inputs, options = split_arguments(row, arguments)
    inputs, where = read(row, inputs, options, may_be_lazy=True)
    if where is not None:
        options["where"] = where
    if any(isinstance(each, Nullable) for each in inputs):
        in_floats = _nulls.needs_floats(row, inputs, options.get("initial"), dtype, out)
        floats = _nulls.float_type(row, inputs, out)
        if reduces(row):
            inputs = _nulls.for_reduction(
                row, inputs, options, is_chunk=False, in_floats=in_floats, floats=floats
            )
        else:
            inputs = _nulls.for_elements(row, inputs, in_floats=in_floats, floats=floats)
    return [*inputs, *options.values()]
