"""Forward derivatives, which JAX transposes for grad.

Every reduction in a rule is the library's, and so is the transpose of every broadcast, since it
goes through spread. A rule belongs to what a row `computes`, and so serves its nan form too.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.interpreters import ad

from .._derivatives import PARTIALS, Pairs, is_centred, near_zero
from . import _exact_gradients
from ._primitives import Call, bind, call_p, gathered, rounded, spread, total
from ._query import constant

_FAR = 2.0**64


def _select(condition: Any, x: Any, otherwise: float = 0) -> Any:
    return jnp.where(condition, x, jnp.asarray(otherwise, x.dtype))


def _is_same(a: Any, b: Any) -> Any:
    """By bits, since XLA takes every subnormal for zero. Every NaN is alike."""
    a_bits, b_bits = (
        jax.lax.bitcast_convert_type(each, f"uint{8 * each.dtype.itemsize}") for each in (a, b)
    )
    return (a_bits == b_bits) | (jnp.isnan(a) & jnp.isnan(b))


class _Slices:
    """A reduction's input, as its rule sees it. Narrow types are worked on in float32."""

    def __init__(self, call: Call, operands: Sequence[Any], result: Any) -> None:
        self.call, self.result = call, result
        self.input, *mask = operands
        is_wide = jnp.float64 in (self.input.dtype, result.dtype)
        self.dtype = jnp.float64 if is_wide else jnp.float32
        if call.row["nan"] == "skip":
            mask.append(~jnp.isnan(self.input))
        # The elements in the slices, or None for all.
        self.kept = self.wide(functools.reduce(jnp.logical_and, mask)) if mask else None

    def keep(self, x: Any, otherwise: float = 0) -> Any:
        return x if self.kept is None else _select(self.kept, x, otherwise)

    def wide(self, x: Any) -> Any:
        return spread(x, self.input.shape)

    def values(self) -> Any:
        return self.keep(self.input.astype(self.dtype))

    def reduce(self, op: str, *inputs: Any, **options: str) -> Any:
        """The op on the kept elements of its inputs, broadcast back to their shape."""
        mask = [] if self.kept is None else [self.kept]
        call = Call(op, self.call.axes, options=tuple(options.items()))
        return self.wide(bind(call, *inputs, *mask)[0])

    def count(self, flags: Any) -> Any:
        return total(flags, self.call.axes, self.dtype)

    def length(self) -> Any:
        if self.kept is None:
            extents = (self.input.shape[axis] for axis in self.call.axes)
            return jnp.asarray(float(math.prod(extents)), self.dtype)
        return self.count(self.kept)

    def freedom(self) -> Any:
        """The length less `correction`, or NaN if that is not positive."""
        count = self.length()
        if (correction := self.number("correction", self.dtype)) is not None:
            count -= correction
        return _select(count > 0, count, math.nan)

    def number(self, option: str, dtype: Any) -> Any:
        text = dict(self.call.options).get(option)
        return None if text is None else constant(option, text, dtype)

    def weigh(self, tangent: Any, partials: Any) -> Any:
        terms = self.keep(partials) * self.keep(tangent).astype(self.dtype)
        if self.result.dtype.itemsize == 1:  # A sum cannot be asked for in float8.
            return total(terms, self.call.axes).astype(self.result.dtype)
        return total(terms, self.call.axes, self.result.dtype)


def _sum(slices: _Slices, tangent: Any) -> Any:
    return total(slices.keep(tangent), slices.call.axes, slices.result.dtype)


def _mean(slices: _Slices, tangent: Any) -> Any:
    terms = total(slices.keep(tangent), slices.call.axes, slices.dtype)
    return (terms / slices.length()).astype(slices.result.dtype)


def _signs(slices: _Slices) -> Any:
    """The derivative of abs, which in JAX is 1 at zero. By bits, to see a subnormal's sign."""
    x = jax.lax.stop_gradient(slices.input)
    magnitudes = bind(Call("absmax"), x)[0]
    rises = _is_same(x, magnitudes) | _is_same(magnitudes, jnp.zeros_like(x))
    return jnp.where(rises & ~jnp.isnan(x), 1, -1).astype(slices.dtype)


def _shares(slices: _Slices, candidates: Any) -> Any:
    """Tied extremes, `initial` among them, have equal shares."""
    wins = slices.keep(_is_same(candidates, slices.wide(slices.result)))
    count = slices.count(wins)
    if (initial := slices.number("initial", slices.result.dtype)) is not None:
        count += _is_same(slices.result, initial).astype(slices.dtype)
    return _select(wins, 1 / count)


def _extreme(slices: _Slices, tangent: Any) -> Any:
    shares = _shares(slices, slices.input)
    return slices.weigh(_select(shares > 0, tangent), shares)


def _absmax(slices: _Slices, tangent: Any) -> Any:
    magnitudes = bind(Call("absmax"), slices.input)[0]
    shares = _shares(slices, magnitudes)
    return slices.weigh(_select(shares > 0, tangent), shares * _signs(slices))


def _scaled(slices: _Slices) -> tuple[Any, Any]:
    """The values times a power of two that takes each slice from the range's ends; that power."""
    x = slices.values()
    fixed = jax.lax.stop_gradient(x)
    largest = bind(Call("absmax", slices.call.axes), fixed)[0]
    is_small = largest < 1 / _FAR
    scale = jnp.where(largest > _FAR, 1 / _FAR, jnp.where(is_small, _FAR, 1)).astype(x.dtype)
    # XLA takes a subnormal for zero, so its product is made from its bits.
    info = np.finfo(x.dtype)
    bits = jax.lax.bitcast_convert_type(fixed, f"int{info.bits}")
    steps = bits & np.iinfo(bits.dtype).max
    exact = jnp.where(bits < 0, -steps, steps).astype(x.dtype) * (
        float(info.smallest_subnormal) * _FAR
    )
    is_subnormal = is_small & (steps < 1 << info.nmant)
    return jnp.where(is_subnormal, exact + (x - fixed) * scale, x * scale), scale


def _over_root(x: Any, root: Any) -> Any:
    """Where a norm or deviation is zero it has no derivative, and 0 is a subgradient."""
    return _select(root != 0, x / _select(root != 0, root, 1))


def _norm(slices: _Slices, tangent: Any) -> Any:
    x, _ = _scaled(slices)
    return slices.weigh(tangent, _over_root(x, slices.reduce("norm", x)))


def _half_variance_partials(slices: _Slices, x: Any) -> Any:
    deviations = slices.keep(x - slices.reduce("mean", x))
    # What is left of their mean is the rounding of the first, which may be as large as they are.
    deviations = slices.keep(deviations - slices.reduce("mean", deviations))
    return deviations / slices.freedom()


def _var(slices: _Slices, tangent: Any) -> Any:
    x, scale = _scaled(slices)
    return slices.weigh(tangent, _half_variance_partials(slices, x) * (2 / scale))


def _std(slices: _Slices, tangent: Any) -> Any:
    options = {name: str(text) for name, text in slices.call.options}
    x, _ = _scaled(slices)
    deviation = slices.reduce("std", x, **options)
    return slices.weigh(tangent, _over_root(_half_variance_partials(slices, x), deviation))


def _prod(slices: _Slices, tangent: Any) -> Any:
    """One other zero enters as its value, not as 0, which keeps second derivatives right."""
    x = slices.keep(slices.values(), 1)
    is_zero = x == 0
    factors, zeros = _select(~is_zero, x, 1), _select(is_zero, x)
    other_count = slices.count(is_zero) - is_zero.astype(slices.dtype)
    other_zeros = _select(other_count == 1, slices.reduce("sum", zeros) - zeros)
    others = slices.reduce("prod", factors) / factors
    # Zero times finite numbers is zero, even if their product overflows.
    vanishes = (other_count > 0) & jnp.isinf(others) & slices.reduce("all", jnp.isfinite(x))
    partials = _select(~vanishes, others) * _select(other_count > 0, other_zeros, 1)
    if (initial := slices.number("initial", slices.result.dtype)) is not None:
        partials *= initial.astype(slices.dtype)
    return slices.weigh(tangent, partials)


def _logsumexp(slices: _Slices, tangent: Any) -> Any:
    """Not exp(x - result), which would magnify the rounding of a large result."""
    x = slices.values()
    largest = slices.reduce("max", jax.lax.stop_gradient(x), initial="-inf")
    shifted = slices.keep(x - largest)
    # The library's exp has no float64.
    powers = jnp.exp(shifted) if x.dtype == jnp.float64 else bind(Call("exp"), shifted)[0]
    return slices.weigh(tangent, powers / slices.reduce("sum", powers))


_REDUCTIONS: dict[str, Callable[[_Slices, Any], Any]] = {
    "sum": _sum,
    "mean": _mean,
    "max": _extreme,
    "min": _extreme,
    "minmax": _extreme,
    "absmax": _absmax,
    "sum_abs": lambda slices, tangent: slices.weigh(tangent, _signs(slices)),
    "sum_squares": lambda slices, tangent: slices.weigh(tangent, 2 * slices.values()),
    "norm": _norm,
    "var": _var,
    "std": _std,
    "prod": _prod,
    "logsumexp": _logsumexp,
}


def _pick(operands: Sequence[Any], tangents: Sequence[Any], result: Any) -> Any:
    """The tangent of the operand that was picked, or half of each in a tie."""
    wins = [_is_same(spread(operand, result.shape), result) for operand in operands]
    first, second = (
        _select(won, spread(tangent, result.shape))
        for won, tangent in zip(wins, tangents, strict=True)
    )
    return (first + second) * jnp.where(wins[0] & wins[1], 0.5, 1).astype(result.dtype)


def _clip(operands: Sequence[Any], tangents: Sequence[Any], result: Any) -> Any:
    (raised,) = bind(Call("maximum"), *operands[:2])
    raised_tangent = _pick(operands[:2], tangents[:2], raised)
    return _pick([raised, operands[2]], [raised_tangent, tangents[2]], result)


_ELEMENTWISE = {"maximum": _pick, "minimum": _pick, "clip": _clip}


def _vecdot(call: Call, operands: Sequence[Any], tangents: Sequence[Any], result: Any) -> Any:
    x1, x2, *mask = operands
    pairs = [(tangents[0], x2), (x1, tangents[1])]
    terms = [
        rounded("vecdot", call.axes, result.dtype, a, b, *mask)
        for a, b in pairs
        if ad.Zero not in (type(a), type(b))
    ]
    return functools.reduce(jnp.add, terms)


def _of_pairs(call: Call, operands: Sequence[Any], tangents: Sequence[Any], result: Any) -> Any:
    inputs, mask = operands[:2], list(operands[2:])
    shape = jnp.broadcast_shapes(*(x.shape for x in inputs))
    if call.row["nan"] == "skip":
        mask += [~jnp.isnan(x) for x in inputs]
    mask = [functools.reduce(jnp.logical_and, mask)] if mask else []
    # float32 would round a wide integer, and so lose its distance from the mean.
    is_wide = result.dtype == jnp.float64 or any(
        x.dtype.itemsize > (4 if jnp.issubdtype(x.dtype, jnp.floating) else 2) for x in inputs
    )
    dtype = jax.dtypes.canonicalize_dtype(jnp.float64 if is_wide else jnp.float32)

    def to_float(x: Any) -> Any:
        return spread(x.astype(dtype), shape)

    def slices_of(index: int) -> _Slices:
        x = inputs[index]
        plain = _Slices(call, [to_float(x), *mask], result)
        may_round = jnp.issubdtype(x.dtype, jnp.integer) and x.dtype.itemsize == dtype.itemsize
        if not may_round or not is_centred(call.row["computes"], index):
            return plain
        return _Slices(call, [near_zero(x, to_float, plain.reduce), *mask], result)

    slices = [slices_of(0), slices_of(1)]
    values, scales = zip(*map(_scaled, slices), strict=True)
    pairs = Pairs(values, scales, slices[0].reduce, slices[0].freedom)
    formula = PARTIALS[call.row["computes"]]
    terms = [
        rounded("vecdot", call.axes, dtype, tangent, formula(pairs, index), *mask)
        for index, tangent in enumerate(tangents[:2])
        if type(tangent) is not ad.Zero
    ]
    return functools.reduce(jnp.add, terms).astype(result.dtype)


def _matmul(operands: Sequence[Any], tangents: Sequence[Any], result: Any) -> Any:
    """Each term is the bias of the next product, so that XLA adds nothing."""
    (x1, x2, *_), (tangent1, tangent2, *of_bias) = operands, tangents
    pairs = [pair for pair in ((tangent1, x2), (x1, tangent2)) if ad.Zero not in map(type, pair)]
    so_far = [each for each in of_bias if type(each) is not ad.Zero]
    # With an empty inner axis, a product only broadcasts its bias and rounds it.
    for pair in pairs or [(gathered(x1)[..., :0], gathered(x2)[..., :0, :])]:
        so_far = [rounded("matmul", (), result.dtype, *pair, *so_far)]
    return so_far[0]


def _tangent(call: Call, operands: Sequence[Any], tangents: Sequence[Any], result: Any) -> Any:
    computes = call.row["computes"]
    if not jnp.issubdtype(result.dtype, jnp.floating):
        return ad.Zero(jax.typeof(result).to_tangent_aval())
    if _exact_gradients.serves(call):
        return _exact_gradients.tangent(call, operands, tangents, result)
    if computes == "vecdot":
        return _vecdot(call, operands, tangents, result)
    if computes in PARTIALS:
        return _of_pairs(call, operands, tangents, result)
    if computes == "matmul":
        return _matmul(operands, tangents, result)
    if computes in _REDUCTIONS:
        return _REDUCTIONS[computes](_Slices(call, operands, result), tangents[0])
    if computes in _ELEMENTWISE:
        return _ELEMENTWISE[computes](operands, list(map(ad.instantiate_zeros, tangents)), result)
    raise NotImplementedError(f"{call.op}: samebits.jax has no derivative for {computes}")


def _jvp(operands: Sequence[Any], tangents: Sequence[Any], *, call: Call) -> Any:
    results = bind(call, *operands)
    return results, [_tangent(call, operands, tangents, result) for result in results]


def register() -> None:
    ad.primitive_jvps[call_p] = _jvp
