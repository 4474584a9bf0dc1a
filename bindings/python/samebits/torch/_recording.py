"""What autograd records under override(), where PyTorch's own formula would lose a gradient.

Those formulas read a rounded result, or compare tensors that a compiler computes again. A dispatch
mode stands too low to change them, and a function mode too high to see the ops inside normalize or
cross_entropy. So the first override() wraps these ops' autograd kernels. On a thread that is
outside override(), the wrappers change nothing.
"""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey
from torch._subclasses.functional_tensor import FunctionalTensor

from ._ops import ops
from ._power_norm import PowerNorm
from ._reductions import vector_norm
from ._serving import REPLACEMENTS, aten, is_plain, is_transformed, require, serve, tensors_in
from ._shapes import working_dtype
from ._steps import stored

_LIBRARY = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]

# A recorder takes the op, its own autograd kernel and its arguments. It may raise NotServed.
_Call = Callable[..., Any]


def _ours(op: Any, theirs: _Call, *args: Any, **kwargs: Any) -> Any:
    """The replacement runs above autograd, and so has the gradients of torch.ops.samebits."""
    return REPLACEMENTS[op](*args, **kwargs)


def _wide(x: Any) -> Any:
    return x.to(working_dtype(x.dtype)) if isinstance(x, Tensor) else x


def _narrowed(result: Tensor, dtype: torch.dtype) -> Any:
    """The bits of the normalisation in that type. A clip without bounds gives NaN our pattern."""
    return ops.clip.default(result.to(dtype))


def _extreme(op: Any, theirs: _Call, x: Tensor, *args: Any, **kwargs: Any) -> Any:
    """PyTorch's formula, for its rule about NaN. It counts ties in the input's type."""
    results = theirs(_wide(stored(x)), *args, **kwargs)
    if isinstance(results, Tensor):
        return results.to(x.dtype)
    return tuple(each.to(x.dtype) for each in results)


def _norm(
    op: Any, theirs: _Call, x: Tensor, order: float | None = 2, *args: Any, **kwargs: Any
) -> Any:
    require(order != 0)
    if order == -math.inf and kwargs.get("dtype") is None:
        return _extreme(op, theirs, x, order, *args, **kwargs)
    return vector_norm(x, order, *args, of_other_order=PowerNorm.apply, **kwargs)


def _each_norm(
    op: Any, theirs: _Call, tensors: list[Tensor], order: float = 2, dtype: Any = None
) -> Any:
    return [aten.linalg_vector_norm(each, order, dtype=dtype) for each in tensors]


def _softmax(op: Any, theirs: _Call, x: Tensor, dim: int, half_to_float: bool) -> Any:
    """The gradient is made from the result, so that is kept in float32."""
    require(x.dtype.itemsize == 2 and not half_to_float)
    return _narrowed(theirs(_wide(x), dim, False), x.dtype)


def _safe_softmax(
    op: Any, theirs: _Call, x: Tensor, dim: int, dtype: torch.dtype | None = None
) -> Any:
    dtype = dtype or x.dtype
    require(dtype in (torch.float16, torch.bfloat16))
    return _narrowed(theirs(_wide(x.to(dtype)), dim), dtype)


def _norm_layer(op: Any, theirs: _Call, x: Tensor, *args: Any) -> Any:
    """The gradient is made from the mean and deviation, which may be saved in the input's type."""
    require(x.dtype.itemsize == 2 and all(each.dtype == x.dtype for each in tensors_in(args, {})))
    require(x.is_cpu or op is aten.native_group_norm.default)
    result, *statistics = theirs(*map(_wide, (x, *args)))
    return _narrowed(result, x.dtype), *(each.to(x.dtype) for each in statistics)


def _elementwise(op: Any, theirs: _Call, x: Tensor, *operands: Any) -> Any:
    """PyTorch's formula, for its rule about ties."""
    others = [stored(each) if isinstance(each, Tensor) else each for each in operands]
    return theirs(x.copy_(stored(x.clone())) if op._schema.is_mutable else stored(x), *others)


_RECORDERS: list[tuple[_Call, list[Any]]] = [
    (_ours, [aten.logsumexp.default, aten.prod.default, aten.prod.dim_int]),
    (_ours, [aten.amax.default, aten.amin.default]),
    (_ours, [each.correction for each in (aten.var, aten.std, aten.var_mean, aten.std_mean)]),
    (_ours, [aten.nll_loss_forward.default, aten.nll_loss2d_forward.default]),
    (_extreme, [aten.max.default, aten.min.default, aten.aminmax.default]),
    (_norm, [aten.linalg_vector_norm.default, aten.norm.Scalar, aten.norm.ScalarOpt_dim]),
    (_norm, [aten.norm.ScalarOpt_dtype, aten.norm.ScalarOpt_dim_dtype]),
    (_each_norm, [aten._foreach_norm.Scalar]),
    (_ours, [aten.rms_norm.default]),
    (_softmax, [aten._softmax.default, aten._log_softmax.default]),
    (_safe_softmax, [aten._safe_softmax.default]),
    (_norm_layer, [aten.native_layer_norm.default, aten.native_group_norm.default]),
]
# These are right in eager code, so only the dispatcher that compilers trace with gets a wrapper.
_ELEMENTWISE = [
    *(each.default for each in (aten.maximum, aten.minimum, aten.fmax, aten.fmin)),
    *(
        getattr(getattr(aten, name + ending), overload)
        for name in ("clamp", "clamp_min", "clamp_max")
        for ending in ("", "_")
        for overload in ("default", "Tensor")
    ),
]


def _is_recorded(op: Any, tensors: list[Tensor]) -> bool:
    """Autograd takes rms_norm apart even without a gradient, and no mode would then see it."""
    has_gradient = torch.is_grad_enabled() and any(each.requires_grad for each in tensors)
    return (
        (has_gradient or op is aten.rms_norm.default)
        and all(is_plain(each) or type(each) is FunctionalTensor for each in tensors)
        and not is_transformed()
    )


@functools.cache
def wrap_autograd(is_inside: Callable[[], bool]) -> None:
    """`is_inside` tells whether the calling thread is under override()."""

    def record(recorder: _Call, op: Any, theirs: _Call, *args: Any, **kwargs: Any) -> Any:
        if is_inside() and _is_recorded(op, tensors_in(args, kwargs)):
            result = serve(functools.partial(recorder, op, theirs), args, kwargs)
            if result is not NotImplemented:
                return result
        return theirs(*args, **kwargs)

    def with_keys(recorder: _Call, op: Any, old: Any, keys: Any, *args: Any, **kwargs: Any) -> Any:
        return record(recorder, op, functools.partial(old.call_boxed, keys), *args, **kwargs)

    for recorder, overloads in _RECORDERS:
        for op, key in itertools.product(overloads, ("AutogradCPU", "AutogradCUDA")):
            kernel = functools.partial(with_keys, recorder, op, torch.library.get_kernel(op, key))
            _LIBRARY.impl(op, kernel, key, with_keyset=True)  # type: ignore[no-untyped-call]
            op._dispatch_cache.clear()  # A compiler may have looked up the old kernel.
    for op in _ELEMENTWISE:
        theirs = functools.partial(op._op_dk, DispatchKey.Autograd)
        op.py_impl(DispatchKey.Autograd)(functools.partial(record, _elementwise, op, theirs))
