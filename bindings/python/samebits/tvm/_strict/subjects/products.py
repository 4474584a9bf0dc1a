"""Matrix products, and the rule for which additions are a product's bias.

Relax has no product with a bias. The rule looks at ranks and at where a value comes from, and never
at whether an extent is 1, so a batch of one is treated as any other.
"""

import contextlib

from ...._graphs import Refusal
from ..host import Expr, relax, tvm, tvm_ffi
from ..rules import Node, moves
from ..tensor import Tensor, are_same, is_one
from .convolutions import CONVOLUTIONS, convolution


@moves("matmul")
def _matmul(node: Node, x: Tensor, y: Tensor) -> Tensor:
    return x.matmul(y, node.shape, node.dtype)


def _depends_on(node: Node, source: Expr) -> bool:
    waiting, seen = [node.call], set()
    while waiting:
        for var in relax.analysis.free_vars(waiting.pop()):
            if var not in seen and var in node.definitions:
                waiting.append(node.definitions[var])
            seen.add(var)
    return source in seen


def _linear(product: Node, addend: Tensor) -> Tensor | None:
    x, weight = product.operands()
    if weight.rank != 2 or addend.rank != 1:
        return None
    if x.rank == 1 and _depends_on(product, addend.expr):  # A residual, without a batch axis.
        return None
    result: Tensor = x.matmul(weight, product.shape, product.dtype, addend)
    return result


def _biased_convolution(product: Node, addend: Tensor) -> Tensor | None:
    layout = product.attrs.out_layout
    channels = product.shape[layout.index("C")]
    extents = dict(zip(layout[::-1], addend.shape[::-1], strict=False))
    if "C" not in extents or not are_same([extents.pop("C")], [channels]):
        return None
    if not all(map(is_one, extents.values())):
        return None
    # With a batch axis it may be a value for each sample, unless it is a constant or was a vector.
    if "N" in extents and not isinstance(addend.expr, tvm.ir.GenericConst):
        origin = product.origin(addend.expr)
        if origin is None or origin.name not in ("reshape", "expand_dims"):
            return None
        if origin.call.args[0].ty.ndim != 1:
            return None
    result: Tensor = convolution(product, *product.operands(), addend)
    return result


def with_bias(node: Node, summand: Tensor | Expr, addend: Tensor | Expr) -> Tensor | None:
    """The sum as one product, if `summand` is a product and `addend` is its bias."""
    if not (isinstance(summand, Tensor) and isinstance(addend, Tensor)):
        return None
    product = node.origin(summand.expr)
    if product is None or not tvm_ffi.structural_equal(summand.expr.ty, node.call.ty):
        return None
    with contextlib.suppress(Refusal):  # The product's own node reports it.
        if product.name in CONVOLUTIONS:
            return _biased_convolution(product, addend)
        if product.name == "reshape":  # PyTorch's exporter folds the batch axes around a product.
            product = product.origin(product.call.args[0])
            if product is None or product.name != "matmul":
                return None
            if not are_same(product.shape[-1:], summand.shape[-1:]):
                return None
        if product.name == "matmul":
            return _linear(product, addend)
    return None
