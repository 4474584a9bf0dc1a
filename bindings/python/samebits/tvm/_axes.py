"""The axes of a Relax call."""

from typing import Any


def axes_of(axis: Any, rank: int) -> list[int]:
    """Counts from 0, since the axes travel as a shape. None stands for all."""
    if axis is None:
        return list(range(rank))
    return [int(each) % rank for each in ([axis] if isinstance(axis, int) else axis)]
