"""An op on constants."""

from collections.abc import Callable
from typing import Any, SupportsFloat

from . import _aliases, _core, _dtypes, _formats, _general
from ._table import Row, option_values, row_for


def _option_values(row: Row, given: dict[str, Any]) -> list[Any]:
    """In the row's order."""
    names = [option["name"] for option in row["options"]]
    for name, alias in _aliases.ALIASES.items():
        if name in names and alias in given:
            if name in given:
                raise TypeError(f"fold() got both {name} and its other name, {alias}")
            given[name] = given.pop(alias)
    if unknown := given.keys() - names:
        raise TypeError(f"fold(): {row['name']} has no option {min(unknown)!r}")
    return option_values(row, given)


def fold(
    op: str | Callable[..., Any],
    /,
    *values: SupportsFloat | str,
    dtype: Any = "float64",
    output_type: Any = None,
    **options: Any,
) -> Any:
    """Evaluates an op on constants, with the kernels' own code.

    Parameters
    ----------
    op
        An op's name or function.
    values
        One for each input of an op on single elements, or the elements of a reduction's one
        slice: with two inputs, or for matmul, those of x1 and then as many of x2. They are numbers,
        or text such as "NaN", "-inf" or "0x1p-149". Each is rounded once to dtype.
    dtype
        The type of the values.
    output_type
        The type of the result, where the op offers a choice.
    options
        The op's own, such as initial or correction.

    Returns
    -------
    The exact value of the result as a bool, int or float, or a tuple for several outputs.
    """
    row = row_for(op)
    name = row["name"]
    numbers = [_general.plain(f"{name}: value {i}", value) for i, value in enumerate(values, 1)]
    keywords, input_type = list(options), _dtypes.asked_name(f"{name}: dtype", dtype)
    try:
        exported = _general.export_options(row, _option_values(row, options), None)
        result_dtype, bits = _core.fold(
            row["key"],
            input_type,
            tuple(numbers),
            (*[None] * len(row["inputs"]), *exported),
            None
            if output_type is None
            else _dtypes.asked_name(f"{name}: output_type", output_type),
        )
    except (TypeError, ValueError) as error:
        _aliases.reword(error, keywords)
        if output_type is not None:  # The library's `dtype` is the result's, and ours the values'.
            error.args = (str(error).replace(f"{name}: dtype is ", f"{name}: output_type is "),)
        raise
    results = tuple(_formats.decode(result_dtype, each) for each in bits[: row["output_count"]])
    return results[0] if len(results) == 1 else results
