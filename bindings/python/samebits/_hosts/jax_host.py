"""Concrete JAX arrays on one device."""

import sys
from typing import Any

from .. import _dtypes
from .base import Host, is_on_gpu, to_capsule
from .numpy_host import numpy_host


class JaxHost(Host):
    def __init__(self) -> None:
        self.jax = sys.modules["jax"]

    def stream(self, like: Any) -> int | None:
        """JAX hands out several streams in turn, so a call must ask only once."""
        if self._refusal(like) or not is_on_gpu(like):
            return None
        return int(like.device.get_stream_for_external_ready_events())

    def _refusal(self, array: Any) -> str:
        if isinstance(array, self.jax.core.Tracer):
            return "is traced by jit, grad or vmap; wanted a concrete array"
        if array.is_deleted():
            return "has been deleted or donated; wanted a live array"
        if len(array.sharding.device_set) > 1:
            return "is on several devices; wanted it on one"
        return ""

    def export(self, label: str, array: Any, stream: int | None, writable: bool) -> Any:
        if writable:
            raise TypeError(f"{label} is a JAX array, which is immutable; wanted a writable array")
        if refusal := self._refusal(array):
            raise TypeError(f"{label} {refusal}")
        try:
            return to_capsule(array, stream)
        except self.jax.errors.JaxRuntimeError as error:
            raise BufferError(str(error)) from error

    def _narrowed(self, dtype: Any) -> Any:
        """What JAX makes of a type: without x64, it cuts 64 bits to 32."""
        return self.jax.dtypes.canonicalize_dtype(dtype)

    def empty(self, op: str, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        wanted = _dtypes.numpy_dtype(dtype)
        if dtype == "float64" and self._narrowed(wanted) != wanted:
            raise TypeError(
                f"{op}: the result has type float64, which JAX would cut to 32 bits; "
                'wanted dtype="float32", or jax_enable_x64'
            )
        if not is_on_gpu(like):
            return numpy_host().empty(op, like, shape, dtype)
        with self.jax.enable_x64(True), self.jax.ensure_compile_time_eval():
            return self.jax.numpy.zeros(shape, wanted, device=like.device)

    def export_new(self, op: str, output: Any, stream: int | None) -> Any:
        return output if stream is None else to_capsule(output, stream)

    def follows(self, array: Any, stream: int) -> bool:
        """JAX does not know of the work, and could read the output or free the input under it."""
        return not is_on_gpu(array)

    def finish(self, op: str, like: Any, output: Any) -> Any:
        narrow = self._narrowed(output.dtype)
        if narrow != output.dtype:
            exact = numpy_host().numpy.asarray(output)
            output = exact.astype(narrow)
            if (output != exact).any():
                raise ValueError(
                    f"{op}: the result does not fit {narrow}, to which JAX would cut it; "
                    "wanted jax_enable_x64"
                )
        elif is_on_gpu(like):
            return output
        return self.jax.device_put(output, like.sharding if like.committed else None)

    def _put_whole(self, words: Any, sharding: Any) -> Any:
        """An array made under x64 keeps its 64 bits afterwards."""
        with self.jax.enable_x64(True), self.jax.ensure_compile_time_eval():
            return self.jax.device_put(words, sharding)

    def finish_state(self, like: Any, words: Any) -> Any:
        if is_on_gpu(like):
            return words
        return self._put_whole(words, like.sharding if like.committed else None)

    def to_numpy(self, words: Any) -> Any:
        return numpy_host().numpy.asarray(words)

    def from_numpy(self, like: Any, words: Any) -> Any:
        return self._put_whole(words, like.sharding)
