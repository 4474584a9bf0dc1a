"""Nulls among integers. An op that skips NaN skips them in their own type; others meet NaN."""

import functools
import importlib
import operator
from typing import Any

from . import _containers, _core, _dtypes, _formats, _general, _masked
from ._containers import Nullable
from ._table import InputRule, KeyedRow, Row, chooses_dtype, option_values

# The NaN rules by which a slice's first NaN decides its result, and those of the ops that count.
_DECIDED_BY_NAN = ("propagate", "first")
_COUNTING = ("true", "count")


def _type_of(label: str, array: Any) -> str | None:
    try:
        return _dtypes.name_of(array.dtype)
    except (AttributeError, TypeError):  # Only DLPack tells.
        return _core.dtype_of(_general.export(label, array, None))


def _type_of_out(row: Row, out: Any) -> str | None:
    first = out[0] if isinstance(out, tuple) and out else out
    is_array = hasattr(first, "dtype") or hasattr(first, "__dlpack__")
    return _type_of(f"{row['name']}: out", first) if is_array else None


def float_type(row: Row, inputs: list[Any], out: Any) -> Any:
    """The NumPy type in which a column is read if its nulls must be NaN.

    That is float64, unless the column has to share the float type of another input or of `out`.
    """
    types = [
        _type_of(f"{row['name']}: {rule['name']}", each)
        for rule, each in zip(row["input_rules"], inputs, strict=True)
        if rule["type_rule"] == "shared"
        and not (isinstance(each, Nullable) or _general.is_plain(each))
    ]
    if row["output_type"] == "input":
        types.append(_type_of_out(row, out))
    floats = (each for each in types if each and _formats.is_float(each))
    return _dtypes.numpy_dtype(next(floats, "float64"))


def needs_floats(
    row: KeyedRow, inputs: list[Any], initial: Any, dtype: str | None, out: Any
) -> bool:
    """Whether `initial` or `out` keeps an op that skips nulls from working in their own type."""
    if row["nan"] != "skip":
        return False
    dtype = dtype or _type_of_out(row, out)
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


def _for_slices(
    row: Row, name: str, x: Nullable, options: dict[str, Any], is_chunk: bool, floats: Any
) -> Any:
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
    rounded = _containers.rounded_by(floats, x.data)
    # Beside a second input, a null may not decide its slice: that input's mask may leave it out.
    if rule in _DECIDED_BY_NAN and len(row["inputs"]) == 1 and rounded.any():
        rounded &= ~_decided_elsewhere(x, options)
    _containers.refuse_rounding(label, x, rounded, floats)
    return _containers.with_nans(x, floats)


def for_reduction(
    row: Row,
    inputs: list[Any],
    options: dict[str, Any],
    *,
    is_chunk: bool,
    in_floats: bool = False,
    floats: Any = "float64",
) -> list[Any]:
    """For each Nullable, the plain or masked array on which the op gives what it should.

    `in_floats` is from needs_floats, and `floats` from float_type.
    """

    def as_array(name: str, x: Nullable) -> Any:
        if in_floats:
            return _containers.exact_floats(f"{row['name']}: {name}", x, floats)
        return _for_slices(row, name, x, options, is_chunk, floats)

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


def for_elements(row: Row, operands: list[Any], *, in_floats: bool, floats: Any) -> list[Any]:
    """As for_reduction, for an op that is no reduction. At least one operand is a Nullable."""
    dtype = next(each.data.dtype for each in operands if isinstance(each, Nullable))
    if not in_floats and (skipped := _skipped(row, operands, dtype)) is not None:
        return skipped

    def as_floats(rule: InputRule, each: Any) -> Any:
        if not isinstance(each, Nullable):
            if rule["type_rule"] != "shared" or not _has_type(each, dtype):
                return each
            each = Nullable(each, False)  # It shares the column's type, and so must follow it.
        return _containers.exact_floats(f"{row['name']}: {rule['name']}", each, floats)

    return list(map(as_floats, row["input_rules"], operands))
