"""What `check` hands to a kernel, and what it refuses."""

import numpy as np
import pytest
import samebits
from audit_support import LIKE
from samebits.audit import check


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "int32"])
def test_a_kernel_gets_tensors_like_the_example(dtype):
    torch = pytest.importorskip("torch")
    pytest.importorskip("ml_dtypes")
    like, seen = torch.zeros(1, dtype=getattr(torch, dtype)), set()

    def kernel(x, axis):
        seen.add((type(x), x.dtype))
        return samebits.minmax(x, axis)

    check(kernel, op=samebits.minmax, like=like)
    assert seen == {(torch.Tensor, like.dtype)}


def test_refusals():
    with pytest.raises(AssertionError, match="fails on ordinary numbers: ZeroDivisionError"):
        check(lambda x, axis: 1 / 0, "max", LIKE)
    with pytest.raises(AssertionError, match="shape"):
        check(lambda x, axis: samebits.max(x), "max", LIKE)
    with pytest.raises(AssertionError, match=r"shape \(16, 1\); wanted \(16,\), without the"):
        check(lambda x, axis: samebits.max(x, axis, keepdims=True), "max", LIKE)
    with pytest.raises(TypeError, match="like is a list"):
        check(np.max, "max", [1.0])
    with pytest.raises(TypeError, match="like has type complex64"):
        check(np.max, "max", LIKE.astype(np.complex64))
    with pytest.raises(ValueError, match="allow"):
        check(np.max, "max", LIKE, allow=["ulps"])
    with pytest.raises(ValueError, match="same_bits is 'batch'; wanted a list"):
        check(np.max, "max", LIKE, same_bits="batch")
