"""SmolLM2-135M's linear layers, on real activations: a result's bits depend on nothing else.

SAMEBITS_TEST_LAYERS may name another file from save_linear_layers.py, such as its sample.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.append(str(Path(__file__).parents[1] / "suites"))
from c_abi import Call, Library, Tensor
from save_linear_layers import SAMPLE

DEFAULT_PATH = Path(__file__).parents[2] / "build/smollm2_layers.npz"
PATH = Path(os.environ.get("SAMEBITS_TEST_LAYERS", DEFAULT_PATH))
LIBRARY = Library()
ISAS = [
    name for name, each in LIBRARY.backends.items() if each.device == b"cpu" and each.device_count
]
DTYPES = ["float32", "bfloat16"]


@pytest.fixture(scope="module")
def layers():
    if not PATH.exists():
        pytest.skip(f"tests/real_data/save_linear_layers.py has not made {PATH}")
    with np.load(PATH) as file:
        yield file


def operands(layers, name, dtype):
    """The bits of the layer's input, and its weight as the transposed view that the model uses."""
    x, weight = layers[f"x_{name}"].view("uint32"), layers[f"w_{name}"]
    if dtype == "float32":
        weight = weight.astype("uint32") << 16
    else:
        x = ((x + 0x7FFF + (x >> 16 & 1)) >> 16).astype("uint16")
    columns, inner = weight.shape
    return x, Tensor(dtype, (inner, columns), weight.tobytes(), (1, inner))


def run(backend, op, x, weight, **options):
    rows = Tensor(weight.dtype, x.shape, x.tobytes())
    result = Call(LIBRARY, backend).run(op, [rows, weight], options)
    return np.frombuffer(result.memory, x.dtype).reshape(result.shape)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_layer_has_the_same_bits_on_each_instruction_set_and_for_a_row_alone(layers, dtype):
    names = [key.removeprefix("w_") for key in layers if key.startswith("w_")]
    assert len(names) in (30 * 7 + 1, len(SAMPLE))
    for number, name in enumerate(names):
        x, weight = operands(layers, name, dtype)
        batches = [run(isa, "matmul", x, weight) for isa in ISAS]
        for turn, isa in enumerate(ISAS):
            assert np.array_equal(batches[turn], batches[0]), f"{name} on {isa}"
            row = (number * len(ISAS) + turn) % len(x)
            alone = run(isa, "matmul", x[row], weight)
            assert np.array_equal(alone, batches[0][row]), f"row {row} of {name} on {isa}"
        by_vecdot = run(ISAS[-1], "vecdot", x[number % len(x)], weight, axis=0)
        assert np.array_equal(by_vecdot, batches[0][number % len(x)]), name


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", SAMPLE)
def test_a_gpu_has_those_bits_by_each_of_its_methods(layers, name, dtype):
    cuda = LIBRARY.backends["cuda"]
    if not cuda.device_count:
        pytest.skip(f"no cuda: {cuda.detail.decode()}")
    pytest.importorskip("cupy")
    x, weight = operands(layers, name, dtype)
    wanted = run(ISAS[-1], "matmul", x, weight)
    row_major = np.frombuffer(weight.memory, x.dtype).reshape(weight.shape[::-1]).T.tobytes()
    for layout in weight, Tensor(dtype, weight.shape, row_major):
        for count in 1, 3, 8, 100, 2048, 8200:  # the method follows from the count of rows
            rows = np.arange(count) % len(x)
            got = run("cuda", "matmul", x[rows], layout)
            assert np.array_equal(got, wanted[rows]), f"{count} rows, strides {layout.strides}"
