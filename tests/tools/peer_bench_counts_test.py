"""The benchmark's figures that need no peer: float64 in SASS, memory, and the tool on files."""

import ctypes
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOL = ROOT / "tools" / "peer_bench"

# Each line is an instruction, and a branch names its target by a label.
FOLD_ROWS = """
BRX R2 -0x10
float32: LDG.E.128.CONSTANT R4, desc[UR4][R2.64]
HFMA2.MMA R9, -RZ, RZ, 0, 0
F2F.F64.F32 R8, R4
@P0 BRA float32
BRA end
outer: LDG.E.128.CONSTANT R4, desc[UR4][R2.64]
HADD2.F32 R8, -RZ, R4.H0_H0
float16: @!P1 LDG.E.128.CONSTANT R4, desc[UR4][R2.64]
LDG.E.64.CONSTANT R12, desc[UR4][R2.64+0x10]
HADD2.F32 R8, -RZ, R4.H0_H0
@P2 BRA rare
rejoin: F2F.F64.F32 R8, R8
DADD.RP R10, R10, R8
@P3 CALL.REL.NOINC called
fallback: DFMA R10, R10, R8, R8
@P3 BRA fallback
BRA.U !UP0, float16
@P0 BRA outer
single: LDG.E.U16 R4, desc[UR4][R2.64]
IMAD.U32 R4, R4, 0x10000, RZ
F2F.F64.F32 R8, R4
@P0 BRA single
bfloat16: LDG.E.64.CONSTANT R4, desc[UR4][R2.64]
IMAD.U32 R6, R4, 0x10000, RZ
DEPBAR.LE SB0, 0x1
I2F.F64 R8, R6
EXTRA
@P0 BRA bfloat16
rest: LDG.E.CONSTANT R4, desc[UR4][R2.64]
IMAD.U32 R6, R4, 0x10000, RZ
F2F.F64.F32 R8, R6
DADD R8, R8, R8
@P0 BRA rest
end: EXIT
rare: DSETP.GT.AND P0, PT, R10, RZ, PT
BRA rejoin
called: DMUL R10, R10, R10
RET.REL.NODEC R2 0x0
"""
USES_MEMORY = """
#include <stdlib.h>
#include <string.h>
char output[1 << 22];
int use(void *bytes) {
    char on_stack[1 << 18], *volatile memory = on_stack;
    memset(memory, 1, sizeof on_stack);
    memory = malloc((size_t)bytes);
    memset(memory, 1, (size_t)bytes);
    free(memory);
    memset(output, 1, sizeof output);
    return 0;
}
"""


def bench(*arguments, **variables):
    command = [sys.executable, TOOL, *arguments]
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=False
    )


def listing(code):
    lines = [line.rpartition(": ") for line in code.strip().splitlines()]
    labels = {label: hex(16 * place) for place, (label, _, _) in enumerate(lines)}
    text = "\tcode for sm_90\n\t\tFunction : fold_rows\n"
    for place, (_, _, instruction) in enumerate(lines):
        words = " ".join(labels.get(word, word) for word in instruction.split())
        text += f"        /*{16 * place:04x}*/       {words} ;      /* 0x000fe20000000800 */\n"
    return text


@pytest.mark.parametrize(
    ("extra", "count", "status"), [("FADD.RP R6, R6, R7", 1, 0), ("MUFU.RCP64H R9, R9", 2, 1)]
)
def test_float64_is_counted_in_each_inner_loop_of_16_bit_floats(tmp_path, extra, count, status):
    path, page, run = (tmp_path / name for name in ("sum.sass", "page.md", "run.json"))
    path.write_text(listing(FOLD_ROWS.replace("EXTRA", extra)))
    page.write_text((ROOT / "docs" / "performance.md").read_text())
    done = bench("float64", path, "--all", "--json", run)
    assert done.returncode == status, done.stderr
    outer, float16, single, bfloat16, rest = done.stdout.partition("\n\n")[0].splitlines()
    assert "around other loops" in outer and "an element a load" in single
    assert float16.split()[3:5] == ["0x80", "float16"]
    assert float16.endswith(
        "3 in float64,  12 elements: 0.25 an element; besides 1 calls, and 1 in loops inside it"
    )
    assert f"bfloat16     6 instructions,    {count} in float64,   4 elements" in bfloat16
    assert rest.endswith("1.00 an element  (fallback; no goal)")
    verdict = f"{count / 4:.2f} goal under 0.50 {'MISSED 1' if status else 'met 2'} of 2"
    assert verdict in " ".join(done.stdout.split())
    assert bench("report", run, "--page", page).returncode == 0
    assert f"| `sum` | {count / 4:.2f} | 1.00 |" in page.read_text()


def test_code_without_such_a_loop_does_not_meet_the_goal(tmp_path):
    (tmp_path / "sum.sass").write_text(listing("EXIT"))
    assert bench("float64", tmp_path / "sum.sass").returncode == 1


@pytest.mark.parametrize("heap_bytes", [1 << 20, 1 << 26])
def test_memory_counts_the_stack_and_what_was_freed_but_not_the_output(
    monkeypatch, tmp_path, heap_bytes
):
    command = ["cc", "-shared", "-fPIC", "-o", tmp_path / "use.so", "-xc", "-"]
    subprocess.run(command, input=USES_MEMORY, text=True, check=True)
    monkeypatch.syspath_prepend(TOOL)
    library = ctypes.CDLL(tmp_path / "use.so")
    output = (ctypes.c_char * (1 << 22)).in_dll(library, "output")
    used = import_module("native").written_memory(
        library.use, ctypes.c_void_p(heap_bytes), ctypes.addressof(output), len(output)
    )
    assert used - heap_bytes == pytest.approx(1 << 18, abs=1 << 16)


def test_the_tool_is_timed_on_two_files_and_other_bits_fail(tmp_path):
    pytest.importorskip("torch")
    pytest.importorskip("ml_dtypes")
    package = str(Path(pytest.importorskip("samebits").__file__).parents[1])
    tool = Path(package, "samebits", "bin", "samebits")
    cells = ("files", "--memory", "1", "--rounds", "1", "--op", "var", "sum")
    cells += ("--json", tmp_path / "run.json")
    done = bench(*cells, "--tool", tool, PYTHONPATH=package)
    assert done.returncode == 0, done.stderr
    assert re.search(r"goal at most 12.0x +(met|MISSED) +\d+ of 30 ", done.stdout)

    other = tmp_path / "other"
    other.write_text(f'#!/bin/sh\nshift 2\nexec "{tool}" run max "$@"\n')
    other.chmod(0o755)
    done = bench(*cells, "--tool", other, PYTHONPATH=package)
    assert done.returncode == 2 and "lacks the bits of the single call" in done.stderr
