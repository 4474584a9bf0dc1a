"""Small models with seeded weights give the recorded digests, on every device."""

import copy
import json

import pytest
import torch
from five_models import small_llama, train
from record_digests import CASES, RECORD
from samebits.torch import digest, strict

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
RECORDED = json.loads(RECORD.read_text())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("title", CASES)
def test_the_digests_are_the_recorded_ones(title, device):
    source = f"recorded on {RECORDED['device']}, with {RECORDED['versions']}"
    assert CASES[title](device) == RECORDED["digests"][title], source


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["foreach", "fused"])
def test_each_kind_of_optimiser_trains_to_the_recorded_weights(kind, device):
    with strict():
        model = small_llama(device)
        train(model, **{kind: True})
    weights = [weight for _, weight in sorted(model.named_parameters())]
    assert digest(*weights) == RECORDED["digests"]["training, sdpa"]["weights"]


def test_the_loss_falls_as_it_does_without_strict():
    """The steps are compared without dropout, whose masks are not PyTorch's."""
    model = small_llama("cpu", dropout=0)
    theirs = train(copy.deepcopy(model))
    with strict():
        ours, with_dropout = train(model), train(small_llama("cpu"))
    assert ours == pytest.approx(theirs, rel=1e-3)
    assert all(losses[-1] < losses[0] / 10 for losses in (ours, with_dropout))
