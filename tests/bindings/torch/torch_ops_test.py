"""torch.ops.samebits, held to the package's functions and to PyTorch's gradients."""

import functools
import math

import pytest
import samebits

torch = pytest.importorskip("torch")

import samebits.torch  # noqa: E402
from torch_support import DEVICES, bits, calls_made, normal, their_reductions  # noqa: E402

ops = torch.ops.samebits
ROWS = {op: samebits.describe(op) for op in samebits.ops()}
REDUCTIONS = [op for op, row in ROWS.items() if row["shape_rule"] == "reduce"]
BROADCASTS = [op for op, row in ROWS.items() if row["shape_rule"] == "broadcast"]
ELEMENTWISE = [op for op in BROADCASTS if ROWS[op]["kind"] == "elementwise"]
DIFFERENTIABLE = [op for op in REDUCTIONS if ROWS[op]["output_type"] not in ("int64", "bool")]
NAN, INF = math.nan, math.inf


def options_of(op):
    return {option["name"] for option in ROWS[op]["options"]}


def inputs_of(op, x):
    """As many as the op takes. The others are `x` in other orders."""
    return [x, *(x.flip(i) for i in range(len(ROWS[op]["inputs"]) - 1))]


def listed(result):
    return list(result) if isinstance(result, tuple) else [result]


def gradients(function, *inputs):
    leaves = [each.clone().requires_grad_() for each in inputs]
    results = listed(function(*leaves))
    seeds = [normal(*each.shape, seed=i + 7).to(each) for i, each in enumerate(results)]
    return torch.autograd.grad(results, leaves, seeds)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("op", REDUCTIONS)
def test_a_reduction_and_its_fake_kernel_in_every_type(op, device):
    defaults = {"correction": 1} if "correction" in options_of(op) else {}
    for dtype in ROWS[op]["dtypes"]:
        values = inputs_of(op, normal(2, 3, 4).abs() * 5)
        inputs = [x.to(getattr(torch, dtype)).transpose(0, 2) for x in values]
        for dim, keepdim in [(None, False), (-1, True), ([2, 0], False), ([], False)]:
            got = getattr(ops, op)(*(x.to(device) for x in inputs), dim, keepdim)
            wanted = getattr(samebits, op)(*inputs, dim, keepdims=keepdim, **defaults)
            assert bits(got) == bits(wanted)
            fake = getattr(ops, op)(*(x.to("meta") for x in inputs), dim, keepdim)
            for real, traced in zip(listed(got), listed(fake), strict=True):
                assert (real.dtype, real.shape) == (traced.dtype, traced.shape)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("op", BROADCASTS)
def test_an_elementwise_op_takes_tensors_or_numbers(op, device):
    x = torch.tensor([[NAN, -0.0, 3], [0.0, -2, 1]])
    count = len(ROWS[op]["inputs"]) - 1
    for others in ([torch.tensor([0.0, NAN, 2]), torch.tensor([[2.0], [0.5]])], [0.0, 2]):
        moved = [each.to(device) if torch.is_tensor(each) else each for each in others[:count]]
        wanted = getattr(samebits, op)(x, *others[:count])
        assert bits(getattr(ops, op)(x.to(device), *moved)) == bits(wanted)


def test_options_rank_0_and_empty_slices():
    x = torch.tensor([[1.0, 5, 5], [2, 4, 9]])
    assert ops.var(x[1]).item() == 13
    assert ops.var(x[0, :2], correction=0).item() == 4
    assert ops.argmax(x, dim=1, last=True).tolist() == [2, 2]
    assert ops.max(x, 1, where=x < 5, initial=3).tolist() == [3, 4]
    assert ops.mean(x.int(), dtype=torch.float16).dtype == torch.float16
    assert ops.clip(x[1], max=3).tolist() == [2, 3, 3]
    assert ops.sum(x[0, 1], -1).item() == 5
    assert ops.prod(x[:0], 0).tolist() == [1, 1, 1]


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_a_wrong_dim_is_named(device):
    x = torch.ones(2, 3, device=device)
    with pytest.raises(IndexError, match="sum: dim 2 is out of range for rank 2; wanted -2 to 1"):
        ops.sum(x, 2)
    with pytest.raises(ValueError, match=r"sum: dim \[1, -1\] repeats an axis"):
        ops.sum(x, [1, -1])


def test_the_librarys_refusals_arrive():
    with torch.autograd.forward_ad.dual_level(), pytest.raises(ValueError, match="no tangent"):
        ops.sum(torch.autograd.forward_ad.make_dual(torch.ones(2), torch.ones(2)))
    with pytest.raises(ValueError, match=r"max: .*empty"):
        ops.max(torch.ones(0))
    with pytest.raises(TypeError, match=r"fmax: .*float64"):
        ops.fmax(torch.ones(2), torch.ones(2).double())


@pytest.mark.parametrize("op", ROWS)
def test_opcheck(op):
    x = normal(3, 4).requires_grad_()
    if op in REDUCTIONS:
        inputs = [each.detach().requires_grad_() for each in inputs_of(op, x)]
        torch.library.opcheck(getattr(ops, op).default, (*inputs, [1]))
    elif ROWS[op]["shape_rule"] == "matmul":
        others = [normal(2, 4, 5, seed=1).requires_grad_(), normal(5, seed=2).requires_grad_()]
        torch.library.opcheck(getattr(ops, op).default, (x, *others))
    elif ROWS[op]["shape_rule"] == "slices":
        names = sorted(options_of(op) & {"weight", "bias"})
        others = [normal(3, seed=i).requires_grad_() for i, _ in enumerate(names)]
        torch.library.opcheck(getattr(ops, op).default, (x.t(), [1], *others))
    else:
        x = x.detach().abs().requires_grad_() if ROWS[op]["kind"] == "function" else x
        others = [normal(4, seed=1).requires_grad_(), normal(3, 1, seed=2).requires_grad_()]
        count = len(ROWS[op]["inputs"]) - 1
        torch.library.opcheck(getattr(ops, op).default, (x, *others[:count]))
        if count:
            torch.library.opcheck(getattr(ops, op).Scalar, (x.t(), *[-0.5, 0.5][:count]))


def test_opcheck_with_options():
    x = normal(3, 4).requires_grad_()
    torch.library.opcheck(ops.max.default, (x, None, True, normal(4) > 0), {"initial": 0.1})
    torch.library.opcheck(ops.std.default, (x, [0]), {"correction": 0.5, "dtype": torch.float64})
    torch.library.opcheck(ops.rms_norm.default, (x, None), {"eps": 0.5, "dtype": torch.float16})
    torch.library.opcheck(ops.pow.Scalar_Tensor, (2.0, x))


@pytest.mark.parametrize("op", DIFFERENTIABLE)
def test_gradients_match_finite_differences(op):
    x = normal(2, 3, 2, dtype=torch.float64)
    if "prod" in op:
        x[0, 0, 0] = x[1, 0, 1] = x[0, 1, 1] = 0
    holes = torch.zeros_like(x)
    holes[1, 2, 0] = NAN if ROWS[op]["nan"] == "skip" else 0
    masked = {"where": torch.tensor([[True, True], [False, True], [True, True]])}
    masked |= {"initial": 0.3} if "initial" in options_of(op) else {}
    for dim, options in [([0, 2], {}), ([0, 1], masked)]:

        def function(x, dim=dim, options=options):
            return getattr(ops, op)(*inputs_of(op, x + holes), dim, **options)

        assert torch.autograd.gradcheck(function, x.requires_grad_(), fast_mode=True)
        assert torch.autograd.gradgradcheck(function, x, fast_mode=True)


TWINS = {op: ROWS[op]["pytorch"] for op in DIFFERENTIABLE if ROWS[op]["pytorch"]}
ORDERS = {"absmax": INF, "sum_abs": 1, "norm": 2}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("op", TWINS | ORDERS)
def test_ties_zeros_and_nan_get_pytorchs_gradients(op, device):
    rows = [[1, 3, 3, 1], [1, NAN, 2, 5], [0, 0, 0, 0], [2, 0, -3, 3], [2, 2, 2, 2], [NAN] * 4]
    x = torch.tensor(rows, device=device)

    def theirs(x):
        if op in ORDERS:
            return torch.linalg.vector_norm(x, ORDERS[op], 1)
        if op == "minmax":  # Older releases cannot differentiate aminmax.
            return x.amin(1), x.amax(1)
        if op == "prod":  # A zero in one row would change PyTorch's gradient for a NaN in another.
            return torch.stack([row.prod() for row in x])
        twin = functools.reduce(getattr, TWINS[op].split(".")[1:], torch)
        return twin(*inputs_of(op, x), dim=1)

    with calls_made() as names:
        got = gradients(lambda x: getattr(ops, op)(*inputs_of(op, x), 1), x)
    torch.testing.assert_close(got, gradients(theirs, x), equal_nan=True)
    assert not their_reductions(names)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("op", ELEMENTWISE)
def test_elementwise_gradients_are_pytorchs(op, device):
    grid = torch.tensor([-INF, 0, 1, 2, NAN], device=device)
    operands = [grid.view(-1, *[1] * i) for i in range(len(ROWS[op]["inputs"]))]
    theirs = getattr(torch, ROWS[op]["pytorch"].removeprefix("torch."))
    wanted = gradients(lambda *each: theirs(*torch.broadcast_tensors(*each)), *operands)
    torch.testing.assert_close(gradients(getattr(ops, op), *operands), wanted)
    numbers = [0.0, 2.0] if op == "clip" else [1.0]
    others = numbers if op == "clip" else [torch.tensor(1.0, device=device)]
    torch.testing.assert_close(
        gradients(lambda x: getattr(ops, op)(x, *numbers), grid),
        gradients(lambda x: theirs(x, *others), grid),
    )


@pytest.mark.parametrize("device", DEVICES)
def test_a_broadcasts_gradient_is_our_sum(device):
    bound = torch.ones(1, device=device, requires_grad=True)
    result = ops.maximum(torch.zeros(3, device=device), bound)
    result.backward(torch.tensor([1e30, 1, -1e30], device=device))
    assert bound.grad.item() == 1


def test_gradients_keep_a_narrow_type_and_skip_an_unused_output():
    x = torch.tensor([1, 4, 4], dtype=torch.bfloat16, requires_grad=True)
    (ops.minmax(x)[1] + ops.sum(x, dtype=torch.float64)).backward()
    assert (x.grad.dtype, x.grad.tolist()) == (torch.bfloat16, [1, 1.5, 1.5])


@pytest.mark.parametrize("device", DEVICES)
def test_compile_keeps_the_bits_at_any_size(device):
    def function(x):
        return ops.sum(x, -1), ops.var(x, -1), ops.clip(x, -1, 1), *ops.minmax(x, 0)

    compiled = torch.compile(function, fullgraph=True, dynamic=True)
    for x in (torch.tensor([[1e30, 1, -1e30]] * 2, device=device), normal(5, 7, device=device)):
        assert bits(compiled(x)) == bits(function(x))


@pytest.mark.parametrize("device", DEVICES)
def test_compiled_gradients_keep_the_bits_at_any_size(device):
    def function(x, weights):
        return ops.vecdot(ops.exp(x), weights), ops.vecdot(weights, x.t(), 0, where=x.t() > 0)

    compiled = torch.compile(function, fullgraph=True, dynamic=True)
    for rows, columns in ((2, 3), (5, 7)):
        pair = normal(rows, columns, device=device), normal(columns, device=device, seed=1).half()
        assert bits(compiled(*pair)) == bits(function(*pair))
        assert bits(gradients(compiled, *pair)) == bits(gradients(function, *pair))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, n: ops.pow(x / 256, n),
        lambda x, n: ops.pow(n, x / 256),
        lambda x, n: ops.clip(x, 0, n),
        lambda x, n: ops.maximum(x, n),
        lambda x, n: ops.max(x[:, None], 1, initial=n),
        lambda x, n: ops.min(x[:, None], 1, initial=n),
        lambda x, n: ops.prod(x[:, None], 1, initial=n),
    ],
)
def test_a_compiled_gradient_takes_a_number_that_varies(function):
    """There are more integers than PyTorch compiles again for. In bfloat16, 257 is 256."""
    torch.compiler.reset()
    compiled = torch.compile(function, backend="aot_eager", fullgraph=True)
    x = torch.tensor([1, 3, 7, 256, 258], dtype=torch.bfloat16)
    for n in (*range(2, 14), 257, 2.5, 3.001):
        got, wanted = (gradients(lambda x, f=f, n=n: f(x, n), x) for f in (compiled, function))
        assert bits(got) == bits(wanted), n


@pytest.mark.parametrize("function", [ops.sum, lambda x: ops.maximum(torch.zeros(3), x)])
def test_a_tangent_is_refused_and_not_dropped(function):
    x = torch.ones(3)
    with pytest.raises(ValueError, match="no tangent"):
        torch.func.jvp(function, (x,), (x,))
    with pytest.raises(ValueError, match="no tangent"):
        torch.func.jacfwd(function)(x)
    assert torch.func.jvp(lambda y: y * ops.sum(x), (x,), (x,))[1].tolist() == [3, 3, 3]


@pytest.mark.parametrize("op", ["sum", "nanmean", "sum_abs", "sum_squares", "prod", "var", "clip"])
def test_a_result_that_the_gradient_does_not_use_may_be_changed(op):
    def function(x):
        return getattr(ops, op)(x, 0)

    x = normal(3, 4)
    assert bits(gradients(lambda x: function(x).add_(1), x)) == bits(gradients(function, x))


def test_a_zero_outweighs_an_overflow_in_the_gradient_of_prod():
    x = torch.tensor([[0, 1e30, 1e30, 0], [0, 1e30, 1e30, 1]], requires_grad=True)
    ops.prod(x, 1).backward(torch.ones(2))
    assert x.grad.tolist() == [[0, 0, 0, 0], [INF, 0, 0, 0]]
