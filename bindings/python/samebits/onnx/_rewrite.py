"""Moves a model's reductions to the domain of the custom ops."""

import itertools
import math
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import onnx
import onnx.inliner

from .._table import BUILT_IN_OPS, built_in_key, describe

_DOMAIN = "samebits"
# bindings/onnxruntime/register.c picks the same rows.
_ROWS = {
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
# A larger initializer holds weights, whose values say nothing of shapes.
_MOST_SHAPE_ELEMENTS = 1024

_Types = dict[str, onnx.TypeProto]


def library_path() -> str:
    """The custom ops' library, for SessionOptions.register_custom_ops_library."""
    path = Path(__file__).resolve().parents[1] / "libsamebits_onnxruntime.so"
    if not path.exists():
        raise FileNotFoundError(
            "samebits was built without its ONNX Runtime adapter, for want of onnxruntime_c_api.h. "
            "Install conda-forge's onnxruntime-cpp into PREFIX, then run `pip install . -C "
            "cmake.define.ONNXRUNTIME_INCLUDE_DIR=PREFIX/include/onnxruntime/core/session`."
        )
    return str(path)


def _subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def _all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for graph in _subgraphs(node):
            yield from _all_nodes(graph.node)


def _is_ours(node: onnx.NodeProto) -> bool:
    is_standard = node.domain in ("", "ai.onnx")
    return is_standard and node.op_type in _ROWS and bool(node.input) and len(node.output) == 1


def _fresh_names(graph: onnx.GraphProto) -> Iterator[str]:
    nodes = list(_all_nodes(graph.node))
    taken = {name for node in nodes for name in node.output}
    for each in [graph, *itertools.chain.from_iterable(map(_subgraphs, nodes))]:
        taken.update(value.name for value in each.input)
        taken.update(tensor.name for tensor in each.initializer)
        taken.update(tensor.values.name for tensor in each.sparse_initializer)
    return (name for i in itertools.count() if (name := f"{_DOMAIN}_{i}") not in taken)


def _with_types(model: onnx.ModelProto) -> onnx.GraphProto:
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
        if math.prod(tensor.dims) <= _MOST_SHAPE_ELEMENTS:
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


def _types_in(graph: onnx.GraphProto) -> _Types:
    types = {
        tensor.name: onnx.helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        for tensor in graph.initializer
    }
    values = [*graph.input, *graph.value_info, *graph.output]
    return types | {value.name: value.type for value in values if value.type.tensor_type.elem_type}


def _element_type(node: onnx.NodeProto, types: _Types) -> int | None:
    known = [types[name] for name in (node.input[0], node.output[0]) if name in types]
    return known[0].tensor_type.elem_type if known else None


def _suits_type(node: onnx.NodeProto, types: _Types) -> bool:
    """For integers, ONNX's mean, norm and logsumexp are integers, and the library's are not."""
    if _ROWS[node.op_type]["output_type"] != "real":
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
        before.append(onnx.helper.make_node(node.op_type, [first, other], [name], domain=_DOMAIN))
        first = name
    node.input[:] = [first, node.input[-1]]
    return before


def _rewrite_graph(
    graph: onnx.GraphProto, typed: onnx.GraphProto, outer_types: _Types, names: Iterator[str]
) -> None:
    types = outer_types | _types_in(typed)
    declared = {value.name for value in [*graph.value_info, *graph.output]}
    # From the end, so that an insertion moves no node that is still to come.
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        for pair in zip(_subgraphs(node), _subgraphs(typed.node[index]), strict=True):
            _rewrite_graph(*pair, types, names)
        if not _is_ours(node) or not _suits_type(node, types):
            continue
        row, node.domain = _ROWS[node.op_type], _DOMAIN
        if _element_type(node, types) == onnx.TensorProto.FLOAT16:
            # The runtime would run an op that also takes float32 in that, and not round the result.
            node.op_type += "_float16"
        # The runtime infers no shape through a custom op, and its optimizers want them.
        if (output := node.output[0]) in types and output not in declared:
            graph.value_info.append(onnx.helper.make_value_info(output, types[output]))
        if row["kind"] == "elementwise":
            for added in reversed(_split_into_pairs(node, names)):
                graph.node.insert(index, added)


def _import_domain(model: onnx.ModelProto, domain: str, version: int) -> None:
    if all(opset.domain != domain for opset in model.opset_import):
        model.opset_import.append(onnx.helper.make_opsetid(domain, version))


def _bind_attributes(function: onnx.FunctionProto, call: onnx.NodeProto) -> onnx.FunctionProto:
    """A copy with each reference replaced by the call's value, or the default, or else dropped."""
    values = {each.name: each for each in [*function.attribute_proto, *call.attribute]}
    bound = onnx.FunctionProto()
    bound.CopyFrom(function)
    del bound.attribute[:], bound.attribute_proto[:]
    for node in list(_all_nodes(bound.node)):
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
        for node in _all_nodes(nodes):
            key = node.domain, node.op_type, node.overload
            if key in callers:
                raise ValueError(f"rewrite: function {node.op_type} calls itself; wanted no cycle")
            if key in functions:
                bound = _bind_attributes(functions[key], node)
                bound.name = node.op_type = f"{node.op_type}_{next(numbers)}"
                del node.attribute[:]
                yield from bind(bound.node, (*callers, key))
                yield bound

    bound_functions = list(bind(model.graph.node, ()))
    del model.functions[:]
    model.functions.extend(bound_functions)


def rewrite(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy of the model whose Reduce, ArgMax, ArgMin, Max and Min nodes call samebits.

    Subgraphs are rewritten too, and the model's functions are inlined if one holds such a node.
    ReduceLogSum is left alone, as are ReduceMean, ReduceL2 and ReduceLogSumExp of integers.
    """
    if not isinstance(model, onnx.ModelProto):
        raise TypeError(
            f"rewrite: model is a {type(model).__name__}; wanted a ModelProto, as from onnx.load"
        )
    result = onnx.ModelProto()
    result.CopyFrom(model)
    if any(_is_ours(node) for function in model.functions for node in _all_nodes(function.node)):
        # A function has no types until it is called.
        for function in model.functions:
            for opset in function.opset_import:
                _import_domain(result, opset.domain, opset.version)
        _bind_calls(result)
        result = onnx.inliner.inline_local_functions(result, convert_version=True)
    _rewrite_graph(result.graph, _with_types(result), {}, _fresh_names(result.graph))
    if any(node.domain == _DOMAIN for node in _all_nodes(result.graph.node)):
        _import_domain(result, _DOMAIN, 1)
    return result
