"""Products that are hard to put together from parts of the inner axis."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import ml_dtypes
import numpy as np
from numpy.random import Generator

Shape = tuple[int, ...]
Case = tuple[Any, Any, Any, Any]  # x1, x2, the bias or None, and dtype

FLOATS = ("float16", "bfloat16", "float32", "float64", "float8_e4m3fn", "float8_e5m2")
RESULTS = FLOATS[:4]
# With more than 16 rows and columns, the framework multiplies; with fewer, the library.
SIZES = ((19, 70, 21), (3, 70, 5))


def pick(rng: Generator, choices: Sequence[Any]) -> Any:
    return choices[int(rng.integers(len(choices)))]


def typed(x: Any, dtype: str) -> Any:
    with np.errstate(all="ignore"):
        return np.asarray(x).astype(getattr(ml_dtypes, dtype, dtype))


def limits(dtype: str) -> tuple[float, float]:
    finfo: Any = ml_dtypes.finfo
    info = finfo(getattr(ml_dtypes, dtype, dtype))
    return float(info.smallest_subnormal), float(info.max)


def normal(rng: Generator, shape: Shape, dtype: str) -> Any:
    return rng.standard_normal(shape)


def whole(rng: Generator, shape: Shape, dtype: str) -> Any:
    return rng.integers(-3, 4, shape) * 2.0 ** rng.choice([0, 0, 0, 6], shape)


def sparse(rng: Generator, shape: Shape, dtype: str) -> Any:
    return rng.standard_normal(shape) * (rng.random(shape) < 0.08)


def wide(rng: Generator, shape: Shape, dtype: str) -> Any:
    least, most = limits(dtype)
    return rng.uniform(-1, 1, shape) * 2.0 ** rng.uniform(np.log2(least), np.log2(most) - 1, shape)


def tiny(rng: Generator, shape: Shape, dtype: str) -> Any:
    """Sums around the smallest subnormal."""
    return sparse(rng, shape, dtype) * limits(dtype)[0] ** 0.5


def subnormal(rng: Generator, shape: Shape, dtype: str) -> Any:
    steps = rng.integers(-9, 10, shape) * limits(dtype)[0]
    return np.where(rng.random(shape) < 0.97, steps, rng.integers(-2, 3, shape) / 2)


def huge(rng: Generator, shape: Shape, dtype: str) -> Any:
    """Sums and parts on both sides of overflow."""
    return sparse(rng, shape, dtype) * limits(dtype)[1] ** 0.5


def special(rng: Generator, shape: Shape, dtype: str) -> Any:
    odd = rng.choice([np.inf, -np.inf, np.inf, np.nan], shape)
    return np.where(rng.random(shape) < 0.01, odd, whole(rng, shape, dtype))


KINDS = (normal, whole, sparse, wide, tiny, subnormal, huge, special)


def case(
    rng: Generator,
    kind: Callable[..., Any],
    shapes: Sequence[Shape | None],
    types: Sequence[str],
    dtype: Any = None,
    cancels: bool = False,
) -> Case:
    """If it `cancels`, all but three terms do."""
    arrays: list[Any] = [
        None if shape is None else typed(kind(rng, shape, name), name)
        for shape, name in zip(shapes, types, strict=True)
    ]
    x1, x2, bias = arrays
    if cancels:
        half = (x1.shape[-1] - 3) // 2
        x1[..., half : 2 * half], x2[half : 2 * half] = -x1[..., :half], x2[:half]
        x1[::2, 2 * half :] = 0
    return x1, x2, bias, dtype


def hard_data(rng: Generator, types: Sequence[str] = RESULTS) -> Iterator[Case]:
    for kind, name, (m, k, n), cancels in itertools.product(KINDS, types, SIZES, (False, True)):
        shapes = (m, k), (k, n), pick(rng, (None, (n,), (m, n)))
        yield case(rng, kind, shapes, [name] * 3, pick(rng, (None, None, *RESULTS)), cancels)


def mixed_types(rng: Generator) -> Iterator[Case]:
    for first, second in itertools.product(FLOATS, FLOATS):
        m, k, n = pick(rng, SIZES)
        types, kind = (first, second, pick(rng, FLOATS)), pick(rng, KINDS)
        yield case(rng, kind, ((m, k), (k, n), (n,)), types, pick(rng, (None, *RESULTS)), True)


SHAPES = (
    ((9,), (9,), ()),
    ((9,), (9, 4), (4,)),
    ((4, 9), (9,), (4,)),
    ((9,), (2, 9, 3), (2, 1)),
    ((2, 3, 9), (9,), (3,)),
    ((3, 7, 9), (9, 18), (18,)),
    ((3, 7, 9), (9, 18), (3, 1, 18)),
    ((17, 9), (2, 9, 18), (17, 1)),
    ((2, 1, 17, 9), (3, 9, 18), (3, 1, 1)),
    ((17, 1), (1, 18), ()),
    ((17, 0), (0, 18), (18,)),
    ((0, 9), (9, 4), (4,)),
    ((0, 3, 9), (9, 4), (4,)),
    ((17, 2100), (2100, 18), (18,)),
)


def all_shapes(rng: Generator) -> Iterator[Case]:
    for (*factors, bias), kind in itertools.product(SHAPES, (whole, wide)):
        shapes = (*factors, bias if rng.integers(3) else None)
        yield case(rng, kind, shapes, ["float32"] * 3, pick(rng, (None, "bfloat16", "float64")))


def near_ties(rng: Generator) -> Iterator[Case]:
    """Each result is a tie of float32, but for one term that float64 cannot hold beside it."""
    for m, n in (17, 18), (2, 3):
        x1, x2 = np.zeros((m, 12), np.float32), np.ones((12, n), np.float32)
        for row in x1:
            row[rng.permutation(12)[:5]] = 2**24, 1, rng.integers(-1, 2) * 2.0**-60, 2**40, -(2**40)
        yield x1, x2, None, None
        yield x1, x2, typed(rng.integers(-1, 2, n) * 2.0**-100, "float32"), None


def every_case(seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    return itertools.chain(hard_data(rng), mixed_types(rng), all_shapes(rng), near_ties(rng))


def part_of(x1: Any, x2: Any, part: slice) -> tuple[Any, Any]:
    return x1[..., part], x2[part] if x2.ndim == 1 else x2[..., part, :]
