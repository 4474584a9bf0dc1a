"""Makes the input of a finding smaller while it still shows the finding."""

from collections.abc import Callable

import numpy as np

from ._probes import EVERY_POSITION_UP_TO, PERIOD, Matrix
from ._subject import Case, Subject

_MOST_TRIES = 200
# The lengths to try first, and the only ones where each costs a compilation.
_PREFIXES = (4, 16, 64, 256)


def fewer_slices(subject: Subject, case: Case) -> Case:
    """The same result from the fewest copies of the case's slice, and no other."""
    count, least = len(case.x), subject.target.least_extent
    stepwise = 0 if subject.target.compiles_each_shape else EVERY_POSITION_UP_TO
    counts = [rows for rows in range(least, count) if rows <= stepwise or rows.bit_count() == 1]
    for rows in (*counts, count):
        x = case.values[None].repeat(rows, 0)
        for index, got in enumerate(subject.run(x, case.layout)):
            if repr(got) == repr(case.got):
                return Case(x, index, case.layout, got)
        if case.layout == "constants":
            break
    return case


def simpler_values(subject: Subject, cases: list[Case], shows: Callable[..., bool]) -> list[Case]:
    """For cases of one slice: drops elements, then rounds the rest, while shows(*cases) holds."""
    cases = [fewer_slices(subject, case) for case in cases]
    if any(case.layout == "constants" for case in cases):
        return cases
    tries = 0

    def accept(values: Matrix) -> bool:
        nonlocal cases, tries
        tries += 1
        if tries > _MOST_TRIES:
            return False
        trial = [
            subject.case(values[None].repeat(len(case.x), 0), case.index, case.layout)
            for case in cases
        ]
        if is_shown := shows(*trial):
            cases = trial
        return is_shown

    for length in _PREFIXES if subject.reduces else ():
        if length >= len(cases[0].values) or accept(cases[0].values[:length]):
            break
    can_shorten = subject.reduces and not subject.target.compiles_each_shape
    if len(cases[0].values) > 2 * PERIOD:
        # Only the end is cut, which keeps the slice periodic.
        low = 2 * PERIOD
        while can_shorten and low + 1 < len(values := cases[0].values):
            if not accept(values[: (middle := (low + len(values)) // 2)]):
                low = middle
        return [fewer_slices(subject, case) for case in cases]
    step = len(cases[0].values) // 2 if can_shorten else 0
    while step:
        start = 0
        while start < len(values := cases[0].values):
            rest = np.delete(values, slice(start, start + step), 0)
            if len(rest) < subject.kind.least_length or not accept(rest):
                start += step
        step //= 2
    for place in np.ndindex(cases[0].values.shape):
        for digits in (0, 1, 2):
            values = cases[0].values.copy()
            values[place] = round(values[place].item(), digits)
            if values[place] == cases[0].values[place] or accept(values):
                break
    return [fewer_slices(subject, case) for case in cases]
