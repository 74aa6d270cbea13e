"""Heatmaps of length by depth."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from evalscope_niah.report.canvas import GREY, Caption, label_lengths, picture, thinned
from evalscope_niah.report.light_seaborn import seaborn
from evalscope_niah.report.squares import COLOUR_MAP, SKIPS, Squares
from evalscope_niah.results.wording import depth_label, length_labels

HATCHES = {
    "too_long": "////",
    "truncated": "\\\\\\\\",
    "cut_off": "----",
    "filtered": "||||",
    "error": "xxxx",
    SKIPS["window"]: "//",
    SKIPS["budget"]: "++",
    SKIPS["size"]: "\\\\",
    SKIPS["pending"]: "oo",
}
SCORE_SCALE = {"cmap": COLOUR_MAP, "vmin": 0, "vmax": 1, "cbar_kws": {"label": "Score"}}
DIFFERENCE_SCALE = {"cmap": "PuOr", "vmin": -1, "vmax": 1, "cbar_kws": {"label": "Difference in score"}}
MOST_NUMBERS = 2500
"""Beyond this many squares, numbers in them are too small to read."""


def draw_heatmap(
    path: Path,
    squares: Squares,
    caption: Caption,
    show_score: bool = False,
    effective: int | None = None,
    scale: dict[str, Any] = SCORE_SCALE,
) -> None:
    columns, rows = len(squares.lengths), len(squares.depths)
    show_score = show_score and columns * rows <= MOST_NUMBERS
    width = min(max(columns * (0.36 if show_score else 0.28), 6.2), 14.5)
    height = min(max(rows * 0.2, min(1.2 + rows * 0.4, 3.4)), 8)
    scores = np.full((rows, columns), np.nan)
    unscored: dict[str, list[tuple[int, int]]] = {}
    partial = []
    for x, length in enumerate(squares.lengths):
        for y, depth in enumerate(squares.depths):
            square = squares.at.get((length, depth))
            if square is None or square.score is None:
                unscored.setdefault((square and square.gap) or "not in the run", []).append((x, y))
                continue
            scores[y, x] = square.score
            if square.gap:
                partial.append((x, y))

    legend: list[Artist] = [Patch(label=label, **hatching(label)) for label in unscored]
    if partial:
        corner = {"marker": [(-1, 1), (1, 1), (1, -1), (-1, 1)], "markersize": 7, "markerfacecolor": "white"}
        legend.append(Line2D([], [], color=GREY, linestyle="", label="only some cells scored", **corner))  # type: ignore[arg-type]
    if effective in squares.lengths:
        legend.append(Line2D([], [], color="black", linestyle="--", linewidth=1.4, label="effective length"))

    with picture(path, caption, (width, height), legend) as axes:
        # Seaborn draws the whole figure once to place its labels, so it gets none, and hidden axes.
        axes.set_visible(False)
        bar = axes.inset_axes((1 + 0.15 / width, 0, 0.14 / width, 1))
        lines = 0.5 if max(columns, rows) <= 60 else 0
        seaborn.heatmap(scores, ax=axes, cbar_ax=bar, xticklabels=False, yticklabels=False, linewidths=lines, **scale)
        axes.set_visible(True)
        for label, places in unscored.items():
            boxes = [[(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)] for x, y in places]
            axes.add_collection(PolyCollection(boxes, **hatching(label)))
        across, down = min(0.4, 0.11 * columns / width), min(0.4, 0.11 * rows / height)
        corners = [[(x + 1 - across, y), (x + 1, y), (x + 1, y + down)] for x, y in partial]
        axes.add_collection(PolyCollection(corners, facecolor="white", edgecolor=GREY, linewidth=0.4))
        if effective is not None and effective in squares.lengths:
            edge = squares.lengths.index(effective) + 1
            axes.axvline(edge, color="white", linewidth=3, clip_on=False)
            axes.axvline(edge, color="black", linewidth=1.4, linestyle="--", clip_on=False)
        if show_score:
            _write_scores(axes, scores, min(10, 23 * width / columns, 50 * height / rows))
        label_lengths(axes, length_labels(squares.lengths), width, offset=0.5)
        positions, labels = thinned([depth_label(depth) for depth in squares.depths], int(height / 0.16))
        axes.set_yticks([position + 0.5 for position in positions], labels, rotation=0)
        axes.set_ylabel("Needle depth (%)" if squares.uses_depth else "Repeat (depth means nothing here)")
        axes.tick_params(length=2)


def hatching(label: str) -> dict[str, Any]:
    hatch = None if label == "not in the run" else HATCHES.get(label, "..")
    return {"facecolor": "#f2f2f2" if hatch else "white", "edgecolor": "#9a9a9a", "hatch": hatch, "linewidth": 0.3}


def _write_scores(axes: Axes, scores: np.ndarray, points: float) -> None:
    mesh = axes.collections[0]
    for y, x in np.argwhere(~np.isnan(scores)):
        light = seaborn.utils.relative_luminance(mesh.to_rgba(scores[y, x])) > 0.2
        colour = "black" if light else "white"
        axes.text(x + 0.5, y + 0.5, f"{scores[y, x]:.2f}", ha="center", va="center", size=points, color=colour)
