"""Autocast by CUDA's lists, on every device.

An op that is taken early never reaches PyTorch's autocast, so `with_casts` gives it its rule. The
other ops keep PyTorch's rules on a GPU, and on a CPU get new ones where its lists differ.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .register import AFTER_EARLY, EARLY, EARLY_KEY_NAME, aten, has_kernel, is_strict, overloads_of

_C: Any = torch._C
_ON_CPU, _ON_CUDA = _C.DispatchKey.AutocastCPU, _C.DispatchKey.AutocastCUDA
_KEYS = _C.DispatchKeySet(_ON_CPU).add(_ON_CUDA)
_AFTER_AUTOCAST = _C._dispatch_keyset_full_after(_ON_CPU)
is_autocast_on: Callable[[], bool] = _C._is_any_autocast_enabled

_Call = Callable[..., Any]
# Takes the tensors that may be cast, and all the arguments. None leaves them as they are.
_Rule = Callable[[list[Tensor], tuple[Any, ...]], torch.dtype | None]


def _lower(tensors: list[Tensor], _: tuple[Any, ...]) -> torch.dtype:
    return torch.get_autocast_dtype(tensors[0].device.type)


def _float32(_: list[Tensor], arguments: tuple[Any, ...]) -> torch.dtype | None:
    """Unless the caller chose a type, as that of a sum may."""
    return None if any(isinstance(each, torch.dtype) for each in arguments) else torch.float32


def _widest(tensors: list[Tensor], arguments: tuple[Any, ...]) -> torch.dtype:
    lower = _lower(tensors, arguments)
    return lower if all(x.dtype == lower for x in tensors) else torch.float32


def _banned(_tensors: list[Tensor], _: tuple[Any, ...]) -> None:
    raise RuntimeError(
        "binary_cross_entropy is unsafe to autocast, as on CUDA; "
        "wanted binary_cross_entropy_with_logits"
    )


_LISTS: dict[_Rule, str] = {
    _lower: """
        _convolution convolution conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d
        conv_transpose3d prelu addmm addmv addr matmul einsum mm mv linalg_vecdot linear addbmm
        baddbmm bmm chain_matmul linalg_multi_dot lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell
        scaled_dot_product_attention
    """,
    _float32: """
        acos asin cosh erfinv exp expm1 log log10 log2 log1p reciprocal rsqrt sinh tan pow softplus
        layer_norm native_layer_norm rms_norm group_norm frobenius_norm nuclear_norm norm
        cosine_similarity poisson_nll_loss cosine_embedding_loss nll_loss nll_loss2d kl_div l1_loss
        hinge_embedding_loss smooth_l1_loss huber_loss mse_loss margin_ranking_loss soft_margin_loss
        multilabel_margin_loss triplet_margin_loss multi_margin_loss dist pdist cdist renorm
        binary_cross_entropy_with_logits logsumexp upsample_nearest1d upsample_nearest2d
        upsample_nearest3d _upsample_nearest_exact1d _upsample_nearest_exact2d
        _upsample_nearest_exact3d upsample_linear1d upsample_bilinear2d _upsample_bilinear2d_aa
        upsample_trilinear3d upsample_bicubic2d _upsample_bicubic2d_aa prod softmax log_softmax
        cumprod cumsum linalg_vector_norm linalg_matrix_norm sum linalg_matrix_sqrth
    """,
    _widest: """
        addcdiv addcmul atan2 bilinear cross dot vdot grid_sampler index_put tensordot scatter_add
    """,
    _banned: "binary_cross_entropy",
}


@functools.cache
def rules() -> dict[Any, _Rule]:
    """A name stands for the overloads that CUDA lists, since autocast skips out= forms."""
    listed = {
        op: rule
        for rule, names in _LISTS.items()
        for op in overloads_of(*names.split())
        if has_kernel(op, "AutocastCUDA")
    }
    # CUDA's lists have these under the name of cuDNN's kernel.
    recurrent = dict.fromkeys(overloads_of("lstm", "gru", "rnn_tanh", "rnn_relu"), _lower)
    # Not all releases list it.
    return listed | recurrent | {aten.rms_norm.default: _float32}


def _is_eligible(x: Any) -> bool:
    return (
        isinstance(x, Tensor)
        and x.is_floating_point()
        and x.dtype != torch.float64
        and (x.is_cpu or x.is_cuda)
        and torch.is_autocast_enabled(x.device.type)
    )


def _eligible_in(values: Any) -> list[Tensor]:
    lists = (each if isinstance(each, list) else [each] for each in values)
    return [x for each in lists for x in each if _is_eligible(x)]


def _cast(x: Any, dtype: torch.dtype) -> Any:
    if isinstance(x, list):
        return [_cast(each, dtype) for each in x]
    return x.to(dtype) if _is_eligible(x) else x


def without_autocast() -> Any:
    return _C._ExcludeDispatchKeyGuard(_KEYS)


def _following(rule: _Rule, function: _Call) -> _Call:
    """No cast is cached, so a weight that changes is seen at once."""

    def call(*args: Any, **kwargs: Any) -> Any:
        if not is_autocast_on():
            return function(*args, **kwargs)
        tensors = _eligible_in(args)
        if tensors and (dtype := rule(tensors, (*args, *kwargs.values()))):
            args = tuple(_cast(each, dtype) for each in args)
        with without_autocast():
            return function(*args, **kwargs)

    return call


def with_casts(op: Any, function: _Call) -> _Call:
    return _following(rules()[op], function) if op in rules() else function


def in_float32(function: _Call) -> _Call:
    """For steps that stand for an op on the float32 list."""
    return _following(_float32, function)


def in_given_types(function: _Call) -> _Call:
    """For steps that stand for one kernel which is on no list."""
    return _following(lambda *_: None, function)


def _cpu_kernel_of(op: Any) -> _Call:
    """Outside strict() it does what the kernel before it did."""
    theirs = torch.library.get_kernel(op, "AutocastCPU") if has_kernel(op, "AutocastCPU") else None
    ours = with_casts(op, op) if op in rules() else None

    def kernel(keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_inside = is_strict()
        if is_inside and ours:
            return ours(*args, **kwargs)
        if theirs and not is_inside:
            return theirs.call_boxed(keys, *args, **kwargs)
        return op.redispatch(keys & _AFTER_AUTOCAST, *args, **kwargs)

    return kernel


def _early_kernel_of(op: Any) -> _Call:
    """For a product that autocast casts on CUDA and not on the CPU. This casts it on both.

    PyTorch's CUDA rule would cache the cast weights, which changes how their gradients add up. Our
    casts cannot use that cache, so the GPU must do without it too.
    """
    ours = with_casts(op, op)

    def kernel(keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        if is_autocast_on() and _eligible_in(args):
            return ours(*args, **kwargs)
        return op.redispatch(keys & AFTER_EARLY, *args, **kwargs)

    return kernel


def register_autocast(library: Any, ops: list[Any]) -> None:
    """Most of these kernels are under autocast's own key, and cost nothing while it is off."""
    for op in ops:
        rule, is_on_cpu = rules().get(op), has_kernel(op, "AutocastCPU")
        if rule is _lower:
            if not is_on_cpu and op not in EARLY:
                library.impl(op, _early_kernel_of(op), EARLY_KEY_NAME, with_keyset=True)
        elif (rule or is_on_cpu) and not (rule is _float32 and is_on_cpu):
            with warnings.catch_warnings(action="ignore"):  # that a kernel is replaced
                library.impl(op, _cpu_kernel_of(op), "AutocastCPU", with_keyset=True)
