"""NumPy's masked arrays: a masked element never reaches a result."""

import numpy as np
import pytest
import samebits

X = np.ma.array([[3, 100, -2], [-100, 0, 5]], mask=[[0, 1, 0], [1, 0, 0]])
REDUCTIONS = [op for op in samebits.ops() if samebits.describe(op)["kind"] == "reduction"]


@pytest.mark.parametrize("op", [op for op in REDUCTIONS if "arg" not in op])
def test_a_reduction_sees_only_what_is_left(op):
    function, x = getattr(samebits, op), X.astype("f4")
    x.data[0, 1] = np.nan
    np.testing.assert_array_equal(function(x), function(x.compressed()), strict=True)
    by_row = np.array([function(row.compressed()) for row in x]).T
    np.testing.assert_array_equal(function(x, 1), by_row, strict=True)


@pytest.mark.parametrize("op", ["max", "min", "sum"])
@pytest.mark.parametrize("dtype", ["i1", "i8", "u8", "?", ">f8"])
def test_results_are_numpys(op, dtype):
    x = X.astype(dtype)
    assert getattr(samebits, op)(x, 0).tolist() == getattr(x, op)(0).tolist()


def test_an_index_counts_masked_positions_and_is_never_one():
    assert samebits.argmax(X, 1).tolist() == [0, 2]
    assert samebits.argmin(X) == 2
    assert samebits.argmax(X.astype("u1"), 0).tolist() == [0, 1, 0]  # NumPy gives the masked 0.


def test_where_and_the_mask_both_apply():
    assert samebits.sum(X, where=[True, True, False]) == 3
    assert samebits.min(X, where=[True, True, False]) == 0
    assert samebits.max(np.ma.array([1, 2])) == 2


def test_a_slice_that_is_all_masked():
    x = np.ma.array([[1.0, 2], [3, 4]], mask=[[1, 1], [0, 1]])
    assert samebits.sum(x, 1).tolist() == [0, 3]
    assert samebits.argmax(x, 1).tolist() == [-1, 0]
    assert samebits.max(x, 1, initial=-1).tolist() == [-1, 3]
    assert samebits.max(x, 1, out=np.zeros(2), accumulate=True).tolist() == [0, 3]
    for function in (samebits.max, samebits.minmax):
        with pytest.raises(ValueError, match="all masked"):
            function(x, 1)


def test_an_elementwise_result_is_masked_where_an_operand_is():
    row = np.ma.array([4, 4, 4], mask=[0, 0, 1])
    assert samebits.maximum(row, X).tolist() == [[4, None, None], [None, 4, None]]
    assert samebits.clip(X, 0).tolist() == [[3, None, 0], [None, 0, 5]]
    assert samebits.fmin(X.data, row).tolist() == [[3, 4, None], [-100, 0, None]]
    assert samebits.maximum(np.ma.masked, 1) is np.ma.masked


@pytest.mark.parametrize(
    "call",
    [
        lambda: samebits.maximum(X, 0, out=X.data.copy()),
        lambda: samebits.minmax(X, out=(np.array(0), np.array(0))),
        lambda: samebits.max(X.data, (), out=X.copy()),
        lambda: samebits.sum(X.data, where=X > 0),
        lambda: samebits.sum(X.data, initial=np.ma.masked),
    ],
)
def test_a_mask_that_would_be_lost_is_refused(call):
    with pytest.raises(TypeError, match="masked"):
        call()


def test_a_bad_where_beside_a_mask_is_named():
    x = np.ma.array([1.0, 2, 3], mask=[0, 1, 0])
    for call in (
        lambda where: samebits.sum(x, where=where),
        lambda where: samebits.partial("sum", x, where=where),
        lambda where: samebits.running("sum", x, where=where),
    ):
        with pytest.raises(TypeError, match="sum: where has type float64; wanted bool"):
            call(np.ones(3))
        with pytest.raises(ValueError, match=r"sum: where has shape \[4\]; wanted .* \[3\]"):
            call(np.ones(4, bool))
    with pytest.raises(ValueError, match=r"max: where has shape \[2, 3\]"):
        samebits.max(x, where=np.ones((2, 3), bool))
    # `where` may have an axis that only the input without a mask has.
    where = np.array([[True, False], [True, True], [True, True]])
    assert samebits.vecdot(x, np.ones((3, 2)), 0, where=where).tolist() == [4, 3]
