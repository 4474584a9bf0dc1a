"""The cells of the part "everyday": ordinary inputs that the other parts lack, by kind.

The extents here are a CPU's. On a GPU, the extent that a shape's name calls N grows to fill it.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from matrix import Cell, Form, Shape

PART = "everyday"
DATA = ("normal", "logits", "sine-of-64", "sine-of-linspace", "timestamps", "gaussian", "near-one")
GPU_ELEMENTS, GPU_MOST_STORED = 2**26, 2**30


@dataclass(frozen=True)
class Kind:
    """Its goals are the least speed of any cell over the best peer's."""

    label: str
    cpu_goal: float
    gpu_goal: float


KINDS = {
    "states": Kind("partial, beside our single call", 0.33, 0.33),
    "cancelling": Kind("sums that nearly cancel", 0.33, 0.33),
    "large-integers": Kind("large integers", 0.5, 0.5),
    "tiny-tails": Kind("float64 with tiny tails", 0.5, 0.5),
    "early": Kind("an answer known early", 0.5, 0.5),
    "transposed": Kind("elementwise, transposed or channels-last", 0.4, 0.4),
    "broadcast": Kind("elementwise, broadcast over short rows", 0.7, 0.7),
    "short-axes": Kind("short and middle axes", 0.7, 0.7),
    "views": Kind("narrow, sliding and broadcast views", 0.7, 0.7),
    "masks": Kind("masks", 0.8, 0.8),
    "logsumexp-16-bit": Kind("16-bit logsumexp", 0.8, 0.9),
    "logsumexp-wide": Kind("float32 and float64 logsumexp", 0.8, 0.7),
    "prod": Kind("prod", 0.5, 0.5),
    "tiny": Kind("a tiny call from Python", 0.8, 0.8),
}


def array(name: str, *stored: int, **fields: Any) -> Shape:
    """An elementwise op takes it as it is. A reduction takes it `over` some axes."""
    return Shape(name, stored, (1,), **fields)


def over(shape: Shape, *choices: int | tuple[int, ...] | None) -> list[Shape]:
    """A shape for each choice of the argument `axis`."""

    def reduced(axis: int | tuple[int, ...] | None) -> Shape:
        if axis is None:
            return replace(shape, name=f"{shape.name}-whole", axes=tuple(range(len(shape.extents))))
        axes = (axis,) if isinstance(axis, int) else axis
        return replace(shape, name=f"{shape.name}-axis-{'-'.join(map(str, axes))}", axes=axes)

    return list(map(reduced, choices))


def rows_of(length: int) -> list[Shape]:
    return over(array(f"Nx{length}", 500000 // length, length), 1)


SQUARE = array("Nx1024", 1024, 1024)
VECTOR = array("N", 2**20)
LOGITS = array("Nx32000", 32, 32000)
IMAGE = array("Nx1280x3", 720, 1280, 3)
BLOCKS = array("Nx8x8", 20000, 8, 8)
TWO_ROWS = array("2xN", 2, 500000, long_axis=1)
PLANES = array("3xNx512", 3, 512, 512, long_axis=1)
FEATURES = array("Nx512x7x7", 64, 512, 7, 7)
POOLED = array("Nx2x256x2x4", 256, 2, 256, 2, 4)
HEADS = array("Nx8x512", 256, 8, 512)

FORTRAN = array("fortran-720xN", 3840, 720, transposed=True)
FORTRAN_WITH_C = replace(FORTRAN, name="fortran-720xN-with-c-order", second="c-order")
CHANNELS_LAST = array("channels-last-3xNx1280", 720, 1280, 3, order=(2, 0, 1))
WITH_ROW = array("Nx16-with-row", 172800, 16, by_vector=True)
WITH_LONGER_ROW = array("Nx100-with-row", 27648, 100, by_vector=True)
WITH_COLUMN = array("Nx16-with-column", 172800, 16, second="column")

NARROW = array("first-40-of-Nx2048", 2048, 2048, columns=range(40))
ONE_COLUMN = array("first-1-of-Nx4", 500000, 4, columns=range(1))
EVERY_OTHER = array("every-other-of-Nx2048", 2048, 2048, columns=range(0, 2048, 2))
WINDOWS_OF_16 = array("windows-Nx16", 100000, window=16)
WINDOWS_OF_100 = array("windows-Nx100", 20000, window=100)
REPEATED_COLUMN = array("column-repeated-Nx1024", 2048, 1, repeats=1024)
REPEATED_ROW = array("row-repeated-1024xN", 2048, 1, repeats=1024, transposed=True)
MASKED_ROWS = replace(SQUARE, name="row-mask-Nx1024", mask="rows")
PADDED = replace(SQUARE, name="padded-Nx1024", mask="padding")

TINY = array("tiny", 4, 8, large=False)
ONE_ROW = array("one-row-of-4096", 1, 4096, large=False)

# Each row stands for every combination of its ops, types, shapes and data.
TABLE: tuple[tuple[str, str, str, list[Shape], str], ...] = (
    ("states", "var", "float64", over(SQUARE, None, 0, 1), "normal"),
    ("states", "norm", "float64", over(SQUARE, None, 1), "normal"),
    ("states", "sum var", "float32", over(SQUARE, None), "normal"),
    ("states", "logsumexp", "float32", over(LOGITS, None, 1) + over(SQUARE, 0), "logits"),
    ("states", "logsumexp", "bfloat16", over(LOGITS, 1), "logits"),
    ("cancelling", "mean", "float32 float64", over(SQUARE, None), "sine-of-64 sine-of-linspace"),
    ("cancelling", "sum", "float32 float64", over(SQUARE, 1), "sine-of-64 sine-of-linspace"),
    ("large-integers", "mean var", "int64", over(SQUARE, None, 0, 1), "timestamps"),
    ("tiny-tails", "norm", "float64", over(SQUARE, None, 0, 1), "gaussian"),
    ("tiny-tails", "var", "float64", over(SQUARE, None, 0), "gaussian"),
    ("tiny-tails", "std sum", "float64", over(SQUARE, 1), "gaussian"),
    ("early", "any all max argmax argmin", "bool", over(IMAGE, None), "normal"),
    ("transposed", "maximum clip", "float32 uint8", [FORTRAN, CHANNELS_LAST], "normal"),
    ("transposed", "maximum", "float32", [FORTRAN_WITH_C], "normal"),
    ("broadcast", "maximum", "float32 uint8", [WITH_ROW, WITH_LONGER_ROW, WITH_COLUMN], "normal"),
    ("short-axes", "sum max", "float32", over(BLOCKS, 1) + over(TWO_ROWS, 0), "normal"),
    ("short-axes", "sum max", "float32", rows_of(33) + over(POOLED, (1, 3)), "normal"),
    ("short-axes", "sum", "float32", over(FEATURES, 1, (2, 3)) + rows_of(100), "normal"),
    ("short-axes", "sum", "float32 bfloat16", over(HEADS, 1), "normal"),
    ("short-axes", "mean", "float32", over(PLANES, 0), "normal"),
    ("short-axes", "mean", "float64", over(BLOCKS, 1, (0, 2)) + over(TWO_ROWS, 0), "normal"),
    ("short-axes", "sum", "float64", rows_of(24) + rows_of(33) + rows_of(100), "normal"),
    ("short-axes", "norm", "float32 float64", rows_of(32), "normal"),
    ("views", "sum", "float32", over(NARROW, None, 0, 1) + over(EVERY_OTHER, 0), "normal"),
    ("views", "max argmax", "float32", over(NARROW, None), "normal"),
    ("views", "sum argmax", "float32", over(ONE_COLUMN, 1), "normal"),
    ("views", "sum max", "float32", over(WINDOWS_OF_16, 0) + over(WINDOWS_OF_100, None), "normal"),
    ("views", "sum", "float32", over(REPEATED_COLUMN, None, 0) + over(REPEATED_ROW, 1), "normal"),
    ("views", "maximum", "uint8", [EVERY_OTHER], "normal"),
    ("masks", "sum", "float32", over(MASKED_ROWS, None, 0, 1) + over(PADDED, 0), "normal"),
    ("masks", "sum", "float64", over(MASKED_ROWS, 0) + over(PADDED, 0), "normal"),
    ("masks", "max", "float32", over(MASKED_ROWS, 0), "normal"),
    ("masks", "mean", "float32", over(PADDED, 1), "normal"),
    ("logsumexp-16-bit", "logsumexp", "bfloat16", over(VECTOR, None) + over(LOGITS, 1), "logits"),
    ("logsumexp-16-bit", "logsumexp", "float16", over(VECTOR, None) + over(SQUARE, 0), "normal"),
    ("logsumexp-wide", "logsumexp", "float32", over(VECTOR, None) + over(LOGITS, 1), "logits"),
    ("logsumexp-wide", "logsumexp", "float64", over(VECTOR, None) + over(SQUARE, 0), "normal"),
    ("prod", "prod", "float32", rows_of(3) + over(SQUARE, 1), "near-one"),
    ("prod", "prod", "float64", rows_of(16), "near-one"),
    ("tiny", "argmax sum maximum", "float32", [TINY], "normal"),
    ("tiny", "exp rms_norm", "float32 bfloat16", [ONE_ROW], "normal"),
)
# On a GPU, these tiny float32 calls are made on CuPy's arrays too.
CUPY_OPS = ("argmax", "sum", "maximum", "exp")


def filling_a_gpu(shape: Shape) -> Shape:
    factor = min(GPU_ELEMENTS // shape.count, GPU_MOST_STORED // shape.size)
    return shape.lengthened(shape.stored[shape.long_axis] * factor) if shape.large else shape


def table_cells(on_gpu: bool) -> Iterator[Cell]:
    """All as reductions, and at a CPU's size."""
    for kind, ops, dtypes, shapes, every_data in TABLE:
        for dtype, shape, data, op in itertools.product(
            dtypes.split(), shapes, every_data.split(), ops.split()
        ):
            cell = Cell(PART, op, dtype, shape, data, kind=kind)
            if kind == "states":
                state = replace(shape, name=f"state-of-{shape.name}")
                cell = replace(cell, shape=state, is_partial=True)
            yield cell
            if on_gpu and kind == "tiny" and dtype == "float32" and op in CUPY_OPS:
                yield replace(cell, shape=replace(shape, name=f"cupy-{shape.name}"), on_cupy=True)


def everyday_cells(forms: dict[str, Form], device: str, shrink: int) -> Iterator[Cell]:
    for cell in table_cells(device == "cuda"):
        shape = filling_a_gpu(cell.shape) if device == "cuda" else cell.shape
        yield replace(cell, shape=shape.shrunk(shrink), form=forms[cell.op])


SHAPE_NAMES = list(dict.fromkeys(cell.shape.name for cell in table_cells(on_gpu=True)))
