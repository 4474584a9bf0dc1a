"""The derivative of each function, for samebits.torch and samebits.jax.

An entry takes that framework's samebits ops and a float32 array, and gives the derivative at each
element in float32. The adapter multiplies by the incoming gradient, and rounds once.

To have the same bits everywhere, use only those ops, abs, and +, - and *, and never add to a
product, which a compiler may fuse. A compiled division on a GPU is not correctly rounded.
"""

from collections.abc import Callable
from typing import Any

# By the row's `computes`.
DERIVATIVES: dict[str, Callable[[Any, Any], Any]] = {
    "exp": lambda ops, x: ops.exp(x),
    "tanh": lambda ops, x: ops.exp(-2 * abs(x)) * (1 + abs(ops.tanh(x))) ** 2,
}
