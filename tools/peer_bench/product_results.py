"""The figures of the part "products": a line for each cell, and its tables on the page."""

from collections.abc import Callable

from product_cells import MOST_SLOWDOWN
from results import Record, cell_name, figure, slowdown

MOST_GPU_WORKSPACE = 2**30


def speed(cell: Record) -> float:
    """Over the peer's."""
    return float(cell["peer_seconds"] / cell["seconds"])


def ratio_figure(x: float) -> str:
    return f"{x:.3f}" if x < 0.2 else figure(x)


def meets_goal(cell: Record) -> bool:
    if cell["goal"] is None:
        return True
    return bool(
        speed(cell) >= cell["goal"] if cell["peer_dtype"] else slowdown(cell) <= cell["goal"]
    )


def tflops(cell: Record, key: str = "seconds") -> str:
    return f"{cell['operations'] / cell[key] / 1e12:.3g}"


def product_line(cell: Record) -> str:
    line = f"{cell_name(cell):46} {cell['seconds'] * 1e3:9.4g} ms {tflops(cell):>7} TFLOP/s"
    line += f" {figure(cell['bytes'] / cell['seconds'] / 1e9):>5} GB/s"
    if cell["peer_dtype"]:
        line += f" {ratio_figure(speed(cell)):>6}x PyTorch's {cell['peer_dtype']}"
    else:
        line += f" {figure(slowdown(cell)):>6}x the time of normal data"
    if cell["goal"]:
        line += f"; goal {ratio_figure(cell['goal'])}x{'' if meets_goal(cell) else ' MISSED'}"
    return line if cell["right"] else f"{line}  WRONG by {figure(cell['ulps'])} ulps"


def marked(cell: Record | None, value: Callable[[Record], float]) -> str:
    if not cell:
        return ""
    text = ratio_figure(value(cell))
    return text if meets_goal(cell) else f"**{text}**"


def by_input(cells: list[Record]) -> list[dict[str, Record]]:
    """For each shape and type, its cells by their data."""
    groups: dict[tuple[str, str], dict[str, Record]] = {}
    for cell in cells:
        groups.setdefault((cell["shape"], cell["dtype"]), {})[cell["data"]] = cell
    return list(groups.values())


def speed_rows(cells: list[Record]) -> list[list[str]]:
    """With a header."""
    header = ["shape", "extents", "type", "ms", "TFLOP/s", "peer's type", "peer's TFLOP/s"]
    rows = [[*header, "normal data", "real data", "goal"]]
    for group in by_input([cell for cell in cells if cell["peer_dtype"]]):
        cell = group.get("normal") or group["real"]
        row = [cell["shape"], cell["extents"], cell["dtype"], f"{cell['seconds'] * 1e3:.4g}"]
        row += [tflops(cell), cell["peer_dtype"], tflops(cell, "peer_seconds")]
        row += [marked(group.get(data), speed) for data in ("normal", "real")]
        rows.append([*row, ratio_figure(cell["goal"]) if cell["goal"] else ""])
    return rows


def slowdown_rows(cells: list[Record]) -> list[list[str]]:
    """With a header."""
    unusual = [cell for cell in cells if not cell["peer_dtype"]]
    kinds = list(dict.fromkeys(cell["data"] for cell in unusual))
    rows = [["shape", "type", *kinds]]
    for group in by_input(unusual):
        cell = next(iter(group.values()))
        figures = (marked(group.get(data), slowdown) for data in kinds)
        rows.append([cell["shape"], cell["dtype"], *figures])
    return rows


def product_summary(cells: list[Record], on_gpu: bool) -> list[str]:
    lines = []
    labels = {
        True: "reach their goal beside PyTorch",
        False: f"on unusual data take at most {MOST_SLOWDOWN:g} times normal data's time",
    }
    for has_peer, label in labels.items():
        if among := [c for c in cells if c["goal"] and bool(c["peer_dtype"]) == has_peer]:
            lines.append(f"{sum(map(meets_goal, among))} of {len(among)} cells {label}.")
    if on_gpu and cells:
        most = max(cell["workspace_bytes"] for cell in cells)
        lines.append(
            f"The largest workspace is {figure(most / 2**20)} MiB, "
            f"of {MOST_GPU_WORKSPACE // 2**20} allowed."
        )
    return lines
