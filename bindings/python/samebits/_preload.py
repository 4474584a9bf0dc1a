"""Loading kernels before their first call."""

import operator
import re
from collections.abc import Callable
from typing import Any

from . import _core
from ._table import BUILT_IN_OPS, built_in_key, key_of

_CPU, _CUDA = 1, 2


def _dlpack_device(device: Any) -> tuple[int, int]:
    if hasattr(device, "__dlpack_device__"):
        device_type, number = device.__dlpack_device__()
        return int(device_type), number
    if hasattr(device, "__index__"):
        return _CUDA, operator.index(device)
    if match := re.fullmatch(r"(cpu)(?::0)?|cuda:([0-9]{1,9})", str(device).strip().lower()):
        return (_CPU, 0) if match[1] else (_CUDA, int(match[2]))
    raise ValueError(
        f"preload: device is {device!r}; wanted a GPU's number, a name such as 'cuda:0', "
        "or an array on that device"
    )


def preload(device: Any, *ops: str | Callable[..., Any]) -> None:
    """Loads the kernels of the given ops, or else of all, onto a GPU.

    Otherwise a kernel is loaded by the first call that needs it, which then waits for all the work
    on that GPU. `device` is a GPU's number, a name or a framework's device with that number, such
    as "cuda:0", or an array on it. For the CPU there is nothing to load.
    """
    device_type, number = _dlpack_device(device)
    wanted = ops or (*map(built_in_key, BUILT_IN_OPS), *_core.op_names())
    for key in dict.fromkeys(map(key_of, wanted)):
        _core.preload(key, device_type, number)
