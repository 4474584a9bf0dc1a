"""A matrix product whose inner axis is split among the ranks."""

import hashlib
import math
from typing import Any

from .. import _core, _dtypes, _general, _split_products
from .._states import WORD_BYTES
from .._table import built_in_key, row_of
from . import _buffers
from ._agreement import Agreement
from ._engines import engine_of
from ._exchange import Exchange
from ._merger import Merger
from ._strict import outside_strict

# Undecided results are settled this many at a time, or one for each rank. A state has at most
# 1,112 bytes.
SETTLED_TOGETHER = 1 << 15


def _in_framework_of(like: Any, x: Any) -> Any:
    if _buffers.is_tensor(x) == _buffers.is_tensor(like):
        return x.resolve_neg() if _buffers.is_tensor(x) else x
    memory = _buffers.rows_of(x, 1, None)
    return _buffers.typed(memory, _dtypes.name_of(x.dtype), tuple(x.shape), like)


def _describe(x: Any, inner: int | None) -> str:
    extents = ("any" if axis == inner else str(n) for axis, n in enumerate(x.shape))
    return f"{_dtypes.name_of(x.dtype)} ({', '.join(extents)})"


def _describe_bias(bias: Any) -> str:
    digest = hashlib.sha256(_buffers.rows_of(bias, 1, None)).hexdigest()
    return f"{_describe(bias, None)} with the digest {digest[:16]}"


class Product:
    """This rank's part in one call. The constructor checks the arguments, and sends nothing."""

    def __init__(self, agreement: Agreement, x1: Any, x2: Any, bias: Any, dtype: Any) -> None:
        self.agreement, self.engine = agreement, agreement.engine
        given = {"x1": x1, "x2": x2} | ({} if bias is None else {"bias": bias})
        arrays = [_buffers.checked(f"matmul: {name}", each) for name, each in given.items()]
        x1, x2, bias = [*arrays, None][:3]
        asked = None if dtype is None else _dtypes.asked_name("matmul: dtype", dtype)
        row = row_of(built_in_key("matmul"))
        _, stream, inputs = _general.export_inputs(row, [x1, x2])
        arguments = (*inputs, *_general.export_options(row, [bias], stream))
        self.shape, self.dtype, _ = _core.query(row["key"], arguments, asked)
        arrays = [_in_framework_of(x1, each) for each in arrays]
        self.like, arrays = arrays[0], _split_products.cheapest_operands(arrays, self.dtype)
        self.x1, self.x2, self.bias = [*arrays, None][:3]
        self.width, self.adds_bias = _buffers.size_of(self.dtype), self.engine.rank == 0
        self.results = _buffers.empty(math.prod(self.shape), self.width, self.engine.data_device)
        agreement.facts |= {
            "x1": _describe(x1, x1.ndim - 1),
            "x2": _describe(x2, max(x2.ndim - 2, 0)),
            "bias": "None" if bias is None else _describe_bias(bias),
            "dtype": self.dtype,
        }

    def _typed(self, buffer: Any) -> Any:
        return _buffers.typed(buffer, self.dtype, (len(buffer),), self.x1)

    def approximate(self) -> Exchange:
        """Estimates this rank's part of each result. Nothing is sent until the exchange runs."""
        width, device = _split_products.record_bytes(self.dtype), self.engine.data_device
        rows = _buffers.empty(0, width, device)
        if len(self.results):
            bias = self.bias if self.adds_bias else None
            records = _split_products.approximate(self.x1, self.x2, bias, self.dtype)
            rows = _buffers.rows_of(records, width, device)
        return Exchange(self.agreement, rows, [self.results])

    def decide(self, received: Any, targets: list[Any]) -> None:
        """Fills in the results that the ranks' approximations decide, and marks the others."""
        shape = (self.engine.size, len(targets[0]), received.shape[1])
        parts = _buffers.typed(received, "uint8", shape, self.x1)
        _split_products.decide(parts, self._typed(targets[0]))

    def settle(self, length: int) -> None:
        """Fills in the marked results, which every rank sees alike. `length` counts all terms."""
        with self.agreement.local():
            positions = _split_products.undecided_positions(self._typed(self.results))
            operands = self.x1, self.x2, self.bias
            lines = _split_products.Lines(*operands, self.adds_bias, self.dtype, len(positions))
        self.agreement.settle()
        step = max(SETTLED_TOGETHER, self.engine.size)
        for start in range(0, len(positions), step):
            self._settle_some(lines, positions[start : start + step], length)

    def _settle_some(self, lines: _split_products.Lines, positions: Any, length: int) -> None:
        device = self.engine.data_device
        with self.agreement.local():
            beside = _buffers.result(
                _buffers.rows_of(positions, WORD_BYTES, device), "int64", (len(positions),), self.x1
            )
            state = lines.states(beside)
            rows = _buffers.rows_of(state.tensor, state.tensor.shape[-1] * WORD_BYTES, device)
            settled = _buffers.empty(len(rows), self.width, device)
            exchange = Exchange(self.agreement, rows, [settled])
        self.agreement.settle()
        merger = Merger(state._label._replace(length=length), self.x1, {})
        exchange.run(lambda received, targets: merger.finish(received, self.engine.size, targets))
        self._typed(self.results)[positions] = self._typed(settled)


@outside_strict
def matmul(x1: Any, x2: Any, group: Any = None, *, bias: Any = None, dtype: Any = None) -> Any:
    """Gives every rank the bits of `samebits.matmul` of the factors that the ranks hold in parts.

    Each rank passes its part of the inner axis, which may be uneven or empty: the last axis of x1,
    and the second last of x2. All pass the same `bias`, which is added once, and the same `dtype`.
    `group` is a torch.distributed process group, None for the default one, or an mpi4py
    communicator.
    """
    agreement, length = Agreement(engine_of(group, x1), "matmul"), 0
    with agreement.local():
        product = Product(agreement, x1, x2, bias, dtype)
        length, exchange = product.like.shape[-1], product.approximate()
    length, _ = agreement.begin(length)
    if len(product.results):
        exchange.run(product.decide)
        del exchange
        product.settle(length + (bias is not None))
    return _buffers.result(product.results, product.dtype, product.shape, product.like)
