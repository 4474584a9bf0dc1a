"""Puts measured matrices into the manual.

    python tools/audit_matrix.py docs/audit.md REPORT.json...

replaces what lies between <!-- DEVICE --> and <!-- /DEVICE --> for each device of the reports.
"""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from samebits.audit import _report
from samebits.audit import _report_summary as summary
from samebits.audit._model import Cell
from samebits.audit._report import Run

DTYPE = "float32"
OPS = (
    *("max", "min", "nanmax", "argmax", "maximum", "fmax", "clip"),
    *("sum", "mean", "var", "norm", "prod", "logsumexp"),
    *("exp", "gelu", "pow", "vecdot", "matmul", "softmax", "layer_norm", "rms_norm"),
)


def _entry(cell: Cell) -> str:
    if cell["status"] == "unsupported":
        return "-"
    faults = [f"**{found['trait']}**" for found in cell["findings"] if found["kind"] == "fault"]
    rules = [found["trait"] for found in cell["findings"] if found["kind"] == "other rule"]
    rounding = [found["trait"] for found in cell["findings"] if found["kind"] == "rounding"]
    worst = cell["worst_ulps"]
    ulps = f"{worst:{'.0f' if worst >= 1 else '.1g'}} ulp" if worst else ""
    notes = [f"*{ulps if trait == 'accuracy' and ulps else trait}*" for trait in rounding]
    return ", ".join([*faults, *rules, *notes]) or "="


def _column(run: Run) -> dict[str, str]:
    entries = {cell["op"]: _entry(cell) for cell in run["cells"] if cell["dtype"] == DTYPE}
    return entries | {it["op"]: it["status"] for it in run["failures"] if it["dtype"] == DTYPE}


def _row(entries: Iterable[str]) -> str:
    return "| " + " | ".join(entry.replace("|", r"\|") for entry in entries) + " |\n"


def table(runs: list[Run]) -> str:
    columns = [_column(run) for run in runs]
    head = ["op", *(f"{run['target']} {run['version']}" for run in runs)]
    measured = [op for op in OPS if any(op in column for column in columns)]
    rows = [[f"`{op}`", *(column.get(op, "") for column in columns)] for op in measured]
    return "".join(map(_row, [head, ["---"] * len(head), *rows]))


def update(page: str, runs: list[Run]) -> str:
    runs = [run for run in runs if summary.outcomes(run)]
    for device in {run["device"] for run in runs}:
        place = re.search(f"<!-- {device} -->\n(.*)<!-- /{device} -->", page, re.DOTALL)
        if place:
            text = table([run for run in runs if run["device"] == device])
            page = f"{page[: place.start(1)]}\n{text}\n{page[place.end(1) :]}"
    return page


if __name__ == "__main__":
    manual, *files = map(Path, sys.argv[1:])
    measured = [run for file in files for run in _report.load(file)["runs"]]
    _report.write_atomically(manual, update(manual.read_text(), measured))
