"""The examples of the pages on PyTorch, JAX and code for compilers."""

import doctest
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", ["pytorch.md", "jax.md", "compilers.md"])
def test_examples(name):
    text = (DOCS / name).read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, name, str(DOCS / name), 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed
