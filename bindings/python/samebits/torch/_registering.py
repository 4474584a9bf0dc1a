"""Adds one op to torch.ops.samebits: its schema, kernel, fake kernel and gradient."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey
from torch.autograd import forward_ad

from ._cache_tag import tag_caches

_LIBRARY = torch.library.Library("samebits", "DEF")  # type: ignore[no-untyped-call]


def _on_values(kernel: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    """Autograd stands above a kernel, and has seen to gradients and tangents."""
    may_be_dual = forward_ad._current_level >= 0
    for name, value in arguments.items():
        if isinstance(value, Tensor) and (may_be_dual or value.requires_grad):
            arguments[name] = value.detach()
    if not may_be_dual:
        return kernel(**arguments)
    # The package's check for a tangent makes a view.
    with torch._C._SetExcludeDispatchKeyGuard(DispatchKey.ADInplaceOrView, False):
        return kernel(**arguments)


def _refuse_tangents(op: str, autograd: Any, keys: Any, *args: Any, **kwargs: Any) -> Any:
    """torch.library's autograd would drop a tangent, which torch.func then takes for zero."""
    if forward_ad._current_level >= 0 and any(
        isinstance(each, Tensor) and forward_ad.unpack_dual(each).tangent is not None  # type: ignore[no-untyped-call]
        for each in args
    ):
        raise ValueError(
            f"{op}: an input is a dual tensor, and torch.ops.samebits computes no tangent; "
            "wanted PyTorch's own function under samebits.torch.override()"
        )
    return autograd.call_boxed(keys, *args, **kwargs)


def register(
    schema: str,
    devices: list[str],
    kernel: Callable[..., Any],
    fake: Callable[..., Any],
    save: Callable[[Any, dict[str, Any], Any], None],
    backward: Callable[..., Any],
) -> None:
    """The kernels get every argument by name.

    `save` gets autograd's context, those same arguments and the op's output.
    """
    _LIBRARY.define(schema, tags=(torch.Tag.pt2_compliant_tag,))  # type: ignore[no-untyped-call]
    full_name = schema.partition("(")[0]
    name, _, overload = full_name.partition(".")
    op = getattr(getattr(torch.ops.samebits, name), overload or "default")
    defaults = {each.name: each.default_value for each in op._schema.arguments}

    def by_name(*args: Any, **kwargs: Any) -> dict[str, Any]:
        """The dispatcher leaves out arguments that have their default."""
        return defaults | dict(zip(defaults, args, strict=False)) | kwargs

    def on_values(*args: Any, **kwargs: Any) -> Any:
        return _on_values(kernel, by_name(*args, **kwargs))

    def while_tracing(*args: Any, **kwargs: Any) -> Any:
        """A compiler runs the fake kernel on its own thread, before it looks in its caches."""
        tag_caches()
        return fake(**by_name(*args, **kwargs))

    def setup_context(ctx: Any, inputs: Any, output: Any, keyword_only_inputs: Any = None) -> None:
        save(ctx, by_name(*inputs, **(keyword_only_inputs or {})), output)

    torch.library.register_kernel(op, devices, on_values, lib=_LIBRARY)
    torch.library.register_fake(op, while_tracing, lib=_LIBRARY)
    torch.library.register_autograd(op, backward, setup_context=setup_context, lib=_LIBRARY)
    for key in ("AutogradCPU", "AutogradCUDA"):
        checked = functools.partial(_refuse_tangents, name, torch.library.get_kernel(op, key))
        _LIBRARY.impl(full_name, checked, key, with_keyset=True)  # type: ignore[no-untyped-call]
