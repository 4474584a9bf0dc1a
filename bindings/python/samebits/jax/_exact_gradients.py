"""The derivatives of the functions and the normalisations, whose steps are in _derivatives.py.

JAX gets a gradient by transposing each step of the forward derivative, which would round in other
places than PyTorch's gradient does. So here the whole forward derivative is one linear primitive,
and its transpose is the shared steps. Its operands are the call's, and then the tangents of those
that move.
"""

# Much of JAX's interface for primitives has no annotations.
# mypy: allow-untyped-calls

import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .._arithmetic import Number
from .._derivatives import (
    DERIVATIVES,
    NORMALISATIONS,
    Normalised,
    function_factors,
    normalisation_gradient,
)
from ._primitives import Call, add_axes, gathered, sharded_like, spread, varying_alike
from ._query import constant
from ._steps import ARITHMETIC, widened

_tangent_p = Primitive("samebits_tangent")


def serves(call: Call) -> bool:
    return call.row["computes"] in DERIVATIVES or call.row["computes"] in NORMALISATIONS


def tangent(call: Call, operands: Sequence[Any], tangents: Sequence[Any], result: Any) -> Any:
    moving = tuple(i for i, each in enumerate(tangents) if type(each) is not ad.Zero)
    if not moving or not result.size:
        return ad.Zero(jax.typeof(result).to_tangent_aval())
    arrays = varying_alike([*operands, *(tangents[i] for i in moving)])
    found = _tangent_p.bind(*map(gathered, arrays), call=call, moving=moving)
    return sharded_like(found, jax.typeof(result))


def _number(x: Any) -> Number:
    return Number(ARITHMETIC, widened(x))


def _sum(terms: Iterable[Number]) -> Number:
    return functools.reduce(operator.add, terms)


def _product(factors: Iterable[Number]) -> Number:
    return functools.reduce(operator.mul, factors)


# ---- Functions ----


def _function_factors(call: Call, inputs: Sequence[Any], index: int, change: Any) -> list[Number]:
    """Two, whose product is `change` times the derivative by the input at `index`."""
    found = function_factors(ARITHMETIC, call.row["computes"], list(map(widened, inputs)), index)
    *scales, last = map(_number, found)
    return [_product([_number(change), *scales]), last]


# ---- Normalisations ----


def _normalised(call: Call, operands: Sequence[Any]) -> Normalised:
    given = dict(zip(call.operand_names(), operands, strict=False))
    weight = _number(given["weight"]) if "weight" in given else None
    text = dict(call.options).get("eps")
    eps = None if text is None else float(constant("eps", text, jnp.dtype("float64")))
    return Normalised(call.row["computes"], _number(operands[0]), call.axes, weight, eps)


def _normalisation_factors(
    call: Call, operands: Sequence[Any], index: int, change: Any
) -> list[Number]:
    """One or two, whose product is the result's tangent if only the operand at `index` moves."""
    name, normalised, moved = (
        call.operand_names()[index],
        _normalised(call, operands),
        _number(change),
    )
    if name == "bias":
        return [Number(ARITHMETIC, spread(moved.array, operands[0].shape))]
    if name == "weight":
        return [moved, normalised.unweighted()]
    if normalised.computes == "log_softmax":  # The others are their own transposes.
        return [moved - moved.along("vecdot", call.axes, normalised.unweighted("softmax"))]
    factors = NORMALISATIONS[normalised.computes](normalised, moved)
    return factors if normalised.weight is None else [_product(factors), normalised.weight]


# ---- The primitive ----


def _forward(*arrays: Any, call: Call, moving: tuple[int, ...]) -> Any:
    operands, tangents = arrays[: -len(moving)], arrays[-len(moving) :]
    is_function = call.row["computes"] in DERIVATIVES
    factors_of = _function_factors if is_function else _normalisation_factors
    terms = [factors_of(call, operands, *each) for each in zip(moving, tangents, strict=True)]
    first, *other = terms[0] if len(terms) == 1 else [_sum(map(_product, terms))]
    dtype = call.dtype or operands[0].dtype
    return first.along("vecdot" if other else "sum", (), *other, dtype=dtype).array


def _gradient(call: Call, operands: Sequence[Any], index: int, cotangent: Any) -> Any:
    x = operands[index]
    stretched = tuple(axis for axis, extent in enumerate(x.shape) if extent == 1)
    if call.row["computes"] in DERIVATIVES:
        first, last = _function_factors(call, operands, index, cotangent)
        return first.along("vecdot", stretched, last, dtype=x.dtype).array
    name, normalised = call.operand_names()[index], _normalised(call, operands)
    return normalisation_gradient(normalised, _number(cotangent), name, stretched, x.dtype)


def _transpose(cotangent: Any, *arrays: Any, call: Call, moving: tuple[int, ...]) -> list[Any]:
    operands, tangents = arrays[: -len(moving)], arrays[-len(moving) :]
    cotangent = ad.instantiate_zeros(cotangent)
    return [None] * len(operands) + [
        _gradient(call, operands, index, cotangent) if ad.is_undefined_primal(each) else None
        for index, each in zip(moving, tangents, strict=True)
    ]


def _type(*arrays: Any, call: Call, moving: tuple[int, ...]) -> Any:
    shape = jnp.broadcast_shapes(*(each.shape for each in arrays))
    dtype = jnp.dtype(call.dtype or arrays[0].dtype)
    return arrays[0].update(shape=shape, dtype=dtype, weak_type=False)


def _jvp(arrays: Sequence[Any], tangents: Sequence[Any], **parameters: Any) -> Any:
    """A higher derivative is that of the steps."""
    changed = {i: each for i, each in enumerate(tangents) if type(each) is not ad.Zero}

    def of_changed(values: dict[int, Any]) -> Any:
        return _forward(*(values.get(i, each) for i, each in enumerate(arrays)), **parameters)

    return jax.jvp(of_changed, [{i: arrays[i] for i in changed}], [changed])


def _batch(arrays: Sequence[Any], batch_axes: Sequence[Any], *, call: Call, moving: Any) -> Any:
    """Every array gets the batch, so that each tangent keeps the shape of its operand."""
    pairs = list(zip(arrays, batch_axes, strict=True))
    size = next(x.shape[axis] for x, axis in pairs if axis is not None)
    stacks = [
        spread(add_axes(x, 0), (size, *x.shape)) if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in pairs
    ]
    call = call._replace(axes=tuple(axis + 1 for axis in call.axes))
    return _tangent_p.bind(*map(gathered, stacks), call=call, moving=moving), 0


_tangent_p.def_impl(_forward)
_tangent_p.def_abstract_eval(_type)
mlir.register_lowering(_tangent_p, mlir.lower_fun(_forward, multiple_results=False))
ad.primitive_jvps[_tangent_p] = _jvp
ad.primitive_transposes[_tangent_p] = _transpose
batching.primitive_batchers[_tangent_p] = _batch
