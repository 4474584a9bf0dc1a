"""Draws the speed of every cell over its best peer's, with a panel for each column of the page."""

from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from typing import Any

Speeds = dict[str, dict[str, list[float]]]  # by panel, and by line
FASTER, SLOWER = "#2a78b5", "#d9622b"
COLOURS = 48  # A palette keeps the file small.


def draw_panel(axes: Any, title: str, speeds: dict[str, list[float]], lines: list[str]) -> None:
    for line, values in speeds.items():
        place = lines.index(line)
        heights = [place + 0.56 * ((0.5 + i * 0.618) % 1 - 0.5) for i in range(len(values))]
        colours = [SLOWER if value < 1 else FASTER for value in values]
        axes.scatter(values, heights, s=18, c=colours, alpha=0.7, linewidths=0, zorder=3)
        axes.vlines(geometric_mean(values), place - 0.4, place + 0.4, colors="black")
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set_xscale("log")
    axes.grid(axis="y", color="#eeeeee")
    axes.set_yticks(range(len(lines)), lines)
    axes.set_ylim(len(lines) - 0.5, -0.5)
    axes.set_title(title, fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)


def draw_chart(speeds: Speeds, picture: Path) -> None:
    """The lines are in the order of our speed, the best first."""
    every: dict[str, list[float]] = {}
    for line, values in (each for panel in speeds.values() for each in panel.items()):
        every.setdefault(line, []).extend(values)
    lines = sorted(every, key=lambda line: -geometric_mean(every[line]))
    size = (10, 1.3 + 0.26 * len(lines))
    chart = import_module("matplotlib.figure").Figure(figsize=size, dpi=100, layout="constrained")
    panels = chart.subplots(1, len(speeds), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, panel) in zip(panels, speeds.items(), strict=True):
        draw_panel(axes, title, panel, lines)
    low, high = panels[0].get_xlim()
    ticker, steps = import_module("matplotlib.ticker"), (1, 3) if high < 100 * low else (1,)
    panels[0].xaxis.set_major_locator(ticker.LogLocator(subs=steps))
    panels[0].xaxis.set_major_formatter("{x:g}x")
    panels[0].xaxis.set_minor_formatter("")
    chart.supxlabel(
        "Speed of samebits over the best peer's. A dot is one op, type and shape, orange if we "
        "lose. A bar is the geometric mean.",
        fontsize=9,
    )
    canvas = import_module("matplotlib.backends.backend_agg").FigureCanvasAgg(chart)
    canvas.draw()
    image = import_module("PIL.Image").frombytes(
        "RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba())
    )
    image.convert("RGB").quantize(COLOURS, method=1).save(picture, optimize=True)
