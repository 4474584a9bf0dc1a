"""What becomes of the nodes that a strict rewriting cannot vouch for."""

import warnings
from collections.abc import Sequence

_MOST_NAMED_IN_AN_ERROR = 20


class Refusal(Exception):
    """Raised by the rule for one node, with the reason why that node must stay as it is."""


def check_arguments(caller: str, strict: bool, unknown: str) -> None:
    if unknown not in ("raise", "warn"):
        raise ValueError(f'{caller}: unknown is {unknown!r}; wanted "raise" or "warn"')
    if unknown == "warn" and not strict:
        raise ValueError(f'{caller}: unknown="warn" was given without strict=True; wanted both')


def report(caller: str, unknown: str, nodes: Sequence[str], error: type[Exception]) -> None:
    """Raises or warns, for the line that called `caller`. Each of `nodes` is "which one: why"."""
    if not nodes:
        return
    count = f"{len(nodes)} nodes" if len(nodes) > 1 else "1 node"
    lines = [f"{caller}: {count} could give other bits on another machine:", *nodes]
    if unknown == "warn":
        warnings.warn("\n  ".join(lines), RuntimeWarning, stacklevel=3)
        return
    if len(nodes) > _MOST_NAMED_IN_AN_ERROR:
        lines[1 + _MOST_NAMED_IN_AN_ERROR :] = ["..."]
    raise error("\n  ".join(lines) + '\nunknown="warn" would list them, and go on')
