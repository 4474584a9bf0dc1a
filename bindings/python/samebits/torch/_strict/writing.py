"""The out= and in-place forms of the served ops: the new tensors' values, copied in."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._writing import repeats_an_element, twins
from .refusals import byte_span
from .register import SERVED, Service, aten, native, require

_C: Any = torch._C


def _write(targets: list[Tensor], results: Any, may_resize: bool, may_cast: bool) -> Any:
    pairs = list(zip(targets, results if isinstance(results, tuple) else [results], strict=True))
    if len(targets) > 1:
        places = [target.data_ptr() for target in targets if target.data_ptr()]
        require(len(set(places)) == len(places), "two outputs share their memory")
    for target, result in pairs:
        fits = torch.can_cast(result.dtype, target.dtype) and may_cast
        require(target.dtype == result.dtype or fits, "the output has another type")
        require(target.device == result.device, "the output is on another device")
        require(target.shape == result.shape or may_resize, "the output has another shape")
        require(not repeats_an_element(target), "the output repeats an element")
    for target, result in pairs:
        if target.shape != result.shape:
            native(torch.empty, result.shape, out=target)
        target.copy_(result)
    return tuple(targets) if isinstance(results, tuple) else targets[0]


def _into_out(op: Any, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    targets = [kwargs.pop(each.name) for each in op._schema.arguments if each.is_out]
    return _write(targets, function(*args, **kwargs), True, torch.Tag.pointwise in op.tags)


def _in_place(function: Callable[..., Any], x: Tensor, *args: Any, **kwargs: Any) -> Any:
    return _write([x], function(x, *args, **kwargs), False, True)


def writing_forms() -> dict[Any, Service]:
    forms = {}
    for op, service in SERVED.items():
        if op._schema.is_mutable:
            continue
        for twin in twins(op, op.overloadpacket):
            forms[twin] = Service(functools.partial(_into_out, twin, service.replacement))
        in_place = getattr(aten, f"{op.overloadpacket.__name__}_", None)
        for twin in twins(op, in_place) if in_place else ():
            forms[twin] = Service(functools.partial(_in_place, service.replacement), service.unless)
    return forms


def _may_overlap(a: Tensor, b: Tensor) -> bool:
    """PyTorch looks for an overlap only between tensors without gaps, and so does this."""
    are_strided = a.layout == b.layout == torch.strided
    if not (are_strided and _C._is_alias_of(a, b) and a.numel() and b.numel()):
        return False
    (a_first, a_end), (b_first, b_end) = byte_span(a), byte_span(b)
    has_gaps = a_end - a_first > a.nbytes or b_end - b_first > b.nbytes
    return a_first < b_end and b_first < a_end and not has_gaps


def overlap_test(op: Any) -> Callable[[tuple[Any, ...], dict[str, Any]], bool] | None:
    """A test of whether a call writes to memory that it also has as another argument.

    Some ops allow that and others raise. The replacements do not know which, so such a call is
    first tried with PyTorch's kernel. None for an op that writes to no single tensor.
    """
    written = [
        each.name if each.kwarg_only else position
        for position, each in enumerate(op._schema.arguments)
        if each.alias_info and each.alias_info.is_write and str(each.type) == "Tensor"
    ]

    def overlaps(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        given = [
            (key, x) for key, x in (*enumerate(args), *kwargs.items()) if isinstance(x, Tensor)
        ]
        return any(
            _may_overlap(target, other)
            for key, target in given
            if key in written
            for other_key, other in given
            if other_key != key
        )

    return overlaps if written else None
