"""Writes __init__.pyi beside this file. Installing the package runs it."""

import textwrap
from pathlib import Path

from . import _table
from ._signature import docstring, signature

_HEAD = """\
from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex

from ._constants import fold as fold
from ._plugins import load_plugin as load_plugin
from ._preload import preload as preload
from ._sliced_calls import cumsum as cumsum
from ._sliced_calls import grouped as grouped
from ._sliced_calls import nancumsum as nancumsum
from ._sliced_calls import rolling as rolling
from ._sliced_calls import running as running
from ._states import State as State
from ._states import finish as finish
from ._states import merge as merge
from ._states import partial as partial
from ._table import describe as describe
from ._table import devices as devices
from ._table import include_path as include_path
from ._table import library_path as library_path
from ._table import ops as ops

__version__: str
"""


def _declaration(row: _table.Row) -> str:
    results = ", ".join(["Any"] * row["output_count"])
    returns = results if row["output_count"] == 1 else f"tuple[{results}]"
    body = textwrap.indent(f'"""{docstring(row)}\n"""', "    ")
    return f"\ndef {row['name']}{signature(row, annotated=True)} -> {returns}:\n{body}\n"


if __name__ == "__main__":
    declarations = "".join(_declaration(_table.describe(op)) for op in _table.ops())
    Path(__file__).with_name("__init__.pyi").write_text(_HEAD + declarations, encoding="utf-8")
