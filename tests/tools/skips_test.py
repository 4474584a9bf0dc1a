"""The skips that CI allows, on machines whose nvidia-smi is a stand-in."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / ".ci" / "check_skips"


def is_allowed(folder, stage, log, has_gpu=False):
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\nexit {0 if has_gpu else 9}\n")
    (folder / "nvidia-smi").chmod(0o755)
    (folder / "log").write_text(log)
    env = {"PATH": f"{folder}:{os.environ['PATH']}", "SAMEBITS_TEST_DATA": str(folder)}
    done = subprocess.run([CHECK, stage, folder / "log"], env=env, capture_output=True, check=False)
    assert done.stderr == b""
    return done.returncode == 0


@pytest.mark.parametrize(
    ("stage", "reason", "has_gpu", "wanted"),
    [
        ("test", "no avx512: this processor lacks AVX-512 F, BW, DQ or VL", False, True),
        ("test", "no cuda: no NVIDIA driver", False, True),
        ("test", "no cuda: no NVIDIA driver", True, False),
        ("sanitize", "no cuda in this build", False, True),
        ("test", "no cuda in this build", False, False),
        ("test", "SAMEBITS_TEST_DATA is not set", False, False),
        ("test", "tests/real_data/fetch_embedding.py has not made /a/build/x.npy", False, False),
    ],
)
def test_a_skip_in_c(tmp_path, stage, reason, has_gpu, wanted):
    log = f"[SKIP] suite::name: {reason}\n3 passed, 0 failed, 1 skipped\n"
    assert is_allowed(tmp_path, stage, log, has_gpu) == wanted


@pytest.mark.parametrize(
    ("line", "wanted"),
    [("pass", True), ("pytest.skip('no GPU')", True), ("pytest.importorskip('no_such')", False)],
)
def test_a_skip_in_what_pytest_prints(tmp_path, line, wanted):
    (tmp_path / "one_test.py").write_text(f"import pytest\ndef test_it(): {line}\n")
    command = [sys.executable, "-m", "pytest", "-ra", "one_test.py"]
    log = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert is_allowed(tmp_path, "test", log) == wanted
