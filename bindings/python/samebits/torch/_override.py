"""override(): the two modes that bring PyTorch's calls to their replacements."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack

from . import _compiling, _layers, _losses, _recording, _reductions  # noqa: F401 (for REPLACEMENTS)
from ._serving import (
    REPLACEMENTS,
    NotServed,
    aten,
    is_plain,
    is_served,
    is_transformed,
    serve,
    tensors_in,
)
from ._strict.register import EARLY_KEY, is_strict
from ._writing import writing_forms

REPLACEMENTS.update(writing_forms())

_NUMPY_KEYWORDS = {"axis": "dim", "keepdims": "keepdim", "x": "input", "a": "input", "x1": "input"}
# A dispatch mode runs with these off, but composite ops count on them.
_COMPOSITE_KEYS = (
    DispatchKey.ADInplaceOrView,
    DispatchKey.Conjugate,
    DispatchKey.Negative,
    DispatchKey.ZeroTensor,
)


@functools.cache
def _is_composite(op: Any) -> bool:
    """Whether `op` only calls other ops, and neither views nor changes an input.

    Autograd takes these apart before we see them, except in inference mode.
    """
    name = op.name()
    if not isinstance(op, torch._ops.OpOverload) or not torch._C._dispatch_has_kernel(name):
        return False
    has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, name)
    if not has_kernel("CompositeImplicitAutograd"):
        return False
    if op is aten._fused_rms_norm.default:  # Its CUDA kernel hides a mean.
        return True
    aliases = any(each.alias_info and not each.is_out for each in op._schema.arguments)
    return not aliases and not any(map(has_kernel, ["CPU", "CUDA", "CompositeExplicitAutograd"]))


class _Kernels(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """Stands below autograd, which keeps its own formulas and takes this mode to its threads."""

    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if is_strict():  # It serves all that override() does, so its steps are the ones taken.
            with torch._C._SetExcludeDispatchKeyGuard(EARLY_KEY, False):
                return op(*args, **kwargs)
        if op in REPLACEMENTS and all(map(is_plain, tensors_in(args, kwargs))):
            result = serve(REPLACEMENTS[op], args, kwargs)
            if result is not NotImplemented:
                return result
        if _is_composite(op) and all(
            is_plain(each) and is_served(each) for each in tensors_in(args, kwargs)
        ):
            return self._take_apart(op, args, kwargs)
        return op(*args, **kwargs)

    def _take_apart(self, op: Any, args: Any, kwargs: Any) -> Any:
        with contextlib.ExitStack() as stack:
            for key in _COMPOSITE_KEYS:
                stack.enter_context(torch._C._SetExcludeDispatchKeyGuard(key, False))
            stack.enter_context(self)
            return op._op_dk(DispatchKey.CompositeImplicitAutograd, *args, **kwargs)


def _nanmean(args: Any, kwargs: dict[str, Any]) -> Any:
    """ATen divides a rounded nansum by a count, so nanmean must be caught before it gets there."""
    options = {_NUMPY_KEYWORDS.get(name, name): value for name, value in kwargs.items()}
    x = args[0] if args else options["input"]
    if is_transformed() or options.pop("out", None) is not None:
        return NotImplemented
    if type(x) not in (Tensor, torch.nn.Parameter) or not is_served(x):
        return NotImplemented
    try:
        return _reductions.nanmean(*args, **options)
    except NotServed:
        return NotImplemented


class _Functions(TorchFunctionMode):
    """Dynamo traces and guards this mode, so code compiled outside it is never run inside.

    Its presence also keeps nn.MultiheadAttention and the transformer layers off their fused path.
    """

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function is torch.nanmean or function is Tensor.nanmean:
            result = _nanmean(args, kwargs)
            if result is not NotImplemented:
                return result
        return function(*args, **kwargs)


@functools.cache
def _wrap_engine() -> None:
    """Keeps _Functions on in a backward pass, where a checkpoint runs forward code again.

    A function mode is off during each call that it handles, and backward() is one.
    """
    autograd: Any = torch.autograd
    run = autograd._engine_run_backward

    @functools.wraps(run)
    def run_with_functions(*args: Any, **kwargs: Any) -> Any:
        blocks = sum(isinstance(mode, _Kernels) for mode in _get_current_dispatch_mode_stack())
        modes = _get_current_function_mode_stack()  # type: ignore[no-untyped-call]
        with contextlib.ExitStack() as stack:
            for _ in range(blocks - sum(isinstance(mode, _Functions) for mode in modes)):
                stack.enter_context(_Functions())
            return run(*args, **kwargs)

    autograd._engine_run_backward = run_with_functions


def _is_inside() -> bool:
    """Autograd's threads have only the mode, and a thread that is compiling has only the count."""
    return not is_strict() and (
        _compiling.is_overriding()
        or any(isinstance(mode, _Kernels) for mode in _get_current_dispatch_mode_stack())
    )


@contextlib.contextmanager
def override() -> Iterator[None]:
    """Gives samebits the reductions that this thread asks of PyTorch. Also a decorator.

    That includes those inside softmax, the norm layers and the losses, and those of a backward pass
    or a compiled function that is called inside the block. Defaults, result types and errors stay
    PyTorch's, and so does any call that samebits cannot serve.
    """
    _wrap_engine()
    _recording.wrap_autograd(_is_inside)
    with _compiling.overriding(), _Functions(), _Kernels():  # type: ignore[no-untyped-call]
        yield
