"""Run with a release's package, this writes the states.pickle of that release's folder here."""

import itertools
import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import samebits

DTYPES = ("float16", "float32", "float64", "int8", "uint64", "bool")


def halves(dtype: str) -> list[Any]:
    """Two pieces of three rows. They must never change, since states of the first are stored."""
    whole = (np.arange(48).reshape(3, 16) * 7919 % 251 - 125).astype(dtype)
    if whole.dtype.kind == "f":
        whole /= 7
        whole[1, 2], whole[2, 3] = np.nan, -np.inf
    return np.hsplit(whole, 2)


def result_bytes(result: Any) -> bytes:
    return np.asarray(result).tobytes()


def records() -> list[tuple[str, str, bytes, bytes, bytes]]:
    """Op, type, the state as a pickle and as bytes, and what `finish` gave."""
    found, protocols = [], itertools.cycle(range(2, 6))
    for op, dtype in itertools.product(samebits.ops(), DTYPES):
        try:
            state = samebits.partial(op, halves(dtype)[0], 1)
        except (TypeError, ValueError):  # The op does not take this type, or has no state.
            continue
        pickled = pickle.dumps(state, next(protocols))
        found.append((op, dtype, pickled, state.to_bytes(), result_bytes(samebits.finish(state))))
    return found


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pickle.dumps(records(), 4))
