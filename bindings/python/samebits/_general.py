"""A call on any mix of arguments, for whatever the extension declines."""

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from . import _core, _dtypes, _formats
from ._hosts import host_of
from ._hosts.waiting import wait_for
from ._slicing import Slicing
from ._table import BOUND_ROLES, KeyedRow, Option, Row, chooses_dtype, option_values

_Result = TypeVar("_Result")


def is_instance(value: Any, module: str, name: str) -> bool:
    """Nothing is an instance of a class that has not been imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_plain(value: Any) -> bool:
    return (
        value is None
        or isinstance(value, int | float | str)
        or is_instance(value, "numpy", "generic")
        or is_instance(value, "decimal", "Decimal")
    )


def plain(label: str, value: Any) -> Any:
    """The same value as None, a bool, an int, a float or a str."""
    if is_instance(value, "numpy", "generic"):
        # Not item(), which gives 0 for a subnormal under flush-to-zero, and an int for a date.
        if (dtype := _dtypes.name_of(value.dtype)) in _dtypes.NAMES:
            return _formats.decode(dtype, int.from_bytes(value.tobytes(), sys.byteorder))
    elif is_instance(value, "decimal", "Decimal"):
        return str(value)
    if isinstance(value, float):
        return float(value)
    if value is None or isinstance(value, int | str):
        return value
    raise TypeError(f"{label} is a {type(value).__name__}; wanted a bool, an int or a float")


def flag(label: str, value: Any) -> bool:
    """For a flag that the library does not read itself. It takes what those do."""
    value = plain(label, value)
    if not isinstance(value, int | None):
        raise TypeError(f"{label} is a {type(value).__name__}; wanted a bool")
    if value not in (None, 0, 1):
        raise ValueError(f"{label} is {value}; wanted a bool, 0 or 1")
    return bool(value)


def _claim_to_lead(value: Any) -> tuple[bool, ...]:
    """The first input with the best claim gives the result its array type and device.

    Among plain values alone, it is taken as an array of rank 0.
    """
    return (
        not is_plain(value),
        getattr(value, "ndim", 0) != 0,  # Rank 0 may be a number on the CPU, beside a GPU's array.
        hasattr(value, "dtype"),
        isinstance(value, float),
    )


def _not_shared(label: str, error: BufferError) -> TypeError:
    return TypeError(f"{label} cannot be shared through DLPack: {error}")


def export(label: str, array: Any, stream: int | None, *, writable: bool = False) -> Any:
    try:
        return host_of(array).export(label, array, stream, writable)
    except BufferError as error:
        raise _not_shared(label, error) from error


def _export_slicing(op: str, slicing: Slicing, stream: int | None) -> Any:
    if slicing.array is None:
        return slicing.packed(None)
    label = f"{op}: {'start' if slicing.labels is None else 'labels'}"
    return slicing.packed(export(label, slicing.array, stream))


def _export_option(op: str, option: Option, value: Any, stream: int | None) -> Any:
    label, kind = f"{op}: {option['name']}", option["kind"]
    if kind == "axes":
        return _export_slicing(op, value, stream) if type(value) is Slicing else value
    if kind == "mask":
        return None if value is True else export(label, value, stream)
    if kind == "tensor":
        return export(label, value, stream)
    if kind == "flag" or is_plain(value):
        return plain(label, value)
    return export(label, value, None)


def export_options(row: Row, values: list[Any], stream: int | None) -> list[Any]:
    return [
        None if value is None else _export_option(row["name"], option, value, stream)
        for option, value in zip(row["options"], values, strict=True)
    ]


def export_inputs(row: Row, inputs: list[Any]) -> tuple[Any, int | None, list[Any]]:
    """Gives the leading input, its stream, and the inputs as _core takes them."""
    count, rules, values = len(inputs), row["input_rules"], []
    lead = max(range(count), key=lambda i: _claim_to_lead(inputs[i])) if count > 1 else 0
    like = inputs[lead]
    stream = host_of(like).stream(like)
    for i, (rule, value) in enumerate(zip(rules, inputs, strict=True)):
        label = f"{row['name']}: {rule['name']}"
        is_number = i != lead and rule["type_rule"] == "shared" and is_plain(value)
        values.append(plain(label, value) if is_number else export(label, value, stream))
    for i, rule in enumerate(rules):
        is_unbounded = values[i] is None and rule["role"] in BOUND_ROLES
        if is_unbounded and (dtype := _core.dtype_of(values[lead])):
            values[i] = _formats.limits(dtype)[BOUND_ROLES.index(rule["role"])]
    return like, stream, values


def _export_arguments(row: Row, arguments: list[Any]) -> tuple[Any, int | None, tuple[Any, ...]]:
    """The same for the inputs and options."""
    count = len(row["inputs"])
    like, stream, inputs = export_inputs(row, arguments[:count])
    return like, stream, (*inputs, *export_options(row, arguments[count:], stream))


def allocate(
    op: str, like: Any, stream: int | None, shape: tuple[int, ...], dtype: str
) -> tuple[Any, Any]:
    """A new array beside `like`, and its export."""
    host = host_of(like)
    output = host.empty(op, like, shape, dtype)
    try:
        return output, host.export_new(op, output, stream)
    except BufferError as error:
        raise _not_shared(f"{op}: the result", error) from error


def new_outputs(
    row: Row, like: Any, stream: int | None, shape: tuple[int, ...], dtype: str
) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The arrays, and their exports."""
    pairs = [allocate(row["name"], like, stream, shape, dtype) for _ in range(row["output_count"])]
    outputs, targets = zip(*pairs, strict=True)
    return outputs, targets


def given_outputs(
    row: Row, out: Any, stream: int | None
) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The same for the caller's `out`."""
    op, outputs = row["name"], out if isinstance(out, tuple) else (out,)
    if len(outputs) != row["output_count"]:
        given = f"a tuple of {len(out)}" if isinstance(out, tuple) else f"a {type(out).__name__}"
        raise TypeError(f"{op}: out is {given}; wanted a tuple of {row['output_count']}")
    return outputs, tuple(export(f"{op}: out", each, stream, writable=True) for each in outputs)


def after_launch(like: Any, stream: int | None, others: Iterable[Any]) -> None:
    """Waits for the stream if the framework of `like`, or of an array among `others`, would not.

    Its next work might else read a result too early, or change an input that is still being read.
    """
    if stream is None:
        return
    arrays = (each.array if type(each) is Slicing else each for each in others)
    foreign = [a for a in arrays if type(a) is not type(like) and hasattr(a, "__dlpack__")]
    if not all(host_of(array).follows(array, stream) for array in (like, *foreign)):
        wait_for(stream, like.__dlpack_device__()[1])


def launch(
    run: Callable[[int, int, int], _Result],
    like: Any,
    stream: int | None,
    size: int,
    others: Iterable[Any],
) -> _Result:
    """`run` takes a stream, and the address and size of a workspace. `others` are its arguments."""
    # `memory` keeps the workspace until the work is on the stream.
    memory, address = host_of(like).workspace(like, size) if size else (None, 0)
    result = run(stream or 0, address, size if address else 0)
    del memory
    after_launch(like, stream, others)
    return result


def deliver(op: str, like: Any, outputs: tuple[Any, ...], *, are_new: bool) -> Any:
    """What the caller gets for filled outputs."""
    if are_new:
        outputs = tuple(host_of(like).finish(op, like, output) for output in outputs)
    else:
        for output in outputs:
            host_of(output).mark_written(output)
    return outputs[0] if len(outputs) == 1 else outputs


def result_dtype(row: KeyedRow, arguments: list[Any], dtype: str | None) -> str:
    """Refuses what `call` would refuse, and reads no input."""
    return _core.query(row["key"], _export_arguments(row, arguments)[2], dtype)[1]


def common_rank(row: KeyedRow, inputs: list[Any], axis: Any) -> int:
    """Of a reduction's inputs once they are lined up. Refuses them if they cannot be."""
    arguments = [*inputs, *option_values(row, {"axis": axis, "keepdims": True})]
    return len(_core.query(row["key"], _export_arguments(row, arguments)[2], None)[0])


def call(row: KeyedRow, arguments: list[Any], dtype: str | None, out: Any) -> Any:
    """`arguments` are the row's inputs and options."""
    op, key = row["name"], row["key"]
    like, stream, values = _export_arguments(row, arguments)
    if out is None:
        shape, dtype, workspace_bytes = _core.query(key, values, dtype)
        outputs, targets = new_outputs(row, like, stream, shape, dtype)
    else:
        outputs, targets = given_outputs(row, out, stream)
        out_dtype = _core.dtype_of(targets[0])
        if dtype not in (None, out_dtype):
            raise TypeError(f"{op}: out has type {out_dtype}; wanted that of dtype, {dtype}")
        try:
            workspace_bytes = _core.query(key, values, out_dtype if chooses_dtype(row) else None)[2]
        except TypeError:
            if dtype is not None:
                raise
            workspace_bytes = 0  # A query blames `dtype`. The call refuses too, and names `out`.
    run = functools.partial(_core.call, key, values + targets)
    launch(run, like, stream, workspace_bytes, (*arguments, *outputs))
    return deliver(op, like, outputs, are_new=out is None)
