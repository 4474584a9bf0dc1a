"""The coefficients of pow are those that their script makes."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_header_is_what_the_script_prints():
    script = ROOT / "tools" / "coefficients_of_pow.py"
    printed = subprocess.check_output([sys.executable, script], text=True)
    assert (ROOT / "ops" / "function" / "power" / "coefficients.h").read_text() == printed
