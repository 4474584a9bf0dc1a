"""Rewrites the performance page's tables and charts from the published cells."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import geometric_mean

from cell_files import MACHINES, NAME_FIELDS, Row, publish, read_rows, rows_of_parts
from chart import Speeds, draw_chart
from page_cases import TABLES, Table
from results import GPU, Record, duration, figure, section_of
from slicing_cells import COPY

NOT_LIBRARIES = (COPY, "single call")  # Cells beside these stay out of the means and charts.


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def columns_of(rows: list[Row]) -> list[str]:
    """The GPU, and then the fewest threads first."""
    names = {row["column"] for row in rows}
    return sorted(names, key=lambda name: (name != GPU, name != "in memory", len(name), name))


def speed_text(speed: float) -> str:
    return f"**{figure(speed)}x**" if speed < 1 else f"{figure(speed)}x"


def cell_text(row: Row, with_c: bool) -> str:
    time = duration(float(row["us"]) / 1e6)
    if with_c and "us_from_c" in row:
        time += f"; {duration(float(row['us_from_c']) / 1e6)} from C"
    if "speed" in row:
        return f"{speed_text(float(row['speed']))} {row['peer']} ({time})"
    if "slowdown" in row:
        return f"{figure(float(row['slowdown']))} times as long ({time})"
    return time


def beside_libraries(rows: list[Row]) -> list[Row]:
    return [row for row in rows if "speed" in row and row["peer"] not in NOT_LIBRARIES]


def mean_text(rows: list[Row]) -> str:
    if not (speeds := [float(row["speed"]) for row in beside_libraries(rows)]):
        return ""
    lost = sum(speed < 1 for speed in speeds)
    return f"{speed_text(geometric_mean(speeds))}; loses {lost} of {len(speeds)}"


def case_table(name: str, table: Table, rows: list[Row]) -> str:
    columns = {each: [row for row in rows if row["column"] == each] for each in columns_of(rows)}

    def case_text(pattern: str, among: list[Row]) -> str:
        found = (r for r in among if fnmatchcase("/".join(r[key] for key in NAME_FIELDS), pattern))
        return next((cell_text(row, with_c=name == "small-calls") for row in found), "")

    lines = [
        [label, *(case_text(pattern, among) for among in columns.values())]
        for label, pattern in table.cases.items()
    ]
    for part, title in table.means.items():
        means = (mean_text([r for r in among if r["part"] == part]) for among in columns.values())
        lines.append([f"*all {title}*", *means])
    return markdown(["case", *columns], (line for line in lines if any(line[1:])))


def float64_table(rows: list[Row]) -> str:
    def worst(fold: str, role: str) -> str:
        among = (row for row in rows if (row["op"], row["data"]) == (fold, role))
        return max(
            (f"{float(row['float64_an_element']):.2f}" for row in among), key=float, default=""
        )

    folds = sorted({row["op"] for row in rows})
    lines = ([f"`{fold}`", worst(fold, "inner"), worst(fold, "fallback")] for fold in folds)
    return markdown(["fold", "worst inner loop", "worst fallback loop"], lines)


def machine_table(rows: list[Row]) -> str:
    def line(machine: str) -> list[str]:
        among = [row for row in rows if row["machine"] == machine]
        versions = {each for row in among for each in row.get("versions", "").split("; ") if each}
        sections = sorted({section_of(row["part"]) for row in among})
        files = (f"[{section}](performance/{section}.csv)" for section in sections)
        return [machine, ", ".join(files), ", ".join(sorted(versions, key=str.lower))]

    machines = sorted({row["machine"] for row in rows})
    return markdown(["machine", "its cells", "versions"], map(line, machines))


def speeds_by_line(labelled: list[tuple[str, Row]]) -> Speeds:
    speeds: Speeds = {column: {} for column in columns_of([row for _, row in labelled])}
    for label, row in labelled:
        speeds[row["column"]].setdefault(label, []).append(float(row["speed"]))
    return speeds


def draw_charts(folder: Path, parts: set[str]) -> None:
    """Those of the kinds of op that have one of these parts, and then the overview."""
    overview: list[tuple[str, Row]] = []
    has_changed = False
    for name, table in TABLES.items():
        if not table.chart_line:
            continue
        rows = beside_libraries(rows_of_parts(folder, table.parts))
        overview += ((table.means[row["part"]], row) for row in rows)
        if rows and parts & set(table.parts):
            labelled = [(table.chart_line(row), row) for row in rows]
            draw_chart(speeds_by_line(labelled), folder / f"{name}.png")
            has_changed = True
    if has_changed:
        draw_chart(speeds_by_line(overview), folder / "peers.png")


def block(name: str) -> re.Pattern[str]:
    return re.compile(f"(?<=<!-- begin {name} -->\n).*?(?=<!-- end {name} -->)", re.DOTALL)


def rewrite_page(page: Path, runs: list[Record]) -> None:
    """What `runs` has no cell for stays as it is, also a column of a table."""
    text, folder = page.read_text(), page.with_suffix("")
    for name in (*TABLES, "float64", MACHINES):
        if not block(name).search(text):
            raise ValueError(
                f"{page} lacks the lines <!-- begin {name} --> and <!-- end {name} -->"
            )
    for run in runs:
        if not all(cell["right"] for cell in run["cells"]):
            raise ValueError(f"the column {run['column']} of {run['section']} has wrong answers")
    for run in runs:
        publish(folder, run)
    parts = {cell["part"] for run in runs for cell in run["cells"]}
    tables = {MACHINES: machine_table(read_rows(folder, MACHINES))}
    for name, table in TABLES.items():
        if parts & set(table.parts):
            tables[name] = case_table(name, table, rows_of_parts(folder, table.parts))
    if "float64" in parts:
        tables["float64"] = float64_table(read_rows(folder, "float64"))
    for name, lines in tables.items():
        before, after = block(name).split(text, maxsplit=1)
        text = f"{before}{lines}\n{after}"
    page.write_text(text)
    draw_charts(folder, parts)
