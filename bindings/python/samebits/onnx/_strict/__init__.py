"""rewrite(strict=True). `walk` visits the nodes, and each other file has the rules of one family."""

from . import contrib, exact, indexing, norms, pointwise, products, reductions, windows  # noqa: F401
from .walk import move_all

__all__ = ["move_all"]
