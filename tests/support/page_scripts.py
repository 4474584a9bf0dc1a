"""Runs a page whose Python blocks are one script, each followed by a text block if it prints."""

import contextlib
import doctest
import io
import re
import traceback
from pathlib import Path
from typing import Any

BLOCK = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)


def check_script(page: Path) -> None:
    """An exception prints the last line of its traceback. In the text, ... stands for anything."""
    blocks = BLOCK.findall(page.read_text())
    assert blocks
    names: dict[str, Any] = {}
    for code, shown in blocks:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            try:
                exec(compile(code, page.name, "exec"), names)
            except Exception as error:
                print(*traceback.format_exception_only(error), sep="", end="")
        printed = output.getvalue()
        is_shown = doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)
        assert is_shown, f"{code}\nprinted:\n{printed}\nbut the page shows:\n{shown}"
