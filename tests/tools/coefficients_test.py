"""The functions' coefficients and tables are those that their script makes."""

import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_header_is_what_the_script_prints():
    script = runpy.run_path(str(ROOT / "tools" / "coefficients.py"))
    assert (ROOT / "ops" / "math" / "coefficients.h").read_text() == script["header"]()
