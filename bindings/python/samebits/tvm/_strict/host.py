"""TVM's modules, which have no type annotations."""

import importlib
from typing import Any, TypeAlias

tvm: Any = importlib.import_module("tvm")
tvm_ffi: Any = importlib.import_module("tvm_ffi")
relax, te, tirx = tvm.relax, tvm.te, tvm.tirx

Expr: TypeAlias = Any  # A Relax expression, or one element inside a kernel.
Extent: TypeAlias = Any  # An int, or a symbolic Expr.
