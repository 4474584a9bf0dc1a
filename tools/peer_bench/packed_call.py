"""Our call through the C ABI, with its outputs and workspace allocated beforehand, as CUB's are."""

import ctypes
import functools
from ctypes import byref, c_int32, c_size_t, c_void_p
from typing import Any

from ctypes_abi import TENSOR, Context, SharedLibrary, Value, plain_value, sized, struct
from frameworks import samebits, torch
from matrix import Cell, Form
from native import repeat, repeat_library, written_memory

STREAM_NON_BLOCKING, CAPTURE_RELAXED = 1, 2

# PackedCall in repeat.c.
Closure = struct(
    "Closure", function=c_void_p, op=c_void_p, context=c_void_p, arguments=c_void_p, count=c_int32
)

capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@functools.cache
def our_library() -> SharedLibrary:
    return SharedLibrary(samebits.library_path())


def workspace_bytes(op: str, operands: tuple[Any, ...]) -> int:
    """For a call with one output and no options."""
    capsules = [torch.utils.dlpack.to_dlpack(operand) for operand in operands]
    values = [Value(TENSOR, 0, capsule_pointer(capsule, b"dltensor")) for capsule in capsules]
    return int(our_library().query(op, (Value * (len(values) + 1))(*values)).workspace_bytes)


class PackedCall:
    """Calling it fills `outputs`, which it allocates unless they are given."""

    def __init__(
        self, library: SharedLibrary, cell: Cell, operands: list[Any], outputs: tuple[Any, ...] = ()
    ) -> None:
        self.library = library
        self.capsules: list[Any] = []
        axes = (cell.shape.axis,) if cell.reduces else ()
        arguments = (*operands, *cell.numbers, *axes)
        if cell.form is Form.NORMALISATION:  # Its weight and bias are options, after the axis.
            arguments = (operands[0], cell.shape.axis, *operands[1:])
        if cell.shape.mask:
            given = cell.mask_options(operands[1]) | {"axis": cell.shape.axis}
            names = [option["name"] for option in samebits.describe(cell.op)["options"]]
            arguments = (operands[0], *map(given.get, names))
        values = [self.pack(each) for each in arguments]
        output_count = library.rows[cell.op].output_count
        self.arguments = (Value * (len(values) + output_count))(*values)
        needs = library.query(cell.op, self.arguments)
        shape, dtype = needs.shape[: needs.rank], getattr(torch, library.dtype_name(needs.dtype))
        self.outputs = outputs or tuple(
            operands[0].new_zeros(shape, dtype=dtype) for _ in range(output_count)
        )
        self.arguments[len(values) :] = [self.pack(output) for output in self.outputs]
        self.workspace = operands[0].new_empty(needs.workspace_bytes, dtype=torch.uint8)
        self.context = sized(
            Context, workspace=self.workspace.data_ptr(), workspace_bytes=needs.workspace_bytes
        )
        self.closure = Closure(
            ctypes.cast(library.c.samebits_call, c_void_p),
            ctypes.cast(library.op(cell.op), c_void_p),
            ctypes.addressof(self.context),
            ctypes.addressof(self.arguments),
            len(self.arguments),
        )

    def pack(self, value: Any) -> Any:
        if value is None or isinstance(value, int | float):
            return plain_value(value)
        self.capsules.append(torch.utils.dlpack.to_dlpack(torch.as_tensor(value)))
        return Value(TENSOR, 0, capsule_pointer(self.capsules[-1], b"dltensor"))

    def __call__(self, count: int = 1) -> tuple[Any, ...]:
        self.library.check(repeat(repeat_library().call_packed, byref(self.closure), count))
        return self.outputs

    def count_memory(self) -> int:
        """The bytes that a call on the CPU uses beyond its one output."""
        function, (output,) = repeat_library().call_packed, self.outputs
        return written_memory(function, byref(self.closure), output.data_ptr(), output.nbytes)

    def count_launches(self) -> int | None:
        """The nodes of a CUDA graph that captures one call. None if the driver will not say."""
        driver = ctypes.CDLL("libcuda.so.1")
        stream, graph, nodes = c_void_p(), c_void_p(), c_size_t()
        if driver.cuStreamCreate(byref(stream), STREAM_NON_BLOCKING):
            return None
        self.context.stream = stream
        statuses = [
            driver.cuStreamBeginCapture_v2(stream, CAPTURE_RELAXED),
            repeat(repeat_library().call_packed, byref(self.closure), 1),
            driver.cuStreamEndCapture(stream, byref(graph)),
        ]
        self.context.stream = None
        if graph:
            statuses.append(driver.cuGraphGetNodes(graph, None, byref(nodes)))
            driver.cuGraphDestroy(graph)
        driver.cuStreamDestroy_v2(stream)
        return None if any(statuses) else nodes.value
