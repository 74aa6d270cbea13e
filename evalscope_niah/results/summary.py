"""The summary file: the verdict on a run, from its cells alone."""

from collections.abc import Sequence
from typing import Any

from evalscope_niah.results import accounting, weak_spots, wording
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.effective import effective_length, more_seeds
from evalscope_niah.results.intervals import estimate
from evalscope_niah.results.lengths import Length, Threshold, measure_curve
from evalscope_niah.results.rows import SCHEMA_VERSION, Row
from evalscope_niah.results.selection import (
    count_statuses,
    coverage,
    grouped,
    on_grid,
    on_same_records,
    prompt_scores,
    was_searched,
)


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
        skill: {"tasks": list(dict.fromkeys(row.task for row in own)), **_part(own, threshold)}
        for skill, own in grouped(rows, lambda row: row.skill).items()
    }
    return {
        **_part(rows, threshold),
        "skills_verdict": wording.skills_verdict(skills),
        "skills": skills,
        "tasks": tasks,
    }


def _part(rows: list[Row], threshold: Threshold) -> dict[str, Any]:
    """What a subset, a skill and a task have in common."""
    compared = on_same_records(rows)
    curve = measure_curve(rows, threshold)
    of_one_task = compared if len({row.task for row in rows}) == 1 else []
    records, kept = _count_records(on_grid(rows)), _count_records(compared)
    part = {
        **estimate(list(prompt_scores(rows).values())),
        "effective_length": effective_length(rows, threshold),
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
        "verdict": wording.verdict(part),
        "caveats": wording.caveats(part),
        "remarks": wording.remarks(part),
        **part,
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
