"""Other architectures of transformers, tiny and with their own initialisation, run unchanged.

By default a selection runs, and with SAMEBITS_TEST_SAMPLES=all every one.
"""

import copy
import os

import pytest
import torch
import transformers
from samebits.torch import digest, strict

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")

LAYERS = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
MLP = LAYERS | {"intermediate_size": 48}
WORDS = {"vocab_size": 64, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
TEXT = MLP | WORDS
LLAMA = TEXT | {"num_key_value_heads": 2, "head_dim": 8}
WINDOW = LLAMA | {"sliding_window": 4}
EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 16}
START = WORDS | {"decoder_start_token_id": 1, "d_model": 32}
BART = START | {
    f"{side}_{name}": value
    for side in ("encoder", "decoder")
    for name, value in (("layers", 1), ("attention_heads", 4), ("ffn_dim", 48))
}
PATCHES = MLP | {"image_size": 32, "patch_size": 8}
CONFIGS = {
    "MistralForCausalLM": WINDOW,
    "Qwen2ForCausalLM": LLAMA,
    "Qwen3ForCausalLM": LLAMA,
    "Qwen2MoeForCausalLM": LLAMA
    | EXPERTS
    | {"num_experts": 4, "shared_expert_intermediate_size": 16},
    "Qwen3MoeForCausalLM": LLAMA | EXPERTS | {"num_experts": 4},
    "MixtralForCausalLM": LLAMA | {"num_local_experts": 4},
    "GptOssForCausalLM": WINDOW | {"num_local_experts": 4, "num_experts_per_tok": 2},
    "DeepseekV3ForCausalLM": TEXT
    | EXPERTS
    | {"n_routed_experts": 8, "n_group": 2, "topk_group": 1, "first_k_dense_replace": 1}
    | {"num_key_value_heads": 4, "q_lora_rank": 16, "kv_lora_rank": 16},
    "Gemma2ForCausalLM": WINDOW,
    "Gemma3ForCausalLM": WINDOW,
    "Olmo2ForCausalLM": LLAMA,
    "PhiForCausalLM": TEXT,
    "Phi3ForCausalLM": TEXT,
    "GPTNeoXForCausalLM": TEXT,
    "GPTJForCausalLM": LAYERS | WORDS | {"rotary_dim": 4, "n_positions": 32},
    "FalconForCausalLM": LAYERS | WORDS,
    "OPTForCausalLM": LAYERS | WORDS | {"ffn_dim": 48, "word_embed_proj_dim": 32},
    "BloomForCausalLM": LAYERS | WORDS,
    "MambaForCausalLM": WORDS | {"hidden_size": 16, "num_hidden_layers": 2, "state_size": 4},
    "Mamba2ForCausalLM": WORDS
    | {"hidden_size": 16, "num_hidden_layers": 2, "state_size": 4, "chunk_size": 4}
    | {"num_heads": 4, "head_dim": 8, "n_groups": 1},
    "T5ForConditionalGeneration": START | {"d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4},
    "BartForConditionalGeneration": BART,
    "WhisperForConditionalGeneration": BART
    | {"num_mel_bins": 8, "max_source_positions": 10, "begin_suppress_tokens": None},
    "BertForMaskedLM": TEXT,
    "RobertaForMaskedLM": TEXT,
    "DistilBertForMaskedLM": LAYERS | WORDS | {"hidden_dim": 48, "sinusoidal_pos_embds": True},
    "DebertaV2ForMaskedLM": TEXT
    | {"relative_attention": True, "position_buckets": 4, "pos_att_type": ["p2c", "c2p"]},
    "ModernBertForMaskedLM": TEXT | {"local_attention": 4, "cls_token_id": 1, "sep_token_id": 2},
    "Wav2Vec2ForSequenceClassification": TEXT
    | {"conv_dim": [8, 8], "conv_kernel": [10, 3], "conv_stride": [5, 2], "mask_time_prob": 0.0}
    | {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2},
    "CLIPModel": {"text_config": TEXT, "vision_config": PATCHES, "projection_dim": 16},
    "SwinForImageClassification": {"image_size": 32, "embed_dim": 8, "window_size": 4}
    | {"depths": [2, 1], "num_heads": [2, 2]},
    "ConvNextForImageClassification": {"num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1]},
    "MobileNetV2ForImageClassification": {"depth_multiplier": 0.25, "output_stride": 8},
    "Dinov2ForImageClassification": PATCHES | {"image_size": 48},
}
SELECTION = ("Qwen3Moe", "Gemma2", "MambaFor", "T5", "Whisper", "Deberta", "Wav2Vec2", "Swin")
NAMES = [
    name
    for name in CONFIGS
    if name.startswith(SELECTION) or os.environ.get("SAMEBITS_TEST_SAMPLES") == "all"
]


def build(name, dtype, device):
    kind = getattr(transformers, name)
    torch.manual_seed(0)
    return kind(kind.config_class(**copy.deepcopy(CONFIGS[name]))).to(device, dtype)


def inputs_and_labels(model):
    def signal(*shape):
        steps = torch.arange(torch.Size(shape).numel(), device=model.device).view(shape)
        return (steps * steps % 251 - 125).to(model.dtype) / 64

    tokens = torch.tensor([[5, 9, 33, 7, 60, 9], [0, 0, 12, 40, 41, 3]], device=model.device)
    text = {"input_ids": tokens, "attention_mask": (tokens != 0).long()}
    images = {"pixel_values": signal(2, 3, 32, 32)}
    classes = {"labels": tokens[:, 1] % 2}
    if model.config.model_type == "clip":
        return text | images, {"return_loss": True}
    return {
        "input_ids": (text, {"labels": tokens.masked_fill(tokens.roll(1, 1) == 0, -100)}),
        "input_features": ({"input_features": signal(2, 8, 20)}, {"labels": tokens}),
        "input_values": ({"input_values": signal(2, 200)}, classes),
        "pixel_values": (images, classes),
    }[model.main_input_name]


def loss_and_gradients(model):
    inputs, labels = inputs_and_labels(model)
    if hasattr(model.config, "router_aux_loss_coef"):
        labels["output_router_logits"] = True  # which adds the loss that balances the experts
    loss = model(**inputs, **labels).loss
    gradients = torch.autograd.grad(
        loss, [each for each in model.parameters() if each.requires_grad], materialize_grads=True
    )
    return loss, torch.cat([each.flatten() for each in gradients])


@strict()
def digests_of_all_uses(name, dtype, device):
    """Training has dropout, and generating samples or searches with beams."""
    model = build(name, dtype, device)
    results = {"training": loss_and_gradients(model.train())}
    assert all(each.isfinite().all() for each in results["training"])
    if model.can_generate():
        inputs, _ = inputs_and_labels(model.eval())
        sampling = {"do_sample": True, "top_k": 20, "top_p": 0.9, "repetition_penalty": 1.2}
        results["sampling"] = [model.generate(**inputs, **sampling, max_new_tokens=3)]
        results["beams"] = [model.generate(**inputs, num_beams=2, max_new_tokens=3)]
    return {use: digest(*tensors) for use, tensors in results.items()}


@pytest.mark.parametrize("name", NAMES)
def test_the_loss_and_gradients_are_pytorchs_within_rounding(name):
    with strict():
        model = build(name, torch.float32, "cpu").eval()
        ours = loss_and_gradients(model)
    for found, wanted in zip(ours, loss_and_gradients(model), strict=True):
        assert (found.double() - wanted).norm() <= 1e-4 * wanted.double().norm()


@pytest.mark.parametrize("name", NAMES)
def test_training_and_generating_repeat(name):
    first, second = (digests_of_all_uses(name, torch.bfloat16, "cpu") for _ in range(2))
    assert first == second


@needs_gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", NAMES)
def test_a_gpu_gives_the_cpus_digests(name, dtype):
    assert digests_of_all_uses(name, dtype, "cuda") == digests_of_all_uses(name, dtype, "cpu")
