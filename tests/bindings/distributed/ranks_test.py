"""samebits.distributed on real processes, over loopback and shared memory.

Five ranks start once for each engine, and run every case on subgroups of 1 to 5 of them. For that,
this file is also their program. Every rank makes all the data, and checks its own answers.
"""

import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import pytest
import refusal_cases  # noqa: F401
import result_cases  # noqa: F401  (Importing these fills CASES.)
from rank_support import CASES, MPIRUN, TIMEOUT, Rank, launch
from samebits.distributed import (
    all_reduce,
)

WORLD = 5


def run_cases(folder, world_rank, rank_in, wait_for_all=lambda: None):
    """A subgroup is the last ranks, so that its numbering is not the world's."""
    with Path(folder, f"passed{world_rank}").open("w", buffering=1) as passed:
        for name, (function, sizes) in CASES.items():
            for size in sizes:
                wait_for_all()
                if world_rank >= WORLD - size:
                    function(rank_in(size))
            print(name, file=passed)


def run_gloo_rank(rank, folder):
    import torch
    import torch.distributed as dist

    timeout = timedelta(seconds=TIMEOUT)
    dist.init_process_group("gloo", f"file://{folder}/store", timeout, WORLD, rank)
    groups = {size: dist.new_group(range(WORLD - size, WORLD)) for size in range(1, WORLD)}

    def rank_in(size):
        def stock_sum(x):
            dist.all_reduce(torch.from_numpy(x), group=groups.get(size))
            return x

        kinds = ["numpy", "cpu"][:: 1 if rank % 2 else -1]
        return Rank(groups.get(size), rank - WORLD + size, size, kinds, stock_sum)

    if rank == 0:
        with pytest.raises(ValueError, match="not in the group"):
            all_reduce(1.0, group=groups[1])
        with pytest.raises(TypeError, match="group is a str"):
            all_reduce(1.0, group="world")
    run_cases(folder, rank, rank_in)
    dist.barrier()
    dist.destroy_process_group()


def run_mpi_rank(folder):
    from mpi4py import MPI

    rank = MPI.COMM_WORLD.rank
    groups = {
        size: MPI.COMM_WORLD.Split(0 if rank >= WORLD - size else MPI.UNDEFINED)
        for size in range(1, WORLD + 1)
    }

    def rank_in(size):
        # PyTorch takes seconds to import, so one rank has it.
        kinds = ["cpu" if rank == WORLD - 1 else "numpy", "numpy"]
        return Rank(groups[size], groups[size].rank, size, kinds, groups[size].allreduce)

    def sleep_until_all_arrive():
        """In a collective of its own, MPI would spin while a subgroup works."""
        arrived = MPI.COMM_WORLD.Ibarrier()
        while not arrived.Test():
            time.sleep(0.002)

    if rank == 0:
        with pytest.raises(ValueError, match="COMM_NULL"):
            all_reduce(1.0, group=groups[1])
    run_cases(folder, rank, rank_in, sleep_until_all_arrive)


@pytest.fixture(scope="module", params=["gloo", "mpi"])
def outcome(request):
    """The cases that every rank passed, and the run. A failure ends it."""
    command = [sys.executable]
    if request.param == "mpi":
        command = [*MPIRUN, "-n", str(WORLD), sys.executable, "-m", "mpi4py"]
    with tempfile.TemporaryDirectory() as folder:
        done = launch(*command, __file__, request.param, folder)
        lists = [set(path.read_text().split()) for path in Path(folder).glob("passed*")]
    return set.intersection(*lists) if len(lists) == WORLD else set(), done


@pytest.mark.parametrize("name", CASES)
def test_on_every_rank(outcome, name):
    passed, done = outcome
    assert name in passed, done.stderr


def test_the_ranks_end_cleanly(outcome):
    _, done = outcome
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr


if __name__ == "__main__":
    if sys.argv[1] == "mpi":
        run_mpi_rank(sys.argv[2])
    else:
        from torch.multiprocessing import start_processes

        start_processes(run_gloo_rank, (sys.argv[2],), WORLD, start_method="fork")
