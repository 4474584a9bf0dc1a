"""samebits.distributed.matmul on real processes. As in ranks_test.py, it is also their program."""

import itertools
import sys
import tempfile
from datetime import timedelta
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import samebits
from rank_support import MPIRUN, TIMEOUT, Rank, launch
from samebits import _split_products
from samebits.distributed import _matmul, matmul
from split_cases import every_case, hard_data, part_of

WORLD = 3


def check(me, x1, x2, bias, dtype):
    kind = next(me.turns)
    a, b = (me.own(each, kind) for each in part_of(x1, x2, me.cuts(x1.shape[-1])))
    found = matmul(a, b, me.group, bias=None if bias is None else me.own(bias, kind), dtype=dtype)
    wanted = samebits.matmul(x1, x2, bias=bias, dtype=dtype)
    me.expect(found, wanted, a, (x1.dtype, x1.shape, x2.dtype, x2.shape, dtype))


def check_cases(me, seed, step):
    for case in itertools.islice(every_case(seed), 0, None, step):
        check(me, *case)


def check_rounds(me):
    with mock.patch.object(_matmul, "SETTLED_TOGETHER", 100):
        for case in itertools.islice(hard_data(np.random.default_rng(0), ["float32"]), 2):
            check(me, *case)


def check_mixed_frameworks(me):
    x1, x2, _, _ = next(hard_data(np.random.default_rng(0), ["bfloat16"]))
    for bias in 0.1, x2[0]:
        a, b = map(me.own, part_of(x1, x2, me.cuts(len(x2))))
        me.expect(matmul(a, b, me.group, bias=bias), samebits.matmul(x1, x2, bias=bias), a, bias)


def check_errors(me):
    """The last rank is the odd one. After each refusal the group still works."""
    x = np.ones((4, 4), np.float32)
    refusals = [
        ({"x1": x[:3]}, ValueError, r"disagree on x1: float32 \(4, any\) on ranks 0-1; .*\(3, any"),
        ({"x2": x.astype("float16")}, ValueError, "disagree on x2"),
        ({"bias": None}, ValueError, "disagree on bias.*None on rank 2"),
        ({"bias": x[0] * 2}, ValueError, "disagree on bias"),
        ({"dtype": "float64"}, ValueError, "disagree on dtype"),
        ({"x2": x[:3]}, ValueError, "on rank 2: matmul: got x1 of shape"),
        ({"bias": x[0, :3]}, ValueError, "on rank 2: matmul: .*bias"),
        ({"x1": x.astype("int32")}, TypeError, "on rank 2: matmul: .*int32"),
        ({"x1": None}, TypeError, "on rank 2: matmul: x1 has type object"),
        ({"dtype": "text"}, TypeError, "on rank 2: matmul: dtype"),
    ]
    is_odd = me.rank == WORLD - 1
    for change, error, message in refusals:
        arguments = {"x1": x, "x2": x, "bias": x[0]} | (change if is_odd else {})
        with pytest.raises(error, match=message):
            matmul(group=me.group, **arguments)
    cancelling = x * np.float32([1, -1, 0][me.rank] / 3)
    steps = [(_split_products, name) for name in ("approximate", "decide", "undecided_positions")]
    for owner, name in [*steps, (_split_products.Lines, "states")]:
        failure = MemoryError("no room") if is_odd else getattr(owner, name)
        with (
            mock.patch.object(owner, name, side_effect=failure, autospec=True),
            pytest.raises(MemoryError, match="on rank 2: no room"),
        ):
            matmul(cancelling, x, me.group)
    assert (matmul(x, x, me.group) == 4 * WORLD).all()


def check_all(me, seed):
    check_cases(me, seed, 3)
    check_rounds(me)
    check_errors(me)
    print(f"rank {me.rank} passed", flush=True)


def run_gloo_rank(rank, folder):
    import torch.distributed as dist

    dist.init_process_group(
        "gloo", f"file://{folder}/store", timedelta(seconds=TIMEOUT), WORLD, rank
    )
    me = Rank(None, rank, WORLD, ["numpy", "cpu"][:: 1 if rank % 2 else -1])
    check_mixed_frameworks(me)
    check_all(me, seed=1)
    dist.destroy_process_group()


@pytest.mark.parametrize("engine", ["gloo", "mpi"])
def test_every_rank_has_the_single_calls_bits_or_the_same_error(engine):
    start = [*MPIRUN, "-n", str(WORLD), sys.executable, "-m", "mpi4py"]
    done = launch(*(start if engine == "mpi" else [sys.executable]), __file__, engine)
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    assert all(f"rank {rank} passed" in done.stdout for rank in range(WORLD))


def test_the_split_llama_has_the_unsplit_digest():
    done = launch(sys.executable, Path(__file__).parents[3] / "examples" / "split_llama.py")
    assert done.returncode == 0, done.stderr
    digests = dict(line.split(": ") for line in done.stdout.splitlines())
    exact = {digests[f"samebits on {count}"] for count in (1, 2, 3, 4)}
    assert exact == {digests["unsplit"]}
    assert len({digests[f"all_reduce on {count}"] for count in (1, 2, 3, 4)}) == 4


if __name__ == "__main__":
    if sys.argv[1] == "mpi":
        from mpi4py.MPI import COMM_WORLD

        check_all(Rank(COMM_WORLD, COMM_WORLD.rank, WORLD, ["numpy"]), seed=2)
    else:
        from torch.multiprocessing import start_processes

        with tempfile.TemporaryDirectory() as folder:
            start_processes(run_gloo_rank, (folder,), WORLD, start_method="fork")
