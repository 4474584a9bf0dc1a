"""Makes the inputs of the part "everyday", as flat memory for `inputs.view`."""

import math
from typing import Any

from frameworks import torch
from matrix import Cell, Shape

NANOSECONDS_TO_2023 = 1_700_000_000 * 10**9
TICK_NANOSECONDS = 10**6
SIGMAS = 40


def floats(data: str, shape: Shape, generator: Any, dtype: Any) -> Any:
    """In float64 where the formula needs it, and else in `dtype`."""
    wide = {"dtype": torch.float64, "device": generator.device}
    width = shape.stored[-1]
    match data:
        case "sine-of-64":
            return torch.arange(shape.size, **wide).mul_(2 * math.pi / 64).sin_()
        case "sine-of-linspace":  # about one period a row
            return torch.linspace(0, 2 * math.pi * shape.size / width, shape.size, **wide).sin_()
        case "gaussian":  # a bell in each row, each with its own centre
            centres = torch.randn(shape.size // width, 1, generator=generator, **wide)
            distances = torch.linspace(-SIGMAS, SIGMAS, width, **wide) - centres
            return distances.square_().mul_(-0.5).exp_().view(-1)
    normal = torch.randn(shape.size, generator=generator, dtype=dtype, device=generator.device)
    match data:
        case "normal":
            return normal
        case "logits":
            return normal.mul_(5)
        case "near-one":
            return normal.mul_(0.01).exp_()
    raise ValueError(f"no data is called {data}")


def elements(cell: Cell, shape: Shape, generator: Any) -> Any:
    dtype = getattr(torch, cell.dtype)
    if dtype.is_floating_point:
        return floats(cell.data, shape, generator, dtype).to(dtype)
    memory = torch.empty(shape.size, dtype=dtype, device=generator.device)
    if cell.data != "timestamps":
        return memory.random_(generator=generator)
    ticks = torch.arange(shape.size, device=generator.device).mul_(TICK_NANOSECONDS)
    jitter = memory.random_(TICK_NANOSECONDS, generator=generator)
    return ticks.add_(jitter).add_(NANOSECONDS_TO_2023)


def mask(shape: Shape, generator: Any) -> Any:
    """Keeps the first row and half of the others, or else at least the first half of each row."""
    rows, width = shape.extents
    chances = torch.rand(rows, 1, generator=generator, device=generator.device)
    if shape.mask == "rows":
        chances[0] = 0
        return (chances < 0.5).view(-1)
    return (torch.arange(width, device=generator.device) < (1 + chances) * width / 2).view(-1)


def everyday_operands(cell: Cell, device: str) -> list[Any]:
    """The same for all cells of one type, shape and data."""
    generator = torch.Generator(device).manual_seed(0)
    if cell.shape.mask:
        return [elements(cell, cell.shape, generator), mask(cell.shape, generator)]
    return [elements(cell, shape, generator) for shape in cell.operand_shapes]
