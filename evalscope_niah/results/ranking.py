"""Runs from best to worst, and whether the best one's lead is real."""

from collections.abc import Sequence
from typing import Any

from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.drops import paired_drop
from evalscope_niah.results.intervals import TAIL, estimate
from evalscope_niah.results.selection import coverage, prompt_scores
from evalscope_niah.results.wording import plural


def rank(runs: Sequence[Run]) -> dict[str, Any]:
    """Scores are taken on the cells that all runs scored. A run that scored nothing comes last, with nulls."""
    scores = [prompt_scores(run.rows) for run in runs]
    scoring = [own for own in scores if own]
    shared = [prompt for prompt in scoring[0] if all(prompt in own for own in scoring)] if scoring else []
    if shared:
        scores = [{prompt: own[prompt] for prompt in shared} if own else {} for own in scores]
    entries = [
        {"index": index, **estimate(list(own.values())), "cells": len(own), "coverage": coverage(runs[index].rows)}
        for index, own in enumerate(scores)
    ]
    entries.sort(key=lambda entry: (entry["score"] is None, -(entry["score"] or 0)))
    if len(scoring) < 2:
        verdict = "Only one run has a score, so there is no lead to judge." if scoring else "No run has a score."
        return {"runs": entries, "clear_lead": False, "verdict": verdict}
    if not shared:
        verdict = "No cell was scored by every run, so their scores are not comparable."
        return {"runs": entries, "clear_lead": False, "verdict": verdict}
    best, *others = (scores[entry["index"]] for entry in entries[: len(scoring)])
    # Beating every other run in a two-sided test allows for having picked the best of several.
    close = sum(paired_drop(best, other, tails=False).p_value > TAIL for other in others)
    lead = f"The best run's lead of {entries[0]['score'] - entries[1]['score']:.3f} on {plural(len(shared), 'cell')}"
    if close:
        verdict = f"{lead} is within noise: {plural(close, 'other run')} may be as good. More seeds would help."
    else:
        verdict = f"{lead} is more than noise."
    return {"runs": entries, "clear_lead": not close, "verdict": verdict}
