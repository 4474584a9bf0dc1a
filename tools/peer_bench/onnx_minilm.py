"""Times all-MiniLM-L6-v2 after rewrite(strict=True), beside the plain model in ONNX Runtime."""

import argparse
import time
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from states import milliseconds, processor_name, ratio, rewrite, table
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
) -> list[list[str]]:
    import numpy as np
    import onnx
    import samebits.onnx
    from huggingface_hub import hf_hub_download

    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    models, rows = (model, samebits.onnx.rewrite(model, strict=True)), []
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
            times = (
                milliseconds(plain),
                milliseconds(strict),
                ratio(strict, plain, GOAL),
                f"{GOAL}x",
            )
            rows.append([f"{count} x {length}", str(threads), *times])
    return rows


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("peer_bench onnx", description=__doc__)
    add = parser.add_argument
    add("--threads", type=int, nargs="+", default=[1, 2])
    add("--batch", type=int, nargs=2, action="append", metavar=("SENTENCES", "TOKENS"))
    add("--seconds", type=float, default=2, help="to spend on each row")
    add("--page", type=Path, help="rewrite the table in this page")
    options = parser.parse_args(arguments)
    rows = measure(options.batch or BATCHES, options.threads, options.seconds)
    header = ["sentences x tokens", "threads", "plain, ms", "strict, ms", "ratio", "goal"]
    version = import_module("onnxruntime").__version__
    text = f"{processor_name()}, ONNX Runtime {version}:\n\n{table([header, *rows])}"
    print(text)
    if options.page:
        rewrite(options.page, "onnx", text)
    return 0
