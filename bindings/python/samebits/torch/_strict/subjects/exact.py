"""The ops that are left to PyTorch, since each result is exact or one IEEE operation."""

from ..register import leaves

leaves("empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided", "resize_", "set_")
leaves("zeros", "zeros_like", "new_zeros", "ones", "ones_like", "new_ones", "full", "full_like")
leaves("new_full", "scalar_tensor", "fill", "fill_", "zero_", "_local_scalar_dense", "_unsafe_view")
leaves("copy_", "_to_copy", "clone", "cat", "stack", "where", "masked_fill", "masked_fill_", "neg")
leaves(
    "eq", "ne", "lt", "le", "gt", "ge", "equal", "isnan", "abs", "index", "index_select", "gather"
)
