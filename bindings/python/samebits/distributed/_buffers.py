"""Arrays as bytes, since no engine knows every element type.

A buffer is compact and of uint8: a NumPy array if its device is None, and else a PyTorch tensor.
"""

import functools
import importlib
from typing import Any

from .. import _dtypes
from .._general import is_instance
from .._hosts import host_of
from .._hosts.numpy_host import NumpyHost

numpy: Any = importlib.import_module("numpy")


def is_tensor(array: Any) -> bool:
    return type(array) is not numpy.ndarray and is_instance(array, "torch", "Tensor")


def checked(label: str, array: Any, *, writable: bool = False) -> Any:
    """A PyTorch tensor or a native NumPy array, refused for whatever a single call refuses."""
    host = host_of(array)
    if isinstance(host, NumpyHost):
        return host.export(label, array, None, writable)
    if not is_tensor(array):
        raise TypeError(f"{label} is a {type(array).__name__}; wanted a NumPy or PyTorch array")
    host.export(label, array, host.stream(array), writable)
    return array.detach()


@functools.cache
def size_of(dtype: str) -> int:
    """The bytes of an element, whose bits are the first number in its type's name."""
    return 1 if dtype == "bool" else int("".join(filter(str.isdigit, dtype.split("_")[0]))) // 8


def empty(rows: int, width: int, device: Any) -> Any:
    if device is None:
        return numpy.empty((rows, width), numpy.uint8)
    torch = importlib.import_module("torch")
    return torch.empty((rows, width), dtype=torch.uint8, device=device)


def _flat(tensor: Any) -> Any:
    """Tensor.view(dtype) wants a last stride of 1, even with fewer than two elements."""
    return tensor.as_strided((tensor.numel(),), (1,))


def as_tensor(buffer: Any) -> Any:
    """The same memory, flat. DLPack takes a read-only array, where from_numpy would warn."""
    if is_tensor(buffer):
        return _flat(buffer)
    torch = importlib.import_module("torch")
    if buffer.flags.writeable and buffer.size > 1:
        return torch.from_numpy(buffer.reshape(-1))
    return _flat(torch.from_dlpack(buffer))


def rows_of(array: Any, width: int, device: Any) -> Any:
    """The array's bytes, `width` to a row. No copy is made of a compact one on `device`."""
    if is_tensor(array):
        flat = _flat(array.resolve_neg().contiguous()).view(importlib.import_module("torch").uint8)
        flat = flat.cpu().numpy() if device is None else flat.to(device)
    else:
        flat = numpy.ascontiguousarray(array).reshape(-1).view(numpy.uint8)
        flat = flat if device is None else as_tensor(flat).to(device)
    return flat.reshape(len(flat) // width, width)


def typed(buffer: Any, dtype: str, shape: tuple[int, ...], like: Any) -> Any:
    """The same memory as elements. For a tensor `like` it is a tensor, so needs no ml_dtypes."""
    if is_tensor(buffer) or (like is not None and is_tensor(like)):
        return as_tensor(buffer).view(getattr(importlib.import_module("torch"), dtype)).view(shape)
    return buffer.reshape(-1).view(_dtypes.numpy_dtype(dtype)).reshape(shape)


def quickest(like: Any, *dtypes: str) -> Any:
    """What to give `typed` as `like`: None, which means NumPy, unless NumPy lacks one of the types.

    A call with `out` is quicker on NumPy's arrays than on PyTorch's.
    """
    return like if any(each.startswith(("bfloat", "float8")) for each in dtypes) else None


def result(buffer: Any, dtype: str, shape: tuple[int, ...], like: Any) -> Any:
    """The elements, in the framework and on the device of `like`."""
    if is_tensor(like):
        return typed(buffer, dtype, shape, like).to(like.device)
    array = typed(rows_of(buffer, 1, None), dtype, shape, like)
    return array if array.ndim else array[()]
