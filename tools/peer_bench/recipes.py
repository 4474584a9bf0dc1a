"""Each peer's ways to get an op's result, as functions of the operands.

Where it is not plain which way is fastest, there are several, and the race decides. A nan form
must skip NaN, though the timed data has none.
"""

import math
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from frameworks import counterpart, np, torch
from matrix import BINARY_OPS, EPS, FLOATS, FUNCTION_FORMS, INTEGERS, Cell, Form

Way = Callable[..., Any]
INDEX_OPS = ("argmax", "argmin", "nanargmax", "nanargmin")
STATISTICS = ("average", "covariance", "correlation")
# The peers' functions for these come from the op's row.
FORMS_FROM_THE_ROW = (*FUNCTION_FORMS, Form.BINARY_REDUCTION)


def dot_ways(xp: Any, cell: Cell) -> list[Way]:
    """Spellings of vecdot that reach BLAS, or a fused kernel."""
    if cell.shape.by_vector or cell.shape.axis is None:
        return [lambda x1, x2: x1 @ x2]
    subscripts = "ij,ij->i" if cell.shape.axis == 1 else "ij,ij->j"
    return [lambda x1, x2: xp.einsum(subscripts, x1, x2)]


def statistic_ways(xp: Any, cell: Cell) -> list[Way]:
    """No peer has a covariance for each slice, or skips NaN in two inputs."""
    # Counted from the end, an axis suits a matrix with a vector too.
    axis = cell.shape.axes[0] - len(cell.shape.stored)
    op, skips_nan = cell.op.removeprefix("nan"), cell.op.startswith("nan")

    def statistic(dot: Way, x1: Any, x2: Any) -> Any:
        count = cell.shape.slice_length
        if skips_nan:
            kept = ~(xp.isnan(x1) | xp.isnan(x2))
            x1, x2, count = xp.where(kept, x1, 0), xp.where(kept, x2, 0), kept.sum(axis)
        if op == "average":
            return dot(x1, x2) / x2.sum(axis)
        counts = kept.sum(axis, keepdims=True) if skips_nan else count
        x1, x2 = (x - x.sum(axis, keepdims=True) / counts for x in (x1, x2))
        if skips_nan:
            x1, x2 = x1 * kept, x2 * kept
        if op == "covariance":
            return dot(x1, x2) / count
        return dot(x1, x2) / (dot(x1, x1) * dot(x2, x2)) ** 0.5

    dots = [lambda x1, x2: (x1 * x2).sum(axis), *dot_ways(xp, cell)]
    return [partial(statistic, dot) for dot in dots]


def function_ways(function: Way | None, cell: Cell) -> list[Way]:
    if not function:
        return []
    numbers = cell.numbers
    return [(lambda x: function(x, *numbers)) if numbers else function]


def row_ways(xp: Any, cell: Cell) -> list[Way]:
    if cell.form is Form.BINARY_REDUCTION and cell.op.removeprefix("nan") in STATISTICS:
        return statistic_ways(xp, cell)
    column, keyword = ("pytorch", "dim") if xp is torch else ("numpy", "axis")
    function = counterpart(cell.op, column, xp)
    if cell.form in FUNCTION_FORMS:
        return function_ways(function, cell)
    # Counted from the end, an axis suits a matrix with a vector too.
    axis = {keyword: cell.shape.axes[0] - len(cell.shape.stored)}
    ways: list[Way] = [lambda x1, x2: function(x1, x2, **axis)] if function else []
    if cell.op == "vecdot":
        if xp is not np and xp is not torch:  # CuPy may lack vecdot, and XLA fuses this
            ways.append(lambda x1, x2: (x1 * x2).sum(**axis))
        ways += dot_ways(xp, cell)
    return ways


def masked_ways(xp: Any, cell: Cell) -> list[Way]:
    """Of sum, mean and max. Only NumPy and JAX take a `where`."""
    op, axis, axes = cell.op, cell.shape.axis, cell.shape.axes
    ways: list[Way]
    if op == "max":
        ways = [lambda x, mask: xp.amax(xp.where(mask, x, -math.inf), axis)]
    else:
        ways = [
            lambda x, mask: xp.where(mask, x, 0).sum(axes),
            lambda x, mask: (x * mask).sum(axes),
        ]
    if op == "mean":
        ways = [lambda x, mask, total=total: total(x, mask) / mask.sum(axes) for total in ways]
    if xp.__name__ in ("numpy", "jax.numpy"):
        function = getattr(xp, op)
        ways.append(lambda x, mask: function(x, axis, **cell.mask_options(mask)))
    return ways


def channels_as_rows(x: Any) -> Any:
    return x.swapaxes(0, 1).reshape(x.shape[1], -1)


def channel_argmax_without_copy(xp: Any, x: Any) -> Any:
    """The index in each image, then the best image."""
    images = x.reshape(*x.shape[:2], -1)
    if xp is torch:
        largest, within = images.max(2)
        image = largest.argmax(0, keepdim=True)
        return (image * images.shape[2] + within.gather(0, image))[0]
    within = images.argmax(2)
    image = xp.take_along_axis(images, within[..., None], 2)[..., 0].argmax(0)
    return image * images.shape[2] + xp.take_along_axis(within, image[None], 0)[0]


def shifted_logsumexp(xp: Any, x: Any, axis: Any) -> Any:
    largest = x.max(axis, keepdims=True)
    terms = x - largest
    return xp.log(xp.exp(terms, out=terms).sum(axis)) + largest.squeeze(axis)


def einsum_squares(xp: Any, x: Any, axis: Any) -> Any:
    return xp.einsum("ij,ij->i" if axis == 1 else "ij,ij->j", x, x)


def array_api_way(xp: Any, cell: Cell) -> Way:
    """What NumPy, CuPy and jax.numpy spell alike."""
    op, axis, bounds = cell.op, cell.shape.axis, cell.numbers
    if op in BINARY_OPS:
        binary: Way = getattr(xp, op)
        return binary
    if op in INDEX_OPS and isinstance(axis, tuple):
        return lambda x: getattr(xp, op)(channels_as_rows(x), axis=1)
    composed: dict[str, Way] = {
        "minmax": lambda x: (x.min(axis), x.max(axis)),
        "absmax": lambda x: abs(x).max(axis),
        "count_nan": lambda x: xp.count_nonzero(xp.isnan(x), axis=axis),
        "count_nonfinite": lambda x: xp.count_nonzero(~xp.isfinite(x), axis=axis),
        "sum_abs": lambda x: abs(x).sum(axis),
        "sum_squares": lambda x: (x * x).sum(axis),
        "norm": lambda x: xp.linalg.norm(x, axis=axis),
        "logsumexp": lambda x: shifted_logsumexp(xp, x, axis),
        "clip": lambda x: x.clip(*bounds),
    }
    if op in composed:
        return composed[op]
    if hasattr(np.ndarray, op):  # a method costs less per call than its function
        method = getattr(xp.ndarray, op, None)
        if xp.__name__ != "jax.numpy" and method:
            return lambda x: method(x, axis)
    function = getattr(xp, op)
    return lambda x: function(x, axis=axis)


def cupy_ways(cupy: Any, cell: Cell) -> list[Way]:
    if cell.shape.mask:
        return masked_ways(cupy, cell)
    if cell.form in FORMS_FROM_THE_ROW:
        return row_ways(cupy, cell)
    if cell.form is Form.NORMALISATION:  # It has none, and several passes cannot win.
        return []
    if cell.op == "argmax" and isinstance(cell.shape.axis, tuple):
        return [lambda x: channel_argmax_without_copy(cupy, x)]
    return [array_api_way(cupy, cell)]


def numpy_ways(cell: Cell) -> list[Way]:
    if cell.shape.mask:
        return masked_ways(np, cell)
    axis = cell.shape.axis
    ufuncs = {"max": np.maximum, "min": np.minimum, "nanmax": np.fmax, "nanmin": np.fmin}
    if cell.op in ufuncs or cell.op == "sum":
        reduce = ufuncs.get(cell.op, np.add).reduce
        return [lambda x: reduce(x, axis)]
    faster: dict[str, Way] = {
        "absmax": lambda x: np.maximum(x.max(axis), -x.min(axis)),
        "sum_squares": lambda x: einsum_squares(np, x, axis),
        "norm": lambda x: np.sqrt(einsum_squares(np, x, axis)),
    }
    if cell.op in faster and cell.dtype == "float32":
        return [faster[cell.op]]
    return cupy_ways(np, cell)


def bottleneck_ways(bottleneck: Any, cell: Cell) -> list[Way]:
    """Only where it has compiled code: elsewhere it calls NumPy."""
    axis = cell.shape.axis
    names = {"sum_squares": "ss"}
    if cell.dtype in INTEGERS:  # its integer sum wraps in the input's type, so that is left out
        names |= {"max": "nanmax", "argmax": "nanargmax"}
    function = getattr(bottleneck, names.get(cell.op, cell.op), None)
    if not function or cell.dtype not in ("float32", "float64", "int32") or isinstance(axis, tuple):
        return []
    return [lambda x: function(x, axis)]


def jax_function_outside_numpy(jax: Any, op: str) -> Way | None:
    if op == "gelu":
        return partial(jax.nn.gelu, approximate=False)
    return getattr(jax.nn, op, None) or getattr(jax.lax, op, None)


def jax_normalisation(jax: Any, cell: Cell, x: Any, *parameters: Any) -> Any:
    """In float32 whatever the type, as PyTorch's kernels are."""
    y, axis = x.astype("float32"), cell.shape.axis
    if not parameters:
        return getattr(jax.nn, cell.op)(y, axis).astype(x.dtype)
    weight, *bias = parameters
    if cell.op == "layer_norm":
        y -= y.mean(axis, keepdims=True)
    y = y * jax.lax.rsqrt((y * y).mean(axis, keepdims=True) + EPS) * weight
    return (y + bias[0] if bias else y).astype(x.dtype)


def jax_ways(jax: Any, cell: Cell) -> list[Way]:
    if cell.shape.mask:  # XLA fuses all of them alike.
        return masked_ways(import_module("jax.numpy"), cell)[-1:]
    if cell.form in FORMS_FROM_THE_ROW:
        ways = row_ways(import_module("jax.numpy"), cell)
        return ways or function_ways(jax_function_outside_numpy(jax, cell.op), cell)
    if cell.form is Form.NORMALISATION:
        return [partial(jax_normalisation, jax, cell)]
    axis = cell.shape.axis
    if cell.op == "logsumexp":
        return [lambda x: jax.nn.logsumexp(x, axis)]
    if cell.op in ("argmax", "argmin"):  # with the 32-bit indices that JAX has by default
        index_of = getattr(jax.lax, cell.op)
        if isinstance(axis, tuple):
            return [lambda x: index_of(channels_as_rows(x), 1, "int32")]
        return [lambda x: index_of(x.ravel() if axis is None else x, axis or 0, "int32")]
    return [array_api_way(import_module("jax.numpy"), cell)]


def torch_nanvar(x: Any, dim: Any) -> Any:
    return (x - x.nanmean(dim, keepdim=True)).square_().nanmean(dim)


def torch_normalisation(cell: Cell) -> Way:
    function, dim = counterpart(cell.op, "pytorch", torch), cell.shape.axis
    if len(cell.operand_shapes) == 1:
        return lambda x: function(x, dim)
    extents = (cell.shape.slice_length,)
    return lambda x, *parameters: function(x, extents, *parameters, eps=EPS)


def torch_ways(cell: Cell) -> list[Way]:
    if cell.shape.mask:
        return masked_ways(torch, cell)
    if cell.form is Form.NORMALISATION:
        return [torch_normalisation(cell)]
    if cell.form in FORMS_FROM_THE_ROW:
        return row_ways(torch, cell)
    op, dim, bounds, inf = cell.op, cell.shape.axis, cell.numbers, math.inf
    if op == "mean" and cell.dtype not in FLOATS:
        return [lambda x: x.mean(dim, dtype=torch.float64)]
    if op == "var" and cell.dtype not in FLOATS:
        return [lambda x: x.double().var(dim, correction=0)]
    if op in ("argmax", "argmin") and cell.dtype == "bool":
        index_of = getattr(torch.Tensor, op)
        return [lambda x: index_of(x.view(torch.uint8), dim)]
    if op in BINARY_OPS:
        return [getattr(torch, op)]
    if op == "argmax" and isinstance(dim, tuple):
        return [lambda x: channel_argmax_without_copy(torch, x)]
    if op == "argmax" and dim is not None:
        return [lambda x: x.argmax(dim), lambda x: x.max(dim)[1]]
    if op == "argmin":
        return [lambda x: x.argmin(dim), lambda x: x.min(dim)[1]]
    axes, vector_norm = cell.shape.axes, torch.linalg.vector_norm
    composed: dict[str, list[Way]] = {
        "max": [lambda x: x.amax(axes)],
        "min": [lambda x: x.amin(axes)],
        "minmax": [lambda x: tuple(x.aminmax(dim=dim)), lambda x: (x.amin(dim), x.amax(dim))],
        "nanmax": [lambda x: x.nan_to_num(-inf, inf, -inf).amax(axes)],
        "nanmin": [lambda x: x.nan_to_num(inf, inf, -inf).amin(axes)],
        "nanargmax": [lambda x: x.nan_to_num(-inf, inf, -inf).max(dim)[1]],
        "nanargmin": [lambda x: x.nan_to_num(inf, inf, -inf).min(dim)[1]],
        "absmax": [
            lambda x: vector_norm(x, inf, dim),
            lambda x: torch.maximum(x.amax(dim), -x.amin(dim)),
        ],
        "count_nan": [lambda x: x.isnan().count_nonzero(dim)],
        "count_nonfinite": [lambda x: (x * 0).count_nonzero(dim)],
        "sum_abs": [lambda x: vector_norm(x, 1, dim), lambda x: x.abs().sum(dim)],
        "sum_squares": [lambda x: vector_norm(x, 2, dim).square_(), lambda x: (x * x).sum(dim)],
        "norm": [lambda x: vector_norm(x, 2, dim), lambda x: (x * x).sum(dim).sqrt_()],
        "var": [lambda x: x.var(dim, correction=0)],
        "std": [lambda x: x.std(dim, correction=0)],
        "nanvar": [lambda x: torch_nanvar(x, dim)],
        "nanstd": [lambda x: torch_nanvar(x, dim).sqrt_()],
        "nanprod": [lambda x: x.nan_to_num(1, inf, -inf).prod(dim)],
        "logsumexp": [lambda x: x.logsumexp(axes)],
        "clip": [lambda x: x.clamp(*bounds)],
    }
    if op in composed:
        return composed[op]
    method = getattr(torch.Tensor, op)
    return [lambda x: method(x, dim)]
