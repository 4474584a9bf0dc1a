"""The examples of docs/concepts.md."""

import doctest
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "concepts.md"


def test_the_concepts():
    text = PAGE.read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, PAGE.name, str(PAGE), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted and not failed
