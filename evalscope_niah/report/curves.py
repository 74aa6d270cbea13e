"""Curves of score by length."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from evalscope_niah.core.states import State
from evalscope_niah.report.canvas import GREY, Caption, label_lengths, picture
from evalscope_niah.report.heatmap import hatching, legend_entry
from evalscope_niah.report.wording import length_labels
from evalscope_niah.stats.intervals import Estimate

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
MARKERS = "os^Dv"
# More bands than this hide each other, so the curves then stand side by side, with bars alone.
_MOST_BANDS = 2


def draw_curves(
    path: Path,
    curves: Mapping[str, Mapping[int, Estimate]],
    caption: Caption,
    pass_mark: float | None = None,
    gaps: Mapping[int, State] | None = None,
) -> None:
    """`curves` maps a label to its scores by length, and `gaps` an unscored length to its cause."""
    lengths = sorted({length for entries in curves.values() for length in entries})
    gaps = gaps or {}
    styles = [{"color": colour, "marker": marker} for _, colour, marker in zip(curves, cycle(COLOURS), cycle(MARKERS))]
    legend: list[Artist] = [Line2D([], [], label=label, **style) for label, style in zip(curves, styles, strict=True)]  # type: ignore[arg-type]
    has_bands, shade = len(curves) <= _MOST_BANDS, COLOURS[0] if len(curves) == 1 else GREY
    band = Patch(color=shade, alpha=0.15, linewidth=0, label="95% interval")
    bar = Line2D([], [], color=shade, alpha=0.3, marker="|", markersize=10, linestyle="", label="95% interval")
    legend.append(band if has_bands else bar)
    shifts = np.linspace(-1, 1, len(curves)) * (0 if has_bands else min(0.3, 0.04 * len(curves)))
    if pass_mark is not None:
        legend.append(Line2D([], [], color=GREY, linestyle=":", label=f"threshold {pass_mark:.3g}"))
    legend += map(legend_entry, dict.fromkeys(gaps.values()))
    width = min(max(len(lengths) * 0.25, 6.2), 11)

    with picture(path, caption, (width, 3.2), legend) as axes:
        for entries, style, shift in zip(curves.values(), styles, shifts, strict=True):
            x = [lengths.index(length) + shift for length in entries]
            score, low, high = (
                np.array([(entry.score, entry.low, entry.high) for entry in entries.values()], float).reshape(-1, 3).T
            )
            if has_bands:
                axes.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)
            # A length without scored neighbours has no band, so each also gets a bar.
            axes.vlines(x, low, high, color=style["color"], alpha=0.3, linewidth=1)
            axes.plot(x, score, markersize=4, clip_on=False, **style)  # type: ignore[arg-type]
        for length, state in gaps.items():
            axes.axvspan(lengths.index(length) - 0.5, lengths.index(length) + 0.5, **hatching(state))
        if pass_mark is not None:
            axes.axhline(pass_mark, color=GREY, linestyle=":")
        axes.set(xlim=(-0.5, max(len(lengths), 1) - 0.5), ylim=(0, 1), ylabel="Score")
        axes.grid(axis="y", color="#e6e6e6")
        axes.set_axisbelow(True)
        label_lengths(axes, length_labels(lengths), width)
