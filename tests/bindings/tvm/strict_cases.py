"""Relax calls with hard inputs, each beside the PyTorch call whose bits it has under strict()."""

import importlib
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as functional

ml_dtypes: Any = importlib.import_module("ml_dtypes")
tvm: Any = importlib.import_module("tvm")
relax = tvm.relax
R, F = relax.op, functional
RANDOM = np.random.default_rng(0)
SHORT_FLOATS = ("float16", "bfloat16")


class Case(NamedTuple):
    """Each function takes the inputs, and gives a tensor or a list of them."""

    in_relax: Callable[..., Any]
    in_pytorch: Callable[..., Any]
    inputs: tuple[Any, ...]
    symbolic: tuple[int, ...]  # The extents that become symbols, wherever an input has them.


CASES: dict[str, Case] = {}


def case(
    name: str,
    in_relax: Callable[..., Any],
    in_pytorch: Callable[..., Any],
    *inputs: Any,
    symbolic: tuple[int, ...] = (),
) -> None:
    assert name not in CASES
    CASES[name] = Case(in_relax, in_pytorch, inputs, symbolic)


def module_of(cases: dict[str, Case]) -> Any:
    """With a function for each case."""
    builder = relax.BlockBuilder()
    for name, each in cases.items():
        symbols = {n: tvm.ir.Var(f"n{n}", "int64") for n in each.symbolic}
        inputs = [
            relax.Var(f"x{i}", relax.TensorType([symbols.get(n, n) for n in x.shape], x.dtype.name))
            for i, x in enumerate(each.inputs)
        ]
        with builder.function(name, inputs):
            with builder.dataflow():
                results = each.in_relax(*inputs)
                results = results if isinstance(results, list) else [results]
                output = builder.emit_output([builder.emit(result) for result in results])
            builder.emit_func_output(output)
    return builder.get()


def hard(dtype: str = "float32") -> Any:
    info = ml_dtypes.finfo(dtype)
    tiny, eps = float(info.tiny), float(info.eps)
    sizes = [0, tiny * eps, tiny * eps * 3, tiny * (1 - eps), tiny, tiny * 1.5, eps / 2, 0.1, 0.5]
    sizes += [0.5 - eps / 4, 1, 1 + eps, 1.5, 2, 2.5, 3, 1 + 2**-8, 1 + 2**-11, 1 + 2**-24, 21, 89]
    sizes += [1 / eps - 0.5, 2**-25, 3 * 2**-25, float(info.max), math.inf, math.nan]
    sizes += list(RANDOM.uniform(0, 9, 6))
    return np.array([*sizes, *(-size for size in sizes)]).astype(dtype)


def wide(*shape: int, dtype: str = "float32") -> Any:
    """Of very different sizes, so that a sum's order and each of its roundings show."""
    spread = 3 if dtype == "float16" else 10
    scales = 2.0 ** RANDOM.integers(-spread, spread, shape)
    return np.asarray(RANDOM.standard_normal(shape) * scales).astype(dtype)


def plain(*shape: int, dtype: str = "float32") -> Any:
    return RANDOM.standard_normal(shape).astype(dtype)


def const(x: Any) -> Any:
    return relax.const(x, x.dtype.name)


def same_names(name: str, ops: str, *inputs: Any, **options: Any) -> None:
    """Each op is "relax_name", or "relax_name:pytorch_name"."""
    pairs = [(each.split(":")[0], each.split(":")[-1]) for each in ops.split()]

    def calls(side: int, *homes: Any) -> Callable[..., Any]:
        found = [next(getattr(h, p[side]) for h in homes if hasattr(h, p[side])) for p in pairs]
        return lambda *operands: [each(*operands) for each in found]

    case(name, calls(0, R, R.nn), calls(1, torch, F), *inputs, **options)


# ---- Pointwise ----

for dtype in ("float32", "float64", *SHORT_FLOATS):
    x = hard(dtype)
    ops = "add subtract multiply divide maximum minimum equal:eq not_equal less"
    ops += " less_equal greater greater_equal" * (dtype == "float32")
    same_names(f"binary_{dtype}", ops, x[:, None], x, symbolic=(len(x),) * (dtype == "float32"))
    ops = "negative abs sign ceil round isnan sqrt rsqrt relu"
    ops += " floor trunc isinf isfinite square leakyrelu:leaky_relu" * (dtype == "float32")
    same_names(f"unary_{dtype}", ops, x)
    others = [each for each in ("float32", "float64", *SHORT_FLOATS, "bool") if each != dtype]
    case(
        f"casts_{dtype}",
        lambda x, others=others: [R.astype(x, each) for each in others],
        lambda x, others=others: [x.to(getattr(torch, each)) for each in others],
        x,
    )
for dtype in ("float32", *SHORT_FLOATS):
    same_names(f"functions_{dtype}", "exp log sin cos tanh erf sigmoid silu gelu", hard(dtype))
for dtype in ("float32", "bfloat16"):
    case(
        f"activations_{dtype}",
        lambda x: [R.nn.gelu_tanh(x), R.nn.selu(x), R.nn.softplus(x, 0.7, 9), R.clip(x, -0.0, 0.1)],
        lambda x: [
            F.gelu(x, approximate="tanh"),
            F.selu(x),
            F.softplus(x, 0.7, 9),
            x.clip(-0.0, 0.1),
        ],
        hard(dtype),
    )
same_names("trigonometry", "tan sinh cosh atan asin acos", hard())
same_names("binary_functions", "power:pow log_add_exp:logaddexp", hard()[:, None], hard())
same_names("atan2", "atan2", hard(), RANDOM.permutation(hard()))
same_names("prelu", "prelu", hard().reshape(2, 3, 11), plain(3))
same_names("outer", "outer", hard(), hard())
EXPONENTS = (0, 1, 2, 3, -1, -2, 0.5, -0.5, 1.25)
case(
    "constant_powers",
    lambda x: [R.power(x, relax.const(each, "float32")) for each in EXPONENTS],
    lambda x: [x**each for each in EXPONENTS],
    hard(),
)
case(
    "integer_casts",
    lambda n, x: [R.astype(n, "float32"), R.astype(n, "bfloat16"), R.astype(x, "int32")],
    lambda n, x: [n.float(), n.bfloat16(), x.int()],
    np.array([0, -1, 257, 2**24 + 1, 2**30 + 2**22 + 1, 2**60 + 2**36 + 1, -(2**63)]),
    np.array([-0.0, 0.9, -1.9, 1e-40, 2**30], np.float32),
)
case(
    "casts_that_do_not_fit",  # PyTorch's differ by device, so the wanted values are written out.
    lambda x: [R.astype(x, "int8"), R.astype(x, "int64")],
    lambda _: [torch.tensor([0, 0, 0, 44, -44]).char(), torch.tensor([0, 0, 0, 300, -300])],
    np.array([math.nan, math.inf, -1e30, 300.5, -300.5], np.float32),
)
case(
    "fills",
    lambda x, n: [
        R.full((3,), relax.const(-0.0, "float32")),
        R.full_like(x, relax.const(1e-42, "float32")),
        R.nn.pad(x, [1, 0, 2, 1], pad_value=1e-42),
        R.nn.pad(x, [0, 0, 2, 1], "reflect"),
        R.arange(0.5, 9.0, 0.25, "float32"),
        R.one_hot(n, relax.prim_value(0.1, "float32"), relax.prim_value(-0.0, "float32"), 4),
    ],
    lambda x, n: [
        torch.full((3,), -0.0),
        torch.full_like(x, 1e-42),
        F.pad(x, (2, 1, 1, 0), value=1e-42),
        F.pad(x, (2, 1), "reflect"),
        torch.arange(0.5, 9.0, 0.25),
        torch.where(F.one_hot(n, 4) > 0, 0.1, -0.0),
    ],
    hard().reshape(6, 11),
    np.array([3, 0]),
)
for dtype in ("float32", *SHORT_FLOATS):
    case(
        f"moves_{dtype}",
        lambda x, n: [
            R.take(R.tril(R.concat([x, R.permute_dims(x)])), n, 0, "clip"),
            R.where(x < x, x, x),
        ],
        lambda x, n: [torch.cat([x, x.T]).tril()[n], x],
        hard(dtype)[:64].reshape(8, 8),
        np.array([15, 3, 7, 9]),
    )

# ---- What TVM would contract or simplify ----

TENTH, LARGE = relax.const(0.1, "float32"), relax.const(1e8, "float32")
for dtype in ("float32", "float64", "float16"):
    operands = (plain(999, dtype=dtype) for _ in range(3))
    case(f"multiply_add_{dtype}", lambda x, y, z: x * y + z, lambda x, y, z: x * y + z, *operands)
case("ewise_fma", R.ewise_fma, lambda x, y, z: x * y + z, plain(99), plain(99), plain(99))
case(
    "identities",
    lambda x: [x + relax.const(0.0), x * relax.const(0.0), x - x, x / x, R.equal(x, x)],
    lambda x: [x + 0.0, x * 0.0, x - x, x / x, x.eq(x)],
    hard(),
)
case(
    "constants",
    lambda x: [x / TENTH, x * TENTH * TENTH, x + LARGE - LARGE, x + R.exp(TENTH * TENTH + TENTH)],
    lambda x: [x / 0.1, x * 0.1 * 0.1, x + 1e8 - 1e8, x + (torch.tensor(0.1) * 0.1 + 0.1).exp()],
    hard(),
)
case(
    "cast_chains",
    lambda x: [R.astype(R.astype(x, each), "float32") for each in SHORT_FLOATS],
    lambda x: [x.half().float(), x.bfloat16().float()],
    hard(),
)

# ---- Reductions and norm layers ----

for dtype in ("float32", "bfloat16"):
    case(
        f"reductions_{dtype}",
        lambda x: [
            *(op(x, 1) for op in (R.sum, R.prod, R.mean, R.max, R.min, R.argmax, R.argmin)),
            *(R.variance(x, [0, -1], True), R.std(x), R.collapse_sum_to(x, (7, 1))),
            *(R.cumsum(x, -1), R.cumsum(x, None, "float32"), R.cumsum(x, 1, exclusive=True)),
        ],
        lambda x: [
            *(op(x, 1) for op in (torch.sum, torch.prod, torch.mean, torch.amax, torch.amin)),
            *(x.argmax(1), x.argmin(1), x.var((0, -1), correction=0, keepdim=True)),
            *(x.std(correction=0), x.sum_to_size(7, 1), x.cumsum(-1), x.float().ravel().cumsum(0)),
            F.pad(x.cumsum(1), (0, 0, 1, -1)),
        ],
        wide(3, 7, 20, dtype=dtype),
        symbolic=(3, 20),
    )
for dtype in ("float32", "float16"):
    case(
        f"norms_{dtype}",
        lambda x, w, b: [
            *(R.nn.softmax(x), R.nn.log_softmax(x, 1)),
            *(R.nn.layer_norm(x, w, b, -1), R.nn.layer_norm(x, w, b, 1, 0.3, center=False)),
            *(R.nn.rms_norm(x, w, -1, 1e-6), R.nn.group_norm(x, w, b, 2, 1, [2, 3])),
        ],
        lambda x, w, b: [
            *(x.softmax(-1), x.log_softmax(1), F.layer_norm(x, [6], w, b)),
            F.layer_norm(x.transpose(1, 3), [6], w, eps=0.3).transpose(1, 3),
            *(F.rms_norm(x, [6], w, 1e-6), F.group_norm(x, 2, w, b)),
        ],
        *(wide(*shape, dtype=dtype) for shape in [(3, 6, 5, 6), (6,), (6,)]),
        symbolic=(3,),
    )
case(
    "norms_bfloat16",
    lambda x, w, b: [
        R.nn.softmax(x),
        R.nn.layer_norm(x, w, b, [1, 2]),
        R.nn.rms_norm(x, w, [1, 2]),
    ],
    lambda x, w, b: [x.softmax(-1), F.layer_norm(x, [5, 6], w, b), F.rms_norm(x, [5, 6], w, 1e-5)],
    *(wide(*shape, dtype="bfloat16") for shape in [(3, 5, 6), (5, 6), (5, 6)]),
)
case(
    "rank_0",
    lambda x: [R.cumsum(x, 0), R.cumsum(x, 0, exclusive=True), R.nn.pad(x, []), R.sum(x)],
    lambda x: [x.cumsum(0), torch.zeros(()), x, x.sum()],
    wide(),
)


def batch_norms(x: Any, w: Any, b: Any, mean: Any, variance: Any) -> Any:
    moved = mean.clone()
    trained = F.batch_norm(x, moved, variance.clone(), w, b, training=True)
    return [
        F.batch_norm(x, mean, variance, w, b),
        trained,
        moved,
        F.instance_norm(x, weight=w, bias=b),
    ]


for dtype in ("float32", "float16"):
    case(
        f"batch_norms_{dtype}",
        lambda x, w, b, *running: [
            R.nn.batch_norm(x, w, b, *running, 1, training=False)[0],
            *(R.nn.batch_norm(x, w, b, *running, 1)[i] for i in (0, 1)),
            R.nn.instance_norm(x, w, b, 1, [2]),
        ],
        batch_norms,
        *(wide(*shape, dtype=dtype) for shape in [(3, 6, 5), (6,), (6,), (6,)]),
        abs(plain(6, dtype=dtype)),
    )

# ---- Products, and which additions are a bias ----

FIRST = relax.const(0, "int64")
for dtype in ("float32", "float64", *SHORT_FLOATS):
    case(
        f"linear_{dtype}",
        lambda x, w, b: [
            R.linear(x, w, b),
            b + R.linear(x, w),
            R.matmul(w, R.take(x, FIRST, 0, "clip")),
        ],
        lambda x, w, b: [F.linear(x, w, b), F.linear(x, w, b), w @ x[0]],
        *(wide(*shape, dtype=dtype) for shape in [(3, 20, 20), (9, 20), (9,)]),
        symbolic=(3,),
    )
WEIGHT, BIAS = plain(40, 40), plain(40)
for name, shape in {"vector": (40,), "one_row": (1, 40), "rows": (5, 40)}.items():
    case(
        f"bias_and_residual_{name}",
        lambda x: [R.linear(x, const(WEIGHT), const(BIAS)), R.linear(R.abs(x), const(WEIGHT)) + x],
        lambda x: [
            F.linear(x, torch.tensor(WEIGHT), torch.tensor(BIAS)),
            F.linear(x.abs(), torch.tensor(WEIGHT)) + x,
        ],
        plain(*shape),
    )
case(
    "bias_after_a_reshape",
    lambda x, w, b: R.reshape(R.linear(R.reshape(x, (6, 40)), w), (2, 3, 40)) + b,
    F.linear,
    *(plain(2, 3, 40), WEIGHT, BIAS),
)
case(
    "mask_is_no_bias",
    lambda q, k, mask: R.matmul(q, k) + mask,
    lambda q, k, mask: q @ k + mask,
    *(plain(1, 5, 8), plain(1, 8, 9), plain(9)),
)
case(
    "out_dtype",
    lambda x, y: R.matmul(x, y, "float32"),
    lambda x, y: x.float() @ y.float(),
    *(wide(5, 30, dtype="float16"), wide(30, 4, dtype="float16")),
)
EINSUMS: dict[str, list[tuple[int, ...]]] = {
    "bij,bjk->bki": [(3, 4, 5), (3, 5, 6)],
    "ij,jk,kl": [(4, 5), (5, 6), (6, 2)],
    "...ij,...jkm->...ik": [(3, 1, 4, 5), (2, 5, 6, 7)],
    "iij->i": [(4, 4, 5)],
    "i,j->ji": [(4,), (5,)],
    "ij,ij->": [(4, 5), (4, 5)],
}
for i, (equation, shapes) in enumerate(EINSUMS.items()):
    case(
        f"einsum_{i}",
        lambda *operands, equation=equation: R.einsum(operands, equation),
        lambda *operands, equation=equation: torch.einsum(equation, *operands),
        *(wide(*shape) for shape in shapes),
        symbolic=(3,) * (i == 0),
    )

# ---- Convolutions and pools ----


def by_channel(bias: Any, rank: int) -> Any:
    return R.reshape(bias, (1, -1, *[1] * rank))


case(
    "conv1d",
    lambda x, w, b: R.nn.conv1d(x, w, 2, (3, 1), 2, 2) + by_channel(b, 1),
    lambda x, w, b: F.conv1d(F.pad(x, (3, 1)), w, b, 2, 0, 2, 2),
    *(wide(5, 4, 17), wide(6, 2, 3), wide(6)),
    symbolic=(5, 17),
)
case(
    "conv2d_channels_last",
    lambda x, w, b: R.nn.conv2d(x, w, (2, 1), (1, 2), (1, 2), 1, "NHWC", "HWIO") + b,
    lambda x, w, b: F.conv2d(
        x.permute(0, 3, 1, 2), w.permute(3, 2, 0, 1), b, (2, 1), (1, 2), (1, 2)
    ).permute(0, 2, 3, 1),
    *(wide(*shape, dtype="bfloat16") for shape in [(2, 7, 8, 4), (3, 2, 4, 5), (5,)]),
)
case(
    "conv2d_and_addends_that_are_no_bias",
    lambda x, w, y: [R.nn.conv2d(x, w, groups=4) + each for each in (y, TENTH)],
    lambda x, w, y: [F.conv2d(x, w, groups=4) + each for each in (y, 0.1)],
    *(plain(1, 4, 6, 6), plain(8, 1, 3, 3), plain(1, 8, 1, 1)),
)
same_names("conv3d", "conv3d", wide(2, 2, 4, 5, 3), wide(3, 2, 2, 3, 2))
INFINITE_TAP = wide(4, 3, 3, 4)
INFINITE_TAP[0, 0, 1, 2] = math.inf
case(
    "conv2d_transpose",
    lambda x, w, b: (
        R.nn.conv2d_transpose(x, w, (2, 3), (1, 2), (1, 0), (1, 2), 2) + by_channel(b, 2)
    ),
    lambda x, w, b: F.conv_transpose2d(x, w, b, (2, 3), (1, 2), (1, 0), 2, (1, 2)),
    *(wide(2, 4, 5, 7), INFINITE_TAP, wide(6)),
    symbolic=(7,),
)
case(
    "conv1d_transpose",
    lambda x, w: R.nn.conv1d_transpose(x, w, 4, 1, 0, 2),
    lambda x, w: F.conv_transpose1d(x, w, None, 4, 1, 0, 1, 2),
    *(wide(2, 3, 5), wide(3, 2, 3)),
)
same_names(
    "conv3d_transpose",
    "conv3d_transpose:conv_transpose3d",
    wide(1, 2, 3, 2, 3),
    wide(2, 3, 2, 2, 2),
)
case(
    "max_pools",
    lambda x: [R.nn.max_pool2d(x, 3, 2, 1, ceil_mode=True), R.nn.max_pool2d(x, 2, 1, 0, 2)],
    lambda x: [F.max_pool2d(x, 3, 2, 1, ceil_mode=True), F.max_pool2d(x, 2, 1, 0, 2)],
    RANDOM.choice(
        np.array([0, -0.0, -1, -math.inf] * 9 + [1e-45, math.nan], np.float32), (2, 3, 8, 9)
    ),
)
for dtype in ("float32", "float16"):
    case(
        f"average_pools_{dtype}",
        lambda x: [
            R.nn.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=True),
            R.nn.avg_pool2d(x, (2, 3), 1, 1),
            *(R.nn.adaptive_avg_pool2d(x, size) for size in ((3, 4), 1)),
        ],
        lambda x: [
            F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.avg_pool2d(x, (2, 3), 1, 1, count_include_pad=False),
            *(F.adaptive_avg_pool2d(x, size) for size in ((3, 4), 1)),
        ],
        wide(2, 3, 8, 9, dtype=dtype),
        symbolic=(9,) * (dtype == "float32"),
    )
case(
    "pools_of_other_ranks",
    lambda x, y: [R.nn.avg_pool1d(x, 3, 2, layout="NWC"), R.nn.max_pool3d(y, 2, 2)],
    lambda x, y: [F.avg_pool1d(x.mT, 3, 2).mT, F.max_pool3d(y, 2, 2)],
    *(wide(2, 9, 3), wide(1, 2, 4, 5, 4)),
)

# ---- Attention ----


def attended(*tensors: Any, **options: Any) -> Any:
    q, k, v = (x.transpose(1, 2) for x in tensors)
    return F.scaled_dot_product_attention(q, k, v, enable_gqa=True, **options).transpose(1, 2)


for dtype in ("float32", "bfloat16"):
    mask = plain(3, 1, 5, 7, dtype=dtype)
    mask[0, 0, 2], mask[1, 0, :, 4:] = -math.inf, -math.inf
    case(
        f"attention_{dtype}",
        lambda q, k, v, mask: [
            R.nn.attention(q, k, v, causal_mask="TopLeft"),
            R.nn.attention(q, k, v, None, tvm.tirx.FloatImm("float32", 0.3), "BottomRight"),
            *(R.nn.attention(q, k, v), R.nn.attention(q, k, v, mask)),
        ],
        lambda q, k, v, mask: [
            attended(q, k, v, is_causal=True),
            attended(q, k, v, scale=0.3, attn_mask=torch.ones(5, 7, dtype=torch.bool).tril(2)),
            *(attended(q, k, v), attended(q, k, v, attn_mask=mask)),
        ],
        *(plain(*shape, dtype=dtype) for shape in [(3, 5, 4, 12), (3, 7, 2, 12), (3, 7, 2, 6)]),
        mask,
        symbolic=(3, 5, 7) * (dtype == "float32"),
    )

case(
    "attention_with_symbolic_heads",
    lambda q, k, v: R.nn.attention(q, k, v),
    attended,
    *(plain(1, 3, 6, 8), plain(1, 5, 2, 8), plain(1, 5, 2, 8)),
    symbolic=(6, 2),
)

# ---- Scatters, with repeated indices ----

REDUCTIONS = {"add": "sum", "mean": "mean", "max": "amax", "min": "amin"}
OLD = wide(6, 5)
OLD[5] = -0.0
case(
    "scatter_elements",
    lambda x, i, y: [R.scatter_elements(x, i, y, 0, each) for each in ("update", *REDUCTIONS)],
    lambda x, i, y: [
        x.scatter(0, i, y),
        *(x.scatter_reduce(0, i, y, r) for r in REDUCTIONS.values()),
    ],
    *(OLD, RANDOM.integers(0, 5, (30, 4)), wide(30, 4)),
    symbolic=(6, 30),
)
for dtype in ("bfloat16", "int32"):
    case(
        f"scatter_nd_{dtype}",
        lambda x, i, y: [R.scatter_nd(x, i, y, each) for each in ("update", "add")],
        lambda x, i, y: [x.index_put(tuple(i.T), y, each) for each in (False, True)],
        *(wide(3, 4, 5, dtype=dtype), RANDOM.integers(-3, 3, (30, 2)), wide(30, 5, dtype=dtype)),
    )
case(
    "index_put",
    lambda x, i, j, y: [R.index_put(x, (i, j), y, each) for each in (False, True)],
    lambda x, i, j, y: [x.index_put((i, j), y, each) for each in (False, True)],
    *(OLD, RANDOM.integers(0, 5, 40), RANDOM.integers(-5, 5, 40), wide(40)),
)


def random_bits(dtype: str) -> Case:
    """Each 16-bit value is among the first operands."""
    count, word = 1 << 18, f"uint{np.dtype(dtype).itemsize * 8}"
    x, y = np.random.default_rng(1).integers(0, np.iinfo(word).max, (2, count), word)
    x[: 1 << 16] = np.arange(1 << 16)
    others = [each for each in ("float32", *SHORT_FLOATS) if each != dtype]
    return Case(
        lambda x, y: [x + y, x * y, x / y, x < y, *(R.astype(x, each) for each in others)],
        lambda x, y: [x + y, x * y, x / y, x < y, *(x.to(getattr(torch, each)) for each in others)],
        (x.view(dtype), y.view(dtype)),
        (),
    )
