"""samebits.distributed.matmul of CUDA tensors, on one NCCL rank and on two Gloo ranks.

As ranks_gpu_test.py, this file is also the ranks' program.
"""

import numpy as np
from matmul_ranks_test import check, check_cases, check_rounds
from rank_support import Rank
from ranks_gpu_test import expect_all_to_pass, run_processes
from split_cases import case, normal


def check_rank(rank, size):
    import samebits.torch
    import torch

    check_cases(Rank(None, rank, size, ["cuda"]), seed=size, step=3)
    check_cases(Rank(None, rank, size, ["cuda", "cpu", "numpy"][rank:]), seed=0, step=11)
    me, rng = Rank(None, rank, size, ["cuda"]), np.random.default_rng(0)
    with torch.cuda.stream(torch.cuda.Stream()), samebits.torch.strict():
        check_rounds(me)
        for name in "float32", "bfloat16":
            check(me, *case(rng, normal, ((300, 2048), (2048, 500), (500,)), [name] * 3))


def test_cuda_tensors():
    expect_all_to_pass(__file__)


if __name__ == "__main__":
    run_processes(check_rank)
