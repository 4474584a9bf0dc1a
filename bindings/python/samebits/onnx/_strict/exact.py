"""The nodes that stay as they are, always or in some forms, and the reasons why some cannot."""

from ..._graphs import Refusal
from .rules import Node, rule
from .tensor import Tensor, require

_MOVES = """
    Identity Constant ConstantOfShape EyeLike Shape Size Reshape Flatten Squeeze Unsqueeze Transpose
    Concat Split Slice Expand Tile Pad CenterCropPad Gather GatherElements GatherND Compress NonZero
    OneHot Trilu DepthToSpace SpaceToDepth ReverseSequence TensorScatter"""
_TESTS = """
    Equal Less LessOrEqual Greater GreaterOrEqual IsInf IsNaN And Or Xor Not Abs Neg
    BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor"""
_CONTAINERS = """
    If Loop Scan SequenceMap SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert
    SequenceLength SplitToSequence ConcatFromSequence Optional OptionalGetElement OptionalHasElement
    StringConcat StringSplit RegexFullMatch"""
_LOOKUPS = "ArrayFeatureExtractor Binarizer CategoryMapper LabelEncoder OneHotEncoder ZipMap"

_REASONS = {
    "it draws random numbers": """
        Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike""",
    "ONNX Runtime fuses quantised nodes into kernels that depend on the processor": """
        QuantizeLinear DequantizeLinear DynamicQuantizeLinear QLinearConv QLinearMatMul
        ConvInteger MatMulInteger""",
}


@rule(*f"{_MOVES} {_TESTS} {_CONTAINERS}".split())
@rule(*(f"ai.onnx.ml.{name}" for name in _LOOKUPS.split()))
def _always_exact(node: Node, *inputs: Tensor) -> None:
    """The nodes of a subgraph are visited on their own."""


@rule(*" ".join(_REASONS.values()).split())
def _never_exact(node: Node, *inputs: Tensor) -> None:
    raise Refusal(next(why for why, all in _REASONS.items() if node.proto.op_type in all.split()))


@rule("Dropout")
def _dropout(
    node: Node, x: Tensor, ratio: Tensor | None = None, training: Tensor | None = None
) -> None:
    is_off = training is None or training.number is False
    require(is_off or (ratio is not None and ratio.number == 0), "it may draw random numbers")


@rule("Unique", "CumProd")
def _exact_without_floats(node: Node, x: Tensor, *others: Tensor) -> None:
    require(not x.is_float, "of floats, the result may depend on the order of work")


@rule("Resize", "Upsample")
def _resize(node: Node, x: Tensor, *others: Tensor) -> None:
    require(node.get("mode", "nearest") == "nearest", 'only mode="nearest" is exact')
    mode = node.get("coordinate_transformation_mode")
    is_fusable = mode in ("tf_crop_and_resize", "half_pixel_symmetric")
    require(not is_fusable, f"a compiler may fuse the multiply and add of {mode}")
