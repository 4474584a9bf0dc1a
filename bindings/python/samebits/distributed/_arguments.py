"""Checks a call's op and options, and words them for comparison between ranks."""

from typing import Any

from .. import _dtypes
from .._aliases import ALIASES
from .._general import plain
from .._signature import parameters
from .._table import KeyedRow, Row, row_for

FLAGS = ("keepdims", "last")


def reduction_row(op: Any) -> KeyedRow:
    row = row_for(op)
    if row["shape_rule"] != "reduce":
        what = "elementwise" if row["shape_rule"] == "broadcast" else f"a {row['kind']}"
        raise ValueError(f"{row['name']} is {what}; wanted a reduction")
    return row


def is_index_op(row: Row) -> bool:
    return any(option["name"] == "last" for option in row["options"])


def given_options(row: Row, options: dict[str, Any], served: tuple[str, ...]) -> dict[str, Any]:
    """The options that are not at their default, under their first names, in a fixed order."""
    if not options:
        return {}
    names = [each.name for each in parameters(row) if each.name in served]
    first_names = {alias: name for name, alias in ALIASES.items()}
    given = {}
    for keyword, value in options.items():
        name = first_names.get(keyword, keyword)
        if name not in names:
            wanted = f"one of {', '.join(names)}" if names else "none"
            raise TypeError(f"{row['name']}: got the option {keyword}; wanted {wanted}")
        if value is None or (name in FLAGS and not value):
            continue
        if name in given:
            raise TypeError(f"{row['name']}: got both {name} and {ALIASES[name]}; wanted one")
        if name == "dtype":
            value = _dtypes.asked_name(f"{row['name']}: dtype", value)
        elif name != "where":
            if getattr(value, "shape", None) == ():
                value = value[()] if hasattr(value, "flags") else value.item()
            value = plain(f"{row['name']}: {name}", value)
        given[name] = value
    return dict(sorted(given.items()))


def facts(row: Row, arrays: list[Any], shape: str, options: dict[str, Any]) -> dict[str, str]:
    types = " and ".join(_dtypes.name_of(each.dtype) for each in arrays)
    found = {"the op": row["name"], "the type": types, "the shape": shape}
    return found | {name: str(value) for name, value in options.items() if name != "where"}
