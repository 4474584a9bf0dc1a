"""The published cells: a CSV file for each section, from which the page and its charts are made."""

import csv
from collections.abc import Callable
from pathlib import Path

from results import Record, best_peer, section_of, share, slowdown, speed, speed_over

Row = dict[str, str]
MACHINES = "machines"
NAME_FIELDS = ("part", "op", "dtype", "shape", "data")


def microseconds(key: str) -> Callable[[Record], float | None]:
    return lambda cell: cell.get(key, 0) * 1e6 or None


def of_best_peer(key: str) -> Callable[[Record], object]:
    return lambda cell: cell.get("peers", {}).get(best_peer(cell), {}).get(key)


def extents_of(cell: Record) -> str:
    extents = cell.get("extents", "")
    return extents if isinstance(extents, str) else " x ".join(map(str, extents))


def other_peers(cell: Record) -> str:
    others = sorted(set(cell.get("peers", {})) - {best_peer(cell)})
    return "; ".join(f"{name} {speed_over(cell, name):.3g}" for name in others)


# The fields of a file, in order. Those without a function are the cell's own.
FIELDS: dict[str, Callable[[Record], object] | None] = {
    **dict.fromkeys(("column", "part", "kind", "op", "dtype", "shape", "data")),
    "extents": extents_of,
    "us": microseconds("seconds"),
    "us_from_c": microseconds("packed_seconds"),
    "peer": best_peer,
    "speed": speed,
    "other_peers": other_peers,
    "slowdown": slowdown,
    "share": share,
    "ulps": None,
    "peer_ulps": of_best_peer("ulps"),
    "tasks": None,
    "peer_tasks": of_best_peer("tasks"),
    **dict.fromkeys(("peak_chunks", "state_chunks", "float64_an_element")),
    **dict.fromkeys(("launches", "workspace_bytes", "memory_a_thread")),
    **dict.fromkeys(("machine", "versions", "commands")),
}


def row_of(cell: Record) -> Row:
    values = {name: find(cell) if find else cell.get(name) for name, find in FIELDS.items()}
    return {
        name: f"{value:.4g}" if isinstance(value, float) else str(value)
        for name, value in values.items()
        if value not in (None, "")
    }


def read_rows(folder: Path, name: str) -> list[Row]:
    """A row lacks the fields that are empty. A file that is not there has no rows."""
    if not (path := folder / f"{name}.csv").exists():
        return []
    with path.open(newline="") as file:
        return [{key: text for key, text in row.items() if text} for row in csv.DictReader(file)]


def rows_of_parts(folder: Path, parts: tuple[str, ...]) -> list[Row]:
    sections = dict.fromkeys(map(section_of, parts))
    return [row for name in sections for row in read_rows(folder, name) if row["part"] in parts]


def replace_rows(folder: Path, name: str, new: list[Row]) -> None:
    """Drops the file's earlier rows of each part and column that `new` has."""
    measured = {(row["part"], row["column"]) for row in new}
    kept = [row for row in read_rows(folder, name) if (row["part"], row["column"]) not in measured]
    rows = sorted(
        kept + new, key=lambda row: [row.get(key, "") for key in ("column", *NAME_FIELDS)]
    )
    with (folder / f"{name}.csv").open("w", newline="") as file:
        fields = [field for field in FIELDS if any(field in row for row in rows)]
        writer = csv.DictWriter(file, fields, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def publish(folder: Path, run: Record) -> None:
    """Of one section and column."""
    folder.mkdir(exist_ok=True)
    column = {"column": run["column"]}
    replace_rows(folder, run["section"], [row_of(cell | column) for cell in run["cells"]])
    setting = column | {
        "machine": run["machine"],
        "versions": "; ".join(f"{name} {number}" for name, number in run["versions"].items()),
        "commands": "; ".join(run["commands"]),
    }
    parts = {cell["part"] for cell in run["cells"]}
    replace_rows(folder, MACHINES, [setting | {"part": part} for part in parts])
