"""Visits each node of a model, and replaces it by what its rule writes."""

import collections
import dataclasses
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import onnx
from onnx import helper

from ..._graphs import Refusal
from .._models import (
    DOMAIN,
    MOST_SHAPE_ELEMENTS,
    Types,
    all_nodes,
    fresh_names,
    inlined,
    subgraphs,
    types_in,
    with_types,
)
from . import bodies
from .rules import RULES, Node, apply_rule
from .tensor import ELEMENT_TYPES, Tensor, Writer, is_opaque, require, type_name

_STANDARD = ("", "ai.onnx")
_OLDEST_OPSET = 7
_ADVICE = "If ONNX Runtime's optimiser wrote this node, rewrite the original model"


@dataclasses.dataclass
class _Fact:
    """What is known of one value. `known` and `is_opaque` are as in Tensor."""

    type: onnx.TypeProto | None = None
    known: onnx.TensorProto | None = None
    is_opaque: bool = False

    @property
    def has_rank(self) -> bool:
        return self.type is not None and self.type.tensor_type.HasField("shape")


_Scope = collections.ChainMap[str, _Fact]


def _is_small(tensor: onnx.TensorProto) -> bool:
    is_here = tensor.data_location != onnx.TensorProto.EXTERNAL
    return is_here and math.prod(tensor.dims) <= MOST_SHAPE_ELEMENTS


def _names_read(nodes: Iterable[onnx.NodeProto]) -> set[str]:
    everything = list(all_nodes(nodes))
    results = {x.name for node in everything for graph in subgraphs(node) for x in graph.output}
    return results.union(*(node.input for node in everything))


def _constant_of(node: onnx.NodeProto, inputs: Sequence[Tensor]) -> onnx.TensorProto | None:
    if node.op_type == "Constant" and node.attribute:
        value = helper.get_attribute_value(node.attribute[0])
        if isinstance(value, int | float):
            dtype = "int64" if isinstance(value, int) else "float32"
            return helper.make_tensor("", ELEMENT_TYPES[dtype], [], [value])
        return value if isinstance(value, onnx.TensorProto) and _is_small(value) else None
    return inputs[0].known if node.op_type == "Identity" and inputs else None


def _result_type(node: onnx.NodeProto, inputs: Sequence[Tensor | None]) -> onnx.TypeProto | None:
    """Of a custom op that an earlier rewrite wrote. ONNX infers nothing for those."""
    dtype = inputs[0].known_dtype if inputs and inputs[0] is not None else None
    if node.op_type.startswith("Step_"):
        dtype = node.op_type.removeprefix("Step_")
    elif node.op_type.startswith(("ArgMax", "ArgMin")):
        dtype = "int64"
    if dtype not in ELEMENT_TYPES:
        return None
    return helper.make_tensor_type_proto(ELEMENT_TYPES[dtype], None)


def _declare(graph: onnx.GraphProto, types: Types, is_inner: bool) -> None:
    """The runtime infers no shape through a custom op. Its optimisers want them, and Scan must."""
    declared = {value.name for value in [*graph.value_info, *graph.output]}
    ours = [name for node in graph.node if node.domain == DOMAIN for name in node.output]
    graph.value_info.extend(
        helper.make_value_info(name, types[name])
        for name in ours
        if name in types and name not in declared
    )
    if not is_inner:
        return
    for value in graph.output:
        if value.name in types:
            value.type.CopyFrom(types[value.name])
    # A subgraph may have been inferred alone, so a name that inference made up may mean two sizes.
    for value in (*graph.value_info, *graph.output):
        for extent in value.type.tensor_type.shape.dim:
            if extent.dim_param.startswith("unk__"):
                extent.ClearField("dim_param")


class _Walk:
    def __init__(self, model: onnx.ModelProto) -> None:
        versions = [each.version for each in model.opset_import if each.domain in _STANDARD]
        self.opset: int = max(versions, default=_OLDEST_OPSET)
        self.imports = model.opset_import
        self.names = fresh_names(model.graph)
        self.refused: list[str] = []

    def graph(self, graph: onnx.GraphProto, typed: onnx.GraphProto, outer: _Scope) -> None:
        """`typed` is the same graph, with the types that ONNX has inferred."""
        values = *typed.input, *typed.value_info, *typed.output  # with the sequences
        types = {x.name: x.type for x in values if x.type.HasField("sequence_type")}
        types |= types_in(typed)
        scope = outer.new_child({name: _Fact(each) for name, each in types.items()})
        stored = {tensor.name for tensor in graph.initializer}
        given = {value.name for value in graph.input}
        for name in given:
            scope[name] = _Fact(types.get(name), is_opaque=name not in stored)
        for tensor in graph.initializer:
            if tensor.name not in given and _is_small(tensor):
                scope[tensor.name].known = tensor

        read = _names_read(graph.node)
        nodes = self.nodes(graph.node, typed.node, scope)
        # The runtime would warn of a constant, such as an exponent, that is no longer read.
        unread = read - _names_read(nodes) - given - {value.name for value in graph.output}
        nodes = [n for n in nodes if n.op_type != "Constant" or unread.isdisjoint(n.output)]
        for index in reversed(range(len(graph.initializer))):
            if graph.initializer[index].name in unread:
                del graph.initializer[index]
        del graph.node[:]
        graph.node.extend(nodes)

        if outer:
            types = {name: fact.type for name, fact in scope.maps[0].items() if fact.type}
        _declare(graph, types, is_inner=bool(outer))

    def nodes(
        self, nodes: Iterable[onnx.NodeProto], typed: Iterable[onnx.NodeProto], scope: _Scope
    ) -> list[onnx.NodeProto]:
        written = []
        for node, typed_node in zip(nodes, typed, strict=True):
            facts = [scope.maps[0].setdefault(name, _Fact()) for name in node.output if name]
            # ONNX's inference stops at a node of another domain, and in a subgraph it does not
            # see the constants of the graphs around it.
            is_inner = len(scope.parents.maps) > 1
            if any(fact.type is None or (is_inner and not fact.has_rank) for fact in facts):
                typed_node = self.infer([node], scope)[0]
            for pair in zip(subgraphs(node), subgraphs(typed_node), strict=True):
                self.graph(*pair, scope)
            try:
                written += self.replace(node, scope)
            except Refusal as refusal:
                which = repr(node.name) if node.name else f"that makes {''.join(node.output[:1])!r}"
                self.refused.append(f"the {self.kind(node)} node {which}: {refusal}")
                written.append(node)
        return written

    def infer(self, nodes: Sequence[onnx.NodeProto], scope: _Scope) -> Sequence[onnx.NodeProto]:
        """Adds the types of the outputs to `scope`, and returns typed copies of the nodes."""
        made = {name for node in nodes for name in node.output}
        outline = onnx.GraphProto(node=nodes)
        for name in _names_read(nodes) - made:
            fact = scope.get(name, _Fact())
            if fact.known is not None:
                outline.initializer.add().CopyFrom(fact.known)
                outline.initializer[-1].name = name
            elif fact.type is not None:
                outline.input.append(helper.make_value_info(name, fact.type))
        typed = with_types(helper.make_model(outline, opset_imports=self.imports))
        for value in typed.value_info:
            fact = scope.maps[0].setdefault(value.name, _Fact())
            if not fact.has_rank and value.type.WhichOneof("value"):
                fact.type = value.type
        return list(typed.node)

    @staticmethod
    def kind(node: onnx.NodeProto) -> str:
        return str(node.op_type if node.domain in _STANDARD else f"{node.domain}.{node.op_type}")

    @staticmethod
    def tensor(writer: Writer, name: str, scope: _Scope) -> Tensor:
        fact = scope.get(name, _Fact())
        tensor = Tensor(writer, name, None, known=fact.known, is_opaque=fact.is_opaque)
        if fact.type is not None and (layout := fact.type.tensor_type).elem_type:
            tensor.known_dtype = type_name(layout.elem_type)
            if layout.HasField("shape"):
                dims = layout.shape.dim
                tensor.shape = tuple(d.dim_value if d.HasField("dim_value") else None for d in dims)
        return tensor

    def replace(self, node: onnx.NodeProto, scope: _Scope) -> list[onnx.NodeProto]:
        writer, kind = Writer(self.opset, self.names), self.kind(node)
        inputs = [self.tensor(writer, name, scope) if name else None for name in node.input]
        results = None
        if node.domain == DOMAIN:
            for name in filter(None, node.output):
                scope[name].type = scope[name].type or _result_type(node, inputs)
        elif kind in RULES:
            results = apply_rule(RULES[kind], Node(node, writer), inputs)
        else:
            require(node.domain in _STANDARD, f"samebits has no steps for it. {_ADVICE}")
            results = self.expand(node, writer, inputs, scope)
        if results is None:
            present = [x for x in inputs if x is not None]
            for name in filter(None, node.output):
                scope[name].known = _constant_of(node, present)
                scope[name].is_opaque = is_opaque(node, present)
            return [node]
        require(self.opset >= _OLDEST_OPSET, f"its opset is {self.opset}; wanted 7 or later")
        self.deliver(node, results if isinstance(results, tuple) else (results,), writer, scope)
        return writer.nodes

    def deliver(
        self, node: onnx.NodeProto, results: Sequence[Any], writer: Writer, scope: _Scope
    ) -> None:
        """Gives a rule's results the names of the node's outputs."""
        require(not any(node.output[len(results) :]), "samebits has no steps for its last outputs")
        made = {name for each in writer.nodes for name in each.output}
        renamed: dict[str, str] = {}
        for name, result in zip(node.output, results, strict=False):
            if not name:
                continue
            if result.name in made and result.name not in renamed:
                renamed[result.name] = name
            else:
                writer.nodes.append(helper.make_node("Identity", [result.name], [name]))
            fact = scope[name]
            fact.known, fact.is_opaque = result.known, result.is_opaque
            if fact.type is None and result.known_dtype in ELEMENT_TYPES:
                fact.type = helper.make_tensor_type_proto(ELEMENT_TYPES[result.dtype], result.shape)
        bodies.rename(writer.nodes, lambda name: renamed.get(name, name))
        for each in writer.nodes:  # For the runtime's errors and profiles.
            each.name = f"{node.name or node.op_type}/{next(self.names)}"

    def expand(
        self, node: onnx.NodeProto, writer: Writer, inputs: Sequence[Tensor | None], scope: _Scope
    ) -> tuple[Tensor | None, ...]:
        """By the nodes with which ONNX defines it. They take 16-bit floats in float32."""
        types = []
        names = []
        for x in inputs:
            given = scope[x.name].type if x is not None and x.name in scope else None
            if x is not None and x.known_dtype in ("float16", "bfloat16"):
                wide = x.widened()
                given = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, x.shape)
                scope[wide.name], x = _Fact(given, is_opaque=wide.is_opaque), wide
            types.append(given or onnx.TypeProto())
            names.append("" if x is None else x.name)
        body, outputs = bodies.body_of(node, self.opset, names, types, self.names)
        outer_refused, self.refused = self.refused, []
        writer.nodes += self.nodes(body, self.infer(body, scope), scope)
        inner_refused, self.refused = self.refused, outer_refused
        if inner_refused:
            raise Refusal(f"ONNX defines it by {inner_refused[0]}")
        return tuple(self.narrowed(writer, zip(outputs, node.output, strict=False), scope))

    def narrowed(
        self, writer: Writer, pairs: Iterable[tuple[str, str]], scope: _Scope
    ) -> Iterator[Tensor | None]:
        """Each pair is an output of a body, and the node's output whose type it must get."""
        for inner, outer in pairs:
            result, wanted = (self.tensor(writer, name, scope) for name in (inner, outer))
            is_short = wanted.known_dtype in ("float16", "bfloat16")
            yield None if not outer else result.to(wanted.dtype) if is_short else result


def move_all(model: onnx.ModelProto) -> tuple[onnx.ModelProto, list[str]]:
    """The rewritten model, and a line for each node that was refused. This changes `model` too."""
    if model.functions:
        model = inlined(model)
    walk = _Walk(model)
    walk.graph(model.graph, with_types(model), collections.ChainMap())
    return model, walk.refused
