"""OpenAI's Responses API."""

from collections.abc import Sequence
from typing import Any

from evalscope_niah.core.spending import Usage
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.json_paths import count_at, dig, list_at, text_at
from evalscope_niah.server.replies import Reply, logprobs_of, origin_of, tool_call

ASK_FOR_LOGPROBS = {"include": ["message.output_text.logprobs"]}
ASK_FOR_A_STREAM = {"stream": True}
MESSAGES, TEXT_PART = "input", "input_text"


def read(body: Any) -> Reply:
    counts = dig(body, "usage")
    usage = Usage(
        input_tokens=count_at(counts, "input_tokens"),
        output_tokens=count_at(counts, "output_tokens"),
        cached_tokens=count_at(counts, "input_tokens_details", "cached_tokens"),
        cache_write_tokens=count_at(counts, "input_tokens_details", "cache_write_tokens"),
    )
    if dig(body, "error"):
        raise Failure.of_body(body, usage=usage)
    text = thought = refusal = ""
    for item in list_at(body, "output"):
        parts = list_at(item, "content") + list_at(item, "summary")
        words = "".join(text_at(part, "text") for part in parts)
        if dig(item, "type") == "reasoning":
            thought += words
        else:
            text += words
        refusal += "".join(text_at(part, "refusal") for part in parts)
    finish = "refusal" if refusal else text_at(body, "incomplete_details", "reason") or text_at(body, "status")
    reasoning_tokens = count_at(counts, "output_tokens_details", "reasoning_tokens") or 0
    parts = [part for item in list_at(body, "output") for part in list_at(item, "content")]
    logprobs = logprobs_of(entry for part in parts for entry in list_at(part, "logprobs"))
    called = (item for item in list_at(body, "output") if dig(item, "type") == "function_call")
    calls = tuple(tool_call(*(dig(item, name) for name in ("call_id", "name", "arguments"))) for item in called)
    extras = {"logprobs": logprobs, "tool_calls": calls, **origin_of(body)}
    return Reply(refusal or text, finish or None, thought, usage, reasoning_tokens, **extras)


def read_stream(events: Sequence[Any]) -> Reply:
    for event in events:
        if dig(event, "type") in ("response.completed", "response.incomplete", "response.failed"):
            return read(dig(event, "response"))
        if dig(event, "type") == "error" or dig(event, "error"):
            raise Failure.of_body(event)
    raise Failure("The stream ended before the reply did.", kind="incomplete")


def has_token(event: Any) -> bool:
    return text_at(event, "type").endswith(".delta")
