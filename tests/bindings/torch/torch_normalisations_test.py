"""The normalisations in torch.ops.samebits and under override(), and their gradients."""

import functools
import math
import os
import subprocess
import sys

import pytest
import samebits

torch = pytest.importorskip("torch")

import torch.nn.functional as F  # noqa: E402
from samebits._derivatives import NORMALISATIONS  # noqa: E402
from samebits.torch import override  # noqa: E402
from torch import bfloat16, float16, float32  # noqa: E402
from torch_support import DEVICES, bits, calls_made, normal, their_reductions  # noqa: E402

ops = torch.ops.samebits
OPS = [op for op in samebits.ops() if samebits.describe(op)["kind"] == "normalisation"]
TYPES = [float16, bfloat16, float32]
PARAMETER_COUNTS = {"layer_norm": 2, "rms_norm": 1}


def operands_of(op, x, shapes=None):
    """`x`, and any weight and bias."""
    shapes = (shapes or [x.shape[-1:]] * 2)[: PARAMETER_COUNTS.get(op, 0)]
    return [x, *(normal(*shape, seed=i + 1).to(x) for i, shape in enumerate(shapes))]


def ours(op, dim=-1, **options):
    return lambda x, *parameters: getattr(ops, op)(x, dim, *parameters, **options)


def by_steps(op, x, dim, weight=None, bias=None, *, eps=1e-5):
    """With the separate ops. In float64, `r` is too near to exact for these data to tell."""
    wide, kept = x.float(), {"dim": dim, "keepdim": True}
    if op in ("softmax", "log_softmax"):
        shifted = wide - ops.max(wide, **kept)
        total = ops.sum(ops.exp(shifted), **kept)
        result = ops.exp(shifted) / total if op == "softmax" else shifted - ops.log(total)
    else:
        exact, is_centred = x.double(), op == "layer_norm"
        spread = ops.var(exact, **kept, correction=0) if is_centred else ops.mean(exact**2, **kept)
        r = ops.sqrt(spread + eps).reciprocal().float()
        result = (wide - ops.mean(wide, **kept) if is_centred else wide) * r
    result = result if weight is None else result * weight.float()
    result = result if bias is None else result + bias.float()
    return ops.clip(result.to(x.dtype))  # This gives NaN the library's bits.


def in_float64(op, dim=-1, eps=1e-5):
    def function(x, weight=1, bias=0):
        if op in ("softmax", "log_softmax"):
            total = x.logsumexp(dim, True)
            return (x - total).exp() if op == "softmax" else x - total
        x = x - x.mean(dim, True) if op == "layer_norm" else x
        return x / ((x * x).mean(dim, True) + eps).sqrt() * weight + bias

    return function


def hard_rows(length, dtype):
    x = normal(8, length)
    x[1] = x[1] * 100 + 1000
    x[2] *= torch.finfo(dtype).smallest_normal
    x[3] *= torch.finfo(dtype).max / 16
    x[4, ::2], x[5, -1], x[6, 0], x[7] = -math.inf, math.inf, math.nan, 3
    return x.to(dtype)


def gradients(function, operands, **options):
    leaves = [each if each.requires_grad else each.clone().requires_grad_() for each in operands]
    result = function(*leaves)
    seed = normal(*result.shape, seed=9).bfloat16().to(result)
    return torch.autograd.grad(result, leaves, seed, **options)


def assert_rows_close(got, wanted, error):
    """Against the largest of each row, since an element may be a difference that cancels."""
    assert wanted.isfinite().all()
    distance = (got.cpu().double() - wanted).abs()
    assert (distance <= error * wanted.abs().amax(-1, True)).all(), distance.max()


def test_every_normalisation_has_a_derivative():
    assert set(NORMALISATIONS) == set(OPS)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("op", OPS)
def test_the_bits_are_those_of_the_steps_and_of_the_cpu(op, device):
    for dtype in TYPES:
        for length in (3, 128, 4099, *[128256] * (device == "cuda")):
            rows = hard_rows(length, dtype)
            for x, dim in ((rows, -1), (rows.t().contiguous(), 0), (rows[:4].t(), [0, 1])):
                on_cpu = operands_of(op, x)
                x, *parameters = (each.to(device) for each in on_cpu)
                got = bits(ours(op, dim)(x, *parameters))
                assert got == bits(by_steps(op, x, dim, *parameters)), (dtype, length, dim)
                assert got == bits(ours(op, dim)(*on_cpu)), (dtype, length, dim)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("op", OPS)
def test_gradients_are_float64_autograds_with_the_same_bits_on_every_device(op, device):
    for dtype in TYPES:
        for dim, shapes in ((-1, None), ([0, 2], [(4, 1), (3, 1, 50)]), (None, [(3, 4, 50), ()])):
            operands = operands_of(op, normal(3, 4, 50, dtype=dtype), shapes)
            with calls_made() as names:
                got = gradients(ours(op, dim), [each.to(device) for each in operands])
            assert not their_reductions(names)
            assert bits(got) == bits(gradients(ours(op, dim), operands))
            exact = in_float64(op, (0, 1, 2) if dim is None else dim)
            wanted = gradients(exact, [each.double() for each in operands])
            for found, reference, operand in zip(got, wanted, operands, strict=True):
                assert (found.dtype, found.shape) == (operand.dtype, operand.shape)
                error = torch.finfo(dtype).eps / 2 + 4 * 2**-23
                assert_rows_close(found.flatten(), reference.flatten(), error)
        operands = operands_of(op, hard_rows(131, dtype))
        got = gradients(ours(op), [each.to(device) for each in operands])
        assert bits(got) == bits(gradients(ours(op), operands))


@pytest.mark.parametrize("eps", [0, 1e-60, 1e-5, 1e50])
@pytest.mark.parametrize("op", PARAMETER_COUNTS)
def test_gradients_of_huge_tiny_and_offset_rows(op, eps):
    x = normal(64) * torch.tensor([[1e-36], [1e-22], [1e-15], [1], [1e15], [1e22], [1e37]])
    x = torch.cat([x, normal(1, 64) + 1e5, torch.full((int(eps > 0), 64), 1e30)])
    (got,) = gradients(ours(op, eps=eps), [x])
    assert_rows_close(got, *gradients(in_float64(op, eps=eps), [x.double()]), 4 * 2**-23)


@pytest.mark.parametrize("op", PARAMETER_COUNTS)
def test_gradients_with_an_eps_whose_root_is_past_float32(op):
    x = normal(2, 64) * torch.tensor([[1], [1e37]])
    (got,) = gradients(lambda x: ours(op, eps=2.0**258)(x) * 2.0**100, [x])
    (wanted,) = gradients(lambda x: in_float64(op, eps=2.0**258)(x) * 2.0**100, [x.double()])
    assert_rows_close(got, wanted, 2**-19)  # 1 / sqrt(eps) is a subnormal of 20 bits.


@pytest.mark.parametrize("op", OPS)
def test_the_second_derivative(op):
    def second(function, operands):
        def first(*leaves):
            return gradients(function, leaves, create_graph=True)[0]

        return gradients(first, operands, materialize_grads=True)

    operands = operands_of(op, normal(3, 5))
    wanted = second(in_float64(op), [each.double() for each in operands])
    torch.testing.assert_close(second(ours(op), operands), [each.float() for each in wanted])


def test_a_bias_without_a_weight_and_a_result_of_another_type():
    x, bias = torch.tensor([[1.0, 2]] * 3).half(), torch.zeros(2, requires_grad=True)
    result = ops.layer_norm(x, bias=bias, dtype=float32)
    result.backward(torch.tensor([[1e30, 1], [1, 1], [-1e30, 1]]))
    assert result.dtype == float32 and bias.grad.tolist() == [1, 3]


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize("op", OPS)
def test_vmap_autocast_rank_0_and_no_elements(op):
    x = normal(3, 4, 5)
    assert bits(torch.vmap(ours(op, 0))(x)) == bits(ours(op, 1)(x))
    with torch.autocast("cpu", bfloat16):
        assert bits(ours(op)(x)) == bits(getattr(samebits, op)(x))
    assert bits(ours(op)(x[0, 0, 0])) == bits(ours(op)(x[0, 0, :1])[0])
    for empty in (x[:0], x[..., :0]):
        operands = operands_of(op, empty)
        assert bits(gradients(ours(op), operands)) == bits(list(map(torch.zeros_like, operands)))


@pytest.mark.parametrize("device", DEVICES)
def test_compiled_gradients_keep_the_bits(device):
    """All in one graph, since Inductor takes seconds for each."""

    def function(x, weight, bias):
        x = ops.rms_norm(ops.layer_norm(x, -1, weight, bias), dtype=float32)
        return ops.log_softmax(ops.softmax(ops.gelu(x)), 0)

    compiled = torch.compile(function, fullgraph=True, dynamic=True)
    for shape in ((2, 3), (9, 70)):
        operands = operands_of("layer_norm", normal(*shape, device=device))
        assert bits(gradients(compiled, operands)) == bits(gradients(function, operands))


# ---- override() ----

LAYERS = {
    "softmax": lambda x: x.softmax(-1),
    "log_softmax": lambda x: F.log_softmax(x, -1),
    "layer_norm": lambda x, weight, bias: F.layer_norm(x, x.shape[-1:], weight, bias),
    "rms_norm": lambda x, weight: F.rms_norm(x, x.shape[-1:], weight, 1e-5),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("op", OPS)
def test_override_gives_the_tables_bits(op, mode, device):
    torch.compiler.reset()
    traced = torch.compile(LAYERS[op], backend="aot_eager", fullgraph=True)
    for dtype in TYPES:
        operands = operands_of(op, hard_rows(131, dtype))
        leaves = [each.to(device, copy=True).requires_grad_() for each in operands]
        for layer in (LAYERS[op], *[traced] * (dtype == bfloat16)):
            with mode(), override():
                got = layer(*leaves)
            assert bits(got) == bits(ours(op)(*operands)), (dtype, layer)


@pytest.mark.parametrize("device", DEVICES)
def test_the_other_ways_to_a_softmax(device):
    x, classes = normal(5, 131, dtype=float16, device=device), torch.arange(5, device=device)
    masked = x.index_fill(0, classes[:1], -math.inf)
    with override():
        wide = x.softmax(1, float32), x.log_softmax(1, float32)
        safe = torch.ops.aten._safe_softmax(masked, 1)
        losses = F.cross_entropy(x, classes, reduction="none")
    assert bits(wide) == bits([ops.softmax(x, dtype=float32), ops.log_softmax(x, dtype=float32)])
    assert bits(safe) == bits(ops.softmax(x).index_fill(0, classes[:1], 0))
    assert bits(losses) == bits(-ops.log_softmax(x).diagonal())


@pytest.mark.filterwarnings("ignore:Mismatch dtype")
@pytest.mark.parametrize("device", DEVICES)
def test_the_norms_keep_pytorchs_defaults_layouts_and_reach(device):
    x = normal(2, 4, 3, 6, device=device) / 1000
    calls = [
        *(functools.partial(F.rms_norm, x.to(dtype), [6]) for dtype in TYPES),
        functools.partial(F.rms_norm, x.half(), [6], x[0, 0, 0] * 1000),
        functools.partial(F.rms_norm, x, [6], x[0, 0, 0].double()),
        functools.partial(F.rms_norm, x.contiguous(memory_format=torch.channels_last), [6]),
        *(functools.partial(norm, x * 1000, [6], eps=-1e-3) for norm in (F.rms_norm, F.layer_norm)),
        functools.partial(torch.native_layer_norm, x.mT, [6, 3], None, None, 1e-5),
        functools.partial(torch.ops.aten._fused_rms_norm, x, [3, 6], None, None),
    ]
    for call in calls:
        with torch.inference_mode(), calls_made() as names, override():
            got = call()
        assert not their_reductions(names)
        torch.testing.assert_close([got, override()(call)()], [call()] * 2, check_stride=True)


DIGESTS = """
import hashlib, numpy, torch, samebits.torch
from torch.nn.functional import cross_entropy, group_norm, layer_norm, rms_norm

values = torch.from_numpy(numpy.random.default_rng(0).uniform(-4, 4, (2, 1024, 33)))
norms = "layer_norm(x, [33])", "rms_norm(x, [33])", "group_norm(x, 3)", "x.std(1)", "x.norm(2, 1)"
others = "x.softmax(1)", "x.log_softmax(1)", "x.logsumexp(1)", "cross_entropy(x, x.argmin(1))"
for dtype, calls in (torch.float32, norms + others), (torch.float64, norms):
    for call in calls:
        x = values[0].to(dtype).requires_grad_()
        with samebits.torch.override():
            result = eval(call)
            seed = values[1].flatten()[: result.numel()].view(result.shape).to(dtype)
            found = result.detach(), *torch.autograd.grad(result, x, seed)
        print(dtype, call, *(hashlib.sha256(each.numpy().tobytes()).hexdigest() for each in found))
"""


def test_override_does_not_change_with_the_instruction_set():
    """MKL, which has some of PyTorch's functions, has a setting of its own."""
    oldest = {"ATEN_CPU_CAPABILITY": "default", "MKL_ENABLE_INSTRUCTIONS": "SSE4_2"}
    command = [sys.executable, "-c", DIGESTS]
    first, second = (
        subprocess.check_output(command, env=os.environ | settings, text=True).splitlines()
        for settings in ({}, oldest)
    )
    assert len(first) == 14 and first == second
