"""Importing this adds the accessor `.samebits` to xarray's DataArray and Dataset.

Its methods are xarray's own, and their results do not depend on chunks or workers.
"""

from .. import _versions

_versions.require("xarray")

from . import _accessors  # noqa: E402
from ._pairs import corr, cov, dot  # noqa: E402

__all__ = ["corr", "cov", "dot"]

_accessors.register()
