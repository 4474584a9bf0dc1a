"""A matrix product whose inner axis is cut into parts, with the bits of the single call.

1. `approximate` gives a *record* of each result from one part: a number and a bound on its error.
2. `decide` adds all the parts' records, and rounds. It marks the few results that they leave open.
3. For those, `Lines.states` gives a part's exact states, which merge and finish as any do.

Exactly one part is given the bias. The arrays are all NumPy's or all PyTorch's, and their work
stays on their device. Nothing here knows where the other parts are.
"""

from ._arrays import cheapest_operands
from ._exact import Lines
from ._rounding import approximate, decide, mark_undecided, record_bytes, undecided_positions
from ._totals import add_totals, decide_totals, total_of

__all__ = [
    "Lines",
    "add_totals",
    "approximate",
    "cheapest_operands",
    "decide",
    "decide_totals",
    "mark_undecided",
    "record_bytes",
    "total_of",
    "undecided_positions",
]
