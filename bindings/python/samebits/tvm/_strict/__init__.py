"""legalize(strict=True). Importing this package needs TVM's compiler."""

from . import subjects
from .rewriting import rewritten

__all__ = ["rewritten", "subjects"]
