"""Draws a chart, as a picture of its own or for a page."""

import io
import re
from itertools import cycle
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from evalscope_niah.report.blocks import Chart
from evalscope_niah.report.render.canvas import GREY, STYLE, Caption, picture
from evalscope_niah.report.render.heatmap import hatching, legend_entry

# Okabe and Ito's colours, which colour-blind readers can tell apart, and more that show on white and on black.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]
COLOURS += ["#8c6bd8", "#8a8a8a", "#a6761d", "#e7298a", "#66a61e", "#17becf"]
MARKERS, RULE = "os^Dv", "#e6e6e6"
MOST_BANDS = 3
"""More would hide each other. Each curve then ends in its number, so that colour need not tell them apart."""
_THEMED = {GREY: "var(--soft)", RULE: "var(--rule)", "#000000": "var(--soft)", "#f2f2f2": "var(--gap)"}


def names(chart: Chart) -> list[tuple[str, str]]:
    """The legend: each curve's name and colour."""
    numbered = [f"{number}. {name}" for number, name in enumerate(chart.curves, 1)]
    return list(zip(numbered if len(chart.curves) > MOST_BANDS else chart.curves, cycle(COLOURS)))


def draw_curves(path: Path, chart: Chart, caption: Caption) -> None:
    legend: list[Artist] = [
        Line2D([], [], label=name, color=colour, marker=marker)
        for (name, colour), marker in zip(names(chart), cycle(MARKERS))
    ]
    legend += map(legend_entry, dict.fromkeys(chart.gaps.values()))
    with picture(path, caption, (6.2, 3.2), legend) as axes:
        _draw(axes, chart, room=12)


def svg(chart: Chart) -> str:
    """In the page's colours, and narrow enough to be read on a phone. The page writes the legend."""
    with matplotlib.style.context(["default", STYLE, {"svg.fonttype": "none", "svg.hashsalt": "chart"}]):
        figure, text = Figure(figsize=(4.4, 3.2 if len(chart.curves) > MOST_BANDS else 2.3)), io.StringIO()
        bottom = 0.45 / figure.get_figheight()
        _draw(figure.add_axes((0.135, bottom, 0.8, 0.96 - bottom)), chart, room=8)
        figure.savefig(text, format="svg", transparent=True)
    drawing = re.sub(r"<metadata>.*</metadata>|<style.*</style>| xmlns\S*", "", text.getvalue(), flags=re.DOTALL)
    drawing = re.sub("|".join(_THEMED), lambda found: _THEMED[found[0]], drawing[drawing.index("<svg") :])
    return re.sub(
        r' id="(?:curve|[a-z.\d]+_\d+)"', lambda found: ' class="curve"' if "curve" in found[0] else "", drawing
    )


def _draw(axes: Axes, chart: Chart, room: int) -> None:
    """`room` is for so many labels on the axis."""
    places, levels = sorted(chart.ticks), chart.levels or {level: f"{level:g}" for level in (0, 0.25, 0.5, 0.75, 1)}
    span = max(places, default=0) - min(places, default=0) or 1
    top, ends = max(levels), []
    for number, (points, colour, marker) in enumerate(zip(chart.curves.values(), cycle(COLOURS), cycle(MARKERS)), 1):
        for on_base in (True, False):
            shown = [(x, at.score, at.low, at.high) for x, at in points.items() if (x == chart.base) == on_base]
            x, score, low, high = np.array(shown, float).reshape(-1, 4).T
            if len(chart.curves) <= MOST_BANDS:
                axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
                axes.vlines(x, low, high, color=colour, alpha=0.25, linewidth=4 if len(x) == 1 else 0)
            size = 4 if len(x) <= 40 else 0
            axes.plot(x, score, color=colour, marker=marker, markersize=size, clip_on=False, gid="curve")
        if points and len(chart.curves) > MOST_BANDS:
            ends.append((points[max(points)].score or 0, max(points), number, colour))
    # The numbers stand in a column, in the order of the curves' ends, and far enough apart.
    step = top * min(0.06, 1 / max(1, len(ends)))
    heights = [end[0] - rank * step for rank, end in enumerate(sorted(ends))]
    heights = np.minimum(np.maximum.accumulate(heights), top - (len(ends) - 1) * step) + step * np.arange(len(ends))
    for (score, x, number, colour), height in zip(sorted(ends), heights, strict=True):
        leader = {"arrowstyle": "-", "color": colour, "linestyle": ":", "linewidth": 0.7, "relpos": (0, 0.5)}
        at = (places[-1] + 0.07 * span, height)
        axes.annotate(str(number), (x, score), at, color=colour, weight="bold", va="center", arrowprops=leader)
    axes.plot(list(chart.means), list(chart.means.values()), "o", color=GREY, fillstyle="none", clip_on=False)
    for place, state in chart.gaps.items():
        half = min((abs(place - other) for other in places if other != place), default=span) / 2
        axes.axvspan(place - half, place + half, **hatching(state))
    if chart.threshold is not None:
        axes.axhline(chart.threshold, color=GREY, linestyle=":", linewidth=1)
        axes.text(0.01, 0.03, f"··· threshold {chart.threshold:.2f}", color=GREY, size=8, transform=axes.transAxes)
    if chart.holds:
        axes.plot(chart.holds[::2], [0, 0], color=COLOURS[0], linewidth=5, clip_on=False, zorder=3)
        axes.axvline(chart.holds[1], color=COLOURS[0], linewidth=0.8)
    labelled: list[float] = []
    for place in reversed(places):
        if not labelled or labelled[-1] - place >= span / room * max(4, len(chart.ticks[place])) / 5:
            labelled.append(place)
    axes.set_xticks(labelled, [chart.ticks[place] for place in labelled])
    axes.set_yticks(list(levels), list(levels.values()))
    edges = (min(places, default=0) - 0.04 * span, max(places, default=0) + 0.04 * span)
    axes.set(xlim=edges, ylim=(0, top), xlabel=chart.axis, ylabel=chart.measure, axisbelow=True)
    axes.grid(axis="y", color=RULE)
