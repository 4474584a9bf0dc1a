"""Asking for an op that samebits lacks says so, and Python adds no guess such as mean."""

import subprocess
import sys

import pytest

ARRAY = "import samebits.xarray, xarray; xarray.DataArray([1.0], dims='t').samebits"


@pytest.mark.parametrize(
    "statement",
    [
        "import samebits; samebits.median",
        "import samebits; samebits.cumprod",
        "import samebits; samebits.running('nanmedian', [1.0])",
        "import samebits.jax; samebits.jax.median",
        f"{ARRAY}.median()",
        f"{ARRAY}.rolling(t=1).median()",
    ],
)
def test_the_traceback_says_so(statement):
    printed = subprocess.run([sys.executable, "-c", statement], capture_output=True, text=True)
    assert "samebits has no such op" in printed.stderr
    assert "did you mean" not in printed.stderr.lower()
