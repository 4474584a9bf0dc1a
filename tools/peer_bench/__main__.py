"""Times samebits beside NumPy, PyTorch, JAX, Bottleneck, CuPy and CUB, and checks its answers.

  peer_bench [OPTION...]        measure, and write a JSON file
  peer_bench against BUILD [OPTION...]
                                time this build beside another, and compare their bits
  peer_bench report FILE...     rewrite docs/performance.md from such files
  peer_bench compile ARCH       build the native parts ahead, say for ARCH 90
  peer_bench states [OPTION...] time states and ranks, and rewrite docs/distributed.md

Native parts are kept in $PEER_BENCH_CACHE, or else in build/peer_bench.
"""

import argparse
import itertools
import os
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))  # for ctypes_abi
import goals
import matrix
import native
import page
import results
import states

ROOT = Path(__file__).resolve().parents[2]
FILTERS = ("part", "op", "dtype", "shape", "data")
PEER_NAMES = ["numpy", "pytorch", "jax", "bottleneck", "cupy", "cub"]
CPU_DIVISOR = 8
SAMPLE_MS = 5


def names_among(known: list[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(known):
            raise argparse.ArgumentTypeError(f"{min(unknown)} is none of {', '.join(known)}")
        return text.split(",")

    return names


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "peer_bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--device", choices=("cpu", "cuda"), default="cpu")
    add("--threads", type=positive, help="for every side on the CPU (default: all cores)")
    add("--op", type=lambda text: text.split(","), help="this and the next five take a,b,c")
    for name, known in {
        "dtype": [*matrix.FLOATS, *matrix.INTEGERS],
        "shape": [shape.name for shape in matrix.ALL_SHAPES],
        "part": list(matrix.PARTS),
        "data": [*matrix.FUNCTION_DATA, *matrix.OPS_BY_DATA],
        "peer": PEER_NAMES,
    }.items():
        add(f"--{name}", type=names_among(known), help=", ".join(known).replace("%", "%%"))
    add("--tune-peers", action="store_true", help="let JAX and CuPy compile for longer (GPU)")
    add("--shrink", type=positive, default=1, help="divide the large shapes by this")
    add("--sample-ms", type=positive, default=SAMPLE_MS, help="how long one sample repeats a call")
    add("--shard", type=positive, nargs=2, metavar=("I", "N"), help="only the Ith of N portions")
    add("--json", type=Path, default=ROOT / "build" / "peer_bench.json", help="where results go")
    options = parser.parse_args(arguments)
    cores = len(os.sched_getaffinity(0))
    options.threads = options.threads or cores
    if options.threads > cores:
        parser.error(f"--threads is more than the {cores} usable cores")
    return options


def configure_frameworks(device: str, threads: int) -> None:
    """Must come before they are imported. JAX heeds only the affinity."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    for library in ("SAMEBITS", "OMP_NUM", "MKL_NUM", "OPENBLAS_NUM"):
        os.environ[f"{library}_THREADS"] = str(threads)
    os.environ["JAX_PLATFORMS"] = device
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    sys.path.append(str(ROOT / "build" / "python"))


def shorten_gpu_compilation(peer_names: list[str]) -> None:
    """Turns off XLA's autotuner and CuPy's run-time CUB kernels. CuPy keeps its prebuilt ones."""
    os.environ["XLA_FLAGS"] = f"--xla_gpu_autotune_level=0 {os.environ.get('XLA_FLAGS', '')}"
    if "cupy" in peer_names:
        import_module("cupy._core._accelerator").set_reduction_accelerators([])


def divisor_for(options: argparse.Namespace) -> int:
    return int(options.shrink) * (CPU_DIVISOR if options.device == "cpu" else 1)


def select_cells(options: argparse.Namespace) -> list[matrix.Cell]:
    from frameworks import samebits, torch

    if unknown := set(options.op or ()) - set(samebits.ops()):
        raise ValueError(f"samebits has no op called {min(unknown)}")
    if options.device == "cuda" and not torch.cuda.is_available():
        raise ValueError("PyTorch finds no GPU")
    forms = {op: form for op in samebits.ops() if (form := matrix.form_of(samebits.describe(op)))}

    def is_wanted(cell: matrix.Cell) -> bool:
        # Beside the peers each op has its usual data, which is its normal case.
        data = "normal" if cell.part in ("peers", "calls") else cell.data
        values = (cell.part, cell.op, cell.dtype, cell.shape.name, data)
        filters = (getattr(options, name) for name in FILTERS)
        return all(
            not among or value in among for value, among in zip(values, filters, strict=True)
        )

    cells = filter(is_wanted, matrix.all_cells(forms, divisor_for(options)))
    by_input = [list(g) for _, g in itertools.groupby(cells, lambda c: (c.dtype, c.shape, c.data))]
    portion, portions = options.shard or (1, 1)
    if not (groups := by_input[portion - 1 :: portions]):
        raise ValueError("the filters leave no cell")
    return [cell for group in groups for cell in group]


def command_for(options: argparse.Namespace) -> str:
    """What repeats the measurement, all shards of it."""
    words = ["--device cuda" if options.device == "cuda" else f"--threads {options.threads}"]
    for name in (*FILTERS, "peer"):
        if among := getattr(options, name):
            words.append(f"--{name} {','.join(among)}")
    if options.tune_peers:
        words.append("--tune-peers")
    if options.sample_ms != SAMPLE_MS:
        words.append(f"--sample-ms {options.sample_ms}")
    if options.shrink > 1:
        words.append(f"--shrink {options.shrink}")
    return " ".join(["tools/dev bench", *words])


def measure(arguments: list[str]) -> int:
    start = time.monotonic()
    options = parse_options(arguments)
    configure_frameworks(options.device, options.threads)
    from measure import Bench, compile_ahead

    cells, divisor = select_cells(options), divisor_for(options)
    peer_names = options.peer or PEER_NAMES
    if cells[0].part not in matrix.PARTS_WITH_ALL_PEERS:
        peer_names = [matrix.TINY_CALL_PEER[options.device].lower()]
    if options.device == "cuda" and not options.tune_peers:
        shorten_gpu_compilation(peer_names)
    bench = Bench(options.device, options.threads, divisor, peer_names, options.sample_ms / 1000)
    run: results.Record = bench.machine() | {"command": command_for(options), "cells": []}
    print(f"{run['title']}: {len(cells)} cells; started in {time.monotonic() - start:.0f} s")
    for peer in bench.peers:
        compile_ahead(peer, cells)
        print(f"{peer.name} is ready after {time.monotonic() - start:.0f} s", flush=True)
    for cell in cells:
        run["cells"].append(bench.measure(cell))
        results.write_run(options.json, run)
        print(results.progress_line(run["cells"][-1]), flush=True)
    print(*results.summary(run), *goals.goal_lines(run), sep="\n")
    print(f"Wrote {options.json} after {time.monotonic() - start:.0f} s")
    if wrong := [results.cell_name(cell) for cell in run["cells"] if not cell["right"]]:
        print("Wrong answers:", *wrong, file=sys.stderr)
    return 1 if wrong else 0


def against(build: Path, arguments: list[str]) -> int:
    options = parse_options(arguments)
    options.part = options.part or list(matrix.PARTS_WITH_ALL_PEERS)
    configure_frameworks(options.device, options.threads)
    from other_build import compare_builds

    return compare_builds(build, select_cells(options), divisor_for(options), options)


def report(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("peer_bench report")
    parser.add_argument("files", type=Path, nargs="+", help="a later file's cell wins")
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "performance.md")
    parser.add_argument(
        "--drop-others", action="store_true", help="remove other machines' sections"
    )
    options = parser.parse_args(arguments)
    runs = results.merge_runs(options.files)
    page.rewrite_page(options.page, runs, keep_others=not options.drop_others)
    for run in runs:
        print(run["title"], *results.summary(run), *goals.goal_lines(run), sep="\n  ")
    return 0


def main(arguments: list[str]) -> int:
    try:
        match arguments:
            case ["report", *rest]:
                return report(rest)
            case ["against", build, *rest] if not build.startswith("-"):
                return against(Path(build), rest)
            case ["states", *rest]:
                return states.main(rest)
            case ["compile", architecture]:
                print(
                    native.build_cpu(),
                    native.build_repeat(),
                    native.build_cuda(architecture),
                    sep="\n",
                )
                return 0
            case _:
                return measure(arguments)
    except (ValueError, OSError) as error:
        print(f"peer_bench: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
