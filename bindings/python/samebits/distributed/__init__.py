"""Reductions across the ranks of torch.distributed or MPI, with the bits of the single call.

Every rank of the group must make the call. If the ranks disagree, or one of them fails, all raise.
"""

from ._accumulator import Accumulator
from ._all_reduce import all_reduce
from ._matmul import matmul
from ._reduce import reduce

__all__ = ["Accumulator", "all_reduce", "matmul", "reduce"]
