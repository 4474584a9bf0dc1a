"""Five architectures, with their real weights or small with seeded ones, and the ways to run them.

Call all of this inside strict(): building a model computes buffers, such as a Llama's frequencies.
"""

import dataclasses
import zlib
from collections.abc import Callable
from typing import Any

import torch
import transformers
from torch import Tensor

TYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16}
TOKENS = [464, 329, 845, 284, 262, 601]
OTHER_TOKENS = [40, 588, 262, 717, 530, 11, 475, 407]
SMALL = {"num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": 96}


def _decode(model: Any) -> Tensor:
    tokens = torch.tensor([TOKENS], device=model.device)
    cache = transformers.DynamicCache(config=model.config)
    pieces = torch.split(tokens, [len(TOKENS) - 2, 1, 1], 1)
    return torch.cat([model(piece, past_key_values=cache).logits[0] for piece in pieces])


def _text_alone(model: Any) -> Any:
    return model(torch.tensor([TOKENS], device=model.device))[0][0]


def _text_in_a_batch(model: Any, start: int) -> Any:
    """With `start` tokens of padding on the left, and the rest on the right."""
    place = slice(start, start + len(TOKENS))
    tokens = torch.tensor([OTHER_TOKENS, OTHER_TOKENS[::-1]], device=model.device)
    tokens[1, place] = torch.tensor(TOKENS)
    mask = torch.zeros_like(tokens)
    mask[0] = mask[1, place] = 1
    positions = (mask.cumsum(1) - 1).clamp(min=0)
    return model(tokens, attention_mask=mask, position_ids=positions)[0][1, place]


def _last_of_images(model: Any, count: int) -> Any:
    steps = torch.arange(2 * 3 * 32 * 32, device=model.device).view(2, 3, 32, 32)
    images = (steps * steps % 251 - 125).to(model.dtype)[-count:] / 64
    options = {"interpolate_pos_encoding": True} if model.config.model_type == "vit" else {}
    return model(images, **options).logits[-1]


Ways = dict[str, Callable[[Any], Tensor]]
ENCODER_WAYS: Ways = {
    "alone": _text_alone,
    "padded on the left": lambda model: _text_in_a_batch(model, 2),
    "padded on the right": lambda model: _text_in_a_batch(model, 0),
}
DECODER_WAYS = ENCODER_WAYS | {"by decoding": _decode}
IMAGE_WAYS: Ways = {
    "alone": lambda model: _last_of_images(model, 1),
    "in a batch": lambda model: _last_of_images(model, 2),
}


def seed_weights(model: Any) -> None:
    """Each comes from its name, since releases of PyTorch and transformers initialise otherwise."""
    with torch.no_grad():
        for name, weight in model.named_parameters():
            torch.manual_seed(zlib.crc32(name.encode()))
            noise = torch.randn(weight.shape, device=weight.device)
            if weight.ndim > 1:
                weight.copy_(noise / (weight.numel() // len(weight)) ** 0.5)
            else:
                weight.copy_(noise * 0.1 + name.endswith("weight"))


@dataclasses.dataclass(frozen=True)
class Architecture:
    repository: str
    class_name: str
    small_config: dict[str, Any]
    ways: Ways  # which all give one result
    attentions: tuple[str, ...] = ("eager", "sdpa")

    def real(self, dtype: torch.dtype) -> Any:
        load = getattr(transformers, self.class_name).from_pretrained
        return load(self.repository, dtype=dtype, local_files_only=True)

    def small(self, dtype: torch.dtype, device: str, **changes: Any) -> Any:
        kind = getattr(transformers, self.class_name)
        with torch.device(device):
            model = kind(kind.config_class(**self.small_config | changes))
        seed_weights(model)
        return model.to(dtype).eval()


ARCHITECTURES = {
    "SmolLM2-135M": Architecture(
        "HuggingFaceTB/SmolLM2-135M",
        "LlamaForCausalLM",
        SMALL | {"num_key_value_heads": 2, "intermediate_size": 200, "vocab_size": 1000},
        DECODER_WAYS,
    ),
    "distilgpt2": Architecture(
        "distilbert/distilgpt2",
        "GPT2LMHeadModel",
        SMALL | {"vocab_size": 1000, "n_positions": 32, "bos_token_id": 0, "eos_token_id": 0},
        DECODER_WAYS,
    ),
    "all-MiniLM-L6-v2": Architecture(
        "sentence-transformers/all-MiniLM-L6-v2",
        "BertModel",
        SMALL | {"intermediate_size": 200, "vocab_size": 1000, "max_position_embeddings": 32},
        ENCODER_WAYS,
    ),
    "resnet18": Architecture(
        "microsoft/resnet-18",
        "ResNetForImageClassification",
        {"layer_type": "basic", "embedding_size": 8, "hidden_sizes": [8, 16, 24], "depths": [2] * 3}
        | {"num_labels": 100},
        IMAGE_WAYS,
        ("eager",),
    ),
    "ViT": Architecture(
        "google/vit-base-patch16-224",
        "ViTForImageClassification",
        SMALL | {"intermediate_size": 200, "image_size": 48, "patch_size": 8, "num_labels": 100},
        IMAGE_WAYS,
    ),
}


def small_llama(device: str, attention: str = "sdpa", dropout: float = 0.1) -> Any:
    return ARCHITECTURES["SmolLM2-135M"].small(
        torch.float32,
        device,
        vocab_size=64,
        attention_dropout=dropout,
        attn_implementation=attention,
    )


def train(model: Any, autocast: bool = False, **optimiser_options: Any) -> list[float]:
    """Twenty AdamW steps with dropout and clipping. Gives each step's loss."""
    device = model.device.type
    model.train()
    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-3, **optimiser_options)
    torch.manual_seed(0)
    losses = []
    for step in range(20):
        tokens = (torch.arange(4 * 16, device=device).view(4, 16) * 7 + step) % 61
        with torch.autocast(device, torch.bfloat16, enabled=autocast):
            loss = model(tokens, labels=tokens).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
    return losses
