"""A view that repeats its slices has the results of its copy."""

import numpy as np
import pytest
import samebits

RANDOM = np.random.default_rng(0)
VIEWS = [((1, 50), (7, 50), 1), ((50, 1), (50, 70), 0), ((3, 1, 40), (3, 5, 40), 2)]
VIEWS += [((1, 40, 1, 3), (4, 40, 9, 3), 1), ((1, 1 << 18), (3, 1 << 18), 1)]


@pytest.mark.parametrize(("stored", "shape", "axis"), VIEWS)
@pytest.mark.parametrize("dtype", ["float16", "float64", "int32"])
def test_results_are_those_of_a_copy(stored, shape, axis, dtype):
    view = np.broadcast_to((3 * RANDOM.standard_normal(stored)).astype(dtype), shape)
    other, start = RANDOM.standard_normal(shape).astype(dtype), view.sum(axis, dtype=dtype)
    start += np.arange(start.size).reshape(start.shape).astype(dtype)
    calls = [lambda x, op=op: getattr(samebits, op)(x, axis) for op in ("var", "argmax", "minmax")]
    calls += [
        lambda x: samebits.sum(x, axis, initial=2, where=x > 0),
        lambda x: samebits.sum(x, axis, where=other > 0),
        lambda x: samebits.vecdot(x, x, axis),
        lambda x: samebits.vecdot(x, other, axis),
        lambda x: samebits.max(x, axis, out=start.copy(order="F")),
        lambda x: samebits.sum(x, axis, out=start.copy(), accumulate=True),
        lambda x: samebits.finish(samebits.partial("mean", x, axis)),
    ]
    for number, call in enumerate(calls):
        np.testing.assert_array_equal(call(view), call(view.copy()), str(number))
