"""The cells of the part "slicings": groups, running totals and windows, each with its goal."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

PART = "slicings"
TYPES = {"float32": 1.0, "float64": 0.5}  # with the share of a speed goal that each must reach
LABEL_DATA = ("zipf-labels", "sorted-labels", "one-huge-group", "mostly-empty-groups")
DATA = ("normal", "2%-nan", *LABEL_DATA, "exact-path")
MOST_SLOWDOWN, MOST_EXACT_SLOWDOWN = 2.0, 20.0
# What a goal of speed is set against. The last three are on a GPU.
BEST_PEER, ATOMIC, DETERMINISTIC, COPY = "best peer", "PyTorch", "deterministic PyTorch", "copy"


@dataclass(frozen=True)
class SlicingShape:
    name: str
    slicing: str  # "grouped", "running" or "rolling"
    width: int = 0  # of a row; 0 for a vector
    axis: int = 0
    count: int = 0
    window: int = 0
    size: int = 2**26  # elements, less those that do not fill a row

    @property
    def extents(self) -> tuple[int, ...]:
        return (self.size // self.width, self.width) if self.width else (self.size,)

    @property
    def length(self) -> int:
        return self.extents[self.axis]

    def shrunk(self, divisor: int) -> "SlicingShape":
        """Keeps the count and the window, unless the axis becomes too short for them."""
        small = replace(self, size=max(self.size // divisor, 32 * self.width, 1024) | self.size % 2)
        return replace(
            small,
            count=min(self.count, small.length // 8),
            window=min(self.window, small.length // 2),
        )


ROWS = SlicingShape("running-rows", "running", width=4096, axis=1)
COLUMNS = SlicingShape("running-columns", "running", width=4096)
VECTOR = SlicingShape("running-vector", "running")
FEW_GROUPS = SlicingShape("16-groups", "grouped", count=16)
MANY_GROUPS = SlicingShape("million-groups", "grouped", count=2**20)


def embedding(width: int) -> SlicingShape:
    return SlicingShape(f"embedding-{width}", "grouped", width, count=50257)


def rolling(window: int) -> SlicingShape:
    return SlicingShape(f"window-{window}", "rolling", window=window)


@dataclass(frozen=True)
class SlicingCell:
    op: str
    shape: SlicingShape
    dtype: str = "float32"
    data: str = "normal"
    # The goal is the least speed over the rival's, or else the most time over that of ourselves
    # on normal data of the usual shape.
    rival: str | None = None
    usual: SlicingShape | None = None
    goal: float | None = None

    @property
    def options(self) -> dict[str, int]:
        """Ours. Some peers have no other correction, but the exact path's ties need none."""
        if self.data == "2%-nan":
            return {"min_count": max(self.shape.window - 1, 1)}
        return {"correction": 1} if self.op == "std" and self.data != "exact-path" else {}


def beside_rivals(on_gpu: bool) -> Iterator[SlicingCell]:
    for shape, gpu_goal in ((ROWS, 0.8), (COLUMNS, 1.0), (VECTOR, 0.5)):
        for op in ("sum", "max"):
            yield SlicingCell(op, shape, rival=BEST_PEER, goal=gpu_goal if on_gpu else 0.8)
    rival, goal = (DETERMINISTIC, 3.0) if on_gpu else (BEST_PEER, 0.7)
    for shape, op in itertools.product((FEW_GROUPS, MANY_GROUPS), ("sum", "mean")):
        yield SlicingCell(op, shape, rival=rival, goal=goal)
    rival, goal = (ATOMIC, 0.5) if on_gpu else (BEST_PEER, 0.7)
    for width in (128, 4096):
        yield SlicingCell("sum", embedding(width), rival=rival, goal=goal)
    for window, op in itertools.product((7, 1000), ("mean", "max", "std")):
        rival, goal = (COPY, 0.25) if on_gpu else (BEST_PEER, 0.5 if op == "std" else 0.8)
        yield SlicingCell(op, rolling(window), rival=rival, goal=goal)


def beside_usual() -> Iterator[SlicingCell]:
    def cell(op: str, usual: SlicingShape, data: str) -> SlicingCell:
        goal = MOST_EXACT_SLOWDOWN if data == "exact-path" else MOST_SLOWDOWN
        return SlicingCell(op, usual, data=data, usual=usual, goal=goal)

    for usual in (ROWS, COLUMNS, embedding(128), rolling(7)):
        odd = replace(usual, name=f"odd-{usual.name}", size=usual.size - 1)
        odd = replace(odd, width=max(usual.width - 3, 0))
        yield replace(cell("mean" if usual.window else "sum", usual, "normal"), shape=odd)
    for shape in (MANY_GROUPS, rolling(7)):
        yield cell("nanmean", shape, "2%-nan")
    for shape, data in itertools.product((MANY_GROUPS, embedding(128)), LABEL_DATA):
        yield cell("sum", shape, data)
    for op in ("mean", "max", "std"):
        yield replace(cell(op, rolling(1000), "normal"), shape=rolling(100000))
    for shape in (ROWS, COLUMNS, VECTOR, FEW_GROUPS, MANY_GROUPS, embedding(128)):
        yield cell("sum", shape, "exact-path")
    for window in (7, 1000, 100000):
        yield cell("mean", rolling(window), "exact-path")
    # It is the slowest by far, so it gets less data.
    yield cell("std", replace(rolling(1000), name="shorter-window-1000", size=2**23), "exact-path")


def slicing_cells(device: str) -> Iterator[SlicingCell]:
    """The cells with a rival come first, and those that may be slow last."""
    for dtype, share in TYPES.items():
        for cell in beside_rivals(device == "cuda"):
            yield replace(cell, dtype=dtype, goal=cell.goal and cell.goal * share)
    cells = [replace(cell, dtype=dtype) for dtype in TYPES for cell in beside_usual()]
    yield from sorted(cells, key=lambda cell: cell.data == "exact-path")


SHAPE_NAMES = list(dict.fromkeys(cell.shape.name for cell in slicing_cells("cpu")))
