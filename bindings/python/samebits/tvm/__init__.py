"""samebits for TVM Relax: a module's reductions, or all of it.

Importing this module registers each op with TVM as the global function `samebits.<op>`. A program
from `legalize` calls those, so the process that runs it must import this module too. That needs
only TVM's runtime.
"""

from . import _functions
from ._legalize import StrictError, legalize

__all__ = ["StrictError", "legalize"]

_functions.register()
