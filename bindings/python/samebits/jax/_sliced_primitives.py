"""Two JAX primitives: a grouped, running or rolling call, and the derivative of a sum or a mean.

The derivative is linear, and its transpose is the same primitive with a flag turned. So every
order of derivative is made of the library's ops, and a gradient has PyTorch's bits.

The first operand of each is its input. Masks of that rank follow, and last the labels of groups.
"""

# Much of JAX's interface for primitives has no annotations.
# mypy: allow-untyped-calls

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .. import _dtypes, _sliced_gradients
from .._slicing import Slicing
from ._primitives import (
    Call,
    add_axes,
    bind,
    custom_call,
    gathered,
    result_type,
    sharded_like,
    spread,
    varying_alike,
)
from ._query import packed, query

_NUMBERS = ("min_count", "count", "window", "reverse")


class Sliced(NamedTuple):
    """All of a call that is known when it is traced. `call` has the one axis."""

    call: Call
    kind: str
    min_count: int
    groups: int  # A tuple already has a `count`.
    window: int
    reverse: bool

    def split(self, operands: Sequence[Any]) -> tuple[list[Any], Slicing]:
        """The input and the masks, and the slicing with its labels."""
        arrays = list(operands)
        labels = arrays.pop() if self.kind == "grouped" else None
        numbers = self.min_count, labels, self.groups, self.window, self.reverse
        return arrays, Slicing(self.kind, self.call.axes[0], *numbers)


_sliced_p = Primitive("samebits_sliced")
_sliced_p.multiple_results = True
_derivative_p = Primitive("samebits_sliced_derivative")
_derivative_p.multiple_results = True


def _labels(slicing: Slicing) -> list[Any]:
    return [] if slicing.labels is None else [slicing.labels]


def bind_sliced(call: Call, slicing: Slicing, *arrays: Any) -> list[Any]:
    numbers = (getattr(slicing, name) for name in _NUMBERS)
    sliced = Sliced(call._replace(axes=(slicing.axis,)), slicing.kind, *numbers)
    return list(_sliced_p.bind(*varying_alike([*arrays, *_labels(slicing)]), sliced=sliced))


# ---- The call ----


def _exact_result(sliced: Sliced, operands: Sequence[Any]) -> tuple[tuple[int, ...], Any]:
    call, (arrays, slicing) = sliced.call, sliced.split(operands)
    options = {**dict(call.options), "axis": packed(call.op, slicing)}
    shape, dtype = query(call.row, arrays, options, call.dtype)
    return shape, _dtypes.numpy_dtype(dtype)


def _types(*operands: Any, sliced: Sliced) -> list[Any]:
    shape, dtype = _exact_result(sliced, operands)
    result = result_type(operands[0], shape, jax.dtypes.canonicalize_dtype(dtype))
    return [result] * sliced.call.row["output_count"]


def _lower(context: Any, *operands: Any, sliced: Sliced) -> Any:
    _, slicing = sliced.split(context.avals_in)
    numbers = {name: np.int64(getattr(slicing, name)) for name in ("axis", *_NUMBERS)}
    attributes = {**dict(sliced.call.options), **numbers, "slicing": slicing.kind}
    result = _exact_result(sliced, context.avals_in)
    return custom_call(context, sliced.call.row, operands, attributes, result)


def _jvp(operands: Sequence[Any], tangents: Sequence[Any], *, sliced: Sliced) -> Any:
    results = _sliced_p.bind(*operands, sliced=sliced)
    row, types = sliced.call.row, [jax.typeof(each) for each in results]
    if not jnp.issubdtype(types[0].dtype, jnp.floating) or type(tangents[0]) is ad.Zero:
        return results, [ad.Zero(each.to_tangent_aval()) for each in types]
    _sliced_gradients.require_formula(row, sliced.kind)
    (x, *where), slicing = sliced.split(operands)
    masks = {"where": where[0]} if where else {}
    if _sliced_gradients.reads_input(row, slicing):
        masks["is_nan"] = jnp.isnan(x)
    arrays = varying_alike([tangents[0], *masks.values(), *_labels(slicing)])
    derivative = _Derivative(tuple(masks), x.dtype, types[0].dtype, False)
    (found,) = _derivative_p.bind(*map(gathered, arrays), sliced=sliced, derivative=derivative)
    return results, [sharded_like(found, types[0])]


# ---- Its derivative ----


class _Derivative(NamedTuple):
    masks: tuple[str, ...]  # Which of "where" and "is_nan" are operands.
    input_dtype: Any
    result_dtype: Any
    is_transposed: bool  # It then takes the result's cotangent, and gives the input's.


def _name(dtype: Any) -> str | None:
    return None if dtype is None else _dtypes.name_of(jnp.dtype(dtype))


def _sliced(op: str, x: Any, slicing: Slicing, dtype: Any, *mask: Any) -> Any:
    return bind_sliced(Call(op, dtype=_name(dtype)), slicing, x, *mask)[0]


def _ungroup(values: Any, slicing: Slicing) -> Any:
    labels, axis, count = slicing.labels.astype(int), slicing.axis, slicing.count
    zeros = jnp.zeros([1 if i == axis else n for i, n in enumerate(values.shape)], values.dtype)
    places = jnp.where((labels >= 0) & (labels < count), labels, count)
    return jnp.take(jnp.concatenate([values, zeros], axis), places, axis, mode="clip")


_FRAMEWORK = _sliced_gradients.Framework(
    numpy=jnp,
    sliced=_sliced,
    reduce_first=lambda op, inputs, dtype: bind(Call(op, (0,), _name(dtype)), *inputs)[0][0],
    ungroup=_ungroup,
    true_like=lambda x: jnp.ones([1] * x.ndim, bool),
)


def _derivative_types(*operands: Any, sliced: Sliced, derivative: _Derivative) -> list[Any]:
    (moved, *_), slicing = sliced.split(operands)
    shape = list(moved.shape)
    if slicing.labels is not None:
        shape[slicing.axis] = slicing.labels.shape[0] if derivative.is_transposed else slicing.count
    dtype = derivative.input_dtype if derivative.is_transposed else derivative.result_dtype
    return [result_type(moved, tuple(shape), dtype)]


def _derive(*operands: Any, sliced: Sliced, derivative: _Derivative) -> list[Any]:
    row, ((moved, *masks), slicing) = sliced.call.row, sliced.split(operands)
    named = dict(zip(derivative.masks, masks, strict=True))
    where, is_nan = named.get("where"), named.get("is_nan")
    if not derivative.is_transposed:
        return [_tangent(row, slicing, moved, derivative.result_dtype, where, is_nan)]
    types = map(jax.typeof, operands)
    (wanted,) = _derivative_types(*types, sliced=sliced, derivative=derivative)
    dtype = wanted.dtype if wanted.dtype.itemsize > 1 else jnp.dtype("float32")  # No float8 sum.
    found = _sliced_gradients.gradient(
        _FRAMEWORK, row, slicing, moved, wanted.shape, dtype, where, is_nan
    )
    return [found.astype(wanted.dtype)]


def _tangent(row: Any, slicing: Slicing, moved: Any, dtype: Any, where: Any, is_nan: Any) -> Any:
    """It is 0 where the result is NaN for want of elements, as the gradient passes nothing on."""
    numbers = where if is_nan is None else ~is_nan if where is None else where & ~is_nan
    used = numbers if row["nan"] == "skip" else where
    least = slicing.min_count or int(row["computes"] == "mean")
    slicing.min_count, counted = 0, numbers if slicing.min_count else used
    found = _sliced(row["computes"], moved, slicing, dtype, *([] if used is None else [used]))
    if not least or (counted is None and slicing.labels is None):
        return found
    mask = _FRAMEWORK.true_like(moved) if counted is None else counted
    lengths = [moved.shape[i] if i == slicing.axis else n for i, n in enumerate(mask.shape)]
    counts = _sliced("count_nonzero", jnp.broadcast_to(mask, lengths), slicing, None)
    return jnp.where(counts >= least, found, 0)


def _derivative_jvp(operands: Sequence[Any], tangents: Sequence[Any], **parameters: Any) -> Any:
    moved = ad.instantiate_zeros(tangents[0])
    return [_derivative_p.bind(each, *operands[1:], **parameters) for each in (operands[0], moved)]


def _transpose(
    cotangents: Sequence[Any], _: Any, *others: Any, sliced: Sliced, derivative: _Derivative
) -> list[Any]:
    turned = derivative._replace(is_transposed=not derivative.is_transposed)
    cotangent = ad.instantiate_zeros(cotangents[0])
    found = _derivative_p.bind(cotangent, *others, sliced=sliced, derivative=turned)
    return [*found, *[None] * len(others)]


# ---- Both ----


def _batch(
    primitive: Any, operands: Sequence[Any], batch_axes: Sequence[Any], **parameters: Any
) -> Any:
    sliced, pairs = parameters["sliced"], list(zip(operands, batch_axes, strict=True))
    size = next(x.shape[axis] for x, axis in pairs if axis is not None)
    stacks = [add_axes(x, 0) if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in pairs]
    stacks[0] = spread(stacks[0], (size, *stacks[0].shape[1:]))
    if sliced.kind == "grouped" and batch_axes[-1] is not None:
        # A call has one vector of labels, so each of the batch is a call of its own.
        stacks = [gathered(spread(x, (size, *x.shape[1:]))) for x in stacks]
        results = jax.lax.map(lambda each: primitive.bind(*each, **parameters), stacks)
    else:
        if sliced.kind == "grouped":
            stacks[-1] = operands[-1]
        sliced = sliced._replace(call=sliced.call._replace(axes=(sliced.call.axes[0] + 1,)))
        results = primitive.bind(*stacks, **parameters | {"sliced": sliced})
    return results, [0] * len(results)


@functools.partial(jax.jit, static_argnames=("primitive", "sliced", "derivative"))
def _run(*operands: Any, primitive: Any, **parameters: Any) -> Any:
    return primitive.bind(*operands, **parameters)


def _run_eagerly(primitive: Any, *operands: Any, **parameters: Any) -> Any:
    with jax.disable_jit(False):
        return _run(*operands, primitive=primitive, **parameters)


for _each in _sliced_p, _derivative_p:
    _each.def_impl(functools.partial(_run_eagerly, _each))
    batching.primitive_batchers[_each] = functools.partial(_batch, _each)
_sliced_p.def_abstract_eval(_types)
_derivative_p.def_abstract_eval(_derivative_types)
mlir.register_lowering(_sliced_p, _lower, platform="cpu")
mlir.register_lowering(_sliced_p, _lower, platform="cuda")
mlir.register_lowering(_derivative_p, mlir.lower_fun(_derive, multiple_results=True))
ad.primitive_jvps[_sliced_p] = _jvp
ad.primitive_jvps[_derivative_p] = _derivative_jvp
ad.primitive_transposes[_derivative_p] = _transpose
