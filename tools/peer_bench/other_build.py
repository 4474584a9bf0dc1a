"""Times this build beside another, such as a release, on the same cells and arrays.

Both libraries are loaded into this process and called through the C ABI, in turn, so whatever
slows the machine slows both. The cost of a call from Python is not part of it.
"""

import argparse
import sys
import time
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from ctypes_abi import SharedLibrary
from frameworks import torch
from inputs import Inputs, views
from matrix import Cell
from packed_call import PackedCall, our_library
from peers import wait_for_gpu, wait_for_nothing
from results import Record, cell_name, write_run
from timing import LoopInC, pause_between_samples

# A cell gets more rounds while the builds differ by more than this, either way, since the
# difference may be noise.
CLOSE = 1.03
FEWEST_ROUNDS, MOST_ROUNDS = 2, 8
ENOUGH_SECONDS = 0.3  # a cell that has used this much gets no extra round
LISTED_CELLS = 12


def load_build(build: Path) -> SharedLibrary:
    """`build` is a libsamebits.so, its folder, or the folder that holds the Python package."""
    for path in (build, build / "libsamebits.so", build / "samebits" / "libsamebits.so"):
        if path.is_file():
            return SharedLibrary(path.resolve())
    raise ValueError(f"{build} holds no libsamebits.so")


def output_bytes(call: PackedCall) -> list[Any]:
    """What a call writes, whatever the outputs held before."""
    memories = [output.view(-1).view(torch.uint8).fill_(0xA5) for output in call.outputs]
    call()
    return [memory.clone() for memory in memories]


def best_seconds(pair: list[LoopInC], sample_seconds: float, pause: float) -> list[float]:
    """The fastest sample of each, since noise only ever adds time."""
    clock = pair[0].clock
    start = clock()
    for contender in pair:
        contender.calibrate(sample_seconds)
    for round_number in range(MOST_ROUNDS):
        if all(len(contender.samples) >= FEWEST_ROUNDS for contender in pair):
            faster, slower = sorted(min(contender.samples) for contender in pair)
            if slower < CLOSE * faster or clock() - start > ENOUGH_SECONDS:
                break
        for contender in pair if round_number % 2 else reversed(pair):
            if pause:
                time.sleep(pause)
            contender.samples.append(contender.time_calls(contender.calls_per_sample))
    return [min(contender.samples) for contender in pair]


def compare_cell(
    cell: Cell, other: SharedLibrary, inputs: Inputs, options: argparse.Namespace
) -> Record:
    operands = views(inputs.operands(cell), cell)
    ours = PackedCall(our_library(), cell, operands)
    theirs = PackedCall(other, cell, operands, ours.outputs)
    same_bits = all(map(torch.equal, output_bytes(ours), output_bytes(theirs)))
    on_gpu = options.device == "cuda"
    wait = wait_for_gpu if on_gpu else wait_for_nothing
    wait(None)
    # Where this thread does all the work, its own clock leaves out the turns of other processes.
    clock = time.thread_time if not on_gpu and options.threads == 1 else time.perf_counter
    pair = [LoopInC("samebits", "build", call, wait, clock=clock) for call in (ours, theirs)]
    pause = pause_between_samples(options.device, options.threads)
    seconds, other_seconds = best_seconds(pair, options.sample_ms / 1000, pause)
    return {
        "op": cell.op,
        "dtype": cell.dtype,
        "shape": cell.shape.name,
        "data": cell.data,
        "seconds": seconds,
        "other_seconds": other_seconds,
        "same_bits": same_bits,
    }


def speed(cell: Record) -> float:
    """This build's over the other's."""
    return float(cell["other_seconds"] / cell["seconds"])


def cell_line(cell: Record) -> str:
    ours, theirs = cell["seconds"] * 1e6, cell["other_seconds"] * 1e6
    return f"{cell_name(cell):48} {speed(cell):.3f}x  {ours:.3f} us against {theirs:.3f}"


def summary(cells: list[Record]) -> list[str]:
    lines = ["The worst cells:", *map(cell_line, sorted(cells, key=speed)[:LISTED_CELLS])]
    for key in ("op", "dtype", "shape"):
        means = (
            f"{value} {geometric_mean(speed(c) for c in cells if c[key] == value):.3f}"
            for value in dict.fromkeys(cell[key] for cell in cells)
        )
        lines.append(f"By {key}: {', '.join(means)}")
    mean = geometric_mean(map(speed, cells))
    return [*lines, f"Geometric mean of {len(cells)} cells: {mean:.3f}x the other build's speed"]


def compare_builds(
    build: Path, cells: list[Cell], divisor: int, options: argparse.Namespace
) -> int:
    """Leaves out the ops that the other build lacks. Returns 1 if any cell's bits differ."""
    start, other = time.monotonic(), load_build(build)
    if not (cells := [cell for cell in cells if cell.op in other.rows]):
        raise ValueError(f"{build} has none of these ops")
    inputs = Inputs(options.device, divisor)
    records: list[Record] = []
    for cell in cells:
        records.append(compare_cell(cell, other, inputs, options))
        print(cell_line(records[-1]), flush=True)
    write_run(options.json, {"other_build": str(build), "cells": records})
    print(*summary(records), sep="\n")
    print(f"Wrote {options.json} after {time.monotonic() - start:.0f} s")
    if differing := [cell_name(cell) for cell in records if not cell["same_bits"]]:
        print("Different bits:", *differing, file=sys.stderr)
    return 1 if differing else 0
