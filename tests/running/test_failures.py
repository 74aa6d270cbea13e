"""What a run says of the ways in which replies fail."""

import json
import re

import pytest

from evalscope_niah.cli.main import main
from tests.support.judges import TRIALS, fair_until
from tests.support.runs import Result, judged_by, run_niah
from tests.support.server import completion, finds_the_needle
from tests.support.solvers import candidates, solve

KEYS = {"task": "multi_key"}
SANDWICH = "Eat a sandwich in Dolores Park."


def codes(result):
    return [notice["code"] for notice in result.summary["notices"]]


def test_each_kind_of_failure_is_named_and_counted_by_length(serve, tmp_path, capsys):
    def model(request):
        right, first = solve(request.user), solve(server.requests[0].user)
        return {
            0: right,
            1: f"Answer: {right}",
            2: "I cannot tell.",
            3: next(code for code in candidates(request.user) if code != right),
            4: right[:3] + right[4:],
            5: f"The code is {first}.",
            6: completion("!" * 64, request.tokens, "length"),
        }[round(request.tokens / 1000)]

    server = serve(model)
    extra = {**KEYS, "context_lengths": "1k,2k,3k,4k,5k,6k", "document_depth_percents": [50]}
    result = run_niah(server, tmp_path, extra, eval_batch_size=1)
    kinds = [None, "miss", "decoy", "near_miss", "leak", "garbage"]
    assert [(row["failure"], row["score"]) for row in result.rows] == [(kind, kind is None) for kind in kinds]
    english = result.summary["subsets"]["english"]
    assert [at["failures"] for at in english["by_length"]] == [{kind: 1} if kind else {} for kind in kinds]
    assert english["read_by"] == {"answer_line": 1, "whole_reply": 5}
    assert {"garbage", "leak"} <= set(codes(result))
    assert result.summary["advice"] == []
    page = (result.reports / "needle_haystack_report.html").read_text("utf-8")
    for view in (capsys.readouterr().out, page):
        assert all(text in view for text in ("1 near miss", "!!!!!!!!", "serving configuration", "Read whole: 5"))


def test_a_value_from_the_prompts_own_filler_is_a_decoy(serve, tmp_path):
    server = serve(lambda request: next((c for c in candidates(request.user) if c != solve(request.user)), "None."))
    assert {row["failure"] for row in run_niah(server, tmp_path, {"task": "ruler_multikey_2"}).rows} == {"decoy"}


def test_a_distractor_that_misleads_is_a_decoy(serve, tmp_path):
    extra = {"distractors": "The best thing to do in Los Angeles is to surf at Venice Beach."}
    assert {row["failure"] for row in run_niah(serve(lambda _: "Surf at Venice Beach."), tmp_path, extra).rows} == {
        "decoy"
    }


@pytest.mark.parametrize("task", ["needle", "multi_key", "sum_above"])
@pytest.mark.parametrize(
    "reply",
    [{"text": "," * 64}, {"text": "\n" * 64}, {"text": None, "reasoning_content": f"Hm. {SANDWICH} " * 9}],
    ids=["commas", "blank lines", "a loop in the thinking"],
)
def test_garbage_up_to_the_limit_scores_0(task, reply, serve, tmp_path):
    server = serve(lambda request: completion(prompt_tokens=request.tokens, finish_reason="length", **reply))
    for again in ({}, {"use_cache": str(tmp_path), "rerun_review": True}):
        rows = run_niah(server, tmp_path, {"task": task}, **again).rows
        assert {(row["status"], row["score"], row["failure"]) for row in rows} == {("ok", 0, "garbage")}


def test_a_needles_number_with_a_slip_is_a_near_miss(serve, tmp_path):
    extra = {"needles": "The code is 4821.", "retrieval_question": "What is the code?"}
    assert {row["failure"] for row in run_niah(serve(lambda _: "It is 4812."), tmp_path, extra).rows} == {"near_miss"}


def test_a_model_that_recites_the_needle_is_exposed_once(serve, tmp_path):
    server = serve(lambda request: SANDWICH)
    for again in ({}, {"use_cache": str(tmp_path)}):
        result = run_niah(server, tmp_path, **again)
        assert {"code": "known_answer", "subset": "english"}.items() <= result.summary["notices"][-1].items()
        assert (len(result.rows), len(server.prompts), len(server.requests)) == (6, 6, 7)
    assert "Dolores" not in server.requests[-1].user
    assert "known_answer" not in codes(run_niah(serve(), tmp_path / "honest"))


def test_only_the_rules_zeros_go_to_the_judge(serve, tmp_path):
    model = serve(lambda request: finds_the_needle(request) if request.tokens < 1500 else "Have lunch on the grass.")
    judge = serve(fair_until(model, "[[10]]"))
    result = run_niah(model, tmp_path, {"scorer": "rule_then_judge"}, judge=judged_by(judge))
    assert [(row["score"], row["scorer"], row["failure"]) for row in result.rows] == [(1, "rule", None)] * 3 + [
        (1, "judge", None)
    ] * 3
    assert len(judge.requests) == TRIALS + 1
    assert "lower_bound" not in codes(result)
    assert "lower_bound" in codes(run_niah(model, tmp_path / "alone"))
    assert "lower_bound" not in codes(run_niah(model, tmp_path / "exact", KEYS))


def test_rival_values_need_an_answer_and_plan_shows_what_counts(serve, tmp_path, capsys):
    server = serve(lambda request: "1111")
    options = ["--model", "m", "--api-url", server.url, "--haystack", "generated", "--tokenizer", "estimate"]
    options += ["--needle", "The old password was 1111, and the new one is 2222.", "--question", "What is it now?"]
    options += ["--subsets", "english", "--lengths", "500", "--depths", "1", "--work-dir", str(tmp_path)]
    for scorer in ([], ["--judge-model", "j", "--set", "scorer=rule_then_judge"]):
        assert main(["run", *options, *scorer]) == 2
        assert re.search("1111.*2222.*--answer", capsys.readouterr().err)
    assert server.requests == []
    assert main(["plan", *options, "--judge-model", "j"]) == 0
    capsys.readouterr()
    assert main(["plan", *options, "--answer", "2222", "--json"]) == 0
    assert "'2222'" in json.loads(capsys.readouterr().out)["counts_as_found"][0]
    assert main(["run", *options, "--answer", "2222"]) == 0
    assert [(row["score"], row["failure"]) for row in Result(tmp_path).rows] == [(0, "decoy")]
    assert "several_candidates" not in codes(Result(tmp_path))
