"""The arithmetic of a product in parts, in one process."""

import functools
import itertools

import numpy as np
import pytest
import samebits
import torch
from rank_support import bits, to_torch
from samebits import _dtypes, _split_products
from samebits._split_products import _arrays, _estimates, _records, _rounding
from split_cases import all_shapes, every_case, hard_data, normal, part_of, sparse, typed, whole


def in_parts(x1, x2, bias, dtype, cuts):
    """The flat result, and how many of its elements needed states."""
    parts = [part_of(x1, x2, slice(*ends)) for ends in itertools.pairwise(cuts)]
    records = _arrays.module_of(x1).stack(
        [
            _split_products.approximate(*part, None if i else bias, dtype)
            for i, part in enumerate(parts)
        ]
    )
    results = _arrays.empty(x1, (records.shape[1],), dtype)
    _split_products.decide(records, results)
    positions = _split_products.undecided_positions(results)
    if len(positions):
        states = (
            _split_products.Lines(*part, bias, i == 0, dtype, len(positions)).states(positions)
            for i, part in enumerate(parts)
        )
        results[positions] = samebits.finish(functools.reduce(samebits.merge, states))
    return results, len(positions)


def check(cases, convert, seed):
    rng = np.random.default_rng(seed)
    for number, (x1, x2, bias, dtype) in enumerate(cases):
        wanted = np.reshape(samebits.matmul(x1, x2, bias=bias, dtype=dtype), -1)
        if len(wanted):
            length = x1.shape[-1]
            cuts = [0, *sorted(rng.integers(0, length + 1, rng.integers(5))), length]
            arrays = (None if each is None else convert(each) for each in (x1, x2, bias))
            found, _ = in_parts(*arrays, _dtypes.name_of(wanted.dtype), cuts)
            assert bits(found) == bits(wanted), (number, x1.dtype, x2.dtype, x1.shape, dtype, cuts)


@pytest.mark.parametrize(("convert", "seed"), [(np.asarray, 0), (to_torch, 1)])
def test_parts_give_the_single_calls_bits(convert, seed):
    check(every_case(seed), convert, seed)


def test_the_steps_that_a_gpu_takes(monkeypatch):
    for module in _estimates, _rounding:
        monkeypatch.setattr(module, "cheapest_view", lambda x: x)
    check(every_case(5), to_torch, 5)


def test_small_blocks_and_other_layouts(monkeypatch):
    monkeypatch.setattr(_arrays, "CPU_BLOCK", 128)
    for name, value in {"STRETCH": 16, "PANEL_COLUMNS": 8, "PANEL_RESULTS": 1}.items():
        monkeypatch.setattr(_estimates, name, value)
    check(all_shapes(np.random.default_rng(2)), np.asarray, 2)
    check(hard_data(np.random.default_rng(2), ["float32"]), np.asfortranarray, 2)


@pytest.mark.parametrize("length", [200, 256, 3000])
def test_the_bound_holds_when_every_addition_loses_its_term(length):
    x1 = np.full((17, length), 2.0**-26, np.float32)
    x2 = np.full((length, 17), 2.0**-27, np.float32)
    x1[:, 0] = x2[0] = 1
    values = np.empty((1, 17 * 17))
    bounds = _records.read(_split_products.approximate(x1, x2, None, "float32")[None], values)
    errors = abs(values[0] - 1 - (length - 1) * 2.0**-53)
    assert (errors < bounds).all() and (bounds < 2.0**-42).all()


@pytest.mark.parametrize("convert", [np.asarray, to_torch])
def test_a_nan_of_either_sign_is_recorded(convert):
    nans = convert(np.copysign(np.nan, [1.0, -1.0]))
    records, values = _arrays.empty(nans, (2, _records.RECORD_BYTES), "uint8"), np.empty((1, 2))
    with np.errstate(all="ignore"):
        _records.write(_estimates.Estimate(nans, nans), records)
    _records.read(np.asarray(records)[None], values)
    assert np.isnan(values).all()


def test_flush_to_zero_changes_nothing():
    cases = list(hard_data(np.random.default_rng(3)))
    assert torch.set_flush_denormal(True)
    try:
        check(cases, np.asarray, 3)
    finally:
        torch.set_flush_denormal(False)


@pytest.mark.parametrize(
    ("kind", "name", "most"),
    [
        *((normal, name, 0.003) for name in ("float16", "bfloat16", "float32", "float64")),
        (whole, "bfloat16", 0),
        (whole, "float32", 0),
        (sparse, "float32", 0.003),
    ],
)
def test_few_results_need_states(kind, name, most):
    rng = np.random.default_rng(4)
    length = 4096 if kind is normal else 100
    x1, x2 = (typed(kind(rng, shape, name), name) for shape in ((96, length), (length, 128)))
    x1[:9] = 0
    found, undecided = in_parts(x1, x2, None, name, [0, length // 2, length])
    assert bits(found) == bits(samebits.matmul(x1, x2).ravel())
    assert undecided <= most * len(found)
