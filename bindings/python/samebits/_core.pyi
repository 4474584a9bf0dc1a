"""The C extension.

An exported argument is a plain value, a DLPack capsule, a pair of a capsule and its true strides,
a native NumPy array, or an array with the DLPack exchange API.

An `op` is whatever samebits_op_find takes, so "samebits.exp" is always the built-in exp.
"""

from collections.abc import Callable
from typing import Any

from ._table import Backend, Row

VERSION: str
MAX_RANK: int

def op_names() -> list[str]: ...
def built_in_names() -> list[str]: ...
def is_built_in(op: str, /) -> bool: ...
def dtype_names() -> list[str]: ...
def describe(op: str, /) -> Row: ...
def backends() -> list[Backend]: ...
def preload(op: str, device_type: int, device_id: int, /) -> None: ...
def load_plugin(path: bytes, /) -> None: ...
def make_function(
    op: str,
    name: str,
    doc: str,
    slots: dict[str, int],
    defaults: tuple[Any, ...],
    required_count: int,
    positional_slots: tuple[int, ...],
    name_of_dtype: Callable[[Any], str],
    general_call: Callable[[list[Any], str | None, Any], Any],
    reword: Callable[[BaseException, tuple[str, ...]], None],
    /,
) -> Callable[..., Any]:
    """`slots` maps each keyword to its place among the inputs, options, dtype and out.

    `defaults` has what the first slots get if a call leaves them out; the others get None.
    `reword` gets the exception and the keywords of a call that failed. The function keeps `op` as
    `__self__.op_key`.
    """

def adopt_numpy(
    name_of_dtype: Callable[[Any], str], dtype_of_name: Callable[[str], Any], /
) -> None:
    """From now on, calls on plain NumPy arrays stay in C."""

def adopt_cupy(
    array_type: type, current_gpu: Callable[[], int], current_stream: Callable[[int], Any], /
) -> None:
    """From now on, calls on plain CuPy arrays stay in C. NumPy must have been adopted."""

def adopt_torch(
    tensor_type: type,
    parameter_type: type,
    is_grad_enabled: Callable[[], bool],
    to_dlpack: Callable[[Any], Any],
    raw_stream: Callable[[int], int] | None,
    dtype_of_name: Callable[[str], Any],
    forward_ad_globals: dict[str, Any],
    empty_strided_cpu: Callable[..., Any] | None,
    empty_strided_cuda: Callable[..., Any] | None,
    current_gpu: Callable[[], int] | None,
    /,
) -> None:
    """From now on, calls on plain PyTorch tensors and parameters stay in C."""

def query(
    op: str, exported: tuple[Any, ...], dtype: str | None, /
) -> tuple[tuple[int, ...], str, int]:
    """Takes the inputs and options. Gives the outputs' shape and type, and the workspace size."""

def call(
    op: str, exported: tuple[Any, ...], stream: int, workspace: int, workspace_bytes: int, /
) -> None:
    """Takes the inputs, options and outputs. With a workspace at 0, the library finds its own."""

def fold(
    op: str,
    dtype: str,
    numbers: tuple[Any, ...],
    exported: tuple[Any, ...],
    output_type: str | None,
    /,
) -> tuple[str, tuple[int, int]]:
    """`exported` is None for each input, then the options. Gives the outputs' type and bits."""

# A state is an exported tensor and a label. A chunk is the inputs, dtype, offset and shape.
_Label = tuple[str, str, str, bool, bool, int]

def slicing(
    kind: int,
    reverse: bool,
    axis: int,
    count: int,
    window: int,
    offset: int,
    min_count: int,
    exported: Any,
    start: _Label | None,
    /,
) -> Any:
    """An exported `axis`. `exported` is None, the labels, or with `start` that state's tensor."""

def state_query(
    op: str, chunk: tuple[Any, ...], options: tuple[Any, ...], /
) -> tuple[tuple[int, ...], int]:
    """Gives the shape of the state's tensor, and the workspace size."""

def state_partial(
    op: str,
    chunk: tuple[Any, ...],
    options: tuple[Any, ...],
    tensor: Any,
    stream: int,
    workspace: int,
    workspace_bytes: int,
    /,
) -> _Label: ...
def state_merge(
    a: Any, a_label: _Label, b: Any, b_label: _Label, merged: Any, stream: int, /
) -> _Label: ...
def state_finish(
    tensor: Any, label: _Label, options: tuple[Any, ...], outputs: tuple[Any, ...], stream: int, /
) -> None: ...
def accumulate(x: Any, levels: Any, refused: Any, stream: int, /) -> None: ...
def state_encode(tensor: Any, label: _Label, /) -> bytes: ...
def state_encoded_shape(data: bytes, /) -> tuple[int, ...]: ...
def state_decode(data: bytes, tensor: Any, /) -> _Label: ...
def dtype_of(exported: Any, /) -> str | None:
    """None for a type that the library lacks."""

def has_exchange_api(array_type: type, /) -> bool: ...
def exchange_stream(array: Any, /) -> int | None:
    """The producer's current stream, or None for an array that is not on a GPU."""

def exchange_empty(like: Any, shape: tuple[int, ...], dtype: str, /) -> Any:
    """Raises BufferError if the producer cannot allocate."""
