"""rewrite(strict=True). `walk` visits the nodes, and most other files hold one family's rules."""

from . import contrib, exact, indexing, norms, pointwise, products, reductions, windows  # noqa: F401
from .walk import move_all

__all__ = ["move_all"]
