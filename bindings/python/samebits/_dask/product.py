"""The graph of a matrix product. _split_products explains the steps for a cut inner axis."""

import functools
import itertools
import math
from typing import Any

import numpy
from dask.base import tokenize

from .. import _dtypes, _general, _split_products
from .._table import KeyedRow, built_in_key, split_arguments
from . import grid as grids
from . import product_tasks
from .arrays import as_array, is_known, plain_meta, refuse_masked, stand_in
from .grid import Grid, Index, chunk_keys
from .planning import array_of, da, settled
from .reduction import merge_tree

# Up to this many results for each row and column of a chunk, all of them go by exact states. That
# is slower than estimates, but no chunk has to be kept for a second pass.
FEW_RESULTS_A_LINE = 4


def _as_stacks(x1: Any, x2: Any, *bias: Any) -> list[Any]:
    """As _products.as_stacks, by indexing, since Dask's reshape may change the chunks."""
    is_row, is_column, rank = x1.ndim == 1, x2.ndim == 1, max(x1.ndim, x2.ndim, 2)

    def stacked(x: Any, lacks_rows: bool, lacks_columns: bool) -> Any:
        x = x[..., None] if lacks_columns else x
        x = x[..., None, :] if lacks_rows and x.ndim else x
        x = x[(None,) * (rank - x.ndim)] if x.ndim < rank else x
        return settled(x)

    rest = (stacked(each, is_row, is_column) for each in bias)
    return [stacked(x1, is_row, False), stacked(x2, False, is_column), *rest]


def _grids(stacks: list[Any], may_cut: bool) -> tuple[Grid, grids.Sizes]:
    """The chunks of the result, and those of the inner axis. None is empty, unless its axis is."""
    x1, x2, *bias = stacks

    def sizes(*places: tuple[Any, int]) -> grids.Sizes:
        return tuple(filter(None, grids.shared_along(list(places)))) or (0,)

    batch = [sizes(*((each, axis) for each in stacks)) for axis in range(x1.ndim - 2)]
    rows, columns = (sizes(*((each, at) for each in (x, *bias))) for x, at in ((x1, -2), (x2, -1)))
    return (*batch, rows, columns), sizes((x1, -1), (x2, -2)) if may_cut else (x1.shape[-1],)


def _cut_product(
    graph: dict[Any, Any], name: str, place: Index, shape: Index, dtype: str, parts: list[Any]
) -> Any:
    """Gives the last task for one chunk of the result, and adds the others to `graph`.

    `parts` has the operands' keys for each chunk of the inner axis.
    """
    prefix, _, token = name.rpartition("-")

    def for_each_part(step: str, task: Any, merge: Any, *first: Any) -> list[Any]:
        keys = [(f"{prefix}_{step}-{token}", *place, i) for i in range(len(parts))]
        for i, key in enumerate(keys):
            graph[key] = (functools.partial(task, dtype, i == 0), *first, *parts[i])
        return merge_tree(f"{prefix}_{step}_merge-{token}", graph, keys, merge)

    rows, columns = shape[-2:]
    # The states of two float64 factors take too long.
    if dtype != "float64" and rows * columns <= FEW_RESULTS_A_LINE * (rows + columns):
        states = for_each_part("partial", product_tasks.all_states, product_tasks.merge)
        return functools.partial(product_tasks.finish, shape), *states
    decided, positions = ((f"{prefix}_{step}-{token}", *place) for step in ("decide", "undecided"))
    totals = for_each_part("estimate", product_tasks.estimate, _split_products.add_totals)
    graph[decided] = (functools.partial(product_tasks.decide, dtype), *totals)
    graph[positions] = (_split_products.undecided_positions, decided)
    states = for_each_part("partial", product_tasks.states_at, product_tasks.merge, positions)
    return functools.partial(product_tasks.settle, shape), decided, positions, *states


def _graph(key: str, name: str, grid: Grid, operands: list[Any], dtype: str) -> dict[Any, Any]:
    graph: dict[Any, Any] = {}
    for place in itertools.product(*(range(len(sizes)) for sizes in grid)):
        *batch, row, column = place
        parts = [
            chunk_keys(operands[:1], (*batch, row, inner))
            + chunk_keys(operands[1:2], (*batch, inner, column))
            + chunk_keys(operands[2:], place)
            for inner in range(operands[0].numblocks[-1])
        ]
        shape = tuple(sizes[i] for sizes, i in zip(grid, place, strict=True))
        if not math.prod(shape):
            task: Any = (functools.partial(numpy.empty, shape, _dtypes.numpy_dtype(dtype)),)
        elif len(parts) == 1:
            task = (functools.partial(product_tasks.multiply, key, dtype), *parts[0])
        else:
            task = _cut_product(graph, name, place, shape, dtype, parts)
        graph[(name, *place)] = task
    return graph


def call(row: KeyedRow, arguments: list[Any], dtype: str | None) -> Any:
    op, (inputs, options) = row["name"], split_arguments(row, arguments)
    if row["key"] != built_in_key("matmul"):
        raise TypeError(f"{op}: an argument is a Dask array; wanted what its compute() gives")
    given = dict(zip(row["inputs"], inputs, strict=True))
    given |= {} if options["bias"] is None else {"bias": options["bias"]}
    arrays = {name: as_array(f"{op}: {name}", each) for name, each in given.items()}
    for name, each in arrays.items():
        refuse_masked(f"{op}: {name}", each)
        if not is_known(each.shape):
            raise ValueError(
                f"{op}: {name} has chunks of unknown size; wanted compute_chunk_sizes() first"
            )
    dtype = _general.result_dtype(row, [*map(stand_in, arrays.values()), None][:3], dtype)
    meta = plain_meta(next(each for each in arrays.values() if isinstance(each, da.Array)), dtype)

    stacks = _as_stacks(*arrays.values())
    grid, inner = _grids(stacks, may_cut=isinstance(meta, numpy.ndarray))
    own_grids = (*grid[:-1], inner), (*grid[:-2], inner, grid[-1]), grid
    operands = [grids.fitted(op, *each) for each in zip(arrays, stacks, own_grids, strict=False)]
    name = f"samebits_{op}-{tokenize([each.name for each in operands], dtype)}"
    results = array_of(_graph(row["key"], name, grid, operands, dtype), name, operands, grid, meta)
    kept = tuple(0 if arrays[each].ndim == 1 else slice(None) for each in row["inputs"])
    return results[(..., *kept)] if 0 in kept else results
