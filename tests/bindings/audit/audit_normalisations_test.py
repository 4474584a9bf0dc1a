"""A softmax or a norm layer with a known flaw is caught, and the flaw is named."""

import numpy as np
import pytest
import samebits
from audit_support import LIKE, findings_of, kinds_by_trait
from samebits.audit import check

OPS = [op for op in samebits.ops() if samebits.describe(op)["kind"] == "normalisation"]
EPS = np.float32(1e-5)


def ordered_sum(x, parts=1):
    """Of float32 rows, from left to right within each part, and then of the parts."""
    pieces = np.array_split(x, min(parts, x.shape[-1]), -1)
    return sum(piece.cumsum(-1)[..., -1:] for piece in pieces)


def plain(op, x, total=ordered_sum):
    """The usual formulas, on float32 rows."""
    if op.endswith("softmax"):
        x = x - x.max(-1, keepdims=True)
        terms = samebits.exp(x)
        return terms / total(terms) if op == "softmax" else x - samebits.log(total(terms))
    if op == "layer_norm":
        x = x - total(x) / x.shape[-1]
    return x / np.sqrt(total(x * x) / x.shape[-1] + EPS)


def on_rows(function):
    def kernel(x, axis):
        with np.errstate(all="ignore"):
            rows = np.moveaxis(x, axis, -1).astype(np.float32)
            return np.moveaxis(function(rows), -1, axis).astype(x.dtype)

    return kernel


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("op", OPS)
def test_the_usual_formula_only_rounds_and_has_the_same_bits_in_a_fixed_order(op, dtype):
    cell = check(on_rows(lambda x: plain(op, x)), op, LIKE.astype(dtype), allow=["rounding"])
    assert cell["traits"]["batch"] == cell["traits"]["layout"] == "same bits"
    assert cell["traits"].get("padding") == ("same bits" if op.endswith("softmax") else None)
    assert cell["traits"]["nan"] == "propagates NaN"
    # The sums are in float32, whose last bits a 16-bit result seldom shows.
    assert cell["worst_ulps"] > 0 if dtype == "float32" else cell["worst_ulps"] <= 1


@pytest.mark.parametrize("op", OPS)
def test_an_error_of_a_percent_in_one_element_is_not_rounding(op):
    def kernel(x):
        y = getattr(samebits, op)(x)
        y[..., 30:31] *= np.float32(0.99)
        return y

    found = findings_of(on_rows(kernel), op)["values"]
    assert found.kind in ("fault", "other rule") and " at 30" in found.input


def test_one_misrounded_element_is_found_with_its_distance():
    def kernel(x):
        y = samebits.softmax(x)
        y[..., 1000:1001] = np.nextafter(y[..., 1000:1001], np.float32(1))
        return np.where(np.isfinite(x).all(-1, keepdims=True), y, samebits.softmax(x))

    found = findings_of(on_rows(kernel), "softmax")["accuracy"]
    assert found.summary == "It is off by up to 1 ulp." and " at 1000; the table" in found.input


def without_maximum(x):
    terms = samebits.exp(x)
    return terms / samebits.sum(terms, -1, keepdims=True)


def with_maximum_from_zero(x):
    return without_maximum(x - samebits.max(x, -1, keepdims=True, initial=0))


def in_blocks(x):
    """Carries the maximum along, and so takes -inf from -inf after a block that is all masked."""
    is_lost = (x[..., :32] == -np.inf).all(-1, keepdims=True)
    return np.where(is_lost, np.nan, samebits.softmax(x))


def zero_if_all_masked(x):
    return np.where((x == -np.inf).all(-1, keepdims=True), 0, samebits.softmax(x))


def flushing(x):
    y = samebits.softmax(x)
    return np.where(y < 2.0**-126, 0, y)


def nan_lost_at_an_edge(x):
    x[..., 2048:2049][np.isnan(x[..., 2048:2049])] = 1
    return samebits.softmax(x)


@pytest.mark.parametrize(
    ("flawed", "trait", "kind", "words"),
    [
        (without_maximum, "offset", "other rule", "far from zero, it gives nan"),
        (with_maximum_from_zero, "offset", "other rule", "[-127.0, -128.0] gives nan"),
        (in_blocks, "masked", "fault", "With some elements -inf, the result depends on"),
        (zero_if_all_masked, "all masked", "other rule", "[-inf] gives 0.0 at 0"),
        (flushing, "subnormals", "rounding", "loses subnormals"),
        (nan_lost_at_an_edge, "nan", "fault", "nan at 2048]"),
        (lambda x: samebits.softmax(x.clip(None, 3e38)), "infinity", "other rule", "With inf"),
        (lambda x: samebits.softmax(np.where(x == -np.inf, -8, x)), "masked", "other rule", "expl"),
        (lambda x: samebits.softmax(x * 2 / 2), "range", "other rule", "it gives nan"),
    ],
)
def test_a_flawed_softmax(flawed, trait, kind, words):
    found = findings_of(on_rows(flawed), "softmax")[trait]
    assert found.kind == kind and words in f"{found.summary} {found.input}"


def test_a_sum_in_halves_changes_with_padding():
    kernel = on_rows(lambda x: plain("softmax", x, lambda terms: ordered_sum(terms, 2)))
    found = findings_of(kernel, "softmax")
    assert kinds_by_trait(found) == {"accuracy": "rounding", "padding": "rounding"}
    assert " with -inf appended gives " in found["padding"].input


def test_a_variance_in_one_pass():
    def kernel(x):
        mean, squares = (samebits.mean(each, -1, keepdims=True) for each in (x, x * x))
        return (x - mean) / np.sqrt(np.maximum(squares - mean * mean, 0) + EPS)

    found = findings_of(on_rows(kernel), "layer_norm")["offset"]
    assert found.kind == "other rule" and "rounding cannot explain" in found.summary


@pytest.mark.parametrize("op", ["layer_norm", "rms_norm"])
def test_squares_that_overflow(op):
    found = findings_of(on_rows(lambda x: plain(op, x)), op)["overflow"]
    assert (found.kind, found.summary) == (
        "rounding",
        "With large numbers, it overflows on the way.",
    )


@pytest.mark.parametrize(
    ("trait", "kind", "flawed"),
    [
        ("values", "other rule", lambda x: samebits.rms_norm(x, eps=1e-6)),
        ("zeros", "other rule", lambda x: samebits.rms_norm(x) + 0),
        ("subnormals", "rounding", lambda x: samebits.rms_norm(x * (abs(x) >= 2.0**-126))),
        ("infinity", "other rule", lambda x: samebits.rms_norm(x) - 0 * abs(x).max(-1)[..., None]),
    ],
)
def test_a_flawed_rms_norm(trait, kind, flawed):
    assert findings_of(on_rows(flawed), "rms_norm")[trait].kind == kind


@pytest.mark.parametrize(
    ("op", "dtype", "trait"),
    [
        ("rms_norm", "bfloat16", "batch"),
        ("softmax", "bfloat16", "batch"),
        ("log_softmax", "float16", "layout"),
        ("layer_norm", "float32", "layout"),
    ],
)
def test_a_split_sum_is_caught_where_the_same_bits_are_demanded(op, dtype, trait):
    """Each part is exact, so the sums differ by a last bit at most."""
    like = LIKE.astype(getattr(pytest.importorskip("ml_dtypes"), dtype, dtype))

    def kernel(x, axis):
        is_many = x.size >= 132 * x.shape[axis]
        parts = 3 if is_many and (trait == "batch" or axis == 0) else 1

        def total(terms):
            pieces = np.array_split(terms, min(parts, terms.shape[-1]), -1)
            return sum(samebits.sum(piece, -1, keepdims=True) for piece in pieces)

        return on_rows(lambda rows: plain(op, rows, total))(x, axis)

    check(kernel, op, like, allow=["rounding"])
    with pytest.raises(AssertionError, match="rounding: The bits change with the") as raised:
        check(kernel, op, like, allow=["rounding"], same_bits=[trait])
    reproducer = str(raised.value).partition("To reproduce the first:\n")[2]
    assert len(reproducer) < 5000
    with pytest.raises(AssertionError, match="should be the same"):
        exec(reproducer, {"kernel": kernel})


def test_a_kernel_for_the_last_axis_is_not_held_to_the_others():
    def kernel(x, axis):
        assert axis == x.ndim - 1
        return samebits.layer_norm(x)

    assert check(kernel, "layer_norm", LIKE)["worst_ulps"] == 0


def test_a_wrong_shape():
    with pytest.raises(AssertionError, match=r"shape \(16,\); wanted \(16, 16\)$"):
        check(samebits.sum, "softmax", LIKE)
    found = findings_of(lambda x, axis: samebits.rms_norm(x[..., :1000], axis), "rms_norm")
    assert "gives shape (12, 1000)" in found["values"].input
