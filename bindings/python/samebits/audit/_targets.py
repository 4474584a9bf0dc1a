"""What the engine needs of a runtime, and the list of the built-in ones.

A target gives Python source, not functions. The audit runs that source and a reproducer prints it,
so the two cannot drift apart.
"""

import importlib
import importlib.util
from dataclasses import dataclass, field
from typing import Any

from .._table import Row, describe, ops
from ._model import Missing

_CLASSES = {
    "numpy": "NumPy",
    "torch": "Torch",
    "torch-compile": "TorchCompile",
    "jax": "Jax",
    "cupy": "CuPy",
    "onnxruntime": "OnnxRuntime",
    "tvm": "Tvm",
    "samebits": "Samebits",
}


@dataclass
class Source:
    """How to call one op on one type. `np` is already imported."""

    setup: str  # statements
    call: str  # an expression, with {} for the operands and then any axis
    put: str = "{}"  # makes an operand of a NumPy array
    get: str = "np.asarray({})"  # makes a NumPy array of a result
    on_constants: str = ""  # as call, but takes NumPy arrays and compiles them in
    given: dict[str, Any] = field(default_factory=dict)  # names that have no source


class Target:
    name: str
    version: str
    dtypes: tuple[str, ...] = ()  # to audit by default; empty for all but the 8-bit floats
    layouts: tuple[str, ...] = ("rows", "columns", "strided", "alone", "broadcast")
    compiles_each_shape = False
    least_extent = 1  # a shorter axis would cost another compilation

    def __init__(self, device: str) -> None:
        self.device = device

    def source(self, row: Row, dtype: str) -> Source | None:
        """None if the runtime has no such op."""
        raise NotImplementedError

    def pairs(self) -> list[tuple[str, str]]:
        """The (op, dtype) pairs worth auditing by default, in the table's order."""
        from ._kinds import kind_of  # It needs NumPy, which --help must not.

        has_ml_dtypes = importlib.util.find_spec("ml_dtypes") is not None
        return [
            (row["name"], dtype)
            for row in map(describe, ops())
            if kind_of(row)
            for dtype in row["dtypes"]
            if (dtype in self.dtypes if self.dtypes else not dtype.startswith("float8"))
            and (has_ml_dtypes or not needs_ml_dtypes(dtype))
            and self.source(row, dtype)
        ]


def takes_axis(row: Row) -> bool:
    return row["shape_rule"] in ("reduce", "slices")


def needs_ml_dtypes(dtype: str) -> bool:
    return dtype.startswith(("bfloat", "float8"))


def names() -> list[str]:
    return list(_CLASSES)


def open_target(name: str, device: str) -> Target:
    """Imports the runtime. Raises Missing if it or the device is absent."""
    if name not in _CLASSES:
        raise ValueError(f"no target is called {name!r}; wanted one of {', '.join(_CLASSES)}")
    if device not in ("cpu", "cuda"):
        raise ValueError(f"no device is called {device!r}; wanted cpu or cuda")
    try:
        runtimes = importlib.import_module("._runtimes", __package__)
        target: Target = getattr(runtimes, _CLASSES[name])(device)
    except ImportError as error:
        raise Missing(str(error).strip().partition("\n")[0]) from error
    return target
