"""The Arm build gives this machine's bytes for hard inputs, in any floating-point mode."""

import json
import os
import random
import shlex
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import relay
from c_abi import Call, Library, RefusedError, Tensor, option_names

if not relay.COMMAND:
    pytest.skip("`tools/dev test-neon` runs this", allow_module_level=True)

LIBRARY = Library()


def from_json(tensor):
    shape, strides = tuple(tensor["shape"]), tuple(tensor["strides"])
    return Tensor(tensor["dtype"], shape, bytes.fromhex(tensor["hex"]), strides, tensor["offset"])


@pytest.fixture(scope="module")
def cases():
    lines = subprocess.check_output(os.environ["SAMEBITS_TEST_HARD_INPUTS"]).splitlines()
    return [
        (
            [from_json(case[name]) for name in ("input", "second") if name in case],
            from_json(case["mask"]),
            case["axes"],
            case["kind"],
        )
        for case in map(json.loads, lines)
    ]


def reversed_along(tensor, axis):
    strides = list(tensor.strides)
    step = strides[axis] * (LIBRARY.dtypes[tensor.dtype] >> 8 & 0xFF) // 8
    strides[axis] *= -1
    offset = tensor.offset + (tensor.shape[axis] - 1) * step
    return replace(tensor, strides=tuple(strides), offset=offset)


def draw_arguments(row, given, mask, axes, draw):
    """Half of the calls are plain, since a mask or a further term spoils a tie."""
    x = given[0]
    size = len(x.memory) - len(x.memory) % 8
    turned = replace(x, memory=x.memory[8:size] + x.memory[:8] + x.memory[size:])
    inputs = [*given, turned, reversed_along(x, 0)][: row.input_count]
    options = {"axis": [axis for axis in range(len(x.shape)) if axes >> axis & 1]}
    if draw.random() < 0.5:
        extras = {"where": mask, "initial": 1, "accumulate": 1, "last": 1, "correction": 1.0}
        if "eps" in option_names(row):
            extras = {
                "weight": turned,
                "bias": reversed_along(x, 0),
                "eps": draw.choice([0.0, 1.0]),
            }
        options |= {name: value for name, value in extras.items() if draw.random() < 0.5}
    output_type = draw.choice([None] * 12 + ["float16", "bfloat16", "float32", "float64"])
    return (
        inputs,
        {name: options[name] for name in option_names(row) if name in options},
        output_type,
    )


def draw_factors(given, axes, draw):
    """Of a matrix product whose results include those of the case's vecdot."""
    shape = given[0].shape
    inner = axes.bit_length() - 1
    kept = next(axis for axis in range(len(shape)) if not axes >> axis & 1)
    lines = min(shape[kept], draw.choice([2, 30]))
    form = draw.choice(["matrices", "matrices", "batches", "repeated"])
    factors = []
    for which, x in enumerate(given):
        along, across = (x.strides[inner], x.strides[kept]) if x.shape == shape else (1, 0)
        batches, count = {
            "matrices": ((1, 0), (lines, across)),
            "batches": ((shape[kept], across), (1, 0)),
            "repeated": ((1, 0), (9, 0)),
        }[form]
        matrix = [count, (shape[inner], along)][:: -1 if which else 1]
        extents, strides = zip(batches, *matrix, strict=True)
        factors.append(replace(x, shape=extents, strides=strides))
    bias = replace(given[0], shape=(factors[1].shape[2],), strides=(factors[0].strides[1],))
    output_type = draw.choice([None] * 12 + ["float16", "bfloat16", "float32", "float64"])
    return factors, {"bias": bias} if draw.random() < 0.3 else {}, output_type


def takes(op, dtype):
    found = LIBRARY.c.samebits_op_find(op.encode())
    return LIBRARY.c.samebits_op_has_kernel(found, b"scalar", LIBRARY.dtypes[dtype])


def outcome(call, *arguments):
    try:
        return call.run(*arguments)
    except RefusedError:
        return None


@pytest.mark.parametrize("op", LIBRARY.rows)
def test_same_bytes(op, cases):
    draw = random.Random(op)
    row = LIBRARY.rows[op]
    is_product = op == "matmul"
    input_count = 2 if is_product or (row.input_count == 2 and "axis" in option_names(row)) else 1
    cases = [case for case in cases if len(case[0]) == input_count and takes(op, case[0][0].dtype)]
    answered = 0
    for number, (inputs, mask, axes, kind) in enumerate(cases):
        if is_product:
            arguments = op, *draw_factors(inputs, axes, draw)
        else:
            arguments = op, *draw_arguments(row, inputs, mask, axes, draw)
        want = outcome(Call(LIBRARY, "scalar"), *arguments)
        answered += want is not None
        for backend, setting in [
            ("neon", 0),
            *((each, draw.randrange(1000)) for each in relay.BACKENDS),
        ]:
            got = outcome(relay.RelayedCall(LIBRARY, backend, setting), *arguments)
            assert got == want, (
                f"case {number}: {inputs[0].dtype}, kind {kind}, {backend}, setting {setting}"
            )
    assert answered > len(cases) / 3


def test_states_merge_across_machines(tmp_path):
    programs = [
        shlex.split(os.environ[f"SAMEBITS_TEST_{each}"]) for each in ("STATES", "ARM_STATES")
    ]
    files = [tmp_path / "x86", tmp_path / "arm", Path(__file__).parent / "states_v1" / "cuda.txt"]
    for third, program in enumerate(programs):
        files[third].write_bytes(subprocess.check_output([*program, "make", str(third)]))
    for program in programs:
        assert subprocess.check_output([*program, "merge", *files]) == b"42\n"
