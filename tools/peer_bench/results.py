"""A run's JSON file, and the figures that follow from its cells."""

import json
import math
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matrix import PARTS_WITH_OWN_SECTION

Record = dict[str, Any]


def write_run(path: Path, run: Record) -> None:
    """Replaces the file in one step, so that a run that is cut off leaves its finished cells."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".tmp")
    partial.write_text(json.dumps(run))
    partial.replace(path)


def split_run(run: Record) -> list[Record]:
    """A run for each section of the page. Its `section` is a part, or empty for the first parts."""
    sections: dict[str, list[Record]] = {}
    for cell in run["cells"]:
        section = cell["part"] if cell["part"] in PARTS_WITH_OWN_SECTION else ""
        sections.setdefault(section, []).append(cell)
    return [run | {"section": section, "cells": cells} for section, cells in sections.items()]


def merge_runs(paths: list[Path]) -> list[Record]:
    """One run for each machine, thread count and section. A later file's cell wins."""
    runs: dict[tuple[str, str], Record] = {}
    for run in (run for path in paths for run in split_run(json.loads(path.read_text()))):
        key = (run["title"], run["section"])
        earlier = runs.get(key, {"cells": []})
        cells = {(c["part"], cell_name(c)): c for c in earlier["cells"] + run["cells"]}
        runs[key] = run | earlier | {"cells": list(cells.values())}
    return list(runs.values())


def cell_name(cell: Record) -> str:
    return "/".join(cell[key] for key in ("op", "dtype", "shape", "data"))


@dataclass
class Comparison:
    """A cell beside its best peer."""

    op: str
    dtype: str
    shape: str
    gb_per_s: float
    ratio: float
    best_peer: str
    share: float | None
    ulps: float
    peer_ulps: float
    # The lower of two ratios: ours to the peers' from Python, and ours to the peers' from C.
    like_for_like: float

    @property
    def name(self) -> str:
        return f"{self.op}, {self.dtype}, {self.shape}"


def compare(cell: Record) -> Comparison:
    name, best = min(cell["peers"].items(), key=lambda peer: peer[1]["seconds"])
    return Comparison(
        cell["op"],
        cell["dtype"],
        cell["shape"],
        gb_per_s=cell["bytes"] / cell["seconds"] / 1e9,
        ratio=best["seconds"] / cell["seconds"],
        best_peer=name,
        share=cell["plain_seconds"] / cell["seconds"] or None,
        ulps=cell["ulps"],
        peer_ulps=best["ulps"],
        like_for_like=min(
            peer["seconds"] / cell["packed_seconds" if peer["in_c"] else "seconds"]
            for peer in cell["peers"].values()
        ),
    )


def comparisons(run: Record, part: str = "peers") -> list[Comparison]:
    return [compare(cell) for cell in run["cells"] if cell["part"] == part and cell.get("peers")]


def speed_over_peers(cell: Record) -> float | None:
    """Like for like, which is the plain ratio where no peer is called from C."""
    return compare(cell).like_for_like if cell.get("peers") else None


def data_cells(run: Record) -> list[Record]:
    return [cell for cell in run["cells"] if cell["part"] == "data"]


def slowdown(cell: Record) -> float:
    return float(cell["seconds"] / cell["normal_seconds"])


def over_pytorch(cell: Record) -> float | None:
    """Our speed over PyTorch's. None if it did not take part."""
    peer = cell.get("peers", {}).get("PyTorch")
    return float(peer["seconds"] / cell["seconds"]) if peer else None


def figure(x: float) -> str:
    """Three digits or so, with no exponent in the usual range."""
    if not math.isfinite(x) or x >= 1e5 or 0 < x < 0.005:
        return f"{x:.1g}"
    return f"{x:.0f}" if x >= 100 or x == 0 else f"{x:.1f}" if x >= 10 else f"{x:.2f}"


def progress_line(cell: Record) -> str:
    if "error" in cell:
        return f"{cell_name(cell):52} FAILED: {cell['error']}"
    line = f"{cell_name(cell):52} {figure(cell['bytes'] / cell['seconds'] / 1e9):>6} GB/s"
    if "normal_seconds" in cell:
        line += f" {figure(slowdown(cell)):>6}x the time of normal data"
    elif cell["part"] == "memory":
        line += f" {cell['memory_a_thread'] / 1024:6.0f} KiB a thread beyond the output"
    elif cell["part"] == "scale":
        line += f" {figure(cell['seconds'] / cell['tenth_seconds']):>6}x the time of a tenth"
    elif cell["peers"]:
        best = compare(cell)
        line += f" {figure(best.ratio):>6}x {best.best_peer:10}"
        if best.share:
            line += f" {best.share:4.0%} of plain"
        elif best.best_peer != "PyTorch" and (speed := over_pytorch(cell)):
            line += f" {figure(speed):>4}x PyTorch"
        else:
            line += " " * 14
        line += f"  ulps {figure(best.ulps)} against {figure(best.peer_ulps)}"
        if cell["packed_seconds"]:
            line += f"; {figure(best.like_for_like)}x like for like"
            line += f", {figure(cell['packed_seconds'] * 1e6)} us from C"
    return line if cell["right"] else f"{line}  WRONG by {figure(cell['ulps'])} ulps"


def summary(run: Record) -> list[str]:
    """What is typical. The goals show the worst."""
    lines = []
    if cells := comparisons(run):
        line = (
            f"Slower than the best peer in {sum(c.ratio < 1 for c in cells)} of {len(cells)} cells"
        )
        if run["device"] == "cuda":
            line += f", and like for like in {sum(c.like_for_like < 1 for c in cells)}"
            mean = statistics.geometric_mean(cell.ratio for cell in cells)
            line += f". The geometric mean of the plain ratios is {figure(mean)}x"
        lines.append(f"{line}.")
    if shares := [cell.share for cell in cells if cell.share]:
        lines.append(
            "Share of a plain read and write on large shapes: "
            f"median {statistics.median(shares):.0%}, lowest {min(shares):.1%}."
        )
    if run["section"] and (cells := comparisons(run, run["section"])):
        ratios = [cell.ratio for cell in cells]
        line = (
            f"The {len(cells)} cells with peers: a geometric mean of "
            f"{figure(statistics.geometric_mean(ratios))}x the best peer's speed, lowest "
            f"{figure(min(ratios))}x"
        )
        if shares := [cell.share for cell in cells if cell.share]:
            line += f"; a median share of {statistics.median(shares):.0%}"
        lines.append(f"{line}.")
    if tiny := [cell for cell in run["cells"] if cell["shape"] == "tiny"]:
        from_python, from_c = (
            statistics.median(cell[key] for cell in tiny) * 1e9
            for key in ("seconds", "packed_seconds")
        )
        lines.append(
            f"The median tiny call: {from_python:.0f} ns from Python, {from_c:.0f} ns from C."
        )
    return lines
