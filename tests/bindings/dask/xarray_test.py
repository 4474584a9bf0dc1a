"""The accessor: xarray's labels and values, with one digest for any chunks, store and workers."""

import hashlib
import math
from fractions import Fraction

import dask
import distributed
import numpy as np
import pytest
import samebits.xarray
import xarray as xr
from xarray.groupers import BinGrouper, SeasonGrouper, SeasonResampler, UniqueGrouper

pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),  # xarray's own, of empty slices
    pytest.mark.filterwarnings("ignore:The specified chunks separate"),
]
CUBE = ("time", "lat", "lon")


def make_dataset(calendar="standard"):
    """Two years of every tenth day but for one summer, with a place that is all NaN."""
    rng = np.random.default_rng(0)
    days = xr.date_range("2001-01-01", periods=73, freq="10D", calendar=calendar)
    kept = np.r_[:15, 25:72]
    shape = (len(kept), 4, 6)
    full = (rng.standard_normal(shape) * 10 + 280).astype("f4")
    holed = np.where(rng.random(shape) < 0.1, np.nan, rng.permuted(full))
    holed[:, 1, 2] = np.nan
    return xr.Dataset(
        {
            "tas": (CUBE, holed, {"units": "K", "long_name": "air"}),
            "sst": (CUBE, full, {"units": "K"}),
            "rain": (("lon", "time"), rng.gamma(1, 3, (6, len(kept)))),
            "storms": (("time", "lat"), rng.integers(0, 2**20, shape[:2], "i4")),
            "area": (("lat", "lon"), rng.random(shape[1:]) + 1),
            "time_bnds": (("time", "bnds"), np.stack([days[kept], days[kept + 1]], 1)),
        },
        {
            "time": ("time", days[kept], {"axis": "T"}),
            "lat": ("lat", [-60.0, -20, 20, 60], {"units": "degrees_north"}),
            "lon": np.arange(6) * 60.0,
            "height": 2.0,
        },
        {"title": "a model"},
    )


DATA = make_dataset()
WEIGHTS = np.cos(np.deg2rad(DATA.lat))
BASINS = xr.DataArray(np.arange(24).reshape(4, 6) % 5, dims=("lat", "lon"), name="basin")
NAMES = {
    "WEIGHTS": WEIGHTS,
    "BASINS": BASINS,
    "NUMBERS": ["tas", "rain", "storms"],
    **{each.__name__: each for each in (BinGrouper, SeasonGrouper, SeasonResampler, UniqueGrouper)},
}
STATISTICS = ["sum", "mean", "std", "var", "min", "max", "count"]

# Without ".samebits", each is a call of xarray's own. These run on every store and cluster.
METHODS = [
    *(f"d.tas.samebits.{name}('time')" for name in [*STATISTICS, "cumsum"]),
    *(f"d.sst.samebits.{name}('time')" for name in ("argmin", "argmax")),
    *(
        f"d.tas.samebits.{slicing}.{name}()"
        for slicing in (
            "groupby('time.season')",
            "resample(time='MS')",
            "coarsen(time=5, boundary='pad')",
            "rolling(time=12, center=True, min_periods=3)",
        )
        for name in STATISTICS
    ),
    "d.tas.samebits.groupby('time.season').cumsum()",
    "d.sst.samebits.rolling(time=5, center=True).argmax()",
    "d.tas.samebits.weighted(WEIGHTS).sum(('lat', 'lon'))",
    "d.tas.samebits.weighted(d.area).mean(('lat', 'lon'))",
    "d.sst.samebits.dot(d.rain)",
    "d.samebits.mean('time')",
    "d.samebits.resample(time='YS').mean()",
    "d.tas.samebits.groupby('time.month').mean(...)",
]
# Ours, and what it means in xarray, which has no such method.
SPELLED_OTHERWISE = {
    "d.tas.samebits.cov(d.rain, 'time')": "xr.cov(d.tas, d.rain, 'time')",
    "d.tas.samebits.corr(d.sst, 'time')": "xr.corr(d.tas, d.sst, 'time')",
    "d.sst.astype('i2').samebits.corr(d.tas, 'time')": "xr.corr(d.sst.astype('i2'), d.tas, 'time')",
    "d.sst.assign_attrs(units='C').samebits.cov(d.tas)": (
        "xr.cov(d.sst.assign_attrs(units='C'), d.tas)"
    ),
    "(d.sst > 280).samebits.coarsen(time=5, boundary='pad').sum()": (
        "(d.sst > 280).astype(float).coarsen(time=5, boundary='pad').sum()"
    ),
    "d.sst.samebits.groupby('time.season').argmax()": (
        "d.sst.groupby('time.season').reduce(np.argmax)"
    ),
    "d.sst.samebits.resample(time='MS').argmin()": "d.sst.resample(time='MS').reduce(np.argmin)",
    "d.sst.samebits.coarsen(lon=3).argmin()": (
        "d.sst.coarsen(lon=3).reduce(lambda x, axis: x.argmin(*axis))"
    ),
}
ARGUMENTS = [
    *(f"d.samebits.{name}()" for name in ("mean", "min", "count")),
    *(f"d.samebits.{name}('lat')" for name in ("mean", "max", "count")),
    *(f"d[NUMBERS].samebits.{name}('lat')" for name in ("sum", "std", "cumsum")),
    "d.samebits.mean(['time', 'bnds'], keep_attrs=False)",
    "d.assign(name=('lat', list('abcd'))).samebits.mean('lat')",
    "d.assign(name=('lat', list('abcd'))).samebits.mean('time')",
    "d.time_bnds.samebits.mean('bnds')",
    "d.tas.samebits.sum(..., skipna=False)",
    "d.tas.samebits.sum('time', min_count=55)",
    "d.tas.samebits.var(['lon', 'time'], ddof=1)",
    "d.tas.samebits.mean('time', dtype='float64')",
    "d.tas.samebits.cumsum(['time', 'lat'], skipna=False)",
    "d.storms.samebits.sum('time', min_count=100)",
    "(d.tas > 280).samebits.sum('time')",
    "(d.tas > 280).samebits.groupby('time.season').max()",
    "d.tas.samebits.argmax(['lon', 'time'])['time']",
    "d.tas.samebits.argmin(...)['lon']",
    *(f"d.samebits.groupby('time.season').{name}()" for name in ("mean", "max", "count")),
    "d[NUMBERS].samebits.groupby('time.dayofyear').std(ddof=1, keep_attrs=False)",
    "d[NUMBERS].samebits.groupby('time.month').sum(['time', 'lon'])",
    "d.tas.samebits.groupby('time.month').sum(min_count=4)",
    "d.tas.samebits.groupby('time.month').mean(skipna=False)",
    "d.tas.samebits.groupby('time.month').mean('lat')",
    "d.rain.samebits.groupby('time.month').mean()",
    "d.storms.samebits.groupby('time.month').cumsum()",
    "d.tas.samebits.groupby('lat').mean(...)",
    "d.tas.drop_vars('lat').samebits.groupby('lat').mean(...)",
    "d.tas.samebits.groupby(BASINS).mean()",
    "d.tas.samebits.groupby(BASINS.T).count(...)",
    "d.tas.T.samebits.resample(time='MS').sum(['lat', 'time'], min_count=9)",
    "d.tas.samebits.groupby(['time.year', 'time.season']).max(...)",
    "d.rain.samebits.resample(time='YS').cumsum()",
    "d[['sst', 'area']].samebits.groupby('time.year').cumsum()",
    "d[['sst']].assign(crs=0).samebits.groupby('time.year').mean()",
    "(d.tas > 280).samebits.resample(time='MS').max()",
    "d.drop_vars('time_bnds').samebits.groupby('time.month').std(['time', 'lat'])",
    "d.assign(kind=d.time.dt.day % 3).samebits.groupby('kind').max()",
    "d.tas.stack(cell=['lat', 'lon']).samebits.groupby('lat').mean()",
    "d.tas.stack(cell=['lat', 'lon']).samebits.groupby('time.month').mean()",
    "d.tas.samebits.groupby(BASINS.where(BASINS > 0)).sum()",
    "d.tas.samebits.groupby(['time.year', 'time.month']).mean()",
    "d.tas.samebits.groupby(lat=BinGrouper([-90, 0, 90]), lon=UniqueGrouper()).max()",
    "d.tas.samebits.groupby(time=SeasonGrouper(['DJFM', 'MAMJ', 'SOND'])).mean()",
    "d.tas.samebits.resample(time=SeasonResampler(['DJF', 'MAM', 'JJA', 'SON'])).mean()",
    "d.storms.samebits.groupby_bins('lat', [-30, 0, 10, 90]).min()",
    "d.tas.samebits.groupby('time.month') - d.tas.samebits.groupby('time.month').max()",
    "d.samebits.resample(time='QS-DEC').mean()",
    "d[NUMBERS].samebits.resample(time='30D', closed='right', label='right').sum()",
    "d.samebits.coarsen(time=4, boundary='trim', side='right').mean()",
    "d[NUMBERS].samebits.coarsen(lat=2, lon=4, boundary='pad', coord_func='min').max()",
    "d.tas.assign_coords(area=d.area).samebits.coarsen(lat=2).sum()",
    "d.drop_vars('time_bnds').samebits.rolling(time=4, center=True).mean()",
    "d.samebits.rolling(lon=3, min_periods=1).sum(keep_attrs=False)",
    "d.tas.samebits.rolling(time=5).std(ddof=1)",
    "d.tas.samebits.rolling(lon=9, center=True, min_periods=2).mean()",
    "d.tas.samebits.rolling(lat=3, lon=2, center={'lat': True}, min_periods=4).mean()",
    "d.tas.samebits.rolling(time=6, min_periods=2).argmin()",
    "d[['tas', 'storms']].samebits.weighted(WEIGHTS).mean('lat')",
    "d.tas.samebits.weighted(WEIGHTS[1:]).mean()",
    "d.tas.samebits.weighted(d.time.dt.days_in_month).mean('time', skipna=False)",
    "d.tas.samebits.weighted(WEIGHTS > 0.6).mean('lat', keep_attrs=False)",
    "d.sst.samebits.weighted(np.sign(d.lat)).mean('lat')",
    "d.rain.samebits.weighted(WEIGHTS).sum('lat')",
    "d.sst.samebits.dot(d.area[:, 1:], dim='lon')",
    "d.assign(name=('lat', list('abcd'))).samebits.coarsen(time=2).count()",
    "d.samebits.coarsen(lat=2).max()",
    "d.tas[0, 1, 2].samebits.sum()",
    "d.sst[0, 0, 0].samebits.sum(min_count=2)",
    "d.rain.samebits.dot(d.storms)",
    "d.rain.samebits.dot(d.storms, ...)",
]
EVERY_METHOD = [*METHODS, *SPELLED_OTHERWISE]


@pytest.fixture(autouse=True)
def without_accelerators():
    """They differ from xarray, and from each other, in types and in empty slices."""
    with xr.set_options(use_flox=False, use_numbagg=False, use_bottleneck=False):
        yield


def run(call, dataset):
    return eval(call, {"d": dataset, "np": np, "xr": xr, **NAMES})


def assert_matches_xarray(call, dataset, result):
    theirs = SPELLED_OTHERWISE.get(call, call.replace(".samebits", ""))
    has_several_groupers = "=BinGrouper" in call or "'time.year', " in call
    if has_several_groupers:
        theirs = (theirs[:-1] + ", engine='numpy')").replace("(, ", "(")
    with xr.set_options(use_flox=has_several_groupers):
        wanted = run(theirs, dataset)
    xr.testing.assert_allclose(result, wanted, rtol=2e-5, atol=1e-5)
    assert describe(result) == describe(wanted)


def variables_of(result):
    if isinstance(result, xr.Dataset):
        return dict(result.variables)
    return {result.name: result.variable, **result.coords.variables}


def describe(result):
    variables = {name: (v.dims, v.dtype, v.attrs) for name, v in variables_of(result).items()}
    return type(result), result.attrs, list(getattr(result, "data_vars", [])), variables


def digest(result):
    """A file may give times another unit."""
    sha = hashlib.sha256()
    for name, variable in sorted(variables_of(result).items(), key=lambda item: str(item[0])):
        values = variable.values
        values = values.astype("M8[us]") if values.dtype.kind == "M" else values
        sha.update(repr((name, variable.dims, values.shape, values.dtype.kind)).encode())
        sha.update(
            repr(values.tolist()).encode() if values.dtype.kind in "OU" else values.tobytes()
        )
    return sha.hexdigest()


def refuse_to_compute(*args, **kwargs):
    raise AssertionError("computed")


@pytest.mark.parametrize("call", [*EVERY_METHOD, *ARGUMENTS])
def test_labels_and_values_are_those_of_xarray(call):
    assert_matches_xarray(call, DATA, run(call, DATA))


@pytest.mark.parametrize("call", ARGUMENTS)
def test_chunks_are_lazy_and_change_no_bit(call):
    chunked = DATA.chunk(time=25, lat=3, lon=4).assign(time_bnds=DATA.time_bnds)
    with dask.config.set(scheduler=refuse_to_compute):
        lazy = run(call, chunked)
    wanted = run(call, DATA)
    assert describe(lazy) == describe(wanted)
    assert digest(lazy.compute(scheduler="sync")) == digest(wanted)


@pytest.mark.parametrize("call", [call for call in ARGUMENTS if "d.samebits." in call])
def test_calendars_are_those_of_xarray(call):
    dataset = make_dataset("360_day")
    result = run(call, dataset)
    assert_matches_xarray(call, dataset, result)
    assert digest(run(call, dataset.chunk(time=25)).compute(scheduler="sync")) == digest(result)


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    DATA.to_netcdf(folder / "netcdf4", engine="netcdf4")
    DATA.to_zarr(folder / "zarr", consolidated=False)
    return folder


@pytest.fixture(scope="module")
def digests():
    with xr.set_options(use_numbagg=False):
        return [digest(run(call, DATA)) for call in EVERY_METHOD]


# Each two of a count of workers, a store and a chunking meet.
@pytest.mark.parametrize(
    ("workers", "engines"), [(1, ("netcdf4", "zarr", "netcdf4")), (3, ("zarr", "netcdf4", "zarr"))]
)
def test_each_method_has_one_digest(stores, digests, workers, engines):
    options = {"host": "127.0.0.1", "protocol": "tcp", "threads_per_worker": 1, "processes": False}
    options |= {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    chunkings = [{"time": 31}, {"lat": 3}, {"time": (9, 53), "lon": 4}]
    with (
        distributed.LocalCluster(n_workers=workers, **options) as cluster,
        distributed.Client(cluster),
    ):
        for engine, chunks in zip(engines, chunkings, strict=True):
            opening = {"consolidated": False} if engine == "zarr" else {}
            with xr.open_dataset(stores / engine, engine=engine, chunks=chunks, **opening) as data:
                results = dask.compute(*(run(call, data) for call in EVERY_METHOD))
            for call, result, wanted in zip(EVERY_METHOD, results, digests, strict=True):
                assert digest(result) == wanted, (call, engine, chunks)


def test_a_climatology_is_rounded_once():
    result = DATA.rain.samebits.groupby("time.month").mean()
    for month, group in DATA.rain.groupby("time.month"):
        exact = [float(sum(map(Fraction, row)) / len(row)) for row in group.values]
        assert result.sel(month=month).values.tolist() == exact
    totals = DATA.rain[0].samebits.rolling(time=7, center=True, min_periods=1).sum()
    row = DATA.rain.values[0]
    assert totals.values.tolist() == [
        math.fsum(row[max(i - 3, 0) : i + 4]) for i in range(row.size)
    ]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ("d.tas.samebits.median()", AttributeError, "median"),
        ("d.tas.samebits.groupby('time.month').quantile(0.5)", AttributeError, "quantile"),
        ("d.tas.samebits.mean(min_count=1)", TypeError, "no option 'min_count'"),
        ("d.tas.samebits.mean('depth')", ValueError, "depth"),
        ("(d.tas * 1j).samebits.mean()", TypeError, "complex"),
        ("d.tas.samebits.argmax('time')", ValueError, "All-NaN"),
        ("d.tas.chunk(time=30).samebits.argmax('time').compute()", ValueError, "All-NaN"),
        ("d.tas.samebits.groupby('time.month').argmax()", ValueError, "All-NaN"),
        ("d.samebits.argmax(...)", ValueError, "one dimension"),
        ("d.tas.samebits.groupby(BASINS).mean('lat')", NotImplementedError, "wanted all"),
        ("d.tas.samebits.groupby(BASINS).cumsum()", NotImplementedError, "one dimension"),
        ("d.tas.samebits.rolling(time=3).mean(skipna=False)", TypeError, "always skips"),
        ("d.tas.samebits.rolling(time=0)", ValueError, "window"),
        ("d.tas.samebits.coarsen(time=5).mean()", ValueError, "boundary"),
        ("d.tas.samebits.weighted(d.tas)", ValueError, "missing values"),
        ("d.tas.samebits.cov(d.sst, weights=WEIGHTS)", NotImplementedError, "weights"),
        ("d.tas.samebits.dot(d)", TypeError, "wanted a DataArray"),
    ],
)
def test_what_is_not_served_raises(call, error, words):
    with pytest.raises(error, match=words):
        run(call, DATA)


def test_numbers_of_other_packages_are_not_left_to_xarray():
    pandas, ml_dtypes = pytest.importorskip("pandas"), pytest.importorskip("ml_dtypes")
    for values in (np.ones(3, ml_dtypes.bfloat16), pandas.array([1.0, None], dtype="Float32")):
        array = xr.DataArray(values, dims="x", name="odd")
        for obj in (array, array.to_dataset()):
            with pytest.raises(TypeError, match=r"odd has type .*astype"):
                obj.samebits.mean()


def test_other_dimensions_keep_the_positions_in_no_group():
    result = DATA.tas.samebits.groupby_bins("lat", [-90, 0, 30]).mean("time")
    xr.testing.assert_identical(result, DATA.tas.samebits.mean("time"))


def test_a_covariance_follows_the_option_keep_attrs():
    call = "d.tas.samebits.cov(d.rain, 'time')"
    with xr.set_options(keep_attrs=False):
        assert_matches_xarray(call, DATA, run(call, DATA))


def test_blocks_of_times_get_their_options():
    means = DATA.samebits.coarsen(time=2).mean(skipna=False)
    xr.testing.assert_identical(means.time_bnds, DATA.coarsen(time=2).mean().time_bnds)
    spans = xr.Dataset({"span": ("time", np.array([1, "NaT", 2, 3], "m8[s]"))})
    sums = spans.samebits.coarsen(time=2).sum(skipna=True, min_count=2)
    assert sums.span.isnull().values.tolist() == [True, False]


def test_the_functions_are_the_methods():
    for name in samebits.xarray.__all__:
        result = getattr(samebits.xarray, name)(DATA.sst, DATA.rain, dim="time")
        xr.testing.assert_identical(result, getattr(DATA.sst.samebits, name)(DATA.rain, "time"))
