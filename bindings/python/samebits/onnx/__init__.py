"""Makes ONNX Runtime run a model's reductions here.

Give rewrite(model) to a session whose options have register_custom_ops_library(library_path()).
"""

from .. import _versions

_versions.require("onnx")

from ._rewrite import library_path, rewrite  # noqa: E402

__all__ = ["library_path", "rewrite"]
