"""What samebits.torch and samebits.jax both read from a row."""

from collections.abc import Sequence
from typing import Any

from ._table import (
    ARRAY_KINDS,
    BOUND_ROLES,
    BUILT_IN_OPS,
    SHAPE_RULES,
    KeyedRow,
    Row,
    built_in_key,
    row_of,
)


def is_known(row: Row) -> bool:
    """Whether the adapters know every word that says how to call the op."""
    return (
        row["shape_rule"] in SHAPE_RULES
        and all(rule["role"] in ("data", *BOUND_ROLES) for rule in row["input_rules"])
        and all(rule["type_rule"] in ("shared", "own") for rule in row["input_rules"])
        and all(
            option["kind"] in ("axes", "flag", "number", *ARRAY_KINDS) for option in row["options"]
        )
        and row["output_type"] in ("input", "int64", "bool", "total", "real", "single")
    )


# By name. Each is the built-in op, even if a plugin has its name.
ROWS: dict[str, KeyedRow] = {
    row["name"]: row for row in map(row_of, map(built_in_key, BUILT_IN_OPS)) if is_known(row)
}


def lined_up(shape: Sequence[Any], rank: int, axes: Sequence[int]) -> tuple[Any, ...]:
    """An input's shape at the rank of the call. With one reduced axis, a vector lies along it."""
    trailing = rank - 1 - axes[0] if len(shape) == len(axes) == 1 else 0
    return (*[1] * (rank - len(shape) - trailing), *shape, *[1] * trailing)
