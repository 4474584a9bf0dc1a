"""Reductions, functions and matrix products with the same bits on every device.

They take NumPy, PyTorch, CuPy and JAX arrays. Each name in ops() is a function of this package, and
describe() says what it returns.
"""

from . import _core, _functions
from ._constants import fold
from ._plugins import load_plugin
from ._preload import preload
from ._sliced_calls import cumsum, grouped, nancumsum, rolling, running
from ._states import State, finish, merge, partial
from ._table import describe, devices, include_path, library_path, ops

__version__ = _core.VERSION
__all__ = [
    "State",
    "cumsum",
    "describe",
    "devices",
    "finish",
    "fold",
    "grouped",
    "include_path",
    "library_path",
    "load_plugin",
    "merge",
    "nancumsum",
    "ops",
    "partial",
    "preload",
    "rolling",
    "running",
]

_functions.define_all()
__getattr__ = _functions.find
