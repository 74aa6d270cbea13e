"""Heatmaps of length by depth."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import seaborn
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from evalscope_niah.core.models import Table
from evalscope_niah.core.states import State
from evalscope_niah.report.render.canvas import GREY, LEFT, Caption, drawable, picture
from evalscope_niah.report.score_grid import COLOUR_MAP, ScoreGrid
from evalscope_niah.report.wording import depth_label, length_labels

SCORE_SCALE = {"cmap": COLOUR_MAP, "vmin": 0, "vmax": 1, "cbar_kws": {"label": "Score"}}
DIFFERENCE_SCALE = {"cmap": "PuOr", "vmin": -1, "vmax": 1, "cbar_kws": {"label": "Difference in score"}}
_MARKS = {"passed": ("#a6ddce", "black"), "failed": ("#b84a00", "white"), "unproven": ("#f9e6bd", "black")}
STRIP, STRIP_GAP = 0.28, 0.12
"""In inches: the row of a task without depth, and the space above those rows."""
MOST_NUMBERS = 2500
"""Beyond this many squares, numbers in them are too small to read."""


def draw_heatmap(
    path: Path,
    grid: ScoreGrid,
    caption: Caption,
    show_score: bool = False,
    effective: int | None = None,
    scale: dict[str, Any] = SCORE_SCALE,
) -> None:
    columns, rows = len(grid.lengths), len(grid.depths)
    show_score = show_score and columns * rows <= MOST_NUMBERS
    width = min(max(columns * (0.36 if show_score else 0.28), 6.2), 14.5)
    height = min(max(rows * 0.2, min(1.2 + rows * 0.4, 3.4)), 8)
    strips_height = STRIP * len(grid.strips)
    whole = height + (STRIP_GAP + strips_height if grid.strips else 0)
    names = [drawable(task[-24:]) for task in grid.strips]
    left = max([LEFT, *(0.25 + 0.075 * len(text) for text, _ in names)])

    bands: list[float | str] = [*grid.depths, *grid.strips]
    every = [grid.at.get((length, band)) for length in grid.lengths for band in bands]
    causes = dict.fromkeys(tile.gap if tile else None for tile in every if tile is None or tile.score is None)
    legend: list[Artist] = [legend_entry(cause) for cause in causes]
    if partly := grid.causes_of_partial:
        corner = {"marker": [(-1, 1), (1, 1), (1, -1), (-1, 1)], "markersize": 7, "markerfacecolor": "white"}
        legend.append(Line2D([], [], color=GREY, linestyle="", label=f"some cells {partly}", **corner))  # type: ignore[arg-type]
    if effective in grid.lengths:
        legend.append(Line2D([], [], color="black", linestyle="--", linewidth=1.4, label="effective length"))

    with picture(path, caption, (width, whole), legend, left) as frame:
        # Seaborn draws the whole figure once to place its labels, so it gets none, and hidden axes.
        frame.set_axis_off()
        frame.set_visible(False)
        bar = frame.inset_axes((1 + 0.15 / width, 0, 0.14 / width, 1))
        axes = lowest = frame.inset_axes((0, 1 - height / whole, 1, height / whole))
        _paint(axes, grid, grid.depths, (width, height), show_score, effective, {**scale, "cbar_ax": bar})
        positions, labels = _thinned([depth_label(depth) for depth in grid.depths], int(height / 0.16))
        axes.set_yticks([position + 0.5 for position in positions], labels, rotation=0)
        axes.set_ylabel("Needle depth (%)" if grid.uses_depth else "Repeat (depth means nothing here)")
        if grid.strips:
            lowest = frame.inset_axes((0, 0, 1, strips_height / whole))
            size = (width, strips_height)
            _paint(lowest, grid, grid.strips, size, show_score, effective, {**scale, "cbar": False})
            family = max((families for _, families in names), key=len)
            lowest.set_yticks(np.arange(len(names)) + 0.5, [text for text, _ in names], rotation=0, family=family)
        _label_lengths(lowest, length_labels(grid.lengths), width)
        frame.set_visible(True)


def draw_marks(path: Path, table: Table, caption: Caption) -> None:
    """For a table of `Mark`s, whose columns are lengths and whose first column names the rows."""
    names, lengths = [row[0] for row in table.rows], table.columns[1:]
    width = min(max(1.25 * len(lengths), 6.2), 14.5)
    legend = [Patch(label=name, facecolor=fill) for name, (fill, _) in _MARKS.items()]
    with picture(path, caption, (width, 0.55 * len(names)), legend, left=1.1) as axes:
        for y, row in enumerate(table.rows):
            for x, mark in enumerate(row[1:]):
                fill, ink = _MARKS[mark.outcome]
                axes.add_patch(Rectangle((x, y), 1, 1, facecolor=fill, edgecolor="white", linewidth=2))
                words = mark.text.replace(", ", "\n")
                size = min(9, 9 * width / len(lengths))
                axes.text(x + 0.5, y + 0.5, words, ha="center", va="center", color=ink, size=size)
        axes.set(xlim=(0, len(lengths)), ylim=(len(names), 0), frame_on=False)
        axes.set_yticks(np.arange(len(names)) + 0.5, names)
        _label_lengths(axes, lengths, width)


def _paint(
    axes: Axes,
    grid: ScoreGrid,
    bands: Sequence[float | str],
    size: tuple[float, float],
    show_score: bool,
    effective: int | None,
    scale: dict[str, Any],
) -> None:
    (width, height), columns, rows = size, len(grid.lengths), len(bands)
    scores = np.full((rows, columns), np.nan)
    unscored: dict[State | None, list[tuple[int, int]]] = {}
    partial = []
    for x, length in enumerate(grid.lengths):
        for y, band in enumerate(bands):
            tile = grid.at.get((length, band))
            if tile is None or tile.score is None:
                unscored.setdefault(tile.gap if tile else None, []).append((x, y))
            else:
                scores[y, x] = tile.score
                if tile.gap:
                    partial.append((x, y))
    lines = 0.5 if max(columns, rows) <= 60 else 0
    seaborn.heatmap(scores, ax=axes, xticklabels=False, yticklabels=False, linewidths=lines, **scale)
    for state, places in unscored.items():
        boxes = [[(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)] for x, y in places]
        axes.add_collection(PolyCollection(boxes, **hatching(state)))
    across, down = min(0.4, 0.11 * columns / width), min(0.4, 0.11 * rows / height)
    corners = [[(x + 1 - across, y), (x + 1, y), (x + 1, y + down)] for x, y in partial]
    axes.add_collection(PolyCollection(corners, facecolor="white", edgecolor=GREY, linewidth=0.4))
    if effective is not None and effective in grid.lengths:
        edge = grid.lengths.index(effective) + 1
        axes.axvline(edge, color="white", linewidth=3, clip_on=False)
        axes.axvline(edge, color="black", linewidth=1.4, linestyle="--", clip_on=False)
    if show_score:
        _write_scores(axes, scores, min(10, 23 * width / columns, 50 * height / rows))
    axes.tick_params(length=2)


def _thinned(labels: Sequence[str], room: int) -> tuple[list[int], list[str]]:
    """The positions and labels that fit where there is room for so many."""
    positions = list(range(0, len(labels), math.ceil(len(labels) / max(room, 1)) or 1))
    return positions, [labels[position] for position in positions]


def _label_lengths(axes: Axes, labels: Sequence[str], width: float) -> None:
    positions, shown = _thinned(labels, int(width / 0.19))
    slanted = len(shown) * (max(map(len, shown), default=0) + 1) * 0.075 > width
    style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {"rotation": 0}
    axes.set_xticks([position + 0.5 for position in positions], shown, **style)
    axes.set_xlabel("Context length (tokens)")


def legend_entry(state: State | None) -> Patch:
    return Patch(label=state.meaning.label if state else "not in the run", **hatching(state))


def hatching(state: State | None) -> dict[str, Any]:
    hatch = state.meaning.hatch if state else None
    return {"facecolor": "#f2f2f2" if hatch else "white", "edgecolor": "#9a9a9a", "hatch": hatch, "linewidth": 0.3}


def _write_scores(axes: Axes, scores: np.ndarray, points: float) -> None:
    mesh = axes.collections[0]
    for y, x in np.argwhere(~np.isnan(scores)):
        light = seaborn.utils.relative_luminance(mesh.to_rgba(scores[y, x])) > 0.2
        colour = "black" if light else "white"
        axes.text(x + 0.5, y + 0.5, f"{scores[y, x]:.2f}", ha="center", va="center", size=points, color=colour)
