"""The way in for a call that the extension declines. It opens containers, and picks a path."""

import functools
import sys
from typing import Any

from . import _containers, _dask, _general, _labels, _nulls
from ._containers import Nullable
from ._hosts import host_of_type
from ._hosts.numpy_host import NumpyHost
from ._table import Row


@functools.lru_cache(maxsize=256)
def _is_container_type(kind: Any) -> bool:
    """Whether values of the type may have a mask, nulls or labels, or be lazy."""
    numpy = sys.modules.get("numpy")
    numbers = getattr(numpy, "generic", ()), getattr(sys.modules.get("decimal"), "Decimal", ())
    is_plain = issubclass(kind, (type(None), int, float, str, *numbers))
    if is_plain or kind is getattr(numpy, "ndarray", None):
        return False
    is_arrow = hasattr(kind, "drop_null")  # Its arrays offer DLPack, which has no nulls.
    return is_arrow or isinstance(host_of_type(kind), NumpyHost)


def _is_container(value: Any) -> bool:
    kind: type = type(value)
    return _is_container_type(kind)


def _read(label: str, value: Any, may_be_lazy: bool) -> Any:
    if not _is_container(value) or (may_be_lazy and _dask.is_array(value)):
        return value
    return _containers.read(label, value)


def read(row: Row, inputs: list[Any], where: Any, *, may_be_lazy: bool) -> tuple[list[Any], Any]:
    """The inputs and `where`, with each container as _containers.read gives it."""
    op, given = row["name"], dict(zip(row["inputs"], inputs, strict=False)) | {"where": where}
    if not any(map(_is_container, given.values())):
        return inputs, where
    _labels.require_aligned(op, given)
    *inputs, where = (_read(f"{op}: {name}", each, may_be_lazy) for name, each in given.items())
    if isinstance(where, Nullable):
        raise TypeError(
            f"{op}: where has nulls; wanted True or False for each, as from fillna(False) or "
            "fill_null(False)"
        )
    return inputs, where


def unpack_chunk(row: Row, x: Any, axis: Any, where: Any) -> tuple[Any, Any]:
    """x and `where` for a state, with each container as a plain or masked NumPy array."""
    if _is_container(x) or _is_container(where):
        (x,), where = read(row, [x], where, may_be_lazy=False)
        if isinstance(x, Nullable):
            x = _nulls.for_reduction(row, x, {"axis": axis, "where": where}, is_chunk=True)
    return x, where


def call(
    row: Row, array_slots: list[int], arguments: list[Any], dtype: str | None, out: Any
) -> Any:
    """As _general.call, on any arguments. `array_slots` are those of the inputs and `where`."""
    for slot in array_slots:
        if _is_container(arguments[slot]):
            break
    else:
        return _general.call(row, arguments, dtype, out)
    count, names = len(row["inputs"]), (option["name"] for option in row["options"])
    options = dict(zip(names, arguments[count:], strict=True))
    inputs, where = read(row, arguments[:count], options.get("where"), may_be_lazy=True)
    if "where" in options:
        options["where"] = where
    if any(isinstance(each, Nullable) for each in inputs):
        if row["kind"] == "elementwise":
            inputs = _nulls.for_elementwise(row, inputs)
        else:
            inputs = [_nulls.for_reduction(row, inputs[0], options, is_chunk=False)]
    return _dask.call(row, [*inputs, *options.values()], dtype, out)
