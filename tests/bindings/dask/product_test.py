"""matmul on Dask arrays: lazy, with the single call's bits for any chunks."""

import pickle

import dask
import dask.array as da
import ml_dtypes
import numpy as np
import pytest
import samebits

RNG = np.random.default_rng(0)


def spread(shape, dtype="f4"):
    return (RNG.standard_normal(shape) * 10.0 ** RNG.integers(-2, 2, shape)).astype(dtype)


def cut(x):
    """At random places, which may coincide and leave empty chunks."""
    ends = (sorted([0, n, *RNG.integers(0, n + 1, RNG.integers(3)).tolist()]) for n in x.shape)
    return da.from_array(x, tuple(tuple(np.diff(each).tolist()) for each in ends))


def assert_like_single_call(x1, x2, **options):
    got = samebits.matmul(x1, x2, **options)
    x1, x2, options = dask.compute(x1, x2, options, scheduler="sync")
    wanted = samebits.matmul(x1, x2, **options)
    assert isinstance(got, da.Array) and (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    got = got.compute(scheduler="sync")
    assert (got.shape, got.dtype, got.tobytes()) == (wanted.shape, wanted.dtype, wanted.tobytes())


@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", ml_dtypes.bfloat16])
@pytest.mark.parametrize(
    "shapes",
    [
        ((40, 50), (50, 45), (45,)),
        ((9,), (9,), ()),
        ((9,), (2, 9, 5), (2, 1)),
        ((3, 4, 9), (9,), (4,)),
        ((2, 1, 20, 9), (3, 9, 20), (3, 20, 1)),
        ((1, 1), (1, 3), (1, 3)),
        ((3, 0), (0, 4), (3, 4)),
        ((0, 6), (6, 4), (4,)),
    ],
)
def test_any_shapes_and_chunks(shapes, dtype):
    x1, x2, bias = (spread(shape, dtype) for shape in shapes)
    assert_like_single_call(cut(x1), cut(x2))
    assert_like_single_call(x1, cut(x2), bias=cut(bias), dtype="f8")
    assert_like_single_call(cut(x1), x2.astype("f8"), bias=bias, dtype="f2")
    assert_like_single_call(x1, x2, bias=cut(bias))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("width", [3, 20])
def test_results_that_estimates_leave_open(dtype, width):
    limits, half = np.finfo(dtype), spread((width, 18), dtype)
    x1, x2 = np.hstack([half, -half, half[:, :2] / 2**40]), spread((38, width), dtype)
    x2[18:36] = x2[:18]
    pairs = [(x1, x2), (x1 * limits.tiny, x2), (x1 * 0, -abs(x2)), (np.sign(x1), np.sign(x2))]
    pairs.append((np.repeat([[limits.max, -limits.max]] * width, 19, 1), np.ones_like(x2)))
    edges = np.array([np.inf, -np.inf, np.nan, 0, limits.max, limits.smallest_subnormal], dtype)
    for _ in range(3):
        pairs.append((np.where(RNG.random(x1.shape) < 0.05, RNG.choice(edges, x1.shape), x1), x2))
    for a, b in pairs:
        for inner, bias in (1, None), (7, b[-1] / 2**40):
            assert_like_single_call(da.from_array(a, (-1, inner)), b, bias=bias)


def test_the_graph_grows_with_the_chunks_and_pickles():
    x = da.from_array(spread((20, 200)), (20, 2))
    result = samebits.matmul(x, x.T)
    ours = result.dask.layers[result.name]
    assert len(ours) < 3 * x.npartitions and max(len(task) - 1 for task in ours.values()) <= 6
    others = samebits.matmul(x, x.T, dtype="f8"), samebits.matmul(x, x.T, bias=x[:, 0])
    assert result.name == samebits.matmul(x, x.T).name
    assert len({each.name for each in (result, *others)}) == 3
    assert pickle.loads(pickle.dumps(result)).compute().tobytes() == result.compute().tobytes()


def test_nothing_is_computed_and_refusals_come_at_once():
    def explode(chunk):
        raise AssertionError("computed")

    x = da.zeros((4, 4), chunks=2).map_blocks(explode, meta=np.empty((0, 0), "f4"))
    result = samebits.matmul(x, x, bias=x)
    with pytest.raises(AssertionError, match="computed"):
        result.compute()
    for kind, words, x2, options in [
        (ValueError, "x2", x[:3], {}),
        (ValueError, "bias", x, {"bias": x[:3]}),
        (TypeError, "x2 is a masked array", da.ma.masked_less(x, 0), {}),
        (ValueError, "x2 has chunks of unknown size", x[x[0] > 0], {}),
        (TypeError, "no out", x, {"out": np.empty((4, 4), "f4")}),
    ]:
        with pytest.raises(kind, match=f"^matmul.*{words}"):
            samebits.matmul(x, x2, **options)
