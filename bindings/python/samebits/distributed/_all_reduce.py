"""Elementwise reduction across ranks, on raw elements."""

from collections.abc import Callable
from typing import Any

from .. import _dtypes, _functions
from .._hosts import host_of
from .._table import chooses_dtype
from . import _arguments, _buffers
from ._agreement import Agreement
from ._engines import engine_of
from ._exchange import Exchange
from ._rows import combiner
from ._strict import outside_strict

OPTIONS = ("dtype", "initial", "correction", "last")


def _check_overwriting(op: str, x: Any, result_types: list[str]) -> None:
    dtype = _dtypes.name_of(x.dtype)
    if result_types != [dtype]:
        found = " and ".join(result_types)
        raise TypeError(f"{op}: the result is {found}; in_place wants that of x, {dtype}")
    strides = x.stride() if _buffers.is_tensor(x) else x.strides
    is_repeated = any(n > 1 and not step for n, step in zip(x.shape, strides, strict=True))
    if (is_repeated and 0 not in x.shape) or not (_buffers.is_tensor(x) or x.flags.writeable):
        raise ValueError(f"{op}: x is read-only or broadcast; in_place wants a writable array")


def _is_its_own_buffer(array: Any, device: Any) -> bool:
    """Whether _buffers.rows_of makes no copy of it."""
    if not _buffers.is_tensor(array):
        return device is None and array.flags.c_contiguous
    is_there = array.device.type == "cpu" if device is None else array.device == device
    return is_there and array.is_contiguous() and not array.is_neg()


@outside_strict
def all_reduce(
    x: Any,
    op: str | Callable[..., Any] = "sum",
    group: Any = None,
    *,
    in_place: bool = False,
    **options: Any,
) -> Any:
    """Gives every rank the bits of `op(stack(every rank's x), axis=0, **options)`.

    `group` is a torch.distributed process group, None for the default one, or an mpi4py
    communicator. The options are the op's `dtype`, `initial`, `correction` and `last`.

    The result is a new array. With `in_place`, it is written to x, whose type it must have.
    """
    engine = engine_of(group, x)
    agreement, device = Agreement(engine, "all_reduce", list(options)), engine.data_device
    with agreement.local():
        row = _arguments.reduction_row(op)
        if len(row["inputs"]) > 1:
            raise ValueError(f"{row['name']} has several inputs; wanted an op of one, or reduce")
        array = _buffers.checked(f"{row['name']}: x", x, writable=in_place)
        dtype, shape = _dtypes.name_of(array.dtype), tuple(array.shape)
        options = _arguments.given_options(row, options, OPTIONS)
        if in_place and chooses_dtype(row):
            options.setdefault("dtype", dtype)
        agreement.facts |= _arguments.facts(row, [array], str(shape), dict(sorted(options.items())))
        function = _functions.function_of(row)

        # A call with no results meets every refusal before x is touched, and gives the type.
        like = _buffers.quickest(array, dtype, options.get("dtype", dtype))
        nothing = _buffers.typed(_buffers.empty(0, 1, device), dtype, (engine.size, 0), like)
        trial = function(nothing, axis=0, **options)
        result_type = _dtypes.name_of((trial[0] if isinstance(trial, tuple) else trial).dtype)
        result_types = [result_type] * row["output_count"]
        rows = _buffers.rows_of(array, _buffers.size_of(dtype), device)
        if in_place:
            _check_overwriting(row["name"], array, result_types)
            results = [rows]
        else:
            results = [_buffers.empty(len(rows), _buffers.size_of(t), device) for t in result_types]
        exchange = Exchange(agreement, rows, results)
        combine = combiner(function, options, engine.size, (dtype, result_type), array)
    agreement.begin()

    exchange.run(combine)
    if not in_place:
        outputs = tuple(_buffers.result(each, result_type, shape, array) for each in results)
        return outputs if len(outputs) > 1 else outputs[0]
    if not _is_its_own_buffer(array, device):
        array[...] = _buffers.result(rows, dtype, shape, array)
    host_of(x).mark_written(x)
    return x
