"""On PYTHONPATH, this gives NumPy a fault that the audit finds on any processor."""

from typing import Any

import numpy as np

_sound_nanmax = np.nanmax


def _keeps_a_last_nan(x: Any, axis: Any = None, **options: Any) -> Any:
    result = _sound_nanmax(x, axis, **options)
    return np.where(np.isnan(x.flat[-1]), x.flat[-1], result) if x.size else result


vars(np)["nanmax"] = _keeps_a_last_nan
