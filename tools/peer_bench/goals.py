"""The project's speed goals, each beside what a run measured."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean

from everyday_cells import KINDS
from matrix import ELEMENTWISE_OPS, MAIN_BINARY_REDUCTIONS, SHAPES
from results import Record, figure, share, slowdown, speed, speed_over
from slicing_cells import BEST_PEER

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
MOST_FLOAT64 = 0.5  # instructions an element; an inner loop must stay under it
AT_LEAST, AT_MOST, UNDER = "at least", "at most", "under"
RELATIONS = {AT_LEAST: operator.ge, AT_MOST: operator.le, UNDER: operator.lt}

Value = Callable[[Record], float | None]


def times(x: float) -> str:
    return f"{figure(x)}x"


def mebibytes(x: float) -> str:
    return f"{figure(x / 2**20)} MiB"


@dataclass
class Goal:
    """Met if every value is within the limit."""

    label: str
    values: dict[str, float]  # by cell; a figure of the whole run has the key ""
    relation: str
    limit: float
    spell: Callable[[float], str] = times

    def row(self) -> list[str]:
        """The label, worst value, goal and verdict, the cells that meet it, and the worst cell."""
        worst = (min if self.relation == AT_LEAST else max)(
            self.values, key=self.values.__getitem__
        )
        met = [RELATIONS[self.relation](x, self.limit) for x in self.values.values()]
        return [
            self.label,
            self.spell(self.values[worst]),
            f"{self.relation} {self.spell(self.limit)}",
            "met" if all(met) else "MISSED",
            f"{sum(met)} of {len(met)}" if worst else "",
            worst,
        ]


def by_cell(cells: Iterable[Record], value: Value) -> dict[str, float]:
    """Leaves out the cells that failed, and those whose value is None."""
    values = {}
    for cell in cells:
        if "error" not in cell and (number := value(cell)) is not None:
            data = [cell["data"]] if cell["data"] != "normal" else []
            values[", ".join([cell["op"], cell["dtype"], cell["shape"], *data])] = number
    return values


def speeds_shown(cells: list[Record], value: Value) -> dict[str, float]:
    """A cell that failed, or whose peer could not run, has not shown its speed. It counts as 0."""
    names = by_cell(({k: v for k, v in c.items() if k != "error"} for c in cells), lambda _: 0.0)
    return names | by_cell(cells, value)


def grouped(
    cells: Iterable[Record], goal_of: Callable[[Record], tuple[str, float]]
) -> list[tuple[str, float, list[Record]]]:
    """Each label and limit, with its cells."""
    groups: dict[tuple[str, float], list[Record]] = {}
    for cell in cells:
        groups.setdefault(goal_of(cell), []).append(cell)
    return [(*goal, groups[goal]) for goal in sorted(groups)]


def mean_goal(label: str, speeds: dict[str, float], floor: float) -> Goal:
    mean = {"": geometric_mean(speeds.values())} if speeds else {}
    return Goal(f"{label}: geometric mean of {len(speeds)} cells", mean, AT_LEAST, floor)


def share_goal(label: str, cells: Iterable[Record], floor: float) -> Goal:
    shares = by_cell(cells, share)
    return Goal(f"share of a plain read: {label}", shares, AT_LEAST, floor, "{:.1%}".format)


def tiny_c_goal(cells: list[Record]) -> Goal:
    """On a CPU."""
    tiny = (cell for cell in cells if cell["shape"] == "tiny")
    nanoseconds = by_cell(tiny, lambda cell: cell["packed_seconds"] * 1e9)
    return Goal("a tiny call from C", nanoseconds, AT_MOST, 250, "{:.0f} ns".format)


def workspace_goal(cells: list[Record], limit: int) -> Goal:
    workspaces = by_cell(cells, lambda cell: cell.get("workspace_bytes"))
    return Goal("workspace", workspaces, AT_MOST, limit, mebibytes)


def floor_of(cell: Record, on_gpu: bool) -> tuple[str, float]:
    """The label of the goal that a cell falls under, and its least speed over the best peer's."""
    op, dtype, shape = cell["op"], cell["dtype"], cell["shape"]
    if on_gpu and op == "logsumexp" and shape in LONG_SHAPES:
        if dtype in ("float16", "bfloat16"):
            return "16-bit logsumexp of all, rows or columns", 0.9
        return "wider logsumexp of all, rows or columns", 0.7
    if op in ("prod", "nanprod") or (dtype == "float64" and shape in SMALL_SHAPES):
        return "prod, and float64 in cache", 0.5
    return "any other cell", 0.8


def peer_goals(cells: list[Record], on_gpu: bool) -> Iterator[Goal]:
    yield mean_goal("speed", by_cell(cells, speed), 1.5 if on_gpu else 3.5)
    larger = (cell for cell in cells if cell["shape"] != "tiny")  # That has a goal of its own.
    for label, floor, among in grouped(larger, partial(floor_of, on_gpu=on_gpu)):
        yield Goal(f"speed: {label}", by_cell(among, speed), AT_LEAST, floor)
    for family, ops in FAMILIES.items():
        among = [c for c in cells if c["op"] in ops and (on_gpu or c["dtype"] in WIDE_TYPES)]
        label, floor = (family, 0.9) if on_gpu else (f"{family}, 4 and 8 bytes", 0.8)
        yield share_goal(label, among, floor)
    for op in ("var", "logsumexp"):
        among = [cell for cell in cells if (cell["op"], cell["dtype"]) == (op, "float32")]
        yield share_goal(f"float32 {op}", among, 0.75 if on_gpu else 0.5)


def reduction_goals(run: Record) -> Iterator[Goal]:
    cells, on_gpu = run["cells"], run["device"] == "cuda"
    yield from peer_goals([cell for cell in cells if cell["part"] == "peers"], on_gpu)
    tiny = [cell for cell in cells if cell["shape"] == "tiny"]
    yield Goal("speed: a tiny call from Python", by_cell(tiny, speed), AT_LEAST, 0.8)
    launches = by_cell(tiny, lambda cell: cell.get("launches"))
    yield Goal("launches of a tiny call from C", launches, AT_MOST, 1, "{:.0f}".format)
    if not on_gpu:
        yield tiny_c_goal(cells)
    for part, is_exact, label, limit in (
        ("data", False, "time on unusual data, over normal data's", 2),
        ("data", True, "time on the exact path, over normal data's", 20),
        ("scale", False, "time for ten times the data", 11),
        ("scale", True, "time for ten times the data, on the exact path", 11),
    ):
        among = (c for c in cells if (c["part"], c["data"] == "exact-path") == (part, is_exact))
        yield Goal(label, by_cell(among, slowdown), AT_MOST, limit)
    yield workspace_goal(cells, 2**25)
    memories = by_cell(cells, lambda cell: cell.get("memory_a_thread"))
    yield Goal("memory beyond the output, for each thread", memories, AT_MOST, 2**20, mebibytes)
    library = {"": run["library_bytes"]}
    yield Goal("size of the library", library, AT_MOST, 40e6, lambda x: f"{figure(x / 1e6)} MB")


def everyday_goals(run: Record) -> Iterator[Goal]:
    on_gpu = run["device"] == "cuda"
    for name, kind in KINDS.items():
        speeds = speeds_shown([cell for cell in run["cells"] if cell["kind"] == name], speed)
        floor = kind.gpu_goal if on_gpu else kind.cpu_goal
        yield Goal(f"speed: {kind.label}", speeds, AT_LEAST, floor)
    if not on_gpu:
        yield tiny_c_goal(run["cells"])


def binary_reduction_goals(run: Record) -> Iterator[Goal]:
    cells = [c for c in run["cells"] if c["dtype"] == "float32" and c["shape"] in LONG_SHAPES]
    for op in MAIN_BINARY_REDUCTIONS:
        among = (cell for cell in cells if cell["op"] == op)
        yield share_goal(f"float32 {op}", among, 0.85 if run["device"] == "cuda" else 0.7)


def layer_goals(run: Record) -> Iterator[Goal]:
    mean_floor, cell_floor = LAYER_FLOORS[run["section"], run["device"]]
    cells = [cell for cell in run["cells"] if cell["has_goal"]]
    speeds = by_cell(cells, partial(speed_over, peer="PyTorch"))
    yield mean_goal("speed over PyTorch's", speeds, mean_floor)
    yield Goal("speed over PyTorch's: any cell", speeds, AT_LEAST, cell_floor)
    yield Goal("time on hard data, over normal data's", by_cell(cells, slowdown), AT_MOST, 3)


def product_goals(run: Record) -> Iterator[Goal]:
    def goal_of(cell: Record) -> tuple[str, float]:
        family = re.sub(r"-\d.*", "", cell["shape"])
        return f"speed over PyTorch's {cell['peer_dtype']}: {cell['dtype']} {family}", cell["goal"]

    cells = [cell for cell in run["cells"] if cell["goal"]]
    for label, floor, among in grouped((cell for cell in cells if cell["peer_dtype"]), goal_of):
        yield Goal(label, speeds_shown(among, speed), AT_LEAST, floor)
    unusual = (cell for cell in cells if not cell["peer_dtype"])
    label = "time on unusual data, over normal data's"
    for _, limit, among in grouped(unusual, lambda cell: ("", cell["goal"])):
        yield Goal(label, by_cell(among, slowdown), AT_MOST, limit)
    if run["device"] == "cuda":
        yield workspace_goal(run["cells"], 2**30)


def slicing_goals(run: Record) -> Iterator[Goal]:
    def over_rival(cell: Record) -> float | None:
        return speed(cell) if cell["rival"] == BEST_PEER else speed_over(cell, cell["rival"])

    def speed_goal_of(cell: Record) -> tuple[str, float]:
        return f"speed beside {cell['rival']}: {cell['dtype']} {cell['shape']}", cell["goal"]

    def time_goal_of(cell: Record) -> tuple[str, float]:
        kind = "the exact path" if cell["data"] == "exact-path" else "everyday inputs"
        return f"time on {kind}, over the usual time", cell["goal"]

    for label, floor, among in grouped((c for c in run["cells"] if c["rival"]), speed_goal_of):
        ops = ", ".join(dict.fromkeys(cell["op"] for cell in among))
        yield Goal(f"{label} {ops}", speeds_shown(among, over_rival), AT_LEAST, floor)
    for label, limit, among in grouped((c for c in run["cells"] if not c["rival"]), time_goal_of):
        yield Goal(label, by_cell(among, slowdown), AT_MOST, limit)


def program_goals(run: Record) -> Iterator[Goal]:
    def time_ratio(cell: Record) -> float | None:
        return 1 / found if (found := speed(cell)) else slowdown(cell)

    cells = (cell for cell in run["cells"] if cell["goal"])
    for label, limit, among in grouped(cells, lambda cell: (cell["goal_label"], cell["goal"])):
        yield Goal(f"time: {label}", by_cell(among, time_ratio), AT_MOST, limit)


def xarray_goals(run: Record) -> Iterator[Goal]:
    yield from program_goals(run)
    yield mean_goal("speed", by_cell(run["cells"], speed), 2)
    on_dask = (cell for cell in run["cells"] if "peak_chunks" in cell)
    chunks = by_cell(on_dask, lambda cell: cell["peak_chunks"] - cell["state_chunks"])
    yield Goal("chunks that a task holds beside its states", chunks, AT_MOST, 4, figure)


def float64_goals(run: Record) -> Iterator[Goal]:
    inner = (cell for cell in run["cells"] if cell["data"] == "inner")
    counts = by_cell(inner, lambda cell: cell["float64_an_element"])
    yield Goal("float64 instructions an element", counts, UNDER, MOST_FLOAT64, "{:.2f}".format)


GOALS_BY_SECTION = {
    "reductions": reduction_goals,
    "everyday": everyday_goals,
    "binary-reductions": binary_reduction_goals,
    "functions": layer_goals,
    "normalisations": layer_goals,
    "products": product_goals,
    "slicings": slicing_goals,
    "xarray": xarray_goals,
    "float64": float64_goals,
}


def goal_rows(run: Record) -> list[list[str]]:
    """For each goal that one section's run has cells for."""
    goals = GOALS_BY_SECTION.get(run["section"], program_goals)(run)
    return [goal.row() for goal in goals if goal.values]


def print_goals(runs: list[Record]) -> None:
    for run in runs:
        failed = sum(not cell["right"] for cell in run["cells"])
        count = f"{len(run['cells'])} cells" + f", {failed} WRONG or FAILED" * bool(failed)
        print(f"\nGoals of {run['section']}, {run['column']} ({run['machine']}; {count}):")
        for row in goal_rows(run):
            print("  {:72} {:>9}  goal {:17} {:6} {:>10}  {}".format(*row).rstrip())
