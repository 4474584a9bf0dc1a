"""Cases from public bug reports, as calls of the package.

The file is not ours to commit: it lies in the folder that SAMEBITS_TEST_DATA names.
"""

import json
import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import samebits

if "SAMEBITS_TEST_DATA" not in os.environ:
    pytest.skip("SAMEBITS_TEST_DATA is not set", allow_module_level=True)

LINES = (Path(os.environ["SAMEBITS_TEST_DATA"]) / "cases/new-ops.jsonl").read_text().splitlines()
CASES = {case["id"]: case for case in map(json.loads, LINES)}


def bits_of(expression):
    result = np.asarray(eval(expression, {"np": np, "ml_dtypes": ml_dtypes, "samebits": samebits}))
    return result.dtype, result.shape, result.tobytes()


def test_no_case_is_left_out():
    assert len(CASES) == len(LINES) > 0


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    assert bits_of(CASES[name]["call"]) == bits_of(CASES[name]["want"])
