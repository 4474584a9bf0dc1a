"""An op's parameters, docstring and function, made from its row."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _core, _dtypes, _general, _operands
from ._aliases import ALIASES, reword
from ._table import Row, chooses_dtype, default_of

_OPTION_ANNOTATIONS = {
    "axes": "SupportsIndex | Sequence[SupportsIndex] | None",
    "flag": "bool",
    "number": "SupportsFloat | str | None",
}
_RULES = {
    "nan": "NaN in a slice",
    "all_nan": "Only NaN",
    "empty": "Empty slice",
    "signed_zeros": "Signed zeros",
    "ties": "Ties",
    "accuracy": "Accuracy",
    "numpy": "In NumPy",
    "pytorch": "In PyTorch",
}


class Parameter(NamedTuple):
    name: str
    slot: int
    summary: str
    default: str = "None"  # Empty for a required one.
    annotation: str = "Any"


def _input(row: Row, slot: int) -> Parameter:
    name = row["inputs"][slot]
    if name in _general.BOUNDS:
        return Parameter(name, slot, "An array, a number, or None for no bound.")
    summary = "An array or a number." if row["kind"] == "elementwise" else "An array."
    return Parameter(name, slot, summary, "")


def parameters(row: Row) -> list[Parameter]:
    found = [_input(row, slot) for slot in range(len(row["inputs"]))]
    for slot, option in enumerate(row["options"], len(found)):
        name, default = option["name"], "False" if option["kind"] == "flag" else "None"
        if option["default_value"]:
            default = repr(default_of(option))
        annotation = _OPTION_ANNOTATIONS.get(option["kind"], "Any")
        found.append(Parameter(name, slot, option["summary"], default, annotation))
    found += [
        each._replace(name=ALIASES[each.name], summary=f"Another name for {each.name}.")
        for each in found
        if each.name in ALIASES
    ]
    dtype_slot = len(row["inputs"]) + len(row["options"])
    if chooses_dtype(row):
        found.append(Parameter("dtype", dtype_slot, "The result's type. It is rounded only once."))
    out = "An array" if row["output_count"] == 1 else f"A tuple of {row['output_count']} arrays"
    return [*found, Parameter("out", dtype_slot + 1, f"{out} to write the result to.")]


def _positional_count(row: Row) -> int:
    """As in NumPy, the axis may follow the inputs without its keyword."""
    return len(row["inputs"]) + (bool(row["options"]) and row["options"][0]["kind"] == "axes")


def signature(row: Row, *, annotated: bool) -> str:
    words = []
    for parameter in parameters(row):
        word = f"{parameter.name}: {parameter.annotation}" if annotated else parameter.name
        words.append(f"{word}={parameter.default}" if parameter.default else word)
    words.insert(_positional_count(row), "*")
    return f"{row['name']}({', '.join(words)})"


def docstring(row: Row) -> str:
    lines = [row["summary"], "", "Parameters", "----------"]
    for parameter in parameters(row):
        lines += [parameter.name, f"    {parameter.summary}"]
    lines += ["", "Notes", "-----"]
    facts: dict[str, Any] = dict(row)
    lines += [f"{label}: {facts[key]}" for key, label in _RULES.items() if facts[key]]
    return "\n".join(lines)


def make_function(name: str) -> Callable[..., Any]:
    row = _core.describe(name)
    array_slots = [each.slot for each in parameters(row) if each.name in (*row["inputs"], "where")]
    return _core.make_function(
        name,
        name,
        f"{signature(row, annotated=False)}\n--\n\n{docstring(row)}",
        {parameter.name: parameter.slot for parameter in parameters(row)},
        (*[None] * len(row["inputs"]), *map(default_of, row["options"])),
        sum(not parameter.default for parameter in parameters(row)),
        _positional_count(row),
        _dtypes.name_of,
        functools.partial(_operands.call, row, array_slots),
        reword,
    )
