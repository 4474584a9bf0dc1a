"""scaled_dot_product_attention, by steps that do not depend on the other queries.

The scores are rounded to float32, scaled and masked. Their softmax gives float32 weights, and the
result is one product of those with the values.

PyTorch's own calls in `_Blocks` run outside strict(), which saves a visit to Python for each. They
are copies, comparisons and single float32 operations, and so the same on every device.
"""

import dataclasses
import math
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode

import samebits

from ..._serving import FLOATS, is_plain, is_transformed
from ..._shapes import working_dtype
from ..autocast import without_autocast
from ..counter import words
from ..floats import wants_gradient
from ..register import NotServed, aten, native, require, takes_early

# Queries in a block. The gradients of keys and values are rounded after each block, so this is part
# of their definition. No other result depends on it.
BLOCK = 256

_FLOAT32 = torch.float32


@dataclasses.dataclass(frozen=True)
class _Dropout:
    """The weights take their random numbers in the order (query, batch, head, key)."""

    chance: float
    seed: int

    @property
    def scale(self) -> float:
        return 0.0 if self.chance == 1 else 1 / (1 - self.chance)

    def dropped(self, queries: Tensor, first: int, keys: int) -> Tensor:
        """For the queries from number `first` on. A weight takes 31 bits of half a word."""
        shape = (queries.shape[-2], *queries.shape[:-2], keys)
        start, count = first * math.prod(shape[1:]), math.prod(shape)
        halves = words(self.seed, start // 2, count // 2 + 1, queries.device).view(torch.int32)
        numbers = halves[start % 2 :][:count].view(shape).bitwise_and_(2**31 - 1)
        return numbers.movedim(0, -2) > math.ceil((1 - self.chance) * 2**31) - 1


def _stacked(x: Tensor, shared: Tensor) -> Tensor:
    """The heads that share one of `shared` become one matrix, which then reads that head once."""
    if x.ndim == 2 or x.shape[-3] == shared.shape[-3]:
        return x
    return x.reshape(*shared.shape[:-2], -1, x.shape[-1])


def _by_head(x: Tensor, shared: Tensor, dtype: torch.dtype) -> Tensor:
    """x @ shared, where several heads may share one."""
    stacked = _stacked(x, shared)
    product: Tensor = samebits.matmul(stacked, shared, dtype=dtype)
    return product if stacked is x else product.view(*x.shape[:-1], -1)


def _add_product(total: Tensor, x: Tensor, y: Tensor) -> None:
    """Adds x.mT @ y to the first rows of `total`, over all the heads that share each."""
    rows = total[..., : x.shape[-1], :]
    rows.copy_(
        samebits.matmul(_stacked(x, total).mT, _stacked(y, total), bias=rows, dtype=_FLOAT32)
    )


def _future(queries: Tensor, first: int, keys: int) -> Tensor:
    """True where a key comes after a query."""
    return queries.new_ones((queries.shape[-2], keys), dtype=torch.bool).triu(first + 1)


def _with_future_hidden(mask: Tensor, future: Tensor) -> Tensor:
    return mask.masked_fill(future, False if mask.dtype == torch.bool else -math.inf)


def _part_of(mask: Tensor, first: int, keys: int) -> Tensor:
    return mask[..., first : first + BLOCK, :keys] if mask.shape[-2] > 1 else mask[..., :keys]


@dataclasses.dataclass(slots=True)
class _Blocks:
    """The tensors have one rank and one batch. Only the heads and the mask are broadcast."""

    query: Tensor
    key: Tensor
    value: Tensor
    mask: Tensor | None
    scale: float
    is_causal: bool
    dropout: _Dropout | None

    def block(self, first: int) -> "_Blocks":
        """The queries from number `first` on, without the keys that none of them sees."""
        if self.query.shape[-2] <= BLOCK and not self.is_causal:
            return self
        query, keys = self.query[..., first : first + BLOCK, :], self.key.shape[-2]
        if self.is_causal:
            keys = min(keys, first + query.shape[-2])
        key, value = self.key[..., :keys, :], self.value[..., :keys, :]
        mask = None if self.mask is None else _part_of(self.mask, first, keys)
        return _Blocks(query, key, value, mask, self.scale, self.is_causal, self.dropout)

    def weights(self, first: int) -> tuple[Tensor, Tensor | None]:
        """Of a block. Also gives the queries that see no key, whose weights are NaN."""
        scores = _by_head(self.query, self.key.mT, _FLOAT32).mul_(self.scale)
        mask, is_blind = self.mask, None
        if mask is not None:
            if self.is_causal:
                mask = _with_future_hidden(mask, _future(self.query, first, scores.shape[-1]))
            if mask.dtype == torch.bool:
                is_hidden = ~mask
                scores.masked_fill_(is_hidden, -math.inf)
            else:
                is_hidden = mask == -math.inf
                scores.add_(mask)
            is_blind = is_hidden.all(-1, keepdim=True)
        elif self.is_causal:
            last = scores[..., first:]
            last.masked_fill_(_future(self.query, 0, last.shape[-1]), -math.inf)
        return samebits.softmax(scores), is_blind

    def dropped(self, block: "_Blocks", first: int) -> Tensor | None:
        if self.dropout is None:
            return None
        dropped = self.dropout.dropped(block.query, first, self.key.shape[-2])
        return dropped[..., : block.key.shape[-2]]

    def thinned(self, x: Tensor, dropped: Tensor | None) -> Tensor:
        if self.dropout is None or dropped is None:
            return x
        return x.mul(self.dropout.scale).masked_fill_(dropped, 0)

    def result_of(self, first: int) -> Tensor:
        block = self.block(first)
        weights, is_blind = block.weights(first)
        if self.dropout:
            weights = self.thinned(weights, self.dropped(block, first))
        result = _by_head(weights, block.value, block.value.dtype)
        return result if is_blind is None else result.masked_fill_(is_blind, 0)

    def result(self) -> Tensor:
        """It is laid out as the query is, as the results of PyTorch's fused kernels are."""
        query, width = self.query, self.value.shape[-1]
        if query.shape[-2] == 1:
            result = self.result_of(0)
            # Autograd forbids some later writes to a view.
            return result.clone() if result._is_view() else result
        is_alike = width == query.shape[-1] and query.stride(-1) == 1
        out = torch.empty_like(query) if is_alike else query.new_empty(*query.shape[:-1], width)
        for first in range(0, query.shape[-2], BLOCK):
            out[..., first : first + BLOCK, :] = self.result_of(first)
        return out

    def gradients(self, grad: Tensor, wanted: tuple[bool, ...]) -> list[Tensor | None]:
        inputs = self.query, self.key, self.value, self.mask
        totals = of_query, of_key, of_value, of_mask = [
            torch.zeros_like(x, dtype=_FLOAT32) if x is not None and is_wanted else None
            for x, is_wanted in zip(inputs, wanted, strict=True)
        ]
        for first in range(0, self.query.shape[-2], BLOCK):
            block, incoming = self.block(first), grad[..., first : first + BLOCK, :]
            (weights, is_blind), dropped = block.weights(first), self.dropped(block, first)
            if is_blind is not None:
                weights.masked_fill_(is_blind, 0)
            if of_value is not None:
                _add_product(of_value, self.thinned(weights, dropped), incoming)
            of_weights = self.thinned(_by_head(incoming, block.value.mT, _FLOAT32), dropped)
            mean = samebits.vecdot(of_weights, weights, keepdims=True)
            of_scores = of_weights.sub_(mean).mul_(weights)
            if of_query is not None:
                of_query[..., first : first + BLOCK, :] = _by_head(of_scores, block.key, _FLOAT32)
            if of_key is not None:
                _add_product(of_key, of_scores, block.query)
            if of_mask is not None:
                part = _part_of(of_mask, first, of_scores.shape[-1])
                axes = tuple(i for i in range(-part.ndim, 0) if part.shape[i] == 1)
                part.add_(samebits.sum(of_scores, axes, keepdims=True) if axes else of_scores)
        for total in (of_query, of_key):
            if total is not None:
                total.mul_(self.scale)
        return [
            None if x is None or total is None else total.to(x.dtype)
            for x, total in zip(inputs, totals, strict=True)
        ]


def _in_separate_ops(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    scale: float,
    is_causal: bool,
    dropout: _Dropout | None,
) -> Tensor:
    """The same steps for tangents and second derivatives, with all the scores at once."""
    dtype = query.dtype
    query, key, value = (x.to(working_dtype(dtype)) for x in (query, key, value))
    if query.ndim > 2 and query.shape[-3]:
        key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    scores = query @ key.mT * scale
    if is_causal:
        future = _future(query, 0, key.shape[-2])
        mask = ~future if mask is None else _with_future_hidden(mask, future)
    if mask is not None:
        is_bool = mask.dtype == torch.bool
        scores = scores.masked_fill(~mask, -math.inf) if is_bool else scores + mask
        is_blind = (~mask if is_bool else mask == -math.inf).all(-1, keepdim=True)
        weights = scores.masked_fill(is_blind, 0).softmax(-1).masked_fill(is_blind, 0)
    else:
        weights = scores.softmax(-1)
    if dropout:
        dropped = native(dropout.dropped, query, 0, key.shape[-2])
        weights = (weights * dropout.scale).masked_fill(dropped, 0)
    return (weights @ value).to(dtype)


class _Attention(torch.autograd.Function):
    """Saves only its inputs. The backward pass works out each block's weights again."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Any:
        ctx.save_for_backward(*arguments[:4])
        ctx.settings = arguments[4:]
        return native(_Blocks(*arguments).result)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        inputs, wanted = ctx.saved_tensors, ctx.needs_input_grad[:4]
        if torch.is_grad_enabled() or is_transformed() or _is_batched(grads[0]):
            gradients = _differentiable_gradients(inputs, ctx.settings, grads[0], wanted)
        else:
            gradients = native(_Blocks(*inputs, *ctx.settings).gradients, grads[0], wanted)
        return *gradients, None, None, None


_is_batched = torch._C._functorch.is_legacy_batchedtensor


def _differentiable_gradients(
    inputs: Any, settings: Any, grad: Tensor, wanted: tuple[bool, ...]
) -> list[Tensor | None]:
    is_recorded = torch.is_grad_enabled()
    with torch.enable_grad(), without_autocast():
        # Views, since one tensor may be several of the inputs.
        views: Any = [None if x is None else x.view_as(x) for x in inputs]
        result = _in_separate_ops(*views, *settings)
    sources = [x for x, is_wanted in zip(views, wanted, strict=True) if is_wanted]
    found = iter(torch.autograd.grad(result, sources, grad, create_graph=is_recorded))
    return [next(found) if is_wanted else None for is_wanted in wanted]


def _with_one_batch(query: Tensor, key: Tensor, value: Tensor, enable_gqa: bool) -> list[Tensor]:
    """Broadcasts the axes before the heads, and the query's heads."""
    tensors = query, key, value
    require(all(x.ndim >= 2 + enable_gqa for x in tensors))
    if enable_gqa:
        require(all(x.shape[-3] and query.shape[-3] % x.shape[-3] == 0 for x in (key, value)))
    own = 2 + enable_gqa
    try:
        batch = torch.broadcast_shapes(*(x.shape[:-own] for x in tensors))  # type: ignore[no-untyped-call]
    except RuntimeError:
        raise NotServed from None
    return [x.expand(*batch, *x.shape[-own:]) for x in tensors]


def _fitted_mask(mask: Tensor, query: Tensor, keys: int) -> Tensor:
    require(mask.dtype in (torch.bool, _FLOAT32, query.dtype) and mask.device == query.device)
    require(mask.ndim <= query.ndim)
    if mask.ndim < query.ndim:
        mask = mask[(None,) * (query.ndim - mask.ndim)]
    for found, wanted in zip(mask.shape, (*query.shape[:-1], keys), strict=True):
        require(found in (1, wanted))
    return mask


def _new_dropout(chance: float, query: Tensor) -> _Dropout:
    require(0 < chance <= 1)
    if query.is_cuda and torch.cuda.is_current_stream_capturing():
        raise NotServed  # PyTorch's own kernels are then refused.
    return _Dropout(chance, int(torch.empty((), dtype=torch.int64, device="cpu").random_()))


def _decoded(query: Tensor, key: Tensor, value: Tensor, scale: float | None, is_gqa: bool) -> Any:
    """One query a head, which sees all keys: the same steps in the least Python, or None."""
    (batch, heads, count, width), (key_batch, shared, keys, _) = query.shape, key.shape
    fits = batch == key_batch and key.shape == value.shape and batch * shared * keys * width > 0
    if not (count == 1 and fits and (heads == shared or (is_gqa and heads % shared == 0))):
        return None
    try:
        stacked = query.reshape(batch, shared, -1, width)
        scores = samebits.matmul(stacked, key.mT, dtype="float32")
        native(scores.mul_, 1 / math.sqrt(width) if scale is None else scale)
        result = samebits.matmul(samebits.softmax(scores), value, dtype=value.dtype)
    except (ValueError, TypeError):
        return None  # A wrong shape, or a tensor that is not plain memory.
    return aten._unsafe_view.default(result, (batch, heads, 1, width))


@takes_early("scaled_dot_product_attention.default")
def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    dtype = query.dtype
    require(dtype in FLOATS and dtype == key.dtype == value.dtype)
    require(not (query.is_nested or key.is_nested or value.is_nested))
    is_recorded = torch._C._is_tracing() or wants_gradient(query, key, value, mask)
    # make_fx would take the results of the library's calls for constants.
    is_captured = torch._C._len_torch_dispatch_stack() > 0 and get_proxy_mode() is not None
    is_simple = mask is None and not (dropout_p or is_causal or is_recorded or is_captured)
    if is_simple and dtype != torch.float64 and query.ndim == key.ndim == 4:
        result = _decoded(query, key, value, scale, enable_gqa)
        if result is not None:
            return result
    require(query.device == key.device == value.device)
    q, k, v = tuple(query.shape), tuple(key.shape), tuple(value.shape)
    is_usual = len(q) == len(k) == len(v) > 2 and q[:-3] == k[:-3] and k[:-2] == v[:-2]
    if not (is_usual and (q[-3] == k[-3] or (enable_gqa and k[-3] and q[-3] % k[-3] == 0))):
        query, key, value = _with_one_batch(query, key, value, enable_gqa)
    require(q[-1] == k[-1] and k[-2] == v[-2])
    if mask is not None:
        mask = _fitted_mask(mask, query, k[-2])
    if scale is None:
        scale = 1 / math.sqrt(q[-1] or 1)
    dropout = _new_dropout(dropout_p, query) if dropout_p else None
    arguments = query, key, value, mask, scale, is_causal, dropout
    is_dense = is_plain(query) and is_plain(key) and is_plain(value) and not query.is_meta
    if dtype == torch.float64 or 0 in q + k + v or not is_dense or is_transformed() or is_captured:
        return _in_separate_ops(*arguments)
    if is_recorded:
        return _Attention.apply(*arguments)
    return native(_Blocks(*arguments).result)
