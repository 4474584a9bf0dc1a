"""Which GPUs a build is for, on machines whose nvidia-smi and nvcc are stand-ins."""

import os
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "cmake" / "architectures.cmake"


def choose(
    folder,
    setting,
    gpus,
    *options,
    shown="${SAMEBITS_MACHINE_CODE} ${SAMEBITS_PTX}",
    known="70 75 80 86 89 90 100 120 103",
):
    programs = {
        "nvcc": f"printf 'compute_%s\\n' {known}",
        "nvidia-smi": f"printf '%s\\n' {gpus}" if gpus else "echo 'Driver 580.1 failed'; exit 9",
    }
    for name, line in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)
    (folder / "show.cmake").write_text(
        f'cmake_minimum_required(VERSION 3.21)\ninclude("{SCRIPT}")\nmessage("{shown}")'
    )
    options += ("-DSAMEBITS_NVCC=nvcc", f"-DSAMEBITS_CUDA_ARCHITECTURES={setting}")
    return subprocess.run(
        ["cmake", *options, "-P", folder / "show.cmake"],
        env=os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        check=False,
    ).stderr.rstrip()


@pytest.mark.parametrize(
    ("setting", "gpus", "machine_code_and_ptx"),
    [
        ("native", "7.5", "75 75"),
        ("native", "8.9 8.0 8.9", "80;89 89"),
        ("native", "12.0 9.0", "90;120 120"),
        ("native", "13.0", "120 120"),
        ("native", "7.0 8.6", "86 86"),
        ("native", "7.0", "90 90"),
        ("native", "", "90 90"),
        ("90;75", "8.0", "75;90 90"),
        ("75-virtual", "9.0", " 75"),
        ("all", "8.0", "75;80;90;100;120 100"),
    ],
)
def test_the_build_serves_the_gpus_that_are_there(tmp_path, setting, gpus, machine_code_and_ptx):
    assert choose(tmp_path, setting, gpus) == machine_code_and_ptx


def test_all_leaves_out_what_the_toolkit_does_not_know(tmp_path):
    assert choose(tmp_path, "all", "", known="70 75 80 86 89 90") == "75;80;90 90"


@pytest.mark.parametrize(("gpus", "wanted"), [("8.9", "89 89"), ("", "75;80;90 90")])
def test_pip_builds_for_the_gpus_that_are_there_or_else_for_any(tmp_path, gpus, wanted):
    assert choose(tmp_path, "native", gpus, "-DSKBUILD=2") == wanted


@pytest.mark.parametrize(
    ("quick", "setting", "gpus", "wanted"),
    [
        ("ON", "native", "", "[] unoptimised: ON"),
        ("ON", "native", "8.0", "[80] unoptimised: OFF"),
        ("ON", "90", "", "[90] unoptimised: OFF"),
        ("OFF", "native", "", "[90] unoptimised: OFF"),
    ],
)
def test_only_a_quick_build_for_no_gpu_is_left_unoptimised(tmp_path, quick, setting, gpus, wanted):
    shown = "[${SAMEBITS_MACHINE_CODE}] unoptimised: ${SAMEBITS_QUICK_CUDA}"
    assert choose(tmp_path, setting, gpus, f"-DSAMEBITS_QUICK_BUILD={quick}", shown=shown) == wanted


@pytest.mark.parametrize("setting", ["", "8.6", "sm_90", "75,80"])
def test_a_setting_in_another_form_is_refused(tmp_path, setting):
    assert "wanted native, or numbers" in " ".join(choose(tmp_path, setting, "9.0").split())
