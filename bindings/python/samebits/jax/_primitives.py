"""Two JAX primitives: a call of any op, and a broadcast whose transpose is the library's sum.

A call's operands are the op's inputs, then any mask, weight or bias. They and its results all have
one rank: a product's are stacks of matrices, and a reduction keeps its axes, so vmap need not
transpose its input.
"""

# Much of JAX's interface for primitives has no annotations.
# mypy: allow-untyped-calls

import ctypes
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .. import _dtypes, _products
from .._adapters import ROWS
from .._table import ARRAY_KINDS, KeyedRow, keeps_slices, multiplies, reduces
from ._query import query

_TARGET = "samebits"


def takes_axes(row: KeyedRow) -> bool:
    return reduces(row) or keeps_slices(row)


class Call(NamedTuple):
    """All of a call that is known when it is traced."""

    op: str
    axes: tuple[int, ...] = ()  # Counted from the start.
    dtype: str | None = None  # The caller's choice.
    # Flags, and numbers as text: as floats, -0.0 would find 0.0 in JAX's caches.
    options: tuple[tuple[str, bool | str], ...] = ()

    @property
    def row(self) -> KeyedRow:
        return ROWS[self.op]

    def attributes(self) -> dict[str, Any]:
        found: dict[str, Any] = dict(self.options)
        if takes_axes(self.row):
            found["axis"] = np.array(self.axes, np.int64)
        if reduces(self.row):
            found["keepdims"] = True
        return found

    def operand_names(self) -> list[str]:
        """In order. The call may lack the last few."""
        passed_over = {name for name, value in self.options if value is False}
        arrays = (each["name"] for each in self.row["options"] if each["kind"] in ARRAY_KINDS)
        return [*self.row["inputs"], *(name for name in arrays if name not in passed_over)]


call_p = Primitive("samebits")
call_p.multiple_results = True
spread_p = Primitive("samebits_spread")


def register_handlers() -> None:
    path = Path(__file__).resolve().parents[1] / "libsamebits_xla.so"
    if not path.exists():
        raise ImportError(
            "samebits was built without its JAX adapter, for want of xla/ffi/api/c_api.h, which "
            "is in the jaxlib wheel. Run `pip install . -C "
            f"cmake.define.XLA_FFI_INCLUDE_DIR={jax.ffi.include_dir()}`."
        )
    library = ctypes.CDLL(str(path))
    for platform, handler in ("cpu", library.samebits_xla_cpu), ("CUDA", library.samebits_xla_cuda):
        jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(handler), platform=platform)


def varying_alike(operands: Sequence[Any]) -> list[Any]:
    """Under shard_map, a primitive's operands must differ along the same axes of the mesh."""
    varying = [jax.typeof(operand).manual_axis_type.varying for operand in operands]
    lacking = [tuple(frozenset().union(*varying) - own) for own in varying]
    return [
        jax.lax.pcast(operand, axes, to="varying") if axes else operand
        for operand, axes in zip(operands, lacking, strict=True)
    ]


def bind(call: Call, *operands: Any) -> list[Any]:
    return list(call_p.bind(*varying_alike(operands), call=call))


def total(x: Any, axes: tuple[int, ...], dtype: Any = None) -> Any:
    """The sum of floats, by default in their own type."""
    return bind(Call("sum", axes, _dtypes.name_of(x.dtype if dtype is None else dtype)), x)[0]


def rounded(op: str, axes: tuple[int, ...], dtype: Any, *operands: Any) -> Any:
    """Rounded once to `dtype`, but for float8, in which a sum cannot be asked for."""
    asked = _dtypes.name_of(dtype) if dtype.itemsize > 1 else "float32"
    return bind(Call(op, axes, asked), *operands)[0].astype(dtype)


def spread(x: Any, shape: tuple[int, ...]) -> Any:
    """Broadcasts to a shape of the same rank."""
    return x if x.shape == shape else spread_p.bind(x, shape=shape)


def add_axes(x: Any, at: int, count: int = 1) -> Any:
    """Not expand_dims, whose transpose is XLA's sum."""
    return x.reshape(*x.shape[:at], *[1] * count, *x.shape[at:]) if count else x


def _resharded(x: Any, spec: Any, mesh: Any) -> Any:
    """An array that was never put on a mesh has an empty one."""
    own = jax.typeof(x).sharding
    if own.spec == spec:
        return x
    return jax.reshard(x, jax.NamedSharding(own.mesh if mesh.empty else mesh, spec))


def sharded_like(x: Any, wanted: Any) -> Any:
    """On a mesh with explicit axes, a cotangent must be sharded as its primal is."""
    return _resharded(x, wanted.sharding.spec, wanted.sharding.mesh)


def gathered(x: Any) -> Any:
    """On such a mesh, JAX does not join or cut a sharded axis."""
    return _resharded(x, jax.P(*[None] * x.ndim), jax.typeof(x).sharding.mesh)


# ---- Shapes and types ----


def result_type(operand: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    """An axis stays sharded if it keeps its length."""
    extents = zip(operand.sharding.spec, operand.shape, shape, strict=True)
    spec = jax.P(*(axis if old == new else None for axis, old, new in extents))
    sharding = operand.sharding.update(spec=spec)
    return operand.update(shape=shape, dtype=dtype, weak_type=False, sharding=sharding)


def _exact_result(call: Call, operands: Sequence[Any]) -> tuple[tuple[int, ...], Any]:
    shape, dtype = query(call.row, operands, call.attributes(), call.dtype)
    return shape, _dtypes.numpy_dtype(dtype)


def _call_types(*operands: Any, call: Call) -> list[Any]:
    shape, dtype = _exact_result(call, operands)
    result = result_type(operands[0], shape, jax.dtypes.canonicalize_dtype(dtype))
    return [result] * call.row["output_count"]


call_p.def_abstract_eval(_call_types)
spread_p.def_abstract_eval(lambda x, *, shape: result_type(x, shape, x.dtype))


# ---- Running ----


def custom_call(
    context: Any,
    row: KeyedRow,
    operands: Sequence[Any],
    attributes: dict[str, Any],
    result: tuple[tuple[int, ...], Any],
) -> Any:
    """Lowers a call whose results have that shape and type in the library.

    Without x64, the library still writes 64-bit integers, and XLA then cuts them.
    """

    def run(*arrays: Any) -> list[Any]:
        with jax.enable_x64(True):
            results = [jax.ShapeDtypeStruct(*result)] * row["output_count"]
            outputs = jax.ffi.ffi_call(_TARGET, results)(*arrays, op=row["key"], **attributes)
            return [output.astype(context.avals_out[0].dtype) for output in outputs]

    return mlir.lower_fun(run, multiple_results=True)(context, *operands)


def _lower_call(context: Any, *operands: Any, call: Call) -> Any:
    result = _exact_result(call, context.avals_in)
    return custom_call(context, call.row, operands, call.attributes(), result)


@functools.partial(jax.jit, static_argnames="call")
def _run_call(*operands: Any, call: Call) -> Any:
    return call_p.bind(*operands, call=call)


def _call_eagerly(*operands: Any, call: Call) -> Any:
    with jax.disable_jit(False):
        return _run_call(*operands, call=call)


def _broadcast(x: Any, *, shape: tuple[int, ...]) -> Any:
    return jnp.broadcast_to(x, shape)


call_p.def_impl(_call_eagerly)
spread_p.def_impl(_broadcast)
mlir.register_lowering(call_p, _lower_call, platform="cpu")
mlir.register_lowering(call_p, _lower_call, platform="cuda")
mlir.register_lowering(spread_p, mlir.lower_fun(_broadcast, multiple_results=False))


# ---- vmap ----


def _batch_call(operands: Sequence[Any], batch_axes: Sequence[Any], *, call: Call) -> Any:
    pairs = list(zip(operands, batch_axes, strict=True))
    at, size = next((axis, operand.shape[axis]) for operand, axis in pairs if axis is not None)
    if multiplies(call.row):  # Its last two axes must stay last.
        at = 0
    aligned = [
        add_axes(operand, at) if axis is None else jnp.moveaxis(operand, axis, at)
        for operand, axis in pairs
    ]
    if all(axis is None for axis in batch_axes[: len(call.row["inputs"])]):
        # A mask, weight or bias is broadcast to fit the inputs, but not the inputs to fit it.
        x = aligned[0]
        aligned[0] = spread(x, (*x.shape[:at], size, *x.shape[at + 1 :]))
    results = bind(call._replace(axes=tuple(axis + (axis >= at) for axis in call.axes)), *aligned)
    return results, [at] * len(results)


def _batch_spread(operands: Sequence[Any], batch_axes: Sequence[int], *, shape: Any) -> Any:
    (x,), (at,) = operands, batch_axes
    return spread(x, (*shape[:at], x.shape[at], *shape[at:])), at


batching.primitive_batchers[call_p] = _batch_call
batching.primitive_batchers[spread_p] = _batch_spread


# ---- Transposes: a sum and a spread are each other's, and a product's is a product ----


def _transpose_sum(cotangent: Any, x: Any, *mask: Any) -> list[Any]:
    cotangent = spread(cotangent.astype(x.aval.dtype), x.aval.shape)
    if mask:
        cotangent = jnp.where(mask[0], cotangent, jnp.zeros_like(cotangent))
    return [sharded_like(cotangent, x.aval), *[None] * len(mask)]


def _transpose_vecdot(cotangent: Any, x1: Any, x2: Any, *mask: Any) -> list[Any]:
    """It is linear in one input, whose cotangent sums along the axes where that is broadcast."""
    x, other = (x1.aval, x2) if ad.is_undefined_primal(x1) else (x2.aval, x1)
    shape = jnp.broadcast_shapes(x.shape, other.shape)
    # The two factors must span the common shape, which the mask may fill.
    spanning = tuple(n if other.shape[i] == 1 else cotangent.shape[i] for i, n in enumerate(shape))
    stretched = tuple(i for i, n in enumerate(x.shape) if n != shape[i])
    found = rounded("vecdot", stretched, x.dtype, spread(cotangent, spanning), other, *mask)
    return [
        sharded_like(found, x) if ad.is_undefined_primal(each) else None for each in (x1, x2, *mask)
    ]


_FRAMEWORK = _products.Framework(
    matmul=lambda x1, x2, dtype: rounded("matmul", (), dtype, x1, x2),
    sum=lambda x, axes, dtype: rounded("sum", axes, dtype, x),
    moveaxis=lambda x, source, target: jnp.moveaxis(gathered(x), source, target),
    is_one=lambda extent: extent == 1,
)


def _transpose_matmul(cotangent: Any, *operands: Any) -> list[Any]:
    """It is linear in one input and the bias together."""

    def transposed(index: int, x: Any) -> Any:
        if index == 2:
            return _products.bias_gradient(_FRAMEWORK, x, cotangent)
        return _products.input_gradient(_FRAMEWORK, index, x, operands[1 - index], cotangent)

    return [
        sharded_like(transposed(i, x.aval), x.aval) if ad.is_undefined_primal(x) else None
        for i, x in enumerate(operands)
    ]


_TRANSPOSES: dict[str, Callable[..., list[Any]]] = {
    "sum": _transpose_sum,
    "vecdot": _transpose_vecdot,
    "matmul": _transpose_matmul,
}


def _transpose_call(cotangents: Sequence[Any], *operands: Any, call: Call) -> list[Any]:
    inputs = operands[: len(call.row["inputs"])]
    if call.op not in _TRANSPOSES or call.options or sum(map(ad.is_undefined_primal, inputs)) > 1:
        raise NotImplementedError(
            f"{call.op}: it is transposed; wanted a sum, or a vecdot or matmul in one input, "
            "without initial"
        )
    return list(_TRANSPOSES[call.op](ad.instantiate_zeros(cotangents[0]), *operands))


def _transpose_spread(cotangent: Any, x: Any, *, shape: tuple[int, ...]) -> list[Any]:
    axes = tuple(axis for axis, extent in enumerate(shape) if extent != x.aval.shape[axis])
    return [sharded_like(total(cotangent, axes), x.aval)]


ad.primitive_transposes[call_p] = _transpose_call
ad.deflinear2(spread_p, _transpose_spread)
