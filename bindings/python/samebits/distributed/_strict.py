"""Leaves strict() for a call whose result does not depend on how PyTorch's own kernels round."""

import sys
from collections.abc import Callable
from typing import Any


def outside_strict(function: Callable[..., Any], *arguments: Any) -> Any:
    """strict() would refuse the engine's all-reduce, though only integers go through it."""
    if strict := sys.modules.get("samebits.torch._strict.register"):
        return strict.native(function, *arguments)
    return function(*arguments)
