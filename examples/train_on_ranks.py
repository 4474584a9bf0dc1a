"""Trains a small transformer on 1, 2, 3 and 4 ranks, and prints a digest of each run's weights.

A step has the same microbatches whatever the number of ranks, and strict() gives each the same
gradient on any device. An Accumulator adds those exactly, keeps none of them, and rounds once. The
usual way rounds at every addition, in an order that depends on the number of ranks.

`--devices cuda cpu` puts rank 0 on the GPU and rank 1 on the CPU, and trains on 1 and 2 ranks.
"""

import argparse
import os
import tempfile
from typing import Any

import samebits.distributed
import torch
import torch.distributed as dist
from samebits.torch import digest, strict
from torch import nn

TEXT = b"the same model and the same training run on any number of ranks, and on any device. "
MICROBATCHES, SEQUENCES, LENGTH, WIDTH, VOCABULARY = 6, 4, 16, 32, 128
LEARNING_RATE = 0.01


class LanguageModel(nn.Module):
    """Predicts each next byte."""

    def __init__(self) -> None:
        super().__init__()
        self.bytes, self.places = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.layer = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, batch_first=True)
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, tokens: torch.Tensor) -> Any:
        future = torch.ones(LENGTH, LENGTH, dtype=torch.bool, device=tokens.device).triu(1)
        return self.head(self.layer(self.bytes(tokens) + self.places.weight, future))


class StockSum:
    """What a trainer usually does, for comparison."""

    def __init__(self, group: Any) -> None:
        self.group = group
        self.total: Any = 0

    def add(self, x: torch.Tensor) -> None:
        self.total = self.total + x.cpu()

    def finish(self) -> Any:
        total, self.total = self.total, 0
        dist.all_reduce(total, group=self.group)
        return total


def loss_of(model: nn.Module, microbatch: int, device: str) -> torch.Tensor:
    """The data and the dropout depend on the microbatch's number, and not on the rank."""
    torch.default_generator.manual_seed(microbatch)
    places = torch.randint(len(TEXT), (SEQUENCES, 1)) + torch.arange(LENGTH + 1)
    tokens = torch.tensor(list(TEXT))[places % len(TEXT)].to(device)
    return nn.functional.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())


def train(total: Any, group: Any, device: str, steps: int) -> str:
    with strict():
        torch.default_generator.manual_seed(0)
        model = LanguageModel().to(device)
        parameters = list(model.parameters())
        optimiser = torch.optim.AdamW(parameters, LEARNING_RATE)
        first_loss = loss_of(model, 0, device).item()
    for step in range(steps):
        with strict():
            for i in range(dist.get_rank(group), MICROBATCHES, dist.get_world_size(group)):
                loss = loss_of(model, step * MICROBATCHES + i, device)
                total.add(nn.utils.parameters_to_vector(torch.autograd.grad(loss, parameters)))
        flat = total.finish()  # Outside the block only because strict() would refuse StockSum's.
        with strict():
            gradients = (flat.to(device) / MICROBATCHES).split([p.numel() for p in parameters])
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter.grad = gradient.view_as(parameter)
            optimiser.step()
    with strict():
        last_loss = loss_of(model, 0, device).item()
    weights = digest(*(parameter.detach() for parameter in parameters))
    return f"weights {weights[:12]}, loss {first_loss:.3f} -> {last_loss:.3f}"


def run_rank(rank: int, store: str, options: argparse.Namespace) -> None:
    devices = options.devices
    torch.set_num_threads(1)  # The ranks share this machine's cores.
    dist.init_process_group("gloo", store, rank=rank, world_size=len(devices))
    groups = {count: dist.new_group(list(range(count))) for count in range(1, len(devices) + 1)}
    for way in (samebits.distributed.Accumulator, StockSum):
        for count, group in groups.items():
            if rank < count:
                outcome = train(way(group), group, devices[rank], options.steps)
                if rank == count - 1:
                    print(f"{way.__name__} on {count}: {outcome}", flush=True)
            dist.all_reduce(torch.zeros(1))  # All wait, which keeps the lines in order.
    dist.destroy_process_group()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--devices", nargs="+", default=["cpu"] * 4, help="one for each rank")
    parser.add_argument("--steps", type=int, default=5)
    options = parser.parse_args()
    if len(options.devices) > MICROBATCHES:
        parser.error(f"got {len(options.devices)} devices; wanted at most {MICROBATCHES}")
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    start = "fork" if set(options.devices) == {"cpu"} else "spawn"  # CUDA does not survive a fork.
    if start == "fork":
        with strict():  # The first block takes seconds to set up, which the ranks then share.
            pass
    with tempfile.TemporaryDirectory() as folder:
        arguments, count = (f"file://{folder}/store", options), len(options.devices)
        multiprocessing: Any = torch.multiprocessing
        multiprocessing.start_processes(run_rank, arguments, count, start_method=start)
