"""The list of node types that a strict model may hold. Any other type is refused."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import onnx

from .._models import DOMAIN
from .tensor import Tensor, Writer, require


@dataclasses.dataclass
class Node:
    """What a rule knows of the node that it replaces."""

    proto: onnx.NodeProto
    writer: Writer

    def get(self, name: str, default: Any = None) -> Any:
        """An attribute. A float is the shortest decimal that rounds to the stored float32.

        So an `epsilon` that was 1e-5 in PyTorch is that float64 again, and gives PyTorch's bits.
        """
        for attribute in self.proto.attribute:
            if attribute.name == name:
                value = onnx.helper.get_attribute_value(attribute)
                if isinstance(value, float):
                    return float(str(np.float32(value)))
                return value.decode() if isinstance(value, bytes) else value
        return default

    @property
    def is_rewritten(self) -> bool:
        """Whether an earlier strict rewrite wrote it, as its name tells."""
        return f"/{DOMAIN}_" in self.proto.name

    def wants(self, output: int) -> bool:
        return any(self.proto.output[output : output + 1])


# A rule takes the Node and its inputs, with None for one that is left out. It returns the output, a
# tuple of them, or None if the node is exact as it is. Or it raises Refusal.
Rule = Callable[..., Any]
_R = TypeVar("_R", bound=Rule)

# By type, which outside ONNX's own domain starts with the domain and a dot.
RULES: dict[str, Rule] = {}


def rule(*kinds: str) -> Callable[[_R], _R]:
    def register(function: _R) -> _R:
        RULES.update(dict.fromkeys(kinds, function))
        return function

    return register


def apply_rule(function: Rule, node: Node, inputs: Sequence[Tensor | None]) -> Any:
    """The rule's parameters say which inputs a node must have, and which it may."""
    _, *parameters = inspect.signature(function).parameters.values()
    named = [each for each in parameters if each.kind != each.VAR_POSITIONAL]
    least = sum(each.default is each.empty for each in named)
    require(sum(x is not None for x in inputs[:least]) == least, f"it needs {least} inputs")
    require(named != parameters or len(inputs) <= len(named), "it has too many inputs")
    return function(node, *inputs)
