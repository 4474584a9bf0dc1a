"""Attention, by the steps of scaled_dot_product_attention under PyTorch's strict()."""

import math
from typing import Any

from ..host import Expr, relax
from ..rules import Node, moves
from ..tensor import Tensor, are_same, require


def _by_head(x: Tensor, heads: Any, order: tuple[int, ...]) -> Tensor:
    """From (sample, position, head, feature). Several heads of the query may share one of these."""

    def shared(index: list[Expr], inner: Any, shape: list[Expr]) -> Expr:
        return inner(*index[:2], index[2] * inner.shape[2] // shape[2], index[3])

    if are_same([heads], [x.shape[2]]):
        return x.permute(order)
    if isinstance(heads, int) and isinstance(x.shape[2], int):
        return x.emit(relax.op.repeat(x.expr, heads // x.shape[2], 2)).permute(order)
    shape = [*x.shape[:2], heads, x.shape[3]]
    return x.kernel("shared_heads", shape, shared, x, shape).permute(order)


def _causal_mask(kind: str, scores: Tensor) -> Tensor:
    """True where a query sees a key."""
    require(kind in ("TopLeft", "BottomRight"), f"the causal mask {kind} is unknown")

    def element(index: list[Expr], extents: list[Expr]) -> Expr:
        return index[1] <= index[0] + (extents[1] - extents[0] if kind == "BottomRight" else 0)

    return scores.kernel("causal_mask", scores.shape[2:], element, scores.shape[2:])


@moves("nn.attention", "nn.attention_bias", integers_too=True)
def _attention(
    node: Node, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None
) -> Tensor:
    attrs, (batch, count, heads, width) = node.attrs, query.shape
    query.require_served("softmax")
    require(attrs.window_size is None, "samebits has no sliding window")
    require(attrs.scale is not None or isinstance(width, int), "the heads' width is not constant")
    scale = 1 / math.sqrt(width or 1) if attrs.scale is None else attrs.scale.value
    shape = [batch, heads, count, key.shape[1]]
    keys, values = _by_head(key, heads, (0, 2, 3, 1)), _by_head(value, heads, (0, 2, 1, 3))
    scores = query.permute((0, 2, 1, 3)).matmul(keys, shape, "float32") * scale

    mask = bias and bias.float()
    is_seen = _causal_mask(attrs.causal_mask, scores) if attrs.causal_mask else None
    if mask:
        mask = mask.where(is_seen, -math.inf) if is_seen else mask
        scores, is_seen = scores + mask, mask.exact("not_equal", mask.constant(-math.inf))
    elif is_seen:
        scores = scores.where(is_seen, -math.inf)

    weights = scores.normalised("softmax", [3])
    result: Tensor = weights.matmul(values, [*shape[:3], value.shape[3]], node.dtype)
    if is_seen:  # A query that sees no key gives zeros.
        result = result.where(is_seen.reduced("any", [is_seen.rank - 1], True), 0)
    return result.permute((0, 2, 1, 3))
