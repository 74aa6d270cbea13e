"""The summary file: the verdict on a run, from its cells alone."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from evalscope_niah.analysis import accounting, weak_spots
from evalscope_niah.analysis.effective import effective_length, more_seeds
from evalscope_niah.analysis.lengths import Curve, Length, Threshold, measure_curve
from evalscope_niah.core.rows import SCHEMA_VERSION, Row
from evalscope_niah.report import sentences
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.intervals import estimate, unpaired_difference
from evalscope_niah.results.selection import (
    count_statuses,
    coverage,
    grouped,
    on_grid,
    on_same_records,
    prompt_scores,
    was_searched,
)

LEARNING = "in-context learning"


def summarise(run: Run, threshold: float | None = None, threshold_mode: str | None = None) -> dict[str, Any]:
    """`threshold` and `threshold_mode` default to the run's own settings."""
    bar = Threshold.of(run, threshold, threshold_mode)
    totals = accounting.account(run)
    return {
        "schema_version": SCHEMA_VERSION,
        "model": run.model,
        **run.info.model_dump(include={"simulated", "substitutions", "notes", "tokenizer", "haystacks", "judge"}),
        "coverage": coverage(run.rows),
        "statuses": count_statuses(run.rows),
        "scorers": accounting.scorers(run.rows),
        **totals,
        "warnings": accounting.warnings(run, totals),
        "advice": accounting.advice(run.rows),
        "settings": {**run.info.settings, "threshold": bar.value, "threshold_mode": bar.mode},
        "subsets": {name: _subset(rows, bar) for name, rows in grouped(run.rows, lambda row: row.subset).items()},
    }


def _subset(rows: list[Row], threshold: Threshold) -> dict[str, Any]:
    from evalscope_niah.results.insights import insights

    by_task = grouped(rows, lambda row: row.task)
    parts = {name: _part(own, threshold) for name, own in by_task.items()}
    tasks = {name: {"skill": own[0].skill, **parts[name], "insights": insights(own)} for name, own in by_task.items()}
    if len(tasks) == 1:
        return {**parts[rows[0].task], "tasks": tasks}
    skills = {
        skill: {"tasks": list(dict.fromkeys(row.task for row in own)), **_part(own, threshold, parts)}
        for skill, own in grouped(rows, lambda row: row.skill).items()
    }
    return {
        **_part(rows, threshold, parts),
        "skills_verdict": sentences.skills_verdict(skills),
        "skills": skills,
        "tasks": tasks,
    }


def _part(rows: list[Row], threshold: Threshold, tasks: dict[str, Any] | None = None) -> dict[str, Any]:
    """What a subset, a skill and a task have in common. `tasks` holds the parts of the single tasks."""
    compared = on_same_records(rows)
    curve = measure_curve(rows, threshold)
    of_one_task = compared if len({row.task for row in rows}) == 1 else []
    records, kept = _count_records(on_grid(rows)), _count_records(compared)
    effective = effective_length(rows, threshold)
    own_tasks = {row.task: tasks[row.task]["effective_length"] for row in on_grid(rows)} if tasks else {}
    part = {
        **estimate(list(prompt_scores(rows).values())),
        "effective_length": effective,
        "weakest_tasks": _weakest_tasks(own_tasks, effective),
        "rise": _rise(curve) if effective["tokens"] is None and effective["limited_by"] == "score" else None,
        "learns_in_context": all(row.skill == LEARNING for row in rows),
        "statuses": count_statuses(rows),
        "coverage": coverage(rows),
        "sampled": was_searched(rows),
        "records": {"compared": kept, "all": records} if kept < records else None,
        "scorers": accounting.scorers(rows),
        "token_ratio": accounting.token_ratio(rows),
        "uses_depth": any(row.uses_depth for row in rows),
        "tasks_without_depth": list(dict.fromkeys(row.task for row in rows if not row.uses_depth)),
        "weak_depths": weak_spots.weak_depths(compared),
        "weak_needle": weak_spots.weak_needle(of_one_task),
        "by_length": [_length(length, curve.pass_mark) for length in curve.lengths],
        "by_depth": weak_spots.by_depth(compared),
        "by_needle": weak_spots.by_needle(of_one_task),
    }
    return {
        "verdict": sentences.verdict(part),
        "caveats": sentences.caveats(part),
        "remarks": sentences.remarks(part),
        **part,
    }


def _weakest_tasks(tasks: dict[str, dict[str, Any]], pooled: dict[str, Any]) -> dict[str, Any] | None:
    """The tasks with the shortest effective length, where the mean over tasks hides them."""
    shortest = min((effective["tokens"] or 0 for effective in tasks.values()), default=None)
    if shortest is None or shortest >= (pooled["tokens"] or 0):
        return None
    names = [name for name, effective in tasks.items() if (effective["tokens"] or 0) == shortest]
    return {"tasks": names, "tokens": shortest or None}


def _rise(curve: Curve) -> dict[str, Any] | None:
    """The best length, where it beats the shortest. `clear` tells whether by more than noise."""
    scored = [length for length in curve.lengths if length.scores]
    best = max(scored, key=lambda length: round(fmean(length.scores), 9), default=None)
    if best is None or best is scored[0]:
        return None
    return {
        "shortest": scored[0].tokens,
        "shortest_score": fmean(scored[0].scores),
        "best": best.tokens,
        "best_score": fmean(best.scores),
        "clear": unpaired_difference(scored[0].scores, best.scores)["low"] > 0,
    }


def _length(length: Length, pass_mark: float) -> dict[str, Any]:
    return {
        "context_length": length.tokens,
        **estimate(length.scores),
        "cells": sum(row.status == "ok" for row in length.rows),
        "statuses": count_statuses(length.rows),
        "outcome": length.outcome,
        "more_seeds": more_seeds(length, pass_mark) if length.outcome in ("pass", "fail") else None,
    }


def _count_records(rows: Sequence[Row]) -> int:
    return len({(row.task, row.item) for row in rows if row.item is not None})
