"""grouped, running and rolling, held to the plain op on each slice."""

import pickle
import sys

import ml_dtypes
import numpy as np
import pytest
import samebits

ROWS = {op: samebits.describe(op) for op in samebits.ops()}
OPS = [op for op, row in ROWS.items() if row["cuts"] == "states" and len(row["inputs"]) == 1]
RNG = np.random.default_rng(0)
X = np.float32(RNG.integers(-4, 5, (3, 11)) * 10.0 ** RNG.integers(-3, 9, (3, 11)))
X[1, 4] = np.nan
MASK = RNG.random(X.shape) < 0.6
LABELS = np.array([2, 0, -1, 2, 0, 7, 3, 3, 0, 2, 3])  # Of four groups, one is empty.
PLACES = np.arange(11)
# Each way to call, and which positions are in its slice i.
SLICINGS = {
    "grouped": (lambda op, x, **k: samebits.grouped(op, x, LABELS, 4, **k), LABELS.__eq__),
    "running": (samebits.running, PLACES.__le__),
    "reverse": (lambda op, x, **k: samebits.running(op, x, reverse=True, **k), PLACES.__ge__),
    "rolling": (
        lambda op, x, **k: samebits.rolling(op, x, 3, **k),
        lambda i: abs(PLACES - i + 1) < 2,
    ),
}


def bits(result):
    array = np.asarray(result)
    return array.dtype, array.shape, array.tobytes()


def options_of(op):
    return {option["name"] for option in ROWS[op]["options"]}


def is_index(op):
    return "last" in options_of(op)


def on_slice(op, row, chosen, options):
    """An index counts along the whole row, and an empty slice is never an error."""
    if not chosen.any() and ROWS[op]["empty"] == "error" and "initial" not in options:
        return np.int64(-1) if is_index(op) else np.full((2,) * (op == "minmax"), np.nan, row.dtype)
    found = getattr(samebits, op)(row[chosen], **options)
    return PLACES[chosen][found] if is_index(op) and found >= 0 else found


def test_every_reduction_with_a_state_is_tested():
    assert len(OPS) == 27


@pytest.mark.parametrize("kind", SLICINGS)
@pytest.mark.parametrize("op", OPS)
def test_each_result_has_the_bits_of_the_op_on_its_slice(op, kind):
    call, holds = SLICINGS[kind]
    own = {"initial": 3, "correction": 1, "last": True}
    own = {name: value for name, value in own.items() if name in options_of(op)}
    if ROWS[op]["output_type"] in ("total", "real"):
        own["dtype"] = ml_dtypes.bfloat16
    for where, options in (None, {}), (MASK, {}), (MASK, own):
        got = np.asarray(call(op, X, where=where, **options))
        for row, i in np.ndindex(3, 4 if kind == "grouped" else 11):
            chosen = holds(i) & (True if where is None else where[row])
            assert bits(got[..., row, i]) == bits(on_slice(op, X[row], chosen, options)), (row, i)
    turned = call(getattr(samebits, op), X.T, axis=0, where=MASK.T, **own)
    assert bits(np.swapaxes(turned, -1, -2)) == bits(got)


@pytest.mark.parametrize("kind", SLICINGS)
def test_min_count_out_and_ddof(kind):
    call, _ = SLICINGS[kind]
    counts = call("count_nonzero", MASK & ~np.isnan(X))
    assert (counts < 2).any() and (counts == 2).any()
    wanted = np.where(counts < 2, np.nan, call("nansum", X, where=MASK, dtype="float64"))
    out = np.empty(wanted.shape)
    assert call("nansum", X, where=MASK, min_count=2, out=out) is out
    assert bits(out) == bits(wanted)
    assert bits(call("var", X, ddof=1)) == bits(call("var", X, correction=1))


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "u4", "i8", "u8"])
def test_the_count_is_the_highest_label_plus_one(dtype):
    for labels, wanted in ([2, 0, 2], [1, 0, 2]), ([0, 0], [2]), ([], []), ([127], [0] * 127 + [1]):
        assert (
            samebits.grouped("sum", np.ones(len(labels)), np.array(labels, dtype)).tolist()
            == wanted
        )


def test_labels_that_name_no_group():
    assert samebits.grouped("sum", [1, 2], [-3, -2]).shape == (0,)
    assert samebits.grouped("sum", np.ones((2, 0)), []).shape == (2, 0)
    masked = np.ma.array([9, 1, 1], "u1", mask=[1, 0, 0])
    assert samebits.grouped("sum", [1, 2, 4], masked).tolist() == [0, 6]


def test_a_shuffle_or_a_later_start_changes_no_bit():
    x, labels = np.float32(RNG.normal(size=5000)), RNG.integers(0, 9, 5000)
    order = RNG.permutation(5000)
    assert bits(samebits.grouped("sum", x[order], labels[order])) == bits(
        samebits.grouped("sum", x, labels)
    )
    assert bits(samebits.rolling("mean", x[13:], 52)[51:]) == bits(
        samebits.rolling("mean", x, 52)[64:]
    )


@pytest.mark.parametrize("name", ["cumsum", "nancumsum"])
def test_cumsum_has_numpys_arguments_and_types(name):
    ours, theirs = getattr(samebits, name), getattr(np, name)
    table = np.float32([[1, 2, 3], [4, np.nan, 6]])
    for arguments in [table.T], [table, 0], [table, -1, "float64"], [np.int8([99, 99])], [[]], [3]:
        np.testing.assert_array_equal(ours(*arguments), theirs(*arguments), strict=True)
    out = np.empty(6)
    assert ours(table, None, None, out) is out
    np.testing.assert_array_equal(out, theirs(table))
    assert ours(np.float32([1e8, 1, -1e8])).tolist() == [1e8, 1e8, 1]


def test_a_mask_is_a_where():
    x = np.ma.array(X, mask=~MASK)
    for call, _ in SLICINGS.values():
        assert bits(call("max", x, min_count=2)) == bits(call("max", X, where=MASK, min_count=2))
        assert bits(call("sum", x, where=X > 0)) == bits(call("sum", X, where=MASK & (X > 0)))
    assert bits(samebits.cumsum(x.T)) == bits(samebits.cumsum(x.T.filled(0)))
    assert samebits.running("max", np.ma.array([1, 0], mask=[0, 0])).tolist() == [1, 1]


@pytest.mark.parametrize("op", OPS)
def test_running_chunks_continue_each_other(op):
    state, parts = samebits.partial(op, X[:, :0], 1), []
    for chunk in np.split(X, [3, 3, 8], 1):
        parts.append(samebits.running(op, chunk, start=state))
        state = samebits.merge(state, samebits.partial(op, chunk, 1, state.length))
    assert bits(np.concatenate(parts, -1)) == bits(samebits.running(op, X))
    tail = samebits.partial(op, X[:, 7:], 1, 7)
    whole = np.asarray(samebits.running(op, X, reverse=True))
    for first, offset in (0, None), (2, 2):
        got = samebits.running(op, X[:, first:7], reverse=True, start=tail, offset=offset)
        assert bits(got) == bits(whole[..., first:7])


@pytest.mark.parametrize("op", OPS)
def test_grouped_states_merge_in_any_order(op):
    x = np.ma.array(X, mask=~MASK)
    head = samebits.partial(op, x[:, :4], labels=LABELS[:4], count=4)
    tail = samebits.partial(op, x[:, 4:], 1, 4, labels=LABELS[4:].tolist(), count=4)
    state = samebits.merge(pickle.loads(pickle.dumps(tail)), head)
    options = {"initial": 3} if "initial" in options_of(op) else {}
    assert state.shape == (3, 4)
    assert bits(samebits.finish(state, **options)) == bits(
        samebits.grouped(op, x, LABELS, 4, **options)
    )


@pytest.mark.parametrize("framework", ["torch", "jax.numpy"])
def test_the_result_has_the_framework_of_x_whatever_holds_the_rest(framework):
    convert = pytest.importorskip(framework).asarray
    x, labels = convert(X), convert(np.int32(LABELS))
    state = samebits.partial("sum", x, 1)
    calls = [
        lambda x: samebits.grouped("nanmean", x, labels),
        lambda x: samebits.grouped("nanmean", x, LABELS.tolist()),
        lambda x: samebits.finish(samebits.partial("sum", x, labels=labels)),
        lambda x: samebits.running("sum", x, start=state),
        lambda x: samebits.rolling("std", x, 4, where=MASK),
        samebits.cumsum,
    ]
    for call in calls:
        assert type(call(x)) is type(x) and type(call(X)) is np.ndarray
        assert bits(call(x)) == bits(call(X))


def test_a_call_keeps_no_reference():
    labels, state = LABELS.copy(), samebits.partial("sum", X, 1)
    before = sys.getrefcount(labels), sys.getrefcount(state.tensor)
    samebits.grouped("sum", X, labels), samebits.running("sum", X, start=state)
    with pytest.raises(ValueError, match="count"):
        samebits.grouped("sum", X, labels, -1)
    assert (sys.getrefcount(labels), sys.getrefcount(state.tensor)) == before


def sums(**options):
    return samebits.running("sum", X, **options)


def groups(*arguments, **options):
    return samebits.grouped("sum", X, *arguments, **options)


def test_reverse_takes_what_other_flags_do():
    for given, meant in (np.True_, True), (1, True), (np.int8(0), False), (None, False):
        assert bits(sums(reverse=given)) == bits(sums(reverse=meant))


REFUSALS = [
    (ValueError, "labels has shape .*wanted a vector of 11", lambda: groups(LABELS[1:])),
    (ValueError, "labels has shape", lambda: groups(LABELS[None])),
    (TypeError, "labels has type float64; wanted integers", lambda: groups(LABELS / 1)),
    (TypeError, "labels has type bool; wanted integers", lambda: groups(LABELS > 0, 2)),
    (TypeError, "labels has type <U1; wanted integers", lambda: groups(["a"] * 11)),
    (TypeError, "labels is a NoneType", lambda: groups(None)),
    (ValueError, "count is -1", lambda: groups(LABELS, -1)),
    (TypeError, "count is a float", lambda: groups(LABELS, 4.0)),
    (ValueError, "count is 18446744073709551616", lambda: groups(np.full(11, 2**64 - 1, "u8"))),
    (ValueError, "count is .*wanted at most", lambda: groups(LABELS, 2**50)),
    (ValueError, "window is 0", lambda: samebits.rolling("sum", X, 0)),
    (TypeError, "window is a bool", lambda: samebits.rolling("sum", X, True)),
    (ValueError, "prod: running cannot take", lambda: samebits.running("prod", X)),
    (ValueError, "prod: grouped cannot take", lambda: samebits.grouped(samebits.prod, X, LABELS)),
    (ValueError, "vecdot: rolling .*two inputs", lambda: samebits.rolling("vecdot", X, 2)),
    (ValueError, "exp: running cannot take", lambda: samebits.running("exp", X)),
    (ValueError, "did you mean 'sum'", lambda: samebits.running("summ", X)),
    (TypeError, "axis is a NoneType", lambda: sums(axis=None)),
    (TypeError, "axis is a tuple", lambda: samebits.cumsum(X, (0, 1))),
    (ValueError, "axis 2 is out of range", lambda: sums(axis=2)),
    (ValueError, "x has rank 0; wanted an axis", lambda: samebits.running("sum", 1.0)),
    (ValueError, "x has rank 0; wanted an axis", lambda: samebits.cumsum(np.float32(3), axis=0)),
    (TypeError, "reverse is a str; wanted a bool", lambda: sums(reverse="no")),
    (TypeError, "reverse is a float; wanted a bool", lambda: sums(reverse=1.0)),
    (TypeError, "reverse is a list", lambda: sums(reverse=[])),
    (ValueError, "reverse is 2; wanted a bool", lambda: sums(reverse=2)),
    (TypeError, r"running\(\): sum has no option 'ddof'", lambda: sums(ddof=1)),
    (TypeError, "max has no option 'dtype'", lambda: samebits.running("max", X, dtype="f4")),
    (TypeError, "both", lambda: samebits.running("var", X, ddof=1, correction=1)),
    (ValueError, "passed as ddof", lambda: samebits.running("var", X, ddof=-1)),
    (ValueError, "keepdims is set", lambda: sums(keepdims=True)),
    (ValueError, "accumulate is set", lambda: sums(accumulate=True, out=X.copy())),
    (ValueError, "out has shape", lambda: groups(LABELS, 4, out=X.copy())),
    (ValueError, "min_count is -1", lambda: sums(min_count=-1)),
    (TypeError, "min_count is set", lambda: samebits.running("argmax", X, min_count=1)),
    (ValueError, "wanted initial", lambda: samebits.grouped("max", LABELS, LABELS)),
    (TypeError, "start is a ndarray", lambda: sums(start=X)),
    (ValueError, "start has shape", lambda: sums(start=samebits.partial("sum", X, 0))),
    (ValueError, "start .*mean", lambda: sums(start=samebits.partial("mean", X, 1))),
    (ValueError, "min_count is 1", lambda: sums(start=samebits.partial("sum", X, 1), min_count=1)),
    (ValueError, "offset is -1", lambda: sums(offset=-1)),
    (TypeError, "count is given without labels", lambda: samebits.partial("sum", X, count=2)),
    (ValueError, "two inputs", lambda: samebits.partial("vecdot", (X, X), labels=LABELS)),
    (ValueError, "initial", lambda: samebits.finish(samebits.partial("max", X, labels=LABELS))),
]


@pytest.mark.parametrize(("error", "words", "call"), REFUSALS)
def test_a_refusal_names_its_cause(error, words, call):
    with pytest.raises(error, match=words):
        call()
