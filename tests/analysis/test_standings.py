"""The table of several runs, and which is best. The models are simulated."""

import random

import pytest

from evalscope_niah.analysis.comparison import compare
from evalscope_niah.analysis.decision import Rules
from evalscope_niah.report import charts
from evalscope_niah.report.comparison import overview
from evalscope_niah.report.comparison_files import comparison_json
from tests.support.cells import make_row, make_rows, make_run, noisy, summary_of

LADDER, TWENTY = (1000, 2000, 4000, 8000), range(0, 100, 5)


def run(outcome, lengths=LADDER, **fields):
    return make_run(make_rows(outcome, lengths, TWENTY, **fields))


def share(right):
    """`right` gives the share of the depths that are right at a length, or what else becomes of its cells."""
    return lambda n, depth: right(n) if isinstance(right(n), str) else depth < 100 * right(n)


def compared(at=None, **runs):
    return compare(list(runs.values()), list(runs), Rules(), at)


def best(at, **runs):
    return comparison_json(compared(at, **runs))["best"]


def test_a_steady_model_beats_one_that_falls_though_only_that_has_an_effective_length():
    runs = {"falls": run(share(lambda n: 1 if n < 2000 else 0.15)), "steady": run(share(lambda _: 0.8))}
    assert best(4000, **runs) == {"run": "steady", "clear": True}
    assert best(3000, **runs) == {"run": "steady", "clear": True}
    assert best(1000, **runs)["run"] == "falls"
    assert best(None, **runs) is None
    assert compared(**runs).ranking.best.run == "steady"


def test_the_table_has_the_figures_of_each_runs_own_summary_with_no_cell_in_common():
    base = [make_row(0, depth, depth < 90, variant="context_only") for depth in TWENTY]
    runs = {
        "a": make_run(make_rows(share(lambda n: 1000 / n), LADDER, TWENTY), base),
        "b": run(lambda *_: 1, [1500, 3000], seed=5),
    }
    result = comparison_json(compared(**runs))
    for entry in result["table"]:
        own = summary_of(runs[entry["run"]])["subsets"]["english"]
        assert [entry[key] for key in ("base", "curve", "area", "effective_length")] == [
            own[key] for key in ("base", "curve", "area", "effective_length")
        ]
    assert [at["basis"] for at in result["table"][1]["by_length"]] == [
        *("unknown", "measured", "between", "measured", "unknown", "unknown")
    ]


def test_tasks_that_were_asked_at_other_lengths_keep_their_own_rows():
    mixed = make_run(make_rows(lambda *_: 1, [1000], task="easy"), make_rows(lambda *_: 0, [2000], task="hard"))
    table = compared(a=mixed, b=mixed).table
    assert [(each.task, [at.context_length for at in each.curve]) for each in table] == [
        *[("easy", [1000])] * 2,
        *[("hard", [2000])] * 2,
    ]


@pytest.mark.parametrize(
    ("cause", "basis", "is_clear"),
    [
        ("too_long", "window", True),
        ("window", "window", True),
        ("budget", "unknown", False),
        ("error", "unknown", False),
    ],
)
def test_a_length_that_a_run_lacks_is_never_its_win(cause, basis, is_clear):
    result = compared(8000, short=run(share(lambda n: 1 if n <= 2000 else cause)), long=run(share(lambda _: 0.6)))
    assert result.table[0].by_length[-1].basis == basis
    assert (result.ranking.best.run, result.ranking.is_clear) == ("long", is_clear)


def test_a_published_window_marks_lengths_that_the_run_never_listed():
    small = make_run(make_rows(lambda *_: 1, [1000, 2048]), server={"window": 2048})
    assert [at.basis for at in compared(a=small, b=run(lambda *_: 1)).table[0].by_length][-2:] == ["window"] * 2


def test_a_search_that_stopped_at_a_failure_is_clearly_behind_at_longer_lengths():
    stopped = run(share(lambda n: {1000: 1, 2000: 0}.get(n, "search")))
    assert best(8000, stopped=stopped, whole=run(lambda *_: 1)) == {"run": "whole", "clear": True}


def test_replies_that_were_cut_off_do_not_win_by_being_left_out():
    cut = run(lambda _, depth: 1 if depth < 30 else "cut_off")
    assert best(4000, cut=cut, whole=run(share(lambda _: 0.7))) == {"run": "whole", "clear": False}


def test_no_run_is_best_where_none_has_a_score():
    assert best(64_000, a=run(lambda *_: 1), b=run(lambda *_: 1)) is None


@pytest.mark.parametrize("count", [2, 6])
def test_the_best_of_equal_runs_seldom_leads(count):
    model = noisy(random.Random(0), lambda n: 0.9 - n / 20_000)
    leads = [compared(4000, **{str(n): run(model) for n in range(count)}).ranking.is_clear for _ in range(60)]
    assert sum(leads) <= 3


def test_a_dip_shows_in_the_curve_on_both_sides():
    entry = compared(a=run(lambda n, _: n != 2000), b=run(lambda *_: 1)).table[0]
    assert [round(point.score) for point in entry.curve] == [1, 0, 1, 1]
    assert min(entry.curve[0].score, entry.curve[3].score) > 0.9


@pytest.mark.parametrize(
    ("labels", "ticks"),
    [
        (["ck/step-10000", "ck/step-500", "ck/step-2000"], ["500", "2000", "10000"]),
        (["SmolLM2-1.7B", "SmolLM2-135M", "SmolLM2-360M"], ["135M", "360M", "1.7B"]),
        (["base", "lr=1e-05", "lr=0.001", "lr=0.0001"], ["1e-05", "0.0001", "0.001"]),
        (["f16", "q8_0", "int4"], None),
        (["out/20260101_120000", "out/20260102_120000", "out/20260103_120000"], None),
    ],
)
def test_numbers_in_the_labels_give_a_trend(labels, ticks):
    trends = charts.trends("", compared(**dict.fromkeys(labels, run(lambda *_: 1))).table)
    assert [list(chart.ticks.values()) for chart in trends.values()] == ([ticks] * 2 if ticks else [])


def test_the_table_names_the_mean_that_ends_a_length_where_the_curve_goes_on():
    result = compared(a=run(share(lambda n: 0.8 if n == 2000 else 1)), b=run(lambda *_: 1))
    assert "1k (" in (holds := overview(result)[0].rows[0][-2])
    assert holds.endswith("the cells at 2k gave 0.80")
