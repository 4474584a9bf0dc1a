"""CuPy arrays."""

import sys
from typing import Any

from .. import _core, _dtypes
from .base import LEGACY_DEFAULT_STREAM, Host
from .numpy_host import numpy_host

_NO_ORDERING = -1


class CupyHost(Host):
    def __init__(self) -> None:
        self.cupy = cupy = sys.modules["cupy"]
        if not cupy.cuda.runtime.is_hip:  # C takes every array to be in CUDA's memory.
            numpy_host()
            _core.adopt_cupy(
                cupy.ndarray, cupy.cuda.runtime.getDevice, cupy.cuda.get_current_stream
            )

    def stream(self, like: Any) -> int | None:
        return int(self.cupy.cuda.get_current_stream(like.device.id).ptr)

    def export(self, label: str, array: Any, stream: int | None, writable: bool) -> Any:
        size = array.itemsize
        if any(n > 1 and step % size for n, step in zip(array.shape, array.strides, strict=True)):
            raise ValueError(f"{label} has strides {array.strides}; wanted multiples of {size}")
        waiting = _NO_ORDERING if stream == self.stream(array) else stream or LEGACY_DEFAULT_STREAM
        # Some releases export a negative stride as a huge positive one.
        return array.__dlpack__(stream=waiting), tuple(step // size for step in array.strides)

    def empty(self, op: str, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        with like.device:
            return self.cupy.empty(shape, _dtypes.numpy_dtype(dtype))

    def workspace(self, like: Any, size: int) -> tuple[Any, int]:
        with like.device:
            memory = self.cupy.cuda.alloc(size)
        return memory, memory.ptr

    def to_numpy(self, words: Any) -> Any:
        with words.device:
            return words.get()

    def from_numpy(self, like: Any, words: Any) -> Any:
        with like.device:
            return self.cupy.asarray(words)
