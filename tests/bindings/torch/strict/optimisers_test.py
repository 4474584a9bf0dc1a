"""Single-tensor, foreach and fused steps have the same bits, on each device."""

import contextlib
import functools
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
import torch
from hard_values import FLOATS, expect_bits, hard_pairs, on_each_device
from samebits.torch import strict
from samebits.torch._strict.subjects import foreach
from torch import Tensor
from torch.nn.utils import clip_grad_norm_, clip_grad_value_
from torch.optim import SGD, Adam, AdamW
from torch.optim.swa_utils import AveragedModel, get_swa_multi_avg_fn

aten: Any = torch.ops.aten
SHAPES = ((67,), (5, 9), (), (130,))
FORMS = ({"foreach": False}, {"foreach": True}, {"fused": True})
OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "AdamW": functools.partial(AdamW, lr=0.03),
    "AdamW, amsgrad": functools.partial(AdamW, lr=0.03, amsgrad=True, betas=(0.4, 0.7)),
    "Adam": functools.partial(Adam, lr=0.03, weight_decay=0.1, maximize=True),
    "SGD": functools.partial(SGD, lr=0.03, maximize=True),
    "SGD, dampened": functools.partial(SGD, lr=0.03, momentum=0.9, dampening=0.2),
    "SGD, Nesterov": functools.partial(SGD, lr=0.03, momentum=0.9, nesterov=True, weight_decay=0.1),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(foreach, "BATCH_ELEMENTS", 100)


def drawn(seed: int, dtype: torch.dtype, device: str) -> list[Tensor]:
    generator = torch.Generator().manual_seed(seed)
    return [torch.randn(shape, generator=generator).to(device, dtype) for shape in SHAPES]


def joined(tensors: Any) -> Tensor:
    return torch.cat([x.detach().flatten() for x in tensors])


def trained(make: Any, dtype: torch.dtype, device: str, block: Any = strict) -> Tensor:
    params = [x.requires_grad_() for x in drawn(0, dtype, device)]
    optimiser = make(params)
    for step in range(1, 5):
        for param, grad in zip(params, drawn(step, dtype, device), strict=True):
            param.grad = grad
        if step == 2:  # From here on, the counts of steps differ.
            params[0].grad = None
        with block():
            optimiser.step()
    return joined(params)


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", OPTIMISERS)
def test_the_forms_agree(device: str, dtype: torch.dtype, name: str) -> None:
    forms = [functools.partial(OPTIMISERS[name], **form) for form in FORMS]
    wanted = trained(forms[0], dtype, "cpu")
    for form in forms:
        expect_bits(trained(form, dtype, device), wanted, form.keywords)
    plain = trained(forms[0], dtype, "cpu", contextlib.nullcontext)
    tolerance = 4 * torch.finfo(dtype).eps
    torch.testing.assert_close(wanted, plain, rtol=tolerance, atol=tolerance)


@on_each_device
@pytest.mark.parametrize(
    "name", ["Adadelta", "Adagrad", "Adamax", "ASGD", "NAdam", "RAdam", "RMSprop", "Rprop"]
)
def test_by_default_every_device_takes_the_steps_of_a_gpu(device: str, name: str) -> None:
    make = functools.partial(getattr(torch.optim, name), lr=0.03)
    wanted = trained(functools.partial(make, foreach=True), torch.float32, "cpu")
    expect_bits(trained(make, torch.float32, device), wanted)


@on_each_device
def test_by_default_every_device_averages_weights_as_a_gpu_does(device: str) -> None:
    def averaged(device: str, **options: Any) -> Tensor:
        models = [torch.nn.ParameterList(drawn(i, torch.float32, device)) for i in range(4)]
        average = AveragedModel(models[0], **options)
        with strict():
            for model in models:
                average.update_parameters(model)
        return joined(average.parameters())

    expect_bits(averaged(device), averaged("cpu", multi_avg_fn=get_swa_multi_avg_fn()))


def test_a_thread_outside_the_block_keeps_its_default_steps() -> None:
    def steps(**options: Any) -> Tensor:
        make = functools.partial(torch.optim.Adagrad, lr=0.03, **options)
        return trained(make, torch.float32, "cpu", contextlib.nullcontext)

    wanted = steps(foreach=False)
    with strict(), ThreadPoolExecutor(1) as pool:
        found = pool.submit(steps).result()
    expect_bits(found, wanted)
    expect_bits(steps(), wanted)


@on_each_device
@pytest.mark.parametrize("is_foreach", [False, True])
def test_capturable_steps(device: str, is_foreach: bool, monkeypatch: pytest.MonkeyPatch) -> None:
    """torch.optim works out their bias corrections in float32, so they have bits of their own."""
    module = sys.modules[Adam.__module__]
    monkeypatch.setattr(module, "_get_capturable_supported_devices", lambda **_: ["cpu", "cuda"])
    make = functools.partial(OPTIMISERS["AdamW"], foreach=is_foreach)
    capturable = functools.partial(make, capturable=True)
    wanted = trained(capturable, torch.float32, "cpu")
    torch.testing.assert_close(wanted, trained(make, torch.float32, "cpu"))
    expect_bits(trained(capturable, torch.float32, device), wanted)


@on_each_device
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_foreach_ops_have_the_bits_of_single_ones(device: str, dtype: torch.dtype) -> None:
    x, y = hard_pairs(dtype)
    tenth = torch.tensor(0.1)
    calls = [(name, (), {}) for name in ("sqrt", "reciprocal", "neg")]
    calls += [
        (name, (other,), {})
        for name in ("add", "sub", "mul", "div")
        for other in (y, 0.1, [0.1, 0.1], [0.1, 3], tenth, tenth.to(dtype))
        if name != "sub" or not isinstance(other, Tensor) or other.ndim
    ]
    calls += [("add", (y,), {"alpha": 0.3}), ("lerp", (y, 0.1), {}), ("lerp", (y, 0.7), {})]
    calls += [(name, (y, x), {"value": 0.3}) for name in ("addcmul", "addcdiv")]
    calls += [("maximum", (y,), {}), ("clamp_min", (0,), {})]

    def listed(each: Any) -> Any:
        if not isinstance(each, Tensor):
            return each
        return [each.to(device, copy=True) for _ in range(2)] if each.ndim else each.to(device)

    for name, args, kwargs in calls:
        with strict():
            firsts = [each[0] if isinstance(each, list) else each for each in args]
            wanted = getattr(torch, name)(x, *firsts, **kwargs)
            written, others = listed(x), [listed(each) for each in args]
            results = getattr(torch, f"_foreach_{name}")(written, *others, **kwargs)
            getattr(torch, f"_foreach_{name}_")(written, *others, **kwargs)
        for found in (results[0], written[0]):
            expect_bits(found, wanted, (name, args, kwargs))
        assert written[0]._version > 0, name


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("clip", [clip_grad_norm_, clip_grad_value_])
def test_clipping(device: str, dtype: torch.dtype, clip: Any) -> None:
    def clipped(device: str, is_foreach: bool, block: Any = strict) -> Tensor:
        params = drawn(0, dtype, device)
        for param, grad in zip(params, drawn(1, dtype, device), strict=True):
            param.grad = grad
        with block():
            clip(params, 0.3, foreach=is_foreach)
        return joined(param.grad for param in params)

    wanted = clipped("cpu", False)
    for is_foreach in (False, True):
        expect_bits(clipped(device, is_foreach), wanted)
    torch.testing.assert_close(wanted, clipped("cpu", False, contextlib.nullcontext))


@on_each_device
@pytest.mark.parametrize("name", ["AdamW", "SGD, Nesterov"])
def test_a_scaler_skips_steps_and_changes_its_scale(device: str, name: str) -> None:
    def scaled(device: str, form: Any, block: Any = strict) -> tuple[Tensor, list[float]]:
        params = [x.requires_grad_() for x in drawn(0, torch.float32, device)]
        optimiser, scales = OPTIMISERS[name](params, **form), []
        scaler = torch.amp.GradScaler(device, 1000, 1.7, 0.3, growth_interval=2)
        with block():
            for factor in (torch.inf, 1, 2, 3, torch.nan, 4):
                optimiser.zero_grad()
                scaler.scale(joined_square(params) * factor).backward()
                scaler.step(optimiser)
                scaler.update()
                scales.append(scaler.get_scale())
        return joined(params), scales

    def joined_square(params: list[Tensor]) -> Any:
        return sum(x.square().sum() for x in params)

    wanted, _ = scaled("cpu", FORMS[0])
    plain, plain_scales = scaled("cpu", FORMS[0], contextlib.nullcontext)
    torch.testing.assert_close(wanted, plain)
    for form in FORMS:
        found, scales = scaled(device, form)
        expect_bits(found, wanted, form)
        assert scales == plain_scales
