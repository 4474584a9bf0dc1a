"""samebits.distributed.matmul of CUDA tensors, on one NCCL rank and on two Gloo ranks.

As ranks_gpu_test.py, this file is also the ranks' program.
"""

import os
import sys
import tempfile
from datetime import timedelta

import numpy as np
import pytest
import samebits
from matmul_ranks_test import check, check_cases, check_rounds
from ranks_gpu_test import PROCESSES
from ranks_test import SETTINGS, Rank, launch
from split_cases import case, normal


def run_rank(index, folder):
    import samebits.torch
    import torch
    import torch.distributed as dist

    backend, rank, size = PROCESSES[index]
    torch.cuda.set_device(0)
    dist.init_process_group(
        backend, f"file://{folder}/{backend}", timedelta(seconds=30), size, rank
    )
    check_cases(Rank(None, rank, size, ["cuda"]), seed=size, step=3)
    check_cases(Rank(None, rank, size, ["cuda", "cpu", "numpy"][rank:]), seed=0, step=11)
    me, rng = Rank(None, rank, size, ["cuda"]), np.random.default_rng(0)
    with torch.cuda.stream(torch.cuda.Stream()), samebits.torch.strict():
        check_rounds(me)
        for name in "float32", "bfloat16":
            check(me, *case(rng, normal, ((300, 2048), (2048, 500), (500,)), [name] * 3))
    print(f"{backend} {rank} passed", flush=True)
    dist.destroy_process_group()


def test_cuda_tensors():
    if not any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices()):
        pytest.skip("there is no GPU")
    done = launch(sys.executable, __file__)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(f"{backend} {rank} passed" in done.stdout for backend, rank, _ in PROCESSES)


if __name__ == "__main__":
    os.environ |= SETTINGS
    from torch.multiprocessing import start_processes

    with tempfile.TemporaryDirectory() as folder:
        start_processes(run_rank, (folder,), len(PROCESSES), start_method="fork")
