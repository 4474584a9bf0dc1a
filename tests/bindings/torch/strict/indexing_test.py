"""Scatters, embeddings, scans and sorting under strict(): repeats, ties and cancellation."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import pytest
import torch
from samebits.torch import digest, strict
from torch import Tensor
from torch.nn import functional

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
NAN, INF = math.nan, math.inf

# Each takes a matrix, a vector of its rows' indices, and a row for each of those.
Update = Callable[[Tensor, Tensor, Tensor], Tensor]


def spread(index: Tensor, rows: Tensor) -> Tensor:
    return index[:, None].expand_as(rows)


def flat(index: Tensor, rows: Tensor) -> Tensor:
    return index[:, None] * rows.shape[1] + torch.arange(rows.shape[1], device=rows.device)


SUMS: dict[str, Update] = {
    "index_add": lambda x, i, rows: x.index_add(0, i, rows),
    "index_add with alpha": lambda x, i, rows: x.t().index_add(1, i.int(), -rows.t(), alpha=-1).t(),
    "scatter_add of rows": lambda x, i, rows: x.scatter_add(0, spread(i, rows), rows),
    "scatter_add": lambda x, i, rows: x.scatter_add(0, spread(i, rows).contiguous(), rows),
    "scatter_reduce": lambda x, i, rows: x.scatter_reduce(0, spread(i, rows), rows, "sum"),
    "index_put": lambda x, i, rows: x.index_put((i - len(x),), rows, accumulate=True),
    "put": lambda x, i, rows: x.put(flat(i, rows), rows, accumulate=True),
}
WRITES: dict[str, Update] = {
    "index_copy": lambda x, i, rows: x.index_copy(0, i, rows),
    "scatter of rows": lambda x, i, rows: x.scatter(0, spread(i, rows), rows),
    "scatter": lambda x, i, rows: x.scatter(0, spread(i, rows).contiguous(), rows),
    "index_put": lambda x, i, rows: x.index_put((i - len(x),), rows),
    "put": lambda x, i, rows: x.put(flat(i, rows), rows),
}


def seeded() -> torch.Generator:
    return torch.Generator().manual_seed(0)


@on_each_device
@pytest.mark.parametrize("length", [3, 50])  # fewer rows than indices, and more
@pytest.mark.parametrize("name", SUMS)
def test_a_sum_is_exact_with_its_old_value(name: str, length: int, device: str) -> None:
    x = torch.full((length, 2), -0.0)
    x[1] = torch.tensor([1e30, 2**24])
    rows = torch.tensor([[1, 1], [5, 6], [-1e30, 2**-20], [2, 0]])
    wanted = x.clone()
    wanted[1:3] = torch.tensor([[3, 2**24 + 2], [5, 6]])
    with strict():
        found = SUMS[name](x.to(device), torch.tensor([1, 2, 1, 1], device=device), rows.to(device))
    assert digest(found) == digest(wanted)


@on_each_device
@pytest.mark.parametrize("name", WRITES)
def test_the_last_write_wins(name: str, device: str) -> None:
    index, rows = torch.randint(7, (3000,), generator=seeded()), torch.arange(6000.0).view(-1, 2)
    wanted = torch.zeros(9, 2)
    for place, last in {place: last for last, place in enumerate(index.tolist())}.items():
        wanted[place] = rows[last]
    with strict():
        found = WRITES[name](torch.zeros(9, 2, device=device), index.to(device), rows.to(device))
    assert digest(found) == digest(wanted)


@on_each_device
def test_last_is_in_logical_order_whatever_the_strides(device: str) -> None:
    x = torch.zeros(2, device=device)
    with strict():
        x[torch.tensor([[0, 1], [1, 0]]).t()] = torch.tensor([[1.0, 3], [2, 4]], device=device).t()
    assert x.tolist() == [4, 3]


@pytest.mark.parametrize("accumulate", [False, True])
def test_each_layout_of_indices_means_what_it_does_in_pytorch(accumulate: bool) -> None:
    x = torch.arange(81.0).view(3, 3, 3, 3)
    kinds = None, torch.tensor([2, -3]), torch.tensor([[1], [2]]), torch.tensor([True, False, True])
    put = torch.ops.aten.index_put
    for indices in itertools.islice(itertools.product(kinds, repeat=3), 1, None):
        values = torch.ops.aten.index(x, indices) + 100
        for each in values, values[0]:
            wanted = put(x, indices, each, accumulate)
            with strict():
                assert torch.equal(put(x, indices, each, accumulate), wanted), indices


@pytest.mark.parametrize("update", [*SUMS.values(), *WRITES.values()])
def test_an_index_out_of_range_is_pytorch_s_error(update: Update) -> None:
    for index in torch.tensor([0, 6]), torch.tensor([-4, 0]):
        with pytest.raises((IndexError, RuntimeError)) as wanted:
            update(torch.zeros(3, 2), index, torch.ones(2, 2))
        with strict(), pytest.raises(wanted.type) as found:
            update(torch.zeros(3, 2), index, torch.ones(2, 2))
        assert str(found.value) == str(wanted.value)


@on_each_device
def test_a_scattered_product_is_that_of_its_group_alone(device: str) -> None:
    factors = torch.rand(99, generator=seeded(), dtype=torch.float64) + 0.5
    index = torch.randint(3, (99,), generator=seeded())
    with strict():
        x = factors.new_ones(3, device=device)
        x.scatter_reduce_(0, index.to(device), factors.to(device), "prod", include_self=False)
        assert x.tolist() == [float(factors[index == each].cumprod(0)[-1]) for each in range(3)]


READS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "embedding": lambda x, i: functional.embedding(i, x),
    "embedding_bag": lambda x, i: functional.embedding_bag(i[:, None], x, mode="sum"),
    "index": lambda x, i: x[i],
    "index_select": lambda x, i: x.index_select(0, i),
    "gather": lambda x, i: x.gather(0, i[:, None]),
    "take": lambda x, i: x.take(i[:, None]),
    "repeat_interleave": lambda x, i: x.repeat_interleave(i.bincount(), 0),
}


@on_each_device
@pytest.mark.parametrize("name", READS)
def test_the_gradient_of_a_repeated_read_is_exact(name: str, device: str) -> None:
    x = torch.zeros(3, 1, device=device, requires_grad=True)
    with strict():
        y = READS[name](x, torch.tensor([0, 0, 0, 2], device=device))
        (gradient,) = torch.autograd.grad(y, x, y.new_tensor([[1e30], [1], [-1e30], [2]]))
    assert gradient.tolist() == [[1], [0], [2]]


@on_each_device
def test_padding_and_frequency_in_an_embedding_s_gradient(device: str) -> None:
    x = torch.zeros(3, 1, device=device, requires_grad=True)
    with strict():
        indices = torch.tensor([0, 1, 0, 0], device=device)
        y = functional.embedding(indices, x, padding_idx=1, scale_grad_by_freq=True)
        (gradient,) = torch.autograd.grad(y, x, y.new_tensor([[1e30], [7], [6], [-1e30]]))
    assert gradient.tolist() == [[2], [0], [0]]


@on_each_device
def test_scans_and_weighted_counts_lose_nothing_on_the_way(device: str) -> None:
    x = torch.tensor([1e30, 1, -1e30], device=device)
    factors = torch.tensor([2.0**-100] * 20 + [2.0**100] * 20 + [-3, 0, 5], device=device)
    with strict():
        assert x.cumsum(0)[-1] == 1
        assert torch.bincount(torch.tensor([1, 1, 1], device=device), x).tolist() == [0, 1]
        assert digest(factors.cumprod(0)[-4:]) == digest(torch.tensor([1, -3, -0.0, -0.0]))


def hard_lines(dtype: torch.dtype, length: int) -> Tensor:
    values = torch.tensor([NAN, -NAN, 0.0, -0.0, INF, -INF, 1, -1, 2], dtype=dtype)
    lines = values[torch.randint(9, (3, length), generator=seeded())]
    lines[1].nan_to_num_()
    return lines


def rank(value: float) -> tuple[bool, float]:
    return (True, 0) if math.isnan(value) else (False, value)


@on_each_device
@pytest.mark.parametrize("length", [10, 5000])
@pytest.mark.parametrize("dtype", FLOATS)
def test_nan_is_highest_and_ties_keep_their_order(dtype: Any, length: int, device: str) -> None:
    x = hard_lines(dtype, length)
    for descending in False, True:
        ranks = [list(map(rank, line)) for line in x.tolist()]
        order = [sorted(range(length), key=each.__getitem__, reverse=descending) for each in ranks]
        wanted = torch.tensor(order)
        with strict():
            values, indices = x.to(device).sort(descending=descending)
            top = x.to(device).t().topk(8, 0, descending, sorted=False)
            third = x.to(device).kthvalue(3)
        assert indices.tolist() == order and digest(values) == digest(x.gather(1, wanted))
        assert digest(top.indices.t()) == digest(indices[:, :8])
        assert digest(top.values.t()) == digest(values[:, :8])
        assert descending or digest(third.indices) == digest(indices[:, 2])


@on_each_device
def test_the_index_of_a_tied_statistic(device: str) -> None:
    x = torch.tensor([[2, 1, 2, 1, 2, 1], [3, NAN, 3, -NAN, 0, 9]], device=device)
    with strict():
        assert x.median(1).indices.tolist() == [5, 1]
        assert x.nanmedian(1).indices.tolist() == [5, 0]
        assert x.mode(1).indices.tolist() == [5, 2]
        assert x.cummax(1).indices.tolist() == [[0, 0, 2, 2, 4, 4], [0, 1, 1, 3, 3, 3]]
        assert x.cummin(1).indices.tolist() == [[0, 1, 1, 3, 3, 5], [0, 1, 1, 3, 3, 3]]


@needs_gpu
def test_a_cache_and_a_router_work_in_a_cuda_graph() -> None:
    def step(scores: Tensor) -> Tensor:
        weights, experts = scores.topk(4)
        cache = scores.new_zeros(64, 4).index_copy_(0, experts[:, 0], weights)
        cache[experts[:, 1]] = weights
        cache.index_add_(0, experts.sort().values[:, 0], weights)
        routed = torch.zeros_like(scores).scatter_(1, experts, weights)
        return torch.cat((cache.view(-1), routed.cumsum(1).view(-1)))

    scores, graph = torch.randn(32, 64, generator=seeded()), torch.cuda.CUDAGraph()
    given = torch.zeros_like(scores, device="cuda")
    with strict():
        step(given)
        with torch.cuda.graph(graph):
            found = step(given)
        given.copy_(scores)
        graph.replay()
        assert digest(found) == digest(step(scores))
