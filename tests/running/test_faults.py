"""No fault of a server looks like a model's miss."""

import json
import socket
from types import SimpleNamespace

import pytest

from evalscope_niah import InputError, RunError
from evalscope_niah.server.failures import Failure
from tests.support.runs import Result, run_niah
from tests.support.server import Raw, completion, error, finds_the_needle
from tests.support.tokenizers import SMOL, count_chat

LENGTHS = {"context_lengths": [1000, 3000, 8000, 16000], "document_depth_percents": [0, 100]}


def by_length(result):
    return [
        {row["status"] for row in result.rows if row["context_length"] == length}
        for length in LENGTHS["context_lengths"]
    ]


@pytest.mark.parametrize(
    ("status", "message", "cause"),
    [
        (400, "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens", "too_long"),
        (400, "The decoder prompt (length 9000) is longer than the maximum model length of 8192.", "too_long"),
        (400, "The input (9000 tokens) is longer than the model's context length (8192 tokens).", "too_long"),
        (400, "'max_tokens' is too large: 512. This model's maximum context length is 8192 tokens", "too_long"),
        (400, "This model's maximum context length is 8192 tokens. However, your prompt contains at least", "too_long"),
        (500, "the request exceeds the available context size, try increasing it", "too_long"),
        (400, "Range of input length should be [1, 30720]", "too_long"),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", "too_long"),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 9000 `inputs` tokens", "too_long"),
        (400, "The prompt has 9031 tokens, but the model takes at most 8192", "too_long"),
        (400, "The input token count (9000) exceeds the maximum number of tokens allowed (8192).", "too_long"),
        (400, "Input is too long for requested model.", "too_long"),
        (400, "Invalid request: Your request exceeded model token limit: 8192", "too_long"),
        (400, "输入内容超过了模型的最大长度限制", "too_long"),
        (400, "max_tokens must be at least 1, got -812.", "too_long"),
        (413, "<html>Request Entity Too Large</html>", "too_long"),
        (429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 40000.", "over_rate_limit"),
        (413, "Request too large for model on tokens per minute (TPM): Limit 6000", "over_rate_limit"),
        (500, "context deadline exceeded", "transient"),
        (500, "CUDA out of memory", "overloaded"),
        (503, "The server is overloaded", "overloaded"),
        (400, "max_tokens is too large: 99999. This model supports at most 16384 completion tokens", "rejected"),
        (400, "`max_tokens` must be less than or equal to `32`, less than the `context_window`", "rejected"),
        (503, "the message queue has too many pending items", "overloaded"),
        (400, "top_k: Input should be greater than or equal to 0", "rejected"),
        (400, "Cannot truncate prompt with n_keep (9000) >= n_ctx (4096)", "too_long"),
        (429, "insufficient_quota: Allocated quota exceeded", "transient"),
        (429, "insufficient_quota: You exceeded your current quota", "access"),
        (400, "temperature must be less than 2", "rejected"),
        (400, "Input data may contain inappropriate content.", "filtered"),
        (400, "The response was filtered due to the prompt triggering the content management policy.", "filtered"),
        (401, "Incorrect API key provided", "access"),
        (400, "The model `x` does not exist.", "access"),
    ],
)
def test_the_kind_of_a_message_is_recognised(status, message, cause):
    assert Failure(message, status).kind == cause


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Too much.", code="context_length_exceeded"),
        error(500, "Too much.", type="exceed_context_size_error"),
        Raw({"detail": "The prompt has 9031 tokens, but the model takes at most 4096"}, 400),
        Raw({"error": {"message": "prompt is too long", "code": 400}}),
    ],
)
def test_an_overlong_prompt_is_sent_once_and_longer_ones_not_at_all(refusal, serve, tmp_path):
    server = serve(lambda request: refusal if request.tokens > 4096 else finds_the_needle(request))
    result = run_niah(server, tmp_path, LENGTHS, eval_batch_size=1)
    assert by_length(result) == [{"ok"}, {"ok"}, {"too_long"}, {"skipped"}]
    assert len(server.prompts) == 6
    assert "refused 8,000" in result.rows[-1]["reason"]
    english = result.summary["subsets"]["english"]
    assert english["score"] == 1
    assert (english["effective_length"]["tokens"], english["effective_length"]["limited_by"]) == (3000, "window")
    host = json.loads((result.reports / "needle_haystack.json").read_bytes())["execution_summary"]
    assert (host["requested"], host["succeeded"]) == (8, 4)


@pytest.mark.oldest_host
def test_each_fault_is_a_status_with_its_cause(serve, tmp_path):
    flaky = iter([error(503, "busy")])
    answer = "Eat a sandwich and sit in Dolores Park"
    replies = {
        1: lambda request: next(flaky, answer),
        2: lambda request: error(500, "the GPU fell off"),
        3: lambda request: error(400, "no", code="content_filter"),
        4: lambda request: completion("", request.tokens, "content_filter"),
        5: lambda request: completion(None, request.tokens, "length", reasoning_content=answer),
        6: lambda request: completion(f"<think>{answer}", request.tokens, "length"),
        7: lambda request: completion(f"{answer} on a", request.tokens, "length"),
        8: lambda request: f"<think>{answer}</think>I cannot tell.",
        9: lambda request: Raw(b"<html>a login page</html>", headers={"Content-Type": "text/html"}),
        10: lambda request: None,
        11: lambda request: answer,
    }
    server = serve(lambda request: "OK" if request.is_probe else replies[round(request.tokens / 1000)](request))
    extra = {"context_lengths": [1000 * number for number in replies], "document_depth_percents": [50]}
    result = run_niah(server, tmp_path, extra, eval_batch_size=1)
    assert [(row["status"], row["score"]) for row in result.rows] == [
        ("ok", 1), ("error", None), ("filtered", None), ("filtered", None), ("cut_off", None), ("cut_off", None),
        ("ok", 1), ("ok", 0), ("error", None), ("error", None), ("ok", 1),
    ]  # fmt: skip
    assert "the GPU fell off" in result.rows[1]["reason"]
    assert "max_tokens" in result.rows[4]["reason"]
    assert sum(round(request.tokens / 1000) == 2 for request in server.requests) == 2


@pytest.mark.parametrize(("ratio", "window", "lengths", "truncated"), [
    (1, 4096, [1000, 3000, 8000, 16000], [8000, 16000]),
    (1, 4096, [16000], [16000]),
    (1.3, 4096, [3000, 4000], [4000]),
    (0.7, 5000, [9000, 16000], [9000, 16000]),
    (1.1, 5000, [2000, 4800, 9000], [4800, 9000]),
])  # fmt: skip
def test_silent_truncation_is_seen(ratio, window, lengths, truncated, serve, tmp_path):
    server = serve(lambda request: completion(finds_the_needle(request), min(window, int(request.tokens * ratio))))
    with pytest.raises(RunError) if truncated == lengths else pytest.MonkeyPatch.context():
        run_niah(server, tmp_path, {"context_lengths": lengths, "document_depth_percents": [50]})
    rows = Result(tmp_path).rows
    assert [row["context_length"] for row in rows if row["status"] == "truncated"] == truncated
    assert all((row["score"] is None) == (row["status"] == "truncated") for row in rows)


@pytest.mark.parametrize(
    "usage",
    [
        lambda tokens: (int(tokens * 0.7), None),
        lambda tokens: (int(tokens * 1.3), None),
        lambda tokens: (tokens + 900, None),
        lambda tokens: (None, None),
        lambda tokens: (0, None),
        lambda tokens: (100, None),
        lambda tokens: (min(tokens, 40), {"cache_read_input_tokens": max(0, tokens - 40)}),
        lambda tokens: (tokens - (hit := tokens // 2500 * 1000), {"prompt_tokens_details": {"cached_tokens": hit}}),
    ],
    ids=["fewer", "more", "hidden prompt", "absent", "zero", "constant", "cache apart", "some cache apart"],
)  # fmt: skip
def test_other_ways_to_count_raise_no_alarm(usage, serve, tmp_path):
    def model(request):
        tokens, extra = usage(request.tokens)
        return completion(finds_the_needle(request), tokens, usage=extra)

    server = serve(model)
    assert run_niah(server, tmp_path, LENGTHS).statuses == {"ok": 8}
    assert len(server.requests) <= 8 + 4


def test_another_count_is_reported_and_calibration_removes_it(serve, tmp_path):
    def count(request):
        return sum(len(message["content"].encode()) // 3 + 9 for message in request.body["messages"])

    server = serve(lambda request: completion(finds_the_needle(request), count(request)))
    both = {"subset_list": ["english", "chinese"]}
    assert "calibrate" in run_niah(server, tmp_path / "plain", LENGTHS, both).notices["token_counts_differ"]
    server.requests.clear()
    result = run_niah(server, tmp_path / "calibrated", {**LENGTHS, "calibrate": True}, both)
    assert result.statuses == {"ok": 16}
    assert all(abs(row["usage"]["input_tokens"] / row["context_length"] - 1) <= 0.02 for row in result.rows)
    assert all(count(request) < 2048 for request in server.requests if request.is_probe)


@pytest.mark.parametrize(
    "pages",
    [
        {"/v1/models": {"data": [{"id": "other", "max_model_len": 99}, {"id": "simulated", "max_model_len": 8000}]}},
        {"/props": {"default_generation_settings": {"n_ctx": 8000}}},
        {"/info": {"max_total_tokens": 8000}},
    ],
)
def test_a_published_window_rules_lengths_out(pages, serve, tmp_path):
    server = serve(pages=pages)
    result = run_niah(server, tmp_path, LENGTHS)
    assert by_length(result) == [{"ok"}, {"ok"}, {"ok"}, {"skipped"}]
    assert max(request.tokens for request in server.requests) <= 8000 - 64
    notes = " ".join(result.notices.values())
    assert "length 16,000 cannot fit" in notes
    assert "at length 8,000 the prompts stop at 7,936" in notes


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (error(401, "Incorrect API key provided: sk-very-secret"), r"HTTP 401: Incorrect API key provided: \*\*\*"),
        (error(404, "The model `simulated` does not exist."), "does not exist.*Check the key, api_url"),
        (error(400, "Unsupported parameter: 'max_tokens'"), "Unsupported parameter.*generation_config"),
        (None, "Connection error.*Check api_url"),
    ],
)
def test_a_wrong_key_name_or_address_stops_the_run_at_once(response, message, serve, tmp_path, closed_url):
    server = serve(lambda request: response)
    server.url = server.url if response else closed_url
    with pytest.raises(InputError, match=message):
        run_niah(server, tmp_path, {"document_depth_percents": None}, api_key="sk-very-secret", eval_batch_size=2)
    assert len(server.requests) <= 8
    assert not any(b"sk-very-secret" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_run_that_scored_nothing_fails_but_leaves_its_reports(serve, tmp_path):
    with pytest.raises(RunError, match=r"No cell was scored.*too long"):
        run_niah(serve(lambda request: error(400, "prompt is too long")), tmp_path)
    assert Result(tmp_path).summary["subsets"]["english"]["score"] is None
    assert (Result(tmp_path).reports / "needle_haystack_heatmap_english.png").is_file()


@pytest.mark.parametrize("cut_at", [8192 - 64, 7000])
def test_a_slight_cut_is_seen_from_the_shorter_lengths(cut_at, serve, tmp_path):
    ratio = 1.08 * cut_at / 8000
    server = serve(lambda request: completion(finds_the_needle(request), min(cut_at, int(request.tokens * ratio))))
    rows = run_niah(server, tmp_path, {"context_lengths": [1000, 4000, 8000]}).rows
    assert [row["status"] for row in rows] == ["ok"] * 6 + ["truncated"] * 3


def test_a_suspect_answer_waits_for_a_probe_that_gets_through(serve, tmp_path):
    def model(request):
        text = "" if request.tokens > 9000 else "No idea."
        return completion(text, min(4096, request.tokens), "stop" if text else "length")

    server = serve(lambda request: error(429, "slow down") if request.is_probe else model(request))
    extra = {"context_lengths": [1000, 8000], "document_depth_percents": [50]}
    assert run_niah(server, tmp_path, extra).statuses == {"ok": 1, "ungraded": 1}
    server.model = model
    assert run_niah(server, tmp_path, extra, use_cache=str(tmp_path)).statuses == {"ok": 1, "truncated": 1}
    assert len(server.prompts) == 2
    empty = run_niah(server, tmp_path / "empty", {**extra, "context_lengths": [1000, 16000]})
    assert empty.statuses == {"ok": 1, "truncated": 1}


def test_a_stray_refusal_and_empty_replies_are_no_misses(serve, tmp_path):
    faults = {
        2: error(500, "Context size has been exceeded."),
        4: completion(None, 0, None),
        5: completion(None, refusal="I cannot help with that."),
    }
    server = serve(lambda request: faults.get(len(server.requests)) or finds_the_needle(request))
    result = run_niah(server, tmp_path, {"context_lengths": [1000, 2000, 3000]}, eval_batch_size=1)
    assert result.statuses == {"ok": 8, "filtered": 1}


def test_a_rate_limit_does_not_stop_the_run(serve, tmp_path):
    server = serve(lambda request: error(429, "slow down") if 1 < len(server.requests) < 10 else "No.")
    assert run_niah(server, tmp_path, eval_batch_size=1).statuses == {"ok": 3, "error": 3}


def test_a_server_that_takes_no_system_message_stops_the_run(serve, tmp_path):
    server = serve(lambda request: error(400, "System role not supported") if request.system else "OK")
    with pytest.raises(InputError, match=r"System role.*system_prompt"):
        run_niah(server, tmp_path, eval_batch_size=1)
    assert len(server.requests) == 2


def test_an_address_that_never_answers_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr("evalscope_niah.host.http_api._SILENT_SECONDS", 0)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = SimpleNamespace(url=f"http://127.0.0.1:{silent.getsockname()[1]}/v1")
        with pytest.raises(InputError, match="answered no request at all"):
            run_niah(server, tmp_path)


def test_an_honest_server_with_another_tokenizer_is_not_accused(serve, tmp_path):
    server = serve(lambda request: completion("No.", count_chat(SMOL, request.body["messages"])))
    extra = {"task": "frequent_words", "context_lengths": [1000, 2000, 4000], "document_depth_percents": None}
    assert run_niah(server, tmp_path, extra, {"subset_list": ["english", "chinese"]}).statuses == {"ok": 60}


def test_a_count_that_lands_on_a_usual_window_by_chance_is_no_cut(serve, tmp_path):
    def model(request):
        return completion("No.", 8192 if 8500 < request.tokens <= 9000 else request.tokens + 9 * request.is_probe)

    assert run_niah(serve(model), tmp_path, {"context_lengths": [1000, 9000]}).statuses == {"ok": 6}


def test_a_search_never_counts_a_cut_prompt_as_passed(serve, tmp_path):
    server = serve(lambda request: completion(finds_the_needle(request), min(7000, int(request.tokens * 0.95))))
    extra = {"context_lengths": [1000, 2000, 4000, 7000, 8000], "search": "bisect"}
    effective = run_niah(server, tmp_path, extra).summary["subsets"]["english"]["effective_length"]
    assert (effective["tokens"], effective["limited_by"]) == (7000, "window")
