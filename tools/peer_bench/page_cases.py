"""Which cells the performance page shows in its tables, and how its charts group all of them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from cell_files import Row
from everyday_cells import KINDS
from matrix import MAIN_OPS


@dataclass(frozen=True)
class Table:
    parts: tuple[str, ...]
    # Each case's label, and a shell pattern for its part/op/dtype/shape/data.
    cases: dict[str, str]
    # A kind of op has a chart, with a line for each label that this gives.
    chart_line: Callable[[Row], str] | None = None
    # Its table ends with a mean over each of these parts, which has a line in the overview too.
    means: dict[str, str] = field(default_factory=dict)


def reduction_line(row: Row) -> str:
    if row["part"] == "everyday":
        return KINDS[row["kind"]].label
    return row["op"] if row["op"] in MAIN_OPS else "other ops"


def product_line(row: Row) -> str:
    family = re.sub(r"^(cube-\d{4}|prefill)$", "large", row["shape"])
    family = re.sub(r"^decode-\d(-in-out)?$", "1 to 8 rows", family)
    return f"{family}, {row['dtype']}"


def cases(part: str, patterns: dict[str, str]) -> dict[str, str]:
    """The data is normal unless a pattern names it."""
    return {
        label: f"{part}/{pattern}{'/normal' * (pattern.count('/') == 2)}"
        for label, pattern in patterns.items()
    }


REDUCTIONS = cases(
    "peers",
    {
        "`sum` of rows of 4096": "sum/float32/rows",
        "`sum` of rows of 4096, bfloat16": "sum/bfloat16/rows",
        "`sum` of columns, float64": "sum/float64/columns",
        "`sum` of 32 x 2048 in cache, float64": "sum/float64/in-l2",
        "`nanmean` of columns": "nanmean/float32/columns",
        "`var` of each channel of a batch of images": "var/float32/channels",
        "`argmax` of 8 rows of 131,072 logits": "argmax/float32/logits",
        "`logsumexp` of rows of 4096": "logsumexp/float32/rows",
        "`maximum` of two arrays": "maximum/float32/rows",
    },
) | cases(
    "everyday",
    {
        "`sum` of rows of 24, float64": "sum/float64/Nx24-axis-1",
        "`mean` of padded rows, with a mask": "mean/float32/padded-Nx1024-axis-1",
        "`sum` of sine waves, which nearly cancel": "sum/float32/Nx1024-axis-1/sine-of-64",
    },
)
TWO_INPUTS = {
    "`vecdot` of rows of 4096": "vecdot/float32/rows",
    "`vecdot` of rows of 4096, bfloat16": "vecdot/bfloat16/rows",
    "`vecdot` of each row with one vector": "vecdot/float32/matrix-vector",
    "weighted `average` of columns": "average/float32/columns",
    "`covariance` of rows": "covariance/float32/rows",
    "`nancorrelation` of columns": "nancorrelation/float32/columns",
}
PRODUCTS = {
    "large squares": "matmul/float32/cube-????",
    "large squares, a real model's values": "matmul/float32/cube-????/real",
    "large squares, bfloat16": "matmul/bfloat16/cube-????",
    "large squares, float64": "matmul/float64/cube-????",
    "decoding: one row by a 14336 x 4096 weight": "matmul/float32/decode-1",
    "the same in bfloat16": "matmul/bfloat16/decode-1",
    "a small layer: 512 x 768 by 768 x 3072": "matmul/float32/small-layer",
    "attention: 256 of 1024 x 128 by 128 x 1024": "matmul/float32/attention",
    "4096 squares of 32": "matmul/float32/small-batches",
    "squares built to cancel in every result": "matmul/float32/cube-[25][01]*/cancelling",
}
FUNCTIONS = {
    **{f"`{op}`": f"{op}/float32/activations" for op in ("exp", "log", "tanh", "rsqrt", "gelu")},
    "`silu`, bfloat16": "silu/bfloat16/activations",
    "`exp` of a transposed array": "exp/float32/transposed-activations",
}
NORMALISATIONS = {
    "`softmax` of rows of 4096": "softmax/float32/activations",
    "`softmax` of rows of 197": "softmax/float32/rows-of-197",
    "`log_softmax` of rows of 128,256 logits, bfloat16": "log_softmax/bfloat16/rows-of-128256",
    "`layer_norm` of rows of 4096": "layer_norm/float32/activations",
    "`rms_norm` of rows of 4096, bfloat16": "rms_norm/bfloat16/activations",
}
SLICINGS = {
    "running `sum` along rows of 4096": "sum/float32/running-rows",
    "running `sum` of one vector": "sum/float32/running-vector",
    "`mean` of 16 groups": "mean/float32/16-groups",
    "`sum` of a million groups": "sum/float32/million-groups",
    "an embedding's gradient: groups of rows of 4096": "sum/float32/embedding-4096",
    "rolling `mean`, window of 7": "mean/float32/window-7",
    "rolling `max`, window of 1000": "max/float32/window-1000",
    "rolling `std`, window of 1000, float64": "std/float64/window-1000",
    "running `sum` of rows built to cancel": "sum/float32/running-rows/exact-path",
}
STRICT = {
    f"{label}, {dtype}": f"{work}/{dtype}/*"
    for work, label in {
        "prefill": "prefill",
        "decoding": "decoding",
        "graph-decoding": "decoding in a CUDA graph",
        "training": "a training step",
    }.items()
    for dtype in ("float32", "bfloat16")
}
ONNX = {
    "one sentence of 16 tokens": "MiniLM/*/1 x 16",
    "one sentence of 128 tokens": "MiniLM/*/1 x 128",
    "32 sentences of 64 tokens": "MiniLM/*/32 x 64",
}
XARRAY = {
    "mean over time": "mean-time/*/*",
    "`max` over time": "max-time/*/*",
    "monthly climatology": "month/*/*",
    "area-weighted mean": "weighted/*/*",
    "rolling mean of 31 days": "rolling-mean/*/*",
    "`dot` with a series": "dot/*/*",
}
RANKS = {
    "`reduce` of 256 MiB to one sum": "reduce/*/256 MiB in all, one result",
    "`reduce` of 4 x 10,000,000 along axis 0": "reduce/*/sum of 4 x 10,000,000 on each rank",
    "`all_reduce` of 256 MiB, in place": "all_reduce/*/256 MiB, in place",
    "`all_reduce` of 1 MiB, in place": "all_reduce/*/1 MiB, in place",
    "`all_reduce` of 4 KiB, in place": "all_reduce/*/4 KiB, in place",
    "`matmul` of 2048 x 4096 by 4096 x 4096": "matmul/*/*",
    "`Accumulator.add` of 10,000,000 elements": "Accumulator.add/*/*",
}
STATES = {
    "`sum` of rows of 4096": "sum/*/rows",
    "`var` of columns": "var/*/columns",
    "`logsumexp` of everything": "logsumexp/*/all",
    "`sum` of rows of 8": "sum/*/short-rows",
}
FILES = {
    "`sum` of everything": "sum/float32/all",
    "`var` of rows, float64": "var/float64/rows",
    "`var` of columns, float64": "var/float64/columns",
    "`logsumexp` of columns, bfloat16": "logsumexp/bfloat16/columns",
}
SMALL_CALLS = cases(
    "peers",
    {f"`{op}` of rows of 4 x 8": f"{op}/float32/tiny" for op in ("sum", "argmax", "nanmean")},
) | cases(
    "everyday",
    {f"`{op}` of one row of 4096": f"{op}/float32/one-row-of-4096" for op in ("exp", "rms_norm")},
)

# By the name in the page's markers, which is also that of the chart.
TABLES = {
    "reductions": Table(
        ("peers", "everyday"),
        REDUCTIONS,
        reduction_line,
        {"peers": "reductions and elementwise ops", "everyday": "everyday inputs"},
    ),
    **{
        part: Table((part,), cases(part, patterns), line, {part: title})
        for part, title, patterns, line in (
            ("binary-reductions", "reductions of two inputs", TWO_INPUTS, lambda row: row["op"]),
            ("products", "products", PRODUCTS, product_line),
            ("functions", "functions", FUNCTIONS, lambda row: row["op"]),
            ("normalisations", "normalisations", NORMALISATIONS, lambda row: row["shape"]),
            (
                "slicings",
                "groups, running totals and windows",
                SLICINGS,
                lambda row: row["shape"].removeprefix("odd-"),
            ),
        )
    },
    **{
        part: Table((part,), cases(part, patterns))
        for part, patterns in {
            "strict": STRICT,
            "onnx": ONNX,
            "xarray": XARRAY,
            "ranks": RANKS,
            "partial": STATES,
            "files": FILES,
        }.items()
    },
    "small-calls": Table(("peers", "everyday"), SMALL_CALLS),
}
