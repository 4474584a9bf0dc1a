"""The cells of the part "products", each with its goal."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

PART = "products"
TYPES = ("float32", "bfloat16")
USUAL_DATA = ("normal", "real")
UNUSUAL_DATA = (
    *("90%-zeros", "99%-zeros", "one-hot", "triangular", "identity", "whole-numbers"),
    *("outliers", "nan-rows", "infinite-rows"),
)
MOST_SLOWDOWN = 2.0  # on unusual data
DATA = (*USUAL_DATA, *UNUSUAL_DATA, "cancelling")


@dataclass(frozen=True)
class ProductShape:
    name: str
    rows: int
    columns: int
    inner: int
    batches: int = 0  # 0 for no batch axis
    # The second factor is stored a column at a time, as the weight of a linear layer is.
    is_transposed: bool = True

    @property
    def is_bound_by_memory(self) -> bool:
        return self.rows <= 8

    @property
    def extents(self) -> str:
        batches = f"{self.batches} of " if self.batches else ""
        return f"{batches}{self.rows} x {self.columns} x {self.inner}"

    def shrunk(self, divisor: int) -> "ProductShape":
        def shrink(extent: int) -> int:
            return max(extent // divisor, min(extent, 9))

        sizes = (self.rows, self.columns, self.inner)
        rows, columns, inner = map(shrink, sizes)
        batches = -(-self.batches // divisor)
        return replace(self, rows=rows, columns=columns, inner=inner, batches=batches)


def cube(extent: int) -> ProductShape:
    return ProductShape(f"cube-{extent}", extent, extent, extent, is_transposed=False)


def few_rows(rows: int, is_transposed: bool = True) -> ProductShape:
    name = f"decode-{rows}{'' if is_transposed else '-in-out'}"
    return ProductShape(name, rows, 14336, 4096, is_transposed=is_transposed)


PREFILL = ProductShape("prefill", 2048, 14336, 4096)
SMALL_LAYER = ProductShape("small-layer", 512, 3072, 768)
ATTENTION = ProductShape("attention", 1024, 1024, 128, batches=256)
EVERYDAY_SHAPES = (
    ProductShape("odd", 1001, 999, 1003, is_transposed=False),
    ProductShape("decode-32", 32, 4096, 4096),
    ProductShape("vocabulary", 128, 50257, 768),
    ProductShape("long-inner", 64, 64, 262144, is_transposed=False),
    ProductShape("small-batches", 32, 32, 32, batches=4096, is_transposed=False),
    cube(128),
)


@dataclass(frozen=True)
class ProductCell:
    shape: ProductShape
    dtype: str
    data: str
    # PyTorch's type. Without one, the cell is timed beside ourselves on normal data.
    peer_dtype: str | None = None
    goal: float | None = None  # the least speed over the peer's, or the most time over normal's


def beside_peer(
    shapes: list[ProductShape], dtype: str, peer_dtype: str, goal: float | None
) -> Iterator[ProductCell]:
    for shape, data in itertools.product(shapes, USUAL_DATA):
        yield ProductCell(shape, dtype, data, peer_dtype, goal)


def gpu_table() -> Iterator[ProductCell]:
    for dtype, goal in (("float32", 1.25), ("bfloat16", 1 / 7), ("float16", 1 / 8)):
        yield from beside_peer([cube(4096), PREFILL], dtype, dtype, goal)
    for dtype in TYPES:
        shapes = [few_rows(rows, layout) for layout in (True, False) for rows in (1, 2, 4, 8)]
        yield from beside_peer(shapes, dtype, dtype, 0.7)
    for dtype in TYPES:
        yield from beside_peer([SMALL_LAYER, ATTENTION], dtype, "float32", 0.6)
    yield from beside_peer([cube(4096)], "float64", "float64", 1 / 20)


def cpu_table() -> Iterator[ProductCell]:
    for dtype in (*TYPES, "float16"):
        yield from beside_peer([cube(2048)], dtype, "float32", 0.4)
    for dtype in TYPES:
        yield from beside_peer([few_rows(1), few_rows(1, False)], dtype, "float32", 0.8)
    yield from beside_peer([few_rows(8), few_rows(8, False)], "float32", "float32", None)
    yield from beside_peer([SMALL_LAYER, ATTENTION], "float32", "float32", 0.35)
    yield from beside_peer([SMALL_LAYER], "bfloat16", "float32", 0.35)
    yield from beside_peer([cube(1024)], "float64", "float64", 1 / 20)


def product_cells(device: str) -> Iterator[ProductCell]:
    """The cells with a goal come first, and those that may be slow last."""
    on_gpu = device == "cuda"
    yield from gpu_table() if on_gpu else cpu_table()
    for shape in EVERYDAY_SHAPES:
        yield ProductCell(shape, "float32", "normal", "float32")
    shapes = (cube(4096), SMALL_LAYER, few_rows(4)) if on_gpu else (cube(1024), few_rows(1))
    for shape, dtype, data in itertools.product(shapes, TYPES, UNUSUAL_DATA):
        yield ProductCell(shape, dtype, data, goal=MOST_SLOWDOWN)
    # Two sizes, to show that the time stays cubic.
    for extent, dtype in itertools.product((1024, 2048) if on_gpu else (256, 512), TYPES):
        yield ProductCell(cube(extent), dtype, "cancelling")


SHAPE_NAMES = list(
    dict.fromkeys(cell.shape.name for device in ("cuda", "cpu") for cell in product_cells(device))
)
