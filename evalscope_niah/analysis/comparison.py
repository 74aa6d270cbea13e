"""Later runs set against the first."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from evalscope_niah.analysis.effective import effective_length
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.pairing import pair_runs
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.rows import SCHEMA_VERSION, Row
from evalscope_niah.report.sentences import model_label
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.intervals import paired_difference, unpaired_difference
from evalscope_niah.results.selection import (
    comparable,
    coverage,
    gap,
    grouped,
    on_grid,
    prompt_of,
    prompt_scores,
    was_searched,
)
from evalscope_niah.results.sequential_test import TOLERANCE

FLIP = 0.5
"""A cell has flipped when its score moved by this much."""


def compare(runs: Sequence[Run], unpaired: bool = False) -> dict[str, Any]:
    """Every difference is a later run's score less the first run's, and all are held to the first's threshold."""
    if len(runs) < 2:
        raise InputError("compare needs two runs or more. The first is the baseline.")
    models = [model_label(run.model, run.info.simulated) for run in runs]
    labels = [model if models.count(model) == 1 else f"{model} #{number}" for number, model in enumerate(models, 1)]
    return {
        "schema_version": SCHEMA_VERSION,
        "runs": [
            {"label": label, "model": run.model, "path": run.path and str(run.path), "coverage": coverage(run.rows)}
            | run.info.model_dump(include={"simulated", "substitutions"})
            for label, run in zip(labels, runs, strict=True)
        ],
        "comparisons": [
            {"baseline": labels[0], "candidate": label, **_compare_two(runs[0], run, unpaired)}
            for label, run in zip(labels[1:], runs[1:], strict=True)
        ],
    }


def change(before: Sequence[Row], after: Sequence[Row], paired: bool) -> dict[str, Any]:
    """The two means on what both runs scored, and their difference with its interval."""
    old, new = comparable(prompt_scores(before), prompt_scores(after), paired)
    if not old:
        return dict.fromkeys(("baseline", "candidate", "difference", "low", "high")) | {"cells": 0}
    if paired:
        difference = paired_difference([new[prompt] - old[prompt] for prompt in old])
    else:
        difference = unpaired_difference(list(old.values()), list(new.values()))
    return {"baseline": fmean(old.values()), "candidate": fmean(new.values()), **difference, "cells": len(new)}


def _compare_two(baseline: Run, candidate: Run, unpaired: bool) -> dict[str, Any]:
    pairing, threshold = pair_runs(baseline, candidate, unpaired), Threshold.of(baseline)
    before, after = (grouped(on_grid(run.rows), lambda row: row.subset) for run in (baseline, candidate))
    if not before.keys() & after.keys():
        raise InputError(f"The runs share no subset: {', '.join(before)} against {', '.join(after)}.")
    notes = [*pairing.notes, *(f"Only one run has the subset {name}." for name in sorted(before.keys() ^ after.keys()))]
    if was_searched([*baseline.rows, *candidate.rows]):
        notes.append("A search skipped cells, so the differences cover only the sampled ones.")
    subsets = {name: _subset(before[name], after[name], not unpaired, threshold) for name in before if name in after}
    return {"pairing": pairing.kind, "notes": notes, "subsets": subsets}


def _subset(before: list[Row], after: list[Row], paired: bool, threshold: Threshold) -> dict[str, Any]:
    def changes_by(field: str) -> list[dict[str, Any]]:
        old, new = (grouped(rows, lambda row: getattr(row, field)) for rows in (before, after))
        values = sorted(old.keys() | new.keys())
        return [{field: value, **change(old.get(value, []), new.get(value, []), paired)} for value in values]

    return {
        **change(before, after, paired),
        "effective_length": {
            "baseline": effective_length(before, threshold),
            "candidate": effective_length(after, threshold),
        },
        "by_length": changes_by("context_length"),
        "by_task": changes_by("task"),
        "flipped": _flipped(before, after) if paired else [],
    }


def _flipped(before: list[Row], after: list[Row]) -> list[dict[str, Any]]:
    """Cells whose score moved far, or which only one server had room for. The worst losses come first."""
    old, new = (_outcomes(rows) for rows in (before, after))
    flipped = []
    for prompt in (prompt for prompt in old if prompt in new):
        values = [outcome if isinstance(outcome, float) else None for outcome in (old[prompt], new[prompt])]
        moved = (values[1] or 0) - (values[0] or 0)
        if values.count(None) == 1 or abs(moved) >= FLIP - TOLERANCE:
            flipped.append((moved, {**prompt._asdict(), "baseline": old[prompt], "candidate": new[prompt]}))
    return [cell for _, cell in sorted(flipped, key=lambda pair: pair[0])]


def _outcomes(rows: list[Row]) -> dict[Any, float | str]:
    return {**{prompt_of(row): row.status for row in rows if gap(row) == "window"}, **prompt_scores(rows)}
