"""Merges the states that a rank has received, and finishes them."""

from typing import Any

from .._states import WORD_BYTES, Label, State, finish, merge
from . import _buffers

FINISH_OPTIONS = ("initial", "correction")
MOST_ELEMENTS = 1 << 42  # in a state's slice


class Merger:
    """Works on buffers with one state to a row."""

    def __init__(self, label: Label, like: Any, options: dict[str, Any]) -> None:
        self.label, self.like, self.options = label, like, options

    def _state(self, words: Any, length: int) -> State:
        return State._from(words, self.label._replace(length=length))

    def merge(self, received: Any, senders: int) -> Any:
        """The words of each sender's rows, merged half onto half, so in few calls."""
        shape = (senders, len(received) // senders, received.shape[1] // WORD_BYTES)
        words, odd_ones = _buffers.typed(received, "int64", shape, self.like), []
        while half := len(words) // 2:
            if len(words) % 2:
                odd_ones.append(words[-1:])
            words = self._merge_two(words[:half], words[half : 2 * half])
        for odd in odd_ones:
            words = self._merge_two(words, odd)
        return words[0]

    def _merge_two(self, a: Any, b: Any) -> Any:
        """Merging takes lengths as bounds on the counts in the words, and adds them."""
        bound = min(self.label.length, MOST_ELEMENTS // 2)
        return merge(self._state(a, bound), self._state(b, bound)).tensor

    def finish(self, received: Any, senders: int, targets: list[Any]) -> None:
        state = self._state(self.merge(received, senders), self.label.length)
        out = tuple(_buffers.typed(t, self.label.output, (len(t),), self.like) for t in targets)
        finish(state, out=out if len(out) > 1 else out[0], **self.options)
