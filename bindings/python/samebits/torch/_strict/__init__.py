"""strict(): every ATen call has the same bits on every device, or raises.

register.py says how an op is classed, and dispatch.py how its calls reach us. Each module in
subjects/ classes the ops of one subject.
"""

from .context import Escape, StrictError, strict

__all__ = ["Escape", "StrictError", "strict"]
