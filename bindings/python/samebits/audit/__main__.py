"""Tries the ops of other runtimes on NaN, zeros, ties and numbers that are hard to round, and says
where their results differ from those of samebits, or contradict each other."""

import argparse
import contextlib
import itertools
import os
import platform
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import samebits

from .. import _dtypes
from . import _report, _report_html, _targets
from . import _report_summary as summary
from . import _report_terminal as terminal
from ._report import Report, Run
from ._report_runner import Request, audit_target

FAULT, REFUSED, INCOMPLETE = 1, 2, 3
STDOUT, STDOUT_DESCRIPTOR = Path("/dev/stdout"), 1

EPILOG = """\
exit status:
  0  no fault, or none that the baseline lacks
  1  a fault: a target contradicts itself
  2  a bad argument, or a file that cannot be read or written
  3  no fault, but a target crashed or hung, a target of the baseline is missing,
     or nothing could be audited

example:
  python -m samebits.audit numpy torch --op max,sum --dtype float32 --html audit.html
"""


def _one_of(what: str, known: Sequence[str]) -> Callable[[str], str]:
    def parse(name: str) -> str:
        if name not in known:
            raise argparse.ArgumentTypeError(f"unknown {what} {name!r}; wanted {', '.join(known)}")
        return name

    return parse


def _list_of(what: str, known: Sequence[str]) -> Callable[[str], list[str]]:
    return lambda text: [_one_of(what, known)(name.strip()) for name in text.split(",")]


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 10**6:
        raise argparse.ArgumentTypeError(f"got {text!r}; wanted a whole number from 1 to 1000000")
    return int(text)


def _output(text: str) -> Path:
    """Refuses now what would otherwise fail after the whole audit."""
    path = Path(text)
    try:
        if text == "-" or (path.exists() and path.samefile(STDOUT)):
            return STDOUT
        in_place = path.exists() and not path.is_file()
        folder = path.resolve().parent
        if path.is_dir():
            cause = "it is a directory"
        elif not in_place and not folder.is_dir():
            cause = f"there is no directory {folder}"
        elif not os.access(path if in_place else folder, os.W_OK):
            cause = "permission denied"
        else:
            return path
    except (OSError, RuntimeError) as error:
        cause = str(error)
    raise argparse.ArgumentTypeError(f"cannot write {text}: {cause}")


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    ops = samebits.ops()
    parser = argparse.ArgumentParser(
        prog="python -m samebits.audit",
        usage="%(prog)s TARGET... [options]",
        description=__doc__,
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    names = _targets.names()
    add(
        "targets", metavar="TARGET", nargs="+", type=_one_of("target", names), help=", ".join(names)
    )
    for name, known, text in (
        ("device", ["cpu", "cuda"], "cpu (the default), cuda, or cpu,cuda to compare their bits"),
        ("op", ops, "only these ops, such as max,sum"),
        ("dtype", _dtypes.NAMES, "only these types, such as float32,int8"),
    ):
        add(f"--{name}", action="extend", default=[], type=_list_of(name, known), help=text)
    add("--json", metavar="FILE", type=_output, help="write the report as JSON; - is stdout")
    add("--html", metavar="FILE", type=_output, help="write it as one self-contained page")
    add("--baseline", metavar="FILE", type=Path, help="fail only on what this JSON lacks")
    add("--jobs", metavar="N", type=_count, default=1, help="processes for a target (default 1)")
    add(
        "--timeout",
        metavar="SECONDS",
        type=_count,
        default=120,
        help="when an op on one type counts as hung (default 120)",
    )
    add("-v", "--verbose", action="store_true", help="print every trait and every finding")
    options = parser.parse_intermixed_args(arguments)
    files = [(name, path) for name in ("baseline", "json", "html") if (path := vars(options)[name])]
    for (one, path), (other, rival) in itertools.combinations(files, 2):
        if os.path.realpath(path) == os.path.realpath(rival):
            parser.error(f"--{one} and --{other} are both {path}; wanted two files")
    try:
        options.baseline = options.baseline and _report.load(options.baseline)
    except ValueError as error:
        parser.error(f"argument --baseline: {error}")
    return options


def _machine() -> str:
    processor = platform.machine()
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                processor = line.partition(":")[2].strip()
                break
    return f"{processor}, Python {platform.python_version()}"


def _say(lines: Iterable[str]) -> None:
    """A reader that has left, such as `head`, does not cost the files or the exit status."""
    try:
        print(*lines, sep="\n", flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _audit(target: str, devices: Iterable[str], request: Request) -> list[Run]:
    runs = []
    for device in devices:
        with contextlib.closing(terminal.Progress(f"{target} on {device}")) as progress:
            runs.append(audit_target(target, device, request, progress.show))
    if sum(bool(run["cells"]) for run in runs) > 1:
        from ._engine import across_devices  # It needs NumPy, which --help must not.

        cells = across_devices(cell for run in runs for cell in run["cells"])
        for run in runs:
            run["cells"] = [cell for cell in cells if cell["device"] == run["device"]]
    return runs


def _verdict(report: Report, baseline: Report | None) -> tuple[int, str]:
    """The exit status, and its reason."""
    new = "new " if baseline else ""
    before = baseline or {**report, "runs": []}
    if faults := _report.fault_ids(report) - _report.fault_ids(before):
        return FAULT, f"{len(faults)} {new}fault{'s' * (len(faults) > 1)}"
    if broken := _report.breakdown_ids(report) - _report.breakdown_ids(before):
        return INCOMPLETE, f"no {new}fault, but incomplete: {', '.join(sorted(broken))}"
    if not _report.audited(report):
        return INCOMPLETE, "nothing was audited"
    for run in report["runs"]:
        if not run["version"] and (run["target"], run["device"]) in _report.audited(before):
            return INCOMPLETE, f"no new fault, but {summary.title(run)} was not audited"
    return 0, f"no {new}fault"


def _write(path: Path | None, render: Callable[[Report], str], report: Report) -> bool:
    try:
        if path == STDOUT:
            with open(STDOUT_DESCRIPTOR, "wb", closefd=False) as stream:
                stream.write(render(report).encode(errors="backslashreplace"))
        elif path:
            _report.write_atomically(path, render(report))
    except OSError as error:
        print(f"cannot write {path}: {error.strerror}", file=sys.stderr)
        return False
    return True


def _run(options: argparse.Namespace) -> int:
    ops, dtypes = list(dict.fromkeys(options.op)), list(dict.fromkeys(options.dtype))
    request = Request(ops, dtypes, options.timeout, min(options.jobs, os.cpu_count() or 1))
    report = Report(
        format=_report.FORMAT, samebits=samebits.__version__, machine=_machine(), runs=[]
    )
    for target in dict.fromkeys(options.targets):
        for run in _audit(target, dict.fromkeys(options.device or ["cpu"]), request):
            report["runs"].append(run)
            _say([*terminal.matrix(run), *(terminal.behaviour(run) if options.verbose else []), ""])
    written = [
        _write(options.json, _report.to_json, report),
        _write(options.html, _report_html.page, report),
    ]
    known = _report.fault_ids(options.baseline) if options.baseline else set()
    status, reason = _verdict(report, options.baseline)
    runs = report["runs"]
    lacking = [op for op in ops if dtypes and not {*dtypes} & {*samebits.describe(op)["dtypes"]}]
    _say(
        [
            terminal.legend(),
            *(text for run in runs for text in terminal.findings(run, known, options.verbose)),
            "",
            *map(terminal.tally, runs),
            *(f"{op} was left out: samebits has no {op} of {', '.join(dtypes)}" for op in lacking),
            reason,
        ]
    )
    return status if all(written) else REFUSED


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    # A file that goes to stdout has it to itself.
    text = sys.stderr if STDOUT in (options.json, options.html) else sys.stdout
    with contextlib.redirect_stdout(text):
        return _run(options)


if __name__ == "__main__":
    # Both signals unwind, which ends the children.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
