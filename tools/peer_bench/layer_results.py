"""The table of the parts "functions" and "normalisations", with a row for each op and shape."""

from goals import LAYER_FLOORS, MOST_LAYER_SLOWDOWN
from matrix import HARD_DATA, LAYER_TYPES
from results import Record, compare, figure, over_pytorch, slowdown

TYPES = (*LAYER_TYPES, "float16")
CAPTION = (
    "Under each type is the speed over PyTorch's, and in brackets that over a faster peer's. "
    "Under each kind of hard data is the time relative to normal data, in the type that slows "
    "more. Missed goals are in bold; float16 and the rows without hard data have no goal."
)
HEADER = ("op", "shape", *TYPES, "float32 GB/s", "PyTorch's float32 ulps", *HARD_DATA)


def marked(value: float, is_missed: bool) -> str:
    return f"**{figure(value)}**" if is_missed else figure(value)


def speed_text(cell: Record | None, floor: float) -> str:
    if not cell or not cell["peers"]:
        return ""
    speed, best, words = over_pytorch(cell), compare(cell), []
    if speed:
        words.append(marked(speed, cell["has_goal"] and speed < floor))
    if best.best_peer != "PyTorch":
        words.append(f"({figure(best.ratio)} {best.best_peer})")
    return " ".join(words)


def float32_texts(cell: Record | None) -> list[str]:
    if not cell or "PyTorch" not in cell["peers"]:
        return ["", ""]
    return [figure(compare(cell).gb_per_s), figure(cell["peers"]["PyTorch"]["ulps"])]


def slowdown_text(cells: list[Record]) -> str:
    worst = max(map(slowdown, cells), default=0)
    return marked(worst, worst > MOST_LAYER_SLOWDOWN) if cells else ""


def layer_rows(run: Record) -> list[list[str]]:
    """The columns of HEADER."""
    _, floor = LAYER_FLOORS[run["section"], run["device"]]
    groups: dict[tuple[str, str], list[Record]] = {}
    for cell in run["cells"]:
        groups.setdefault((cell["op"], cell["shape"]), []).append(cell)
    rows = []
    for (op, shape), cells in groups.items():
        normal = {cell["dtype"]: cell for cell in cells if cell["data"] == "normal"}
        row = [f"`{op}`", shape, *(speed_text(normal.get(dtype), floor) for dtype in TYPES)]
        row += float32_texts(normal.get("float32"))
        row += [slowdown_text([c for c in cells if c["data"] == data]) for data in HARD_DATA]
        rows.append(row)
    return rows
