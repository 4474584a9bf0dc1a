"""The gradients of grouped, running and rolling sums and means, for PyTorch and JAX alike.

An element's gradient is a sum over the slices that hold it, and those slices are again a run or a
window, in the other direction. So it takes linear time. All arithmetic on floats is the library's:
the framework only selects and moves elements.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ._slicing import Slicing
from ._table import Row


@dataclass(frozen=True)
class Framework:
    """What the gradients need. A `dtype` is one of the framework's."""

    # The module torch or jax.numpy, of which only functions that they share with NumPy are used.
    numpy: Any
    # (op, x, slicing, dtype or None): the library's op on those slices.
    sliced: Callable[[str, Any, Slicing, Any], Any]
    # (op, inputs, dtype): its reduction along the first axis, which the result lacks.
    reduce_first: Callable[[str, list[Any], Any], Any]
    # (values, slicing): for each position, the value of its group, or 0 if it is in none.
    ungroup: Callable[[Any, Slicing], Any]
    # (x): one True, in an array with the rank and the device of x.
    true_like: Callable[[Any], Any]


def require_formula(row: Row, kind: str) -> None:
    if row["computes"] not in ("sum", "mean"):
        raise NotImplementedError(
            f"{row['name']}: {kind} has no gradient for this op; wanted sum, nansum, mean or "
            "nanmean, or an input that needs no gradient"
        )


def reads_input(row: Row, slicing: Slicing) -> bool:
    """Whether the gradient depends on which elements are NaN. It depends on no other value."""
    return row["nan"] == "skip" or bool(slicing.min_count)


def _both(a: Any, b: Any) -> Any:
    """Of two masks, where None is true everywhere."""
    return b if a is None else a if b is None else a & b


def _kept(framework: Framework, mask: Any, x: Any) -> Any:
    """Not a product, which would let a NaN or an infinity through."""
    return x if mask is None else framework.numpy.where(mask, x, 0)


def _part(x: Any, axis: int, stop: Any) -> Any:
    return x[(*[slice(None)] * axis, slice(stop))]


def _counts(framework: Framework, slicing: Slicing, shape: Any, mask: Any) -> Any:
    """How many positions of each slice the mask has. Other axes stay broadcast."""
    lengths = [shape[i] if i == slicing.axis else n for i, n in enumerate(mask.shape)]
    spread = framework.numpy.broadcast_to(mask, lengths)
    return framework.sliced("count_nonzero", spread, slicing, None)


def _over_holders(framework: Framework, op: str, slicing: Slicing, y: Any, dtype: Any) -> Any:
    """For each position, the op on those `y` whose running or rolling slices hold it."""
    if slicing.kind == "running":
        return framework.sliced(op, y, replace(slicing, reverse=not slicing.reverse), dtype)
    flip, axes = framework.numpy.flip, (slicing.axis,)
    return flip(framework.sliced(op, flip(y, axes), slicing, dtype), axes)


def _quotients(framework: Framework, y: Any, counts: Any, dtype: Any) -> Any:
    """y / counts, rounded once: the average of y and 0, with the weights 1 and counts - 1."""
    numpy = framework.numpy
    values = numpy.stack([y, numpy.zeros_like(y)])
    weights = numpy.stack([numpy.ones_like(counts), numpy.where(counts > 0, counts - 1, 0)])
    return framework.reduce_first("average", [values, weights], dtype)


def _over_window(framework: Framework, slicing: Slicing, y: Any, dtype: Any) -> Any:
    """For each position, the sum of those `y` whose windows hold it, over `window`.

    That is a mean, once zeros stand for the windows past the end. If the window is longer than the
    axis, there are too few zeros, but no window is full either.
    """
    numpy, axis = framework.numpy, slicing.axis
    padded = numpy.concatenate([y, numpy.zeros_like(_part(y, axis, slicing.window - 1))], axis)
    return _part(_over_holders(framework, "mean", slicing, padded, dtype), axis, y.shape[axis])


def _of_mean(
    framework: Framework, slicing: Slicing, y: Any, counts: Any, is_kept: Any, dtype: Any
) -> Any:
    """Quotients by different counts have no exact sum of bounded size, so each is rounded first.

    A position that only full windows hold has one divisor, and so one rounding.
    """
    if slicing.kind == "grouped":
        return framework.ungroup(_quotients(framework, y, counts, dtype), slicing)
    numpy = framework.numpy
    wide = numpy.float64 if 8 in (y.dtype.itemsize, dtype.itemsize) else numpy.float32
    terms = _quotients(framework, y, counts, wide)
    by_terms = _over_holders(framework, "sum", slicing, terms, dtype)
    if slicing.kind == "running":
        return by_terms
    is_short = _both(counts != slicing.window, is_kept)
    is_in_short = _over_holders(framework, "any", slicing, is_short, None)
    return numpy.where(is_in_short, by_terms, _over_window(framework, slicing, y, dtype))


def gradient(
    framework: Framework,
    row: Row,
    slicing: Slicing,
    incoming: Any,
    shape: Any,
    dtype: Any,
    where: Any,
    is_nan: Any,
) -> Any:
    """The gradient of an input of that shape, in a `dtype` of 16 bits or more.

    The slicing's axis counts from the front. `where` is None or has the input's rank. `is_nan` is
    of the input, and may be None unless reads_input. An element that was masked or skipped gets 0,
    and a result that min_count made NaN passes nothing on. The gradient is linear in `incoming`.
    """
    require_formula(row, slicing.kind)
    numbers = _both(where, ~is_nan) if reads_input(row, slicing) else None
    used = numbers if row["nan"] == "skip" else where
    least, slicing = slicing.min_count, replace(slicing, min_count=0)
    counts = _counts(framework, slicing, shape, numbers) if least else None
    is_kept = None if counts is None else counts >= least
    y = _kept(framework, is_kept, incoming)
    if row["computes"] == "mean":
        if counts is None or used is not numbers:
            mask = framework.true_like(y) if used is None else used
            counts = _counts(framework, slicing, shape, mask)
        found = _of_mean(framework, slicing, y, counts, is_kept, dtype)
    elif slicing.kind == "grouped":
        found = framework.ungroup(framework.reduce_first("sum", [y[None]], dtype), slicing)
    else:
        found = _over_holders(framework, "sum", slicing, y, dtype)
    return _kept(framework, used, found)
