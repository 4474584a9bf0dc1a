"""What the tests of kernels with a known flaw share."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
import samebits
from samebits.audit import check
from samebits.audit._model import FINDING_KINDS

LIKE = np.zeros(1, np.float32)
Findings = dict[str, SimpleNamespace]


def ours(op: str) -> Any:
    if samebits.describe(op)["kind"] == "binary_reduction":
        return lambda x1, x2, axis: getattr(samebits, op)(x1, x2, axis=axis)
    return getattr(samebits, op)


def findings_of(kernel: Callable[..., Any], op: str, like: Any = LIKE) -> Findings:
    """By trait. Each is in check's message, and its reproducer fails on this kernel alone."""

    def local(*arguments: Any) -> Any:
        """A reproducer would import a module's own function, whichever kernel it is given."""
        return kernel(*arguments)

    with pytest.raises(AssertionError) as raised:
        check(local, op=op, like=like)
    findings = check(local, op=op, like=like, allow=FINDING_KINDS)["findings"]
    for each in findings:
        assert f"{each['kind']}: {each['summary']}" in str(raised.value)
        with pytest.raises(AssertionError), np.errstate(all="ignore"):
            exec(each["reproducer"], {"kernel": kernel})
        exec(each["reproducer"], {"kernel": ours(op)})
    return {each["trait"]: SimpleNamespace(**each) for each in findings}


def kinds_by_trait(found: Findings) -> dict[str, str]:
    return {trait: each.kind for trait, each in found.items()}


def sum_in_parts(parts_for: Callable[[int, int, int], int]) -> Callable[..., Any]:
    """Adds in float32, from left to right within each part, and then the parts."""

    def kernel(x: Any, axis: int) -> Any:
        rows = np.insert(np.moveaxis(x, axis, -1).astype(np.float32), 0, 0, -1)
        count = min(parts_for(rows[..., 0].size, rows.shape[-1], axis), rows.shape[-1])
        parts = np.array_split(rows, count, -1)
        total: Any = sum(part.cumsum(-1)[..., -1] for part in parts)
        return total.astype(x.dtype)

    return kernel
