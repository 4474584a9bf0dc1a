"""What the tests of rewrite(strict=True) share. They import it after importorskip."""

from typing import Any

import numpy as np
import onnx
import onnxruntime as ort  # type: ignore[import-untyped]
import pytest
import samebits.onnx

LEVELS = list(ort.GraphOptimizationLevel.__members__.values())
ALL, NONE = ort.GraphOptimizationLevel.ORT_ENABLE_ALL, ort.GraphOptimizationLevel.ORT_DISABLE_ALL


def session(model: onnx.ModelProto, level: Any = ALL, threads: int = 1, **settings: Any) -> Any:
    options = ort.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, threads
    options.graph_optimization_level = level
    for name, value in settings.items():
        setattr(options, name, value)
    try:
        options.register_custom_ops_library(samebits.onnx.library_path())
    except FileNotFoundError as error:
        pytest.skip(str(error))
    return ort.InferenceSession(model.SerializeToString(), options)


def parse(text: str, opset: int = 21) -> onnx.ModelProto:
    domains = f'"" : {opset}, "local" : 1, "com.microsoft" : 1, "samebits" : 1'
    domains += ', "com.microsoft.nchwc" : 1'
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{domains}]>{text}")


def model_of(body: str, feed: dict[str, Any], opset: int = 21) -> onnx.ModelProto:
    """The nodes of `body`, whose results are those of the last. Every extent is symbolic."""
    model = parse(f"g () => () {{ {body} }}", opset)
    for name, x in feed.items():
        dtype = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, [None] * x.ndim))
    results = filter(None, model.graph.node[-1].output)
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, results))
    return model


def strict(model: onnx.ModelProto) -> onnx.ModelProto:
    return samebits.onnx.rewrite(model, strict=True)


def assert_same_bits(got: Any, wanted: Any) -> None:
    """All NaNs count as one value."""
    np.testing.assert_array_equal(got, wanted, strict=True)
    if got.dtype.kind == "f":
        np.testing.assert_array_equal(*(np.signbit(x) & ~np.isnan(x) for x in (got, wanted)))
