"""The Reduce nodes, ArgMax, ArgMin and the running sums."""

from typing import Any

from .._models import DOMAIN
from .._reductions import ROWS
from .rules import Node, rule
from .tensor import Tensor, require

_ATTRIBUTES = ("axes", "axis", "keepdims", "noop_with_empty_axes", "select_last_index")


def _reduced(node: Node, kind: str, x: Tensor, axes: Tensor | None) -> Any:
    """By the custom op that rewrite uses without `strict` too."""
    row = ROWS[kind]
    require(x.dtype in row["dtypes"], f"samebits has no {row['name']} of {x.dtype}")
    require(x.is_float or row["output_type"] != "real", f"samebits has no {kind} of integers")
    return node.writer.add(
        kind + "_float16" * (x.dtype == "float16"),
        "int64" if row["output_type"] == "int64" else x.dtype,
        *([x] if axes is None else [x, axes]),
        domain=DOMAIN,
        **{name: node.get(name) for name in _ATTRIBUTES if node.get(name) != []},
    )


@rule(*(kind for kind, row in ROWS.items() if row["kind"] == "reduction"))
def _reduction(node: Node, x: Tensor, axes: Tensor | None = None) -> Any:
    return _reduced(node, node.proto.op_type, x, axes)


@rule("ReduceLogSum")
def _log_sum(node: Node, x: Tensor, axes: Tensor | None = None) -> Any:
    return _reduced(node, "ReduceSum", x.widened(), axes).call("log").to(x.dtype)


@rule("CumSum")
def _running_sum(node: Node, x: Tensor, axis: Tensor) -> Any:
    if not x.is_float:
        return None
    flags = {name: node.get(name, 0) for name in ("exclusive", "reverse")}
    return node.writer.step("running", x.dtype, x, axis.to("int64"), op="sum", **flags)


@rule("LogCumSumExp")
def _running_logsumexp(node: Node, x: Tensor) -> Any:
    axis = node.writer.constant(node.get("axis", 0))
    return node.writer.step("running", x.dtype, x, axis, op="logsumexp")
