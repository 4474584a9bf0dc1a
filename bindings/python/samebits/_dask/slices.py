"""An op with the shape rule "slices", on chunks that hold whole slices."""

import functools
import math
from typing import Any

import dask

from .. import _axes, _general, _masked
from .._table import KeyedRow, split_arguments
from . import tasks
from .arrays import (
    as_array,
    bound_options,
    broadcastable,
    is_masked,
    plain_meta,
    stand_in,
    with_chunks,
)
from .planning import da


def _apply(key: str, options: dict[str, Any], names: list[str], x: Any, *chunks: Any) -> Any:
    """`chunks` are those of the options in `names`."""
    return tasks.call(key, options | dict(zip(names, chunks, strict=True)), x)


def _with_whole_slices(label: str, array: Any, axes: list[int]) -> Any:
    """The other axes keep their chunks, unless a joined one would pass Dask's limit on a chunk."""
    array = broadcastable(array)
    if all(array.numblocks[axis] == 1 for axis in axes):
        return array
    if any(math.isnan(array.shape[axis]) for axis in axes):
        raise ValueError(
            f"{label} has chunks of unknown size along axis, which must be joined; wanted "
            "compute_chunk_sizes() first"
        )
    extents = (array.shape[i] if i in axes else max(sizes) for i, sizes in enumerate(array.chunks))
    limit = dask.utils.parse_bytes(dask.config.get("array.chunk-size"))
    is_too_large = math.prod(extents) * array.dtype.itemsize > limit
    others = dict.fromkeys(range(array.ndim), "auto") if is_too_large else {}
    return with_chunks(array, others | dict.fromkeys(axes, -1))


def call(row: KeyedRow, arguments: list[Any], dtype: str | None) -> Any:
    op, (x_name,) = row["name"], row["inputs"]
    (x,), given = split_arguments(row, arguments)
    tensors = [each["name"] for each in row["options"] if each["kind"] == "tensor"]
    names = [name for name in tensors if given[name] is not None]
    operands = {x_name: x} | {name: given[name] for name in names}
    arrays = {name: as_array(f"{op}: {name}", each) for name, each in operands.items()}
    for name, each in arrays.items():
        if is_masked(each):
            raise _masked.without_where(op, name)
    stand_ins = {x_name: x} | given | {name: stand_in(each) for name, each in arrays.items()}
    lead = next(each for each in arrays.values() if isinstance(each, da.Array))
    meta = plain_meta(lead, _general.result_dtype(row, list(stand_ins.values()), dtype))
    rank = arrays[x_name].ndim
    axes = _axes.reduced_axes(given["axis"], rank)
    options = bound_options(row, list(given.values())) | {"axis": axes, "dtype": dtype}
    indexed = []
    for name, each in arrays.items():
        first = rank - each.ndim
        own_axes = [axis - first for axis in axes if axis >= first]
        indexed += [_with_whole_slices(f"{op}: {name}", each, own_axes), tuple(range(first, rank))]
    return da.blockwise(
        functools.partial(_apply, row["key"], options, names),
        tuple(range(rank)),
        *indexed,
        token=f"samebits_{op}",
        meta=meta,
    )
