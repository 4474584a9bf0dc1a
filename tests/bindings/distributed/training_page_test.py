"""docs/training-on-ranks.md. This file is also the program of the ranks that run its recipes."""

import re
import sys
import tempfile
from datetime import timedelta
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import samebits
from matmul_ranks_test import check_rounds
from pages import RANK_COUNTS, Page
from rank_support import TIMEOUT, Rank, bits, data, launch
from ranks_page_test import Meter
from samebits.distributed import Accumulator, _accumulator, _all_reduce, _engines, _reduce

ROOT = Path(__file__).parents[3]
PAGE = Page("training-on-ranks.md")
WORLD, MICROBATCHES = 3, 6


def runs_in(text):
    """For each way of adding, each run's ranks, digest, and first and last loss."""
    runs = {}
    for way, *run in re.findall(r"^(\w+) on (\d): weights (\w+), loss (\S+) -> (\S+)$", text, re.M):
        runs.setdefault(way, []).append(run)
    return runs


def printed_runs():
    return runs_in(PAGE.text)


def run_example(*arguments):
    done = launch(sys.executable, ROOT / "examples" / "train_on_ranks.py", *arguments)
    assert done.returncode == 0, done.stderr
    return runs_in(done.stdout)


def test_the_example_trains_to_the_same_weights():
    runs = run_example()
    counts, digests, first_losses, last_losses = zip(*runs["Accumulator"], strict=True)
    assert counts == ("1", "2", "3", "4") and len(set(digests)) == 1
    assert float(last_losses[0]) < 0.7 * float(first_losses[0])
    assert len({digest for _, digest, _, _ in runs["StockSum"]}) == 4
    assert runs == printed_runs()


def test_examples():
    PAGE.check_examples()


def received_in_finish(size, count):
    meter = Meter(size)
    with (
        mock.patch.object(_accumulator, "engine_of", return_value=meter),
        mock.patch.object(_reduce, "engine_of", return_value=meter),
        mock.patch.object(_all_reduce, "engine_of", return_value=meter),
    ):
        total = Accumulator(group=meter)
        total.add(np.ones(count, np.float32))
        assert (total.finish() == size).all()
    return meter.received


def test_traffic_is_as_worked_out():
    count = 1 << 24
    assert [received_in_finish(size, count) for size in RANK_COUNTS] == PAGE.traffic_row("`finish`")
    ring = [2 * (size - 1) * 4 * count // size for size in RANK_COUNTS]
    assert PAGE.traffic_row("a ring all-reduce") == ring


def check_recipes(group, alone):
    import torch
    from torch.distributed.device_mesh import DeviceMesh
    from torch.distributed.fsdp import fully_shard

    recipes = {"torch": torch, "samebits": samebits}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.text, re.DOTALL)), recipes)

    def new_model():
        torch.default_generator.manual_seed(0)
        return torch.nn.Sequential(torch.nn.Linear(5, 13), torch.nn.Tanh(), torch.nn.Linear(13, 4))

    model, inputs = new_model(), torch.randn(MICROBATCHES, 8, 5)
    each = [torch.autograd.grad(model(x).square().sum(), model.parameters()) for x in inputs]
    wanted = [bits(samebits.sum(torch.stack(stack), 0)) for stack in zip(*each, strict=True)]
    mine = inputs[group.rank() :: group.size()]

    model = torch.nn.parallel.DistributedDataParallel(model, process_group=group)
    totals = {parameter: Accumulator(group) for parameter in model.parameters()}
    recipes["ddp_gradients"](model, totals, (model(x).square().sum() for x in mine))
    assert [bits(parameter.grad) for parameter in model.parameters()] == wanted

    model = fully_shard(new_model(), mesh=DeviceMesh.from_group(group, "cpu"))
    scatter = recipes["ExactReduceScatter"](model, alone)
    for i, x in enumerate(mine):
        scatter.is_last = i == len(mine) - 1
        model(x).square().sum().backward()
    assert [bits(parameter.grad.full_tensor()) for parameter in model.parameters()] == wanted


def check_our_collectives(group):
    """With as many ranks as make the checks of agreement an all-reduce, which strict() refuses."""
    me = Rank(group, group.rank(), group.size(), ["cpu"])
    with mock.patch.object(_engines.TorchEngine, "FEW_RANKS", 1):
        for dtype, shape in ("float32", (40, 3)), ("float64", (5, 1100)), ("bfloat16", (70, 1100)):
            me.check_reduce("norm", data(shape, dtype), 0)
            me.check_all_reduce("mean", data((me.size, *shape), dtype))
        check_rounds(me)


def run_rank(rank, folder):
    import torch
    import torch.distributed as dist

    timeout = timedelta(seconds=TIMEOUT)
    dist.init_process_group("gloo", f"file://{folder}/store", timeout, WORLD, rank)
    alone, _ = dist.new_subgroups(1)
    for size in range(2, WORLD + 1):
        group = dist.new_group(range(size))
        if rank < size:
            with samebits.torch.strict():
                check_recipes(group, alone)
                check_our_collectives(group)
                with pytest.raises(samebits.torch.StrictError, match="allreduce"):
                    dist.all_reduce(torch.ones(3), group=group)
    dist.barrier()
    dist.destroy_process_group()


def test_the_recipes_for_ddp_and_fsdp():
    with tempfile.TemporaryDirectory() as folder:
        done = launch(sys.executable, __file__, folder)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    import samebits.torch
    import torch.distributed.fsdp

    with samebits.torch.strict():  # Once, before the ranks fork.
        pass

    torch.multiprocessing.start_processes(run_rank, (sys.argv[1],), WORLD, start_method="fork")
