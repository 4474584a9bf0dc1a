"""The built-in targets. Each finds its spelling of an op from the op's row."""

import functools
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from .. import __version__, _dtypes
from .._table import Row, default_eps, devices
from ._kinds import kind_of
from ._model import Missing
from ._targets import Source, Target, needs_ml_dtypes, takes_axis

_COMMON_DTYPES = ("int32", "float16", "bfloat16", "float32", "float64")


def _require(is_there: object, absence: str) -> None:
    if not is_there:
        raise Missing(absence)


def _has(module: str, dotted: str) -> bool:
    start: Any = import_module(module)
    found = functools.reduce(lambda at, name: getattr(at, name, None), dotted.split("."), start)
    return found is not None


def _numpy_call(row: Row, module: str, alias: str) -> str:
    """The call in a module that follows NumPy's names, or "" if it has none."""
    name = row["numpy"].removeprefix("numpy.")
    if not name or not _has(module, name):
        return ""
    # NumPy's average takes its axis second, so its weights need their keyword.
    operands = ["weights={}" if each == "weights" else "{}" for each in row["inputs"]]
    return f"{alias}.{name}({', '.join(operands + ['axis={}'] * takes_axis(row))})"


def _arguments(row: Row, axis: str = "axis") -> str:
    return ", ".join(["{}"] * len(row["inputs"]) + [axis + "={}"] * takes_axis(row))


def _axis_names(row: Row) -> list[str]:
    """For each operand, a letter for each of its axes in the layout "rows"."""
    if row["shape_rule"] == "matmul":
        return ["mn", "nk"]
    return ["mn" if takes_axis(row) else "n"] * len(row["inputs"])


def _parameters(row: Row) -> tuple[str, str]:
    """For a function in a target's source: its operands, and all its parameters."""
    operands = ", ".join("abcdefgh"[: len(row["inputs"])])
    return operands, operands + ", axis" * takes_axis(row)


class NumPy(Target):
    name, version = "numpy", np.__version__

    def __init__(self, device: str) -> None:
        super().__init__(device)
        _require(device == "cpu", "NumPy runs only on the CPU")

    def source(self, row: Row, dtype: str) -> Source | None:
        call = _numpy_call(row, "numpy", "np")
        return Source("", call) if call else None

    def pairs(self) -> list[tuple[str, str]]:
        """The loops for bfloat16 are those of ml_dtypes, and not NumPy's to answer for."""
        return [(op, dtype) for op, dtype in super().pairs() if not needs_ml_dtypes(dtype)]


def _torch_arrays(call: str, dtype: str, device: str) -> Source:
    moved = "" if device == "cpu" else f".to({device!r})"
    if not needs_ml_dtypes(dtype):
        put = "torch.from_numpy({})" + moved
        return Source("import torch", call, put, "{}.numpy(force=True)")
    carrier = "int16" if dtype == "bfloat16" else "int8"
    setup = f"""import torch
def to_numpy(y):
    if y.dtype != torch.{dtype}:
        return y.numpy(force=True)
    return y.view(torch.{carrier}).numpy(force=True).view(ml_dtypes.{dtype})"""
    put = f"torch.from_numpy({{}}.view(np.{carrier})).view(torch.{dtype}){moved}"
    return Source(setup, call, put, "to_numpy({})")


class Torch(Target):
    name = "torch"

    def __init__(self, device: str) -> None:
        super().__init__(device)
        torch = import_module("torch")
        self.version = str(torch.__version__)
        _require(device == "cpu" or torch.cuda.is_available(), "PyTorch finds no GPU")

    def source(self, row: Row, dtype: str) -> Source | None:
        if not row["pytorch"]:
            return None
        if eps := default_eps(row):
            source = _torch_arrays("along({}, {})", dtype, self.device)
            source.setup += f"""
def along(x, axis):
    x = x.movedim(axis, -1)
    return {row["pytorch"]}(x, x.shape[-1:], eps={eps}).movedim(-1, axis)"""
            return source
        arguments = _arguments(row, "dim")
        if any(option["name"] == "correction" for option in row["options"]):
            arguments += ", correction=0"
        return _torch_arrays(f"{row['pytorch']}({arguments})", dtype, self.device)


class TorchCompile(Torch):
    name = "torch-compile"
    dtypes = ("float32",)
    layouts = ("rows", "columns")
    least_extent = 2

    def source(self, row: Row, dtype: str) -> Source | None:
        if source := super().source(row, dtype):
            operands, parameters = _parameters(row)
            body = source.call.format(*parameters.split(", "))
            sizes = {"m": 16, "n": 37, "k": 24}
            ones = [
                f"{name}.new_ones({[sizes[axis] for axis in axes]})"
                for name, axes in zip(operands.split(", "), _axis_names(row), strict=True)
            ]
            fixed = ", ".join(ones + ["axis"] * takes_axis(row))
            # Without fullgraph, a function that has been compiled too often would run eagerly.
            source.setup += f"""
torch.compiler.reset()
torch._dynamo.config.recompile_limit = 64
compiled = torch.compile(lambda {parameters}: {body}, dynamic=True, fullgraph=True,
                         options=dict(deterministic=True))  # no choice of kernel by timing
def kernel({parameters}):
    compiled({fixed})  # The first sizes seen steer the code for all sizes.
    return compiled({parameters})"""
            source.call = f"kernel({_arguments(row)})"
        return source


def _jax_call(row: Row) -> str:
    """Empty if JAX has no such op."""
    name, arguments = row["name"], _arguments(row)
    if call := _numpy_call(row, "jax.numpy", "jnp"):
        return call
    if name == "layer_norm":
        return f"jax.nn.standardize({arguments}, epsilon={default_eps(row)})"
    if name == "gelu":
        return "jax.nn.gelu({}, approximate=False)"
    if row["kind"] in ("function", "normalisation"):
        for module in ("jax.nn", "jax.lax"):
            if _has(module, name):
                return f"{module}.{name}({arguments})"
    return ""


class Jax(Target):
    name = "jax"
    dtypes = _COMMON_DTYPES
    layouts = ("rows", "columns")
    compiles_each_shape = True

    def __init__(self, device: str) -> None:
        super().__init__(device)
        jax = import_module("jax")
        self.version = jax.__version__
        try:
            jax.devices(device)
        except RuntimeError as error:
            raise Missing(f"JAX finds no {device} device") from error

    def source(self, row: Row, dtype: str) -> Source | None:
        if not (call := _jax_call(row)):
            return None
        parameters = _parameters(row)[1]
        static = ', static_argnames="axis"' * takes_axis(row)
        setup = f"""import jax, jax.numpy as jnp
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_default_device", jax.devices("{self.device}")[0])
options = dict(xla_gpu_autotune_level=0)  # no choice of kernel by timing
kernel = jax.jit(lambda {parameters}: {call.format(*parameters.split(", "))}{static},
                 compiler_options=options)"""
        on_constants = f"jax.jit(lambda: {call}, compiler_options=options)()"
        return Source(
            setup, f"kernel({_arguments(row)})", "jax.device_put({})", on_constants=on_constants
        )


class CuPy(Target):
    name = "cupy"
    dtypes = ("int32", "float16", "float32", "float64")

    def __init__(self, device: str) -> None:
        super().__init__(device)
        _require(device == "cuda", "CuPy runs only on a GPU")
        cupy = import_module("cupy")
        self.version = cupy.__version__
        try:
            _require(cupy.cuda.runtime.getDeviceCount(), "CuPy finds no GPU")
        except RuntimeError as error:
            raise Missing("CuPy finds no GPU") from error

    def source(self, row: Row, dtype: str) -> Source | None:
        call = _numpy_call(row, "cupy", "cupy")
        return Source("import cupy", call, "cupy.asarray({})", "cupy.asnumpy({})") if call else None


# Opset 12 is the last in which every reduction takes its axes as an attribute. These ops came
# later, or until then took all the axes from `axis` on.
_ONNX_OPSET = 12
_LATER_OPSETS = {
    **{"Softmax": 13, "LogSoftmax": 13, "LayerNormalization": 17},
    **{"Gelu": 20, "RMSNormalization": 23},
}
_ONNX_SETUP = """import functools, onnxruntime
from onnx import helper, numpy_helper
def session(axis=None, constants=()):
    names = {names}
    node = helper.make_node("{op}", names, ["y"]{attributes})
    element = helper.np_dtype_to_tensor_dtype(np.dtype("{dtype}"))
    inputs = [helper.make_tensor_value_info(n, element, None) for n in names[len(constants):]]
    values = [numpy_helper.from_array(c, n) for c, n in zip(constants, names)]
    graph = helper.make_graph([node], "g", inputs, [helper.ValueInfoProto(name="y")], values)
    opset = helper.make_opsetid("", {opset})
    model = helper.make_model(graph, ir_version=8, opset_imports=[opset])
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["{provider}"])
cached = functools.cache(session)"""
_ONNX_NORM = """
def along(x, axis):
    assert axis == x.ndim - 1, "the op takes all the axes from this one on"
    return cached(axis).run(None, dict(a=x, b=np.ones(x.shape[-1], x.dtype)))[0]"""


class OnnxRuntime(Target):
    name = "onnxruntime"
    dtypes = ("int8", "uint8", "int32", "int64", "float16", "float32", "float64")
    layouts = ("rows", "columns", "alone", "broadcast")

    def __init__(self, device: str) -> None:
        super().__init__(device)
        runtime = import_module("onnxruntime")
        import_module("onnx")
        self.version = runtime.__version__
        self._provider = f"{device.upper()}ExecutionProvider"
        is_there = self._provider in runtime.get_available_providers()
        _require(is_there, f"ONNX Runtime has no {self._provider}")
        _require(device == "cpu" or _has_gpu(), "there is no GPU")

    def source(self, row: Row, dtype: str) -> Source | None:
        if not row["onnx"]:
            return None
        names = _parameters(row)[0].split(", ")
        attributes, axis = "", "None"
        if takes_axis(row):
            has_one_axis = row["ties"] == "first" or row["shape_rule"] == "slices"
            attributes = ", axis=axis" if has_one_axis else ", axes=[axis]"
            attributes += ", keepdims=0" * (row["shape_rule"] == "reduce")
            axis = "{}"
        if eps := default_eps(row):  # Such an op needs a weight.
            names, attributes = [*names, "b"], f"{attributes}, epsilon={eps}"
        setup = _ONNX_SETUP.format(
            names=names,
            op=row["onnx"],
            opset=_LATER_OPSETS.get(row["onnx"], _ONNX_OPSET),
            attributes=attributes,
            dtype=dtype,
            provider=self._provider,
        )
        if eps:
            return Source(setup + _ONNX_NORM, "along({}, {})")
        slots = [f"{{{i}}}" for i in range(len(names) + 1)]
        axis = axis.replace("{}", slots.pop())
        feed = ", ".join(f"{name}={slot}" for name, slot in zip(names, slots, strict=True))
        call = f"cached({axis}).run(None, dict({feed}))[0]"
        on_constants = f"session({axis}, [{', '.join(slots)}]).run(None, dict())[0]"
        return Source(setup, call, on_constants=on_constants)


_TVM_SETUP = """import functools, tvm
from tvm import relax
device, target = tvm.{device}(), tvm.target.Target({target})
def build(inputs, operands, *axis):
    builder = relax.BlockBuilder()
    with builder.function("main", inputs):
        with builder.dataflow():
            y = builder.emit_output(relax.op.{op}(*operands, *axis))
        builder.emit_func_output(y)
    with target:
        module = relax.transform.FoldConstant()(relax.transform.LegalizeOps()(builder.get()))
        pipeline = relax.get_default_pipeline(target)
        return relax.VirtualMachine(tvm.compile(module, target, relax_pipeline=pipeline), device)
@functools.cache
def compiled(*axis):
    extents = {{axis: tvm.ir.Var(axis, "int64") for axis in "mnk"}}
    inputs = [relax.Var(name, relax.TensorType([extents[each] for each in axes], "{dtype}"))
              for name, axes in zip({names}, {axes})]
    return build(inputs, inputs, *axis)["main"]"""


_RELAX_NAMES = {"var": "variance", "pow": "power"}
_RELAX_NAMES |= {name: f"nn.{name}" for name in ("silu", "gelu", "softmax", "log_softmax")}


class Tvm(Target):
    name = "tvm"
    dtypes = ("int32", "float32")
    layouts = ("rows", "columns")

    def __init__(self, device: str) -> None:
        super().__init__(device)
        tvm = import_module("tvm")
        import_module("tvm.relax")
        self.version = tvm.__version__
        _require(getattr(tvm, device)().exist, f"TVM finds no {device} device")

    def source(self, row: Row, dtype: str) -> Source | None:
        op = _RELAX_NAMES.get(row["name"], row["name"])
        # Relax's clip takes its bounds as numbers, not as tensors.
        if not _has("tvm.relax", f"op.{op}") or len(row["inputs"]) > 2:
            return None
        names = _parameters(row)[0].split(", ")
        setup = _TVM_SETUP.format(
            device=self.device,
            target='"llvm"' if self.device == "cpu" else '"cuda"',
            op=op,
            axes=_axis_names(row),
            dtype=dtype,
            names=names,
        )
        slots = [f"{{{i}}}" for i in range(len(names))]
        axis = f"{{{len(names)}}}" if takes_axis(row) else ""
        constants = ", ".join(f"relax.const({slot})" for slot in slots)
        call = f"compiled({axis})({', '.join(slots)})"
        on_constants = f'build([], [{constants}], {axis})["main"]()'
        return Source(setup, call, "tvm.runtime.tensor({}, device)", "{}.numpy()", on_constants)


def _has_gpu() -> bool:
    return any(each["device"] == "cuda" and each["device_count"] for each in devices())


class Samebits(Target):
    name, version = "samebits", __version__
    dtypes = tuple(_dtypes.NAMES)

    def __init__(self, device: str) -> None:
        super().__init__(device)
        if device == "cuda":
            _require(_has_gpu(), "samebits finds no GPU")
            _require(import_module("torch").cuda.is_available(), "PyTorch finds no GPU")

    def source(self, row: Row, dtype: str) -> Source | None:
        if self.device not in row["devices"]:
            return None
        call = f"samebits.{row['name']}({_arguments(row)})"
        if self.device == "cuda":
            source = _torch_arrays(call, dtype, self.device)
            source.setup = f"import samebits\n{source.setup}"
            return source
        kind = kind_of(row)
        assert kind, "the engine asks only for ops of the kinds that it knows"
        if not kind.can_fold:
            return Source("import samebits", call)
        slices = kind.constant_values
        folds = f'[samebits.fold("{row["name"]}", *s, dtype="{dtype}") for s in {slices}]'
        results = kind.constant_results.format(f"np.array({folds}, object).T")
        return Source("import samebits", call, on_constants=results)


class _Callable(Target):
    version = ""

    def __init__(self, kernel: Callable[..., Any], arrays: Source, device: str) -> None:
        super().__init__(device)
        self.name = getattr(kernel, "__name__", type(kernel).__name__)
        self._arrays = arrays
        module = getattr(kernel, "__module__", None) or "__main__"
        if module != "__main__" and getattr(sys.modules.get(module), self.name, None) is kernel:
            arrays.setup += f"\nfrom {module} import {self.name} as kernel"
        else:
            arrays.setup += f"\n# Define kernel here, as {self.name}."
            arrays.given["kernel"] = kernel

    def source(self, row: Row, dtype: str) -> Source:
        count = len(row["inputs"]) + takes_axis(row)
        self._arrays.call = f"kernel({', '.join(['{}'] * count)})"
        return self._arrays


def wrap(kernel: Callable[..., Any], like: Any) -> Target:
    """A target that calls kernel on arrays of the kind and on the device of `like`."""
    packages = {each.__module__.partition(".")[0] for each in type(like).__mro__}
    if "numpy" in packages and not isinstance(like, np.dtype):
        return _Callable(kernel, Source("", ""), "cpu")
    if "torch" in packages and hasattr(like, "device"):
        arrays = _torch_arrays("", _dtypes.name_of(like.dtype), str(like.device))
        return _Callable(kernel, arrays, like.device.type)
    if "cupy" in packages:
        setup = f"""import cupy
def to_cupy(a):
    with cupy.cuda.Device({like.device.id}):
        return cupy.asarray(a)"""
        return _Callable(kernel, Source(setup, "", "to_cupy({})", "cupy.asnumpy({})"), "cuda")
    if packages & {"jax", "jaxlib"}:
        device = next(iter(like.devices()))
        index = import_module("jax").devices(device.platform).index(device)
        put = f'jax.device_put({{}}, jax.devices("{device.platform}")[{index}])'
        target = _Callable(kernel, Source("import jax", "", put), device.platform)
        target.layouts, target.compiles_each_shape = Jax.layouts, True
        return target
    raise TypeError(
        f"check(): like is a {type(like).__name__}; wanted a NumPy, PyTorch, CuPy or JAX array"
    )
