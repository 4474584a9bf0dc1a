"""What the library says of itself."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypedDict

from . import _core

_PACKAGE = Path(__file__).resolve().parent
# The ops before any load_plugin. The adapters for frameworks serve only these.
BUILT_IN_OPS = tuple(_core.op_names())


class Option(TypedDict):
    name: str
    kind: str
    summary: str


class Laws(TypedDict):
    """What a simplifier may rely on. SamebitsLaws in samebits.h explains each field."""

    commutative: bool
    associative: bool
    idempotent: bool
    identity: str
    absorbing: str


class Row(TypedDict):
    """A row of the conformance table. SamebitsRow in samebits.h explains each field."""

    name: str
    summary: str
    computes: str
    nan: str
    all_nan: str
    empty: str
    signed_zeros: str
    ties: str
    accuracy: str
    output_type: str
    sibling: str
    numpy: str
    pytorch: str
    onnx: str
    dtypes: list[str]
    devices: list[str]
    inputs: list[str]
    output_count: int
    options: list[Option]
    kind: str
    float_laws: Laws
    integer_laws: Laws


class Backend(TypedDict):
    """One way to run kernels. SamebitsBackend in samebits.h explains each field."""

    name: str
    device: str
    detail: str
    device_count: int
    is_default: bool
    threads: int


def ops() -> list[str]:
    """The names of the ops. Each is a function of this package."""
    return _core.op_names()


def describe(op: str | Callable[..., Any]) -> Row:
    """What an op, given by name or as its function, takes and returns."""
    return _core.describe(getattr(op, "__name__", op))  # type: ignore[arg-type]


def devices() -> list[Backend]:
    """The back ends, and the hardware that each found.

    This starts CUDA, so a child that is forked afterwards cannot use a GPU, through any framework.
    Call it after forking, or ask another process: `samebits devices --json`.
    """
    return _core.backends()


def library_path() -> str:
    """The libsamebits.so that this package uses."""
    return str(_PACKAGE / "libsamebits.so")


def include_path() -> str:
    """The folder that holds samebits/samebits.h and dlpack/dlpack.h."""
    return str(_PACKAGE / "include")


def chooses_dtype(row: Row) -> bool:
    return row["output_type"] in ("total", "real")
