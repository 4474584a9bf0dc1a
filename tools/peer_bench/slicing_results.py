"""The figures of the part "slicings": a line for each cell, and its tables on the page."""

from results import Record, cell_name, figure, slowdown
from slicing_cells import BEST_PEER, COPY, MOST_EXACT_SLOWDOWN, MOST_SLOWDOWN, TYPES

CAPTIONS = (
    "Speed over the rival's, with missed goals in bold. float64 has half of each goal.",
    "Time over that of normal data in the usual shape, with missed goals in bold.",
)


def best_peer(cell: Record) -> str | None:
    """The plain copy stands in where there is none."""
    peers = cell["peers"]
    return min(peers, key=lambda name: (name == COPY, peers[name]["seconds"]), default=None)


def speed(cell: Record, peer: str | None) -> float | None:
    """Over that peer's. None if it did not take part."""
    found = cell["peers"].get(best_peer(cell) if peer == BEST_PEER else peer)
    return float(found["seconds"] / cell["seconds"]) if found else None


def measured(cell: Record) -> float | None:
    """The figure that the goal is for."""
    return speed(cell, cell["rival"]) if cell["rival"] else slowdown(cell)


def meets_goal(cell: Record) -> bool:
    if "error" in cell or (value := measured(cell)) is None:
        return False
    return bool(value >= cell["goal"] if cell["rival"] else value <= cell["goal"])


def beside_best(cell: Record) -> str:
    found = speed(cell, BEST_PEER)
    return f"{figure(found)}x {best_peer(cell)}" if found else ""


def slicing_line(cell: Record) -> str:
    line = f"{cell_name(cell):52}"
    if "error" in cell:
        return f"{line} FAILED: {cell['error']}"
    value = measured(cell)
    line += f" {cell['seconds'] * 1e3:8.4g} ms {figure(value) if value else '?':>6}x "
    line += f"{cell['rival'] or 'usual time'}; goal {cell['goal']:g}x"
    line += "" if meets_goal(cell) else " MISSED"
    line += f"; {beside_best(cell)}" if cell["peers"] else ""
    line += "".join(f"; no {name} ({why})" for name, why in cell["left_out"].items())
    return line if cell["right"] else f"{line}  WRONG by {figure(cell['ulps'])} ulps"


def type_columns(cell: Record | None) -> list[str]:
    if not cell:
        return ["", "", ""]
    value = measured(cell)
    text = "" if value is None else figure(value) if meets_goal(cell) else f"**{figure(value)}**"
    return [text, f"{cell['seconds'] * 1e3:.4g}", beside_best(cell)]


def slicing_rows(cells: list[Record], with_rival: bool) -> list[list[str]]:
    """With a header."""
    groups: dict[tuple[str, str, str], dict[str, Record]] = {}
    for cell in cells:
        if bool(cell["rival"]) == with_rival:
            groups.setdefault((cell["shape"], cell["op"], cell["data"]), {})[cell["dtype"]] = cell
    header = ["shape", "op", "rival" if with_rival else "data", "goal"]
    rows = [header + [name for dtype in TYPES for name in (dtype, "ms", "best peer")]]
    for (shape, op, data), by_type in groups.items():
        cell = next(iter(by_type.values()))
        goal = cell["goal"] / TYPES[cell["dtype"]] if with_rival else cell["goal"]
        row = [shape, f"`{op}`", cell["rival"] or data, figure(goal)]
        rows.append(row + [text for dtype in TYPES for text in type_columns(by_type.get(dtype))])
    return rows


def slicing_summary(cells: list[Record]) -> list[str]:
    hard = [cell for cell in cells if cell["data"] == "exact-path"]
    kinds = {
        "reach their goal beside the rival": [cell for cell in cells if cell["rival"]],
        f"of everyday shapes and data take at most {MOST_SLOWDOWN:g} times the usual time": [
            cell for cell in cells if not cell["rival"] and cell not in hard
        ],
        f"on the exact path take at most {MOST_EXACT_SLOWDOWN:g} times normal data's time": hard,
    }
    return [
        f"{sum(map(meets_goal, among))} of {len(among)} cells {label}."
        for label, among in kinds.items()
        if among
    ]
