"""Puts the models of tests/bindings/torch/strict and onnx in huggingface.co's local cache."""

from huggingface_hub import snapshot_download

REPOSITORIES = (
    "HuggingFaceTB/SmolLM2-135M",
    "distilbert/distilgpt2",
    "sentence-transformers/all-MiniLM-L6-v2",
    "microsoft/resnet-18",
    "google/vit-base-patch16-224",
)

if __name__ == "__main__":
    for repository in REPOSITORIES:
        snapshot_download(
            repository, allow_patterns=["*config.json", "model.safetensors", "tokenizer.json"]
        )
    snapshot_download(
        "Xenova/all-MiniLM-L6-v2", allow_patterns=["onnx/model.onnx", "tokenizer.json"]
    )
