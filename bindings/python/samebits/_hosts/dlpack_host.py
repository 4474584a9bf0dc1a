"""Arrays of any other DLPack producer."""

from typing import Any

from .. import _core
from .base import LEGACY_DEFAULT_STREAM, Host, is_on_gpu, to_capsule
from .numpy_host import numpy_host


class DlpackHost(Host):
    """Results come from the producer's array API namespace, or without one from NumPy."""

    def stream(self, like: Any) -> int | None:
        return LEGACY_DEFAULT_STREAM if is_on_gpu(like) else None

    def follows(self, array: Any, stream: int) -> bool:
        """DLPack does not say which stream the producer works on."""
        return not is_on_gpu(array)

    def export(self, label: str, array: Any, stream: int | None, writable: bool) -> Any:
        return to_capsule(array, stream)

    def empty(self, op: str, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        if hasattr(like, "__array_namespace__"):
            namespace = like.__array_namespace__()
            if not hasattr(namespace, dtype):
                raise TypeError(f"{op}: the result has type {dtype}, which the input's host lacks")
            return namespace.empty(shape, dtype=getattr(namespace, dtype), device=like.device)
        if self.stream(like) is not None:
            raise TypeError(f"{op}: a {type(like).__name__} cannot allocate a result; wanted out")
        return numpy_host().empty(op, like, shape, dtype)

    def export_new(self, op: str, output: Any, stream: int | None) -> Any:
        return output if _is_numpy(output) else super().export_new(op, output, stream)

    def finish(self, op: str, like: Any, output: Any) -> Any:
        return numpy_host().finish(op, like, output) if _is_numpy(output) else output

    def to_numpy(self, words: Any) -> Any:
        copying = {"device": "cpu"} if is_on_gpu(words) else {}
        return numpy_host().numpy.from_dlpack(words, **copying)

    def from_numpy(self, like: Any, words: Any) -> Any:
        if not hasattr(like, "__array_namespace__"):
            raise TypeError(
                f"samebits: a state or labels cannot be copied to a {type(like).__name__}; "
                "wanted all arguments on one device"
            )
        return like.__array_namespace__().asarray(words, device=like.device)


class ExchangeHost(DlpackHost):
    """A producer with the C exchange API, which also gives its stream and its allocator."""

    def stream(self, like: Any) -> int | None:
        return _core.exchange_stream(like)

    def follows(self, array: Any, stream: int) -> bool:
        return Host.follows(self, array, stream)

    def export(self, label: str, array: Any, stream: int | None, writable: bool) -> Any:
        return array if self.stream(array) in (None, stream) else to_capsule(array, stream)

    def empty(self, op: str, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        try:
            return _core.exchange_empty(like, shape, dtype)
        except BufferError:
            return super().empty(op, like, shape, dtype)


def _is_numpy(array: Any) -> bool:
    return type(array).__module__ == "numpy" and type(array) is numpy_host().numpy.ndarray
