"""Reductions of two inputs and matrix products with a known flaw are caught."""

import numpy as np
import pytest
import samebits
from audit_support import LIKE, findings_of, kinds_by_trait, sum_in_parts
from samebits.audit import check


@pytest.mark.parametrize("sparse", [0, 1])
def test_a_dot_product_that_passes_over_the_zeros_of_one_input(sparse):
    def kernel(x1, x2, axis):
        is_zero = (x1, x2)[sparse] == 0
        return samebits.vecdot(np.where(is_zero, 0, x1), np.where(is_zero, 0, x2), axis=axis)

    found = findings_of(kernel, "vecdot")
    assert kinds_by_trait(found) == {"nan": "other rule", "infinity": "other rule"}
    assert ("(0.0, inf)", "(inf, 0.0)")[sparse] in found["infinity"].input


def test_a_dot_product_of_rounded_products_only_rounds():
    found = findings_of(lambda x1, x2, axis: samebits.sum(x1 * x2, axis), "vecdot")
    assert kinds_by_trait(found) == {"accuracy": "rounding", "overflow": "rounding"}


def test_a_dot_product_with_another_kernel_for_a_matrix_and_a_vector():
    def kernel(x1, x2, axis):
        return samebits.vecdot(x1, x2, axis=axis) if x1.ndim == x2.ndim else (x1 * x2).sum(-1)

    found = findings_of(kernel, "vecdot")
    assert found["layout"].kind == "rounding" and "broadcast" in found["layout"].input


def test_a_split_dot_product_is_caught_where_the_same_bits_are_demanded():
    split_sum = sum_in_parts(lambda slices, length, axis: 4 if slices < 132 else 1)

    def kernel(x1, x2, axis):
        return split_sum(x1 * x2, axis)

    check(kernel, "vecdot", LIKE, allow=["rounding"])
    with pytest.raises(AssertionError, match="change with the number of slices"):
        check(kernel, "vecdot", LIKE, allow=["rounding"], same_bits=["batch"])


def plain_covariance(x1, x2, axis):
    x1, x2 = np.broadcast_arrays(x1, x2)
    return ((x1 - x1.mean(axis, keepdims=True)) * (x2 - x2.mean(axis, keepdims=True))).mean(axis)


def plain_correlation(x1, x2, axis):
    deviations = (np.sqrt(plain_covariance(x, x, axis)) for x in (x1, x2))
    return plain_covariance(x1, x2, axis) / next(deviations) / next(deviations)


@pytest.mark.parametrize(
    ("op", "kernel"),
    [
        ("average", lambda x, weights, axis: (x * weights).sum(axis) / weights.sum(axis)),
        ("covariance", plain_covariance),
        ("correlation", plain_correlation),
    ],
)
def test_a_plain_statistic_rounds_and_an_error_of_a_percent_does_not(op, kernel):
    def findings_when_scaled(factor):
        with np.errstate(all="ignore"):
            return findings_of(lambda *arguments: kernel(*arguments) * np.float32(factor), op)

    found = findings_when_scaled(1)
    assert found["accuracy"].kind == "rounding" and "values" not in found
    assert findings_when_scaled(0.99)["values"].kind == "other rule"


def test_a_product_that_passes_over_zeros():
    def kernel(x1, x2):
        columns = x2.T[None] if x2.ndim == 2 else x2
        rows = x1[:, None] if x2.ndim == 2 else x1
        return samebits.vecdot(rows, np.where(rows == 0, 0, columns))

    found = findings_of(kernel, "matmul")
    assert kinds_by_trait(found) == {"nan": "other rule", "infinity": "other rule"}
    assert "(0.0, inf)" in found["infinity"].input


def test_a_product_that_splits_the_inner_axis_for_few_rows():
    def kernel(x1, x2):
        if len(x1) not in range(2, 4) or x2.ndim == 1 or len(x2) < 100:
            return samebits.matmul(x1, x2)
        return samebits.matmul(x1[:, :50], x2[:50]) + samebits.matmul(x1[:, 50:], x2[50:])

    assert check(kernel, "matmul", LIKE)["traits"]["batch"] == "same bits"
    with pytest.raises(AssertionError, match="change with the number of slices"):
        check(kernel, "matmul", LIKE, allow=["rounding"], same_bits=["batch"])
