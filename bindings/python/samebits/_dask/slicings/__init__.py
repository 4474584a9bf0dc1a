"""grouped, running and rolling on Dask arrays."""

import dataclasses
from typing import Any

import numpy
from dask.base import tokenize

from ... import _axes, _core, _general, _masked
from ..._hosts import host_of
from ..._operands import is_dask_array
from ..._slicing import Slicing
from ..._states import WORD_BYTES, State
from ..._table import KeyedRow
from .. import grid as grids
from ..arrays import (
    as_array,
    bound_options,
    is_known,
    plain_meta,
    rechunked,
    refuse_masked,
    split_outputs,
    stand_in,
    with_chunks,
)
from ..planning import array_of, settled
from . import groups, totals, windows
from .layer import Layer
from .tasks import Job


def _in_memory(array: Any) -> Any:
    """A copy, so that the result does not depend on when it is computed."""
    return numpy.array(host_of(array).to_numpy(array))


def _checked_dtype(
    row: KeyedRow, x: Any, slicing: Slicing, options: dict[str, Any], dtype: str | None
) -> str:
    """Refuses whatever the single call would, short of reading values."""
    where = options["where"]
    if where is not None:
        refuse_masked(f"{row['name']}: where", where)
    for name, each in ("x", x), ("where", where), ("labels", slicing.labels):
        if is_dask_array(each) and not is_known(each.shape):
            raise ValueError(
                f"{row['name']}: {name} has chunks of unknown size; wanted "
                f"{name}.compute_chunk_sizes() first"
            )
    if slicing.labels is not None:
        slicing = dataclasses.replace(slicing, labels=stand_in(slicing.labels))
    stand_ins = options | {"axis": slicing, "where": None if where is None else stand_in(where)}
    return _general.result_dtype(row, [stand_in(x), *stand_ins.values()], dtype)


def _state_bytes(row: KeyedRow, x: Any, dtype: str | None) -> int:
    chunk = (stand_in(x), dtype, None, None)
    return WORD_BYTES * _core.state_query(row["key"], chunk, (None,) * len(row["options"]))[0][-1]


def call(
    row: KeyedRow, x: Any, slicing: Slicing, options: dict[str, Any], dtype: str | None, out: Any
) -> Any:
    """`options` are each of the row's. The input, `where` or the labels are a Dask array."""
    op, where, labels, start = row["name"], options["where"], slicing.labels, None
    if out is not None:
        raise TypeError(f"{op}: an argument is a Dask array, which is lazy; wanted no out")
    x = settled(as_array(f"{op}: x", x))
    where = None if where is None or where is True else as_array(f"{op}: where", where)
    if labels is not None:
        labels = as_array(f"{op}: labels", labels) if is_dask_array(labels) else _in_memory(labels)
    if slicing.start is not None:
        start = State._from(_in_memory(slicing.start), slicing.start_label)
    slicing = dataclasses.replace(slicing, labels=labels, start=start and start.tensor)
    bound = bound_options(row, list((options | {"axis": None}).values()))
    meta = plain_meta(x, _checked_dtype(row, x, slicing, options | {"where": where}, dtype))
    axis, state_bytes = slicing.axis % x.ndim, _state_bytes(row, x, dtype)
    job = Job(
        row["key"],
        dataclasses.replace(slicing, axis=axis, labels=None, start=None, start_label=None),
        bound,
        dtype,
        _masked.is_extreme(row) and "initial" not in bound,
    )

    grid = given_grid = grids.shared_by([x])
    if slicing.kind == "running" and len(grid[axis]) > 1:
        grid = grids.thickened(grid, (axis,), x.dtype.itemsize, state_bytes)
    operands = [grids.fitted(op, "x", x, grid)]
    if where is not None:
        operands.append(grids.fitted(op, "where", settled(_axes.widened(where, x.ndim)), grid))
    lazy_labels = []
    if is_dask_array(labels):
        labels = settled(with_chunks(labels, (grid[axis],)))
        lazy_labels.append(labels)
    token = tokenize(
        (job.key, dataclasses.astuple(job.slicing), bound, dtype),
        [each.name for each in (*operands, *lazy_labels)],
        None if lazy_labels else labels,
        start and start.to_bytes(),
    )
    layer = Layer(f"samebits_{slicing.kind}_{op}", token, job, operands, grid, state_bytes)
    if slicing.kind == "grouped":
        sizes = groups.add_tasks(layer, labels)
        grid = given_grid = (*grid[:axis], sizes, *grid[axis + 1 :])
    elif slicing.kind == "running":
        totals.add_tasks(layer, start)
    else:
        windows.add_tasks(layer)
    made = array_of(layer.graph, layer.name, [*operands, *lazy_labels], grid, meta)
    results = split_outputs(row, made)
    return results if grid == given_grid else rechunked(results, given_grid)
