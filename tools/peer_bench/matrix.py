"""Which cells there are: op, element type, shape and kind of data."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

FLOATS = ("float32", "bfloat16", "float16", "float64")
INTEGERS = ("int32", "int8")
# These get every type and shape. The rest get float32 and bfloat16 rows and columns.
MAIN_OPS = ("max", "nanmax", "argmax", "sum", "nanmean", "var", "logsumexp")
INTEGER_OPS = ("max", "argmax", "sum")
MEMORY_OPS = ("argmax", "sum", "var", "logsumexp")
BINARY_OPS = ("maximum", "minimum", "fmax", "fmin")
ELEMENTWISE_OPS = (*BINARY_OPS, "clip")
CLIP_BOUNDS, PIXEL_CLIP_BOUNDS = (-1.0, 1.0), (16, 235)
TINY_CALL_PEER = {"cpu": "NumPy", "cuda": "PyTorch"}

PARTS = {
    "peers": "beside the peers",
    "calls": "the tiny shape for the ops that lack it there, beside TINY_CALL_PEER alone",
    "scale": "beside ourselves on a tenth of the data",
    "data": "beside ourselves on normal data",
    "memory": "not timed: what a reduction on a CPU uses beyond its output",
    "functions": "functions such as exp, beside the peers, and on hard data",
    "normalisations": "softmax and the like, beside the peers, and on hard data",
    "binary-reductions": "reductions of two inputs such as vecdot, beside the peers",
    "everyday": "ordinary inputs that the other parts lack; everyday_cells.py has its cells",
    "products": "matmul beside PyTorch's, and on unusual data; product_cells.py has its cells",
    "slicings": "grouped, running and rolling; slicing_cells.py has its cells",
}
FIRST_PARTS = ("peers", "calls", "scale", "data", "memory")
# These stand apart from "peers", so that its geometric mean can be compared between versions.
LAYER_PARTS = ("functions", "normalisations")  # a model's layers, whose goals are set by PyTorch
LATER_PARTS = (*LAYER_PARTS, "binary-reductions", "everyday")
PARTS_WITH_ALL_PEERS = ("peers", *LATER_PARTS)

# In LAYER_PARTS, these have goals and hard data. float16 has neither.
LAYER_TYPES = ("float32", "bfloat16")
HARD_DATA = ("times-100", "huge", "subnormal", "half-minus-inf")
# The options of a normalisation that get a vector as long as a slice, in the row's order.
PARAMETERS = {"layer_norm": ("weight", "bias"), "rms_norm": ("weight",)}
EPS = 1e-5  # our default
BINARY_REDUCTION_TYPES = ("float32", "bfloat16", "float64")
# These get every type and shape of that part. The rest get float32 rows and columns.
MAIN_BINARY_REDUCTIONS = ("vecdot", "average")

SUMMING_OPS = ("sum", "mean", "var", "logsumexp")
OPS_BY_DATA = {
    "mean-centred": SUMMING_OPS,
    "whole-numbers": SUMMING_OPS,
    "all-zeros": (*SUMMING_OPS, "max", "argmax"),
    "90%-zeros": SUMMING_OPS,
    "half-nan": ("sum", "nanmean", "nanvar", "nanmax"),
    "mean-1e6": SUMMING_OPS,
    "sorted": ("argmax",),
    "log-normal": SUMMING_OPS,
    "exact-path": ("sum", "mean"),
}
# A product of normal data underflows, and `any` of it may stop at the first element.
USUAL_DATA = {"prod": "near-one", "nanprod": "near-one", "any": "all-zeros"}


class Form(Enum):
    """How an op is called and checked."""

    REDUCTION = auto()
    ELEMENTWISE = auto()
    FUNCTION = auto()
    BINARY_FUNCTION = auto()
    BINARY_REDUCTION = auto()
    NORMALISATION = auto()


FUNCTION_FORMS = (Form.FUNCTION, Form.BINARY_FUNCTION)


def form_of(row: Mapping[str, Any]) -> Form | None:
    """None for an op that the benchmark cannot call."""
    if row["name"] in ELEMENTWISE_OPS:
        return Form.ELEMENTWISE
    return {
        ("reduce", 1): Form.REDUCTION,
        ("reduce", 2): Form.BINARY_REDUCTION,
        ("broadcast", 1): Form.FUNCTION,
        ("broadcast", 2): Form.BINARY_FUNCTION,
        ("slices", 1): Form.NORMALISATION,
    }.get((row["shape_rule"], len(row["inputs"])))


@dataclass(frozen=True)
class Shape:
    name: str
    stored: tuple[int, ...]  # extents in memory order
    axes: tuple[int, ...]  # reduced, counted after any transposing
    large: bool = True
    transposed: bool = False
    offset: int = 0  # elements past an aligned address
    by_vector: bool = False  # the second input is one slice, which every slice of the first meets
    number: float | None = None  # the second input is this plain number
    second: str = ""  # the second input is a "column", or has the first's extents in "c-order"
    mask: str = ""  # a reduction's `where` leaves out whole "rows", or each row's "padding"
    long_axis: int = 0  # the stored axis that shrinks
    # These make a view of the stored array, before any transposing.
    order: tuple[int, ...] = ()  # the axes, permuted
    columns: range | None = None  # the only columns of a matrix that are seen
    window: int = 0  # a row for each place of a window on a vector
    repeats: int = 0  # a matrix of one column, broadcast to this many

    @property
    def extents(self) -> tuple[int, ...]:
        extents = tuple(self.stored[axis] for axis in self.order) or self.stored
        if self.window:
            extents = (extents[0] - self.window + 1, self.window)
        elif self.columns or self.repeats:
            extents = (extents[0], len(self.columns) if self.columns else self.repeats)
        return extents[::-1] if self.transposed else extents

    @property
    def size(self) -> int:
        """The elements in memory."""
        return math.prod(self.stored)

    @property
    def count(self) -> int:
        """The elements that an op sees."""
        return math.prod(self.extents)

    @property
    def slice_length(self) -> int:
        return math.prod(self.extents[axis] for axis in self.axes)

    @property
    def axis(self) -> int | tuple[int, ...] | None:
        """The axes as a user would write them."""
        if len(self.axes) == len(self.extents):
            return None
        return self.axes[0] if len(self.axes) == 1 else self.axes

    def lengthened(self, length: int) -> "Shape":
        """With this extent on its long axis."""
        before, after = self.stored[: self.long_axis], self.stored[self.long_axis + 1 :]
        return replace(self, stored=(*before, length, *after))

    def shrunk(self, divisor: int) -> "Shape":
        if not self.large:
            return self
        return self.lengthened(max(self.stored[self.long_axis] // divisor, self.window + 2))


SHAPES = (
    Shape("all", (2**28,), (0,)),
    Shape("rows", (65536, 4096), (1,)),
    Shape("columns", (65536, 4096), (0,)),
    Shape("short-rows", (2**25, 8), (1,)),
    Shape("thin-columns", (2**25, 8), (0,)),
    Shape("odd-rows", (2**28 // 1001, 1001), (1,), offset=1),
    Shape("channels", (256, 256, 64, 64), (0, 2, 3)),
    Shape("transposed", (4096, 65536), (1,), transposed=True),
    Shape("logits", (8, 131072), (1,), large=False),
    Shape("in-l2", (32, 2048), (1,), large=False),
    Shape("tiny", (4, 8), (1,), large=False),
)
ACTIVATIONS = Shape("activations", (8192, 4096), (1,))


def rows_of(length: int) -> Shape:
    """With about as many elements as ACTIVATIONS."""
    return Shape(f"rows-of-{length}", (round(ACTIVATIONS.size / length), length), (1,))


def raised_to(number: float) -> Shape:
    return replace(ACTIVATIONS, name=f"to-the-{number:g}", number=number)


# The shapes with a goal, by form. PyTorch has no short cut for a power of 2.5, as it has for 2.
LAYER_SHAPES = {
    Form.FUNCTION: (ACTIVATIONS,),
    Form.BINARY_FUNCTION: (ACTIVATIONS, raised_to(2.5)),
    Form.NORMALISATION: (ACTIVATIONS, rows_of(128), rows_of(128256)),
}
# The shapes without a goal, each with its ops.
EVERYDAY_LAYER_SHAPES = {
    Shape("transposed-activations", (8192, 4096), (1,), transposed=True): ("exp",),
    raised_to(2.0): ("pow",),
    **dict.fromkeys(map(rows_of, (10, 197, 50257)), ("softmax", "layer_norm")),
    Shape("one-row", (1, 128256), (1,), large=False): ("softmax", "layer_norm"),
    Shape("first-axis", (8192, 4096), (0,)): ("softmax",),
    Shape("middle-axis", (32, 256, 4096), (1,)): ("softmax",),
}
MATRIX_VECTOR = Shape("matrix-vector", (65536, 4096), (1,), by_vector=True)
BINARY_REDUCTION_SHAPES = (
    *(shape for shape in SHAPES if shape.name in ("all", "rows", "columns", "odd-rows")),
    MATRIX_VECTOR,
)
ALL_LAYER_SHAPES = tuple(
    dict.fromkeys(itertools.chain(*LAYER_SHAPES.values(), EVERYDAY_LAYER_SHAPES))
)
ALL_SHAPES = (*SHAPES, *ALL_LAYER_SHAPES, MATRIX_VECTOR)


@dataclass(frozen=True)
class Cell:
    part: str  # one of PARTS
    op: str
    dtype: str
    shape: Shape
    data: str
    form: Form = Form.REDUCTION
    has_goal: bool = False  # in LAYER_PARTS
    kind: str = ""  # in the part "everyday"
    is_partial: bool = False  # it makes a state, and its only peer is our single call
    on_cupy: bool = False  # we get CuPy's arrays, and its only peer is CuPy

    @property
    def name(self) -> str:
        return f"{self.op}/{self.dtype}/{self.shape.name}/{self.data}"

    @property
    def operand_shapes(self) -> tuple[Shape, ...]:
        vector = Shape("vector", (self.shape.slice_length,), (0,))
        if self.shape.by_vector:
            return self.shape, vector
        if self.shape.second == "column" or self.shape.mask == "rows":
            return self.shape, Shape("column", (self.shape.extents[0], 1), (1,))
        if self.shape.second or self.shape.mask:
            return self.shape, Shape("c-order", self.shape.extents, self.shape.axes)
        if self.op in PARAMETERS:
            return self.shape, *[vector] * len(PARAMETERS[self.op])
        has_two = self.op in BINARY_OPS or self.form in (
            Form.BINARY_REDUCTION,
            Form.BINARY_FUNCTION,
        )
        return (self.shape,) * (2 if has_two and not self.numbers else 1)

    @property
    def operand_dtypes(self) -> tuple[str, ...]:
        return (self.dtype, "bool") if self.shape.mask else (self.dtype,) * len(self.operand_shapes)

    def mask_options(self, mask: Any) -> dict[str, Any]:
        """As NumPy, JAX and we spell them."""
        return {"where": mask} | ({"initial": -math.inf} if self.op == "max" else {})

    @property
    def numbers(self) -> tuple[float, ...]:
        """The inputs that are plain numbers, which follow the arrays."""
        if self.op == "clip":
            return PIXEL_CLIP_BOUNDS if self.dtype == "uint8" else CLIP_BOUNDS
        return () if self.shape.number is None else (self.shape.number,)

    @property
    def is_beside_normal_data(self) -> bool:
        """Whether it is timed beside ourselves, and so has no peers."""
        return self.part == "data" or (self.part in LAYER_PARTS and self.data != "normal")

    @property
    def reduces(self) -> bool:
        return self.form in (Form.REDUCTION, Form.BINARY_REDUCTION)

    def shrunk(self, divisor: int) -> "Cell":
        return replace(self, shape=self.shape.shrunk(divisor))


def is_beside_peers(op: str, dtype: str, shape: str) -> bool:
    if op in MAIN_OPS:
        return dtype in FLOATS or op in INTEGER_OPS
    shapes = ("rows",) if op in ELEMENTWISE_OPS else ("rows", "columns")
    return dtype in ("float32", "bfloat16") and shape in shapes


def layer_cells(part: str, forms: dict[str, Form], divisor: int) -> Iterator[Cell]:
    dtypes, every_data = (*LAYER_TYPES, "float16"), ("normal", *HARD_DATA)
    for dtype, shape, data, op in itertools.product(dtypes, ALL_LAYER_SHAPES, every_data, forms):
        has_goal = dtype in LAYER_TYPES and shape in LAYER_SHAPES[forms[op]]
        if dtype in LAYER_TYPES:
            is_everyday = op in EVERYDAY_LAYER_SHAPES.get(shape, ())
        else:
            is_everyday = shape == ACTIVATIONS
        if has_goal or (is_everyday and data == "normal"):
            yield Cell(part, op, dtype, shape.shrunk(divisor), data, forms[op], has_goal)


def binary_reduction_cells(ops: list[str], divisor: int) -> Iterator[Cell]:
    shapes = [shape.shrunk(divisor) for shape in BINARY_REDUCTION_SHAPES]
    for dtype, shape, op in itertools.product(BINARY_REDUCTION_TYPES, shapes, ops):
        is_basic = dtype == "float32" and shape.name in ("rows", "columns")
        if is_basic or op in MAIN_BINARY_REDUCTIONS:
            yield Cell("binary-reductions", op, dtype, shape, "normal", Form.BINARY_REDUCTION)


def memory_cells(divisor: int) -> Iterator[Cell]:
    for dtype, shape in itertools.product(("float32", "float64", "bfloat16", "int8"), SHAPES):
        if shape.large:
            cell = Cell("memory", "sum", dtype, shape.shrunk(divisor), "normal")
            ops = MEMORY_OPS if dtype in FLOATS else INTEGER_OPS
            yield from (replace(cell, op=op) for op in ops)
            if dtype in ("float32", "float64") and shape.name in ("all", "rows", "columns"):
                yield replace(cell, data="exact-path")


def all_cells(forms: dict[str, Form], divisor: int) -> Iterator[Cell]:
    """Cells that share an input are neighbours, so that each input is made once."""

    def ops_of(*wanted: Form) -> list[str]:
        ops = (op for op, form in forms.items() if form in wanted)
        return sorted(ops, key=lambda op: USUAL_DATA.get(op, ""))

    ops = ops_of(Form.REDUCTION, Form.ELEMENTWISE)
    shapes = [shape.shrunk(divisor) for shape in SHAPES]
    for dtype, shape, op in itertools.product(FLOATS + INTEGERS, shapes, ops):
        if is_beside_peers(op, dtype, shape.name):
            yield Cell("peers", op, dtype, shape, USUAL_DATA.get(op, "normal"), forms[op])
    for part, among in ("functions", FUNCTION_FORMS), ("normalisations", [Form.NORMALISATION]):
        yield from layer_cells(part, {op: forms[op] for op in ops_of(*among)}, divisor)
    yield from binary_reduction_cells(ops_of(Form.BINARY_REDUCTION), divisor)
    for op in ops_of(*Form):
        if op not in MAIN_OPS:
            yield Cell("calls", op, "float32", shapes[-1], USUAL_DATA.get(op, "normal"), forms[op])
    basic = [shape for shape in shapes if shape.name in ("all", "rows", "columns")]
    for shape in basic:
        yield from (Cell("scale", op, "float32", shape, "normal") for op in MAIN_OPS if op in ops)
    for dtype in ("float32", "float64"):
        for data, data_ops in OPS_BY_DATA.items():
            for shape in basic:
                yield from (Cell("data", op, dtype, shape, data) for op in data_ops if op in ops)
                if data == "exact-path" and "sum" in ops:
                    yield Cell("scale", "sum", dtype, shape, data)
