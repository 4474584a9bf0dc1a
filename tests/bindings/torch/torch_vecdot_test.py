"""torch.ops.samebits.vecdot: inputs of two shapes and two types."""

import itertools
import math

import pytest
import samebits

torch = pytest.importorskip("torch")

import samebits.torch  # noqa: E402
from torch_support import DEVICES, bits, calls_made, normal, their_reductions  # noqa: E402

ops = torch.ops.samebits
# Two shapes, and dim.
LAYOUTS = [
    ((3, 3), (3,), 0),
    ((3,), (2, 3, 3), -2),
    ((2, 1, 4), (3, 4), -1),
    ((2, 1), (2, 4), 1),
    ((2, 3, 4), (4,), [-1, -3]),
    ((2, 3), (3,), [0, 1]),
    ((2, 3), (), None),
    ((2, 3), (3,), []),
    ((2, 0), (0,), 1),
]


def inputs(*shapes, **conversion):
    return [normal(*shape, seed=i, **conversion) for i, shape in enumerate(shapes)]


def assert_same(got, fake, wanted):
    assert bits(got) == bits(wanted)
    assert (fake.dtype, fake.shape) == (wanted.dtype, wanted.shape)


@pytest.mark.parametrize("device", DEVICES)
def test_every_pair_of_types(device):
    for names in itertools.product(samebits.describe("vecdot")["dtypes"], repeat=2):
        pair = [
            (x.abs() * 5).to(getattr(torch, name))
            for x, name in zip(inputs((2, 3), (3,)), names, strict=True)
        ]
        got, fake = (ops.vecdot(*(x.to(place) for x in pair)) for place in (device, "meta"))
        assert_same(got, fake, samebits.vecdot(*pair))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("first", "second", "dim"), LAYOUTS, ids=str)
def test_layouts(first, second, dim, device):
    pair = inputs(first, second)
    for keep in (False, True):
        got, fake = (ops.vecdot(*(x.to(at) for x in pair), dim, keep) for at in (device, "meta"))
        assert_same(got, fake, samebits.vecdot(*pair, dim, keepdims=keep))


@pytest.mark.parametrize("device", DEVICES)
def test_the_default_dim_and_the_options(device):
    x, y = torch.tensor([[1e30, 1, -1e30], [1, 2, 3]], device=device), torch.ones(3, device=device)
    assert ops.vecdot(x, y).tolist() == [1, 6]
    assert ops.vecdot(x, y, None).tolist() == 7
    got = ops.vecdot(x, y, where=x.abs() < 3, initial=2**-40, dtype=torch.float64)
    assert got.tolist() == [1 + 2**-40, 3 + 2**-40]
    assert torch.vmap(ops.vecdot, (0, None))(x, y).tolist() == [1, 6]


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_a_dim_that_could_mean_two_axes_is_refused(device):
    with pytest.raises(ValueError, match=r"vecdot: x2 has rank 2 and x1 has rank 3, .* ambiguous"):
        ops.vecdot(*inputs((3, 3, 3), (3, 3), device=device), 1)


@pytest.mark.parametrize(("first", "second", "dim"), LAYOUTS[:-1], ids=str)
def test_gradients_match_finite_differences(first, second, dim):
    pair = [x.requires_grad_() for x in inputs(first, second, dtype=torch.float64)]
    mask = normal(*ops.vecdot(*pair, []).shape, seed=5) > -0.5
    for options in ({}, {"where": mask, "initial": 0.3}):

        def function(x1, x2, options=options):
            return ops.vecdot(x1, x2, dim, **options)

        assert torch.autograd.gradcheck(function, pair, fast_mode=True)
        assert torch.autograd.gradgradcheck(function, pair, fast_mode=True)


@pytest.mark.parametrize("device", DEVICES)
def test_a_broadcast_inputs_gradient_is_rounded_once(device):
    rows = torch.tensor([[1e30], [1], [-1e30], [2**-11], [2**-40], [math.nan]], device=device)
    weight = torch.ones(1, dtype=torch.float16, device=device, requires_grad=True)
    with calls_made() as names:
        result = ops.vecdot(rows, weight, where=~rows.isnan())
        result.backward(torch.ones_like(result))
    assert weight.grad.item() == 1 + 2**-10
    assert not their_reductions(names)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn])
def test_a_gradient_beside_integers(dtype):
    x = torch.tensor([1, 2]).to(dtype).requires_grad_()
    ops.vecdot(torch.tensor([3, -4]), x).backward()
    assert (x.grad.dtype, x.grad.float().tolist()) == (dtype, [3, -4])
