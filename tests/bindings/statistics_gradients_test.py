"""The gradients of average, covariance and correlation, which PyTorch and JAX share."""

import functools

import numpy as np
import pytest
from samebits._derivatives import PARTIALS

torch = pytest.importorskip("torch")
jax = pytest.importorskip("jax")
sj = pytest.importorskip("samebits.jax", exc_type=ImportError)

import samebits.torch  # noqa: E402, F401

RNG = np.random.default_rng(0)
NAN = np.nan


def in_torch(op, pair, axis=None, device="cpu", **options):
    """The gradients of the sum of the results, for each input that is of a float type."""
    tensors = [torch.tensor(x, device=device, requires_grad=x.dtype.kind == "f") for x in pair]
    if "covariance" in op:
        options.setdefault("correction", 0)
    getattr(torch.ops.samebits, op)(*tensors, axis, **options).sum().backward()
    return [each.grad.cpu().numpy() for each in tensors if each.requires_grad]


def in_jax(op, pair, axis=None, **options):
    floats = [i for i, x in enumerate(pair) if x.dtype.kind == "f"]
    gradient = jax.grad(lambda *pair: getattr(sj, op)(*pair, axis, **options).sum(), floats)
    with jax.enable_x64(any(x.itemsize == 8 for x in pair)):
        return list(map(np.asarray, jax.jit(gradient)(*pair)))


@pytest.fixture(params=["torch", "torch on a GPU", "jax"])
def gradients(request):
    if request.param == "torch on a GPU":
        if not torch.cuda.is_available():
            pytest.skip("no GPU")
        return functools.partial(in_torch, device="cuda")
    return in_torch if request.param == "torch" else in_jax


def by_pytorch(op, pair, correction=0):
    """Along the first axis, in float64. The second input is a vector."""
    leaves = [torch.tensor(x.astype("f8"), requires_grad=True) for x in pair]
    table, vector = leaves
    if op == "average":
        results = vector @ table / vector.sum()
    else:
        rows = torch.vstack([vector, table.T])
        results = rows.cov(correction=correction) if op == "covariance" else rows.corrcoef()
        results = results[0, 1:]
    return [each.numpy() for each in torch.autograd.grad(results.sum(), leaves)]


def assert_close(got, wanted, dtype, tolerance):
    for each, reference in zip(got, wanted, strict=True):
        assert each.dtype == dtype and each.shape == np.shape(reference)
        np.testing.assert_allclose(each, reference, 0, tolerance * np.abs(reference).max())


@pytest.mark.parametrize("op", PARTIALS)
def test_a_skipped_position_gets_zero_and_changes_no_other(gradients, op):
    table, vector = RNG.normal(size=(7, 3)), RNG.uniform(1, 2, 7)
    table[1], table[4, 0], vector[4] = NAN, np.inf, NAN
    kept, options = [0, 2, 3, 5, 6], {"correction": 1} if op == "covariance" else {}
    got = gradients(f"nan{op}", (table, vector), 0, **options)
    assert not any(each[[1, 4]].any() for each in got)
    wanted = by_pytorch(op, (table[kept], vector[kept]), **options)
    assert_close([each[kept] for each in got], wanted, "f8", 1e-13)
    nothing = gradients(f"nan{op}", (np.float32([NAN, 1]), np.float32([1, NAN])))
    assert not np.any(nothing)


@pytest.mark.parametrize("op", PARTIALS)
def test_float32_far_from_zero_and_at_the_ends_of_its_range(gradients, op):
    """A plain formula would lose the deviations, or overflow."""
    table, vector = RNG.integers(1, 9, (5, 2)), RNG.permutation(5) + 3
    for pair in (
        (table + 2**23, vector + 2**23),
        (table * 4e37, vector * 4e37),
        (table, vector * 1e-30),
    ):
        pair = [x.astype("f4") for x in pair]
        got, wanted = gradients(op, pair, 0), by_pytorch(op, pair)
        for each, reference in zip(got, wanted, strict=True):
            slack = 1e-5 * np.abs(reference).max() + 2.0**-125  # XLA flushes subnormals.
            np.testing.assert_allclose(each, reference, 0, slack)


def test_a_wide_integer_keeps_its_distance_from_the_mean(gradients):
    times = 2**40 + np.arange(3)
    (got,) = gradients("covariance", (np.float16([5, 1, 2]), times), correction=1)
    assert_close([got], [[-0.5, 0, 0.5]], "f2", 0)


@pytest.mark.parametrize("op", PARTIALS)
@pytest.mark.parametrize(
    "start",
    [
        np.int32(1_700_000_000),
        np.int32(-(2**31)),
        np.uint32(2**32 - 2**16 - 2),
        np.int64(2**60 - 2),
        np.uint64(2**63 - 2),
    ],
    ids=repr,
)
def test_integers_that_no_float_holds_have_the_gradient_of_their_distances(gradients, op, start):
    """Without x64, JAX has only float32 for the 32-bit ones."""
    steps, floats = np.array([[0, 7], [1, 2], [5, 3]], start.dtype), np.float32([1, 2, 4])
    wanted = by_pytorch(op, (steps, floats))[1]
    assert_close(gradients(op, (start + steps, floats), 0), [wanted], "f4", 1e-5)


def test_a_result_that_is_nan_has_nan_gradients(gradients):
    pair = np.float32([1, 2]), np.float32([3, 3])
    assert np.isnan(gradients("correlation", pair)).all()
    assert np.isnan(gradients("covariance", pair, correction=2)).all()
