"""Element types go by the library's names for them, which are NumPy's and ml_dtypes'."""

import functools
import importlib
from typing import Any

from . import _core

NAMES = _core.dtype_names()


@functools.lru_cache(maxsize=256)
def name_of(dtype: Any) -> str:
    """Takes a name, a torch.dtype, or anything that numpy.dtype takes."""
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and dtype in NAMES:
        return dtype
    return str(importlib.import_module("numpy").dtype(dtype).name)


def asked_name(label: str, dtype: Any) -> str:
    """As name_of, for a caller's argument."""
    try:
        return name_of(dtype)
    except (TypeError, ValueError, SyntaxError):  # NumPy parses a name with commas as Python.
        raise TypeError(f"{label} is {dtype!r}; wanted one of {', '.join(NAMES)}") from None


@functools.cache
def numpy_dtype(name: str) -> Any:
    numpy = importlib.import_module("numpy")
    if hasattr(numpy, name):
        return numpy.dtype(name)
    try:
        return numpy.dtype(getattr(importlib.import_module("ml_dtypes"), name))
    except ImportError:
        raise TypeError(f"a NumPy result of type {name} needs the package ml_dtypes") from None
