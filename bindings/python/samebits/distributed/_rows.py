"""Reduces the rows that a rank has received from all the ranks."""

from collections.abc import Callable
from typing import Any

from . import _buffers
from ._exchange import Combine


def combiner(
    function: Callable[..., Any],
    options: dict[str, Any],
    depth: int,
    types: tuple[str, str],
    like: Any,
) -> Combine:
    """For `depth` rows in all. The types are the input's and the output's."""
    (dtype, output), like = types, _buffers.quickest(like, *types)
    # The type of `out` says the same as `dtype`, and a call that has both is slower.
    options = {name: value for name, value in options.items() if name != "dtype"}

    def combine(received: Any, targets: list[Any]) -> None:
        count = len(targets[0])
        out = [_buffers.typed(each, output, (count,), like) for each in targets]
        stack = _buffers.typed(received, dtype, (depth, count), like)
        function(stack, axis=0, out=tuple(out) if len(out) > 1 else out[0], **options)

    return combine
