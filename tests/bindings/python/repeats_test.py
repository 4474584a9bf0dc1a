"""A call that is like an earlier one takes a short cut, which must change nothing."""

import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import samebits
import torch

DATA = np.random.default_rng(0).integers(-9, 9, (5, 6, 6))


class Subclass(np.ndarray):
    """Its calls go through Python, where nothing is remembered."""


def outcome(function, arguments, keywords):
    try:
        result = function(*arguments, **keywords)
    except (TypeError, ValueError) as error:
        return type(error), str(error)
    return type(result), result.dtype, result.shape, result.tobytes()


def through_python(value):
    return value.view(Subclass) if type(value) is np.ndarray else value


ARRAY_CHOICES = {
    "dtype": ["f4", "f4", "i4", "f8", ">f4", "f2"],
    "which": range(len(DATA)),
    "rows": [slice(3), slice(3), slice(4), slice(0, 6, 2), slice(2, None, -1), 0],
    "order": "CF",
}
AXES = [0, 1, -1, None, (0,), (1,), (0, 1), (1, 1), [0], 2]
MASKS = [None, DATA[0, 0] > 0, DATA[0, 1] > 0, DATA[0, :3] > 0]
WEIGHTS = [None, DATA[0, 0].astype("f4"), DATA[0, 1].astype("f4"), DATA[0, 1].astype("f2")]
OTHERS = [1, 2, 1.0, 0.5, True, "3", 1 << 70, *WEIGHTS[1:]]
REDUCING = {"axis": AXES, "keepdims": [False, True, 0], "where": MASKS}
OPTIONS = {
    "sum": {**REDUCING, "initial": [None, 1, 2, 0.5], "dtype": [None, "float64"]},
    "argmax": {**REDUCING, "last": [False, True]},
    "maximum": {"x2": OTHERS},
    "rms_norm": {"axis": AXES, "weight": WEIGHTS, "eps": [1e-5, 1, 2.0]},
}


@pytest.mark.parametrize("op", OPTIONS)
def test_calls_that_differ_in_one_thing(op):
    function, draw = getattr(samebits, op), random.Random(1)
    choices = {**ARRAY_CHOICES, **OPTIONS[op], "given": range(len(OPTIONS[op]) + 1)}
    first = {name: values[0] for name, values in choices.items()}
    chosen, accepted = first, 0
    for _ in range(3000):
        name = draw.choice([*choices, "which", "which"])
        now = {**chosen, name: draw.choice(choices[name])}
        x = DATA[now["which"]].astype(now["dtype"], order=now["order"])[now["rows"]]
        names = list(OPTIONS[op])[: max(now["given"], op == "maximum")]
        keywords = {each: now[each] for each in names}
        is_positional = op == "maximum" or (names and draw.random() < 0.2)
        others = [keywords.pop(names[0])] if is_positional else []
        got = outcome(function, [x, *others], keywords)
        assert got == outcome(function, [through_python(x), *others], keywords), now
        if len(got) > 2:
            chosen, accepted = now, accepted + 1
    assert accepted > 2000


def test_the_same_objects_may_have_changed():
    x, axes, axis = np.arange(6.0).reshape(2, 3), [0], np.array(0)

    def check():
        for given in axes, axis:
            assert samebits.sum(x, given).tolist() == x.sum(axes[0]).tolist()
        assert samebits.max(x, 0).tolist() == x.max(0).tolist()

    check()
    axes[0] = axis[()] = 1
    check()
    x[0] = 7
    check()
    x.resize(3, 2, refcheck=False)
    check()


def test_keywords_count_by_name():
    x = np.array([[1.0, 1.0]])
    for _ in range(2):
        assert samebits.argmax(x, **{"last": True}).tolist() == 1
        assert samebits.argmax(x, **{"keepdims": True}).tolist() == [[0]]
        assert samebits.argmax(x, **{"".join(["la", "st"]): True}).tolist() == 1


@pytest.mark.parametrize("wrap", [np.array, torch.tensor])
def test_each_result_is_new_and_has_its_own_shape(wrap):
    results = [samebits.sum(wrap([[i, 1]] * (1 + i // 2)), 1) for i in range(6)]
    assert [each.tolist() for each in results] == [[i + 1] * (1 + i // 2) for i in range(6)]


def test_no_array_is_kept_and_constants_are_let_go():
    x, bound = np.ones(3), float("2.5")
    before = sys.getrefcount(x), sys.getrefcount(bound)
    samebits.minimum(x, bound)
    for other in range(20):
        samebits.minimum(x, other)
    assert (sys.getrefcount(x), sys.getrefcount(bound)) == before


def test_threads_repeat_a_long_call_on_their_own_arrays():
    def sums(value):
        x = np.full((2, 1 << 15), value)
        return {tuple(samebits.sum(x, 1).tolist()) for _ in range(300)}

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(sums, range(3))) == [{(i << 15, i << 15)} for i in range(3)]
