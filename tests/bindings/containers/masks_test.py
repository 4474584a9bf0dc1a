"""Masks that numpy.asarray would drop."""

import collections
import uuid

import dask
import dask.array as da
import netCDF4
import numpy as np
import pyarrow as pa
import pytest
import samebits
import samebits.jax
import xarray as xr
from astropy.nddata import CCDData
from astropy.table import MaskedColumn
from astropy.utils.masked import Masked

X = np.ma.masked_equal([[2.0, -9999, 4], [2, -9999, 4]], -9999)


def in_netcdf(x):
    file = netCDF4.Dataset(uuid.uuid4().hex, "w", memory=1024)
    dims = [file.createDimension(f"axis{i}", extent) for i, extent in enumerate(x.shape)]
    variable = file.createVariable("x", x.dtype, dims, fill_value=-9999)
    variable[...] = x
    return variable


def in_astropy(x):
    return Masked(x.data, np.ma.getmaskarray(x))


class Rows(collections.abc.Sequence):
    def __init__(self, rows):
        self.rows = list(rows)

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, i):
        return self.rows[i]


HOLDERS = {
    "netCDF4": in_netcdf,
    "astropy": in_astropy,
    "astropy column": MaskedColumn,
    "astropy image": lambda x: CCDData(x.data, mask=np.ma.getmaskarray(x), unit="adu"),
    "astropy in xarray": lambda x: xr.DataArray(in_astropy(x)),
    "rows": list,
    "a Sequence": Rows,
    "Sequences in a list": lambda x: [Rows(row) for row in x],
    "lazy rows": lambda x: [da.from_array(row, asarray=False) for row in x],
    "deque": collections.deque,
    "astropy rows": lambda x: tuple(in_astropy(x)),
    "elements": lambda x: [tuple(row) for row in x],
    "astropy elements": lambda x: [list(row) for row in in_astropy(x)],
    "a row and a list": lambda x: [x[0], list(x[1])],
}


@pytest.fixture(params=HOLDERS)
def hold(request):
    return HOLDERS[request.param]


@pytest.fixture(autouse=True)
def one_thread():
    """The netCDF library is not thread-safe."""
    with dask.config.set(scheduler="synchronous"):
        yield


def test_reductions(hold):
    assert samebits.mean(hold(X)) == 3
    assert samebits.min(hold(X), 1).tolist() == [2, 2]
    assert samebits.sum(hold(X), where=[False, True, True]) == 8
    assert samebits.finish(samebits.partial("min", hold(X))) == 2
    assert samebits.mean(hold(X), where=da.ones(3, dtype=bool, chunks=1)).compute() == 3


def test_elementwise(hold):
    wanted = [[3, None, 4]] * 2
    assert samebits.maximum(hold(X), 3).tolist() == wanted
    assert samebits.maximum(np.full(3, 3.0), hold(X)).tolist() == wanted
    assert samebits.maximum(da.full(3, 3.0, chunks=2), hold(X)).compute().tolist() == wanted
    with pytest.raises(TypeError, match="out would lose it"):
        samebits.maximum(hold(X), 3, out=np.empty(X.shape))


@pytest.mark.parametrize("hold", [in_netcdf, in_astropy, list])
def test_with_nothing_masked_it_is_a_plain_array(hold):
    x = hold(np.ma.array([[1.0, 5]], mask=False))
    assert samebits.maximum(x, 3, out=np.empty((1, 2))).tolist() == [[3, 5]]


def test_a_masked_element_leaves_a_list_its_type():
    total = samebits.sum([2**60 + 1, np.ma.masked, 2])
    assert total.dtype == "int64" and total == 2**60 + 3


def test_dask_arrays_are_computed_in_a_list_and_for_jax():
    assert samebits.sum([da.ones(2).sum(), da.ones(2).sum()]) == 4
    assert samebits.jax.sum(da.ones(3)) == samebits.jax.sum(xr.DataArray(da.ones(3))) == 3


def test_jax_takes_any_sequence_without_a_mask():
    assert samebits.jax.sum(Rows([np.ones(2), [1.0, 2]])) == 5


def test_masks_and_nulls_together():
    rows = [np.ma.masked_equal([2**60 + 1, -9999], -9999), pa.array([None, 2])]
    assert samebits.nansum(rows).item() == 2**60 + 3


@pytest.mark.parametrize("hold", [in_netcdf, in_astropy])
def test_dask_chunks(hold):
    x = da.from_array(hold(X), (1, 2), name=False)
    assert samebits.mean(x).compute() == 3
    assert samebits.min(x, 1).compute().tolist() == [2, 2]
    assert samebits.min(x.rechunk((1, 3)), 1).compute().tolist() == [2, 2]
    assert samebits.maximum(x, 3).compute().tolist() == [[3, None, 4]] * 2
    with pytest.raises(ValueError, match="all masked"):
        samebits.min(x, 0).compute()


FLAGS, NUMBER = Masked([True, True], [False, True]), Masked(5.0, True)


@pytest.mark.parametrize(
    "call",
    [
        lambda: samebits.sum([1, 2], where=FLAGS),
        lambda: samebits.sum([1, 2], where=[True, np.ma.masked]),
        lambda: samebits.sum(np.ma.array([1, 2], mask=[1, 0]), where=FLAGS),
        lambda: samebits.sum(da.ones(2), where=FLAGS),
        lambda: samebits.sum(da.ones(2), where=da.from_array(FLAGS)).compute(),
        lambda: samebits.partial("sum", [1, 2], where=FLAGS),
        lambda: samebits.sum([1.0], initial=NUMBER),
        lambda: samebits.sum(da.ones(2), initial=NUMBER),
        lambda: samebits.finish(samebits.partial("sum", [1.0]), initial=NUMBER),
        lambda: samebits.sum([1.0], out=NUMBER.copy()),
        lambda: samebits.jax.mean(in_astropy(X)),
        lambda: samebits.jax.mean(in_netcdf(X)),
        lambda: samebits.jax.mean(list(X)),
        lambda: samebits.jax.mean(Rows(X)),
        lambda: samebits.jax.mean(da.from_array(X, asarray=False)),
        lambda: samebits.jax.any(pa.array([False, None])),
        lambda: samebits.jax.nansum(pa.array([2**24 + 1, None])),
        lambda: samebits.jax.sum([1.0], initial=np.ma.masked),
    ],
)
def test_a_mask_that_would_be_lost_is_refused(call):
    with pytest.raises(TypeError, match="masked"):
        call()
