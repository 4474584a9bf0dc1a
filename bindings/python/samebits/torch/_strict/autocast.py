"""Autocast's rules for ops that are taken early, and so before autocast sees them.

Each rule is a decorator, to go below `takes_early`. Give an op the rule that CUDA's lists give it,
and it has that rule on every device. No cast is cached, so a weight that changes is seen at once.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_C: Any = torch._C
AUTOCAST_KEYS = _C.DispatchKeySet(_C.DispatchKey.AutocastCPU).add(_C.DispatchKey.AutocastCUDA)
is_autocast_on: Callable[[], bool] = _C._is_any_autocast_enabled

_Call = Callable[..., Any]


def is_eligible(x: Any) -> bool:
    """Whether autocast may change its type."""
    return (
        isinstance(x, Tensor)
        and x.is_floating_point()
        and x.dtype != torch.float64
        and (x.is_cpu or x.is_cuda)
        and torch.is_autocast_enabled(x.device.type)
    )


def cast(x: Any, dtype: torch.dtype | None) -> Any:
    """Any argument of an op. None stands for the type that the user gave to autocast."""
    if isinstance(x, list | tuple):
        return [cast(each, dtype) for each in x]
    return x.to(dtype or torch.get_autocast_dtype(x.device.type)) if is_eligible(x) else x


def _casting(dtype: torch.dtype | None, function: _Call) -> _Call:
    @functools.wraps(function)
    def with_casts(*args: Any, **kwargs: Any) -> Any:
        if not is_autocast_on():
            return function(*args, **kwargs)
        arguments = cast(args, dtype)
        with _C._ExcludeDispatchKeyGuard(AUTOCAST_KEYS):
            return function(*arguments, **kwargs)

    return with_casts


def in_lower_precision(function: _Call) -> _Call:
    """The rule of the products."""
    return _casting(None, function)


def in_float32(function: _Call) -> _Call:
    """The rule of layer_norm, group_norm, the losses and interpolation."""
    return _casting(torch.float32, function)


def in_given_types(function: _Call) -> _Call:
    """For an op on none of CUDA's lists: autocast does not reach the steps either."""

    @functools.wraps(function)
    def without_casts(*args: Any, **kwargs: Any) -> Any:
        if not is_autocast_on():
            return function(*args, **kwargs)
        with _C._ExcludeDispatchKeyGuard(AUTOCAST_KEYS):
            return function(*args, **kwargs)

    return without_casts
