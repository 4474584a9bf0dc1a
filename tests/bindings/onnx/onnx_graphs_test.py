"""rewrite(strict=True) on whole graphs: the optimiser, subgraphs, refusals and malformed nodes."""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
ort = pytest.importorskip("onnxruntime")

import samebits.onnx  # noqa: E402
from onnx_sessions import LEVELS, assert_same_bits, model_of, parse, session, strict  # noqa: E402
from samebits.onnx._strict.tensor import Tensor  # noqa: E402

X = np.append(np.random.default_rng(0).normal(size=199), -0.0).astype("float32")
H, HARD = X.astype("float16"), np.float32([[1e8, 1, -1e8]])
ZERO, ONE = (f"c = Constant <value = float {{{n}}}> ()" for n in (0, 1))
TEMPTATIONS = {
    "x + 0": (f"{ZERO}  n = Neg (x)  s = Add (n, c)  y = Neg (s)", -X, -(X + 0)),
    "a zero that is folded": (
        f"{ONE}  z = Sub (c, c)  n = Neg (x)  s = Add (z, n)  y = Neg (s)",
        *(-X, -(X + 0)),
    ),
    "1 / x * y": (
        f"{ONE}  n = Abs (x)  r = Div (c, n)  y = Mul (r, x)",
        X[:-1],
        1 / abs(X[:-1]) * X[:-1],
    ),
    "a reciprocal": (
        "n = Abs (x)  r = Reciprocal (n)  y = Mul (r, x)",
        X[:-1],
        1 / abs(X[:-1]) * X[:-1],
    ),
}


@pytest.mark.parametrize("name", TEMPTATIONS)
def test_the_optimiser_changes_nothing(name, monkeypatch):
    body, x, wanted = TEMPTATIONS[name]
    model = model_of(body, {"x": x})
    for level in LEVELS:
        assert_same_bits(session(strict(model), level).run(None, {"x": x})[0], wanted)
    monkeypatch.setattr(Tensor, "hidden", lambda self: self)
    assert session(strict(model)).run(None, {"x": x})[0].tobytes() != wanted.tobytes()


@pytest.mark.parametrize(
    ("body", "x", "wanted"),
    [
        ("p = Mul (x, x)  s = Add (p, x)  y = Mul (s, x)", H, (H * H + H) * H),
        ("h = Cast <to = 10> (x)  s = Add (h, h)  y = Cast <to = 1> (s)", X, np.float32(H + H)),
        ("m = Greater (x, x)  n = Neg (x)  y = Where (m, x, n)", X, -X),
        ("m = Equal (x, x)  n = Neg (x)  y = Where (m, x, n)", X, X),
        ("r = Relu (x)  y = Clip (r)", X, np.where(X > 0, X, 0)),
    ],
)
def test_each_node_rounds_and_keeps_its_zeros(body, x, wanted):
    model = strict(model_of(body, {"x": x}))
    for level in LEVELS:
        assert_same_bits(session(model, level).run(None, {"x": x})[0], wanted)


def test_without_the_custom_op_after_it_a_cast_is_undone(monkeypatch):
    """The runtime has no float16 Tile, so it casts back, and then drops both casts."""
    feed = {"x": X, "once": np.array([1])}
    model = model_of("h = Cast <to = 10> (x)  t = Tile (h, once)  y = Cast <to = 1> (t)", feed)
    assert_same_bits(session(strict(model)).run(None, feed)[0], np.float32(H))
    monkeypatch.setattr(Tensor, "hidden", lambda self: self)
    assert_same_bits(session(strict(model)).run(None, feed)[0], X)


def test_constants_are_not_folded_by_the_runtimes_kernels():
    model = parse("""g () => (float[1] y, float[2] z)
        <float[1, 3] a = {1e8, 1, -1e8}, float[3] b = {1, 1, 1},
         float[1] p = {0}, float[1] n = {-0.0}>
        { y = MatMul (a, b)  q = Mul (p, y)  m = Mul (n, y)  z = Concat <axis = 0> (q, m) }""")
    for level in LEVELS:
        y, z = session(strict(model), level).run(None, {})
        assert_same_bits(np.append(y, z), np.float32([1, 0, -0.0]))


def test_subgraphs_and_functions():
    model = parse("""g (float[1, 3] x, bool c, int64 n) => (float[1] y, float[N, 1] z)
        <float[3] ones = {1, 1, 1}> {
        y = If (c) <
            then_branch = a () => (float[1] t) { t = local.dot (x, ones) },
            else_branch = b () => (float[1] e) { samebits_0 = MatMul (x, ones)
                                                 e = Exp (samebits_0) }>
        z = Loop (n, "") <body = l (int64 i, bool go) => (bool on, float[1] s) {
            on = Identity (go)
            s = Einsum <equation = "ij,j"> (x, ones) }> }
        <domain: "local", opset_import: ["" : 21]> dot (a, b) => (c) { c = MatMul (a, b) }""")
    before, rewritten = model.SerializeToString(), strict(model)
    assert model.SerializeToString() == before
    onnx.checker.check_model(rewritten, full_check=True)
    for each in rewritten, strict(rewritten):
        for condition, wanted in (True, 1), (False, np.float32(np.e)):
            y, z = session(each).run(None, {"x": HARD, "c": np.array(condition), "n": np.array(2)})
            assert (y.tolist(), z.tolist()) == ([wanted], [[1], [1]])


def test_an_exponent_that_a_caller_may_override():
    model = strict(parse("g (float x, float e = {2}) => (float y) { y = Pow (x, e) }"))
    assert session(model).run(None, {"x": np.array(3, "f"), "e": np.array(4, "f")}) == [81]


def test_external_weights_are_not_read(tmp_path):
    model = parse("g (float[1, 3] x) => (float[1] y) { p = MatMul (x, w)  y = Pow (p, e) }")
    for name, weights in ("w", np.float32([3, 3, 3])), ("e", np.float32(2)):
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, tmp_path / "a.onnx", save_as_external_data=True, size_threshold=0)
    onnx.save(strict(onnx.load(tmp_path / "a.onnx", load_external_data=False)), tmp_path / "b.onnx")
    assert session(onnx.load(tmp_path / "b.onnx")).run(None, {"x": HARD}) == [9]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("y = RandomUniformLike (x)", "RandomUniformLike node that makes 'y': it draws random"),
        ("[mine] y = local.Thing (x)", "local.Thing node 'mine': samebits has no steps"),
        ("y = com.microsoft.Attention (x)", "Attention .*rewrite the original model"),
        ("y = com.microsoft.nchwc.Conv (x, x)", "nchwc.Conv .*rewrite the original model"),
        ("y = Invented (x)", "no such op in opset 21"),
        ("y = LRN <size = 3> (x)", "LRN .*not known to give the same bits"),
        ('t = Constant <value = bool {1}> ()  y = Dropout (x, "", t)', "may draw random"),
        ('y = Resize <mode = "linear"> (x, "", x)', "nearest"),
        ("y = QuantizeLinear (x, x)", "quantised"),
        ("d = Cast <to = 11> (x)  y = Exp (d)", "no exp of float64"),
        ("d = Cast <to = 11> (x)  y = SoftmaxCrossEntropyLoss (d, d)", "defines it by .*float64"),
        ("a = local.Thing (x)  y = Add (a, a)", "(?s)2 nodes.*type of 'a' cannot be inferred"),
        ("y = Conv (x, x)", "kernel's shape is not known"),
        ("y = Conv <kernel_shape = [2]> (x, w)", "not the weight's shape"),
        ('y = Einsum <equation = "i->i"> (x)', "rank does not fit"),
        ("y = MatMul (x)", "MatMul .*inputs"),
        ('y = MatMul ("", x)', "MatMul .*inputs"),
        ('y = Einsum <equation = "ij->k"> (x)', "labels are wrong"),
        ("y = If (x) <then_branch = a () => (t) { t = Det (x) }>", "Det node that makes 't'"),
    ],
)
def test_a_refusal_names_the_node_and_its_cause(body, words):
    model = model_of(body, {"x": HARD})
    model.graph.initializer.append(onnx.numpy_helper.from_array(HARD[None], "w"))
    with pytest.raises(samebits.onnx.StrictError, match=words):
        strict(model)


def test_einsum_refuses_summed_axes_that_only_have_the_same_product():
    feed = {"a": X[:6].reshape(2, 3), "b": X[:6].reshape(3, 2)}
    model = strict(model_of('y = Einsum <equation = "ij,ij"> (a, b)', feed))
    with pytest.raises(Exception, match=r"ONNXRuntimeError.*Einsum/"):
        session(model).run(None, feed)


def test_strict_after_a_rewrite_that_declared_no_types():
    body = """s = samebits.ReduceSum (x)  i = samebits.ArgMax <axis = 1> (x)
        f = Cast <to = 1> (i)  y = Add (s, f)"""
    assert session(strict(model_of(body, {"x": HARD}))).run(None, {"x": HARD}) == [1]


def test_warning_lists_the_nodes_and_moves_the_rest():
    model = model_of("h = Hardmax (x)  a = Asinh (h)  y = Gemm <transB = 1> (x, x)", {"x": HARD})
    with pytest.warns(RuntimeWarning, match="(?s)2 nodes.*Hardmax.*Asinh") as caught:
        rewritten = samebits.onnx.rewrite(model, strict=True, unknown="warn")
    assert caught[0].filename == __file__
    assert [node.op_type for node in rewritten.graph.node] == ["Hardmax", "Asinh", "Step_float32"]
    with pytest.raises(ValueError, match="without strict=True"):
        samebits.onnx.rewrite(model, unknown="warn")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("y = samebits.Step_float32 (x)", "no step is called"),
        ('y = samebits.Step_float32 <step = "call"> (x)', "`op` is missing"),
        ('y = samebits.Step_float32 <step = "call", op = "exq"> (x)', "exq"),
        ('y = samebits.Step_float32 <step = "call", op = "minmax"> (x)', "too many"),
        ('y = samebits.Step_float32 <step = "call", op = "matmul"> (x)', "x2"),
        ('y = samebits.Step_int8 <step = "call", op = "exp"> (x)', "int8"),
        ('y = samebits.Step_float32 <step = "call", op = "exp"> (x, x, x, x, x, x, x)', "7 inputs"),
        ('y = samebits.Step_float32 <step = "call", op = "sum", axis = 9> (x)', "input 9"),
        ('y = samebits.Step_float32 <step = "call", op = "sum", first_axis = -4> (x)', "axis -4"),
        ('y = samebits.Step_float32 <step = "running", op = "sum"> (x, x)', "not one int64"),
        ('y = samebits.Step_float32 <step = "running", op = "sum"> (x, i)', "axis 7"),
        ('y = samebits.Step_float32 <step = "select"> (x, x)', "input 2 is missing"),
        ('y = samebits.Step_float32 <step = "select"> (x, x, x)', "wanted bool"),
        ('y = samebits.Step_int8 <step = "select"> (m, i, i)', "result is int8"),
        ('y = samebits.Step_float32 <step = "select"> (m, x, x)', "cannot be broadcast"),
        ('y = samebits.Step_int64 <step = "integer_power"> (x, i)', "wanted int64"),
        ('y = samebits.Step_float32 <step = "scatter"> (x, i, x)', "do not fit"),
        ('y = samebits.Step_float32 <step = "scatter"> (x, x, x, i)', "do not fit"),
        ('y = samebits.Step_int8 <step = "scatter"> (v, i, s)', "updates of int8"),
        ('y = samebits.Step_float32 <step = "scatter"> (v, i, s)', "index 7 is out of range"),
        (
            'j = Sign (i)  y = samebits.Step_float32 <step = "scatter", op = "prod"> (v, j, s)',
            "factors",
        ),
        ('j = Sign (i)  y = samebits.Step_float32 <step = "scatter", op = "exp"> (v, j, s)', "exp"),
        ('y = samebits.Step_int64 <step = "window_places"> (x, i)', "settings are not for"),
        ('y = samebits.Step_float32 <step = "take"> (v, i, s)', "wanted planes"),
        ('y = samebits.Step_float64 <step = "take"> (x, i, s)', "result is float64"),
        ("y = MaxPool <kernel_shape = [4]> (x)", "no window fits"),
        ("y = MaxPool <kernel_shape = [1], strides = [0]> (x)", "a setting is 0"),
    ],
)
def test_a_malformed_node_is_an_error(body, words):
    feed = {"x": HARD[None], "v": HARD[0], "s": np.array(1, "f"), "i": np.array([7])}
    feed["m"] = np.array([True, False])
    with pytest.raises(Exception, match=f"ONNXRuntimeError.*{words}"):
        session(strict(model_of(body, feed))).run(None, feed)
