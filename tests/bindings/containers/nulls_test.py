"""Nulls in pandas, polars and Arrow: skipped in the column's own type, or else NaN."""

import functools
import itertools
import subprocess
import sys

import dask.array as da
import jax
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import samebits
import samebits.jax
import torch
import xarray as xr

BIG = [2**60 + 1, None, 2**60 + 3, -(2**61)]
REDUCTIONS = [op for op in samebits.ops() if samebits.describe(op)["kind"] == "reduction"]
SKIPPING = [op for op in REDUCTIONS if op.startswith("nan")]


def arrow(values, dtype):
    return pa.array(values, pa.from_numpy_dtype(np.dtype(dtype)))


def nullable(values, dtype):
    name = "boolean" if dtype == "bool" else dtype.capitalize().replace("Ui", "UI")
    return pd.array(values, name)


def arrow_backed(values, dtype):
    return pd.arrays.ArrowExtensionArray(arrow(values, dtype))


COLUMNS = {
    "pandas array": nullable,
    "pandas Series": lambda *given: pd.Series(nullable(*given)),
    "pandas Index": lambda *given: pd.Index(nullable(*given)),
    "pandas on Arrow": lambda *given: pd.Series(arrow_backed(*given)),
    "pandas Categorical": lambda *given: pd.Series(nullable(*given)).astype("category"),
    "polars": lambda *given: pl.Series(arrow(*given)),
    "Arrow": arrow,
    "Arrow slice": lambda values, dtype: arrow([None, *values], dtype)[1:],
    "Arrow chunks": lambda values, dtype: pa.chunked_array(
        [arrow(values[:1], dtype), arrow(values[1:], dtype)]
    ),
    "Arrow dictionary": lambda *given: arrow(*given).dictionary_encode(null_encoding="encode"),
    "xarray": lambda *given: xr.DataArray(nullable(*given)),
}
TABLES = {
    "pandas": lambda table: table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get),
    "pandas on Arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars structs": lambda table: pl.DataFrame(table).to_struct(),
    "Arrow": lambda table: table,
    "Arrow batch": lambda table: table.to_batches()[0],
}


@pytest.fixture(params=COLUMNS)
def column(request):
    return lambda values, dtype="int64": COLUMNS[request.param](values, dtype)


@pytest.fixture(params=TABLES)
def table(request):
    return lambda **columns: TABLES[request.param](pa.table(columns))


def assert_same(got, wanted):
    assert type(got) is type(wanted)
    np.testing.assert_array_equal(got, wanted, strict=True)


def test_integers_stay_exact(column):
    assert_same(samebits.nansum(column(BIG)), np.int64(4))
    assert_same(samebits.nanmax(column(BIG)), np.int64(2**60 + 3))
    assert_same(samebits.nanargmax(column(BIG)), np.int64(2))
    assert_same(samebits.nanmean(column(BIG)), np.float64(4 / 3))
    assert_same(samebits.nansum(column([32767] * 1001 + [None], "int16")), np.int64(32799767))
    assert_same(samebits.nanmin(column([2**64 - 1, None], "uint64")), np.uint64(2**64 - 1))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "float32", "float64"])
def test_a_nan_op_gives_what_it_does_without_the_nulls(column, dtype):
    present = np.array([3, 0, 7]).astype(dtype)
    for op in SKIPPING:
        function = getattr(samebits, op)
        assert_same(function(column([*present.tolist(), None], dtype)), function(present))
        assert_same(function(column(present.tolist(), dtype)), function(present))


@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_other_ops_meet_nan(column, dtype):
    x = column(BIG if dtype == "int64" else [1.5, None, 2, 3], dtype)
    for op in sorted(set(REDUCTIONS) - set(SKIPPING)):
        function = getattr(samebits, op)
        assert_same(function(x), function(np.array([1, np.nan, 2, 3])))


def test_only_nulls():
    x = pl.Series([None, None], dtype=pl.Int32)
    assert_same(samebits.nansum(x), np.int64(0))
    assert_same(samebits.nanmax(x), np.float64("nan"))
    assert_same(samebits.nanmax(x, initial=5), np.int32(5))
    assert_same(samebits.nanargmin(x), np.int64(-1))


def test_a_null_among_bools_is_not_taken_for_true():
    with pytest.raises(TypeError, match="would count as true"):
        samebits.any(pa.array([False, None]))


def test_options(column):
    x, out = column(BIG), np.array(1)
    assert samebits.nansum(x, where=[True, True, False, True], initial=2**60) == 1
    assert samebits.nansum(x, out=out, accumulate=True) == 5
    assert np.isnan(samebits.sum(x, where=[True, True, False, False]))
    assert samebits.sum(x, where=[False, False, False, True]) == -(2**61)
    with pytest.raises(ValueError, match=f"x holds {2**60 + 1}, which would be rounded"):
        samebits.sum(x, where=[True, False, True, True])


@pytest.mark.parametrize("kind", [each for each in COLUMNS if each != "xarray"])
def test_where_may_be_a_column_without_nulls(kind):
    assert samebits.sum([1, 2], where=COLUMNS[kind]([False, True], "bool")) == 2
    with pytest.raises(TypeError, match=r"where has nulls.*fillna"):
        samebits.sum([1, 2], where=COLUMNS[kind]([None, True], "bool"))


def test_elementwise(column):
    assert_same(samebits.fmax(column(BIG), 0), np.array([2**60 + 1, 0, 2**60 + 3, 0]))
    other = column([None, 5, 2**60 + 2, 0])
    assert_same(samebits.fmin(column(BIG), other), np.array([2**60 + 1, 5, 2**60 + 2, -(2**61)]))
    small = column([1, None], "int16")
    assert_same(samebits.fmax(small, small), np.array([1, np.nan]))
    assert_same(samebits.fmax(small, 1.5), np.array([1.5, 1.5]))
    assert_same(samebits.maximum(small, column([2, 2], "int16")), np.array([2, np.nan]))
    with pytest.raises(ValueError, match=r"would be rounded.*filled or dropped"):
        samebits.clip(column(BIG), 0)


def test_an_initial_or_out_that_needs_a_float(column):
    x = column([1, None, 2])
    assert_same(samebits.nanmax(x, initial=-np.inf), np.float64(2))
    assert_same(samebits.nansum(x, initial=0.5), np.float64(3.5))
    assert_same(samebits.nansum(column([1, None], "int8"), initial=1000), np.int64(1001))
    assert_same(samebits.nanmax(x, out=np.empty(())), np.array(2.0))
    assert_same(samebits.fmax(x, 0, out=np.empty(3)), np.array([1.0, 0, 2]))
    assert_same(samebits.fmax(x, 0, out=np.empty(3, "int64")), np.array([1, 0, 2]))
    assert_same(samebits.nansum(column(BIG), out=np.empty(())), np.array(4.0))
    with pytest.raises(ValueError, match="would be rounded"):
        samebits.nansum(column(BIG), initial=0.5)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_column_takes_the_float_type_that_it_must_share(column, dtype):
    x, zeros, wanted = column([1, None], "int16"), np.zeros(2, dtype), np.array([1, np.nan], dtype)
    for other in zeros, torch.tensor(zeros), jax.numpy.asarray(zeros), da.from_array(zeros):
        for got in samebits.maximum(x, other), samebits.clip(other, x, 5):
            assert_same(np.asarray(got), wanted)
    assert_same(samebits.fmax(x, zeros), np.array([1, 0], dtype))
    assert_same(samebits.maximum([x], zeros), wanted[None])
    assert_same(samebits.maximum(x, 0, out=np.empty(2, dtype)), wanted)
    assert_same(samebits.nanmax(x, out=np.empty((), dtype)), np.array(1, dtype))
    for got in samebits.minmax(x, out=(np.empty((), dtype), np.empty((), dtype))):
        assert_same(got, np.array(np.nan, dtype))
    for has_x64 in False, True:
        with jax.enable_x64(has_x64):
            for other in zeros, pl.Series(zeros):
                assert_same(np.asarray(samebits.jax.maximum(x, other)), wanted)
    with pytest.raises(ValueError, match=f"holds -{2**24 + 1}, which would be rounded.* {dtype}"):
        samebits.maximum(column([-(2**24) - 1, None]), zeros)


def test_jax_takes_integers_that_its_float_type_holds(column):
    assert samebits.jax.nansum(column([1, None, 2])) == 3
    assert np.isnan(samebits.jax.sum(column([1, None, 2])))


def test_a_chunk_of_nulls_alone(table):
    def state(a, b):
        columns = {"a": pa.array(a, pa.int64()), "b": pa.array(b, pa.int64())}
        return samebits.partial("nanmax", table(**columns), 0)

    left, right, neither = state([1], [None]), state([None], [-(2**63)]), state([None], [None])
    for chunks in itertools.permutations([left, right, neither]):
        merged = functools.reduce(samebits.merge, chunks)
        assert_same(samebits.finish(merged), np.array([1, -(2**63)]))
    assert samebits.finish(samebits.merge(neither, state([3], [4]))).tolist() == [3, 4]
    with pytest.raises(ValueError, match=r"wanted initial.*nulls"):
        samebits.finish(samebits.merge(left, neither))


def test_large_integers_beside_floats_in_a_plain_frame():
    assert samebits.sum(pd.DataFrame({"a": [2**60], "b": [0.5], "c": [-(2.0**60)]})) == 0.5
    with pytest.raises(ValueError, match=f"float64 cannot hold {2**53 + 1}"):
        samebits.sum(pd.DataFrame({"a": [1], "b": [0.5], "c": [2**53 + 1]}))


def test_tables(table):
    x = table(a=BIG, b=[1, 2, 3, 2**53 + 1])
    assert_same(samebits.nansum(x, 0), np.array([4, 2**53 + 7]))
    assert_same(samebits.nanmin(x, 1), np.array([1, 2, 3, -(2**61)]))
    assert_same(samebits.sum(table(a=BIG, b=[1, 2, 3, 4]), 0), np.array([np.nan, 10]))
    assert_same(samebits.nansum(table(a=[1, None], b=[None, 0.5])), np.float64(1.5))
    with pytest.raises(ValueError, match=f"holds {2**53 + 1}, which would be rounded"):
        samebits.sum(x, 0)
    with pytest.raises(ValueError, match=f"float64 cannot hold {2**60 + 1}"):
        samebits.sum(table(a=[2**60 + 1], b=[0.5]))


def test_arrays_as_the_elements_of_a_column():
    x = pl.Series([[2**60 + 1, None], None, [1, 2]], dtype=pl.Array(pl.Int64, 2))
    assert_same(samebits.nansum(x, 0), np.array([2**60 + 2, 2]))


def test_lists(column):
    assert_same(samebits.nansum([column(BIG), column(BIG)], 1), np.array([4, 4]))


@pytest.mark.parametrize(
    "x",
    [
        [2**60 + 1, 0.5],
        [np.int64(2**53 + 1), np.array(0.5)],
        [[0.5], np.array([2**53 + 1])],
        [[2**63 + 1], [-1]],
        [np.array([2**63 - 1]), np.array([0.5])],
    ],
)
def test_a_list_that_no_one_type_holds(x):
    with pytest.raises(ValueError, match="x mixes types"):
        samebits.sum(x)
    assert samebits.sum([2**60, 0.5, -(2**60)]) == 0.5


def test_states(column):
    chunks = [column(BIG[:2]), column(BIG[2:])]
    for op, wanted in ("nansum", 4), ("nanmax", 2**60 + 3):
        state = samebits.merge(*(samebits.partial(op, each) for each in chunks))
        assert_same(samebits.finish(state), np.int64(wanted))
    assert np.isnan(samebits.finish(samebits.partial("sum", chunks[0])))


def test_beside_a_dask_array(column):
    assert_same(samebits.nansum(column(BIG), where=da.ones(4, dtype=bool)).compute(), np.int64(4))
    result = samebits.fmax(da.zeros(2, chunks=1), column([3, None]))
    assert_same(result.compute(), np.array([3.0, 0]))


def test_an_arrow_array_is_not_written_to():
    out = pa.array([0.0])
    with pytest.raises((TypeError, ValueError), match="out is"):
        samebits.sum([1.0], keepdims=True, out=out)
    assert out.to_pylist() == [0]


def test_no_container_is_imported():
    code = """if True:
        import samebits, sys, polars
        assert samebits.nansum([polars.Series([1, None])]) == 1
        assert not {"pandas", "pyarrow", "xarray", "astropy"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_null_is_nan_to_a_normalisation():
    assert np.isnan(samebits.softmax(pd.Series([1, None], dtype="Float32"))).all()
    assert samebits.softmax(pd.Series([1, 1], dtype="Float32")).tolist() == [0.5, 0.5]
