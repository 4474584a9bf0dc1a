"""A tensor in a Relax function that is being written."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from ... import _core
from ..._graphs import Refusal, Value
from ..._table import built_in_key, describe
from .floats import ARITHMETIC, FORMATS, PREDICATES, Operation, Steps
from .host import Expr, Extent, relax, te, tirx, tvm, tvm_ffi

OWN_KERNEL = "samebits.strict"  # The attribute that marks the kernels written here.
_OPAQUE = 8  # The op_pattern of a kernel that FuseOps leaves alone.
_INTEGERS = ("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32")
_TARGET_KINDS = ("llvm", "cuda")


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Refusal(reason)


def extents_of(shape: Iterable[Expr]) -> list[Extent]:
    return [int(each) if isinstance(each, tirx.IntImm) else each for each in shape]


def shape_of(ty: Any) -> list[Extent]:
    is_known = isinstance(ty.shape, relax.ShapeExpr) and ty.dtype is not None
    require(is_known, "a shape or a type is unknown; R.match_cast can name it")
    require(ty.ndim <= _core.MAX_RANK, f"the rank is over {_core.MAX_RANK}")
    if ty.vdevice is not None:
        kind = ty.vdevice.target.kind.name
        require(kind in _TARGET_KINDS, f"the device is {kind}; wanted llvm or cuda")
    return extents_of(ty.shape.values)


def is_one(extent: Extent) -> bool:
    return isinstance(extent, int) and extent == 1


def are_same(first: list[Extent], second: list[Extent]) -> bool:
    return bool(tvm_ffi.structural_equal(relax.ShapeExpr(first), relax.ShapeExpr(second)))


def broadcast_shape(tensors: Iterable["Tensor"]) -> list[Extent]:
    """Relax has checked that the shapes fit."""
    columns = itertools.zip_longest(*(x.shape[::-1] for x in tensors), fillvalue=1)
    return [next((n for n in column if not is_one(n)), 1) for column in columns][::-1]


def broadcast_element(x: Any, index: Sequence[Expr]) -> Expr:
    """Inside a kernel."""
    pairs = zip(extents_of(x.shape), index[len(index) - x.ndim :], strict=True)
    return x(*(0 if is_one(n) else i for n, i in pairs))


def _argument(value: Any) -> Expr:
    """As the library's TVM FFI functions take it. A list holds axes, counted from 0."""
    if isinstance(value, Tensor):
        return value.expr
    if isinstance(value, list):
        return relax.ShapeExpr(value)
    if isinstance(value, str):
        return tvm.ir.StringImm(value)
    return relax.op.null_value() if value is None else relax.prim_value(value)


class Tensor(Value):
    def __init__(self, builder: Any, expr: Expr) -> None:
        self.builder, self.expr, self.shape = builder, expr, shape_of(expr.ty)

    @property
    def dtype(self) -> str:
        return str(self.expr.ty.dtype)

    @property
    def rank(self) -> int:
        return len(self.shape)

    def emit(self, call: Expr) -> Self:
        return type(self)(self.builder, self.builder.emit(call))

    def constant(self, number: float, dtype: str | None = None) -> Self:
        dtype = dtype or self.dtype
        with np.errstate(over="ignore"):
            return type(self)(self.builder, relax.const(np.array(number), dtype))

    def number(self) -> float | None:
        """Its value, if it is a constant of rank 0."""
        is_number = isinstance(self.expr, tvm.ir.GenericConst) and not self.shape
        return float(self.expr.value.numpy()) if is_number else None

    # ---- The library's ops ----

    def library(self, name: str, arguments: Sequence[Any], shape: list[Extent], dtype: str) -> Self:
        ty = relax.TensorType(shape, dtype, self.expr.ty.vdevice)
        return self.emit(
            relax.call_dps_packed(f"samebits.{name}", [*map(_argument, arguments)], ty)
        )

    def require_served(self, op: str) -> None:
        is_served = self.dtype in describe(built_in_key(op))["dtypes"]
        require(is_served, f"samebits has no {op} in {self.dtype}")

    def call(self, op: str, *others: Self) -> Self:
        self.require_served(op)
        return self.library(op, (self, *others), broadcast_shape((self, *others)), self.dtype)

    def reduced(
        self, op: str, axes: list[int], keepdims: bool = False, dtype: str | None = None
    ) -> Self:
        self.require_served(op)
        kept = [(axis, n) for axis, n in enumerate(self.shape) if keepdims or axis not in axes]
        shape = [1 if axis in axes else n for axis, n in kept]
        return self.library(op, (self, axes, keepdims), shape, dtype or self.dtype)

    def normalised(self, op: str, axes: list[int], *options: Any) -> Self:
        self.require_served(op)
        return self.library(op, (self, axes, *options), self.shape, self.dtype)

    def matmul(
        self, other: Self, shape: list[Extent], dtype: str, bias: Self | None = None
    ) -> Self:
        for each in (self, other):
            each.require_served("matmul")
        require(dtype in FORMATS, f"samebits has no matmul that gives {dtype}")
        return self.library("matmul", (self, other, bias), shape, dtype)

    # ---- Kernels ----

    def kernel(
        self, name: str, shape: list[Extent], element: Callable[..., Expr], *inputs: Any
    ) -> Self:
        """`element` takes an index and the inputs, which are Tensors or lists of extents.

        A symbolic extent is only valid inside the kernel if it has come in as one of those.
        """

        def compute(extents: list[Expr], *inner: Any) -> Any:
            return te.compute(extents, lambda *index: element(index, *inner), name=name)

        call = self.builder.call_te(
            compute,
            *map(_argument, (shape, *inputs)),
            primfunc_name_hint=f"samebits_{name}",
            primfunc_attrs={"op_pattern": _OPAQUE, OWN_KERNEL: True},
        )
        return self.emit(call)

    def _pointwise(self, name: str, operation: Operation, dtype: str, *others: Self) -> Self:
        def element(index: Sequence[Expr], *inputs: Any) -> Expr:
            steps = Steps()
            result = operation(steps, *(broadcast_element(x, index) for x in inputs))
            return steps.finished(result, dtype)

        return self.kernel(name, broadcast_shape((self, *others)), element, self, *others)

    def exact(self, operation: str, *others: Self) -> Self:
        if self.dtype in _INTEGERS:
            return self.emit(getattr(relax.op, operation)(self.expr, *(x.expr for x in others)))
        require(self.dtype in FORMATS, f"samebits does not compute in {self.dtype}")
        require(all(x.dtype == self.dtype for x in others), "the operands differ in type")
        if operation in PREDICATES:
            return self._pointwise(operation, PREDICATES[operation], "bool", *others)
        return self._pointwise(operation, ARITHMETIC[operation], self.dtype, *others)

    def to(self, dtype: str) -> Self:
        if dtype == self.dtype:
            return self
        if dtype in _INTEGERS and self.dtype in _INTEGERS:
            return self.emit(relax.op.astype(self.expr, dtype))
        is_served = {dtype, self.dtype} <= {*FORMATS, *_INTEGERS}
        require(is_served, f"samebits has no cast from {self.dtype} to {dtype}")
        return self._pointwise("cast", lambda steps, x: steps.cast(x, dtype), dtype)

    # ---- Moving elements ----

    def gathered(
        self, name: str, shape: list[Extent], source: Callable[..., Any], fill: float = 0
    ) -> Self:
        """`source` takes an index of the result and this tensor's extents, and gives an index here.

        Where that index lies outside this tensor, the result has `fill`.
        """

        def element(index: Sequence[Expr], x: Any, outside: Any) -> Expr:
            place = source(index, x.shape)
            bounds = (tirx.all(i >= 0, i < n) for i, n in zip(place, x.shape, strict=True))
            return tirx.if_then_else(tirx.all(*bounds), x(*place), outside())

        return self.kernel(name, shape, element, self, self.constant(fill))

    def positions(self, count: Extent) -> Self:
        """0, 1, 2 and so on, in the same graph."""
        return self.kernel("positions", [count], lambda index: index[0].astype("int64"))

    def reshape(self, shape: list[Extent]) -> Self:
        if are_same(shape, self.shape):
            return self
        return self.emit(relax.op.reshape(self.expr, relax.ShapeExpr(shape)))

    def flatten(self) -> Self:
        return self.reshape([math.prod(self.shape)])

    def along(self, axes: Sequence[int], rank: int) -> Self:
        """With that rank, in which its own axes stand at `axes`, which ascend."""
        extents = dict(zip(axes, self.shape, strict=True))
        return self.reshape([extents.get(axis, 1) for axis in range(axes[0], rank)])

    def permute(self, order: Sequence[int]) -> Self:
        if list(order) == sorted(order):
            return self
        return self.emit(relax.op.permute_dims(self.expr, list(order)))

    def relaid(self, layout: str, wanted: str) -> Self:
        """Each layout has a letter for each axis, as in NCHW."""
        require(sorted(layout) == sorted(wanted), f"the layout {layout} or {wanted} is in blocks")
        return self.permute([layout.index(letter) for letter in wanted])

    def broadcast_to(self, shape: list[Extent]) -> Self:
        return self.emit(relax.op.broadcast_to(self.expr, relax.ShapeExpr(shape)))
