"""grouped, running and rolling on the columns of other libraries."""

import numpy as np
import pytest
import samebits

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")
da = pytest.importorskip("dask.array")
xr = pytest.importorskip("xarray")

COLUMNS = pytest.mark.parametrize(
    "column", [lambda values: pd.Series(values, dtype="Int64"), pl.Series, pa.array]
)
BIG = 2**60


@COLUMNS
def test_a_null_label_belongs_to_no_group(column):
    assert samebits.grouped("sum", column([1, 2, 4]), column([1, None, 1])).tolist() == [0, 5]
    assert samebits.grouped("sum", [1, 2, 4], column([1, 0, 1])).tolist() == [2, 5]


@COLUMNS
def test_a_null_is_skipped_in_its_own_type_or_is_nan(column):
    x = column([None, BIG + 1, None, 2])
    assert samebits.nancumsum(x).tolist() == [0, BIG + 1, BIG + 1, BIG + 3]
    assert samebits.rolling("nanargmax", x, 1).tolist() == [-1, 1, -1, 3]
    assert samebits.grouped("nanmax", x, [0, 1, 1, 1], initial=0).tolist() == [0, BIG + 1]
    state = samebits.partial("nansum", x, labels=[0, 1, 1, 1])
    assert samebits.finish(state).tolist() == [0, BIG + 3]
    assert samebits.running("nansum", x, start=samebits.partial("nansum", x))[-1] == 2 * BIG + 6
    small = column([3, None, 5])
    np.testing.assert_array_equal(samebits.cumsum(small), [3, np.nan, np.nan])
    np.testing.assert_array_equal(samebits.rolling("nanmax", small, 1), [3, np.nan, 5])
    np.testing.assert_array_equal(
        samebits.rolling("nanmean", small, 3, min_count=2), [np.nan, np.nan, 4]
    )


@COLUMNS
def test_a_null_in_one_slice_does_not_excuse_rounding_another(column):
    x = column([BIG + 1, None])
    calls = [
        lambda: samebits.cumsum(x),
        lambda: samebits.rolling("nanmax", x, 1),
        lambda: samebits.partial("sum", x, labels=[0, 1]),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="would be rounded"):
            call()


def test_a_frame_agrees_with_pandas():
    frame = pd.DataFrame({"a": [1.0, np.nan, 4, 8], "b": [2.0, 3, 5, 7]}, index=list("wxyz"))
    keys = pd.Series(["q", "p", None, "q"], frame.index, "category")
    for codes in keys.cat.codes, keys.array.codes:
        got = samebits.grouped("nansum", frame, codes, axis=0, min_count=1)
        np.testing.assert_array_equal(got, frame.groupby(keys, observed=False).sum(min_count=1))
    got = samebits.rolling("nanmean", frame, 2, 0, min_count=2)
    np.testing.assert_array_equal(got, frame.rolling(2).mean())
    np.testing.assert_array_equal(samebits.nancumsum(frame), np.nancumsum(frame.to_numpy()))
    with pytest.raises(TypeError, match=r"labels has type object; .*codes"):
        samebits.grouped("sum", frame, keys, axis=0)


def test_labels_in_another_order_are_refused():
    x = pd.Series([1, 2], list("ab"))
    table = xr.DataArray(np.eye(2, dtype=int), dims=("time", "place"))
    for data, labels in (x, x[::-1]), (table, table.isel(place=0)):
        with pytest.raises(ValueError, match="labels has another index or dimension"):
            samebits.grouped("sum", data, labels)
    assert samebits.grouped("sum", table, table.isel(place=0), axis=0).tolist() == [[0, 1], [1, 0]]
    with pytest.raises(ValueError, match="the labels of where differ"):
        samebits.running("sum", x, where=x[::-1] > 1)


def test_nothing_lazy_is_computed():
    def fail(block):
        raise AssertionError("it was computed")

    x = np.ones(2, int)
    lazy = da.from_array(x).map_blocks(fail, meta=x)
    calls = [
        ("x", lambda: samebits.rolling("sum", xr.DataArray(lazy), 2)),
        ("where", lambda: samebits.running("sum", x, where=xr.DataArray(lazy > 0))),
        ("labels", lambda: samebits.grouped("sum", x, lazy)),
        ("labels", lambda: samebits.partial("sum", x, labels=lazy, count=2)),
    ]
    for name, call in calls:
        with pytest.raises(TypeError, match=f"sum: {name} is a lazy"):
            call()
