"""Accuracy and macro-F1 by length and shots, and the retrieval load."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from evalscope_niah.core.rows import Row
from evalscope_niah.results.intervals import Z
from evalscope_niah.results.selection import grouped, on_same_records, prompt_of

ABLATIONS = {
    "remove": ("without_least_similar", "without_most_similar"),
    "replace": ("least_similar_replaced", "most_similar_replaced"),
}


def many_shot_insights(rows: Sequence[Row]) -> dict[str, Any]:
    grid = [row for row in on_same_records(rows) if row.score is not None]
    lengths = [_length(own) for _, own in sorted(grouped(grid, lambda row: row.context_length).items())]
    chance = grid[0].chance if grid else None
    found: dict[str, Any] = {"chance": chance, "by_length": lengths, "lines": [], "tables": []}
    if chance:
        found["lines"].append(f"A blind guess among the {round(1 / chance):,} labels scores {chance:.1%}.")
    if unread := sum(row.details.get("predicted", "") is None for row in grid):
        found["lines"].append(f"{unread:,} of {len(grid):,} replies name no single label, and score 0.")
    if lengths:
        found["tables"].append(_length_table(lengths))
    for method, variants in ABLATIONS.items():
        if pairs := _pairs(rows, variants):
            _add_load(found, method, pairs)
    return found


def macro_f1(pairs: Sequence[tuple[str, str | None]]) -> float:
    """Over every label that is expected or predicted. A reply with no label is a miss for the expected one."""
    hits = Counter(label for label, predicted in pairs if label == predicted)
    mentions = Counter(label for pair in pairs for label in pair if label is not None)
    return fmean(2 * hits[label] / count for label, count in mentions.items())


def _length(rows: list[Row]) -> dict[str, Any]:
    labelled = [row.details for row in rows if "label" in row.details]
    return {
        "context_length": rows[0].context_length,
        "shots": fmean(row.details.get("shots", 0) for row in rows),
        "accuracy": fmean(row.score or 0 for row in rows),
        "macro_f1": macro_f1([(cell["label"], cell.get("predicted")) for cell in labelled]) if labelled else None,
        "label_shown": fmean(cell.get("label_shown", True) for cell in labelled) if labelled else None,
        "cells": len(rows),
    }


def _length_table(lengths: list[dict[str, Any]]) -> dict[str, Any]:
    columns = {"Length": "{context_length:,}", "Shots": "{shots:,.0f}", "Score": "{accuracy:.0%}"}
    if all(length["macro_f1"] is not None for length in lengths):
        columns |= {"Accuracy": columns.pop("Score"), "Macro-F1": "{macro_f1:.2f}", "Label shown": "{label_shown:.0%}"}
    rows = [[cell.format(**length) for cell in columns.values()] for length in lengths]
    return {"title": "By length and number of shots", "columns": list(columns), "rows": rows}


def _pairs(rows: Sequence[Row], variants: tuple[str, str]) -> list[tuple[Row, Row]]:
    least, most = (
        {(prompt_of(row), row.repeat): row for row in rows if row.variant == variant and row.score is not None}
        for variant in variants
    )
    return [(row, most[place]) for place, row in least.items() if place in most]


def _load(pairs: Sequence[tuple[Row, Row]]) -> dict[str, Any]:
    """The interval is for the ratio's logarithm, with queries as the independent units.

    One made-up gain and one loss keep it open when every pair agrees, and the ratio finite when nothing is below.
    """
    queries: dict[int | None, tuple[float, float]] = {}
    for least, most in pairs:
        kept, lost = queries.get(least.item, (0.0, 0.0))
        queries[least.item] = kept + (least.score or 0), lost + (most.score or 0)
    above, below = map(math.fsum, zip(*queries.values(), strict=True))
    spread = math.fsum((kept / (above + 1) - lost / (below + 1)) ** 2 for kept, lost in queries.values())
    margin = math.exp(Z * math.sqrt(spread + 2 / ((above + 1) * (below + 1))))
    centre = (above + 1) / (below + 1)
    return {
        "ratio": above / below if below else centre if above else None,
        "smoothed": bool(above and not below),
        "low": centre / margin if above else 0.0,
        "high": max(centre * margin, above / below) if below else None,
        "score_least": above / len(pairs),
        "score_most": below / len(pairs),
        "queries": len(queries),
    }


def _add_load(found: dict[str, Any], method: str, pairs: list[tuple[Row, Row]]) -> None:
    lengths = sorted({least.context_length for least, _ in pairs})
    by_length = [
        {"context_length": length, **_load([pair for pair in pairs if pair[0].context_length == length])}
        for length in lengths
    ]
    load = found["retrieval_load"] = {"method": method, **_load(pairs), "by_length": by_length}
    if load["low"] > 1:
        meaning = "the model leans on the demonstrations most like the query"
    elif load["high"] is not None and load["high"] < 1:
        meaning = "the demonstrations most like the query mislead the model"
    else:
        meaning = "no sign that the model leans on the demonstrations most like the query"
    if load["ratio"] is None:
        found["lines"].append("Retrieval load cannot be measured: both ablations score 0.")
    else:
        found["lines"].append(f"Retrieval load {_ratio(load)} (95% interval {_interval(load)}): {meaning}.")
    if any(at["smoothed"] for at in by_length):
        found["lines"].append("A smoothed ratio adds one right answer to each side, as the lower side has none.")
    done = "removed" if method == "remove" else "replaced"
    found["tables"].append(
        {
            "title": "Retrieval load",
            "columns": ["Length", f"Least similar {done}", f"Most similar {done}", "Ratio", "95% interval"],
            "rows": [
                [
                    f"{at['context_length']:,}",
                    f"{at['score_least']:.0%}",
                    f"{at['score_most']:.0%}",
                    _ratio(at),
                    _interval(at),
                ]
                for at in by_length
            ],
        }
    )


def _ratio(load: dict[str, Any]) -> str:
    return "-" if load["ratio"] is None else f"{load['ratio']:.2f}" + (", smoothed" if load["smoothed"] else "")


def _interval(load: dict[str, Any]) -> str:
    if load["ratio"] is None:
        return "-"
    return f"{load['low']:.2f} " + ("or more" if load["high"] is None else f"to {load['high']:.2f}")
