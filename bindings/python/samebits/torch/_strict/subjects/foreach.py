"""The _foreach_ ops, with the bits of the ops on single tensors.

Most run one tensor at a time. Those of the optimisers take whole lists, in a few launches on a GPU.
"""

import functools
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._serving import FLOATS
from ..pointwise import LONG_FLOATS, as_tensor, working_type
from ..register import aten, native, overloads_of, serves

_C: Any = torch._C
# The kernel under this key is a loop of ATen calls, which works for the tensors of any device.
_LOOP = _C.DispatchKeySet(_C.DispatchKey.CPU)
# Bounds the memory for intermediate values, and is still long beside a launch.
BATCH_ELEMENTS = 1 << 25

Tensors = Sequence[Tensor]


def batches(tensors: Tensors) -> Iterator[slice]:
    start = count = 0
    for stop, x in enumerate(tensors, 1):
        count += x.numel()
        if count >= BATCH_ELEMENTS or stop == len(tensors):
            yield slice(start, stop)
            start, count = stop, 0


def _are_alike(first: Tensors, *others: Tensors, types: Container[torch.dtype] = FLOATS) -> bool:
    """Of one float type and device, and pair by pair of one shape."""
    kinds = {(x.dtype, x.device) for tensors in (first, *others) for x in tensors}
    if len(kinds) != 1 or kinds.pop()[0] not in types:
        return False
    return all([x.shape for x in first] == [x.shape for x in tensors] for tensors in others)


def _one_number(numbers: Any) -> float | None:
    """The real number that is given for all the tensors, if there is one."""
    if isinstance(numbers, list):
        # 0.0 and -0.0 are equal, and do not give the same results.
        numbers = numbers[0] if len(set(map(repr, numbers))) == 1 else None
    return numbers if type(numbers) in (int, float) else None


def _is_one_operation(
    takes_number_in: Sequence[torch.dtype], tensors: Tensors, other: Any, alpha: Any = 1
) -> bool:
    """arithmetic.py says which devices do what to a number."""
    if alpha != 1 or not tensors:
        return False
    if isinstance(other, Tensor):
        is_beside = other.dtype is tensors[0].dtype and other.device == tensors[0].device
        return is_beside and _are_alike(tensors)
    others = other if isinstance(other, list) else [other]
    if others and isinstance(others[0], Tensor):
        return _are_alike(tensors, others)
    are_real = all(type(each) in (int, float) for each in others)
    # In place, the CPU's kernel rounds a factor to 16 bits first.
    types = takes_number_in if tensors[0].is_cuda else set(takes_number_in) & set(LONG_FLOATS)
    return are_real and _are_alike(tensors, types=types)


def _copies_no_float64(_targets: Tensors, sources: Tensors, *_: Any) -> bool:
    """A cast of a whole list may round those twice, where copy_ rounds once."""
    return all(x.dtype is not torch.float64 for x in sources)


def _is_on_cuda(tensors: Tensors) -> bool:
    """CUDA's square root is IEEE's. The one that PyTorch takes from MKL is not."""
    return _are_alike(tensors) and tensors[0].is_cuda


# When PyTorch's kernel for whole lists is exact or IEEE.
_IS_LEFT: dict[str, Callable[..., bool]] = {
    "add": functools.partial(_is_one_operation, LONG_FLOATS),
    "sub": functools.partial(_is_one_operation, LONG_FLOATS),
    "mul": functools.partial(_is_one_operation, FLOATS),
    "div": functools.partial(_is_one_operation, ()),
    "reciprocal": _are_alike,
    "sqrt": _is_on_cuda,
    "neg": _are_alike,
    "zero": _are_alike,
    "copy": _copies_no_float64,
}


def _add_number(x: Tensors, number: float) -> None:
    aten._foreach_add_.Scalar(x, number)


def _divide(x: Tensors, number: float) -> None:
    aten._foreach_div_.Tensor(x, as_tensor(number, x[0].dtype, x[0].device))


def _add_multiples(x: Tensors, y: Tensors, number: float) -> None:
    aten._foreach_add_.List(x, aten._foreach_mul.Scalar(y, number))


def _add_scaled(x: Tensors, terms: Tensors, number: float) -> None:
    aten._foreach_mul_.Scalar(terms, number)
    aten._foreach_add_.List(x, terms)


def _add_products(x: Tensors, a: Tensors, b: Tensors, number: float) -> None:
    _add_scaled(x, aten._foreach_mul.List(a, b), number)


def _add_quotients(x: Tensors, a: Tensors, b: Tensors, number: float) -> None:
    _add_scaled(x, aten._foreach_div.List(a, b), number)


def _move_towards(x: Tensors, ends: Tensors, number: float) -> None:
    _add_scaled(x, aten._foreach_sub.List(ends, x), number)


# The steps of arithmetic.py, on lists of float32 or float64 tensors. Each is one IEEE operation.
_STEPS: dict[str, Callable[..., None]] = {
    "aten::_foreach_add_.Scalar": _add_number,
    "aten::_foreach_add_.List": _add_multiples,
    "aten::_foreach_div_.Scalar": _divide,
    "aten::_foreach_div_.ScalarList": _divide,
    "aten::_foreach_addcmul_.Scalar": _add_products,
    "aten::_foreach_addcmul_.ScalarList": _add_products,
    "aten::_foreach_addcdiv_.Scalar": _add_quotients,
    "aten::_foreach_addcdiv_.ScalarList": _add_quotients,
    "aten::_foreach_lerp_.Scalar": _move_towards,
}


def _widened(tensors: Tensors) -> Tensors:
    working = working_type(tensors[0].dtype)
    if working is tensors[0].dtype:
        return tensors
    wide = [torch.empty_like(x, dtype=working) for x in tensors]
    aten._foreach_copy_.default(wide, tensors)
    return wide


def _update(steps: Callable[..., None], lists: Sequence[Tensors], number: float) -> None:
    for batch in batches(lists[0]):
        parts = [tensors[batch] for tensors in lists]
        # A square's two factors are widened once.
        distinct = {tuple(map(id, part)): part for part in parts}
        wide = {key: _widened(part) for key, part in distinct.items()}
        operands = [wide[tuple(map(id, part))] for part in parts]
        steps(*operands, number)
        if operands[0] is not parts[0]:
            aten._foreach_copy_.default(parts[0], operands[0])


def _updated_as_lists(steps: Callable[..., None], args: Sequence[Any], alpha: Any = 1) -> bool:
    """False, with nothing written, if the tensors must go one by one."""
    ends_in_tensors = isinstance(args[-1], list) and any(isinstance(x, Tensor) for x in args[-1])
    *lists, numbers = (*args, alpha) if ends_in_tensors else args
    number = _one_number(numbers)
    if number is None or not _are_alike(*lists):
        return False
    if isinstance(numbers, list) and len(numbers) != len(lists[0]):
        return False
    if steps is _move_towards and not abs(number) < 0.5:
        return False
    native(_update, steps, lists, number)
    return True


def _foreach(op: Any, *args: Any, **kwargs: Any) -> Any:
    steps, results = _STEPS.get(op.name()), None
    if not (steps and _updated_as_lists(steps, args, **kwargs)):
        results = op.redispatch(_LOOP, *args, **kwargs)
    if op._schema.is_mutable:
        # Autograd leaves this to the kernels of these ops.
        torch.autograd.graph.increment_version(kwargs.get("out", args[0]))
    return results


def _serve_all() -> None:
    prefix = "aten::_foreach_"
    for name in _C._dispatch_get_all_op_names():
        if name.startswith(prefix):
            base, _, overload = name.removeprefix("aten::").partition(".")
            full_name = f"{base}.{overload or 'default'}"
            (op,) = overloads_of(full_name)
            family = base.removeprefix("_foreach_").rstrip("_")
            unless = None if overload.endswith("out") else _IS_LEFT.get(family)
            serves(full_name, unless=unless)(functools.partial(_foreach, op))


_serve_all()
