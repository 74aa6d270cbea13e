"""The geometry of the page's charts, in SVG units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from evalscope_niah.analysis.summary import LengthScore
from evalscope_niah.analysis.weak_spots import DepthScore
from evalscope_niah.report.wording import depth_label, length_labels
from evalscope_niah.results.intervals import Estimate

LEFT, RIGHT, TOP, BOTTOM = 38, 470, 10, 180
MOST_LABELS = 8


@dataclass(frozen=True)
class Point:
    x: float
    label: str
    entry: Estimate


@dataclass(frozen=True)
class Chart:
    points: list[Point]

    @staticmethod
    def y(score: float) -> float:
        return round(BOTTOM - score * (BOTTOM - TOP), 1)

    @property
    def ticks(self) -> list[Point]:
        return self.points[:: math.ceil(len(self.points) / MOST_LABELS) or 1]

    @property
    def stretches(self) -> list[list[Point]]:
        """Runs of scored points. No line is drawn across a length that has no score."""
        runs = groupby(self.points, lambda point: point.entry.score is not None)
        return [list(points) for scored, points in runs if scored]

    def path(self, points: Sequence[Point], key: str) -> str:
        return " ".join(f"{point.x},{self.y(getattr(point.entry, key))}" for point in points)


def length_chart(entries: Sequence[LengthScore]) -> Chart:
    return _chart(entries, length_labels([entry.context_length for entry in entries]))


def depth_chart(entries: Sequence[DepthScore]) -> Chart:
    return _chart(entries, [depth_label(entry.depth_percent) for entry in entries])


def _chart(entries: Sequence[Estimate], labels: Sequence[str]) -> Chart:
    step = (RIGHT - LEFT) / max(len(entries), 1)
    return Chart([Point(round(LEFT + (i + 0.5) * step, 1), labels[i], entry) for i, entry in enumerate(entries)])
