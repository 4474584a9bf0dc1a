"""What the tests of the functions' and the normalisations' derivatives share."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import pytest


def bits(arrays: Any) -> list[tuple[str, bytes]]:
    return [(each.dtype.name, np.asarray(each).tobytes()) for each in jax.tree.leaves(arrays)]


def gradients(function: Callable[..., Any], inputs: Sequence[Any], seed: Any) -> Any:
    return jax.vjp(function, *inputs)[1](seed)


def compiled_gradients(function: Callable[..., Any], inputs: Sequence[Any], seed: Any) -> Any:
    return jax.jit(gradients, static_argnums=0)(function, inputs, seed)


def pytorch_gradients(function: Callable[..., Any], inputs: Sequence[Any], seed: Any) -> list[Any]:
    """On the CPU. `function` takes torch.ops.samebits, and then the inputs."""
    torch = pytest.importorskip("torch")
    importlib.import_module("samebits.torch")

    def to_torch(array: Any) -> Any:
        raw = torch.tensor(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
        return raw.view(getattr(torch, array.dtype.name)).reshape(array.shape)

    leaves = [to_torch(each).requires_grad_() for each in inputs]
    found = torch.autograd.grad(function(torch.ops.samebits, *leaves), leaves, to_torch(seed))
    return [
        gradient.reshape(-1).view(torch.uint8).numpy().view(x.dtype).reshape(x.shape)
        for gradient, x in zip(found, inputs, strict=True)
    ]
