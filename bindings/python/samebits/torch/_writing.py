"""The out= and in-place forms of the replaced ops: the new tensor's values, copied in."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ._serving import REPLACEMENTS, aten, require, tensors_in


def repeats_an_element(x: Tensor) -> bool:
    return any(n > 1 and stride == 0 for n, stride in zip(x.shape, x.stride(), strict=True))


def _share_storage(targets: list[Tensor], inputs: list[Tensor]) -> bool:
    pairs = (*itertools.combinations(targets, 2), *itertools.product(targets, inputs))
    return any(itertools.starmap(torch._C._is_alias_of, pairs))  # type: ignore[attr-defined]


def _write(targets: list[Tensor], results: Any, theirs: Callable[[], Any] | None) -> Any:
    """Each op has its own rules for unusual targets. `theirs` runs first, to raise their errors."""
    pairs = list(zip(targets, results if isinstance(results, tuple) else [results], strict=True))
    for target, result in pairs:
        require(target.dtype == result.dtype and target.device == result.device)
        require(target.shape == result.shape or target.numel() == 0)
        require(not repeats_an_element(target))
    if theirs:
        theirs()
    written = tuple(target.resize_(result.shape).copy_(result) for target, result in pairs)
    return written if isinstance(results, tuple) else written[0]


def _into_out(op: Any, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    theirs = functools.partial(op, *args, **kwargs)
    targets = [kwargs.pop(each.name) for each in op._schema.arguments if each.is_out]
    is_unusual = _share_storage(targets, tensors_in(args, kwargs)) or not all(
        each.is_contiguous() for each in targets
    )
    return _write(targets, function(*args, **kwargs), theirs if is_unusual else None)


def _in_place(op: Any, function: Callable[..., Any], x: Tensor, *args: Any, **kwargs: Any) -> Any:
    theirs = functools.partial(op, x, *args, **kwargs)
    result = function(x, *args, **kwargs)
    require(result.shape == x.shape)
    return _write([x], result, theirs if _share_storage([x], tensors_in(args, kwargs)) else None)


def _inputs(op: Any) -> list[tuple[str, str]]:
    return [(each.name, str(each.type)) for each in op._schema.arguments if not each.is_out]


def twins(op: Any, packet: Any) -> list[Any]:
    """The overloads in `packet` that take the inputs of `op`, and write to tensors."""
    overloads = [getattr(packet, name) for name in packet.overloads()]
    return [
        each
        for each in overloads
        if each._schema.is_mutable and each._schema.returns and _inputs(each) == _inputs(op)
    ]


def writing_forms() -> dict[Any, Callable[..., Any]]:
    forms: dict[Any, Callable[..., Any]] = {}
    for op, function in REPLACEMENTS.items():
        packet = op.overloadpacket
        if "backward" in packet.__name__:  # Autograd calls none with out=.
            continue
        for twin in twins(op, packet):
            forms[twin] = functools.partial(_into_out, twin, function)
        if in_place := getattr(aten, f"{packet.__name__}_", None):
            for twin in twins(op, in_place):
                forms[twin] = functools.partial(_in_place, twin, function)
    return forms
