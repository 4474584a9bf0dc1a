"""The package's function for each op."""

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

from . import _c_function, _core, _routes, _signature
from ._lacking import no_attribute
from ._table import ARRAY_KINDS, KeyedRow, key_of, row_of

# The names that plugins have never been able to take. An op may take any newer name of the package,
# such as `preload`, since a plugin that is older than that name must go on working.
_RESERVED_NAMES = (
    *("audit", "distributed", "jax", "onnx", "torch", "tvm"),
    *("describe", "devices", "include_path", "library_path", "load_plugin", "ops"),
    *("finish", "fold", "merge", "partial"),
)

_keys_by_name: dict[str, str] = {}  # of the functions that the package has
_lock = threading.RLock()


@functools.cache
def _make(key: str, name: str) -> Callable[..., Any]:
    row = row_of(key)
    count = len(row["inputs"])
    arrays = [
        slot for slot, each in enumerate(row["options"], count) if each["kind"] in ARRAY_KINDS
    ]
    otherwise = functools.partial(_routes.call, row, [*range(count), *arrays])
    return _c_function.make(row, name, otherwise)


def define_all() -> None:
    """Gives the package a function for each op that is new, or that has taken another's name."""
    package = vars(sys.modules["samebits"])
    with _lock:
        ops = _core.op_names()
        for op, name in zip(ops, _signature.python_names(ops, _RESERVED_NAMES), strict=True):
            key = key_of(op)
            if name not in package or _keys_by_name.get(name) != key:
                package[name], _keys_by_name[name] = _make(key, name), key
                if name not in package["__all__"]:
                    package["__all__"].append(name)


def function_of(row: KeyedRow) -> Callable[..., Any]:
    """Also for a built-in op whose name a plugin has taken."""
    return _make(row["key"], _signature.python_names([row["name"]], _RESERVED_NAMES)[0])


def find(name: str) -> Callable[..., Any]:
    """The package's __getattr__, which finds an op that was registered from C."""
    if name not in _signature.python_names(_core.op_names(), _RESERVED_NAMES):
        raise no_attribute("module 'samebits'", name)
    define_all()
    function: Callable[..., Any] = vars(sys.modules["samebits"])[name]
    return function
