"""Each peer's ways to a grouped, running or rolling result."""

import ctypes
import functools
from collections.abc import Callable
from importlib import import_module
from typing import Any

from cub_peer import cub_version
from frameworks import as_numpy, np, torch
from native import cuda_library
from peers import Call, wait_for_gpu, wait_for_nothing
from slicing_cells import ATOMIC, COPY, DETERMINISTIC, SlicingCell, SlicingShape


def group_extents(shape: SlicingShape) -> tuple[int, ...]:
    return (shape.count, *shape.extents[1:])


class SlicingPeer:
    """Making one raises ImportError if its library is not installed."""

    name: str
    package: str
    shows_version = True  # on the page; false for a second way of one library
    # A first call may compile, and then is no sample. On a GPU it runs only where there is a rival.
    compiles = False

    def __init__(self, device: str) -> None:
        self.device = device
        self.wait: Callable[[Any], object] = wait_for_gpu if device == "cuda" else wait_for_nothing
        self.library = import_module(self.package)
        self.version = str(self.library.__version__) if self.shows_version else ""

    def adopt(self, tensor: Any) -> Any:
        return as_numpy(tensor)

    def compile(self, cell: SlicingCell) -> None:
        """Runs for all cells at once, on many threads, before anything is timed."""

    def calls(self, cell: SlicingCell, x: Any, labels: Any) -> list[Call]:
        """Takes adopted arrays. Gives no call if it has no way."""
        raise NotImplementedError


# ---- On the CPU ----


class NumPy(SlicingPeer):
    name, package = "NumPy", "numpy"

    def calls(self, cell: SlicingCell, x: Any, labels: Any) -> list[Call]:
        shape, xp = cell.shape, self.library

        def add_at() -> Any:
            totals = xp.zeros(group_extents(shape), x.dtype)
            xp.add.at(totals, labels, x)
            return totals

        def bincount(weights: Any = x) -> Any:
            return xp.bincount(labels, weights, shape.count)

        match shape.slicing, cell.op:
            case "running", "sum":
                return [lambda: xp.cumsum(x, shape.axis)]
            case "running", "max":
                return [lambda: xp.maximum.accumulate(x, shape.axis)]
            case "grouped", "sum":
                return [add_at, bincount] if x.ndim == 1 else [add_at]
            case "grouped", "mean":
                return [lambda: add_at() / bincount(None), lambda: bincount() / bincount(None)]
        return []


class Pandas(SlicingPeer):
    """It gets its labels as categories, so it need not find the groups."""

    name = package = "pandas"

    def calls(self, cell: SlicingCell, x: Any, labels: Any) -> list[Call]:
        shape, op, pandas = cell.shape, cell.op.removeprefix("nan"), self.library
        table = pandas.Series(x, copy=False) if x.ndim == 1 else pandas.DataFrame(x, copy=False)
        if shape.slicing == "running":
            return [lambda: getattr(table, f"cum{op}")(axis=shape.axis).to_numpy()]
        if shape.slicing == "rolling":
            least = cell.options.get("min_count", 1)
            return [lambda: getattr(table.rolling(shape.window, least), op)().to_numpy()]
        groups = pandas.Categorical.from_codes(labels, range(shape.count))
        return [lambda: getattr(table.groupby(groups, observed=False), op)().to_numpy()]


class Bottleneck(SlicingPeer):
    name, package = "Bottleneck", "bottleneck"

    def calls(self, cell: SlicingCell, x: Any, labels: Any) -> list[Call]:
        if cell.shape.slicing != "rolling":
            return []
        function = getattr(self.library, f"move_{cell.op.removeprefix('nan')}")
        options = {"min_count": cell.options.get("min_count", 1)}
        if cell.op == "std":
            options = {"min_count": 2, "ddof": cell.options["correction"]}
        return [lambda: function(x, cell.shape.window, **options)]


class Numbagg(SlicingPeer):
    name = package = "numbagg"
    compiles = True

    def calls(self, cell: SlicingCell, x: Any, labels: Any) -> list[Call]:
        shape, op = cell.shape, cell.op.removeprefix("nan")
        if shape.slicing == "grouped":
            grouped = getattr(self.library, f"group_nan{op}")
            return [lambda: grouped(x, labels, axis=0, num_labels=shape.count).T]
        if shape.slicing == "running" or op == "max":
            return []
        moving, least = getattr(self.library, f"move_{op}"), cell.options.get("min_count", 1)
        return [lambda: moving(x, window=shape.window, min_count=least)]


# ---- On a GPU ----


class PyTorch(SlicingPeer):
    name, package = ATOMIC, "torch"

    def adopt(self, tensor: Any) -> Any:
        return tensor

    def calls(self, cell: SlicingCell, x: Any, labels: Any) -> list[Call]:
        shape = cell.shape

        def index_add() -> Any:
            return x.new_zeros(group_extents(shape)).index_add_(0, labels, x)

        match shape.slicing, cell.op:
            case "running", "sum":
                return [lambda: x.cumsum(shape.axis)]
            case "running", "max":
                return [lambda: x.cummax(shape.axis).values]
            case "grouped", "sum":
                return [index_add]
            case "grouped", "mean":
                return [lambda: index_add() / labels.bincount(minlength=shape.count)]
        return []


class DeterministicPyTorch(PyTorch):
    """It may take seconds, so it runs only where it is the rival."""

    name, shows_version = DETERMINISTIC, False

    def calls(self, cell: SlicingCell, x: Any, labels: Any) -> list[Call]:
        def deterministic(call: Call) -> Any:
            # use_deterministic_algorithms does the same, after seconds of importing the compiler.
            torch.set_deterministic_debug_mode("error")
            try:
                return call()
            finally:
                torch.set_deterministic_debug_mode("default")

        calls = super().calls(cell, x, labels) if cell.rival == self.name else []
        return [functools.partial(deterministic, call) for call in calls]


class Copy(PyTorch):
    """Not a peer, but what a GPU's windows are held to. Its output is allocated beforehand."""

    name, shows_version = COPY, False

    def calls(self, cell: SlicingCell, x: Any, labels: Any) -> list[Call]:
        if cell.shape.slicing != "rolling":
            return []
        return [functools.partial(torch.empty_like(x).copy_, x)]


class CuPy(NumPy):
    name, package = "CuPy", "cupy"
    compiles = True

    def adopt(self, tensor: Any) -> Any:
        return self.library.from_dlpack(tensor)

    def compile(self, cell: SlicingCell) -> None:
        shape = cell.shape.shrunk(256)
        x = self.library.zeros(shape.extents, cell.dtype)
        labels = self.library.zeros(shape.length, np.int64)
        for call in self.calls(SlicingCell(cell.op, shape), x, labels):
            call()

    def calls(self, cell: SlicingCell, x: Any, labels: Any) -> list[Call]:
        """It has no running maximum, and its bincount is add.at with more kernels to compile."""
        return super().calls(cell, x, labels)[:1] if cell.op == "sum" else []


class Jax(SlicingPeer):
    name, package = "JAX", "jax"
    compiles = True

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.library.config.update("jax_enable_x64", True)
        self.sharding = self.library.sharding.SingleDeviceSharding(self.library.devices(device)[0])
        self.wait = self.library.block_until_ready
        self.compiled: dict[SlicingCell, Any] = {}

    def adopt(self, tensor: Any) -> Any:
        return self.library.dlpack.from_dlpack(tensor)

    def compile(self, cell: SlicingCell) -> None:
        jax, shape = self.library, cell.shape

        def running(x: Any) -> Any:
            return getattr(jax.lax, f"cum{cell.op}")(x, shape.axis)

        def grouped(x: Any, labels: Any) -> Any:
            totals = jax.ops.segment_sum(x, labels, shape.count)
            if cell.op == "sum":
                return totals
            return totals / jax.ops.segment_sum(jax.numpy.ones_like(x), labels, shape.count)

        x = jax.ShapeDtypeStruct(shape.extents, cell.dtype, sharding=self.sharding)
        labels = jax.ShapeDtypeStruct((shape.length,), "int64", sharding=self.sharding)
        if shape.slicing == "running":
            self.compiled[cell] = jax.jit(running).lower(x).compile()
        elif shape.slicing == "grouped":
            self.compiled[cell] = jax.jit(grouped).lower(x, labels).compile()

    def calls(self, cell: SlicingCell, x: Any, labels: Any) -> list[Call]:
        if cell.shape.slicing == "rolling":
            return []
        if cell not in self.compiled:
            self.compile(cell)
        return [functools.partial(self.compiled[cell], *([x] if labels is None else [x, labels]))]


class Cub(PyTorch):
    """DeviceScan, through cub_scan.cu, with its output and workspace allocated beforehand."""

    name = "CUB"

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.scans = cuda_library("cub_scan")
        self.version = cub_version(self.scans)

    def calls(self, cell: SlicingCell, x: Any, labels: Any) -> list[Call]:
        shape = cell.shape
        if shape.slicing != "running" or shape.axis != x.ndim - 1:
            return []
        function = getattr(self.scans, f"cub_running_{cell.op}_{cell.dtype}")
        output, size = torch.empty_like(x), ctypes.c_size_t()

        def scan(workspace: Any) -> Any:
            tensors = (x, output, workspace)
            pointers = [None if t is None else ctypes.c_void_p(t.data_ptr()) for t in tensors]
            if error := function(*pointers, ctypes.byref(size), x.numel(), shape.length):
                raise RuntimeError(f"CUDA error {error}")
            return output

        scan(None)
        return [functools.partial(scan, x.new_empty(max(size.value, 1), dtype=torch.uint8))]


# By the name that --peer takes.
PEERS: dict[str, dict[str, tuple[type[SlicingPeer], ...]]] = {
    "cpu": {
        "numpy": (NumPy,),
        "pandas": (Pandas,),
        "bottleneck": (Bottleneck,),
        "numbagg": (Numbagg,),
    },
    "cuda": {
        "pytorch": (PyTorch, DeterministicPyTorch, Copy),
        "cub": (Cub,),
        "cupy": (CuPy,),
        "jax": (Jax,),
    },
}
