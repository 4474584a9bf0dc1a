"""Five models with their real weights each give one digest, however and wherever they run.

As a script, it prints the digests. SAMEBITS_TEST_SAMPLES=all runs every way on every instruction
set, and not only the first.
"""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import pytest
import torch
from five_models import ARCHITECTURES, TYPES
from samebits.torch import digest, strict

ROOT = Path(__file__).parents[4]
IS_THOROUGH = os.environ.get("SAMEBITS_TEST_SAMPLES") == "all"
SWITCHES = ("SAMEBITS_ISA", "ATEN_CPU_CAPABILITY", "MKL_ENABLE_INSTRUCTIONS", "ONEDNN_MAX_CPU_ISA")
INSTRUCTION_SETS = {
    "scalar": ("scalar", "default", "SSE4_2", "SSE41"),
    "avx2": ("avx2", "avx2", "AVX2", "AVX2"),
    "avx512": ("avx512", "avx512", "AVX512", "AVX512_CORE"),
}
# The tests' own process has the best instruction set.
MACHINES = [("scalar", 2), ("avx2", 1)]
MACHINES += [("scalar", 1), ("avx2", 2), ("avx512", 1), ("avx512", 2)] * IS_THOROUGH

pytestmark = pytest.mark.skipif(
    not all(
        huggingface_hub.try_to_load_from_cache(each.repository, "model.safetensors")
        for each in ARCHITECTURES.values()
    ),
    reason="`tools/dev real-data` has not fetched the models",
)


def run(name, dtype, every_way=False):
    """For each attention, the results by each way."""
    architecture = ARCHITECTURES[name]
    model, results = architecture.real(dtype), {}
    ways = architecture.ways if every_way else {"alone": architecture.ways["alone"]}
    for attention in architecture.attentions:
        model.set_attn_implementation(attention)
        with torch.no_grad():
            results[attention] = {title: way(model) for title, way in ways.items()}
    return results


@functools.cache
def run_strictly(name, type_name, every_way):
    with strict():
        return run(name, TYPES[type_name], every_way)


@functools.cache
def in_float64(name):
    return run(name, torch.float64)


def all_digests(every_way):
    return {
        f"{name}, {type_name}, {attention}": sorted({digest(each) for each in results.values()})
        for name in ARCHITECTURES
        for type_name in TYPES
        for attention, results in run_strictly(name, type_name, every_way).items()
    }


@pytest.mark.parametrize("type_name", TYPES)
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_no_batch_padding_or_cache_changes_the_result(name, type_name):
    for attention, results in run_strictly(name, type_name, True).items():
        digests = {title: digest(result) for title, result in results.items()}
        assert digests == dict.fromkeys(results, digests["alone"]), attention


@pytest.mark.parametrize("type_name", TYPES)
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_the_results_are_as_near_to_float64_as_pytorchs(name, type_name):
    """Both round between the layers, so chance moves either error by some tens of percent."""
    ours, theirs = run_strictly(name, type_name, True), run(name, TYPES[type_name])
    for attention, wanted in in_float64(name).items():
        errors = [(each[attention]["alone"] - wanted["alone"]).norm() for each in (ours, theirs)]
        print(f"{name}, {type_name}, {attention}: {errors[0] / errors[1]:.2f} of PyTorch's error")
        assert errors[0] <= 1.5 * errors[1], attention


@pytest.mark.parametrize(("isa", "threads"), MACHINES)
def test_no_instruction_set_or_thread_count_changes_the_result(isa, threads):
    if isa != "scalar" and f" {isa}" not in Path("/proc/cpuinfo").read_text():
        pytest.skip(f"no {isa}: this processor lacks it")
    settings = dict(zip(SWITCHES, INSTRUCTION_SETS[isa], strict=True))
    settings |= {f"{each}_THREADS": str(threads) for each in ("SAMEBITS", "OMP_NUM", "MKL_NUM")}
    said = subprocess.check_output([sys.executable, __file__], env=os.environ | settings)
    assert json.loads(said) == all_digests(True)


def test_the_example_prints_what_the_manual_shows():
    command = [sys.executable, ROOT / "examples/generate.py", "--tokens", "6", "The night train"]
    other = dict(zip(SWITCHES, INSTRUCTION_SETS["scalar"], strict=True))
    said = subprocess.check_output(command, env=os.environ | other | {"HF_HUB_OFFLINE": "1"})
    page = (ROOT / "docs/strict.md").read_text()
    assert f'--tokens 6 "The night train"\n{said.decode()}```' in page


if __name__ == "__main__":
    print(json.dumps(all_digests(IS_THOROUGH), indent=2))
