"""The libraries under test, untyped so that linting does not need them installed.

They size their thread pools when first imported, so import this only once those are set.
"""

from functools import reduce
from importlib import import_module
from typing import Any

ml_dtypes: Any = import_module("ml_dtypes")
np: Any = import_module("numpy")
samebits: Any = import_module("samebits")
torch: Any = import_module("torch")


def counterpart(op: str, column: str, module: Any) -> Any:
    """The function that the op's row names in its `numpy` or `pytorch` column, or else None.

    `module` stands for the name's first word, so CuPy and jax.numpy can follow NumPy's column.
    """
    _, *path = samebits.describe(op)[column].split(".")
    found = reduce(lambda owner, name: getattr(owner, name, None), path, module)
    return found if callable(found) else None


def dtype_name(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def as_numpy(tensor: Any) -> Any:
    """The same memory, with the same strides."""
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    return tensor.numpy()


def as_torch(array: Any) -> Any:
    """The same memory."""
    if isinstance(array, torch.Tensor):
        return array
    if array.dtype == ml_dtypes.bfloat16:
        return torch.as_tensor(array.view(np.int16)).view(torch.bfloat16)
    return torch.as_tensor(array)


def numbers_at(result: Any, positions: list[int]) -> list[float]:
    """Elements of any framework's result, by row-major position, as Python numbers."""
    if isinstance(result, np.ndarray | np.generic | int | float):
        return list(np.asarray(result).reshape(-1)[positions].tolist())
    tensor = result if isinstance(result, torch.Tensor) else torch.from_dlpack(result)
    return list(tensor.reshape(-1)[positions].tolist())
