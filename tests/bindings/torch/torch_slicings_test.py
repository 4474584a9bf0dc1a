"""grouped, running and rolling in torch.ops.samebits, and their gradients in exact arithmetic."""

import itertools
import math
from fractions import Fraction

import pytest
import samebits

torch = pytest.importorskip("torch")

import samebits.torch  # noqa: E402
from torch_support import DEVICES, bits, calls_made, normal, their_reductions  # noqa: E402

ops = torch.ops.samebits
ROWS = {op: samebits.describe(op) for op in samebits.ops()}
OPS = [op for op, row in ROWS.items() if row["cuts"] == "states" and len(row["inputs"]) == 1]
LINEAR = ["sum", "nansum", "mean", "nanmean"]
LABELS = torch.tensor([2, 0, -1, 2, 0, 7, 3, 3, 0, 2, 3, 3, 3, 3], dtype=torch.int8)
LENGTH = len(LABELS)
# Each function, its own arguments, and whether slice i holds position j.
SLICINGS = {
    "grouped": ("grouped", {"labels": LABELS, "count": 4}, lambda i, j: LABELS[j] == i),
    "running": ("running", {}, lambda i, j: j <= i),
    "reverse": ("running", {"reverse": True}, lambda i, j: j >= i),
    "rolling": ("rolling", {"window": 3}, lambda i, j: i - 3 < j <= i),
    "long window": ("rolling", {"window": 2**40}, lambda i, j: j <= i),
}


def call(kind, op, x, **options):
    name, own, _ = SLICINGS[kind]
    moved = {k: v.to(x.device) if torch.is_tensor(v) else v for k, v in (own | options).items()}
    return getattr(ops, name)(op, x, **moved)


def gradient(function, x, seed=None, **options):
    x = x.clone().requires_grad_()
    result = function(x)
    seed = normal(*result.shape, seed=7) if seed is None else seed
    return torch.autograd.grad(result, x, seed.to(result), **options)[0]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("op", OPS)
def test_the_kernel_is_the_packages_and_the_fake_one_agrees(op, device):
    x, where = normal(LENGTH, 2).bfloat16(), normal(LENGTH, 1, seed=1) > -1
    defaults = {"correction": 1} if ROWS[op]["computes"] in ("var", "std") else {}
    for kind, (name, own, _) in SLICINGS.items():
        got, fake = (call(kind, op, x.to(each), dim=0, where=where) for each in (device, "meta"))
        wanted = getattr(samebits, name)(op, x, axis=0, where=where, **own, **defaults)
        assert bits(got) == bits(torch.stack(wanted) if op == "minmax" else wanted)
        assert (got.dtype, got.shape) == (fake.dtype, fake.shape)


def test_options():
    x = torch.tensor([1.0, 5, 5])
    assert ops.running("argmax", x, last=True).tolist() == [0, 1, 2]
    assert ops.running("max", x, initial=3).tolist() == [3, 5, 5]
    assert ops.rolling("var", x, 2, correction=0).tolist() == [0, 4, 0]
    assert ops.grouped("sum", x, torch.tensor([1, 1, 0])).tolist() == [5, 6]


def rounded(exact, dtype):
    """To the nearest, with ties to even, for a number in the type's normal range."""
    if exact == 0:
        return 0.0
    unit = Fraction(2) ** (math.frexp(exact)[1] - 1) * Fraction(torch.finfo(dtype).eps)
    return float(round(exact / unit) * unit)


def documented_gradient(kind, op, x, where, min_count, seed):
    """Of one row, as docs/slicings.md defines it."""
    name, own, holds = SLICINGS[kind]
    numbers = where & ~x.isnan()
    used = numbers if op.startswith("nan") else where
    terms = [[] for _ in x]
    for i, incoming in enumerate(seed.tolist()):
        inside = [j for j in range(LENGTH) if holds(i, j) and used[j]]
        if sum(bool(numbers[j]) for j in inside) >= min_count:
            for j in inside:
                terms[j].append((Fraction(incoming), len(inside) if "mean" in op else 1))
    wide = torch.float64 if torch.float64 in (x.dtype, seed.dtype) else torch.float32

    def total(pairs):
        is_exact = "sum" in op or name == "grouped" or all(n == own.get("window") for _, n in pairs)
        return sum(y / n if is_exact else Fraction(rounded(y / n, wide)) for y, n in pairs)

    return torch.tensor([rounded(total(each), x.dtype) for each in terms], dtype=x.dtype)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", SLICINGS)
@pytest.mark.parametrize("op", LINEAR)
def test_a_gradient_has_the_documented_bits(op, kind, device):
    types = [
        (torch.float32, torch.float32),
        (torch.bfloat16, torch.float64),
        (torch.float64, torch.bfloat16),
    ]
    x, mask = normal(LENGTH, 2), torch.arange(LENGTH)[:, None] % 9 != 3
    x[6, 1] = math.nan
    for (dtype, result), where, least in itertools.product(types, (None, mask), (0, 3)):
        options = {"dim": 0, "where": where, "min_count": least, "dtype": result}
        seed = normal(4 if kind == "grouped" else LENGTH, 2, seed=1, dtype=result)
        seed[-3:, 0] = torch.tensor([2.0**100, 1, -(2.0**100)])
        with calls_made() as names:
            got = gradient(lambda x, o=options: call(kind, op, x, **o), x.to(device, dtype), seed)
        assert not their_reductions(names)
        for i in range(2):
            present = mask[:, 0] | (where is None)
            wanted = documented_gradient(kind, op, x[:, i].to(dtype), present, least, seed[:, i])
            assert bits(got[:, i]) == bits(wanted), (dtype, where, least, i)


@pytest.mark.parametrize("op", LINEAR)
def test_a_result_that_is_nan_by_min_count_passes_no_nan_on(op):
    x = torch.tensor([1.0, 2, 4], requires_grad=True)
    result = ops.rolling(op, x, 2, min_count=2)
    result.backward(result.detach())
    assert x.grad.tolist() == ([3, 9, 6] if "sum" in op else [0.75, 2.25, 1.5])


@pytest.mark.parametrize("kind", SLICINGS)
@pytest.mark.parametrize("op", ["sum", "nanmean"])
def test_gradients_match_finite_differences(op, kind):
    def function(x):
        return call(kind, op, x, where=torch.arange(LENGTH) != 3).nan_to_num()

    x = normal(2, LENGTH, dtype=torch.float64).requires_grad_()
    assert torch.autograd.gradcheck(function, x, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, x, fast_mode=True)


@pytest.mark.parametrize("kind", SLICINGS)
def test_gradients_of_float8_and_of_nothing(kind):
    x = normal(2, LENGTH).to(torch.float8_e5m2)
    got, wide = (gradient(lambda x: call(kind, "nanmean", x), each) for each in (x, x.float()))
    assert bits(got) == bits(wide.to(x.dtype))
    assert gradient(lambda x: call(kind, "mean", x), x.float()[:0]).shape == (0, LENGTH)


@pytest.mark.parametrize("device", DEVICES)
def test_gradients_with_no_group_no_position_or_labels_on_the_cpu(device):
    x = torch.ones(2, device=device)
    cases = [([-1, -1], "int64", [0, 0]), ([1, 1], "uint16", [2, 2])]
    for labels, dtype, wanted in cases:
        labels = torch.tensor(labels, dtype=getattr(torch, dtype))
        got = gradient(lambda x, labels=labels: ops.grouped("mean", x, labels).sum() * 4, x, x[0])
        assert got.tolist() == wanted
    assert gradient(lambda x: ops.rolling("mean", x, 2), x[:0]).shape == (0,)


def test_the_input_of_a_sum_may_be_changed_afterwards():
    x = torch.ones(3, requires_grad=True)
    copy = x.clone()
    result = ops.running("sum", copy)
    copy.add_(1)
    result.sum().backward()
    assert x.grad.tolist() == [3, 2, 1]


@pytest.mark.parametrize("kind", ["grouped", "reverse", "rolling"])
def test_opcheck(kind):
    name, own, _ = SLICINGS[kind]
    op, x = getattr(ops, name).default, normal(2, LENGTH)
    if kind == "grouped":  # opcheck takes the NaN of an empty group for a difference.
        own = own | {"labels": LABELS.masked_fill(LABELS == 7, 1)}
    options = {"where": x > -1, "dtype": torch.float64}
    torch.library.opcheck(op, ("minmax", x), own)
    torch.library.opcheck(op, ("nansum", x.requires_grad_()), own | options)
    torch.library.opcheck(op, ("mean", x), own | {"dim": 1})


def test_opcheck_without_a_count():
    torch.library.opcheck(ops.grouped.default, ("sum", normal(LENGTH).requires_grad_(), LABELS))


@pytest.mark.parametrize("device", DEVICES)
def test_compiled_results_and_gradients_keep_the_bits_at_any_size(device):
    def function(x, labels, count, window):
        x = ops.rolling("nanmean", x, window, min_count=window - 1)
        x = ops.running("nanmean", x, where=labels != 1, reverse=True, dtype=torch.bfloat16)
        return ops.grouped("nansum", x, labels, count)

    compiled = torch.compile(function, fullgraph=True, dynamic=True)
    for rows, length, count, window in (2, 9, 4, 3), (5, 31, 6, 7):
        x = normal(rows, length, device=device)
        rest = torch.arange(length, device=device) % 7, count, window
        assert bits(compiled(x, *rest)) == bits(function(x, *rest))
        got, wanted = (gradient(lambda x, f=f, r=rest: f(x, *r), x) for f in (compiled, function))
        assert bits(got) == bits(wanted)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize("kind", SLICINGS)
def test_vmap(kind):
    x = normal(3, LENGTH)
    assert bits(torch.vmap(lambda x: call(kind, "mean", x))(x)) == bits(call(kind, "mean", x))


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize(
    ("error", "words", "function"),
    [
        (ValueError, "count is -1; wanted 0", lambda x, n: ops.grouped("sum", x, n, -1)),
        (ValueError, r"\[2\]; wanted a vector of 3", lambda x, n: ops.grouped("sum", x, n[1:], 2)),
        (ValueError, "labels has shape", lambda x, n: ops.grouped("sum", x, n[:, None], 2)),
        (TypeError, "labels has type float32", lambda x, n: ops.grouped("sum", x, x, 2)),
        (ValueError, "window is 0; wanted 1", lambda x, n: ops.rolling("sum", x, 0)),
        (ValueError, "min_count is -1", lambda x, n: ops.running("sum", x, min_count=-1)),
    ],
)
def test_tracing_refuses_as_the_library_does(error, words, function, device):
    with pytest.raises(error, match=words):
        function(torch.ones(3, device=device), torch.arange(3, device=device))


@pytest.mark.filterwarnings("ignore:Error detected in")
def test_compiling_an_op_without_a_gradient_needs_a_detached_input():
    x = torch.tensor([1.0, 3, 2], requires_grad=True)
    highest = torch.compile(lambda x: ops.running("max", x), backend="aot_eager", fullgraph=True)
    with pytest.raises(RuntimeError, match="max: running has no gradient"):
        highest(x)
    assert highest(x.detach()).tolist() == [1, 3, 3]


def test_refusals():
    x = torch.ones(3, requires_grad=True)
    with pytest.raises(NotImplementedError, match="max: running has no gradient"):
        ops.running("max", x).sum().backward()
    for device in ("cpu", "meta"):
        with pytest.raises(ValueError, match="prod: rolling cannot take"):
            ops.rolling("prod", x.to(device), 2)
        with pytest.raises(IndexError, match="sum: dim 1 is out of range"):
            ops.running("sum", x.to(device), 1)
        with pytest.raises(ValueError, match="sum: x has rank 0"):
            ops.running("sum", x[0].to(device))
    with pytest.raises(TypeError, match="sum has no option 'correction'"):
        ops.running("sum", x, correction=1)
    with pytest.raises(ValueError, match="no tangent"):
        torch.func.jvp(lambda x: ops.running("sum", x), (x,), (x,))
