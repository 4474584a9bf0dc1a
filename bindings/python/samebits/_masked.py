"""Calls on NumPy's masked arrays, turned into calls on their data."""

import functools
import operator
import sys
from typing import Any

from . import _axes, _dtypes, _formats, _general
from ._containers import refuse_lazy
from ._table import KeyedRow, Row, keeps_slices, multiplies, reduces, row_for, split_arguments


def is_masked(value: Any) -> bool:
    return _general.is_instance(value, "numpy.ma", "MaskedArray")


def has_mask(value: Any) -> bool:
    return is_masked(value) and value.mask is not sys.modules["numpy.ma"].nomask


def is_extreme(row: Row) -> bool:
    """Whether `where` makes the op want `initial`. Every such op has one input."""
    return row["empty"] == "error" and any(each["name"] == "initial" for each in row["options"])


def data_of(inputs: list[Any]) -> list[Any]:
    return [each.data if is_masked(each) else each for each in inputs]


def _common_shape(inputs: list[Any], rank: int, axis: Any) -> tuple[int, ...]:
    """Of a reduction's inputs, which the library has found to line up at that rank."""
    numpy = sys.modules["numpy"]
    shapes = [tuple(numpy.shape(each)) for each in inputs]
    lined_up = ((*each, *[1] * _axes.axes_after(len(each), rank, axis)) for each in shapes)
    return tuple(numpy.broadcast_shapes(*lined_up))


def _require_mask(op: str, where: Any, shape: tuple[int, ...]) -> None:
    """Joining a bad `where` to a mask would fail in words that do not name it."""
    if where.dtype != bool:
        raise TypeError(f"{op}: where has type {where.dtype}; wanted bool")
    extents = zip(reversed(where.shape), reversed(shape), strict=False)
    if where.ndim > len(shape) or any(own not in (1, whole) for own, whole in extents):
        raise ValueError(
            f"{op}: where has shape {list(where.shape)}; "
            f"wanted one that broadcasts to {list(shape)}"
        )


def join_masks(row: KeyedRow, inputs: list[Any], axis: Any, where: Any) -> Any:
    """The `where` of a reduction that also leaves out each position at which an input is masked."""
    refuse_lazy(f"{row['name']}: where", where)
    masks = [each.mask for each in inputs if has_mask(each)]
    rank = masks[0].ndim
    if len(inputs) > 1:
        rank = _general.common_rank(row, data_of(inputs), axis)
        masks = [_axes.widened(mask, rank, axis) for mask in masks]
    present = ~functools.reduce(operator.or_, masks)
    if where is None:
        return present
    if _general.is_instance(where, "numpy", "ndarray"):
        _require_mask(row["name"], where, _common_shape(inputs, rank, axis))
    return present & where


def filled_slices(where: Any, shape: tuple[int, ...], axis: Any, keepdims: bool = False) -> Any:
    """Whether `where` leaves an element, for each slice."""
    numpy = sys.modules["numpy"]
    axes = None if axis is None else tuple(numpy.ravel(axis))
    return numpy.broadcast_to(where, shape).any(axes, keepdims=keepdims)


def all_masked(op: str) -> ValueError:
    return ValueError(f"{op}: a slice of x is all masked; wanted an element in it, or initial")


def without_where(op: str, name: str) -> TypeError:
    return TypeError(
        f"{op}: {name} is masked, and the op has no where to leave those elements out; "
        "wanted a plain array, such as its filled() or compressed()"
    )


def _call_broadcast(row: KeyedRow, operands: list[Any], dtype: str | None, out: Any) -> Any:
    """As in NumPy, the result is masked wherever an operand is."""
    if out is not None:
        raise TypeError(f"{row['name']}: an input is masked, and out would lose it; wanted no out")
    ma = sys.modules["numpy.ma"]
    result = ma.array(_general.call(row, data_of(operands), dtype, None))
    masks = [each.mask for each in operands if is_masked(each)]
    result.mask = functools.reduce(operator.or_, masks, ma.getmaskarray(result))
    return result if result.ndim else result[()]


def _identity(row: Row, dtype: str) -> float | str:
    laws = row["float_laws"] if _formats.is_float(dtype) else row["integer_laws"]
    lowest, highest = _formats.limits(dtype)
    if not (word := laws["identity"]):
        raise ValueError(f"{row['name']}: x is masked, and the op has no identity; wanted initial")
    return {"lowest": lowest, "highest": highest}.get(word, word)


def _call_extreme(row: KeyedRow, data: Any, options: dict[str, Any], out: Any) -> Any:
    """With `where`, the library wants `initial`. The identity serves if no slice is left empty."""
    op = row["name"]
    if not filled_slices(options["where"], data.shape, options["axis"]).all():
        raise all_masked(op)
    dtype = _dtypes.name_of(data.dtype)
    if op != "minmax":
        initial = _identity(row, dtype) if dtype in _dtypes.NAMES else None
        return _general.call(row, [data, *(options | {"initial": initial}).values()], None, out)
    # No one value is the identity of both outputs.
    if out is not None:
        raise TypeError(f"{op}: x is masked and out is given; wanted initial too, or no out")
    return tuple(_call_extreme(row_for(part), data, options, None) for part in ("min", "max"))


def _call_on_slices(row: KeyedRow, arguments: list[Any], dtype: str | None, out: Any) -> Any:
    inputs, options = split_arguments(row, arguments)
    data = data_of(inputs)
    if masked := [name for name, each in zip(row["inputs"], inputs, strict=True) if has_mask(each)]:
        if "where" not in options:
            raise without_where(row["name"], masked[0])
        options["where"] = join_masks(row, inputs, options["axis"], options["where"])
        if is_extreme(row) and options["initial"] is None and not options.get("accumulate"):
            return _call_extreme(row, data[0], options, out)
    return _general.call(row, [*data, *options.values()], dtype, out)


def call(row: KeyedRow, arguments: list[Any], dtype: str | None, out: Any) -> Any:
    """As _general.call, and the inputs may be masked. That refuses those of a product."""
    if multiplies(row) or not any(map(is_masked, arguments[: len(row["inputs"])])):
        return _general.call(row, arguments, dtype, out)
    has_slices = reduces(row) or keeps_slices(row)
    return (_call_on_slices if has_slices else _call_broadcast)(row, arguments, dtype, out)
