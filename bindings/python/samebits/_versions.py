"""The oldest release of each host that has what its adapter uses."""

import importlib
import re

# By module: the name that pip knows, and the version.
_OLDEST = {
    "dask": ("dask", (2023, 3, 1)),
    "jax": ("jax", (0, 10)),
    "onnx": ("onnx", (1, 15)),
    "torch": ("torch", (2, 9)),
    "tvm": ("apache-tvm", (0, 26)),
    "xarray": ("xarray", (2026, 1)),
}


def require(module: str, at_least: tuple[int, ...] = ()) -> None:
    """Imports the host, and raises ImportError if it is too old.

    `at_least` is for a feature that needs a later release than the rest of its adapter.
    """
    package, oldest = _OLDEST[module]
    oldest = max(oldest, at_least)
    found = str(importlib.import_module(module).__version__)
    release = re.match(r"\d+(\.\d+)+", found)  # A build from source may have none.
    if release and tuple(map(int, release[0].split("."))) < oldest:
        wanted = ".".join(map(str, oldest))
        raise ImportError(
            f"samebits: {package} {found} is too old; wanted {wanted} or later, "
            f"as from `pip install '{package}>={wanted}'`"
        )
