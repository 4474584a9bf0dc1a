"""Times all-MiniLM-L6-v2 after rewrite(strict=True), beside the plain model in ONNX Runtime."""

import argparse
import time
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

from recording import Recording, add_json_option, command_of
from results import Record, beside, program_cell, threads_name
from timing import POOL_PAUSE_SECONDS

GOAL = 3
# Sentences, and tokens in each. Nine rows are the fewest for which a product packs its weights.
BATCHES = ((1, 6), (1, 9), (1, 16), (1, 128), (8, 32), (32, 64))
MOST_ERROR = 1e-4  # between the two sides' results, which are about 1 in size


def make_session(model: Any, threads: int) -> Any:
    import samebits.onnx

    runtime = import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.register_custom_ops_library(samebits.onnx.library_path())
    return runtime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def least_times(sessions: list[Any], feed: dict[str, Any], seconds: float) -> list[float]:
    """The sessions take turns, so that both meet the same load on the machine."""
    least, end = [float("inf")] * len(sessions), time.perf_counter() + seconds
    while True:
        for side, session in enumerate(sessions):
            time.sleep(POOL_PAUSE_SECONDS)
            for _ in range(3):
                start = time.perf_counter()
                session.run(None, feed)
                least[side] = min(least[side], time.perf_counter() - start)
        if time.perf_counter() > end:
            return least


def measure(
    batches: Sequence[Sequence[int]], all_threads: list[int], seconds: float
) -> Iterator[Record]:
    import numpy as np
    import onnx
    import samebits.onnx
    from huggingface_hub import hf_hub_download

    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    models = (model, samebits.onnx.rewrite(model, strict=True))
    for threads in all_threads:
        sessions = [make_session(each, threads) for each in models]
        for count, length in batches:
            tokens = np.random.default_rng(0).integers(1000, 30000, (count, length))
            feed = {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
            feed["token_type_ids"] = np.zeros_like(tokens)
            theirs, ours = (session.run(None, feed)[0] for session in sessions)
            if not abs(ours - theirs).max() < MOST_ERROR:
                raise ValueError(f"the results for {count} x {length} tokens are far apart")
            plain, strict = least_times(sessions, feed, seconds)
            cell = program_cell("onnx", "MiniLM", f"{count} x {length}")
            cell |= {"column": threads_name(threads), "goal": GOAL, "goal_label": "any batch"}
            yield cell | beside("plain", strict, plain)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("peer_bench onnx", description=__doc__)
    add = parser.add_argument
    add("--threads", type=int, nargs="+", default=[1, 2])
    add("--batch", type=int, nargs=2, action="append", metavar=("SENTENCES", "TOKENS"))
    add("--seconds", type=float, default=2, help="to spend on each row")
    add_json_option(parser)
    options = parser.parse_args(arguments)
    versions = {"ONNX Runtime": import_module("onnxruntime").__version__}
    command, threads = command_of("onnx", arguments), max(options.threads)
    recording = Recording(options.json, command, "cpu", threads, versions)
    for cell in measure(options.batch or BATCHES, options.threads, options.seconds):
        recording.keep(cell)
    return recording.finish()
