"""What the library says of a call before it runs: the result's shape and type, or a refusal."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core, _dtypes
from .._hosts.numpy_host import numpy_host
from .._slicing import Slicing
from .._table import ARRAY_KINDS, KeyedRow


def _stand_in(label: str, array: Any) -> Any:
    """The same shape and type in one element of memory."""
    if not all(isinstance(extent, int | np.integer) for extent in array.shape):
        raise TypeError(f"{label} has the symbolic shape {array.shape}; wanted constant extents")
    view = np.broadcast_to(np.zeros((), array.dtype), array.shape)
    return numpy_host().export(label, view, None, False)


def packed(op: str, slicing: Slicing) -> Any:
    """The option `axis` of a query. The labels may be abstract."""
    labels = slicing.labels
    return slicing.packed(None if labels is None else _stand_in(f"{op}: labels", labels))


def query(
    row: KeyedRow, operands: Sequence[Any], options: Mapping[str, Any], dtype: str | None
) -> tuple[tuple[int, ...], str]:
    """The operands, which may be abstract, and the options are as the XLA handler takes them."""
    op, rest = row["name"], list(operands)
    values = [_stand_in(f"{op}: {name}", rest.pop(0)) for name in row["inputs"]]
    for option in row["options"]:
        value = options.get(option["name"])
        if option["kind"] in ARRAY_KINDS:
            is_given = rest and value is not False
            value = _stand_in(f"{op}: {option['name']}", rest.pop(0)) if is_given else None
        values.append(value)
    shape, result_dtype, _ = _core.query(row["key"], tuple(values), dtype)
    return shape, result_dtype


def constant(label: str, number: Any, dtype: Any) -> Any:
    """A plain number or its text as an array of rank 0, rounded once by the library."""
    name = _dtypes.name_of(dtype)
    try:
        _, (bits, _) = _core.fold("maximum", name, (number, number), (None, None), None)
    except (TypeError, ValueError) as error:
        raise type(error)(str(error).replace("maximum: value 1", label)) from None
    return np.array(bits, f"u{np.dtype(dtype).itemsize}").view(dtype)
