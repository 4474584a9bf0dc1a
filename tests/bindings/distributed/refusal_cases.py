"""The cases of ranks_test.py in which ranks disagree, are given bad arguments, or fail."""

import importlib
import itertools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import samebits
from rank_support import Rank, bits, case, data
from result_cases import as_columns
from samebits import _functions, _split_products
from samebits.distributed import (
    _bounds,
    _buffers,
    _columns,
    _exchange,
    _merger,
    _reduce,
    all_reduce,
    reduce,
)


@case(4)
def disagreements(me: Rank) -> None:
    x, odd = data((3, 6)), me.rank == 2

    def differs(message: Any, call: Callable[..., Any], *arguments: Any, **options: Any) -> None:
        message = f"the ranks disagree on {message[0]} on ranks 0-1, 3; {message[1]} on rank 2$"
        me.refused(ValueError, message, call, *arguments, **options)

    def sharded(x: Any, op: str, **options: Any) -> Any:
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
def bad_arguments(me: Rank) -> None:
    x = data((3, 6))

    def one_bad(kind: Any, message: Any, call: Callable[..., Any], good: Any, **bad: Any) -> None:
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
def failures_midway(me: Rank) -> None:
    def fail_once(
        target: Any, name: str, error: Exception, call: Callable[..., Any], *arguments: Any
    ) -> None:
        real, errors = getattr(target, name), [error] * (me.rank == 0)

        def failing(*arguments: Any, **options: Any) -> Any:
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
    fail_once(_buffers, "typed", MemoryError("no luck"), all_reduce, x)
    with mock.patch.object(_reduce, "LEAST_TEAM", 2):
        for name, op, axis in itertools.product(
            ("partial", "merge", "finish"), ("sum", "argmax"), (0, None)
        ):
            module = _reduce if name == "partial" else _merger
            fail_once(module, name, MemoryError("no luck"), reduce, op, x, axis)
    with as_columns(), mock.patch.object(_exchange, "MOST_ROUND_BYTES", 300):
        for module, name, op, rows in (
            (_columns, "Rounds", "sum", 3),
            (_buffers, "typed", "sum", 3),
            (_bounds, "decide", "sum", 9),
            (_split_products, "undecided_positions", "sum", 9),
            (_merger, "finish", "argmax", 9),
        ):
            fail_once(module, name, MemoryError("no luck"), reduce, op, data((rows, 40)), 0)


@case(3)
def masks_and_nulls(me: Rank) -> None:
    pd = importlib.import_module("pandas")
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
