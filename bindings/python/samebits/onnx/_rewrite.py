"""The package's two functions."""

import warnings
from pathlib import Path
from typing import Literal

import onnx

from .._graphs import check_arguments, report
from ._models import DOMAIN, all_nodes, import_domain
from ._reductions import move_reductions
from ._strict import move_all


class StrictError(RuntimeError):
    """Some nodes of a model might not give the same bits on every machine."""

    __module__ = "samebits.onnx"  # as a traceback shows it


def library_path() -> str:
    """The custom ops' library, for SessionOptions.register_custom_ops_library."""
    path = Path(__file__).resolve().parents[1] / "libsamebits_onnxruntime.so"
    if not path.exists():
        raise FileNotFoundError(
            "samebits was built without its ONNX Runtime adapter, for want of onnxruntime_c_api.h. "
            "Install conda-forge's onnxruntime-cpp into PREFIX, then run `pip install . -C "
            "cmake.define.ONNXRUNTIME_INCLUDE_DIR=PREFIX/include/onnxruntime/core/session`."
        )
    return str(path)


def _count_ours(model: onnx.ModelProto) -> int:
    return sum(node.domain == DOMAIN for node in all_nodes(model.graph.node))


def rewrite(
    model: onnx.ModelProto, *, strict: bool = False, unknown: Literal["raise", "warn"] = "raise"
) -> onnx.ModelProto:
    """A copy of the model whose Reduce, ArgMax, ArgMin, Max and Min nodes call samebits.

    Subgraphs are rewritten too, and the model's functions are inlined if one holds such a node.
    ReduceLogSum is left alone, as are ReduceMean, ReduceL2 and ReduceLogSumExp of integers.

    With `strict`, the whole copy gives the same bits on every machine, by the steps of
    samebits.torch.strict(). Nodes for which that cannot be promised raise StrictError, or with
    unknown="warn" are listed in a warning and left as they are.
    """
    if not isinstance(model, onnx.ModelProto):
        raise TypeError(
            f"rewrite: model is a {type(model).__name__}; wanted a ModelProto, as from onnx.load"
        )
    check_arguments("rewrite", strict, unknown)
    result = onnx.ModelProto()
    result.CopyFrom(model)
    if strict:
        result, refused = move_all(result)
        report("rewrite", unknown, refused, StrictError)
    else:
        result = move_reductions(result)
        if _count_ours(result) == _count_ours(model):
            warnings.warn(
                "rewrite: nothing was changed, since the model has no reduction left to move. "
                "strict=True also moves products, softmaxes, norm layers and functions",
                stacklevel=2,
            )
    if _count_ours(result):
        import_domain(result, DOMAIN, 1)
    return result
