"""What NumPy and PyTorch spell differently, and what only the library gets right."""

import importlib
import sys
from collections.abc import Iterator
from typing import Any

from .. import _dtypes
from .._built_in import op
from .._hosts.base import is_on_gpu

numpy: Any = importlib.import_module("numpy")

# Elements that go through several passes together: few enough for a CPU's cache, and enough to
# hide a GPU's launches.
CPU_BLOCK, GPU_BLOCK = 1 << 16, 1 << 24
SUBNORMAL = numpy.ones(1, numpy.int32).view(numpy.float32)
NUMPY_FLOATS = {"float16", "float32", "float64"}
FRACTION_BITS, EXPONENT_BIAS = 52, 1023  # of float64


def module_of(x: Any) -> Any:
    return numpy if isinstance(x, numpy.ndarray) else sys.modules["torch"]


def cheapest_view(x: Any) -> Any:
    """A CPU tensor as a NumPy array, whose small calls and new memory cost less. Else `x`."""
    return x.numpy() if module_of(x) is not numpy and x.is_cpu else x


def cheapest_operands(arrays: list[Any], dtype: str) -> list[Any]:
    """The cheapest views of a product's arrays, if NumPy has their types and the result's."""
    names = {dtype, *(_dtypes.name_of(x.dtype) for x in arrays)}
    return list(map(cheapest_view, arrays)) if names <= NUMPY_FLOATS else arrays


def empty(like: Any, shape: tuple[int, ...], dtype: str) -> Any:
    xp = module_of(like)
    if xp is numpy:
        return numpy.empty(shape, _dtypes.numpy_dtype(dtype))
    return like.new_empty(shape, dtype=getattr(xp, dtype))


def cast(x: Any, dtype: str) -> Any:
    xp = module_of(x)
    return x.astype(dtype) if xp is numpy else x.to(getattr(xp, dtype))


def bits_of(x: Any) -> Any:
    """The same memory as signed integers."""
    return x.view(getattr(module_of(x), f"int{8 * x.itemsize}"))


def is_float64(x: Any) -> bool:
    return bool(x.itemsize == 8)


def widened(x: Any, dtype: str = "float64") -> Any:
    """The same numbers in a wider type, even under flush-to-zero."""
    name = _dtypes.name_of(x.dtype)
    if name == dtype:
        return x
    # NumPy's cast is faster. It runs in this thread, so one subnormal shows what it does to all.
    if name == "float32" and module_of(x) is numpy and SUBNORMAL.astype(dtype)[0] > 0:
        return x.astype(dtype)
    return op("sum")(x, (), dtype=dtype)


def exponent_of(x: Any) -> Any:
    """The biased exponents of float64s that have no sign."""
    return bits_of(x) >> FRACTION_BITS


def power_of_two(biased: Any) -> Any:
    return (biased << FRACTION_BITS).view(module_of(biased).float64)


def blocks(like: Any, count: int, width: int = 1) -> Iterator[slice]:
    """Cuts `count` items of `width` elements."""
    step = max(1, (GPU_BLOCK if is_on_gpu(like) else CPU_BLOCK) // max(width, 1))
    return (slice(start, start + step) for start in range(0, count, step))
