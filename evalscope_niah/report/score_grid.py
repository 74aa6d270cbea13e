"""The length by depth table that the picture and the page both draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import fmean, mode

from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.rows import Row
from evalscope_niah.core.states import State
from evalscope_niah.store.scores import on_measured_records, prompt_scores

GridPlace = tuple[int, float | str]
"""A length, and a depth or a task's name."""

COLOUR_MAP = "viridis"


@dataclass(frozen=True)
class Tile:
    score: float | None
    gap: State | None
    """The commonest state among its unscored cells."""

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Tile":
        scores = prompt_scores(rows).values()
        return cls(fmean(scores) if scores else None, commonest_gap(rows))


@dataclass(frozen=True)
class ScoreGrid:
    at: dict[GridPlace, Tile]
    uses_depth: bool

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "ScoreGrid":
        tiles = {place: Tile.of(place_rows) for place, place_rows in places(rows).items()}
        return cls(tiles, any(row.uses_depth for row in rows))

    @cached_property
    def lengths(self) -> list[int]:
        return sorted({length for length, _ in self.at})

    @cached_property
    def depths(self) -> list[float]:
        return sorted({band for _, band in self.at if not isinstance(band, str)})

    @cached_property
    def causes_of_partial(self) -> str:
        """Why squares that have a score lack some of their cells."""
        causes = (tile.gap.meaning for tile in self.at.values() if tile.score is not None and tile.gap)
        labels = (cause.label if cause.skipped_by else f"unscored: {cause.label}" for cause in causes)
        return ", ".join(dict.fromkeys(labels))

    @cached_property
    def strips(self) -> list[str]:
        """The tasks that have a row of their own, below the depths."""
        return list(dict.fromkeys(band for _, band in self.at if isinstance(band, str)))


def places(rows: Sequence[Row]) -> dict[GridPlace, list[Row]]:
    """The rows of each square. Beside tasks with a depth, each task without one gets a strip under its name."""
    compared = on_measured_records(rows)
    mixed = any(row.uses_depth for row in compared)
    return grouped(
        compared, lambda row: (row.context_length, row.task if mixed and not row.uses_depth else row.depth_percent)
    )


def commonest_gap(rows: Sequence[Row]) -> State | None:
    gaps = [row.state for row in rows if not row.is_scored]
    return mode(gaps) if gaps else None


@cache
def colours(percent: int) -> tuple[str, str]:
    """A score's fill, and a text colour that can be read on it."""
    from matplotlib import colormaps
    from matplotlib.colors import to_hex

    return to_hex(colormaps[COLOUR_MAP](percent / 100)), "#000000" if percent >= 45 else "#ffffff"
