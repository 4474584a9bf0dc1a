"""Plugins from Python. None can be unloaded, so each test has a process of its own."""

import keyword
import pkgutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import samebits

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


def test_the_library_reserves_every_name_that_an_op_would_shadow():
    words = set((ROOT / "runtime/plugins/plugin_row.c").read_text().replace('"', " ").split())
    modules = [module.name for module in pkgutil.iter_modules(samebits.__path__)]
    modules = [name for name in modules if not name.startswith("libsamebits")]  # Not Python's.
    names = {*samebits.__all__, *modules, *keyword.kwlist} - {*samebits.ops()}
    assert {name for name in names if name[0].islower()} <= words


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
