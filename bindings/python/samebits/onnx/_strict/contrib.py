"""The simple ones of the fused nodes that ONNX Runtime's optimiser writes.

Each gets the steps of its parts. Those need not be the steps of the nodes that it was made from.
"""

from collections.abc import Callable
from typing import Any

from .norms import epsilon, layer_normalised, rms_normalised
from .pointwise import gelu
from .products import gemm
from .rules import Node, rule
from .tensor import Tensor, require
from .windows import convolution

_ADVICE = "rewrite the model as it was before ONNX Runtime optimised it"
_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "Relu": lambda x: x.maximum(0),
    "Sigmoid": lambda x: x.sigmoid(),
    "Tanh": lambda x: x.tanh(),
}


def _activated(node: Node, x: Any) -> Any:
    name = node.get("activation")
    require(name in (None, *_ACTIVATIONS), f"samebits has no fused {name}; {_ADVICE}")
    return _ACTIVATIONS[name](x) if name else x


@rule("com.microsoft.FusedMatMul", "com.microsoft.FusedGemm")
def _fused_product(node: Node, a: Tensor, b: Tensor, addend: Tensor | None = None) -> Any:
    moves_batch = node.get("transBatchA") or node.get("transBatchB")
    require(a.is_float and not moves_batch, f"samebits has no steps for this form; {_ADVICE}")
    return _activated(node, gemm(node, a, b, addend))


@rule("com.microsoft.FusedConv")
def _fused_convolution(
    node: Node, x: Tensor, weight: Tensor, bias: Tensor | None = None, addend: Tensor | None = None
) -> Any:
    result = convolution(node, x, weight, bias)
    return _activated(node, result if addend is None else result + addend)


@rule("com.microsoft.BiasGelu", "com.microsoft.FastGelu")
def _biased_gelu(node: Node, x: Tensor, bias: Tensor | None = None) -> Any:
    approximate = "tanh" if node.proto.op_type == "FastGelu" else "none"
    return gelu(x if bias is None else x + bias, approximate)


def _skip_sum(node: Node, x: Tensor, skip: Tensor, bias: Tensor | None) -> Any:
    require(not (node.wants(1) or node.wants(2)), f"its statistics are not served; {_ADVICE}")
    return (x if bias is None else x + bias) + skip


@rule("com.microsoft.SkipLayerNormalization")
def _skip_layer_norm(
    node: Node, x: Tensor, skip: Tensor, weight: Tensor, shift: Any = None, bias: Any = None
) -> Any:
    total = _skip_sum(node, x, skip, bias)
    return layer_normalised(total, -1, weight, shift, epsilon(node, 1e-12)), None, None, total


@rule("com.microsoft.SkipSimplifiedLayerNormalization")
def _skip_rms_norm(node: Node, x: Tensor, skip: Tensor, weight: Tensor, bias: Any = None) -> Any:
    total = _skip_sum(node, x, skip, bias)
    return rms_normalised(total, -1, weight, epsilon(node, 1e-12)), None, None, total
