"""Random numbers of each distribution, from the counter's words."""

import math
from typing import Any

import torch
from torch import Generator, Tensor

import samebits

from ..counter import as_int64, fill
from ..register import aten, leaves, native, require, serves

# Each only makes a tensor, and calls one of the ops below to fill it.
leaves("rand", "rand_like", "randn", "randn_like", "randint", "randint_like", "random", "uniform")
leaves("normal.float_float", "normal.float_float_out", "normal.out", "normal_functional")
leaves("bernoulli", "exponential", "log_normal", "cauchy", "geometric")
leaves("randperm.default", "randperm.generator", "randperm.out")

_BELOW_ONE = 1 - 2.0**-24  # in float32


def _require_floats(x: Tensor) -> None:
    is_float = x.is_floating_point() and x.itemsize > 1
    require(is_float, "only float16, bfloat16, float32 and float64 are served")


def _widened(x: Tensor, values: Tensor) -> Tensor:
    """Float32 values, in the type in which they are scaled and shifted for x."""
    return values.double() if x.dtype == torch.float64 else values


def _fractions_of_halves(words: Tensor) -> Tensor:
    """Two float32s in [0, 1): of the low 24 bits of a word's low half, then of its high one."""
    return (words.view(torch.int32) & (1 << 24) - 1).float().mul_(2.0**-24)


def _fractions(words: Tensor) -> Tensor:
    """A float64 in [0, 1), of the low 53 bits."""
    return (words & (1 << 53) - 1).double().mul_(2.0**-53)


def _exponentials(words: Tensor) -> Tensor:
    """A positive float32, of the high 40 bits. So the tail reaches 27.7, and a normal's 7.4."""
    counts = (words >> 24).add_((1 << 39) + 1).float()  # from 1 to 2^40
    logs: Tensor = samebits.log(native(counts.mul_(2.0**-40).clamp_max_, _BELOW_ONE))
    return logs.neg_()


def _normals(words: Tensor) -> Tensor:
    """Two float32s of each word, by the method of Box and Muller."""
    radii = samebits.sqrt(_exponentials(words).mul_(2))
    angles = (words & (1 << 24) - 1).float().mul_(math.tau * 2.0**-24)
    pairs = samebits.cos(angles).mul_(radii), samebits.sin(angles).mul_(radii)
    return torch.stack(pairs, 1).view(-1)


@serves("uniform_")
def _uniform(
    x: Tensor, low: float = 0, high: float = 1, *, generator: Generator | None = None
) -> Tensor:
    _require_floats(x)
    most = torch.finfo(x.dtype).max
    require(-most <= low <= high <= most and high - low <= most, "the range does not fit the type")
    first, end = native(torch.tensor, [low, high], dtype=x.dtype, device="cpu").tolist()
    is_wide = x.dtype == torch.float64

    def values_of(words: Tensor) -> Tensor:
        fractions = _fractions(words) if is_wide else _fractions_of_halves(words)
        values = fractions.mul_(high - low).add_(low).to(x.dtype)
        return values.masked_fill_(values >= end, first)

    return fill(x, generator, values_of, 1 if is_wide else 2)


@serves("normal_")
def _normal(
    x: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Tensor:
    _require_floats(x)
    require(std >= 0, "std is negative")
    return fill(x, generator, lambda words: _widened(x, _normals(words)).mul_(std).add_(mean), 2)


@serves("normal.Tensor_float", "normal.float_Tensor", "normal.Tensor_Tensor")
def _normal_of_tensors(mean: Any, std: Any = 1.0, *, generator: Generator | None = None) -> Tensor:
    tensors = [each for each in (mean, std) if isinstance(each, Tensor)]
    for each in tensors:
        _require_floats(each)
    if isinstance(std, Tensor):
        native(lambda: torch._assert_async((std >= 0).all()))
    else:
        require(std >= 0, "std is negative")
    like, shape = tensors[0], aten.broadcast_tensors(tensors)[0].shape
    values = like.new_empty(shape, dtype=torch.promote_types(like.dtype, torch.float32))
    return fill(values, generator, _normals, 2).mul_(std).add_(mean).to(like.dtype)


@serves("log_normal_")
def _log_normal(
    x: Tensor, mean: float = 1, std: float = 2, *, generator: Generator | None = None
) -> Tensor:
    _require_floats(x)
    require(std > 0, "std is not positive")
    return fill(x, generator, lambda words: samebits.exp(_normals(words).mul_(std).add_(mean)), 2)


@serves("exponential_")
def _exponential(x: Tensor, rate: float = 1, *, generator: Generator | None = None) -> Tensor:
    _require_floats(x)
    require(rate > 0, "lambda is not positive")
    return fill(x, generator, lambda words: _widened(x, _exponentials(words)).mul_(1 / rate))


@serves("cauchy_")
def _cauchy(
    x: Tensor, median: float = 0, sigma: float = 1, *, generator: Generator | None = None
) -> Tensor:
    _require_floats(x)
    require(sigma > 0, "sigma is not positive")

    def values_of(words: Tensor) -> Tensor:
        angles = _fractions_of_halves(words).sub_(0.5).mul_(math.pi)
        return _widened(x, samebits.sin(angles) / samebits.cos(angles)).mul_(sigma).add_(median)

    return fill(x, generator, values_of, 2)


@serves("geometric_")
def _geometric(x: Tensor, p: float, *, generator: Generator | None = None) -> Tensor:
    require(0 < p < 1, "p is not between 0 and 1")
    rate = -samebits.log1p(x.new_full((), -min(p, _BELOW_ONE), dtype=torch.float32))
    return fill(x, generator, lambda words: (_exponentials(words) / rate).ceil_())


@serves("bernoulli_.float")
def _bernoulli(x: Tensor, p: float = 0.5, *, generator: Generator | None = None) -> Tensor:
    """True where the low 31 bits of half a word are below p * 2^31."""
    require(0 <= p <= 1, "p is not from 0 to 1")
    last = math.ceil(p * 2**31) - 1
    return fill(x, generator, lambda words: words.view(torch.int32) & (1 << 31) - 1 <= last, 2)


@serves("bernoulli_.Tensor")
def _bernoulli_of_tensor(x: Tensor, p: Tensor, *, generator: Generator | None = None) -> Tensor:
    _require_floats(p)
    require(torch._debug_has_internal_overlap(x) != 1, "the output repeats an element")
    limits = (p.to(x.device).double() * 2.0**31).expand(x.shape)
    native(lambda: torch._assert_async(((p >= 0) & (p <= 1)).all()))
    halves = x.new_empty(x.shape, dtype=torch.int32)
    fill(halves, generator, lambda words: words.view(torch.int32) & (1 << 31) - 1, 2)
    return x.copy_(halves.double() < limits)


def _whole_numbers_of(dtype: torch.dtype) -> range:
    """Those that the type holds with no gap."""
    if dtype.is_floating_point:
        most = round(2 / torch.finfo(dtype).eps)
        return range(-most, most + 1)
    if dtype == torch.bool:
        return range(2)
    return range(torch.iinfo(dtype).min, min(torch.iinfo(dtype).max + 1, 1 << 63))


@serves("random_.from")
def _integers(
    x: Tensor, low: int, high: int | None, *, generator: Generator | None = None
) -> Tensor:
    held = _whole_numbers_of(x.dtype)
    high = held.stop if high is None else high
    require(held.start <= low < high <= held.stop, "the type does not hold all of the range")
    span = high - low

    def values_of(words: Tensor) -> Tensor:
        if span < 1 << 63:
            return words.remainder_(span).add_(low)
        if span < 1 << 64:  # As unsigned numbers, the words are below twice the span.
            is_beyond = (words < 0) & (words >= span - (1 << 64))
            words = torch.where(is_beyond, words - as_int64(span), words)
        return words.add_(low)

    return fill(x, generator, lambda words: native(values_of, words))


@serves("random_.default", "random_.to")
def _integers_from_zero(
    x: Tensor, high: int | None = None, *, generator: Generator | None = None
) -> Tensor:
    return _integers(x, 0, high, generator=generator)


@serves("randperm.generator_out")
def _permutation(n: int, *, generator: Generator | None, out: Tensor) -> Tensor:
    """The order of n words, no two of which are equal."""
    require(0 <= n <= _whole_numbers_of(out.dtype).stop, "the type does not hold n - 1")
    words = fill(out.new_empty(n, dtype=torch.int64), generator, lambda words: words)
    return out.resize_(n).copy_(native(torch.argsort, words))


@serves("multinomial.default")
def _multinomial(
    weights: Tensor, count: int, replacement: bool = False, *, generator: Generator | None = None
) -> Tensor:
    _require_floats(weights)
    require(weights.ndim in (1, 2) and count > 0, "wanted a vector or matrix, and some samples")
    require(weights.shape[-1] >= (1 if replacement else count), "there are too few categories")
    bounds = samebits.running("sum", weights, dtype=torch.float64)
    totals = bounds[..., -1:]
    native(
        lambda: torch._assert_async(
            (weights >= 0).all() & ((totals > 0) & (totals < math.inf)).all(),
            "probability tensor contains either `inf`, `nan` or element < 0, or sums to 0",
        )
    )
    if replacement or count == 1:
        points = fill(bounds.new_empty((*weights.shape[:-1], count)), generator, _fractions)
        return torch.searchsorted(bounds / totals, points, right=True)
    waits = fill(bounds.new_empty(weights.shape), generator, _exponentials)
    return (weights.double() / waits).topk(count).indices
