"""scaled_dot_product_attention under strict()."""

import math
from typing import Any

import numpy as np
import pytest
import samebits
import torch
from samebits.torch import digest, strict
from samebits.torch._strict.subjects import attention
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as attend

LENGTH = 11


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(attention, "BLOCK", 4)


def normal(*shape: int, seed: int = 0) -> Tensor:
    """NumPy's, which are the same inside strict()."""
    return torch.from_numpy(np.random.default_rng(seed).standard_normal(shape, np.float32))


def inputs(dtype: torch.dtype = torch.float32, keys: int = LENGTH) -> list[Tensor]:
    shapes = (2, LENGTH, 4, 6), (2, keys, 2, 6), (2, keys, 2, 6)
    return [normal(*shape, seed=i).to(dtype).transpose(1, 2) for i, shape in enumerate(shapes)]


def with_gradients(tensors: list[Tensor], **options: Any) -> list[Tensor]:
    leaves = [x.detach().requires_grad_(x.is_floating_point()) for x in tensors]
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        result = attend(*leaves, enable_gqa=True, **options)  # type: ignore[arg-type]
    grad = normal(*result.shape).to(result)
    return [result, *torch.autograd.grad(result, [x for x in leaves if x.requires_grad], grad)]


def blind_in_places() -> Tensor:
    mask = normal(2, 1, LENGTH, LENGTH) > 0
    mask[0, 0, 5] = False
    return mask


CASES: list[tuple[list[Tensor], dict[str, Any]]] = [
    (inputs(), {"scale": 0.3}),
    (inputs(), {"is_causal": True}),
    (inputs(keys=6), {"is_causal": True}),
    (inputs(keys=14), {"is_causal": True}),
    ([*inputs(), blind_in_places()], {}),
    ([*inputs(), normal(4, LENGTH, LENGTH)], {}),
    ([*inputs(), normal(2, 1, 1, LENGTH)], {}),
    ([*inputs(), normal(LENGTH, LENGTH).masked_fill(~blind_in_places(), -math.inf)], {}),
    ([inputs()[0], inputs()[1][:1], inputs()[2][0, :1]], {}),
]


@pytest.mark.parametrize(("tensors", "options"), CASES)
def test_results_and_gradients_are_near_float64s(tensors: list[Tensor], options: Any) -> None:
    wide = [x.double() if x.is_floating_point() else x for x in tensors]
    wanted = [x.float() for x in with_gradients(wide, **options)]
    with strict():
        found = with_gradients(tensors, **options)
    torch.testing.assert_close(found, wanted, rtol=1e-6, atol=2e-6)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("tensors", "options"), [*CASES, (inputs(), {"dropout_p": 0.3})])
def test_a_gpu_has_the_cpus_bits(tensors: list[Tensor], options: Any, dtype: torch.dtype) -> None:
    tensors = [x.to(dtype) if x.is_floating_point() else x for x in tensors]
    with strict():
        on_cpu = with_gradients(tensors, **options)
        on_gpu = with_gradients([x.cuda() for x in tensors], **options)
    assert list(map(digest, on_gpu)) == list(map(digest, on_cpu))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_steps_give_prefill_decoding_and_padding(dtype: torch.dtype) -> None:
    query, key, value = inputs(dtype)
    is_seen = torch.ones(LENGTH, LENGTH, dtype=torch.bool).tril()
    scores = samebits.matmul(query, key.repeat_interleave(2, 1).mT, dtype=torch.float32)
    weights = samebits.softmax((scores * (1 / math.sqrt(6))).masked_fill(~is_seen, -math.inf))
    wanted = samebits.matmul(weights, value.repeat_interleave(2, 1), dtype=dtype)
    padded = [torch.nn.functional.pad(x, (0, 0, 3, 2), value=7) for x in (query, key, value)]
    mask = torch.nn.functional.pad(is_seen, (3, 2, 3, 2))
    with strict():
        prefill = attend(query, key, value, is_causal=True, enable_gqa=True)
        last = attend(query[:, :, -1:], key, value, enable_gqa=True)
        last_masked = attend(query[:, :, -1:], padded[1], padded[2], mask[-3], enable_gqa=True)
        among_padding = attend(padded[0], padded[1], padded[2], mask, enable_gqa=True)
    assert digest(prefill) == digest(among_padding[:, :, 3:-2]) == digest(wanted)
    assert digest(last) == digest(last_masked) == digest(wanted[:, :, -1:])
    assert not among_padding[:, :, :3].any()
    assert prefill.stride() == query.stride()


def test_a_samples_gradients_do_not_depend_on_its_batch() -> None:
    with strict():
        together = with_gradients(inputs(), is_causal=True)
        leaves = [x[:1].requires_grad_() for x in inputs()]
    grad = normal(*together[0].shape)[:1]
    with strict():
        result = attend(leaves[0], leaves[1], leaves[2], is_causal=True, enable_gqa=True)
        alone = torch.autograd.grad(result, leaves, grad)
    assert list(map(digest, alone)) == [digest(x[:1]) for x in together[1:]]


def test_dropout_does_not_depend_on_the_blocks(monkeypatch: pytest.MonkeyPatch) -> None:
    tensors = [normal(3, 41, 6), normal(3, 41, 6, seed=1), torch.eye(41).expand(3, 41, 41)]
    with strict():
        weights = with_gradients(tensors)[0]
        found = with_gradients(tensors, dropout_p=0.25)
        monkeypatch.setattr(attention, "BLOCK", 7)
        assert digest(with_gradients(tensors, dropout_p=0.25)[0]) == digest(found[0])
    is_kept = found[0] != 0
    assert abs(is_kept.float().mean() - 0.75) < 0.03
    assert torch.equal(found[0], weights * (1 / 0.75) * is_kept)
    query, key, value = leaves = [x.clone().requires_grad_() for x in tensors]
    result = ((query @ key.mT / math.sqrt(6)).softmax(-1) * is_kept / 0.75) @ value
    wanted = torch.autograd.grad(result, leaves, normal(*result.shape))
    torch.testing.assert_close(found[1:], list(wanted))


def test_second_derivatives_and_tangents() -> None:
    def loss(x: Tensor) -> Tensor:
        return attend(x, x, x, is_causal=True).square().sum()

    x = normal(2, 5, 3)
    with sdpa_kernel(SDPBackend.MATH):
        wanted = torch.autograd.functional.hessian(loss, x)  # type: ignore[no-untyped-call]
    with strict():
        found = torch.autograd.functional.hessian(loss, x)  # type: ignore[no-untyped-call]
        with forward_ad.dual_level():
            dual = torch._make_dual(x, x, 0)  # make_dual would first compile for seconds.
            primal, tangent = forward_ad.unpack_dual(attend(x, x, dual))
        assert torch.equal(primal, attend(x, x, x))
    torch.testing.assert_close(tangent, primal)
    torch.testing.assert_close(found, wanted)


def test_no_step_has_the_scores_of_all_queries(monkeypatch: pytest.MonkeyPatch) -> None:
    shapes, softmax = [], samebits.softmax

    def noting(x: Tensor) -> Any:
        shapes.append(tuple(x.shape[-2:]))
        return softmax(x)

    monkeypatch.setattr(samebits, "softmax", noting)
    with strict():
        with_gradients(inputs(), is_causal=True)
    assert shapes == [(4, 4), (4, 8), (3, 11)] * 2
