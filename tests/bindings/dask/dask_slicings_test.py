"""grouped, running and rolling on Dask arrays: the single call's bits, from small graphs."""

import functools
import pickle
import tracemalloc

import dask
import dask.array as da
import distributed
import ml_dtypes
import numpy as np
import pytest
import samebits
from dask.sizeof import sizeof
from samebits._dask.slicings import tasks

OPS = [
    op
    for op in samebits.ops()
    if samebits.describe(op)["kind"] == "reduction" and samebits.describe(op)["cuts"] == "states"
]
UNEVEN = ((0, 7, 1, 0, 1, 20, 11, 0), (2, 0, 3))


def values(rng, shape, dtype="f4"):
    """With ties, signed zeros, NaN and cancellation."""
    if np.dtype(dtype).kind in "iub":
        return rng.integers(0, 4, shape).astype(dtype)
    x = rng.choice([0.0, -0.0, 1, 1, 3e4, -3e4, 0.1, -7e-3, 2.5, np.nan], shape)
    return x.astype(dtype)


def random_chunks(rng, shape):
    def sizes(extent, most):
        cuts = np.sort(rng.integers(0, extent + 1, rng.integers(most)))
        return tuple(np.diff([0, *cuts, extent]).tolist())

    return tuple(sizes(extent, 14 if extent > 9 else 2) for extent in shape)


def bits(result):
    if isinstance(result, tuple):
        return [bits(each) for each in result]
    return type(result), result.dtype, result.shape, result.tobytes()


def assert_same(lazy, wanted, note=None, scheduler="sync"):
    for each in lazy if isinstance(lazy, tuple) else (lazy,):
        first = wanted[0] if isinstance(wanted, tuple) else wanted
        assert (type(each), each.dtype, each.shape) == (da.Array, first.dtype, first.shape), note
    assert bits(dask.compute(lazy, scheduler=scheduler)[0]) == bits(wanted), note


def random_labels(rng, length):
    count = int(rng.choice([1, 2, 9, 30]))
    rising = np.sort(rng.integers(-1, count + 1, length))
    choices = rising, rising[::-1], np.arange(length) % count, rng.permutation(rising)
    return choices[rng.integers(4)].astype(rng.choice(["i1", "i8", "u8"])), count


def random_options(rng, op, shape):
    names = [each["name"] for each in samebits.describe(op)["options"]]
    offered = {"initial": 1, "correction": 1, "last": True}
    options = {name: value for name, value in offered.items() if name in names}
    options["where"] = rng.random(shape[rng.integers(len(shape)) :]) < rng.choice([0.1, 0.8])
    options["min_count"] = int(rng.choice([1, 3, 12]))
    if samebits.describe(op)["output_type"] in ("total", "real"):
        options["dtype"] = "float64"
    return {name: value for name, value in options.items() if rng.random() < 0.35}


@pytest.mark.parametrize("kind", ["grouped", "running", "rolling"])
@pytest.mark.parametrize("op", OPS)
def test_any_chunks_and_options_give_the_single_calls_bits(kind, op, monkeypatch):
    rng = np.random.default_rng(list(f"{kind} {op}".encode()))
    monkeypatch.setattr(tasks, "SLAB_BYTES", 256)
    function, served = getattr(samebits, kind), 0
    while served < 5:
        shape, axis = [((40,), 0), ((300,), -1), ((60, 5), 0), ((2, 50, 3), -2)][rng.integers(4)]
        x = values(rng, shape, rng.choice(["f4", "f4", "f8", "f2", "i2", ml_dtypes.bfloat16]))
        options = random_options(rng, op, shape) | {"axis": axis}
        if kind == "grouped":
            options["labels"], options["count"] = random_labels(rng, shape[axis])
        elif kind == "running":
            options |= {"reverse": bool(rng.integers(2)), "offset": int(rng.choice([0, 5]))}
        else:
            options["window"] = int(rng.choice([1, 2, 4, 13, 45, 1000]))
        lazy_options = options | {
            name: da.from_array(options[name], random_chunks(rng, options[name].shape))
            for name in ("where", "labels")
            if name in options and rng.random() < 0.3
        }
        lazy = da.from_array(x, random_chunks(rng, shape))
        try:
            wanted = function(op, x, **options)
        except (TypeError, ValueError) as error:
            with pytest.raises(type(error)) as caught:
                function(op, lazy, **lazy_options)
            assert str(caught.value) == str(error)
            continue
        assert_same(function(op, lazy, **lazy_options), wanted, (lazy, lazy.chunks, lazy_options))
        served += 1


def every_kind(op, x, **options):
    labels = np.arange(len(x)) % 3
    return [
        samebits.grouped(op, x, labels, 4, 0, **options),
        samebits.grouped(op, x, np.sort(labels), 4, 0, **options),
        samebits.running(op, x, 0, **options),
        samebits.rolling(op, x, 3, 0, **options),
        samebits.rolling(op, x, 25, 0, **options),
    ]


@pytest.mark.parametrize("op", ["nanmean", "minmax", "argmin"])
def test_masked_chunks(op):
    rng = np.random.default_rng(1)
    x = np.ma.array(values(rng, (40, 5)), mask=rng.random((40, 5)) < 0.3)
    x.mask[:9, 0], x.mask[8:29, 2:] = True, False
    lazy = da.from_array(x, UNEVEN, asarray=False)
    for got, wanted in zip(every_kind(op, lazy), every_kind(op, x), strict=True):
        assert_same(got, wanted)


@pytest.mark.parametrize("shape", [(0, 3), (6, 0)])
@pytest.mark.parametrize("op", ["sum", "max", "argmax"])
def test_no_elements(op, shape):
    x = np.ones(shape, "f4")
    for got, wanted in zip(every_kind(op, da.from_array(x, 2)), every_kind(op, x), strict=True):
        assert_same(got, wanted)


@pytest.mark.parametrize("op", ["nanvar", "nanargmax", "nanmax"])
def test_running_from_a_state(op):
    x = values(np.random.default_rng(2), (45, 5))
    start = samebits.partial(op, x[:5], 0)
    lazy = samebits.running(op, da.from_array(x[5:], UNEVEN), 0, start=start)
    assert_same(lazy, samebits.running(op, x, 0)[5:])


def test_thin_chunks_of_a_running_total_come_back_and_cumsum_flattens():
    x = values(np.random.default_rng(3), (40, 2048))
    lazy = da.from_array(x, (1, -1))
    assert samebits.nancumsum(lazy, 0).chunks == lazy.chunks
    assert_same(samebits.nancumsum(lazy, 0), samebits.nancumsum(x, 0))
    assert_same(samebits.nancumsum(lazy[:3, :4]), samebits.nancumsum(x[:3, :4]))


def test_lazy_labels_or_where_alone_make_the_result_lazy():
    x, labels = np.float32([1e8, 1, -1e8, 2]), np.ma.array([0, 0, 0, 1], mask=[0, 0, 0, 1])
    lazy = da.from_array(labels, 3, asarray=False)
    assert_same(samebits.grouped("sum", x, lazy, 2), np.float32([1, 0]))
    assert_same(
        samebits.rolling("sum", x, 2, where=da.from_array(x < 5, 1))[:2], np.float32([0, 1])
    )


def task_count(result, x):
    return len(result.dask) - len(x.dask)


def test_the_graph_grows_with_the_chunks_alone():
    days = np.arange(3650)
    x = da.zeros((3650, 90, 180), chunks=(365, -1, -1), dtype="f4")
    for labels in days % 365, days % 365 // 31:
        result = samebits.grouped("nanmean", x, labels, axis=0)
        assert task_count(result, x) <= 40
        assert not any("partial" in key[0] for key in result.dask)
    for labels in days // 30, days[::-1] // 30:
        resampled = samebits.grouped("nanmean", x, labels, axis=0)
        assert resampled.numblocks == (10, 1, 1) and task_count(resampled, x) <= 20
    whole = x.rechunk((-1, 30, -1))
    for result in every_kind("nanstd", whole):
        assert task_count(result, whole) == 3
    many = x.rechunk((10, -1, -1))
    for window in 2, 31, 365, 3000:
        result = samebits.rolling("nanmean", many, window, 0)
        assert result.chunks == many.chunks and task_count(result, many) <= 30 * 365


@pytest.mark.parametrize(
    ("op", "state_bytes", "kind", "argument"),
    [
        ("nanmean", 136, "grouped", np.arange(1200) % 60 // 30),
        ("nanmax", 8, "grouped", np.arange(1200) % 60),
        ("nanmean", 136, "grouped", np.arange(1200) // 25),
        ("nanmax", 8, "rolling", 500),
    ],
)
def test_a_task_holds_four_chunks_beside_the_states_of_its_result(
    op, state_bytes, kind, argument, monkeypatch
):
    monkeypatch.setattr(tasks, "SLAB_BYTES", 1 << 14)
    x = da.from_array(np.ones((1200, 64, 16), "f4"), (60, -1, -1))
    result, held = getattr(samebits, kind)(op, x, argument, axis=0), []

    def weighed(task, *inputs):
        tracemalloc.start()
        value = task(*inputs)
        held.append(tracemalloc.get_traced_memory()[1] + sum(map(sizeof, inputs)))
        tracemalloc.stop()
        return value

    graph = {
        key: (functools.partial(weighed, task[0]), *task[1:]) if "samebits" in key[0] else task
        for key, task in result.dask.items()
    }
    dask.get(graph, result.__dask_keys__())
    assert max(held) <= (4 * 60 * 4 + max(result.chunks[0]) * state_bytes) * 64 * 16


def test_refusals_compute_nothing():
    def explode(chunk):
        raise AssertionError("computed")

    x = da.zeros(6, chunks=2).map_blocks(explode, meta=np.empty(0))
    every_kind("sum", x)
    with pytest.raises(TypeError, match="wanted no out"):
        samebits.cumsum(x, out=np.empty(6))
    with pytest.raises(TypeError, match="wanted count"):
        samebits.grouped("sum", x, x.astype(int))
    with pytest.raises(TypeError, match="labels"):
        samebits.grouped("sum", x, x, 2)
    with pytest.raises(ValueError, match="labels"):
        samebits.grouped("sum", x, [0, 1])
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        samebits.rolling("sum", x[x > 0], 2)


def test_keys_depend_on_the_arguments_alone():
    x = da.ones((40, 5), chunks=UNEVEN)

    def names():
        calls = ("sum", {}), ("mean", {}), ("sum", {"min_count": 2}), ("sum", {"initial": 2})
        return [each.name for op, options in calls for each in every_kind(op, x, **options)]

    assert names() == names() and len(set(names())) == 20


def test_a_cluster_gives_the_same_bits():
    x = values(np.random.default_rng(4), (40, 5))
    lazy = every_kind("nanstd", da.from_array(x, UNEVEN), min_count=2)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # Else its port is fixed.
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        for got, wanted in zip(lazy, every_kind("nanstd", x, min_count=2), strict=True):
            assert_same(pickle.loads(pickle.dumps(got)), wanted, scheduler=client)
