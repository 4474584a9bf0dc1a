"""sin and cos."""

import math
from typing import Any

from .. import _probes
from .._probes import Matrix
from .function import Function


class Wave(Function):
    def _change(self, values: Matrix, options: dict[str, Any]) -> float:
        """By Taylor's bound. The neighbour itself may lie across a crest, at the same height."""
        height = float(self.reference(values[None], **options)[0])
        step = abs(float(values[0])) * float(_probes.float_info(self.dtype).eps)
        return min(step * math.sqrt(1 - height**2) + step**2 / 2, 2)
