"""Under override(), an `out` that overlaps something gets PyTorch's error, or else our bits."""

import pytest

torch = pytest.importorskip("torch")

from samebits.torch import override  # noqa: E402
from torch_support import DEVICES  # noqa: E402

# x has shape (4, 4), and o has shape (4,).
CALLS = [
    "torch.aminmax(x, dim=0, out=(o, o))",
    "torch.aminmax(x, out=(o[0], o[0]))",
    "torch.aminmax(x, dim=0, out=(x.view(-1)[:4], x.view(-1)[2:6]))",
    "torch.maximum(o[:3], x[0, :3], out=o[1:])",
    "torch.fmin(x, x, out=x.t())",
    "torch.clamp(o[:3], 1, 2, out=o[1:])",
    "torch.clamp(x, x[0], out=x)",
    "x.clamp_(x[0])",
    "o[1:].clamp_max_(o[:3])",
    "o[:1].expand(4).clamp_(1)",
    "torch.sum(x, 0, out=o[:1].expand(4))",
    "torch.amax(x, 0, out=o[:1].expand(4))",
    "torch.logsumexp(x, 0, out=o[:1].expand(4))",
    "torch.minimum(x[0], x[1], out=o[:1].expand(4))",
]


def error_of(call, device):
    x = torch.arange(16.0, device=device).view(4, 4)
    try:
        eval(call, {"torch": torch, "x": x, "o": x[0].clone()})
    except (RuntimeError, ValueError) as error:
        return type(error), str(error).splitlines()[0]
    return None


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("call", CALLS)
def test_the_error_or_its_absence_is_pytorchs(call, device):
    assert override()(error_of)(call, device) == error_of(call, device)


@pytest.mark.parametrize("device", DEVICES)
def test_an_out_that_may_share_the_inputs_memory_gets_our_bits(device):
    x = torch.tensor([1e30, 1, -1e30, 1e-30, 7], device=device)
    zeros = torch.tensor([[0.0, -0.0], [-0.0, 0.0]], device=device)
    with override():
        torch.sum(x[:4], 0, out=x[4])
        torch.maximum(zeros[0], zeros[1], out=zeros[0])
    assert x[4] == 1
    assert not zeros[0].signbit().any()
