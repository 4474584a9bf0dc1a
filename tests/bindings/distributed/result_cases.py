"""The cases of ranks_test.py that hold reduce and all_reduce to the bits of the single call."""

import itertools
from typing import Any
from unittest import mock

import ml_dtypes
import numpy as np
import samebits
from rank_support import Rank, bits, case, data
from samebits import _dtypes
from samebits.distributed import (
    _bounds,
    _columns,
    _engines,
    _exchange,
    _reduce,
    all_reduce,
    reduce,
)

REDUCTIONS = [op for op in samebits.ops() if samebits.describe(op)["kind"] == "reduction"]
BINARY_REDUCTIONS = [
    op for op in samebits.ops() if samebits.describe(op)["kind"] == "binary_reduction"
]
WITH_STATES = [op for op in REDUCTIONS if op not in ("prod", "nanprod")]


@case()
def reduce_every_op(me: Rank) -> None:
    whole = data((23, 7))
    whole[[3, 19], 0] = 1e9  # A tie, mostly between ranks.
    whole[[5, 17], 1] = np.nan
    whole[:, 2] = np.nan
    whole[[1, 21], 3] = np.inf, -np.inf
    for op in WITH_STATES:
        me.check_reduce(op, whole, 0)
        me.check_reduce(op, whole[:, 4:], None)


@case(3)
def reduce_every_type(me: Rank) -> None:
    for dtype, op in itertools.product(_dtypes.NAMES, ("sum", "minmax", "var")):
        me.check_reduce(op, data((9, 2 + len(dtype) % 3), dtype), 0)


@case(2, 5)
def reduce_any_axes(me: Rank) -> None:
    whole = np.round(data((6, 7, 5)) / 20)  # Many ties.
    for axis in (1, -1, (0, 2), (2, 1), [-1, 0, 1]):
        me.check_reduce("mean", whole, axis, keepdims=True)
        me.check_reduce("argmax", np.sign(whole), axis, last=True)
        me.check_reduce("argmin", whole, axis)
    for shape in ((0, 9), (9, 0), (0, 0), (1, 9)):
        me.check_reduce("sum", data(shape), 0)


@case(1, 3)
def reduce_two_inputs(me: Rank) -> None:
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
def reduce_with_options(me: Rank) -> None:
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
def reduce_in_teams(me: Rank) -> None:
    with mock.patch.object(_reduce, "LEAST_TEAM", 1 + me.size % 2):
        for op, count in itertools.product(("var", "minmax", "argmax"), (0, 1, 2, 3)):
            me.check_reduce(op, data((17, count)), 0)


def as_columns() -> Any:
    """Small arrays take the routes of many results."""
    return mock.patch.object(_reduce, "LEAST_COLUMNS", 1)


def hard_columns(rows: int, dtype: str = "float32") -> Any:
    """Columns that bounds cannot decide, or would get wrong if too tight, then easy ones."""
    finfo: Any = ml_dtypes.finfo
    info = finfo(getattr(ml_dtypes, dtype, dtype))
    half_step, tiny, huge = float(info.eps) / 2, float(info.smallest_subnormal), float(info.max)
    starts_and_ends: list[tuple[list[float], list[float]]] = [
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
def columns_of_every_op(me: Rank) -> None:
    with as_columns():
        for op, rows in itertools.product(WITH_STATES, (4, 400)):
            me.check_reduce(op, hard_columns(rows), 0)


@case(2, 5)
def columns_by_bounds(me: Rank) -> None:
    with as_columns(), mock.patch.object(_columns, "LEAST_BOUNDED_BYTES", 0):
        for op, dtype in itertools.product(_bounds.SUMS, _bounds.TYPES):
            me.check_reduce(op, hard_columns(12, dtype), 0)
        me.check_reduce("sum", hard_columns(12, "bfloat16"), 0, dtype="float32")
        me.check_reduce("mean", hard_columns(12), 0, dtype="float16")
        me.check_reduce("sum", np.ones((12, 9), np.float32), 0)  # None is undecided.


@case(3)
def columns_of_every_kind(me: Rank) -> None:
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
def many_rounds(me: Rank) -> None:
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
def all_reduce_every_op(me: Rank) -> None:
    stack = data((me.size, 13))
    stack[-1, 0], stack[:, 1], stack[0, 2] = np.nan, -0.0, np.inf
    for op in REDUCTIONS:
        me.check_all_reduce(op, stack)
    for shape in ((), (0,), (2, 0), (1,), (3, 4, 5)):
        me.check_all_reduce("sum", data((me.size, *shape)))


@case(3)
def all_reduce_every_type(me: Rank) -> None:
    for dtype, op in itertools.product(_dtypes.NAMES, ("sum", "max")):
        me.check_all_reduce(op, data((me.size, 10), dtype))
    me.check_all_reduce("mean", data((me.size, 10), "bfloat16"), dtype="float32")
    me.check_all_reduce("var", data((me.size, 10)), ddof=1)


@case(2, 3)
def all_reduce_any_layout(me: Rank) -> None:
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
def stock_reductions_differ(me: Rank) -> None:
    whole = data((60, 200))
    local, exact = np.array_split(whole, me.size)[me.rank], samebits.sum(whole, 0)
    assert bits(reduce("sum", local, 0, me.group)) == bits(exact)
    stock = me.stock_sum(local.sum(0))
    assert bits(stock) != bits(exact) and bits(stock) != bits(whole.sum(0))
    np.testing.assert_allclose(stock, exact, atol=1e-3)

    exact = samebits.sum(whole[: me.size], 0)
    assert bits(all_reduce(whole[me.rank], group=me.group)) == bits(exact)
    assert bits(me.stock_sum(whole[me.rank].copy())) != bits(exact)


@case(3)
def buffers_of_pytorch(me: Rank) -> None:
    """NCCL's way, with the CPU for its device."""
    if isinstance(engine := _engines.engine_of(me.group, None), _engines.TorchEngine):
        device = engine.torch.device("cpu")
        with mock.patch.multiple(_engines.Engine, control_device=device, data_device=device):
            check_in_brief(me)
    else:
        check_in_brief(me)


def check_in_brief(me: Rank) -> None:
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
        for is_transposed in (False, True):
            x = me.own(stack[me.rank].copy())
            all_reduce(x.T if is_transposed else x, group=me.group, in_place=True)
            assert bits(x) == bits(samebits.sum(stack, 0))
        me.refused(ValueError, "on rank 0: .*summ", all_reduce, x, "sum" if me.rank else "summ")
