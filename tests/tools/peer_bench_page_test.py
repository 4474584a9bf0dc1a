"""`peer_bench report` on made-up runs: the performance page, its CSV files and its charts."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs" / "performance.md").read_text()


def cell(part, op, shape, seconds, peers, **fields):
    names = {"part": part, "op": op, "dtype": "float32", "shape": shape, "data": "normal"}
    times = {"seconds": seconds, "peers": {name: {"seconds": s} for name, s in peers.items()}}
    return names | times | {"right": True, "has_goal": True} | fields


def run(cells, device="cpu", threads=1, machine="Some CPU"):
    setting = {"machine": machine, "device": device, "threads": threads}
    return setting | {"command": "bench", "versions": {"NumPy": "2.0"}, "cells": cells}


def training(seconds):
    goal = {"goal": 3, "goal_label": "training"}
    return cell("strict", "training", "135M", seconds, {"PyTorch": 1}, **goal)


@pytest.fixture
def page(tmp_path):
    (path := tmp_path / "performance.md").write_text(PAGE)
    return path


def report(page, *runs, options=()):
    files = [page.with_name(f"{number}.json") for number in range(len(runs))]
    for path, each in zip(files, runs, strict=True):
        path.write_text(json.dumps(each))
    command = [sys.executable, ROOT / "tools" / "peer_bench", "report", *files, "--page", page]
    return subprocess.run([*command, *options], capture_output=True, text=True, check=False)


def table(text, name):
    return text.split(f"<!-- begin {name} -->\n")[1].split("<!--")[0].splitlines()


def test_a_kind_of_op_gets_a_table_a_chart_and_a_file_of_every_cell(page):
    pytest.importorskip("matplotlib")
    exp = cell("functions", "exp", "activations", 0.004, {"PyTorch": 0.008, "JAX": 0.002})
    erf = cell("functions", "erf", "activations", 0.001, {"PyTorch": 0.008})
    on_gpu = run([exp | {"seconds": 1e-4}], "cuda", machine="Some GPU")
    done = report(page, run([exp]), run([erf]), on_gpu)
    assert done.returncode == 0, done.stderr
    assert table(page.read_text(), "functions") == [
        "| case | GPU | 1 thread |",
        "| --- | --- | --- |",
        "| `exp` | 20.0x JAX (100 µs) | **0.50x** JAX (4.00 ms) |",
        "| *all functions* | 20.0x; loses 0 of 1 | 2.00x; loses 1 of 2 |",
    ]
    assert table(page.read_text(), "products") == table(PAGE, "products")
    assert table(page.read_text(), "machines")[2:] == [
        f"| Some {kind} | [functions](performance/functions.csv) | NumPy 2.0 |"
        for kind in ("CPU", "GPU")
    ]
    folder = page.with_suffix("")
    rows = csv.DictReader((folder / "functions.csv").read_text().splitlines())
    assert [(row["op"], row["speed"], row["other_peers"]) for row in rows] == [
        ("erf", "8", ""),
        ("exp", "0.5", "PyTorch 2"),
        ("exp", "20", "PyTorch 80"),
    ]
    assert sorted(path.name for path in folder.glob("*.png")) == ["functions.png", "peers.png"]


def test_a_later_report_replaces_only_its_own_column(page):
    assert report(page, run([training(2)]), run([training(4)], threads=8)).returncode == 0
    assert report(page, run([training(0.5)])).returncode == 0
    assert table(page.read_text(), "strict")[::2] == [
        "| case | 1 thread | 8 threads |",
        "| a training step, float32 | 2.00x PyTorch (500 ms) | **0.25x** PyTorch (4.00 s) |",
    ]


@pytest.mark.parametrize(("seconds", "verdict"), [(3, "met 1 of 1"), (3.5, "MISSED 0 of 1")])
def test_goals_are_printed_and_stay_off_the_page(page, seconds, verdict):
    done = report(page, run([training(seconds)]), options=["--goals-only"])
    assert f"training {seconds:.2f}x goal at most 3.00x {verdict}" in " ".join(done.stdout.split())
    assert page.read_text() == PAGE
    assert report(page, run([training(seconds)])).returncode == 0
    assert "goal" not in page.read_text()


@pytest.mark.parametrize(
    ("runs", "text", "cause"),
    [
        ([run([training(1)]), run([training(1)], machine="Other")], PAGE, "from two machines"),
        ([run([training(1) | {"right": False}])], PAGE, "has wrong answers"),
        ([{"cells": []}], PAGE, "is not the file of a benchmark's run"),
        ([run([training(1)])], "# Another page\n", "lacks the lines"),
    ],
    ids=["two-machines", "wrong", "other-file", "other-page"],
)
def test_a_refused_report_writes_nothing(page, runs, text, cause):
    page.write_text(text)
    done = report(page, *runs)
    assert done.returncode == 2 and cause in done.stderr
    assert page.read_text() == text and not page.with_suffix("").exists()
