"""The README's model and docs/start-pytorch.md, on the CPU and on a GPU if there is one."""

import re
import sys
from pathlib import Path

import pytest
import torch

sys.path.append(str(Path(__file__).parents[3] / "support"))
from page_scripts import check_script

ROOT = Path(__file__).parents[4]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


def readme_model():
    """The code, and the lines that the README says it prints."""
    pattern = r"```python\n(.*?)```\n\n```text\n(.*?)```"
    code, shown = re.search(pattern, (ROOT / "README.md").read_text(), re.DOTALL).groups()
    return code, shown.splitlines()


def test_the_readme_shows_the_cpus_digest_for_both_devices(capsys):
    code, shown = readme_model()
    exec(code.replace('["cpu", "cuda"]', '["cpu"]'), {})
    (printed,) = capsys.readouterr().out.splitlines()
    assert shown == [printed, printed.replace("cpu", "cuda")]


@needs_gpu
def test_the_readmes_model_on_both_devices(capsys):
    code, shown = readme_model()
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == shown


@pytest.mark.filterwarnings("ignore:aten.(i0|exp)")
def test_the_start():
    """The page itself chooses a GPU if there is one."""
    check_script(ROOT / "docs" / "start-pytorch.md")
