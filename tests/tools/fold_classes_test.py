"""A fold that mixes classes must not compile."""

import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DLPACK = Path(sysconfig.get_path("platlib"), "tvm_ffi", "3rdparty", "dlpack", "include")
CLASS = '#include "ops/reduction/classes/'


def compile_fold(folder, name, old="", new=""):
    text = (ROOT / "ops" / "reduction" / "folds" / f"{name}.h").read_text()
    assert old in text
    (folder / "fold.h").write_text(text.replace(old, new, 1))
    settings = ["INPUTS=1", "LANE_BYTES=8", "PAIR=0", "IS_HEAVY=0", f'HEADER="{folder}/fold.h"']
    flags = [*(f"-DFOLD_{each}" for each in settings), "-DFOLD_SYMBOL=build", "-fsyntax-only"]
    # Without -Werror but for this, a call of a missing function would fail only when linking.
    flags += ["-Werror=implicit-function-declaration", "-I.", "-Iinclude", f"-I{DLPACK}"]
    command = ["cc", *flags, "ops/reduction/build.c"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("name", "old", "new", "named"),
    [
        ("real_sum", CLASS, f"enum {{ FOLD_OUTPUTS = 2 }};\n{CLASS}", "FOLD_OUTPUTS"),
        ("real_sum", "rounded.h", "exact.h", "an exact fold reads keys or integers"),
        ("real_sum", "rounded.h", "ordered.h", "total_is_exact"),
        ("real_sum", "rounded.h", "state_maker.h", "total_of_term"),
        ("real_sum", f'{CLASS}rounded.h"', "", "must end by including its class"),
        ("real_product", "ordered.h", "rounded.h", "total_is_exact"),
        ("variance", "adaptive.h", "rounded.h", "lanes_adapt"),
        ("range", "exact.h", "counting.h", "FOLD_OUTPUTS"),
        ("range", "FOLD_OUTPUTS = 2", "FOLD_OUTPUTS = 3", "one or two outputs"),
        ("count", "counting.h", "exact.h", "total_of_term"),
    ],
)
def test_a_combination_that_cannot_work_is_refused(tmp_path, name, old, new, named):
    assert compile_fold(tmp_path, name).returncode == 0
    mixed = compile_fold(tmp_path, name, old, new)
    assert mixed.returncode != 0 and named in mixed.stderr
