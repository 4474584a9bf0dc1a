"""The kinds of op that the audit knows, a file for each."""

from ..._table import Row
from .base import Kind
from .binary_reduction import BinaryReduction
from .elementwise import Elementwise
from .function import Function
from .product import Product
from .reduction import Reduction

_BY_WORD: dict[str, type[Kind]] = {
    "reduction": Reduction,
    "elementwise": Elementwise,
    "function": Function,
    "binary_reduction": BinaryReduction,
    "product": Product,
}


def kind_of(row: Row) -> type[Kind] | None:
    """None if the audit does not know the row's kind, and so must skip the op."""
    return _BY_WORD.get(row["kind"])
