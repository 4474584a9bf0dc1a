"""Accumulator alone, and on 2 to 4 real processes, for which this file is also the program."""

import itertools
import sys
import tempfile
import tracemalloc
from datetime import timedelta
from fractions import Fraction
from unittest import mock

import ml_dtypes
import numpy as np
import pytest
import samebits
from rank_support import MPIRUN, TIMEOUT, bits, data, launch, to_torch
from samebits import _core, _dtypes
from samebits.distributed import Accumulator, _accumulator, _digits

WORLD = 4
FLOATS = [name for name in _dtypes.NAMES if "float" in name]
RESULTS = [None, "float16", "bfloat16", "float32", "float64"]


def own(array, kind):
    return array if kind == "numpy" else to_torch(array, kind)


def hard_stack(dtype, rows=14, seed=0):
    """Columns of everyday numbers, of any bits, of ones that cancel, and of special values."""
    if "float" not in dtype:
        return data((rows, 203), dtype, seed)
    rng, kind = np.random.default_rng(seed), _dtypes.numpy_dtype(dtype)
    info = ml_dtypes.finfo(kind)
    any_bits = np.frombuffer(rng.bytes(rows * 150 * kind.itemsize), kind).reshape(rows, -1)
    cancelling = any_bits.copy()
    cancelling[2 + (rows - 2) // 2 :] = -cancelling[2 : 2 + (rows - 2) // 2]
    cancelling[:2] = rng.choice(
        np.array([0, 1, info.eps / 2, info.smallest_subnormal], kind), (2, 150)
    )
    extremes = [info.max, -info.max, info.smallest_subnormal, -info.smallest_subnormal, 1, -0.0]
    specials = np.array(extremes * 4 + [np.inf, -np.inf, np.nan], np.float64).astype(kind)
    parts = [data((rows, 40), dtype, seed) if kind.itemsize > 1 else any_bits, any_bits]
    parts += [rng.permuted(cancelling, axis=0), rng.choice(specials[:6], (rows, 60))]
    parts += [rng.choice(specials, (rows, 60)), np.full((rows, 1), -0.0, kind)]
    return np.concatenate(parts, axis=1)


def summed(total, rows, kind="numpy", **options):
    for row in rows:
        total.add(own(row, kind))
    return total.finish(**options)


def check_type(total, dtype, kind, mine=slice(None), results=RESULTS):
    for seed, result in enumerate([*results, *[dtype] * ("int" in dtype)]):
        stack = hard_stack(dtype, seed=seed)
        found = summed(total, stack[mine], kind, dtype=result)
        assert bits(found) == bits(samebits.sum(stack, 0, dtype=result)), (dtype, result)
        assert isinstance(found, np.ndarray) if kind == "numpy" else found.device.type == kind


@pytest.mark.parametrize("kind", ["numpy", "cpu"])
@pytest.mark.parametrize("dtype", _dtypes.NAMES)
def test_the_bits_are_those_of_sum(dtype, kind):
    check_type(Accumulator(), dtype, kind)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
def test_rounds_and_carries_change_nothing(dtype):
    with (
        mock.patch.multiple(
            _accumulator, ROUND_ELEMENTS=97, LEAST_SHARE_ELEMENTS=1, ROUND_DIGITS=500
        ),
        mock.patch.multiple(_digits, MOST_WAITING=150, PLACINGS_BETWEEN_CARRIES=2),
    ):
        check_type(Accumulator(), dtype, "numpy")


def test_partial_sums_may_overflow():
    top = sys.float_info.max
    values = [top] * 300 + [1e-300, 3.0, 5e-324] + [-top] * 299 + [-top / 2, -top / 2, -3.0]
    assert summed(Accumulator(), np.array(values)) == float(sum(map(Fraction, values))) == 1e-300


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,), (5, 7, 3), (300_001,)])
def test_any_shape(shape):
    stack = data((3, *shape))
    assert bits(summed(Accumulator(), stack)) == bits(samebits.sum(stack, 0))


def test_any_layout_and_either_framework():
    import torch

    stack = hard_stack("float32", rows=8)[:, :420].reshape(8, 20, 21)
    unaligned = np.frombuffer(b"x" + stack[3].tobytes(), np.float32, offset=1).reshape(20, 21)
    stack[4] = stack[4, :1]
    total = Accumulator()
    total.add(np.asfortranarray(stack[0]))
    total.add(stack[1, ::-1].copy()[::-1])
    total.add(stack[2].astype(">f4"))
    total.add(unaligned)
    total.add(np.broadcast_to(stack[4, 0], (20, 21)))
    total.add(to_torch(stack[5].T).T)
    total.add(to_torch(stack[6]).requires_grad_())
    total.add(torch._neg_view(to_torch(-stack[7])))
    assert bits(total.finish()) == bits(samebits.sum(stack, 0))


def test_pytorch_modes_change_nothing():
    import samebits.torch
    import torch

    total = Accumulator()
    for dtype in ("float32", "float64"):
        stack = hard_stack(dtype)
        wanted = bits(samebits.sum(stack, 0))
        with torch.inference_mode():
            assert bits(summed(total, stack, "cpu")) == wanted
        with samebits.torch.strict():
            assert bits(summed(total, stack, "cpu")) == wanted
        torch.set_flush_denormal(True)
        try:
            assert bits(summed(total, stack, "cpu")) == wanted
        finally:
            torch.set_flush_denormal(False)


def test_a_result_outlives_the_next_sum():
    total = Accumulator()
    first = summed(total, np.ones((2, 3)))
    assert summed(total, np.ones((5, 3))).tolist() == [5] * 3 and first.tolist() == [2] * 3


def test_a_refusal_leaves_the_sum():
    total = Accumulator()
    with pytest.raises(ValueError, match="nothing was added"):
        total.finish()
    total.add(np.ones(3))
    with pytest.raises(ValueError, match=r"the shape \(1,\); wanted \(3,\)"):
        total.add(np.ones(1))
    with pytest.raises(TypeError, match="the type float32; wanted float64"):
        total.add(np.ones(3, np.float32))
    with pytest.raises(TypeError, match="complex128"):
        total.add(np.ones(3, complex))
    with pytest.raises(TypeError, match="dtype is int8"):
        total.finish(dtype="int8")
    assert total.finish().tolist() == [1] * 3
    with pytest.raises(ValueError, match="nothing was added"):
        total.finish()
    with pytest.raises(TypeError, match="group is a str"):
        Accumulator("world")


def test_an_add_that_is_cut_short_never_gives_a_wrong_sum():
    total, stack = Accumulator(), hard_stack("float32")
    with (
        mock.patch.object(_digits.SparseSums, "add", side_effect=MemoryError),
        pytest.raises(MemoryError),
    ):
        summed(total, stack)
    with pytest.raises(RuntimeError, match="cut short"):
        total.finish()
    assert bits(summed(total, stack)) == bits(samebits.sum(stack, 0))


@pytest.mark.parametrize("earlier", [0, 3])
def test_an_interrupt_as_the_library_returns_never_gives_a_wrong_sum(earlier):
    total, stack, accumulate = Accumulator(), hard_stack("float32"), _core.accumulate

    def interrupted(*arguments):
        accumulate(*arguments)
        raise KeyboardInterrupt

    for row in stack[:earlier]:
        total.add(row)
    with mock.patch.object(_core, "accumulate", interrupted), pytest.raises(KeyboardInterrupt):
        total.add(stack[earlier])
    with pytest.raises((RuntimeError, ValueError), match=r"cut short|nothing was added"):
        total.finish()
    assert bits(summed(total, stack)) == bits(samebits.sum(stack, 0))


def real_gradients(count):
    """Of a classifier that is sure of itself, so that some are many orders smaller than others."""
    import torch

    torch.default_generator.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Linear(64, 128), torch.nn.GELU(), torch.nn.Linear(128, 1000)
    )
    for _ in range(count):
        loss = torch.nn.functional.cross_entropy(model(30 * torch.randn(4, 64)), torch.arange(4))
        yield torch.cat(
            [g.flatten() for g in torch.autograd.grad(loss, model.parameters())]
        ).numpy()


def test_real_gradients_take_at_most_24_bytes_an_element():
    stack = np.stack(list(real_gradients(32)))
    total = Accumulator()
    with mock.patch.multiple(_accumulator, ROUND_ELEMENTS=len(stack[0]) // 16):
        tracemalloc.start()
        try:
            found = summed(total, stack)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert bits(found) == bits(samebits.sum(stack, 0))
    assert 20 <= peak / found.size <= 24


def check_sums_on_ranks(group, rank, size, kind):
    total = Accumulator(group)
    for dtype in ("bfloat16", "float32", "float64", "int32", "uint64"):
        cuts = [0, *(2 * each + 1 for each in range(size - 1)), None]
        check_type(total, dtype, kind, slice(*cuts[rank : rank + 2]), [None, "float16"])
    with mock.patch.multiple(
        _accumulator, ROUND_ELEMENTS=256, LEAST_SHARE_ELEMENTS=1, ROUND_DIGITS=5000
    ):
        check_type(total, "float64", kind, slice(rank, None, size), [None])
    # All ranks but one add nothing: first to an accumulator that has been used, then to a new one.
    for each, shape in itertools.product((total, Accumulator(group)), [(), (0, 2), (20, 21)]):
        stack = hard_stack("float32")[:, : int(np.prod(shape))].reshape(14, *shape)
        found = summed(each, stack[: 14 * (rank == size - 1)], kind)
        assert bits(found) == bits(samebits.sum(stack, 0))


def check_errors_on_ranks(group, rank, size):
    total, is_odd, ones = Accumulator(group), rank == 1, np.ones(3)

    def refused(kind, message, rows, **options):
        with pytest.raises(kind, match=message):
            summed(total, rows, **options)
        assert summed(total, [ones]).tolist() == [size] * 3

    refused(ValueError, "nothing was added", [])
    refused(ValueError, r"disagree on the shape: .*\(2,\) on rank 1", [ones[is_odd:]])
    refused(
        ValueError, "disagree on the type: .*int8 on rank 1", [np.int8(ones) if is_odd else ones]
    )
    refused(ValueError, "disagree on dtype", [ones], dtype="float32" if is_odd else None)
    refused(TypeError, "on rank 1: .*dtype is int8", [ones], dtype="int8" if is_odd else None)
    refused(ValueError, r"on rank 1: .*x has the shape \(2,\)", [ones, ones[is_odd:], ones])
    refused(TypeError, "on rank 1: .*complex128", [ones * 1j if is_odd else ones])
    for step in ("__init__", "marks", "as_digits"):
        failing = mock.Mock(side_effect=MemoryError("full"))
        real = getattr(_accumulator.Levels, step)
        with (
            mock.patch.object(_accumulator.Levels, step, failing if is_odd else real),
            pytest.raises(MemoryError, match="on rank 1: full"),
        ):
            summed(total, hard_stack("float32"))
        assert summed(total, [ones]).tolist() == [size] * 3


def run_gloo_rank(rank, folder):
    import torch.distributed as dist

    dist.init_process_group(
        "gloo", f"file://{folder}/store", timedelta(seconds=TIMEOUT), WORLD, rank
    )
    pair = dist.new_group([2, 3])
    check_sums_on_ranks(None, rank, WORLD, "cpu" if rank % 2 else "numpy")
    if rank >= 2:
        check_errors_on_ranks(pair, rank - 2, 2)
    dist.barrier()
    dist.destroy_process_group()


@pytest.mark.parametrize("engine", ["gloo", "mpi"])
def test_on_several_ranks(engine):
    command = [sys.executable]
    if engine == "mpi":
        command = [*MPIRUN, "-n", "3", sys.executable, "-m", "mpi4py"]
    with tempfile.TemporaryDirectory() as folder:
        done = launch(*command, __file__, engine, folder)
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    assert "passed" in done.stdout


if __name__ == "__main__":
    if sys.argv[1] == "mpi":
        from mpi4py.MPI import COMM_WORLD

        check_sums_on_ranks(COMM_WORLD, COMM_WORLD.rank, COMM_WORLD.size, "numpy")
        check_errors_on_ranks(COMM_WORLD, COMM_WORLD.rank, COMM_WORLD.size)
    else:
        from torch.multiprocessing import start_processes

        start_processes(run_gloo_rank, (sys.argv[2],), WORLD, start_method="fork")
    print("passed")
