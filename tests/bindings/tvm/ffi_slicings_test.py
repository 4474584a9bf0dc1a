"""grouped, running and rolling as TVM FFI functions, held to the plain op on each slice."""

import numpy as np
import pytest
import samebits

tvm_ffi = pytest.importorskip("tvm_ffi")

LIBRARY = tvm_ffi.load_module(samebits.library_path())
X = np.random.default_rng(0).standard_normal((5, 3)).astype(np.float32)
X[1, 2] = np.nan
LABELS = np.array([1, 0, 7, 1, 0], np.int16)
POSITIONS = np.arange(5)
# The arguments before `axis`, and the positions of each slice.
SLICINGS = {
    "grouped": ((LABELS, 2), [i == LABELS for i in range(2)]),
    "running": ((), [i >= POSITIONS for i in range(5)]),
    "rolling": ((2,), [(i >= POSITIONS) & (i - 2 < POSITIONS) for i in range(5)]),
}
ROWS = [samebits.describe(op) for op in samebits.ops()]
OPS = [row["name"] for row in ROWS if row["cuts"] == "states" and len(row["inputs"]) == 1]


def as_arrays(results):
    results = results if isinstance(results, tuple | tvm_ffi.Array) else [results]
    return [np.from_dlpack(each) for each in results]


def bits(results):
    return [(each.dtype, each.shape, each.tobytes()) for each in as_arrays(results)]


@pytest.mark.parametrize("slicing", SLICINGS)
@pytest.mark.parametrize("op", OPS)
def test_every_op_with_and_without_outputs(slicing, op):
    own, slices = SLICINGS[slicing]
    wanted = []
    for chosen in slices:
        found = as_arrays(getattr(samebits, op)(X[chosen], 0))
        wanted.append([POSITIONS[chosen][each] for each in found] if "arg" in op else found)
    wanted = tuple(np.stack(each) for each in zip(*wanted, strict=True))
    assert bits(LIBRARY[slicing](op, X, *own, 0)) == bits(wanted)
    outputs = tuple(np.full_like(each.T, 77) for each in wanted)
    assert LIBRARY[slicing](op, X.T, *own, *outputs) is None
    assert bits(tuple(each.T for each in outputs)) == bits(wanted)


def test_the_slicings_own_arguments():
    x = np.float32([1, 2, np.nan, 8])
    for got, wanted in [
        (LIBRARY.running("nansum", x, -1, True), [11, 10, 8, 8]),
        (LIBRARY.running("nansum", x, 0, None, 2), [np.nan, 3, 3, 11]),
        (LIBRARY.rolling("nanmean", x, 2, 0, 2), [np.nan, 1.5, np.nan, np.nan]),
        (LIBRARY.grouped("nansum", x, np.uint8([2, 2, 0, 9]), 3), [0, 0, 3]),
        (LIBRARY.grouped("nansum", x, np.uint8([2, 2, 0, 9]), 3, 0, 1), [np.nan, np.nan, 3]),
    ]:
        assert bits(got) == bits(np.float32(wanted))


def test_the_ops_options_follow_min_count():
    x, mask = np.float32([1, 2, 4, 8]), np.array([True, False, True, True])
    for got, wanted in [
        (LIBRARY.running("sum", x, 0, False, 0, mask, None, None, None), np.float32([1, 1, 5, 13])),
        (LIBRARY.rolling("max", x, 2, 0, None, mask, 3), np.float32([3, 3, 4, 8])),
        (LIBRARY.rolling("var", x, 2, 0, 0, None, 1), np.float32([np.nan, 0.5, 2, 8])),
        (LIBRARY.rolling("sum", x, 2, np.dtype("float64")), np.float64([1, 3, 6, 12])),
    ]:
        assert bits(got) == bits(wanted)


@pytest.mark.parametrize(
    ("slicing", "arguments", "error", "message"),
    [
        ("running", (), TypeError, "running: got 0 arguments; wanted at least op, x$"),
        ("grouped", ("sum", X, LABELS), TypeError, "wanted at least op, x, labels, count"),
        ("rolling", ("sum", X, *[None] * 99), TypeError, "got 101 arguments; wanted at most 9"),
        ("running", (X, X), TypeError, "running: op is not text"),
        ("running", ("sum\0", X), TypeError, "running: op is not text"),
        ("running", ("s" * 999, X), ValueError, "running: op is 's{64}'; wanted a reduction"),
        ("running", ("exp", X), ValueError, "running: op is 'exp'; wanted a reduction"),
        ("running", ("softmax", X), ValueError, "running: op is 'softmax'"),
        ("running", ("vecdot", X, X), ValueError, "running: op is 'vecdot'"),
        ("running", ("prod", X), ValueError, "prod: running cannot take this op"),
        ("running", ("sum", None), TypeError, "sum: x is None"),
        ("running", ("sum", X, None), TypeError, "running: axis has another type"),
        ("running", ("sum", X, 2), ValueError, "sum: axis 2 is out of range"),
        ("running", ("sum", X, 0, 1), TypeError, "reverse has another type; wanted a bool"),
        ("running", ("sum", X, 0, False, 0, None, None, True), ValueError, "accumulate is set"),
        ("running", ("minmax", X, X.copy()), TypeError, r"minmax: out\[0\] is None"),
        ("rolling", ("sum", X, 0), ValueError, "sum: window is 0; wanted 1 or more"),
        ("rolling", ("sum", X, 1.5), TypeError, "rolling: window has another type"),
        ("rolling", ("sum", X, X.copy()), TypeError, "rolling: window has another type"),
        ("grouped", ("sum", X, [0, 1, 0], 2), TypeError, "grouped: labels is not a tensor"),
        ("grouped", ("sum", X, LABELS, None), TypeError, "grouped: count has another type"),
        ("grouped", ("sum", X, LABELS, -1, 0), ValueError, "sum: count is -1"),
        ("grouped", ("sum", X, LABELS, 2), ValueError, r"sum: labels has shape \[5\]"),
        ("grouped", ("sum", X, X[0], 2), TypeError, "sum: labels has type float32"),
        ("grouped", ("sum", X, LABELS, 2, 0, X.copy()), ValueError, r"out has shape \[5, 3\]"),
    ],
)
def test_refusals_are_exceptions(slicing, arguments, error, message):
    with pytest.raises(error, match=message):
        LIBRARY[slicing](*arguments)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("slicing", SLICINGS)
def test_pytorch_tensors_give_pytorch_tensors(slicing, device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    arguments = (X, *SLICINGS[slicing][0], 0)
    moved = [torch.tensor(a, device=device) if isinstance(a, np.ndarray) else a for a in arguments]
    got = LIBRARY[slicing]("mean", *moved)
    assert type(got) is torch.Tensor and got.device.type == device
    assert bits(got.cpu()) == bits(LIBRARY[slicing]("mean", *arguments))
