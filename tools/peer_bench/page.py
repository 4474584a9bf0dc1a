"""Rewrites the measured sections of the performance page, its per-cell files and its chart."""

import csv
import dataclasses
import re
import statistics
from collections.abc import Iterable
from pathlib import Path

import everyday_results
import layer_results
import slicing_results
from chart import draw_chart
from goals import HEADER, goal_rows
from matrix import FLOATS, INTEGERS, LAYER_PARTS, MAIN_OPS, OPS_BY_DATA, SHAPES
from product_results import product_summary, slowdown_rows, speed_rows
from results import (
    Comparison,
    Record,
    comparisons,
    data_cells,
    figure,
    slowdown,
    summary,
)

WORST_CELLS = 10
SECTION_TITLES = {
    "": "",
    "functions": "Functions on ",
    "normalisations": "Normalisations on ",
    "binary-reductions": "Reductions of two inputs on ",
    "everyday": "Everyday inputs on ",
    "products": "Products on ",
    "slicings": "Groups, running totals and windows on ",
}
END_OF_SECTIONS = "<!-- end of measured sections -->"
SECTION = re.compile(r"<!-- measured: (\S+) -->\n## (.*?)\n.*?<!-- end: \1 -->\n\n", re.DOTALL)


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    names = list(header)
    return "\n".join(f"| {' | '.join(row)} |" for row in [names, ["---"] * len(names), *rows])


def ratio_text(cells: list[Comparison], field: str) -> str:
    if not cells:
        return ""
    ratio = statistics.geometric_mean(getattr(cell, field) for cell in cells)
    return f"**{figure(ratio)}**" if ratio < 1 else figure(ratio)


def ratio_table(cells: list[Comparison], field: str) -> str:
    groups = {
        f"`{op}`": [c for c in cells if (c.op, c.dtype) == (op, "float32")] for op in MAIN_OPS
    }
    groups["other ops"] = [c for c in cells if c.op not in MAIN_OPS and c.dtype == "float32"]
    groups |= {dtype: [c for c in cells if c.dtype == dtype] for dtype in FLOATS + INTEGERS}
    rows = [
        [
            label,
            *(ratio_text([c for c in group if c.shape == shape.name], field) for shape in SHAPES),
        ]
        for label, group in groups.items()
        if group
    ]
    shares = ([c.share for c in cells if c.shape == shape.name and c.share] for shape in SHAPES)
    if field == "ratio":
        rows.append(["median share", *(f"{statistics.median(s):.0%}" if s else "" for s in shares)])
    return table(["", *(shape.name for shape in SHAPES)], rows)


def detail(cell: Comparison) -> list[str]:
    return [
        cell.op,
        cell.dtype,
        cell.shape,
        figure(cell.gb_per_s),
        figure(cell.ratio),
        cell.best_peer,
        f"{cell.share:.0%}" if cell.share else "",
        figure(cell.ulps),
        figure(cell.peer_ulps),
        figure(cell.like_for_like),
    ]


def detail_table(cells: list[Comparison], on_gpu: bool) -> str:
    header = ["op", "type", "shape", "GB/s", "ratio", "best peer", "share", "ulps", "peer's ulps"]
    header += ["like for like"] * on_gpu
    return table(header, (detail(cell)[: len(header)] for cell in cells))


def data_table(cells: list[Record]) -> str:
    def slowest(dtype: str, shape: str, data: str) -> str:
        matching = [c for c in cells if (c["dtype"], c["shape"], c["data"]) == (dtype, shape, data)]
        return figure(max(map(slowdown, matching))) if matching else ""

    inputs = dict.fromkeys((cell["dtype"], cell["shape"]) for cell in cells)
    rows = ([" ".join(key), *(slowest(*key, data) for data in OPS_BY_DATA)] for key in inputs)
    return table(["", *OPS_BY_DATA], rows)


def captioned(captions: Iterable[str], tables: Iterable[list[list[str]]]) -> list[str]:
    """Each table starts with its header, and is left out if that is all."""
    parts = []
    for caption, (header, *rows) in zip(captions, tables, strict=True):
        parts += [caption, table(header, rows)] if rows else []
    return parts


def product_tables(cells: list[Record]) -> list[str]:
    captions = (
        "Speed over PyTorch's, with missed goals in bold. Extents are rows x columns x inner.",
        "Time relative to normal data, with missed goals in bold. Cancelling data has no goal.",
    )
    return captioned(captions, (speed_rows(cells), slowdown_rows(cells)))


def slicing_tables(cells: list[Record]) -> list[str]:
    tables = (slicing_results.slicing_rows(cells, with_rival) for with_rival in (True, False))
    return captioned(slicing_results.CAPTIONS, tables)


def section_title(run: Record) -> str:
    return f"{SECTION_TITLES[run['section']]}{run['title']}"


def section_summary(run: Record) -> list[str]:
    if run["section"] == "products":
        return product_summary(run["cells"], run["device"] == "cuda")
    if run["section"] == "slicings":
        return slicing_results.slicing_summary(run["cells"])
    return [] if run["section"] == "everyday" else summary(run)


def section(run: Record, slug: str) -> str:
    versions = ", ".join(f"{name} {number}".strip() for name, number in run["versions"].items())
    parts = [f"## {section_title(run)}", f"`{run['command']}`, with {versions}."]
    if rows := goal_rows(run):
        parts.append(table(HEADER, rows))
    if lines := section_summary(run):
        parts.append("\n".join(f"- {line}" for line in lines))
    on_gpu = run["device"] == "cuda"
    if cells := comparisons(run):
        parts += [
            "Speed over the best peer's, with losses in bold. The op rows are float32, and a "
            "type's row is the geometric mean over all its ops.",
            ratio_table(cells, "ratio"),
        ]
        if on_gpu:
            parts += ["The same, like for like:", ratio_table(cells, "like_for_like")]
        parts += [
            f"The worst cells ([every cell](performance/{slug}.csv)):",
            detail_table(sorted(cells, key=lambda cell: cell.ratio)[:WORST_CELLS], on_gpu),
        ]
    if run["section"] in LAYER_PARTS:
        parts += [layer_results.CAPTION, table(layer_results.HEADER, layer_results.layer_rows(run))]
    if cells := comparisons(run, "binary-reductions"):
        parts.append(detail_table(cells, on_gpu=False))
    if run["section"] == "everyday":
        parts += [
            everyday_results.CAPTION,
            table(everyday_results.KIND_HEADER, everyday_results.kind_rows(run)),
            f"[Every cell](performance/{slug}.csv) is in a file.",
        ]
    if run["section"] == "products":
        parts += product_tables(run["cells"])
    if run["section"] == "slicings":
        parts += slicing_tables(run["cells"])
    if data := data_cells(run):
        parts += ["Time relative to normal data, for the op that slows most:", data_table(data)]
    body = "\n\n".join(parts)
    return f"<!-- measured: {slug} -->\n{body}\n\n<!-- end: {slug} -->\n\n"


def write_cells(path: Path, header: Iterable[str], rows: Iterable[list[str]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


def rewrite_page(page: Path, runs: list[Record], keep_others: bool) -> None:
    """Sections that are not among `runs` stay, unless `keep_others` is false."""
    text, folder = page.read_text(), page.with_suffix("")
    if END_OF_SECTIONS not in text:
        raise ValueError(f"{page} lacks the line {END_OF_SECTIONS}")
    wrong = [run["title"] for run in runs if not all(cell["right"] for cell in run["cells"])]
    if wrong:
        raise ValueError(f"the run on {wrong[0]} has wrong answers")
    folder.mkdir(exist_ok=True)
    sections = {found[1]: found[0] for found in SECTION.finditer(text)}
    if not keep_others:
        while sections:
            (folder / f"{sections.popitem()[0]}.csv").unlink(missing_ok=True)
    for run in runs:
        slug = re.sub(r"[^a-z0-9]+", "-", section_title(run).lower()).strip("-")
        sections[slug] = section(run, slug)
        if not run["section"]:
            header = (field.name for field in dataclasses.fields(Comparison))
            write_cells(folder / f"{slug}.csv", header, map(detail, comparisons(run)))
        if run["section"] == "everyday":
            rows = everyday_results.cell_rows(run)
            write_cells(folder / f"{slug}.csv", everyday_results.CELL_HEADER, rows)
    before, _, after = SECTION.sub("", text).partition(END_OF_SECTIONS)
    text = before + "".join(sections.values()) + END_OF_SECTIONS + after
    page.write_text(text)
    files = {
        found[2]: folder / f"{found[1]}.csv"
        for found in SECTION.finditer(text)
        if not found[2].startswith(SECTION_TITLES["everyday"])
    }
    if any(not run["section"] for run in runs) or not keep_others:
        draw_chart({title: f for title, f in files.items() if f.exists()}, folder / "peers.png")
