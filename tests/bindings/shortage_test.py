"""The adapters in their hosts, while each allocation of ours fails in turn."""

import importlib.util
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import samebits

PACKAGE = Path(samebits.__file__).resolve().parent

START = """
import ctypes, itertools, os, re, sys
import numpy as np, samebits

X = np.random.default_rng(0).standard_normal((64, 4096)).astype("float32")
fail_our_allocation = ctypes.CDLL(None).fail_our_allocation
fail_our_allocation.argtypes, fail_our_allocation.restype = [ctypes.c_long], None

def is_same(got, wanted):
    return np.asarray(got).tobytes() == np.asarray(wanted).tobytes()

def call_again(call, wanted):
    assert is_same(call(), wanted)

def fail_each(call, wanted, kind=Exception, after_refusal=call_again):
    '''Gives the text of all refusals.'''
    refusals = []
    for number in itertools.count(1):
        fail_our_allocation(number)
        try:
            got = call()
        except kind as error:
            fail_our_allocation(0)
            assert re.search("memory|allocate", str(error)), error
            refusals.append(str(error))
            after_refusal(call, wanted)
        else:
            fail_our_allocation(0)
            assert is_same(got, wanted), number
            if not os.path.exists("refused"):
                return "\\n".join(refusals)
        os.rmdir("refused")
"""


@pytest.fixture(scope="module")
def scarce_memory(tmp_path_factory):
    library = tmp_path_factory.mktemp("shortage") / "scarce_memory.so"
    source = Path(__file__).parents[1] / "mutants" / "scarce_memory.c"
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{samebits.include_path()}"]
    subprocess.run(["cc", *flags, source, "-o", library, "-ldl"], check=True)
    return library


@pytest.fixture
def run(scarce_memory, tmp_path):
    def run_in_host(host, adapter, code):
        if not importlib.util.find_spec(host) or not (PACKAGE / adapter).exists():
            pytest.skip(f"no {host}, or no {adapter}")
        variables = {
            "LD_PRELOAD": str(scarce_memory),
            "PYTHONPATH": str(PACKAGE.parent),
            "JAX_PLATFORMS": "cpu",
            "SAMEBITS_THREADS": "2",
        }
        command = [sys.executable, "-c", START + textwrap.dedent(code)]
        subprocess.run(command, cwd=tmp_path, env=os.environ | variables, check=True)

    return run_in_host


def test_tvm_ffi(run):
    code = """
        sys.modules["torch"] = None  # which tvm_ffi would take seconds to import
        import tvm_ffi
        library = tvm_ffi.load_module(samebits.library_path())

        new_outputs = lambda: [np.from_dlpack(each) for each in library.minmax(X, 0)]
        refusals = fail_each(new_outputs, samebits.minmax(X, 0), MemoryError)
        assert refusals.count("bytes for out") == 2, refusals

        out = np.empty((), "float32")
        def into_out():
            out[()] = 7
            library.sum(X, None, False, None, "0.5", out)
            return out
        def is_untouched(call, wanted):
            assert out == 7
            call_again(call, wanted)
        assert fail_each(into_out, samebits.sum(X, initial=0.5), MemoryError, is_untouched)
    """
    run("tvm_ffi", "libsamebits.so", code)


def test_onnx_runtime(run):
    code = """
        import onnx, onnxruntime as ort, samebits.onnx
        model = samebits.onnx.rewrite(onnx.parser.parse_model('''
            <ir_version: 10, opset_import: ["" : 21]>
            g (float[64, 4096] x) => (float[] low, float[] high) {
                low = ReduceSum(x)
                high = ReduceMax(x)
            }''')).SerializeToString()
        ctypes.CDLL(samebits.onnx.library_path())

        def register_load_and_run():
            options = ort.SessionOptions()
            options.log_severity_level, options.intra_op_num_threads = 4, 2
            options.register_custom_ops_library(samebits.onnx.library_path())
            return ort.InferenceSession(model, options).run(None, {"x": X})

        # The first registration that succeeds is the last to allocate, so count twice.
        wanted = samebits.sum(X), samebits.max(X)
        assert "for the custom ops" in fail_each(register_load_and_run, wanted)
        refusals = fail_each(register_load_and_run, wanted)
        assert refusals.count("for a node") == 2 and "could not allocate" in refusals, refusals
    """
    run("onnxruntime", "libsamebits_onnxruntime.so", code)


def test_xla(run):
    code = """
        import jax, samebits.jax
        compiled = jax.jit(lambda x: samebits.jax.sum(x, 0, initial=0.5)).lower(X).compile()
        refusals = fail_each(lambda: np.asarray(compiled(X)), samebits.sum(X, 0, initial=0.5))
        assert refusals.count("for an attribute's text") == 2, refusals
        assert all("RESOURCE_EXHAUSTED" in line for line in refusals.splitlines()), refusals
    """
    run("jax", "libsamebits_xla.so", code)
