"""The accessor's centred windows, on chunks that hold many of them, and on shorter data."""

import tracemalloc
from importlib import import_module

import numpy as np
import pytest

dask = pytest.importorskip("dask")
xr = pytest.importorskip("xarray")
import_module("samebits.xarray")


@pytest.mark.parametrize("dims", [("time", "site"), ("site", "time")])
@pytest.mark.parametrize("window", [3, 4, 7])
def test_they_have_the_bits_of_the_call_in_memory(dims, window):
    values = np.random.default_rng(window).standard_normal((90, 3), np.float32)
    values[values > 1] = np.nan
    whole = xr.DataArray(values, dims=("time", "site")).transpose(*dims)

    def results(array):
        windows = array.samebits.rolling(time=window, center=True, min_periods=2)
        return [windows.mean(), windows.std(ddof=1), windows.max(), windows.count()]

    wanted = results(whole)
    for lengths in (90,), (29, 33, 28):
        chunked = whole.chunk(time=lengths, site=2)
        lazy = results(chunked)
        assert all("centred" in each.data.name and each.chunks == chunked.chunks for each in lazy)
        for got, each in zip(dask.compute(*lazy, scheduler="synchronous"), wanted, strict=True):
            assert got.dtype == each.dtype and got.values.tobytes() == each.values.tobytes()


@pytest.mark.parametrize("length", [1, 2, 5])
def test_a_window_may_be_longer_than_the_data(length):
    array = xr.DataArray(np.float32([3, np.nan, -1, 7, 2])[:length], dims="time")
    for window in range(3, 14):
        for name, least in ("sum", 1), ("count", 2), ("argmax", 1), ("min", window):
            options = {"time": window, "center": True, "min_periods": least}
            with xr.set_options(use_bottleneck=False, use_numbagg=False):
                wanted = getattr(array.rolling(**options), name)()
            for each in array, array.chunk(time=2):
                np.testing.assert_array_equal(
                    getattr(each.samebits.rolling(**options), name)(), wanted
                )


def test_memory_does_not_grow_with_a_window_past_the_data():
    windows = xr.DataArray(np.arange(5.0), dims="time").samebits.rolling(
        time=10**7, center=True, min_periods=1
    )
    tracemalloc.start()
    try:
        result, (_, peak) = windows.sum(), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert result.values.tolist() == [10] * 5 and peak < 10**6
