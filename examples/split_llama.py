"""Runs a small Llama with its linear layers split among 1, 2, 3 and 4 ranks, and prints digests.

With samebits.distributed.matmul, each is the unsplit model's. With the usual all-reduce of rounded
products, each count of ranks has its own. It needs transformers, and fetches nothing.
"""

import multiprocessing
import os
import sys
import tempfile
import warnings
from collections.abc import Callable

import samebits.distributed
import samebits.torch
import torch
import torch.distributed as dist
from torch import Tensor, nn
from transformers import LlamaConfig, LlamaForCausalLM

RANK_COUNTS = (1, 2, 3, 4)
# Five heads of keys and values, and 173 hidden units: no count but 1 shares them out evenly.
CONFIG = LlamaConfig(
    vocab_size=256,
    hidden_size=80,
    intermediate_size=173,
    num_hidden_layers=2,
    num_attention_heads=10,
    num_key_value_heads=5,
    attention_bias=True,
)

Product = Callable[[Tensor, Tensor, Tensor | None, dist.ProcessGroup], Tensor]


def exact_product(x: Tensor, w: Tensor, bias: Tensor | None, group: dist.ProcessGroup) -> Tensor:
    y: Tensor = samebits.distributed.matmul(x, w.T, group, bias=bias)
    return y


def usual_product(x: Tensor, w: Tensor, bias: Tensor | None, group: dist.ProcessGroup) -> Tensor:
    y = nn.functional.linear(x, w)
    with samebits.torch.strict(unknown="warn"), warnings.catch_warnings(action="ignore"):
        dist.all_reduce(y, group=group)  # strict() would refuse it, with good reason.
    return y if bias is None else y + bias


class RowParallel(nn.Module):
    """Keeps the weights of this rank's inputs. Every rank gets the whole output."""

    def __init__(self, whole: nn.Linear, mine: slice, product: Product, group: dist.ProcessGroup):
        super().__init__()
        self.weight, self.bias = nn.Parameter(whole.weight[:, mine].clone()), whole.bias
        self.product, self.group = product, group

    def forward(self, x: Tensor) -> Tensor:
        return self.product(x, self.weight, self.bias, self.group)


def keep_outputs(layer: nn.Linear, mine: slice) -> None:
    """Makes it column parallel, which needs no exchange."""
    layer.weight = nn.Parameter(layer.weight[mine].clone())
    if layer.bias is not None:
        layer.bias = nn.Parameter(layer.bias[mine].clone())


def split(model: nn.Module, product: Product, group: dist.ProcessGroup) -> None:
    def share(count: int, width: int = 1) -> slice:
        rank, size = group.rank(), group.size()
        return slice(count * rank // size * width, count * (rank + 1) // size * width)

    for layer in model.get_submodule("model.layers").children():
        attention, mlp = layer.get_submodule("self_attn"), layer.get_submodule("mlp")
        heads = CONFIG.num_key_value_heads
        keys, queries = share(heads, CONFIG.head_dim), share(heads, CONFIG.hidden_size // heads)
        hidden = share(CONFIG.intermediate_size)
        for name, mine in ("q_proj", queries), ("k_proj", keys), ("v_proj", keys):
            keep_outputs(getattr(attention, name), mine)
        for name in "gate_proj", "up_proj":
            keep_outputs(getattr(mlp, name), hidden)
        for parent, name, mine in (attention, "o_proj", queries), (mlp, "down_proj", hidden):
            setattr(parent, name, RowParallel(getattr(parent, name), mine, product, group))


def digest_of_logits(product: Product | None = None, group: dist.ProcessGroup | None = None) -> str:
    """Of a prompt, and of one more token that uses the cache."""
    with samebits.torch.strict(), torch.no_grad():
        torch.manual_seed(0)
        model = LlamaForCausalLM(CONFIG).eval()
        for name, parameter in model.named_parameters():
            if name.endswith("bias"):
                parameter.normal_(std=0.02)
        if product and group:
            split(model, product, group)
        prompt = model(torch.randint(CONFIG.vocab_size, (2, 12)))
        token = prompt.logits[:, -1:].argmax(-1)
        step = model(token, past_key_values=prompt.past_key_values)
    return samebits.torch.digest(prompt.logits, step.logits)[:16]


def run_rank(rank: int, store: str) -> None:
    dist.init_process_group("gloo", store, rank=rank, world_size=max(RANK_COUNTS))
    groups = {count: dist.new_group(list(range(count))) for count in RANK_COUNTS}
    if rank == 0:
        print(f"unsplit: {digest_of_logits()}", flush=True)
    for name, product in ("samebits", exact_product), ("all_reduce", usual_product):
        for count, group in groups.items():
            if isinstance(group, dist.ProcessGroup):  # This rank is in it.
                digest = digest_of_logits(product, group)
                if rank == count - 1:
                    print(f"{name} on {count}: {digest}", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        start = multiprocessing.get_context("fork").Process
        store = f"file://{folder}/store"
        ranks = [start(target=run_rank, args=(i, store)) for i in range(max(RANK_COUNTS))]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join()
    sys.exit(any(process.exitcode for process in ranks))
