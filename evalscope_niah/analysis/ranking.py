"""Runs from best to worst, and whether the best one's lead is real."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from pydantic import Field

from evalscope_niah.analysis.decision import Decision, Rules, decide
from evalscope_niah.analysis.effective import effective_length
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.run import Run
from evalscope_niah.core.states import Status
from evalscope_niah.stats.intervals import Estimate
from evalscope_niah.store.scores import Scores, count_statuses, mean_score, on_grid, prompt_scores, was_searched

_BY_SCORES = ("score", "collapse", "effective_length", "task")
MOST_SHORTFALL = 0.05
"""The share of the best-covered run's cells that a complete run may lack."""


class Reach(FrozenModel):
    """The effective length of a run's weakest subset and task, and the mean over them all."""

    tokens: int
    low: int
    high: int
    mean: float


class Ranked(Estimate):
    index: int = Field(exclude=True)
    cells: int
    statuses: dict[Status, int] = Field(exclude=True)
    incomplete: bool
    effective_length: Reach | None
    against_best: Decision | None = Field(exclude=True)


class Ranking(FrozenModel):
    runs: list[Ranked]
    searched: bool
    close_rivals: int | None
    """The complete runs that may be as good as the best. None where there is nothing to compare it with."""
    tie_broken_by_cells: bool
    better_incomplete: int
    """The incomplete runs that beat the best one on the cells that they did score."""

    @property
    def clear_lead(self) -> bool:
        return self.close_rivals == 0 and not self.better_incomplete


@dataclass
class _Entry:
    index: int
    run: Run
    scores: Scores
    reach: Reach | None
    incomplete: bool = False

    @property
    def answered(self) -> int:
        return sum(row.is_scored for row in on_grid(self.run.rows))


def rank(runs: Sequence[Run], max_drop: float = Rules.max_drop) -> Ranking:
    """Complete runs come first, by score or after a search by effective length. One without a score comes last."""
    searched = any(was_searched(run.rows) for run in runs)
    entries = [
        _Entry(index, run, prompt_scores(run.rows), _reach(run) if searched else None) for index, run in enumerate(runs)
    ]
    _mark_incomplete(entries, searched)
    complete = [entry for entry in entries if not entry.incomplete]
    shared = [p for p in complete[0].scores if all(p in entry.scores for entry in complete)] if complete else []

    def compared(entry: _Entry) -> Scores:
        return entry.scores if entry.incomplete or not shared else {prompt: entry.scores[prompt] for prompt in shared}

    def merit(entry: _Entry) -> tuple[Any, ...]:
        reach, scores = entry.reach, compared(entry).values()
        # A sum gives an incomplete run nothing for the cells that it left out.
        score = round(sum(scores) if entry.incomplete else fmean(scores), 9)
        lengths = (reach.tokens, reach.mean) if reach else ()
        return bool(scores), not entry.incomplete, lengths, score, entry.answered

    entries.sort(key=merit, reverse=True)
    rivals = entries[: len(complete)]
    best = rivals[0] if rivals else None

    def decided(baseline: _Entry, candidate: _Entry) -> Decision:
        return decide(baseline.run, candidate.run, Rules(Threshold.of(baseline.run), max_drop=max_drop))

    def falls_below(other: _Entry) -> bool:
        """Whether the best run is worse than `other` somewhere, by its scores."""
        return best is not None and any(found.code in _BY_SCORES for found in decided(other, best).findings)

    against_best = {entry.index: decided(best, entry) for entry in entries[1:] if best}
    close, tied = None, False
    if best and len(rivals) > 1:
        tied = merit(best)[:-1] == merit(rivals[1])[:-1] and best.answered > rivals[1].answered
        if searched or shared:
            close = sum(against_best[other.index].outcome != "worse" or falls_below(other) for other in rivals[1:])
    better = sum(falls_below(entry) for entry in entries if entry.incomplete and entry.scores)
    shown = [entry.scores if searched else compared(entry) for entry in entries]
    ranked = [
        Ranked(
            **dict(mean_score(entry.run.rows, scores)),
            index=entry.index,
            cells=len(scores),
            statuses=count_statuses(entry.run.rows),
            incomplete=entry.incomplete,
            effective_length=entry.reach,
            against_best=against_best.get(entry.index),
        )
        for entry, scores in zip(entries, shown, strict=True)
    ]
    return Ranking(
        runs=ranked, searched=searched, close_rivals=close, tie_broken_by_cells=tied, better_incomplete=better
    )


def _mark_incomplete(entries: Sequence[_Entry], searched: bool) -> None:
    """Searches send unlike numbers of cells and count a refusal in their result, so there only lost cells tell."""

    def share(entry: _Entry) -> float:
        lost = sum(row.is_lost for row in on_grid(entry.run.rows))
        return entry.answered / max(entry.answered + lost, 1)

    covered = [share(entry) if searched else entry.answered for entry in entries]
    best = max(covered, default=0)
    for entry, coverage in zip(entries, covered, strict=True):
        # One stray error does not demote a run, unless the grid is tiny.
        one_cell = 1 / (entry.answered + 1) if searched else 1
        allowed = max(MOST_SHORTFALL * best, min(one_cell, 2 * MOST_SHORTFALL * best))
        entry.incomplete = not entry.scores or best - coverage > allowed + 1e-9


def _reach(run: Run) -> Reach:
    parts = grouped(run.rows, lambda row: (row.subset, row.task)).values()
    each = [effective_length(rows, Threshold.of(run)) for rows in parts]
    tokens = [found.tokens or 0 for found in each]
    low, high = min(found.low for found in each), min(found.high for found in each)
    return Reach(tokens=min(tokens), low=low, high=high, mean=fmean(tokens))
