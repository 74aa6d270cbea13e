"""The verdict's tables, as columns and rows for the terminal and the page."""

from typing import Any

from evalscope_niah.analysis.figures import ScoreSummary
from evalscope_niah.analysis.summary import SubsetSummary
from evalscope_niah.report.sentences import skill_name
from evalscope_niah.report.wording import explained, failure_counts, short_length, span

NEXT_LENGTH = {
    "score": "fails",
    "dip": "dips",
    "task": "beyond this model",
    "window": "over the window",
    "grid": "not tested",
    "missing": "lacks cells",
}


def task_table(subset: SubsetSummary) -> tuple[list[str], list[list[Any]]]:
    """The columns and rows that list each skill of a subset, followed by its tasks."""

    def row(name: str, part: ScoreSummary) -> list[Any]:
        effective = part.effective_length
        tokens = f"{effective.tokens:,}" if effective.tokens else "none" if effective.is_measured else None
        span = f"{short_length(effective.low)} to {short_length(effective.high)}" if effective.high else None
        scored = f"{part.statuses.get('ok', 0)}/{sum(part.statuses.values())}"
        return [name, part.score, tokens, span, NEXT_LENGTH[effective.limited_by], scored]

    rows = []
    for skill, part in subset.skills.items():
        rows += [
            row(skill_name(skill), part),
            *(row(f"  {task}", subset.tasks[task].part) for task in subset.tasks_of(skill)),
        ]
    return ["skill, task", "score", "holds to", "95% range", "next length", "scored"], rows


def length_table(part: ScoreSummary) -> tuple[list[str], list[list[Any]]]:
    fitted = {point.context_length: f"{point.score:.3f} ({span(point)})" for point in part.curve}
    rows = [
        [
            entry.context_length,
            entry.score,
            span(entry),
            *([fitted.get(entry.context_length)] if fitted else []),
            "assumed to pass" if entry.context_length in part.effective_length.assumed else entry.outcome,
            ", ".join(f"{count:,} {explained(status)}" for status, count in entry.statuses.items()),
            failure_counts(entry.failures),
            "over 100" if entry.more_seeds is None and entry.outcome in ("pass", "fail") else entry.more_seeds,
        ]
        for entry in part.by_length
    ]
    curve = ["curve (95% band)"] if fitted else []
    return ["tokens", "score", "95% interval", *curve, "outcome", "cells", "failures", "more seeds to be sure"], rows
