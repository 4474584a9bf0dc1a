"""The kinds of op that the audit knows, a file for each."""

from ..._table import Row
from .base import Kind
from .binary_reduction import BinaryReduction
from .elementwise import Elementwise
from .function import Function
from .normalisation import Normalisation
from .power import Power
from .product import Product
from .reduction import Reduction
from .wave import Wave

_BY_WORD: dict[str, type[Kind]] = {
    "reduction": Reduction,
    "elementwise": Elementwise,
    "function": Function,
    "binary_reduction": BinaryReduction,
    "product": Product,
    "normalisation": Normalisation,
}


def kind_of(row: Row) -> type[Kind] | None:
    """None if the audit does not know the row's kind, and so must skip the op."""
    kind = _BY_WORD.get(row["kind"])
    if kind is Function and len(row["inputs"]) > 1:
        return Power if row["computes"] == "pow" else None
    return Wave if row["computes"] in ("sin", "cos") else kind
