"""The class strict: what a block switches on when it starts, and restores when it ends."""

import contextlib
import ctypes
import importlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, Literal, ParamSpec, Self, TypeVar

import torch

from .dispatch import install
from .refusals import POLICY_NAME, Escape, Policy, StrictError, users_place
from .register import EARLY_KEY, KERNEL_KEY, is_strict

__all__ = ["Escape", "StrictError", "strict"]

_C: Any = torch._C
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# The dispatcher would run these layouts' kernels before ours. A block that raises turns their keys
# off, so that a call on such a tensor reaches us, and is refused.
_OTHER_LAYOUTS = [
    _C._dispatch_key_parse(name) for name in ("Sparse", "SparseCsr", "NestedTensor", "MkldnnCPU")
]


@contextlib.contextmanager
def _foreach_on_cpu(module_name: str) -> Iterator[None]:
    """Makes that module of torch.optim choose for a CPU the steps that it chooses for a GPU.

    By default it updates a GPU's parameters with _foreach_ ops, and a CPU's one by one. For
    Adagrad, NAdam and others, the two ways have different formulas, and so different bits.
    """
    module: Any = importlib.import_module(module_name)
    theirs = module._get_foreach_kernels_supported_devices
    module._get_foreach_kernels_supported_devices = lambda: (
        [*theirs(), "cpu"] if is_strict() else theirs()
    )
    try:
        yield
    finally:
        module._get_foreach_kernels_supported_devices = theirs


class _Switches:
    """PyTorch's switches for the whole process, which stay set while any thread is in a block.

    Compiled code and the fused transformer layers would not reach the dispatcher. With
    deterministic algorithms on, interpolate and others would take other steps on a GPU alone.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blocks = 0
        self._undoing = contextlib.ExitStack()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        mha = torch.backends.mha
        with self._lock:
            if self._blocks == 0:
                self._undoing.enter_context(torch.compiler.set_stance("force_eager"))
                self._undoing.callback(mha.set_fastpath_enabled, mha.get_fastpath_enabled())
                mha.set_fastpath_enabled(False)
                self._undoing.callback(
                    _C._set_deterministic_algorithms,
                    torch.are_deterministic_algorithms_enabled(),
                    warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
                )
                _C._set_deterministic_algorithms(False)
                for name in ("torch.optim.optimizer", "torch.optim.swa_utils"):
                    self._undoing.enter_context(_foreach_on_cpu(name))
            self._blocks += 1
        try:
            yield
        finally:
            with self._lock:
                self._blocks -= 1
                if self._blocks == 0:
                    self._undoing.close()


_switches = _Switches()


def _stash(policy: Policy | None) -> None:
    """Keeps the policy in PyTorch's thread-local storage.

    PyTorch 2.11 releases a reference to the stored object that it never took, which would free the
    object too early. So if storing it did not raise its reference count, this does.
    """
    box = [policy]  # No other thread can change the count of a new object.
    references = sys.getrefcount(box)
    _C._stash_obj_in_tls(POLICY_NAME, box)
    if sys.getrefcount(box) == references:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(box))


@contextlib.contextmanager
def _following(policy: Policy) -> Iterator[None]:
    outer = _C._get_obj_in_tls(POLICY_NAME)[0] if _C._is_key_in_tls(POLICY_NAME) else None
    _stash(policy)
    try:
        yield
    finally:
        _stash(outer)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.blocks: list[contextlib.ExitStack] = []


_thread = _Thread()


class strict:
    """Inside it, each ATen call of this thread has the same bits on every device, or raises.

    Also a decorator. The error is a StrictError, which names the op, your line and the reason. With
    unknown="warn" such a call runs all the same, with a RuntimeWarning, and `escapes` lists it.
    Call backward() inside the block too.
    """

    __module__ = "samebits.torch"

    def __init__(self, *, unknown: Literal["raise", "warn"] = "raise") -> None:
        if unknown not in ("raise", "warn"):
            raise ValueError(f"strict: unknown is {unknown!r}; wanted 'raise' or 'warn'")
        self._warns = unknown == "warn"
        self._escapes: dict[Escape, None] = {}

    @property
    def escapes(self) -> list[Escape]:
        """The calls that were let run, in order, and once for each op, line and reason."""
        return list(self._escapes)

    def __enter__(self) -> Self:
        if not sys.float_info.min / 2:
            raise StrictError(
                "strict: this thread flushes subnormal numbers to zero, and a GPU does not; "
                "wanted torch.set_flush_denormal(False)"
            )
        install()
        with contextlib.ExitStack() as block:
            block.enter_context(_switches.held())
            place = users_place() or ("<unknown>", 0)
            block.enter_context(_following(Policy(self._warns, self._escapes, place)))
            for key in (EARLY_KEY, KERNEL_KEY):
                block.enter_context(_C._IncludeDispatchKeyGuard(key))
            for key in _OTHER_LAYOUTS:
                block.enter_context(_C._SetExcludeDispatchKeyGuard(key, not self._warns))
            _thread.blocks.append(block.pop_all())
        return self

    def __exit__(self, *exception: object) -> None:
        _thread.blocks.pop().close()

    def __call__(self, function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        """A generator's function is inside the block each time that it is resumed."""
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("strict: an async function would run after the block has ended")
        decorate: Any = torch.utils._contextlib.context_decorator
        decorated: Callable[_Arguments, _Result] = decorate(lambda: self, function)
        return decorated
