"""OpenAI's Chat Completions, as most servers speak it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from evalscope_niah.core.messages import ToolCall
from evalscope_niah.core.spending import Usage
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.json_paths import count_at, dig, list_at, text_at
from evalscope_niah.server.replies import Reply, logprobs_of, meaning_of, origin_of, tool_call

ASK_FOR_LOGPROBS = {"logprobs": True}
ASK_FOR_A_STREAM = {"stream": True, "stream_options": {"include_usage": True}}
MESSAGES, TEXT_PART = "messages", "text"


def read(body: Any) -> Reply:
    return read_stream([body])


def read_stream(events: Sequence[Any]) -> Reply:
    """A whole reply is read as a stream of one event."""
    counts = next((event["usage"] for event in reversed(events) if dig(event, "usage")), None)
    usage, reasoning_tokens = _usage(counts, dig(events, -1, "timings"))
    choices = [choice for event in events for choice in list_at(event, "choices") if not dig(choice, "index")]
    for part in (*events, *choices):
        if dig(part, "error") or dig(part, "object") == "error":
            raise Failure.of_body(part, usage=usage)
    if not choices:
        raise Failure(f"The server's reply holds no choices: {dig(events, -1)}", kind="incomplete", usage=usage)
    finish = next(
        (text_at(choice, "finish_reason") for choice in reversed(choices) if dig(choice, "finish_reason")), None
    )
    for choice in choices:
        # A gateway says "stop" for what it cannot translate.
        for fields in (choice, dig(choice, "provider_specific_fields")):
            if meaning_of(native := text_at(fields, "native_finish_reason")) not in (None, "stop"):
                finish = native
    pieces = [_piece(choice) for choice in choices]
    text, thought, refusal = ("".join(column) for column in zip(*pieces, strict=True))
    prefill = dig(events, -1, "timings", "prompt_ms")
    seconds = prefill / 1000 if isinstance(prefill, int | float) else None
    logprobs = logprobs_of(entry for choice in choices for entry in list_at(choice, "logprobs", "content"))
    finish = "refusal" if refusal else finish
    extras: dict[str, Any] = {"ttft_seconds": seconds, "logprobs": logprobs, "tool_calls": _tool_calls(choices)}
    return Reply(refusal or text, finish, thought, usage, reasoning_tokens, **extras, **origin_of(*events))


def has_token(event: Any) -> bool:
    return any(_piece(dig(event, "choices", 0))) or bool(dig(event, "choices", 0, "delta", "tool_calls"))


def _tool_calls(choices: Sequence[Any]) -> tuple[ToolCall, ...]:
    """Joins a stream's pieces of calls. One goes on with the call at its index, unless it starts another."""
    calls: list[ToolCall] = []
    latest: dict[Any, int] = {}
    for choice in choices:
        for piece in list_at(dig(choice, "message") or dig(choice, "delta"), "tool_calls"):
            index, function = dig(piece, "index"), dig(piece, "function")
            name, arguments = dig(function, "name"), dig(function, "arguments")
            part = tool_call(dig(piece, "id"), name, "" if arguments is None else arguments)
            known = calls[latest[index]] if index in latest and dig(choice, "delta") else None
            if known and (not name or (part.id == known.id if part.id else not known.arguments.rstrip().endswith("}"))):
                calls[latest[index]] = replace(known, arguments=known.arguments + part.arguments)
            else:
                latest[index] = len(calls)
                calls.append(part)
    return tuple(calls)


def _piece(choice: Any) -> tuple[str, str, str]:
    """A choice's text, thinking and refusal. Mistral's content is a list of parts."""
    message = dig(choice, "message") or dig(choice, "delta")
    parts = list_at(message, "content")
    text = text_at(message, "content") + "".join(text_at(part, "text") for part in parts)
    thought = text_at(message, "reasoning_content") or text_at(message, "reasoning")
    for part in parts:
        thought += text_at(part, "thinking") + "".join(text_at(inner, "text") for inner in list_at(part, "thinking"))
    return text, thought, text_at(message, "refusal")


def _usage(counts: Any, timings: Any) -> tuple[Usage, int]:
    prompt, written, total = (count_at(counts, f"{name}_tokens") for name in ("prompt", "completion", "total"))
    read, stored = (count_at(counts, f"cache_{kind}_input_tokens") for kind in ("read", "creation"))
    hits = (count_at(counts, "prompt_tokens_details", "cached_tokens"), count_at(counts, "prompt_cache_hit_tokens"))
    cached = next((count for count in (*hits, read, count_at(timings, "cache_n")) if count is not None), None)
    reasoning = count_at(counts, "completion_tokens_details", "reasoning_tokens") or 0
    if prompt is not None:
        # A gateway to Anthropic may leave the cache out of the prompt's count, as Anthropic does.
        apart, unexplained = (cached or 0) + (stored or 0), (total or 0) - prompt - (written or 0)
        if apart > prompt or apart == unexplained != reasoning:
            prompt, unexplained = prompt + apart, unexplained - apart
        # xAI and Gemini leave the reasoning out of the completion's count, and bill it.
        if prompt and unexplained > 0:
            written, reasoning = (written or 0) + unexplained, max(reasoning, unexplained)
    details = dig(counts, "prompt_tokens_details")
    stored = stored or count_at(details, "cache_write_tokens") or count_at(details, "cache_creation_input_tokens")
    return Usage(input_tokens=prompt, output_tokens=written, cached_tokens=cached, cache_write_tokens=stored), reasoning
