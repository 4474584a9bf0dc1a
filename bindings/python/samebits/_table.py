"""What the library says of itself."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypedDict

from . import _core

_PACKAGE = Path(__file__).resolve().parent
_BUILT_IN_PREFIX = "samebits."
# The adapters for frameworks serve only these.
BUILT_IN_OPS = tuple(_core.built_in_names())
# The roles of the inputs that may be None, which stands for the lowest and the highest value.
BOUND_ROLES = ("lower_bound", "upper_bound")
# The kinds of option whose value is an array on the inputs' device.
ARRAY_KINDS = ("mask", "tensor")
SHAPE_RULES = ("broadcast", "reduce", "slices", "matmul")


class InputRule(TypedDict):
    """What an op wants of one input. SamebitsInput in samebits.h explains each field."""

    name: str
    role: str
    type_rule: str


class Option(TypedDict):
    name: str
    kind: str
    summary: str
    default_value: str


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
    input_rules: list[InputRule]
    shape_rule: str
    cuts: str


class KeyedRow(Row):
    """A row with its op's key: a name that finds this op whatever plugins are loaded later."""

    key: str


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
    return _core.describe(key_of(op))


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


def built_in_key(name: str) -> str:
    """Finds the built-in op of that name, even once a plugin has taken the name."""
    return _BUILT_IN_PREFIX + name


def key_of(op: Any) -> str:
    """Of an op that a user gave by name or as its function."""
    name = getattr(getattr(op, "__self__", None), "op_key", None) or getattr(op, "__name__", op)
    if not isinstance(name, str):
        raise TypeError(f"op is {op!r}; wanted a name such as 'sum', or a function of samebits")
    return built_in_key(name.removeprefix(_BUILT_IN_PREFIX)) if _core.is_built_in(name) else name


@functools.cache
def row_of(key: str) -> KeyedRow:
    """Describing an op takes longer than a small call. Its types and devices may be out of date."""
    if key_of(key) != key:  # A key may come from another process, as in a task of Dask's.
        raise ValueError(f"{key} is a plugin's op; wanted that plugin loaded in this process too")
    return {**_core.describe(key), "key": key}


def row_for(op: Any) -> KeyedRow:
    """Of an op that a user gave by name or as its function."""
    return row_of(key_of(op))


def default_of(option: Option) -> Any:
    """What a call gets if it leaves the option out."""
    text = option["default_value"]
    if not text:
        return None
    if option["kind"] == "axes":
        return int(text)
    if option["kind"] == "number":
        return float(text)
    return text in ("1", "true") if option["kind"] == "flag" else text


def default_eps(row: Row) -> float:
    """0 for an op that takes none."""
    return sum(float(default_of(each)) for each in row["options"] if each["name"] == "eps")


def option_values(row: Row, given: Mapping[str, Any]) -> list[Any]:
    """In the row's order, with its default for each option that is not given."""
    return [given.get(option["name"], default_of(option)) for option in row["options"]]


def split_arguments(row: Row, arguments: list[Any]) -> tuple[list[Any], dict[str, Any]]:
    """A call's inputs, and its options by name."""
    count, names = len(row["inputs"]), (option["name"] for option in row["options"])
    return arguments[:count], dict(zip(names, arguments[count:], strict=True))


def reduces(row: Row) -> bool:
    """Whether the shape rule is "reduce". Refuses one that this package does not know."""
    if row["shape_rule"] not in SHAPE_RULES:
        raise TypeError(
            f"{row['name']}: the shape rule {row['shape_rule']!r} takes no masks, nulls or Dask "
            "arrays; wanted plain arrays"
        )
    return row["shape_rule"] == "reduce"


def keeps_slices(row: Row) -> bool:
    """Whether the result has the input's shape, and each element depends on its whole slice."""
    return row["shape_rule"] == "slices"


def multiplies(row: Row) -> bool:
    return row["shape_rule"] == "matmul"


def chooses_dtype(row: Row) -> bool:
    return row["output_type"] in ("total", "real", "single")
