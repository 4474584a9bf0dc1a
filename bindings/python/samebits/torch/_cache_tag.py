"""Makes torch.compile's caches on disk tell one release of this adapter from another.

They know a graph by its code before autograd and decomposition, so they see neither our gradients
nor the replacements of override(), and would replay those of an earlier release.
"""

import hashlib
from pathlib import Path
from typing import Any

import torch

import samebits

from .. import _adapters, _arithmetic, _derivatives, _products, _sliced_gradients

_SOURCES = [
    *sorted(Path(__file__).parent.glob("*.py")),
    Path(_adapters.__file__),
    Path(_arithmetic.__file__),
    Path(_derivatives.__file__),
    Path(_products.__file__),
    Path(_sliced_gradients.__file__),
]
_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()
_TAG = f"samebits {samebits.__version__} {_DIGEST[:16]};"


def tag_caches() -> None:
    """Adds to the caller's own tag. PyTorch may keep one for each thread."""
    config: Any = torch.compiler.config
    if _TAG not in config.cache_key_tag:
        config.cache_key_tag += _TAG
