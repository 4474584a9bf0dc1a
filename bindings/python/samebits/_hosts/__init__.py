"""How to borrow and allocate the arrays of each framework. None is imported before its use."""

import functools
import sys

from .. import _core
from .base import Host
from .cupy_host import CupyHost
from .dlpack_host import DlpackHost, ExchangeHost
from .jax_host import JaxHost
from .numpy_host import numpy_host
from .torch_host import TorchHost

__all__ = ["Host", "host_of", "host_of_type"]


def _derives_from(array_type: type, module: str, name: str) -> bool:
    return issubclass(array_type, getattr(sys.modules.get(module), name, ()))


def host_of(array: object) -> Host:
    array_type: type = type(array)
    return host_of_type(array_type)


@functools.lru_cache(maxsize=256)
def host_of_type(array_type: type) -> Host:
    if _derives_from(array_type, "numpy", "ndarray"):
        return numpy_host()
    if _derives_from(array_type, "torch", "Tensor"):
        return TorchHost()
    if _derives_from(array_type, "cupy", "ndarray"):
        return CupyHost()
    if _derives_from(array_type, "jax", "Array") or _derives_from(array_type, "jax.core", "Tracer"):
        return JaxHost()
    if _core.has_exchange_api(array_type):
        return ExchangeHost()
    return DlpackHost() if hasattr(array_type, "__dlpack__") else numpy_host()
