"""Accumulator on a GPU: alone, and as one of two Gloo ranks, for which this file is the program."""

import sys
import tempfile

import numpy as np
import pytest
import samebits
from accumulator_test import check_sums_on_ranks, check_type, hard_stack, summed
from rank_support import bits, data, launch
from ranks_gpu_test import PATIENCE, skip_without_a_gpu
from samebits import _dtypes
from samebits.distributed import Accumulator
from training_page_test import printed_runs, run_example


@pytest.fixture(autouse=True, scope="module")
def gpu():
    skip_without_a_gpu()


@pytest.mark.parametrize("dtype", _dtypes.NAMES)
def test_the_bits_are_those_of_the_cpu(dtype):
    check_type(Accumulator(), dtype, "cuda")


def test_many_blocks_on_another_stream():
    import torch

    stack = np.concatenate([data((14, 1_100_003)), hard_stack("float32")], axis=1)
    with torch.cuda.stream(torch.cuda.Stream()):
        assert bits(summed(Accumulator(), stack, "cuda")) == bits(samebits.sum(stack, 0))


def test_the_next_sum_may_be_on_another_stream():
    import torch

    total, ones, other = Accumulator(), torch.ones(1000, device="cuda"), torch.cuda.Stream()
    for _ in range(2):  # The first loads the kernels, which waits by itself.
        total.add(ones)
        torch.cuda._sleep(100_000_000)
        first = total.finish()
        with torch.cuda.stream(other):
            total.add(ones)
            total.add(ones)
            second = total.finish()
        torch.cuda.synchronize()
        assert (first == 1).all() and (second == 2).all()


def test_views_and_devices():
    import torch

    x, total = torch.randn(40, 51, device="cuda").bfloat16(), Accumulator()
    rows = [x.view(-1)[1:41], x[:, 3], x[0, :1].expand(40)]
    for row in rows:
        total.add(row)
    with pytest.raises(ValueError, match="the device cpu; wanted cuda:0"):
        total.add(rows[0].cpu())
    assert bits(total.finish()) == bits(samebits.sum(torch.stack(rows).cpu(), 0))


def test_one_rank_on_each_device():
    with tempfile.TemporaryDirectory() as folder:
        done = launch(sys.executable, __file__, folder)
    assert done.returncode == 0, done.stderr


def test_the_example_trains_to_the_weights_of_the_cpu():
    runs = run_example("--devices", "cuda", "cpu")
    on_the_gpu, on_both = runs["Accumulator"]
    assert on_the_gpu[1:] == on_both[1:]
    assert runs["Accumulator"] == printed_runs()["Accumulator"][:2]


def run_rank(rank, folder):
    import torch.distributed as dist

    dist.init_process_group("gloo", f"file://{folder}/store", PATIENCE, 2, rank)
    check_sums_on_ranks(None, rank, 2, "cuda" if rank else "cpu")
    dist.destroy_process_group()


if __name__ == "__main__":
    from torch.multiprocessing import start_processes

    start_processes(run_rank, (sys.argv[1],), 2, start_method="fork")
