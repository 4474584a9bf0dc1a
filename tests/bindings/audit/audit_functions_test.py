"""Functions, such as exp and pow, with a known flaw are caught, and the flaw is named."""

import numpy as np
import pytest
import samebits
from audit_support import LIKE, findings_of, kinds_by_trait
from samebits.audit import check


def test_one_misrounded_input_of_a_function_is_found():
    def kernel(x):
        y = samebits.exp(x)
        return np.where(x == np.float16(-7.383), np.nextafter(y, np.float16(1)), y)

    found = findings_of(kernel, "exp", LIKE.astype("float16"))
    assert kinds_by_trait(found) == {"accuracy": "rounding"}
    assert found["accuracy"].input.startswith("(-7.383) gives")


def test_a_function_that_rounds_its_argument_on_the_way_only_rounds():
    def kernel(x):
        return np.exp2((x * np.float32(1 / np.log(2))).astype(np.float64)).astype(np.float32)

    cell = check(kernel, "exp", LIKE, allow=["rounding"])
    assert cell["worst_ulps"] > 20


@pytest.mark.parametrize(
    ("trait", "kind", "words", "flaw"),
    [
        ("nan", "other rule", "finite number", lambda x, y: np.where(np.isnan(x), 0, y)),
        ("infinity", "other rule", "gives 1.4", lambda x, y: np.where(x == -np.inf, 1e-45, y)),
        ("zeros", "other rule", "gives 0.99", lambda x, y: np.where(x == 0, 1 - 2.0**-24, y)),
        ("subnormals", "rounding", "loses", lambda x, y: np.where(y < 2.0**-126, 0, y)),
        ("values", "other rule", "other values", lambda x, y: np.where(x // 1 == 9, y * 1.001, y)),
        ("nan", "fault", "position", lambda x, y: np.where(np.isnan(x).cumsum() > 8, 0, y)),
    ],
)
def test_a_flawed_function(trait, kind, words, flaw):
    def kernel(x):
        return flaw(x, samebits.exp(x))

    found = findings_of(kernel, "exp")
    assert kinds_by_trait(found) == {trait: kind}
    assert words in found[trait].summary


def test_a_function_that_overflows_too_soon():
    found = findings_of(lambda x: samebits.exp(np.where(x > 88, np.inf, x)), "exp")
    assert "overflows on the way" in found["overflow"].summary


def test_a_gelu_that_cancels_in_its_tail_and_is_nan_at_minus_infinity():
    found = findings_of(lambda x: x / 2 * (1 + samebits.erf(x * np.float32(0.5**0.5))), "gelu")
    assert found["values"].kind == "other rule" and found["values"].input.startswith("(-")
    assert found["infinity"].input == "(-inf) gives nan; the table gives -0.0"


def test_a_sine_whose_argument_is_reduced_in_float32_only_rounds():
    def kernel(x):
        return samebits.sin(np.fmod(x, np.float32(2 * np.pi)))

    assert check(kernel, "sin", LIKE, allow=["rounding"])["worst_ulps"] > 1e6


def test_a_cosine_that_is_off_by_more_than_its_arguments_ulp_breaks_the_rule():
    found = findings_of(lambda x: samebits.cos(np.where(abs(x) < 1e4, x * 1.0001, x)), "cos")
    assert kinds_by_trait(found) == {"values": "other rule"}


def power_by_logarithm(x1, x2):
    """In float32, of the base's size."""
    return samebits.exp(x2 * samebits.log(abs(x1)))


def test_a_power_by_logarithm_rounds_and_misses_the_special_cases():
    found = findings_of(power_by_logarithm, "pow")
    special = {"nan", "infinity", "zeros", "values"}
    assert {found[trait].kind for trait in special} == {"other rule"}
    assert found["values"].input.startswith("(-2.0, 3.0) gives 8")

    def kernel(x1, x2):
        is_usual = (x1 > 0) & np.isfinite(x1) & np.isfinite(x2) & (x2 != 0)
        return np.where(is_usual, power_by_logarithm(x1, x2), samebits.pow(x1, x2))

    assert check(kernel, "pow", LIKE, allow=["rounding"])["worst_ulps"] > 20


@pytest.mark.parametrize(
    ("trait", "start", "flaw"),
    [
        ("nan", "(nan, -0.0) gives nan", lambda x1, x2, y: np.where(np.isnan(x1), x1, y)),
        ("nan", "(1.0, nan) gives nan", lambda x1, x2, y: np.where(np.isnan(x2), x2, y)),
        ("zeros", "(-0.0, -3.0) gives inf", lambda x1, x2, y: np.where(x1 == 0, abs(y), y)),
        ("infinity", "(-1.0, -inf)", lambda x1, x2, y: np.where((x1 == -1) & np.isinf(x2), 0, y)),
        ("range", "(-1.0, 3.4", lambda x1, x2, y: np.where((x1 == -1) & (x2 // 1e38 == 3), -1, y)),
        ("values", "(", lambda x1, x2, y: np.where((x1 > 1e20) & (y < 1e-9), y * 1.01, y)),
    ],
)
def test_a_flawed_power(trait, start, flaw):
    found = findings_of(lambda x1, x2: flaw(x1, x2, samebits.pow(x1, x2)), "pow")
    assert kinds_by_trait(found) == {trait: "other rule"}
    assert found[trait].input.startswith(start)


def test_a_power_that_takes_a_root_for_a_plain_half():
    def kernel(x1, x2):
        return samebits.sqrt(x1) if x2.ndim == 0 and x2 == 0.5 else samebits.pow(x1, x2)

    found = findings_of(kernel, "pow")
    assert kinds_by_trait(found) == {"zeros": "fault", "infinity": "fault"}
    assert "(-inf, 0.5) with the later operands broadcast gives nan" in found["infinity"].input
