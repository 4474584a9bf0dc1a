"""A pytest plugin that keeps xarray on its own code for groups, which tests take as a reference.

flox is installed for the benchmark, and xarray would use it unasked. A test can still ask for it.
"""

import sys


def pytest_runtest_setup() -> None:
    if xarray := sys.modules.get("xarray"):
        xarray.set_options(use_flox=False)
