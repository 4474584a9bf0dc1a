"""The gradients of the functions and the normalisations, whose steps are in _derivatives.py."""

from typing import Any

import torch
from torch import Tensor

from .._adapters import lined_up
from .._arithmetic import Number
from .._derivatives import Normalised, function_factors, normalisation_gradient
from .._table import Row
from ._shapes import axes_of, is_one, working_dtype
from ._steps import ARITHMETIC, constant, stored

_ops: Any = torch.ops.samebits


def _widened(x: Tensor, grad: Tensor) -> Tensor:
    """In the working type, and with the rank and the device of `grad`."""
    dtype = working_dtype(x.dtype)
    exact = x if x.dtype == dtype else stored(x).to(dtype)
    return exact.to(grad.device).view(lined_up(x.shape, grad.ndim, []))


def _stretched(x: Tensor, grad: Tensor) -> tuple[int, ...]:
    """The axes of `grad` on which `x` may be broadcast."""
    return tuple(i for i, n in enumerate(lined_up(x.shape, grad.ndim, [])) if is_one(n))


def of_function(
    row: Row, arguments: dict[str, Any], grad: Tensor, wanted: tuple[bool, ...]
) -> list[Tensor | None]:
    operands = [arguments[name] for name in row["inputs"]]

    def as_tensor(operand: Any) -> Tensor:
        is_tensor = isinstance(operand, Tensor)
        return _widened(operand if is_tensor else constant(grad, operand, grad.dtype), grad)

    inputs = list(map(as_tensor, operands))

    def gradient(index: int, x: Tensor) -> Tensor:
        *scales, last = function_factors(ARITHMETIC, row["computes"], inputs, index)
        incoming = grad
        for scale in scales:
            incoming = _widened(incoming, grad) * scale
        found: Tensor = _ops.vecdot(incoming, last, _stretched(x, grad), dtype=x.dtype)
        return found.reshape(x.shape).to(x.device)

    return [
        gradient(i, x) if i < len(wanted) and wanted[i] else None for i, x in enumerate(operands)
    ]


def of_normalisation(
    row: Row, arguments: dict[str, Any], grad: Tensor, wanted: tuple[bool, ...]
) -> list[Tensor | None]:
    def number(x: Tensor) -> Number:
        return Number(ARITHMETIC, _widened(x, grad))

    x, weight, incoming = arguments["x"], arguments.get("weight"), number(grad)
    call = Normalised(
        row["computes"],
        number(x),
        tuple(axes_of(row["name"], x, arguments["dim"])),
        None if weight is None else number(weight),
        arguments.get("eps"),
    )

    def gradient(name: str) -> Any:
        operand = arguments[name]
        stretched = _stretched(operand, grad)
        found = normalisation_gradient(call, incoming, name, stretched, operand.dtype)
        return found.reshape(operand.shape)

    return [
        gradient(name) if is_wanted else None
        for name, is_wanted in zip(arguments, wanted, strict=False)
    ]
