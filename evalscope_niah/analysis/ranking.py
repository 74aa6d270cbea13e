"""Runs from best to worst, and whether the best one's lead is real."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from evalscope_niah.analysis.drops import paired_drop
from evalscope_niah.analysis.effective import effective_length
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.report.sentences import plural
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.intervals import TAIL, estimate
from evalscope_niah.results.selection import Scores, coverage, gap, grouped, on_grid, prompt_scores, was_searched

MOST_SHORTFALL = 0.05
"""The share of the best-covered run's cells that a complete run may lack."""


@dataclass
class _Entry:
    index: int
    run: Run
    scores: Scores
    incomplete: bool = False

    @property
    def answered(self) -> int:
        return sum(row.status == "ok" for row in on_grid(self.run.rows))


def rank(runs: Sequence[Run]) -> dict[str, Any]:
    """Complete runs come first, by score or after a search by effective length. One without a score comes last."""
    searched = any(was_searched(run.rows) for run in runs)
    entries = [_Entry(index, run, prompt_scores(run.rows)) for index, run in enumerate(runs)]
    _mark_incomplete(entries, searched)
    complete = [entry for entry in entries if not entry.incomplete]
    shared = [p for p in complete[0].scores if all(p in entry.scores for entry in complete)] if complete else []
    reaches = [_reach(run) if searched else None for run in runs]

    def compared(entry: _Entry) -> Scores:
        return entry.scores if entry.incomplete or not shared else {prompt: entry.scores[prompt] for prompt in shared}

    def merit(entry: _Entry) -> tuple[Any, ...]:
        reach, scores = reaches[entry.index], compared(entry).values()
        # A sum gives an incomplete run nothing for the cells that it left out.
        score = round(sum(scores) if entry.incomplete else fmean(scores), 9)
        lengths = (reach["tokens"], reach["mean"]) if reach else ()
        return bool(scores), not entry.incomplete, lengths, score, entry.answered

    entries.sort(key=merit, reverse=True)
    rivals = entries[: len(complete)]
    if len(rivals) < 2:
        alone = "is complete" if sum(bool(entry.scores) for entry in entries) > 1 else "has a score"
        clear, verdict = (
            False,
            f"Only one run {alone}, so there is no lead to judge." if rivals else "No run has a score.",
        )
    elif searched:
        clear, verdict = _lead_in_length([reaches[entry.index] or {} for entry in rivals])
    elif not shared:
        clear, verdict = False, "No cell was scored by every run, so their scores are not comparable."
    else:
        clear, verdict = _lead_in_score([compared(entry) for entry in rivals])
    if len(rivals) > 1 and merit(rivals[0])[:-1] == merit(rivals[1])[:-1] and rivals[0].answered > rivals[1].answered:
        verdict += " The tie goes to the run that scored more cells."
    if partial := [entry for entry in entries if entry.incomplete and entry.scores]:
        verdict += (
            f" Ranked after the complete runs, for leaving clearly more cells unscored: {plural(len(partial), 'run')}."
        )
        if better := sum(paired_drop(e.scores, rivals[0].scores, tails=False).p_value <= TAIL for e in partial):
            clear = False
            verdict += (
                f" On the cells that it did score, {'one' if better == 1 else 'more than one'} beats the best run."
            )
    ranked = [
        {
            "index": entry.index,
            **estimate(list((entry.scores if searched else compared(entry)).values())),
            "cells": len(entry.scores if searched else compared(entry)),
            "coverage": coverage(entry.run.rows),
            "incomplete": entry.incomplete,
            "effective_length": reaches[entry.index],
        }
        for entry in entries
    ]
    return {
        "runs": ranked,
        "ranked_by": "effective_length" if searched else "score",
        "clear_lead": clear,
        "verdict": verdict,
    }


def _mark_incomplete(entries: Sequence[_Entry], searched: bool) -> None:
    """Searches send unlike numbers of cells and count a refusal in their result, so there only lost cells tell."""

    def share(entry: _Entry) -> float:
        lost = sum(gap(row) == "lost" for row in on_grid(entry.run.rows))
        return entry.answered / max(entry.answered + lost, 1)

    covered = [share(entry) if searched else entry.answered for entry in entries]
    best = max(covered, default=0)
    for entry, own in zip(entries, covered, strict=True):
        # One stray error does not demote a run, unless the grid is tiny.
        one_cell = 1 / (entry.answered + 1) if searched else 1
        allowed = max(MOST_SHORTFALL * best, min(one_cell, 2 * MOST_SHORTFALL * best))
        entry.incomplete = not entry.scores or best - own > allowed + 1e-9


def _reach(run: Run) -> dict[str, Any]:
    """The effective length of the run's weakest subset and task, and the mean over them all."""
    parts = grouped(run.rows, lambda row: (row.subset, row.task)).values()
    each = [effective_length(rows, Threshold.of(run)) for rows in parts]
    weakest = {end: min((found[end] or 0 for found in each), default=0) for end in ("tokens", "low", "high")}
    return {**weakest, "mean": fmean([found["tokens"] or 0 for found in each] or [0])}


def _lead_in_score(scores: Sequence[Scores]) -> tuple[bool, str]:
    best, *others = scores
    # Beating every other run in a two-sided test allows for having picked the best of several.
    close = sum(paired_drop(best, other, tails=False).p_value > TAIL for other in others)
    margin = max(0, fmean(best.values()) - fmean(others[0].values()))
    return not close, f"The best run's lead of {margin:.3f} on {plural(len(best), 'cell')} {_reading(close)}"


def _lead_in_length(reaches: Sequence[dict[str, Any]]) -> tuple[bool, str]:
    best, *others = reaches
    close = sum(other["high"] >= best["low"] for other in others)
    return not close, (
        "Searches share few cells, so the runs are ranked by effective length. "
        f"The best run's lead, {best['tokens']:,} tokens against {others[0]['tokens']:,}, {_reading(close)}"
    )


def _reading(close: int) -> str:
    if close:
        return f"is within noise: {plural(close, 'other run')} may be as good. More seeds would help."
    return "is more than noise."
