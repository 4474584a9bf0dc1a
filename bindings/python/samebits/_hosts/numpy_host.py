"""NumPy arrays, and whatever numpy.asarray takes."""

import functools
import importlib
import sys
from typing import Any

from .. import _containers, _core, _dtypes
from .base import Host


class NumpyHost(Host):
    def __init__(self) -> None:
        self.numpy = importlib.import_module("numpy")
        _core.adopt_numpy(_dtypes.name_of, _dtypes.numpy_dtype)

    def _plain(self, label: str, value: Any, writable: bool) -> Any:
        if writable and not isinstance(value, self.numpy.ndarray):
            raise TypeError(f"{label} is a {type(value).__name__}; wanted an array")
        array = _containers.read(label, value)
        if isinstance(array, _containers.Nullable):
            array = _containers.exact_floats(label, array)
        if isinstance(array, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
            raise TypeError(
                f"{label} is a masked array, whose mask would be ignored; "
                "wanted a plain one, such as its filled() or compressed()"
            )
        return self.numpy.asarray(array)

    def export(self, label: str, array: Any, stream: int | None, writable: bool) -> Any:
        if type(array) is not self.numpy.ndarray:
            array = self._plain(label, array, writable)
        if _dtypes.name_of(array.dtype) not in _dtypes.NAMES:
            raise TypeError(
                f"{label} has type {array.dtype}; wanted one of {', '.join(_dtypes.NAMES)}"
            )
        # DLPack can describe neither another byte order nor a stride that splits elements.
        steps = zip(array.shape, array.strides, strict=True)
        if array.dtype.isnative and all(n < 2 or step % array.itemsize == 0 for n, step in steps):
            return array
        if writable:
            raise ValueError(
                f"{label} is byte-swapped or has strides that split its elements; "
                "wanted native byte order and strides that are multiples of the element size"
            )
        return array.astype(array.dtype.newbyteorder("="), order="C")

    def empty(self, op: str, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        return self.numpy.empty(shape, _dtypes.numpy_dtype(dtype))

    def finish(self, op: str, like: Any, output: Any) -> Any:
        return output if output.ndim else output[()]

    def to_numpy(self, words: Any) -> Any:
        return words

    def from_numpy(self, like: Any, words: Any) -> Any:
        return words


@functools.cache
def numpy_host() -> NumpyHost:
    return NumpyHost()
