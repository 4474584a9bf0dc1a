"""The labels of a grouped call, from any array or container, and the count of its groups."""

import importlib
from typing import Any

from . import _built_in, _containers, _core, _general, _labels, _masked, _operands
from ._hosts import host_of
from ._slicing import Slicing, integer
from ._table import Row

_NO_GROUP = -1


def opened(label: str, labels: Any) -> Any:
    """A container's labels as a plain array. As in pandas, a missing one belongs to no group."""
    numpy = importlib.import_module("numpy")
    contents, missing = _containers.read(label, labels), False
    if isinstance(contents, _containers.Nullable):
        contents, missing = contents.data, contents.nulls
    if _masked.is_masked(contents):
        contents, missing = contents.data, contents.mask | missing
    if not isinstance(contents, numpy.ndarray):
        return contents
    if _containers.is_sequence(type(labels)) and contents.size == 0:
        return contents.astype("int64")  # NumPy takes an empty list for floats.
    if contents.dtype.kind in "iu" and numpy.any(missing):
        return numpy.where(missing, _NO_GROUP, contents.astype("int64"))
    return contents


def _refuse_names(label: str, labels: Any) -> None:
    """The usual refusal of strings or dates lists every type of number, but only integers serve."""
    if _general.is_instance(labels, "numpy", "ndarray") and labels.dtype.kind not in "iu":
        raise TypeError(
            f"{label} has type {labels.dtype}; wanted integers, such as a Categorical's codes"
        )


def _highest_plus_one(label: str, labels: Any) -> int:
    """0 for labels that the library is about to refuse."""
    dtype = _core.dtype_of(_general.export(label, labels, host_of(labels).stream(labels))) or ""
    if "int" not in dtype:
        return 0

    def reduced(op: str, **options: Any) -> int:
        found = _built_in.op(op)(labels, **options)
        return int(found if hasattr(found, "__int__") else host_of(found).to_numpy(found))

    if dtype.startswith("int"):
        return reduced("max", initial=_NO_GROUP) + 1
    highest = reduced("max", initial=0)
    is_empty = highest == 0 and reduced("all")  # Any label would be 0, and so false.
    return 0 if is_empty else highest + 1


def beside(label: str, x: Any, labels: Any) -> Any:
    """As PyTorch does with an index, labels on the CPU are copied to the input's GPU."""
    if host_of(x).stream(x) is None or host_of(labels).stream(labels) is not None:
        return labels
    _general.export(label, labels, None)  # It names what is wrong with them.
    numpy = importlib.import_module("numpy")
    on_cpu = numpy.asarray(host_of(labels).to_numpy(labels))
    return host_of(x).from_numpy(x, on_cpu.astype(on_cpu.dtype.newbyteorder("="), order="C"))


def slicing_of(row: Row, x: Any, labels: Any, count: Any, axis: Any, min_count: int) -> Slicing:
    """`x` is as the caller gave it."""
    op = row["name"]
    label, axis = f"{op}: labels", integer(op, "axis", axis)
    if not hasattr(labels, "__dlpack__") and _general.is_plain(labels):
        raise TypeError(f"{label} is a {type(labels).__name__}; wanted a vector of integers")
    if _operands.is_dask_array(labels):
        if count is None:
            raise TypeError(f"{label} is a lazy Array, whose highest is not known; wanted count")
        return Slicing("grouped", axis, min_count, labels, integer(op, "count", count))
    if _operands.is_container(labels):
        _labels.require_same_index(op, x, labels, axis)
        labels = opened(label, labels)
    _refuse_names(label, labels)
    count = integer(op, "count", _highest_plus_one(label, labels) if count is None else count)
    return Slicing("grouped", axis, min_count, beside(label, x, labels), count)
