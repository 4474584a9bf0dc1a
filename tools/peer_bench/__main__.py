"""Times samebits beside NumPy, PyTorch, JAX, CuPy, CUB and others, and checks its answers.

  peer_bench [OPTION...]        time the ops
  peer_bench against BUILD [OPTION...]
                                time this build beside another, and compare their bits
  peer_bench report FILE...     print the goals of some runs, and rewrite docs/performance.md
  peer_bench compile ARCH       build the native parts ahead, say for ARCH 90
  peer_bench states [OPTION...] time states and ranks
  peer_bench strict [OPTION...] time a Llama under strict(), beside plain PyTorch
  peer_bench onnx [OPTION...]   time MiniLM after a strict rewrite, beside the plain ONNX Runtime
  peer_bench files [OPTION...]  time `samebits run` on a file, and on one ten times as large
  peer_bench xarray [OPTION...] time the accessor `.samebits`, in memory and on Dask
  peer_bench float64 FILE...    count the float64 instructions in a cubin's 16-bit loops

Each benchmark writes a JSON file for `report`, and ends with its goals and whether they are met.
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
from typing import TYPE_CHECKING

sys.path.append(str(Path(__file__).resolve().parents[1]))  # for ctypes_abi
import everyday_cells
import files
import float64_count
import goals
import matrix
import native
import onnx_minilm
import page
import product_cells
import results
import slicing_cells
import states
import strict_llama
import timing
import xarray_bench
from recording import ROOT, Recording, add_json_option, command_of, machine_name

if TYPE_CHECKING:
    from measure import Bench
    from slicings import SlicingBench

FILTERS = ("part", "op", "dtype", "shape", "data", "kind")
PEER_NAMES = ["numpy", "pytorch", "jax", "bottleneck", "pandas", "numbagg", "cupy", "cub"]
LAYERS = ROOT / "build" / "smollm2_layers.npz"
CPU_DIVISOR = 8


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
    add("--op", type=lambda text: text.split(","), help="this and the next six take a,b,c")
    shapes = [shape.name for shape in matrix.ALL_SHAPES]
    data = [*matrix.HARD_DATA, *matrix.OPS_BY_DATA, *product_cells.DATA, *slicing_cells.DATA]
    data += everyday_cells.DATA
    for name, known in {
        "dtype": [*matrix.FLOATS, *matrix.INTEGERS, "int64", "uint8", "bool"],
        "shape": shapes
        + product_cells.SHAPE_NAMES
        + slicing_cells.SHAPE_NAMES
        + everyday_cells.SHAPE_NAMES,
        "part": list(matrix.PARTS),
        "data": list(dict.fromkeys(data)),
        "kind": list(everyday_cells.KINDS),
        "peer": PEER_NAMES,
    }.items():
        add(f"--{name}", type=names_among(known), help=", ".join(known).replace("%", "%%"))
    add(
        "--layers",
        type=Path,
        help="a model's layers, for products on real data (default: in build/)",
    )
    add("--tune-peers", action="store_true", help="let JAX and CuPy compile for longer (GPU)")
    add("--shrink", type=positive, default=1, help="divide the large shapes by this")
    add("--sample-ms", type=positive, default=5, help="how long one sample repeats a call")
    add("--shard", type=positive, nargs=2, metavar=("I", "N"), help="only the Ith of N portions")
    add_json_option(parser)
    options = parser.parse_args(arguments)
    cores = len(os.sched_getaffinity(0))
    options.threads = options.threads or cores
    if options.threads > cores:
        parser.error(f"--threads is more than the {cores} usable cores")
    if options.shard and options.shard[0] > options.shard[1]:
        parser.error("--shard I N needs an I of at most N")
    if options.layers and not options.layers.is_file():
        parser.error(f"--layers {options.layers} is no file")
    return options


def configure_frameworks(device: str, threads: int) -> None:
    """Must come before they are imported. JAX heeds only the affinity."""
    timing.limit_threads(threads)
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


def passes_filters(options: argparse.Namespace, *values: str, kind: str = "") -> bool:
    pairs = zip((*values, kind), (getattr(options, name) for name in FILTERS), strict=True)
    return all(not among or value in among for value, among in pairs)


def shard_of(options: argparse.Namespace) -> slice:
    portion, portions = options.shard or (1, 1)
    return slice(portion - 1, None, portions)


def select_products(options: argparse.Namespace) -> list[product_cells.ProductCell]:
    cells = [
        cell
        for cell in product_cells.product_cells(options.device)
        if passes_filters(options, "products", "matmul", cell.dtype, cell.shape.name, cell.data)
    ]
    if any(cell.data == "real" for cell in cells) and not (options.layers or LAYERS).is_file():
        print(f"Leaving out real data: `tools/dev real-data` makes {LAYERS}", file=sys.stderr)
        cells = [cell for cell in cells if cell.data != "real"]
    return cells[shard_of(options)]


def select_slicings(options: argparse.Namespace) -> list[slicing_cells.SlicingCell]:
    cells = [
        cell
        for cell in slicing_cells.slicing_cells(options.device)
        if passes_filters(options, "slicings", cell.op, cell.dtype, cell.shape.name, cell.data)
    ]
    return cells[shard_of(options)]


def select_cells(options: argparse.Namespace) -> list[matrix.Cell]:
    from frameworks import samebits

    if unknown := set(options.op or ()) - set(samebits.ops()):
        raise ValueError(f"samebits has no op called {min(unknown)}")
    machine_name(options.device)  # which refuses a GPU that is not there
    forms = {op: form for op in samebits.ops() if (form := matrix.form_of(samebits.describe(op)))}

    def is_wanted(cell: matrix.Cell) -> bool:
        # Beside the peers each op has its usual data, which is its normal case.
        data = "normal" if cell.part in ("peers", "calls") else cell.data
        if cell.on_cupy and "cupy" not in (options.peer or PEER_NAMES):
            return False
        values = (cell.part, cell.op, cell.dtype, cell.shape.name, data)
        return passes_filters(options, *values, kind=cell.kind)

    everyday = everyday_cells.everyday_cells(forms, options.device, options.shrink)
    # These come last, since each forks the process, which slows its next writes to memory.
    memory = matrix.memory_cells(divisor_for(options)) if options.device == "cpu" else ()
    cells = filter(is_wanted, (*matrix.all_cells(forms, divisor_for(options)), *everyday, *memory))
    by_input = [list(g) for _, g in itertools.groupby(cells, lambda c: (c.dtype, c.shape, c.data))]
    return [cell for group in by_input[shard_of(options)] for cell in group]


def prepare_bench(options: argparse.Namespace, cells: list[matrix.Cell], start: float) -> "Bench":
    from measure import Bench, compile_ahead

    peer_names = options.peer or PEER_NAMES
    if all(cell.part in matrix.LAYER_PARTS for cell in cells):  # CUB has none, and takes nvcc.
        peer_names = [name for name in peer_names if name != "cub"]
    if not any(cell.part in matrix.PARTS_WITH_ALL_PEERS for cell in cells):
        peer_names = [matrix.TINY_CALL_PEER[options.device].lower()]
    if options.device == "cuda" and not options.tune_peers:
        shorten_gpu_compilation(peer_names)
    divisor, sample_seconds = divisor_for(options), options.sample_ms / 1000
    bench = Bench(options.device, options.threads, divisor, peer_names, sample_seconds)
    for peer in bench.peers:
        compile_ahead(peer, cells)
        print(f"{peer.name} is ready after {time.monotonic() - start:.0f} s", flush=True)
    return bench


def prepare_slicings(
    options: argparse.Namespace, cells: list[slicing_cells.SlicingCell]
) -> "SlicingBench":
    from slicings import SlicingBench

    if options.device == "cuda" and not options.tune_peers:
        shorten_gpu_compilation([])
    peer_names, sample_seconds = options.peer or PEER_NAMES, options.sample_ms / 1000
    bench = SlicingBench(
        options.device, options.threads, divisor_for(options), peer_names, sample_seconds
    )
    bench.compile_ahead(cells)
    return bench


def measure(arguments: list[str]) -> int:
    start = time.monotonic()
    options = parse_options(arguments)
    configure_frameworks(options.device, options.threads)
    from frameworks import samebits
    from peers import PyTorch
    from products import ProductBench

    cells, products = select_cells(options), select_products(options)
    slicings = select_slicings(options)
    if not cells and not products and not slicings:
        raise ValueError("the filters leave no cell")
    bench = prepare_bench(options, cells, start) if cells else None
    slicer = prepare_slicings(options, slicings) if slicings else None
    peers = bench.peers if bench else [PyTorch(options.device)] if products else []
    versions = {"samebits": samebits.__version__} | {peer.name: peer.version for peer in peers}
    if slicer:
        versions |= {peer.name: peer.version for peer in slicer.peers if peer.version}
    command = command_of("", arguments)
    recording = Recording(options.json, command, options.device, options.threads, versions)
    recording.run["library_bytes"] = Path(samebits.library_path()).stat().st_size
    count = len(cells) + len(products) + len(slicings)
    print(f"{recording.run['machine']}: {count} cells; started in {time.monotonic() - start:.0f} s")
    if bench:
        for cell in cells:
            recording.keep(bench.measure(cell))
    layers, sample_seconds = options.layers or LAYERS, options.sample_ms / 1000
    multiplier = ProductBench(
        options.device, options.threads, options.shrink, layers, sample_seconds
    )
    for product in products:
        recording.keep(multiplier.measure(product))
    if slicer:
        for slicing in slicings:
            recording.keep(slicer.measure(slicing))
    print(f"Measured in {time.monotonic() - start:.0f} s")
    return recording.finish()


def against(build: Path, arguments: list[str]) -> int:
    options = parse_options(arguments)
    options.part = options.part or list(matrix.PARTS_WITH_ALL_PEERS)
    configure_frameworks(options.device, options.threads)
    from other_build import compare_builds

    if not (cells := [c for c in select_cells(options) if not c.is_partial and not c.on_cupy]):
        raise ValueError("the filters leave no cell")
    return compare_builds(build, cells, divisor_for(options), options)


def report(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("peer_bench report")
    parser.add_argument("files", type=Path, nargs="+", help="a later file's cell wins")
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "performance.md")
    parser.add_argument("--goals-only", action="store_true", help="leave the page as it is")
    options = parser.parse_args(arguments)
    runs = results.merge_runs([results.read_run(path) for path in options.files])
    goals.print_goals(runs)
    if not options.goals_only:
        page.rewrite_page(options.page, runs)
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
            case ["files", *rest]:
                return files.main(rest)
            case ["xarray", *rest]:
                return xarray_bench.main(rest)
            case ["float64", *rest]:
                return float64_count.main(rest)
            case ["strict", *rest]:
                return strict_llama.main(rest)
            case ["onnx", *rest]:
                return onnx_minilm.main(rest)
            case ["compile", architecture]:
                print(
                    native.build_cpu(),
                    native.build_repeat(),
                    native.build_written_memory(),
                    *(native.build_cuda(part, architecture) for part in native.CUDA_PARTS),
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
