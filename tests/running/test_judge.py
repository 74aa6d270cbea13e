import json

import pytest

from evalscope_niah import InputError, RunError
from evalscope_niah.cli.main import main
from tests.support.judges import TRIALS, fair, fair_until, part
from tests.support.runs import Result, judged_by, run_niah
from tests.support.server import completion, error, finds_the_needle


def test_the_judge_sees_no_haystack_and_each_distinct_reply_once(serve, tmp_path):
    model = serve()
    judge = serve(fair_until(model, "<think>3?</think>[[8]]"))
    result = run_niah(model, tmp_path, {}, {"subset_list": ["english", "chinese"]}, judge=judged_by(judge))
    assert {(row["score"], row["scorer"]) for row in result.rows} == {(0.8, "judge")}
    graded = judge.requests[2 * TRIALS :]
    assert all(len(request.user) < 400 for request in graded)
    assert sorted(request.system.isascii() for request in graded) == [False, True]
    assert result.summary["judge_usage"]["input_tokens"] == sum(request.tokens for request in judge.requests)
    assert result.summary["usage"]["input_tokens"] == sum(request.tokens for request in model.prompts)
    assert main(["check", str(tmp_path), "--min-score", "0.8"]) == 0


@pytest.mark.oldest_host
def test_several_needles_are_graded_one_by_one(serve, tmp_path):
    needles = ["Figs go on top.", "Ham goes on top.", "Basil goes on top."]
    extra = {"needles": needles, "retrieval_question": "What goes on top?"}
    model = serve(lambda request: "Figs go on top. Basil goes on top.")
    for row in run_niah(model, tmp_path, extra, judge=judged_by(serve(fair))).rows:
        assert row["score"] == pytest.approx(2 / 3)
        assert [needle["found"] for needle in row["needles"]] == [True, False, True]


def test_an_unreachable_judge_stops_the_run_before_any_prompt(serve, tmp_path):
    model, judge = serve(), serve(lambda request: error(401, f"bad key {request.key}"))
    with pytest.raises(InputError, match=r"judge: .*bad key \*\*\*"):
        run_niah(model, tmp_path, judge=judged_by(judge, api_key="sk-judge-secret"))
    assert model.requests == []


@pytest.mark.parametrize(
    "judge",
    [
        lambda request: "10",
        lambda request: "3",
        lambda request: "What a nice reply.",
        lambda request: "10" if part(request, "reply") == "unknown" else fair(request),
        lambda request: "10" if part(request, "reference") in part(request, "reply") else "3",
        lambda request: "3" if "Geneva" in part(request, "reference") else fair(request),
    ],
    ids=[
        "credits all",
        "denies all",
        "gives no grade",
        "credits one denial",
        "wants the whole needle",
        "fails on this needle alone",
    ],
)
def test_a_judge_that_fails_its_try_out_stops_the_run_before_any_prompt(judge, serve, tmp_path):
    model = serve()
    extra = {"needles": "The home of the archive is Geneva.", "retrieval_question": "What is the home of the archive?"}
    with pytest.raises(InputError, match="scorer: rule"):
        run_niah(model, tmp_path, extra, judge=judged_by(serve(judge)))
    assert model.prompts == []


def test_a_question_whose_answer_is_a_denial_is_not_used_for_the_try_out(serve, tmp_path):
    records = [{"question": "Who?", "context": "It rained.", "answer": answer} for answer in ("unknown", "Ana")]
    extra = {"task": "cases", "task_args": {"records": records, "controls": False}}
    result = run_niah(serve(lambda _: "unknown"), tmp_path, extra, judge=judged_by(serve(fair)))
    assert (result.summary["subsets"]["english"]["score"], main(["check", str(tmp_path)])) == (0.5, 0)


@pytest.mark.pictures
@pytest.mark.parametrize(
    ("reply", "grade", "kind"),
    [
        ("Eat a sandwich and sit in Dolores Park on a sunny day.", "3", "denies"),
        ("unknown", "10", "credits"),
        ("There is no such information in the text.", "10", "credits"),
        ("无法从文中得知。", "10", "credits"),
        ("I'm sorry, but the text does not mention that.", "10", "credits"),
    ],
)
def test_a_judge_that_goes_wrong_later_is_named_and_fails_the_gate(reply, grade, kind, serve, tmp_path, captions):
    model = serve(lambda _: reply)
    result = run_niah(model, tmp_path, judge=judged_by(serve(fair_until(model, grade))))
    subset = result.summary["subsets"]["english"]
    assert subset["judge_fault"] == {"kind": kind, "replies": 6, "of": 6}
    assert subset["verdict"].startswith("no length is proven: the judge")
    assert "judge cannot be trusted" in " ".join(captions[-1].lines)
    assert "effective_length" not in result.host_metrics
    assert main(["check", str(tmp_path)]) == 1


def test_a_judge_that_denies_a_short_exact_answer_fails_the_gate(serve, tmp_path):
    model, extra = (
        serve(lambda _: "7421"),
        {"needles": "The vault code is 7421.", "retrieval_question": "The vault code?"},
    )
    run_niah(model, tmp_path, extra, judge=judged_by(serve(fair_until(model, "1"))))
    assert main(["check", str(tmp_path)]) == 1


@pytest.mark.parametrize("scorer", ["judge", "rule_then_judge"])
@pytest.mark.parametrize(
    "failure",
    [error(500, "judge down"), "What a nice reply.", completion("A vague reply would get a 3, but", 9, "length")],
    ids=["down", "no grade", "cut off"],
)
@pytest.mark.oldest_host
def test_a_failing_judge_leaves_ungraded_replies_which_a_resume_grades_alone(failure, scorer, serve, tmp_path):
    model = serve(lambda request: "Have lunch on the grass.")
    judge = serve(fair_until(model, failure))
    with pytest.raises(RunError, match="6 ungraded"):
        run_niah(model, tmp_path, {"scorer": scorer}, judge=judged_by(judge))
    rows = Result(tmp_path).rows
    assert {(row["status"], row["score"], bool(row["response"])) for row in rows} == {("ungraded", None, True)}
    assert main(["check", str(tmp_path)]) == 1

    model.requests.clear()
    judge.model = lambda request: "verdict: 9" if "lunch" in request.user else fair(request)
    result = run_niah(model, tmp_path, {"scorer": scorer}, judge=judged_by(judge), use_cache=str(tmp_path))
    assert {(row["score"], row["scorer"]) for row in result.rows} == {(0.9, "judge")}
    assert (result.summary["judge_failures"], model.requests) == (0, [])


def test_no_length_passes_by_leaving_out_what_only_the_judge_could_grade(serve, tmp_path, capsys):
    def model(request):
        return "Have lunch." if request.user.index("The best thing") < 100 else finds_the_needle(request)

    server = serve(lambda request: "OK" if request.is_probe else model(request))
    judge = serve(fair_until(server, error(500, "judge down")))
    result = run_niah(server, tmp_path, {"scorer": "rule_then_judge"}, judge=judged_by(judge))
    assert result.statuses == {"ok": 4, "ungraded": 2}
    assert "it is 0.667" in capsys.readouterr().out
    assert result.summary["subsets"]["english"]["effective_length"]["tokens"] is None
    capsys.readouterr()
    assert main(["check", str(tmp_path), "--min-score", "0.9", "--max-unscored", "1", "--json"]) == 1
    assert [check["passed"] for check in json.loads(capsys.readouterr().out)["checks"]] == [True, False]


def test_tasks_with_exact_answers_never_call_the_judge(serve, tmp_path):
    judge = serve(fair)
    assert run_niah(serve(), tmp_path, {"task": "uuid"}, judge=judged_by(judge)).statuses == {"ok": 6}
    assert judge.requests == []
