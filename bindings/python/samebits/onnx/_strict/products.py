"""Matrix products. Those of integers wrap in any order, so they stay as they are."""

import functools
import operator
from typing import Any

from .rules import Node, rule
from .tensor import Tensor, require

_Labelled = tuple[Any, list[str]]  # A Tensor, and a label for each of its axes.


@rule("MatMul")
def _matmul(node: Node, a: Tensor, b: Tensor) -> Any:
    return a.call("matmul", b) if a.is_float else None


@rule("Gemm")
def gemm(node: Node, a: Tensor, b: Tensor, addend: Tensor | None = None) -> Any:
    """As addmm under strict(), but with an alpha of 0 the product is still read."""
    if not a.is_float:
        return None
    alpha, beta = node.get("alpha", 1), node.get("beta", 1)
    transposed = bool(node.get("transA")) + 2 * bool(node.get("transB"))
    bias: Any = None
    if addend is not None and beta != 0:
        bias = addend if beta == 1 else addend.widened() * beta
    if alpha == 1:
        return a.call("matmul", b, transposed=transposed, bias=bias)
    working = "float64" if a.dtype == "float64" else "float32"
    product = a.call("matmul", b, transposed=transposed, dtype=working) * alpha
    return (product if bias is None else product + bias.widened()).to(a.dtype)


def _labels(term: str, dots: int) -> list[str]:
    """The axes of an ellipsis are numbered from its end, as broadcasting lines them up."""
    before, ellipsis, after = term.partition("...")
    return [*before, *(f".{n}" for n in reversed(range(dots if ellipsis else 0))), *after]


def _parse(equation: str, tensors: tuple[Tensor, ...]) -> tuple[list[_Labelled], list[str]]:
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    require(len(terms) == len(tensors), "the equation has another number of inputs")
    pairs = list(zip(tensors, terms, strict=True))
    dots = [x.rank - len(term) + len("...") if "..." in term else 0 for x, term in pairs]
    if not arrow:
        right = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    operands = [(x, _labels(term, n)) for (x, term), n in zip(pairs, dots, strict=True)]
    fits = all(x.shape is None or x.rank == len(labels) for x, labels in operands)
    require(fits, "an input's rank does not fit the equation")
    wanted = _labels(right, max(dots))
    present = {label for _, labels in operands for label in labels}
    require(len(present.intersection(wanted)) == len(wanted), "the result's labels are wrong")
    return operands, wanted


def _ordered(x: Any, labels: list[str], wanted: list[str]) -> Any:
    return x if labels == wanted else x.host("Transpose", perm=list(map(labels.index, wanted)))


def _diagonals(x: Any, labels: list[str]) -> _Labelled:
    """Until no label is repeated."""
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            first = labels.index(label)
            pair = [first, labels.index(label, first + 1)]
            rest = [axis for axis in range(len(labels)) if axis not in pair]
            n = x.extents(first)
            moved = x.host("Transpose", perm=rest + pair).reshape(*[0] * len(rest), n * n)
            start, axis = x.writer.constant([0]), x.writer.constant([-1])
            x = moved.host("Slice", start, n * n, axis, n + 1)
            labels = [*(labels[axis] for axis in rest), label]
    return x, labels


def _summed(x: Any, labels: list[str], needed: list[str]) -> _Labelled:
    axes = [axis for axis, label in enumerate(labels) if label not in needed]
    return x.call("sum", axis=axes) if axes else x, [each for each in labels if each in needed]


def _pair_product(left: _Labelled, right: _Labelled, needed: list[str]) -> _Labelled:
    a, of_a = _summed(*left, needed + right[1])
    b, of_b = _summed(*right, needed + left[1])
    batch = [label for label in of_a if label in of_b and label in needed]
    inner = [label for label in of_a if label in of_b and label not in needed]
    rows = [label for label in of_a if label not in of_b]
    columns = [label for label in of_b if label not in of_a]

    def extents(x: Any, labels: list[str], group: list[str]) -> list[Any]:
        return [x.extents(labels.index(label)) for label in group]

    def stretched(x: Any, labels: list[str], other: Any, of_other: list[str]) -> Any:
        """Broadcasts the summed axes, or fails. Once they are merged, a misfit would not show."""
        one = x.writer.constant([1])
        first, *rest = (other.extents(of_other.index(n)) if n in inner else one for n in labels)
        wide = x.float() if x.dtype == "bfloat16" else x  # The runtime cannot expand that type.
        return wide.host("Expand", first.host("Concat", *rest, axis=0)).to(x.dtype)

    def matrices(x: Any, labels: list[str], *groups: list[str]) -> Any:
        one = x.writer.constant([1])
        sizes = [functools.reduce(operator.mul, extents(x, labels, g), one) for g in groups]
        ordered = _ordered(x, labels, [*batch, *groups[0], *groups[1]])
        return ordered.reshape(*[0] * len(batch), *sizes)

    if inner:
        a, b = stretched(a, of_a, b, of_b), stretched(b, of_b, a, of_a)
    x, y = matrices(a, of_a, rows, inner), matrices(b, of_b, inner, columns)
    product = x.call("matmul", y) if inner else x * y
    shape = [*[0] * len(batch), *extents(a, of_a, rows), *extents(b, of_b, columns)]
    return product.reshape(*shape or [a.writer.constant([])]), batch + rows + columns


@rule("Einsum")
def _einsum(node: Node, first: Tensor, *others: Tensor) -> Any:
    """One product for each pair, from left to right."""
    if not first.is_float:
        return None
    operands, wanted = _parse(node.get("equation", ""), (first, *others))
    result, *rest = (_diagonals(*operand) for operand in operands)
    while rest:
        operand, *rest = rest
        needed = wanted + [label for _, labels in rest for label in labels]
        result = _pair_product(result, operand, needed)
    return _ordered(*_summed(*result, wanted), wanted)
