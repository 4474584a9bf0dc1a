"""What users wrote and stored with each earlier release works with this one.

A release's folder is never edited. It holds that release's headers and C examples, the examples of
its manual with what they printed, and files that it wrote. docs/extending.md says how to add one.
"""

import doctest
import json
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import samebits
from store_states import halves, result_bytes

HERE = Path(__file__).parent
PACKAGE = Path(samebits.library_path()).parent


@pytest.fixture(params=sorted(HERE.glob("[0-9]*")), ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{PACKAGE}/bin{os.pathsep}{os.environ['PATH']}")
    Path("examples").symlink_to(HERE.parents[1] / "examples")
    return request.param


def run(command):
    return subprocess.check_output(command, text=True, shell=isinstance(command, str))


def compile_with_its_headers(release, name, *flags):
    """Only DLPack's header is today's."""
    programs = release / "programs"
    includes = ["-I", programs, "-idirafter", samebits.include_path()]
    run(["cc", *includes, programs / f"{name}.c", "-o", name, *flags])


def test_a_program_that_loads_the_library(release):
    compile_with_its_headers(release, "dlopen", "-ldl")
    printed = run(["./dlopen", samebits.library_path()])
    assert printed == "max: 1e+30 nan\nnanmax: 1e+30 3\nnansum: 1 5\n"


def test_a_program_that_links_it(release):
    compile_with_its_headers(
        release, "consumer", f"-L{PACKAGE}", f"-Wl,-rpath,{PACKAGE}", "-lsamebits"
    )
    assert run("./consumer") == "5 nan\n"


def test_a_plugin(release):
    compile_with_its_headers(release, "plugin", "-shared", "-fPIC")
    wanted = (np.load("examples/nan_row.npy") < 0).sum(1).tolist()
    printed = run("samebits --plugin ./plugin run count_negative examples/nan_row.npy --axis 1")
    assert json.loads(printed) == wanted
    script = """import numpy, samebits
samebits.load_plugin("./plugin")
print(samebits.count_negative(numpy.load("examples/nan_row.npy"), 1).tolist())"""
    assert json.loads(run([sys.executable, "-c", script])) == wanted


def test_the_python_examples_of_its_manual(release):
    failed, attempted = doctest.testfile(str(release / "session.txt"), module_relative=False)
    assert attempted and not failed


def test_the_commands_of_its_manual(release):
    examples = re.findall(r"^\$ (.*)\n([^$]*)", (release / "commands.txt").read_text(), re.M)
    assert examples
    for command, printed in examples:
        assert run(command) == printed, command


def test_its_states_finish_as_they_did_and_merge_with_new_ones(release):
    records = pickle.loads((release / "states.pickle").read_bytes())
    assert len({op for op, *_ in records}) >= 27
    for op, dtype, pickled, stored, finished in records:
        first, second = halves(dtype)
        rest = samebits.partial(op, second, 1, offset=first.shape[1])
        whole = result_bytes(getattr(samebits, op)(np.hstack([first, second]), 1))
        for state in pickle.loads(pickled), samebits.State.from_bytes(stored):
            assert result_bytes(samebits.finish(state)) == finished, (op, dtype)
            assert result_bytes(samebits.finish(samebits.merge(state, rest))) == whole, (op, dtype)


def test_its_audit_serves_as_a_baseline(release, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(HERE / "faulty_numpy"), prepend=os.pathsep)
    audit = [sys.executable, "-m", "samebits.audit", "numpy", "--op=nanmax", "--dtype=float32"]
    fault = "fault: numpy/cpu/nanmax/float32/nan\n"
    fresh, known = (
        subprocess.run([*audit, *more], capture_output=True, text=True)
        for more in ([], ["--baseline", release / "audit.json"])
    )
    assert fault in fresh.stdout
    assert known.returncode < 2 and fault not in known.stdout, known.stderr
