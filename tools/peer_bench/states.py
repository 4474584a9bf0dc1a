"""Times states and samebits.distributed.

The parts are `partial` beside the single call, and two ranks of each engine beside its all-reduce.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import matrix
from recording import Recording, add_json_option, command_of
from results import Record, program_cell
from timing import thread_limits

HERE = Path(__file__).resolve().parent
PARTS = ("partial", "gloo", "mpi")
OPS = ("sum", "nanmean", "max", "argmax", "var", "logsumexp", "sum_squares")
# The peer benchmark's shapes, each with a divisor. The states of short rows outweigh their data.
SHAPES = {"all": 1, "rows": 1, "columns": 1, "short-rows": 8}
DIVISORS = {"cpu": 8, "cuda": 1}
CELL_SECONDS = {"cpu": 1.5, "cuda": 0.08}
LEAST_ROUNDS = 3
PARTIAL_TARGET = 2
MPIRUN = (
    *("mpirun", "-n", "2", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
)

Timer = Callable[[Callable[[], Any]], float]


def fastest(calls: list[Callable[[], Any]], timer: Timer, seconds: float) -> list[float]:
    """Each call's least time, over rounds that run them in turn until `seconds` have been timed."""
    rounds: list[list[float]] = []
    spent = 0.0
    while len(rounds) < LEAST_ROUNDS or spent < seconds:
        rounds.append([timer(call) for call in calls])
        spent += sum(rounds[-1])
    return [min(times) for times in zip(*rounds, strict=True)]


def require_same(found: Any, wanted: Any, what: str) -> None:
    from frameworks import as_torch

    first, second = (as_torch(each).cpu().numpy() for each in (found, wanted))
    if (first.dtype, first.shape, first.tobytes()) != (
        second.dtype,
        second.shape,
        second.tobytes(),
    ):
        raise ValueError(f"{what} lacks the bits of the single call")


def measure_partial(device: str, shrink: int, patience: float) -> Iterator[Record]:
    from frameworks import samebits, torch

    wait = torch.cuda.synchronize if device == "cuda" else lambda: None

    def timer(call: Callable[[], Any]) -> float:
        wait()
        start = time.perf_counter()
        call()
        wait()
        return time.perf_counter() - start

    def times(op: str, x: Any, axis: Any) -> Record:
        function = getattr(samebits, op)
        calls = [lambda: samebits.partial(op, x, axis), lambda: function(x, axis)]
        require_same(samebits.finish(calls[0]()), calls[1](), f"the state of {op}")
        ours, single = fastest(calls, timer, CELL_SECONDS[device] * patience)
        return {"seconds": ours, "normal_seconds": single}

    torch.manual_seed(0)
    for shape in (each for each in matrix.SHAPES if each.name in SHAPES):
        extents = shape.shrunk(DIVISORS[device] * SHAPES[shape.name] * shrink).extents
        x = torch.randn(extents, device=device)
        x = x.numpy().copy() if device == "cpu" else x
        goal = {"goal": PARTIAL_TARGET, "goal_label": f"partial of {shape.name}"}
        for op in OPS:
            cell = program_cell("partial", op, shape.name, extents=extents)
            yield cell | goal | times(op, x, shape.axis)


def measure_ranks(engine: str, shrink: int, patience: float, only: str) -> Any:
    """The engine's versions, and the cells."""
    with tempfile.TemporaryDirectory() as folder:
        launcher = (
            [*MPIRUN, sys.executable, "-m", "mpi4py"] if engine == "mpi" else [sys.executable]
        )
        settings = [engine, folder, str(shrink), str(patience), only]
        command = [*launcher, str(HERE / "ranks.py"), *settings]
        if subprocess.run(command, check=False).returncode:
            raise ValueError(f"the ranks on {engine} failed")
        return json.loads(Path(folder, "cells.json").read_text())


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("peer_bench states", description=__doc__)
    add = parser.add_argument
    add("--device", choices=("cpu", "cuda"), default="cpu", help="cuda has only the part partial")
    add("--part", choices=PARTS, action="append", help="may be repeated (default: all)")
    add("--only", default="", metavar="REGEX", help="time these rows of two ranks")
    add("--shrink", type=int, default=1, help="divide the sizes by this")
    add("--patience", type=float, default=1, help="multiply the time spent on a cell by this")
    add_json_option(parser)
    options = parser.parse_args(arguments)
    parts = options.part or (PARTS if options.device == "cpu" else ["partial"])
    if options.device == "cuda" and parts != ["partial"]:
        parser.error("--device cuda has only the part partial")
    if options.only:
        parts = [part for part in parts if part != "partial"]
        try:
            re.compile(options.only)
        except re.error as error:
            parser.error(f"--only is not a regular expression: {error}")
        if not parts:
            parser.error("--only picks rows of the parts gloo and mpi")
    if options.shrink < 1:
        parser.error("--shrink is less than 1")
    os.environ.update(thread_limits(1))
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    recording = Recording(options.json, command_of("states", arguments), options.device, 1, {})
    for part in parts:
        if part == "partial":
            cells = measure_partial(options.device, options.shrink, options.patience)
        else:
            versions, cells = measure_ranks(part, options.shrink, options.patience, options.only)
            recording.run["versions"] |= versions
        for cell in cells:
            recording.keep(cell)
    return recording.finish()
