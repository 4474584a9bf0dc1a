"""The manual's study of the CO2 series.

The series is not ours to commit: it lies in the folder that SAMEBITS_TEST_DATA names.
"""

import doctest
import os
from pathlib import Path

import numpy as np
import pytest

if "SAMEBITS_TEST_DATA" not in os.environ:
    pytest.skip("SAMEBITS_TEST_DATA is not set", allow_module_level=True)

pd = pytest.importorskip("pandas")
for module in ("dask.array", "polars", "pyarrow", "xarray"):
    pytest.importorskip(module)

PAGE = Path(__file__).resolve().parents[3] / "docs" / "climate-study.md"
SERIES = Path(os.environ["SAMEBITS_TEST_DATA"], "data", "co2_weekly.npy").resolve()


def write_as_published(path):
    """SERIES has a row for each year from 1958, and a column for each of its Saturdays."""
    days = pd.date_range("1958-03-29", "2001-12-29", freq="W-SAT", name="date")
    values = np.load(SERIES)[days.year - 1958, (days.day_of_year - 1) // 7]
    pd.Series(values, days, name="co2").to_csv(path, date_format="%Y%m%d")


def test_the_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_as_published("co2.csv")
    text = PAGE.read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, PAGE.name, str(PAGE), 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed
