"""The figures of the part "everyday": a row for each kind, and one for each cell."""

from collections.abc import Iterator
from statistics import geometric_mean

from everyday_cells import KINDS
from goals import Goal, by_cell, packed_call_goal
from results import Record, compare, figure, speed_over_peers

KIND_HEADER = ("kind", "goal", "worst", "geometric mean", "cells met", "worst cell")
CELL_HEADER = ("kind", "op", "dtype", "shape", "extents", "data", "us", "speed", "best_peer")
CAPTION = "Speed over the best peer's, on a GPU like for like, with missed goals in bold."


def goal_of(kind: str, run: Record) -> float:
    return KINDS[kind].gpu_goal if run["device"] == "cuda" else KINDS[kind].cpu_goal


def kind_goals(run: Record) -> Iterator[Goal]:
    for name, kind in KINDS.items():
        cells = [cell for cell in run["cells"] if cell["kind"] == name]
        # A cell that failed, or that no peer could run, has not shown its speed.
        unmeasured = by_cell([cell for cell in cells if not cell.get("peers")], lambda _: 0.0)
        speeds = by_cell(cells, speed_over_peers) | unmeasured
        yield Goal(kind.label, speeds, goal_of(name, run), True)
    if run["device"] == "cpu":
        tiny = [cell for cell in run["cells"] if cell["shape"] == "tiny"]
        yield packed_call_goal("a tiny call from C", tiny)


def kind_rows(run: Record) -> list[list[str]]:
    """The columns of KIND_HEADER."""
    rows = []
    for goal in (goal for goal in kind_goals(run) if goal.values):
        label, worst, limit, met, count, worst_cell = goal.row()
        mean = goal.spell(geometric_mean(goal.values.values())) if all(goal.values.values()) else ""
        rows.append(
            [label, limit, worst if met == "yes" else f"**{worst}**", mean, count, worst_cell]
        )
    return rows


def kind_lines(run: Record) -> list[str]:
    rows = [KIND_HEADER, *([text.strip("*") for text in row] for row in kind_rows(run))]
    return ["{:42} {:15} {:>7} {:>15} {:>10}  {}".format(*row) for row in rows]


def cell_rows(run: Record) -> list[list[str]]:
    """The columns of CELL_HEADER."""
    rows = []
    for cell in run["cells"]:
        speed = speed_over_peers(cell)
        row = [cell[key] for key in ("kind", "op", "dtype", "shape")]
        row += [" x ".join(map(str, cell["extents"])), cell["data"], f"{cell['seconds'] * 1e6:.4g}"]
        rows.append(row + ([figure(speed), compare(cell).best_peer] if speed else ["", ""]))
    return rows
