"""The function bodies with which ONNX defines some of its ops in terms of others."""

import collections
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import onnx

from ..._graphs import Refusal
from .._models import all_nodes, bind_attributes, subgraphs

_NOT_KNOWN = "ONNX Runtime's kernel is not known to give the same bits everywhere"


def rename(nodes: Iterable[onnx.NodeProto], new_name: Callable[[str], str]) -> None:
    """Of every value that the nodes and their subgraphs read or make."""
    for node in all_nodes(nodes):
        node.input[:] = map(new_name, list(node.input))
        node.output[:] = map(new_name, list(node.output))
        for graph in subgraphs(node):
            for value in (*graph.input, *graph.output, *graph.value_info, *graph.initializer):
                value.name = new_name(value.name)


def _function_of(
    node: onnx.NodeProto, opset: int, types: Sequence[onnx.TypeProto]
) -> onnx.FunctionProto:
    if not onnx.defs.has(node.op_type, opset):
        raise Refusal(f"ONNX has no such op in opset {opset}")
    schema: Any = onnx.defs.get_schema(node.op_type, opset)
    if fixed := [n for n in schema.function_opset_versions if n <= opset]:
        text = schema.get_function_with_opset_version(max(fixed))
    elif varying := [n for n in schema.context_dependent_function_opset_versions if n <= opset]:
        text = schema.get_context_dependent_function_with_opset_version(
            max(varying), node.SerializeToString(), [each.SerializeToString() for each in types]
        )
    else:
        raise Refusal(_NOT_KNOWN)
    function: onnx.FunctionProto = onnx.FunctionProto.FromString(text)
    if not function.node:
        raise Refusal(f"{_NOT_KNOWN}, and ONNX cannot expand it with the types that are known")
    defaults = (each.default_value for each in schema.attributes.values())
    function.attribute_proto.extend(each for each in defaults if each.name)
    return function


def body_of(
    node: onnx.NodeProto,
    opset: int,
    inputs: Sequence[str],
    types: Sequence[onnx.TypeProto],
    names: Iterator[str],
) -> tuple[list[onnx.NodeProto], list[str]]:
    """The nodes that stand for `node`, and their outputs. They read `inputs`, of `types`."""
    function = bind_attributes(_function_of(node, opset, types), node)
    given = dict.fromkeys(["", *function.input], "") | dict(
        zip(function.input, inputs, strict=False)
    )
    new_names = collections.defaultdict(lambda: next(names), given)
    rename(function.node, new_names.__getitem__)
    return list(function.node), [new_names[name] for name in function.output]
