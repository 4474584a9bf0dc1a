"""One transformer block, written with the same steps in three hosts, has one digest in all."""

import importlib
from pathlib import Path

import numpy as np
import pytest
import samebits

torch = pytest.importorskip("torch")
samebits_torch = importlib.import_module("samebits.torch")

BATCH, LENGTH, WIDTH, HEADS = 2, 19, 96, 4
HEAD = WIDTH // HEADS
EPS = 1e-5
DIGEST = "2e611a6c80cf8214e81cfbe94c6fbdf7f9e91e39dc3658e13711084af004b1a7"

HAS_GPU = any(each["device"] == "cuda" and each["device_count"] for each in samebits.devices())
ON_A_GPU = pytest.param("cuda", marks=pytest.mark.skipif(not HAS_GPU, reason="no GPU"))


def make_tensors():
    """Made from random integers, so that they are the same on every machine."""
    stream = np.random.PCG64(22)

    def noise(scale, *shape):
        whole = stream.random_raw(shape).view(np.int64) >> 40
        return (whole * (scale / 2**23)).astype(np.float32)

    weights = {
        "mask": np.triu(np.full((LENGTH, LENGTH), -np.inf, np.float32), 1),
        "root": np.array(np.sqrt(HEAD), np.float32),
    }
    layers = dict.fromkeys(["query", "key", "value", "out"], (WIDTH, WIDTH))
    for name, shape in (layers | {"up": (4 * WIDTH, WIDTH), "down": (WIDTH, 4 * WIDTH)}).items():
        weights |= {f"{name}_weight": noise(0.25, *shape), f"{name}_bias": noise(0.5, shape[0])}
    for name in ("first", "second"):
        weights |= {f"{name}_weight": 1 + noise(0.5, WIDTH), f"{name}_bias": noise(0.5, WIDTH)}
    return noise(2, BATCH * LENGTH, WIDTH), weights


X, WEIGHTS = make_tensors()


def block(host, x):
    def layer(step, name, x):
        return step(x, host.weight(f"{name}_weight"), host.weight(f"{name}_bias"))

    def heads(name, x, order):
        split = host.reshape(layer(host.linear, name, x), (BATCH, LENGTH, HEADS, HEAD))
        return host.permute(split, order)

    normal = layer(host.layer_norm, "first", x)
    scores = host.matmul(heads("query", normal, (0, 2, 1, 3)), heads("key", normal, (0, 2, 3, 1)))
    scores = host.add(host.divide(scores, host.weight("root")), host.weight("mask"))
    mixed = host.matmul(host.softmax(scores), heads("value", normal, (0, 2, 1, 3)))
    joined = host.reshape(host.permute(mixed, (0, 2, 1, 3)), X.shape)
    # A product and a sum in a row, which a compiler would like to contract.
    x = host.add(host.multiply(layer(host.linear, "out", joined), host.weight("first_weight")), x)
    hidden = host.gelu(layer(host.linear, "up", layer(host.layer_norm, "second", x)))
    return host.add(x, layer(host.linear, "down", hidden))


class PyTorch:
    def __init__(self, device):
        functional = torch.nn.functional
        self.weight = lambda name: torch.from_numpy(WEIGHTS[name]).to(device)
        self.linear, self.matmul, self.gelu = functional.linear, torch.matmul, functional.gelu
        self.add, self.multiply, self.divide = torch.add, torch.mul, torch.div
        self.reshape, self.permute = torch.reshape, torch.permute
        self.softmax = lambda x: x.softmax(-1)
        self.layer_norm = lambda x, w, b: functional.layer_norm(x, [WIDTH], w, b, EPS)


class Onnx:
    def __init__(self, onnx):
        self.onnx, self.nodes = onnx, []
        self.weight = str
        self.linear = self.node_of("Gemm", transB=1)
        self.layer_norm = self.node_of("LayerNormalization", epsilon=EPS)
        self.matmul, self.softmax, self.gelu = map(self.node_of, ["MatMul", "Softmax", "Gelu"])
        self.add, self.multiply, self.divide = map(self.node_of, ["Add", "Mul", "Div"])
        self.permute = lambda x, order: self.node_of("Transpose", perm=order)(x)

    def node_of(self, op_type, **attributes):
        def add_node(*inputs):
            name = f"v{len(self.nodes)}"
            self.nodes.append(self.onnx.helper.make_node(op_type, inputs, [name], **attributes))
            return name

        return add_node

    def reshape(self, x, shape):
        return self.node_of("Reshape")(x, self.node_of("Constant", value_ints=shape)())

    def model(self):
        helper = self.onnx.helper
        ends = [
            [helper.make_tensor_value_info(name, self.onnx.TensorProto.FLOAT, X.shape)]
            for name in ("x", block(self, "x"))
        ]
        weights = [self.onnx.numpy_helper.from_array(each, name) for name, each in WEIGHTS.items()]
        graph = helper.make_graph(self.nodes, "block", *ends, weights)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])


class Relax:
    def __init__(self, relax):
        self.relax, op = relax, relax.op
        self.weight = lambda name: relax.const(WEIGHTS[name])
        self.linear, self.matmul = op.linear, op.matmul
        self.softmax, self.gelu = op.nn.softmax, op.nn.gelu
        self.add, self.multiply, self.divide = op.add, op.multiply, op.divide
        self.reshape, self.permute = op.reshape, op.permute_dims
        self.layer_norm = lambda x, w, b: op.nn.layer_norm(x, w, b, [-1], EPS)

    def module(self):
        builder = self.relax.BlockBuilder()
        x = self.relax.Var("x", self.relax.TensorType(X.shape, "float32"))
        with builder.function("main", [x]):
            with builder.dataflow():
                result = builder.emit_output(block(self, x))
            builder.emit_func_output(result)
        return builder.get()


def digest(array):
    return samebits_torch.digest(torch.from_numpy(array))


@pytest.mark.parametrize("device", ["cpu", ON_A_GPU])
def test_pytorch(device):
    with samebits_torch.strict():
        result = block(PyTorch(device), torch.from_numpy(X).to(device))
    assert samebits_torch.digest(result) == DIGEST
    plain = block(PyTorch("cpu"), torch.from_numpy(X))
    torch.testing.assert_close(result.cpu(), plain, rtol=1e-4, atol=1e-4)
    assert samebits_torch.digest(plain) != DIGEST


@pytest.mark.parametrize("optimisation", ["ORT_DISABLE_ALL", "ORT_ENABLE_ALL"])
def test_onnx_runtime(optimisation):
    onnx, onnxruntime = map(pytest.importorskip, ["onnx", "onnxruntime"])
    adapter = importlib.import_module("samebits.onnx")
    if not Path(samebits.library_path()).with_name("libsamebits_onnxruntime.so").exists():
        pytest.skip("the ONNX Runtime adapter was not built")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, optimisation)
    options.register_custom_ops_library(adapter.library_path())
    model = adapter.rewrite(Onnx(onnx).model(), strict=True)
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    assert digest(*session.run(None, {"x": X})) == DIGEST


@pytest.mark.parametrize("target", ["llvm", ON_A_GPU])
def test_relax(target):
    tvm, relax = map(pytest.importorskip, ["tvm", "tvm.relax"])
    module = importlib.import_module("samebits.tvm").legalize(Relax(relax).module(), strict=True)
    with tvm.target.Target(target) as current:
        program = tvm.compile(module, current)
    device = tvm.cuda() if target == "cuda" else tvm.cpu()
    result = relax.VirtualMachine(program, device)["main"](tvm.runtime.tensor(X, device))
    assert digest(result.numpy()) == DIGEST
