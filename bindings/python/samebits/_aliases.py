"""Other names for arguments. The library knows only the first, so its refusals are reworded."""

import contextlib
from collections.abc import Collection, Iterator, Mapping

ALIASES = {"correction": "ddof", "min": "a_min", "max": "a_max"}


def reword(
    error: BaseException, keywords: Collection[str], aliases: Mapping[str, str] = ALIASES
) -> None:
    """Makes a refusal name each argument by the keyword that the caller used, too."""
    if type(error) not in (TypeError, ValueError) or len(error.args) != 1:
        return
    for name, alias in aliases.items():
        if alias in keywords and name not in keywords and f": {name} " in str(error):
            error.args = (f"{error} ({name} was passed as {alias})",)


@contextlib.contextmanager
def rewording(keywords: Collection[str]) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        reword(error, keywords)
        raise
