"""The ops as JAX functions, which work under jit, vmap and grad, on the CPU and on CUDA.

Each built-in op is a function of this package, as are grouped, running, rolling, cumsum and
nancumsum. It takes the same arguments, but for out and accumulate, since a JAX array cannot be
written to.
"""

import typing as _typing

from .. import _versions
from .._adapters import ROWS as _ROWS
from .._lacking import no_attribute as _no_attribute

_versions.require("jax")

from . import _functions, _gradients, _primitives  # noqa: E402
from ._slicings import cumsum, grouped, nancumsum, rolling, running  # noqa: E402

_primitives.register_handlers()
_gradients.register()

__all__ = ["cumsum", "grouped", "nancumsum", "rolling", "running"]
__all__ += _ROWS

globals().update({name: _functions.make_function(name) for name in _ROWS})


def __getattr__(name: str) -> _typing.Callable[..., _typing.Any]:
    raise _no_attribute("module 'samebits.jax'", name)
