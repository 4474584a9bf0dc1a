"""Times a Llama under strict() beside plain PyTorch."""

import argparse
import contextlib
import dataclasses
import os
import time
import traceback
from collections.abc import Callable
from typing import Any

from recording import Recording, add_json_option, command_of
from results import Record, beside, program_cell
from timing import thread_limits

Step = Callable[[], Any]
TYPES = ("float32", "bfloat16")
CONTEXT_TOKENS, CACHE_TOKENS = 128, 192
MOST_ROUNDS = 20  # The static cache has room for these.


@dataclasses.dataclass(frozen=True)
class Size:
    layers: int
    hidden: int
    intermediate: int
    heads: int
    key_value_heads: int
    vocabulary: int
    tokens: int


# The shapes of Llama 3.2 1B and of SmolLM2-135M, and one for tests.
SIZES = {
    "1B": Size(16, 2048, 8192, 32, 8, 128256, 2048),
    "135M": Size(30, 576, 1536, 9, 3, 49152, 256),
    "tiny": Size(1, 32, 64, 4, 2, 100, 16),
}


def make_model(size: Size, type_name: str, device: str) -> Any:
    import torch
    from transformers import AutoModelForCausalLM, LlamaConfig

    config = LlamaConfig(
        num_hidden_layers=size.layers,
        hidden_size=size.hidden,
        intermediate_size=size.intermediate,
        num_attention_heads=size.heads,
        num_key_value_heads=size.key_value_heads,
        vocab_size=size.vocabulary,
        tie_word_embeddings=True,
    )
    torch.manual_seed(0)
    with torch.device(device):
        return AutoModelForCausalLM.from_config(config, dtype=getattr(torch, type_name)).eval()


def random_tokens(model: Any, count: int) -> Any:
    import torch

    return torch.randint(model.config.vocab_size, (1, count), device=model.device)


def prefill(model: Any, size: Size) -> Step:
    tokens = random_tokens(model, size.tokens)
    return lambda: model(tokens)


def training(model: Any, size: Size) -> Step:
    import torch

    tokens = random_tokens(model, size.tokens)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-6)

    def step() -> None:
        with torch.enable_grad():
            model(tokens, labels=tokens, use_cache=False).loss.backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


def decoding(model: Any, size: Size) -> Step:
    cache = model(random_tokens(model, CONTEXT_TOKENS), logits_to_keep=1).past_key_values
    token = random_tokens(model, 1)

    def step() -> None:
        model(token, past_key_values=cache)
        cache.crop(-1)  # cuDNN's attention would make a plan for each new length.

    return step


def static_decoding(model: Any) -> Step:
    """A step that waits for nothing and keeps its tensors where they are."""
    import torch
    from transformers import StaticCache

    cache = StaticCache(config=model.config, max_cache_len=CACHE_TOKENS)
    model(random_tokens(model, CONTEXT_TOKENS), past_key_values=cache, logits_to_keep=1)
    token = random_tokens(model, 1)
    position = torch.full_like(token, CONTEXT_TOKENS)
    places = torch.arange(CACHE_TOKENS, device=model.device).view(1, 1, 1, -1)

    def step() -> None:
        mask = places <= position
        logits = model(token, mask, position_ids=position, past_key_values=cache).logits
        token.copy_(logits.argmax(-1))
        position.add_(1)

    return step


def graph_decoding(model: Any, size: Size) -> Step:
    import torch

    step = static_decoding(model)
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        step()

    def replay(_step: Step = step) -> None:
        """The graph uses the tensors that `_step` keeps alive."""
        graph.replay()

    return replay


# For each device, the goals for float32 and for bfloat16. A failed capture may spoil the work after
# it, so that comes last.
WORKS: dict[str, tuple[Callable[[Any, Size], Step], dict[str, tuple[float, float]]]] = {
    "prefill": (prefill, {"cuda": (1.5, 7), "cpu": (3, 3)}),
    "decoding": (decoding, {"cuda": (2, 2), "cpu": (1.6, 1.6)}),
    "training": (training, {"cuda": (1.5, 7), "cpu": (3, 3)}),
    "graph-decoding": (graph_decoding, {"cuda": (1.6, 1.6)}),
}


def least_time(step: Step, device: str, seconds: float) -> float:
    """After one step to warm up."""
    import torch

    times: list[float] = []
    while len(times) < 2 or (sum(times) < seconds and len(times) < MOST_ROUNDS):
        start = time.perf_counter()
        step()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def print_profile(step: Step, device: str) -> None:
    """Of one step: the kernels on a GPU, and the ATen ops on a CPU."""
    import torch

    activity = getattr(torch.profiler.ProfilerActivity, device.upper())
    with torch.profiler.profile(activities=[activity]) as profile:
        step()
        if device == "cuda":
            torch.cuda.synchronize()
    field = "self_device_time_total" if device == "cuda" else "self_cpu_time_total"
    rows = [(getattr(each, field), each.count, each.key) for each in profile.key_averages()]
    rows = sorted((row for row in rows if row[0]), reverse=True)
    total = sum(row[0] for row in rows), sum(row[1] for row in rows), "in all"
    for microseconds, count, name in [total, *rows[:8]]:
        name = name.replace("at::native::", "").replace("(anonymous namespace)::", "")
        print(f"  {microseconds / 1e3:8.2f} ms {count:5} x {name.removeprefix('void ')[:100]}")


def measure_cell(options: Any, work: str, models: dict[str, Any], name: str) -> Record:
    import samebits.torch
    import torch

    prepare, goals = WORKS[work]
    device, size = options.device, SIZES[options.size]
    cell = program_cell("strict", work, options.size, dtype=name)
    cell |= {"goal": goals[device][TYPES.index(name)], "goal_label": f"{work}, {name}"}
    times = {}
    their_name = "float32" if device == "cpu" and work != "decoding" else name
    sides: dict[str, tuple[Any, Any]] = {
        "plain": (contextlib.nullcontext(), models[their_name]),
        "strict": (samebits.torch.strict(), models[name]),
    }
    try:
        for side, (context, model) in sides.items():
            with context, torch.no_grad():
                step = prepare(model, size)
                times[side] = least_time(step, device, options.seconds)
                if options.profile and side == "strict":
                    print_profile(step, device)
            del step
    except Exception as error:
        traceback.print_exc(limit=-4)
        return cell | {"error": str(error), "right": False}
    peer = "PyTorch" if their_name == name else f"PyTorch's {their_name}"
    return cell | beside(peer, times["strict"], times["plain"])


def measure(options: Any, command: str) -> int:
    os.environ.update(thread_limits(options.threads))
    import torch
    import transformers

    versions = {"PyTorch": str(torch.__version__), "transformers": transformers.__version__}
    recording = Recording(options.json, command, options.device, options.threads, versions)
    models = {name: make_model(SIZES[options.size], name, options.device) for name in TYPES}
    for work, (_, goals) in WORKS.items():
        if options.device in goals and work in (options.work or WORKS):
            for name in options.dtype or TYPES:
                recording.keep(measure_cell(options, work, models, name))
    return recording.finish()


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("peer_bench strict", description=__doc__)
    add = parser.add_argument
    add("--device", choices=("cpu", "cuda"), default="cpu")
    add("--size", choices=SIZES, help="default: 135M on a CPU, and 1B on a GPU")
    add("--work", choices=WORKS, action="append", help="may be repeated (default: all)")
    add("--dtype", choices=TYPES, action="append", help="may be repeated (default: both)")
    add("--threads", type=int, default=1, help="of the CPU")
    add("--seconds", type=float, help="to spend on each time (default: 5, or 0.5 on a GPU)")
    add("--profile", action="store_true", help="print what takes longest, before each cell")
    add_json_option(parser)
    options = parser.parse_args(arguments)
    options.size = options.size or {"cpu": "135M", "cuda": "1B"}[options.device]
    if options.seconds is None:
        options.seconds = {"cpu": 5, "cuda": 0.5}[options.device]
    return measure(options, command_of("strict", arguments))
