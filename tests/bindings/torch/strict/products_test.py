"""Products, convolutions, recurrent layers and autocast under strict()."""

import copy
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import samebits
import torch
from samebits.torch import digest, strict
from samebits.torch._strict import autocast
from samebits.torch._strict.subjects import convolutions, experts
from torch import Tensor, nn
from torch.nn import functional

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


def whole(*shape: int) -> Tensor:
    """Their sums of products are exact in float64, and not in float32."""
    generator = np.random.default_rng(shape)  # PyTorch's numbers are others inside strict().
    return torch.from_numpy(generator.integers(-(2**14), 2**14, shape)).float()


def with_gradients(function: Callable[..., Tensor], *inputs: Tensor) -> list[Tensor]:
    leaves = [x.detach().requires_grad_() for x in inputs]
    result = function(*leaves)
    grad = whole(*result.shape).to(result)
    return [result, *torch.autograd.grad(result, leaves, grad)]


def expect_rounded_once(function: Callable[..., Tensor], *inputs: Tensor) -> None:
    wanted = [x.float() for x in with_gradients(function, *(x.double() for x in inputs))]
    for device in ["cpu", "cuda"][: 1 + torch.cuda.is_available()]:
        with strict():
            found = with_gradients(function, *(x.to(device) for x in inputs))
        torch.testing.assert_close([x.cpu() for x in found], wanted, rtol=0, atol=0)


@pytest.mark.parametrize("batch", [1, 2])
def test_linear_has_its_bias_inside_the_rounding(batch: int) -> None:
    h, weight, bias = whole(batch, 5, 16), whole(64, 16), whole(64)
    expect_rounded_once(lambda h, *others: functional.linear(h[:, -1:], *others), h, weight, bias)
    wanted = functional.linear(h[:, -1:].double(), weight.double(), bias.double()).float()
    with strict():
        assert torch.equal(functional.linear(h[:, -1:], weight, bias), wanted)
        mapped = torch.vmap(functional.linear, (0, None))(h, weight)
        assert torch.equal(mapped, functional.linear(h, weight))


@pytest.mark.parametrize("piece", [50, convolutions.PIECE_ELEMENTS])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("size", "taps", "stride", "padding", "dilation", "groups"),
    [
        ([11], [3], [4], [3], [2], 1),
        ([7, 6], [3, 2], [2, 3], [1, 0], [1, 2], 2),
        ([5, 5], [3, 3], [1, 1], [1, 1], [1, 1], 4),
        ([4, 3, 5], [2, 1, 3], [2, 2, 1], [0, 1, 2], [1, 1, 2], 1),
    ],
)
def test_convolutions_round_once_in_any_pieces(
    monkeypatch: pytest.MonkeyPatch,
    piece: int,
    transposed: bool,
    size: list[int],
    taps: list[int],
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    groups: int,
) -> None:
    monkeypatch.setattr(convolutions, "PIECE_ELEMENTS", piece)
    extra = [(n - 1) * transposed for n in stride]
    weight = whole(4, 8 // groups, *taps) if transposed else whole(8, 4 // groups, *taps)
    settings: Any = stride, padding, dilation, transposed, extra, groups
    expect_rounded_once(
        lambda *inputs: torch.convolution(*inputs, *settings), whole(3, 4, *size), weight, whole(8)
    )


def test_a_convolution_keeps_channels_last() -> None:
    x, weight = whole(2, 3, 6, 6), whole(4, 3, 3, 3)
    with strict():
        found = functional.conv2d(x.contiguous(memory_format=torch.channels_last), weight)
        assert torch.equal(found, functional.conv2d(x, weight))
    assert found.is_contiguous(memory_format=torch.channels_last)


def test_the_other_convolutions_round_once() -> None:
    expect_rounded_once(torch.conv_tbc, whole(6, 2, 3), whole(1, 3, 4), whole(4))
    settings: Any = [1], [0], [1], False, [0], 1, False, False, True, True
    expect_rounded_once(
        lambda *inputs: torch._convolution(*inputs, *settings),
        *(whole(2, 3, 6), whole(4, 3, 2), whole(4)),
    )


def test_grouped_products_round_once() -> None:
    rows, weights, bounds = whole(12, 8), whole(4, 8, 16), [0, 5, 5, 6, 10]
    ends = torch.tensor(bounds[1:], dtype=torch.int32)

    def product(rows: Tensor, weights: Tensor) -> Tensor:
        if rows.dtype == torch.float32:
            return torch._grouped_mm(rows, weights, ends.to(rows.device))
        parts = [rows[a:b] @ weights[i] for i, (a, b) in enumerate(itertools.pairwise(bounds))]
        return torch.cat([*parts, rows.new_zeros(2, 16)])

    expect_rounded_once(product, rows, weights)
    with strict():
        found = experts.product_without_waiting(rows, weights, ends)
        assert torch.equal(found, product(rows, weights))
        assert torch.equal(torch._grouped_mm(weights.mT, rows.T, ends), found.T)


@needs_gpu
def test_a_graph_captures_a_grouped_product() -> None:
    rows, weights = whole(4, 8).cuda(), whole(3, 8, 16).cuda()
    ends = torch.tensor([1, 1, 4], dtype=torch.int32, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with strict():
        experts.product_without_waiting(rows, weights, ends)
        with torch.cuda.graph(graph):
            found = torch._grouped_mm(rows, weights, ends)
        ends[1] = 3
        graph.replay()
        assert torch.equal(found, torch._grouped_mm(rows, weights, ends))


def outputs_of(layer: nn.Module, x: Tensor, is_packed: bool) -> list[Tensor]:
    if isinstance(layer, nn.RNNBase) and is_packed:
        output, state = layer(nn.utils.rnn.pack_padded_sequence(x, [3, 2, 2], layer.batch_first))
        results = [output.data, state]
    elif isinstance(layer, nn.RNNCellBase):
        results = [layer(x[0], layer(x[1]))]
    else:
        results = [layer(x)]
    outputs = torch.utils._pytree.tree_leaves(results)
    loss: Any = sum((y * y * y).sum() for y in outputs)
    return [*outputs, *torch.autograd.grad(loss, list(layer.parameters()))]


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize(
    ("make", "is_packed"),
    [
        (lambda: nn.LSTM(4, 5, 2, bidirectional=True, proj_size=2), True),
        (lambda: nn.LSTM(4, 5, batch_first=True), False),
        (lambda: nn.GRU(4, 5, 2, bias=False, bidirectional=True), False),
        (lambda: nn.GRU(4, 5), True),
        (lambda: nn.RNN(4, 5), False),
        (lambda: nn.RNN(4, 5, nonlinearity="relu"), True),
        (lambda: nn.LSTMCell(4, 5), False),
        (lambda: nn.GRUCell(4, 5), False),
        (lambda: nn.RNNCell(4, 5), False),
        (lambda: nn.RNNCell(4, 5, nonlinearity="relu"), False),
        (lambda: nn.TransformerEncoderLayer(4, 2, 8, 0, batch_first=True).eval(), False),
    ],
)
def test_layers_are_near_float64s(make: Callable[[], nn.Module], is_packed: bool) -> None:
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        layer, x = make(), torch.randn(3, 3, 4)
    wanted = outputs_of(copy.deepcopy(layer).double(), x.double(), is_packed)
    with strict():
        found = outputs_of(layer, x, is_packed)
        if torch.cuda.is_available():
            on_gpu = outputs_of(layer.cuda(), x.cuda(), is_packed)
            assert list(map(digest, on_gpu)) == list(map(digest, found))
    torch.testing.assert_close(found, [y.float() for y in wanted], rtol=1e-4, atol=1e-4)


def types_under_autocast(device: str) -> list[torch.dtype]:
    x = whole(4, 4).to(device) / 2**14
    half = x.bfloat16()
    with torch.autocast(device, torch.bfloat16):
        results = [
            functional.linear(x, x, x[0]),
            functional.scaled_dot_product_attention(x[None], x[None], half[None]),
            torch.mv(x, x[0]),
            functional.pad(half[None], (1, 1), "reflect"),
            half.sum(dtype=torch.bfloat16),
            half.pow(2),
            half.sum(),
            half.softmax(0),
            functional.layer_norm(half, [4]),
            torch.dot(x[0], half[0]),
        ]
    return [each.dtype for each in results]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_autocast_follows_cudas_lists(device: str) -> None:
    with strict():
        assert types_under_autocast(device) == [torch.bfloat16] * 5 + [torch.float32] * 5


def test_autocast_keeps_the_cpus_lists_outside() -> None:
    half = whole(1, 4, 4).bfloat16()
    with strict():
        pass
    with torch.autocast("cpu"):
        assert half.pow(2).dtype == half.sum().dtype == torch.bfloat16
        assert functional.pad(half, (1, 1), "reflect").dtype == torch.float32


def test_each_op_on_cudas_lists_has_a_rule() -> None:
    kernels_of_a_gpu = ("cudnn", "_thnn_fused", "_flash_", "miopen")
    with_rules = {op.name() for op in autocast.rules()}
    names = torch._C._dispatch_get_all_op_names()
    assert not [
        name
        for name in names
        if name.startswith("aten::")
        and torch._C._dispatch_has_kernel_for_dispatch_key(name, "AutocastCUDA")
        and not (name in with_rules or any(part in name for part in kernels_of_a_gpu))
    ]


def test_linear_under_autocast_sees_a_weight_change() -> None:
    x, weight = whole(2, 4), whole(3, 4).requires_grad_()
    with strict(), torch.autocast("cpu"), torch.no_grad():
        functional.linear(x, weight)
        found = functional.linear(x, weight.neg_())
        assert torch.equal(found, samebits.matmul(x.bfloat16(), weight.bfloat16().T))


def test_einsum_goes_from_left_to_right_whatever_the_path():
    a, b, c = whole(30, 4), whole(4, 30), whole(30, 2)
    with strict():
        found = torch.ops.aten.einsum("ij,jk,kl->il", [a, b, c], path=[1, 2, 0, 1])
        assert digest(found) == digest(a @ b @ c) != digest(a @ (b @ c))
