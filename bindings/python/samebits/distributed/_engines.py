"""The three collectives that are needed, from torch.distributed or mpi4py."""

import importlib
import itertools
import sys
from abc import ABC, abstractmethod
from typing import Any

from .._general import is_instance
from . import _buffers
from ._buffers import as_tensor, numpy

MIB = 1 << 20


class Engine(ABC):
    """Devices are as in _buffers, and counts are of a buffer's rows."""

    rank: int
    size: int
    # Where the ranks compare notes. Whether that is the host must not depend on the arguments.
    control_device: Any = None
    data_device: Any = None
    # What a rank sends in one round: enough to hide latency, and no more, to stay in cache.
    round_bytes: int
    # Copying this many bytes takes less time than one more collective.
    latency_bytes = 0

    @abstractmethod
    def add(self, numbers: Any) -> Any:
        """The sum of the ranks' NumPy arrays of int64. It may overwrite `numbers`."""

    @abstractmethod
    def all_to_all(
        self, sent: Any, to_each: list[int], received: Any, from_each: list[int]
    ) -> None:
        """Both buffers are in rank order."""

    @abstractmethod
    def all_gather(self, buffer: Any) -> None:
        """Each rank has filled in its equal share of the rows, and gets the others."""

    def start_gather(self, buffer: Any) -> list[Any]:
        """As all_gather, but the buffer is complete only once each of these has had its `wait`."""
        self.all_gather(buffer)
        return []

    def collect(self, row: bytes) -> list[bytes]:
        """Every rank's row. They are of one length."""
        table = _buffers.empty(self.size, len(row), None)
        table[self.rank] = numpy.frombuffer(row, numpy.uint8)
        table = _buffers.rows_of(table, len(row), self.control_device)
        self.all_gather(table)
        return [each.tobytes() for each in _buffers.rows_of(table, len(row), None)]

    def collect_numbers(self, number: int) -> list[int]:
        return [int.from_bytes(row) for row in self.collect(number.to_bytes(8))]


class MpiEngine(Engine):
    round_bytes, latency_bytes = 2 * MIB, 32 << 10

    def __init__(self, communicator: Any) -> None:
        if not communicator:
            raise ValueError("group is COMM_NULL; wanted a communicator that this rank is in")
        if communicator.Is_inter():
            raise TypeError("group is an intercommunicator; wanted an intracommunicator")
        self.mpi, self.communicator = sys.modules["mpi4py.MPI"], communicator
        self.rank, self.size = communicator.Get_rank(), communicator.Get_size()

    def add(self, numbers: Any) -> Any:
        self.communicator.Allreduce(self.mpi.IN_PLACE, numbers)
        return numbers

    def _message(self, buffer: Any, counts: list[int]) -> list[Any]:
        sizes = [count * buffer.shape[1] for count in counts]
        return [buffer, (sizes, [0, *itertools.accumulate(sizes[:-1])]), self.mpi.BYTE]

    def all_to_all(
        self, sent: Any, to_each: list[int], received: Any, from_each: list[int]
    ) -> None:
        self.communicator.Alltoallv(
            self._message(sent, to_each), self._message(received, from_each)
        )

    def all_gather(self, buffer: Any) -> None:
        self.communicator.Allgather(self.mpi.IN_PLACE, [buffer, self.mpi.BYTE])


class TorchEngine(Engine):
    # Gloo's all-gather copies through a new buffer. From this share on, broadcasts are faster.
    BROADCAST_BYTES = MIB // 4
    # Gloo's all-reduce goes round a ring twice. Up to this many ranks, an all-to-all is faster.
    FEW_RANKS = 4

    def __init__(self, group: Any, array: Any) -> None:
        self.torch = torch = importlib.import_module("torch")
        self.dist = dist = torch.distributed
        if group is dist.GroupMember.NON_GROUP_MEMBER:
            raise ValueError("this rank is not in the group; wanted only its members to call")
        if not (group is None or isinstance(group, dist.ProcessGroup)):
            raise TypeError(
                f"group is a {type(group).__name__}; "
                "wanted None, a torch.distributed process group or an mpi4py communicator"
            )
        self.rank, self.size = dist.get_rank(group), dist.get_world_size(group)
        self.group = dist.group.WORLD if group is None else group
        backends = dict(pair.split(":") for pair in dist.get_backend_config(group).split(","))
        gpu = array.device if _buffers.is_tensor(array) and array.is_cuda else None
        if "cpu" not in backends:
            gpu = gpu or self.group.bound_device_id or torch.device("cuda")
            self.control_device = self.data_device = gpu
        elif backends.get("cuda", "").startswith("nccl"):  # Also nccl2, nccl-lazy and nccl-legacy.
            self.data_device = gpu
        self.round_bytes = 8 * MIB if self.data_device is None else 256 * MIB
        self.latency_bytes = 2 * MIB

    def add(self, numbers: Any) -> Any:
        if self.control_device is None and self.size <= self.FEW_RANKS:
            sent = numbers.reshape(1, -1).repeat(self.size, 0)
            received = numpy.empty_like(sent)
            tensors = map(self.torch.from_numpy, (received, sent))
            self.dist.all_to_all_single(*tensors, group=self.group)
            return received.sum(0).reshape(numbers.shape)
        tensor = self.torch.from_numpy(numbers).to(self.control_device or "cpu")
        self.dist.all_reduce(tensor, group=self.group)
        return tensor.cpu().numpy()

    def all_to_all(
        self, sent: Any, to_each: list[int], received: Any, from_each: list[int]
    ) -> None:
        width = sent.shape[1]
        self.dist.all_to_all_single(
            as_tensor(received),
            as_tensor(sent),
            [count * width for count in from_each],
            [count * width for count in to_each],
            group=self.group,
        )

    def all_gather(self, buffer: Any) -> None:
        for work in self.start_gather(buffer):
            work.wait()

    def start_gather(self, buffer: Any) -> list[Any]:
        dist, how = self.dist, {"group": self.group, "async_op": True}
        if self.size == 2 and not _buffers.is_tensor(buffer):  # A swap is one step, with no copy.
            halves = buffer.reshape(2, buffer.size // 2)
            sizes = [halves.shape[1] * (rank != self.rank) for rank in range(2)]
            theirs, mine = as_tensor(halves[1 - self.rank]), as_tensor(halves[self.rank])
            return [dist.all_to_all_single(theirs, mine, sizes, sizes, **how)]
        whole = as_tensor(buffer)
        shares = whole.view(self.size, -1)
        if whole.is_cuda or shares.shape[1] < self.BROADCAST_BYTES:
            dist.all_gather_into_tensor(whole, shares[self.rank], group=self.group)
            return []
        return [dist.broadcast(share, group_src=rank, **how) for rank, share in enumerate(shares)]


def engine_of(group: Any, array: Any) -> Engine:
    """`array` has not been checked yet, and may be anything."""
    return (
        MpiEngine(group) if is_instance(group, "mpi4py.MPI", "Comm") else TorchEngine(group, array)
    )
