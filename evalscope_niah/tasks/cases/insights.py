"""Chance, scores by group, and what the two controls say about each miss."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from evalscope_niah.core.rows import Row
from evalscope_niah.results.intervals import estimate
from evalscope_niah.results.selection import grouped, on_grid, on_same_records

CONTEXT_ONLY, NO_CONTEXT = "context_only", "no_context"
_RIGHT = 0.5
_OUTCOMES = {
    "read": "Read it",
    "knew_anyway": "Knew it anyway",
    "lost": "Lost in the long context",
    "never_could": "Never could answer",
}


def case_insights(rows: Sequence[Row]) -> dict[str, Any]:
    grid = [row for row in on_grid(rows) if row.score is not None]
    chances = [row.chance for row in grid if row.chance is not None]
    found: dict[str, Any] = {"chance": fmean(chances) if chances else None, "lines": [], "tables": []}
    if chances:
        found["lines"].append(f"A blind guess among the choices scores {found['chance']:.0%}.")
    if unread := sum(row.details.get("choice", "") is None for row in grid):
        found["lines"].append(f"{unread:,} of {len(chances):,} replies name no choice that can be read, and score 0.")
    _add_controls(found, rows)
    _add_groups(found, grid)
    return found


def _mean(rows: Sequence[Row]) -> float:
    return fmean(row.score or 0 for row in rows)


def _add_controls(found: dict[str, Any], rows: Sequence[Row]) -> None:
    scored = [row for row in rows if row.score is not None]
    alone, blind = (
        {case: _mean(own) for case, own in grouped(control, lambda row: (row.item, row.seed)).items()}
        for control in (
            [row for row in scored if row.variant == CONTEXT_ONLY and row.needles],
            [row for row in scored if row.variant == NO_CONTEXT],
        )
    )
    # One set of records stands behind every figure here: those on which the lengths are compared.
    compared = [row for row in on_same_records(rows) if row.score is not None]
    shared = {(row.item, row.seed) for row in compared}.intersection(*(scores for scores in (alone, blind) if scores))
    controls = {CONTEXT_ONLY: (alone, "its context alone"), NO_CONTEXT: (blind, "no context")}
    found["controls"] = {
        name: fmean(scores[case] for case in shared) for name, (scores, _) in controls.items() if scores and shared
    }
    if found["controls"]:
        scores = [f"{score:.0%} with {controls[name][1]}" for name, score in found["controls"].items()]
        records, asked = len({item for item, _ in shared}), len({row.item for row in rows})
        which = f", on the {records:,} of {asked:,} records that are compared" if records < asked else ""
        found["lines"].append(f"Controls{which}: a question scores {' and '.join(scores)}.")

    def outcome(row: Row) -> str:
        if (row.score or 0) >= _RIGHT:
            return "knew_anyway" if blind[row.item, row.seed] >= _RIGHT else "read"
        return "lost" if alone[row.item, row.seed] >= _RIGHT else "never_could"

    cells = [row for row in compared if alone and blind and (row.item, row.seed) in shared]
    if not cells:
        return
    found["outcomes"] = []
    for length, own in sorted(grouped(cells, lambda row: row.context_length).items()):
        counts = Counter(map(outcome, own))
        found["outcomes"].append({"context_length": length, "cells": len(own), **{n: counts[n] for n in _OUTCOMES}})
    last = found["outcomes"][-1]
    found["lines"].append(
        f"Of {last['cells']:,} cells at {last['context_length']:,} tokens, {last['lost']:,} were lost in the long "
        f"context, {last['never_could']:,} the model never could answer, and {last['knew_anyway']:,} it knew anyway"
        + (" or guessed." if found["chance"] else ".")
    )
    found["tables"].append(
        {
            "title": "Cells by what the controls show",
            "columns": ["Length", *_OUTCOMES.values()],
            "rows": [[f"{at[name]:,}" for name in ("context_length", *_OUTCOMES)] for at in found["outcomes"]],
        }
    )


def _add_groups(found: dict[str, Any], grid: list[Row]) -> None:
    if not any("group" in row.details for row in grid):
        return
    found["by_group"] = []
    for group, own in sorted(grouped(grid, lambda row: str(row.details.get("group", "(none)"))).items()):
        # A record's cells are far from independent, so the interval counts records.
        records = [_mean(cells) for cells in grouped(own, lambda row: row.item).values()]
        chances = [row.chance for row in own if row.chance is not None]
        chance = fmean(chances) if chances else None
        found["by_group"].append({"group": group, **estimate(records), "records": len(records), "chance": chance})
    found["tables"].append(
        {
            "title": "Accuracy by group",
            "columns": ["Group", "Accuracy", "95% interval", "Chance", "Records"],
            "rows": [
                [
                    group["group"],
                    f"{group['score']:.0%}",
                    f"{group['low']:.0%} to {group['high']:.0%}",
                    "-" if group["chance"] is None else f"{group['chance']:.0%}",
                    f"{group['records']:,}",
                ]
                for group in found["by_group"]
            ],
        }
    )
