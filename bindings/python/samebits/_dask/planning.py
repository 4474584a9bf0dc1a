"""An array from a graph. With array.query-planning on, Dask's arrays wrap expressions instead."""

import importlib
import itertools
from typing import Any

import dask.array
from dask.highlevelgraph import HighLevelGraph

# Dask's own annotations are partial, so it is used through this untyped name.
da: Any = dask.array

IS_ON = hasattr(da.Array, "expr")


def _expression(graph: dict[Any, Any], name: str, chunks: Any, meta: Any) -> Any:
    """Dask has no public way. The name stands for the graph, which would be slow to hash."""
    keys = [(name, *index) for index in itertools.product(*(range(len(each)) for each in chunks))]
    from_graph = importlib.import_module("dask.array._array_expr._io").FromGraph
    prefix, _, token = name.rpartition("-")
    return da.Array(from_graph(graph, meta, chunks, keys, f"{prefix}_result", _determ_token=token))


def adopted(array: Any) -> Any:
    """As a da.Array. With planning on, parts of Dask still make arrays of the older class."""
    if isinstance(array, da.Array):
        return array
    return _expression(dict(array.dask), array.name, array.chunks, array._meta)


def settled(array: Any) -> Any:
    """A Dask array in a form whose name and chunks are those of its graph's keys. Else `array`."""
    return array.optimize() if IS_ON and isinstance(array, da.Array) else array


def array_of(layer: dict[Any, Any], name: str, operands: list[Any], chunks: Any, meta: Any) -> Any:
    """`layer` makes the chunks of `name`, which ends in a token, from settled operands."""
    if not IS_ON:
        return da.Array(
            HighLevelGraph.from_collections(name, layer, operands), name, chunks, meta=meta
        )
    graph = {key: task for each in operands for key, task in each.__dask_graph__().items()}
    return _expression(graph | layer, name, chunks, da.utils.meta_from_array(meta, len(chunks)))
