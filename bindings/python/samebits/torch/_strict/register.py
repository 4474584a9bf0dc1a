"""What strict() does with each ATen op. An op that is in none of these registers is refused.

A replacement runs under strict() itself, so every PyTorch call that it makes has the same bits on
every device too. It must only not choose its steps by the device, or by anything that depends on
one, such as strides. `native` is the one way out, and needs a reason why the result is the same.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

import torch

from .._serving import NotServed, aten, require

__all__ = ["NotServed", "aten", "leaves", "native", "require", "serves", "takes_early"]

_C: Any = torch._C
# Two dispatch keys that PyTorch has and does not use. One stands above torch.func, autocast and
# autograd, and the other just above the kernels of dense tensors.
EARLY_KEY_NAME, KERNEL_KEY_NAME = "TESTING_ONLY_GenericMode", "CustomRNGKeyId"
EARLY_KEY, KERNEL_KEY = map(_C._dispatch_key_parse, (EARLY_KEY_NAME, KERNEL_KEY_NAME))
OUR_KEYS = _C.DispatchKeySet(EARLY_KEY) | _C.DispatchKeySet(KERNEL_KEY)
AFTER_EARLY = _C._dispatch_keyset_full_after(EARLY_KEY)

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclasses.dataclass(frozen=True)
class Service:
    replacement: Callable[..., Any]
    unless: Callable[..., bool] | None = None


SERVED: dict[Any, Service] = {}
EARLY: dict[Any, Callable[..., Any]] = {}
LEFT: set[Any] = set()
MOVING_COLLECTIVES: set[str] = set()  # These ops of c10d are left too.


def overloads_of(*names: str) -> list[Any]:
    """The ATen ops with these names: "add" stands for all its overloads, and "add.Tensor" for one.

    Those that this release of PyTorch lacks are left out.
    """
    found = []
    for name in names:
        base, _, overload = name.partition(".")
        packet = getattr(aten, base, None)
        found += [
            getattr(packet, each)
            for each in (packet.overloads() if packet else ())
            if overload in ("", each)
        ]
    return [op for op in found if _C._dispatch_has_kernel(op.name())]


def has_kernel(op: Any, key: str) -> bool:
    return bool(_C._dispatch_has_kernel_for_dispatch_key(op.name(), key))


def leaves(*names: str) -> None:
    """PyTorch runs these without a call to Python. Any ATen calls that they make are still ours."""
    LEFT.update(overloads_of(*names))


def serves(
    *names: str, unless: Callable[..., bool] | None = None
) -> Callable[[_Function], _Function]:
    """Replaces the kernels of ops that return new tensors, and so of their out= and in-place forms.

    A name may also be that of such a form, which then gets this replacement. A replacement takes
    the op's arguments, but for trailing ones that have their defaults, and runs below autograd. It
    raises NotServed, with the reason, for a call that PyTorch would refuse or that it cannot serve.
    If `unless` is true of the arguments, PyTorch's kernel runs instead.
    """

    def register(function: _Function) -> _Function:
        SERVED.update(dict.fromkeys(overloads_of(*names), Service(function, unless)))
        return function

    return register


def takes_early(*names: str) -> Callable[[_Function], _Function]:
    """Replaces ops before autocast and autograd see them, and before PyTorch takes them apart.

    Autograd records what the replacement calls. If that raises NotServed, PyTorch takes the op
    apart after all, and the parts are served or refused. Under autocast, an op on CUDA's lists gets
    arguments that are already cast.
    """

    def register(function: _Function) -> _Function:
        EARLY.update(dict.fromkeys(overloads_of(*names), function))
        return function

    return register


def is_strict() -> bool:
    """Whether this thread is inside strict()."""
    return bool(_C._dispatch_tls_is_dispatch_key_included(KERNEL_KEY))


def native(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls it as if outside strict()."""
    with _C._ExcludeDispatchKeyGuard(OUR_KEYS):
        return function(*args, **kwargs)
