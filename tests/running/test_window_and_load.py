"""The window, the load and the output budget, on a simulated server."""

import json
import threading
import time

import pytest

from evalscope_niah import InputError, RunError
from evalscope_niah.cli.main import main
from tests.support.runs import Result, run_niah
from tests.support.server import completion, error, finds_the_needle

PROPS = {"/props": {"n_ctx": 2000, "build_info": "b1", "model_path": "/models/m-Q4_K_M.gguf"}}
DEFAULTS = {"generation_config": {"retries": 2, "retry_interval": 0}}


def codes(result):
    return [notice["code"] for notice in result.summary["notices"]]


@pytest.mark.parametrize(
    "refusal",
    [error(500, "Context size has been exceeded."), error(503, "the message queue has too many pending items")],
)
def test_load_lowers_the_concurrency_and_loses_no_cell(refusal, serve, tmp_path):
    slot = threading.Lock()

    def model(request):
        if not slot.acquire(blocking=False):
            return refusal
        time.sleep(0.1)
        slot.release()
        return finds_the_needle(request)

    result = run_niah(serve(model), tmp_path, eval_batch_size=8)
    assert result.statuses == {"ok": 6}
    assert codes(result).count("concurrency_lowered") == 1


def test_a_bad_setting_is_no_window(serve, tmp_path):
    with pytest.raises(InputError, match="top_k"):
        run_niah(serve(lambda _: error(400, "top_k: Input should be greater than or equal to 0")), tmp_path)
    assert "too_long" not in Result(tmp_path).statuses


@pytest.mark.parametrize("pages", [PROPS, {}], ids=["published", "found by a refusal"])
def test_a_length_equal_to_the_window_leaves_room_for_the_answer(pages, serve, tmp_path):
    def model(request):
        if request.tokens + request.body["max_tokens"] > 2000:
            return error(400, "This model's maximum context length is 2000 tokens.")
        return finds_the_needle(request)

    result = run_niah(serve(model, pages), tmp_path)
    assert [row["score"] for row in result.rows] == [1] * 6
    assert [row["reserved_tokens"] >= 64 for row in result.rows] == [False] * 3 + [True] * 3


def test_the_server_is_recorded_and_plan_reads_it(serve, tmp_path, capsys):
    server = serve(pages=PROPS)
    options = ["--model", "m", "--api-url", server.url, "--haystack", "generated", "--tokenizer", "estimate"]
    assert main(["plan", *options, "--lengths", "1k,64k", "--json"]) == 0
    forecast = json.loads(capsys.readouterr().out)
    assert (forecast["cells_over_the_window"], forecast["input_tokens"] <= 20_000, server.requests) == (20, True, [])
    known = run_niah(server, tmp_path).summary["server"]
    assert (known["build"], known["model_file"], known["quantisation"]) == ("b1", "m-Q4_K_M.gguf", "Q4_K_M")


def test_counting_routes_size_the_prompts(serve, tmp_path):
    def count(messages):
        return sum(len(message["content"].encode()) // 2 + 5 for message in messages)

    server = serve(
        lambda request: completion(finds_the_needle(request), count(request.messages)),
        {"/v1/models": {"data": [{"id": "simulated", "owned_by": "vllm", "max_model_len": 9000}]}},
        routes={"/tokenize": lambda body: {"count": count(body["messages"])}},
    )
    result = run_niah(server, tmp_path, {"calibrate": True}, {"subset_list": ["english", "chinese"]})
    assert result.summary["sizing"] == "server"
    assert all(0 <= row["context_length"] - row["usage"]["input_tokens"] <= 16 for row in result.rows)


def test_every_request_is_bounded_and_the_budget_grows_for_thinking(serve, tmp_path):
    def model(request):
        limit = request.body["max_tokens"]
        if limit < 10_000:
            return completion("", request.tokens, "length", {"completion_tokens": limit}, reasoning_content="Hm.")
        return completion(finds_the_needle(request), request.tokens, reasoning_content="Hm.")

    server = serve(model)
    result = run_niah(server, tmp_path, **DEFAULTS)
    assert [row["score"] for row in result.rows] == [1] * 6
    assert server.prompts[0].body["max_tokens"] == 256
    assert "max_tokens_grew" in codes(result)


def test_a_larger_budget_sends_again_the_misses_that_had_reached_the_old(serve, tmp_path):
    def model(request):
        if request.tokens < 1500:
            return "No idea."
        limit = request.body["max_tokens"]
        if limit < 100:
            return completion("That is a fine question, and", request.tokens, "length", {"completion_tokens": limit})
        return finds_the_needle(request)

    server = serve(model)
    options = ["run", "--model", "m", "--api-url", server.url, "--haystack", "generated", "--tokenizer", "estimate"]
    options += ["--lengths", "1k,2k", "--depths", "2", "--subsets", "english"]
    assert main([*options, "--max-tokens", "20", "--work-dir", str(tmp_path)]) == 0
    assert main([*options, "--max-tokens", "200", "--use-cache", str(next(tmp_path.iterdir()))]) == 0
    assert [row["score"] for row in Result(tmp_path).rows] == [0, 0, 1, 1]
    assert len(server.prompts) == 4 + 2


def test_the_cap_counts_reasoning_that_the_completion_leaves_out(serve, tmp_path):
    def model(request):
        return completion(finds_the_needle(request), request.tokens, usage={"total_tokens": request.tokens + 1000})

    server = serve(model)
    extra = {"price_input": 1, "price_output": 15, "max_cost_usd": 0.05, "document_depth_percents": None}
    result = run_niah(server, tmp_path, extra)
    assert 0.02 < sum(request.tokens + 15_000 for request in server.requests) / 1e6 <= 0.05
    assert result.rows[-1]["skipped_by"] == "budget"


def test_a_request_above_the_rate_limit_stops_longer_ones_but_is_no_window(serve, tmp_path):
    refusal = error(429, "Request too large for m on tokens per min (TPM): Limit 1500")
    server = serve(lambda request: refusal if request.tokens > 1500 else finds_the_needle(request))
    extra = {"context_lengths": [1000, 2000, 4000], "document_depth_percents": [50]}
    result = run_niah(server, tmp_path, extra, eval_batch_size=1)
    assert [row["skipped_by"] or row["status"] for row in result.rows] == ["ok", "error", "rate_limit"]
    assert result.summary["subsets"]["english"]["effective_length"]["limited_by"] == "missing"


def thinker(request, needs=600):
    limit = request.body["max_tokens"]
    if limit < needs:
        return completion("", request.tokens, "length", {"completion_tokens": limit})
    return completion(finds_the_needle(request), request.tokens, usage={"completion_tokens": needs})


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Please reduce the length of the messages or completion.", code="context_length_exceeded"),
        error(400, "The maximum tokens you requested exceeds the model limit of 4096"),
        error(400, "maxOutputTokens is out of the supported range"),
        error(413, "Request too large for m on tokens per minute (TPM): Limit 6000"),
    ],
)
def test_a_budget_that_we_grew_for_hidden_thinking_is_never_taken_for_the_window(refusal, serve, tmp_path):
    server = serve(lambda request: refusal if request.tokens + request.body["max_tokens"] > 6000 else thinker(request))
    assert run_niah(server, tmp_path, {"context_lengths": [1000, 4500]}, **DEFAULTS).statuses == {"ok": 6}


def test_a_refused_budget_of_the_users_is_no_window(serve, tmp_path):
    refusal = error(400, "The maximum tokens you requested exceeds the model limit of 4096")
    server = serve(lambda request: refusal if request.body["max_tokens"] > 4096 else "OK")
    with pytest.raises(RunError, match="length is not the cause"):
        run_niah(server, tmp_path, {"calibrate": True}, generation_config={"max_tokens": 8192})


def test_the_verdict_names_prompts_that_are_much_shorter_than_their_label(serve, tmp_path):
    result = run_niah(serve(lambda request: thinker(request, 400), PROPS), tmp_path, **DEFAULTS)
    longest = max(row["prompt_tokens"] for row in result.rows)
    assert longest <= 1500
    assert f"the prompts there had {longest:,}" in result.summary["subsets"]["english"]["verdict"]


@pytest.mark.parametrize(("ratio", "kept"), [(1, lambda limit: 4096 - limit), (1.1, lambda _: 4096)])
def test_a_cut_is_seen_at_a_length_equal_to_an_unpublished_window(ratio, kept, serve, tmp_path):
    def model(request):
        # The second cell is answered while the first one's count is still being probed.
        time.sleep(1 if request.is_probe else 0.5 * (request.tokens > 3000))
        return completion("No.", min(round(request.tokens * ratio), kept(request.body["max_tokens"])))

    extra = {"context_lengths": [2000, 4096], "document_depth_percents": [50]}
    rows = run_niah(serve(model), tmp_path, extra, eval_batch_size=2, **DEFAULTS).rows
    assert [row["status"] for row in rows] == ["ok", "truncated"]


def test_untagged_thinking_is_found_out_where_the_template_is_unknown(serve, tmp_path):
    def model(request):
        cut = request.tokens > 1500
        text = f"It says: {finds_the_needle(request)}" if cut else "Hm.</think>I cannot tell."
        return completion(text, request.tokens, "length" if cut else "stop")

    with pytest.raises(RunError, match="6 cut_off"):
        run_niah(serve(model), tmp_path, {"context_lengths": [2000, 3000]})


def test_the_cap_counts_attempts_that_broke_off_with_no_usage(serve, tmp_path):
    server = serve(lambda request: "OK" if request.is_probe else completion("The best", None, "abort"))
    extra = {"context_lengths": [8000], "price_input": 3, "price_output": 15, "max_cost_usd": 0.08}
    with pytest.raises(RunError):
        run_niah(server, tmp_path, extra, generation_config={"max_tokens": 64, "retry_interval": 0})
    assert 0 < sum(request.tokens for request in server.requests) * 3e-6 <= 0.08


def test_a_window_that_a_refusal_states_is_stored_and_a_resume_sees_it_raised(serve, tmp_path, capsys):
    def model(request):
        if request.tokens + request.body["max_tokens"] > window:
            return error(400, f"This model's maximum context length is {window} tokens.")
        return finds_the_needle(request)

    server, window, extra = serve(model), 1500, {"context_lengths": [1000, 2000, 3000]}
    result = run_niah(server, tmp_path, extra, eval_batch_size=1)
    assert (result.summary["server"]["window"], result.summary["server"]["window_from"]) == (1500, "refusal")
    assert result.statuses == {"ok": 3, "too_long": 3, "skipped": 3}
    assert "skipped" not in result.notices["over_the_window"]
    assert all("resume" in line and "new run" not in line for line in result.summary["advice"])

    again = {"use_cache": str(tmp_path), "eval_batch_size": 1}
    assert (run_niah(server, tmp_path, extra, **again).statuses, len(server.prompts)) == (result.statuses, 6)
    window = 2500
    assert run_niah(server, tmp_path, extra, **again).statuses == {"ok": 6, "too_long": 3}
    window = 9000
    assert run_niah(server, tmp_path, extra, **again).statuses == {"ok": 9}
