import json
import random

import pytest

from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.summary import summarise
from evalscope_niah.analysis.weak_spots import weak_depths, weak_needle
from evalscope_niah.report import sentences
from evalscope_niah.report.gate import Gate
from evalscope_niah.report.wording import LengthStyle
from tests.support.cells import LENGTHS, make_row, make_rows, make_run, noisy, question_run, summary_of


def english(*rows, **info):
    return summary_of(make_run(*rows, **info))["subsets"]["english"]


def test_unscored_cells_are_counted_and_never_averaged():
    rows = make_rows(lambda length, depth: "too_long" if length > 8000 else "error" if depth == 0 else 1, cost_usd=0.25)
    summary = summary_of(make_run(rows))
    subset = summary["subsets"]["english"]
    assert subset["score"] == 1
    assert subset["statuses"] == {"ok": 72, "too_long": 20, "error": 8}
    assert summary["coverage"] == "72 of 100 scored, 20 too_long, 8 error"
    assert [(entry["score"], entry["cells"]) for entry in subset["by_length"][7:9]] == [(1, 9), (None, 0)]
    assert subset["verdict"] == "holds to 8k tokens (95% range 6k to 8k), where the server's window ends."
    assert summary["usage"] == {"input_tokens": 324_000, "output_tokens": 720}
    assert summary["cost_usd"] == 25
    assert subset["tasks"]["needle"]["by_length"] == subset["by_length"]
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary


def test_the_threshold_comes_from_the_run_unless_given():
    run = make_run(make_rows(lambda length, _: 0.7 if length < 5000 else 0.5), settings={"threshold": 0.6})
    assert summary_of(run)["subsets"]["english"]["effective_length"]["tokens"] == 4000
    assert summary_of(run)["cost_usd"] is None
    relative = summary_of(run, 0.7, "relative")
    assert relative["subsets"]["english"]["effective_length"]["tokens"] == 10_000
    assert relative["settings"] == {"threshold": 0.7, "threshold_mode": "relative"}


def test_repeats_do_not_narrow_the_interval():
    once = english(make_rows(lambda *_: 1))["by_length"][0]
    thrice = english(*(make_rows(lambda *_: 1, repeat=repeat) for repeat in range(3)))["by_length"][0]
    assert (thrice["low"], thrice["cells"]) == (once["low"], 30)


def test_controls_and_ablations_stay_out_of_the_scores():
    others = [make_row(0, 0, 0, variant="control"), make_row(1000, 0, 0, variant="ablation")]
    subset = english(make_rows(lambda *_: 1), others)
    assert (subset["score"], subset["by_length"][0]["context_length"], subset["by_length"][0]["score"]) == (1, 1000, 1)


def test_lengths_are_compared_on_the_records_that_fit_them_all():
    short = make_rows(lambda length, _: "size" if length == 1000 else 1, item=0)
    long_and_hard = make_rows(lambda length, _: "size" if length < 4000 else 0, item=1)
    subset = english(short, long_and_hard)
    assert [entry["score"] for entry in subset["by_length"]] == [None] + [1] * 9
    assert subset["effective_length"]["tokens"] == 10_000
    assert "1 of 2 records" in subset["caveats"][0]


def test_a_failing_shortest_length_points_at_the_task():
    assert "task or the prompt template" in english(make_rows(lambda *_: 0))["remarks"][0]


def test_next_to_nothing_is_said_only_of_the_task_that_fails():
    subset = english(make_rows(lambda *_: 1), make_rows(lambda *_: 0, task="uuid"))
    assert subset["remarks"][0].startswith("Next to nothing is right in uuid at any length")


def test_the_seeds_that_are_advised_do_settle_the_length():
    def seeds(count):
        return english(*(make_rows(lambda length, _: length <= 5000, seed=seed) for seed in range(count)))

    assert seeds(1)["remarks"][0].startswith("If the scores hold, about 2 more seeds would show whether 5k")
    assert seeds(2)["by_length"][4]["low"] < 0.85 <= seeds(3)["by_length"][4]["low"]
    assert seeds(3)["remarks"] == []


def test_a_search_says_what_it_assumed():
    subset = english(make_rows(lambda length, depth: 1 if length == 4000 else 0 if length == 5000 else "search"))
    assert subset["caveats"] == ["Assumed to pass, as a longer one did: 3 lengths (1k to 3k tokens)."]


def test_tasks_and_skills_each_get_an_effective_length():
    subset = english(
        make_rows(lambda length, _: length <= 8000, task="uuid"),
        make_rows(lambda length, _: length <= 2000, task="sum_above", skill="global", uses_depth=False),
    )
    assert {name: task["effective_length"]["tokens"] for name, task in subset["tasks"].items()} == {
        "uuid": 8000,
        "sum_above": 2000,
    }
    assert subset["skills_verdict"] == "finds facts to 8k, combines them to 2k"
    assert subset["tasks"]["sum_above"]["by_depth"] == []


@pytest.mark.parametrize(("reported", "warned"), [(1040, False), (1300, True), (700, True)])
def test_another_token_count_on_the_server_is_warned_of(reported, warned):
    summary = summary_of(make_run([make_row(1000, 0, {"score": 1, "usage": {"input_tokens": reported}})]))
    assert summary["token_ratio"] == reported / 1000
    assert any(notice["code"] == "token_counts_differ" for notice in summary["notices"]) == warned


def test_the_judge_is_accounted_apart():
    verdicts = [{"usage": {"input_tokens": 50, "output_tokens": 5}, "disagrees": True}, {"error": "down"}]
    rows = [make_row(1000, depth, 1, judge=verdict) for depth, verdict in enumerate(verdicts)]
    summary = summary_of(make_run(rows, judge_probe_usage={"input_tokens": 7}, probe_usage={"input_tokens": 3}))
    assert summary["judge_usage"] == {"input_tokens": 57, "output_tokens": 5}
    assert (summary["usage"]["input_tokens"], summary["probe_usage"]["input_tokens"]) == (2000, 3)
    assert (summary["judge_failures"], summary["judge_disagreements"]) == (1, 1)


@pytest.mark.parametrize("outcome", ["cut_off", {"score": 0, "finish_reason": "length"}])
def test_a_spent_output_budget_names_max_tokens(outcome):
    assert "max_tokens" in summary_of(make_run([make_row(1000, 0, outcome)]))["advice"][0]


def with_needles(rng, chances):
    def outcome(*_):
        found = [rng.random() < chance for chance in chances]
        return {
            "score": sum(found) / len(found),
            "needles": [{"text": f"n{i}", "found": f} for i, f in enumerate(found)],
        }

    return make_rows(outcome)


def test_a_weak_band_and_a_weak_needle_are_named():
    middle = english(make_rows(lambda length, depth: not (length > 5000 and 40 <= depth <= 60)))
    assert "weakest at depths 40 to 60%" in middle["verdict"]
    second = english(with_needles(random.Random(0), [0.9, 0.5, 0.9]))
    assert "Needle 2 of 3 is found least" in second["verdict"]
    assert [needle["text"] for needle in second["by_needle"]] == ["n0", "n1", "n2"]


def test_noise_gets_no_finding():
    rng = random.Random(0)
    bands = sum(bool(weak_depths(make_rows(noisy(rng, lambda n: 1 - n / 15_000)))) for _ in range(200)) / 200
    needles = sum(bool(weak_needle(with_needles(rng, [0.7] * 3))) for _ in range(200)) / 200
    print(f"Noise gets a weak band in {bands:.1%} of trials, and a weak needle in {needles:.1%}.")
    assert max(bands, needles) <= 0.025


def test_depths_that_were_only_tried_at_long_lengths_are_not_blamed():
    limited = [
        row for row in make_rows(lambda n, _: n <= 5000) if (row.depth_percent < 50) == (row.context_length <= 5000)
    ]
    searched = make_rows(
        lambda length, depth: 1 if length < 3000 else 0 if depth == 50 else 1 if depth < 30 else "search"
    )
    assert weak_depths(limited) is None
    assert weak_depths(searched) is None


@pytest.mark.parametrize("reach", [1000, 0])
def test_the_headline_is_of_the_task_that_a_mean_would_hide(reach):
    strong = [make_rows(lambda *_: 1, task=f"easy{number}") for number in range(9)]
    subset = english(*strong, make_rows(lambda length, _: length <= reach, task="sum"))
    assert subset["effective_length"]["tokens"] == (reach or None)
    assert subset["verdict"].endswith("the weakest task is sum.")
    assert subset["weakest_tasks"] == {"tasks": ["sum"], "tokens": reach or None}
    assert "weakest" not in english(*strong)["verdict"]


@pytest.mark.parametrize(
    ("skill", "right", "said"),
    [
        ("in-context learning", (1, 5, 8), "0.40 at 16,000, the best length: short prompts hold too few examples"),
        ("in-context learning", (1, 12, 8), "0.60 at 4,000, the best length: short prompts hold too few examples"),
        ("in-context learning", (1, 2, 3), "the rise is within noise"),
        ("in-context learning", (1,), "no longer one was scored"),
        ("in-context learning", (0, 0, 0), "the task or the prompt template"),
        ("retrieval", (5, 20, 20), "a long context is not the cause"),
        ("retrieval", (1, 2, 3), "the task or the prompt template"),
    ],
)
def test_a_rising_curve_is_not_blamed_on_the_task(skill, right, said):
    hits = dict(zip((500, 4000, 16_000), right, strict=False))
    subset = english(make_rows(lambda n, query: query < hits[n], list(hits), range(20), skill=skill, uses_depth=False))
    assert said in subset["remarks"][0]


def test_errored_cells_do_not_hide_a_weak_band():
    def outcome(length, depth):
        return "error" if (length, depth) in ((3000, 0), (4000, 100)) else length < 3000 or depth in (0, 100)

    subset = summary_of(make_run(make_rows(outcome, LENGTHS[:6], [0, 25, 50, 75, 100])))["subsets"]["english"]
    assert "weakest at depths 25 to 75%" in subset["verdict"]


def test_the_depths_of_a_search_show_its_failures():
    def outcome(length, depth):
        return 1 if length == 1000 else 0 if depth == 50 else "search"

    by_depth = summary_of(make_run(make_rows(outcome, LENGTHS[:3])))["subsets"]["english"]["by_depth"]
    assert [at["depth_percent"] for at in by_depth if at["score"] < 0.5] == [50]


def test_where_every_task_holds_the_range_is_the_least_sure_ones_and_none_is_called_weak():
    run = make_run(make_rows(lambda *_: 1), make_rows(lambda _, depth: depth > 0, task="uuid"))
    subset = summary_of(run)["subsets"]["english"]
    assert (subset["effective_length"]["weakest_task"], subset["lowest_task"]["task"]) == ("uuid", "uuid")
    assert "weakest task" not in subset["verdict"]


def test_questions_that_the_model_never_could_answer_are_set_aside():
    def outcome(item):
        return lambda length, _: item > 0 and (length < 3000 or item > 2)

    subset = summary_of(question_run(outcome, alone=lambda item: item > 0))["subsets"]["english"]
    assert subset["effective_length"]["tokens"] == 2000
    assert (subset["answerable"]["set_aside"], subset["answerable"]["effective_length"]["tokens"]) == (1, 2000)
    assert subset["verdict"].startswith("holds to 2k tokens")
    assert "5 of 6 questions" in subset["verdict"]
    kinds = [(each["item"], each["kind"]) for each in subset["tasks"]["cases"]["questions"]]
    assert kinds[:4] == [(0, "never_could"), (1, "lost"), (2, "lost"), (3, "read")]


@pytest.mark.parametrize("alone", [0, 1])
def test_the_template_is_blamed_only_where_the_controls_fail_too(alone):
    subset = summary_of(question_run(lambda _: lambda *_: 0, lambda _: alone))["subsets"]["english"]
    assert ("template" in " ".join(subset["remarks"])) == (not alone)


def with_a_base(right, outcome, **fields):
    base = [make_row(0, depth, int(depth < right), variant="context_only", **fields) for depth in range(20)]
    return [*base, *make_rows(outcome, **fields)]


@pytest.mark.parametrize("right", [0, 6])
def test_a_base_that_the_shortest_length_clearly_beats_sets_no_threshold(right):
    run = make_run(with_a_base(right, lambda length, depth: length <= 3000 or depth < 50))
    part = summarise(run, threshold_mode="relative").subsets["english"].part
    assert (part.effective_length.tokens, part.effective_length.pass_mark) == (3000, 0.85)
    assert "share of its score at 1k" in sentences.task_line(part, LengthStyle.of(LENGTHS), False)


def test_clean_shared_haystacks_that_then_all_fail_are_a_cliff():
    subset = english(with_a_base(20, lambda length, _: length <= 5000, shared_text=0))
    scores = [point["score"] for point in subset["tasks"]["needle"]["curve"]]
    assert scores[4] > 0.9 > 0.1 > scores[5]


def test_a_task_that_was_refused_is_named_in_the_headline_and_fails_a_minimum():
    run = make_run(make_rows(lambda *_: 1), make_rows(lambda *_: "too_long", task="uuid"))
    assert "not measured: uuid" in summary_of(run)["subsets"]["english"]["verdict"]
    assert [check.reason for check in Gate(Threshold(), min_score=0.5).check(run) if not check.passed] == [
        "there is no score for uuid"
    ]


def test_the_advice_is_for_the_weakest_task():
    flat = with_a_base(16, lambda _, depth: depth < 80, task="uuid")
    assert "misses the threshold even with no haystack" in english(flat, make_rows(lambda *_: 1))["remarks"][0]
