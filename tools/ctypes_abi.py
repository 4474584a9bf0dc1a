"""include/samebits/samebits.h for ctypes, shared by the tests and the peer benchmark.

It needs only the standard library, and loads any number of builds into one process. A struct that
the library owns ends at the last field that is read here. A DLDataType travels as its four bytes.
"""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from functools import cached_property
from os import PathLike
from typing import Any

OK, ERROR_VALUE, ERROR_MEMORY = 0, 2, 5  # SamebitsStatus
INT, FLOAT, DTYPE, TENSOR = 1, 3, 5, 7  # SamebitsValueType
CPU, CUDA = 1, 2  # DLDeviceType
MAX_RANK = 64


def struct(name: str, /, **fields: Any) -> Any:
    return type(name, (ctypes.Structure,), {"_fields_": list(fields.items())})


Dtype = struct("Dtype", size=c_size_t, name=c_char_p, dlpack=c_int32)
Backend = struct(
    "Backend", size=c_size_t, name=c_char_p, device=c_char_p, detail=c_char_p, device_count=c_int32
)
Op = struct("Op")
Option = struct(
    "Option", size=c_size_t, name=c_char_p, summary=c_char_p, kind=c_int32, default_value=c_char_p
)
Row = struct(
    "Row",
    size=c_size_t,
    name=c_char_p,
    summary=c_char_p,
    input_count=c_int32,
    option_count=c_int32,
    output_count=c_int32,
    inputs=c_void_p,
    options=POINTER(POINTER(Option)),
)
DLTensor = struct(
    "DLTensor",
    data=c_void_p,
    device=c_int32 * 2,
    ndim=c_int32,
    dtype=c_int32,
    shape=POINTER(c_int64),
    strides=POINTER(c_int64),
    byte_offset=c_uint64,
)
Value = struct("Value", type=c_int32, reserved=c_int32, payload=c_int64)
Context = struct(
    "Context",
    size=c_size_t,
    stream=c_void_p,
    workspace=c_void_p,
    workspace_bytes=c_size_t,
    parallel_for=c_void_p,
    pool=c_void_p,
    isa=c_char_p,
    threads=c_int64,
)
Needs = struct(
    "Needs",
    size=c_size_t,
    workspace_bytes=c_size_t,
    dtype=c_int32,
    rank=c_int32,
    shape=c_int64 * MAX_RANK,
)


def sized(struct_type: Any, **fields: Any) -> Any:
    """A struct with its `size` filled in."""
    return struct_type(size=ctypes.sizeof(struct_type), **fields)


def plain_value(number: float | None) -> Any:
    if isinstance(number, float):
        return Value(FLOAT, 0, c_int64.from_buffer(ctypes.c_double(number)))
    return Value() if number is None else Value(INT, 0, number)


def tensor_value(tensor: Any) -> Any:
    """The caller keeps the DLTensor alive."""
    return Value(TENSOR, 0, ctypes.addressof(tensor))


class RefusedError(Exception):
    pass


class SharedLibrary:
    """One libsamebits.so, whose functions are in `c`. Loading it starts no device."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.c = ctypes.CDLL(str(path))
        self.c.samebits_last_error.restype = c_char_p
        self.c.samebits_op_find.restype = POINTER(Op)
        self.c.samebits_op_row.restype = POINTER(Row)

    def _list(self, what: str, entry: Any) -> list[Any]:
        at = self.c[f"samebits_{what}_at"]
        at.restype = POINTER(entry)
        entries: list[Any] = []
        while found := at(len(entries)):
            entries.append(found.contents)
        return entries

    @cached_property
    def dtypes(self) -> dict[str, int]:
        return {each.name.decode(): each.dlpack for each in self._list("dtype", Dtype)}

    @cached_property
    def backends(self) -> dict[str, Any]:
        return {each.name.decode(): each for each in self._list("backend", Backend)}

    @cached_property
    def rows(self) -> dict[str, Any]:
        rows = [self.c.samebits_op_row(byref(op)).contents for op in self._list("op", Op)]
        return {row.name.decode(): row for row in rows}

    def dtype_name(self, dlpack: int) -> str:
        return next(name for name, code in self.dtypes.items() if code == dlpack)

    def error(self) -> str:
        message: bytes = self.c.samebits_last_error()
        return message.decode()

    def check(self, status: int) -> None:
        if status != OK:
            raise RefusedError(self.error())

    def op(self, name: str) -> Any:
        if not (found := self.c.samebits_op_find(name.encode())):
            raise RefusedError(self.error())
        return found

    def query(self, name: str, arguments: Any) -> Any:
        """The Needs of a call with this array of Value."""
        needs = sized(Needs)
        self.check(self.c.samebits_query(self.op(name), arguments, len(arguments), byref(needs)))
        return needs

    def call(self, name: str, context: Any, arguments: Any) -> int:
        """Returns the status."""
        op, count = self.op(name), len(arguments)
        status: int = self.c.samebits_call(op, byref(context), arguments, count, None)
        return status
