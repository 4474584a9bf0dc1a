"""`reduce` with many results. A shard is a matrix with a column for each, and goes in rounds.

Of the routes that serve the op, the ranks take the one that sends least. They choose from what they
have agreed on, so all take the same.
"""

import math
from collections.abc import Callable
from typing import Any

from .. import _built_in, _split_products
from .._functions import function_of
from .._states import WORD_BYTES, partial
from .._table import KeyedRow
from . import _arguments, _bounds, _buffers
from ._agreement import Agreement
from ._exchange import Rounds
from ._merger import FINISH_OPTIONS, Merger
from ._rows import combiner

# Ops that never round, and the op that makes their result from the ranks' own results.
SECOND_STEPS = {
    **{op: op for op in ("max", "min", "nanmax", "nanmin", "absmax", "any", "all")},
    **dict.fromkeys(("count_nonzero", "count_nan", "count_nonfinite"), "sum"),
}
# Of a whole slice. Sums of fewer terms are so often exact ties, which bounds cannot decide, that
# picking those out costs more than sending every element.
LEAST_BOUNDED_BYTES = 64
# A shard with longer slices is not copied to make it a matrix: its states are smaller than that.
LONGEST_COPIED = 128

# Gives some of a matrix's columns.
Take = Callable[[slice], Any]


def matrix_of(shard: Any, axes: list[int]) -> Any:
    """The reduced axes as rows and the others as columns, or None if that takes a large copy."""
    kept = [axis for axis in range(shard.ndim) if axis not in axes]
    length, count = (math.prod(shard.shape[axis] for axis in each) for each in (axes, kept))
    is_tensor = _buffers.is_tensor(shard)
    is_compact = shard.is_contiguous() if is_tensor else shard.flags.c_contiguous
    is_view = shard.ndim == 2 or (is_compact and (axes[-1] < kept[0] or kept[-1] < axes[0]))
    if length > LONGEST_COPIED and not is_view:
        return None
    return (shard.permute if is_tensor else shard.transpose)(axes + kept).reshape(length, count)


def _picked(matrix: Any, columns: Any) -> Any:
    """matrix[:, columns], read in the order of memory where the framework can."""
    if _buffers.is_tensor(matrix):
        return matrix.gather(1, columns.expand(len(matrix), -1))
    return matrix.take(columns, 1) if matrix.flags.c_contiguous else matrix[:, columns]


class Columns:
    """One call. The constructor sends nothing, and refuses whatever `partial` would."""

    def __init__(
        self, agreement: Agreement, row: KeyedRow, matrix: Any, options: dict[str, Any]
    ) -> None:
        self.agreement, self.row, self.op, self.matrix = agreement, row, row["name"], matrix
        self.function = function_of(row)
        self.device = agreement.engine.data_device
        self.options = {name: value for name, value in options.items() if name != "keepdims"}
        self.state_options = {n: v for n, v in self.options.items() if n not in FINISH_OPTIONS}
        trial = partial(self.function, matrix[:, :0], 0, **self.state_options)
        self.label, self.state_bytes = trial._label, trial.tensor.shape[-1] * WORD_BYTES
        self.output = self.label.output
        self.lengths: list[int] = []

    def run(self) -> list[Any]:
        """Gives a buffer for each output. Some rank must have a row."""
        self.lengths = self.agreement.engine.collect_numbers(len(self.matrix))
        raw_bytes = max(self.lengths) * _buffers.size_of(self.label.input)
        second_step = self._second_step()
        if second_step and raw_bytes > _buffers.size_of(self.output):
            return self._by_results(second_step)
        if self._has_bounds() and raw_bytes > _bounds.SUM_BYTES:
            return self._by_bounds()
        return self._exactly(lambda part: self.matrix[:, part], self.matrix.shape[1])

    def _second_step(self) -> str | None:
        if "initial" in self.options:
            return None
        wraps = self.op in ("sum", "nansum") and "int" in self.output
        return "sum" if wraps and "float" not in self.label.input else SECOND_STEPS.get(self.op)

    def _has_bounds(self) -> bool:
        types_suit = self.label.input in _bounds.TYPES and self.output in _bounds.TYPES
        is_long = sum(self.lengths) * _buffers.size_of(self.label.input) >= LEAST_BOUNDED_BYTES
        return self.op in _bounds.SUMS and types_suit and is_long and "initial" not in self.options

    def _rounds(self, count: int, width: int, depths: list[int] | None = None) -> Rounds:
        with self.agreement.local():
            results = [
                _buffers.empty(count, _buffers.size_of(self.output), self.device)
                for _ in range(self.row["output_count"])
            ]
            rounds = Rounds(self.agreement, width, results, depths)
        self.agreement.settle()
        return rounds

    def _by_rows(
        self, take: Take, count: int, dtype: str, depths: list[int], op: str, /, **options: Any
    ) -> list[Any]:
        """Applies `op` to all the ranks' rows. `take` gives this rank's, of type `dtype`."""
        width, function = _buffers.size_of(dtype), _built_in.op(op)
        rounds = self._rounds(count, width, depths)

        def send(part: slice, share: int) -> Any:
            block = take(part)
            depth, columns = block.shape
            if depth <= 1:
                return _buffers.rows_of(block, width, self.device)
            if self.device is not None and not _buffers.is_tensor(block):
                moved = _buffers.rows_of(block, width, self.device)
                block = _buffers.typed(moved, dtype, (depth, columns), None)
            sent, whole = rounds.spare[: depth * columns], columns // share
            layers = _buffers.typed(sent, dtype, (depth * columns,), block)
            even, end = block[:, : whole * share], whole * share * depth
            shares = even.reshape(depth, whole, share).swapaxes(0, 1)
            layers[:end].reshape(whole, depth, share)[:] = shares
            if columns % share:
                layers[end:].reshape(depth, columns % share)[:] = block[:, whole * share :]
            return sent

        rounds.run(
            send, combiner(function, options, sum(depths), (dtype, self.output), self.matrix)
        )
        return rounds.results

    def _by_results(self, second_step: str) -> list[Any]:
        def take(part: slice) -> Any:
            block = self.matrix[:, part]
            return self.function(block, 0, keepdims=True, **self.options) if len(block) else block

        depths = [min(length, 1) for length in self.lengths]
        return self._by_rows(take, self.matrix.shape[1], self.output, depths, second_step)

    def _by_states(self, take: Take, count: int) -> list[Any]:
        engine, rounds = self.agreement.engine, self._rounds(count, self.state_bytes)
        offset = sum(self.lengths[: engine.rank]) if _arguments.is_index_op(self.row) else 0
        last_options = {n: v for n, v in self.options.items() if n in FINISH_OPTIONS}
        merger = Merger(self.label._replace(length=sum(self.lengths)), self.matrix, last_options)

        def send(part: slice, share: int) -> Any:
            state = partial(self.function, take(part), 0, offset, **self.state_options)
            return _buffers.rows_of(state.tensor, self.state_bytes, self.device)

        rounds.run(send, lambda received, targets: merger.finish(received, engine.size, targets))
        return rounds.results

    def _exactly(self, take: Take, count: int) -> list[Any]:
        dtype = self.label.input
        if max(self.lengths) * _buffers.size_of(dtype) > self.state_bytes:
            return self._by_states(take, count)
        return self._by_rows(take, count, dtype, self.lengths, self.op, **self.options)

    def _by_bounds(self) -> list[Any]:
        matrix, size, length = self.matrix, self.agreement.engine.size, sum(self.lengths)
        add = _built_in.op(_bounds.SUMS[self.op])
        rounds = self._rounds(matrix.shape[1], _bounds.SUM_BYTES)

        def send(part: slice, share: int) -> Any:
            sums = add(matrix[:, part], 0, dtype=_bounds.SUM_TYPE)
            return _buffers.rows_of(sums, _bounds.SUM_BYTES, self.device)

        def combine(received: Any, targets: list[Any]) -> None:
            sums = _buffers.typed(received, _bounds.SUM_TYPE, (size, len(targets[0])), None)
            _bounds.decide(self.op, sums, length, targets[0], self.output, matrix)

        rounds.run(send, combine)
        (results,) = rounds.results
        with self.agreement.local():
            rows = _split_products.undecided_positions(_bounds.bits_of(results))
            numbers = _buffers.rows_of(rows, WORD_BYTES, self.device)
            columns = _buffers.result(numbers, "int64", (len(rows),), matrix)
        self.agreement.settle()
        if len(rows):
            (settled,) = self._exactly(lambda part: _picked(matrix, columns[part]), len(rows))
            _bounds.bits_of(results)[rows] = _bounds.bits_of(settled)
        return [results]
