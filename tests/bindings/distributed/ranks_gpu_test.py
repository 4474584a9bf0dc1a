"""CUDA tensors, on one NCCL rank and on two Gloo ranks that share the GPU.

This file is also the ranks' program. They fork before CUDA is opened, and so import PyTorch once.
"""

import os
import sys
import tempfile
from datetime import timedelta

import pytest
import samebits
from rank_support import SETTINGS, Rank, bits, data, launch
from result_cases import check_in_brief
from samebits.distributed import all_reduce

# The back end, the rank and the number of ranks, of each process.
PROCESSES = [("nccl", 0, 1), ("gloo", 0, 2), ("gloo", 1, 2)]
# A rank may wait this long for another to open CUDA and load its kernels.
PATIENCE = timedelta(seconds=60)


def skip_without_a_gpu():
    if not any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices()):
        pytest.skip("there is no GPU")


def run_process(index, folder, check):
    import torch
    import torch.distributed as dist

    backend, rank, size = PROCESSES[index]
    torch.cuda.set_device(0)
    dist.init_process_group(backend, f"file://{folder}/{backend}", PATIENCE, size, rank)
    check(rank, size)
    print(f"{backend} {rank} passed", flush=True)
    dist.destroy_process_group()


def run_processes(check):
    """The main function of a program whose ranks each call check(rank, size)."""
    os.environ |= SETTINGS
    from torch.multiprocessing import start_processes

    with tempfile.TemporaryDirectory() as folder:
        start_processes(run_process, (folder, check), len(PROCESSES), start_method="fork")


def expect_all_to_pass(program):
    skip_without_a_gpu()
    done = launch(sys.executable, program)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(f"{backend} {rank} passed" in done.stdout for backend, rank, _ in PROCESSES)


def check_rank(rank, size):
    import torch

    me = Rank(None, rank, size, ["cuda", "cpu", "numpy"][:: -1 if rank else 1])
    check_in_brief(me)
    me.kinds = ["cuda"]
    with torch.cuda.stream(torch.cuda.Stream()):
        check_in_brief(me)
        for op, rows in (("sum", size), ("sum", 3), ("mean", 24), ("min", 8), ("argmax", 24)):
            me.check_reduce(op, data((rows, 300_001)), 0)
        stack = data((size, 300_001))
        x = me.own(stack[rank], "cuda")
        assert bits(all_reduce(x * 2)) == bits(samebits.sum(stack * 2, 0))


def test_cuda_tensors():
    expect_all_to_pass(__file__)


if __name__ == "__main__":
    run_processes(check_rank)
