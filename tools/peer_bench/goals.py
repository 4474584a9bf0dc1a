"""The project's speed goals, each beside what a run measured."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean

from matrix import (
    ELEMENTWISE_OPS,
    FLOATS,
    MAIN_BINARY_REDUCTIONS,
    SHAPES,
    TINY_CALL_PEER,
)
from results import Comparison, Record, comparisons, data_cells, figure, over_pytorch, slowdown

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


def cpu_floor(cell: Comparison) -> tuple[str, float]:
    if cell.op not in SUMS or cell.dtype not in FLOATS:
        return "worst cell, rounded sums aside", 0.9
    if cell.dtype == "float64" and cell.shape in SMALL_SHAPES:
        return "worst float64 rounded sum in cache", 0.5
    return "worst other rounded sum", 0.8


def peer_goals(cells: list[Comparison], on_gpu: bool) -> Iterator[Goal]:
    if not cells:
        return
    mean = f"geometric mean of {len(cells)} cells"
    ratios = {cell.name: cell.ratio for cell in cells}
    if on_gpu:
        alike = {cell.name: cell.like_for_like for cell in cells}
        for suffix, values in (("", ratios), (", like for like", alike)):
            yield Goal(mean + suffix, {"": geometric_mean(values.values())}, 1.3, True)
            yield Goal("worst cell" + suffix, values, 0.97, True)
        return
    yield Goal(mean, {"": geometric_mean(ratios.values())}, 3, True)
    for floor in sorted(set(map(cpu_floor, cells))):
        values = {cell.name: cell.ratio for cell in cells if cpu_floor(cell) == floor}
        yield Goal(floor[0], values, floor[1], True)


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


def everyday_goals(run: Record) -> Iterator[Goal]:
    speeds = {cell.name: cell.ratio for cell in comparisons(run, "everyday")}
    yield Goal("speed over the best peer's: an answer known early", speeds, 0.5, True)


def layer_goals(run: Record) -> Iterator[Goal]:
    mean_floor, cell_floor = LAYER_FLOORS[run["section"], run["device"]]
    cells = [cell for cell in run["cells"] if cell["has_goal"]]
    if speeds := by_cell(cells, over_pytorch):
        label = f"speed over PyTorch's: geometric mean of {len(speeds)} cells"
        yield Goal(label, {"": geometric_mean(speeds.values())}, mean_floor, True)
    yield Goal("speed over PyTorch's: worst cell", speeds, cell_floor, True)
    slowdowns = by_cell([cell for cell in cells if cell["data"] != "normal"], slowdown)
    yield Goal("time on hard data, over normal data's", slowdowns, MOST_LAYER_SLOWDOWN, False)


def tiny_goals(run: Record) -> Iterator[Goal]:
    cells = [cell for cell in run["cells"] if cell["shape"] == "tiny"]
    peer = TINY_CALL_PEER[run["device"]]

    def over_peer(cell: Record) -> float | None:
        return cell["seconds"] / cell["peers"][peer]["seconds"] if peer in cell["peers"] else None

    yield Goal(f"tiny call from Python, over {peer}'s time", by_cell(cells, over_peer), 0.5, False)
    if run["device"] == "cuda":
        launches = by_cell(cells, lambda cell: cell["launches"])
        yield Goal("launches of a tiny packed call from C", launches, 1, False, "{:.0f}".format)
    else:
        nanoseconds = by_cell(cells, lambda cell: cell["packed_seconds"] * 1e9)
        yield Goal("tiny packed call from C", nanoseconds, 100, False, "{:.0f} ns".format)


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
    library = {"": run["library_bytes"]}
    yield Goal("size of the library", library, 40e6, False, lambda x: f"{figure(x / 1e6)} MB")


def goal_rows(run: Record) -> list[list[str]]:
    """The columns of HEADER, for each goal that one section's run has cells for."""
    if run["section"] in ("products", "slicings"):  # Their goals are in their tables.
        return []
    if run["section"]:
        others = {"binary-reductions": binary_reduction_goals, "everyday": everyday_goals}
        goals_of = others.get(run["section"], layer_goals)
        return [goal.row() for goal in goals_of(run) if goal.values]
    cells, on_gpu = comparisons(run), run["device"] == "cuda"
    goals = [*peer_goals(cells, on_gpu), *share_goals(cells, on_gpu)]
    goals += [*tiny_goals(run), *cliff_goals(run), *size_goals(run)]
    return [goal.row() for goal in goals if goal.values]


def goal_lines(run: Record) -> list[str]:
    return [
        f"{label:52} {measured:>9}  goal {goal:17} {met.strip('*'):4} {count:>10}  {worst}".rstrip()
        for label, measured, goal, met, count, worst in goal_rows(run)
    ]
