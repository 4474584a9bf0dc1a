"""Turns one rank's failure, or a difference between ranks, into the same error on all of them."""

import contextlib
import functools
import hashlib
import itertools
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from .._aliases import reword
from ._buffers import numpy
from ._engines import Engine

# A digest travels as words of this many bytes, so that their sums over 2^23 ranks fit an int64.
WORD_BYTES, DIGEST_WORDS = 5, 3
MOST_LISTED = 8
ERROR_TYPES = (TypeError, ValueError, MemoryError)


def _listed(items: list[str], separator: str) -> str:
    return separator.join(items if len(items) <= MOST_LISTED else [*items[:MOST_LISTED], "..."])


def _name_ranks(ranks: list[int]) -> str:
    """As in "ranks 0-2, 4"."""
    runs = []
    for _, pairs in itertools.groupby(enumerate(ranks), lambda pair: pair[1] - pair[0]):
        first, *rest = (rank for _, rank in pairs)
        runs.append(f"{first}-{rest[-1]}" if rest else str(first))
    return f"rank{'s' * (len(ranks) > 1)} {_listed(runs, ', ')}"


def _ranks_by_value(values: Iterable[str | None]) -> dict[str, str]:
    found = defaultdict(list)
    for rank, value in enumerate(values):
        if value is not None:
            found[value].append(rank)
    return {value: _name_ranks(ranks) for value, ranks in found.items()}


def _explain(reports: list[dict[str, Any]]) -> Exception:
    if failures := _ranks_by_value(report["failure"] for report in reports):
        error_type = next(
            report["error_type"] for report in reports if report["failure"] is not None
        )
        causes = [f"on {ranks}: {text}" for text, ranks in failures.items()]
        return (*ERROR_TYPES, RuntimeError)[error_type](_listed(causes, "\n"))
    for name in dict.fromkeys(name for report in reports for name in report["facts"]):
        values = _ranks_by_value(report["facts"].get(name, "not given") for report in reports)
        if len(values) > 1:
            sides = [f"{value} on {ranks}" for value, ranks in values.items()]
            return ValueError(f"the ranks disagree on {name}: {_listed(sides, '; ')}")
    return RuntimeError("the ranks are not at the same collective call")


@functools.lru_cache(maxsize=256)
def _digest_words(facts: str) -> list[int]:
    digest = hashlib.sha256(facts.encode()).digest()
    return [int.from_bytes(digest[i * WORD_BYTES :][:WORD_BYTES]) for i in range(DIGEST_WORDS)]


class Agreement:
    """One collective call. Whatever may fail on one rank alone runs under `local()`."""

    def __init__(self, engine: Engine, function: str, keywords: Collection[str] = ()) -> None:
        self.engine, self.keywords = engine, keywords
        self.error: Exception | None = None
        # What must be equal on every rank. The first difference is the one reported.
        self.facts = {
            "the function": function,
            "the transport": "the CPU's" if engine.data_device is None else "NCCL",
        }

    @contextlib.contextmanager
    def local(self) -> Iterator[None]:
        """Holds an exception back until `settle`. Till then the rank must join every collective."""
        try:
            yield
        except Exception as error:
            reword(error, self.keywords)
            self.error = self.error or error

    def begin(self, length: int = 0, is_masked: bool = False) -> list[int]:
        """The first `settle`. Its size is fixed, since the ranks may be in different functions."""
        return list(self.settle([length, is_masked]).tolist())

    def settle(self, numbers: Any = ()) -> Any:
        """Raises on all ranks or on none. The same all-reduce gives the sums of `numbers`."""
        words = _digest_words(repr(self.facts))
        message = numpy.empty(1 + DIGEST_WORDS + len(numbers), numpy.int64)
        message[: 1 + DIGEST_WORDS] = self.error is not None, *words
        message[1 + DIGEST_WORDS :] = numbers
        sums = self.engine.add(message)
        if sums[: 1 + DIGEST_WORDS].tolist() != [0, *(word * self.engine.size for word in words)]:
            raise _explain(self._collect_reports()) from self.error
        return sums[1 + DIGEST_WORDS :]

    def _collect_reports(self) -> list[dict[str, Any]]:
        report: dict[str, Any] = {"facts": self.facts, "failure": None}
        if (error := self.error) is not None:
            error_type = [*(isinstance(error, each) for each in ERROR_TYPES), True].index(True)
            report |= {"error_type": error_type, "failure": str(error) or type(error).__name__}
        text = json.dumps(report).encode()
        longest = max(self.engine.collect_numbers(len(text)))
        return [json.loads(row) for row in self.engine.collect(text.ljust(longest))]
