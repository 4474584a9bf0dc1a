"""A refusal names the argument that the caller passed."""

import numpy as np
import pytest
import samebits
import torch

X, SMALL = np.ones(3, "f4"), np.empty((), "i1")

REFUSALS = [
    ("^sum: dtype is int8", lambda: samebits.sum(X, dtype="i1")),
    ("^sum: dtype is int8", lambda: samebits.sum([1.0], dtype="i1")),
    ("^sum: dtype is int8", lambda: samebits.sum(torch.ones(3), dtype=torch.int8)),
    ("^sum: dtype is int8", lambda: samebits.sum(X, dtype="i1", out=SMALL)),
    ("^sum: dtype is int8", lambda: samebits.partial("sum", X, dtype="i1")),
    ("^sum: out has type int8", lambda: samebits.sum(X, out=SMALL)),
    ("^sum: out has type int8", lambda: samebits.sum([1.0], out=SMALL)),
    ("^sum: out has type int8", lambda: samebits.sum(torch.ones(3), out=torch.tensor(SMALL))),
    ("^sum: output_type is int8", lambda: samebits.fold("sum", 1, output_type="int8")),
    ("passed as ddof", lambda: samebits.var(X, ddof=-1)),
    ("passed as ddof", lambda: samebits.var([1.0], ddof=1j)),
    ("passed as ddof", lambda: samebits.fold("var", 1, ddof=-1)),
    ("passed as ddof", lambda: samebits.finish(samebits.partial("var", X), ddof=-1)),
    (r"\(min was passed as a_min\)$", lambda: samebits.clip(X, a_min=np.ones(3), a_max=2)),
    (r"\(max was passed as a_max\)$", lambda: samebits.clip(X, 0, a_max="high")),
    ("0 or more$", lambda: samebits.var(X, correction=-1)),
    ("wanted -1 to 0$", lambda: samebits.var(X, axis=1, ddof=1)),
]


@pytest.mark.parametrize(("words", "call"), REFUSALS)
def test_refusals(words, call):
    with pytest.raises((TypeError, ValueError), match=words):
        call()
