"""Labels: a call is refused unless pairing by position is pairing by label."""

import re

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
import samebits
import samebits.jax
import xarray as xr
from astropy.utils.masked import Masked

X = xr.DataArray([[1, 2], [10, 20]], coords={"day": [5, 6], "site": ["a", "b"]})
FIRST_DAY = xr.DataArray([True, False], dims="day")
SERIES = pd.Series([1, 10], ["a", "b"])
FRAME = X.to_pandas()


@pytest.mark.parametrize("x", [X, X.chunk(1)])
@pytest.mark.parametrize("where", [FIRST_DAY, FIRST_DAY.chunk(1), (X < 5).T, FRAME.a < 5])
def test_reduce_takes_the_labels_off_x_alone(x, where):
    with pytest.raises(
        TypeError, match=r"labels would be ignored.*reindex_like\(x\).broadcast_like\(x\).data"
    ):
        x.reduce(samebits.sum, where=where)


def follow_advice(call, library, x, where):
    """Evaluates the expression that the refusal gives for that library."""
    with pytest.raises((TypeError, ValueError), match="if position is what you mean") as refusal:
        call(where)
    return call(eval(re.search(rf"(\S+) in {library}", str(refusal.value))[1]))


@pytest.mark.parametrize(
    ("x", "where", "wanted"),
    [
        (X, FIRST_DAY, 3),
        (X, (X < 5).T, 3),
        (X[::-1], (X < 5).T, 3),
        (xr.DataArray([1, 10], {"lat": [10, 0]}), xr.DataArray([False, True], {"lat": [0, 10]}), 1),
    ],
)
def test_what_the_refusal_asks_for_is_right(x, where, wanted):
    assert follow_advice(lambda w: x.reduce(samebits.sum, where=w), "xarray", x, where) == wanted
    assert follow_advice(lambda w: samebits.sum(x, where=w), "xarray", x, where) == wanted


@pytest.mark.parametrize("x", [SERIES, SERIES.to_numpy()])
def test_what_the_refusal_asks_for_is_right_in_pandas(x):
    where = (SERIES > 5)[::-1]
    assert follow_advice(lambda w: samebits.sum(x, where=w), "pandas", SERIES, where) == 10


def test_a_list_of_quantities_is_read_as_numpy_reads_it():
    assert samebits.sum([50 * u.percent, 1 * u.one]) == 1.5
    assert samebits.sum([2 * u.km / u.m, 1 * u.one]) == 2001
    assert samebits.sum([50 * u.percent, np.ma.masked, 1]) == 1.5
    assert samebits.sum(list(Masked([50, 7] * u.percent, [False, True]))) == 0.5
    with pytest.raises(TypeError, match="dimensionless"):
        samebits.sum([1 * u.m, 1 * u.km])


@pytest.mark.parametrize("module", [samebits, samebits.jax])
def test_units_that_differ(module):
    metres, kilometres = [1, 3000] * u.m, [1, 2] * u.km
    with pytest.raises(ValueError, match=r"x2 has the unit 'km' and x1 has 'm'.*x2.to\(x1.unit\)"):
        module.maximum(metres, kilometres)
    with pytest.raises(ValueError, match="max has the unit 'km'"):
        module.clip(metres, 0, 2 * u.km)
    assert module.maximum(metres, kilometres.to(metres.unit)).tolist() == [1000, 3000]


@pytest.mark.parametrize(
    "call",
    [
        lambda: samebits.sum(X, where=FIRST_DAY),
        lambda: samebits.sum(X, where=(X < 5).T),
        lambda: samebits.sum(X, where=(X < 5)[::-1]),
        lambda: samebits.sum(X.variable, where=FIRST_DAY.variable),
        lambda: samebits.sum(SERIES, where=(SERIES > 5)[::-1]),
        lambda: samebits.sum(SERIES, where=pd.Series([True, False])),
        lambda: samebits.sum(FRAME, where=FRAME.a < 5),
        lambda: samebits.partial("sum", X, where=FIRST_DAY),
        lambda: samebits.maximum(X, X.T),
        lambda: samebits.maximum(X, SERIES[::-1]),
        lambda: samebits.fmin(FRAME, FRAME[["b", "a"]]),
        lambda: samebits.clip(np.zeros(2, int), SERIES, SERIES[::-1]),
        lambda: samebits.jax.maximum(X, X.T),
    ],
)
def test_labels_that_differ(call):
    with pytest.raises(ValueError, match=r"labels of \w+ differ from those of"):
        call()


def test_labels_that_agree():
    assert samebits.sum(X, where=X < 5) == 3
    assert samebits.sum(X, where=xr.DataArray([True, False], dims="site")) == 11
    assert samebits.sum(X, where=X[0, 0] > 0) == 33
    assert samebits.sum(SERIES, where=SERIES > 5) == 10
    assert samebits.sum(FRAME, where=SERIES > 5) == 22
    assert samebits.sum(SERIES.to_numpy(), where=pd.Series([False, True])) == 10
    assert samebits.maximum(X, SERIES).tolist() == [[1, 10], [10, 20]]
    assert samebits.maximum(np.array([5, 5]), SERIES).tolist() == [5, 10]


def test_a_normalisation_pairs_its_weight_and_bias():
    x, weight = FRAME.astype("f4"), SERIES.astype("f4")
    wanted = samebits.layer_norm(x.to_numpy(), weight=weight.to_numpy())
    assert samebits.layer_norm(x, weight=weight).tolist() == wanted.tolist()
    with pytest.raises(ValueError, match="labels of weight differ from those of x"):
        samebits.layer_norm(x, weight=weight[::-1])
    with pytest.raises(ValueError, match="labels of bias differ from those of weight"):
        samebits.layer_norm(x.to_numpy(), weight=weight, bias=weight[::-1])


def test_a_normalisation_cancels_the_unit_of_its_input():
    x = np.float32([1, 3])
    assert samebits.layer_norm(x * u.s, weight=x * u.m, eps=0).tolist() == [-1, 3]
    with pytest.raises(ValueError, match="bias has the unit 'km' and weight has 'm'"):
        samebits.layer_norm(x, weight=x * u.m, bias=x * u.km)
