"""legalize, and its plain form, which lowers only Relax's reductions to the library's ops."""

import functools
import importlib
import warnings
from typing import Any

from .. import _core, _dtypes, _graphs, _versions
from .._constants import fold
from .._table import BUILT_IN_OPS, built_in_key, describe
from ._axes import axes_of

_RELAX_SPELLINGS = {"var": "variance"}
_OLDEST_FOR_STRICT = (0, 27)  # The simplifier of 0.26 fails on our kernels' integer masks.
_TARGET_KINDS = ("llvm", "c", "cuda")


class StrictError(RuntimeError):
    """Some calls of a module might not give the same bits on every machine."""

    __module__ = "samebits.tvm"  # as a traceback shows it


def legalize(mod: Any, *, strict: bool = False, unknown: str = "raise") -> Any:
    """Returns a copy of an IRModule that calls samebits. Run it before any of TVM's own passes.

    Without `strict`, only Relax's reductions call samebits. Every other call is left as it was, and
    so is a reduction that samebits cannot serve.

    With `strict`, the whole module gives the same bits on every CPU and GPU. A call for which that
    is not known raises StrictError. With unknown="warn" it stays, and a warning lists it.
    """
    _graphs.check_arguments("legalize", strict, unknown)
    _versions.require("tvm", _OLDEST_FOR_STRICT if strict else ())
    if strict:
        from ._strict import rewritten

        result, refused = rewritten(mod)
        _graphs.report("legalize", unknown, refused, StrictError)
        return result
    result = _with_our_reductions(mod)
    if importlib.import_module("tvm_ffi").structural_equal(result, mod):
        warnings.warn(
            "legalize: nothing changed, since the module has no reduction that samebits serves; "
            "strict=True also moves products, norm layers and functions",
            RuntimeWarning,
            stacklevel=2,
        )
    return result


def _with_our_reductions(mod: Any) -> Any:
    tvm = importlib.import_module("tvm")
    rules = {
        f"relax.{_RELAX_SPELLINGS.get(op, op)}": functools.partial(_lower, op)
        for op in BUILT_IN_OPS
        if describe(built_in_key(op))["kind"] == "reduction"
    }
    others = [name for name in tvm.ir.Op.list_op_names() if name not in rules]
    return tvm.relax.transform.LegalizeOps(rules, skip_ops=others)(mod)


def _lower(op: str, _builder: Any, call: Any) -> Any:
    relax = importlib.import_module("tvm.relax")
    x = call.args[0]
    if not all(_is_known(ty, relax) for ty in (x.ty, call.ty)):
        return call
    axes = axes_of(call.attrs.axis, x.ty.ndim)
    if not _is_served(op, x.ty, axes, call.ty):
        return call
    arguments = [x, relax.ShapeExpr(axes), relax.prim_value(bool(call.attrs.keepdims))]
    return relax.call_dps_packed(f"samebits.{op}", arguments, call.ty)


def _is_known(ty: Any, relax: Any) -> bool:
    """Whether this is a tensor with an element type, and a number or a symbol for each extent."""
    return (
        isinstance(ty, relax.TensorType)
        and ty.dtype is not None
        and isinstance(ty.shape, relax.ShapeExpr)
    )


def _is_served(op: str, x: Any, axes: list[int], result: Any) -> bool:
    if x.ndim > _core.MAX_RANK:
        return False
    if x.vdevice is not None and x.vdevice.target.kind.name not in _TARGET_KINDS:
        return False
    # Only a constant extent has a value.
    is_empty = any(getattr(x.shape.values[axis], "value", None) == 0 for axis in axes)
    if is_empty and describe(built_in_key(op))["empty"] == "error":
        return False
    return _has_types(op, str(x.dtype), str(result.dtype))


def _has_types(op: str, dtype: str, output_type: str) -> bool:
    """Asks the library, since Relax's output type is not always one that it offers."""
    if not {dtype, output_type} <= set(_dtypes.NAMES):
        return False
    try:
        fold(built_in_key(op), 0, dtype=dtype, output_type=output_type)
    except TypeError:
        return False
    return True
