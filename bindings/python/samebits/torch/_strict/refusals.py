"""What becomes of a call that strict() cannot vouch for."""

import contextlib
import dataclasses
import inspect
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from .register import native

_C: Any = torch._C
_LIBRARIES = (
    f"{Path(torch.__file__).parent}/",
    f"{Path(__file__).parents[2]}/",
    contextlib.__file__,
    "<frozen ",
    "<eval_with_key>",  # the code of an FX graph
)
# The policy is kept under this name in PyTorch's thread-local storage, which autograd copies to its
# own threads. It would not copy a threading.local.
POLICY_NAME = "samebits.strict"

UNKNOWN = "PyTorch's kernel is not known to give the same bits on every device"

_WIDEST_ELEMENT = 16  # in bytes: a complex128


class StrictError(RuntimeError):
    """A call inside strict() might not give the same bits on every device."""

    __module__ = "samebits.torch"  # as a traceback shows it


@dataclasses.dataclass(frozen=True)
class Escape:
    """Such a call, which strict(unknown="warn") let run."""

    __module__ = "samebits.torch"

    op: str
    file: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.op} at {self.file}:{self.line}: {self.reason}"


@dataclasses.dataclass(frozen=True)
class Policy:
    warns: bool
    escapes: dict[Escape, None]  # in order, once each
    place: tuple[str, int]  # of the block


def users_place() -> tuple[str, int] | None:
    """The innermost line that is neither PyTorch's nor ours. Autograd's threads have none."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    return (frame.f_code.co_filename, frame.f_lineno) if frame else None


def byte_span(x: Tensor) -> tuple[int, int]:
    """Where a dense tensor's elements start and end in its storage."""
    reach = sum((n - 1) * stride for n, stride in zip(x.shape, x.stride(), strict=True))
    first = int(x.storage_offset())
    return first * x.itemsize, (first + reach + 1) * x.itemsize


def _copies(arguments: Any) -> Any:
    """Tensors that share memory get copies that do. Only the used part of a storage is copied."""

    def has_span(x: Any) -> bool:
        return isinstance(x, Tensor) and _is_dense(x) and not x.is_quantized and x.numel() > 0

    def storage_key(x: Any) -> Any:
        return x.untyped_storage()._cdata

    sharers: dict[int, list[Tensor]] = {}
    for x in filter(has_span, tree_leaves(arguments)):
        sharers.setdefault(storage_key(x), []).append(x)
    parts = {}
    for key, tensors in sharers.items():
        starts, ends = zip(*map(byte_span, tensors), strict=True)
        start = min(starts) // _WIDEST_ELEMENT * _WIDEST_ELEMENT
        octets = tensors[0].new_empty(0, dtype=torch.uint8).set_(tensors[0].untyped_storage())
        parts[key] = start, octets[start : max(ends)].clone().untyped_storage()

    def copy(x: Tensor) -> Tensor:
        if not has_span(x):
            return x.clone()
        start, part = parts[storage_key(x)]
        offset = x.storage_offset() - start // x.itemsize
        return x.new_empty(0).set_(part, offset, x.shape, x.stride())

    return tree_map_only(Tensor, copy, arguments)


def try_on_copies(op: Any, args: Any, kwargs: Any) -> Any:
    """Raises PyTorch's own error for an ATen call, if it has one.

    It changes no tensor, and no generator of random numbers.
    """
    # The schemas of the batch norms do not say that they write to the running statistics.
    if op._schema.is_mutable or "batch_norm" in op.name():
        args, kwargs = native(_copies, (args, kwargs))
    with contextlib.ExitStack() as undoing:
        if torch.Tag.nondeterministic_seeded in op.tags:
            for each in _generators_of(tree_leaves((args, kwargs))):
                undoing.callback(native, each.set_state, native(each.get_state))
        return native(op, *args, **kwargs)


def _generators_of(arguments: list[Any]) -> list[torch.Generator]:
    """Those that a call may draw from. One of a GPU cannot be read while a graph is captured."""
    given = [each for each in arguments if isinstance(each, torch.Generator)]
    gpus = {x.get_device() for x in arguments if isinstance(x, Tensor) and x.is_cuda}
    if gpus and torch.cuda.is_current_stream_capturing():
        return []
    return given or [torch.default_generator, *(torch.cuda.default_generators[i] for i in gpus)]


def _may_be_tried(op: Any, arguments: list[Any]) -> bool:
    """Whether running it first, to see its error or its result, does no harm.

    An op from outside ATen may do more than its schema says. A collective waits for the other
    ranks and writes to its inputs.
    """
    tensors = [x for x in arguments if isinstance(x, Tensor)]
    return op.namespace in ("aten", "prims") or (bool(tensors) and all(map(_has_no_data, tensors)))


def _has_no_data(x: Tensor) -> bool:
    return x.numel() == 0 or x.is_meta


def _has_no_floats_to_differ(op: Any, arguments: Any, results: Any) -> bool:
    results = arguments if results is None else results
    given, made = (
        [x for x in tree_leaves(each) if isinstance(x, Tensor)] for each in (arguments, results)
    )
    if made and all(map(_has_no_data, made)):
        return True
    is_whole = not any(x.is_floating_point() or x.is_complex() for x in (*given, *made))
    return is_whole and torch.Tag.pointwise in op.tags


def _is_dense(x: Any) -> bool:
    return not isinstance(x, Tensor) or (x.layout == torch.strided and not x.is_nested)


def _escape(op: Any, reason: str, policy: Policy) -> Escape:
    if node := _C._current_autograd_node():
        reason += f" (in {node.name()})"
    return Escape(str(op).removesuffix(".default"), *(users_place() or policy.place), reason)


def refuse(op: Any, reason: str, args: Any, kwargs: Any) -> Any:
    """Returns PyTorch's result if the policy only warns, or if nothing in it can differ."""
    policy: Policy = _C._get_obj_in_tls(POLICY_NAME)[0]
    arguments = tree_leaves((args, kwargs))
    is_dense = all(map(_is_dense, arguments))
    reason = reason if is_dense else "sparse, nested and oneDNN tensors are not served"
    if policy.warns:
        result = native(op, *args, **kwargs)
        if not _has_no_floats_to_differ(op, arguments, result):
            escape = _escape(op, reason, policy)
            if escape not in policy.escapes:
                policy.escapes[escape] = None
                message = f"{escape.op}: {escape.reason}"
                warnings.warn_explicit(message, RuntimeWarning, escape.file, escape.line)
        return result
    # The kernels of the other layouts are switched off here, so they cannot be tried.
    if is_dense and _may_be_tried(op, arguments):
        tried = try_on_copies(op, args, kwargs)
        if _has_no_floats_to_differ(op, arguments, tried):
            return native(op, *args, **kwargs) if op._schema.is_mutable else tried
    escape = _escape(op, reason, policy)
    raise StrictError(f'{escape}. strict(unknown="warn") would run it all the same')
