"""Times `samebits run` on a file that fits its --memory, and on one ten times as large.

The files are cached. Each result must have the bits of the library's single call.
"""

import argparse
import itertools
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recording import ROOT, Recording, add_json_option, command_of
from results import Record, program_cell

GOAL = 12
DEFAULT_MEMORY_MIB = 96
SMALL_FILE_SHARE = 2 / 3  # of the memory
HEADER_BYTES = 128
OPS_BY_TYPE = {
    "float64": ("var", "norm", "sum", "max"),
    "float32": ("logsumexp", "var", "sum", "max"),
    "bfloat16": ("logsumexp", "sum"),
}
DESCRIPTORS = {"float64": "<f8", "float32": "<f4", "bfloat16": "<V2"}
LOGIT_SCALE = 5
# Each layout's extents, of which -1 grows with the file, and its axis.
LAYOUTS = {
    "all": ((-1, 4096), None),
    "rows": ((-1, 4096), 1),
    "columns": ((-1, 4096), 0),
    "long-rows": ((4, -1), 1),
    "64-rows": ((64, -1), 0),
    "1024-rows": ((1024, -1), 0),
}


@dataclass
class Input:
    """A .npy file, whose header is rewritten for each layout."""

    path: Path
    dtype: str
    elements: Any

    def write(self) -> None:
        with self.path.open("wb") as file:
            file.seek(HEADER_BYTES)
            file.write(self.elements.view("uint8").data)
            os.fsync(file)  # or else the disk would be busy while it is timed

    def lay_out(self, extents: tuple[int, ...]) -> Any:
        x = self.elements.reshape(extents)
        fields = {"descr": DESCRIPTORS[self.dtype], "fortran_order": False, "shape": x.shape}
        text = str(fields).encode().ljust(HEADER_BYTES - 11) + b"\n"
        with self.path.open("r+b") as file:
            file.write(b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text)
        return x


def make_inputs(folder: Path, dtype: str, memory_mib: int) -> list[Input]:
    """The small one, and the large one."""
    from frameworks import as_numpy, torch

    element_type = getattr(torch, dtype)
    count = int(memory_mib * 2**20 * SMALL_FILE_SHARE) // element_type.itemsize // 4096 * 4096
    generator = torch.Generator().manual_seed(0)
    logits = torch.randn(10 * count, generator=generator, dtype=element_type).mul_(LOGIT_SCALE)
    inputs = [
        Input(folder / name, dtype, as_numpy(logits[:length]))
        for name, length in (("small.npy", count), ("large.npy", 10 * count))
    ]
    for each in inputs:
        each.write()
    return inputs


def time_cell(
    op: str, layout: str, inputs: list[Input], options: argparse.Namespace
) -> list[float]:
    """Each file's least time, over rounds that run them in turn."""
    from frameworks import np, samebits

    extents, axis = LAYOUTS[layout]
    flags = ["--axis", str(axis), "--dtype", inputs[0].dtype, "-o", "-"]
    flags += ["--memory", f"{options.memory}M"] if options.memory != DEFAULT_MEMORY_MIB else []
    answers = [np.asarray(getattr(samebits, op)(each.lay_out(extents), axis)) for each in inputs]

    def seconds(path: Path, answer: Any) -> float:
        start = time.perf_counter()
        command = [options.tool, "run", op, path, *flags]
        done = subprocess.run(command, capture_output=True, check=False)
        elapsed = time.perf_counter() - start
        if done.returncode or done.stdout[HEADER_BYTES:] != answer.tobytes():
            cause = done.stderr.decode().strip() or "it lacks the bits of the single call"
            raise ValueError(f"{op} of {inputs[0].dtype}, {layout}: {cause}")
        return elapsed

    rounds = [
        [seconds(each.path, answer) for each, answer in zip(inputs, answers, strict=True)]
        for _ in range(options.rounds)
    ]
    return [min(times) for times in zip(*rounds, strict=True)]


def measure(folder: Path, options: argparse.Namespace) -> Iterator[Record]:
    for dtype in options.dtype or OPS_BY_TYPE:
        ops = [op for op in OPS_BY_TYPE[dtype] if op in (options.op or [op])]
        inputs = make_inputs(folder, dtype, options.memory) if ops else []
        for op, layout in itertools.product(ops, options.layout):
            small, large = time_cell(op, layout, inputs, options)
            times = {"seconds": large, "tenth_seconds": small}
            goal = {"goal": GOAL, "goal_label": "ten times the file"}
            yield program_cell("files", op, layout, dtype=dtype) | times | goal


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("peer_bench files", description=__doc__)
    add = parser.add_argument
    ops = list(dict.fromkeys(op for among in OPS_BY_TYPE.values() for op in among))
    add("--op", choices=ops, nargs="+")
    add("--dtype", choices=list(OPS_BY_TYPE), nargs="+")
    add("--layout", choices=list(LAYOUTS), nargs="+", default=list(LAYOUTS))
    add("--memory", type=int, default=DEFAULT_MEMORY_MIB, help="in MiB; the files follow it")
    add("--threads", type=int, default=1)
    add("--rounds", type=int, default=3)
    add("--tool", type=Path, default=ROOT / "build" / "samebits")
    add_json_option(parser)
    options = parser.parse_args(arguments)
    if min(options.memory, options.threads, options.rounds) < 1:
        parser.error("--memory, --threads and --rounds must be at least 1")
    os.environ["SAMEBITS_THREADS"] = str(options.threads)
    recording = Recording(options.json, command_of("files", arguments), "cpu", options.threads, {})
    with tempfile.TemporaryDirectory() as folder:
        for cell in measure(Path(folder), options):
            recording.keep(cell)
    return recording.finish()
