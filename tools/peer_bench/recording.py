"""Keeps a benchmark's cells as they are measured: in its JSON file, and as a line of output."""

import argparse
import platform
import re
import sys
from pathlib import Path

from goals import print_goals
from results import (
    Record,
    best_peer,
    cell_name,
    duration,
    figure,
    merge_runs,
    share,
    slowdown,
    speed,
    write_run,
)

ROOT = Path(__file__).resolve().parents[2]


def add_json_option(parser: argparse.ArgumentParser) -> None:
    default = ROOT / "build" / f"{parser.prog.replace(' ', '_')}.json"
    parser.add_argument("--json", type=Path, default=default, help="where the results go")


def command_of(benchmark: str, arguments: list[str]) -> str:
    """What repeats a measurement, all shards of it, less the paths of this machine."""
    words = re.sub(r" --(json|tool|layers)[ =]\S+| --shard \S+ \S+", "", f" {' '.join(arguments)}")
    return " ".join(f"tools/dev bench {benchmark} {words}".split())


def processor_name() -> str:
    text = Path("/proc/cpuinfo").read_text()
    found = re.search(r"model name\s*: (.*)", text)
    name = re.sub(r"\((R|TM)\)| Processor", "", found[1]) if found else platform.machine()
    return name + (", AVX-512" if " avx512f" in text else ", AVX2" if " avx2" in text else "")


def machine_name(device: str) -> str:
    if device != "cuda":
        return processor_name()
    from frameworks import torch

    if not torch.cuda.is_available():
        raise ValueError("PyTorch finds no GPU")
    return str(torch.cuda.get_device_name())


def cell_line(cell: Record) -> str:
    line = f"{cell_name(cell):52}" + (f" {cell['column']:9}" if "column" in cell else "")
    if "error" in cell:
        return f"{line} FAILED: {cell['error']}"
    line += f" {duration(cell['seconds']):>9}"
    if "bytes" in cell:
        line += f" {figure(cell['bytes'] / cell['seconds'] / 1e9):>6} GB/s"
    notes = []
    if peer := best_peer(cell):
        notes.append(f"{figure(speed(cell) or 0):>6}x the speed of {peer}")
        if (ulps := cell["peers"][peer].get("ulps")) is not None:
            notes.append(f"ulps {figure(cell['ulps'])} against {figure(ulps)}")
    if times := slowdown(cell):
        notes.append(f"{figure(times):>6}x the time of our other call")
    if fraction := share(cell):
        notes.append(f"{fraction:.0%} of plain")
    if cell.get("packed_seconds"):
        notes.append(f"{duration(cell['packed_seconds'])} from C")
    if "memory_a_thread" in cell:
        notes.append(f"{cell['memory_a_thread'] / 1024:.0f} KiB a thread beyond the output")
    notes += (f"no {name} ({why})" for name, why in cell.get("left_out", {}).items())
    if not cell["right"]:
        notes.append(f"WRONG by {figure(cell['ulps'])} ulps" if "ulps" in cell else "WRONG")
    return f"{line} {'; '.join(notes)}"


class Recording:
    def __init__(
        self, path: Path, command: str, device: str, threads: int, versions: dict[str, str]
    ) -> None:
        self.path = path
        self.run: Record = {
            "machine": machine_name(device),
            "device": device,
            "threads": threads,
            "command": command,
            "versions": versions | {"Python": platform.python_version()},
            "cells": [],
        }

    def keep(self, cell: Record) -> None:
        self.run["cells"].append(cell)
        write_run(self.path, self.run)
        print(cell_line(cell), flush=True)

    def finish(self) -> int:
        """Prints the goals. The exit status is 1 if an answer was wrong, or a cell failed."""
        if not self.run["cells"]:
            raise ValueError("the filters leave no cell")
        print_goals(merge_runs([self.run]))
        print(f"Wrote {self.path}")
        if wrong := [cell_name(cell) for cell in self.run["cells"] if not cell["right"]]:
            print("Wrong answers:", *wrong, file=sys.stderr)
        return 1 if wrong else 0
