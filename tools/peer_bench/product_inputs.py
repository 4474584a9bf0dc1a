"""Makes the factors of a product on the device.

Here both are matrices of lines, with the inner axis last: the rows of the first factor, and the
columns of the second.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any

from frameworks import np, torch
from product_cells import ProductShape

MOST_LAYERS = 12
OUTLIERS_PER_ROW = 4


@cache
def real_layers(path: Path, device: str) -> list[tuple[Any, Any]]:
    """Activations and weights of layers from all over a model.

    Each matrix is scaled by a power of two, so that its usual line is as long as the others'.
    """

    def scaled(lines: Any) -> Any:
        usual = lines.square().mean(1).sqrt().median().item()
        return lines * 2.0 ** (-4 - math.frexp(usual)[1])

    with np.load(path) as file:
        names = [key[2:] for key in file.files if key.startswith("w_") and f"x_{key[2:]}" in file]
        if not names:
            raise ValueError(f"{path} has no arrays w_NAME and x_NAME")
        order = np.random.default_rng(0).permutation(len(names))[:MOST_LAYERS]
        layers = []
        for name in (names[i] for i in order):
            weights = torch.from_numpy(file[f"w_{name}"].view(np.int16)).view(torch.bfloat16)
            activations = torch.from_numpy(file[f"x_{name}"]).reshape(-1, weights.shape[1])
            layers.append((scaled(activations.to(device)), scaled(weights.to(device).float())))
        return layers


class ProductInputs:
    def __init__(self, device: str, layers: Path) -> None:
        self.device, self.layers = device, layers
        self.generator = torch.Generator(device)

    def below(self, limit: int, *shape: int) -> Any:
        return torch.randint(limit, shape, device=self.device, generator=self.generator)

    def real_lines(self, counts: list[int], inner: int) -> list[Any]:
        """Layers stand side by side along the inner axis, and each gives lines at random."""
        layers = real_layers(self.layers, self.device)
        lines = [torch.empty(count, inner, device=self.device) for count in counts]
        start, turn = 0, 0
        while start < inner:
            layer = layers[turn % len(layers)]
            width = min(layer[0].shape[1], inner - start)
            for whole, matrix in zip(lines, layer, strict=True):
                picks = self.below(len(matrix), len(whole))
                whole[:, start : start + width] = matrix[:, :width][picks]
            start, turn = start + width, turn + 1
        return lines

    def transform(self, data: str, rows: Any, columns: Any) -> None:
        """Turns normal data into another kind, in place."""
        inner = rows.shape[1]
        match data:
            case "90%-zeros" | "99%-zeros":
                for lines in (rows, columns):
                    zeros = self.below(100, *lines.shape) < int(data[:2])
                    lines.masked_fill_(zeros, 0)
            case "one-hot":
                rows.zero_().scatter_(1, self.below(inner, len(rows), 1), 1.0)
            case "triangular":  # both factors are lower triangles
                rows.tril_(max(inner - len(rows), 0))
                columns.triu_()
            case "identity":
                columns.zero_().diagonal().fill_(1)
            case "whole-numbers":
                rows.mul_(30).round_()
                columns.mul_(30).round_()
            case "outliers":
                places = self.below(inner, len(rows), OUTLIERS_PER_ROW)
                rows.scatter_(1, places, rows.gather(1, places).sign() * 1000)
            case "nan-rows" | "infinite-rows":
                value = math.nan if data == "nan-rows" else math.inf
                rows[::2].scatter_(1, self.below(inner, len(rows[::2]), 1), value)
            case "cancelling":  # all products but the first cancel, and that one is tiny
                half = (inner - 1) // 2
                rows[:, 1 + half :] = 0
                rows[:, inner - half :] = rows[:, 1 : 1 + half]
                columns[:, inner - half :] = -columns[:, 1 : 1 + half]
                rows[:, 0] *= 2.0**-60
            case _:
                raise ValueError(f"no data is called {data}")

    def factors(self, shape: ProductShape, dtype: str, data: str) -> tuple[Any, Any]:
        """As a call takes them."""
        self.generator.manual_seed(0)
        batch = (shape.batches,) if shape.batches else ()
        counts = [math.prod(batch) * count for count in (shape.rows, shape.columns)]
        if data == "real":
            lines = self.real_lines(counts, shape.inner)
        else:
            wide = torch.float64 if dtype == "float64" else torch.float32
            options = {"device": self.device, "generator": self.generator, "dtype": wide}
            lines = [torch.randn(count, shape.inner, **options) for count in counts]
            if data != "normal":
                self.transform(data, *lines)
        rows, columns = (
            each.to(getattr(torch, dtype)).view(*batch, -1, shape.inner) for each in lines
        )
        return rows, columns.mT if shape.is_transposed else columns.mT.contiguous()
