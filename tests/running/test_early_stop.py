"""The early stop of a run with a baseline, on simulated models. `pytest -s` prints the rates."""

import random
from dataclasses import replace

import pytest

from benchmarks import search as simulation
from evalscope_niah.analysis.decision import Rules, decide, is_surely_worse
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.run import Run
from evalscope_niah.core.states import State
from evalscope_niah.running.replay import ReplaySchedule
from tests.support.cells import make_rows, make_run

GRID = {"task": "needle", "context_lengths": (1000, 2000, 4000, 8000), "seeds": (0, 1, 2, 3)}


def trial(before, after, rng):
    """Whether the outcome is worse, and the share of the cells that were sent."""
    plan = simulation.plan_of(**GRID)

    def answer(cell, chance):
        return plan.row(cell).with_(state=State.OK, score=float(rng.random() < chance(cell.context_length)))

    baseline = Run("old", [answer(cell, before) for cell in plan.cells])
    schedule = ReplaySchedule(replace(plan, job=replace(plan.job, baseline=baseline)), plan.cells, {}, ServerProfile())
    rows = []
    while cell := schedule.peek():
        schedule.started(cell)
        rows.append(answer(cell, after))
        schedule.finished(cell, rows[-1])
    return decide(baseline, Run("new", rows), Rules()).outcome == "worse", len(rows) / len(plan.cells)


def test_equal_builds_seldom_raise_an_alarm():
    rng = random.Random(0)
    trials = [trial(*[lambda n: 0.95 - n / 20_000] * 2, rng) for _ in range(100)]
    print(f"Worse: {sum(worse for worse, _ in trials)}, stopped early: {sum(sent < 1 for _, sent in trials)} of 100")
    assert sum(worse for worse, _ in trials) <= 5


@pytest.mark.parametrize(("after", "most"), [(lambda _: 0, 0.15), (lambda n: 0.95 if n < 4000 else 0.3, 0.5)])
def test_a_broken_build_costs_a_part_of_the_cells(after, most):
    rng = random.Random(0)
    worse, sent = zip(*(trial(lambda _: 0.95, after, rng) for _ in range(20)), strict=True)
    print(f"{sum(sent) / 20:.0%} of the cells were sent")
    assert all(worse)
    assert sum(sent) / 20 <= most


def test_a_burst_of_failed_requests_stops_nothing():
    baseline = make_run(make_rows(lambda *_: 1, [1000, 2000], range(40)))
    so_far = [make_run(make_rows(lambda _, d, n=n: "error" if d < n else 1, [1000], range(14))) for n in (4, 12)]
    assert [is_surely_worse(baseline, run, Rules()) for run in so_far] == [False, True]


def test_a_run_over_shared_haystacks_stops_early_too():
    plan = simulation.plan_of(**GRID | {"task": "multi_key", "shared_haystack": True, "seeds": tuple(range(12))})
    baseline = Run("old", [plan.row(cell).with_(state=State.OK, score=1.0) for cell in plan.cells])
    schedule = ReplaySchedule(replace(plan, job=replace(plan.job, baseline=baseline)), plan.cells, {}, ServerProfile())
    sent = 0
    while cell := schedule.peek():
        schedule.started(cell)
        schedule.finished(cell, plan.row(cell).with_(state=State.OK, score=float(cell.is_base), response=""))
        sent += 1
    assert sent < len(plan.cells) / 3
