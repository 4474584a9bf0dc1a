"""The ops that write at indices. Each is put in the terms of `update`, which has the rules."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..pointwise import is_of_integers
from ..register import aten, leaves, native, require, serves
from ..updates import update

# These write one number, or call an op below.
leaves("scatter.value", "scatter.value_out", "scatter_.value")
leaves("index_put", "index_put_", "_index_put_impl", "_unsafe_index_put", "put")
leaves("_unsafe_masked_index", "_unsafe_masked_index_put_accumulate")

_Update = Callable[..., Tensor]
_INDEX_TYPES = (torch.int32, torch.int64)
_MASK_TYPES = (torch.bool, torch.uint8)
_REDUCTIONS = {"sum": "sum", "mean": "mean", "amax": "max", "amin": "min", "prod": "prod"}


def _serves_update(name: str, unless: Callable[..., bool]) -> Callable[[_Update], _Update]:
    """Takes a replacement that works in place, and serves the op's other forms with it."""
    base, _, overload = name.partition(".")
    overload = overload or "default"
    in_place = getattr(getattr(aten, f"{base}_"), overload)

    def on_a_copy(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        copy: Tensor = in_place(x.clone(), *args, **kwargs)
        return copy

    def register(function: _Update) -> _Update:
        serves(f"{base}.{overload}")(on_a_copy)
        return serves(f"{base}_.{overload}", unless=unless)(function)

    return register


def _reduction_named(name: str) -> str:
    require(name in _REDUCTIONS, "the reduction is unknown")
    return _REDUCTIONS[name]


def _require_alike(x: Tensor, index: Tensor, source: Tensor) -> None:
    require(index.dtype in _INDEX_TYPES, "the index is not int32 or int64")
    require(source.dtype == x.dtype, "the source has another type")


def _update_slices(
    x: Tensor, dim: int, index: Tensor, source: Tensor, op: str | None, includes_old: bool = True
) -> Tensor:
    target, slices = (aten.atleast_1d(each).movedim(dim, 0) for each in (x, source))
    fits = index.ndim <= 1 and slices.shape == (index.numel(), *target.shape[1:])
    require(fits, "the shapes do not fit")
    update(target, [index.view(-1)], slices, op, includes_old=includes_old)
    return x


@_serves_update("index_copy", unless=lambda x, dim, index, source: index.numel() <= 1)
def _index_copy(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    _require_alike(x, index, source)
    require(index.dtype == torch.int64, "the index is not int64")
    return _update_slices(x, dim, index, source, None)


@_serves_update("index_add", unless=is_of_integers)
def _index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    _require_alike(x, index, source)
    require(not x.is_complex(), "complex numbers are not served")
    return _update_slices(x, dim, index, source if alpha == 1 else source.double() * alpha, "sum")


@_serves_update("index_reduce", unless=is_of_integers)
def _index_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    _require_alike(x, index, source)
    require(reduce != "sum", "index_add is the op for sums")
    return _update_slices(x, dim, index, source, _reduction_named(reduce), include_self)


def _update_elements(
    x: Tensor, dim: int, index: Tensor, source: Tensor, op: str | None, includes_old: bool = True
) -> Tensor:
    target, source = aten.atleast_1d(x).movedim(dim, 0), aten.atleast_1d(source)
    require(source.dtype == x.dtype, "the source has another type")
    if index.numel() == 0:
        return x
    _require_alike(x, index, source)
    index, source = aten.atleast_1d(index).movedim(dim, 0), source.movedim(dim, 0)
    require(target.ndim == index.ndim == source.ndim, "the ranks differ")
    for axis, size in enumerate(index.shape):
        source = source.narrow(axis, 0, size)
        target = target.narrow(axis, 0, size) if axis else target
    if any(index.stride()[1:]):
        indices = [index, *_coordinates(index)[1:]]
    else:  # Whole rows move together, which gives the same result sooner.
        indices = [index.as_strided(index.shape[:1], index.stride()[:1])]
    update(target, indices, source, op, includes_old=includes_old)
    return x


def _coordinates(x: Tensor) -> list[Tensor]:
    """One for each axis. Together they broadcast to the shape of x."""
    return [
        torch.arange(size, device=x.device).view(-1, *[1] * (x.ndim - 1 - axis))
        for axis, size in enumerate(x.shape)
    ]


def _has_one_index_a_line(x: Tensor, dim: int, index: Tensor, source: Tensor) -> bool:
    return index.numel() <= 1 or (-index.ndim <= dim < index.ndim and index.size(dim) == 1)


@_serves_update("scatter.src", unless=_has_one_index_a_line)
def _scatter(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return _update_elements(x, dim, index, source, None)


@_serves_update("scatter_add", unless=is_of_integers)
def _scatter_add(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return _update_elements(x, dim, index, source, "sum")


@_serves_update("scatter_reduce.two", unless=is_of_integers)
def _scatter_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    reduce = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    return _update_elements(x, dim, index, source, _reduction_named(reduce), include_self)


@_serves_update("scatter.reduce", unless=is_of_integers)
@_serves_update("scatter.value_reduce", unless=is_of_integers)
def _scatter_with_reduce(x: Tensor, dim: int, index: Tensor, source: Any, *, reduce: str) -> Tensor:
    require(reduce in ("add", "multiply"), "the reduction is unknown")
    if not isinstance(source, Tensor):
        source = x.new_full((), source).expand(index.shape)
    return _update_elements(x, dim, index, source, "sum" if reduce == "add" else "prod")


def _put_has_no_order(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> bool:
    return is_of_integers(x) if accumulate else index.numel() <= 1


@serves("put_", unless=_put_has_no_order)
def _put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    _require_alike(x, index, source)
    require(
        index.dtype == torch.int64 and index.numel() == source.numel(), "the index does not fit"
    )
    ordered, op = x.contiguous(), "sum" if accumulate else None
    update(ordered.view(-1), [index.reshape(-1)], source.reshape(-1), op, wraps=True)
    return x if ordered is x else x.copy_(ordered)


def _index_put_has_no_order(
    x: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
    unsafe: bool = False,
) -> bool:
    if accumulate:
        return is_of_integers(x)
    is_once = all(
        each is None or each.numel() <= 1 or each.dtype in _MASK_TYPES for each in indices
    )
    return values.numel() == 1 or (is_once and torch._debug_has_internal_overlap(x) != 1)


def _indices_by_axis(x: Tensor, indices: Sequence[Tensor | None]) -> dict[int, Tensor]:
    """A mask becomes an index for each of its axes."""
    found: dict[int, Tensor] = {}
    axis = 0
    for index in indices:
        if index is None:
            axis += 1
            continue
        require(index.is_cpu or index.device == x.device, "an index is on another device")
        if index.dtype in _MASK_TYPES:
            fits = index.ndim and index.shape == x.shape[axis : axis + index.ndim]
            require(fits, "a mask does not fit")
            parts = native(torch.nonzero, index, as_tuple=True)
        else:
            require(index.dtype in _INDEX_TYPES, "an index is not int32 or int64")
            parts = (index,)
        found.update(enumerate((part.to(x.device) for part in parts), axis))
        axis += len(parts)
    require(found and axis <= x.ndim, "there are no indices, or too many")
    return found


@serves("_index_put_impl_", unless=_index_put_has_no_order)
def _index_put(
    x: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
    unsafe: bool = False,
) -> Tensor:
    require(values.dtype == x.dtype, "the values have another type")
    by_axis = _indices_by_axis(x, indices)
    axes, places = list(by_axis), list(by_axis.values())
    target = x.movedim(axes, list(range(len(axes))))
    shape, rest = aten.broadcast_tensors(places)[0].shape, target.shape[len(axes) :]
    # As in NumPy, the indices' shape stands where their axes did if those are adjacent, else first.
    before = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
    values = values if values.ndim else values.to(x.device)
    values = values.expand((*rest[:before], *shape, *rest[before:]))
    values = values.movedim(list(range(before, before + len(shape))), list(range(len(shape))))
    update(target, places, values, "sum" if accumulate else None, wraps=True)
    return x
