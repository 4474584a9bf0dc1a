"""The engine on real runtimes. What it should find is first asked of the runtime directly."""

import functools
import json
import subprocess
import sys
from collections import Counter
from unittest import mock

import numpy as np
import pytest
import samebits
from samebits.audit import _engine, _kinds, _model, _subject, _targets, check

HAS_GPU = any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices())

# Runs each program where samebits cannot be imported, and prints those that do not fail.
RUN_REPRODUCERS = """
import json, sys
sys.modules["samebits"] = None
for name, program in json.load(sys.stdin).items():
    try:
        exec(program, {})
    except AssertionError:
        continue
    print(name)
"""


def open_or_skip(name, device="cpu"):
    try:
        return _targets.open_target(name, device)
    except _model.Missing as error:
        pytest.skip(str(error))


@functools.cache
def whole_audit(name):
    """The cells by op and type, and the calls and elements that the target was given for them."""
    target, work, run = open_or_skip(name), Counter(), _subject.Subject.run

    def run_and_count(subject, x, *arguments, **options):
        work.update(calls=1, elements=x.size)
        return run(subject, x, *arguments, **options)

    with mock.patch.object(_subject.Subject, "run", run_and_count):
        cells = {pair: _engine.audit(target, *pair) for pair in target.pairs()}
    return cells, work


def finding_of(cell, trait):
    return next((each for each in cell["findings"] if each["trait"] == trait), None)


def assert_reproduced(cells):
    findings = [finding for cell in cells for finding in cell["findings"]]
    programs = {finding["id"]: finding["reproducer"] for finding in findings}
    assert 0 < len(programs) == len(findings)
    assert [name for name, program in programs.items() if len(program) > 5000] == []
    command = [sys.executable, "-W", "ignore", "-c", RUN_REPRODUCERS]
    done = subprocess.run(command, input=json.dumps(programs), text=True, capture_output=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_samebits_has_no_finding():
    cells = whole_audit("samebits")[0].values()
    assert {cell["op"] for cell in cells} == set(samebits.ops())
    assert {cell["status"] for cell in cells} == {"audited"}
    assert [finding for cell in cells for finding in cell["findings"]] == []
    for cell in cells:
        has_fold = samebits.describe(cell["op"])["kind"] != "normalisation"
        assert cell["traits"].get("folding") == ("same bits" if has_fold else None)


@pytest.mark.skipif(not HAS_GPU, reason="no GPU")
def test_samebits_has_the_same_bits_on_a_gpu():
    targets = [open_or_skip("samebits", device) for device in ("cpu", "cuda")]
    cells = [_engine.audit(each, op, "float32") for each in targets for op in samebits.ops()]
    assert [finding for cell in cells for finding in cell["findings"]] == []
    assert {cell["traits"]["device"] for cell in _engine.across_devices(cells)} == {"same bits"}


def test_the_audit_of_numpy_is_little_work():
    """An audit's time follows these two counts. Each limit is about twice the need."""
    cells, work = whole_audit("numpy")
    assert 0 < work["calls"] < 1000 * len(cells)
    assert 0 < work["elements"] < 4_500_000 * len(cells)


def test_the_order_of_zeros_in_numpy():
    signs = {bool(np.signbit(np.float32(x).max())) for x in ([0.0, -0.0], [-0.0, 0.0])}
    if len(signs) == 1:
        pytest.skip(f"NumPy {np.__version__} orders two zeros here")
    finding = finding_of(whole_audit("numpy")[0]["max", "float32"], "zeros")
    assert finding["kind"] == "fault"
    assert "depends on order" in finding["summary"]
    inputs = {line.partition(" gives")[0] for line in finding["input"].splitlines()}
    assert inputs == {"[0.0, -0.0]", "[-0.0, 0.0]"}


def test_the_position_of_a_nan_in_onnx_runtime():
    runtime, parser = pytest.importorskip("onnxruntime"), pytest.importorskip("onnx.parser")
    model = parser.parse_model(
        '<ir_version: 8, opset_import: ["": 18]> g (float[2] x) => (float[1] y) {y = ReduceMax(x)}'
    )
    session = runtime.InferenceSession(model.SerializeToString())
    results = {str(session.run(None, {"x": np.float32(x)})) for x in ([1, np.nan], [np.nan, 1])}
    if len(results) == 1:
        pytest.skip(f"ONNX Runtime {runtime.__version__} treats both positions alike")
    finding = finding_of(whole_audit("onnxruntime")[0]["max", "float32"], "nan")
    assert finding["kind"] == "fault"
    assert "depends on position" in finding["summary"]


@pytest.mark.parametrize("name", ["numpy", "onnxruntime"])
def test_every_reproducer_reproduces(name):
    cells = list(whole_audit(name)[0].values())
    assert json.loads(json.dumps(cells, allow_nan=False)) == cells
    assert_reproduced(cells)


@pytest.mark.parametrize(
    ("name", "dtype", "others"),
    [
        ("torch", "bfloat16", ["vecdot", "layer_norm"]),
        ("jax", "bfloat16", ["gelu", "softmax"]),
        ("tvm", "float32", ["exp", "log_softmax"]),
    ],
)
def test_other_runtimes_in_a_process_of_their_own(name, dtype, others):
    """Since a target changes its runtime's settings."""
    pytest.importorskip(name)
    program = f"""
import json
from samebits.audit import _engine, _targets
target = _targets.open_target("{name}", "cpu")
print(json.dumps([_engine.audit(target, op, "{dtype}") for op in {["sum", *others]}]))
"""
    cells = json.loads(subprocess.check_output([sys.executable, "-c", program]))
    assert [cell["traits"]["nan"] for cell in cells] == ["propagates NaN"] * 3
    assert finding_of(cells[0], "accuracy")["kind"] == "rounding"
    assert_reproduced(cells)


@pytest.mark.parametrize("name", ["numpy", "onnxruntime"])
def test_a_function_is_audited_where_the_row_names_it(name):
    cell = whole_audit(name)[0]["exp", "float32"]
    assert cell["traits"]["nan"] == "propagates NaN"
    assert cell["worst_ulps"] is not None


@pytest.mark.parametrize(
    ("name", "op"), [("numpy", "average"), ("numpy", "matmul"), ("onnxruntime", "matmul")]
)
def test_an_op_of_two_inputs_is_audited_where_the_row_names_it(name, op):
    cell = whole_audit(name)[0][op, "float32"]
    assert cell["traits"]["nan"] == "propagates NaN"
    assert finding_of(cell, "accuracy")["kind"] == "rounding"


@pytest.mark.parametrize("op", ["softmax", "log_softmax", "layer_norm", "rms_norm"])
def test_onnx_runtime_normalises_the_same_slices_with_the_same_eps(op):
    cell = whole_audit("onnxruntime")[0][op, "float32"]
    assert cell["traits"]["values"] == "follows the row"
    assert finding_of(cell, "accuracy")["kind"] == "rounding"


def test_an_op_of_an_unknown_kind_is_skipped():
    target = open_or_skip("numpy")
    with mock.patch.dict(_kinds._BY_WORD):
        del _kinds._BY_WORD["function"]
        ops = {op for op, _ in target.pairs()}
        cell = _engine.audit(target, "exp", "float32")
        with pytest.raises(ValueError, match="does not know ops of the kind function"):
            check(np.exp, "exp", np.zeros(1, np.float32))
    assert "exp" not in ops and "vecdot" in ops
    assert cell["status"] == "unsupported" and "kind function" in cell["detail"]


def test_devices_are_compared_by_their_results():
    ours = _engine.audit(open_or_skip("samebits"), "sum", "float32")
    theirs = _engine.audit(open_or_skip("numpy"), "sum", "float32")

    def compare(other):
        cells = [ours, other | {"target": "samebits", "device": "cuda"}]
        return _engine.across_devices(cells)[0]["traits"]["device"]

    assert compare(ours) == "same bits"
    assert "accuracy" in compare(theirs)
    assert "device" not in _engine.across_devices([ours, theirs])[0]["traits"]


def test_what_is_absent_is_named():
    with pytest.raises(_model.Missing, match="only on the CPU"):
        _targets.open_target("numpy", "cuda")
    cell = _engine.audit(open_or_skip("numpy"), "minmax", "float32")
    assert (cell["status"], cell["detail"]) == ("unsupported", "numpy has no minmax")
