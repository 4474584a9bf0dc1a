"""Running sums, products and extremes."""

import functools

import torch
from torch import Tensor

import samebits

from ..pointwise import is_whole
from ..register import aten, native, require, serves
from ..running_products import running_products


def _running(op: str, x: Tensor, dim: int, last: bool | None = None) -> Tensor:
    vector = x if x.ndim else x.view(1)
    if last is None:
        result: Tensor = samebits.running(op, vector, dim)
    else:
        result = samebits.running(op, vector, dim, last=last)
    return result if x.ndim else result.view(())


def _is_of_integers(x: Tensor, dim: int, *, dtype: torch.dtype | None = None) -> bool:
    """Sums and products of integers wrap, so their order does not matter."""
    return is_whole(dtype or x.dtype)


@serves("cumsum.default", unless=_is_of_integers)
def _cumsum(x: Tensor, dim: int, *, dtype: torch.dtype | None = None) -> Tensor:
    if _is_of_integers(x, dim, dtype=dtype):
        sums: Tensor = native(torch.cumsum, x, dim, dtype=dtype)
        return sums
    return _running("sum", x.to(dtype or x.dtype), dim)


@serves("cumprod.default", unless=_is_of_integers)
def _cumprod(x: Tensor, dim: int, *, dtype: torch.dtype | None = None) -> Tensor:
    if _is_of_integers(x, dim, dtype=dtype):
        products: Tensor = native(torch.cumprod, x, dim, dtype=dtype)
        return products
    x = x.to(dtype or x.dtype)
    require(not x.is_complex(), "complex numbers are not served")
    lines = aten.atleast_1d(x).movedim(dim, 0)
    products = native(running_products, lines).movedim(0, dim)
    return x.new_empty(x.shape).copy_(products.view(x.shape))


@serves("logcumsumexp.default", "_logcumsumexp.default")
def _logcumsumexp(x: Tensor, dim: int) -> Tensor:
    require(x.is_floating_point(), "only floats are served")
    return _running("logsumexp", x, dim)


def _running_extremes(op: str, x: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    indices = _running(op, x, dim, last=True)
    return x.gather(dim, indices), indices


serves("cummax.default")(functools.partial(_running_extremes, "argmax"))
serves("cummin.default")(functools.partial(_running_extremes, "argmin"))
