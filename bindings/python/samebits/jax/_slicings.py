"""grouped, running and rolling as JAX functions."""

from collections.abc import Callable
from typing import Any, SupportsIndex

import jax
import jax.numpy as jnp
import numpy as np

from .. import _aliases, _general
from .._adapters import ROWS
from .._slicing import Slicing, integer, require_sliceable
from .._table import KeyedRow, row_for
from ._functions import as_array, bound_arguments, opened, read_call, require_index_fits, static
from ._primitives import add_axes
from ._query import packed
from ._sliced_primitives import bind_sliced

_Op = str | Callable[..., Any]


def _row_of(kind: str, op: Any) -> KeyedRow:
    if getattr(op, "__module__", None) == __package__:
        op = op.__name__
    row = ROWS[op] if isinstance(op, str) and op in ROWS else row_for(op)
    require_sliceable(kind, row)
    return row


def _read_labels(label: str, labels: Any, count: int) -> Any:
    """Those of no group become -1 first: without x64, JAX would cut 2**32 to group 0."""
    most = np.iinfo(jax.dtypes.canonicalize_dtype(np.int64)).max

    def narrowed(some: Any) -> Any:
        if type(some) is int:
            some = some if 0 <= some < count else -1
        if isinstance(some, jax.Array) or hasattr(some, "__cuda_array_interface__"):
            return some
        some = np.asarray(some)
        if some.dtype.kind not in "iu" or some.itemsize < 8:
            return some
        some = np.where((some >= 0) & (some < count), some.astype(np.int64), -1)
        if some.max(initial=0) > most:
            raise ValueError(
                f"{label} has {some.max()}, which JAX would cut; wanted jax_enable_x64"
            )
        return some

    return jnp.asarray(jax.tree.map(narrowed, opened(label, labels)))


def _call(kind: str, op: _Op, x: Any, options: dict[str, Any], **own: Any) -> Any:
    """`own` are the fields of the slicing, with `count` before `labels`."""
    row = _row_of(kind, op)
    name, slicing = row["name"], Slicing(kind, 0)
    for field, value in own.items():
        label = f"{name}: {field}"
        if field == "labels":
            slicing.labels = _read_labels(label, value, slicing.count)
        elif field == "reverse":
            slicing.reverse = _general.flag(label, static(label, value))
        elif value is not None or field != "min_count":
            setattr(slicing, field, integer(name, field, static(label, value)))
    with _aliases.rewording(options):
        given = bound_arguments(row, (x,), options)
        call, _, (x, *mask) = read_call(row, given, packed(name, slicing))
    slicing.axis %= x.ndim
    require_index_fits(call._replace(axes=(slicing.axis,)), [x])
    # Beyond this they change nothing, and the gradient compares them with JAX's integers.
    most = x.shape[slicing.axis] + 1
    slicing.window, slicing.min_count = min(slicing.window, most), min(slicing.min_count, most)
    results = bind_sliced(call, slicing, x, *(add_axes(m, 0, x.ndim - m.ndim) for m in mask))
    return results[0] if len(results) == 1 else tuple(results)


def grouped(
    op: _Op,
    x: Any,
    labels: Any,
    count: SupportsIndex,
    axis: SupportsIndex = -1,
    *,
    min_count: SupportsIndex | None = None,
    **options: Any,
) -> Any:
    """As samebits.grouped, but `count` must be given, since it sets the result's shape."""
    own = {"count": count, "labels": labels, "axis": axis, "min_count": min_count}
    return _call("grouped", op, x, options, **own)


def running(
    op: _Op,
    x: Any,
    axis: SupportsIndex = -1,
    *,
    reverse: bool = False,
    min_count: SupportsIndex | None = None,
    **options: Any,
) -> Any:
    """As samebits.running, but it does not start from a state."""
    return _call("running", op, x, options, axis=axis, reverse=reverse, min_count=min_count)


def rolling(
    op: _Op,
    x: Any,
    window: SupportsIndex,
    axis: SupportsIndex = -1,
    *,
    min_count: SupportsIndex | None = None,
    **options: Any,
) -> Any:
    """As samebits.rolling."""
    return _call("rolling", op, x, options, window=window, axis=axis, min_count=min_count)


def _cumulative(op: str, x: Any, axis: SupportsIndex | None, dtype: Any) -> Any:
    if axis is None:
        x, axis = jnp.ravel(as_array(f"{op}: x", x)), 0
    return running(op, x, axis, dtype=dtype)


def cumsum(x: Any, axis: SupportsIndex | None = None, dtype: Any = None) -> Any:
    """The running sum, each element of which is rounded once. Without an axis, x is flattened."""
    return _cumulative("sum", x, axis, dtype)


def nancumsum(x: Any, axis: SupportsIndex | None = None, dtype: Any = None) -> Any:
    """As cumsum, but NaN is skipped."""
    return _cumulative("nansum", x, axis, dtype)
