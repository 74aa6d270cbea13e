"""The outcomes, on simulated models. `pytest -s` prints the rates that docs/benchmarks.md quotes."""

import random
from collections import Counter
from functools import cache

import pytest

from evalscope_niah.analysis.comparison import compare
from evalscope_niah.analysis.decision import Rules, decide
from evalscope_niah.core.run import Run
from evalscope_niah.report.comparison import in_brief
from evalscope_niah.report.decision import headline
from evalscope_niah.report.render.markdown import markdown
from tests.support.cells import DEPTHS, LENGTHS, make_row, make_rows, make_run

GARBAGE = {"score": 0, "failure": "garbage"}
TWENTY = range(1000, 21_000, 1000)
SMALL = (LENGTHS[:3], DEPTHS[:4])


def out_of_memory(length, depth):
    return "error" if length == 20_000 and depth else 1


def right(*_):
    return 1


def decided(before, after, **rules):
    return decide(make_run(before), make_run(after), Rules(**rules))


def tasks(weak):
    return [row for n in range(13) for row in make_rows(weak if n == 7 else right, LENGTHS[:3], task=f"task{n}")]


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        (make_rows(right, [500, 1000], [0, 100]), make_rows(lambda *_: 0, [500, 1000], [0, 100]), "collapsed"),
        (make_rows(right, [500], [0]), make_rows(lambda *_: 0, [500], [0]), "collapsed"),
        (make_rows(right, *SMALL), make_rows(lambda n, _: n != 2000, *SMALL), "at 2,000 tokens"),
        (make_rows(right, TWENTY), make_rows(out_of_memory, TWENTY), "9 of 10 requests failed at 20,000"),
        (make_rows(right), make_rows(lambda n, d: n <= 5000 or d >= 20), "effective length fell from 10,000 to 5,000"),
        (make_rows(right), make_rows(lambda n, _: 1 if n < 6000 else "too_long"), "from 6,000 tokens on"),
        (tasks(right), tasks(lambda _, d: d >= 30), "task7"),
        (make_rows(lambda n, _: n < 9000), make_rows(lambda n, _: GARBAGE if n >= 9000 else 1), "garbage at 9,000"),
    ],
    ids=["4 cells", "1 cell", "one length", "lost cells", "ten flips", "window", "one task", "garbage"],
)  # fmt: skip
def test_worse_is_named(before, after, named):
    decision = decided(before, after)
    assert decision.outcome == "worse"
    assert named in headline(decision)


def test_a_shorter_effective_length_on_few_cells_is_no_pass():
    grid = ([800, 1400], DEPTHS[:5])
    decision = decided(make_rows(right, *grid), make_rows(lambda n, d: n == 800 or d > 20, *grid))
    assert decision.outcome == "inconclusive"
    assert "from 1,400 to 800" in headline(decision)


@pytest.mark.parametrize("outcome", [right, lambda n, d: n == 1000 or d > 10], ids=["equal", "a few flips"])
def test_the_seeds_that_are_asked_for_do_decide(outcome):
    def seeded(model, count):
        return [row for seed in range(count) for row in make_rows(model, [1000, 2000], DEPTHS[:5], seed=seed)]

    first = decided(seeded(right, 1), seeded(outcome, 1))
    assert first.outcome == "inconclusive"
    assert 1 <= first.more_seeds <= 8
    then = decided(seeded(right, 1 + first.more_seeds), seeded(outcome, 1 + first.more_seeds))
    assert then.outcome == ("no_worse" if outcome is right else "worse")


def test_unsent_cells_and_one_stray_error_are_not_worse():
    assert decided(make_rows(right), make_rows(lambda n, _: 1 if n < 9000 else "budget")).outcome == "inconclusive"
    assert decided(make_rows(right), make_rows(lambda *at: "error" if at == (9000, 0) else 1)).outcome == "no_worse"


@pytest.mark.parametrize(("cause", "outcome"), [("error", "worse"), ("cut_off", "worse"), ("pending", "inconclusive")])
def test_cells_that_are_lost_everywhere_rule_out_no_worse(cause, outcome):
    assert decided(make_rows(right), make_rows(lambda _, depth: cause if depth < 20 else 1)).outcome == outcome


def test_one_tasks_lost_cells_are_not_pooled_away():
    after = tasks(lambda length, depth: "error" if length == 3000 and depth else 1)
    assert "9 of 10 requests failed at 3,000 tokens in english, task7" in headline(decided(tasks(right), after))


@pytest.mark.parametrize("depths", [1, 5])
def test_equally_flaky_servers_raise_few_alarms(depths):
    rng = random.Random(0)

    def flaky():
        return make_rows(lambda *_: "error" if rng.random() < 0.04 else 1, depths=DEPTHS[:depths])

    assert sum(decided(flaky(), flaky()).outcome == "worse" for _ in range(200)) <= 10


def test_a_drop_far_under_the_margin_is_not_worse():
    assert decided(make_rows(right, LENGTHS[:2]), make_rows(lambda *_: 0.99, LENGTHS[:2])).outcome == "inconclusive"


def test_a_rise_is_better():
    decision = decided(make_rows(lambda _, depth: depth == 0, [1000]), make_rows(right, [1000]))
    assert (decision.outcome, decision.kept.low > 1) == ("better", True)


def test_a_rise_that_loses_something_is_not_better():
    assert decided(make_rows(lambda *_: 0.5), make_rows(lambda n, _: 1 if n < 9000 else "too_long")).outcome == "worse"


def test_one_miss_in_a_small_task_does_not_outweigh_a_clear_rise():
    def both(large, small):
        return make_rows(large) + make_rows(small, LENGTHS[:2], DEPTHS[:3], task="small")

    decision = decided(both(lambda _, d: d < 50, right), both(lambda _, d: d < 90, lambda *at: at != (2000, 0)))
    assert decision.outcome == "better"


def test_an_interval_wholly_beyond_the_margin_is_worse():
    grid = ([1000], DEPTHS[:6])
    decision = decided(make_rows(right, *grid), make_rows(lambda _, depth: depth == 0, *grid))
    assert (decision.overall.high < -0.05, decision.outcome) == (True, "worse")


def test_a_collapse_on_one_text_shows_no_interval_that_holds_a_rise():
    before, after = (make_run(make_rows(lambda *_, s=s: s, [1000], shared_text=0)) for s in (1, 0))
    compared = compare([before, after], ["old", "new"], Rules())
    shown = markdown(in_brief(compared, with_details=True))
    assert (compared.outcome, "+0." in shown) == ("worse", False)


@pytest.mark.parametrize("outcome", ["error", "too_long", GARBAGE])
def test_a_task_that_the_baseline_never_sent_is_no_loss(outcome):
    before = make_rows(right) + make_rows(lambda *_: "budget", task="other")
    assert decided(before, make_rows(right) + make_rows(lambda *_: outcome, task="other")).outcome == "no_worse"


def test_cells_that_were_never_sent_are_not_called_refused_and_count_as_lost_area():
    decision = decided(
        make_rows(right, [1000, 2000, 4000]), make_rows(lambda n, _: 1 if n < 4000 else "window", [1000, 2000, 4000])
    )
    assert (decision.outcome, "refused" in headline(decision)) == ("worse", False)
    assert decision.kept.share == pytest.approx(0.75, abs=0.02)


def test_the_subset_that_fell_further_is_named_too():
    def both(english, chinese):
        return make_rows(english) + make_rows(chinese, LENGTHS[:1], DEPTHS[:5], subset="chinese")

    said = headline(decided(both(right, right), both(lambda n, d: n < 6000 or d < 50, lambda _, d: d == 0)))
    assert ("english" in said, "chinese" in said) == (True, True)


def test_no_finding_is_left_unnamed():
    def many(outcome):
        return [row for n in range(6) for row in make_rows(outcome, LENGTHS[:2], task=f"task{n}")]

    said = headline(decided(many(right), many(lambda n, _: n == 1000)))
    assert all(f"task{n}" in said for n in range(6))


def test_two_ladders_up_to_other_windows_are_compared_by_their_curves():
    before = make_rows(lambda _, depth: depth < 30, [500, 1000, 2048], sequential=True)
    assert decided(before, make_rows(right, [1000, 2000, 4096], sequential=True)).outcome == "better"


def test_two_searches_with_no_cell_in_common_are_decided_by_their_curves():
    def search(chance, seed):
        return make_rows(lambda _, depth: depth < chance, LENGTHS[:4], seed=seed, sequential=True)

    assert decided(search(100, 0), search(40, 1)).outcome == "worse"
    assert decided(search(40, 0), search(100, 1)).kept.low > 1


@pytest.mark.parametrize(("share", "same_luck"), [(1, False), (0.8, False), (0.9, True), (0.5, True)])
def test_the_interval_of_kept_holds_the_truth(share, same_luck):
    rng, held = random.Random(0), 0
    cells = [(n, depth, seed, "needle") for n in (1000, 2000, 4000, 8000) for depth in DEPTHS for seed in range(3)]
    for _ in range(100):
        luck = [rng.random() for _ in cells]
        runs = [
            Run(
                "model",
                [row(*cell, draw < scale * (1 - cell[0] / 20_000)) for cell, draw in zip(cells, draws, strict=True)],
            )
            for scale, draws in ((1, luck), (share, luck if same_luck else [rng.random() for _ in cells]))
        ]
        kept = decide(*runs, Rules()).kept
        held += kept.low <= share <= kept.high
    print(f"The interval holds a true share of {share} in {held} of 100 trials.")
    assert held >= 90  # Two standard errors under 95.


@cache
def row(length, depth, seed, task, score):
    return make_row(length, depth, score, seed=seed, task=task)


def rates(before, after, paired=True, seeds=1, lengths=LENGTHS, depths=DEPTHS, names=("needle",), trials=200):
    """`before` and `after` give the chance of a right answer at a length and task."""
    rng = random.Random(0)
    cells = [(n, depth, seed, task) for task in names for n in lengths for depth in depths for seed in range(seeds)]

    def draw(chance):
        return Run("model", [row(*cell, rng.random() < chance(cell[0], cell[3])) for cell in cells])

    counts = Counter(decide(draw(before), draw(after), Rules(paired=paired)).outcome for _ in range(trials))
    return Counter({outcome: count / trials for outcome, count in counts.items()})


THIRTEEN = {"names": [f"task{n}" for n in range(13)], "lengths": LENGTHS[:3]}
EQUAL = {
    "100 cells, falling from 95% to 50%": (lambda n, _: 1 - n / 20_000, {}),
    "the same, unpaired": (lambda n, _: 1 - n / 20_000, {"paired": False}),
    "4 cells at 50%": (lambda *_: 0.5, {"lengths": LENGTHS[:2], "depths": DEPTHS[:2]}),
    "15 cells at 50%": (lambda *_: 0.5, {"lengths": LENGTHS[:3], "depths": DEPTHS[:5]}),
    "13 tasks of 30 cells at 80%": (lambda *_: 0.8, THIRTEEN),
    "500 cells at 95%": (lambda *_: 0.95, {"seeds": 5}),
}
DROPS = {
    "95% to 60% at the 3 longest of 10 lengths, 100 cells": (0.95, lambda n, _: 0.95 if n <= 7000 else 0.6, {}, 0.8),
    "the same, unpaired": (0.95, lambda n, _: 0.95 if n <= 7000 else 0.6, {"paired": False}, 0.8),
    "100% to 70% in one of 13 tasks of 30 cells": (1, lambda _, task: 0.7 if task == "task7" else 1, THIRTEEN, 0.85),
    "95% to 85% everywhere, 500 cells": (0.95, lambda *_: 0.85, {"seeds": 5}, 0.95),
}


@pytest.mark.parametrize("case", EQUAL)
def test_false_alarms(case):
    chance, grid = EQUAL[case]
    found = rates(chance, chance, **grid)
    print(f"Equal runs, {case}: {dict(found)}")
    assert max(found["worse"], found["better"]) <= 0.05


@pytest.mark.parametrize("case", DROPS)
def test_power(case):
    before, after, grid, least = DROPS[case]
    found = rates(lambda *_: before, after, **grid)
    print(f"A drop from {case}: {dict(found)}")
    assert found["worse"] >= least
    assert found["no_worse"] <= 0.05


def test_a_drop_as_large_as_the_margin_is_seldom_called_no_worse():
    assert rates(lambda *_: 1, lambda *_: 0.95)["no_worse"] <= 0.05


def test_cells_that_share_a_haystack_are_counted_by_haystack():
    rows = make_rows(right, shared_text=0)
    assert "on 100 cells in 10 haystacks" in headline(decided(rows, rows))
