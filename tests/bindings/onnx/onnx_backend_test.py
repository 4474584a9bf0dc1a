"""ONNX's own node tests pass after rewrite(strict=True), wherever the plain runtime passes them."""

import importlib
import pkgutil
import re
import warnings

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

from onnx.reference import ReferenceEvaluator  # noqa: E402
from onnx_sessions import session, strict  # noqa: E402
from samebits.onnx import StrictError  # noqa: E402

# These make their cases slowly, and are for types that are always refused.
LEFT_OUT = ("lppool", "image_decoder")
REFUSED_TYPES = """
    Acosh Asinh Atanh Col2Im DeformConv Det GridSample GRU LSTM RNN Hardmax LRN MaxUnpool
    MelWeightMatrix NonMaxSuppression StringNormalizer TfIdfVectorizer
    ConvInteger MatMulInteger QLinearConv QLinearMatMul DynamicQuantizeLinear QuantizeLinear"""
# The forms of other types that are refused: the names of their cases, and the reason.
REFUSED_FORMS = {
    "(logsoftmax|sce)_tied_maxima.*": "of float64",
    "reduce_log_sum_exp_.*_expanded": "no (exp|log) of float64",
    "attention_local_window_gqa_rank4_mask.*|flexattention_double.*": "no softmax of float64",
    "training_dropout_zero_ratio.*": "may draw random numbers",
    "cumprod_.*|unique_.*": "of floats",
    "resize_.*": "nearest|tf_crop_and_resize|half_pixel_symmetric",
}
# These spell an op out in float16 nodes, and expect more accuracy than those can give if each
# rounds its result. They are held to ONNX's reference evaluator, whose nodes round too.
ROUNDED_AT_EACH_NODE = "logsoftmax_small_log_probability_float16_axis_.*_expanded.*"
# This one is of float16 nodes too, and its tolerance is one last place or less. Two of its 192
# results are two places from the expected ones. The case with the Attention node itself passes.
TWO_PLACES_APART = "attention_4d_causal_fp16_expanded"


def node_tests():
    """Importing one of ONNX's generators adds its cases to a list."""
    package = importlib.import_module("onnx.backend.test.case.node")
    with warnings.catch_warnings(action="ignore"):
        for module in pkgutil.iter_modules(package.__path__):
            if module.name not in LEFT_OUT:
                importlib.import_module(f"{package.__name__}.{module.name}")
    return package._NodeTestCases


def as_array(x):
    if isinstance(x, onnx.TensorProto):
        return onnx.numpy_helper.to_array(x)
    return np.asarray(x) if isinstance(x, np.generic) else x


def failure_of(model, case, reference=None, rtol=None):
    try:
        runner = session(model)
        for inputs, outputs in case.data_sets:
            feed = {v.name: as_array(x) for v, x in zip(model.graph.input, inputs, strict=True)}
            all_wanted = reference.run(None, feed) if reference else map(as_array, outputs)
            for got, wanted in zip(runner.run(None, feed), all_wanted, strict=True):
                if isinstance(wanted, np.ndarray) and wanted.dtype.kind == "f":
                    np.testing.assert_allclose(
                        got, wanted, rtol or case.rtol, case.atol, strict=True
                    )
                else:
                    np.testing.assert_equal(got, wanted)
    except Exception as error:
        return error
    return None


def is_listed(name, refusal):
    reasons = [why for names, why in REFUSED_FORMS.items() if re.fullmatch(names, name)]
    reasons += [f"the {kind} node" for kind in REFUSED_TYPES.split()]
    lines = str(refusal).splitlines()[1:-1]
    return all(re.search("|".join(reasons), line) for line in lines)


def test_node_tests():
    passed, failures = 0, {}
    for case in node_tests():
        name = case.name.removeprefix("test_")
        try:
            model = strict(case.model)
        except StrictError as refusal:
            failure = None if is_listed(name, refusal) else refusal
        else:
            if model == case.model:
                continue
            is_rounded = re.fullmatch(ROUNDED_AT_EACH_NODE, name)
            reference = ReferenceEvaluator(case.model) if is_rounded else None
            failure = failure_of(model, case, reference, 2**-9 * (name == TWO_PLACES_APART))
            passed += not failure
        if failure and not failure_of(case.model, case):
            failures[name] = " ".join(str(failure).split())[:300]
    assert not failures, "\n".join(map(str, failures.items()))
    assert passed > 1000
