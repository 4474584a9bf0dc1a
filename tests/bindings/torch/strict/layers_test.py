"""Reductions, norms, pooling, interpolation and losses, where the OpInfo samples do not reach."""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any

import pytest
import torch
import torch.nn.functional as F
from samebits.torch import StrictError, digest, override, strict
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx

Layer = Callable[[Tensor], Tensor]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def normal(*shape: int) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


IMAGES, SCALES, SHIFTS = normal(3, 4, 11, 13), normal(4, 13), normal(13, 4).T
CLASSES = torch.arange(3 * 11 * 13).view(3, 11, 13) % 5 - 1


def per_channel(x: Tensor) -> tuple[Tensor, Tensor]:
    return SCALES[:, 0].to(x), SHIFTS[:, 0].to(x)


def resized(mode: str, **options: Any) -> Layer:
    return lambda x: F.interpolate(x, scale_factor=(1.7, 0.6), mode=mode, **options)


def classified(**options: Any) -> Layer:
    return lambda x: F.cross_entropy(
        x, CLASSES[: len(x)].to(x.device), per_channel(x)[0].abs(), ignore_index=-1, **options
    )


OF_EACH_SAMPLE: dict[str, Layer] = {
    "layer_norm": lambda x: F.layer_norm(x, [13], SCALES[0].to(x), SHIFTS[0].to(x)),
    "rms_norm": lambda x: F.rms_norm(x, [13], SCALES[0].to(x)),
    "group_norm": lambda x: F.group_norm(x, 2, *per_channel(x)),
    "instance_norm": lambda x: F.instance_norm(x, None, None, *per_channel(x)),
    "batch_norm": lambda x: F.batch_norm(x, *(each.abs() for each in per_channel(x))),
    "softmax": lambda x: x.softmax(1),
    "max_pool": lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
    "max_pool1d": lambda x: F.max_pool1d(x.flatten(2), 3, 1),
    "max_pool3d": lambda x: F.max_pool3d(x[:, None], 3, 1, return_indices=True)[0],
    "avg_pool": lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
    "adaptive_avg_pool": lambda x: F.adaptive_avg_pool2d(x, (4, 17)),
    "nearest": resized("nearest"),
    "bilinear": resized("bilinear"),
    "bicubic": resized("bicubic", align_corners=True),
    "antialiased": resized("bicubic", antialias=True),
    "replicate": lambda x: F.pad(x, (3, 4, 5, -1), "replicate"),
    "unfold": lambda x: F.unfold(x, 3, padding=1),
    "cross_entropy": classified(reduction="none"),
}
LAYERS = OF_EACH_SAMPLE | {
    "batch_norm in training": lambda x: F.batch_norm(x, None, None, *per_channel(x), training=True),
    "weight_norm": lambda x: torch._weight_norm(x, x[:, :1, :1, :1]),
    "smoothed cross_entropy": classified(label_smoothing=0.1),
    "max": lambda x: -x.round().max(),
    "logsumexp": lambda x: x.logsumexp(1),
}


def with_gradient(layer: Layer, x: Tensor) -> list[Tensor]:
    x = x.detach().requires_grad_()
    result = layer(x)
    return [result.detach(), *torch.autograd.grad(result, x, result.detach())]


def strict_bits(layer: Layer, x: Tensor) -> list[str]:
    with strict():
        return [digest(each) for each in with_gradient(layer, x)]


@pytest.mark.parametrize("name", OF_EACH_SAMPLE)
def test_a_sample_does_not_depend_on_its_batch(name: str) -> None:
    with strict():
        together, alone = (with_gradient(LAYERS[name], x) for x in (IMAGES, IMAGES[:1]))
    assert [digest(each[:1]) for each in together] == [digest(each) for each in alone]


@pytest.mark.parametrize("name", LAYERS)
def test_bits_do_not_depend_on_strides_grad_mode_or_override(name: str) -> None:
    layer, x = LAYERS[name], IMAGES.bfloat16()
    wanted = strict_bits(layer, x)
    assert strict_bits(layer, x.contiguous(memory_format=torch.channels_last)) == wanted
    with override():
        assert strict_bits(layer, x) == wanted
    with strict(), override():
        assert [digest(each) for each in with_gradient(layer, x)] == wanted
        with torch.inference_mode():
            assert digest(layer(x)) == wanted[0]
    with strict():
        assert digest(layer(x)) == wanted[0]


@needs_gpu
@pytest.mark.parametrize("is_deterministic", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("name", LAYERS)
def test_a_gpu_gives_the_same_bits(name: str, dtype: torch.dtype, is_deterministic: bool) -> None:
    x = IMAGES.to(dtype, memory_format=torch.channels_last)
    with contextlib.ExitStack() as undoing:
        undoing.callback(torch.use_deterministic_algorithms, False)
        torch.use_deterministic_algorithms(is_deterministic)
        assert strict_bits(LAYERS[name], x.cuda()) == strict_bits(LAYERS[name], x)


@pytest.mark.parametrize(
    "pool",
    [
        functools.partial(F.max_pool2d, kernel_size=3, stride=2, padding=1, ceil_mode=True),
        functools.partial(F.max_pool2d, kernel_size=(2, 3), padding=1, dilation=2),
        functools.partial(F.adaptive_max_pool2d, output_size=(7, 5)),
    ],
)
def test_max_pooling_takes_the_first_of_ties_and_the_last_nan(pool: Any) -> None:
    values = torch.tensor([-math.inf] * 12 + [-0.0, 0.0, -0.0, 0.0, math.nan])
    x = values[(IMAGES * 1000).long() % len(values)]
    wanted = pool(x, return_indices=True)
    with strict():
        found = pool(x, return_indices=True)
    assert list(map(digest, found)) == list(map(digest, wanted))


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_takes_the_element_that_pytorch_takes(mode: str) -> None:
    settings: list[dict[str, Any]] = [{"size": size} for size in range(1, 90, 4)]
    settings += [{"scale_factor": factor} for factor in (0.3, 0.7, 1.1, 1.7, 2.3, 3.0)]
    for x in (torch.arange(float(length)).view(1, 1, -1) for length in (14, 26, 62)):
        wanted = [F.interpolate(x, mode=mode, **each).tolist() for each in settings]
        with strict():
            assert [F.interpolate(x, mode=mode, **each).tolist() for each in settings] == wanted


def test_an_infinity_stays_in_its_own_windows() -> None:
    x = torch.tensor([[[math.inf, 1, 2, 3, 4]]])
    with strict():
        assert F.avg_pool1d(x, 2, 2, 1, count_include_pad=False).tolist() == [
            [[math.inf, 1.5, 3.5]]
        ]
        assert F.adaptive_avg_pool1d(x, 3).tolist() == [[[math.inf, 2, 3.5]]]


def test_batch_norm_moves_its_running_statistics() -> None:
    ours, theirs = (torch.nn.BatchNorm2d(4, momentum=0.3) for _ in range(2))
    theirs(IMAGES.bfloat16())
    with strict():
        ours(IMAGES.bfloat16())
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_mean_loss_counts_more_targets_than_float16_can() -> None:
    x, target = torch.full((2**17, 2), -3.0).half(), torch.zeros(2**17, dtype=torch.int64)
    with strict():
        loss, gradient = with_gradient(lambda x: F.nll_loss(x, target), x)
    assert loss == 3 and gradient[0].tolist() == [-3 / 2**17, 0]


def test_gradients_are_not_made_from_a_rounded_result() -> None:
    x = torch.tensor([1000.0, 1000.0], dtype=torch.bfloat16, requires_grad=True)
    with strict():
        assert torch.autograd.grad(x.logsumexp(0), x)[0].tolist() == [0.5, 0.5]
    narrow = IMAGES.bfloat16().requires_grad_()
    with strict():
        found, wanted = (
            torch.autograd.grad(x.softmax(1)[:, 0].sum(), narrow)[0]
            for x in (narrow, narrow.float())
        )
    assert digest(found) == digest(wanted)


@pytest.mark.parametrize("name", ["layer_norm", "group_norm", "smoothed cross_entropy"])
def test_autocast_runs_these_in_float32(name: str) -> None:
    with strict(), torch.autocast("cpu"):
        assert LAYERS[name](IMAGES.bfloat16()).dtype == torch.float32


def test_softmax_of_float64_is_refused_with_the_reason() -> None:
    with strict(), pytest.raises(StrictError, match="no float64 exp"):
        IMAGES.double().softmax(0)


def test_deterministic_algorithms_are_off_inside_and_come_back() -> None:
    with contextlib.ExitStack() as undoing:
        undoing.callback(torch.use_deterministic_algorithms, False)
        torch.use_deterministic_algorithms(True, warn_only=True)
        with strict():
            assert not torch.are_deterministic_algorithms_enabled()
        assert torch.are_deterministic_algorithms_enabled()
        assert torch.is_deterministic_algorithms_warn_only_enabled()


EARLY_LAYERS: dict[str, Layer] = {
    "layer_norm": lambda x: F.layer_norm(x, x.shape[-1:]),
    "rms_norm": lambda x: F.rms_norm(x, x.shape[-1:]),
    "group_norm": lambda x: F.group_norm(x, 2),
    "attention": lambda x: F.scaled_dot_product_attention(x, x, x),
    "decoding": lambda x: F.scaled_dot_product_attention(
        x[:, :, :1], x[:, :2], x[:, :2], enable_gqa=True
    ),
}


@pytest.mark.parametrize("is_recorded", [False, True])
@pytest.mark.parametrize("name", EARLY_LAYERS)
def test_a_residual_can_be_added_in_place(name, is_recorded):
    x, residual = IMAGES.clone().requires_grad_(), torch.ones((), requires_grad=True)
    with strict():
        with torch.set_grad_enabled(is_recorded):
            result = EARLY_LAYERS[name](x)
        result.add_(residual).sum().backward()
    assert residual.grad == result.numel()


@pytest.mark.parametrize("name", EARLY_LAYERS)
def test_a_captured_graph_follows_its_input(name):
    layer, other = EARLY_LAYERS[name], IMAGES.flip(0)
    with strict():
        assert digest(make_fx(layer)(IMAGES)(other)) == digest(layer(other))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("rank", [2, 3])
def test_fractional_pooling_has_pytorchs_windows_for_the_same_samples(rank, device):
    generator = torch.Generator().manual_seed(rank)
    x = torch.randn(2, 3, *(11, 9, 13)[:rank], generator=generator)
    samples = torch.rand(2, 3, rank, generator=generator)
    pool = getattr(torch.ops.aten, f"fractional_max_pool{rank}d")
    settings = (2, 3, 4)[:rank], (6, 1, 5)[:rank]
    with strict():
        found = pool(x.to(device), *settings, samples.to(device))
    assert digest(*found) == digest(*pool(x, *settings, samples))


@pytest.mark.parametrize("zero_infinity", [False, True])
def test_ctc_of_joined_targets_with_repeats_an_empty_one_and_an_impossible_one(zero_infinity):
    x = torch.randn(5, 3, 4, generator=torch.Generator().manual_seed(0)).log_softmax(2)
    arguments = x, torch.tensor([1, 1, 2, 3, 3]), [5, 4, 2], [3, 0, 2], 0, "none", zero_infinity
    with strict():
        found = torch.nn.functional.ctc_loss(*arguments)
    assert found[2] == (0 if zero_infinity else torch.inf)
    torch.testing.assert_close(found, torch.nn.functional.ctc_loss(*arguments))


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: F.layer_norm(x, (16,)),
        lambda x: F.group_norm(x, 1),
        lambda x: F.batch_norm(x, None, None, training=True),
    ],
)
def test_a_large_mean_does_not_spoil_a_norms_gradient(layer):
    generator = torch.Generator().manual_seed(0)
    x, grad = torch.randn(2, 4, 3, 16, generator=generator)
    x = (x + 1e5).requires_grad_()
    (wanted,) = torch.autograd.grad(layer(x.double()), x, grad.double())
    with strict():
        (found,) = torch.autograd.grad(layer(x), x, grad)
    torch.testing.assert_close(found, wanted, rtol=0, atol=2e-6)
