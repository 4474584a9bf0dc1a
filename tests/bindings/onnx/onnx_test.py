"""Rewritten models in ONNX Runtime."""

import functools
import importlib
import itertools
import pkgutil
import re
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import samebits

onnx = pytest.importorskip("onnx")
ort = pytest.importorskip("onnxruntime")
so = pytest.importorskip("samebits.onnx")

OPS = {
    "ReduceMax": "max",
    "ReduceMin": "min",
    "ReduceSum": "sum",
    "ReduceMean": "mean",
    "ReduceProd": "prod",
    "ReduceL1": "sum_abs",
    "ReduceL2": "norm",
    "ReduceSumSquare": "sum_squares",
    "ReduceLogSumExp": "logsumexp",
    "ArgMax": "argmax",
    "ArgMin": "argmin",
    "Max": "maximum",
    "Min": "minimum",
}
REDUCE = [name for name in OPS if name.startswith("Reduce")]
# The newest that the runtime is sure to load.
IR_VERSION, OPSET = 10, 21
X = np.random.default_rng(0).normal(size=(3, 4, 5)).astype("float32")
X[0, 0, :3], X[1, 2, 3] = [1e8, 1, -1e8], np.nan
HARD = np.float32([1e8, 1, -1e8])


def session(model, **settings):
    options = ort.SessionOptions()
    options.log_severity_level = 4
    for key, value in settings.items():
        options.add_session_config_entry(f"session.{key}", value)
    try:
        options.register_custom_ops_library(so.library_path())
    except FileNotFoundError as error:
        pytest.skip(str(error))
    return ort.InferenceSession(model.SerializeToString(), options)


def ours(model):
    nodes = [node for node in model.graph.node if node.domain == "samebits"]
    return [node.op_type.removesuffix("_float16") for node in nodes]


def parse(text, opset=OPSET):
    header = f'<ir_version: {IR_VERSION}, opset_import: ["" : {opset}, "x" : 1]>'
    return onnx.parser.parse_model(header + text)


def one_node(name, arrays, opset=OPSET, **attributes):
    helper = onnx.helper
    inputs = [
        helper.make_tensor_value_info(f"x{i}", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for i, x in enumerate(arrays)
    ]
    node = helper.make_node(name, [value.name for value in inputs], ["y"], **attributes)
    graph = helper.make_graph([node], name, inputs, [helper.make_empty_tensor_value_info("y")])
    return helper.make_model(
        graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", opset)]
    )


def run(name, *arrays, **options):
    model = so.rewrite(one_node(name, arrays, **options))
    assert set(ours(model)) == {name}
    return session(model).run(None, {f"x{i}": x for i, x in enumerate(arrays)})[0]


def assert_same(got, wanted):
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    assert got.tobytes() == wanted.tobytes(), (got, wanted)


def node_tests():
    """Importing one of ONNX's generators adds its cases to a list. All of them would take long."""
    package = importlib.import_module("onnx.backend.test.case.node")
    with warnings.catch_warnings(action="ignore"):
        for module in pkgutil.iter_modules(package.__path__):
            if re.fullmatch("reduce.*|(arg)?(max|min)", module.name):
                importlib.import_module(f"{package.__name__}.{module.name}")
    return [
        case
        for case in package._NodeTestCases
        if any(node.op_type in OPS for node in case.model.graph.node)
    ]


NODE_TESTS = node_tests()


@functools.cache
def runtime_has_opset(opset):
    try:
        ort.InferenceSession(one_node("Abs", [HARD], opset).SerializeToString())
    except ort.capi.onnxruntime_pybind11_state.Fail:
        return False
    return True


def test_each_op_has_node_tests():
    models = [case.model for case in NODE_TESTS if "expanded" not in case.name]
    runnable = [model for model in models if runtime_has_opset(model.opset_import[0].version)]
    assert {model.graph.node[0].op_type for model in runnable} == set(OPS)


@pytest.mark.parametrize("case", NODE_TESTS, ids=lambda case: case.name)
def test_onnx_node_test(case):
    if not runtime_has_opset(opset := case.model.opset_import[0].version):
        pytest.skip(f"this ONNX Runtime loads no model of opset {opset}")
    model = so.rewrite(case.model)
    assert ours(model) and not any(n.op_type in OPS and not n.domain for n in model.graph.node)
    runner = session(model)
    for inputs, outputs in case.data_sets:
        feed = {v.name: np.asarray(x) for v, x in zip(model.graph.input, inputs, strict=True)}
        for got, wanted in zip(runner.run(None, feed), outputs, strict=True):
            np.testing.assert_allclose(got, wanted, case.rtol, case.atol, strict=True)


@pytest.mark.parametrize("name", REDUCE)
@pytest.mark.parametrize("opset", [7, 11, 13, 18, OPSET])
def test_each_way_to_give_axes(name, opset):
    op = getattr(samebits, OPS[name])
    assert_same(run(name, X, opset=opset), op(X, keepdims=True))
    assert_same(run(name, X[0, 0, 0, ...], opset=opset), op(X[0, 0, 0]))
    if "axes" in onnx.defs.get_schema(name, opset).attributes:
        assert_same(run(name, X, opset=opset, axes=[2, 0], keepdims=0), op(X, (0, 2)))
        return
    none = np.int64([])
    assert_same(run(name, X, np.int64([-1, 0]), opset=opset, keepdims=0), op(X, (0, 2)))
    assert_same(run(name, X, none, opset=opset, keepdims=0), op(X))
    assert_same(run(name, X, none, opset=opset, noop_with_empty_axes=1), op(X, ()))
    assert_same(run(name, X, opset=opset, noop_with_empty_axes=1, keepdims=0), op(X, ()))
    assert_same(
        run(name, X, np.int64([1]), opset=opset, noop_with_empty_axes=1, keepdims=0), op(X, 1)
    )


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefd"])
def test_types_and_empty_sets(dtype):
    x = np.array([[3, 0, 100], [100, 1, 100]]).astype(dtype)
    empty, axes = x[:, :0], np.int64([1])
    if x.dtype.kind in "iu":
        limits = np.iinfo(dtype).min, np.iinfo(dtype).max
    else:
        limits = (False, True) if dtype == "?" else (-np.inf, np.inf)
    for name, limit in zip(("ReduceMax", "ReduceMin"), limits, strict=True):
        assert_same(run(name, empty, axes), np.full((2, 1), limit, dtype))
        assert_same(run(name, x, axes, keepdims=0), getattr(np, OPS[name])(x, 1))
    if dtype != "?":
        assert_same(run("ArgMax", x, axis=-1, select_last_index=1), np.int64([[2], [2]]))
        assert_same(run("ArgMin", x, keepdims=0), np.int64([0, 0, 0]))
        assert_same(run("Min", x, x[::-1].copy()), np.minimum(x, x[::-1]))
        assert_same(run("ReduceSum", x, axes), x.sum(1, dtype, keepdims=True))


def test_integer_results_wrap():
    assert_same(run("ReduceProd", np.int32([65537, 65537])), np.int32([131073]))


def test_narrow_floats_are_rounded_once():
    text = """g (float[3] x) => (float y, float z) {
        h = Cast <to = 10> (x)  s = ReduceSum <keepdims = 0> (h)  y = Cast <to = 1> (s)
        b = Cast <to = 16> (x)  m = ReduceMean <keepdims = 0> (b)  z = Cast <to = 1> (m) }"""
    x = np.float32([2048, 1, 2**-20])
    assert session(so.rewrite(parse(text))).run(None, {"x": x}) == [2050, 684]


def test_float16_stays_so_between_nodes_that_run_in_float32():
    model = parse("""g (float16[3] x) => (float16[1] y) {
        a = Add (x, x)  s = ReduceSum (a)  y = Add (s, s) }""")
    x = np.float16([1024, 0.5, 2**-20])
    assert session(so.rewrite(model)).run(None, {"x": x}) == [4100]


def test_a_domain_that_only_a_function_imports():
    model = parse("""g (float[3] x) => (float[1] y) { y = x.f (x) }
        <domain: "x", opset_import: ["" : 21]> f (a) => (b) { b = ReduceSum (a) }""")
    del model.opset_import[0]
    assert session(so.rewrite(model)).run(None, {"x": HARD}) == [1]


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_max_of_several(count):
    arrays = [X[1, 2], np.array(-0.0, "f4"), X[:, :, :1].copy(), np.zeros((4, 1), "f4")][:count]
    *_, wanted = itertools.accumulate(arrays, samebits.maximum)
    assert_same(run("Max", *arrays), wanted)


def test_subgraphs_and_functions():
    text = """g (float[3] x, bool c, int64 n) => (float y, float[N] z, float w) {
        y = If (c) <
            then_branch = a () => (float t) { t = ReduceMean <keepdims = 0> (x) },
            else_branch = b () => (float e) { samebits_0 = ReduceSum <keepdims = 0> (x)
                                              e = Min (samebits_0, samebits_0, samebits_0) }>
        z = Loop (n, "") <body = l (int64 i, bool go) => (bool on, float s) {
            on = Identity (go)
            s = If (on) <
                then_branch = c () => (float u) { u = ReduceSum <keepdims = 0> (x) },
                else_branch = d () => (float v) { v = ReduceMax <keepdims = 0> (x) }> }>
        w = x.average <keep = 0> (x) }
        <domain: "x", opset_import: ["" : 21]>
        average <keep> (a) => (b) { b = ReduceMean <keepdims : int = @keep> (a) }"""
    model = so.rewrite(parse(text))
    onnx.checker.check_model(model, full_check=True)
    assert str(model.graph).count('domain: "samebits"') == 7
    runner, third = session(model), np.float32(1 / 3)
    for condition, wanted in (True, third), (False, 1):
        y, z, w = runner.run(None, {"x": HARD, "c": np.array(condition), "n": np.array(2)})
        assert (y, z.tolist(), w) == (wanted, [1, 1], third)


def test_the_rest_is_left_alone():
    text = """g (float[3] x, int32[3] i) => (float[1] a, float[3] b, int32[1] c, int32[1] d) {
        a = ReduceLogSum (x)  b = Clip (x)  j = Abs (i)  c = ReduceMean (j)  d = ReduceL2 (i)
        e = x.ReduceSum (x)  f = Exp (x) }"""
    with pytest.warns(UserWarning, match="nothing was changed"):
        assert so.rewrite(parse(text)) == parse(text)


def test_a_function_is_not_a_custom_op():
    model = parse("g (float[3] x) => (float[3] y) { y = samebits.Exp (x) }")
    model.opset_import.append(onnx.helper.make_opsetid("samebits", 1))
    with pytest.raises(Exception, match=r"samebits:Exp.* is not a registered"):
        session(model)


def test_an_unknown_type_is_reported():
    model = parse(
        "g (float[3] x) => (float[1] y) { a = x.Op (x)  b = ReduceMean (a)  y = Abs (b) }"
    )
    with pytest.warns(UserWarning, match="type of 'a' cannot be inferred"):
        assert so.rewrite(model) == model


def test_rewriting_copies_and_keeps_shapes():
    text = "g (float[N, 3] x) => (float[N] y) { s = ReduceSum <axes = [1]> (x)  y = Squeeze (s) }"
    model = parse(text, 11)
    rewritten = so.rewrite(model)
    assert model == parse(text, 11) and so.rewrite(rewritten) == rewritten
    assert "float[N,1] s" in onnx.printer.to_text(rewritten.graph)
    with pytest.raises(TypeError, match="wanted a ModelProto"):
        so.rewrite("model.onnx")


def test_initializers():
    text = """g (float[2, 3] x, int64[1] axes = {0}) => (int64[1] y, float z) {
        s = ReduceSum <keepdims = 0> (x, axes)  y = Shape (s)
        m = ReduceMean <keepdims = 0> (weights)  z = Abs (m) }"""
    model = parse(text)
    weights = np.tile(HARD, 1000)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    feed = {"x": X[0, :2, :3].copy(), "axes": np.int64([1])}
    assert session(so.rewrite(model)).run(None, feed) == [2, np.float32(1 / 3)]


def test_threads_and_flush_to_zero():
    x = np.random.default_rng(1).integers(1, 4, 1 << 21, "uint32")
    model = so.rewrite(one_node("ReduceSum", [x.view("float32")]))
    # The setting sticks to the thread that makes the session.
    with ThreadPoolExecutor(3) as pool:
        runner = pool.submit(session, model, set_denormal_as_zero="1").result()
        results = pool.map(lambda _: runner.run(None, {"x0": x.view("float32")})[0], range(6))
        assert {result.view("uint32").item() for result in results} == {x.sum()}


@pytest.mark.parametrize(
    ("name", "arrays", "words"),
    [
        ("ReduceSum", [X, np.int64([3])], "axis 3 is out of range"),
        ("ReduceSum", [X, np.int64([[0]])], "axis has rank 2"),
        ("ArgMax", [X[:0]], "empty"),
        ("Max", [X, HARD], "broadcast"),
        ("ReduceMax", [np.array(["a"], object)], "element type 8"),
    ],
)
def test_a_refusal_names_its_cause(name, arrays, words):
    with pytest.raises(Exception, match=f"INVALID_ARGUMENT.*{words}"):
        run(name, *arrays)


def test_a_build_without_the_adapter_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setattr(so._rewrite, "__file__", str(tmp_path / "onnx" / "_rewrite.py"))
    with pytest.raises(FileNotFoundError, match=r"onnxruntime-cpp.*ONNXRUNTIME_INCLUDE_DIR"):
        so.library_path()


def test_inlining_keeps_the_defaults_of_attributes():
    header = f'<domain: "x", opset_import: ["" : {OPSET}, "x" : 1]>'
    model = parse(f"""
        main (float[2] v) => (float a, float b, float c, float d, float e) {{
            a = x.inner (v)
            b = x.inner <slope = 2.0> (v)
            c = x.passes_on (v)
            d = x.passes_on <s = 4.0> (v)
            e = x.has_default (v)
        }}
        {header} inner <slope: float = 0.5, keep: int = 0> (v) => (y) {{
            leaked = LeakyRelu <alpha: float = @slope> (v)
            y = ReduceMean <keepdims: int = @keep> (leaked)
        }}
        {header} passes_on <s> (v) => (y) {{ y = x.inner <slope: float = @s> (v) }}
        {header} has_default <t: float = 8.0> (v) => (y) {{ y = x.passes_on <s: float = @t> (v) }}
    """)
    rewritten = so.rewrite(model)
    assert ours(rewritten) == ["ReduceMean"] * 5
    results = session(rewritten).run(None, {"v": np.float32([-2, 0])})
    assert [each.tolist() for each in results] == [-0.5, -2, -0.5, -4, -8]
