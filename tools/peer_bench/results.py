"""A run's JSON file, and the figures that follow from its cells.

Every benchmark writes the same kind of file: the machine, and a list of cells. A cell has its
`part`, `op`, `dtype`, `shape` and `data`, our `seconds`, and whether our answer was `right`. It is
timed beside `peers`, or beside another call of ours that took `normal_seconds`, or both.
"""

import json
import math
from pathlib import Path
from typing import Any

from matrix import FIRST_PARTS
from slicing_cells import COPY

Record = dict[str, Any]
GPU = "GPU"


def write_run(path: Path, run: Record) -> None:
    """Replaces the file in one step, so that a run that is cut off leaves its finished cells."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".tmp")
    partial.write_text(json.dumps(run))
    partial.replace(path)


def read_run(path: Path) -> Record:
    run = json.loads(path.read_text())
    if not isinstance(run, dict) or not {"machine", "cells"} <= set(run):
        raise ValueError(f"{path} is not the file of a benchmark's run")
    return run


def threads_name(threads: int) -> str:
    return f"{threads} thread{'s' * (threads > 1)}"


def section_of(part: str) -> str:
    """The parts of one section share their goals, and a file of published cells."""
    return "reductions" if part in FIRST_PARTS else part


def merge_runs(runs: list[Record]) -> list[Record]:
    """One run for each `section`, and each `column` of the page's tables. A later cell wins."""
    merged: dict[tuple[str, str], Record] = {}
    for run in runs:
        usual_column = GPU if run["device"] == "cuda" else threads_name(run["threads"])
        for cell in run["cells"]:
            section, column = section_of(cell["part"]), cell.get("column", usual_column)
            empty = {"section": section, "column": column, "cells": {}, "commands": {}}
            found = merged.setdefault((section, column), run | empty)
            if found["machine"] != run["machine"]:
                both = f"{found['machine']} and {run['machine']}"
                raise ValueError(f"the column {column} of {section} is from two machines: {both}")
            found["versions"] = found["versions"] | run["versions"]
            found["commands"][run["command"]] = None
            found["cells"][cell["part"], cell_name(cell)] = cell
    return [run | {"cells": list(run["cells"].values())} for run in merged.values()]


def cell_name(cell: Record) -> str:
    return "/".join(cell[key] for key in ("op", "dtype", "shape", "data"))


def program_cell(part: str, op: str, shape: str, **fields: Any) -> Record:
    """Of a whole program. Its `goal` is the most time over the other side's.

    The cells with one `goal_label` share a line among the goals.
    """
    usual = {"dtype": "float32", "data": "normal", "right": True}
    return {"part": part, "op": op, "shape": shape} | usual | fields


def beside(peer: str, seconds: float, peer_seconds: float) -> Record:
    """The times of a cell that has one peer."""
    return {"seconds": seconds, "peers": {peer: {"seconds": peer_seconds}}}


def speed_over(cell: Record, peer: str) -> float | None:
    """Like for like: a peer that is called from C meets our call from C. None if it sat out."""
    if not (found := cell.get("peers", {}).get(peer)):
        return None
    return float(found["seconds"] / cell["packed_seconds" if found.get("in_c") else "seconds"])


def best_peer(cell: Record) -> str | None:
    """The one that we do worst against. A plain copy stands in where there is no other."""
    peers: list[str] = list(cell.get("peers", {}))
    return min(peers, key=lambda name: (name == COPY, speed_over(cell, name)), default=None)


def speed(cell: Record) -> float | None:
    return speed_over(cell, best_peer(cell) or "")


def slowdown(cell: Record) -> float | None:
    """Our time over that of the call of ours that the cell is timed beside."""
    other = cell.get("normal_seconds") or cell.get("tenth_seconds")
    return float(cell["seconds"] / other) if other else None


def share(cell: Record) -> float | None:
    """The time of a plain read and write of the same bytes, over ours."""
    return float(cell["plain_seconds"] / cell["seconds"]) if cell.get("plain_seconds") else None


def figure(x: float) -> str:
    """Three digits or so, with no exponent in the usual range."""
    if not math.isfinite(x) or x >= 1e5 or 0 < x < 0.005:
        return f"{x:.1g}"
    if x >= 100 or x == 0:
        return f"{x:.0f}"
    return f"{x:.{1 if x >= 10 else 2 if x >= 0.2 else 3}f}"


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{figure(seconds * scale)} {unit}"
