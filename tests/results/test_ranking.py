import random

from evalscope_niah.results.ranking import rank
from tests.support.cells import make_rows, make_run, noisy


def runs(*outcomes):
    return [make_run(make_rows(outcome)) for outcome in outcomes]


def test_the_best_comes_first_and_the_unscored_last():
    ranking = rank(runs(lambda *_: "error", lambda length, _: length <= 5000, lambda *_: 1))
    assert [(entry["index"], entry["score"]) for entry in ranking["runs"]] == [(2, 1), (1, 0.5), (0, None)]
    assert ranking["clear_lead"]
    assert ranking["verdict"] == "The best run's lead of 0.500 on 100 cells is more than noise."


def test_failing_to_answer_the_hard_cells_is_no_advantage():
    ranking = rank(runs(lambda length, _: 0.9 if length <= 5000 else "error", lambda length, _: length <= 5000))
    assert [(entry["index"], entry["cells"]) for entry in ranking["runs"]] == [(1, 50), (0, 50)]


def test_the_best_of_nine_equal_runs_seldom_leads():
    model = noisy(random.Random(0), lambda _: 0.7)
    assert sum(rank(runs(*[model] * 9))["clear_lead"] for _ in range(40)) <= 2


def test_no_lead_without_a_rival_or_a_shared_cell():
    assert rank([])["runs"] == []
    assert not rank(runs(lambda *_: 1))["clear_lead"]
    apart = rank(runs(lambda _, depth: 1 if depth else "error", lambda _, depth: "error" if depth else 0))
    assert not apart["clear_lead"]
    assert "not comparable" in apart["verdict"]
