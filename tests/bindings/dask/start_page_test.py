"""The examples of docs/start-xarray.md."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2] / "support"))
from page_scripts import check_script

pytest.importorskip("dask.array")
pytest.importorskip("xarray")

PAGE = Path(__file__).parents[3] / "docs" / "start-xarray.md"


def test_the_xarray_start():
    check_script(PAGE)
