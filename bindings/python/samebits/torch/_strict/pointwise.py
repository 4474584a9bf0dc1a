"""What the replacements of pointwise ops share: their types, and the way to the library."""

import functools
import math
import struct
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes

from .._serving import FLOATS
from .register import aten, require, serves

Operand = Tensor | float
Steps = Callable[..., Tensor]

SHORT_FLOATS = (torch.float16, torch.bfloat16)
LONG_FLOATS = (torch.float32, torch.float64)


def common_type(*operands: Operand) -> torch.dtype:
    """PyTorch's promotion, in which numbers and tensors of rank 0 count for less."""
    types = {x.dtype if isinstance(x, Tensor) else None for x in operands}
    if len(types) == 1 and (only := types.pop()):
        return only
    if len(operands) == 2:
        return torch.result_type(*operands)  # type: ignore[arg-type]
    kind = ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
    return elementwise_dtypes(*operands, type_promotion_kind=kind)[1]


def is_whole(dtype: torch.dtype) -> bool:
    return not (dtype.is_floating_point or dtype.is_complex)


def are_whole(*operands: Any, **_: Any) -> bool:
    """Arithmetic on integers and bools is exact."""
    return all(
        is_whole(x.dtype) if isinstance(x, Tensor) else not isinstance(x, float | complex)
        for x in operands
    )


def is_of_integers(x: Tensor, *_: Any, **__: Any) -> bool:
    """Whether a call's first tensor holds integers or bools, which add up alike in any order."""
    return is_whole(x.dtype)


def float_type(*operands: Operand) -> torch.dtype:
    """The result's type for an op that gives floats, even of integers."""
    dtype = common_type(*operands)
    return torch.get_default_dtype() if is_whole(dtype) else dtype


def working_type(dtype: torch.dtype) -> torch.dtype:
    if dtype not in FLOATS:
        require(False, f"samebits does not compute this in {dtype}")
    return torch.float32 if dtype in SHORT_FLOATS else dtype


def cast(x: Any, dtype: torch.dtype) -> Any:
    """Leaves anything but a tensor as it is."""
    return x.to(dtype) if isinstance(x, Tensor) and x.dtype is not dtype else x


def narrowed(x: Tensor, dtype: torch.dtype) -> Tensor:
    """From float64 to 16 bits, some releases of PyTorch round once and others twice."""
    return (x.float() if dtype in SHORT_FLOATS else x).to(dtype)


def device_of(*operands: Any) -> torch.device:
    """A tensor of rank 0 on the CPU may stand beside those of a GPU."""
    devices = [x.device for x in operands if isinstance(x, Tensor) and (x.ndim or not x.is_cpu)]
    require(len(set(devices)) <= 1, "the tensors are on different devices")
    return devices[0] if devices else torch.device("cpu")


def nearest_float32(number: float) -> float:
    try:
        return float(struct.unpack("=f", struct.pack("=f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def as_tensor(x: Operand, dtype: torch.dtype, device: torch.device) -> Tensor:
    """A number is filled in, since a copy to a GPU would wait, and a CUDA graph cannot hold it."""
    if isinstance(x, Tensor):
        if x.device == device:
            return narrowed(x, dtype) if x.dtype is torch.float64 else cast(x, dtype)
        x = x.item()
    if dtype is torch.float64 or is_whole(dtype):
        return torch.full((), x, dtype=dtype, device=device)
    return torch.full((), nearest_float32(x), dtype=torch.float32, device=device).to(dtype)


def as_tensors(dtype: torch.dtype, *operands: Operand) -> list[Tensor]:
    device = device_of(*operands)
    return [as_tensor(x, dtype, device) for x in operands]


def from_library(function: Callable[..., Any], *operands: Any) -> Tensor:
    """Calls one of the package's pointwise ops. The result is laid out as PyTorch's would be."""
    tensors = [x for x in operands if isinstance(x, Tensor)]
    result: Tensor
    if all(x.is_contiguous() for x in tensors):
        result = function(*operands)
    else:
        broadcast = aten.broadcast_tensors(tensors)
        result = torch.empty_like(max(broadcast, key=_has_no_repeats))
        function(*operands, out=result)
    return result


def _has_no_repeats(x: Tensor) -> bool:
    return 0 not in x.stride()


def serves_steps(*names: str, takes_integers: bool = False) -> Callable[[Steps], Steps]:
    """The steps get their tensors in float32, or in float64 if that is the result's type.

    Their result is rounded to its type once.
    """

    def register(steps: Steps) -> Steps:
        @functools.wraps(steps)
        def replacement(*args: Any, **kwargs: Any) -> Tensor:
            tensors = [x for x in args if isinstance(x, Tensor)]
            dtype = float_type(*tensors) if takes_integers else common_type(*tensors)
            working = working_type(dtype)
            return steps(*(cast(x, working) for x in args), **kwargs).to(dtype)

        serves(*names)(replacement)
        return steps

    return register
