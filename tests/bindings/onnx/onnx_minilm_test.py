"""all-MiniLM-L6-v2 has one digest. As a script, this prints it for four ways to run the model."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
import samebits

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")
hub = pytest.importorskip("huggingface_hub")
tokenizers = pytest.importorskip("tokenizers")

from onnx_sessions import ALL, LEVELS, session, strict  # noqa: E402

MODEL, TOKENIZER = (
    hub.try_to_load_from_cache("Xenova/all-MiniLM-L6-v2", name)
    for name in ("onnx/model.onnx", "tokenizer.json")
)
SENTENCES = [
    "The night train leaves at ten.",
    "A longer sentence makes the first one need padding.",
]
DIGEST = "da4079bf1a45dace7b7134f1a3a81db7"

pytestmark = pytest.mark.skipif(
    not (MODEL and TOKENIZER), reason="`tools/dev real-data` has not fetched the models"
)


def first_sentence(runner, count):
    """The states of its real tokens, in a batch of the first `count` sentences."""
    tokenizer = tokenizers.Tokenizer.from_file(TOKENIZER)
    tokenizer.enable_padding()
    encodings = tokenizer.encode_batch(SENTENCES[:count])
    tokens, mask = (
        np.array([getattr(x, name) for x in encodings]) for name in ("ids", "attention_mask")
    )
    assert mask.all() == (count == 1)
    feed = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(tokens)}
    return runner.run(None, feed)[0][0, mask[0] == 1]


def digest(runner, count):
    return hashlib.sha256(first_sentence(runner, count)).hexdigest()[:32]


@pytest.fixture(scope="module")
def rewritten():
    return strict(onnx.load(MODEL))


@pytest.mark.parametrize(
    "isa",
    [
        each["name"]
        for each in samebits.devices()
        if each["device"] == "cpu" and each["device_count"]
    ],
)
def test_each_instruction_set_and_thread_count_alone_and_in_a_batch(isa):
    environment = os.environ | {"SAMEBITS_ISA": isa, "SAMEBITS_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, __file__], env=environment, text=True)
    assert printed.split() == [DIGEST] * 4


def test_each_optimisation_level(rewritten):
    assert {digest(session(rewritten, level), 2) for level in LEVELS} == {DIGEST}


def test_the_result_is_near_the_plain_runtimes(rewritten):
    ours, theirs = (first_sentence(session(model), 1) for model in (rewritten, onnx.load(MODEL)))
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)


def test_the_model_that_the_runtime_has_optimised(rewritten, tmp_path):
    session(onnx.load(MODEL), optimized_model_filepath=str(tmp_path / "optimised.onnx"))
    optimised = onnx.load(tmp_path / "optimised.onnx")
    assert any(node.domain == "com.microsoft" for node in optimised.graph.node)
    with pytest.warns(UserWarning, match="nothing was changed"):
        samebits.onnx.rewrite(optimised)
    model = strict(optimised)
    assert {node.domain for node in model.graph.node} == {"", "samebits"}
    runner = session(model)
    assert digest(runner, 1) == digest(runner, 2)
    ours, wanted = first_sentence(runner, 1), first_sentence(session(rewritten), 1)
    np.testing.assert_allclose(ours, wanted, rtol=0, atol=1e-5)


if __name__ == "__main__":
    model = strict(onnx.load(MODEL))
    for threads in 1, 2:
        runner = session(model, ALL, threads)
        print(digest(runner, 1), digest(runner, 2))
