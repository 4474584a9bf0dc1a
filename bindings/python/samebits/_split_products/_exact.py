"""The exact states of chosen results of one part."""

from typing import Any

from .. import _dtypes
from .._built_in import op
from .._products import as_stacks
from .._states import State, merge, partial
from ._arrays import bits_of, blocks, empty, is_float64, module_of, numpy, widened

# Lines whose elements are not adjacent are copied together first, if at least one in this many is
# wanted: gathering one reads a cache line for each element.
MANY_LINES = 16
# A block of gathered lines is this many times as large as others, since it is read only once.
GATHERED_BLOCKS = 4


def _has_adjacent_elements(lines: Any) -> bool:
    is_numpy = module_of(lines) is numpy
    return bool(lines.strides[-1] == lines.itemsize if is_numpy else lines.stride(-1) == 1)


def _gather(lines: Any, index: list[Any], dtype: Any) -> Any:
    """`index` has an array for each axis but the last, along which `lines` may be broadcast."""
    index = [at if n > 1 else at * 0 for at, n in zip(index, lines.shape, strict=False)]
    return lines[tuple(index)].view(dtype)


class Lines:
    """A part's rows and columns, ready to give the states of about `count` results in all.

    `bias` is the whole product's in every part, since its type has a say in the states' own. It is
    a term only of the part that `adds_bias`.
    """

    def __init__(
        self, x1: Any, x2: Any, bias: Any, adds_bias: bool, dtype: str, count: int
    ) -> None:
        given = [x1, x2] if bias is None else [x1, x2, bias]
        x1, x2, *rest = as_stacks(*given)
        # States merge only if their inputs count as of one type. The rows and the bias take it.
        self.common = "float64" if any(map(is_float64, given)) else "float32"
        self.dtype, self.types = dtype, (x1.dtype, x2.dtype)
        batch = numpy.broadcast_shapes(x1.shape[:-2], x2.shape[:-2])
        self.shape = (*batch, x1.shape[-2], x2.shape[-1])
        # As integers, which every framework can index.
        self.rows, self.columns = (self._compact(bits_of(x), count) for x in (x1, x2.mT))
        self.bias = widened(rest[0], self.common) if rest and adds_bias else None

    @staticmethod
    def _compact(lines: Any, count: int) -> Any:
        if _has_adjacent_elements(lines) or count * MANY_LINES < numpy.prod(lines.shape[:-1]):
            return lines
        copy = empty(lines, tuple(lines.shape), _dtypes.name_of(lines.dtype))
        return op("maximum")(lines, lines, out=copy)  # The library transposes in tiles.

    def _products(self, index: list[Any]) -> State:
        *batch, row, column = index
        rows = widened(_gather(self.rows, [*batch, row], self.types[0]), self.common)
        columns = _gather(self.columns, [*batch, column], self.types[1])
        return partial(op("vecdot"), (rows, columns), -1, dtype=self.dtype)

    def states(self, positions: Any) -> State:
        """Of the results at those row-major positions, which are an array beside the factors."""
        index: list[Any] = []
        for extent in reversed(self.shape):
            index.insert(0, positions % extent)
            positions = positions // extent
        width = self.rows.shape[-1] // GATHERED_BLOCKS
        pieces = [
            self._products([at[block] for at in index])
            for block in blocks(positions, len(positions), width)
        ]
        xp = module_of(positions)
        state = State._from(xp.concatenate([each.tensor for each in pieces]), pieces[0]._label)
        if self.bias is None:
            return state
        terms = _gather(bits_of(self.bias)[..., None], index, self.bias.dtype)
        one = op("sum")(xp.ones_like(positions[:1]), (), dtype="float32")
        return merge(state, partial(op("vecdot"), (terms, one), -1, dtype=self.dtype))
