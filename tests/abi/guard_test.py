"""Mutated copies of the surface: each kind of break loses a fact, and no kind of addition does."""

import functools
import shutil
import subprocess
import types
from pathlib import Path

import c_surface
import command_surface
import guard
import pytest
import python_surface
import samebits
from facts import by_subject, lacking, to_text

INCLUDE = Path(samebits.include_path())
TOOL = functools.cache(command_surface.runner(INCLUDE.parent / "bin" / "samebits"))


def mutated(text, old, new):
    assert old in text
    return text.replace(old, new)


def assert_breaks(subject, before, after):
    """A subject of None stands for an addition."""
    after = list(after)
    lost = by_subject(lacking(before, after))
    assert subject in lost if subject else not lost and lacking(after, before)


@functools.cache
def declarations():
    return list(c_surface.declared(INCLUDE, INCLUDE))


@pytest.mark.parametrize(
    ("subject", "old", "new"),
    [
        ("samebits_device_at", "samebits_device_at(", "samebits_device_name("),
        ("samebits_op_at", "samebits_op_at(int32_t", "samebits_op_at(int64_t"),
        ("samebits_op_find", "op_find(const char *name", "op_find(const char *name, int more"),
        ("samebits_abi_version", "int32_t samebits_abi_version", "int64_t samebits_abi_version"),
        ("samebits_plugin", "const SamebitsPlugin samebits_plugin", "int samebits_plugin"),
        ("SamebitsStatus", "ERROR_MEMORY = 5", "ERROR_MEMORY = 7"),
        ("SamebitsValueType", "SAMEBITS_VALUE_DTYPE = 5,", ""),
        ("SAMEBITS_MAX_ELEMENTS", "<< 42", "<< 41"),
        (
            "SAMEBITS_ABI_VERSION",
            "#define SAMEBITS_ABI_VERSION ",
            "#define SAMEBITS_ABI_VERSION 1//",
        ),
        ("SamebitsContext", "void *stream;", "void *stream, *middle;"),
        ("SamebitsRow", "int32_t output_count;", "int32_t output_count, in_padding;"),
        ("SamebitsContext", "int64_t threads;", "double threads; int last;"),
        ("SamebitsKernelCall", "int32_t accumulate;", ""),
        ("SamebitsPluginApi", "const char *reason);", "int reason);"),
        ("SamebitsParallelFor", "void *pool, int32_t count", "void *pool, int64_t count"),
        ("SamebitsState", "DLDataType input, output;", "DLDataType output, input;"),
        ("SamebitsFolded", "bits[2]", "bits[3]"),
        ("SamebitsValue", "} as;", "} as; int last;"),
        ("SamebitsValue", "double real;", "float real;"),
        ("SamebitsValue", "double real;", "double real, wider[2];"),
        (None, "double real;", "double real; uint64_t natural;"),
        (None, "int64_t threads;", "int64_t threads; int last;"),
        (None, "const char *reason);", "const char *reason); void (*last)(void);"),
        (None, "ERROR_DEVICE = 6", "ERROR_DEVICE = 6, SAMEBITS_ERROR_NEW = 7"),
        (None, "#define SAMEBITS_ABI_VERSION ", "#define SAMEBITS_ABI_VERSION 99//"),
        (None, "#define SAMEBITS_MAX_RANK", "#define SAMEBITS_NEW 1\n#define SAMEBITS_MAX_RANK"),
        (None, "samebits_last_error(void);", "samebits_last_error(void); int samebits_new(int);"),
    ],
)
def test_headers(subject, old, new, tmp_path):
    folder = shutil.copytree(INCLUDE / "samebits", tmp_path / "samebits")
    (header,) = (path for path in folder.iterdir() if old in path.read_text())
    header.write_text(mutated(header.read_text(), old, new))
    assert_breaks(subject, declarations(), c_surface.declared(tmp_path, INCLUDE))


@pytest.mark.parametrize(
    ("subject", "source"),
    [
        ("f", '__attribute__((visibility("hidden"))) void f(void) {} void g(void) {}'),
        (None, "void f(void) {} void g(void) {} void h(void) {}"),
    ],
)
def test_exports(subject, source, tmp_path):
    def exports(text):
        library = tmp_path / "library.so"
        subprocess.run(
            ["cc", "-shared", "-xc", "-", "-o", library], input=text.encode(), check=True
        )
        return list(c_surface.exported(library))

    assert_breaks(subject, exports("void f(void) {} void g(void) {}"), exports(source))


MODULE = """
import typing as _typing
__all__ = ["f", "State"]
def f(x, axis=None, *, last=False): ...
class State:
    @property
    def op(self): ...
    def to_bytes(self): ...
class _Cell(_typing.TypedDict):
    status: _typing.Literal["audited", "hung"]
class _Report(_typing.TypedDict):
    cells: list[_Cell]
    seconds: float
"""


def facts_of_source(source):
    module = types.ModuleType("m")
    exec(source, vars(module))
    return [
        *python_surface.of_module(module),
        *python_surface.of_annotation("json", module._Report),
    ]


@pytest.mark.parametrize(
    ("subject", "old", "new"),
    [
        ("m.f", '"f", "State"]\ndef f', '"State"]\ndef _f'),
        ("m.f", "axis=None", "dim=None"),
        ("m.f", "last=False", "last=True"),
        ("m.f", ", *, last=False", ""),
        ("m.f", "axis=None, *", "*, axis=None"),
        ("m.f", "x, axis", "x, /, axis"),
        ("m.f", "x, axis", "x, offset=0, axis"),
        ("m.f", "last=False", "last=False, needed"),
        ("m.State.op", "@property", ""),
        ("m.State.to_bytes", "to_bytes", "to_text"),
        ("json", "seconds: float", "seconds: str"),
        ("json", "status:", "state:"),
        ("json", '"hung"', '"stuck"'),
        (None, "last=False", "first=False, last=False"),
        (None, "axis=None", "axis=None, offset=0"),
        (None, '"State"]', '"State", "g"]\ndef g(x): ...'),
        (None, "    @property", "    def copy(self): ...\n    @property"),
        (None, "    status:", "    op: str\n    status:"),
    ],
)
def test_python(subject, old, new):
    assert_breaks(subject, facts_of_source(MODULE), facts_of_source(mutated(MODULE, old, new)))


def test_a_leaked_import_is_refused():
    with pytest.raises(ValueError, match=r"m shows \['os'\]"):
        facts_of_source(MODULE + "import os")


@pytest.mark.parametrize(
    ("subject", "command", "old", "new"),
    [
        ("samebits fold", "--help", "\n  fold ", "\n  list "),
        ("samebits check", "check", "--seed", "--salt"),
        ("samebits check", "check --seed", "--seed needs a value", "check has no flag --seed"),
        ("samebits list", "list --json --help", "Usage:", "list has no flag --json"),
        ("samebits devices --json", "devices", '"count"', '"number"'),
        ("samebits check --json", "check", '"seed": 0', '"seed": "0"'),
        ("samebits emit --lang glsl", "emit", "glsl", "wgsl"),
        ("environment", "--help", "SAMEBITS_ISA", "SAMEBITS_CPU"),
        ("op fmax", "table", '"name": "fmax"', '"name": "gmax"'),
        ("op nanmax", "table", '"nan": "skip"', '"nan": "propagate"'),
        ("op sum", "table", '"uint16", ', ""),
        (
            "op max",
            "table",
            '"options": [{',
            '"options": [{"name": "a", "kind": "flag", "default_value": ""}, {',
        ),
        ("op vecdot", "table", '"default_value": "-1"', '"default_value": ""'),
        ("op clip", "table", '"lower_bound"', '"data"'),
        (None, "devices", '"count"', '"cores": 2, "count"'),
        (None, "list --help", "[--json]", "[--json] -h"),
        (None, "table", '"dtypes": [', '"dtypes": ["int4", '),
        (None, "emit", "\n  glsl", "\n  wgsl float32\n  glsl"),
    ],
)
def test_tool(subject, command, old, new):
    def mutant(*arguments):
        is_chosen = " ".join(arguments).startswith(command)
        return TOOL(*arguments).replace(old, new) if is_chosen else TOOL(*arguments)

    assert_breaks(subject, list(command_surface.of_tool(TOOL)), command_surface.of_tool(mutant))


@pytest.mark.parametrize(
    ("found", "status", "words"),
    [
        ([("f", "a"), ("f", "b: c")], 0, "all 2 recorded facts hold"),
        ([("f", "a"), ("f", "b: c"), ("new_op", "a")], 0, "would add to: new_op"),
        ([("f", "a"), ("f", "d")], 1, "f has lost: b: c\n    and has gained: d"),
    ],
)
def test_the_command(found, status, words, tmp_path, monkeypatch, capsys):
    record, text = tmp_path / "c.txt", to_text([("f", "a"), ("f", "b: c")])
    record.write_text(text)
    monkeypatch.setattr(guard, "RECORDS", tmp_path)
    monkeypatch.setattr(guard, "surfaces", lambda: {record.name: found})
    assert guard.main([]) == status
    assert words in capsys.readouterr().out and record.read_text() == text
    assert guard.main(["record"]) == guard.main([]) == 0
