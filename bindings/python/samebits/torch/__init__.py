"""PyTorch. Importing this defines torch.ops.samebits.NAME for each built-in op."""

from .. import _versions

_versions.require("torch")

from ._digest import digest  # noqa: E402
from ._override import override  # noqa: E402
from ._strict import Escape, StrictError, strict  # noqa: E402

__all__ = ["Escape", "StrictError", "digest", "override", "strict"]
