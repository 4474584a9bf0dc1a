"""Measures cells: checks each contender's first answer, then races them."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from ceiling import plain_reads, plain_writes
from cub_peer import Cub
from frameworks import as_numpy, np, samebits
from inputs import Inputs, views
from matrix import LAYER_PARTS, PARAMETERS, PARTS_WITH_ALL_PEERS, TINY_CALL_PEER, Cell, Form
from packed_call import PackedCall, our_library
from peers import Bottleneck, Call, CuPy, Jax, NumPy, Peer, PyTorch, wait_for_gpu, wait_for_nothing
from reference import Reference, References
from results import Record
from timing import Contender, LoopInC, pause_between_samples, race

# Peers with a trial come last, when the time to beat is known.
PEERS = {"cpu": (PyTorch, Jax, Bottleneck, NumPy), "cuda": (PyTorch, Jax, Cub, CuPy)}
TRIAL_DIVISOR = 16
HOPELESS_TRIAL = 3.0  # times the best peer so far, once scaled to the full size
SHORTEST_TRIAL_SECONDS = 0.001
SLOW_CALL_SECONDS = 0.05  # so long that a first call counts as a sample


def first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:200]


def as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def fastest(contenders: list[Contender], side: str) -> float:
    return min((c.seconds for c in contenders if c.side == side), default=0.0)


def takes_part(peer: Peer, cell: Cell) -> bool:
    if cell.part == "calls":
        return peer.name == TINY_CALL_PEER[peer.device]
    return isinstance(peer, CuPy) if cell.on_cupy else not cell.is_partial


def compile_ahead(peer: Peer, cells: list[Cell]) -> None:
    def compile_one(cell: Cell) -> None:
        # A peer that cannot do a cell then has no call for it, or fails again when measured.
        with contextlib.suppress(Exception):
            peer.compile(cell)

    # Neighbours then differ in op or type, so threads seldom compile one CuPy kernel twice.
    wanted = [
        cell
        for cell in cells
        if cell.part in PARTS_WITH_ALL_PEERS
        and not cell.is_beside_normal_data
        and takes_part(peer, cell)
    ]
    wanted.sort(key=lambda cell: cell.shape.name)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(compile_one, wanted))


class Bench:
    def __init__(
        self, device: str, threads: int, divisor: int, peer_names: list[str], sample_seconds: float
    ) -> None:
        self.device, self.threads, self.sample_seconds = device, threads, sample_seconds
        self.wait = wait_for_gpu if device == "cuda" else wait_for_nothing
        self.pause = pause_between_samples(device, threads)
        self.peers = [peer(device) for peer in PEERS[device] if peer.name.lower() in peer_names]
        self.inputs = Inputs(device, divisor)
        self.references = References()
        np.seterr(all="ignore")  # NumPy's 16-bit sums overflow, which their ulps show

    def our_call(self, cell: Cell, memories: list[Any]) -> Call:
        """On the arrays that most users have: NumPy's on the CPU, PyTorch's on a GPU."""
        operands = views(memories, cell)
        if cell.on_cupy:
            operands = list(map(CuPy(self.device).adopt, operands))
        elif self.device == "cpu":
            operands = [as_numpy(operand) for operand in operands]
        function, axis, numbers = getattr(samebits, cell.op), cell.shape.axis, cell.numbers
        if cell.is_partial:
            return partial(samebits.partial, cell.op, *operands, axis)
        if cell.shape.mask:
            return partial(function, operands[0], axis, **cell.mask_options(operands[1]))
        # Wrapped as the peers' calls are, which shows on the tiny shape.
        if numbers:
            return partial(lambda x: function(x, *numbers), *operands)
        if cell.form is Form.NORMALISATION:
            parameters = dict(zip(PARAMETERS.get(cell.op, ()), operands[1:], strict=True))
            return partial(lambda x: function(x, axis, **parameters), operands[0])
        if not cell.reduces:
            return partial(function, *operands)
        if cell.form is Form.BINARY_REDUCTION:
            return partial(lambda x1, x2: function(x1, x2, axis=axis), *operands)
        return partial(lambda x: function(x, axis), *operands)

    def loses_trial(self, peer: Peer, cell: Cell, memories: list[Any], to_beat: float) -> bool:
        if not (peer.has_trial and cell.shape.large):
            return False
        small = cell.shrunk(TRIAL_DIVISOR)
        limit = HOPELESS_TRIAL * to_beat * small.shape.size / cell.shape.size
        trials = [Contender("", "", call, peer.wait) for call in peer.calls(small, memories)]
        # A short time may be mostly overhead, and a single one may be chance or compilation.
        return bool(trials) and all(
            trial.time_once()[0] > max(limit, SHORTEST_TRIAL_SECONDS)
            for trial in trials
            for _ in range(2)
        )

    def enter_peers(
        self, cell: Cell, memories: list[Any], reference: Reference
    ) -> tuple[list[Contender], dict[str, str]]:
        """The peers' ways that work, and why any peer is left out."""
        entered: list[Contender] = []
        left_out: dict[str, str] = {}
        to_beat = float("inf")
        if cell.is_partial:
            call = self.our_call(replace(cell, is_partial=False), memories)
            entered.append(Contender("single call", "peer", call, self.wait))
            entered[0].ulps = reference.ulps(entered[0].time_once()[1])
        for peer in self.peers:
            if not takes_part(peer, cell):
                continue
            kind, side = (LoopInC, "peer in C") if peer.loops_in_c else (Contender, "peer")
            if cell.part in LAYER_PARTS and isinstance(peer, PyTorch):
                side = peer.name  # It sets the goal, so it gets every sample even if it is slow.
            try:
                if self.loses_trial(peer, cell, memories, to_beat):
                    left_out[peer.name] = "far slower in a trial"
                    continue
                for call in peer.calls(cell, memories):
                    contender = kind(peer.name, side, call, peer.wait)
                    seconds, result = contender.time_once()
                    contender.ulps = reference.ulps(result)
                    if seconds > SLOW_CALL_SECONDS and not peer.compiles_on_call:
                        contender.samples.append(seconds)
                    to_beat = min(to_beat, seconds)
                    entered.append(contender)
            except Exception as error:  # each library refuses a type in its own way
                left_out[peer.name] = first_line(error)
        return entered, left_out

    def beside_normal_data(self, cell: Cell, ours: Contender) -> Record:
        call = self.our_call(cell, self.inputs.operands(replace(cell, data="normal")))
        normal = Contender("samebits", "normal", call, self.wait)
        normal.time_once()
        race([ours, normal], self.sample_seconds, 0.0)
        return {"normal_seconds": normal.seconds}

    def beside_a_tenth(self, cell: Cell, ours: Contender) -> Record:
        tenth = cell.shrunk(10)
        calls = [self.our_call(tenth, [memory]) for memory in self.inputs.tenths(tenth)]
        tenths = Contender("samebits", "tenths", lambda: [call() for call in calls], self.wait)
        tenths.time_once()
        race([ours, tenths], self.sample_seconds, 0.0)
        per_element = tenths.seconds / (len(calls) * tenth.shape.size)
        return {"tenth_seconds": per_element * cell.shape.size / 10}

    def beside_peers(
        self, cell: Cell, memories: list[Any], reference: Reference, ours: Contender, result: Any
    ) -> Record:
        peers, left_out = self.enter_peers(cell, memories, reference)
        record: Record = {"left_out": left_out}
        plain: list[Contender] = []
        if cell.shape.large and cell.part not in (*LAYER_PARTS, "everyday"):
            operand_bytes = cell.shape.size * memories[0].element_size()
            output_bytes = sum(output.nbytes for output in as_tuple(result))
            read = memories[:1] if cell.shape.by_vector else memories  # the vector is in cache
            plain += plain_reads(read, operand_bytes, self.threads)
            plain += plain_writes(self.device, operand_bytes * len(read), output_bytes)
        packed: list[Contender] = []
        is_tiny = "tiny" in (cell.shape.name, cell.kind) and not cell.on_cupy
        on_gpu = self.device == "cuda"
        if on_gpu or is_tiny:
            call = PackedCall(our_library(), cell, views(memories, cell))
            if is_tiny or any(isinstance(peer, LoopInC) for peer in peers):
                packed.append(LoopInC("samebits", "ours in C", call, self.wait))
                record["packed_ulps"] = reference.ulps(packed[0].time_once()[1])
            if on_gpu:
                record["workspace_bytes"] = call.context.workspace_bytes
            if on_gpu and is_tiny:
                record["launches"] = call.count_launches()
        race([ours, *packed, *peers, *plain], self.sample_seconds, self.pause)
        slowest_first = sorted(peers, key=lambda contender: -contender.seconds)
        return record | {
            "packed_seconds": fastest(packed, "ours in C"),
            "plain_seconds": fastest(plain, "read") + fastest(plain, "write"),
            "peers": {
                c.name: {"seconds": c.seconds, "ulps": c.ulps, "in_c": isinstance(c, LoopInC)}
                for c in slowest_first
            },
        }

    def check_and_race(self, cell: Cell) -> Record:
        memories = self.inputs.operands(cell)
        reference = self.references.of(cell, views(memories, cell))
        ours = Contender("samebits", "ours", self.our_call(cell, memories), self.wait)
        seconds, result = ours.time_once()
        ulps = reference.ulps(samebits.finish(result) if cell.is_partial else result)
        if cell.is_beside_normal_data:
            record = self.beside_normal_data(cell, ours)
        elif cell.part == "memory":
            ours.samples.append(seconds)
            used = PackedCall(our_library(), cell, views(memories, cell)).count_memory()
            record = {"memory_a_thread": used / self.threads}
        elif cell.part == "scale":
            record = self.beside_a_tenth(cell, ours)
        else:
            record = self.beside_peers(cell, memories, reference, ours, result)
        ulps = max(ulps, record.pop("packed_ulps", 0.0))
        operands = zip(cell.operand_shapes, memories, strict=True)
        return record | {
            "bytes": sum(shape.count * memory.element_size() for shape, memory in operands),
            "seconds": ours.seconds,
            "ulps": ulps,
            "right": ulps <= reference.allowed_ulps,
        }

    def measure(self, cell: Cell) -> Record:
        """A cell that raises an error counts as wrong, and the run goes on."""
        try:
            record = self.check_and_race(cell)
        except Exception as error:
            record = {"error": first_line(error), "right": False}
        return record | {
            "part": cell.part,
            "kind": cell.kind,
            "op": cell.op,
            "dtype": cell.dtype,
            "shape": cell.shape.name,
            "extents": cell.shape.extents,
            "data": cell.data,
            "has_goal": cell.has_goal,
        }
