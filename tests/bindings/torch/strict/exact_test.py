"""Each op that exact.py leaves to PyTorch is exact, in each type and on each device."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import torch
from hard_values import (
    FLOATS,
    INTEGERS,
    TYPES,
    array_of,
    expect_bits,
    hard,
    hard_pairs,
    needs_gpu,
    on_each_device,
    rounded,
    run,
)
from samebits.torch import StrictError, strict
from samebits.torch._strict.subjects import exact
from torch import Tensor
from torch.nn.functional import pad

aten: Any = torch.ops.aten
in_each_type = pytest.mark.parametrize("dtype", TYPES, ids=str)
Case = Callable[[Any, Tensor], Any]  # takes the op, and a tensor of shape (4, 3, 5)


def indices(x: Tensor, *values: int) -> Tensor:
    return torch.tensor(values, device=x.device)


def mask(x: Tensor) -> Tensor:
    return torch.tensor([True, False, True, True, False], device=x.device).expand(x.shape)


def by_name(cases: dict[str, Any]) -> dict[str, Any]:
    return {name: case for names, case in cases.items() for name in names.split()}


# Each element of the result is one of the input's, or +0.
MOVES: dict[str, Case] = by_name(
    {
        "clone _to_copy lift_fresh_copy zeros_like zero_ tril tril_ triu triu_ diag_embed rot90": (
            lambda op, x: op(x)
        ),
        "copy_": lambda op, x: op(x.new_empty(5, 3, 4), x.permute(2, 1, 0)),
        "set_": lambda op, x: op(x.new_empty(0), x),
        "resize_ _unsafe_view": lambda op, x: op(x, (12, 5)),
        "resize_as_": lambda op, x: op(x, x.new_empty(7)),
        "new_zeros": lambda op, x: op(x, (7,)),
        "zeros _efficientzerotensor": lambda op, x: op(
            (7,), dtype=x.dtype, device=x.device
        ).clone(),
        "_new_zeros_with_same_feature_meta": lambda op, x: op(x, x),
        "fill fill_": lambda op, x: op(x.clone(), x[0, 0, 1]),
        "cat stack": lambda op, x: op([x, x.flip(0)], 1),
        "block_diag": lambda op, x: op(list(x)),
        "constant_pad_nd": lambda op, x: op(x, (2, -1, 0, 1)),
        "flip": lambda op, x: op(x, (0, 2)),
        "roll": lambda op, x: op(x, (2,), (2,)),
        "repeat": lambda op, x: op(x, (2, 1, 3)),
        "repeat_interleave": lambda op, x: x[op(indices(x, 2, 0, 1, 3))],
        "reflection_pad1d replication_pad1d": lambda op, x: op(x, (2, 1)),
        "reflection_pad2d replication_pad2d": lambda op, x: op(x, (2, 1, 1, 2)),
        "reflection_pad3d replication_pad3d": lambda op, x: op(x[None], (2, 1, 1, 2, 0, 1)),
        "pixel_shuffle channel_shuffle": lambda op, x: op(x[None], 2),
        "pixel_unshuffle": lambda op, x: op(x.view(15, 2, 2), 2),
        "im2col": lambda op, x: op(x, (2, 2), (1, 1), (1, 1), (1, 2)),
        "unsafe_split": lambda op, x: op(x, 3)[1],
        "unsafe_split_with_sizes": lambda op, x: op(x, (1, 3))[1],
        "select_backward": lambda op, x: op(x, (2, 4, 3, 5), 0, 1),
        "slice_backward": lambda op, x: op(x, (9, 3, 5), 0, 1, 9, 2),
        "diagonal_backward": lambda op, x: op(x, (4, 3, 5, 5), 0, 2, 3),
        "select_scatter": lambda op, x: op(x, x[0], 0, 2),
        "slice_scatter": lambda op, x: op(x, x[:2], 0, 1, 4, 2),
        "diagonal_scatter": lambda op, x: op(x, x[0].T.contiguous()),
        "where": lambda op, x: op(mask(x), x, x.flip(0)),
        "index _unsafe_index": lambda op, x: op(x, [indices(x, 3, 0, 3, 1, 2)]),
        "index_select": lambda op, x: op(x, 0, indices(x, 3, 0, 3, 1, 2)),
        "gather": lambda op, x: op(x, 0, indices(x, 3, 0, 3, 1, 2).expand(2, 3, 5)),
        "take": lambda op, x: op(x, indices(x, *range(59, -1, -1))),
        "index_fill index_fill_": lambda op, x: op(x, 0, indices(x, 3, 1, 3), 0),
        "masked_fill masked_fill_": lambda op, x: op(x, mask(x), 0),
        "scatter scatter_": lambda op, x: op(x, 0, indices(x, 3, 0, 3, 1, 2).expand(2, 3, 5), 0),
        "masked_select": lambda op, x: op(x, mask(x)),
        "masked_scatter masked_scatter_": lambda op, x: op(x, mask(x), x.flip(0)),
        "masked_scatter_backward": lambda op, x: op(x, mask(x), (60,)),
    }
)

# Each takes the op, a number, and a tensor with the wanted type and device.
FILLS: dict[str, Callable[[Any, Any, Tensor], Tensor]] = by_name(
    {
        "full": lambda op, n, x: op((37,), n, dtype=x.dtype, device=x.device),
        "scalar_tensor": lambda op, n, x: op(n, dtype=x.dtype, device=x.device),
        "full_like fill fill_": lambda op, n, x: op(x, n),
        "new_full": lambda op, n, x: op(x, (37,), n),
        "masked_fill masked_fill_": lambda op, n, x: op(x, torch.ones_like(x, dtype=torch.bool), n),
        "constant_pad_nd": lambda op, n, x: op(x, (37, 0), n)[:37],
    }
)

# The references take float64, or the integer type itself.
OF_ONE: dict[str, Callable[[Any], Any]] = by_name(
    {
        "neg neg_": np.negative,
        "sign sign_": lambda x: (x > 0).astype(int) - (x < 0),
        "floor floor_": np.floor,
        "ceil ceil_": np.ceil,
        "trunc trunc_": np.trunc,
        "round round_": np.rint,
        "frac frac_": lambda x: x - np.trunc(x),
        "isnan": np.isnan,
        "isinf": np.isinf,
        "isposinf": np.isposinf,
        "isneginf": np.isneginf,
        "logical_not logical_not_": np.logical_not,
        "bitwise_not bitwise_not_": np.invert,
        "ones_like": np.ones_like,
        "nonzero": np.argwhere,
        # Those below are served, and left to PyTorch for real numbers.
        "abs abs_": np.abs,
        "sgn sgn_": lambda x: (x > 0).astype(int) - (x < 0),
    }
)
KEEP_INTEGERS = ("floor", "ceil", "trunc", "round")
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = by_name(
    {
        "eq eq_": np.equal,
        "ne ne_": np.not_equal,
        "lt lt_": np.less,
        "le le_": np.less_equal,
        "gt gt_": np.greater,
        "ge ge_": np.greater_equal,
    }
)
OF_TWO = COMPARISONS | by_name(
    {
        "logical_and logical_and_": np.logical_and,
        "logical_or logical_or_": np.logical_or,
        "logical_xor logical_xor_": np.logical_xor,
        "bitwise_and bitwise_and_": np.bitwise_and,
        "bitwise_or bitwise_or_": np.bitwise_or,
        "bitwise_xor bitwise_xor_": np.bitwise_xor,
        "bitwise_left_shift bitwise_left_shift_ __lshift__ __ilshift__": np.left_shift,
        "bitwise_right_shift bitwise_right_shift_ __rshift__ __irshift__": np.right_shift,
    }
)


def made(op: Any, x: Tensor, *args: Any) -> Any:
    return op(*args, dtype=x.dtype, device=x.device)


def cleared(x: Tensor) -> Tensor:
    return x.zero_()


def numbers_in(x: Tensor) -> Tensor:
    return x[~x.isnan()]


def ascending(x: Tensor) -> Tensor:
    return numbers_in(x).sort().values


def finite(x: Tensor) -> Any:
    values = array_of(x)
    top = torch.finfo(x.dtype).max if x.is_floating_point() else 0
    return np.nan_to_num(values, posinf=top, neginf=-top)


# A case, and the reference for it. Both take the 60 hard values.
OTHERS: dict[str, tuple[Case, Callable[[Tensor], Any]]] = by_name(
    {
        "empty": (lambda op, x: cleared(made(op, x, (3,))), lambda _: [0] * 3),
        "empty_like": (lambda op, x: cleared(op(x)), lambda _: [0] * 60),
        "empty_strided": (lambda op, x: cleared(made(op, x, (3,), (2,))), lambda _: [0] * 3),
        "empty_permuted": (lambda op, x: cleared(made(op, x, (3,), (0,))), lambda _: [0] * 3),
        "new_empty": (lambda op, x: cleared(op(x, (3,))), lambda _: [0] * 3),
        "new_empty_strided": (lambda op, x: cleared(op(x, (3,), (2,))), lambda _: [0] * 3),
        "ones": (lambda op, x: made(op, x, (3,)), lambda _: [1] * 3),
        "new_ones": (lambda op, x: op(x, (3,)), lambda _: [1] * 3),
        "eye": (lambda op, x: made(op, x, 3, 4), lambda _: np.eye(3, 4)),
        "tril_indices": (lambda op, x: op(5, 5, device=x.device), lambda _: np.tril_indices(5)),
        "triu_indices": (lambda op, x: op(5, 5, device=x.device), lambda _: np.triu_indices(5)),
        "_local_scalar_dense": (
            lambda op, x: torch.tensor([op(each) for each in x], dtype=x.dtype),
            array_of,
        ),
        "complex": (lambda op, x: op(x, x.flip(0)).real, array_of),
        "nan_to_num nan_to_num_": (lambda op, x: op(x), finite),
        "nonzero_static": (lambda op, x: op(x, size=9), lambda x: np.argwhere(array_of(x))[:9]),
        "isin": (
            lambda op, x: torch.stack([op(x, x[:n]) for n in (3, 40)]),
            lambda x: [np.isin(array_of(x), array_of(x)[:n]) for n in (3, 40)],
        ),
        "searchsorted": (
            lambda op, x: op(ascending(x), numbers_in(x)),
            lambda x: np.searchsorted(array_of(ascending(x)), array_of(numbers_in(x))),
        ),
        "bucketize": (
            lambda op, x: op(numbers_in(x), ascending(x), right=True),
            lambda x: np.searchsorted(array_of(ascending(x)), array_of(numbers_in(x)), "right"),
        ),
        "gcd gcd_": (
            lambda op, x: op(x >> 1, x.flip(0) >> 1),
            lambda x: np.gcd(array_of(x) >> 1, array_of(x)[::-1] >> 1),
        ),
        "equal": (
            lambda op, x: torch.tensor([op(a, b) for a, b in zip(x, x.roll(30), strict=True)]),
            lambda x: array_of(x) == np.roll(array_of(x), 30),
        ),
        "_is_all_true": (lambda op, x: op(x != 0), lambda _: False),
        "_is_any_true": (lambda op, x: op(x != 0), lambda _: True),
        "is_same_size is_set_to _has_same_storage_numel": (
            lambda op, x: torch.tensor([op(x, x), op(x, x[1:].clone())]),
            lambda _: [True, False],
        ),
    }
)
ASSERTS: dict[str, Callable[[Any, bool], None]] = {
    "_assert_async": lambda op, holds: op(torch.tensor(holds)),
    "_assert_scalar": lambda op, holds: op(holds, "false"),
    "_assert_tensor_metadata": lambda op, holds: op(torch.ones(1), [int(holds)]),
}
PINNING = ("is_pinned", "_pin_memory", "record_stream")


def test_each_op_has_a_case() -> None:
    cases = {*MOVES, *FILLS, *OF_ONE, *OF_TWO, *OTHERS, *ASSERTS, *PINNING}
    assert not {name.partition(".")[0] for name in exact.NAMES} - cases


def result_of(name: str, case: Callable[..., Any], device: str, *operands: Tensor) -> Any:
    """None if PyTorch itself lacks the op in this type, which it may not in every common one."""
    call = functools.partial(case, getattr(aten, name))
    try:
        call(*(x.to(device, copy=True) for x in operands))
    except (RuntimeError, TypeError):
        is_for_integers = "bitwise" in name or "shift" in name or "gcd" in name
        if operands[0].dtype is (torch.int32 if is_for_integers else torch.float32):
            raise
        return None
    return run(device, call, *operands)


def plainly(op: Any, *operands: Any) -> Any:
    return op(*operands)


@on_each_device
@in_each_type
def test_moves_keep_every_value(device: str, dtype: torch.dtype) -> None:
    """The same op on the elements' positions, counted from 1, says where each must go."""
    x = hard(dtype)
    values = np.concatenate([array_of(x.new_zeros(1)), array_of(x)])
    for name, case in MOVES.items():
        positions = case(getattr(aten, name), torch.arange(1.0, 61).view(4, 3, 5)).long()
        if (found := result_of(name, case, device, x.view(4, 3, 5))) is not None:
            expect_bits(found, values[positions.numpy()], name)


@on_each_device
@in_each_type
def test_pointwise_ops_are_numpys(device: str, dtype: torch.dtype) -> None:
    for cases, operands in ((OF_ONE, [hard(dtype)]), (OF_TWO, hard_pairs(dtype))):
        arrays = [array_of(x) for x in operands]
        for name, reference in cases.items():
            if (found := result_of(name, plainly, device, *operands)) is None:
                continue
            is_kept = name.startswith(KEEP_INTEGERS) and not dtype.is_floating_point
            with np.errstate(all="ignore"):
                expect_bits(found, arrays[0] if is_kept else reference(*arrays), name)


@on_each_device
@in_each_type
def test_the_other_ops(device: str, dtype: torch.dtype) -> None:
    x = hard(dtype)
    for name, (case, reference) in OTHERS.items():
        if (found := result_of(name, case, device, x)) is not None:
            expect_bits(found, reference(x), name)


def cast_to(values: Any, dtype: torch.dtype) -> Any:
    """An integer reaches a 16-bit type by way of float32, and so is rounded twice.

    So is a float64 in some releases of PyTorch. One cast on the CPU tells, and all must follow it.
    """
    values, past_a_tie = np.asarray(values), torch.tensor(1 + 2**-8 + 2**-40, dtype=torch.float64)
    if dtype is torch.float64 or (values.dtype == np.float64 and past_a_tie.bfloat16() > 1):
        return rounded(values, dtype)
    with np.errstate(all="ignore"):
        return rounded(values.astype(np.float32), dtype)


@on_each_device
@in_each_type
def test_casts(device: str, dtype: torch.dtype) -> None:
    x = hard(dtype)
    values = array_of(x)
    for target in TYPES:
        if target in INTEGERS:  # Only those that it can hold.
            info = torch.iinfo(target)
            fit = np.array([info.min <= n <= info.max for n in values.tolist()])
            source, wanted = x[fit], values[fit].astype(np.int64)
        else:
            source, wanted = x, cast_to(values, target) if target in FLOATS else values != 0
        expect_bits(run(device, Tensor.to, source, target), wanted, target)
        expect_bits(run(device, Tensor.to, source, "cpu", target), wanted, target)
        expect_bits(run("cpu", Tensor.to, source, device, target), wanted, target)


@on_each_device
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_number_is_first_cast_to_the_tensors_type(device: str, dtype: torch.dtype) -> None:
    x = hard(dtype)
    for number in (0.1, -0.0, 1e-7, 1e-40, 1 + 2**-8 + 2**-40, 1 + 2**-11 + 2**-40, 2049):
        wanted = cast_to(number, dtype)
        for name, fill in FILLS.items():
            expect_bits(run(device, fill, getattr(aten, name), number, x), wanted, (name, number))
        for name, reference in COMPARISONS.items():
            op, truth = getattr(aten, name), reference(array_of(x), wanted)
            expect_bits(run(device, op, x, number), truth, (name, number))
            wide = torch.tensor(number, dtype=torch.float64)
            expect_bits(run(device, op, x, wide), truth, (name, number))


@pytest.mark.parametrize("name", ASSERTS)
def test_asserts_still_assert(name: str) -> None:
    with strict():
        ASSERTS[name](getattr(aten, name), True)
        with pytest.raises(RuntimeError) as error:
            ASSERTS[name](getattr(aten, name), False)
    assert not isinstance(error.value, StrictError)


@needs_gpu
def test_pinning_and_streams() -> None:
    x = hard(torch.float32)
    with strict():
        pinned = x.pin_memory()
        assert pinned.is_pinned()
        moved = pinned.to("cuda", non_blocking=True)
        moved.record_stream(torch.cuda.current_stream())
    expect_bits(moved, x)


@on_each_device
@in_each_type
def test_printing_and_profiling(device: str, dtype: torch.dtype) -> None:
    x = pad(hard(dtype)[8:14], (0, 2000)).to(device)
    with strict(), torch.profiler.record_function("printing"):
        text = repr(x)
    assert text == repr(x)
