"""The inputs of an audit, made from an op's row and the limits of the type."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import numpy as np

from .. import _dtypes, _formats
from ._subject import Matrix, Subject

# Below, at and past the usual widths of vectors, warps and blocks.
_LENGTHS = (1, 2, 3, 7, 16, 37, 128, 1031)
_FEW_LENGTHS = (2, 3, 37, 1031)
# Long enough to be split among threads or blocks.
LONG = 40009
EVERY_POSITION_UP_TO = 40
_NARROWEST_VECTOR, _WARP, _LARGEST_BLOCK = 4, 32, 1024
# Longer random slices repeat, so that a reproducer stays short. A prime, to cut across vectors.
PERIOD = 41
# The significant bits of the types that a target may compute in. Narrowest first.
PRECISIONS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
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
    background: float | None
    marks: tuple[float, ...] = ()
    # Short enough that rounding cannot move the result by a tenth.
    is_short: bool = False
    is_long: bool = False
    edges: Edges = None


def float_info(dtype: str) -> Any:
    kind = _dtypes.numpy_dtype(dtype)
    return (np if hasattr(np, dtype) else import_module("ml_dtypes")).finfo(kind)


def _finite_limits(dtype: str) -> tuple[float, float]:
    if not _formats.is_float(dtype):
        return _formats.limits(dtype)
    highest = float(float_info(dtype).max)
    return -highest, highest


def scenarios(subject: Subject) -> list[Scenario]:
    return list(_for_reduction(subject) if subject.reduces else _for_elementwise(subject))


def _for_reduction(subject: Subject) -> Iterator[Scenario]:
    dtype, nan, inf = subject.dtype, math.nan, math.inf
    lowest, highest = _finite_limits(dtype)
    yield Scenario("values", 0, (1,), is_long=True, edges="few")
    yield Scenario("values", 1, (0,), is_long=True, edges="few")
    if dtype != "bool":
        yield Scenario("values", 1, (-3 if lowest else 3, 6), is_short=True)
    if subject.gives_index:
        yield Scenario("ties", 0, (1, 1), is_long=True)
        yield Scenario("ties", 1, (0, 0), is_long=True)
    if subject.is_arithmetic:
        yield Scenario("overflow", 0, (highest, highest, lowest))
        yield Scenario("overflow", 1, (highest, highest, 0))
        yield Scenario("overflow", 0, (highest,))
    else:
        yield Scenario("range", lowest)
        yield Scenario("range", highest)
        if not _formats.is_float(dtype):
            yield Scenario("range", highest - 1, (highest,))
            yield Scenario("range", lowest + 1, (lowest,))
    if not _formats.is_float(dtype):
        return
    yield Scenario("nan", 1, (nan,), is_long=True, edges="all")
    yield Scenario("nan", 0, (-nan,))
    if subject.gives_index:
        yield Scenario("nan", 1, (nan, nan))
    yield Scenario("all nan", nan)
    zero_edges: Edges = "few" if subject.row["signed_zeros"] in ("ordered", "product") else None
    yield Scenario("zeros", -0.0, (0.0,), edges=zero_edges)
    yield Scenario("zeros", 0.0, (-0.0,), edges=zero_edges)
    yield Scenario("zeros", -0.0)
    tiny = float(float_info(dtype).smallest_subnormal)
    yield Scenario("subnormals", 0, (tiny,))
    yield Scenario("subnormals", 0, (-tiny,))
    if _formats.limits(dtype)[1] == inf:
        yield Scenario("nan", 1, (nan, inf))
        yield Scenario("infinity", -inf)
        yield Scenario("infinity", inf)
        yield Scenario("infinity", 0, (inf,), edges="few")
        yield Scenario("infinity", 1, (inf, -inf))


def _for_elementwise(subject: Subject) -> Iterator[Scenario]:
    dtype = subject.dtype
    lowest, highest = _finite_limits(dtype)
    pools: dict[str, tuple[float, ...]] = {"values": (0, 1) if dtype == "bool" else (1, 2, 3)}
    if _formats.is_float(dtype):
        tiny = float(float_info(dtype).smallest_subnormal)
        pools |= {"range": (lowest, highest), "nan": (math.nan, 1), "zeros": (-0.0, 0.0)}
        pools["subnormals"] = (tiny, 2 * tiny)
        if _formats.limits(dtype)[1] == math.inf:
            pools["infinity"] = (-math.inf, math.inf, 1)
    else:
        pools["range"] = (lowest, highest - 1, highest)
    count = len(subject.row["inputs"])
    for trait, pool in pools.items():
        choices = (
            itertools.combinations_with_replacement(pool, count)
            if _commutes(subject)
            else itertools.product(pool, repeat=count)
        )
        for marks in choices:
            nans = sum(map(math.isnan, marks))
            if trait != "nan" or nans:
                yield Scenario("all nan" if nans == count else trait, None, marks)


def _commutes(subject: Subject) -> bool:
    is_float = _formats.is_float(subject.dtype)
    return subject.row["float_laws" if is_float else "integer_laws"]["commutative"]


def has_correction(subject: Subject) -> bool:
    return any(option["name"] == "correction" for option in subject.row["options"])


def least_length(subject: Subject) -> int:
    """With another correction, one element rightly gives NaN while two do not."""
    return max(subject.target.least_extent, 1 + has_correction(subject))


def lengths(subject: Subject) -> list[int]:
    every = _FEW_LENGTHS if subject.target.compiles_each_shape else _LENGTHS
    return [each for each in every if each >= least_length(subject)]


def lengths_of(subject: Subject, scenario: Scenario) -> list[int]:
    if not subject.reduces:
        return [each for each in lengths(subject) if 1 < each <= 128]
    every = [each for each in lengths(subject) if each > len(scenario.marks)]
    return every[:1] if scenario.is_short else every + [LONG] * scenario.is_long


def slice_count(length: int) -> int:
    """A function of the length alone, so that a compiling target meets few shapes."""
    return max(length, 6) if length <= EVERY_POSITION_UP_TO else 12 if length < LONG else 4


@functools.cache
def _places(length: int, marks: int) -> Matrix:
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


def matrix(subject: Subject, scenario: Scenario, length: int) -> Matrix:
    kind = _dtypes.numpy_dtype(subject.dtype)
    marks = np.array(scenario.marks, kind)
    if not subject.reduces:
        orders = list(itertools.permutations(marks)) if _commutes(subject) else [tuple(marks)]
        return np.resize(np.array(orders, kind), (length, len(marks)))
    x = np.full((slice_count(length), length), np.array(scenario.background, kind))
    if len(marks):
        np.put_along_axis(x, _places(length, len(marks)), marks, 1)
    return x


@functools.cache
def _positions(edges: Edges, length: int) -> list[int]:
    """Those before, at and after the start of a vector, a warp, a block or a tail."""
    widths = [2**i for i in range(length.bit_length()) if 2**i >= _NARROWEST_VECTOR]
    tails = {length // width * width for width in widths if width <= _LARGEST_BLOCK}
    if edges is None or length <= EVERY_POSITION_UP_TO:
        starts = set()
    elif length > _LENGTHS[-1]:
        blocks = {width for width in widths if width > _LARGEST_BLOCK}
        starts = blocks | tails if edges == "all" else set()
    else:
        warps = range(_WARP, length, _WARP) if edges == "all" else ()
        starts = {*warps, *tails, *(width for width in widths if width >= _WARP)}
    return sorted({at for start in starts for at in (start - 1, start, start + 1) if at < length})


def edge_matrices(subject: Subject, scenario: Scenario, length: int) -> Iterator[Matrix]:
    """The scenario's mark at each edge, in matrices of the usual shape: a new one may compile."""
    kind, count = _dtypes.numpy_dtype(subject.dtype), slice_count(length)
    positions = _positions(scenario.edges, length)
    for places in np.resize(positions, (-(-len(positions) // count), count)):
        x = np.full((count, length), np.array(scenario.background, kind))
        x[range(count), places] = np.array(scenario.marks, kind)
        yield x


def random_matrix(subject: Subject, length: int) -> Matrix:
    """Numbers that neither cancel nor overflow, so that an error in ulps means something."""
    if not subject.reduces:
        return _random(subject, (length, len(subject.row["inputs"])), length)
    period = _random(subject, (slice_count(length), min(length, PERIOD)), length)
    return np.tile(period, -(-length // PERIOD))[:, :length].copy()


def _random(subject: Subject, shape: tuple[int, int], length: int) -> Matrix:
    random = np.random.default_rng(length)
    multiplies = subject.row["signed_zeros"] == "product"
    if not _formats.is_float(subject.dtype):
        values = random.integers(0, 2 if subject.dtype == "bool" else 100, shape)
        if multiplies:
            values[:, 3 if length <= PERIOD else 0 :] = 1
        return values.astype(subject.dtype)
    logarithms = random.uniform(-1, 1, shape)
    if multiplies and length > PERIOD:
        logarithms -= logarithms.mean(1, keepdims=True)
    numbers = np.exp(logarithms / 4) if multiplies else np.exp(logarithms) / 4
    if shape[1] >= 16:
        numbers[:, 5::8] *= -1
    result: Matrix = numbers.astype(_dtypes.numpy_dtype(subject.dtype))
    return result


def cancelling_matrix(subject: Subject, length: int) -> Matrix:
    """Floats of many sizes, of which all but one in each period cancel.

    What is left of their sum is mostly the accumulator's rounding, which a narrow output would
    otherwise hide.
    """
    random = np.random.default_rng(length)
    reach = min(40, float_info(subject.dtype).maxexp - 6)
    halves = 2 ** random.uniform(-reach, reach, (slice_count(length), PERIOD // 2))
    period = np.hstack([halves, -halves, np.full((len(halves), 1), 2.0**-reach)])
    x = np.tile(random.permuted(period, axis=1), length // PERIOD)
    return x.astype(_dtypes.numpy_dtype(subject.dtype))


def absorbing_matrices(subject: Subject) -> Iterator[tuple[str, Matrix]]:
    """Slices whose sum is 0 if it is kept in the named type, or a narrower one. Narrowest first."""
    for name, bits in PRECISIONS.items():
        large = 2.0 ** (bits // 2)
        if large <= _finite_limits(subject.dtype)[1]:
            orders = list(itertools.permutations((large, large / 2**bits, -large)))
            yield name, np.array(orders, _dtypes.numpy_dtype(subject.dtype))
