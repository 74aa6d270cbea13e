import json

import pytest

from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.rows import Row
from tests.support.cells import make_run, summary_of


def insights(rows):
    return summary_of(make_run(rows))["subsets"]["english"]["tasks"][rows[0].task]["insights"]


def row(task, item, score, length=1000, **fields):
    place = {"subset": "english", "task": task, "context_length": length, "depth_percent": 0, "item": item}
    return Row(**place, **{"status": "ok", "score": score, "needles": [{"text": "x"}], **fields})


def test_other_tasks_and_unscored_runs_have_none():
    assert insights([row("needle", None, 1)]) == insights([row("cases", 0, None, status="error")]) == {}


def test_controls_explain_each_cell():
    rows = []
    for item, (long, alone, blind) in enumerate([(1, 1, 0), (1, 1, 1), (0, 1, 0), (0, 1, 0), (0, 0, 0)]):
        rows += [
            row("cases", item, long, chance=0.25, details={"group": "ab"[item > 1]}),
            row("cases", item, alone, 0, variant="context_only"),
            row("cases", item, blind, 0, variant="no_context"),
        ]
    found = json.loads(json.dumps(insights(rows)))
    assert found["outcomes"] == [
        {"context_length": 1000, "cells": 5, "read": 1, "knew_anyway": 1, "lost": 2, "never_could": 1}
    ]
    assert (found["chance"], found["controls"]) == (0.25, {"context_only": 0.8, "no_context": 0.2})
    assert [(group["group"], group["score"], group["records"]) for group in found["by_group"]] == [
        ("a", 1, 2),
        ("b", 0, 3),
    ]
    assert all(len(cells) == len(table["columns"]) for table in found["tables"] for cells in table["rows"])


def test_macro_f1():
    pairs = [("a", "a"), ("a", "a"), ("a", "b"), ("b", "b"), ("c", None)]
    rows = [
        row("many_shot", item, float(label == predicted), details={"label": label, "predicted": predicted, "shots": 9})
        for item, (label, predicted) in enumerate(pairs)
    ]
    (length,) = insights(rows)["by_length"]
    assert (length["accuracy"], length["shots"]) == (0.6, 9)
    assert length["macro_f1"] == pytest.approx((4 / 5 + 2 / 3 + 0) / 3)


def load_of(pairs):
    rows = []
    for item, seed, least, most in pairs:
        rows.append(row("many_shot", item, least, seed=seed, variant="without_least_similar"))
        rows.append(row("many_shot", item, most, seed=seed, variant="without_most_similar"))
    return insights(rows)["retrieval_load"]


def test_the_interval_covers_the_true_ratio_when_seeds_are_alike():
    rng, covered = Rng("load"), 0
    for _ in range(200):
        draws = [rng.random() for _ in range(40)]
        load = load_of((item, seed, draw < 0.8, draw < 0.4) for item, draw in enumerate(draws) for seed in range(2))
        covered += load["low"] <= 2 <= load["high"]
    assert covered >= 184


def test_a_ratio_with_nothing_below_is_smoothed():
    load = load_of((item, 0, 1, 0) for item in range(20))
    assert (load["ratio"], load["smoothed"], load["high"]) == (21, True, None)
    assert 1 < load["low"] < 21


@pytest.mark.parametrize(("least", "said"), [(1, "6.00, smoothed"), (0, "cannot be measured")])
def test_what_is_said_of_a_ratio_with_nothing_below(least, said):
    scores = {"without_least_similar": least, "without_most_similar": 0}
    found = insights([row("many_shot", item, scores[name], variant=name) for item in range(5) for name in scores])
    assert said in found["lines"][0]
    assert ("leans" in found["lines"][0]) == bool(least)


def test_controls_count_the_records_that_are_compared():
    rows = [row("cases", 1, None, status="skipped", skipped_by="size"), row("cases", 0, 1)]
    for item in (0, 1):
        rows += [row("cases", item, 1, 2000), row("cases", item, 1, 0, variant="context_only")]
        rows.append(row("cases", item, item, 0, variant="no_context"))
    found = insights(rows)
    assert (found["controls"]["no_context"], found["outcomes"][-1]["cells"]) == (0, 1)
    assert "1 of 2 records" in found["lines"][0]
