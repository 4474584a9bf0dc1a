"""Makes an op's function in the extension, which binds arguments and serves the common calls."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from . import _aliases, _core, _dtypes, _signature
from ._table import KeyedRow, default_of


def make(row: KeyedRow, name: str, otherwise: Callable[..., Any]) -> Callable[..., Any]:
    """`otherwise` serves the other calls. It takes a list of the inputs and options, dtype, out."""
    parameters, count = _signature.parameters(row), len(row["inputs"])
    return _core.make_function(
        row["key"],
        name,
        f"{name}{_signature.signature(row, annotated=False)}\n--\n\n{_signature.docstring(row)}",
        {sys.intern(parameter.name): parameter.slot for parameter in parameters},
        (*[None] * count, *map(default_of, row["options"])),
        sum(not parameter.default for parameter in parameters),
        tuple(parameter.slot for parameter in parameters if parameter.is_positional),
        functools.partial(_dtypes.asked_name, f"{row['name']}: dtype"),
        otherwise,
        functools.partial(_aliases.reword, aliases=_signature.aliases(row)),
    )
