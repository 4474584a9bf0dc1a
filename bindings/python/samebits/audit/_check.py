"""An audit of one callable, for its author's tests."""

from collections.abc import Callable, Collection
from typing import Any

from .. import _dtypes
from .._table import describe
from ._model import FINDING_KINDS, INVARIANTS, Cell, FindingKind, Invariant


def check(
    kernel: Callable[..., Any],
    op: str | Callable[..., Any],
    like: Any,
    *,
    allow: Collection[FindingKind] = (),
    same_bits: Collection[Invariant] = (),
) -> Cell:
    """Raises AssertionError where a kernel departs from an op's row, and else returns what it does.

    Parameters
    ----------
    kernel
        Called with the op's inputs, and then any axis: kernel(x, axis) for sum and softmax,
        kernel(x1, x2, axis) for vecdot, kernel(x1, x2) for matmul, kernel(x) for exp. It is not
        held to a layout, such as axis 0 or a strided view, on which it raises for ordinary numbers.
        For layer_norm and rms_norm it has no weight or bias, and an eps of 1e-5.
    op
        An op's name or function.
    like
        A NumPy, PyTorch, CuPy or JAX array. The inputs have its kind, element type and device.
    allow
        The kinds of finding to let pass: "fault", "other rule" or "rounding".
    same_bits
        What must not change a slice's bits, whatever `allow` holds: "batch", "layout" or both.
    """
    # These need NumPy, which the command's parent process can do without.
    from ._engine import audit
    from ._kinds import kind_of
    from ._runtimes import wrap

    __tracebackhide__ = True
    if not callable(kernel):
        raise TypeError(f"check(): kernel is a {type(kernel).__name__}; wanted a callable")
    if isinstance(allow, str) or not set(allow) <= set(FINDING_KINDS):
        raise ValueError(f"check(): allow is {allow!r}; wanted a list drawn from {FINDING_KINDS}")
    if isinstance(same_bits, str) or not set(same_bits) <= set(INVARIANTS):
        raise ValueError(
            f"check(): same_bits is {same_bits!r}; wanted a list drawn from {INVARIANTS}"
        )
    row = describe(op)
    if not kind_of(row):
        raise ValueError(f"check(): the audit does not know ops of the kind {row['kind']}")
    target = wrap(kernel, like)
    dtype = _dtypes.name_of(like.dtype)
    if dtype not in row["dtypes"]:
        raise TypeError(f"check(): like has type {dtype}; {row['name']} takes {row['dtypes']}")
    cell = audit(target, row["name"], dtype, same_bits)
    subject = f"{target.name}, as {row['name']} of {dtype},"
    if cell["status"] == "unsupported":
        raise AssertionError(f"{subject} fails on ordinary numbers: {cell['detail']}")
    findings = [
        each for each in cell["findings"] if each["kind"] not in allow or each["trait"] in same_bits
    ]
    if findings:
        parts = [f"{each['kind']}: {each['summary']}\n{each['input']}" for each in findings]
        parts.append(f"To reproduce the first:\n{findings[0]['reproducer']}")
        raise AssertionError("\n\n".join([f"{subject} departs from the row.", *parts]))
    return cell
