import random

import pytest

from evalscope_niah.analysis.ranking import rank as rank_runs
from evalscope_niah.report.ranking import ranking_json
from tests.support.cells import make_rows, make_run, noisy


def rank(runs):
    return ranking_json(rank_runs(runs), [{"index": index} for index in range(len(runs))])


def runs(*outcomes):
    return [make_run(make_rows(outcome)) for outcome in outcomes]


def test_the_best_comes_first_and_the_unscored_last():
    ranking = rank(runs(lambda *_: "error", lambda length, _: length <= 5000, lambda *_: 1))
    assert [(entry["index"], entry["score"]) for entry in ranking["runs"]] == [(2, 1), (1, 0.5), (0, None)]
    assert ranking["clear_lead"]
    assert ranking["verdict"] == "The best run's lead of 0.500 on 100 cells is more than noise."


@pytest.mark.parametrize("cause", ["cut_off", "too_long", "window", "error", "budget"])
@pytest.mark.parametrize("reach", [1000, 9000])
def test_an_incomplete_run_comes_after_the_complete_and_takes_no_cell_from_them(cause, reach):
    ranking = rank(runs(lambda n, _: 1 if n <= reach else cause, lambda n, _: n <= reach, lambda *_: 1))
    found = [(entry["index"], entry["cells"], entry["incomplete"]) for entry in ranking["runs"]]
    assert found == [(2, 100, False), (1, 100, False), (0, reach // 100, True)]
    assert ranking["clear_lead"]
    assert "Ranked after the complete runs, for leaving clearly more cells unscored: 1 run." in ranking["verdict"]


def test_an_incomplete_run_that_did_better_denies_a_clear_lead():
    ranking = rank(runs(lambda n, _: 1 if n <= 5000 else "budget", lambda *_: 0.5, lambda *_: 0))
    assert [entry["index"] for entry in ranking["runs"]] == [1, 2, 0]
    assert not ranking["clear_lead"]
    assert "one beats the best run" in ranking["verdict"]


def test_a_stray_error_only_loses_a_tie():
    def stray(length, depth):
        return "error" if (length, depth) == (1000, 0) else 1

    tied = rank(runs(stray, lambda *_: 1))
    assert [(entry["index"], entry["incomplete"]) for entry in tied["runs"]] == [(1, False), (0, False)]
    assert "The tie goes to the run that scored more cells." in tied["verdict"]
    small = [make_run(make_rows(outcome, [1000])) for outcome in (lambda *_: 0.5, stray)]
    assert rank(small)["runs"][0]["index"] == 1


def test_searches_are_ranked_by_effective_length():
    def search(reach, beyond):
        return lambda n, _: 1 if reach - 2000 < n <= reach else beyond if n == reach + 1000 else "search"

    ranking = rank(runs(search(3000, "too_long"), search(8000, 0), search(8000, "cut_off")))
    found = [(entry["index"], entry["effective_length"]["tokens"], entry["incomplete"]) for entry in ranking["runs"]]
    assert found == [(1, 8000, False), (0, 3000, False), (2, 8000, True)]
    assert (ranking["ranked_by"], ranking["clear_lead"]) == ("effective_length", True)
    assert "8,000 tokens against 3,000, is more than noise" in ranking["verdict"]
    assert not rank(runs(search(8000, 0), search(8000, 0)))["clear_lead"]


def test_the_best_of_nine_equal_runs_seldom_leads():
    model = noisy(random.Random(0), lambda _: 0.7)
    assert sum(rank(runs(*[model] * 9))["clear_lead"] for _ in range(40)) <= 2


def test_no_lead_without_a_rival_or_a_shared_cell():
    assert rank([])["runs"] == []
    assert not rank(runs(lambda *_: 1))["clear_lead"]
    apart = rank(runs(lambda _, depth: 1 if depth < 50 else "error", lambda _, depth: "error" if depth < 50 else 0))
    assert not apart["clear_lead"]
    assert "not comparable" in apart["verdict"]
