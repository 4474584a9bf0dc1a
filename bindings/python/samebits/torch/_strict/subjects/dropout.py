"""Dropout of each kind, whose steps PyTorch would choose by the device."""

import functools
import math

import torch
from torch import Tensor

from ..register import aten, require, serves, takes_early

_SELU_SATURATION = 1.7580993408473766


def _kept(x: Tensor, shape: tuple[int, ...], p: float) -> Tensor:
    return x.new_empty(shape, dtype=torch.bool).bernoulli_(1 - p)


def _scale(p: float) -> float:
    return 0.0 if p == 1 else 1 / (1 - p)


@serves("native_dropout_backward.default")
def _masked_and_scaled(x: Tensor, kept: Tensor, scale: float) -> Tensor:
    return x * kept.to(x.dtype) * scale


@serves("native_dropout.default")
def _native_dropout(x: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    if train is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    kept = _kept(x, x.shape, p)
    return _masked_and_scaled(x, kept, _scale(p)), kept


def _dropped(x: Tensor, p: float, by_feature: bool, is_alpha: bool) -> Tensor:
    if not (by_feature or is_alpha):
        result: Tensor = aten.native_dropout(x, p, True)[0]
        return result
    require(x.ndim >= 2 or not by_feature)
    kept = _kept(x, (*x.shape[:2], *[1] * (x.ndim - 2)) if by_feature else x.shape, p)
    if not is_alpha or p == 1:
        return _masked_and_scaled(x, kept, _scale(p))
    scale = 1 / math.sqrt((_SELU_SATURATION * _SELU_SATURATION * p + 1) * (1 - p))
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    saturated = wide.masked_fill(~kept, -_SELU_SATURATION)
    return (saturated * scale + _SELU_SATURATION * scale * p).to(x.dtype)


def _dropout(name: str, x: Tensor, p: float, train: bool) -> Tensor:
    require(0 <= p <= 1)
    if p == 0 or not train or x.numel() == 0:
        return x
    require(x.is_floating_point())
    result = _dropped(x, p, "feature" in name, "alpha" in name)
    return x.copy_(result) if name.endswith("_") else result


for _kind in ("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"):
    for _name in (_kind, f"{_kind}_"):
        takes_early(_name)(functools.partial(_dropout, _name))
