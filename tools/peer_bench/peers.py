"""The other libraries: how each is handed a cell's memory, compiled ahead and waited for."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import recipes
from frameworks import as_numpy, dtype_name, ml_dtypes, np, torch
from inputs import stored_array, views
from matrix import Cell, Shape

Call = Callable[[], Any]


def wait_for_gpu(_result: Any) -> None:
    torch.cuda.synchronize()


def wait_for_nothing(_result: Any) -> None:
    pass


class Peer:
    name: str
    version: str
    # Some cells take it seconds, and its time is linear in size, so a small trial comes first.
    has_trial = False
    # A first call may compile, and then is no sample.
    compiles_on_call = False
    # Its calls take a count, and repeat themselves without Python.
    loops_in_c = False

    def __init__(self, device: str) -> None:
        self.device = device
        self.wait: Callable[[Any], object] = wait_for_gpu if device == "cuda" else wait_for_nothing

    def compile(self, cell: Cell) -> None:
        """Runs for all cells at once, on many threads, before anything is timed."""

    def calls(self, cell: Cell, memories: list[Any]) -> list[Call]:
        """Its ways to the cell's result; none if it has no way."""
        raise NotImplementedError


class PyTorch(Peer):
    name = "PyTorch"
    version = str(torch.__version__)

    def calls(self, cell: Cell, memories: list[Any]) -> list[Call]:
        operands = views(memories, cell)
        return [partial(way, *operands) for way in recipes.torch_ways(cell)]


class NumPy(Peer):
    name = "NumPy"
    version = np.__version__
    has_trial = True

    def ways(self, cell: Cell) -> list[recipes.Way]:
        return recipes.numpy_ways(cell)

    def calls(self, cell: Cell, memories: list[Any]) -> list[Call]:
        operands = [as_numpy(operand) for operand in views(memories, cell)]
        return [partial(way, *operands) for way in self.ways(cell)]


class Bottleneck(NumPy):
    name = "Bottleneck"

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.bottleneck = import_module("bottleneck")
        self.version = self.bottleneck.__version__

    def ways(self, cell: Cell) -> list[recipes.Way]:
        return recipes.bottleneck_ways(self.bottleneck, cell)


class CuPy(Peer):
    name = "CuPy"
    has_trial = True
    compiles_on_call = True

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.cupy = import_module("cupy")
        self.version = self.cupy.__version__

    def adopt(self, tensor: Any) -> Any:
        if dtype_name(tensor) == "bfloat16":
            return self.cupy.from_dlpack(tensor.view(torch.int16)).view(ml_dtypes.bfloat16)
        return self.cupy.from_dlpack(tensor)

    def compile(self, cell: Cell) -> None:
        small = cell.shrunk(256)
        memories = [
            torch.ones(shape.size + shape.offset, dtype=getattr(torch, dtype), device=self.device)
            for shape, dtype in zip(small.operand_shapes, small.operand_dtypes, strict=True)
        ]
        for call in self.calls(small, memories):
            self.wait(call())

    def calls(self, cell: Cell, memories: list[Any]) -> list[Call]:
        operands = [self.adopt(operand) for operand in views(memories, cell)]
        return [partial(way, *operands) for way in recipes.cupy_ways(self.cupy, cell)]


class Jax(Peer):
    """Jitted. JAX has no views, so it gets the stored array, aligned, and indexes in the jit."""

    name = "JAX"

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.jax = import_module("jax")
        self.version = self.jax.__version__
        self.jax.config.update("jax_enable_x64", True)
        self.jax.config.update("jax_cpu_enable_async_dispatch", False)
        self.sharding = self.jax.sharding.SingleDeviceSharding(self.jax.devices(device)[0])
        self.wait = self.jax.block_until_ready
        self.compiled: dict[Cell, list[Any]] = {}
        self.aligned: tuple[object, list[Any]] = (None, [])

    def view(self, x: Any, shape: Shape) -> Any:
        """What `inputs.view` makes of a stored array."""
        jnp = self.jax.numpy
        if shape.order:
            x = x.transpose(shape.order)
        if columns := shape.columns:
            x = x[:, columns.start : columns.stop : columns.step]
        if shape.window:
            x = x[jnp.arange(len(x) - shape.window + 1)[:, None] + jnp.arange(shape.window)]
        if shape.repeats:
            x = jnp.broadcast_to(x, (len(x), shape.repeats))
        return x.T if shape.transposed else x

    def compile(self, cell: Cell) -> None:
        def on_stored(way: recipes.Way) -> recipes.Way:
            return lambda *xs: way(*map(self.view, xs, cell.operand_shapes))

        operands = [
            self.jax.ShapeDtypeStruct(shape.stored, dtype, sharding=self.sharding)
            for shape, dtype in zip(cell.operand_shapes, cell.operand_dtypes, strict=True)
        ]
        self.compiled[cell] = [
            self.jax.jit(on_stored(way)).lower(*operands).compile()
            for way in recipes.jax_ways(self.jax, cell)
        ]

    def calls(self, cell: Cell, memories: list[Any]) -> list[Call]:
        tensors = list(map(stored_array, memories, cell.operand_shapes))
        if cell.shape.offset:
            if self.aligned[0] != (key := (cell.dtype, cell.operand_shapes, cell.data)):
                self.aligned = (key, [tensor.clone() for tensor in tensors])
            tensors = self.aligned[1]
        operands = [self.jax.dlpack.from_dlpack(tensor) for tensor in tensors]
        return [partial(function, *operands) for function in self.compiled.pop(cell, [])]
