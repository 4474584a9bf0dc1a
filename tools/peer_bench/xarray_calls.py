"""The calls that `peer_bench xarray` times, and the peers of each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

MEMORY, DASK = "memory", "dask"
SPACE = ("lat", "lon")
COARSENING = 4


@dataclass(frozen=True)
class Peer:
    """xarray with one of its accelerators, or with none."""

    name: str
    accelerator: str = ""
    keywords: dict[str, str] = field(default_factory=dict)

    @property
    def options(self) -> dict[str, bool]:
        return {f"use_{n}": n == self.accelerator for n in ("flox", "numbagg", "bottleneck")}


PLAIN = Peer("xarray")
NUMBAGG = Peer("numbagg", "numbagg")
BOTTLENECK = Peer("Bottleneck", "bottleneck")
FLOX = (Peer("flox", "flox"), Peer("flox's own engine", "flox", {"engine": "flox"}))
# On Dask, xarray leaves a plain reduction to Dask and gives numbagg no windows, and without flox
# each group has its own tasks.
REDUCING = {MEMORY: (NUMBAGG, BOTTLENECK, PLAIN), DASK: (PLAIN,)}
GROUPING = {MEMORY: (*FLOX, NUMBAGG, BOTTLENECK, PLAIN), DASK: FLOX}
ROLLING = {MEMORY: (NUMBAGG, BOTTLENECK), DASK: (BOTTLENECK,)}
UNACCELERATED = {MEMORY: (PLAIN,), DASK: (PLAIN,)}


@dataclass(frozen=True)
class Call:
    # Takes the cube or its accessor, the Dataset of all inputs, and a peer's keywords.
    run: Callable[..., Any]
    op: str  # the one whose states it may hold
    peers: Mapping[str, tuple[Peer, ...]]
    along_time: bool = True  # or else across the map
    scans: bool = False  # it has a result for each element, but holds the states of one map
    cube: str = "gappy"
    goal: float = 1.5  # the most time, over the best peer's
    by_xarray: Callable[..., Any] | None = None  # where xarray has no such method


def xarray_function(name: str) -> Callable[..., Any]:
    def run(x: Any, inputs: Any) -> Any:
        import xarray

        return getattr(xarray, name)(x, inputs.full, "time")

    return run


CALLS = {
    "mean-time": Call(lambda x, _: x.mean("time"), "nanmean", REDUCING),
    "std-time": Call(lambda x, _: x.std("time"), "nanstd", REDUCING),
    "max-time": Call(lambda x, _: x.max("time"), "nanmax", REDUCING),
    "sum-space": Call(lambda x, _: x.sum(SPACE), "nansum", UNACCELERATED, along_time=False),
    "cumsum": Call(lambda x, _: x.cumsum("time"), "nansum", UNACCELERATED, scans=True),
    "month": Call(lambda x, _, **k: x.groupby("time.month").mean(**k), "nanmean", GROUPING),
    "dayofyear": Call(lambda x, _, **k: x.groupby("time.dayofyear").mean(**k), "nanmean", GROUPING),
    "resample": Call(lambda x, _, **k: x.resample(time="MS").mean(**k), "nanmean", GROUPING),
    "coarsen": Call(
        lambda x, _: x.coarsen(lat=COARSENING, lon=COARSENING).mean(),
        "nanmean",
        REDUCING,
        along_time=False,
    ),
    "rolling-mean": Call(
        lambda x, _: x.rolling(time=31, center=True, min_periods=15).mean(),
        "nanmean",
        ROLLING,
        scans=True,
    ),
    "rolling-std": Call(
        # xarray gives numbagg no other ddof.
        lambda x, _: x.rolling(time=31, center=True, min_periods=15).std(ddof=1),
        "nanstd",
        ROLLING,
        scans=True,
        goal=2.5,
    ),
    "weighted": Call(
        lambda x, inputs: x.weighted(inputs.area).mean(SPACE),
        "average",
        UNACCELERATED,
        along_time=False,
    ),
    "dot": Call(
        lambda x, inputs: x.dot(inputs.series, "time"), "vecdot", UNACCELERATED, cube="full"
    ),
    "cov": Call(
        lambda x, inputs: x.cov(inputs.full, "time"),
        "covariance",
        REDUCING,
        by_xarray=xarray_function("cov"),
    ),
    "corr": Call(
        lambda x, inputs: x.corr(inputs.full, "time"),
        "correlation",
        REDUCING,
        by_xarray=xarray_function("corr"),
    ),
}
