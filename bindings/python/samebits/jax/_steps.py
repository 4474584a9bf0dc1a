"""The arithmetic of the shared derivatives, in which each operation is a call of the library.

XLA would fuse a product into a sum, reorder constants, and on the CPU flush subnormals.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np

from .. import _dtypes
from .._arithmetic import Arithmetic
from ._primitives import Call, bind, spread, total


def widened(x: Any) -> Any:
    """In float32, or else float64. Without the copy, XLA may undo the rounding that made `x`."""
    return x if x.dtype.itemsize >= 4 else bind(Call("maximum"), x, x)[0].astype(jnp.float32)


def _beside(x: Any, other: Any) -> Any:
    """A float becomes an array with the rank and the type of `x`."""
    return np.full([1] * x.ndim, other, x.dtype) if isinstance(other, float) else other


def _call(op: str, x: Any, *others: Any) -> Any:
    return bind(Call(op), x, *(_beside(x, other) for other in others))[0]


def _along(
    op: str, axes: tuple[int, ...], *inputs: Any, dtype: Any = None, **numbers: float
) -> Any:
    options = tuple((name, float(number).hex()) for name, number in numbers.items())
    asked = None if dtype is None else _dtypes.name_of(dtype)
    return bind(Call(op, axes, asked, options), *inputs)[0]


def _add(a: Any, b: Any) -> Any:
    terms = a, _beside(a, b)
    shape = jnp.broadcast_shapes(*(term.shape for term in terms))
    return total(jnp.stack([spread(term, shape) for term in terms]), (0,)).reshape(shape)


def _multiply(a: Any, b: Any) -> Any:
    return _along("vecdot", (), a, _beside(a, b))


ARITHMETIC = Arithmetic(
    call=_call,
    along=_along,
    add=_add,
    multiply=_multiply,
    where=jnp.where,
    full_like=jnp.full_like,
)
