"""The peer benchmark's inputs are as hard as it says, and its reference's sums are exact."""

import dataclasses
import itertools
import sys
from fractions import Fraction
from importlib import import_module
from pathlib import Path

import pytest

for module in ("ml_dtypes", "samebits", "torch"):
    pytest.importorskip(module)

TOOL = Path(__file__).resolve().parents[2] / "tools" / "peer_bench"


def test_exact_path_data_of_slicings_defeats_a_pair_of_float64(monkeypatch):
    monkeypatch.syspath_prepend(TOOL)
    inputs, samebits = import_module("slicing_inputs").SlicingInputs("cpu"), sys.modules["samebits"]
    cells = import_module("slicing_cells").slicing_cells("cpu")
    hard = [cell for cell in cells if cell.data == "exact-path" and cell.op != "std"]
    assert len(hard) == 18
    for cell in hard:
        shape = cell.shape.shrunk(256)
        x, labels = inputs.of(dataclasses.replace(cell, shape=shape))
        given = {"grouped": (labels, shape.count), "running": (), "rolling": (shape.window,)}
        total, size = (
            getattr(samebits, shape.slicing)(
                op, x, *given[shape.slicing], shape.axis, dtype="float64"
            )
            for op in ("sum", "sum_abs")
        )
        assert (total.abs() < size * 2.0**-106).double().mean() > 0.5, cell


def test_hard_data_is_what_it_is_called_and_lies_in_the_domain(monkeypatch):
    monkeypatch.syspath_prepend(TOOL)
    matrix, inputs = import_module("matrix"), import_module("inputs")
    made, shape = inputs.Inputs("cpu", 4096), matrix.ACTIVATIONS.shrunk(4096)

    def first_operand(op, dtype, data):
        cell = matrix.Cell("functions", op, dtype, shape, data, matrix.Form.FUNCTION)
        return inputs.views(made.operands(cell), cell)[0].double()

    for op, dtype in itertools.product(("sin", "log"), matrix.LAYER_TYPES):
        normal, huge, tiny = (first_operand(op, dtype, d) for d in ("normal", "huge", "subnormal"))
        assert all(bool((x < 0).any()) == (op == "sin") for x in (normal, huge, tiny))
        assert huge.isfinite().all() and huge.abs().median() > 2.0**60 and huge.max() > 2.0**120
        assert tiny.abs().max() < 2**-126 and (tiny != 0).sum() > 0.9 * shape.size


@pytest.mark.parametrize(
    ("dtype", "numbers"),
    [
        ("int64", [2**63 - 1, -(2**63), 1_700_000_000_123_456_789, -3]),
        ("float64", [1.1e-300, 5e-324, -3.3e-290]),
    ],
)
def test_the_references_sums_are_exact_for_large_integers_and_tiny_floats(
    monkeypatch, dtype, numbers
):
    monkeypatch.syspath_prepend(TOOL)
    sums, torch = import_module("exact_sum"), sys.modules["torch"]
    x = torch.tensor(numbers, dtype=getattr(torch, dtype))
    assert sums.exact_total(x) == sum(map(Fraction, numbers))
    assert sums.exact_squares(x) == sum(Fraction(number) ** 2 for number in numbers)
