"""A reply is complete only if it is known to be. The mocks follow each service's documented shapes."""

import time

import pytest

from evalscope_niah import InputError
from tests.support.runs import run_niah
from tests.support.server import Raw, completion, error, events, finds_the_needle

RIGHT, HALF = "Eat a sandwich and sit in Dolores Park.", "The best thing to do is"
TWO_CELLS = {"context_lengths": [1000, 2000], "document_depth_percents": [50]}
STREAMED = {"generation_config": {"max_tokens": 64, "retries": 2, "retry_interval": 0, "stream": True}}


def second_cell(serve, folder, spoil, healthy=lambda request: RIGHT, extra=None, **config):
    """The row of the cell that got the odd reply, and how often it was sent."""
    server = serve(lambda request: spoil(request) if request.tokens > 1500 else healthy(request))
    rows = run_niah(server, folder, TWO_CELLS | (extra or {}), eval_batch_size=1, **config).rows
    assert rows[0]["score"] == 1
    return rows[1], sum(request.tokens > 1500 for request in server.prompts)


def with_choice(raw, **fields):
    raw.body["choices"][0].update(fields)
    return raw


def thought(tokens):
    return {"completion_tokens": 64, "completion_tokens_details": {"reasoning_tokens": tokens}}


LIMIT_REACHED = "Could not finish the message because max_tokens or model output limit was reached."
PARTS = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": RIGHT}]
CHAT = {
    "the window cut it": (lambda n: completion(HALF, n, "length", {"completion_tokens": 6}), "cut_off", 1),
    "the output limit": (lambda n: error(400, LIMIT_REACHED), "cut_off", 1),
    "the same, with no usage": (lambda n: completion(HALF, None, "length"), "cut_off", 1),
    "no output tokens": (lambda n: completion("", n, usage={"completion_tokens": 0}), "error", 2),
    "reasoning took the budget": (lambda n: completion(HALF, n, "length", thought(58)), "cut_off", 1),
    "Gemma's thinking": (lambda n: completion(f"<|channel>thought {RIGHT}", n, "length"), "cut_off", 1),
    "MiniMax's thinking": (lambda n: completion(f"<mm:think>{RIGHT}", n, "length"), "cut_off", 1),
    "a wrong reasoning parser": (lambda n: completion("", n, reasoning_content=RIGHT), "error", 1),
    "a gateway's empty reply": (lambda n: completion("", 0, usage={"completion_tokens": 0}), "error", 2),
    "a native error": (lambda n: with_choice(completion(HALF, n), native_finish_reason="error"), "error", 2),
    "an error in the choice": (lambda n: with_choice(completion(HALF, n), error={"message": "upstream"}), "error", 2),
    "recitation": (lambda n: with_choice(completion("", n, "content_filter: RECITATION"), message=None), "filtered", 1),
    "a list of parts": (lambda n: completion(PARTS, n), "ok", 1),
    "a request above the rate limit": (lambda n: error(429, "Request too large for m on tokens per min"), "error", 1),
} | {
    f"finish {word}": (lambda n, word=word: completion(HALF, n, word), "error", 2)
    for word in ("error", "abort", "network_error", "insufficient_system_resource", "never_seen_before", None)
}  # fmt: skip


@pytest.mark.parametrize("case", CHAT)
def test_a_chat_reply(case, serve, tmp_path):
    reply, status, attempts = CHAT[case]
    row, sent = second_cell(serve, tmp_path, lambda request: reply(request.tokens))
    assert (row["status"], row["score"], sent) == (status, 1 if status == "ok" else None, attempts)


def test_thinking_without_special_tokens_is_not_graded(serve, tmp_path):
    row, _ = second_cell(serve, tmp_path, lambda request: f"analysisMaybe {RIGHT}assistantfinalI cannot tell.")
    assert (row["score"], row["response"]) == (0, "I cannot tell.")


def test_the_user_can_vouch_for_a_finish_reason(serve, tmp_path):
    def reply(request):
        return completion(RIGHT, request.tokens, "done")

    assert second_cell(serve, tmp_path, reply, extra={"accept_finish_reasons": "done"})[0]["score"] == 1


def test_untagged_text_is_thinking_where_the_template_opens_it(serve, tmp_path):
    template = "{% for m in messages %}{{ m.content }}{% endfor %}<think>\n"

    def model(request):
        cut = request.tokens > 1500
        return completion("Let me look." if cut else f"Hm.</think>{RIGHT}", request.tokens, "length" if cut else "stop")

    server = serve(model, {"/props": {"n_ctx": 4096, "chat_template": template}})
    assert [row["status"] for row in run_niah(server, tmp_path, TWO_CELLS).rows] == ["ok", "cut_off"]


def chat_stream(text, *finish):
    deltas = [{"delta": {"content": word + " "}} for word in text.split()]
    return events(*({"choices": [{"index": 0, **each}]} for each in [*deltas, *({"finish_reason": f} for f in finish)]))


def test_a_chat_stream_that_breaks_off(serve, tmp_path):
    row, sent = second_cell(
        serve, tmp_path, lambda _: chat_stream(HALF), lambda _: chat_stream(RIGHT, "stop"), **STREAMED
    )
    assert (row["status"], sent) == ("error", 2)


def message(text, tokens, stop="end_turn"):
    usage = {"input_tokens": 20, "cache_read_input_tokens": tokens - 30, "cache_creation_input_tokens": 10}
    content = [{"type": "text", "text": text}]
    return {"type": "message", "content": content, "stop_reason": stop, "usage": usage | {"output_tokens": 9}}


def message_stream(text, tokens, whole):
    return events(
        {"type": "message_start", "message": message("", tokens, None)},
        {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
        *[{"type": "message_stop"}] * whole,
    )


def response(text, tokens, status="completed", part="output_text", **fields):
    content = [{"type": part, "refusal" if part == "refusal" else "text": text}]
    usage = {"input_tokens": tokens, "output_tokens": 9}
    return {"status": status, "output": [{"type": "message", "content": content}], "usage": usage, **fields}


RAN_OUT = {"reason": "max_output_tokens"}
HEALTHY = {"anthropic_api": message, "openai_responses_api": response}
OTHER_APIS = [
    ("anthropic_api", lambda n: Raw(message(RIGHT, n)), "ok"),
    ("anthropic_api", lambda n: message_stream(RIGHT, n, whole=True), "ok"),
    ("anthropic_api", lambda n: message_stream(HALF, n, whole=False), "error"),
    ("anthropic_api", lambda n: Raw(message(HALF, n, "model_context_window_exceeded")), "cut_off"),
    ("anthropic_api", lambda n: Raw(message("", n, "refusal")), "filtered"),
    ("anthropic_api", lambda n: error(400, "prompt is too long", type="invalid_request_error"), "too_long"),
    ("openai_responses_api", lambda n: events({"type": "response.completed", "response": response(RIGHT, n)}), "ok"),
    ("openai_responses_api", lambda n: events({"type": "response.output_text.delta", "delta": HALF}), "error"),
    ("openai_responses_api", lambda n: Raw(response(HALF, n, "failed")), "error"),
    ("openai_responses_api", lambda n: Raw(response("I cannot help.", n, part="refusal")), "filtered"),
    ("openai_responses_api", lambda n: Raw(response("", n, "incomplete", incomplete_details=RAN_OUT)), "cut_off"),
]  # fmt: skip


@pytest.mark.parametrize(("eval_type", "reply", "status"), OTHER_APIS)
@pytest.mark.oldest_host
def test_the_other_apis(eval_type, reply, status, serve, tmp_path):
    def healthy(request):
        return Raw(HEALTHY[eval_type](RIGHT, max(31, request.tokens)))

    row, _ = second_cell(serve, tmp_path, lambda request: reply(request.tokens), healthy, eval_type=eval_type)
    assert (row["status"], row["score"]) == (status, 1 if status == "ok" else None)
    assert status != "ok" or row["usage"]["input_tokens"] == row["prompt_tokens"]


@pytest.mark.parametrize("status", [200, 503])
@pytest.mark.oldest_host
def test_a_timeout_ends_a_reply_that_drips(status, serve, tmp_path):
    def drip():
        for _ in range(400):
            time.sleep(0.05)
            yield b" "

    config = {"generation_config": {"max_tokens": 64, "retries": 1, "timeout": 2}}
    row, _ = second_cell(serve, tmp_path, lambda _: Raw(drip(), status), **config)
    assert row["status"] == "error"
    assert "timed out" in row["reason"]


def test_a_model_that_wants_other_fields_gets_them(serve, tmp_path):
    def model(request):
        if "max_tokens" in request.body:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in request.body:
            return error(400, "Unsupported value: 'temperature' does not support 0.0 with this model.")
        return finds_the_needle(request)

    server = serve(model)
    result = run_niah(server, tmp_path, generation_config={})
    assert result.statuses == {"ok": 6}
    assert server.requests[-1].body["max_completion_tokens"]
    assert "temperature_dropped" in [notice["code"] for notice in result.summary["notices"]]
    with pytest.raises(InputError, match="temperature"):
        run_niah(server, tmp_path / "chosen", generation_config={"temperature": 0.3})


def test_an_address_without_v1_gets_a_hint(serve, tmp_path):
    server = serve()
    with pytest.raises(InputError, match=f"try {server.url}"):
        run_niah(server, tmp_path, api_url=server.root)
