"""Dask arrays and xarray: lazy results, with the single call's bits for any chunks."""

import doctest
import pickle
import subprocess
import sys
from pathlib import Path

import dask
import dask.array as da
import distributed
import ml_dtypes
import numpy as np
import pytest
import samebits
import xarray as xr
from samebits._dask.tasks import Piece

REDUCTIONS = [op for op in samebits.ops() if samebits.describe(op)["kind"] == "reduction"]
OPS = [op for op in REDUCTIONS if "prod" not in op]
BINARY_REDUCTIONS = [
    op for op in samebits.ops() if samebits.describe(op)["kind"] == "binary_reduction"
]
RNG = np.random.default_rng(0)
SHAPE = (7, 4, 5)
X = (RNG.standard_normal(SHAPE) * 10.0 ** RNG.integers(-4, 4, SHAPE)).astype("f4")
HOLED = np.where(RNG.random(SHAPE) < 0.1, np.nan, X)
TIED = RNG.integers(0, 3, SHAPE).astype("f4")
MASK = RNG.random(SHAPE) < 0.7
MASK[3] = True
CHUNKS = ((0, 3, 1, 0, 3), (4, 0), (2, 3))


def lazy(array, chunks=CHUNKS):
    return da.from_array(array, chunks, asarray=False)


def unknown(array):
    """The same values, in chunks of unknown size on axis 0."""
    return lazy(array, 2)[da.ones(len(array), dtype=bool, chunks=2)]


def explosive(shape=SHAPE, dtype="f4"):
    def explode(chunk):
        raise AssertionError("computed")

    return da.zeros(shape, chunks=2).map_blocks(explode, meta=np.empty((0,) * len(shape), dtype))


def bits(result):
    if isinstance(result, tuple):
        return [bits(each) for each in result]
    return type(result), result.dtype, result.shape, result.tobytes()


def assert_computes_to(results, wanted):
    """Takes lists of each, so that one graph runs them all."""
    for result, got, reference in zip(results, dask.compute(*results), wanted, strict=True):
        assert bits(got) == bits(reference), result
        for array in result if isinstance(result, tuple) else (result,):
            first = reference[0] if isinstance(reference, tuple) else reference
            assert isinstance(array, da.Array) and array.dtype == first.dtype
            assert all(a == b or np.isnan(a) for a, b in zip(array.shape, first.shape, strict=True))


def assert_like_single_call(op, x, chunked, calls):
    function = getattr(samebits, op)
    assert_computes_to(
        [function(chunked, **options) for options in calls],
        [function(x, **dask.compute(options)[0]) for options in calls],
    )


def options_of(op):
    return [option["name"] for option in samebits.describe(op)["options"]]


@pytest.mark.parametrize("op", OPS)
def test_any_axes(op):
    calls = [{"axis": axis} for axis in (None, 0, 1, -1, (2, 0), ())]
    calls += [{"axis": axis, "keepdims": True} for axis in (None, 1, [0, 1])]
    x = HOLED if "nan" in op else X
    assert_like_single_call(op, x, lazy(x), calls)


@pytest.mark.parametrize("op", OPS)
def test_options(op):
    options = {name: 1.5 for name in ("initial", "correction") if name in options_of(op)}
    if samebits.describe(op)["output_type"] in ("total", "real"):
        options["dtype"] = "float64"
    masks = [MASK, lazy(MASK, 3), lazy(MASK[0, :, :1], (2, (0, 1))), MASK[0, 0].tolist(), False]
    calls = [options | {"axis": (0, 2), "where": where} for where in masks]
    assert_like_single_call(op, HOLED, lazy(HOLED), calls)


@pytest.mark.parametrize("op", [op for op in OPS if "arg" in op])
def test_ties_between_chunks(op):
    axes = (None, 0, (0, 2), (1, 2))
    calls = [{"axis": axis, "last": last} for axis in axes for last in (False, True)]
    assert_like_single_call(op, TIED, lazy(TIED, (3, 2, 2)), calls)


@pytest.mark.parametrize("dtype", ["i1", "u8", "?", ">f8", ml_dtypes.bfloat16])
def test_types(dtype):
    x = TIED.astype(dtype)
    for op in ("sum", "mean", "minmax"):
        assert_like_single_call(op, x, lazy(x), [{"axis": 0}, {}])


@pytest.mark.parametrize("op", OPS)
def test_masked_chunks(op):
    x = np.ma.array(X, mask=~MASK)
    # This leaves some chunks without a mask, and others all masked.
    chunked = da.ma.masked_where(lazy(~MASK, (1, 4, 5)), lazy(X, (1, 4, 5)))
    where = np.arange(7).reshape(7, 1, 1) > 1
    calls = [{"axis": 0}, {"axis": 0, "where": where, "keepdims": True}, {"axis": (1, 2)}]
    calls += [{"axis": (1, 2), "where": MASK[0] | (np.arange(5) > 0)}]
    assert_like_single_call(op, x, chunked, calls)


def test_a_slice_that_is_all_masked():
    x = lazy(np.ma.array([[1.0, 2], [3, 4]], mask=[[1, 0], [1, 1]]), 1)
    assert samebits.max(x, 0, initial=0).compute().tolist() == [0, 2]
    with pytest.raises(ValueError, match="all masked"):
        samebits.max(x, 0).compute()


def test_no_elements_and_no_axes():
    empty = np.ones((0, 3), "f4")
    chunked = lazy(empty, ((0, 0), (1, 2)))
    assert_like_single_call("mean", empty, chunked, [{}, {"axis": 0}, {"axis": 1}])
    assert_like_single_call("argmax", empty, chunked, [{"axis": 1}])
    assert_like_single_call("max", empty, chunked, [{"axis": 0, "initial": 2}])
    assert_like_single_call("minmax", np.array(2.0), lazy(np.array(2.0), ()), [{}])


def test_unknown_chunk_sizes():
    x = unknown(X)
    assert_like_single_call("var", X, x, [{}, {"axis": 0, "where": unknown(MASK)}, {"axis": 2}])
    assert_like_single_call("sum", X, x, [{"axis": 0, "where": MASK[0]}])
    assert_like_single_call("argmax", X, x, [{"axis": (1, 2)}])
    assert_computes_to([samebits.maximum(x, X[0])], [samebits.maximum(X, X[0])])
    for call in (lambda: samebits.argmax(x, 0), lambda: samebits.sum(x, where=MASK)):
        with pytest.raises(ValueError, match="compute_chunk_sizes"):
            call()


def test_only_where_is_lazy():
    assert_like_single_call("sum", X, X, [{"axis": 0, "where": lazy(MASK)}])


@pytest.mark.parametrize("op", ["prod", "nanprod"])
def test_a_product_needs_whole_slices(op):
    assert_like_single_call(op, HOLED, lazy(HOLED), [{"axis": 1, "where": MASK, "initial": 3}])
    with pytest.raises(ValueError, match=rf"^{op}: .*rechunk\({{0: -1, 2: -1}}\)"):
        getattr(samebits, op)(lazy(X), (0, 2))


ROW, COLUMN = RNG.standard_normal(5), RNG.integers(-9, 9, 7)
OTHER_CHUNKS = (2, 3, (1, 0, 4))


def test_two_inputs():
    masked, masked_column = np.ma.array(X, mask=~MASK), np.ma.array(COLUMN, mask=COLUMN > 4)
    calls = [
        lambda cut: samebits.vecdot(cut(X), cut(TIED)),
        lambda cut: samebits.vecdot(cut(X), cut(X[::-1], OTHER_CHUNKS), None),
        lambda cut: samebits.vecdot(cut(HOLED, -1), cut(X, OTHER_CHUNKS), (0, 2), keepdims=True),
        lambda cut: samebits.vecdot(cut(X, (2, 3, -1)), cut(TIED, (3, 1, -1))),
        lambda cut: samebits.vecdot(cut(X), cut(X[0], (3, 1)), ()),
        lambda cut: samebits.vecdot(cut(X), ROW, dtype="f4", initial=1.5),
        lambda cut: samebits.vecdot(X, cut(ROW, 2), where=cut(MASK, 3)),
        lambda cut: samebits.vecdot(X, ROW, where=cut(MASK[0], 3)),
        lambda cut: samebits.vecdot(cut(COLUMN, 3), cut(X), 0, where=MASK[0, 0]),
        lambda cut: samebits.vecdot(COLUMN.tolist(), cut(X), -3, keepdims=True),
        lambda cut: samebits.vecdot(cut(X[:5], 2), cut(ROW, 3), [0]),
        lambda cut: samebits.vecdot(cut(X[:, :1], (3, (0, 1), 2)), cut(X[:1], 2), (0, 1)),
        lambda cut: samebits.vecdot(cut(X[:, :1], 3), X[0], (-3, -1)),
        lambda cut: samebits.vecdot(cut(X), np.float64(0.1), None),
        lambda cut: samebits.vecdot(cut(X[:0], ((0, 0), 2, 2)), cut(ROW[:0], -1), 0),
        lambda cut: samebits.vecdot(cut(masked), cut(masked_column, 2), 0),
        lambda cut: samebits.vecdot(masked_column, cut(X), 0),
    ]
    assert_computes_to([call(lazy) for call in calls], [call(lambda x, _=0: x) for call in calls])


@pytest.mark.parametrize("op", BINARY_REDUCTIONS)
def test_every_reduction_of_two_inputs(op):
    function, masked = getattr(samebits, op), np.ma.array(X, mask=~MASK)
    options = {"correction": 1} if "correction" in options_of(op) else {}
    calls = [
        lambda cut: function(cut(X), cut(TIED, OTHER_CHUNKS), None, **options),
        lambda cut: function(cut(HOLED), cut(COLUMN, 2), 0, keepdims=True, dtype="f4"),
        lambda cut: function(cut(masked), ROW, -1, where=cut(MASK[::-1], 3), **options),
        lambda cut: function(cut(HOLED, (2, 3, -1)), ROW, -1, **options),
    ]
    assert_computes_to([call(lazy) for call in calls], [call(lambda x, _=0: x) for call in calls])


def test_thin_chunks_of_two_inputs_are_joined():
    x, weights = RNG.standard_normal((12, 1 << 12)).astype("f4"), RNG.standard_normal(12)
    result = samebits.vecdot(lazy(x, (1, -1)), lazy(weights, 5), 0)
    assert_computes_to([result], [samebits.vecdot(x, weights, 0)])
    assert not any("partial" in key[0] for key in result.dask)


def test_two_inputs_in_chunks_of_unknown_size():
    results = [samebits.vecdot(unknown(X), each, 0) for each in (unknown(TIED), unknown(COLUMN))]
    assert_computes_to(results, [samebits.vecdot(X, each, 0) for each in (TIED, COLUMN)])
    with pytest.raises(ValueError, match=r"x2 cannot be lined up .* compute_chunk_sizes"):
        samebits.vecdot(unknown(X), COLUMN, 0)
    # Both have four elements, and each chunk of one element could be broadcast to one of three.
    x, picks = da.arange(6.0, chunks=3), lazy(np.array([1, 0, 0, 1, 1, 1], bool), 3)
    with pytest.raises(ValueError, match="sizes 1 and 3 on axis 0"):
        samebits.vecdot(x[picks], x[picks[::-1]]).compute()


@pytest.mark.parametrize("op", ["softmax", "log_softmax", "layer_norm", "rms_norm"])
def test_a_normalisation_joins_the_chunks_of_its_slices(op):
    calls = [{}, {"axis": None}, {"axis": (0, 2), "dtype": "float16"}, {"axis": ()}]
    if "weight" in options_of(op):
        calls += [{"weight": lazy(X[0], 3), "eps": 2}, {"axis": 0, "weight": X[:, :1]}]
    if "bias" in options_of(op):
        calls += [{"axis": 1, "bias": lazy(X[0, :, :1], (2, (0, 1)))}]
    assert_like_single_call(op, X, lazy(X), calls)
    assert_like_single_call(op, X, unknown(X), [{}])
    assert_like_single_call(op, X[:0], lazy(X[:0], 2), [{}, {"axis": 0}])
    assert getattr(samebits, op)(explosive()).chunks == ((2, 2, 2, 1), (2, 2), (5,))


def test_joined_slices_make_no_large_chunk():
    with dask.config.set({"array.chunk-size": "8KiB"}):
        x = da.ones((64, 1024), dtype="f4", chunks=(64, 8))
        assert samebits.softmax(x).chunksize == (2, 1024)


def test_only_a_weight_is_lazy():
    assert_like_single_call("rms_norm", X, X, [{"weight": lazy(X[0, 0], 2)}])


def test_a_normalisation_refuses_at_once():
    for kind, words, x, options in [
        (TypeError, "float64", explosive(dtype="f8"), {}),
        (TypeError, "x is masked", lazy(np.ma.array(X, mask=MASK)), {}),
        (ValueError, "weight has shape", explosive(), {"weight": explosive((4,))}),
        (ValueError, "eps is -1", explosive(), {"eps": -1}),
        (ValueError, "x has chunks of unknown size", unknown(X), {"axis": 0}),
    ]:
        with pytest.raises(kind, match=f"rms_norm: .*{words}"):
            samebits.rms_norm(x, **options)


def test_elementwise():
    masked = np.ma.array(X, mask=MASK)
    calls = [
        lambda cut: samebits.maximum(cut(HOLED), 0),
        lambda cut: samebits.fmin(X[0], cut(HOLED)),
        lambda cut: samebits.fmax(cut(X), cut(TIED[:1], ((0, 1), 3, 1))),
        lambda cut: samebits.clip(cut(X), max=cut(TIED, 2)),
        lambda cut: samebits.clip(cut(X), np.float32(-1), "0x1p-3"),
        lambda cut: samebits.fmax(cut(X[0, 0, :0], ((0, 0),)), cut(X[0, :, :0], (3, (0, 0, 0)))),
        lambda cut: samebits.minimum(cut(X), masked),
        lambda cut: samebits.minimum(cut(masked), 1),
        lambda cut: samebits.exp(cut(HOLED)),
        lambda cut: samebits.exp(cut(X.astype(ml_dtypes.bfloat16))),
        lambda cut: samebits.exp(cut(masked)),
    ]
    assert_computes_to([call(lazy) for call in calls], [call(lambda x, _=0: x) for call in calls])


REFUSALS = [
    (ValueError, "axis 3 is out of range", lambda x: samebits.sum(x, 3)),
    (ValueError, "repeated", lambda x: samebits.sum(x, (0, -3))),
    (TypeError, "int8", lambda x: samebits.sum(x, dtype="i1")),
    (TypeError, "complex64", lambda x: samebits.sum(x.astype("c8"))),
    (ValueError, "empty", lambda x: samebits.argmax(x[:0])),
    (ValueError, "wanted initial", lambda x: samebits.max(x, where=x > 0)),
    (ValueError, "where has shape", lambda x: samebits.sum(x, where=[True, False])),
    (TypeError, "where has type", lambda x: samebits.sum(x, where=x)),
    (TypeError, "masked", lambda x: samebits.sum(x, where=np.ma.array(MASK))),
    (ValueError, "correction", lambda x: samebits.var(x, ddof=-1)),
    (TypeError, "no out", lambda x: samebits.sum(x, out=np.empty((), "f4"))),
    (TypeError, "wanted the type", lambda x: samebits.maximum(x, np.zeros(5))),
    (ValueError, "broadcast", lambda x: samebits.maximum(x, X[:2])),
    (TypeError, "^exp: .*float64", lambda x: samebits.exp(x.astype("f8"))),
    (ValueError, "x2 has 5 elements", lambda x: samebits.vecdot(x, ROW, 0)),
    (ValueError, "ambiguous", lambda x: samebits.vecdot(x, x[0], 1)),
    (ValueError, "where has shape", lambda x: samebits.vecdot(x, COLUMN, 0, where=COLUMN > 0)),
    (TypeError, "x2 is a lazy", lambda x: samebits.partial("vecdot", (X, x))),
    (TypeError, "initial is a lazy", lambda x: samebits.sum(X, initial=x[0, 0, 0])),
    (TypeError, "x is a lazy", lambda x: samebits.partial("sum", x)),
    (TypeError, "where is a lazy", lambda x: samebits.partial("sum", X, where=x > 0)),
    (TypeError, "x is a lazy DataArray", lambda x: samebits.sum(xr.DataArray(x))),
]


@pytest.mark.parametrize(("kind", "words", "call"), REFUSALS)
def test_refusals_come_at_once(kind, words, call):
    with pytest.raises(kind, match=words):
        call(explosive())


def test_nothing_is_computed_until_asked():
    x = explosive()
    results = [samebits.argmax(x, where=x > 0), *samebits.minmax(x, 0), samebits.clip(x, x[0])]
    for result in [*results, samebits.exp(x), samebits.vecdot(COLUMN, x, 0)]:
        with pytest.raises(AssertionError, match="computed"):
            result.compute()


def test_the_graph_is_a_small_tree():
    x = da.ones((40, 25, 2), chunks=1)
    result = samebits.argmax(x, (0, 1))
    ours = {key: task for key, task in result.dask.items() if key not in x.dask}
    assert len(ours) < 1.5 * x.npartitions
    assert max(len(task) - 1 for task in ours.values()) == 4


@pytest.mark.parametrize("op", ["nanmean", "max", "argmax"])
def test_thin_chunks_are_joined_before_they_become_states(op):
    x = np.ma.masked_equal(RNG.integers(0, 9, (12, 5, 1 << 15)), 0).astype("f2")
    chunked = lazy(x, (1, (2, 0, 2, 1), -1))
    calls = [{"axis": (0, 1)}, {"axis": (0, 1), "where": lazy(x.data > 1, (5, 5, -1))}]
    assert_like_single_call(op, x, chunked, calls)
    layer = getattr(samebits, op)(chunked, (0, 1))
    assert sum("partial" in key[0] for key in layer.dask.layers[layer.name]) <= 18


@pytest.mark.parametrize("op", ["nansum", "nanvar", "argmax", "minmax"])
def test_large_states_travel_whole_and_small(op):
    x = RNG.standard_normal((3, 150, 201)).astype("f4")
    for data in x, x + 9, x * 0, np.where(x > 3, np.inf, x * 1e30):
        piece = Piece(samebits.partial(op, data, 0), None)
        sent = pickle.dumps(piece)
        assert bits(pickle.loads(sent).state.tensor) == bits(piece.state.tensor)
        assert pickle.loads(sent).state.to_bytes() == piece.state.to_bytes()
        assert "nan" not in op or len(sent) < piece.state.tensor.nbytes / 2


def test_joining_makes_no_large_chunk():
    x = da.ones((400, 4096, 4096), chunks=(1, 4096, (0, 4096)))
    result = samebits.nanmean(x, 0)
    assert result.chunks == x.chunks[1:]
    tasks = sum(key[0].startswith("samebits_nanmean_partial") for key in result.dask)
    assert tasks >= 400


@pytest.mark.parametrize("op", ["var", "minmax"])
def test_kept_axes_that_were_cut_finer_come_back(op, monkeypatch):
    monkeypatch.setattr("samebits._dask.grid.JOINED_CHUNK_BYTES", 1)
    x = RNG.standard_normal((6, 3, 20000)).astype("f4")
    calls = [{"axis": 0}, {"axis": 0, "keepdims": True}]
    assert_like_single_call(op, x, lazy(x, (1, (0, 3), -1)), calls)


def test_keys_depend_on_the_call_alone():
    calls = [
        {},
        {"axis": 0},
        {"keepdims": True},
        {"dtype": "f8"},
        {"where": MASK},
        {"where": ~MASK},
    ]
    calls += [{"initial": each} for each in (0.0, -0.0, 1, np.array(2), np.array(3))]

    def names():
        found = [op(lazy(X), **each) for op in (samebits.sum, samebits.nansum) for each in calls]
        found += [samebits.maximum(lazy(X), each) for each in (0.0, -0.0, X)]
        return [each.name for each in [*found, *samebits.minmax(lazy(X))]]

    assert names() == names() and len(set(names())) == len(names())
    result = samebits.nanstd(lazy(X), 0, ddof=1)
    assert bits(pickle.loads(pickle.dumps(result)).compute()) == bits(result.compute())


def test_dask_is_not_imported_for_other_arrays():
    code = "import samebits, sys; samebits.sum([1]); assert 'dask' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("wrap", [np.asarray, lazy])
def test_xarray(wrap):
    array = xr.DataArray(wrap(HOLED), dims=("t", "y", "x"))
    dataset = xr.Dataset({"a": array, "b": array[0]})
    pairs = [
        (array.reduce(samebits.nanmean), samebits.nanmean(HOLED)),
        (array.reduce(samebits.nanmean, dim="t"), samebits.nanmean(HOLED, 0)),
        (
            array.reduce(samebits.nanstd, dim=["x", "t"], keepdims=True, ddof=1),
            samebits.nanstd(HOLED, (0, 2), keepdims=True, ddof=1),
        ),
        (dataset.reduce(samebits.nanmean, dim=["t", "x"]).a, samebits.nanmean(HOLED, (0, 2))),
        (dataset.reduce(samebits.nanmean, dim=["t", "x"]).b, samebits.nanmean(HOLED[0], 1)),
        (dataset.reduce(samebits.nanmean, dim="t").b, HOLED[0]),
    ]
    for got, wanted in pairs:
        assert isinstance(got.data, da.Array) == (wrap is lazy)
        assert bits(got.values) == bits(np.asarray(wanted))


def test_worker_processes():
    x = (RNG.standard_normal((1000, 3)) * 10.0 ** RNG.integers(-4, 4, (1000, 3))).astype("f4")
    functions = [
        samebits.sum,
        samebits.nanvar,
        samebits.argmax,
        samebits.minmax,
        samebits.logsumexp,
        lambda x, axis: samebits.vecdot(samebits.exp(x / 1e4), np.arange(1000), axis),
        lambda x, _: samebits.matmul(x.T, x),
        lambda x, _: samebits.matmul(x.T, x, dtype="f8"),
    ]
    wanted = [function(x, 0) for function in functions]
    stock = set()
    with (
        # The workers then share one import of Dask.
        dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}),
        distributed.LocalCluster(
            n_workers=5, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.wait_for_workers(5)
        for count in range(5, 0, -1):  # Downwards, since workers start faster together.
            client.retire_workers(list(client.nthreads())[count:], close_workers=True)
            workers = list(client.nthreads())
            assert len(workers) == count
            cuts = [0, 0, *sorted(RNG.integers(0, len(x), 2 * count).tolist()), len(x)]
            # Each worker holds some chunks, so states must cross between the processes.
            graph = {
                (f"x{count}", i, 0): client.scatter(chunk, workers[i % count], hash=False)
                for i, chunk in enumerate(np.split(x, cuts[1:-1]))
            }
            chunked = da.Array(graph, f"x{count}", (tuple(np.diff(cuts).tolist()), (3,)), x.dtype)
            results = [function(chunked, 0) for function in functions]
            assert_computes_to(results, wanted)
            stock.add(chunked.sum(0).compute().tobytes())
    assert len(stock) > 1


@pytest.mark.parametrize("name", ["dask.md", "xarray.md"])
def test_the_manual(name):
    page = Path(__file__).parents[3] / "docs" / name
    text = page.read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed
