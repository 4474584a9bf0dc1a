"""What the tests of the pages on ranks share."""

import doctest
import re
from pathlib import Path
from unittest import mock

DOCS = Path(__file__).parents[3] / "docs"
RANK_COUNTS = (8, 512, 16384)  # the columns of a traffic table


class Page:
    def __init__(self, name: str) -> None:
        self.path = DOCS / name
        self.text = self.path.read_text()

    def traffic_row(self, name: str) -> list[int]:
        (line,) = re.findall(rf"^\| {name} \|(.*)\|$", self.text, re.MULTILINE)
        return [int(cell.replace(",", "")) for cell in line.split("|")]

    def check_examples(self) -> None:
        text = self.text.replace("```", "")
        examples = doctest.DocTestParser().get_doctest(text, {}, self.path.name, str(self.path), 0)
        with mock.patch.dict("os.environ", GLOO_SOCKET_IFNAME="lo"):
            failed, attempted = doctest.DocTestRunner().run(examples)
        assert attempted and not failed
