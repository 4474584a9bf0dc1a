"""A slicing's input and labels, on the device, and the right answers for some of its slices."""

import math
from typing import Any

from frameworks import np, torch
from reference import Answer, Reference, Slice, reduce_slice, root, sample_positions
from slicing_cells import SlicingCell, SlicingShape

SAMPLED_RESULTS = 6
CANCELLING_PERIOD = 10  # it divides the longer windows


def huge_terms(x: Any) -> list[float]:
    """Beside these, even a pair of float64 cannot hold a normal element."""
    return [2.0**300, 2.0**150] if x.dtype == torch.float64 else [2.0**120, 2.0**60]


def force_exact_path(cell: SlicingCell, x: Any, labels: Any) -> None:
    """In place. Most slices get huge terms that cancel, or for std a result that is a tie."""
    positions, terms = x.movedim(cell.shape.axis, 0), huge_terms(x)
    if cell.op == "std":
        positions[::2], positions[1::2] = 1, -torch.finfo(x.dtype).eps / 2
    elif labels is not None:
        half = len(labels) // 2
        labels[half : 2 * half] = labels[:half]
        for place, term in enumerate(terms):
            positions[:half][place :: len(terms) + 1] = term
            positions[half : 2 * half][place :: len(terms) + 1] = -term
    else:
        period = min(cell.shape.window or CANCELLING_PERIOD, CANCELLING_PERIOD)
        for place, term in enumerate(terms):
            positions[place::period] = term
            positions[len(terms) + 1 + place :: period] = -term


class SlicingInputs:
    def __init__(self, device: str) -> None:
        self.device = device
        self.generator = torch.Generator(device).manual_seed(0)
        self.memory = torch.empty(0, device=device)

    def uniform(self, length: int) -> Any:
        return torch.rand(length, dtype=torch.float64, device=self.device, generator=self.generator)

    def normal(self, shape: SlicingShape, dtype: str) -> Any:
        """Shared between cells, so it must not be written to."""
        size = math.prod(shape.extents)
        if self.memory.dtype != getattr(torch, dtype) or len(self.memory) < size:
            self.memory = self.memory.new_empty(size, dtype=getattr(torch, dtype))
            self.memory.normal_(generator=self.generator)
        return self.memory[:size].view(shape.extents)

    def labels(self, shape: SlicingShape, data: str) -> Any:
        draws = self.uniform(shape.length)
        if data == "zipf-labels":  # Label k is drawn in proportion to about 1 / (k + 1).
            labels = (draws * math.log(shape.count + 1)).exp_().long() - 1
            return labels.clamp_(0, shape.count - 1)
        labels = (draws * shape.count).long().clamp_(max=shape.count - 1)
        match data:
            case "sorted-labels":
                return labels.sort().values
            case "one-huge-group":
                return labels.masked_fill_(self.uniform(shape.length) < 0.9, shape.count // 2)
            case "mostly-empty-groups":
                return labels - labels % 100
        return labels

    def of(self, cell: SlicingCell) -> tuple[Any, Any]:
        """The input, and the labels or None."""
        x = self.normal(cell.shape, cell.dtype)
        labels = self.labels(cell.shape, cell.data) if cell.shape.slicing == "grouped" else None
        if cell.data == "2%-nan":
            x = x.masked_fill(self.uniform(x.numel()).view(x.shape) < 0.02, math.nan)
        elif cell.data == "exact-path":
            x = x.clone()
            force_exact_path(cell, x, labels)
        return x, labels


def slice_answer(cell: SlicingCell, elements: Slice) -> Answer:
    count = len(elements.numbers.x)
    if count == 0:
        return 0.0 if cell.op == "sum" else math.nan
    if count < cell.options.get("min_count", 0):
        return math.nan
    if correction := cell.options.get("correction"):
        is_defined = count > correction
        return root(elements.variance() * count / (count - correction)) if is_defined else math.nan
    return reduce_slice(cell.op, elements)


def slicing_reference(cell: SlicingCell, x: Any, labels: Any) -> Reference:
    shape = cell.shape
    lines = x.movedim(shape.axis, -1).reshape(-1, shape.length)
    places = sample_positions(shape.count or shape.length, SAMPLED_RESULTS)
    if labels is not None:  # Half are the groups of some positions, so that large ones are met.
        half = len(places) // 2
        places[half:] = labels[sample_positions(shape.length, len(places) - half)].tolist()
    numbers = sample_positions(len(lines), len(places))
    extents = list(shape.extents)
    extents[shape.axis] = shape.count or shape.length
    reference = Reference(cell.dtype, [], [[]], [0.0] * len(places), 0.5)
    for turn, place in enumerate(places):
        number = numbers[turn % len(numbers)]
        first = max(place + 1 - shape.window, 0) if shape.window else 0
        chosen = slice(first, place + 1) if labels is None else labels == place
        reference.outputs[0].append(slice_answer(cell, Slice(lines[number][chosen].contiguous())))
        index = (number, place) if shape.axis else (place, number)
        reference.positions.append(int(np.ravel_multi_index(index[: len(extents)], extents)))
    return reference
