"""Bottleneck's own tests of its moving windows, which it installs, run on `rolling`."""

import numpy as np
import pytest
import samebits

bottleneck = pytest.importorskip("bottleneck")

from bottleneck.tests import input_modification_test, list_input_test, move_test  # noqa: E402


def move(op, a, window, min_count, axis, **options):
    """Bottleneck skips NaN, wants a full window by default, and takes integers as float64.

    Its result also keeps the input's byte order, where ours is always native.
    """
    a = np.asarray(a)
    x = a if a.dtype.kind == "f" else a.astype("float64")
    least = window if min_count is None else min_count
    return samebits.rolling(f"nan{op}", x, window, axis, min_count=least, **options).astype(
        x.dtype, casting="equiv"
    )


def move_std(a, window, min_count=None, axis=-1, ddof=0):
    return move("std", a, window, min_count, axis, ddof=ddof)


def without_ddof(op):
    def function(a, window, min_count=None, axis=-1):
        return move(op, a, window, min_count, axis)

    function.__name__ = f"move_{op}"  # The tests find their reference by it.
    return function


SHIMS = [move_std, *map(without_ddof, ("sum", "mean", "min", "max"))]


@pytest.mark.parametrize("shim", SHIMS)
@pytest.mark.parametrize(
    "test",
    [
        move_test.test_move,
        move_test.test_arg_parsing,
        move_test.test_arg_parse_raises,
        list_input_test.test_list_input,
        input_modification_test.test_modification,
    ],
)
def test_of_each_function(test, shim):
    test(shim)


@pytest.mark.parametrize("name", ["test_move_std_sqrt", "test_move_mean_window_1"])
def test_of_one_function(name, monkeypatch):
    for shim in SHIMS:
        monkeypatch.setattr(bottleneck, shim.__name__, shim)
    getattr(move_test, name)()
