"""The built-in ops on plain arrays, for modules that the public functions themselves lead to."""

import functools
from typing import Any

from . import _general
from ._table import built_in_key, option_values, row_of


def _call(name: str, *arguments: Any, dtype: Any = None, out: Any = None, **options: Any) -> Any:
    row = row_of(built_in_key(name))
    count = len(row["inputs"])
    if len(arguments) > count:
        (options["axis"],) = arguments[count:]
    return _general.call(row, [*arguments[:count], *option_values(row, options)], dtype, out)


def op(name: str) -> Any:
    """It takes the inputs, then any axis, and the rest by name. A plugin cannot replace it."""
    return functools.partial(_call, name)
