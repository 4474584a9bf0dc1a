"""What the PyTorch tests share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest
import torch
from torch import Tensor
from torch._inductor import config as inductor_config
from torch.utils._python_dispatch import TorchDispatchMode

# The tests' kernels are tiny. Inductor would build and run a probe for each vector instruction set,
# compile the vector headers into each kernel, and build each GPU kernel in several sizes.
inductor_config.cpp.vec_isa_ok = False
inductor_config.triton.autotune_pointwise = False

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def normal(*shape: int, seed: int = 0, **conversion: Any) -> Tensor:
    values = torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
    conversion.setdefault("dtype", torch.float32)
    converted: Tensor = values.to(**conversion)
    return converted


def bits(result: Any) -> Any:
    if isinstance(result, tuple | list):
        return [bits(each) for each in result]
    flat = result.detach().cpu().contiguous().view(-1).clone(memory_format=torch.contiguous_format)
    return result.dtype, tuple(result.shape), flat.view(torch.uint8).numpy().tobytes()


@contextmanager
def calls_made() -> Iterator[set[str]]:
    """Collects the ops that run, such as "aten.sum". Enter it before override()."""
    names = set()

    class Spy(TorchDispatchMode):  # type: ignore[no-untyped-call]
        def __torch_dispatch__(
            self, op: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            names.add(str(op.overloadpacket))
            if op.namespace == "aten" and "loss" in op.name() and "backward" not in op.name():
                slot = [each.name for each in op._schema.arguments].index("reduction")
                if slot >= len(args) or args[slot]:
                    names.add("aten.reduced_loss")
            return op(*args, **(kwargs or {}))

    with Spy():  # type: ignore[no-untyped-call]
        yield names


def their_reductions(names: set[str]) -> set[str]:
    words = ("sum", "mean", "max", "min", "var", "std", "norm", "prod", "any", "all", "reduced")
    return {name for name in names if name.startswith("aten.") and any(w in name for w in words)}
