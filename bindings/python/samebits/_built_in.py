"""The built-in ops on plain arrays, for the package's own use. A plugin cannot replace them."""

import functools
from collections.abc import Callable
from typing import Any

from . import _c_function, _general
from ._table import built_in_key, row_of


@functools.cache
def op(name: str) -> Callable[..., Any]:
    """As the public function, but it takes no masked array, container or Dask array."""
    row = row_of(built_in_key(name))
    return _c_function.make(row, name, functools.partial(_general.call, row))
