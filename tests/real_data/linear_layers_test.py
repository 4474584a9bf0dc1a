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
# Rows and columns. A GPU streams up to 32 lines, multiplies the middle ones in tiles of float64s,
# and takes the last by residues. With float64 data, it works in pairs.
GPU_SHAPES = [(1, 576), (3, 1536), (8, 576), (32, 192), (128, 17), (100, 576), (2048, 2048)]


@pytest.fixture(scope="module")
def layers():
    if not PATH.exists():
        pytest.skip(f"tests/real_data/save_linear_layers.py has not made {PATH}")
    with np.load(PATH) as file:
        yield file


def operands(layers, name, dtype):
    """The bits of the layer's input and of its weight, both with the inner axis last."""
    x, weight = layers[f"x_{name}"].view("uint32"), layers[f"w_{name}"]
    if dtype == "bfloat16":
        return ((x + 0x7FFF + (x >> 16 & 1)) >> 16).astype("uint16"), weight
    singles = x, weight.astype("uint32") << 16
    unsigned = dtype.replace("float", "uint")
    return [each.view("float32").astype(dtype).view(unsigned) for each in singles]


def transposed(weight, dtype):
    """The view that the model multiplies by."""
    columns, inner = weight.shape
    return Tensor(dtype, (inner, columns), weight.tobytes(), (1, inner))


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
        weight = transposed(weight, dtype)
        batches = [run(isa, "matmul", x, weight) for isa in ISAS]
        for turn, isa in enumerate(ISAS):
            assert np.array_equal(batches[turn], batches[0]), f"{name} on {isa}"
            row = (number * len(ISAS) + turn) % len(x)
            alone = run(isa, "matmul", x[row], weight)
            assert np.array_equal(alone, batches[0][row]), f"row {row} of {name} on {isa}"
        by_vecdot = run(ISAS[-1], "vecdot", x[number % len(x)], weight, axis=0)
        assert np.array_equal(by_vecdot, batches[0][number % len(x)]), name


@pytest.mark.parametrize("dtype", [*DTYPES, "float64"])
@pytest.mark.parametrize("name", SAMPLE)
def test_a_gpu_has_those_bits_by_each_of_its_methods(layers, name, dtype):
    cuda = LIBRARY.backends["cuda"]
    if not cuda.device_count:
        pytest.skip(f"no cuda: {cuda.detail.decode()}")
    pytest.importorskip("cupy")
    x, weight = operands(layers, name, dtype)
    wanted = run(ISAS[-1], "matmul", x, transposed(weight, dtype))
    for height, width in GPU_SHAPES:  # a layer with fewer lines repeats them
        rows, columns = np.arange(height) % len(x), np.arange(width) % len(weight)
        part, wanted_part = weight[columns], wanted[rows][:, columns]
        for layout in transposed(part, dtype), Tensor(dtype, part.T.shape, part.T.tobytes()):
            got = run("cuda", "matmul", x[rows], layout)
            assert np.array_equal(got, wanted_part), f"{height} by {width}, {layout.strides}"
