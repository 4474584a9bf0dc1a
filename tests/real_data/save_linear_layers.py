"""Runs SmolLM2-135M, from huggingface.co, on a text and saves its linear layers as a .npz file.

A layer has `w_NAME`, the bits of its bfloat16 weight, and `x_NAME`, its float32 input.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOKENS, SAMPLE_TOKENS = 24, 128
# Each kind of layer, early and late. The inputs of these two down_proj have large outliers.
SAMPLE = [
    "0.self_attn.q_proj",
    "2.mlp.down_proj",
    "7.self_attn.v_proj",
    "11.mlp.down_proj",
    "15.mlp.gate_proj",
    "20.self_attn.o_proj",
    "25.self_attn.k_proj",
    "29.mlp.up_proj",
]
TEXT = (
    "The night train to the coast had eleven carriages, and the last of them carried the post. "
    "Two clerks sorted letters there until dawn, by town and then by street, under a lamp that "
    "swung at every bend. At 4:20 they stopped for tea. The younger one asked why the totals in "
    "the ledger never matched: 1,306 letters had come aboard, and 1,309 had gone out. His "
    "colleague said that it depended on the order in which you counted them, and that in thirty "
    "years nobody at the head office had asked. Then the brakes came on, the sea appeared on the "
    "left, and they began to tie up the sacks for the morning round."
)


def trace_layers(token_count: int) -> dict[str, tuple[Any, Any]]:
    """Each linear layer's weight and input, by name."""
    # Not at the top: the test reads SAMPLE where these are missing.
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokens = AutoTokenizer.from_pretrained(MODEL)(TEXT, return_tensors="pt").input_ids
    assert tokens.shape[1] >= token_count
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    layers = {}

    def note(name: str, layer: Any, inputs: Any) -> None:
        weight = layer.weight.bfloat16()  # exact: the model is published in that type
        layers[name] = weight.view(torch.uint16).numpy(), inputs[0][0].numpy().copy()

    for name, module in model.named_modules():
        if isinstance(module, torch.nn.Linear):
            module.register_forward_pre_hook(partial(note, name.removeprefix("model.layers.")))
    with torch.inference_mode():
        model(tokens[:, :token_count])
    return layers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the .npz file; left as it is if it exists")
    parser.add_argument(
        "--sample", action="store_true", help="only a few layers, to carry to another machine"
    )
    arguments = parser.parse_args()
    output: Path = arguments.output
    if output.exists():
        return
    layers = trace_layers(SAMPLE_TOKENS if arguments.sample else TOKENS)
    arrays = {}
    for name in SAMPLE if arguments.sample else layers:
        arrays[f"w_{name}"], arrays[f"x_{name}"] = layers[name]
    unfinished = output.with_suffix(".part.npz")
    np.savez(unfinished, **arrays)
    unfinished.replace(output)


if __name__ == "__main__":
    main()
