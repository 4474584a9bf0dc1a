"""torch.ops.samebits.matmul, and its gradients."""

import itertools

import pytest
import samebits

torch = pytest.importorskip("torch")

import samebits.torch  # noqa: E402
from torch_support import DEVICES, bits, calls_made, normal, their_reductions  # noqa: E402

matmul = torch.ops.samebits.matmul
# Those of x1, x2 and the bias.
SHAPES = [
    ((2, 3), (3, 4), (4,)),
    ((3,), (3, 3), (3,)),
    ((3, 3), (3,), (3,)),
    ((3,), (3,), ()),
    ((2, 2, 3), (3, 4), (2, 1)),
    ((2, 1, 2, 3), (3, 3, 2), (2, 1, 1, 2)),
    ((3,), (2, 2, 3, 2), (2, 1)),
    ((2, 2, 3), (3,), (2, 1)),
    ((2, 0), (0, 4), (2, 4)),
    ((0, 2, 3), (3, 4), (1,)),
]


def leaves(shapes, **conversion):
    return [normal(*s, seed=i, **conversion).requires_grad_() for i, s in enumerate(shapes)]


def gradients(function, operands):
    result = function(*operands)
    return torch.autograd.grad(result, operands, (normal(*result.shape) * 3).round().to(result))


def assert_same(operands, device, **options):
    got, fake = (matmul(*(x.to(at) for x in operands), **options) for at in (device, "meta"))
    x1, x2, *bias = (each.detach() for each in operands)
    wanted = samebits.matmul(x1, x2, bias=bias[0] if bias else None, **options)
    assert bits(got) == bits(wanted)
    assert (fake.dtype, fake.shape) == (wanted.dtype, wanted.shape)


@pytest.mark.parametrize("device", DEVICES)
def test_every_pair_of_types(device):
    for names in itertools.product(samebits.describe("matmul")["dtypes"], repeat=2):
        pair = [normal(3, 3, seed=i).to(getattr(torch, name)) for i, name in enumerate(names)]
        assert_same(pair, device)
        assert_same([*pair, pair[0]], device, dtype=torch.float16)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_shapes_and_gradients(shapes, device):
    """Small whole numbers, so that PyTorch is exact too."""
    operands = [(x.detach() * 3).round().requires_grad_() for x in leaves(shapes, device=device)]
    assert_same([each.cpu() for each in operands], device)
    with calls_made() as names:
        got = gradients(matmul, operands)
    wanted = gradients(lambda x1, x2, bias: x1 @ x2 + bias, operands)
    torch.testing.assert_close(got, wanted, rtol=0, atol=0)
    assert not their_reductions(names) and not {"aten.mm", "aten.bmm", "aten.add"} & names


@pytest.mark.parametrize("shapes", SHAPES[:-2], ids=str)
def test_second_derivatives_match_finite_differences(shapes):
    assert torch.autograd.gradgradcheck(matmul, leaves(shapes, dtype=torch.float64), fast_mode=True)


@pytest.mark.parametrize("device", DEVICES)
def test_a_broadcast_operands_gradient_is_rounded_once(device):
    terms = torch.tensor([1e30, 1, -1e30, 2**-11, 2**-40], device=device).view(5, 1, 1)
    ones = torch.ones_like(terms)
    for shape in (1,), (1, 1), (1, 1, 1):
        x = torch.ones(shape, dtype=torch.float16, device=device, requires_grad=True)
        for result in matmul(x, ones), matmul(ones, x), matmul(ones, ones, x):
            (gradient,) = torch.autograd.grad(result, x, terms.view(result.shape))
            assert gradient.item() == 1 + 2**-10


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn])
def test_a_gradient_has_its_operands_type(dtype):
    x = torch.tensor([1, 2]).to(dtype).requires_grad_()
    table = torch.tensor([[3.0, -4], [1, 0]])
    for result, wanted in (matmul(table, x), [4, -4]), (matmul(table, table, x), [2, 2]):
        (gradient,) = torch.autograd.grad(result.sum(), x)
        assert (gradient.dtype, gradient.float().tolist()) == (dtype, wanted)


def test_vmap():
    x1, x2, bias = normal(5, 3), normal(3, 4, seed=1), normal(5, 4, seed=2)
    assert bits(torch.vmap(matmul, (0, None, 0))(x1, x2, bias)) == bits(matmul(x1, x2, bias))


@pytest.mark.parametrize("device", DEVICES)
def test_compiled_gradients_keep_the_bits_at_any_size(device):
    def layer(x, weight, bias):
        return matmul(matmul(x, weight.t(), bias), weight[:, 0])

    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend="aot_eager")
    for batch, rows, inner, columns in (2, 3, 4, 5), (7, 6, 3, 2):
        operands = leaves([(batch, rows, inner), (columns, inner), (columns,)], device=device)
        assert bits(compiled(*operands)) == bits(layer(*operands))
        assert bits(gradients(compiled, operands)) == bits(gradients(layer, operands))


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_shapes_that_do_not_fit_are_both_named(device):
    with pytest.raises(ValueError, match=r"matmul: got x1 of shape \[2, 3\], x2 of shape \[4, 5\]"):
        matmul(torch.ones(2, 3, device=device), torch.ones(4, 5, device=device))
