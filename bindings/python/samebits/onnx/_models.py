"""Ways to walk a model, to learn its types, and to inline its functions."""

import itertools
import math
from collections.abc import Iterable, Iterator

import onnx
import onnx.inliner

DOMAIN = "samebits"
# A larger initializer holds weights, whose values say nothing of shapes.
MOST_SHAPE_ELEMENTS = 1024

Types = dict[str, onnx.TypeProto]


def subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for graph in subgraphs(node):
            yield from all_nodes(graph.node)


def fresh_names(graph: onnx.GraphProto) -> Iterator[str]:
    nodes = list(all_nodes(graph.node))
    taken = {name for node in nodes for name in node.output}
    for each in [graph, *itertools.chain.from_iterable(map(subgraphs, nodes))]:
        taken.update(value.name for value in each.input)
        taken.update(tensor.name for tensor in each.initializer)
        taken.update(tensor.values.name for tensor in each.sparse_initializer)
    return (name for i in itertools.count() if (name := f"{DOMAIN}_{i}") not in taken)


def with_types(model: onnx.ModelProto) -> onnx.GraphProto:
    """The same nodes, with all the types that ONNX can infer.

    Weights become inputs, since inference takes at most 2 GB. An initializer that a caller may
    override is dropped, so that no shape is inferred from its value.
    """
    graph = model.graph
    inputs, constants = list(graph.input), []
    overridable = {value.name for value in inputs}
    for tensor in graph.initializer:
        if tensor.name in overridable:
            continue
        if math.prod(tensor.dims) <= MOST_SHAPE_ELEMENTS:
            constants.append(tensor)
        else:
            inputs.append(
                onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
            )
    outline = onnx.helper.make_model(
        onnx.helper.make_graph(
            graph.node, graph.name, inputs, graph.output, constants, value_info=graph.value_info
        ),
        opset_imports=model.opset_import,
        functions=model.functions,
    )
    return onnx.shape_inference.infer_shapes(outline).graph


def types_in(graph: onnx.GraphProto) -> Types:
    types = {
        tensor.name: onnx.helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        for tensor in graph.initializer
    }
    values = [*graph.input, *graph.value_info, *graph.output]
    return types | {value.name: value.type for value in values if value.type.tensor_type.elem_type}


def import_domain(model: onnx.ModelProto, domain: str, version: int) -> None:
    if all(opset.domain != domain for opset in model.opset_import):
        model.opset_import.append(onnx.helper.make_opsetid(domain, version))


def bind_attributes(function: onnx.FunctionProto, call: onnx.NodeProto) -> onnx.FunctionProto:
    """A copy with each reference replaced by the call's value, or the default, or else dropped."""
    values = {each.name: each for each in [*function.attribute_proto, *call.attribute]}
    bound = onnx.FunctionProto()
    bound.CopyFrom(function)
    del bound.attribute[:], bound.attribute_proto[:]
    for node in list(all_nodes(bound.node)):
        for index, attribute in reversed(list(enumerate(node.attribute))):
            name, reference = attribute.name, attribute.ref_attr_name
            if reference in values:
                attribute.CopyFrom(values[reference])
                attribute.name = name
            elif reference:
                del node.attribute[index]
    return bound


def _bind_calls(model: onnx.ModelProto) -> None:
    """Gives each call a function of its own with no attributes: the inliner drops defaults."""
    functions = {(each.domain, each.name, each.overload): each for each in model.functions}
    numbers = itertools.count()

    def bind(
        nodes: Iterable[onnx.NodeProto], callers: tuple[object, ...]
    ) -> Iterator[onnx.FunctionProto]:
        for node in all_nodes(nodes):
            key = node.domain, node.op_type, node.overload
            if key in callers:
                raise ValueError(f"rewrite: function {node.op_type} calls itself; wanted no cycle")
            if key in functions:
                bound = bind_attributes(functions[key], node)
                bound.name = node.op_type = f"{node.op_type}_{next(numbers)}"
                del node.attribute[:]
                yield from bind(bound.node, (*callers, key))
                yield bound

    bound_functions = list(bind(model.graph.node, ()))
    del model.functions[:]
    model.functions.extend(bound_functions)


def inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    """A function has no types until it is called. This changes `model` too."""
    for function in model.functions:
        for opset in function.opset_import:
            import_domain(model, opset.domain, opset.version)
    _bind_calls(model)
    return onnx.inliner.inline_local_functions(model, convert_version=True)
