"""`python -m samebits.audit`, on real runtimes and on a NumPy that is made to misbehave."""

import doctest
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from samebits.audit.__main__ import main

MANUAL = Path(__file__).parents[3] / "docs" / "audit.md"
COMMAND = [sys.executable, "-m", "samebits.audit"]
KEEPS_A_LAST_NAN = """
def nanmax(x, axis=None, **options):
    x = numpy.asarray(x)
    if axis is None:
        x, axis = x.ravel(), 0
    result = numpy.fmax.reduce(x, axis)
    return numpy.where(numpy.isnan(x.take(-1, axis)), x.dtype.type("nan"), result)
numpy.nanmax = nanmax
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory. A module in it hides the installed one."""
    paths = [str(Path(path).resolve()) for path in os.environ.get("PYTHONPATH", "").split(":")]
    monkeypatch.setenv("PYTHONPATH", ":".join([str(tmp_path), *paths]))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def patch_numpy(folder, code):
    (folder / "sitecustomize.py").write_text(f"import numpy, os, time\n{code}")


def audit(arguments):
    return subprocess.run([*COMMAND, *arguments.split()], capture_output=True, text=True)


def statuses(folder):
    runs = json.loads((folder / "a.json").read_text())["runs"]
    return {
        (run["target"], each["op"], each["dtype"]): each["status"]
        for run in runs
        for each in [*run["cells"], *run["failures"]]
    }


def test_samebits_passes_and_filters_select(folder):
    done = audit("samebits --op max,absmax --dtype float32 --dtype int8 --json a.json --jobs 2")
    assert done.returncode == 0 and done.stdout.endswith("no fault\n")
    assert "samebits on cpu" in done.stderr
    assert list(statuses(folder).items()) == [
        (("samebits", "max", "float32"), "audited"),
        (("samebits", "max", "int8"), "audited"),
        (("samebits", "absmax", "float32"), "audited"),
    ]


def test_printed_reproducers_reproduce(folder):
    patch_numpy(folder, KEEPS_A_LAST_NAN)
    done = audit("numpy --op nanmax --dtype float32 --html a.html")
    assert done.returncode == 1 and "fault: numpy/cpu/nanmax/float32/nan\n" in done.stdout
    programs = re.findall(r"\n\n((?:    .*\n|\n)+)", done.stdout)
    assert len(programs) == done.stdout.count("\nfault: ")
    for program in map(textwrap.dedent, programs):
        ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        assert "AssertionError" in ran.stderr and "samebits" not in program
    assert "numpy/cpu/nanmax/float32/nan" in (folder / "a.html").read_text()


def test_baseline_fails_only_on_a_new_fault(folder):
    arguments = "numpy --op nanmax --dtype float32"
    audit(f"{arguments} --json a.json")
    patch_numpy(folder, KEEPS_A_LAST_NAN)
    new = audit(f"{arguments} --baseline a.json --json b.json")
    assert new.returncode == 1 and "fault: numpy/cpu/nanmax/float32/nan\n" in new.stdout
    known = audit(f"{arguments} --baseline b.json")
    assert known.returncode == 0 and "\nfault: " not in known.stdout


@pytest.mark.parametrize(
    ("later", "reason"),
    [("numpy.fmax.reduce", "varies between runs"), ("lambda *a, **k: os.abort()", "no answer")],
)
def test_finding_that_does_not_recur_has_no_reproducer(folder, later, reason):
    patch_numpy(
        folder,
        f"{KEEPS_A_LAST_NAN}\nif os.path.exists('ran'): numpy.nanmax = {later}\n"
        "else: numpy.nanmax = lambda *a, **k: (open('ran', 'w').close(), nanmax(*a, **k))[1]",
    )
    done = audit("numpy --op nanmax --dtype float32 --json a.json --html a.html")
    (cell,) = json.loads((folder / "a.json").read_text())["runs"][0]["cells"]
    (found,) = (each for each in cell["findings"] if each["trait"] == "nan")
    assert done.returncode == 1 and reason in found["summary"] and found["reproducer"] == ""
    kept = sum(bool(each["reproducer"]) for each in cell["findings"])
    assert (folder / "a.html").read_text().count("Reproduce in") == kept


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_json_has_stdout_to_itself(folder, name):
    command = [*COMMAND, *f"samebits --op any --dtype bool --json {name}".split()]
    (folder / "log").write_text("earlier\n")
    with (folder / "log").open("a") as log:
        done = subprocess.run(command, stdout=log, stderr=subprocess.PIPE, text=True)
    earlier, report = (folder / "log").read_text().split("\n", 1)
    assert earlier == "earlier" and json.loads(report)["runs"][0]["target"] == "samebits"
    assert done.stderr.endswith("no fault\n") and list(folder.iterdir()) == [folder / "log"]


def test_audit_goes_on_after_a_crash_and_a_hang(folder):
    patch_numpy(
        folder,
        "numpy.nanprod = lambda *a, **k: (os.write(1, b'last words'), os.abort())\n"
        "numpy.nanstd = lambda *a, **k: time.sleep(600)\n",
    )
    done = audit("numpy --op nanprod,nanstd,any --dtype float32,float64 --timeout 3 --json a.json")
    assert done.returncode == 3
    assert "crashed: signal 6 (Aborted); its last output: last words" in done.stdout
    assert statuses(folder) == {
        ("numpy", "nanprod", "float32"): "crashed",
        ("numpy", "nanprod", "float64"): "crashed",
        ("numpy", "nanstd", "float32"): "hung",
        ("numpy", "nanstd", "float64"): "skipped",
        ("numpy", "any", "float32"): "audited",
        ("numpy", "any", "float64"): "audited",
    }


def test_audit_goes_on_after_a_target_that_does_not_open(folder):
    (folder / "jax.py").write_text("raise ImportError('not installed')")
    (folder / "torch.py").write_text("import os; os._exit(7)")
    arguments = "jax torch samebits --op any --dtype bool"
    done = audit(f"{arguments} --json a.json")
    assert done.returncode == 3 and "crashed: exit status 7" in done.stdout
    assert statuses(folder) == {
        ("jax", "", ""): "missing",
        ("torch", "", ""): "crashed",
        ("samebits", "any", "bool"): "audited",
    }
    assert audit(f"{arguments} --baseline a.json").returncode == 0
    assert audit("jax").stdout.endswith("nothing was audited\n")

    baseline = json.loads((folder / "a.json").read_text())
    baseline["runs"][-1]["target"] = "jax"
    (folder / "a.json").write_text(json.dumps(baseline))
    done = audit("jax samebits --op any --dtype bool --baseline a.json")
    assert done.returncode == 3 and "jax on cpu was not audited" in done.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_ends_a_hung_child(folder, number):
    patch_numpy(
        folder,
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "numpy.nanstd = lambda *a, **k: (os.symlink(str(os.getpid()), 'pid'), time.sleep(600))",
    )
    arguments = [*COMMAND, "numpy", "--op", "nanstd", "--json", "a.json"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as command:
        while command.poll() is None and not (folder / "pid").is_symlink():
            time.sleep(0.02)
        command.send_signal(number)
        assert "Traceback" not in command.communicate(timeout=30)[1]
    assert command.returncode == 128 + number and not (folder / "a.json").exists()
    assert not Path("/proc", (folder / "pid").readlink()).exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "required: TARGET"),
        ("numpi", "unknown target 'numpi'; wanted numpy"),
        ("numpy --op max,mux", "unknown op 'mux'"),
        ("numpy --dtype f32", "unknown dtype 'f32'"),
        ("numpy --device tpu", "unknown device 'tpu'"),
        ("numpy --timeout 0", "got '0'"),
        ("numpy --json .", "it is a directory"),
        ("numpy --html nowhere/a.html", "there is no directory"),
        ("numpy --json a --html ./a", "wanted two files"),
        ("numpy --json - --html /dev/stdout", "wanted two files"),
        ("numpy --baseline a --json ./a", "--baseline and --json are both a"),
        ("numpy --baseline a --html a", "--baseline and --html are both a"),
        ("numpy --baseline absent.json", "cannot read absent.json: No such file"),
    ],
)
def test_bad_argument_is_refused_at_once(folder, capsys, arguments, cause):
    with pytest.raises(SystemExit) as refusal:
        main(arguments.split())
    assert refusal.value.code == 2 and cause in capsys.readouterr().err


def test_manual_commands(folder):
    examples = re.findall(r"^\$ python (.*)\n((?:(?!\$ |```).*\n)*)", MANUAL.read_text(), re.M)
    assert examples
    for line, wanted in examples:
        got = subprocess.run([sys.executable, *shlex.split(line)], capture_output=True, text=True)
        assert doctest.OutputChecker().check_output(wanted, got.stdout, doctest.ELLIPSIS), got


def test_manual_python():
    text = MANUAL.read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, MANUAL.name, str(MANUAL), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted and not failed


def test_an_op_that_has_none_of_the_types_is_named(folder):
    done = audit("numpy --op exp --dtype float64")
    assert done.returncode == 3
    assert done.stdout.endswith("samebits has no exp of float64\nnothing was audited\n")
