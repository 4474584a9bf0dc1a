"""Measures the cells of the part "slicings": checks a sample of our answers, then races."""

import contextlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from frameworks import as_numpy, np, samebits
from measure import first_line
from peers import wait_for_gpu, wait_for_nothing
from reference import Reference
from results import Record
from slicing_cells import COPY, PART, SlicingCell
from slicing_inputs import SlicingInputs, slicing_reference
from slicing_peers import PEERS, SlicingPeer
from timing import Contender, pause_between_samples, race

SLOW_CALL_SECONDS = 1.0  # far more than loading a kernel takes, so a peer's first call is a sample


def installed_peers(device: str, names: list[str]) -> list[SlicingPeer]:
    peers: list[SlicingPeer] = []
    for name, kinds in PEERS[device].items():
        try:
            peers += [kind(device) for kind in kinds if name in names]
        except Exception as error:  # also a missing compiler, or JAX without its GPU plugin
            print(f"Leaving out {name}: {first_line(error)}", file=sys.stderr)
    return peers


class SlicingBench:
    def __init__(
        self, device: str, threads: int, divisor: int, peer_names: list[str], sample_seconds: float
    ) -> None:
        self.device, self.divisor, self.sample_seconds = device, divisor, sample_seconds
        self.wait = wait_for_gpu if device == "cuda" else wait_for_nothing
        self.pause = pause_between_samples(device, threads)
        self.peers = installed_peers(device, peer_names)
        self.inputs = SlicingInputs(device)
        np.seterr(all="ignore")  # The mean of an empty group is 0 / 0.

    def shrunk(self, cell: SlicingCell) -> SlicingCell:
        usual = cell.usual and cell.usual.shrunk(self.divisor)
        return replace(cell, shape=cell.shape.shrunk(self.divisor), usual=usual)

    def peers_for(self, cell: SlicingCell) -> list[SlicingPeer]:
        if cell.data == "exact-path":
            return []
        may_compile = cell.rival or self.device == "cpu"
        return [peer for peer in self.peers if may_compile or not peer.compiles]

    def compile_ahead(self, cells: list[SlicingCell]) -> None:
        def compile_one(peer: SlicingPeer, cell: SlicingCell) -> None:
            with contextlib.suppress(Exception):  # It fails again when it is measured.
                peer.compile(cell)

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for cell in map(self.shrunk, cells):
                for peer in self.peers_for(cell):
                    pool.submit(compile_one, peer, cell)

    def our_contender(self, side: str, cell: SlicingCell, x: Any, labels: Any) -> Contender:
        """On the arrays that most users have: NumPy's on the CPU, PyTorch's on a GPU."""
        shape = cell.shape
        if self.device == "cpu":
            x, labels = as_numpy(x), None if labels is None else as_numpy(labels)
        arguments = {"grouped": (labels, shape.count), "running": (), "rolling": (shape.window,)}
        call = partial(getattr(samebits, shape.slicing), cell.op, x, *arguments[shape.slicing])
        self.wait(None)
        return Contender("samebits", side, partial(call, shape.axis, **cell.options), self.wait)

    def enter_peers(
        self, cell: SlicingCell, tensors: tuple[Any, Any], reference: Reference
    ) -> tuple[list[Contender], dict[str, str]]:
        """The peers' ways that work, and why any is left out."""
        entered, left_out = [], {}
        for peer in self.peers_for(cell):
            # A rival has its own side, so that it gets every sample even if it is slow.
            side = peer.name if peer.name in (cell.rival, COPY) else "peer"
            try:
                arrays = (None if each is None else peer.adopt(each) for each in tensors)
                for call in peer.calls(cell, *arrays):
                    contender = Contender(peer.name, side, call, peer.wait)
                    seconds, result = contender.time_once()
                    if seconds > SLOW_CALL_SECONDS and not peer.compiles:
                        contender.samples.append(seconds)
                    contender.ulps = None if peer.name == COPY else reference.ulps(result)
                    entered.append(contender)
            except Exception as error:  # each library refuses in its own way
                left_out[peer.name] = first_line(error)
        return entered, left_out

    def race(self, cell: SlicingCell) -> Record:
        tensors = self.inputs.of(cell)
        reference = slicing_reference(cell, *tensors)
        ours = [self.our_contender("ours", cell, *tensors)]
        ulps = reference.ulps(ours[0].time_once()[1])
        if cell.usual:
            usual = SlicingCell(cell.op, cell.usual, cell.dtype)
            ours.append(self.our_contender("normal", usual, *self.inputs.of(usual)))
            ours[1].time_once()
        peers, left_out = self.enter_peers(cell, tensors, reference)
        race([*ours, *peers], self.sample_seconds, self.pause)
        slowest_first = sorted(peers, key=lambda contender: -contender.seconds)
        return {
            "seconds": ours[0].seconds,
            "normal_seconds": ours[1].seconds if cell.usual else None,
            "peers": {c.name: {"seconds": c.seconds, "ulps": c.ulps} for c in slowest_first},
            "left_out": left_out,
            "ulps": ulps,
            "right": ulps <= reference.allowed_ulps,
        }

    def measure(self, cell: SlicingCell) -> Record:
        """A cell that raises an error counts as wrong, and the run goes on."""
        cell = self.shrunk(cell)
        try:
            record = self.race(cell)
        except Exception as error:
            record = {"error": first_line(error), "right": False}
        return record | {
            "part": PART,
            "op": cell.op,
            "dtype": cell.dtype,
            "shape": cell.shape.name,
            "data": cell.data,
            "extents": cell.shape.extents,
            "rival": cell.rival,
            "goal": cell.goal,
        }
