"""einsum, as one product for each pair of operands from left to right."""

import math
from typing import NamedTuple

from ..floats import FORMATS
from ..host import Expr, Extent
from ..rules import Node, moves
from ..tensor import Tensor, is_one, require


class _Term(NamedTuple):
    """A tensor with a different label for each axis."""

    x: Tensor
    labels: list[str]

    def extents(self, labels: list[str]) -> list[Extent]:
        return [self.x.shape[self.labels.index(each)] for each in labels]

    def ordered(self, labels: list[str]) -> Tensor:
        """The labels that it lacks are left out."""
        return self.x.permute([self.labels.index(each) for each in labels if each in self.labels])

    def merged(self, *groups: list[str]) -> Tensor:
        """With one axis for each group of labels."""
        x = self.ordered([each for group in groups for each in group])
        return x.reshape([math.prod(self.extents(group)) for group in groups])

    def summed(self, kept: set[str]) -> "_Term":
        axes = [axis for axis, each in enumerate(self.labels) if each not in kept]
        labels = [each for each in self.labels if each in kept]
        return _Term(self.x.reduced("sum", axes), labels) if axes else self


def _labels(subscript: str, rank: int) -> list[str]:
    """The axes under an ellipsis are labelled by their distance from its end."""
    before, _, after = subscript.partition("...")
    return [*before, *(f".{i}" for i in range(rank - len(before + after), 0, -1)), *after]


def _term(x: Tensor, labels: list[str]) -> _Term:
    """Drops the axes of extent 1, which are broadcast. A repeated label takes the diagonal."""
    extents = [(each, n) for each, n in zip(labels, x.shape, strict=True) if not is_one(n)]
    x, unique = x.reshape([n for _, n in extents]), dict(extents)

    def source(index: list[Expr], _: object) -> list[Expr]:
        return [index[list(unique).index(each)] for each, _ in extents]

    if len(unique) < len(extents):
        x = x.gathered("diagonal", list(unique.values()), source)
    return _Term(x, list(unique))


def _product(left: _Term, right: _Term, kept: set[str]) -> _Term:
    left, right = left.summed(kept | {*right.labels}), right.summed(kept | {*left.labels})
    shared = [each for each in left.labels if each in right.labels]
    batch, inner = ([each for each in shared if (each in kept) is flag] for flag in (True, False))
    rows, columns = ([each for each in x.labels if each not in shared] for x in (left, right))
    x, y = left.merged(batch, rows, inner), right.merged(batch, inner, columns)
    result = x.matmul(y, [*x.shape[:2], y.shape[2]], x.dtype) if inner else x * y
    shape = left.extents(batch + rows) + right.extents(columns)
    return _Term(result.reshape(shape), batch + rows + columns)


@moves("einsum")
def _einsum(node: Node, operands: list[Tensor]) -> Tensor:
    require(node.dtype in FORMATS, f"samebits does not compute in {node.dtype}")
    inputs, arrow, output = node.attrs.subscripts.replace(" ", "").partition("->")
    if not arrow:
        once = (each for each in inputs if each.isalpha() and inputs.count(each) == 1)
        output = "..." + "".join(sorted(once))
    wanted = _labels(output, len(node.shape))
    pairs = zip(operands, inputs.split(","), strict=True)
    result, *waiting = (_term(x, _labels(subscript, x.rank)) for x, subscript in pairs)
    while waiting:
        right, *waiting = waiting
        result = _product(result, right, set(wanted).union(*(each.labels for each in waiting)))
    return result.summed(set(wanted)).ordered(wanted)
