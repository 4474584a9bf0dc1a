"""Measures the cells of the part "products": checks a sample of our answers, then takes turns."""

import itertools
import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from exact_sum import exact_dot
from frameworks import as_numpy, samebits, torch
from measure import first_line
from packed_call import workspace_bytes
from peers import wait_for_gpu, wait_for_nothing
from product_cells import PART, ProductCell, ProductShape
from product_inputs import ProductInputs
from reference import Answer, Reference, sample_positions
from results import Record
from timing import Contender, pause_between_samples

SAMPLED_RESULTS = 24
# Few rows meet copies of the weight in turn, which together are larger than any cache.
ROTATED_BYTES = 700 * 2**20
ROUNDS = 5
ENOUGH_SECONDS = {"cpu": 1.5, "cuda": 0.15}  # a contender that has used this gets no more samples
SLOW_CALL_SECONDS = 2.0  # far more than loading a kernel takes, so a first call counts as a sample


def exact_answer(row: Any, column: Any) -> Answer:
    plain: float = (row.double() * column.double()).sum().item()
    return exact_dot(row, column) if math.isfinite(plain) else plain


def product_reference(dtype: str, x1: Any, x2: Any) -> Reference:
    rows, columns = (x.reshape(-1, *x.shape[-2:]) for x in (x1, x2.mT))
    height, width = rows.shape[1], columns.shape[1]
    positions = sample_positions(len(rows) * height * width, SAMPLED_RESULTS)
    batches = [position // (height * width) for position in positions]
    lines = zip(
        rows[batches, [position // width % height for position in positions]].cpu(),
        columns[batches, [position % width for position in positions]].cpu(),
        strict=True,
    )
    answers = [exact_answer(row, column) for row, column in lines]
    return Reference(dtype, positions, [answers], [0.0] * len(positions), 0.5)


class ProductBench:
    def __init__(
        self, device: str, threads: int, shrink: int, layers: Path, sample_seconds: float
    ) -> None:
        self.device, self.shrink, self.sample_seconds = device, shrink, sample_seconds
        self.wait = wait_for_gpu if device == "cuda" else wait_for_nothing
        self.pause = pause_between_samples(device, threads)
        self.inputs = ProductInputs(device, layers)
        self.kept: dict[tuple[ProductShape, str], Contender] = {}
        torch.set_float32_matmul_precision("highest")  # no TF32

    def contender(self, side: str, shape: ProductShape, x1: Any, x2: Any) -> Contender:
        """Ours gets the arrays that most users have: NumPy's on the CPU, PyTorch's on a GPU."""
        copies = ROTATED_BYTES // self.shrink**2 // x2.nbytes if shape.is_bound_by_memory else 0
        weights = [x2, *(x2.clone() for _ in range(copies))]
        function: Callable[[Any, Any], Any] = torch.matmul if side == "peer" else samebits.matmul
        if side != "peer" and self.device == "cpu":
            x1, weights = as_numpy(x1), [as_numpy(weight) for weight in weights]
        turns = itertools.cycle(weights)
        return Contender(side, side, lambda: function(x1, next(turns)), self.wait)

    def on_normal_data(self, shape: ProductShape, dtype: str) -> Contender:
        """The last one's inputs are kept, since making them takes longer than timing them."""
        if (shape, dtype) not in self.kept:
            normal = self.inputs.factors(shape, dtype, "normal")
            self.kept = {(shape, dtype): self.contender("normal", shape, *normal)}
        return replace(self.kept[shape, dtype], samples=[])

    def first_call(self, contender: Contender) -> Any:
        self.wait(None)
        seconds, result = contender.time_once()
        if seconds > SLOW_CALL_SECONDS:
            contender.samples.append(seconds)
        return result

    def take_turns(self, contenders: list[Contender]) -> None:
        for contender in contenders:
            if not contender.samples:
                contender.calibrate(self.sample_seconds)
        for _, contender in itertools.product(range(ROUNDS), contenders):
            if sum(contender.samples) * contender.calls_per_sample < ENOUGH_SECONDS[self.device]:
                time.sleep(self.pause)
                contender.samples.append(contender.time_calls(contender.calls_per_sample))

    def check_and_race(self, cell: ProductCell, shape: ProductShape) -> Record:
        factors = self.inputs.factors(shape, cell.dtype, cell.data)
        reference = product_reference(cell.dtype, *factors)
        ours = self.contender("ours", shape, *factors)
        ulps = reference.ulps(self.first_call(ours))
        record: Record = {"workspace_bytes": workspace_bytes("matmul", factors)}
        if cell.peer_dtype:
            converted = (factor.to(getattr(torch, cell.peer_dtype)) for factor in factors)
            other = self.contender("peer", shape, *converted)
            other.ulps = reference.ulps(self.first_call(other))
        else:
            other = self.on_normal_data(shape, cell.dtype)
            self.first_call(other)
        self.take_turns([ours, other])
        if cell.peer_dtype:
            name = "PyTorch" if cell.peer_dtype == cell.dtype else f"PyTorch's {cell.peer_dtype}"
            record["peers"] = {name: {"seconds": other.seconds, "ulps": other.ulps}}
        else:
            record["normal_seconds"] = other.seconds
        return record | {
            "bytes": sum(factor.nbytes for factor in factors),
            "seconds": ours.seconds,
            "ulps": ulps,
            "right": ulps <= reference.allowed_ulps,
        }

    def measure(self, cell: ProductCell) -> Record:
        """A cell that raises an error counts as wrong, and the run goes on."""
        shape = cell.shape.shrunk(self.shrink)
        try:
            record = self.check_and_race(cell, shape)
        except Exception as error:
            record = {"error": first_line(error), "right": False}
        return record | {
            "part": PART,
            "op": "matmul",
            "dtype": cell.dtype,
            "shape": shape.name,
            "extents": shape.extents,
            "data": cell.data,
            "goal": cell.goal,
            "peer_dtype": cell.peer_dtype,
        }
