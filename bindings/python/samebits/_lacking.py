"""The error for an attribute that would be an op which samebits lacks."""

from . import _core


def no_attribute(owner: str, name: str) -> AttributeError:
    """Says what the library says of that name.

    The error has a `name` and no `obj`, so that Python does not add a guess of its own, such as
    mean for median.
    """
    message = f"{owner} has no attribute {name!r}"
    try:
        _core.describe(name)
    except ValueError as error:
        message += f" ({error})"
    return AttributeError(message, name=name)
