"""The length by depth table that the picture, the page and the terminal all draw."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from evalscope_niah.results.rows import Row
from evalscope_niah.results.selection import grouped, on_same_records, prompt_scores

COLOUR_MAP = "viridis"
SKIPS = {
    "search": "skipped by the search",
    "window": "skipped: over the window",
    "budget": "skipped: spending cap",
    "size": "skipped: data too long or short",
    "pending": "skipped: not sent yet",
}


@dataclass(frozen=True)
class Square:
    score: float | None
    gap: str | None
    """The commonest cause among its unscored cells, as a legend names it."""

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Square":
        scores = prompt_scores(rows).values()
        gaps = Counter(gap_label(row) for row in rows if row.status != "ok").most_common(1)
        return cls(fmean(scores) if scores else None, gaps[0][0] if gaps else None)

    @property
    def gap_class(self) -> str:
        """The page's style for its hatching."""
        return f"gap {next((cause for cause, label in SKIPS.items() if label == self.gap), self.gap)}"


@dataclass(frozen=True)
class Squares:
    lengths: list[int]
    depths: list[float]
    at: dict[tuple[int, float], Square]
    uses_depth: bool

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Squares":
        places = grouped(drawn_rows(rows), lambda row: (row.context_length, row.depth_percent))
        lengths, depths = sorted({length for length, _ in places}), sorted({depth for _, depth in places})
        return cls(
            lengths,
            depths,
            {place: Square.of(own) for place, own in places.items()},
            any(row.uses_depth for row in rows),
        )


def drawn_rows(rows: Sequence[Row]) -> list[Row]:
    """Tasks in which depth means nothing stay out of a table that they would share with others."""
    compared = on_same_records(rows)
    return [row for row in compared if row.uses_depth] or compared


def gap_label(row: Row) -> str:
    return SKIPS.get(row.skipped_by or "", row.status) if row.status == "skipped" else row.status


@cache
def colours(percent: int) -> tuple[str, str]:
    """A score's fill, and a text colour that can be read on it."""
    from matplotlib import colormaps
    from matplotlib.colors import to_hex

    return to_hex(colormaps[COLOUR_MAP](percent / 100)), "#000000" if percent >= 45 else "#ffffff"
