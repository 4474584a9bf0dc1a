"""Ops and kernels from other people's shared libraries."""

import os

from . import _core, _functions


def load_plugin(path: str | bytes | os.PathLike[str] | os.PathLike[bytes]) -> None:
    """Adds the ops and kernels of a shared library. Each op becomes a function of this package.

    An op may take the name of a built-in op that is newer than the first release, such as exp. One
    that is named like a Python keyword or like one of this package's first names, such as merge,
    gets a trailing underscore.

    Loading the same library again does nothing. One that is refused raises an error that gives the
    cause, and adds nothing: OSError for a file that is not there, and mostly ValueError.
    """
    # The system's loader remembers names, and a relative one may mean another file by now.
    _core.load_plugin(os.fsencode(os.path.realpath(path, strict=True)))
    _functions.define_all()
