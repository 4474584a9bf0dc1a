"""Cases from public bug reports, as calls of the package.

The file is not ours to commit: it lies in the folder that SAMEBITS_TEST_DATA names.
"""

import json
import os
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import samebits

if "SAMEBITS_TEST_DATA" not in os.environ:
    pytest.skip("SAMEBITS_TEST_DATA is not set", allow_module_level=True)

LINES = (Path(os.environ["SAMEBITS_TEST_DATA"]) / "cases/new-ops.jsonl").read_text().splitlines()
CASES = {
    case["id"]: case
    for case in map(json.loads, LINES)
    if set(re.findall(r"samebits\.(\w+)", case["call"])) <= set(samebits.__all__)
}


def bits_of(expression):
    result = np.asarray(eval(expression, {"np": np, "ml_dtypes": ml_dtypes, "samebits": samebits}))
    return result.dtype, result.shape, result.tobytes()


@pytest.mark.parametrize(
    "op",
    [
        "vecdot",
        "average",
        "covariance",
        "matmul",
        "softmax",
        "log_softmax",
        "layer_norm",
        "rms_norm",
    ],
)
def test_the_cases_of_an_op_are_served(op):
    assert any(f"samebits.{op}(" in case["call"] for case in CASES.values())


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    assert bits_of(CASES[name]["call"]) == bits_of(CASES[name]["want"])
