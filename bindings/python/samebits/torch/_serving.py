"""The register of ATen ops that override() replaces, and the tests of whether it can."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.fx.experimental.symbolic_shapes import guard_or_true

from .._core import MAX_RANK
from ._shapes import Dims, axes_of

aten: Any = torch.ops.aten

# Each takes its op's arguments, and returns what the op would.
REPLACEMENTS: dict[Any, Callable[..., Any]] = {}

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
# The types that both samebits and PyTorch's own reductions take.
DTYPES = (*FLOATS, torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)

_Function = TypeVar("_Function", bound=Callable[..., Any])


class NotServed(Exception):
    """The call is PyTorch's to run, or to refuse in its own words. Nothing has been written."""


def require(condition: object, reason: str = "") -> None:
    """strict() gives the reason to its user, unless PyTorch has an error of its own."""
    if not condition:
        raise NotServed(reason)


def has_elements(x: Tensor) -> bool:
    """True too if the size depends on data, so a replacement must bear an empty tensor then."""
    return guard_or_true(x.numel() > 0)


def replaces(*overloads: Any) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        REPLACEMENTS.update(dict.fromkeys(overloads, function))
        return function

    return register


def is_served(x: Tensor) -> bool:
    is_dense = x.layout == torch.strided and not x.is_nested
    return (
        is_dense and x.ndim <= MAX_RANK and x.dtype in DTYPES and x.device.type in ("cpu", "cuda")
    )


def is_plain(x: Tensor) -> bool:
    return type(x).__torch_dispatch__ is Tensor.__torch_dispatch__


def is_transformed() -> bool:
    """Inside torch.func or forward-mode autograd, which cannot differentiate a torch.library op."""
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


def served_axes(x: Tensor, dim: Dims) -> list[int]:
    """To most ATen ops, an empty list means every axis."""
    try:
        return axes_of("", x, None if isinstance(dim, list | tuple) and not dim else dim)
    except (IndexError, ValueError):
        raise NotServed from None


def tensors_in(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Tensor]:
    lists = (
        each if isinstance(each, list | tuple) else [each] for each in (*args, *kwargs.values())
    )
    return [each for values in lists for each in values if isinstance(each, Tensor)]


def serve(replacement: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Our result for a call of an ATen op, or NotImplemented."""
    tensors = tensors_in(args, kwargs)
    # Rank 0 may be a number on the CPU, beside a GPU's tensor.
    devices = {each.device for each in tensors if each.ndim or not each.is_cpu}
    if len(devices) > 1 or not all(map(is_served, tensors)):
        return NotImplemented
    try:
        return replacement(*args, **kwargs)
    except NotServed:
        return NotImplemented
