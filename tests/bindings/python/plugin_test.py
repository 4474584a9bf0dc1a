"""Plugins from Python. None can be unloaded, so each test has a process of its own."""

import pkgutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import samebits
from samebits import _functions

ROOT = Path(__file__).parents[3]


def build(source, library, *flags):
    command = ["cc", "-shared", "-fPIC", f"-I{samebits.include_path()}", *flags]
    subprocess.run([*command, ROOT / source, "-o", library], check=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("plugins")
    build("examples/plugin.c", path / "plugin.so")
    build("tests/runtime/programs/test_plugin.c", path / "test.so")
    build("tests/runtime/programs/test_plugin.c", path / "future.so", "-DPLUGIN_ABI_VERSION=999")
    build("tests/bindings/python/programs/named_plugin.c", path / "named.so")
    build("tests/bindings/python/programs/stream_plugin.c", path / "stream.so")
    return path


def run(folder, code):
    package = str(Path(samebits.__file__).resolve().parents[1])
    head = f"import sys; sys.path.insert(0, {package!r})\nimport numpy as np, pytest, samebits\n"
    subprocess.run([sys.executable, "-c", head + textwrap.dedent(code)], cwd=folder, check=True)


def test_ops_and_kernels_join_the_package(folder):
    code = """
        import pathlib, pickle
        small = np.array([3, 200], np.uint8)
        pytest.raises(TypeError, samebits.absmax, small)
        for path in "plugin.so", pathlib.Path("plugin.so"), b"test.so":
            samebits.load_plugin(path)
        assert samebits.absmax(small) == 200
        assert "uint8" in samebits.describe("absmax")["dtypes"]
        peak = samebits.describe("peak")
        assert (peak["devices"], peak["dtypes"]) == (["cpu", "rocm"], ["float32", "float64"])

        count = samebits.count_negative
        assert samebits.__all__.count("count_negative") == 1
        assert pickle.loads(pickle.dumps(count)) is count
        x = np.random.default_rng(0).standard_normal((3, 4, 5), np.float32).T[::-1]
        for axis in None, 1, (), (2, 0):
            wanted = np.sum(x < 0, axis, keepdims=True, where=x[0] > -1)
            assert np.array_equal(count(x, axis, keepdims=True, where=x[0] > -1), wanted)
        assert count(x[:0]) == 0 and count(np.float32(-1)) == 1
        assert samebits.fold(count, -1, "nan", dtype="float32") == 1
        assert np.array_equal(samebits.greater_of(x, 0.5), np.maximum(x, 0.5))

        masked = np.ma.masked_less(x, -1)
        assert count(masked) == np.sum(masked < 0)
        pytest.raises(TypeError, samebits.nanpeak, masked).match("no where")
        pytest.raises(ValueError, samebits.peak, masked).match("no identity")
    """
    run(folder, code)


def test_a_refused_plugin_adds_nothing(folder):
    code = """
        import os
        before = samebits.ops(), samebits.describe("absmax")
        pytest.raises(FileNotFoundError, samebits.load_plugin, "missing.so")
        pytest.raises(ValueError, samebits.load_plugin, "future.so").match("ABI version 999")
        os.environ["PLUGIN_FAULT"] = "init"
        pytest.raises(RuntimeError, samebits.load_plugin, "test.so").match("unplugged")
        assert (samebits.ops(), samebits.describe("absmax")) == before
        assert not hasattr(samebits, "peak")

        import ctypes
        del os.environ["PLUGIN_FAULT"]
        assert ctypes.CDLL(samebits.library_path()).samebits_load_plugin(b"test.so") == 0
        assert samebits.peak(np.float32([1, 2])) == 2
    """
    run(folder, code)


@pytest.mark.parametrize(("needs", "adapter"), [("tvm_ffi", "tvm"), ("onnx", "onnx")])
def test_adapters_keep_to_the_built_in_ops(folder, needs, adapter):
    pytest.importorskip(needs)
    code = f"""
        samebits.load_plugin("test.so")
        import samebits.{adapter} as adapter
        assert "peak" not in [row["name"] for row in getattr(adapter, "_ROWS", {{}}).values()]
    """
    run(folder, code)


def test_a_plugin_takes_the_names_that_are_newer_than_it(folder):
    code = """
        import dask.array as da, pickle
        x = np.float32([1, 2])
        old_exp, old_vecdot, old_preload = samebits.exp, samebits.vecdot, samebits.preload
        wanted, lazy = old_exp(x), old_exp(da.from_array(x, 1))
        state = samebits.partial("vecdot", (x, x))
        samebits.load_plugin("named.so")

        for op in "exp", "preload":
            function = getattr(samebits, op)
            for each in x, x.astype(">f4"), np.ma.array(x), da.from_array(x, 1):
                assert np.array_equal(function(each), [111, 122])
            assert samebits.fold(op, 1, dtype="f4") == 111
            assert samebits.describe(op)["summary"] == "A plugin's op."
            assert samebits.__all__.count(op) == samebits.ops().count(op) == 1
            assert pickle.loads(pickle.dumps(function)) is function
        assert samebits.vecdot(x, 3).tolist() == [131, 132]
        pytest.raises(ValueError, samebits.partial, "vecdot", (x, x)).match("state")

        for each in x, x.astype(">f4"), np.ma.array(x), da.from_array(x, 1):
            assert np.array_equal(old_exp(each), wanted) and old_vecdot(each, x) == 5
        assert np.array_equal(lazy, wanted) and samebits.fold(old_exp, 0, dtype="f4") == 1
        assert samebits.describe(old_exp)["kind"] == "function"
        copy = pickle.loads(pickle.dumps(samebits.partial(old_vecdot, (x, x))))
        assert samebits.finish(samebits.merge(state, copy)) == 10
        old_preload("cpu")
        open("graph", "wb").write(pickle.dumps(samebits.exp(da.from_array(x, 1))))
    """
    run(folder, code)
    code = """
        import pickle
        lazy = pickle.load(open("graph", "rb"))
        pytest.raises(ValueError, lazy.compute).match("wanted that plugin loaded")
    """
    run(folder, code)


def test_names_that_python_cannot_give_get_an_underscore(folder):
    code = """
        import inspect, pickle
        x, merge = np.float32([1, 2]), samebits.merge
        samebits.load_plugin("named.so")
        assert samebits.merge is merge and not hasattr(samebits, "torch")
        for name, op in ("merge_", "merge"), ("torch_", "torch"), ("lambda_", "lambda_"):
            function = getattr(samebits, name)
            assert function(x).tolist() == [111, 122] and samebits.describe(function)["name"] == op
            assert pickle.loads(pickle.dumps(function)) is function
        assert str(inspect.signature(samebits.lambda__)) == "(in__, in_, is_, *, out=None)"
        assert samebits.lambda__(is_=3, in_=0, in__=x).tolist() == [131, 132]

        import pandas as pd
        for each in x, np.ma.array(x), pd.Series(x, ["a", "b"]):
            assert samebits.options(axis=1, where=each, accumulate=3).tolist() == [131, 131]
        signature = inspect.signature(samebits.aliases)
        assert str(signature) == "(a_min, correction, min=None, *, out=None)"
        assert samebits.aliases(a_min=x, correction=0, min=3).tolist() == [131, 132]
        error = pytest.raises(ValueError, samebits.aliases, a_min=x, correction=0, min="high")
        assert "passed as" not in str(error.value)
    """
    run(folder, code)


def test_an_op_shadows_only_the_names_that_are_newer_than_plugins():
    modules = [module.name for module in pkgutil.iter_modules(samebits.__path__)]
    modules = [name for name in modules if not name.startswith("libsamebits")]  # Not Python's.
    names = {name for name in (*samebits.__all__, *modules) if name[0].islower()}
    newer = {"preload", "grouped", "running", "rolling", "cumsum", "nancumsum", "xarray"}
    assert names - {*samebits.ops()} == {*_functions._RESERVED_NAMES, *newer}


def test_the_manuals_example(folder):
    page = str(ROOT / "docs/plugins.md")
    code = f"""
        import doctest
        text = open({page!r}).read().replace("```", "")
        examples = doctest.DocTestParser().get_doctest(text, {{}}, "plugins.md", None, 0)
        failed, attempted = doctest.DocTestRunner().run(examples)
        assert attempted and not failed
    """
    run(folder, code)


# The attributes of CuPy 13 and 14 that the extension reads, on host memory. Python's path to an
# array begins with its `device`.
CUPY_STAND_IN = """
        from types import SimpleNamespace as Object
        class LeftToPython(Exception): pass
        class ndarray:
            def __init__(self, shape, dtype):
                self.hold(np.empty(shape, dtype), current.gpu)
            def hold(self, host, gpu):
                self.host, self.data = host, Object(ptr=host.ctypes.data, device_id=gpu)
                self.shape, self.strides, self.dtype = host.shape, host.strides, host.dtype
                return self
            @property
            def device(self): raise LeftToPython
        def on_gpu(host, gpu=0, kind=ndarray):
            return kind.__new__(kind).hold(host, gpu)
        current = Object(gpu=0, streams=[0, 20])
        runtime = Object(is_hip=False, getDevice=lambda: current.gpu)
        cuda = Object(runtime=runtime, get_current_stream=lambda i: Object(ptr=current.streams[i]))
        sys.modules["cupy"] = Object(ndarray=ndarray, cuda=cuda)
        samebits.load_plugin("stream.so")
        call, x = samebits.plus_stream, np.arange(24, dtype="f4").reshape(4, 6)
"""


def test_cupy_arrays_stay_in_c_on_the_current_stream_of_their_gpu(folder):
    code = """
        pytest.raises(LeftToPython, call, on_gpu(x))  # The first call hands CuPy to C.
        for current.gpu, current.streams[0], added in (0, 0, 0), (0, 7, 7), (1, 7, 1020):
            for view in x, x.T, x[::-1, 1::2], x[1, 1, ...], x[:0], np.broadcast_to(x, (2, 4, 6)):
                got = call(on_gpu(view, current.gpu))
                assert type(got) is ndarray and got.data.device_id == current.gpu
                assert got.dtype == x.dtype and np.array_equal(got.host, view + added)
        out = on_gpu(np.zeros((6, 4), "f4").T)
        assert call(on_gpu(x), out=out) is out and np.array_equal(out.host, x + 7)
        pytest.raises(ValueError, call, on_gpu(x), out=on_gpu(x + 0, 1)).match("out is on cuda:1")

        current.gpu = 0
        class Subclass(ndarray): pass
        split = np.lib.stride_tricks.as_strided(x, (3,), (6,))
        for other in on_gpu(x, 1), on_gpu(x, 0, Subclass), on_gpu(split), on_gpu(x.astype("c8")):
            pytest.raises(LeftToPython, call, other)
        for other in x.copy(), on_gpu(x.astype("f8")):
            pytest.raises(LeftToPython, call, on_gpu(x), out=other)
        broken = on_gpu(x)
        del broken.data.ptr
        pytest.raises(AttributeError, call, broken)

        array = on_gpu(x)
        parts = array, array.data, array.shape, array.strides, array.dtype, ndarray
        counts = [[call(array) and 0, *map(sys.getrefcount, parts)] for _ in range(3)]
        assert counts[0] == counts[2]
    """
    run(folder, CUPY_STAND_IN + code)


def test_cupy_for_rocm_is_not_taken_for_cuda(folder):
    code = """
        runtime.is_hip = True
        for _ in range(2):
            pytest.raises(LeftToPython, call, on_gpu(x))
    """
    run(folder, CUPY_STAND_IN + code)
