"""Nulls among integers. An op that skips NaN skips them in their own type; others meet NaN."""

import functools
import importlib
import operator
from typing import Any

from . import _containers, _dtypes, _formats, _general, _masked
from ._containers import Nullable
from ._table import InputRule, KeyedRow, Row, chooses_dtype, option_values

# The NaN rules by which a slice's first NaN decides its result, and those of the ops that count.
_DECIDED_BY_NAN = ("propagate", "first")
_COUNTING = ("true", "count")


def needs_floats(
    row: KeyedRow, inputs: list[Any], initial: Any, dtype: str | None, out: Any
) -> bool:
    """Whether `initial` or `out` keeps an op that skips nulls from working in their own type."""
    if row["nan"] != "skip":
        return False
    if dtype is None and hasattr(out, "dtype"):
        dtype = _dtypes.name_of(out.dtype)
    if dtype is not None and not _formats.is_float(dtype):
        return False
    if dtype is not None and not chooses_dtype(row):
        return True
    if initial is None:
        return False
    own_type = next(each.data.dtype for each in inputs if isinstance(each, Nullable))
    stand_ins = [importlib.import_module("numpy").zeros(1, own_type)] * len(inputs)
    try:  # The library knows which type it reads `initial` in, and every way to write a number.
        _general.result_dtype(row, [*stand_ins, *option_values(row, {"initial": initial})], dtype)
    except (TypeError, ValueError):
        return True
    return False


def _decided_elsewhere(x: Nullable, options: dict[str, Any]) -> Any:
    """The elements that cannot change a result, since `where` or a null in their slice says so."""
    numpy = importlib.import_module("numpy")
    where, axis = options.get("where"), options.get("axis")
    if where is None or where is True:
        where = numpy.True_
    elif type(where) is not numpy.ndarray or where.dtype != bool:
        return numpy.False_  # It is lazy, of another framework, or about to be refused.
    axes = None if axis is None else tuple(numpy.ravel(axis))
    return ~where | (x.nulls & where).any(axes, keepdims=True)


def _for_slices(row: Row, name: str, x: Nullable, options: dict[str, Any], is_chunk: bool) -> Any:
    label, rule = f"{row['name']}: {name}", row["nan"]
    if rule == "skip" and any(option["name"] == "where" for option in row["options"]):
        masked = importlib.import_module("numpy.ma").array(x.data, mask=x.nulls)
        has_start = is_chunk or options.get("initial") is not None or options.get("accumulate")
        # An extreme of nulls alone is NaN, which needs a float.
        if (
            has_start
            or not _masked.is_extreme(row)
            or _masked.filled_slices(~x.nulls, x.nulls.shape, options.get("axis")).all()
        ):
            return masked
    if rule == "true" and x.data.dtype == bool:
        raise TypeError(
            f"{label} has bools with nulls, which would count as true; "
            "wanted them filled or dropped, as by fillna or fill_null"
        )
    if rule in _COUNTING:
        return _containers.with_nans(x)
    rounded = _containers.rounded_by("float64", x.data)
    # Beside a second input, a null may not decide its slice: that input's mask may leave it out.
    if rule in _DECIDED_BY_NAN and len(row["inputs"]) == 1 and rounded.any():
        rounded &= ~_decided_elsewhere(x, options)
    _containers.refuse_rounding(label, x, rounded)
    return _containers.with_nans(x)


def for_reduction(
    row: Row, inputs: list[Any], options: dict[str, Any], *, is_chunk: bool, in_floats: bool = False
) -> list[Any]:
    """For each Nullable, the plain or masked array on which the op gives what it should."""

    def as_array(name: str, x: Nullable) -> Any:
        if in_floats:
            return _containers.exact_floats(f"{row['name']}: {name}", x)
        return _for_slices(row, name, x, options, is_chunk)

    return [
        as_array(name, each) if isinstance(each, Nullable) else each
        for name, each in zip(row["inputs"], inputs, strict=True)
    ]


def _has_type(value: Any, dtype: Any) -> bool:
    """Whether this is a NumPy array of that type, or a Nullable of one."""
    array = value.data if isinstance(value, Nullable) else value
    return isinstance(array, importlib.import_module("numpy").ndarray) and array.dtype == dtype


def _skipped(row: Row, operands: list[Any], dtype: Any) -> list[Any] | None:
    """With the op's identity for each null. None if the result or an operand needs a float."""
    numpy = importlib.import_module("numpy")
    identity = row["integer_laws"]["identity"]
    if row["nan"] != "skip" or identity not in ("lowest", "highest"):
        return None
    lowest, highest = _formats.limits(_dtypes.name_of(dtype))
    for each in operands:
        is_integer = isinstance(each, int | numpy.integer) and int(lowest) <= each <= int(highest)
        if not (is_integer or _has_type(each, dtype)):
            return None
    nulls = (each.nulls if isinstance(each, Nullable) else False for each in operands)
    if numpy.any(functools.reduce(operator.and_, nulls)):
        return None

    def filled(column: Nullable) -> Any:
        data = column.data.copy()
        numpy.asarray(data)[column.nulls] = lowest if identity == "lowest" else highest
        return data

    return [filled(each) if isinstance(each, Nullable) else each for each in operands]


def for_broadcast(row: Row, operands: list[Any], *, in_floats: bool) -> list[Any]:
    """As for_reduction, under the shape rule "broadcast". At least one operand is a Nullable."""
    dtype = next(each.data.dtype for each in operands if isinstance(each, Nullable))
    if not in_floats and (skipped := _skipped(row, operands, dtype)) is not None:
        return skipped

    def as_floats(rule: InputRule, each: Any) -> Any:
        if not isinstance(each, Nullable):
            if rule["type_rule"] != "shared" or not _has_type(each, dtype):
                return each
            each = Nullable(each, False)  # It shares the column's type, and so must follow it.
        return _containers.exact_floats(f"{row['name']}: {rule['name']}", each)

    return list(map(as_floats, row["input_rules"], operands))
