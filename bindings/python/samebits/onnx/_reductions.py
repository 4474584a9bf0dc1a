"""What rewrite does without `strict`: it moves the reductions to the domain of the custom ops."""

import warnings
from collections.abc import Iterator

import onnx

from .._table import BUILT_IN_OPS, built_in_key, describe
from ._models import DOMAIN, Types, all_nodes, fresh_names, inlined, subgraphs, types_in, with_types

# bindings/onnxruntime/register.c picks the same rows.
ROWS = {
    row["onnx"]: row
    for row in map(describe, map(built_in_key, BUILT_IN_OPS))
    if row["onnx"]
    and len(row["inputs"]) == {"reduction": 1, "elementwise": 2}.get(row["kind"])
    and row["output_count"] == 1
}
_FLOATS = (
    onnx.TensorProto.FLOAT16,
    onnx.TensorProto.BFLOAT16,
    onnx.TensorProto.FLOAT,
    onnx.TensorProto.DOUBLE,
)


def _is_ours(node: onnx.NodeProto) -> bool:
    is_standard = node.domain in ("", "ai.onnx")
    return is_standard and node.op_type in ROWS and bool(node.input) and len(node.output) == 1


def _element_type(node: onnx.NodeProto, types: Types) -> int | None:
    known = [types[name] for name in (node.input[0], node.output[0]) if name in types]
    return known[0].tensor_type.elem_type if known else None


def _suits_type(node: onnx.NodeProto, types: Types) -> bool:
    """For integers, ONNX's mean, norm and logsumexp are integers, and the library's are not."""
    if ROWS[node.op_type]["output_type"] != "real":
        return True
    if element_type := _element_type(node, types):
        return element_type in _FLOATS
    warnings.warn(
        f"samebits: the {node.op_type} that makes {node.output[0]!r} is left alone, since the type "
        f"of {node.input[0]!r} cannot be inferred; wanted it in the graph's value_info",
        stacklevel=2,
    )
    return False


def _split_into_pairs(node: onnx.NodeProto, names: Iterator[str]) -> list[onnx.NodeProto]:
    """Leaves a Max or Min with two inputs. Returns the nodes that must come before it."""
    before = []
    first, *others = node.input
    for other in others[:-1]:
        name = next(names)
        before.append(onnx.helper.make_node(node.op_type, [first, other], [name], domain=DOMAIN))
        first = name
    node.input[:] = [first, node.input[-1]]
    return before


def _rewrite_graph(
    graph: onnx.GraphProto, typed: onnx.GraphProto, outer_types: Types, names: Iterator[str]
) -> None:
    types = outer_types | types_in(typed)
    declared = {value.name for value in [*graph.value_info, *graph.output]}
    # From the end, so that an insertion moves no node that is still to come.
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        for pair in zip(subgraphs(node), subgraphs(typed.node[index]), strict=True):
            _rewrite_graph(*pair, types, names)
        if not _is_ours(node) or not _suits_type(node, types):
            continue
        row, node.domain = ROWS[node.op_type], DOMAIN
        if _element_type(node, types) == onnx.TensorProto.FLOAT16:
            # The runtime would run an op that also takes float32 in that, and not round the result.
            node.op_type += "_float16"
        # The runtime infers no shape through a custom op, and its optimizers want them.
        if (output := node.output[0]) in types and output not in declared:
            graph.value_info.append(onnx.helper.make_value_info(output, types[output]))
        if row["kind"] == "elementwise":
            for added in reversed(_split_into_pairs(node, names)):
                graph.node.insert(index, added)


def move_reductions(model: onnx.ModelProto) -> onnx.ModelProto:
    """This changes `model` too."""
    if any(_is_ours(node) for function in model.functions for node in all_nodes(function.node)):
        model = inlined(model)
    _rewrite_graph(model.graph, with_types(model), {}, fresh_names(model.graph))
    return model
