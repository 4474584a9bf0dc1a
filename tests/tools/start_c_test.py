"""docs/start-c.md: its code is that of the examples, and its commands print what it shows."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import samebits

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "start-c.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def test_the_code_is_from_the_examples():
    whole, *excerpts = blocks("c")
    assert whole == (ROOT / "examples" / "row_sums.c").read_text()
    on_a_gpu = (ROOT / "examples" / "dlopen_cuda.c").read_text()
    assert excerpts
    for excerpt in excerpts:
        for piece in excerpt.split("/* ... */\n"):
            assert piece in on_a_gpu


def test_the_commands(tmp_path):
    """They run in a stand-in for a built checkout. tests/examples runs the program for a GPU."""
    (tmp_path / ".venv").symlink_to(sys.prefix)
    for folder in "include", "examples":
        (tmp_path / folder).symlink_to(ROOT / folder)
    (tmp_path / "build").mkdir()
    for name in "libsamebits.so", "libsamebits.so.0":
        (tmp_path / "build" / name).symlink_to(samebits.library_path())
    lines = "".join(blocks("console")).splitlines(keepends=True)
    script = "".join(line[2:] for line in lines if line.startswith("$ "))
    if shutil.which("nvcc"):
        script += re.search(r"^nvcc .*", PAGE, re.MULTILINE)[0]
    printed = subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, text=True)
    assert printed == "".join(line for line in lines if not line.startswith("$ "))
