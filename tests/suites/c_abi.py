"""Calls the C ABI on raw bytes, on a chosen back end. A GPU's memory comes from CuPy."""

import ctypes
import importlib
import math
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "tools"))
from ctypes_abi import (
    CPU,
    CUDA,
    DTYPE,
    Context,
    DLTensor,
    RefusedError,
    SharedLibrary,
    Value,
    plain_value,
    sized,
    tensor_value,
)

__all__ = ["Call", "Library", "RefusedError", "Tensor", "option_names"]

DEFAULT_LIBRARY = Path(__file__).parents[2] / "build" / "libsamebits.so"


@dataclass
class Tensor:
    """Elements in `memory`, from byte `offset`. Strides count elements; None is row-major."""

    dtype: str
    shape: tuple[int, ...]
    memory: bytes
    strides: tuple[int, ...] | None = None
    offset: int = 0


def option_names(row: Any) -> list[str]:
    return [row.options[i].contents.name.decode() for i in range(row.option_count)]


def option_defaults(row: Any) -> dict[str, int]:
    """Of the options for which being left out is not the same as None."""
    options = (row.options[i].contents for i in range(row.option_count))
    axes = (each for each in options if each.name == b"axis" and each.default_value)
    return {each.name.decode(): int(each.default_value) for each in axes}


class Library(SharedLibrary):
    """The library that SAMEBITS_LIBRARY names, or else the one in build/."""

    def __init__(self) -> None:
        super().__init__(os.environ.get("SAMEBITS_LIBRARY", DEFAULT_LIBRARY))


class Call:
    """Packs the arguments of one call, and keeps their memory alive."""

    def __init__(self, library: Library, backend: str) -> None:
        self.library, self.backend = library, backend
        self.device = CUDA if backend == "cuda" else CPU
        self.tensors: dict[int, tuple[Any, Any]] = {}  # each DLTensor and its memory, by address

    def _tensor(self, tensor: Tensor, device: int) -> Any:
        arrays = importlib.import_module("cupy") if device == CUDA else np
        memory = arrays.array(np.frombuffer(tensor.memory, "uint8"))
        extents = ctypes.c_int64 * len(tensor.shape)
        described = DLTensor(
            memory.data.ptr if device == CUDA else memory.ctypes.data,
            (device, 0),
            len(tensor.shape),
            self.library.dtypes[tensor.dtype],
            extents(*tensor.shape),
            extents(*tensor.strides) if tensor.strides else None,
            tensor.offset,
        )
        self.tensors[ctypes.addressof(described)] = described, memory
        return tensor_value(described)

    def _option(self, name: str, value: Any) -> Any:
        if isinstance(value, list):
            value = Tensor("int64", (len(value),), np.array(value, "int64").tobytes())
        if isinstance(value, Tensor):
            return self._tensor(value, self.device if name in ("where", "weight", "bias") else CPU)
        return plain_value(value)

    def _query(self, name: str, arguments: Any) -> Any:
        return self.library.query(name, arguments)

    def _call(self, name: str, arguments: Any, output_count: int) -> bytes:
        """Returns the memory of the outputs, joined."""
        context = sized(Context, isa=self.backend.encode() if self.device == CPU else None)
        self.library.check(self.library.call(name, context, arguments))
        return b"".join(self.tensors[out.payload][1].tobytes() for out in arguments[-output_count:])

    def run(
        self,
        name: str,
        inputs: list[Tensor],
        options: dict[str, Any],
        output_type: str | None = None,
    ) -> Tensor:
        """Two outputs come stacked along a new first axis."""
        library = self.library
        row = library.c.samebits_op_row(library.op(name)).contents
        names, count = option_names(row), row.output_count
        assert set(options) <= set(names), f"{name} lacks one of {list(options)}"
        options = option_defaults(row) | options
        values = [self._tensor(each, self.device) for each in inputs]
        values += [self._option(each, options.get(each)) for each in names]
        values += [Value(DTYPE, 0, library.dtypes[output_type]) if output_type else Value()] * count
        arguments = (Value * len(values))(*values)

        needs = self._query(name, arguments)
        dtype = library.dtype_name(needs.dtype)
        shape = tuple(needs.shape[: needs.rank])
        unwritten = b"\xa5" * (math.prod(shape) * (needs.dtype >> 8 & 0xFF) // 8)
        for i in range(-count, 0):
            arguments[i] = self._tensor(Tensor(dtype, shape, unwritten), self.device)
        memory = self._call(name, arguments, count)
        return Tensor(dtype, shape if count == 1 else (count, *shape), memory)
