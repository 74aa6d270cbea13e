"""Whether a reply that was cut counts never depends on whether it is right."""

from itertools import count

import pytest

from evalscope_niah.cli.main import main
from tests.support.runs import run_niah
from tests.support.server import completion
from tests.support.solvers import candidates, solve

WINDOW = {"/props": {"n_ctx": 2048}}
TWENTY = {"context_lengths": [2048], "document_depth_percents": list(range(0, 100, 5))}
DEFAULT_BUDGET = {"generation_config": {"retries": 1}}
TALK = "\nI found it in the middle of the text, after a passage about a mill, and then I"
WORKING = "Let me go through the text. It begins with a mill by a river, and goes on to"
NEEDLE = {"needles": "The archive moved to Geneva.", "retrieval_question": "Where did the archive move to?"}


def cut(text, request):
    return completion(text, request.tokens, "length", {"completion_tokens": request.body["max_tokens"]})


def other_code(request):
    return next(code for code in candidates(request.user) if code != solve(request.user))


def effective(result):
    return result.summary["subsets"]["english"]["effective_length"]


@pytest.mark.parametrize("wording", ["Answer: {}", "{}", "It is {}.", "I believe that it must be {}."])
@pytest.mark.parametrize("task", ["multi_key", "needle"])
def test_a_model_that_answers_and_talks_on_to_the_window_is_scored_right_or_wrong(task, wording, serve, tmp_path):
    turns = count()

    def model(request):
        if request.is_probe or request.tokens < 500:
            return "OK"
        right, wrong = ("Geneva", "Zurich") if task == "needle" else (solve(request.user), other_code(request))
        return cut(wording.format(right if next(turns) % 5 < 3 else wrong) + TALK, request)

    extra = {**TWENTY, "task": task, **(NEEDLE if task == "needle" else {})}
    result = run_niah(serve(model, WINDOW), tmp_path, extra, **DEFAULT_BUDGET)
    assert (result.statuses, result.summary["subsets"]["english"]["score"]) == ({"ok": 20}, 0.6)
    assert next(turns) == 20
    assert main(["check", str(tmp_path), "--min-effective-length", "2048"]) == 1


@pytest.mark.parametrize("pages", [{}, WINDOW], ids=["a larger budget", "a shorter prompt"])
def test_a_reply_that_has_not_answered_is_asked_again_with_more_room(pages, serve, tmp_path):
    def model(request):
        if request.is_probe:
            return "OK"
        return cut(WORKING, request) if request.body["max_tokens"] < 400 else solve(request.user)

    server = serve(model, pages)
    result = run_niah(server, tmp_path, {"task": "multi_key", "context_lengths": [2048]}, **DEFAULT_BUDGET)
    assert ([row["score"] for row in result.all_rows], len(server.prompts)) == ([1] * 23, 2 * 23)
    assert all(row["prompt_tokens"] + row["max_tokens"] <= 2048 or not pages for row in result.rows)


@pytest.mark.parametrize("search", ["grid", "bisect"])
def test_a_length_cannot_pass_by_leaving_out_what_stayed_unanswered(search, serve, tmp_path):
    def model(request):
        if request.is_probe:
            return "OK"
        code = solve(request.user)
        return cut(WORKING, request) if request.tokens > 1500 and request.user.index(code) < 3000 else code

    extra = {**TWENTY, "task": "multi_key", "context_lengths": [1000, 2000], "search": search}
    result = run_niah(serve(model), tmp_path, extra, **DEFAULT_BUDGET)
    assert 0 < result.statuses["cut_off"] < 10
    assert (effective(result)["tokens"], effective(result)["limited_by"]) == (1000, "missing")
    assert main(["check", str(tmp_path), "--min-effective-length", "2000", "--max-unscored", "1"]) == 1


@pytest.mark.parametrize(
    ("task", "unfinished"),
    [
        ("sum_above", lambda request: "The first two make 1700. With the third that is 2600, and next"),
        ("multi_key", lambda request: f"Let me go through them.\n1. First there is {other_code(request)}\n2. Next"),
        ("multi_key", lambda request: f"Let me go through them.\n1. First there is {solve(request.user)}\n2. Next"),
        ("multi_key", lambda request: f"Answer: {solve(request.user)[:3]}"),
        ("needle", lambda request: "The best thing to do in San Francisco is"),
        ("needle", lambda request: WORKING),
        ("needle", lambda request: "Sure! Here is what I found. Based on the provided context, the best thing is"),
    ],
    ids=[
        "working",
        "past a decoy",
        "past the right code",
        "half a code",
        "half a sentence",
        "an announcement",
        "a preamble",
    ],
)
def test_what_was_cut_before_its_answer_has_no_score_and_keeps_to_the_users_budget(task, unfinished, serve, tmp_path):
    server = serve(lambda request: cut(unfinished(request), request) if request.tokens > 1500 else "No.")
    assert run_niah(server, tmp_path, {"task": task}).statuses == {"ok": 3, "cut_off": 3}
    assert [request.body["max_tokens"] for request in server.prompts if request.tokens > 900] == [64] * 6


@pytest.mark.parametrize("result", ["The archive moved to {}.", "It is {}."])
@pytest.mark.parametrize(("place", "score"), [("Geneva", 1), ("Zurich", 0)])
def test_working_that_came_to_its_result_before_the_cut_is_scored(result, place, score, serve, tmp_path):
    server = serve(lambda request: cut(f"Let me look. {result.format(place)} The text goes on about", request))
    assert {row["score"] for row in run_niah(server, tmp_path, NEEDLE).rows} == {score}
