"""The ops that stay TVM's, and those that fill a tensor with a number.

TVM would print such a number into a kernel's source. Here it is a tensor, which keeps its bits.
"""

from ..host import Expr, relax
from ..rules import EXACT, EXACT_ON_INTEGERS, Node, moves, number_of
from ..tensor import Tensor, require

# These only copy elements, or write zeros and ones.
EXACT.update(
    ("broadcast_to", "concat", "dynamic_strided_slice", "expand_dims", "flatten", "flip"),
    ("gather_elements", "gather_nd", "index_tensor", "meshgrid", "permute_dims", "repeat"),
    ("reshape", "reverse_sequence", "slice_scatter", "split", "squeeze", "stack", "strided_slice"),
    ("take", "tile", "tril", "triu", "where", "nn.batch_flatten", "nn.dropout", "nn.pixel_shuffle"),
    ("eye", "eye_like", "ones", "ones_like", "zeros", "zeros_like"),
)
# These compute no elements.
EXACT.update(
    ("shape_of", "shape_to_tensor", "size", "tensor_to_shape", "null_value", "assert_op", "print"),
    ("hint_on_device", "to_vdevice", "memory.view", "memory.ensure_zero_offset"),
    ("builtin.stop_lift_params", "grad.no_grad", "grad.start_checkpoint", "grad.end_checkpoint"),
    (f"inspect.tensor_{each}" for each in ("ndim", "shape_i", "stride_i", "byte_offset")),
    (
        f"inspect.tensor_{each}"
        for each in ("elem_offset", "dtype_bits", "dtype_code", "dtype_lanes")
    ),
)
# On floats these are refused. argsort, topk and median are refused on integers too, for their ties.
EXACT_ON_INTEGERS.update(
    ("bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor", "left_shift", "right_shift"),
    ("logical_and", "logical_not", "logical_or", "logical_xor", "floor_divide", "floor_mod", "mod"),
    ("bucketize", "cumprod", "layout_transform", "nonzero", "sort", "unique"),
)


@moves("full", "full_like")
def _full(node: Node, _like: object, fill: Tensor | Expr) -> Tensor:
    if not isinstance(fill, Tensor):
        fill = node.constant(number_of(fill), node.dtype)
    return fill.to(node.dtype).broadcast_to(node.shape)


@moves("nn.pad")
def _pad(node: Node, x: Tensor) -> Tensor:
    if not x.rank:
        return x
    if node.attrs.pad_mode in ("reflect", "replicate", "circular"):
        return x.emit(node.call)
    before = [int(each) for each in node.attrs.pad_width][::2]

    def source(index: list[Expr], _: object) -> list[Expr]:
        return [i - margin for i, margin in zip(index, before, strict=True)]

    return x.gathered("pad", node.shape, source, node.attrs.pad_value)


@moves("one_hot")
def _one_hot(node: Node, indices: Tensor, on: Expr, off: Expr) -> Tensor:
    require(indices.dtype.startswith(("int", "uint")), "the indices are not integers")
    marks = (relax.prim_value(each) for each in (1, 0))
    hot = indices.emit(relax.op.one_hot(indices.expr, *marks, node.attrs.depth, node.attrs.axis))
    return node.constant(number_of(on), node.dtype).where(hot > 0, number_of(off))


@moves("arange")
def _arange(node: Node, start: Expr, _end: Expr, step: Expr) -> Tensor:
    """Each number comes from its position, in float64."""
    require("int" not in node.dtype, "integers are counted with float steps")
    first = node.constant(number_of(start), "float64")
    numbers: Tensor = first.positions(node.shape[0]).double() * number_of(step) + first
    return numbers.float() if node.dtype in ("float16", "bfloat16") else numbers
