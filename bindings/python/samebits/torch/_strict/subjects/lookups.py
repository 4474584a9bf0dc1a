"""The ops that only find or move elements. They have no choice to make, so PyTorch's kernels run."""

import functools

from ..register import leaves, native, overloads_of, serves

leaves("take", "_unsafe_index", "_unsafe_masked_index", "masked_scatter_backward")

# A GPU's kernels for these call other ops than the CPU's do, which strict() need not see. A search
# takes the same steps on both, whether or not its sequence is sorted.
for _op in overloads_of(
    *("searchsorted", "bucketize", "nonzero", "nonzero_static", "masked_select"),
    *("masked_scatter", "masked_scatter_", "repeat_interleave.Tensor"),
):
    serves(f"{_op.overloadpacket.__name__}.{_op._overloadname}")(functools.partial(native, _op))
