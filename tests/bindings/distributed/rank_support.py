"""What the tests of samebits.distributed share: data, a rank's checks, and starting processes."""

import itertools
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import ml_dtypes
import numpy as np
import pytest
import samebits
from samebits import _dtypes
from samebits.distributed import (
    all_reduce,
    reduce,
)

TIMEOUT = 120
MPIRUN = [
    *("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
    *("--mca", "mpi_yield_when_idle", "1", "--timeout", str(TIMEOUT)),
]
SETTINGS = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
SETTINGS |= {f"{each}_THREADS": "1" for each in ("SAMEBITS", "OMP_NUM", "OPENBLAS_NUM")}


def launch(*command: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, env=os.environ | SETTINGS, capture_output=True, text=True, timeout=2 * TIMEOUT
    )


def to_torch(array: Any, device: str = "cpu") -> Any:
    import torch

    flat = torch.tensor(np.frombuffer(array.tobytes() + bytes(8), np.uint8))
    flat = flat[: array.nbytes].view(getattr(torch, array.dtype.name))
    return flat.reshape(array.shape).to(device)


def bits(result: Any) -> Any:
    if isinstance(result, tuple):
        return [bits(each) for each in result]
    if isinstance(result, np.ndarray | np.generic):
        return result.dtype.name, result.shape, result.tobytes()
    flat = result.cpu().reshape(-1).clone(memory_format=sys.modules["torch"].contiguous_format)
    data = flat.view(sys.modules["torch"].uint8).numpy().tobytes() if len(flat) else b""
    return _dtypes.name_of(result.dtype), tuple(result.shape), data


def data(shape: Any, dtype: str = "float32", seed: int = 0) -> Any:
    rng = np.random.default_rng(seed)
    if dtype == "bool":
        return rng.random(shape) < 0.3
    if "int" in dtype:
        info = np.iinfo(dtype)
        return rng.integers(info.min, info.max, shape, dtype, endpoint=True)
    values = rng.standard_normal(shape) * 2.0 ** rng.integers(-6, 6, shape)
    return np.asarray(values).astype(getattr(ml_dtypes, dtype, dtype))


class Rank:
    """One process in one group. Its calls take its `kinds` of array in turn."""

    def __init__(
        self, group: Any, rank: int, size: int, kinds: list[str], stock_sum: Any = None
    ) -> None:
        self.group, self.rank, self.size, self.stock_sum = group, rank, size, stock_sum
        self.kinds = kinds
        self.turns: Iterator[str] = itertools.cycle(kinds)
        self.seeds = itertools.count()

    def own(self, array: Any, kind: Any = None) -> Any:
        kind = kind or next(self.turns)
        return array if kind == "numpy" else to_torch(array, kind)

    def cuts(self, length: int) -> slice:
        """Uneven shards. Every other time, one rank in turn has an empty one."""
        seed = next(self.seeds)
        cuts = [0, *np.random.default_rng(seed).integers(0, length + 1, self.size - 1), length]
        cuts.sort()
        if seed % 2 and self.size > 1:
            empty = seed // 2 % self.size
            if empty == self.size - 1:
                cuts[empty] = length
            else:
                cuts[empty + 1] = cuts[empty]
        return slice(cuts[self.rank], cuts[self.rank + 1])

    def expect(self, found: Any, wanted: Any, local: Any, what: Any) -> None:
        assert bits(found) == bits(wanted), (what, found, wanted)
        first = found[0] if isinstance(found, tuple) else found
        if isinstance(local, np.ndarray | np.generic):
            assert type(first) is type(wanted[0] if isinstance(wanted, tuple) else wanted)
        else:
            assert first.device == local.device

    def check_reduce(
        self, op: str, whole: Any, axis: Any, where: Any = None, **options: Any
    ) -> None:
        sharded = 0 if axis is None else min(np.ravel(axis) % whole.ndim)
        part = (slice(None),) * sharded + (self.cuts(whole.shape[sharded]),)
        kind = next(self.turns)
        local, mask = self.own(whole[part], kind), None
        if where is not None and not where[part].all():  # So only some ranks have a mask.
            mask = self.own(where[part], kind)
        found = reduce(op, local, axis, self.group, where=mask, **options)
        wanted = getattr(samebits, op)(whole, axis, where=where, **options)
        self.expect(found, wanted, local, (op, whole.dtype, whole.shape, axis))

    def check_all_reduce(self, op: str, stack: Any, **options: Any) -> None:
        local = self.own(stack[self.rank, ...].copy())
        found = all_reduce(local, op, self.group, **options)
        self.expect(found, getattr(samebits, op)(stack, 0, **options), local, (op, stack.dtype))
        assert bits(local) == bits(stack[self.rank, ...])

    def refused(
        self, kind: Any, message: Any, call: Callable[..., Any], *arguments: Any, **options: Any
    ) -> None:
        """The error comes on this rank too, and the next call works."""
        with pytest.raises(kind, match=message):
            call(*arguments, group=self.group, **options)
        assert all_reduce(np.int64(1), group=self.group) == self.size


Case = Callable[[Rank], None]
# By name: each case of ranks_test.py, and the sizes of the groups that run it.
CASES: dict[str, tuple[Case, Sequence[int]]] = {}


def case(*sizes: int) -> Callable[[Case], Case]:
    """Adds a function to CASES. Without sizes, it runs on groups of 1 to 5."""

    def add(function: Case) -> Case:
        CASES[function.__name__] = function, sizes or range(1, 6)
        return function

    return add
