"""Labels: a call is refused unless pairing by position is pairing by label."""

import numpy as np
import pandas as pd
import pytest
import samebits
import samebits.jax
import xarray as xr

X = xr.DataArray([[1, 2], [10, 20]], coords={"day": [5, 6], "site": ["a", "b"]})
FIRST_DAY = xr.DataArray([True, False], dims="day")
SERIES = pd.Series([1, 10], ["a", "b"])
FRAME = X.to_pandas()


@pytest.mark.parametrize("x", [X, X.chunk(1)])
@pytest.mark.parametrize("where", [FIRST_DAY, FIRST_DAY.chunk(1), (X < 5).T, FRAME.a < 5])
def test_reduce_takes_the_labels_off_x_alone(x, where):
    with pytest.raises(TypeError, match=r"labels would be ignored.*broadcast_like\(x\).data"):
        x.reduce(samebits.sum, where=where)


@pytest.mark.parametrize("where", [FIRST_DAY, (X < 5).T])
def test_what_the_refusal_asks_for_is_right(where):
    assert X.reduce(samebits.sum, where=where.broadcast_like(X).data) == 3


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
