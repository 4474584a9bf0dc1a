"""Leaves strict() for a call whose result does not depend on how PyTorch's own kernels round."""

import functools
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def outside_strict(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """strict() would refuse the engine's all-reduce, though only integers go through it."""

    @functools.wraps(function)
    def call(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        if strict := sys.modules.get("samebits.torch._strict.register"):
            result: _Result = strict.native(functools.partial(function, *arguments, **options))
            return result
        return function(*arguments, **options)

    return call
