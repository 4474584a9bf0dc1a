"""One wheel serves Python 3.11 and later, whichever Python's headers compiled it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import samebits

CORE = Path(__file__).parents[3] / "bindings" / "python" / "core"
# From 3.12 on, the headers return these objects without a reference, as they are immortal there.
RETURNS_NO_REFERENCE = r"Py_RETURN_(NONE|TRUE|FALSE|NOTIMPLEMENTED|RICHCOMPARE)"
# From 3.13 on, the headers ignore PY_SSIZE_T_CLEAN, without which 3.11 refuses these formats.
FORMAT_WITH_LENGTH = r'"[^"\n]*[szyuUet]#[^"\n]*"'

CALLS = """
import sys, numpy as np, torch, samebits
from samebits import _core
from samebits._hosts.numpy_host import NumpyHost
from samebits._hosts.torch_host import TorchHost

x, t = np.ones(3), torch.ones(3)
def rounds(count):
    for _ in range(count):
        NumpyHost(), TorchHost(), _core.exchange_stream(t), samebits.describe("sum")
        samebits.any(x), samebits.minmax(t), samebits.sum([1.0], out=x[:1].reshape(()))
        samebits.finish(samebits.partial("sum", x)), samebits.fold("sum", 1)
rounds(10)
before = [sys.getrefcount(each) for each in (None, True, False)]
rounds(300)
lost = [count - sys.getrefcount(each) for count, each in zip(before, (None, True, False))]
assert max(lost) < 100, lost
"""


def newer_headers():
    """Those of the system, of pyenv, and of the Pythons installed beside this one, as by uv."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [
        *pyenv.glob("versions/*/include/python3.*/Python.h"),
        *Path("/usr/include").glob("python3.*/Python.h"),
        *Path(sys.base_prefix).parent.glob("*/include/python3.*/Python.h"),
    ]
    folders = {each.parent.name: each.parent for each in found}
    return [
        pytest.param(folder, id=name)
        for name, folder in sorted(folders.items())
        if re.fullmatch(r"python3\.(1[2-9]|[2-9]\d)", name)
    ]


@pytest.mark.parametrize("pattern", [RETURNS_NO_REFERENCE, FORMAT_WITH_LENGTH])
def test_the_source_uses_nothing_that_newer_headers_change(pattern):
    sources = sorted(CORE.glob("*.[ch]"))
    assert sources
    assert [each.name for each in sources if re.search(pattern, each.read_text())] == []


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="None is immortal in this Python")
@pytest.mark.parametrize("headers", newer_headers())
def test_built_with_newer_headers_it_keeps_its_references(headers, tmp_path):
    package = tmp_path / "samebits"
    shutil.copytree(Path(samebits.__file__).parent, package)
    folders = [headers, np.get_include(), samebits.include_path()]
    command = ["cc", "-shared", "-fPIC", "-DPy_LIMITED_API=0x030B0000", *CORE.glob("*.c")]
    command += [f"-I{each}" for each in folders]
    command += [f"-L{package}", "-lsamebits", f"-Wl,-rpath,{package}"]
    subprocess.run([*command, "-o", package / "_core.abi3.so"], check=True)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", CALLS], env=environment, check=True)
