"""Walks a module, and gives each call to its op's rule."""

from typing import Any

from ..._graphs import Refusal
from .foreign_code import check_callee, check_scalar_code, has_floats, may_overwrite
from .host import Expr, relax, tirx, tvm
from .rules import EXACT, EXACT_ON_INTEGERS, RULES, Node
from .tensor import require, shape_of

# The first argument of each is what it calls.
_CALLERS = (
    *("call_tir", "call_tir_inplace", "call_tir_with_grad", "make_closure"),
    *("call_dps_packed", "call_pure_packed", "call_inplace_packed"),
)


def rewritten(mod: Any) -> tuple[Any, list[str]]:
    """A new module, and a line for each call that was refused and so left as it was."""
    builder, refused = relax.BlockBuilder(mod.clone()), []
    for name, function in sorted(mod.functions_items(), key=lambda item: item[0].name_hint):
        if isinstance(function, relax.Function):
            rewriter = _Rewriter(mod, builder)
            # A product that has been done again with its bias is now unused.
            builder.update_func(name, relax.analysis.remove_all_unused(rewriter.function(function)))
            refused += [f"{name.name_hint}: {line}" for line in rewriter.refused]
    return builder.finalize(), refused


def _fitted(result: Any, ty: Any) -> Expr:
    if isinstance(ty, relax.TupleType):
        return relax.Tuple([_fitted(*each) for each in zip(result, ty.fields, strict=True)])
    return result.to(str(ty.dtype)).reshape(shape_of(ty)).expr


def _name_of(expr: Expr) -> str:
    fields = (getattr(expr, field, None) for field in ("name_hint", "global_symbol", "name"))
    return next((str(each) for each in fields if each), "a function").removeprefix("relax.")


def _description(value: Expr) -> str:
    if not isinstance(value, relax.Call):
        return "a condition" if isinstance(value, relax.If) else "a scalar"
    name = _name_of(value.op)
    return f"{name}({_name_of(value.args[0])})" if name in _CALLERS else name


def _ends_with_its_block(value: Expr) -> bool:
    parts = value.args if isinstance(value, relax.Call) else [value]
    return any(isinstance(each, relax.DataflowVar) for each in parts)


class _Rewriter:
    """Each variable stays, with its type, and only what it is bound to changes."""

    def __init__(self, mod: Any, builder: Any) -> None:
        self._mod, self._builder = mod, builder
        self._definitions: dict[Expr, Expr] = {}
        self._expired: set[Expr] = set()
        self.refused: list[str] = []

    def function(self, old: Any) -> Any:
        self._builder.begin_scope(old.params)
        body = self._sequence(old.body)
        self._builder.end_scope()
        return relax.Function(old.params, body, old.ret_ty, old.is_pure, old.attrs, old.span)

    def _sequence(self, old: Any) -> Any:
        blocks = [self._block(block) for block in old.blocks]
        try:
            _check_scalars([old.body])
        except Refusal as reason:
            self.refused.append(f"the result: {reason}")
        return self._builder.normalize(relax.SeqExpr(blocks, old.body))

    def _block(self, old: Any) -> Any:
        builder, definitions = self._builder, self._definitions
        if isinstance(old, relax.DataflowBlock):
            builder._begin_dataflow_block()
        else:
            builder._begin_binding_block()
        for binding in old.bindings:
            var = binding.var
            definitions[var] = binding.value
            try:
                value = builder.normalize(self._value(binding.value))
            except Refusal as reason:
                value = binding.value
                self.refused.append(f"{var.name} = {_description(value)}: {reason}")
            if isinstance(binding, relax.MatchCast):
                builder.emit_normalized(relax.MatchCast(var, value, binding.ty, binding.span))
            else:
                builder.emit_normalized(relax.VarBinding(var, value, binding.span))
        for binding in old.bindings:
            if _ends_with_its_block(binding.value):
                self._expired.add(binding.var)
        return builder._end_block()

    def _value(self, old: Expr) -> Expr:
        if isinstance(old, relax.Function):
            return self.function(old)
        if isinstance(old, relax.If):
            branches = [*map(self._sequence, (old.true_branch, old.false_branch))]
            _check_scalars([old.cond])
            return relax.If(old.cond, *branches)
        if not isinstance(old, relax.Call):
            _check_scalars([old])
            return old
        _check_scalars(old.args)
        if may_overwrite(old, self._mod):
            self._expired.update(self._definitions)
        node = Node(self._builder, old, self._definitions, self._expired)
        if not isinstance(old.op, tvm.ir.Op):
            check_callee(old.op, self._mod, self._definitions)
        elif node.name in _CALLERS:
            check_callee(old.args[0], self._mod, self._definitions)
        elif node.name not in EXACT:
            return _by_rule(node)
        return old


def _check_scalars(values: Any) -> None:
    """TVM computes a scalar or a shape in a kernel of its own."""
    for each in values:
        if isinstance(each, relax.Tuple):
            _check_scalars(each.fields)
        elif isinstance(each, relax.ShapeExpr):
            _check_scalars(each.values)
        elif tvm.ir.is_prim_expr(each) and not isinstance(each, tirx.FloatImm | tirx.IntImm):
            check_scalar_code(each)


def _by_rule(node: Node) -> Expr:
    call = node.call
    if node.name in EXACT_ON_INTEGERS and not any(has_floats(x.ty) for x in (call, *call.args)):
        return call
    require(node.name in RULES, "TVM's kernel is not known to give the same bits everywhere")
    return _fitted(RULES[node.name](node, *node.operands()), call.ty)
