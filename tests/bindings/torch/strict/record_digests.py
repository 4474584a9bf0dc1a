"""Rewrites digests.json: the digests of small seeded models and of a short training, on a device.

Run it on a GPU when the steps of an op change on purpose, or when transformers changes a model's.
"""

import argparse
import functools
import json
from collections.abc import Callable
from pathlib import Path

import torch
import transformers
from five_models import ARCHITECTURES, TYPES, small_llama, train
from samebits.torch import digest, strict

RECORD = Path(__file__).with_name("digests.json")


@strict()
def digests_of_model(name: str, type_name: str, attention: str, device: str) -> dict[str, str]:
    architecture = ARCHITECTURES[name]
    model = architecture.small(TYPES[type_name], device, attn_implementation=attention)
    with torch.no_grad():
        results = {digest(way(model)) for way in architecture.ways.values()}
    assert len(results) == 1, "the batch or the cache changes the result"
    torch.manual_seed(0)
    *_, way = (way for title, way in architecture.ways.items() if title != "by decoding")
    torch.autograd.backward(way(model.train()).float().square().mean())
    gradients = [weight.grad for _, weight in sorted(model.named_parameters())]
    return {"results": results.pop(), "gradients": digest(*(g for g in gradients if g is not None))}


@strict()
def digests_of_training(attention: str, autocast: bool, device: str) -> dict[str, str]:
    model = small_llama(device, attention)
    losses = train(model, autocast)
    weights = [weight for _, weight in sorted(model.named_parameters())]
    return {"losses": digest(torch.tensor(losses)), "weights": digest(*weights)}


CASES: dict[str, Callable[[str], dict[str, str]]] = {
    f"small {name}, {type_name}, {attention}": functools.partial(
        digests_of_model, name, type_name, attention
    )
    for name, architecture in ARCHITECTURES.items()
    for type_name in TYPES
    for attention in architecture.attentions
} | {
    "training, sdpa": functools.partial(digests_of_training, "sdpa", False),
    "training, eager, autocast": functools.partial(digests_of_training, "eager", True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cuda")
    parser.add_argument("--output", type=Path, default=RECORD)
    options = parser.parse_args()
    record = {
        "device": torch.cuda.get_device_name() if options.device == "cuda" else "a CPU, and no GPU",
        "versions": {"torch": torch.__version__, "transformers": transformers.__version__},
        "digests": {title: case(options.device) for title, case in CASES.items()},
    }
    options.output.write_text(json.dumps(record, indent=2) + "\n")


if __name__ == "__main__":
    main()
