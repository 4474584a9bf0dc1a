"""A host that is too old is refused by name, and no other is."""

import subprocess
import sys

import pytest

# Each host's version is replaced, and the adapter is then used afresh.
PROGRAM = """
import importlib, sys, samebits
module, use, *versions = sys.argv[1:]
host = importlib.import_module(module)
for host.__version__ in versions:
    sys.modules.pop(f"samebits.{module}", None)
    try:
        exec(use)
        print("accepted")
    except ImportError as error:
        print(error)
"""
LEGALIZE = "import samebits.tvm, tvm.relax; samebits.tvm.legalize(host.IRModule())"
REDUCE = "import dask.array; samebits.sum(dask.array.ones(2))"


@pytest.mark.parametrize(
    ("module", "use", "old", "wanted", "accepted"),
    [
        ("jax", "import samebits.jax", "0.9.2", "0.10", ["0.11.0.dev20260101"]),
        ("torch", "import samebits.torch", "2.8.0+cu126", "2.9", ["2.11.0+cu130"]),
        ("onnx", "import samebits.onnx", "1.14.1", "1.15", ["1.15.0", "1.23.0", "2.0.0rc1"]),
        ("tvm", LEGALIZE, "0.25.0.post1", "0.26", ["0.26.0", "0.27.dev0"]),
        ("xarray", "import samebits.xarray", "2025.12.0", "2026.1", ["2026.1.0"]),
        ("dask", REDUCE, "2023.3.0", "2023.3.1", ["2023.3.1", "2026.1.0", "0+unknown"]),
    ],
)
def test_the_error_names_both_versions(module, use, old, wanted, accepted):
    command = [sys.executable, "-c", PROGRAM, module, use, old, *accepted]
    refusal, *rest = subprocess.check_output(command, text=True).splitlines()
    assert f"{old} is too old; wanted {wanted} or later" in refusal
    assert rest == ["accepted"] * len(accepted)
