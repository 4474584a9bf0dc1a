"""Makes ONNX Runtime run a model's reductions here, or with strict=True all that it rounds.

Give rewrite(model) to a session whose options have register_custom_ops_library(library_path()).
"""

from .. import _versions

_versions.require("onnx")

from ._rewrite import StrictError, library_path, rewrite  # noqa: E402

__all__ = ["StrictError", "library_path", "rewrite"]
