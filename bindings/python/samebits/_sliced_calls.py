"""grouped, running and rolling: a reduction on other slices than whole axes."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat, SupportsIndex, TypedDict, Unpack

from . import (
    _aliases,
    _containers,
    _dtypes,
    _general,
    _groups,
    _masked,
    _operands,
    _states,
    _versions,
)
from ._slicing import Slicing, integer, require_sliceable
from ._states import State
from ._table import KeyedRow, built_in_key, chooses_dtype, row_for, row_of


class Options(TypedDict, total=False):
    """Those of the ops. Each op takes only its own."""

    where: Any
    initial: SupportsFloat | str | None
    correction: SupportsFloat | str | None
    ddof: SupportsFloat | str | None
    last: bool
    dtype: Any
    out: Any


def _sliceable_row(kind: str, op: Any) -> KeyedRow:
    row = row_for(op)
    require_sliceable(kind, row)
    return row


def _min_count(row: KeyedRow, min_count: Any) -> int:
    return 0 if min_count is None else integer(row["name"], "min_count", min_count)


def _read_options(kind: str, row: KeyedRow, given: Mapping[str, Any]) -> dict[str, Any]:
    """Each of the row's options, in order."""
    options = dict.fromkeys([option["name"] for option in row["options"]])
    for name, value in given.items():
        if name == "ddof" and "correction" in options:
            if "correction" in given:
                raise TypeError(f"{kind}() got both correction and its other name, ddof")
            options["correction"] = value
        elif name in options:
            options[name] = value
        elif name != "out" and not (name == "dtype" and (value is None or chooses_dtype(row))):
            raise TypeError(f"{kind}(): {row['name']} has no option {name!r}")
    return options


def _opened(
    row: KeyedRow, x: Any, options: dict[str, Any], dtype: str | None, out: Any, is_chunk: bool
) -> tuple[Any, Any]:
    """The input as a plain, masked or Dask array, and `where`.

    Any element may be alone in a slice, so nulls are treated as in a reduction along no axes.
    """
    operands = {"x": x, "where": options["where"]}
    for name, value in operands.items():
        if not _operands.is_dask_array(value):
            _containers.refuse_lazy(f"{row['name']}: {name}", value)
    if is_chunk and not any(map(_operands.is_dask_array, operands.values())):
        (x,), where = _operands.unpack_chunk(row, [x], (), options["where"])
        return x, where
    x, *values = _operands.unpack_call(row, [x, *(options | {"axis": ()}).values()], dtype, out)
    return x, dict(zip(options, values, strict=True))["where"]


def _flattened(row: KeyedRow, x: Any) -> Any:
    if _general.is_plain(x):
        return importlib.import_module("numpy").reshape(x, -1)
    if hasattr(x, "reshape"):
        return x if x.ndim == 1 else x.reshape(-1)
    if hasattr(x, "__array_namespace__"):
        return x.__array_namespace__().reshape(x, (-1,))
    if _general.common_rank(row, [x], None) != 1:
        raise TypeError(f"{row['name']}: a {type(x).__name__} cannot be flattened; wanted an axis")
    return x


def _call(
    row: KeyedRow, x: Any, slicing: Slicing, given: Mapping[str, Any], flattens: bool = False
) -> Any:
    options = _read_options(slicing.kind, row, given)
    dtype, out = given.get("dtype"), given.get("out")
    if dtype is not None:
        dtype = _dtypes.asked_name(f"{row['name']}: dtype", dtype)
    is_container = _operands.is_container(x) or _operands.is_container(options["where"])
    if is_container:
        x, options["where"] = _opened(row, x, options, dtype, out, slicing.start is not None)
    if flattens:
        x = _flattened(row, x)
    is_lazy = (is_container or slicing.labels is not None) and any(
        map(_operands.is_dask_array, (x, options["where"], slicing.labels))
    )
    if is_container and not is_lazy and _masked.is_masked(x):
        if _masked.has_mask(x) and x.mask.any():
            options["where"] = _masked.join_masks(row, [x], None, options["where"])
        x = x.data
    options["axis"] = slicing
    try:
        if is_lazy:
            _versions.require("dask")
            from ._dask import slicings

            return slicings.call(row, x, slicing, options, dtype, out)
        return _general.call(row, [x, *options.values()], dtype, out)
    except (TypeError, ValueError) as error:
        _aliases.reword(error, given)
        raise


def grouped(
    op: str | Callable[..., Any],
    x: Any,
    labels: Any,
    count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    min_count: SupportsIndex | None = None,
    **options: Unpack[Options],
) -> Any:
    """Reduces each group of positions along an axis. Result i has the bits of `op` on group i.

    Parameters
    ----------
    op
        The name or function of a built-in reduction of one input, other than prod and nanprod.
    x
        An array. With a Dask array here, or as labels or where, the result is a lazy one.
    labels
        A vector of integers: the group of each position, in any order. A label that is missing, or
        outside 0 to count - 1, belongs to no group.
    count
        How many groups there are. By default the highest label plus one, which waits for a GPU.
        Labels in a Dask array need it.
    min_count
        For float results: NaN where fewer elements than this are neither masked nor NaN.
    options
        The op's own: where, initial, correction (or ddof), last, dtype and out.
    """
    row = _sliceable_row("grouped", op)
    slicing = _groups.slicing_of(row, x, labels, count, axis, _min_count(row, min_count))
    return _call(row, x, slicing, options)


def running(
    op: str | Callable[..., Any],
    x: Any,
    axis: SupportsIndex = -1,
    *,
    reverse: bool = False,
    start: State | None = None,
    offset: SupportsIndex | None = None,
    min_count: SupportsIndex | None = None,
    **options: Unpack[Options],
) -> Any:
    """Result i along an axis has the bits of `op` on positions 0 to i.

    Parameters
    ----------
    op, x, min_count, options
        As for grouped.
    reverse
        Take positions i to the end instead.
    start
        A state whose elements are in every slice too, such as that of the chunks before this one.
    offset
        For the index ops: the index of the first position of x. By default that is the length of
        start, or 0 without one or in reverse.
    """
    row = _sliceable_row("running", op)
    name = row["name"]
    slicing = Slicing("running", integer(name, "axis", axis), _min_count(row, min_count))
    slicing.reverse = _general.flag(f"{name}: reverse", reverse)
    if start is not None:
        slicing.start, slicing.start_label = _states.parts_beside(f"{name}: start", x, start)
        slicing.offset = 0 if reverse else start.length
    if offset is not None:
        slicing.offset = integer(name, "offset", offset)
    return _call(row, x, slicing, options)


def rolling(
    op: str | Callable[..., Any],
    x: Any,
    window: SupportsIndex,
    axis: SupportsIndex = -1,
    *,
    min_count: SupportsIndex | None = None,
    **options: Unpack[Options],
) -> Any:
    """Result i along an axis has the bits of `op` on positions i - window + 1 to i.

    The first slices are shorter, and min_count=window makes their results NaN. The other parameters
    are as for grouped.
    """
    row = _sliceable_row("rolling", op)
    name = row["name"]
    slicing = Slicing("rolling", integer(name, "axis", axis), _min_count(row, min_count))
    slicing.window = integer(name, "window", window)
    return _call(row, x, slicing, options)


def _cumulative(op: str, x: Any, axis: Any, dtype: Any, out: Any) -> Any:
    slicing = Slicing("running", 0 if axis is None else integer(op, "axis", axis))
    return _call(row_of(built_in_key(op)), x, slicing, {"dtype": dtype, "out": out}, axis is None)


def cumsum(x: Any, axis: SupportsIndex | None = None, dtype: Any = None, out: Any = None) -> Any:
    """The running sum, each element of which is rounded once. Without an axis, x is flattened."""
    return _cumulative("sum", x, axis, dtype, out)


def nancumsum(x: Any, axis: SupportsIndex | None = None, dtype: Any = None, out: Any = None) -> Any:
    """As cumsum, but NaN is skipped."""
    return _cumulative("nansum", x, axis, dtype, out)
