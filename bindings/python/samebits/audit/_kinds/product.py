"""Products of matrices. A row of x is a slice of pairs, as for vecdot.

The first elements of slice i are row i of one factor, and the second ones column i of the other.
So the results that count are the product's diagonal.
"""

from importlib import import_module
from typing import Any

from .._probes import Matrix
from .base import Put
from .binary_reduction import BinaryReduction


class Product(BinaryReduction):
    constant_results = "np.diag({})"
    most_slices = 256
    _SUMS = ("matmul",)

    def _call_ours(self, x: Matrix, options: dict[str, Any]) -> Any:
        return import_module("samebits").vecdot(x[..., 0], x[..., 1], axis=1, **options)

    def arguments(self, put: Put) -> dict[str, list[str]]:
        rows, columns = "x[..., 0].copy()", "x[..., 1].T.copy()"
        return {
            "rows": [put(rows), put(columns)],
            # The second factor is stored as the weight of a linear layer is.
            "columns": [put(rows), put("x[..., 1].copy()") + ".T"],
            "strided": [put("x") + "[:, :, 0]", put("x") + "[:, :, 1].T"],
            "alone": [put("x[:1, :, 0].copy()"), put("x[:1, :, 1].T.copy()")],
            "broadcast": super().arguments(put)["broadcast"][:2],
            "constants": [rows, columns],
        }

    def result_suffix(self, layout: str) -> str:
        return super().result_suffix(layout) if layout == "broadcast" else ".diagonal()"
