"""Counts the float64 instructions an element in the GPU's inner loops over 16-bit floats.

Most GPUs run float64 at 1/32 or 1/64 of float32's rate, so there this count sets the speed.
The exit status is 1 if an inner loop misses the goal, or if there is none.
"""

import argparse
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from goals import MOST_FLOAT64, print_goals
from recording import add_json_option
from results import Record, merge_runs, program_cell, write_run
from sass import Instruction, Loop, find_loops, read_kernels

KERNELS = ("fold_rows", "fold_columns")
FLOAT64 = re.compile(r"D(ADD|MUL|FMA|SETP?|MNMX|MMA)\b|.*\.F64|MUFU\.\w+64H")
LOAD_BYTES = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "128": 16, "256": 32}
# A load does not say what it reads. These do: arithmetic on 16-bit floats, and the shifts and
# byte permutations that move a bfloat16 to the top of a float32.
FLOAT16_STEP = re.compile(r"H(ADD2|MUL2|FMA2|MNMX2|SETP?2|MMA)(?!\S*BF16)(?!.* -RZ, RZ,)")
BFLOAT16_STEP = re.compile(
    r"H\S*BF16|IMAD\.(SHL\.)?U32 .* 0x10000, RZ|SH(F\.L|L)\S* .* 0x10\b|PRMT .* 0x(1044|5410), "
)
INNER, FALLBACK, OUTER, SINGLE = "inner", "fallback", "around other loops", "an element a load"


@dataclass
class Count:
    """Of one pass through a loop. It leaves out calls, and the loops inside it."""

    fold: str
    architecture: str
    kernel: str
    start: int
    dtype: str
    role: str
    elements: int
    instructions: int
    float64: int
    float64_inside: int
    calls: int

    @property
    def per_element(self) -> float:
        return self.float64 / self.elements

    def line(self) -> str:
        line = f"{self.fold} {self.architecture} {self.kernel:12} {self.start:#8x} {self.dtype:8}"
        line += f" {self.instructions:5} instructions, {self.float64:4} in float64"
        if self.role in (OUTER, SINGLE):
            return f"{line}  ({self.role}; no goal)"
        line += f", {self.elements:3} elements: {self.per_element:.2f} an element"
        if self.role == FALLBACK:
            return f"{line}  ({self.role}; no goal)"
        line += " MISSED" * (self.per_element >= MOST_FLOAT64)
        if self.float64_inside or self.calls:
            line += f"; besides {self.calls} calls, and {self.float64_inside} in loops inside it"
        return line


def load_widths(loop: Loop) -> list[int]:
    loads = (each.opcode.split(".") for each in loop.own if each.name in ("LDG", "LDGSTS"))
    return [next((LOAD_BYTES[word] for word in words if word in LOAD_BYTES), 4) for words in loads]


def reads_batches(loop: Loop) -> bool:
    """Not so a loop for any type and stride, which has a load of each width for one element."""
    widths = load_widths(loop)
    return bool(widths) and (min(widths) >= 4 or max(widths) >= 16)


def dtype_of(loop: Loop) -> str | None:
    texts = [f"{each.opcode} {each.operands}" for each in loop.own]
    for dtype, step in ("float16", FLOAT16_STEP), ("bfloat16", BFLOAT16_STEP):
        if any(map(step.match, texts)):
            return dtype
    return None


def is_innermost(loop: Loop) -> bool:
    return reads_batches(loop) and not any(map(reads_batches, loop.inside))


def role_of(loop: Loop) -> str:
    if not is_innermost(loop):
        return OUTER if any(map(reads_batches, loop.inside)) else SINGLE
    follows = any(is_innermost(each) and dtype_of(each) == dtype_of(loop) for each in loop.earlier)
    return FALLBACK if follows else INNER


def count_float64(code: list[Instruction]) -> int:
    return sum(bool(FLOAT64.match(each.opcode)) for each in code)


def count_loops(fold: str, listing: str) -> Iterator[Count]:
    for kernel in (each for each in read_kernels(listing) if each.name in KERNELS):
        for loop in find_loops(kernel.code):
            if not (widths := load_widths(loop)) or not (dtype := dtype_of(loop)):
                continue
            yield Count(
                fold,
                kernel.architecture,
                kernel.name,
                loop.start,
                dtype,
                role_of(loop),
                elements=sum(widths) // 2,
                instructions=len(loop.own),
                float64=count_float64(loop.own),
                float64_inside=sum(count_float64(each.own) for each in loop.inside),
                calls=sum(each.name == "CALL" for each in loop.own),
            )


def run_of(counts: list[Count]) -> Record:
    """A cell for each inner loop and each fallback. Its `data` is that role."""
    cells = [
        program_cell("float64", count.fold, f"{count.kernel} at {count.start:#x}")
        | {"dtype": count.dtype, "data": count.role, "float64_an_element": count.per_element}
        | {"column": count.architecture}
        for count in counts
        if count.role in (INNER, FALLBACK)
    ]
    architectures = ", ".join(sorted({count.architecture for count in counts}))
    run = {
        "machine": f"none: counted in code for {architectures}",
        "device": "cuda",
        "versions": {},
    }
    return run | {"command": "tools/dev bench float64", "cells": cells}


def disassemble(path: Path) -> str:
    command = ["cuobjdump", "-sass", "-fun", ",".join(KERNELS), str(path)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise ValueError(f"cuobjdump cannot read {path}: {done.stderr.strip()}")
    return done.stdout


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("peer_bench float64", description=__doc__)
    add = parser.add_argument
    add("files", type=Path, nargs="+", help="cubins or fatbins, or their listings as .sass")
    add("--all", action="store_true", help="also list the loops that have no goal")
    add_json_option(parser)
    options = parser.parse_args(arguments)
    counts = []
    for path in options.files:
        listing = path.read_text() if path.suffix == ".sass" else disassemble(path)
        for count in count_loops(path.stem, listing):
            counts.append(count)
            if options.all or count.role == INNER:
                print(count.line(), flush=True)
    if not (inner := [count for count in counts if count.role == INNER]):
        print("No inner loop reads 16-bit floats. Do the files have machine code, or only PTX?")
        return 1
    write_run(options.json, run := run_of(counts))
    print_goals(merge_runs([run]))
    return int(any(count.per_element >= MOST_FLOAT64 for count in inner))
