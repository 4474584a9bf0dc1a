"""torch.compile's caches on disk do not replay the gradients of another release."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import samebits

pytest.importorskip("torch")

# On a thread, since PyTorch may keep its settings for each. Inductor has no code to build here.
PROGRAM = """
import concurrent.futures, torch, samebits.torch
from torch._dynamo.utils import counters
def gradient():
    x = torch.zeros(2, requires_grad=True)
    torch.compile(lambda x: torch.ops.samebits.exp(x), fullgraph=True)(x).backward(torch.ones(2))
    return x.grad[0].item()
found = concurrent.futures.ThreadPoolExecutor().submit(gradient).result()
print(found, counters["aot_autograd"]["autograd_cache_saved"])
"""


def test_a_changed_derivative_is_compiled_again(tmp_path):
    shutil.copytree(Path(samebits.__file__).parent, tmp_path / "samebits")
    settings = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}

    def run():
        command = [sys.executable, "-c", PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, env=settings, text=True).split()

    assert run() == ["1.0", "1"]
    with (tmp_path / "samebits" / "_derivatives.py").open("a") as table:
        table.write('DERIVATIVES["exp"] = lambda ops, x: x\n')
    assert run() == ["0.0", "1"]
