"""The examples of docs/hosts.md, a section at a time."""

import doctest
import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "hosts.md"
SECTIONS = {
    section.splitlines()[0]: section
    for section in re.split(r"^## ", PAGE.read_text(), flags=re.MULTILINE)
    if ">>>" in section
}


@pytest.mark.parametrize("title", SECTIONS)
def test_examples(title):
    text = SECTIONS[title].replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, title, str(PAGE), 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed
