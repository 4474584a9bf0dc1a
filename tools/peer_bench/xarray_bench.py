"""Times the accessor `.samebits` beside xarray with flox, numbagg or Bottleneck."""

import argparse
import os
from contextlib import nullcontext
from importlib.metadata import version

from recording import Recording, add_json_option, command_of
from results import program_cell
from timing import limit_threads
from xarray_calls import CALLS, DASK, MEMORY

PLACES = {MEMORY: "in memory", DASK: "on Dask"}
PACKAGES = ("xarray", "flox", "numbagg", "Bottleneck", "dask")


def parse_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("peer_bench xarray", description=__doc__)
    add, cores = parser.add_argument, len(os.sched_getaffinity(0))
    add("--call", choices=list(CALLS), nargs="+", default=list(CALLS))
    add("--place", choices=list(PLACES), nargs="+", default=list(PLACES))
    add("--mib", type=int, default=1024, help="the least size of the cube")
    add("--years", type=int, default=20, help="its length, and its number of chunks")
    add("--threads", type=int, default=cores, help="for every side (default: all cores)")
    add_json_option(parser)
    options = parser.parse_args(arguments)
    if min(options.mib, options.years, options.threads) < 1 or options.threads > cores:
        parser.error(f"--mib and --years must be at least 1, and --threads from 1 to {cores}")
    return options


def main(arguments: list[str]) -> int:
    options = parse_options(arguments)
    versions = {name: version(name) for name in PACKAGES}
    command = command_of("xarray", arguments)
    recording = Recording(options.json, command, "cpu", options.threads, versions)
    limit_threads(options.threads)
    from xarray_cells import CubeBench, local_cluster

    shape = f"{options.mib} MiB of {options.years} years"
    # Memory comes first, since starting a cluster changes this process's environment.
    for place in (place for place in PLACES if place in options.place):
        with local_cluster(options.threads) if place == DASK else nullcontext():
            bench = CubeBench(place, options.mib, options.years)
            for name in options.call:
                cell = program_cell("xarray", name, shape, column=PLACES[place])
                cell |= {"goal": CALLS[name].goal, "goal_label": "beside the best peer"}
                recording.keep(cell | bench.measure(CALLS[name]))
            del bench
    return recording.finish()
