"""The peer benchmark, on inputs too small to time: its checks, its peers' answers and its goals."""

import csv
import json
import operator
import os
import runpy
import statistics
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

for module in ("jax", "ml_dtypes", "samebits", "torch"):
    pytest.importorskip(module)

TOOL = Path(__file__).resolve().parents[2] / "tools" / "peer_bench"
PEERS = "numpy,pandas,pytorch,jax" + (",bottleneck" if find_spec("bottleneck") else "")
SMALL = ("--threads", "1", "--shrink", "512", "--peer", PEERS)
PAGE = (TOOL.parents[1] / "docs" / "performance.md").read_text()

ONE_ULP_OFF = """
import runpy, sys, numpy, samebits
def one_ulp_off(right):
    return lambda *xs, **options: numpy.nextafter(right(*xs, **options), numpy.float32("inf"))
for op in ("sum", "exp", "pow", "softmax", "layer_norm", "vecdot", "matmul", "rolling"):
    setattr(samebits, op, one_ulp_off(getattr(samebits, op)))
sys.path.insert(0, sys.argv.pop(1))
runpy.run_path(sys.path[0], run_name="__main__")
"""
# Another build, whose max is min.
SWAPPED_OPS = """
#include <dlfcn.h>
#include <string.h>
void *samebits_op_find(const char *name) {
    void *(*find)(const char *) = dlsym(dlopen(LIBRARY, RTLD_NOW), "samebits_op_find");
    return find(strcmp(name, "max") ? name : "min");
}
"""


def bench(*arguments, launcher=()):
    package = Path(sys.modules["samebits"].__file__).parents[1]
    return subprocess.run(
        [sys.executable, *launcher, TOOL, *arguments],
        env=os.environ | {"PYTHONPATH": str(package)},
        capture_output=True,
        text=True,
        check=False,
    )


def ops_beside_all_peers():
    samebits = sys.modules["samebits"]
    return [op for op in samebits.ops() if samebits.describe(op)["kind"] != "product"]


@pytest.fixture
def goal_rows(monkeypatch):
    """Gives the goals of a run's section, by their labels."""
    monkeypatch.syspath_prepend(TOOL)

    def of(run, section):
        runs = import_module("results").merge_runs([run])
        (run,) = (each for each in runs if each["section"] == section)
        return {label: rest for label, *rest in import_module("goals").goal_rows(run)}

    return of


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    path = tmp_path_factory.mktemp("peer_bench") / "run.json"
    cells = ("--dtype", "float32", "--sample-ms", "1")
    cells += ("--shape", "columns,channels,tiny,activations,to-the-2.5,first-axis,matrix-vector")
    cells += ("--data", "normal,exact-path,times-100,huge,subnormal,half-minus-inf")
    done = bench(*SMALL, *cells, "--json", path)
    assert done.returncode == 0, done.stderr
    return path


def test_every_op_has_peers_that_compute_the_same_thing(measured, tmp_path):
    elementwise = tmp_path / "elementwise.json"
    filters = ("--op", "maximum,minimum,fmax,fmin,clip", "--dtype", "float32", "--part", "peers")
    done = bench(*SMALL, *filters, "--json", elementwise)
    assert done.returncode == 0, done.stderr
    runs = [json.loads(path.read_text()) for path in (measured, elementwise)]
    parts = ("peers", "functions", "normalisations", "binary-reductions")
    cells = [cell for run in runs for cell in run["cells"] if cell["part"] in parts]
    cells = [cell for cell in cells if "normal_seconds" not in cell]
    assert {cell["op"] for cell in cells} == set(ops_beside_all_peers())
    for cell in cells:
        assert {"PyTorch", "JAX"} <= set(cell["peers"]), cell
        assert set(cell["left_out"].values()) <= {"far slower in a trial"}, cell
        assert all(peer["ulps"] < 1e4 for peer in cell["peers"].values()), cell


def test_an_answer_one_ulp_off_fails_the_run_and_cannot_be_published(tmp_path):
    path, page = tmp_path / "run.json", tmp_path / "performance.md"
    cell = ("--op", "sum", "--dtype", "float32", "--shape", "rows", "--data", "exact-path")
    done = bench(*SMALL, *cell, "--json", path, launcher=("-c", ONE_ULP_OFF))
    assert done.returncode == 1
    assert "Wrong answers: sum/float32/rows/exact-path" in done.stderr
    page.write_text(PAGE)
    done = bench("report", path, "--page", page)
    assert done.returncode == 2 and "has wrong answers" in done.stderr
    assert page.read_text() == PAGE


def test_a_later_op_one_ulp_off_fails_the_run(tmp_path):
    cells = ("--op", "exp,pow,softmax,layer_norm,vecdot,matmul", "--dtype", "float32")
    cells += ("--shape", "activations,odd-rows,odd", "--data", "normal")
    cells += ("--peer", "numpy", "--json", tmp_path / "run.json")
    done = bench(*SMALL, *cells, launcher=("-c", ONE_ULP_OFF))
    assert done.returncode == 1
    wrong = set(done.stderr.partition("Wrong answers:")[2].split())
    layers = ("exp", "pow", "softmax", "layer_norm")
    assert {f"{op}/float32/activations/normal" for op in layers} <= wrong
    assert {"vecdot/float32/odd-rows/normal", "matmul/float32/odd/normal"} <= wrong


@pytest.fixture(scope="module")
def products(tmp_path_factory):
    np, folder = sys.modules["numpy"], tmp_path_factory.mktemp("products")
    random = np.random.default_rng(0)
    layers = {}
    for name, width in (("narrow", 5), ("wide", 11)):
        layers[f"x_{name}"] = random.standard_normal((7, width), np.float32)
        weights = random.standard_normal((13, width)).astype(sys.modules["ml_dtypes"].bfloat16)
        layers[f"w_{name}"] = weights.view(np.uint16)
    np.savez(folder / "layers.npz", **layers)
    cells = ("--part", "products", "--layers", folder / "layers.npz", "--sample-ms", "1")
    done = bench(*SMALL, *cells, "--json", folder / "run.json")
    assert done.returncode == 0, done.stderr
    return folder / "run.json"


def test_products_have_a_peer_that_computes_the_same_thing(products):
    cells = json.loads(products.read_text())["cells"]
    assert {"normal", "real", "one-hot", "nan-rows", "cancelling"} <= {c["data"] for c in cells}
    assert {cell["dtype"] for cell in cells} == {"float32", "bfloat16", "float16", "float64"}
    for cell in (cell for cell in cells if cell["peer_dtype"]):
        (peer,) = cell["peers"].values()
        assert peer["ulps"] < 1e4, cell


def test_products_are_held_to_their_goals(products, goal_rows):
    run = json.loads(products.read_text())
    for cell in run["cells"]:
        seconds = 3 if cell["data"] in ("real", "one-hot") else 2
        cell |= {"seconds": seconds, "peers": {"PyTorch": {"seconds": 1}}, "normal_seconds": 1}
    rows = goal_rows(run, "products")
    cube = rows["speed over PyTorch's float32: bfloat16 cube"]
    assert cube[:4] == ["0.33x", "at least 0.40x", "MISSED", "1 of 2"]
    unusual = rows["time on unusual data, over normal data's"]
    assert unusual[:4] == ["3.00x", "at most 2.00x", "MISSED", "32 of 36"]


@pytest.fixture(scope="module")
def slicings(tmp_path_factory):
    path = tmp_path_factory.mktemp("slicings") / "run.json"
    done = bench(*SMALL, "--part", "slicings", "--sample-ms", "1", "--json", path)
    assert done.returncode == 0, done.stdout + done.stderr
    return path


def test_slicings_have_peers_that_compute_the_same_thing(slicings):
    pytest.importorskip("pandas")
    cells = json.loads(slicings.read_text())["cells"]
    assert {"normal", "2%-nan", "zipf-labels", "exact-path"} <= {cell["data"] for cell in cells}
    for cell in cells:
        assert ("pandas" in cell["peers"]) == (cell["data"] != "exact-path"), cell
        assert not cell["left_out"], cell
        assert all(peer["ulps"] < 1e5 for peer in cell["peers"].values()), cell


def test_the_gpu_peers_of_slicings_compute_the_same_thing_on_the_cpu(monkeypatch):
    monkeypatch.syspath_prepend(TOOL.parent)
    monkeypatch.syspath_prepend(TOOL)
    peers, jax = import_module("slicing_peers"), sys.modules["jax"]
    every_cell = import_module("slicing_cells").slicing_cells("cuda")
    cells = [cell for cell in every_cell if cell.rival and cell.dtype == "float64"]
    measurer = import_module("slicings").SlicingBench("cpu", 1, 4096, [], 1e-5)
    had_x64 = jax.config.jax_enable_x64
    try:
        measurer.peers = [kind("cpu") for kind in (*peers.PEERS["cuda"]["pytorch"], peers.Jax)]
        records = [measurer.measure(cell) for cell in cells]
    finally:
        jax.config.update("jax_enable_x64", had_x64)
    assert len(records) == 18 and not sys.modules["torch"].are_deterministic_algorithms_enabled()
    for record in records:
        found = record["peers"]
        if record["rival"] == "copy":
            assert list(found) == ["copy"], record
        else:
            assert {record["rival"], "PyTorch", "JAX"} - {"best peer"} == set(found), record
            assert all(peer["ulps"] < 1e5 for peer in found.values()), record


def test_a_slicing_that_is_wrong_or_raises_fails_the_run_but_does_not_end_it(tmp_path):
    script = ONE_ULP_OFF.replace("sys.path.insert", "samebits.running = None\nsys.path.insert")
    cells = ("--shape", "running-vector,16-groups,window-7", "--op", "sum,mean", "--data", "normal")
    cells += ("--dtype", "float32", "--json", tmp_path / "run.json")
    done = bench(*SMALL, *cells, launcher=("-c", script))
    assert done.returncode == 1
    wrong = done.stderr.partition("Wrong answers:")[2].split()
    assert wrong == ["sum/float32/running-vector/normal", "mean/float32/window-7/normal"]
    assert "FAILED: TypeError" in done.stdout and "mean/float32/16-groups/normal" in done.stdout


def test_slicings_are_held_to_their_goals(slicings, goal_rows):
    run = json.loads(slicings.read_text())
    for cell in run["cells"]:
        peers = {"NumPy": {"seconds": 0.004}, "pandas": {"seconds": 0.0018}}
        cell |= {"seconds": 0.003, "normal_seconds": 0.001, "peers": peers}
    rows = goal_rows(run, "slicings")
    for label, wanted in {
        "speed beside best peer: float32 window-7 mean, max": "0.60x at least 0.80x MISSED 0 of 2",
        "speed beside best peer: float32 window-7 std": "0.60x at least 0.50x met 1 of 1",
        "speed beside best peer: float64 window-7 mean, max": "0.60x at least 0.40x met 2 of 2",
        "time on everyday inputs, over the usual time": "3.00x at most 2.00x MISSED 0 of 34",
        "time on the exact path, over the usual time": "3.00x at most 20.0x met 20 of 20",
    }.items():
        assert " ".join(rows[label][:4]) == wanted


def test_later_ops_leave_the_first_cells_alone():
    matrix, samebits = runpy.run_path(TOOL / "matrix.py"), sys.modules["samebits"]
    forms = {op: matrix["form_of"](samebits.describe(op)) for op in samebits.ops()}
    assert sum(cell.part == "peers" for cell in matrix["all_cells"](forms, 1)) == 472


def test_another_build_is_timed_beside_this_one_and_other_bits_fail(tmp_path):
    ours, path = sys.modules["samebits"].library_path(), tmp_path / "run.json"
    command = ["cc", "-shared", "-fPIC", f'-DLIBRARY="{ours}"', "-o", tmp_path / "libsamebits.so"]
    command += ["-Wl,--no-as-needed", ours, "-xc", "-", "-ldl"]
    subprocess.run(command, input=SWAPPED_OPS, text=True, check=True)
    cells = ("--op", "max,minmax,clip,exp,layer_norm,vecdot", "--dtype", "bfloat16")
    cells += ("--data", "normal")
    done = bench("against", tmp_path, *SMALL, *cells, "--shape", "rows,activations", "--json", path)
    assert (done.returncode, done.stderr) == (1, "Different bits: max/bfloat16/rows/normal\n")
    cells = json.loads(path.read_text())["cells"]
    mean = statistics.geometric_mean(cell["other_seconds"] / cell["seconds"] for cell in cells)
    assert f"Geometric mean of 6 cells: {mean:.3f}x" in done.stdout


def test_every_measured_cell_is_published(measured, products, slicings, tmp_path):
    pytest.importorskip("matplotlib")
    page, files = tmp_path / "performance.md", (measured, products, slicings)
    page.write_text(PAGE)
    done = bench("report", *files, "--page", page)
    assert done.returncode == 0, done.stderr
    cells = [cell for path in files for cell in json.loads(path.read_text())["cells"]]
    listings = (path for path in page.with_suffix("").glob("*.csv") if path.stem != "machines")
    rows = [row for path in listings for row in csv.DictReader(path.read_text().splitlines())]
    name = operator.itemgetter("part", "op", "dtype", "shape", "data")
    assert sorted(map(name, rows)) == sorted(set(map(name, cells)))


def test_every_op_has_a_tiny_call_from_python_and_from_c(measured):
    cells = [cell for cell in json.loads(measured.read_text())["cells"] if cell["shape"] == "tiny"]
    cells = [cell for cell in cells if cell["part"] != "everyday"]
    assert sorted(cell["op"] for cell in cells) == sorted(ops_beside_all_peers())
    for cell in cells:
        row = sys.modules["samebits"].describe(cell["op"])
        numpy_lacks_it = row["kind"] in ("function", "normalisation") and not row["numpy"]
        assert cell["packed_seconds"] > 0 and ("NumPy" in cell["peers"]) != numpy_lacks_it, cell


def test_goals_are_shown_met_or_not(measured, goal_rows):
    run = json.loads(measured.read_text())
    for cell in run["cells"]:
        tenth = 0.05 if cell["op"] == "var" else 0.1
        other = {"tenth_seconds": tenth} if cell["part"] == "scale" else {"normal_seconds": 0.1}
        cell |= {"seconds": 1} | other
    rows = goal_rows(run, "reductions")
    exact_path = rows["time on the exact path, over normal data's"]
    assert exact_path[:4] == ["10.0x", "at most 20.0x", "met", "2 of 2"]
    growth = rows["time for ten times the data"]
    assert growth == ["20.0x", "at most 11.0x", "MISSED", "6 of 7", "var, float32, columns"]
    assert rows["share of a plain read: float32 var"][1] == "at least 50.0%"
    assert rows["a tiny call from C"][1] == "at most 250 ns"
    memory = rows["memory beyond the output, for each thread"]
    assert memory[1:4] == ["at most 1.00 MiB", "met", "9 of 9"]


@pytest.mark.parametrize(
    ("part", "op", "device", "mean_goal", "cell_goal"),
    [
        ("functions", "sin", "cuda", "0.80x", "0.40x"),
        ("functions", "pow", "cpu", "0.60x", "0.25x"),
        ("normalisations", "rms_norm", "cuda", "0.70x", "0.70x"),
        ("normalisations", "layer_norm", "cpu", "0.50x", "0.50x"),
    ],
)
def test_layers_are_held_to_pytorch_and_to_normal_data(
    measured, goal_rows, part, op, device, mean_goal, cell_goal
):
    run = json.loads(measured.read_text())
    cells = [cell for cell in run["cells"] if cell["part"] == part]
    for cell in cells:
        is_chosen = (cell["op"], cell["shape"]) == (op, "activations")
        # A cell without a goal is slowest of all, and must not count.
        cell["seconds"] = 5 if is_chosen else 1 if cell["has_goal"] else 100
        if cell["data"] == "normal":
            cell["peers"]["PyTorch"] |= {"seconds": 1, "ulps": 2}
            cell["peers"] = {"PyTorch": cell["peers"]["PyTorch"]}
            cell["peers"]["JAX"] = cell["peers"]["PyTorch"] | {"seconds": 0.5}
        else:
            cell["normal_seconds"] = 1 if cell["data"] == "huge" else cell["seconds"]
    count = sum(cell["has_goal"] and cell["data"] == "normal" for cell in cells)
    rows = goal_rows(run | {"device": device, "cells": cells}, part)
    mean = rows[f"speed over PyTorch's: geometric mean of {count} cells"]
    assert mean[:2] == [f"{0.2 ** (1 / count):.2f}x", f"at least {mean_goal}"]
    name, met = f"{op}, float32, activations", f"{count - 1} of {count}"
    worst = rows["speed over PyTorch's: any cell"]
    assert worst == ["0.20x", f"at least {cell_goal}", "MISSED", met, name]
    hard = rows["time on hard data, over normal data's"]
    assert (*hard[:3], hard[-1]) == ("5.00x", "at most 3.00x", "MISSED", f"{name}, huge")


@pytest.mark.parametrize(("pytorch_seconds", "wanted"), [(30, "2.00x"), (15, "1.50x")])
def test_like_for_like_pairs_each_peer_with_our_call_in_its_language(
    measured, goal_rows, pytorch_seconds, wanted
):
    run = json.loads(measured.read_text())
    cell = next(cell for cell in run["cells"] if (cell["op"], cell["shape"]) == ("max", "tiny"))
    cell |= {"seconds": 10, "packed_seconds": 2, "launches": 1, "workspace_bytes": 0}
    cell["peers"] = {
        "CUB": {"seconds": 4, "ulps": 0, "in_c": True},
        "PyTorch": {"seconds": pytorch_seconds, "ulps": 0, "in_c": False},
    }
    rows = goal_rows(run | {"device": "cuda", "cells": [cell]}, "reductions")
    assert rows["speed: geometric mean of 1 cells"][:3] == [wanted, "at least 1.50x", "met"]
    assert rows["speed: a tiny call from Python"][:3] == [wanted, "at least 0.80x", "met"]
    assert rows["launches of a tiny call from C"][:3] == ["1", "at most 1", "met"]


def test_an_unknown_filter_value_is_refused_with_the_choices():
    done = bench("--shape", "row")
    assert done.returncode == 2
    assert "short-rows" in done.stderr


@pytest.mark.parametrize(
    ("device", "op", "dtype", "shape", "goal"),
    [
        ("cpu", "sum", "float32", "in-l2", "0.80x"),
        ("cpu", "sum", "float64", "rows", "0.80x"),
        ("cpu", "max", "float64", "in-l2", "0.50x"),
        ("cuda", "nanprod", "float32", "rows", "0.50x"),
        ("cpu", "logsumexp", "float16", "rows", "0.80x"),
        ("cuda", "logsumexp", "float16", "rows", "0.90x"),
        ("cuda", "logsumexp", "float64", "columns", "0.70x"),
        ("cuda", "logsumexp", "float32", "short-rows", "0.80x"),
    ],
)
def test_each_of_the_first_cells_has_its_goal(monkeypatch, device, op, dtype, shape, goal):
    monkeypatch.syspath_prepend(TOOL)
    cell = {"op": op, "dtype": dtype, "shape": shape, "data": "normal"}
    cell |= import_module("results").beside("JAX", 1, 0.6)
    goals = import_module("goals").peer_goals([cell], device != "cpu")
    mean, worst = (each.row() for each in goals if each.values)
    assert mean[1:4] == ["0.60x", f"at least {'3.50x' if device == 'cpu' else '1.50x'}", "MISSED"]
    assert worst[1:4] == ["0.60x", f"at least {goal}", "met" if goal == "0.50x" else "MISSED"]


@pytest.fixture(scope="module")
def everyday(tmp_path_factory):
    path = tmp_path_factory.mktemp("everyday") / "run.json"
    done = bench(*SMALL, "--part", "everyday", "--sample-ms", "1", "--json", path)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(path.read_text())


def test_everyday_cells_have_peers_that_compute_the_same_thing(everyday):
    cells = everyday["cells"]
    assert len({(c["op"], c["dtype"], c["shape"], c["data"]) for c in cells}) == len(cells)
    for cell in cells:
        wanted = {"single call"} if cell["kind"] == "states" else {"PyTorch", "JAX"}
        assert wanted <= set(cell["peers"]), cell
        assert set(cell["left_out"].values()) <= {"far slower in a trial"}, cell
        peers_are_wrong = cell["kind"] in ("cancelling", "large-integers", "tiny-tails")
        if not peers_are_wrong:
            assert all(peer["ulps"] < 1e4 for peer in cell["peers"].values()), cell


@pytest.mark.parametrize(("device", "goal"), [("cpu", "0.80x"), ("cuda", "0.90x")])
def test_everyday_kinds_are_held_to_their_goals(everyday, goal_rows, device, goal):
    cells = [dict(cell) for cell in everyday["cells"]]
    for cell in cells:
        seconds = 0.25 if cell["shape"] == "N-whole" else 1
        cell |= {"seconds": 1, "peers": {"JAX": {"seconds": seconds, "ulps": 0, "in_c": False}}}
    rows = goal_rows(everyday | {"device": device, "cells": cells}, "everyday")
    worst = "logsumexp, bfloat16, N-whole, logits"
    assert rows["speed: 16-bit logsumexp"] == [
        "0.25x",
        f"at least {goal}",
        "MISSED",
        "2 of 4",
        worst,
    ]
    assert rows["speed: masks"][:4] == ["1.00x", "at least 0.80x", "met", "8 of 8"]
    assert ("a tiny call from C" in rows) == (device == "cpu")


def test_an_everyday_cell_that_is_wrong_or_raises_fails_the_run_but_does_not_end_it(tmp_path):
    script = ONE_ULP_OFF.replace('("sum", ', '("finish", "sum", ')
    script = script.replace("sys.path.insert", "samebits.max = None\nsys.path.insert")
    cells = ("--kind", "masks,states", "--dtype", "float32", "--op", "sum,max,mean")
    cells += ("--peer", "numpy", "--json", tmp_path / "run.json")
    done = bench(*SMALL, *cells, launcher=("-c", script))
    assert done.returncode == 1
    measured = json.loads((tmp_path / "run.json").read_text())["cells"]
    assert {cell["kind"] for cell in measured} == {"masks", "states"}
    assert [cell["op"] for cell in measured if cell["right"]] == ["mean"]
    assert "FAILED: TypeError" in done.stdout
    assert done.stdout.rpartition(": masks ")[2].split()[:6] == [
        "0x",
        "goal",
        "at",
        "least",
        "0.80x",
        "MISSED",
    ]


def test_the_everyday_cells_of_a_gpu_run_with_numpy_standing_for_cupy(monkeypatch):
    monkeypatch.syspath_prepend(TOOL.parent)
    monkeypatch.syspath_prepend(TOOL)
    monkeypatch.setitem(sys.modules, "cupy", sys.modules["numpy"])
    matrix, samebits = import_module("matrix"), sys.modules["samebits"]
    forms = {op: matrix.form_of(samebits.describe(op)) for op in samebits.ops()}
    cells = list(import_module("everyday_cells").everyday_cells(forms, "cuda", 1))
    assert all(2**24 < cell.shape.count <= 2**26 for cell in cells if cell.shape.large)
    packed = import_module("packed_call")
    with sys.modules["numpy"].errstate():
        measurer = import_module("measure").Bench("cpu", 1, 1, [], 1e-5)
        measurer.peers = [import_module("peers").CuPy("cpu")]
        for cell in (cell.shrunk(2**16) for cell in cells if cell.dtype != "bfloat16"):
            measurer.peers[0].compile(cell)
            record = measurer.measure(cell)
            assert record["right"] and not record["left_out"], record
            assert record["peers"] or cell.op == "rms_norm", record
            operands = import_module("inputs").views(measurer.inputs.operands(cell), cell)
            from_c = packed.PackedCall(packed.our_library(), cell, operands)()
            assert measurer.references.of(cell, operands).ulps(from_c) == record["ulps"], record
    assert sum(cell.on_cupy for cell in cells) == 4
