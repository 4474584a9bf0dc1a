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
PAGE = TOOL.parents[1] / "docs" / "performance.md"


def bench(*arguments):
    return subprocess.run(
        [sys.executable, TOOL, *arguments],
        env=os.environ | {"PYTHONPATH": str(Path(samebits.__file__).parents[1])},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.fixture
def cells(monkeypatch):
    monkeypatch.syspath_prepend(TOOL)
    return import_module("xarray_cells")


def test_two_runs_are_merged_into_the_page(tmp_path):
    small = ("xarray", "--mib", "1", "--years", "2", "--threads", "1")
    on_dask, in_memory, page = (tmp_path / name for name in ("dask.json", "memory.json", "page.md"))
    done = bench(*small, "--place", "dask", "--call", "rolling-mean", "--json", on_dask)
    assert done.returncode == 0, done.stderr
    assert "chunks that a task holds" in done.stdout and "at most 1.50x" in done.stdout
    (cell,) = json.loads(on_dask.read_text())["cells"]
    assert cell["peers"] and all(peer["right"] for peer in cell["peers"].values())
    assert cell["tasks"] >= 2 and cell["peak_chunks"] >= 1

    done = bench(*small, "--place", "memory", "--call", "dot", "--json", in_memory)
    assert done.returncode == 0, done.stderr
    page.write_text(PAGE.read_text())
    done = bench("report", on_dask, in_memory, "--page", page)
    assert done.returncode == 0, done.stderr
    table = page.read_text().split("<!-- begin xarray -->\n")[1].split("<!--")[0]
    header, _, rolling, dot = table.splitlines()
    assert header == "| case | in memory | on Dask |"
    assert rolling.startswith("| rolling mean of 31 days |  | ") and dot.endswith("s) |  |")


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
