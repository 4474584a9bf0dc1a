"""The rules for Relax's ops, by subject. Importing a module registers its rules."""

from . import (
    attention,
    convolutions,
    einsum,
    exact,
    norms,
    pointwise,
    pooling,
    products,
    reductions,
    scatters,
)

__all__ = [
    "attention",
    "convolutions",
    "einsum",
    "exact",
    "norms",
    "pointwise",
    "pooling",
    "products",
    "reductions",
    "scatters",
]
