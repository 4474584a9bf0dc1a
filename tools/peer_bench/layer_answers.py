"""The right answers of the functions and the normalisations, from PyTorch's float64 on the CPU."""

import math
from collections.abc import Callable
from typing import Any

from frameworks import counterpart, torch
from matrix import EPS

# PyTorch's silu and gelu give NaN at -inf, and its gelu cancels to nothing well before that.
FACTORS_OF_X: dict[str, Callable[[Any], Any]] = {
    "silu": torch.sigmoid,
    "gelu": lambda x: torch.erfc(-x / math.sqrt(2)) / 2,
}


def function_in_float64(op: str) -> Callable[..., Any]:
    """Its own error is far below an ulp of float32."""
    if op in FACTORS_OF_X:
        return lambda x: x.clamp(min=torch.finfo(x.dtype).min) * FACTORS_OF_X[op](x)
    function: Callable[..., Any] | None = counterpart(op, "pytorch", torch)
    if not function:
        raise ValueError(f"the row of {op} names no PyTorch function to check it with")
    return function


def rounded(step: Callable[[Any], Any], x: Any) -> Any:
    """Through float64, which misleads the rounding to float32 about once in 10^8 times."""
    return step(x.double()).float()


def normalisation_by_steps(op: str, x: Any, weight: Any = None, bias: Any = None) -> Any:
    """Of one slice."""
    y = x.float()
    if op in ("softmax", "log_softmax"):
        y = y - y.max()
        terms = rounded(torch.exp, y)
        total = rounded(torch.sum, terms)
        y = terms / total if op == "softmax" else y - rounded(torch.log, total)
    elif op == "layer_norm":
        scale = rounded(lambda wide: 1 / (wide.var(correction=0) + EPS).sqrt(), y)
        y = (y - rounded(torch.mean, y)) * scale * weight.float() + bias.float()
    elif op == "rms_norm":
        y = y * rounded(lambda wide: 1 / (wide.square().mean() + EPS).sqrt(), y) * weight.float()
    else:
        raise ValueError(f"the benchmark does not know the steps of {op}")
    return y.to(x.dtype)
