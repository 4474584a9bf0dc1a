"""The values of a graph that is being rewritten, and the nodes that their methods add.

Three habits keep the runtime's optimisers from changing a bit. Float arithmetic is only ever in
float32 or float64. No operand of it is a single number that the runtime could know. And what a
Cast has rounded goes through a custom op before anything else reads it.
"""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..._graphs import Refusal, Value
from ..._table import built_in_key, describe
from .._models import DOMAIN

# The types that the custom ops take.
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
ELEMENT_TYPES: dict[str, int] = {"float32": TensorProto.FLOAT, "float64": TensorProto.DOUBLE} | {
    name: getattr(TensorProto, name.upper()) for name in ("bool", "float16", "bfloat16", *_INTEGERS)
}
_NAMES = {number: name for name, number in ELEMENT_TYPES.items()}
FLOAT_BITS = {"float16": 16, "bfloat16": 16, "float32": 32, "float64": 64}

ARITHMETIC = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div"}
_SIGNS = {"negative": "Neg", "abs": "Abs"}
_TESTS = {"less": "Less", "greater": "Greater", "equal": "Equal"}
_LOGIC = {"logical_or": "Or", "logical_xor": "Xor"}


def type_name(element_type: int) -> str:
    return _NAMES.get(element_type) or str(TensorProto.DataType.Name(element_type)).lower()


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Refusal(reason)


@dataclasses.dataclass
class Writer:
    """Collects the nodes that replace one node."""

    opset: int
    names: Iterator[str]
    nodes: list[onnx.NodeProto] = dataclasses.field(default_factory=list)

    def add(self, kind: str, dtype: str, *inputs: "Tensor", **attributes: Any) -> "Tensor":
        """A node with one output. Pass `domain` for one that is not ONNX's own."""
        name = next(self.names)
        self.nodes.append(helper.make_node(kind, [x.name for x in inputs], [name], **attributes))
        return Tensor(self, name, dtype, is_opaque=is_opaque(self.nodes[-1], inputs))

    def constant(self, values: Any, dtype: str = "int64") -> "Tensor":
        array = np.asarray(values)
        proto = helper.make_tensor("", ELEMENT_TYPES[dtype], array.shape, array.ravel().tolist())
        return self.add("Constant", dtype, value=proto)

    def step(self, step: str, dtype: str, *inputs: "Tensor", **attributes: Any) -> "Tensor":
        """One of the steps of bindings/onnxruntime/step.h."""
        for name in (*(x.dtype for x in inputs), dtype):
            require(name in ELEMENT_TYPES, f"samebits has no type {name}")
        return self.add(f"Step_{dtype}", dtype, *inputs, domain=DOMAIN, step=step, **attributes)


def is_opaque(node: onnx.NodeProto, inputs: Sequence["Tensor"]) -> bool:
    """Whether the runtime cannot work out the node's outputs while it loads the model."""
    may_skip_values = node.op_type in ("Shape", "Size", "If", "EyeLike", "CastLike")
    return node.domain == DOMAIN or (not may_skip_values and any(x.is_opaque for x in inputs))


@dataclasses.dataclass(eq=False)
class Tensor(Value):
    writer: Writer
    name: str
    known_dtype: str | None
    shape: tuple[int | None, ...] | None = None  # None for what is not known
    known: TensorProto | None = None  # the value of a small constant
    is_opaque: bool = False

    @property
    def dtype(self) -> str:
        if self.known_dtype is None:
            raise Refusal(
                f"the type of {self.name!r} cannot be inferred; wanted it in the graph's value_info"
            )
        return self.known_dtype

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype

    @property
    def rank(self) -> int:
        if self.shape is None:
            raise Refusal(
                f"the rank of {self.name!r} cannot be inferred; wanted it in the graph's value_info"
            )
        return len(self.shape)

    @property
    def number(self) -> Any:
        """The one element of a constant, or else None."""
        if self.known is None or math.prod(self.known.dims) != 1:
            return None
        return numpy_helper.to_array(self.known).item()

    def host(self, kind: str, *others: "Tensor", **attributes: Any) -> "Tensor":
        """One of ONNX's own nodes, whose result has this value's type."""
        return self.writer.add(kind, self.dtype, self, *others, **attributes)

    def constant(self, number: float) -> Any:
        return self.writer.constant(number, self.dtype)

    def hidden(self) -> Any:
        """The same floats, with one NaN for all, from a node that the runtime cannot see into."""
        return self.call("maximum", self)

    def to(self, dtype: str) -> Any:
        if dtype == self.dtype:
            return self
        bits, own_bits = FLOAT_BITS.get(dtype, 0), FLOAT_BITS.get(self.dtype, 0)
        if (own_bits, bits) == (64, 16):
            return self.float().to(dtype)  # Some releases of the runtime round once, others twice.
        cast = self.writer.add("Cast", dtype, self, to=ELEMENT_TYPES[dtype])
        cast.shape = self.shape
        is_exact = 0 < own_bits < bits or self.dtype == "bool"
        return cast.hidden() if bits and not is_exact else cast

    def _as_operand(self) -> Any:
        """The runtime would drop x + 0, though -0 + 0 is +0, and turn 1 / x * y into y / x."""
        has_several = any(extent and extent > 1 for extent in self.shape or ())
        return self.widened() if self.is_opaque or has_several else self.widened().hidden()

    def exact(self, operation: str, *others: Any) -> Any:
        writer, operands = self.writer, (self, *others)
        if operation == "where":
            return writer.step("select", others[0].dtype, *operands)
        if operation == "equal" and self.is_float and writer.opset < 11:  # Equal took no floats.
            differs = (self < others[0]).host("Or", self > others[0])
            return differs.host("Or", self.isnan()).host("Or", others[0].isnan()).host("Not")
        if kind := (_TESTS | _LOGIC).get(operation):
            return writer.add(kind, "bool", *(x.widened() for x in operands))
        is_rounded = self.is_float and operation in ARITHMETIC
        first, *rest = (x._as_operand() if is_rounded else x.widened() for x in operands)
        return first.host((ARITHMETIC | _SIGNS)[operation], *rest).to(self.dtype)

    def isnan(self) -> Any:
        return (self < math.inf).host("Or", self > -math.inf).host("Not")

    def call(self, op: str, *others: Any, dtype: str | None = None, **options: Any) -> Any:
        """Any op of the library. An option is a Tensor, a flag, a float or a list of axes.

        `first_axis` and `transposed` are as in bindings/onnxruntime/step.h.
        """
        dtypes = describe(built_in_key(op))["dtypes"]
        require(self.dtype in dtypes, f"samebits has no {op} of {self.dtype}")
        inputs, attributes = [self, *others], {}
        for name, value in options.items():
            if isinstance(value, float | list):
                value = self.writer.constant(value, "int64" if name == "axis" else "float64")
            if isinstance(value, Tensor):
                attributes[name] = len(inputs)
                inputs.append(value)
            elif value is not None:
                attributes[name] = int(value)
        return self.writer.step("call", dtype or self.dtype, *inputs, op=op, **attributes)

    # ---- Shapes are read when the model runs, so they may be symbolic. ----

    def extents(self, *axes: int) -> "Tensor":
        """An int64 vector: of these axes, which count from the front, or else of all."""
        shape = self.writer.add("Shape", "int64", self)
        return shape.host("Gather", self.writer.constant(axes)) if axes else shape

    def size_from(self, axis: int) -> "Tensor":
        """The product of the extents from `axis` on, as a vector of one."""
        shape = self.extents()
        if self.writer.opset < 10:
            tail = shape.host("Slice", starts=[axis], ends=[2**31])
        else:
            tail = shape.host("Slice", *map(self.writer.constant, ([axis], [2**31])))
        return tail.call("prod", keepdims=True)  # type: ignore[no-any-return]

    def reshape(self, *parts: "int | Self") -> Any:
        """Each part is a number, with Reshape's meanings of 0 and -1, or a vector of extents.

        Zeros come first. A 0 inside a vector is an empty axis, if the opset can say so.
        """
        numbers = [n for n in parts if isinstance(n, int)]
        allows_zero = self.writer.opset >= 14 and -1 not in numbers
        vectors: list[Any] = list(parts)
        if allows_zero and (kept := numbers.count(0)):
            vectors[:kept] = [self.extents(*range(kept))]
        first, *rest = (self.writer.constant([n]) if isinstance(n, int) else n for n in vectors)
        shape = first.host("Concat", *rest, axis=0) if rest else first
        return self.host("Reshape", shape, allowzero=1 if allows_zero else None)
