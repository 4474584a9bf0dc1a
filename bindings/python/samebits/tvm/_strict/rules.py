"""The table of Relax's ops. An op that is not in it is refused."""

import dataclasses
from collections.abc import Callable
from typing import Any

from .host import Expr, Extent, relax, tirx, tvm
from .tensor import Tensor, require, shape_of


@dataclasses.dataclass(frozen=True)
class Node:
    """A call of an op, in the function that is being rewritten."""

    builder: Any
    call: Expr
    # What each variable was bound to before the rewriting.
    definitions: dict[Expr, Expr]
    # The variables that cannot be computed again: an operand is out of scope, or overwritten.
    expired: set[Expr]

    @property
    def name(self) -> str:
        return str(self.call.op.name).removeprefix("relax.")

    @property
    def attrs(self) -> Any:
        return self.call.attrs

    @property
    def shape(self) -> list[Extent]:
        return shape_of(self.call.ty)

    @property
    def dtype(self) -> str:
        return str(self.call.ty.dtype)

    def operands(self) -> list[Any]:
        """A tensor becomes a Tensor, and a tuple a list."""
        return [self._operand(each) for each in self.call.args]

    def _operand(self, expr: Expr) -> Any:
        if isinstance(expr, relax.Tuple):
            return [self._operand(each) for each in expr.fields]
        if isinstance(expr.ty, relax.TupleType):
            items = (relax.TupleGetItem(expr, i) for i in range(len(expr.ty.fields)))
            return [self._operand(self.builder.emit(each)) for each in items]
        return Tensor(self.builder, expr) if isinstance(expr.ty, relax.TensorType) else expr

    def constant(self, number: float, dtype: str) -> Tensor:
        return Tensor(self.builder, relax.const(0)).constant(number, dtype)

    def origin(self, expr: Expr) -> "Node | None":
        """The call of an op that gave this value."""
        while isinstance(expr, relax.Var) and expr in self.definitions and expr not in self.expired:
            expr = self.definitions[expr]
        is_op = isinstance(expr, relax.Call) and isinstance(expr.op, tvm.ir.Op)
        return dataclasses.replace(self, call=expr) if is_op else None


def number_of(expr: Expr) -> Any:
    require(isinstance(expr, tirx.IntImm | tirx.FloatImm), "a number is not a constant")
    return expr.value


# It takes the Node and its operands, and gives a Tensor or a tuple of them. The caller then casts
# and reshapes each to the type that Relax has inferred.
Rule = Callable[..., Any]

RULES: dict[str, Rule] = {}
EXACT: set[str] = set()
EXACT_ON_INTEGERS: set[str] = set()


def moves(*names: str, integers_too: bool = False) -> Callable[[Rule], Rule]:
    """Registers a rule. Without `integers_too`, a call that has no floats stays as it is."""

    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, rule))
        if not integers_too:
            EXACT_ON_INTEGERS.update(names)
        return rule

    return register
