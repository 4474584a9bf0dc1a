"""Carries override() into torch.compile, which turns dispatch modes off while it traces.

A back end traces the forward and backward passes through a table of decompositions. PyTorch has no
hook for adding to that table, so the first override() wraps the function that receives it. On a
thread that is outside override(), the wrapper changes nothing.
"""

import contextlib
import functools
import importlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ._cache_tag import tag_caches
from ._serving import REPLACEMENTS, serve


class _Thread(threading.local):
    overrides = 0


_thread = _Thread()


def is_overriding() -> bool:
    """Whether this thread is inside override(), even if its modes are off."""
    return _thread.overrides > 0


def _decompose(op: Any, theirs: Callable[..., Any] | None, *args: Any, **kwargs: Any) -> Any:
    result = serve(REPLACEMENTS[op], args, kwargs)
    return theirs(*args, **kwargs) if result is NotImplemented and theirs else result


@functools.cache
def _wrap_tracer() -> None:
    # Not Inductor's own table: its patterns are traced with that, and would then match our ops.
    backends: Any = importlib.import_module("torch._dynamo.backends.common")
    trace = backends.aot_module_simplified

    @functools.wraps(trace)
    def trace_with_replacements(*args: Any, **kwargs: Any) -> Any:
        if is_overriding():
            theirs = dict(kwargs.get("decompositions") or {})
            kwargs["decompositions"] = theirs | {
                op: functools.partial(_decompose, op, theirs.get(op))
                for op in REPLACEMENTS
                if not op._schema.is_mutable
            }
        return trace(*args, **kwargs)

    backends.aot_module_simplified = trace_with_replacements


@contextlib.contextmanager
def overriding() -> Iterator[None]:
    _wrap_tracer()
    tag_caches()
    # The caches on disk know a graph by its code before decomposition, which we do not change.
    config: Any = torch.compiler.config
    tag = "samebits override;"
    with config.patch(cache_key_tag=tag + config.cache_key_tag.removeprefix(tag)):
        _thread.overrides += 1
        try:
            yield
        finally:
            _thread.overrides -= 1
