"""Inputs on which devices tend to differ, and references in NumPy, for the pointwise tests."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import torch
from samebits.torch import strict
from torch import Tensor

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
TYPES = (*FLOATS, *INTEGERS, torch.bool)

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
# Each device is held to the same reference, and so to the other.
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])


def rounded(values: Any, dtype: torch.dtype) -> Any:
    """The float64 values that are nearest in that type, with ties to even."""
    values, info = np.asarray(values, np.float64), torch.finfo(dtype)
    if dtype is torch.float64:
        return values
    with np.errstate(all="ignore"):
        ulp = np.maximum(np.ldexp(1.0, np.frexp(values)[1] - 1), info.tiny) * info.eps
        nearest = np.rint(values / ulp) * ulp
        return np.where(np.abs(nearest) > info.max, np.copysign(np.inf, values), nearest)


def hard(dtype: torch.dtype) -> Tensor:
    """60 values, which is no whole number of vectors."""
    generator = np.random.default_rng(0)
    if dtype is torch.bool:
        return torch.from_numpy(generator.random(60) < 0.5)
    if not dtype.is_floating_point:
        low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
        # Each of the last three is just past a tie of a float type.
        whole = [0, 1, 2, 3, 7, low, low + 1, high - 1, high]
        whole += [min(n, high) for n in (2049, 2**30 + 2**22 + 1, 2**60 + 2**36 + 1)]
        return torch.tensor([*whole, *generator.integers(low, high, 48).tolist()], dtype=dtype)
    info = torch.finfo(dtype)
    sizes = [0, info.tiny * info.eps, info.tiny * info.eps * 3, info.tiny * (1 - info.eps)]
    sizes += [info.tiny, info.eps / 2, 0.5 - info.eps / 4, 0.1, 0.5, 1, 1 + info.eps, 1.5, 2.5, 3]
    sizes += [1 + 2**-8, 1 + 2**-11, 1 + 2**-8 + 2**-40, 1 + 2**-11 + 2**-40, 1 + 2**-24]
    sizes += [1 / info.eps - 0.5, info.max, math.inf, math.nan, *generator.uniform(0, 9, 7)]
    return torch.from_numpy(rounded([*sizes, *(-size for size in sizes)], dtype)).to(dtype)


def hard_pairs(dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    values = hard(dtype)
    return values.repeat_interleave(len(values))[1:], values.repeat(len(values))[1:]


def array_of(x: Tensor) -> Any:
    x = x.detach().cpu()
    return (x.double() if x.is_floating_point() else x).numpy()


def run(device: str, function: Callable[..., Any], *operands: Any) -> Any:
    """Under strict(), on copies."""
    copies = [x.to(device, copy=True) if isinstance(x, Tensor) else x for x in operands]
    with strict():
        return function(*copies)


def expect_bits(found: Tensor, wanted: Any, what: object = "") -> None:
    """The values are equal, and so are the signs of zeros. All NaNs count as one."""
    ours, theirs = array_of(found), array_of(wanted) if isinstance(wanted, Tensor) else wanted
    np.testing.assert_array_equal(ours, theirs, str(what))
    if found.is_floating_point():
        is_zero = ours == 0
        signs = np.signbit(np.broadcast_to(theirs, ours.shape))
        np.testing.assert_array_equal(np.signbit(ours)[is_zero], signs[is_zero], str(what))
