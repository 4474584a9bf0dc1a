"""Times the accessor `.samebits` beside xarray with flox, numbagg or Bottleneck.

Each cell is saved once it is measured. With --merge, the cells that the filters leave out are
kept from the earlier run.
"""

import argparse
import json
import os
import statistics
import sys
import time
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

from states import processor_name, rewrite, table
from timing import limit_threads
from xarray_calls import CALLS, DASK, MEMORY

ROOT = Path(__file__).resolve().parents[2]
PLACES = {MEMORY: "In memory", DASK: "On Dask"}
PACKAGES = ("xarray", "flox", "numbagg", "Bottleneck", "dask")
MEAN_SPEED_GOAL = 2
CHUNKS_GOAL = 4
Record = dict[str, Any]


def time_ratio(cell: Record) -> float:
    return float(cell["ours"]["seconds"] / cell["peer"]["seconds"])


def is_fast(name: str, cell: Record) -> bool:
    return time_ratio(cell) <= CALLS[name].goal


def is_small(cell: Record) -> bool:
    return bool(cell["peak"] <= CHUNKS_GOAL + cell["states"])


def bold_unless(is_met: bool, text: str) -> str:
    return text if is_met else f"**{text}**"


def row(name: str, cell: Record) -> list[str]:
    ours, peer = cell["ours"], cell["peer"]
    texts = [
        name,
        f"{ours['seconds'] * 1e3:.0f}",
        f"{peer['seconds'] * 1e3:.0f}",
        peer["name"] + ("" if peer["right"] else " (over 1% off)"),
        bold_unless(is_fast(name, cell), f"{1 / time_ratio(cell):.2f}"),
    ]
    if "peak" in cell:
        texts += [f"{ours['tasks']} / {peer['tasks']}"]
        texts += [bold_unless(is_small(cell), f"{cell['peak']:.1f}"), f"{cell['states']:.1f}"]
    return texts


def place_text(place: str, cells: dict[str, Record]) -> str:
    speed = 1 / statistics.geometric_mean(map(time_ratio, cells.values()))
    mean = bold_unless(speed >= MEAN_SPEED_GOAL, f"{speed:.2f}")
    fast = sum(is_fast(name, cell) for name, cell in cells.items())
    text = (
        f"{PLACES[place]}, {fast} of {len(cells)} calls meet their goal of time. "
        f"The geometric mean of the speeds is {mean}, "
        f"and its goal is {MEAN_SPEED_GOAL}."
    )
    header = ["call", "ms", "peer's ms", "best peer", "speed"]
    if place == DASK:
        text += f"\n{sum(map(is_small, cells.values()))} meet the goal of memory."
        header += ["tasks / peer's", "peak, in chunks", "states, in chunks"]
    rows = [row(name, cells[name]) for name in CALLS if name in cells]
    return f"{text}\n\n{table([header, *rows])}"


def parse_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("peer_bench xarray", description=__doc__)
    add, cores = parser.add_argument, len(os.sched_getaffinity(0))
    add("--call", choices=list(CALLS), nargs="+", default=list(CALLS))
    add("--place", choices=list(PLACES), nargs="+", default=list(PLACES))
    add("--mib", type=int, default=1024, help="the least size of the cube")
    add("--years", type=int, default=20, help="its length, and its number of chunks")
    add("--threads", type=int, default=cores, help="for every side (default: all cores)")
    add("--json", type=Path, default=ROOT / "build" / "peer_bench_xarray.json")
    add("--merge", action="store_true", help="keep the other cells of --json")
    add("--page", type=Path, help="a page whose tables to rewrite: docs/performance.md")
    options = parser.parse_args(arguments)
    if min(options.mib, options.years, options.threads) < 1 or options.threads > cores:
        parser.error(f"--mib and --years must be at least 1, and --threads from 1 to {cores}")
    return options


def start_run(options: argparse.Namespace) -> Record:
    setting = (
        f"{processor_name()}, {options.threads} thread{'s' * (options.threads > 1)}, and a cube of "
        f"{options.mib} MiB with {options.years} years.\n"
        f"With {', '.join(f'{name} {version(name)}' for name in PACKAGES)}."
    )
    if not options.merge:
        return {"setting": setting, "cells": {place: {} for place in PLACES}}
    run: Record = json.loads(options.json.read_text())
    if run["setting"] != setting:
        raise ValueError(f"{options.json} is of another setting: {run['setting']}")
    return run


def main(arguments: list[str]) -> int:
    start = time.monotonic()
    options = parse_options(arguments)
    run = start_run(options)
    limit_threads(options.threads)
    from xarray_cells import CubeBench, local_cluster

    options.json.parent.mkdir(parents=True, exist_ok=True)
    # Memory comes first, since starting a cluster changes this process's environment.
    for place in (place for place in PLACES if place in options.place):
        with local_cluster(options.threads) if place == DASK else nullcontext():
            bench = CubeBench(place, options.mib, options.years)
            for name in options.call:
                cell = run["cells"][place][name] = bench.measure(CALLS[name])
                options.json.write_text(json.dumps(run, indent=1))
                elapsed = f"{time.monotonic() - start:.0f} s"
                print(elapsed, place, *row(name, cell), sep="; ", file=sys.stderr, flush=True)
            del bench
    places = {place: cells for place, cells in run["cells"].items() if cells}
    wrong = [f"{n} ({p})" for p in places for n, c in places[p].items() if not c["ours"]["right"]]
    if wrong:
        print("Wrong answers:", *wrong, file=sys.stderr)
        return 1
    text = "\n\n".join([run["setting"], *(place_text(*each) for each in places.items())])
    print(text)
    if options.page:
        rewrite(options.page, "xarray", text)
    return 0
