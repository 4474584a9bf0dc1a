"""The commands, flags and JSON keys of the tool and of the audit, and what each row promises."""

import contextlib
import importlib
import io
import json
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from facts import Fact, of_json
from python_surface import of_annotation

# Takes a command's arguments, and gives what it prints: stdout, then stderr.
Runner = Callable[..., str]

_JSON_SAMPLES = (
    ("list",),
    ("describe", "max"),
    ("table",),
    ("devices",),
    ("check", "max", "--quick", "--dtype", "int8", "--device", "cpu"),
    ("bench", "max", "--shape", "tiny"),
)
# The order of the options is that of a packed call. The devices depend on the build.
_PROMISES = (
    *("kind", "shape_rule", "cuts", "output_count", "output_type", "accuracy"),
    *("nan", "all_nan", "empty", "signed_zeros", "ties"),
)


def runner(program: Path) -> Runner:
    def run(*arguments: str) -> str:
        done = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
        return done.stdout + done.stderr

    return run


def _section(help_text: str, heading: str) -> list[list[str]]:
    """The words of each line."""
    body = help_text.partition(f"\n{heading}")[2].partition("\n\n")[0]
    return [line.replace(",", "").split() for line in body.splitlines()[1:]]


def _flags(run: Runner, command: list[str], others: list[str]) -> Iterator[Fact]:
    """Those of its help and `others` that it really takes."""
    subject, help_text = " ".join(["samebits", *command]), run(*command, "--help")
    for flag in sorted({"--help", *others, *re.findall(r"(?<!\S)--?[a-z][a-z-]*", help_text)}):
        # One that takes a value swallows --help, and any other prints the help or the version.
        if re.match(r"Usage:|samebits \d", run(*command, flag, "--help")):
            yield subject, flag
        elif f"{flag} needs " in run(*command, flag):
            yield subject, f"{flag} VALUE"


def of_tool(run: Runner) -> Iterator[Fact]:
    rows, overview = json.loads(run("table", "--json")), run("--help")
    for row in rows:
        facts = [f"{key} {row[key] or 'none'}" for key in _PROMISES]
        arguments = [*row["inputs"], *(f"{it['name']} {it['kind']}" for it in row["options"])]
        facts += [f"{len(row['inputs'])} in", *(f"#{i} {it}" for i, it in enumerate(arguments))]
        facts += [f"{it['name']} {it['role']} {it['type_rule']}" for it in row["input_rules"]]
        defaults = ((it["name"], it["default_value"]) for it in row["options"])
        facts += [f"{name} defaults to {value or 'none'}" for name, value in defaults]
        yield from ((f"op {row['name']}", fact) for fact in [*facts, *row["dtypes"]])
    options = [f"--{option['name']}" for row in rows for option in row["options"]]
    yield from _flags(run, [], [])
    yield from (("environment", words[0]) for words in _section(overview, "Environment"))
    for command, *_ in _section(overview, "Commands"):
        yield from _flags(run, [command], options if command == "fold" else [])
    for language, *dtypes in _section(run("emit", "--help"), "Languages"):
        yield from ((f"samebits emit --lang {language}", dtype) for dtype in dtypes)
    for sample in _JSON_SAMPLES:
        yield from of_json(f"samebits {sample[0]} --json", json.loads(run(*sample, "--json")))


def of_audit() -> Iterator[Fact]:
    command, model, report, targets = (
        importlib.import_module(f"samebits.audit.{name}")
        for name in ("__main__", "_model", "_report", "_targets")
    )
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
        command.main(["--help"])
    for line in re.findall(r"^  (-\S+(?: \S+)*)", printed.getvalue(), re.MULTILINE):
        for flag, value in re.findall(r"(-[a-z-]+)( [A-Z]+)?", line):
            yield "audit", flag + " VALUE" * bool(value)
    yield from (("audit targets", name) for name in targets.names())
    yield from (("audit traits", name) for name in model.TRAITS)
    yield "audit --json", f"format {report.FORMAT}"
    yield from of_annotation("audit --json", report.Report)
