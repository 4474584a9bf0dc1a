"""The examples of docs/onnx.md."""

import doctest
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[3] / "docs" / "onnx.md"


def test_examples():
    pytest.importorskip("onnxruntime")
    try:
        pytest.importorskip("samebits.onnx").library_path()
    except FileNotFoundError as error:
        pytest.skip(str(error))
    text = PAGE.read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, PAGE.name, str(PAGE), 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed
