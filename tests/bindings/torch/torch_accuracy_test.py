"""Gradients stay right where the result is rounded, out of range, or computed again."""

import math
import threading
from decimal import Decimal

import pytest

torch = pytest.importorskip("torch")

import torch.nn.functional as F  # noqa: E402
from samebits.torch import override  # noqa: E402
from torch import bfloat16, float16, float32, float64  # noqa: E402
from torch_support import DEVICES, normal  # noqa: E402

ops = torch.ops.samebits
INF, ROOT_HALF = math.inf, 0.5**0.5
FLOATS = [float16, bfloat16, float32, float64]


def gradient(function, x):
    x = x.clone().requires_grad_()
    result = function(x)
    return torch.autograd.grad(result, x, torch.ones_like(result))[0]


def assert_within_rounding(got, wanted, ulps=2):
    wanted = torch.as_tensor(wanted, dtype=float64).to(got)
    info = torch.finfo(got.dtype)
    torch.testing.assert_close(got, wanted, rtol=ulps * info.eps, atol=0)


def ends_of(dtype):
    """The least positive number, the least normal one, and the greatest."""
    info = torch.finfo(dtype)
    return info.smallest_normal * info.eps, info.smallest_normal, info.max


def hard_slices(op, dtype):
    """Each with its gradient. `var` and `std` have a correction of 1."""
    least, small, most = ends_of(dtype)
    whole = 1 / torch.finfo(dtype).eps  # From here up, the type has no halves.
    return {
        "logsumexp": [([-most / 2] * 4, [0.25] * 4), ([whole, whole, -INF], [0.5, 0.5, 0])],
        "norm": [([each, -each], [ROOT_HALF, -ROOT_HALF]) for each in (least, most)],
        "var": [([whole, whole + 1], [-1, 1])],
        "std": [
            (each, [-ROOT_HALF, ROOT_HALF])
            for each in ([whole, whole + 1], [0, least], [-most, most])
        ],
        "prod": [([each, each], [each, each]) for each in (small, most)] * (dtype != float64),
    }[op]


SPELLINGS = {
    "logsumexp": [lambda x: x.logsumexp(0), lambda x: torch.special.logsumexp(x, 0)],
    "norm": [torch.norm, torch.linalg.norm, lambda x: torch._foreach_norm([x])[0]],
    "var": [torch.var, lambda x: torch.var_mean(x)[0]],
    "std": [torch.std, lambda x: torch.std_mean(x)[0]],
    "prod": [torch.prod, lambda x: x.prod(0)],
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("overridden", [False, True], ids=["ops", "override"])
@pytest.mark.parametrize("op", SPELLINGS)
def test_a_gradient_does_not_go_through_the_rounded_result(op, overridden, device):
    functions = list(map(override(), SPELLINGS[op])) if overridden else [getattr(ops, op)]
    for dtype in FLOATS:
        for values, wanted in hard_slices(op, dtype):
            x = torch.tensor(values, dtype=dtype, device=device)
            for function in functions:
                assert_within_rounding(gradient(function, x), wanted)


def test_an_element_that_is_left_out_does_not_set_the_scale():
    x, used = torch.tensor([-1e9, -1e9, 3e38]), torch.tensor([True, True, False])
    assert gradient(lambda x: ops.logsumexp(x, where=used), x).tolist() == [0.5, 0.5, 0]
    x = torch.tensor([0, 1e-45, math.nan])
    assert_within_rounding(gradient(ops.nanstd, x), [-ROOT_HALF, ROOT_HALF, 0])


def gradient_of_norm(values, order):
    """To 28 digits. PyTorch's own in float64 has the norm's rounding error, times the order."""
    order, magnitudes = Decimal(order), [abs(Decimal(each)) for each in values]
    if order < 0 and 0 in values:
        return [0] * len(values)
    norm = sum(each**order for each in magnitudes) ** (1 / order)
    return [
        math.copysign((magnitude / norm) ** (order - 1), value) if value else 0
        for magnitude, value in zip(magnitudes, values, strict=True)
    ]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("order", [-3, -0.5, 0.5, 1.5, 3, 20])
def test_a_norm_of_any_order_at_the_ends_of_the_range(order, device):
    def norm(x):
        return torch.linalg.vector_norm(x, order)

    # A norm's gradient does not change with the scale.
    for values in ([1, 0], [1, -2, 2]):
        x, wanted = torch.tensor(values, dtype=float64), gradient_of_norm(values, order)
        for dtype in FLOATS:
            least, small, most = ends_of(dtype)
            for scale in (least, small, most / 2):
                with override():
                    got = gradient(norm, (x * scale).to(dtype).to(device))
                assert_within_rounding(got, wanted, ulps=4)


@pytest.mark.parametrize("device", DEVICES)
def test_the_norm_inside_normalize(device):
    x = torch.tensor([1, -2], dtype=float64, device=device)

    def first(x):
        return F.normalize(x, 20, 0, eps=0)[0]

    wanted = gradient(first, x) * 2**10
    for dtype in (float16, float32):
        with override():
            got = gradient(first, (x / 2**10).to(dtype))
        assert_within_rounding(got, wanted, ulps=4)


@pytest.mark.parametrize("order", [-INF, -2, 0.5, 1, 3, INF])
def test_a_norms_derivatives_match_finite_differences(order):
    def function(x):
        return x.norm(order, 1)

    x = normal(2, 3, dtype=float64).requires_grad_()
    with override():
        assert torch.autograd.gradcheck(function, x, check_batched_grad=True, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(function, x, fast_mode=True)


@pytest.mark.parametrize("device", DEVICES)
def test_more_terms_than_float16_can_count(device):
    x, classes = torch.ones(2**16, 1, dtype=float16, device=device), torch.zeros(2**16).long()
    for function in (
        torch.max,
        torch.amin,
        lambda x: x.norm(INF),
        lambda x: x.norm(-INF),
        lambda x: -F.nll_loss(x, classes.to(device)),
    ):
        with override():
            got = gradient(function, x)
        assert got.unique().tolist() == [2**-16]


# Each with the steps between its inputs.
LAYERS = {
    "softmax": (lambda x: x.softmax(0)[0], [17, 9, 9, 8]),
    "attention_softmax": (lambda x: torch.ops.aten._safe_softmax(x, 0)[0], [17, 9, 9, 8]),
    "log_softmax": (lambda x: x.log_softmax(0)[0], [17, 17, 16, 9]),
    "cross_entropy": (lambda x: F.cross_entropy(x[None], x.new_zeros(1).long()), [17, 17, 16, 9]),
    "layer_norm": (lambda x: F.layer_norm(x, [4])[1], [0, 3, 1, 1]),
    "group_norm": (lambda x: F.group_norm(x[None], 1)[0, 1], [0, 3, 1, 1]),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", LAYERS)
def test_a_narrow_layers_gradient_is_rounded_once(name, device):
    layer, steps = LAYERS[name]
    for dtype, start in ((float16, 1024), (bfloat16, 128)):
        x = start + torch.tensor(steps, dtype=dtype, device=device)
        with override():
            got = gradient(layer, x)
        assert_within_rounding(got, gradient(layer, x.double()), ulps=1)


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        ([INF, 2, 3], [6, INF, INF]),
        ([-INF, 2, -3], [-6, INF, -INF]),
        ([math.nan, 2, 3], [math.nan] * 3),
        ([INF, 0, 3], [0, INF, math.nan]),
    ],
)
def test_a_products_gradient_does_not_divide_by_an_infinity(values, wanted):
    x, wanted = torch.tensor(values), torch.tensor(wanted)
    with override():
        overridden = gradient(torch.prod, x)
    for got in (overridden, gradient(ops.prod, x)):
        torch.testing.assert_close(got, wanted, rtol=0, atol=0, equal_nan=True)


def test_pytorchs_formulas_are_back_outside_the_block():
    x, elsewhere = torch.ones(2, requires_grad=True), []
    with override():
        assert "samebits" in x.logsumexp(0).grad_fn.name()
        thread = threading.Thread(target=lambda: elsewhere.append(x.logsumexp(0)))
        thread.start()
        thread.join()
    for result in (*elsewhere, x.logsumexp(0)):
        assert result.grad_fn.name() == "LogsumexpBackward0"


# In bfloat16, 250 / 7 rounds up to BOUND, and 251 / 7 rounds down to it.
BOUND = 35.75
EXTREMES = {
    "ops": [
        *(ops.max, ops.min, ops.nanmax, ops.nanmin, ops.absmax, lambda x: sum(ops.minmax(x))),
        lambda x: ops.maximum(x, BOUND),
        lambda x: ops.fmin(x, torch.full_like(x, BOUND)),
        lambda x: ops.clip(x, None, BOUND),
        ops.exp,  # No extreme, but it magnifies the input's rounding 35 times.
    ],
    "override": [
        *(torch.max, torch.min, torch.amax, torch.amin),
        lambda x: x.norm(INF),
        lambda x: x.norm(-INF),
        lambda x: x.maximum(torch.full_like(x, BOUND)),
        lambda x: x.fmin(torch.full_like(x, BOUND)),
        lambda x: x.clip(max=BOUND),
        lambda x: x.clamp_max_(BOUND),
    ],
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", EXTREMES)
def test_a_compiled_gradient_finds_the_extremes_of_an_input_that_is_computed_again(kind, device):
    """All in one graph, since Inductor takes seconds for each."""
    functions = EXTREMES[kind]

    def results(rows):
        return [function(row / 7) for function, row in zip(functions, rows, strict=True)]

    def gradients(results):
        row = torch.tensor([1, 250, 251, 1], dtype=bfloat16, device=device)
        rows = [row.clone().requires_grad_() for _ in functions]
        found = results(rows)
        return torch.stack(torch.autograd.grad(found, rows, list(map(torch.ones_like, found))))

    run = override()(gradients) if kind == "override" else gradients
    got = run(torch.compile(results, fullgraph=True))
    assert_within_rounding(got[0], [0, 1 / 14, 1 / 14, 0], ulps=1)
    assert_within_rounding(got, gradients(results), ulps=1)
