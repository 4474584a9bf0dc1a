"""An op's JAX function, made from its row."""

import ast
import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .. import (
    _aliases,
    _axes,
    _containers,
    _dtypes,
    _formats,
    _general,
    _labels,
    _products,
    _signature,
)
from .._adapters import ROWS, lined_up
from .._table import (
    ARRAY_KINDS,
    BOUND_ROLES,
    InputRule,
    KeyedRow,
    Row,
    default_of,
    multiplies,
)
from ._primitives import Call, add_axes, bind, takes_axes
from ._query import constant, query

_WRITING = ("out", "accumulate")


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | str | np.generic)


def _without_gaps(label: str, value: Any, floats: Any = np.float64) -> Any:
    """jnp.asarray would drop a container's mask, and round its integers to make room for NaN.

    Integers with nulls are read as the type `floats`.
    """
    if isinstance(value, jax.Array) or _is_number(value):
        return value
    if _containers.is_sequence(type(value)):  # JAX's trees are only lists and tuples.
        return [_without_gaps(label, each, floats) for each in value]
    if not hasattr(type(value), "__array__") or hasattr(type(value), "__cuda_array_interface__"):
        return value
    array = _containers.read(label, _containers.computed(value))
    if isinstance(array, _containers.Nullable) and array.data.dtype != bool:
        floats = jax.dtypes.canonicalize_dtype(floats)
        if not _containers.rounded_by(floats, array.data).any():
            array = _containers.with_nans(array, floats)
    if isinstance(array, _containers.Nullable | np.ma.MaskedArray):
        raise TypeError(
            f"{label} has masked elements, or nulls among bools or among integers that JAX's "
            "float type would round; wanted them filled, or left out by where"
        )
    return array


def opened(label: str, value: Any, floats: Any = np.float64) -> Any:
    """Plain arrays and numbers, or lists of them, which JAX has not yet cut to its own types."""
    if value is None or isinstance(value, str | np.ma.MaskedArray):
        raise TypeError(f"{label} is a {type(value).__name__}; wanted a plain array")
    return jax.tree.map(functools.partial(_without_gaps, label, floats=floats), value)


def as_array(label: str, value: Any, floats: Any = np.float64) -> Any:
    return value if isinstance(value, jax.Array) else jnp.asarray(opened(label, value, floats))


def _typed_array(label: str, value: Any) -> Any:
    array = as_array(label, value)
    if array.dtype.name not in _dtypes.NAMES:
        wanted = ", ".join(_dtypes.NAMES)
        raise TypeError(f"{label} has type {array.dtype.name}; wanted one of {wanted}")
    return array


def _shared_inputs(op: str, rules: list[InputRule], given: dict[str, Any]) -> dict[str, Any]:
    """Numbers, and the weakly typed arrays that jit makes of them, take the arrays' type."""

    def claim_to_lead(name: str) -> tuple[bool, ...]:
        value = given.get(name)
        dtype = str(getattr(value, "dtype", "")).lower()  # polars has Float32.
        return (
            value is not None and not isinstance(value, str),
            not _is_number(value) and not getattr(value, "weak_type", False),
            isinstance(value, np.generic),
            isinstance(value, float) or _formats.is_float(dtype),
        )

    lead_name = max((rule["name"] for rule in rules), key=claim_to_lead)
    lead = _typed_array(f"{op}: {lead_name}", given.get(lead_name))

    def as_input(rule: InputRule) -> Any:
        if rule["name"] == lead_name:
            return lead
        label, value = f"{op}: {rule['name']}", given.get(rule["name"])
        if value is None and rule["role"] in BOUND_ROLES:
            value = _formats.limits(lead.dtype.name)[BOUND_ROLES.index(rule["role"])]
        if _is_number(value):
            return constant(label, _general.plain(label, value), lead.dtype)
        floats = lead.dtype if _formats.is_float(lead.dtype.name) else np.float64
        array = as_array(label, value, floats)
        follows = array.weak_type and jnp.result_type(array, lead) == lead.dtype
        return array.astype(lead.dtype) if follows else array

    return {rule["name"]: as_input(rule) for rule in rules}


def _inputs(row: Row, given: dict[str, Any]) -> list[Any]:
    op, rules = row["name"], [rule for rule in row["input_rules"] if rule["type_rule"] == "shared"]
    shared = _shared_inputs(op, rules, given) if rules else {}
    return [
        shared[name] if name in shared else _typed_array(f"{op}: {name}", given[name])
        for name in row["inputs"]
    ]


def static(label: str, value: Any) -> Any:
    if any(isinstance(each, jax.core.Tracer) for each in jax.tree.leaves(value)):
        raise TypeError(f"{label} is traced by jit, grad or vmap; wanted a static value")
    is_array = isinstance(value, jax.Array | np.ndarray)
    return np.asarray(_without_gaps(label, value))[()] if is_array else value


def _text(number: Any) -> str:
    if isinstance(number, float):
        return number.hex()
    return str(int(number)) if isinstance(number, int) else str(number)


def _asked_dtype(label: str, given: Any, inputs: list[Any]) -> str | None:
    """Python's float is JAX's default one. Without x64, 32 bits stand for an integer total's 64."""
    if given is None:
        return None
    if given is float:
        given = jax.dtypes.canonicalize_dtype(given)
    name = _dtypes.asked_name(label, given)
    if name not in ("int32", "uint32") or all(name == x.dtype.name for x in inputs):
        return name
    wide = name.replace("32", "64")
    return wide if jax.dtypes.canonicalize_dtype(wide) == name else name


def _chosen_dtype(op: str, given: str | None, result: str) -> str | None:
    """Without x64, a float64 result is rounded once to float32 instead."""
    if result != "float64" or jax.dtypes.canonicalize_dtype(np.float64) == np.float64:
        return given
    if given:
        raise TypeError(
            f'{op}: dtype is float64, which JAX would cut to 32 bits; wanted "float32", '
            "or jax_enable_x64"
        )
    return "float32"


def require_index_fits(call: Call, inputs: list[Any]) -> None:
    length = math.prod(max(x.shape[axis] for x in inputs) for axis in call.axes)
    narrowed = jax.dtypes.canonicalize_dtype(np.int64)
    if call.row["output_type"] == "int64" and length > np.iinfo(narrowed).max:
        raise ValueError(
            f"{call.op}: a slice has {length} elements, and JAX would cut the result to "
            f"{narrowed}; wanted jax_enable_x64"
        )


@functools.partial(jax.jit, static_argnums=(0, 1), inline=True)
def _run(call: Call, shape: tuple[int, ...], *operands: Any) -> Any:
    if multiplies(call.row):
        operands = tuple(_products.as_stacks(*operands))
    rank, count = max(operand.ndim for operand in operands), len(call.row["inputs"])
    inputs = [each.reshape(lined_up(each.shape, rank, call.axes)) for each in operands[:count]]
    require_index_fits(call, inputs)
    options = [add_axes(each, 0, rank - each.ndim) for each in operands[count:]]
    results = [result.reshape(shape) for result in bind(call, *inputs, *options)]
    return results[0] if len(results) == 1 else tuple(results)


def read_call(
    row: KeyedRow, given: dict[str, Any], slicing: Any = None
) -> tuple[Call, tuple[int, ...], list[Any]]:
    """The call, its results' shape and its operands.

    A packed `slicing` takes the place of `axis`, and the caller then sets the call's axes.
    """
    op = row["name"]
    inputs = _inputs(row, given)
    operands = list(inputs)
    axis = None
    options: dict[str, Any] = {}
    # The handler gives the operands to these options in turn, but passes over one that is False.
    last_array = next((each for each in row["options"][::-1] if each["kind"] in ARRAY_KINDS), None)
    for option in row["options"]:
        name, kind = option["name"], option["kind"]
        label, value = f"{op}: {name}", given.get(name, default_of(option))
        if value is None or (kind == "mask" and value is True):
            if kind in ARRAY_KINDS and option is not last_array:
                options[name] = False
        elif kind in ARRAY_KINDS:
            operands.append(as_array(label, value))
        elif kind == "axes":
            axis = options[name] = static(label, value)
        else:
            value = _general.plain(label, static(label, value))
            options[name] = _text(value) if kind == "number" else value

    rank = max(x.ndim for x in inputs)
    _labels.require_agreement(row, given, [x.ndim for x in inputs], axis)
    dtype = _asked_dtype(f"{row['name']}: dtype", given.get("dtype"), inputs)
    if slicing is not None:
        options["axis"] = slicing
    shape, result_dtype = query(row, operands, options, dtype)
    call = Call(
        op,
        _axes.reduced_axes(axis, rank) if takes_axes(row) else (),
        _chosen_dtype(op, dtype, result_dtype),
        tuple(
            (name, value if isinstance(value, str) else bool(value))
            for name, value in options.items()
            if name not in ("axis", "keepdims")
        ),
    )
    return call, shape, operands


@functools.cache
def _python_signature(op: str) -> inspect.Signature:
    return inspect.Signature(
        [
            inspect.Parameter(
                parameter.name,
                inspect.Parameter.POSITIONAL_OR_KEYWORD
                if parameter.is_positional
                else inspect.Parameter.KEYWORD_ONLY,
                default=ast.literal_eval(parameter.default)
                if parameter.default
                else inspect.Parameter.empty,
            )
            for parameter in _signature.parameters(ROWS[op])
            if parameter.name not in _WRITING
        ]
    )


def bound_arguments(row: Row, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """By the names that the row uses."""
    op = row["name"]
    try:
        given = _python_signature(op).bind(*args, **kwargs).arguments
    except TypeError as error:
        raise TypeError(f"{op}(): {error}") from None
    for name, alias in _aliases.ALIASES.items():
        if given.get(alias) is not None:
            if given.get(name) is not None:
                raise TypeError(f"{op}() got both {name} and its other name, {alias}")
            given[name] = given[alias]
    return given


def make_function(op: str) -> Callable[..., Any]:
    row = ROWS[op]

    def function(*args: Any, **kwargs: Any) -> Any:
        given = bound_arguments(row, args, kwargs)
        with _aliases.rewording(kwargs):
            call, shape, operands = read_call(row, given)
            return _run(call, shape, *operands)

    function.__name__ = function.__qualname__ = op
    function.__module__ = "samebits.jax"
    function.__doc__ = f"{row['summary']}\n\nThe arguments are those of samebits.{op}."
    function.__dict__["__signature__"] = _python_signature(op)
    return function
