"""Each node that rewrite(strict=True) moves has the bits of PyTorch's call under strict()."""

import numpy as np
import pytest

pytest.importorskip("onnxruntime")
torch = pytest.importorskip("torch")

import samebits.torch  # noqa: E402
from onnx_sessions import ALL, NONE, assert_same_bits, model_of, session, strict  # noqa: E402

F = torch.nn.functional
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 0.5, -0.5, 2.5, 3, -3, 20, 89, -104, -0.25]
SPECIAL += [1e-45, -1e-40, 6e-8, 65504, 3e38, -3e38]


def values(shape, dtype, rng):
    """A shape of None gives a vector with every special value. Others cancel and hold zeros."""
    if isinstance(shape, np.ndarray):
        return shape.astype(dtype) if shape.dtype.kind == "f" else shape
    if shape is None:
        x = rng.normal(size=999) * 2.0 ** rng.integers(-8, 6, 999)
        x[: len(SPECIAL) * 16] = np.repeat(SPECIAL, 16)
        x = rng.permutation(x)
    else:
        x = rng.normal(size=shape)
        x = np.where(rng.random(shape) < 0.2, rng.choice([0.0, -0.0, 64, -64], shape), x)
    with np.errstate(over="ignore"):
        return x.astype(dtype)


def case(body, function, *shapes, opset=21, types="ef"):
    """The inputs are a, b, c and so on. `types` has NumPy's letters."""
    shapes = shapes or [None] * getattr(getattr(function, "__code__", None), "co_argcount", 1)
    body = body if "(" in body else f"y = {body} ({', '.join('abcde'[: len(shapes)])})"
    return [pytest.param(body, function, shapes, opset, t, id=f"{body} {opset} {t}") for t in types]


def power(exponent, types="efd"):
    body = f"c = Constant <value_float = {exponent}> ()  e = CastLike (c, a)  y = Pow (a, e)"
    return case(body, lambda a: a**exponent, types=types)


def einsum(equation, *shapes):
    node = f'Einsum <equation = "{equation}">'
    return case(node, lambda *x: torch.einsum(equation, *x), *shapes, types="efd")


def scatter(reduction, name):
    node = f'ScatterElements <axis = 1, reduction = "{reduction}">'
    return case(node, lambda a, b, c: a.scatter_reduce(1, b, c, name), *SCATTERED, types="efd")


def same_padding(x, w):
    return F.conv2d(F.pad(x, (1, 0, 1, 1)), w, stride=2)


def max_pool_with_indices(x):
    result, indices = F.max_pool2d(x, 3, 2, 1, return_indices=True)
    return result, indices + torch.arange(6).view(2, 3, 1, 1) * 63


def batch_norm_in_training(x, weight, bias, *_):
    return F.batch_norm(x, None, None, weight, bias, True)


INDICES = np.random.default_rng(1).integers(0, 4, (3, 40))
SCATTERED = (3, 6), INDICES, (3, 40)
IMAGE, VARIANCE = (2, 4, 7, 9), np.array([1e-6, 0.3, 2, 900])
TIES = np.random.default_rng(2).choice(
    [0.0, -0.0, -np.inf, np.nan, 1], (2, 3, 7, 9), p=[0.2, 0.2, 0.5, 0.05, 0.05]
)
NAMES = "Exp Log Sin Cos Tanh Erf Sigmoid Tan Sinh Cosh Asin Acos Atan"
CASES = [
    *(case(name, getattr(torch, name.lower()), None) for name in NAMES.split()),
    *(
        case(name, getattr(torch, name.lower()), None, types="efd")
        for name in ("Sqrt", "Reciprocal", "Floor", "Ceil", "Round", "Sign", "Relu", "Abs", "Neg")
    ),
    *(
        case(name, getattr(F, name.lower()), None)
        for name in ("Gelu", "Softplus", "Mish", "Elu", "Selu", "Softsign", "HardSwish")
    ),
    *(
        case(name, getattr(torch, name.lower()), None, None, types="efd")
        for name in ("Add", "Sub", "Mul", "Div")
    ),
    case("Atan", torch.atan, None, opset=7),
    case('Gelu <approximate = "tanh">', lambda a: F.gelu(a, approximate="tanh")),
    case("Swish", F.silu, None, opset=24),
    case("Celu <alpha = 0.3>", lambda a: F.celu(a, 0.3)),
    case("LeakyRelu", F.leaky_relu, None, types="efd"),
    case("HardSigmoid <alpha = 0.16666667>", F.hardsigmoid, None),
    case("HardSigmoid", lambda a: (a * 0.2 + 0.5).clamp(0, 1), types="f"),
    case("ThresholdedRelu", lambda a: torch.where(a > 1, a, 0)),
    case("Shrink <bias = 0.5>", F.softshrink, (99,)),
    case("PRelu", F.prelu, (5, 7), (7,)),
    case("Sum", lambda a, b, c: a + b + c),
    case("Mean", lambda a, b, c: (a + b + c) / 3),
    case("Max", lambda a, b, c: a.maximum(b).maximum(c)),
    case("Min", lambda a, b: a.minimum(b)),
    case("Mod", lambda a, b: (a % b).copysign(b), opset=28, types="efd"),
    case("Mod <fmod = 1>", lambda a, b: a.fmod(b), types="efd"),
    case("Clip", lambda a, b, c: a.clamp(b, c), None, (), ()),
    case("Clip <min = 0.0, max = 6.0>", F.relu6, None, opset=7),
    case("m = Less (c, b)  y = Where (m, a, b)", lambda a, b, c: a.where(c < b, b), types="efd"),
    case(
        "m = Less (c, b)  y = Where (m, a, b)",
        lambda a, b, c: a.where(c < b, b),
        (2, 1, 9),
        (5, 1),
        (9,),
    ),
    case(
        "h = Cast <to = 10> (a)  y = Cast <to = 1> (h)",
        lambda a: a.float().half().float(),
        types="fd",
    ),
    case("h = Cast <to = 16> (a)  y = Cast <to = 1> (h)", lambda a: a.bfloat16().float()),
    case(
        """h = Cast <to = 16> (a)  p = MatMul (h, h)  s = Add (p, h)  g = Gelu (s)
            y = Cast <to = 1> (g)""",
        lambda a: F.gelu(a.bfloat16() @ a.bfloat16() + a.bfloat16()).float(),
        (20, 20),
    ),
    case("Pow", lambda a, b: a**b),
    case(
        "Pow",
        torch.pow,
        np.array([3, -1, 1, 2, -7, 0]),
        np.array([39, -3, -2, -1, 22, 0]),
        types="f",
    ),
    *map(power, (0.0, 1.0, 2.0, 3.0, -1.0, -2.0, 0.5, -0.5)),
    power(2.5, "ef"),
    case(
        "Range",
        lambda *x: torch.arange(*map(float, x), dtype=x[0].dtype),
        *map(np.array, (-3.3, 70.0, 0.1)),
        types="fd",
    ),
    case("ReduceSum", lambda a: a.sum().view(1), (999,), types="efd"),
    case("ReduceMean <axes = [1], keepdims = 0>", lambda a: a.mean(1), (9, 99), opset=11),
    case("ReduceLogSum <keepdims = 0>", lambda a: a.sum().log(), VARIANCE, types="f"),
    case("CumSum", lambda a, b: a.cumsum(1), IMAGE, np.array(1), types="efd"),
    case(
        "CumSum <exclusive = 1, reverse = 1>",
        lambda a, b: F.pad(a.flip(2).cumsum(2), (0, 0, 1, -1)).flip(2),
        *(IMAGE, np.array(-2, "int32")),
    ),
    case("CumSum <exclusive = 1>", lambda a, b: torch.zeros_like(a), (1, 3), np.array(0)),
    case("MatMul", torch.matmul, (2, 1, 9, 70), (3, 70, 11), types="efd"),
    case("MatMul", torch.matmul, (70,), (70, 11), opset=7),
    case("Gemm <transB = 1>", F.linear, (9, 70), (11, 70), (11,), types="efd"),
    case(
        "Gemm <transA = 1, alpha = 0.3, beta = 0.7>",
        lambda a, b, c: c.addmm(a.T, b, alpha=0.3, beta=0.7),
        *((70, 9), (70, 11), (9, 1)),
        types="efd",
    ),
    case("Gemm <beta = 0.7>", lambda a, b, c: c.addmm(a, b, beta=0.7), (9, 70), (70, 11), ()),
    einsum("bhqd,bhkd->bhqk", (2, 3, 5, 20), (2, 3, 6, 20)),
    einsum("ijx,jk,kl->li", (3, 9, 4), (9, 8), (8, 5)),
    einsum("...ij,...jk", (2, 1, 3, 9), (4, 9, 5)),
    einsum("i,j", (9,), (8,)),
    einsum("i,i", (99,), (99,)),
    einsum("iji->j", (5, 3, 5)),
    case(
        'h = Cast <to = 16> (a)  p = Einsum <equation = "ij,jk"> (h, h)  y = Cast <to = 1> (p)',
        lambda a: (a.bfloat16() @ a.bfloat16()).float(),
        (20, 20),
    ),
    einsum("abj,jk", (2, 3, 0), (0, 4)),
    einsum("abj,jk", (2, 3, 4), (4, 0)),
    einsum("abj,jk", (2, 0, 4), (4, 2)),
    case(
        'Einsum <equation = "ij,ij">',
        lambda a, b: a.expand(5, 5).flatten() @ b.expand(5, 5).flatten(),
        *((5, 1), (1, 5)),
    ),
    case("Softmax <axis = 1>", lambda a: a.softmax(1), IMAGE),
    case("LogSoftmax", lambda a: a.log_softmax(-1), IMAGE),
    case("Softmax", lambda a: a.flatten(1).softmax(1).view(a.shape), IMAGE, opset=11),
    case(
        "LayerNormalization <axis = 2>",
        lambda a, b, c: F.layer_norm(a, (7, 9), b, c),
        *(IMAGE, (7, 9), (7, 9)),
        types="efd",
    ),
    # With so small a variance, 1e-5 and its nearest float32 give different results.
    case(
        "LayerNormalization",
        lambda a, b: F.layer_norm(a, (9,), b),
        values((99, 9), "d", np.random.default_rng(3)) / 1e4,
        (9,),
    ),
    case(
        "y, mean, rstd = LayerNormalization (a, b)",
        lambda a, b: torch.native_layer_norm(a, (9,), b, None, 1e-5),
        *(IMAGE, (9,)),
    ),
    case(
        "RMSNormalization",
        lambda a, b: F.rms_norm(a, (9,), b, 1e-5),
        IMAGE,
        (9,),
        opset=23,
        types="efd",
    ),
    case(
        "GroupNormalization <num_groups = 2>",
        lambda a, b, c: F.group_norm(a, 2, b, c),
        IMAGE,
        (4,),
        (4,),
        types="efd",
    ),
    case(
        "InstanceNormalization",
        lambda a, b, c: F.instance_norm(a, None, None, b, c),
        IMAGE,
        (4,),
        (4,),
        opset=7,
        types="efd",
    ),
    case(
        "BatchNormalization",
        lambda a, b, c, d, e: F.batch_norm(a, d, e, b, c),
        *(IMAGE, (4,), (4,), (4,), VARIANCE),
        types="efd",
    ),
    case(
        "BatchNormalization",
        lambda a, b, c, d, e: F.batch_norm(a[:, None], d, e, b, c)[:, 0],
        *((9,), (1,), (1,), (1,), VARIANCE[1:2]),
    ),
    case("BatchNormalization", lambda a, *_: a, (2, 4, 3, 0), (4,), (4,), (4,), VARIANCE),
    case(
        "n, m, v = BatchNormalization <training_mode = 1> (a, b, c, d, e)  y = Identity (n)",
        batch_norm_in_training,
        *(IMAGE, (4,), (4,), (4,), VARIANCE),
    ),
    case("LpNormalization <axis = 2>", lambda a: F.normalize(a, 2, 2), IMAGE),
    case("LpNormalization <p = 1>", lambda a: F.normalize(a, 1, -1), IMAGE),
    case("Conv <kernel_shape = [3]>", F.conv1d, (2, 4, 9), (5, 4, 3), (5,), opset=7, types="efd"),
    case("Conv <kernel_shape = [3]>", F.conv1d, (0, 4, 9), (5, 4, 3)),
    case(
        """Conv <kernel_shape = [3, 2], group = 2, strides = [2, 1], dilations = [1, 3],
            pads = [1, 2, 1, 2]>""",
        lambda a, b, c: F.conv2d(a, b, c, (2, 1), (1, 2), (1, 3), 2),
        *(IMAGE, (6, 2, 3, 2), (6,)),
    ),
    case(
        'Conv <kernel_shape = [3, 2], strides = [2, 2], auto_pad = "SAME_LOWER">',
        same_padding,
        IMAGE,
        (6, 4, 3, 2),
    ),
    case("Conv <kernel_shape = [2, 3, 2]>", F.conv3d, (1, 2, 4, 5, 6), (3, 2, 2, 3, 2)),
    case(
        """ConvTranspose <kernel_shape = [3, 2], group = 2, strides = [2, 3], dilations = [1, 2],
            pads = [1, 0, 1, 0], output_padding = [1, 2]>""",
        lambda a, b, c: F.conv_transpose2d(a, b, c, (2, 3), (1, 0), (1, 2), 2, (1, 2)),
        *(IMAGE, (4, 3, 3, 2), np.linspace(-1, 2, 6)),
    ),
    case(
        'ConvTranspose <kernel_shape = [2], strides = [3], auto_pad = "SAME_UPPER">',
        lambda a, b, c: F.conv_transpose1d(a, b, c, 3),
        *((2, 4, 5), (4, 3, 2), np.linspace(1, 2, 3)),
    ),
    case("GlobalAveragePool", lambda a: F.adaptive_avg_pool2d(a, 1), IMAGE),
    case("GlobalMaxPool", lambda a: a.amax((2, 3), True), TIES),
    *(
        case(
            f"""AveragePool <kernel_shape = [3, 4], strides = [2, 3], pads = [1, 1, 1, 1],
                ceil_mode = 1, count_include_pad = {n}>""",
            lambda a, n=n: F.avg_pool2d(a, (3, 4), (2, 3), 1, True, bool(n)),
            IMAGE,
        )
        for n in (0, 1)
    ),
    case(
        "MaxPool <kernel_shape = [2, 2], dilations = [2, 1]>",
        lambda a: F.max_pool2d(a, 2, 1, 0, (2, 1)),
        TIES,
    ),
    case(
        "y, i = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (a)",
        max_pool_with_indices,
        TIES,
        opset=8,
    ),
    case(
        "y, i = MaxPool <kernel_shape = [2]> (a)",
        lambda a: F.max_pool1d(a, 2, 1, return_indices=True),
        (0, 2, 4),
    ),
    *map(scatter, ("add", "mul", "max", "min"), ("sum", "prod", "amax", "amin")),
    case("ScatterElements <axis = -1>", lambda a, b, c: a.scatter(1, b, c), *SCATTERED),
    case(
        "ScatterND",
        lambda a, b, c: a.index_put((b[:, 0],), c),
        (5, 7),
        INDICES.reshape(-1, 1) - 2,
        (120, 7),
    ),
    case(
        'ScatterND <reduction = "add">',
        lambda a, b, c: a.index_put(tuple(b.T), c, True),
        *((5, 4, 3), INDICES.reshape(-1, 2), (60, 3)),
    ),
    case("y, i = TopK <sorted = 0> (a, b)", lambda a, b: a.topk(700), None, np.array([700])),
    case(
        "y, i = TopK <largest = 0> (a, b)",
        lambda a, b: a.topk(8, largest=False),
        TIES,
        np.array([8]),
    ),
    case("com.microsoft.BiasGelu", lambda a, b: F.gelu(a + b), IMAGE, (9,)),
    case("com.microsoft.FastGelu", lambda a: F.gelu(a, approximate="tanh")),
    case("com.microsoft.QuickGelu", lambda a: a * (a * 1.702).sigmoid(), types="f"),
    case(
        "com.microsoft.FusedMatMul <transB = 1, alpha = 0.3>",
        lambda a, b: a @ b.mT * 0.3,
        IMAGE,
        IMAGE,
        types="f",
    ),
    case(
        'com.microsoft.FusedGemm <activation = "Tanh">', lambda a, b: (a @ b).tanh(), (3, 9), (9, 4)
    ),
    case(
        'com.microsoft.FusedConv <kernel_shape = [3], activation = "Relu">',
        lambda a, b: F.conv1d(a, b).relu(),
        (2, 4, 9),
        (5, 4, 3),
    ),
    case(
        "com.microsoft.SkipLayerNormalization",
        lambda a, b, c, d: F.layer_norm(a + b, (9,), c, d, 1e-12),
        IMAGE,
        IMAGE,
        (9,),
        (9,),
    ),
    case(
        "com.microsoft.SkipSimplifiedLayerNormalization",
        lambda a, b, c: F.rms_norm(a + b, (9,), c, 1e-12),
        IMAGE,
        IMAGE,
        (9,),
    ),
    case("SimplifiedLayerNormalization", lambda a, b: F.rms_norm(a, (9,), b, 1e-5), IMAGE, (9,)),
    # The runtime has no float16 Tile, so it would like to run the product between these in float32.
    case(
        "t = Tile (a, b)  p = MatMul (t, t)  u = Tile (p, b)  y = Sub (u, t)",
        lambda a, b: a @ a - a,
        *((20, 20), np.array([1, 1])),
    ),
]


@pytest.mark.parametrize(
    ("body", "function", "shapes", "opset", "dtype"), [each for group in CASES for each in group]
)
def test_the_bits_are_those_of_strict(body, function, shapes, opset, dtype):
    rng = np.random.default_rng(0)
    feed = {name: values(shape, dtype, rng) for name, shape in zip("abcde", shapes, strict=False)}
    with samebits.torch.strict():
        wanted = function(*map(torch.from_numpy, feed.values()))
    model = strict(model_of(body, feed, opset))
    for rewritten, level in (model, NONE), (model, ALL), (strict(model), ALL):
        results = session(rewritten, level).run(None, feed)
        for got, each in zip(
            results, wanted if isinstance(wanted, tuple) else [wanted], strict=True
        ):
            assert_same_bits(got, each.numpy())
