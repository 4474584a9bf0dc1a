"""The way in for a call that the extension declines. It picks a path by the arrays' types."""

from typing import Any

from . import _dask, _general, _masked, _operands
from ._table import KeyedRow


def call(
    row: KeyedRow, array_slots: list[int], arguments: list[Any], dtype: str | None, out: Any
) -> Any:
    """As _general.call, on any arguments. `array_slots` are those that take an array."""
    for slot in array_slots:
        if _operands.is_container(arguments[slot]):
            break
    else:
        return _general.call(row, arguments, dtype, out)
    arguments = _operands.unpack_call(row, arguments, dtype, out)
    if any(map(_operands.is_dask_array, arguments)):
        return _dask.call(row, arguments, dtype, out)
    return _masked.call(row, arguments, dtype, out)
