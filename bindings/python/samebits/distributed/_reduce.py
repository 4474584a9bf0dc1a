"""Reduction of a sharded tensor: the call, and its way for few results, on exact states."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

from .. import _axes, _general, _nulls, _operands
from .._containers import Nullable
from .._states import WORD_BYTES, State, inputs_of, partial
from .._table import KeyedRow
from . import _arguments, _buffers
from ._agreement import Agreement
from ._buffers import numpy
from ._columns import Columns, matrix_of
from ._engines import engine_of
from ._exchange import Exchange
from ._merger import FINISH_OPTIONS, Merger
from ._strict import outside_strict

OPTIONS = ("keepdims", "where", "last", "dtype", *FINISH_OPTIONS)
# The states of fewer results take less time to send than it takes to agree on another route.
LEAST_COLUMNS = 1024
# With fewer results than ranks, they merge in teams of at least this many, and then across teams.
# It is the square root of 16,384.
LEAST_TEAM = 128

Axis = SupportsIndex | Sequence[SupportsIndex] | None


def _reduced_axes(op: str, axis: Any, rank: int) -> list[int]:
    """In ascending order, so the first is the sharded one."""
    axis = range(rank) if axis is None else axis
    given = list(axis) if numpy.iterable(axis) else [axis]
    for each in given:
        if isinstance(each, bool) or not hasattr(each, "__index__"):
            raise TypeError(f"{op}: an axis is a {type(each).__name__}; wanted an integer")
        if not -rank <= operator.index(each) < rank:
            raise ValueError(f"{op}: axis {each} is out of range for {rank} dimensions")
    axes = sorted(operator.index(each) % rank for each in given)
    if not axes:
        raise ValueError(f"{op}: no axis is reduced; wanted one that the tensor is sharded along")
    if len(set(axes)) < len(axes):
        raise ValueError(f"{op}: an axis is repeated in {axis}; wanted each once")
    return axes


class TeamExchange:
    """As Exchange, for fewer rows than ranks, where one rank would else hear from all the others.

    Member m of team t is rank m * teams + t. It merges row m for its team, and passes that to
    member m of team 0. The results are few enough to travel in the closing all-reduce.
    """

    def __init__(self, agreement: Agreement, rows: Any, results: list[Any]) -> None:
        self.agreement, self.rows, self.results = agreement, rows, results
        engine = agreement.engine
        self.teams = max(1, engine.size // max(len(rows), LEAST_TEAM))
        self.member, self.team = divmod(engine.rank, self.teams)
        self.has_row = self.member < len(rows)
        self.from_team, self.from_teams, self.passed = (
            _buffers.empty(count * self.has_row, rows.shape[1], engine.data_device)
            for count in (len(self._my_team()), self.teams * (self.team == 0), 1)
        )

    def _my_team(self) -> range:
        return range(self.team, self.agreement.engine.size, self.teams)

    def _pass(self, sent: Any, receivers: range, received: Any, senders: range) -> None:
        """One row goes to each receiver, and comes from each sender, as far as there are rows."""
        engine, receivers, senders = (
            self.agreement.engine,
            receivers[: len(sent)],
            senders[: len(received)],
        )
        to_each = [int(rank in receivers) for rank in range(engine.size)]
        from_each = [int(rank in senders) for rank in range(engine.size)]
        engine.all_to_all(sent, to_each, received, from_each)

    def run(self, merger: Merger) -> list[Any]:
        """Gives the results, on the host."""
        received, device = self.from_team, self.agreement.engine.data_device
        self._pass(self.rows, self._my_team(), received, self._my_team())
        if self.teams > 1:
            with self.agreement.local():
                if self.has_row:
                    words = merger.merge(received, len(received))
                    self.passed[:] = _buffers.rows_of(words, received.shape[1], device)
            peers = range(self.member * self.teams, (self.member + 1) * self.teams)
            received = self.from_teams
            self._pass(self.passed, peers, received, peers)

        # Each byte is zero on all ranks but one, so adding words carries nothing.
        count, width = self.results[0].shape
        message = numpy.zeros((len(self.results), -(-count * width // WORD_BYTES)), numpy.int64)
        with self.agreement.local():
            # Ranks with no row finish too, so that a refusal comes even if there are no results.
            mine = [result[: bool(len(received))] for result in self.results]
            merger.finish(received, max(1, len(received)), mine)
            for slots, result in zip(message.view(numpy.uint8), mine, strict=True):
                slots[self.member * width :][: len(result) * width] = _buffers.rows_of(
                    result, 1, None
                )[:, 0]
        sums = self.agreement.settle(message.ravel()).reshape(message.shape)
        return [each.view(numpy.uint8)[: count * width] for each in sums]


def _common_shape(row: KeyedRow, arrays: list[Any], axis: Any) -> tuple[int, ...]:
    if len(arrays) == 1:
        return tuple(arrays[0].shape)
    rank = _general.common_rank(row, arrays, axis)
    return tuple(numpy.broadcast_shapes(*(_axes.widened(a, rank, axis).shape for a in arrays)))


def _outputs(results: list[Any], dtype: str, shape: tuple[int, ...], like: Any) -> Any:
    outputs = tuple(_buffers.result(each, dtype, shape, like) for each in results)
    return outputs if len(outputs) > 1 else outputs[0]


@outside_strict
def reduce(
    op: str | Callable[..., Any], local: Any, axis: Axis = None, group: Any = None, **options: Any
) -> Any:
    """Gives every rank the bits of `op(concatenate(every rank's local), axis, **options)`.

    The shards join in rank order along the lowest reduced axis, and may be uneven or empty.
    `group` is a torch.distributed process group, None for the default one, or an mpi4py
    communicator. The options are the op's `keepdims`, `last`, `dtype`, `initial` and `correction`,
    and `where` for this rank's shard. For every op, the default axis is all of them. For an op of
    several inputs, `local` is a tuple of this rank's shard of each.
    """
    engine = engine_of(group, local[0] if isinstance(local, tuple) and local else local)
    agreement, device = Agreement(engine, "reduce", list(options)), engine.data_device

    def prepare(offset: int) -> tuple[State, Exchange | TeamExchange]:
        state = partial(op, chunk, axis, offset, **options)
        rows = _buffers.rows_of(state.tensor, state.tensor.shape[-1] * WORD_BYTES, device)
        width = _buffers.size_of(state._label.output)
        results = [_buffers.empty(len(rows), width, device) for _ in range(row["output_count"])]
        exchange_type = TeamExchange if len(rows) < engine.size else Exchange
        return state, exchange_type(agreement, rows, results)

    length, is_special, columns = 0, False, None
    with agreement.local():
        row = _arguments.reduction_row(op)
        given = {"axis": axis, "where": options.get("where")}
        shards, where = _operands.read(row, inputs_of(row, local), given, may_be_lazy=False)
        values = (each.data if isinstance(each, Nullable) else each for each in shards)
        arrays = [_buffers.checked(f"{row['name']}: local", each) for each in values]
        axes = _reduced_axes(row["name"], axis, max(each.ndim for each in arrays))
        axis = axes if len(arrays) == 1 else axis  # With unequal ranks, its sign matters.
        is_plain = len(arrays) == 1 and where is None and not isinstance(shards[0], Nullable)
        shards = [s if isinstance(s, Nullable) else a for s, a in zip(shards, arrays, strict=True)]
        shards = _nulls.for_reduction(row, shards, {"axis": axes, "where": where}, is_chunk=True)
        chunk = tuple(shards) if len(shards) > 1 else shards[0]
        options = options if where is None else options | {"where": where}
        options = _arguments.given_options(row, options, OPTIONS)
        shape = _common_shape(row, arrays, axis)
        extents = ("any" if i == axes[0] else str(n) for i, n in enumerate(shape))
        agreement.facts["the axes"] = str(tuple(axes))
        agreement.facts |= _arguments.facts(row, arrays, f"({', '.join(extents)})", options)
        length = math.prod(shape[each] for each in axes)
        count = math.prod(n for i, n in enumerate(shape) if i not in axes)
        are_many = count >= max(engine.size, LEAST_COLUMNS)
        if are_many and is_plain and (matrix := matrix_of(arrays[0], axes)) is not None:
            columns = Columns(agreement, row, matrix, options)
        last_options = {name: options.pop(name) for name in FINISH_OPTIONS if name in options}
        is_early = not (are_many or _arguments.is_index_op(row))
        if is_early:
            state, exchange = prepare(0)
        # The ranks count those among them that are special, in the first message. If the state is
        # made already, that means that it is masked. Otherwise the shard cannot go as columns.
        is_special = state._label.masked if is_early else columns is None
    total, special_count = agreement.begin(length, is_special)

    if columns and total and not special_count:
        keeps = "keepdims" in options
        kept = (1 if i in axes else n for i, n in enumerate(shape) if keeps or i not in axes)
        return _outputs(columns.run(), columns.output, tuple(kept), arrays[0])

    masked_count = special_count
    if not is_early:
        offset, is_masked = 0, False
        if _arguments.is_index_op(row):
            offset = sum(engine.collect_numbers(length)[: engine.rank])
        with agreement.local():
            state, exchange = prepare(offset)
            is_masked = state._label.masked
        (masked_count,) = agreement.settle([is_masked]).tolist()

    label = state._label._replace(length=total, masked=masked_count > 0)
    merger = Merger(label, arrays[0], last_options)
    if isinstance(exchange, TeamExchange):
        results = exchange.run(merger)
    else:
        exchange.run(lambda received, targets: merger.finish(received, engine.size, targets))
        results = exchange.results
    return _outputs(results, label.output, state.shape, arrays[0])
