"""Measures one call of the accessor on a cube. Import it once the threads are limited."""

import ctypes
import functools
import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from timing import thread_limits
from xarray_calls import COARSENING, DASK, PLAIN, SPACE, Call, Peer

arrays: Any = import_module("dask.array")
dask: Any = import_module("dask")
distributed: Any = import_module("distributed")
np: Any = import_module("numpy")
samebits: Any = import_module("samebits")
xr: Any = import_module("xarray")
import_module("samebits.xarray")

NAN_SHARE = 0.02
TRIAL_SHARE = 1 / 16
CLOSE_PEER = 1.25  # the runner-up of the trial is timed too, if it is within this of the winner
MOST_RUNS, ENOUGH_SECONDS = 5, 0.5
# As shares of the largest result. The peers round at every step, in float32.
OUR_TOLERANCE, PEER_TOLERANCE = 2**-22, 1e-2


def year_of_maps(shape: tuple[int, ...], year: int, has_gaps: bool) -> Any:
    random = np.random.default_rng([year, has_gaps])
    maps = random.standard_normal(shape, np.float32)
    maps *= 10
    maps += 15
    if has_gaps:
        maps.reshape(-1)[random.integers(maps.size, size=round(maps.size * NAN_SHARE))] = np.nan
    return maps


def lazy_inputs(mib: float, years: int) -> Any:
    """A Dataset whose two cubes each have at least that size, and a chunk for each year."""
    days = xr.date_range("2000", str(2000 + years), inclusive="left")
    side = COARSENING * max(1, math.ceil(math.sqrt(mib * 2**20 / 4 / len(days)) / COARSENING))

    def cube(has_gaps: bool) -> tuple[tuple[str, ...], Any]:
        chunks = []
        for year, length in enumerate(np.bincount(days.year - 2000).tolist()):
            shape = (length, side, side)
            maps = dask.delayed(year_of_maps)(shape, year, has_gaps)
            chunks.append(arrays.from_delayed(maps, shape, np.float32))
        return ("time", "lat", "lon"), arrays.concatenate(chunks)

    lat, lon = np.linspace(-89, 89, side), np.linspace(0, 360, side, endpoint=False)
    variables = {
        "gappy": cube(has_gaps=True),
        "full": cube(has_gaps=False),
        "area": ("lat", np.cos(np.deg2rad(lat)).astype(np.float32)),
        "series": ("time", np.random.default_rng(0).standard_normal(len(days), np.float32)),
    }
    return xr.Dataset(variables, {"time": days, "lat": lat, "lon": lon})


@contextmanager
def local_cluster(workers: int) -> Iterator[None]:
    """Processes of one thread each, which listen only on the loopback and never spill."""
    with (
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            dashboard_address=None,
            memory_limit=0,
            env=thread_limits(1),
        ) as cluster,
        distributed.Client(cluster),
    ):
        yield


def result_of(call: Call, peer: Peer | None, inputs: Any) -> Any:
    """Ours, if there is no peer. It is lazy if the inputs are."""
    if peer is None:
        return call.run(inputs[call.cube].samebits, inputs)
    with xr.set_options(**peer.options):
        return (call.by_xarray or call.run)(inputs[call.cube], inputs, **peer.keywords)


def finished(value: Any) -> Any:
    """A lazy value is computed, and stays on the workers."""
    if dask.is_dask_collection(value):
        value = value.persist()
        distributed.wait(value)
    return value


def time_once(call: Call, peer: Peer | None, inputs: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = finished(result_of(call, peer, inputs))
    return time.perf_counter() - start, result


def sample_of(call: Call, value: Any) -> Any:
    """Four points of the map or four days, which the call treats each on its own."""
    if call.along_time:
        return value.isel(
            {name: slice(None, None, value.sizes[name] - 1) for name in SPACE}
        ).compute()
    return value.isel(time=slice(None, None, value.sizes["time"] // 3 - 1)).compute()


def wanted_sample(call: Call, inputs: Any) -> Any:
    return result_of(call, PLAIN, sample_of(call, inputs).astype(np.float64))


def agrees(got: Any, wanted: Any, tolerance: float) -> bool:
    if dict(got.sizes) != dict(wanted.sizes):
        return False
    slack = tolerance * float(abs(wanted).max())
    return bool(np.allclose(got.transpose(*wanted.dims), wanted, 0, slack, equal_nan=True))


def resident_bytes(field: str) -> int:
    found = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[0]) * 1024


def peak_task_bytes(result: Any) -> int:
    """The most that one task holds: its inputs, and all that it allocates, with its result."""
    sizeof = import_module("dask.sizeof").sizeof
    libc = ctypes.CDLL(None)
    peak = held_elsewhere = 0

    def before(key: Any, _: Any, state: Any) -> None:
        nonlocal held_elsewhere
        inputs = sum(sizeof(state["cache"][each]) for each in state["dependencies"][key])
        libc.malloc_trim(0)  # or the task could reuse freed pages unseen
        Path("/proc/self/clear_refs").write_text("5")  # starts VmHWM anew
        held_elsewhere = resident_bytes("VmRSS") - inputs

    def after(*_: Any) -> None:
        nonlocal peak
        peak = max(peak, resident_bytes("VmHWM") - held_elsewhere)

    with import_module("dask.callbacks").Callback(pretask=before, posttask=after):
        result.persist(scheduler="synchronous")
    return peak


def state_bytes(call: Call, result: Any) -> int:
    """Of one chunk of the result."""
    x = np.zeros(1, np.float32)
    operands = (x, x) if len(samebits.describe(call.op)["inputs"]) == 2 else x
    extents = dict(zip(result.dims, result.data.chunksize, strict=True))
    if call.scans:
        del extents["time"]
    return int(math.prod(extents.values()) * samebits.partial(call.op, operands).tensor.nbytes)


def read_in_chunks(cube: Any, lengths: tuple[int, ...]) -> Any:
    """Tasks copy its chunks, as if from a file, so they count even when Dask fuses those tasks."""
    chunks = [
        arrays.from_delayed(
            dask.delayed(functools.partial(np.copy, part))(), part.shape, part.dtype
        )
        for part in np.split(cube.data, np.cumsum(lengths)[:-1])
    ]
    return cube.copy(deep=False, data=arrays.concatenate(chunks))


class CubeBench:
    """Holds the inputs in one place, at full size and at two smaller ones for choosing peers."""

    def __init__(self, place: str, mib: int, years: int) -> None:
        self.place = place
        lazy = [lazy_inputs(size, years) for size in (0, mib * TRIAL_SHARE, mib)]
        self.tiny, self.trial, self.inputs = (
            finished(each) if place == DASK else each.compute() for each in lazy
        )
        self.lengths = lazy[-1].chunksizes["time"]
        self.local = None if place == DASK else self.inputs

    def likely_best(self, call: Call) -> list[Peer]:
        """Leaves every peer compiled. The time on the tiny cube does not grow with the size."""
        peers = call.peers[self.place]
        for peer in peers:
            time_once(call, peer, self.tiny)
        if len(peers) == 1:
            return list(peers)
        growth = self.inputs.gappy.size / self.trial.gappy.size
        estimates = {}
        for peer in peers:
            fixed, trial = (time_once(call, peer, each)[0] for each in (self.tiny, self.trial))
            estimates[peer.name] = trial + max(trial - fixed, 0) * (growth - 1)
        ranked = sorted(peers, key=lambda peer: estimates[peer.name])
        return [p for p in ranked[:2] if estimates[p.name] <= CLOSE_PEER * min(estimates.values())]

    def time_side(self, call: Call, peer: Peer | None, wanted: Any) -> dict[str, Any]:
        times: list[float] = []
        while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
            result = None  # or Dask would find it already computed
            self.wait_for_release()
            tasks_before = self.tasks_run()
            seconds, result = time_once(call, peer, self.inputs)
            times.append(seconds)
        tasks = self.tasks_run() - tasks_before
        tolerance = PEER_TOLERANCE if peer else OUR_TOLERANCE
        return {
            "seconds": min(times),
            "tasks": tasks,
            "right": agrees(sample_of(call, result), wanted, tolerance),
        }

    def tasks_run(self) -> int:
        return distributed.get_client().cluster.scheduler.n_tasks if self.place == DASK else 0

    def wait_for_release(self) -> None:
        """Until the cluster holds only the inputs."""
        if self.place != DASK:
            return
        scheduler = distributed.get_client().cluster.scheduler
        inputs = (self.tiny, self.trial, self.inputs)
        count = sum(len(distributed.futures_of(each)) for each in inputs)
        deadline = time.monotonic() + 10
        while sum(task.state == "memory" for task in list(scheduler.tasks.values())) > count:
            if time.monotonic() > deadline:
                raise ValueError("the cluster keeps the results of an earlier run")
            time.sleep(0.005)

    def memory_in_chunks(self, call: Call) -> dict[str, float]:
        if self.local is None:
            self.local = self.inputs.compute()
        cubes = {name: read_in_chunks(self.local[name], self.lengths) for name in ("gappy", "full")}
        result = result_of(call, None, self.local.assign(cubes))
        chunk = 4 * math.prod(cubes["gappy"].data.chunksize)
        return {
            "peak_chunks": peak_task_bytes(result) / chunk,
            "state_chunks": state_bytes(call, result) / chunk,
        }

    def measure(self, call: Call) -> dict[str, Any]:
        wanted = wanted_sample(call, self.inputs)
        peers = self.likely_best(call)
        time_once(call, None, self.tiny)
        cell = self.time_side(call, None, wanted)
        cell["peers"] = {}
        for peer in peers:
            side = self.time_side(call, peer, wanted)
            cell["peers"][peer.name + ("" if side["right"] else ", over 1% off")] = side
        return cell | (self.memory_in_chunks(call) if self.place == DASK else {})
