"""The examples of docs/strict.md, and the benchmark that it links to."""

import doctest
import json
import sys
from pathlib import Path

import pytest
import torch
from samebits.torch import strict

ROOT = Path(__file__).parents[4]
PAGE = ROOT / "docs" / "strict.md"


@pytest.mark.filterwarnings("ignore:aten.i0")
def test_examples():
    text = PAGE.read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, PAGE.name, str(PAGE), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted and not failed


@pytest.fixture
def llama_bench(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools" / "peer_bench")
    monkeypatch.setattr("os.environ", {})  # It sets the numbers of threads there.
    before = set(sys.modules)
    import strict_llama

    ours = set(sys.modules) - before
    yield strict_llama
    for name in ours:
        del sys.modules[name]


def test_the_benchmark_writes_every_cell_even_after_one_fails(
    llama_bench, monkeypatch, tmp_path, capsys
):
    _, goals = llama_bench.WORKS["prefill"]
    monkeypatch.setitem(llama_bench.WORKS, "prefill", (lambda model, size: 1 / 0, goals))
    times = tmp_path / "times.json"
    assert llama_bench.main(["--size", "tiny", "--seconds", "0", "--json", str(times)]) == 1
    cells = json.loads(times.read_text())["cells"]
    assert [cell.get("seconds", 0) > 0 for cell in cells] == [False] * 2 + [True] * 4
    printed = capsys.readouterr().out
    assert "FAILED: division by zero" in printed and "goal at most 1.60x" in printed


def test_the_benchmarks_static_step_gives_the_logits_of_prefill(llama_bench):
    with strict(), torch.no_grad():
        model = llama_bench.make_model(llama_bench.SIZES["tiny"], "float32", "cpu")
        calls = []
        hook = model.register_forward_hook(
            lambda _, inputs, outputs: calls.append((inputs[0].clone(), outputs.logits))
        )
        step = llama_bench.static_decoding(model)
        step(), step()
        hook.remove()
        wanted = model(torch.cat([tokens for tokens, _ in calls], 1)).logits[:, -3:]
    assert torch.equal(torch.cat([logits for _, logits in calls], 1), wanted)
