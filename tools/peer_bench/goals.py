"""The project's speed goals, each beside what a run measured."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean

from matrix import ELEMENTWISE_OPS, MAIN_BINARY_REDUCTIONS, SHAPES
from results import (
    Comparison,
    Record,
    comparisons,
    data_cells,
    figure,
    over_pytorch,
    slowdown,
    speed_over_peers,
)

SUMS = ("sum", "nansum", "mean", "nanmean", "sum_abs", "sum_squares", "norm")
FAMILIES = {
    "extremes": ("max", "min", "nanmax", "nanmin", "minmax", "absmax", *ELEMENTWISE_OPS),
    "indices": ("argmax", "argmin", "nanargmax", "nanargmin"),
    "counts": ("count_nonzero", "count_nan", "count_nonfinite", "any", "all"),
    "sums": SUMS,
}
WIDE_TYPES = ("float32", "float64", "int32")
SMALL_SHAPES = [shape.name for shape in SHAPES if not shape.large]
LONG_SHAPES = ("all", "rows", "columns")
# By part and device, the least speed over PyTorch's: of the geometric mean, and of any cell.
LAYER_FLOORS = {
    ("functions", "cuda"): (0.8, 0.4),
    ("functions", "cpu"): (0.6, 0.25),
    ("normalisations", "cuda"): (0.7, 0.7),
    ("normalisations", "cpu"): (0.5, 0.5),
}
MOST_LAYER_SLOWDOWN = 3.0  # on hard data
LIKE_FOR_LIKE = ", like for like"
HEADER = ("figure", "measured", "goal", "met", "cells that meet it", "worst cell")


def times(x: float) -> str:
    return f"{figure(x)}x"


@dataclass
class Goal:
    """Met if every value is within the limit."""

    label: str
    values: dict[str, float]  # by cell; a figure of the whole run has the key ""
    limit: float
    is_floor: bool
    spell: Callable[[float], str] = times

    def row(self) -> list[str]:
        worst = (min if self.is_floor else max)(self.values, key=self.values.__getitem__)
        met = [x >= self.limit if self.is_floor else x <= self.limit for x in self.values.values()]
        return [
            self.label,
            self.spell(self.values[worst]),
            f"{'at least' if self.is_floor else 'at most'} {self.spell(self.limit)}",
            "yes" if all(met) else "**no**",
            f"{sum(met)} of {len(met)}" if worst else "",
            worst,
        ]


def by_cell(cells: list[Record], value: Callable[[Record], float | None]) -> dict[str, float]:
    """Leaves out the cells whose value is None."""
    values = {}
    for cell in cells:
        if (number := value(cell)) is not None:
            data = [cell["data"]] if cell["data"] != "normal" else []
            values[", ".join([cell["op"], cell["dtype"], cell["shape"], *data])] = number
    return values


def floor_of(cell: Comparison, on_gpu: bool) -> tuple[str, float]:
    """The label of the goal that a cell falls under, and its least speed over the best peer's."""
    if on_gpu and cell.op == "logsumexp" and cell.shape in LONG_SHAPES:
        if cell.dtype in ("float16", "bfloat16"):
            return "worst 16-bit `logsumexp` of all, rows or columns", 0.9
        return "worst wider `logsumexp` of all, rows or columns", 0.7
    if cell.op in ("prod", "nanprod") or (cell.dtype == "float64" and cell.shape in SMALL_SHAPES):
        return "worst `prod`, or float64 cell in cache", 0.5
    return "worst other cell", 0.8


def peer_goals(cells: list[Comparison], on_gpu: bool) -> Iterator[Goal]:
    if not cells:
        return
    suffix = LIKE_FOR_LIKE * on_gpu
    mean = {"": geometric_mean(cell.like_for_like for cell in cells)}
    yield Goal(f"geometric mean of {len(cells)} cells{suffix}", mean, 1.5 if on_gpu else 3.5, True)
    speeds: dict[tuple[str, float], dict[str, float]] = {}
    for cell in cells:
        if cell.shape != "tiny":  # That has a goal of its own.
            speeds.setdefault(floor_of(cell, on_gpu), {})[cell.name] = cell.like_for_like
    for (label, floor), values in sorted(speeds.items()):
        yield Goal(label + suffix, values, floor, True)


def share_goals(cells: list[Comparison], on_gpu: bool) -> Iterator[Goal]:
    def goal(label: str, among: list[Comparison], limit: float) -> Goal:
        shares = {cell.name: cell.share for cell in among if cell.share}
        return Goal(f"share of a plain read: {label}", shares, limit, True, "{:.1%}".format)

    for family, ops in FAMILIES.items():
        among = [c for c in cells if c.op in ops and (on_gpu or c.dtype in WIDE_TYPES)]
        yield goal(family, among, 0.9) if on_gpu else goal(f"{family}, 4 and 8 bytes", among, 0.8)
    for op in ("var", "logsumexp"):
        among = [cell for cell in cells if (cell.op, cell.dtype) == (op, "float32")]
        yield goal(f"float32 `{op}`", among, 0.75 if on_gpu else 0.5)


def binary_reduction_goals(run: Record) -> Iterator[Goal]:
    cells = comparisons(run, "binary-reductions")
    for op in MAIN_BINARY_REDUCTIONS:
        among = [c for c in cells if (c.op, c.dtype) == (op, "float32") and c.shape in LONG_SHAPES]
        shares = {cell.name: cell.share for cell in among if cell.share}
        limit = 0.85 if run["device"] == "cuda" else 0.7
        yield Goal(f"share of a plain read: float32 `{op}`", shares, limit, True, "{:.1%}".format)


def layer_goals(run: Record) -> Iterator[Goal]:
    mean_floor, cell_floor = LAYER_FLOORS[run["section"], run["device"]]
    cells = [cell for cell in run["cells"] if cell["has_goal"]]
    if speeds := by_cell(cells, over_pytorch):
        label = f"speed over PyTorch's: geometric mean of {len(speeds)} cells"
        yield Goal(label, {"": geometric_mean(speeds.values())}, mean_floor, True)
    yield Goal("speed over PyTorch's: worst cell", speeds, cell_floor, True)
    slowdowns = by_cell([cell for cell in cells if cell["data"] != "normal"], slowdown)
    yield Goal("time on hard data, over normal data's", slowdowns, MOST_LAYER_SLOWDOWN, False)


def packed_call_goal(label: str, tiny_cells: list[Record]) -> Goal:
    """On a CPU."""
    timed = [cell for cell in tiny_cells if "error" not in cell]
    nanoseconds = by_cell(timed, lambda cell: cell["packed_seconds"] * 1e9)
    return Goal(label, nanoseconds, 250, False, "{:.0f} ns".format)


def tiny_goals(run: Record) -> Iterator[Goal]:
    cells = [cell for cell in run["cells"] if cell["shape"] == "tiny"]
    on_gpu = run["device"] == "cuda"
    label = "worst tiny call from Python" + LIKE_FOR_LIKE * on_gpu
    yield Goal(label, by_cell(cells, speed_over_peers), 0.8, True)
    if on_gpu:
        launches = by_cell(cells, lambda cell: cell["launches"])
        yield Goal("launches of a tiny call from C", launches, 1, False, "{:.0f}".format)
    else:
        yield packed_call_goal("worst tiny call from C", cells)


def cliff_goals(run: Record) -> Iterator[Goal]:
    for label, forced, limit in (("unusual data", False, 2), ("the exact path", True, 20)):
        cells = [cell for cell in data_cells(run) if (cell["data"] == "exact-path") == forced]
        yield Goal(f"time on {label}, over normal data's", by_cell(cells, slowdown), limit, False)
    for label, data in (("", "normal"), (", on the exact path", "exact-path")):
        cells = [cell for cell in run["cells"] if (cell["part"], cell["data"]) == ("scale", data)]
        growth = by_cell(cells, lambda cell: cell["seconds"] / cell["tenth_seconds"])
        yield Goal(f"time for ten times the data{label}", growth, 11, False)


def size_goals(run: Record) -> Iterator[Goal]:
    workspaces = by_cell(run["cells"], lambda cell: cell.get("workspace_bytes"))
    yield Goal("workspace", workspaces, 2**25, False, lambda x: f"{figure(x / 2**20)} MiB")
    memories = by_cell(run["cells"], lambda cell: cell.get("memory_a_thread"))
    label = "memory of a reduction beyond its output, for each thread"
    yield Goal(label, memories, 2**20, False, lambda x: f"{x / 1024:.0f} KiB")
    library = {"": run["library_bytes"]}
    yield Goal("size of the library", library, 40e6, False, lambda x: f"{figure(x / 1e6)} MB")


def goal_rows(run: Record) -> list[list[str]]:
    """The columns of HEADER, for each goal that one section's run has cells for."""
    if run["section"] in ("everyday", "products", "slicings"):  # Their tables have their goals.
        return []
    if run["section"]:
        goals_of = binary_reduction_goals if run["section"] == "binary-reductions" else layer_goals
        return [goal.row() for goal in goals_of(run) if goal.values]
    cells, on_gpu = comparisons(run), run["device"] == "cuda"
    goals = [*peer_goals(cells, on_gpu), *share_goals(cells, on_gpu)]
    goals += [*tiny_goals(run), *cliff_goals(run), *size_goals(run)]
    return [goal.row() for goal in goals if goal.values]


def goal_lines(run: Record) -> list[str]:
    return [
        f"{label:64} {measured:>9}  goal {goal:17} {met.strip('*'):4} {count:>10}  {worst}".rstrip()
        for label, measured, goal, met, count, worst in goal_rows(run)
    ]
