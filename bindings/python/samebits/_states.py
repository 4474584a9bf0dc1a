"""States: a reduction made in chunks, with the bits of the single call."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, SupportsFloat, SupportsIndex, final

from . import _aliases, _core, _dtypes, _formats, _general, _groups, _masked, _operands
from ._containers import refuse_lazy
from ._hosts import host_of
from ._hosts.base import is_on_gpu
from ._hosts.numpy_host import numpy_host
from ._slicing import integer, require_sliceable
from ._table import KeyedRow, Row, built_in_key, row_for, row_of

_WORD, WORD_BYTES = "int64", 8
_CHUNK_FACTS = 3  # dtype, offset and shape


class Label(NamedTuple):
    """What a state's tensor holds. SamebitsState in state.h explains each field."""

    op: str
    input: str
    output: str
    last: bool
    masked: bool
    length: int


@final
class State:
    """The exact result so far of a reduction, from partial, merge or from_bytes.

    It pickles as its bytes, and so comes back as a NumPy-backed state.
    """

    __module__ = "samebits"  # Pickles must outlive this file's name.
    __slots__ = ("_filled", "_label", "_tensor")
    # For an extreme whose masks or nulls left slices empty: which have an element. Else None.
    _filled: Any
    _label: Label
    _tensor: Any

    def __init__(self) -> None:
        raise TypeError("a State comes from samebits.partial, samebits.merge or State.from_bytes")

    @classmethod
    def _from(cls, tensor: Any, label: Sequence[Any], filled: Any = None) -> "State":
        """Wraps a tensor that has travelled apart from its label. Its next use checks them."""
        state = object.__new__(cls)
        state._tensor, state._label, state._filled = tensor, Label(*label), filled
        return state

    @property
    def op(self) -> str:
        """The name of the reduction."""
        return self._label.op

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the result."""
        return tuple(self._tensor.shape)[:-1]

    @property
    def length(self) -> int:
        """The elements of each slice so far, left out by `where` or not."""
        return self._label.length

    @property
    def tensor(self) -> Any:
        """An int64 array: the shape of the result, then one axis of words."""
        return self._tensor

    def __dlpack__(self, **options: Any) -> Any:
        return self._tensor.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._tensor.__dlpack_device__()

    def __repr__(self) -> str:
        label = self._label
        flags = ", last" * label.last + ", masked" * label.masked
        device = f"cuda:{self.__dlpack_device__()[1]}" if is_on_gpu(self) else "cpu"
        return (
            f"<samebits.State: {label.op} of {label.input} to {label.output}, "
            f"shape {self.shape}, length {label.length}{flags}, on {device}>"
        )

    def __sizeof__(self) -> int:
        """Schedulers weigh their tasks' results by it."""
        return object.__sizeof__(self) + WORD_BYTES * math.prod(map(int, self._tensor.shape))

    def to_bytes(self) -> bytes:
        """The state in a format that is the same everywhere. On a GPU, this waits for it."""
        words = _to_numpy(self._tensor) if is_on_gpu(self) else self._tensor
        return _core.state_encode(_general.export("to_bytes: state", words, None), self._label)

    @classmethod
    def from_bytes(cls, data: Any) -> "State":
        """Reads what to_bytes gave, from any bytes-like object, into a NumPy-backed state.

        Raises ValueError, with the cause, if the bytes are truncated, damaged or too new.
        """
        if not isinstance(data, bytes):
            data = memoryview(data).tobytes()
        words = numpy_host().numpy.empty(_core.state_encoded_shape(data), _WORD)
        return cls._from(words, _core.state_decode(data, words))

    def __reduce__(self) -> tuple[Any, ...]:
        return State.from_bytes, (self.to_bytes(),)


def _to_numpy(words: Any) -> Any:
    return host_of(words).to_numpy(words)


def _require_state(label: str, value: Any) -> None:
    if not isinstance(value, State):
        raise TypeError(f"{label} is a {type(value).__name__}; wanted a samebits.State")


def _export_options(row: Row, given: dict[str, Any], stream: int | None) -> tuple[Any, ...]:
    values = [given.get(option["name"]) for option in row["options"]]
    return tuple(_general.export_options(row, values, stream))


def _require_options(function: str, row: Row, given: dict[str, Any]) -> None:
    known = [option["name"] for option in row["options"]]
    for name, value in given.items():
        if value is not None and name not in known:
            raise TypeError(f"{function}(): {row['name']} has no option {name!r}")


def _unless_off(flag: Any) -> Any:
    return None if flag is False else flag


def inputs_of(row: Row, x: Any) -> list[Any]:
    """An op's one input may itself be a tuple, of numbers or of rows."""
    names = row["inputs"]
    if len(names) == 1:
        return [x]
    if not isinstance(x, tuple) or len(x) != len(names):
        given = f"a tuple of {len(x)}" if isinstance(x, tuple) else f"a {type(x).__name__}"
        raise TypeError(f"{row['name']}: got {given}; wanted the tuple ({', '.join(names)})")
    return list(x)


def _require_states(row: KeyedRow) -> None:
    if row["cuts"] != "states":  # The library refuses before it reads an argument, and says why.
        nothing = (None,) * (len(row["inputs"]) + len(row["options"]) + _CHUNK_FACTS)
        _core.state_query(row["key"], nothing, nothing)


def partial(
    op: str | Callable[..., Any],
    x: Any,
    axis: SupportsIndex | Sequence[SupportsIndex] | None = None,
    offset: SupportsIndex = 0,
    *,
    keepdims: bool = False,
    where: Any = None,
    last: bool = False,
    dtype: Any = None,
    shape: Sequence[SupportsIndex] | None = None,
    labels: Any = None,
    count: SupportsIndex | None = None,
) -> State:
    """Reduces one chunk, which may be empty, to a state of the chunk's framework and device.

    Parameters
    ----------
    op
        The name or function of a built-in reduction other than prod and nanprod.
    x
        The op's input, or a tuple of them if it has several, as vecdot does.
    axis, keepdims, where, last, dtype
        As for that function, but the default axis is all of them for every op: give vecdot its
        -1. The function's other arguments go to finish.
    offset
        For the index ops: the index that the first element of each of x's slices has in the whole
        slice.
    shape
        For the index ops: the shape of the array that x is cut from. They need it if x is cut on
        any reduced axis but the first.
    labels, count
        As for grouped, whose result the state then finishes to. The axis is one, by default the
        last. Chunks merge only if they have the same count.
    """
    row = row_for(op)
    _require_states(row)
    name = row["name"]
    slicing = None
    if labels is not None:
        require_sliceable("grouped", row)
        refuse_lazy(f"{name}: labels", labels)
        slicing = _groups.slicing_of(row, x, labels, count, -1 if axis is None else axis, 0)
        axis = ()  # For nulls: any element may be alone in its group.
    elif count is not None:
        raise TypeError(f"{name}: count is given without labels; wanted both or neither")
    inputs, where = _operands.unpack_chunk(row, inputs_of(row, x), axis, where)
    has_mask = any(map(_masked.has_mask, inputs))
    if has_mask:
        where = _masked.join_masks(row, inputs, axis, where)
    inputs = _masked.data_of(inputs)
    x, stream, exported = _general.export_inputs(row, inputs)
    chunk = (
        *exported,
        None if dtype is None else _dtypes.asked_name(f"{name}: dtype", dtype),
        None if offset is None else integer(name, "offset", offset),
        shape,
    )
    given = {
        "axis": slicing or axis,
        "keepdims": _unless_off(keepdims),
        "where": where,
        "last": _unless_off(last),
    }
    options = _export_options(row, given, stream)
    words_shape, workspace_bytes = _core.state_query(row["key"], chunk, options)
    _require_options("partial", row, given)
    words, target = _general.allocate(name, x, stream, words_shape, _WORD)
    run = functools.partial(_core.state_partial, row["key"], chunk, options, target)
    label = Label(*_general.launch(run, x, stream, workspace_bytes, [*inputs, where, slicing]))
    words = host_of(x).finish_state(x, words)
    if has_mask and not slicing and _masked.is_extreme(row):
        filled = _masked.filled_slices(where, x.shape, axis).reshape(words_shape[:-1])
        return _with_filled(words, label, filled)
    return State._from(words, label)


def _with_filled(words: Any, label: Label, filled: Any) -> State:
    """As in the single call, a mask that empties no slice does not call for `initial`."""
    if label.length == 0 or filled.all():
        return State._from(words, label._replace(masked=False))
    return State._from(words, label, filled)


def _filled_of(state: State) -> Any:
    """Which slices have an element, or None if that is not known."""
    return state._filled if state._label.masked else state.length > 0


def _beside(like: Any, words: Any) -> Any:
    """`words`, or a copy that the device and the stream of `like` can safely read."""
    if not is_on_gpu(like):
        return _to_numpy(words) if is_on_gpu(words) else words
    if type(words) is type(like) and words.__dlpack_device__() == like.__dlpack_device__():
        return words
    return host_of(like).from_numpy(like, _to_numpy(words))


def parts_beside(label: str, x: Any, state: State) -> tuple[Any, Label]:
    """The state's tensor, on the device of the input `x`, and its label."""
    _require_state(label, state)
    words = state._tensor
    if host_of(x).stream(x) is not None:
        return _beside(x, words), state._label
    return _to_numpy(words) if is_on_gpu(words) else words, state._label


def merge(a: State, b: State) -> State:
    """A new state for the chunks of both, of a's framework and device. If need be, b is copied.

    They must agree in op, types, shape and `last`. No order of merging changes the result.
    """
    _require_state("merge: a", a)
    _require_state("merge: b", b)
    op, like = a.op, a._tensor
    host, other = host_of(like), _beside(like, b._tensor)
    stream = host.stream(like)
    first = _general.export(f"{op}: a", like, stream)
    second = _general.export(f"{op}: b", other, stream)
    words, target = _general.allocate(op, like, stream, tuple(like.shape), _WORD)
    label = _core.state_merge(first, a._label, second, b._label, target, stream or 0)
    _general.after_launch(like, stream, [other])
    words, merged = host.finish_state(like, words), Label(*label)
    if merged.masked and _filled_of(a) is not None and _filled_of(b) is not None:
        return _with_filled(words, merged, _filled_of(a) | _filled_of(b))
    return State._from(words, merged)


def finish(
    state: State,
    *,
    initial: SupportsFloat | str | None = None,
    correction: SupportsFloat | str | None = None,
    ddof: SupportsFloat | str | None = None,
    accumulate: bool = False,
    out: Any = None,
) -> Any:
    """What the op returns for all the chunks together. The state stays as it is.

    The keywords are the op's own. `out` must have the type that partial chose.
    """
    _require_state("finish: state", state)
    op, like = state.op, state._tensor
    row = row_of(built_in_key(op))
    if correction is not None and ddof is not None:
        raise TypeError("finish() got both correction and its other name, ddof")
    given = {
        "initial": initial,
        "correction": ddof if correction is None else correction,
        "accumulate": _unless_off(accumulate),
    }
    _require_options("finish", row, given)
    if out is None and accumulate:
        raise ValueError(f"{op}: accumulate is set and out is None; wanted an array")
    host = host_of(like)
    stream = host.stream(like)
    words = _general.export(f"{op}: state", like, stream)
    if out is None:
        outputs, targets = _general.new_outputs(row, like, stream, state.shape, state._label.output)
    else:
        outputs, targets = _general.given_outputs(row, out, stream)
    try:
        options = _export_options(row, given, stream)
        _core.state_finish(words, state._label, options, targets, stream or 0)
    except (TypeError, ValueError) as error:
        _aliases.reword(error, () if ddof is None else ("ddof",))
        may_have_nulls = row["nan"] == "skip" and not _formats.is_float(state._label.input)
        if may_have_nulls and "or a mask" in str(error):
            error.args = (f"{error} (nulls among integers count as a mask)",)
        raise
    _general.after_launch(like, stream, outputs)
    return _general.deliver(op, like, outputs, are_new=out is None)
