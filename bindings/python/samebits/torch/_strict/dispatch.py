"""Brings the calls inside strict() to their replacements, through PyTorch's dispatcher.

Each op gets an entry under two dispatch keys, which strict() turns on for its thread. For an op
that needs nothing from us the entry says to fall through, which takes no time and no Python.
Outside strict() the keys are off, and the entries are never looked at.
"""

import functools
import importlib
import pkgutil
import threading
from collections.abc import Callable
from typing import Any

import torch

from . import subjects
from .autocast import is_autocast_on, register_autocast, with_casts
from .refusals import UNKNOWN, StrictError, refuse, try_on_copies
from .register import (
    AFTER_EARLY,
    EARLY,
    EARLY_KEY_NAME,
    KERNEL_KEY_NAME,
    LEFT,
    MOVING_COLLECTIVES,
    OUR_KEYS,
    SERVED,
    NotServed,
    Service,
    has_kernel,
    native,
)
from .writing import overlap_test, writing_forms

_C: Any = torch._C
_Library: Any = torch.library.Library
_FALL_THROUGH = torch.library.fallthrough_kernel


def _key_set(*names: str) -> Any:
    """Of those that this release of PyTorch has."""
    keys = [_C.DispatchKeySet(key) for name in names if (key := _C._parse_dispatch_key(name))]
    return functools.reduce(lambda a, b: a | b, keys)


# Autocast and autograd have already seen a call that reaches its kernel, so a replacement's own
# calls skip them.
_ABOVE_KERNELS = _key_set(
    "AutocastCPU", "AutocastCUDA", "AutogradFunctionality", "AutogradOther", "ADInplaceOrView"
)
_libraries: list[Any] = []  # An entry lasts as long as its library.
_installing = threading.Lock()


def _kernel_of(op: Any, service: Service) -> Callable[..., Any]:
    replacement, unless, theirs = service.replacement, service.unless, op._op
    excluding, set_grad_enabled = _C._ExcludeDispatchKeyGuard, _C._set_grad_enabled
    is_grad_enabled, without_overrides = torch.is_grad_enabled, _C.DisableTorchFunction
    overlaps = overlap_test(op)

    def kernel(*args: Any, **kwargs: Any) -> Any:
        if unless and unless(*args, **kwargs):
            with excluding(OUR_KEYS):
                return theirs(*args, **kwargs)
        if overlaps and overlaps(args, kwargs):
            try_on_copies(op, args, kwargs)
        was_grad_enabled = is_grad_enabled()
        with excluding(_ABOVE_KERNELS), without_overrides():
            set_grad_enabled(False)
            try:
                return replacement(*args, **kwargs)
            except (StrictError, torch.OutOfMemoryError):
                raise
            except (NotServed, ValueError, TypeError, IndexError, RuntimeError) as error:
                reason = str(error) or "samebits cannot serve these arguments"
            finally:
                set_grad_enabled(was_grad_enabled)
        return refuse(op, reason, args, kwargs)

    return kernel


def _early_kernel_of(op: Any, replacement: Callable[..., Any]) -> Callable[..., Any]:
    casting = with_casts(op, replacement)

    def kernel(keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return (casting if is_autocast_on() else replacement)(*args, **kwargs)
        except NotServed:
            pass
        return op.redispatch(keys & AFTER_EARLY, *args, **kwargs)

    return kernel


def _refuse_unknown(op: Any, /, *args: Any, **kwargs: Any) -> Any:
    return refuse(op, UNKNOWN, args, kwargs)


def _ops_in(namespace: str) -> list[Any]:
    prefix = f"{namespace}::"
    names = [
        name.removeprefix(prefix)
        for name in _C._dispatch_get_all_op_names()
        if name.startswith(prefix)
    ]
    space = getattr(torch.ops, namespace)
    parts = [name.partition(".") for name in names]
    return [getattr(getattr(space, base), overload or "default") for base, _, overload in parts]


def _kernel_entries() -> dict[Any, Any]:
    """The entry of each ATen op under the kernel key.

    A fallback would not do: an op that has one kernel for all devices would run that instead.
    """
    services = writing_forms() | SERVED
    entries = {}
    for op in _ops_in("aten"):
        if has_kernel(op, "CompositeImplicitAutograd") and not (
            op in services and has_kernel(op, "CPU")
        ):
            continue  # It only calls other ops, which is also what it does under this key.
        if op in services:
            entries[op] = _kernel_of(op, services[op])
        elif not (op in LEFT or op.is_view or torch.Tag.inplace_view in op.tags):
            entries[op] = functools.partial(_refuse_unknown, op)
        elif not has_kernel(op, "BackendSelect"):
            entries[op] = _FALL_THROUGH
        elif not has_kernel(op, "CompositeExplicitAutograd"):
            # BackendSelect calls the next key's entry, even one that says to fall through.
            entries[op] = functools.partial(native, op)
    return entries


def _register() -> None:
    for subject in pkgutil.iter_modules(subjects.__path__):
        importlib.import_module(f"{subjects.__name__}.{subject.name}")
    _libraries.extend(_Library(name, "IMPL") for name in ("_", "aten", "prims", "c10d", "samebits"))
    others, aten, prims, c10d, ours = _libraries
    others.fallback(_FALL_THROUGH, EARLY_KEY_NAME)
    others.fallback(_refuse_unknown, KERNEL_KEY_NAME)
    for op in _ops_in("samebits"):
        ours.impl(op, _FALL_THROUGH, KERNEL_KEY_NAME)
    for op in _ops_in("c10d"):
        if op.name().removeprefix("c10d::") in MOVING_COLLECTIVES:
            c10d.impl(op, _FALL_THROUGH, KERNEL_KEY_NAME)
    for op in _ops_in("prims"):
        # Meta tensors get their shapes through these. On real ones, they only call ATen's ops.
        if has_kernel(op, "CompositeExplicitAutograd") and not has_kernel(op, "BackendSelect"):
            prims.impl(op, _FALL_THROUGH, KERNEL_KEY_NAME)
    for op, entry in _kernel_entries().items():
        aten.impl(op, entry, KERNEL_KEY_NAME)
    for op, replacement in EARLY.items():
        aten.impl(op, _early_kernel_of(op, replacement), EARLY_KEY_NAME, with_keyset=True)
    register_autocast(aten, _ops_in("aten"))


def install() -> None:
    """Registers all the entries, once. If that is interrupted, the next block starts it again."""
    with _installing:
        if _libraries:
            return
        try:
            _register()
        except BaseException:
            while _libraries:
                _libraries.pop()._destroy()
            raise
