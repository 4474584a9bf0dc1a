"""The library's ops and slicings as TVM's global functions."""

import importlib

from .._table import BUILT_IN_OPS, library_path

NAMES = {f"samebits.{name}": name for name in (*BUILT_IN_OPS, "grouped", "running", "rolling")}


def register() -> None:
    tvm_ffi = importlib.import_module("tvm_ffi")
    library = tvm_ffi.load_module(library_path())
    for global_name, name in NAMES.items():
        tvm_ffi.register_global_func(global_name, library.get_function(name), override=True)
