"""Scores by depth and by needle, and whether the weakest is more than noise."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from pydantic import Field

from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.rows import Row
from evalscope_niah.stats.intervals import Estimate
from evalscope_niah.store.scores import mean_score, prompt_of, prompt_scores

SHUFFLES = 999
FALSE_FINDINGS = 0.01
LEAST_GAP = 0.05
MOST_BAND_EDGES = 41


class DepthScore(Estimate):
    depth_percent: int | float
    cells: int


class NeedleRecall(Estimate):
    needle: int
    text: str | None
    """None where the needle differs from cell to cell."""
    cells: int


class WeakDepths(FrozenModel):
    first: int | float = Field(serialization_alias="from")
    last: int | float = Field(serialization_alias="to")
    score: float
    elsewhere: float


class WeakNeedle(FrozenModel):
    needle: int
    of: int
    score: float
    elsewhere: float


def by_depth(rows: Sequence[Row]) -> list[DepthScore]:
    asked = (row for row in rows if row.uses_depth and row.counts_as != "search")
    return [
        DepthScore(depth_percent=depth, cells=len(prompt_scores(depth_rows)), **dict(mean_score(depth_rows)))
        for depth, depth_rows in sorted(grouped(asked, lambda row: row.depth_percent).items())
    ]


def weak_depths(rows: Sequence[Row]) -> WeakDepths | None:
    """The weakest band, if it is more than noise. Depths are compared within one length, task, seed and record."""
    columns: dict[object, dict[float, float]] = {}
    for prompt, score in prompt_scores(_fully_sampled(rows)).items():
        columns.setdefault(prompt._replace(depth_percent=0), {})[prompt.depth_percent] = score
    columns = {key: column for key, column in columns.items() if len(column) > 1}
    if not columns:
        return None
    depths = sorted({depth for column in columns.values() for depth in column})
    table = [[column.get(depth, np.nan) for depth in depths] for column in columns.values()]
    edges = np.unique(np.linspace(0, len(depths), MOST_BAND_EDGES).round().astype(int)).tolist()
    bands = [(start, stop) for start in edges for stop in edges if 0 < stop - start < len(depths)]
    found = _weakest_band(np.array(table), bands)
    if found is None:
        return None
    start, stop, inside, outside = found
    return WeakDepths(first=depths[start], last=depths[stop - 1], score=inside, elsewhere=outside)


def by_needle(rows: Sequence[Row]) -> list[NeedleRecall]:
    """How often each of one task's needles was found."""
    graded = _graded(rows)
    recalls = []
    for index, found in enumerate(zip(*_found_table(graded), strict=True)):
        texts = {row.needles[index].text for row in graded}
        text = texts.pop() if len(texts) == 1 else None
        recall = mean_score(graded, dict(zip(dict.fromkeys(map(prompt_of, graded)), found, strict=True)))
        recalls.append(NeedleRecall(needle=index + 1, text=text, cells=len(found), **dict(recall)))
    return recalls


def weak_needle(rows: Sequence[Row]) -> WeakNeedle | None:
    table = np.array(_found_table(_graded(rows)))
    if table.ndim < 2 or table.shape[1] < 2:
        return None
    found = _weakest_band(table, [(index, index + 1) for index in range(table.shape[1])])
    return WeakNeedle(needle=found[1], of=table.shape[1], score=found[2], elsewhere=found[3]) if found else None


def _fully_sampled(rows: Sequence[Row]) -> list[Row]:
    """The rows that are fair to every depth. A search sends the likeliest failures first, and may stop there."""
    sampled = {(row.task, row.context_length) for row in rows if row.counts_as == "search"}
    rows = [row for row in rows if row.condition in (None, "cold")]  # The other conditions ask the same again.
    return [row for row in rows if row.uses_depth and (row.task, row.context_length) not in sampled]


def _graded(rows: Sequence[Row]) -> list[Row]:
    """The scored rows that have the usual number of needles, each marked as found or not."""
    marked = (row for row in rows if row.is_scored and row.needles)
    counts = grouped((row for row in marked if all(n.found is not None for n in row.needles)), lambda r: len(r.needles))
    return max(counts.values(), key=len, default=[])


def _found_table(rows: Sequence[Row]) -> list[list[float]]:
    return [
        [fmean([bool(needle.found) for needle in same]) for same in zip(*(row.needles for row in repeats), strict=True)]
        for repeats in grouped(rows, prompt_of).values()
    ]


def _weakest_band(table: np.ndarray, bands: list[tuple[int, int]]) -> tuple[int, int, float, float] | None:
    """The worst band of columns, with its mean and the rest's. None if shuffling each row often gives one as bad.

    A cell with no score is NaN, and keeps its place in every shuffle.
    """
    residuals = (table - np.nanmean(table, axis=1, keepdims=True))[np.nanmax(table, axis=1) > np.nanmin(table, axis=1)]
    absent, residuals = np.isnan(residuals), np.nan_to_num(residuals)
    back = np.argsort(np.argsort(absent, axis=1, kind="stable"), axis=1)
    starts, stops = np.array(bands).T
    spread = np.sqrt((stops - starts) * (table.shape[1] - (stops - starts)))

    def deficits(values: np.ndarray) -> np.ndarray:
        sums = np.concatenate(([0.0], values.sum(axis=0).cumsum()))
        return (sums[starts] - sums[stops]) / spread

    observed = deficits(residuals)
    start, stop = bands[int(observed.argmax())]
    inside, outside = np.nanmean(table[:, start:stop]), np.nanmean(np.delete(table, slice(start, stop), axis=1))
    if outside - inside < LEAST_GAP:
        return None
    rng, as_bad = np.random.default_rng(0), 1
    for _ in range(SHUFFLES):
        order = np.take_along_axis(np.argsort(rng.random(absent.shape) + absent, axis=1), back, axis=1)
        as_bad += deficits(np.take_along_axis(residuals, order, axis=1)).max() >= observed.max() - 1e-9
        if as_bad > FALSE_FINDINGS * (SHUFFLES + 1):
            return None
    return start, stop, float(inside), float(outside)
