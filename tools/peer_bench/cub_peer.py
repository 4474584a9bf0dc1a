"""CUB as a peer, through cub_peer.cu, with its output and workspace allocated beforehand."""

import ctypes
from typing import Any

from frameworks import torch
from inputs import view
from matrix import INTEGERS, Cell
from native import cuda_library, repeat
from peers import Call, Peer


class Rows(ctypes.Structure):
    _fields_ = (
        ("input", ctypes.c_void_p),
        ("output", ctypes.c_void_p),
        ("workspace", ctypes.c_void_p),
        ("workspace_bytes", ctypes.c_size_t),
        ("count", ctypes.c_int),
        ("length", ctypes.c_int),
    )


def cub_version(library: ctypes.CDLL) -> str:
    number = library.cub_version()
    return f"{number // 100000}.{number // 100 % 1000}.{number % 100}"


class Cub(Peer):
    name = "CUB"
    loops_in_c = True

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.version = cub_version(cuda_library())

    def calls(self, cell: Cell, memories: list[Any]) -> list[Call]:
        x = view(memories[0], cell.shape)
        function: Any = getattr(cuda_library(), f"cub_{cell.op}_{cell.dtype}", None)
        is_rows = x.is_contiguous() and cell.shape.axes == (x.ndim - 1,)
        if not function or not is_rows or cell.shape.mask:
            return []
        count = cell.shape.size // cell.shape.slice_length
        gives_int64 = cell.op == "argmax" or (cell.op == "sum" and cell.dtype in INTEGERS)
        output = x.new_empty(count + 1, dtype=torch.int64 if gives_int64 else x.dtype)[:count]
        rows = Rows(x.data_ptr(), output.data_ptr(), None, 0, count, cell.shape.slice_length)
        pointer = ctypes.byref(rows)
        function(pointer)
        workspace = x.new_empty(max(rows.workspace_bytes, 1), dtype=torch.uint8)
        rows.workspace = workspace.data_ptr()

        def call(count: int = 1, _kept_alive: Any = workspace) -> Any:
            if error := repeat(function, pointer, count):
                raise RuntimeError(f"CUDA error {error}")
            return output

        return [call]
