"""The two ranks that states.py starts: ranks.py ENGINE FOLDER SHRINK PATIENCE ONLY."""

import json
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from itertools import cycle
from pathlib import Path
from typing import Any

from frameworks import np, samebits, torch
from results import Record, beside, program_cell
from states import fastest, require_same

distributed: Any = import_module("samebits.distributed")

RANKS = 2
KIB, MIB = 1 << 10, 1 << 20
SHARDED_BYTES, ROW_LENGTH = 256 * MIB, 4096
MANY_RESULTS = 10_000_000
# The op, and each rank's rows.
FEW_ROWS = (("sum", 1), ("sum", 4), ("sum", 6), ("sum", 16), ("max", 4))
ALL_REDUCE_TARGETS = {256 * MIB: 1.5, 16 * MIB: 1.5, MIB: 2.5, 4 * KIB: None}
MATMUL_EXTENTS = (2048, 4096, 4096)
SHARDED_TARGET, MANY_RESULTS_TARGET, MATMUL_TARGET, ACCUMULATOR_TARGET = 2, 2.5, 1.5, 6
CELL_SECONDS = 1


@dataclass
class Engine:
    name: str
    versions: dict[str, str]
    rank: int
    group: Any
    own: Callable[[Any], Any]  # from a NumPy array to what the engine's users have
    add: Callable[[Any], object]  # its all-reduce, in place
    maximum: Callable[[Any], object]  # the same, for the largest
    add_to_new: Callable[[Any], object]  # the same, leaving its argument as it is
    largest: Callable[[float], float]  # over the ranks


def start_mpi() -> Engine:
    mpi: Any = import_module("mpi4py.MPI")
    world = mpi.COMM_WORLD
    name, version = mpi.get_vendor()
    return Engine(
        "MPI",
        {name: ".".join(map(str, version)), "NumPy": np.__version__},
        world.rank,
        world,
        np.asarray,
        lambda x: world.Allreduce(mpi.IN_PLACE, x),
        lambda x: world.Allreduce(mpi.IN_PLACE, x, mpi.MAX),
        lambda x: world.Allreduce(x, np.empty_like(x)),
        lambda number: world.allreduce(number, mpi.MAX),
    )


def start_gloo(rank: int, folder: str) -> Engine:
    dist = torch.distributed
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=RANKS)

    def largest(number: float) -> float:
        dist.all_reduce(tensor := torch.tensor(number, dtype=torch.float64), dist.ReduceOp.MAX)
        return float(tensor)

    return Engine(
        "Gloo",
        {"PyTorch": str(torch.__version__)},
        rank,
        None,
        torch.as_tensor,
        dist.all_reduce,
        lambda x: dist.all_reduce(x, dist.ReduceOp.MAX),
        lambda x: dist.all_reduce(x.clone()),
        largest,
    )


def size_name(size: int) -> str:
    return f"{size / MIB:g} MiB" if size >= MIB else f"{size / KIB:g} KiB"


class Bench:
    def __init__(self, engine: Engine, seconds: float, only: str) -> None:
        self.engine, self.seconds, self.wants = engine, seconds, re.compile(only).search
        self.cells: list[Record] = []

    def race(
        self,
        name: str,
        target: float | None,
        calls: list[Callable[[], Any]],
        reset: Callable[[], object] = lambda: None,
    ) -> None:
        """The first call is ours. A time is the slower rank's, so both stop at the same round."""

        def timer(call: Callable[[], Any]) -> float:
            reset()
            self.engine.largest(0)
            start = time.perf_counter()
            call()
            return self.engine.largest(time.perf_counter() - start)

        ours, *others = fastest(calls, timer, self.seconds)
        cell = program_cell("ranks", *name.split(", ", 1), column=self.engine.name)
        cell |= {"goal": target, "goal_label": name}
        self.cells.append(cell | beside("stock", ours, min(others)))

    def reduce(self, name: str, target: float, op: str, whole: Any, axis: int | None) -> None:
        """The stock side takes the faster of the framework's local reduction and ours."""
        if not self.wants(name):
            return
        engine, single = self.engine, getattr(samebits, op)
        local = engine.own(np.array_split(whole, RANKS)[engine.rank].copy())
        stock = getattr(local, "amax" if op == "max" and torch.is_tensor(local) else op)
        across = engine.maximum if op == "max" else engine.add
        calls: list[Callable[[], Any]] = [
            lambda: distributed.reduce(op, local, axis, engine.group),
            lambda: across(engine.own(stock(axis))),
            lambda: across(engine.own(single(local, axis))),
        ]
        require_same(calls[0](), single(whole, axis), "reduce")
        self.race(name, target, calls)

    def matmul(self, x1: Any, x2: Any) -> None:
        name = "matmul, {} x {} by {} x {}".format(*x1.shape, *x2.shape)
        if not self.wants(name):
            return
        engine = self.engine
        left, right = (
            engine.own(np.array_split(x, RANKS, axis)[engine.rank].copy())
            for x, axis in ((x1, 1), (x2, 0))
        )
        calls: list[Callable[[], Any]] = [
            lambda: distributed.matmul(left, right, engine.group),
            lambda: engine.add(samebits.matmul(left, right)),
        ]
        rows = slice(engine.rank, None, RANKS)  # The single call takes seconds, so they share it.
        require_same(calls[0]()[rows], samebits.matmul(x1[rows], x2), "matmul")
        self.race(name, MATMUL_TARGET, calls)

    def accumulator(self, stack: Any) -> None:
        """Both sides add the rank's rows in turn."""
        name = f"Accumulator.add, {size_name(stack[0].nbytes)}"
        if not self.wants(name):
            return
        engine = self.engine
        rows = [engine.own(row.copy()) for row in stack[engine.rank :: RANKS]]
        checked, timed = (distributed.Accumulator(engine.group) for _ in range(2))
        for row in rows:
            checked.add(row)
            timed.add(row)
        require_same(checked.finish(), samebits.sum(stack, 0), "Accumulator")
        total, ours, theirs = engine.own(stack[0].copy()), cycle(rows), cycle(rows)
        calls = [lambda: timed.add(next(ours)), lambda: total.__iadd__(next(theirs))]
        self.race(name, ACCUMULATOR_TARGET, calls)

    def all_reduce(self, stack: Any, target: float | None) -> None:
        engine = self.engine
        memory = stack[engine.rank].copy()
        x, name = engine.own(memory), f"all_reduce, {size_name(memory.nbytes)}"
        for in_place, stock in ((False, engine.add_to_new), (True, engine.add)):
            if not self.wants(row := f"{name}, {'in place' if in_place else 'new result'}"):
                continue

            def ours(in_place: bool = in_place) -> Any:
                return distributed.all_reduce(x, "sum", engine.group, in_place=in_place)

            def theirs(stock: Callable[[Any], object] = stock) -> object:
                return stock(x)

            require_same(ours(), samebits.sum(stack, 0), "all_reduce")
            self.race(row, target, [ours, theirs], lambda: np.copyto(memory, stack[engine.rank]))
            np.copyto(memory, stack[engine.rank])


def overlapping_rows(values: Any, rows: int, length: int) -> Any:
    """A matrix that may have more elements than `values`. No column repeats one."""
    windows = np.lib.stride_tricks.sliding_window_view(values, length)
    return windows[:: len(windows) // rows][:rows]


def run(engine: Engine, folder: str, shrink: int, patience: float, only: str) -> None:
    bench = Bench(engine, CELL_SECONDS * patience, only)
    count = RANKS * max(ALL_REDUCE_TARGETS) // 4 // shrink
    values = np.random.default_rng(0).standard_normal(count, np.float32)

    def matrix(rows: int, columns: int, start: int = 0) -> Any:
        return values[start:][: rows * columns].reshape(rows, columns)

    whole = matrix(SHARDED_BYTES // 4 // shrink // ROW_LENGTH, ROW_LENGTH)
    for axis, results in ((None, "one result"), (0, f"{ROW_LENGTH} columns")):
        name = f"reduce, {size_name(whole.nbytes)} in all, {results}"
        bench.reduce(name, SHARDED_TARGET, "sum", whole, axis)
    length = MANY_RESULTS // shrink
    for op, rows in FEW_ROWS:
        name = f"reduce, {op} of {rows} x {length:,} on each rank"
        bench.reduce(
            name, MANY_RESULTS_TARGET, op, overlapping_rows(values, RANKS * rows, length), 0
        )
    for size, target in ALL_REDUCE_TARGETS.items():
        bench.all_reduce(matrix(RANKS, max(1, size // 4 // shrink)), target)
    rows, inner, columns = MATMUL_EXTENTS
    x1 = matrix(max(RANKS, rows // shrink), inner)
    bench.matmul(x1, matrix(inner, max(1, columns // shrink), x1.size))
    bench.accumulator(matrix(4 * RANKS, length))
    if engine.rank == 0:
        Path(folder, "cells.json").write_text(json.dumps([engine.versions, bench.cells]))


def run_gloo(rank: int, folder: str, shrink: int, patience: float, only: str) -> None:
    run(start_gloo(rank, folder), folder, shrink, patience, only)
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    settings = (sys.argv[2], int(sys.argv[3]), float(sys.argv[4]), sys.argv[5])
    if sys.argv[1] == "mpi":
        run(start_mpi(), *settings)
    else:
        torch.multiprocessing.start_processes(run_gloo, settings, RANKS, start_method="fork")
