"""The accessor's centred windows, on chunks that hold many of them."""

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
