"""The scatters, and TopK."""

import math
from typing import Any

from .rules import Node, rule
from .tensor import Tensor, require

_REDUCTIONS = {"none": None, "add": "sum", "mul": "prod", "max": "max", "min": "min"}
_OF_BOOLS = _REDUCTIONS | {"add": "max", "mul": "min"}
_ABOVE_FLOAT32 = 1e300


@rule("Scatter", "ScatterElements", "ScatterND")
def _scatter(node: Node, data: Tensor, indices: Tensor, updates: Tensor) -> Any:
    """Of integers too, since the runtime's threads race where an index is repeated."""
    reduction = node.get("reduction", "none")
    require(reduction in _REDUCTIONS, f"the reduction {reduction!r} is unknown")
    op, dtype = (_OF_BOOLS if data.dtype == "bool" else _REDUCTIONS)[reduction], data.dtype
    if op == "prod":
        dtype = "float64" if data.is_float else "int64"
    inputs = [data.to(dtype), indices.to("int64"), updates.to(dtype)]
    if node.proto.op_type != "ScatterND":
        inputs.append(node.writer.constant(node.get("axis", 0)))
    return node.writer.step("scatter", dtype, *inputs, op=op).to(data.dtype)


@rule("TopK")
def _top(node: Node, x: Tensor, *count: Tensor) -> Any:
    """The runtime breaks ties by index. But its order for a NaN, or with sorted=0, is by chance.

    So it always sorts, and floats become float64 keys, where a NaN can lie above infinity.
    """
    if node.is_rewritten:
        return None
    require(x.dtype != "float64", "no wider type has room to order a NaN of float64")
    keys = x
    if x.is_float:
        keys = x.constant(math.inf).double().where(x.isnan(), x.double().minimum(_ABOVE_FLOAT32))
    writer = node.writer
    top = keys.host("TopK", *count, **{name: node.get(name) for name in ("axis", "k", "largest")})
    indices = Tensor(writer, next(writer.names), "int64", is_opaque=top.is_opaque)
    writer.nodes[-1].output.append(indices.name)
    if x.is_float:
        top = top.constant(math.nan).where(top > _ABOVE_FLOAT32, top).to(x.dtype)
    return top, indices
