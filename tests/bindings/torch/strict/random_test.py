"""Random numbers under strict(): their source, their state and their distributions."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import pytest
import torch
from samebits.torch import StrictError, digest, strict
from samebits.torch._strict import counter
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
COUNT = 200_001

DRAWS: dict[str, Callable[[Tensor], Tensor]] = {
    "uniform": lambda x: x.uniform_(-0.3, 0.7),
    "normal": lambda x: x.normal_(0.1, 0.02),
    "normal of tensors": lambda x: torch.normal(x, x / 3),
    "truncated normal": lambda x: torch.nn.init.trunc_normal_(x, std=0.7),
    "exponential": lambda x: x.exponential_(3),
    "log normal": lambda x: x.log_normal_(0, 0.5),
    "cauchy": lambda x: x.cauchy_(),
    "geometric": lambda x: x.geometric_(0.2),
    "bernoulli": lambda x: x.bernoulli_(0.3),
    "bernoulli of a tensor": lambda x: torch.bernoulli(x / 3),
    "integers": lambda x: x.random_(-7, 100),
    "wide integers": lambda x: x.long().random_(-(2**62), None),
    "permutation": lambda x: torch.randperm(x.numel(), device=x.device),
    "multinomial": lambda x: torch.multinomial(x, 9, True),
    "multinomial without replacement": lambda x: torch.multinomial(x, 9),
    "dropout": lambda x: functional.dropout(x, 0.1),
    "feature dropout": lambda x: functional.dropout1d(x, 0.3),
    "alpha dropout": lambda x: functional.alpha_dropout(x, 0.3, True),
    "rrelu": lambda x: functional.rrelu(-x, training=True),
}


@pytest.fixture(autouse=True)
def seeded() -> Iterator[None]:
    with torch.random.fork_rng([]):
        torch.manual_seed(1)
        yield


def drawn(name: str, x: Tensor) -> str:
    torch.manual_seed(2)
    with strict():
        return digest(DRAWS[name](x))


def split_mix(state: int, count: int) -> list[int]:
    words = []
    for _ in range(count):
        state = z = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        words.append(z ^ z >> 31)
    return words


def test_the_words_are_split_mix_s() -> None:
    assert split_mix(0, 1) == [0xE220A8397B1DCDAF]  # as published
    for key in (0, -1, 2**63 - 1, -(2**63)):
        words = counter.words(key, 3, 70, torch.device("cpu")).tolist()
        assert [each % 2**64 for each in words] == split_mix(key, 73)[3:]


def test_a_seed_gives_the_numbers_that_the_steps_define() -> None:
    key = int(torch.empty((), dtype=torch.int64).random_(-(2**63), None))
    assert key == 7692698082559361259
    word = split_mix(key, 1)[0]
    radius = math.sqrt(-2 * math.log((((word >> 24) ^ 2**39) + 1) / 2**40))
    angle = math.tau * (word % 2**24) / 2**24
    with strict():
        torch.manual_seed(1)
        assert torch.rand(2).tolist() == [word % 2**24 / 2**24, (word >> 32) % 2**24 / 2**24]
        torch.manual_seed(1)
        assert int(torch.randint(1000, ())) == counter.as_int64(word) % 1000
        torch.manual_seed(1)
        normals = torch.randn(2).tolist()
    assert normals == pytest.approx([radius * math.cos(angle), radius * math.sin(angle)], abs=1e-6)
    assert normals == [1.257912278175354, -0.4720167815685272]


@pytest.mark.parametrize("name", DRAWS)
def test_neither_strides_nor_blocks_change_a_number(name: str, monkeypatch: Any) -> None:
    wanted = drawn(name, torch.ones(7, 13))
    monkeypatch.setattr(counter, "_CPU_BLOCK", 16)
    assert drawn(name, torch.ones(13, 7).t()) == wanted


@needs_gpu
@pytest.mark.parametrize("name", DRAWS)
def test_a_gpu_draws_the_same(name: str) -> None:
    for dtype in FLOATS[: 3 if name == "truncated normal" else 4]:
        x = torch.ones(301, 499, dtype=dtype)
        assert drawn(name, x.cuda()) == drawn(name, x), dtype


@needs_gpu
def test_generators_of_both_devices_give_the_same() -> None:
    ours, theirs = (torch.Generator(device).manual_seed(5) for device in ("cpu", "cuda"))
    with strict():
        wanted = [digest(torch.randn(9, generator=ours)) for _ in range(3)]
        assert digest(torch.randn(9, generator=theirs, device="cuda")) == wanted[0]
        state = theirs.get_state()
        for _ in range(2):
            found = [digest(torch.randn(9, generator=theirs, device="cuda")) for _ in range(2)]
            assert found == wanted[1:]
            theirs.set_state(state)


def test_a_generator_that_only_counts_gives_the_keys_of_the_cpu_s() -> None:
    class Counting:
        """What is read of a GPU's generator."""

        device, offset = torch.device("cuda"), 0

        def initial_seed(self) -> int:
            return 1

        def get_offset(self) -> int:
            return self.offset

        def set_offset(self, offset: int) -> None:
            self.offset = offset

    generator: Any = Counting()
    wanted = [counter._next_key(None) for _ in range(4)]
    assert [counter._next_key(generator) for _ in range(4)] == wanted
    generator.set_offset(8)
    assert [counter._next_key(generator) for _ in range(2)] == wanted[2:]


@needs_gpu
def test_a_cuda_graph_is_refused() -> None:
    x = torch.empty(9, device="cuda")
    with strict(), torch.cuda.graph(torch.cuda.CUDAGraph()):
        x.zero_()
        with pytest.raises(StrictError, match="CUDA graph"):
            x.normal_()


def test_pytorch_s_state_restores_the_numbers() -> None:
    with strict():
        state = torch.get_rng_state()
        with torch.random.fork_rng([]):
            first = torch.rand(9)
        torch.rand(9, generator=torch.Generator())
        assert torch.equal(torch.rand(9), first)
        assert not torch.equal(torch.rand(9), first)
        torch.set_rng_state(state)
        assert torch.equal(torch.rand(20)[:9], first)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_drops_the_same_elements_again(reentrant: bool, device: str) -> None:
    x = torch.ones(99, device=device, requires_grad=True)
    with strict():
        y = checkpoint(functional.dropout, x, use_reentrant=reentrant)
        y.backward(torch.ones_like(y))
    assert set(y.tolist()) == {0, 2}
    assert x.grad is not None and torch.equal(x.grad, y)


@pytest.mark.parametrize(
    ("name", "cdf"),
    [
        ("uniform", lambda x: x + 0.3),
        ("normal", torch.distributions.Normal(0.1, 0.02).cdf),
        ("normal of tensors", torch.distributions.Normal(1, 1 / 3).cdf),
        ("exponential", torch.distributions.Exponential(3).cdf),
        ("log normal", torch.distributions.LogNormal(0, 0.5).cdf),
        ("cauchy", torch.distributions.Cauchy(0, 1).cdf),
    ],
)
def test_numbers_have_their_distribution_and_are_independent(name: str, cdf: Any) -> None:
    with strict():
        first, second = (DRAWS[name](torch.ones(COUNT)) for _ in range(2))
    u, v = cdf(first.double()), cdf(second.double())
    # Kolmogorov's bound, which one seed in 1,000 exceeds.
    assert (u.sort().values - torch.linspace(0, 1, COUNT)).abs().max() < 1.95 / math.sqrt(COUNT)
    for a, b in (u, v), (u[:-1:2], u[1::2]), (u[1::2], u[2::2]), (u[:-2], u[2:]):
        cells = torch.bincount((a * 16).long().clamp(0, 15) * 16 + (b * 16).long().clamp(0, 15))
        chi_square = ((cells - len(a) / 256) ** 2).sum() / (len(a) / 256)
        assert abs(chi_square - 255) < 4 * math.sqrt(2 * 255)


def test_normals_have_their_moments() -> None:
    with strict():
        x = torch.randn(COUNT, dtype=torch.float64)
    for power, moment, variance in (1, 0, 1), (2, 1, 2), (3, 0, 15), (4, 3, 96):
        assert abs((x**power).mean() - moment) < 4 * math.sqrt(variance / COUNT)


def test_whole_numbers_have_their_shares() -> None:
    weights = torch.tensor([0, 1, 0, 3, 4, 0.0])
    with strict():
        cases = [
            (torch.randint(-2, 3, (COUNT,)) + 2, [0.2] * 5),
            (torch.empty(COUNT).bernoulli_(0.3), [0.7, 0.3]),
            (torch.bernoulli(torch.full((COUNT,), 0.3)), [0.7, 0.3]),
            (torch.empty(COUNT).geometric_(0.5).clamp(max=3), [0, 0.5, 0.25, 0.25]),
            (functional.dropout(torch.ones(COUNT), 0.75), [0.75, 0, 0, 0, 0.25]),
            (torch.multinomial(weights, COUNT, True), [0, 1 / 8, 0, 3 / 8, 1 / 2]),
            (torch.multinomial(weights.expand(9999, 6), 3)[:, 0], [0, 1 / 8, 0, 3 / 8, 1 / 2]),
            (torch.stack([torch.randperm(3)[0] for _ in range(300)]), [1 / 3] * 3),
        ]
    for values, shares in cases:
        found, wanted = torch.bincount(values.long()) / len(values), torch.tensor(shares)
        assert ((found - wanted).abs() <= 4 * (wanted * (1 - wanted) / len(values)).sqrt()).all()


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_extreme_words_stay_in_range(dtype: torch.dtype, monkeypatch: Any) -> None:
    extremes = torch.tensor([0, -1, 2**63 - 1, -(2**63)])
    monkeypatch.setattr(counter, "words", lambda key, start, count, _: extremes.repeat(2)[:count])
    x = torch.empty(8, dtype=dtype)
    with strict():
        assert ((x.uniform_() >= 0) & (x < 1)).all()
        assert ((x.uniform_(5, 6) >= 5) & (x < 6)).all()
        assert x.normal_().isfinite().all()
        assert ((x.exponential_() > 0) & x.isfinite()).all()
        assert x.bernoulli_(1).all() and not x.bernoulli_(0).any()
        assert (torch.randint(-(2**62), 2**62 + 9, (8,)).double().abs() <= 2**62).all()
        assert set(torch.multinomial(x.new_tensor([0, 0.1, 0.2, 0]), 8, True).tolist()) == {1, 2}


def test_erfinv_is_near_float64_s_out_to_the_ends() -> None:
    ends = 1 - torch.logspace(-24, -1, 999, base=2)
    x = torch.cat((torch.linspace(-1, 1, 9999), ends, -ends, torch.tensor([0, 1e-30, 2, math.nan])))
    with strict():
        found = x.erfinv()
    assert torch.allclose(found.double(), x.double().erfinv(), 4e-7, 0, equal_nan=True)


def test_alpha_dropout_keeps_the_mean_and_the_variance() -> None:
    x = torch.randn(COUNT)
    with strict():
        y = functional.alpha_dropout(x, 0.3, True)
    assert abs(y.mean()) < 0.01 and abs(y.var() - 1) < 0.02
    assert abs((y == y.mode().values).float().mean() - 0.3) < 0.005


def test_feature_dropout_drops_whole_channels_and_works_in_place() -> None:
    x = torch.ones(5, 9, 2, 3)
    with strict():
        assert functional.dropout2d(x, inplace=True) is x
    assert {tuple(each) for each in x.view(45, 6).tolist()} == {(0,) * 6, (2,) * 6}


@pytest.mark.parametrize("weights", [[0.0, 0.0], [1.0, -1.0, 1.0], [1.0, math.nan], [math.inf]])
def test_bad_weights_give_pytorch_s_error(weights: list[float]) -> None:
    with strict(), pytest.raises(RuntimeError, match="probabilit") as caught:
        torch.multinomial(torch.tensor(weights), 1)
    assert not isinstance(caught.value, StrictError)
