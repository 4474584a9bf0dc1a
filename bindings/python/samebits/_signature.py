"""An op's parameters and docstring, made from its row."""

import keyword
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from ._aliases import ALIASES
from ._table import BOUND_ROLES, InputRule, Option, Row, chooses_dtype, default_of

_OPTION_ANNOTATIONS = {
    "axes": "SupportsIndex | Sequence[SupportsIndex] | None",
    "flag": "bool",
    "number": "SupportsFloat | str | None",
}
_NOTES = {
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
    is_positional: bool = False


def python_names(names: Sequence[str], reserved: Collection[str] = ()) -> list[str]:
    """The names, with underscores after each keyword or reserved one until no other is like it."""

    def usable(name: str) -> str:
        if keyword.iskeyword(name) or name in reserved:
            while name in names:
                name += "_"
        return name

    return list(map(usable, names))


def _input(row: Row, rule: InputRule, name: str, slot: int) -> Parameter:
    if rule["role"] in BOUND_ROLES:
        return Parameter(
            name, slot, "An array, a number, or None for no bound.", is_positional=True
        )
    shares_a_type = rule["type_rule"] == "shared" and len(row["inputs"]) > 1
    summary = "An array or a number." if shares_a_type else "An array."
    return Parameter(name, slot, summary, "", is_positional=True)


def _option(row: Row, option: Option, slot: int) -> Parameter:
    """As in NumPy, the axis may follow the inputs without its keyword.

    After two inputs and their axis, so may a correction. After one, NumPy has dtype in that place.
    """
    name, kind, count = option["name"], option["kind"], len(row["inputs"])
    default = bool(default_of(option)) if kind == "flag" else default_of(option)
    is_positional = kind == "axes" and slot == count
    if name == "correction" and count > 1:
        default, is_positional = 0, True
    annotation = _OPTION_ANNOTATIONS.get(kind, "Any")
    return Parameter(name, slot, option["summary"], repr(default), annotation, is_positional)


def _inputs_and_options(row: Row) -> list[Parameter]:
    inputs = zip(row["input_rules"], python_names(row["inputs"]), strict=True)
    found = [_input(row, rule, name, slot) for slot, (rule, name) in enumerate(inputs)]
    found += [_option(row, option, slot) for slot, option in enumerate(row["options"], len(found))]
    return sorted(found, key=lambda parameter: not parameter.is_positional)


def aliases(row: Row) -> dict[str, str]:
    """The other name of each optional argument that has one. It yields to a real argument."""
    defaults = {each.name: each.default for each in _inputs_and_options(row)}
    return {
        name: alias
        for name, alias in ALIASES.items()
        if defaults.get(name) and alias not in defaults
    }


def parameters(row: Row) -> list[Parameter]:
    found, other_names = _inputs_and_options(row), aliases(row)
    found += [
        each._replace(
            name=other_names[each.name],
            summary=f"Another name for {each.name}.",
            default="None",
            is_positional=False,
        )
        for each in found
        if each.name in other_names
    ]
    dtype_slot = len(row["inputs"]) + len(row["options"])
    if chooses_dtype(row):
        found.append(Parameter("dtype", dtype_slot, "The result's type. It is rounded only once."))
    out = "An array" if row["output_count"] == 1 else f"A tuple of {row['output_count']} arrays"
    return [*found, Parameter("out", dtype_slot + 1, f"{out} to write the result to.")]


def signature(row: Row, *, annotated: bool) -> str:
    """The parameters, in their parentheses."""
    words, found = [], parameters(row)
    for parameter in found:
        word = f"{parameter.name}: {parameter.annotation}" if annotated else parameter.name
        words.append(f"{word}={parameter.default}" if parameter.default else word)
    words.insert(sum(parameter.is_positional for parameter in found), "*")
    return f"({', '.join(words)})"


def docstring(row: Row) -> str:
    lines = [row["summary"], "", "Parameters", "----------"]
    for parameter in parameters(row):
        lines += [parameter.name, f"    {parameter.summary}"]
    lines += ["", "Notes", "-----"]
    facts: dict[str, Any] = dict(row)
    lines += [f"{label}: {facts[key]}" for key, label in _NOTES.items() if facts[key]]
    return "\n".join(lines)
