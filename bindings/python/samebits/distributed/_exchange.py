"""Combines the ranks' buffers row by row. Each rank takes a share of the rows, then all gather."""

from collections.abc import Callable
from typing import Any

from . import _buffers
from ._agreement import Agreement

# With many ranks a round grows, to give each a share of LEAST_SHARE_BYTES. Up to MOST_ROUND_BYTES,
# its counts fit the 32 bits of MPI before version 4.
LEAST_SHARE_BYTES = 1 << 18
MOST_ROUND_BYTES = 1 << 30
SHARE_UNIT = 256  # rows, so that each layer of a share starts a cache line
ALIGNMENT = 8

# Takes a round's rows and the length of a share. Gives the buffer to send, share after share.
Send = Callable[[slice, int], Any]
# Takes the same rows from every rank, rank after rank, and the rows of each result to fill in.
Combine = Callable[[Any, list[Any]], None]


class ClosingGather:
    """Gathers the last round of all the results in one message, and whether each rank failed.

    That costs a copy and saves the closing check. It also pads uneven shares for the all-gather.
    """

    def __init__(self, agreement: Agreement, share: int, widths: list[int]) -> None:
        self.agreement, self.share, self.widths = agreement, share, widths
        self.stride = -(-share * max(widths) // ALIGNMENT) * ALIGNMENT
        engine = agreement.engine
        width = self.stride * len(widths) + ALIGNMENT
        self.table = _buffers.empty(engine.size, width, engine.data_device)

    def targets(self, count: int) -> list[Any]:
        """Where this rank's `count` rows of each result go."""
        mine = self.table[self.agreement.engine.rank]
        return [
            mine[i * self.stride :][: count * width].reshape(count, width)
            for i, width in enumerate(self.widths)
        ]

    def run(self, results: list[Any]) -> None:
        engine, table = self.agreement.engine, self.table
        table[engine.rank, -1] = self.agreement.error is not None
        engine.all_gather(table)
        if table[:, -1].any():
            self.agreement.settle()
        for i, result in enumerate(results):
            whole, rest = divmod(len(result), self.share)
            width = result.shape[1]
            shares = table[:, i * self.stride :][:, : self.share * width]
            result[: whole * self.share].reshape(whole, self.share * width)[:] = shares[:whole]
            if rest:
                result[-rest:] = shares[whole, : rest * width].reshape(rest, width)


class Rounds:
    """Makes the results a round at a time, in buffers that stay in cache.

    For each row of the results, rank r sends `depths[r]` rows of `width` bytes, by default one.
    A share of its buffer is then `depths[r]` layers, each with a row for every row of the share.
    The constructor allocates the messages, and sends nothing.
    """

    def __init__(
        self, agreement: Agreement, width: int, results: list[Any], depths: list[int] | None = None
    ) -> None:
        engine, self.count = agreement.engine, len(results[0])
        self.agreement, self.results, self.depths = agreement, results, depths or [1] * engine.size
        widths = [result.shape[1] for result in results]
        widest = max(width * max(self.depths), *widths)
        round_bytes = min(
            max(engine.round_bytes, engine.size * LEAST_SHARE_BYTES), MOST_ROUND_BYTES
        )
        share = round_bytes // (engine.size * widest)
        share = share - share % SHARE_UNIT or share
        share = max(1, min(share, -(-self.count // engine.size)))
        self.round_rows = share * engine.size
        self.received = _buffers.empty(share * sum(self.depths), width, engine.data_device)
        # For a `send` to fill if it likes. A rank that has failed sends it as it is.
        depth = self.depths[engine.rank]
        self.spare = _buffers.empty(self.round_rows * depth, width, engine.data_device)
        last = self.count and (self.count - 1) % self.round_rows + 1
        self.gathers: list[Any] = []  # of one round, which go on during the next
        self.closing = None
        if last % engine.size or 0 < last * sum(widths) <= engine.latency_bytes:
            self.closing = ClosingGather(agreement, -(-last // engine.size), widths)

    def run(self, send: Send, combine: Combine) -> None:
        """Raises on all ranks if a callback did on any."""
        for start in range(0, self.count, self.round_rows):
            self._run_round(slice(start, min(start + self.round_rows, self.count)), send, combine)
        self._end_gathers()
        if self.closing is None:
            self.agreement.settle()

    def _end_gathers(self) -> None:
        while self.gathers:
            self.gathers.pop().wait()

    def _run_round(self, part: slice, send: Send, combine: Combine) -> None:
        engine, count = self.agreement.engine, part.stop - part.start
        share, depth = -(-count // engine.size), self.depths[engine.rank]
        shares = [min(max(count - rank * share, 0), share) for rank in range(engine.size)]
        first, mine = engine.rank * share, shares[engine.rank]
        sent, from_each = self.spare[: count * depth], [mine * each for each in self.depths]
        with self.agreement.local():
            sent = send(part, share)
        received = self.received[: sum(from_each)]
        engine.all_to_all(sent, [each * depth for each in shares], received, from_each)

        results = [result[part] for result in self.results]
        closing = self.closing if part.stop == self.count else None
        with self.agreement.local():
            combine(
                received,
                closing.targets(mine) if closing else [r[first : first + mine] for r in results],
            )
        self._end_gathers()
        if closing:
            closing.run(results)
        else:
            for result in results:
                self.gathers += engine.start_gather(result)


class Exchange:
    """Rounds of rows that are all at hand. A result may be `rows` itself."""

    def __init__(self, agreement: Agreement, rows: Any, results: list[Any]) -> None:
        self.rows, self.results = rows, results
        self.rounds = Rounds(agreement, rows.shape[1], results)

    def run(self, combine: Combine) -> None:
        self.rounds.run(lambda part, _: self.rows[part], combine)
