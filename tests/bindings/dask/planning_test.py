"""Dask with array.query-planning on. It reads that at import, so the tests get a new process."""

import os
import subprocess
import sys
from pathlib import Path

# The others use what Dask or xarray lacks in this mode, or read its graphs' layers.
SERVED = (
    "any_axes and (argmax or minmax or nanvar) or options and (nansum or argmin) or ties or types "
    "or all_masked or no_elements or only_where or product or elementwise or refusals "
    "or nothing_is_computed or come_back or keys_depend or test_two_inputs and not unknown"
)

MIXED = """
import dask.array as da, dask.array.core, numpy as np, samebits
assert da.Array is not dask.array.core.Array
x = np.array([1e8, 1, -1e8, 1], "f4")
new, old = da.from_array(x, 3), dask.array.core.from_array(x, 2)
assert samebits.sum(old).compute() == 2
assert samebits.sum(new, where=dask.array.core.from_array(x < 2, 1)).compute() == np.float32(-1e8)
assert samebits.maximum(new, old).compute().tolist() == x.tolist()
uneven = samebits.maximum(new, da.from_array(x, 2))
assert (samebits.sum(uneven) + 1).persist().compute() == 3
assert samebits.matmul(uneven, da.ones(4, chunks=1), bias=np.float64(1)).compute() == 3
"""


def run(*arguments):
    environment = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_slicings_give_the_same_bits():
    tests = Path(__file__).with_name("dask_slicings_test.py")
    served = "any_chunks and minmax or from_a_state or lazy_labels or no_elements"
    run("-m", "pytest", "-x", "--tb=short", "-p", "no:cacheprovider", tests, "-k", served)


def test_calls_give_the_same_bits():
    tests = Path(__file__).with_name("dask_test.py")
    run("-m", "pytest", "-x", "--tb=short", "-p", "no:cacheprovider", tests, "-k", SERVED)


def test_expressions_and_arrays_of_the_older_class():
    run("-c", MIXED)
