"""What follows from the table, and the manual's examples."""

import doctest
import inspect
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import samebits

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("op", samebits.ops())
def test_each_row_is_a_function(op):
    function, row = getattr(samebits, op), samebits.describe(op)
    names = [*row["inputs"], *(option["name"] for option in row["options"]), "out"]
    assert set(names) <= set(inspect.signature(function).parameters)
    assert function.__doc__.startswith(row["summary"])
    assert pickle.loads(pickle.dumps(function)) is function


def test_the_table_is_the_commands():
    command = [sys.executable, "-m", "samebits", "describe", "argmax", "--json"]
    assert json.loads(subprocess.check_output(command)) == samebits.describe(samebits.argmax)
    with pytest.raises(ValueError, match="argmax"):
        samebits.describe("argmaxx")


def test_importing_and_folding_load_no_framework():
    code = """if True:
        import samebits, sys
        samebits.fold("sum", 1, 2, dtype="bfloat16")
        assert not {"numpy", "torch", "jax", "cupy"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_stub_catches_a_wrong_keyword(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(samebits.__file__).parents[1]))
    code = """import samebits
samebits.sum([1], 0, dtype='f4'), samebits.fold('var', 1, 'nan', ddof=1), samebits.clip([1], max=0)
samebits.partial(samebits.vecdot, (samebits.exp([1]), samebits.vecdot([1], [1], None)))
samebits.max([1], dtype='f4')
samebits.rolling('var', samebits.cumsum([1]), 2, ddof=1, min_count=2)"""
    command = [sys.executable, "-m", "mypy", "--strict", "-c", code]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ':4: error: Unexpected keyword argument "dtype"' in done.stdout
    assert "Found 1 error" in done.stdout


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/slicings.md", "docs/states.md"]
)
def test_examples(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = (ROOT / page).read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


@pytest.mark.parametrize("device", ["cpu", " CPU:0", np.zeros(1)])
def test_the_cpu_has_nothing_to_preload(device):
    assert samebits.preload(device, "sum", samebits.max) is None


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["cuda"], "wanted a GPU's number"),
        (["cuda:99"], "cuda:99"),
        ([99, "sum"], "sum: .*cuda:99"),
        (["cpu", "summ"], "did you mean 'sum'"),
    ],
)
def test_preload_names_what_is_not_there(arguments, words):
    with pytest.raises(ValueError, match=words):
        samebits.preload(*arguments)
