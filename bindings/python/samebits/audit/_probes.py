"""What the kinds make their inputs from: lengths, positions, limits and random numbers."""

import functools
import itertools
import math
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _dtypes, _formats

Matrix = NDArray[Any]
# A number, or for a reduction of two inputs one of each.
Element = float | tuple[float, float]

# Below, at and past the usual widths of vectors, warps and blocks.
LENGTHS = (1, 2, 3, 7, 16, 37, 128, 1031)
FEW_LENGTHS = (2, 3, 37, 1031)
# Long enough to be split among threads or blocks.
LONG = 40009
EVERY_POSITION_UP_TO = 40
_NARROWEST_VECTOR, _WARP, _LARGEST_BLOCK = 4, 32, 1024
# Longer random slices repeat, so that a reproducer stays short. A prime, to cut across vectors.
PERIOD = 41
# The significant bits of the types that a target may compute in. Narrowest first.
PRECISIONS = {
    name: _formats.precision(name) for name in ("bfloat16", "float16", "float32", "float64")
}
# The roundings that any result is allowed: for a division, a root, or a library's exp and log.
FIXED_ROUNDINGS = 8
# The edges of vectors, warps and blocks that a scenario's one mark also visits. All of them would
# take too long in every scenario.
Edges = Literal["few", "all"] | None


@dataclass(frozen=True, eq=False)
class Scenario:
    """Inputs that any one rule treats alike, whatever their length and order.

    A reduction's slices are `background`, with the `marks` moved about in it. An elementwise op's
    operands are the `marks`, in every order if it commutes.
    """

    trait: str
    background: Element | None
    marks: tuple[Element, ...] = ()
    # Short enough that rounding cannot move the result by a tenth.
    is_short: bool = False
    is_long: bool = False
    edges: Edges = None
    # Even a target that rounds differently must give these bits, as it must for exp(0).
    is_exact: bool = False


@functools.cache
def float_info(dtype: str) -> Any:
    kind = _dtypes.numpy_dtype(dtype)
    return (np if hasattr(np, dtype) else import_module("ml_dtypes")).finfo(kind)


def finite_limits(dtype: str) -> tuple[float, float]:
    if not _formats.is_float(dtype):
        return _formats.limits(dtype)
    highest = float(float_info(dtype).max)
    return -highest, highest


def has_infinity(dtype: str) -> bool:
    return _formats.limits(dtype)[1] == math.inf


def slice_count(length: int) -> int:
    """A function of the length alone, so that a compiling target meets few shapes."""
    return max(length, 6) if length <= EVERY_POSITION_UP_TO else 12 if length < LONG else 4


@functools.cache
def places(length: int, marks: int) -> Matrix:
    """For each slice, the position of each mark."""
    count = slice_count(length)
    if length == 3 and marks == 2:
        return np.array(list(itertools.permutations(range(3), 2)))
    random = np.random.default_rng([length, marks])
    firsts = [i % length for i in range(count)]
    if length > count:
        firsts = [0, 1, *sorted(random.integers(2, length - 1, count - 3)), length - 1]
    others = [1 + random.choice(length - 1, marks - 1, replace=False) for _ in firsts]
    return np.array([[p, *(p + rest) % length] for p, rest in zip(firsts, others, strict=True)])


@functools.cache
def edge_positions(edges: Edges, length: int) -> list[int]:
    """Those before, at and after the start of a vector, a warp, a block or a tail."""
    widths = [2**i for i in range(length.bit_length()) if 2**i >= _NARROWEST_VECTOR]
    tails = {length // width * width for width in widths if width <= _LARGEST_BLOCK}
    if edges is None or length <= EVERY_POSITION_UP_TO:
        starts = set()
    elif length > LENGTHS[-1]:
        blocks = {width for width in widths if width > _LARGEST_BLOCK}
        blocks |= {*range(_LARGEST_BLOCK, 4 * _LARGEST_BLOCK, _LARGEST_BLOCK // 2)}
        starts = blocks | tails if edges == "all" else set()
    else:
        warps = range(_WARP, length, _WARP) if edges == "all" else ()
        starts = {*warps, *tails, *(width for width in widths if width >= _WARP)}
    return sorted({at for start in starts for at in (start - 1, start, start + 1) if at < length})


def random_numbers(dtype: str, shape: tuple[int, int], length: int, multiplies: bool) -> Matrix:
    """For slices of that length, which is also the seed. If `multiplies`, products stay small."""
    random = np.random.default_rng(length)
    if not _formats.is_float(dtype):
        values = random.integers(0, 2 if dtype == "bool" else 100, shape)
        if multiplies:
            values[:, 3 if length <= PERIOD else 0 :] = 1
        return values.astype(dtype)
    logarithms = random.uniform(-1, 1, shape)
    if multiplies and length > PERIOD:
        logarithms -= logarithms.mean(1, keepdims=True)
    numbers = np.exp(logarithms / 4) if multiplies else np.exp(logarithms) / 4
    if shape[1] >= 16:
        numbers[:, 5::8] *= -1
    result: Matrix = numbers.astype(_dtypes.numpy_dtype(dtype))
    return result
