"""Reductions of two inputs. The data are small whole numbers, so NumPy's own sums are exact."""

import inspect
import itertools
import pickle

import jax
import numpy as np
import pandas as pd
import pytest
import samebits
import torch
import tvm_ffi
import xarray as xr
from samebits import finish, merge, partial, vecdot

RNG = np.random.default_rng(0)
# Equal extents, so that a vector on the wrong axis would give a wrong result and no refusal.
A, B = RNG.integers(1, 9, (2, 4, 4, 4)).astype("f4")
V = np.float32([1, 10, 100, 1000])
A_MASK, V_MASK = RNG.random(A.shape) < 0.3, np.array([False, True, False, False])


def along(vector, axis):
    return np.moveaxis(vector.reshape(1, 1, -1), -1, axis)


def assert_same(got, wanted):
    assert type(got) is type(wanted)
    np.testing.assert_array_equal(got, wanted, strict=True)


def test_an_axis_that_is_left_out_is_the_last_and_none_is_all():
    assert inspect.signature(vecdot).parameters["axis"].default == -1
    for b in B, B.astype(">f4"):  # The second does not stay in C.
        assert_same(vecdot(A, b), (A * B).sum(-1))
        assert_same(vecdot(x2=b, x1=A, keepdims=True), (A * B).sum(-1, keepdims=True))
        assert_same(vecdot(A, b, None), (A * B).sum())
    assert_same(finish(partial("vecdot", (A, B), -1)), (A * B).sum(-1))
    assert_same(finish(partial("vecdot", (A, B))), (A * B).sum())


@pytest.mark.parametrize("wrap", [np.asarray, torch.tensor])
def test_similar_calls_in_turn_each_get_their_own_shape_and_type(wrap):
    shapes = [(3, 4), (1, 4), (4,), (2, 1, 4), (5, 1, 4), (3, 1)]
    types = {"f4": "f4", "f8": "f8", "f2": "f4", "i4": "f4"}
    for shape, dtype, swap in itertools.product(shapes, types, (1, -1)):
        x, other = np.ones((3, 4), "f4"), np.ones(shape, dtype)
        for _ in range(2):
            got = np.asarray(vecdot(*(wrap(x), wrap(other))[::swap]))
            assert_same(got, (x * other).sum(-1).astype(types[dtype]))


@pytest.mark.parametrize("wrap", [np.asarray, torch.tensor, jax.numpy.asarray, tvm_ffi.from_dlpack])
@pytest.mark.parametrize("axis", [0, -2, [2]])
def test_a_vector_lies_along_the_axis(wrap, axis):
    wanted = (A * along(V, axis)).sum(*np.ravel(axis))
    x, v = wrap(A), wrap(V.astype("i2"))
    results = vecdot(x, v, axis), vecdot(v, x, axis), finish(partial(vecdot, (v, x), axis))
    assert {type(got) for got in results} == {type(samebits.sum(x, 0))}
    for got in *results, vecdot(x, V.astype("u2"), axis):
        assert_same(np.from_dlpack(got), wanted)


def test_a_number_is_an_array_of_its_own_type():
    assert_same(vecdot(V, 0.5), np.float64(555.5))
    assert_same(vecdot(np.float16(2), V), np.float32(2222))
    assert vecdot(2, torch.tensor(V)).item() == 2222
    assert_same(vecdot([2**62, 1], [1, 1]), np.int64(2**62 + 1))


@pytest.mark.parametrize("wrap", [np.array, torch.tensor])
def test_options(wrap):
    x, v, mask = wrap(A[0]), wrap(V), wrap(~V_MASK)
    wanted = (A[0] * V).sum(-1, where=~V_MASK, dtype="f8")
    assert_same(np.asarray(vecdot(x, v, where=mask, dtype="f8", initial=0.5)), wanted + 0.5)
    out = wrap(np.ones(4))
    assert vecdot(x, v, where=mask, accumulate=True, out=out) is out
    assert_same(np.asarray(out), wanted + 1)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize(
    "call", [vecdot, lambda a, b, *c, **d: finish(partial(vecdot, (a, b), *c, **d))]
)
def test_a_position_counts_only_if_neither_input_is_masked(axis, call):
    a = np.ma.array(np.where(A_MASK, np.nan, A), mask=A_MASK)
    v = np.ma.array(np.where(V_MASK, np.inf, V), mask=V_MASK)
    products, in_v, where = A * along(V, axis), along(~V_MASK, axis), V < 500
    assert_same(call(a, V, axis), products.sum(axis, where=~A_MASK))
    assert_same(call(A, v, axis), products.sum(axis, where=in_v))
    assert_same(call(v, a, axis, where=where), products.sum(axis, where=~A_MASK & in_v & where))
    assert_same(call(a, np.ma.array(V), axis), products.sum(axis, where=~A_MASK))
    assert call(torch.tensor(A), v, axis).tolist() == products.sum(axis, where=in_v).tolist()
    assert_same(call(a[0], A, (-1, -2)), (A[0] * A).sum((1, 2), where=~A_MASK[0]))


def test_a_null_is_nan():
    column = pd.Series([1, None, 3], dtype="Int64")
    assert np.isnan(vecdot(np.ones(3, "f4"), column))
    assert np.isnan(finish(partial("vecdot", (column, column))))
    skipping = np.ma.array([2, 2, 2], mask=[0, 1, 0])
    assert_same(vecdot(skipping, column), np.float64(8))
    with pytest.raises(ValueError, match=r"^vecdot: x2 holds \d+, which would be rounded"):
        vecdot(skipping, pd.Series([2**60 + 1, None, 3], dtype="Int64"))


def test_the_labels_of_a_vector_are_those_of_the_axis():
    x = xr.DataArray(A[0], dims=("day", "site"))
    days, sites = xr.DataArray(V, dims="day"), xr.DataArray(V, dims="site")
    assert_same(vecdot(x, days, 0, where=sites > 0), V @ A[0])
    assert_same(vecdot(sites, x), A[0] @ V)
    frame = pd.DataFrame(A[0], index=list("abcd"))
    assert_same(vecdot(frame, frame[0], 0), A[0, :, 0] @ A[0])
    for call in (
        lambda: vecdot(x, days),
        lambda: vecdot(sites, x, 0),
        lambda: vecdot(x, x.T),
        lambda: vecdot(frame, frame[0][::-1], 0),
        lambda: vecdot(A[0].tolist(), days, 0, where=(x > 0).T),
        lambda: partial("vecdot", (x, days)),
    ):
        with pytest.raises(ValueError, match=r"labels of \w+ differ from those of"):
            call()


@pytest.mark.parametrize("types", [("f4", "f4"), ("f2", "f8"), ("i1", "f4"), ("u1", "i4")])
def test_states_merge_and_pickle(types):
    x, v = (
        RNG.uniform(0, 99, shape).astype(t) for shape, t in zip([(9, 3), 9], types, strict=True)
    )
    states = [partial("vecdot", (x[i:j], v[i:j]), 0) for i, j in ((0, 4), (4, 4), (4, 9))]
    state = merge(pickle.loads(pickle.dumps(states[2])), merge(*states[:2]))
    assert (state.op, state.shape, state.length) == ("vecdot", (3,), 9)
    assert_same(finish(state, initial=3), vecdot(x, v, 0, initial=3))


def test_constants():
    assert samebits.fold("vecdot", 1, 2, 3, 10, 100, 1000) == 3210
    assert samebits.fold(vecdot, 1, 2, 10, 100, where=[False, True], initial=5, dtype="i1") == 205


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (TypeError, "missing required argument 'x2'", lambda: vecdot(A)),
        (TypeError, "^vecdot: x2 has type object", lambda: vecdot(A, None)),
        (ValueError, "x2 has 3 elements", lambda: vecdot(A, V[:3], 0)),
        (ValueError, "x2 has 3 elements", lambda: vecdot(A, np.ma.masked_less(V[:3], 5), 0)),
        (ValueError, "ambiguous", lambda: vecdot(np.ma.masked_less(A, 5), B[0], 1)),
        (ValueError, "out of range", lambda: vecdot(pd.DataFrame(A[0]), pd.Series(V), 2)),
        (TypeError, "axis is or holds 0.5", lambda: vecdot(A, V.tolist(), 0.5)),
        (TypeError, r"got a ndarray; wanted the tuple \(x1, x2\)", lambda: partial(vecdot, A[:2])),
        (TypeError, "got a tuple of 3", lambda: partial(vecdot, (A, A, A))),
        (TypeError, "^vecdot: ", lambda: samebits.fold("vecdot", 1, 2, 3)),
    ],
)
def test_refusals(error, words, call):
    with pytest.raises(error, match=words):
        call()
