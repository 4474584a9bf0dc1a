"""The functions' polynomials are those that their script makes."""

import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_header_has_the_scripts_coefficients():
    header = (ROOT / "ops" / "math" / "exponential.h").read_text()
    arrays = re.findall(r"(\w+)\[\] = \{(.*?)\}", header, re.DOTALL)
    found = {name: re.findall(r"[^\s,]+", values) for name, values in arrays}
    assert found == runpy.run_path(ROOT / "tools" / "coefficients.py")["polynomials"]()
