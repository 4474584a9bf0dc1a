"""A report as one page that loads nothing and runs no script: the matrix, then the findings."""

from collections.abc import Iterable, Iterator
from html import escape

from . import _report_summary as summary
from ._model import FINDING_KINDS, TRAITS, Cell
from ._report import Report, Run

STYLE = """
:root { color-scheme: light dark; --line: #8885 }
body { font: 15px/1.45 system-ui, sans-serif; margin: 2rem auto; max-width: 90rem; padding: 0 1rem }
h2 { margin-top: 2.5rem } a { color: inherit } small { opacity: .75; font-weight: normal }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px; margin: .5rem 0 }
th, td { border: 1px solid var(--line); padding: .25rem .5rem; text-align: left;
  vertical-align: top }
td small, th small { display: block }
td a.mark { display: inline-block; margin: 1px 0; text-decoration: none }
.mark { border-radius: 3px; padding: 0 .35em; white-space: nowrap }
.fault { background: #c62828; color: #fff; font-weight: bold }
.other-rule { background: #ffe08a; color: #3d2f00 }
.rounding { background: #d3e7fa; color: #0b3558; font-style: italic }
.agrees { background: #d5efd8; color: #124a1a }
.crashed, .hung, .missing { background: #6a1b9a; color: #fff }
.unsupported, .skipped { opacity: .65 }
article { border-top: 1px solid var(--line); padding: .5rem } article p { margin: .25rem 0 }
article:target { outline: 2px solid #1976d2 }
pre { background: #8882; margin: .4rem 0; overflow-x: auto; padding: .5rem }
summary { cursor: pointer }
"""


class Markup(str):
    """Text that is already HTML. `_tag` escapes any other."""


def _tag(name: str, /, *children: str | Iterable[str], **attributes: str) -> Markup:
    parts = [
        part for child in children for part in ([child] if isinstance(child, str) else list(child))
    ]
    inside = " ".join(part if isinstance(part, Markup) else escape(part) for part in parts)
    pairs = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    return Markup(f"<{name}{pairs}>{inside}</{name}>")


def _mark(outcome: str, text: str = "", link: str = "", title: str = "") -> Markup:
    attributes = {"class_": f"mark {outcome.replace(' ', '-')}", "title": title or outcome}
    if link:
        return _tag("a", text or outcome, href=f"#{link}", **attributes)
    return _tag("span", text or outcome, **attributes)


def _anchor(group: summary.Group) -> str:
    return group.example["id"].replace(" ", "-")


def _table(head: Iterable[Markup], rows: Iterable[Markup]) -> Markup:
    table = _tag("table", _tag("thead", _tag("tr", head)), _tag("tbody", rows))
    return _tag("div", table, class_="scroll")


def _marks_by_op(run: Run) -> dict[str, list[Markup]]:
    marks: dict[str, list[Markup]] = {}
    for group in summary.groups(run):
        found = group.example
        title = f"{found['kind']} in {', '.join(group.dtypes)}: {found['summary']}"
        mark = _mark(found["kind"], found["trait"], _anchor(group), title)
        marks.setdefault(group.op, []).append(mark)
    for op in summary.ops_of([run]):
        outcomes = {outcome for (of, _), outcome in summary.outcomes(run).items() if of == op}
        failures = sorted(outcomes - {*FINDING_KINDS, "agrees", "unsupported"})
        marks.setdefault(op, []).extend(map(_mark, failures))
        marks[op] = marks[op] or [_mark("agrees" if "agrees" in outcomes else "unsupported")]
    return marks


def _matrix(runs: list[Run]) -> Markup:
    columns = [_marks_by_op(run) for run in runs]
    head = [
        _tag("th", run["target"], _tag("small", run["version"], "on", run["device"]))
        for run in runs
    ]
    rows = (
        _tag("tr", _tag("th", op), (_tag("td", column.get(op, [])) for column in columns))
        for op in summary.ops_of(runs)
    )
    return _table([_tag("th", "op"), *head], rows)


def _trait_cells(cell: Cell, names: list[str]) -> tuple[Markup, ...]:
    if cell["status"] == "unsupported":
        return (_tag("td", "unsupported:", cell["detail"], colspan=str(max(len(names), 1))),)
    kinds = {found["trait"]: found["kind"] for found in cell["findings"]}
    return tuple(
        _tag("td", cell["traits"].get(name, ""), class_=kinds.get(name, "").replace(" ", "-"))
        for name in names
    )


def _behaviour(run: Run) -> Markup:
    """Every trait of every op. Types that behave alike share a row."""
    names = [name for name in TRAITS if any(name in cell["traits"] for cell in run["cells"])]
    alike: dict[tuple[str, tuple[Markup, ...]], list[str]] = {}
    for cell in run["cells"]:
        alike.setdefault((cell["op"], _trait_cells(cell, names)), []).append(cell["dtype"])
    rows = (
        _tag("tr", _tag("th", op, _tag("small", ", ".join(dtypes))), cells)
        for (op, cells), dtypes in alike.items()
    )
    table = _table((_tag("th", name) for name in ["op", *names]), rows)
    return _tag("details", _tag("summary", f"What each op does in {summary.title(run)}"), table)


def _finding(group: summary.Group) -> Markup:
    found = group.example
    heading = _tag("b", f"{group.op}: {found['trait']}")
    return _tag(
        "article",
        _tag("p", _mark(found["kind"]), heading, _tag("small", ", ".join(group.dtypes))),
        _tag("p", found["summary"]),
        _tag("pre", found["input"].rstrip()),
        (
            _tag("details", _tag("summary", f"Reproduce in {dtype}"), _tag("pre", it["reproducer"]))
            for dtype, it in zip(group.dtypes, group.findings, strict=True)
            if it["reproducer"]
        ),
        id=_anchor(group),
    )


def _body(report: Report) -> Iterator[Markup]:
    runs = report["runs"]
    answered = [run for run in runs if summary.outcomes(run)]
    yield _tag("h1", "Audit of ops")
    yield _tag("p", f"Against the table of samebits {report['samebits']}, on {report['machine']}.")
    tallies = (_tag("li", _tag("b", f"{summary.title(run)}:"), summary.tally(run)) for run in runs)
    yield _tag("ul", tallies)
    yield _tag("h2", "Matrix")
    yield _tag("p", (_tag("span", _mark(k), f"{text}.") for k, text in summary.MEANINGS.items()))
    yield _tag("p", _tag("small", "A mark names a trait, and links to its finding."))
    yield _matrix(answered)
    yield from (_behaviour(run) for run in answered if run["cells"])
    yield _tag("h2", "Findings")
    for run in runs:
        yield _tag("h3", summary.title(run))
        entries = [
            _tag("article", _mark(failure["status"]), summary.describe_failure(failure))
            for failure in run["failures"]
        ]
        yield from [*entries, *map(_finding, summary.groups(run))] or [_tag("p", "None.")]


def page(report: Report) -> str:
    title = _tag("title", "Audit of", ", ".join(dict.fromkeys(r["target"] for r in report["runs"])))
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"{title}\n<style>{STYLE}</style>\n</head>\n<body>",
        *_body(report),
        "</body>\n</html>\n",
    ]
    return "\n".join(lines)
