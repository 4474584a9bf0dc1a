"""samebits.distributed on real processes, over loopback and shared memory.

Five ranks start once for each engine, and run every case on subgroups of 1 to 5 of them. For that,
this file is also their program. Every rank makes all the data, and checks its own answers.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import ml_dtypes
import numpy as np
import pytest
import samebits
from samebits import _dtypes, _functions
from samebits.distributed import (
    _bounds,
    _columns,
    _engines,
    _exchange,
    _merger,
    _reduce,
    all_reduce,
    reduce,
)

WORLD = 5
TIMEOUT = 120
REDUCTIONS = [op for op in samebits.ops() if samebits.describe(op)["kind"] == "reduction"]
BINARY_REDUCTIONS = [
    op for op in samebits.ops() if samebits.describe(op)["kind"] == "binary_reduction"
]
WITH_STATES = [op for op in REDUCTIONS if op not in ("prod", "nanprod")]
MPIRUN = [
    *("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
    *("--mca", "mpi_yield_when_idle", "1", "--timeout", str(TIMEOUT)),
]
SETTINGS = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
SETTINGS |= {f"{each}_THREADS": "1" for each in ("SAMEBITS", "OMP_NUM", "OPENBLAS_NUM")}
CASES = {}


def case(*sizes):
    return lambda function: CASES.setdefault(function.__name__, (function, sizes or range(1, 6)))


def to_torch(array, device="cpu"):
    import torch

    flat = torch.tensor(np.frombuffer(array.tobytes() + bytes(8), np.uint8))
    flat = flat[: array.nbytes].view(getattr(torch, array.dtype.name))
    return flat.reshape(array.shape).to(device)


def bits(result):
    if isinstance(result, tuple):
        return [bits(each) for each in result]
    if isinstance(result, np.ndarray | np.generic):
        return result.dtype.name, result.shape, result.tobytes()
    flat = result.cpu().reshape(-1).clone(memory_format=sys.modules["torch"].contiguous_format)
    data = flat.view(sys.modules["torch"].uint8).numpy().tobytes() if len(flat) else b""
    return _dtypes.name_of(result.dtype), tuple(result.shape), data


def data(shape, dtype="float32", seed=0):
    rng = np.random.default_rng(seed)
    if dtype == "bool":
        return rng.random(shape) < 0.3
    if "int" in dtype:
        info = np.iinfo(dtype)
        return rng.integers(info.min, info.max, shape, dtype, endpoint=True)
    values = rng.standard_normal(shape) * 2.0 ** rng.integers(-6, 6, shape)
    return np.asarray(values).astype(getattr(ml_dtypes, dtype, dtype))


class Rank:
    """One process in one group. Its calls take its `kinds` of array in turn."""

    def __init__(self, group, rank, size, kinds, stock_sum=None):
        self.group, self.rank, self.size, self.stock_sum = group, rank, size, stock_sum
        self.kinds, self.turns = kinds, itertools.cycle(kinds)
        self.seeds = itertools.count()

    def own(self, array, kind=None):
        kind = kind or next(self.turns)
        return array if kind == "numpy" else to_torch(array, kind)

    def cuts(self, length):
        """Uneven shards. Every other time, one rank in turn has an empty one."""
        seed = next(self.seeds)
        cuts = [0, *np.random.default_rng(seed).integers(0, length + 1, self.size - 1), length]
        cuts.sort()
        if seed % 2 and self.size > 1:
            empty = seed // 2 % self.size
            if empty == self.size - 1:
                cuts[empty] = length
            else:
                cuts[empty + 1] = cuts[empty]
        return slice(cuts[self.rank], cuts[self.rank + 1])

    def expect(self, found, wanted, local, what):
        assert bits(found) == bits(wanted), (what, found, wanted)
        first = found[0] if isinstance(found, tuple) else found
        if isinstance(local, np.ndarray | np.generic):
            assert type(first) is type(wanted[0] if isinstance(wanted, tuple) else wanted)
        else:
            assert first.device == local.device

    def check_reduce(self, op, whole, axis, where=None, **options):
        sharded = 0 if axis is None else min(np.ravel(axis) % whole.ndim)
        part = (slice(None),) * sharded + (self.cuts(whole.shape[sharded]),)
        kind = next(self.turns)
        local, mask = self.own(whole[part], kind), None
        if where is not None and not where[part].all():  # So only some ranks have a mask.
            mask = self.own(where[part], kind)
        found = reduce(op, local, axis, self.group, where=mask, **options)
        wanted = getattr(samebits, op)(whole, axis, where=where, **options)
        self.expect(found, wanted, local, (op, whole.dtype, whole.shape, axis))

    def check_all_reduce(self, op, stack, **options):
        local = self.own(stack[self.rank, ...].copy())
        found = all_reduce(local, op, self.group, **options)
        self.expect(found, getattr(samebits, op)(stack, 0, **options), local, (op, stack.dtype))
        assert bits(local) == bits(stack[self.rank, ...])

    def refused(self, kind, message, call, *arguments, **options):
        """The error comes on this rank too, and the next call works."""
        with pytest.raises(kind, match=message):
            call(*arguments, group=self.group, **options)
        assert all_reduce(np.int64(1), group=self.group) == self.size


@case()
def reduce_every_op(me):
    whole = data((23, 7))
    whole[[3, 19], 0] = 1e9  # A tie, mostly between ranks.
    whole[[5, 17], 1] = np.nan
    whole[:, 2] = np.nan
    whole[[1, 21], 3] = np.inf, -np.inf
    for op in WITH_STATES:
        me.check_reduce(op, whole, 0)
        me.check_reduce(op, whole[:, 4:], None)


@case(3)
def reduce_every_type(me):
    for dtype, op in itertools.product(_dtypes.NAMES, ("sum", "minmax", "var")):
        me.check_reduce(op, data((9, 2 + len(dtype) % 3), dtype), 0)


@case(2, 5)
def reduce_any_axes(me):
    whole = np.round(data((6, 7, 5)) / 20)  # Many ties.
    for axis in (1, -1, (0, 2), (2, 1), [-1, 0, 1]):
        me.check_reduce("mean", whole, axis, keepdims=True)
        me.check_reduce("argmax", np.sign(whole), axis, last=True)
        me.check_reduce("argmin", whole, axis)
    for shape in ((0, 9), (9, 0), (0, 0), (1, 9)):
        me.check_reduce("sum", data(shape), 0)


@case(1, 3)
def reduce_two_inputs(me):
    x, weights = data((11, 6)), data(11, "int16")
    for kind in me.kinds:
        part = me.cuts(len(x))
        local, vector = me.own(x[part], kind), me.own(weights[part], kind)
        found = reduce("vecdot", (vector, local), 0, me.group, initial=1)
        me.expect(found, samebits.vecdot(weights, x, 0, initial=1), local, "along axis 0")
        found = reduce(samebits.vecdot, (local.T, vector), -1, group=me.group)
        me.expect(found, samebits.vecdot(x.T, weights), local, "along the default axis")
        found = reduce("vecdot", (local, local), None, me.group)
        me.expect(found, samebits.vecdot(x, x, None), local, "along all axes")
        for op in BINARY_REDUCTIONS:
            options = {"ddof": 1} if "covariance" in op else {}
            found = reduce(op, (local, vector), 0, me.group, **options)
            me.expect(found, getattr(samebits, op)(x, weights, 0, **options), local, op)
    me.refused(TypeError, r"wanted the tuple \(x1, x2\)", reduce, "vecdot", x)
    me.refused(ValueError, "vecdot has several inputs", all_reduce, x, "vecdot")
    me.refused(ValueError, "exp is elementwise", all_reduce, x, "exp")
    me.refused(ValueError, "matmul is a product", reduce, "matmul", (x, x.T))
    if me.size > 1:
        other = x.astype("f8") if me.rank else x
        me.refused(ValueError, "float32 and float64 on ranks 1-2", reduce, "vecdot", (x, other))


@case(4)
def reduce_with_options(me):
    whole, where = data((12, 6)), np.ones((12, 6), bool)
    where[:2, ::2] = False
    for axis in (0, None):
        me.check_reduce("nanmean", whole, axis, where, dtype="float64")
        me.check_reduce("max", whole, axis, where, initial=np.float32(3))
        me.check_reduce("argmin", whole, axis, where)
        me.check_reduce("sum", whole, axis, initial=np.array(0.1, np.float32))
        me.check_reduce("std", whole, axis, ddof=1)
        me.check_reduce("min", whole[:0], axis, initial=2)


@case(4, 5)
def reduce_in_teams(me):
    with mock.patch.object(_reduce, "LEAST_TEAM", 1 + me.size % 2):
        for op, count in itertools.product(("var", "minmax", "argmax"), (0, 1, 2, 3)):
            me.check_reduce(op, data((17, count)), 0)


def as_columns():
    """Small arrays take the routes of many results."""
    return mock.patch.object(_reduce, "LEAST_COLUMNS", 1)


def hard_columns(rows, dtype="float32"):
    """Columns that bounds cannot decide, or would get wrong if too tight, then easy ones."""
    info = ml_dtypes.finfo(getattr(ml_dtypes, dtype, dtype))
    half_step, tiny, huge = float(info.eps) / 2, float(info.smallest_subnormal), float(info.max)
    starts_and_ends = [
        ([1], [half_step]),
        ([1, tiny], [half_step]),
        ([1, -tiny], [3 * half_step]),
        ([rows, tiny], [rows * half_step]),
        ([huge, 1], [-huge]),
        ([huge, tiny], [-huge, 3]),
        ([huge, huge], [-huge]),
        ([huge], [huge]),
        ([3], [-3]),
        ([-tiny], [0]),
        ([np.inf], [1]),
        ([1], [-np.inf]),
        ([np.inf], [-np.inf]),
        ([1], [-np.nan]),
    ]
    whole = data((rows, len(starts_and_ends) + 27), dtype)
    for column, (start, end) in zip(whole.T, starts_and_ends, strict=False):
        column[:], column[: len(start)], column[-len(end) :] = 0, start, end
    whole[:, -1], whole[:, -2] = -0.0, np.nan
    return whole


@case(1, 2, 3)
def columns_of_every_op(me):
    with as_columns():
        for op, rows in itertools.product(WITH_STATES, (4, 400)):
            me.check_reduce(op, hard_columns(rows), 0)


@case(2, 5)
def columns_by_bounds(me):
    with as_columns(), mock.patch.object(_columns, "LEAST_BOUNDED_BYTES", 0):
        for op, dtype in itertools.product(_bounds.SUMS, _bounds.TYPES):
            me.check_reduce(op, hard_columns(12, dtype), 0)
        me.check_reduce("sum", hard_columns(12, "bfloat16"), 0, dtype="float32")
        me.check_reduce("mean", hard_columns(12), 0, dtype="float16")
        me.check_reduce("sum", np.ones((12, 9), np.float32), 0)  # None is undecided.


@case(3)
def columns_of_every_kind(me):
    whole, where = data((30, 4, 5)), np.ones((30, 4, 5), bool)
    where[0, 1] = False
    with as_columns():
        for dtype, op in itertools.product(_dtypes.NAMES, ("sum", "min")):
            me.check_reduce(op, data((14, 7), dtype), 0)
        for axis in (1, -1, (0, 2), (2, 1)):
            me.check_reduce("mean", whole, axis, keepdims=True)
            me.check_reduce("argmax", np.sign(whole), axis, last=True)
        for op in ("sum", "max"):
            me.check_reduce(op, whole, 0, initial=3)
            me.check_reduce(op, whole, 0, where, initial=3)
            me.check_reduce(op, whole[:0], 0, initial=3)
        me.check_reduce("sum", data((30, 7), "int32"), 0, dtype="int32")
        me.check_reduce("sum", data((30, 7), "int32"), 0, dtype="float32")
        me.check_reduce("sum", whole, 0, dtype="float64")
        me.check_reduce("sum", data((2, 300, 3)), 1)  # Only some shards are short enough to copy.
        for rows in (3, 900):
            me.check_reduce("std", data((rows, 7)), 0, ddof=1)
            me.refused(ValueError, "correction", reduce, "var", data((rows, 7)), 0, correction=-1)
        me.refused(ValueError, "^on ranks 0-2: .*prod", reduce, "prod", whole, 0)
        me.refused(ValueError, "empty", reduce, "max", whole[:0], 0)
    wide = data((2, 2000 if me.rank == 1 else 6))
    me.refused(ValueError, "disagree on the shape", reduce, "sum", wide, 0)


@case(2, 3)
def many_rounds(me):
    with mock.patch.object(_exchange, "MOST_ROUND_BYTES", 1000):
        for count in (996, 997):
            me.check_all_reduce("sum", data((me.size, count)))
            me.check_all_reduce("argmax", data((me.size, count // 4), "int8"))
        me.check_reduce("sum", data((9, 31)), 0)
        me.check_reduce("minmax", data((9, 301)), 0)
        with as_columns():
            for op, rows in (("sum", 5), ("sum", 40), ("max", 9), ("argmax", 40)):
                me.check_reduce(op, data((rows, 301)), 0)
    me.check_reduce("sum", data((6 * me.size, 100_001)), 0)
    me.check_all_reduce("sum", data((me.size, 300_001)))  # Gloo gathers these by broadcasts.


@case()
def all_reduce_every_op(me):
    stack = data((me.size, 13))
    stack[-1, 0], stack[:, 1], stack[0, 2] = np.nan, -0.0, np.inf
    for op in REDUCTIONS:
        me.check_all_reduce(op, stack)
    for shape in ((), (0,), (2, 0), (1,), (3, 4, 5)):
        me.check_all_reduce("sum", data((me.size, *shape)))


@case(3)
def all_reduce_every_type(me):
    for dtype, op in itertools.product(_dtypes.NAMES, ("sum", "max")):
        me.check_all_reduce(op, data((me.size, 10), dtype))
    me.check_all_reduce("mean", data((me.size, 10), "bfloat16"), dtype="float32")
    me.check_all_reduce("var", data((me.size, 10)), ddof=1)


@case(2, 3)
def all_reduce_any_layout(me):
    stack = data((me.size, 4, 5))
    for kind, view in itertools.product(
        me.kinds, (lambda x: x, lambda x: x.T, lambda x: x[:, ::2], lambda x: x[:1, 2])
    ):
        memory = me.own(stack[me.rank].copy(), kind)
        x, wanted = view(memory), stack[me.rank].copy()
        view(wanted)[...] = view(samebits.sum(stack, 0))
        assert bits(all_reduce(x, group=me.group)) == bits(view(wanted))
        assert all_reduce(x, group=me.group, in_place=True) is x
        assert bits(memory) == bits(wanted)
    mine, wanted = stack[me.rank], samebits.sum(stack, 0)
    for x in (mine.astype(">f4"), np.broadcast_to(mine, mine.shape), mine[::-1].copy()[::-1]):
        assert bits(all_reduce(x, samebits.sum, me.group)) == bits(wanted)
    wraps = np.full(3, 100, np.int8)
    all_reduce(wraps, group=me.group, in_place=True)
    assert bits(wraps) == bits(np.full(3, 100 * me.size).astype(np.int8))


@case(3, 5)
def stock_reductions_differ(me):
    whole = data((60, 200))
    local, exact = np.array_split(whole, me.size)[me.rank], samebits.sum(whole, 0)
    assert bits(reduce("sum", local, 0, me.group)) == bits(exact)
    stock = me.stock_sum(local.sum(0))
    assert bits(stock) != bits(exact) and bits(stock) != bits(whole.sum(0))
    np.testing.assert_allclose(stock, exact, atol=1e-3)

    exact = samebits.sum(whole[: me.size], 0)
    assert bits(all_reduce(whole[me.rank], group=me.group)) == bits(exact)
    assert bits(me.stock_sum(whole[me.rank].copy())) != bits(exact)


@case(4)
def disagreements(me):
    x, odd = data((3, 6)), me.rank == 2

    def differs(message, call, *arguments, **options):
        message = f"the ranks disagree on {message[0]} on ranks 0-1, 3; {message[1]} on rank 2$"
        me.refused(ValueError, message, call, *arguments, **options)

    def sharded(x, op, **options):
        return reduce(op, x, **{"axis": 0} | options)

    for call in (all_reduce, sharded):
        differs(("the op: sum", "argmax"), call, x, "argmax" if odd else "sum")
        differs(("the type: float32", "int32"), call, x.view("i4") if odd else x, "max")
        differs(("dtype: not given", "float64"), call, x, "sum", dtype="f8" if odd else None)
        differs(("correction: 0", "1"), call, x, "var", ddof=int(odd))
        differs(("initial: 0", "1"), call, x, "max", initial=int(odd))
        differs(("last: not given", "True"), call, x, "argmax", last=odd)
    differs((r"the shape: \(3, 6\)", r"\(6, 3\)"), all_reduce, x.T if odd else x)
    differs((r"the shape: \(any, 6\)", r"\(any, 3\)"), sharded, x.T if odd else x, "sum")
    differs((r"the axes: \(0,\)", r"\(1,\)"), sharded, x, "sum", axis=int(odd))
    differs(("keepdims: not given", "True"), sharded, x, "sum", keepdims=odd)
    differs(("the function: reduce", "all_reduce"), all_reduce if odd else sharded, x, "sum")
    assert bits(sharded(x, "max", axis=-2 if odd else [0], group=me.group)) == bits(x.max(0))


@case(3)
def bad_arguments(me):
    x = data((3, 6))

    def one_bad(kind, message, call, good, **bad):
        me.refused(kind, f"^on rank 1: .*{message}", call, **(good | bad if me.rank == 1 else good))

    for op in ("sum", "argmax"):
        good = {"op": op, "local": x, "axis": 0}
        one_bad(ValueError, "summ", reduce, good, op="summ")
        one_bad(ValueError, "elementwise", reduce, good, op="fmax")
        one_bad(TypeError, "complex64", reduce, good, local=x.astype("c8"))
        one_bad(TypeError, "masked array", reduce, good, local=np.ma.array(x))
        one_bad(ValueError, "axis 2 is out of range", reduce, good, axis=2)
        one_bad(ValueError, "no axis is reduced", reduce, good, axis=())
        one_bad(ValueError, "repeated", reduce, good, axis=(0, -2))
        one_bad(TypeError, "axis is a float", reduce, good, axis=0.0)
        one_bad(TypeError, "the option out", reduce, good, out=x)
        one_bad(ValueError, "where", reduce, good, where=np.ones(4, bool))
    me.refused(ValueError, "^on ranks 0-2: .*prod", reduce, "prod", x, 0)
    me.refused(ValueError, "empty", reduce, "max", x[:0], 0)
    me.refused(ValueError, "initial", reduce, "max", x, where=x > 0 if me.rank == 1 else None)
    me.refused(ValueError, "correction", reduce, "var", x, 0, correction=-1)

    mine = x.copy()
    good = {"x": mine, "in_place": True}
    one_bad(TypeError, "NoneType|object", all_reduce, {"x": x}, x=None)
    one_bad(ValueError, "read-only", all_reduce, good, x=np.broadcast_to(x, x.shape))
    one_bad(TypeError, "result is int64", all_reduce, good, op="argmax")
    one_bad(ValueError, "correction", all_reduce, good, op="var", correction=-1)
    one_bad(TypeError, "both", all_reduce, good, op="var", correction=1, ddof=1)
    assert bits(mine) == bits(x)


@case(4)
def failures_midway(me):
    def fail_once(target, name, error, call, *arguments):
        real, errors = getattr(target, name), [error] * (me.rank == 0)

        def failing(*arguments, **options):
            if errors and (name != "sum" or "out" in options):  # Not all_reduce's trial call.
                raise errors.pop()
            return real(*arguments, **options)

        kind = MemoryError if isinstance(error, MemoryError) else RuntimeError
        with mock.patch.object(target, name, failing):
            me.refused(kind, "^on rank 0: no luck", call, *arguments)

    x = data((3, 8))
    ops = SimpleNamespace(sum=samebits.sum)
    with mock.patch.object(_functions, "function_of", lambda row: getattr(ops, row["name"])):
        fail_once(ops, "sum", OSError("no luck"), all_reduce, x)
    fail_once(_exchange._buffers, "typed", MemoryError("no luck"), all_reduce, x)
    with mock.patch.object(_reduce, "LEAST_TEAM", 2):
        for name, op, axis in itertools.product(
            ("partial", "merge", "finish"), ("sum", "argmax"), (0, None)
        ):
            module = _reduce if name == "partial" else _merger
            fail_once(module, name, MemoryError("no luck"), reduce, op, x, axis)
    with as_columns(), mock.patch.object(_exchange, "MOST_ROUND_BYTES", 300):
        for module, name, op, rows in (
            (_columns, "Rounds", "sum", 3),
            (_columns._buffers, "typed", "sum", 3),
            (_bounds, "decide", "sum", 9),
            (_bounds, "undecided", "sum", 9),
            (_merger, "finish", "argmax", 9),
        ):
            fail_once(module, name, MemoryError("no luck"), reduce, op, data((rows, 40)), 0)


@case(3)
def masks_and_nulls(me):
    import pandas as pd

    shard = pd.array([[2**60 + 1, None], [2**60 + 3], [None, -(2**61)]][me.rank], "Int64")
    assert bits(reduce("nansum", shard, group=me.group)) == bits(np.int64(4))
    assert reduce("nanargmax", shard, group=me.group) == 2
    rows = [np.ma.masked_equal([2.0, -9999, 4], -9999)] * 2
    me.refused(TypeError, "masked", reduce, "mean", rows)
    me.refused(TypeError, "masked", all_reduce, rows)
    me.refused(ValueError, "would be rounded", all_reduce, pd.array([2**60 + 1, None]), "nansum")
    labelled = pd.Series([True, False], [1, 0])
    me.refused(TypeError, "labels", reduce, "sum", np.ones(2), where=labelled)
    me.refused(ValueError, "passed as ddof", reduce, "var", np.ones(2), ddof=-1)


@case(3)
def buffers_of_pytorch(me):
    """NCCL's way, with the CPU for its device."""
    if isinstance(engine := _engines.engine_of(me.group, None), _engines.TorchEngine):
        device = engine.torch.device("cpu")
        with mock.patch.multiple(_engines.Engine, control_device=device, data_device=device):
            check_in_brief(me)
    else:
        check_in_brief(me)


def check_in_brief(me):
    """Every path that depends on where the buffers are, for each kind of array."""
    for kind in me.kinds:
        me.turns = itertools.repeat(kind)
        for op, dtype in (("sum", "float32"), ("minmax", "bfloat16"), ("argmax", "int32")):
            for count in (0, 1, 301):
                me.check_reduce(op, data((41, count), dtype), 0)
                me.check_all_reduce(op, data((me.size, count), dtype))
        me.check_reduce("var", data((41, 7)), None, data((41, 7), "bool"), ddof=1)
        with mock.patch.object(_reduce, "LEAST_TEAM", 1):
            me.check_reduce("logsumexp", data((41, 7)), None)
        with as_columns():  # By elements, bounds, the ranks' own results, and states.
            for op, rows, dtype in (
                ("sum", 4, "float32"),
                ("sum", 30, "float32"),
                ("mean", 300, "bfloat16"),
                ("norm", 40, "float16"),
                ("max", 30, "float32"),
                ("argmax", 30, "float32"),
            ):
                me.check_reduce(op, hard_columns(rows, dtype), 0)
        stack = data((me.size, 7, 9))
        for view in (lambda x: x, lambda x: x.T):
            x = me.own(stack[me.rank].copy())
            all_reduce(view(x), group=me.group, in_place=True)
            assert bits(x) == bits(samebits.sum(stack, 0))
        me.refused(ValueError, "on rank 0: .*summ", all_reduce, x, "sum" if me.rank else "summ")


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


def launch(*command):
    return subprocess.run(
        command, env=os.environ | SETTINGS, capture_output=True, text=True, timeout=2 * TIMEOUT
    )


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
