"""Evenly spaced numbers. Each is worked out from its position in float64, and then cast."""

import decimal
import math
from typing import Any

import torch
from torch import Tensor

from ..floats import require_float32
from ..pointwise import is_whole, narrowed, nearest_float32
from ..register import leaves, native, require, serves

# These only call the forms with `out`.
leaves("arange.default", "arange.start", "arange.start_step", "arange.out")
for _name in ("linspace", "logspace"):
    for _ends in ("Tensor_Tensor", "Tensor_Scalar", "Scalar_Tensor"):
        leaves(f"{_name}.default", f"{_name}.{_ends}", f"{_name}.{_ends}_out")
# These only call arange and pointwise ops.
leaves("hann_window", "hamming_window", "blackman_window", "bartlett_window")


def _positions(count: int, out: Tensor) -> Tensor:
    require(not out.is_complex() and out.dtype is not torch.bool, f"the type is {out.dtype}")
    positions: Tensor = native(torch.arange, count, device=out.device)
    return positions.double()


def _write(values: Tensor, out: Tensor) -> Tensor:
    if out.numel() != values.numel():
        out.resize_(values.shape)
    return out.copy_(narrowed(values, out.dtype).view(out.shape))


def _counts_in_integers(*_: Any, out: Tensor) -> bool:
    return is_whole(out.dtype)


@serves("arange.start_out", unless=_counts_in_integers)
def _arange(start: float, end: float, step: float = 1, *, out: Tensor) -> Tensor:
    require(step != 0 and math.isfinite(start) and math.isfinite(end), "the range has no end")
    length = (float(end) - float(start)) / step
    require(0 <= length < 2**63, "the step does not lead to the end")
    return _write(_positions(math.ceil(length), out) * step + start, out)


def _spaced(start: float, end: float, count: int, out: Tensor) -> Tensor:
    """Each half is counted from its own end, so both ends are exact."""
    require(count >= 0, "the count is negative")
    positions = _positions(count, out)
    if count == 1:
        return positions.fill_(start)
    step = (end - start) / (count - 1)
    from_end = end - (count - 1 - positions) * step
    return torch.where(positions < count // 2, positions * step + start, from_end)


@serves("linspace.out")
def _linspace(start: float, end: float, count: int, *, out: Tensor) -> Tensor:
    if is_whole(out.dtype):
        start, end = int(start), int(end)
    return _write(_spaced(start, end, count, out), out)


@serves("logspace.out")
def _logspace(start: float, end: float, count: int, base: float = 10, *, out: Tensor) -> Tensor:
    """A float32 power, with a first-order correction for rounding its base and its exponent."""
    require_float32(out)
    require(out.is_floating_point(), "a float32 power is too coarse to be cut to an integer")
    near_base = nearest_float32(base)
    require(0 < near_base < math.inf, "the base is not a positive float32")
    exponents = _spaced(start, end, count, out)
    near = exponents.float()
    logarithm = float(decimal.Decimal(base).ln(decimal.Context()))
    error = (exponents - near) * logarithm + exponents * (base / near_base - 1)
    return _write(torch.pow(near_base, near) * (error + 1), out)
