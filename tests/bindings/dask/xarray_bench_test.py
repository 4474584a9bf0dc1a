"""The benchmark of the accessor, on a cube too small to time: its checks, its file and its page."""

import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import samebits

for module in ("bottleneck", "distributed", "flox", "numbagg", "xarray"):
    pytest.importorskip(module)

TOOL = Path(__file__).resolve().parents[3] / "tools" / "peer_bench"
PAGE = "Before.\n<!-- begin xarray -->\n<!-- end xarray -->\nAfter.\n"


def bench(*arguments):
    small = ("--mib", "1", "--years", "2", "--threads", "1")
    return subprocess.run(
        [sys.executable, TOOL, "xarray", *small, *arguments],
        env=os.environ | {"PYTHONPATH": str(Path(samebits.__file__).parents[1])},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.fixture
def cells(monkeypatch):
    monkeypatch.syspath_prepend(TOOL)
    return import_module("xarray_cells")


def test_a_later_run_is_merged_into_the_page(tmp_path):
    page, results = tmp_path / "page.md", tmp_path / "results.json"
    page.write_text(PAGE)
    done = bench("--place", "dask", "--call", "rolling-mean", "--json", results)
    assert done.returncode == 0, done.stderr
    cell = json.loads(results.read_text())["cells"]["dask"]["rolling-mean"]
    assert cell["peer"]["right"] and cell["ours"]["tasks"] >= 2 and cell["peak"] >= 1

    again = ("--place", "memory", "--call", "dot", "--json", results, "--merge", "--page", page)
    done = bench(*again)
    assert done.returncode == 0, done.stderr
    text = page.read_text()
    assert "| rolling-mean |" in text and "| dot |" in text and text.endswith("After.\n")

    done = bench(*again, "--years", "3")
    assert done.returncode == 2 and "another setting" in done.stderr
    assert page.read_text() == text


def test_each_answer_is_checked(cells):
    inputs = cells.lazy_inputs(0, 1).compute(scheduler="synchronous")
    for name, call in import_module("xarray_calls").CALLS.items():
        wanted = cells.wanted_sample(call, inputs)
        got = cells.sample_of(call, cells.result_of(call, None, inputs))
        assert cells.agrees(got, wanted, cells.OUR_TOLERANCE), name
        assert not cells.agrees(got * 1.00001, wanted, cells.OUR_TOLERANCE), name


def test_the_peak_counts_inputs_and_scratch(cells):
    size = 2**24
    x = cells.read_in_chunks(cells.xr.DataArray(np.ones(size, np.uint8)), (size,)).data
    result = x.map_blocks(lambda chunk: np.tile(chunk, 3).max(keepdims=True), chunks=(1,))
    assert round(cells.peak_task_bytes(result) / size) == 4
