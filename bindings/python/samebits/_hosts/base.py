"""What a call needs from the framework that owns an array."""

from abc import ABC, abstractmethod
from typing import Any

LEGACY_DEFAULT_STREAM = 1
_CUDA, _CUDA_MANAGED = 2, 13


def is_on_gpu(array: Any) -> bool:
    return array.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED)


def to_capsule(array: Any, stream: int | None) -> Any:
    """The producer makes `stream` wait for the data. DLPack has no stream 0."""
    ordering = {"stream": stream or LEGACY_DEFAULT_STREAM} if is_on_gpu(array) else {}
    try:
        return array.__dlpack__(max_version=(1, 1), **ordering)
    except TypeError:  # A producer from before DLPack 1.0.
        return array.__dlpack__(**ordering)


class Host(ABC):
    """`like` is the call's first array. A `label` begins a refusal, as in "max: x"."""

    def stream(self, like: Any) -> int | None:
        """The CUDA stream to run on, or None on the CPU."""
        return None

    @abstractmethod
    def export(self, label: str, array: Any, stream: int | None, writable: bool) -> Any:
        """The array as _core takes it, ready on `stream`."""

    @abstractmethod
    def empty(self, op: str, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        """A new output on the device of `like`."""

    def export_new(self, op: str, output: Any, stream: int | None) -> Any:
        """Exports what `empty` gave."""
        return self.export(f"{op}: the result", output, stream, True)

    def workspace(self, like: Any, size: int) -> tuple[Any, int]:
        """GPU memory and its address, or address 0 to leave it to the library."""
        return None, 0

    def follows(self, array: Any, stream: int) -> bool:
        """Whether the framework's next use of the array waits by itself for work on `stream`."""
        return self.stream(array) in (None, stream)

    def finish(self, op: str, like: Any, output: Any) -> Any:
        """What the caller gets for a filled output from `empty`."""
        return output

    def finish_state(self, like: Any, words: Any) -> Any:
        """As `finish`, for a state's tensor, which must stay int64."""
        return words

    @abstractmethod
    def to_numpy(self, words: Any) -> Any:
        """A state's tensor as a NumPy array. On a GPU, this waits for it."""

    @abstractmethod
    def from_numpy(self, like: Any, words: Any) -> Any:
        """The reverse, to the device of `like`."""

    def mark_written(self, array: Any) -> None:
        """Called for an array given as `out`."""
        return
