"""Judges the code that Relax calls and that cannot be rewritten: kernels and packed functions."""

from typing import Any

from .._functions import NAMES
from .host import Expr, relax, tirx, tvm, tvm_ffi
from .tensor import OWN_KERNEL, require

_EXACT_INTRINSICS = ("prim.if_then_else", "prim.likely")
_IN_PLACE = ("relax.call_tir_inplace", "relax.call_inplace_packed")


def has_floats(ty: Any) -> bool:
    """An unknown type may be a float's."""
    if isinstance(ty, relax.TupleType):
        return any(map(has_floats, ty.fields))
    if isinstance(ty, relax.TensorType | tvm.ir.PrimType):
        return not str(ty.dtype).startswith(("int", "uint", "bool"))
    return isinstance(ty, relax.AnyType)


def _check_step(expr: Expr) -> None:
    if isinstance(expr, tvm.ir.Call):
        name = getattr(expr.op, "name", "a function")
        require(name in _EXACT_INTRINSICS, f"it calls {name}")
    elif isinstance(expr, tirx.FloatImm):
        require(repr(expr.value) in ("0.0", "1.0"), "it has a float constant")
    elif isinstance(expr, tirx.Cast):
        require(not (has_floats(expr.ty) or has_floats(expr.value.ty)), "it casts a float")
    elif hasattr(expr, "b"):  # The arithmetic and the comparisons.
        require(not has_floats(expr.b.ty), "it computes with floats")


def _has_threads(statement: Any) -> bool:
    if isinstance(statement, tirx.For):
        return statement.kind in (tirx.ForKind.PARALLEL, tirx.ForKind.THREAD_BINDING)
    return bool(statement.attr_key == "thread_extent")


def _nodes(code: Any, kinds: Any) -> list[Any]:
    """They are checked after the walk, which would turn a Refusal into a RuntimeError."""
    found: list[Any] = []
    tvm_ffi.structural_walk(code, [(kinds, found.append)])
    return found


def check_scalar_code(code: Any) -> None:
    """Refuses a kernel's body, a scalar or a shape that does more with floats than to copy them."""
    for expr in _nodes(code, tvm.ir.Expr):
        _check_step(expr)
    is_threaded = any(map(_has_threads, _nodes(code, (tirx.For, tirx.AttrStmt))))
    require(not is_threaded, "it has threads, whose writes may come in any order")


def check_callee(callee: Expr, mod: Any, definitions: dict[Expr, Expr]) -> None:
    """The module's Relax functions pass, since they are rewritten too."""
    while isinstance(callee, relax.Var) and callee in definitions:
        callee = definitions[callee]
    if isinstance(callee, relax.GlobalVar):
        callee = mod[callee]
    if isinstance(callee, tirx.PrimFunc):
        if OWN_KERNEL not in callee.attrs:
            check_scalar_code(callee.body)
    elif isinstance(callee, relax.ExternFunc):
        require(callee.global_symbol in NAMES, "it is not a function of samebits")
    else:
        require(isinstance(callee, relax.Function), "what it calls is not known")
        require("Codegen" not in callee.attrs, "another compiler is to build it")


def _writes_in_place(call: Expr) -> bool:
    return isinstance(call.op, relax.ExternFunc) or getattr(call.op, "name", "") in _IN_PLACE


def may_overwrite(call: Expr, mod: Any) -> bool:
    """Whether a call may change an existing tensor. A function may, if any in the module does."""
    if isinstance(call.op, tvm.ir.Op | relax.ExternFunc):
        return _writes_in_place(call)
    functions = [each for _, each in mod.functions_items() if isinstance(each, relax.Function)]
    return any(map(_writes_in_place, _nodes(functions, relax.Call)))
