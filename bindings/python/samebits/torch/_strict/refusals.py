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
# Autograd takes PyTorch's own thread-local objects to its threads, and not Python's.
POLICY_NAME = "samebits.strict"

UNKNOWN = "PyTorch's kernel is not known to give the same bits on every device"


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


def _copies(arguments: Any) -> Any:
    """Those that share memory still do."""
    storages: dict[int, Any] = {}

    def copy(x: Tensor) -> Tensor:
        if not _is_dense(x) or x.is_quantized:
            return x.clone()
        storage: Any = x.untyped_storage()
        if storage._cdata not in storages:
            storages[storage._cdata] = storage.clone()
        return x.new_empty(0).set_(
            storages[storage._cdata], x.storage_offset(), x.shape, x.stride()
        )

    return tree_map_only(Tensor, copy, arguments)


def try_on_copies(op: Any, args: Any, kwargs: Any) -> Any:
    """Raises PyTorch's own error for the call, if it has one, and changes no tensor."""
    if op._schema.is_mutable:
        args, kwargs = native(_copies, (args, kwargs))
    return native(op, *args, **kwargs)


def _has_no_floats_to_differ(op: Any, arguments: Any, results: Any) -> bool:
    results = arguments if results is None else results
    given, made = (
        [x for x in tree_leaves(each) if isinstance(x, Tensor)] for each in (arguments, results)
    )
    if made and all(x.numel() == 0 or x.is_meta for x in made):
        return True
    is_whole = not any(x.is_floating_point() or x.is_complex() for x in (*given, *made))
    return is_whole and torch.Tag.pointwise in op.tags


def _is_dense(x: Any) -> bool:
    return not isinstance(x, Tensor) or (x.layout == torch.strided and not x.is_nested)


def refuse(op: Any, reason: str, args: Any, kwargs: Any) -> Any:
    """Returns PyTorch's result if the policy only warns, or if nothing in it can differ."""
    policy: Policy = _C._get_obj_in_tls(POLICY_NAME)[0]
    arguments = args, kwargs
    is_dense = all(map(_is_dense, tree_leaves(arguments)))
    reason = reason if is_dense else "sparse, nested and oneDNN tensors are not served"
    # Unless the policy warns, the kernels of those layouts are switched off.
    may_run = is_dense or policy.warns
    tried = try_on_copies(op, args, kwargs) if may_run else None
    if not (may_run and _has_no_floats_to_differ(op, arguments, tried)):
        if node := _C._current_autograd_node():
            reason += f" (in {node.name()})"
        escape = Escape(str(op).removesuffix(".default"), *(users_place() or policy.place), reason)
        if not policy.warns:
            raise StrictError(f'{escape}. strict(unknown="warn") would run it all the same')
        if escape not in policy.escapes:
            policy.escapes[escape] = None
            warnings.warn_explicit(
                f"{escape.op}: {reason}", RuntimeWarning, escape.file, escape.line
            )
    return native(op, *args, **kwargs) if op._schema.is_mutable else tried
