"""Anthropic's Messages API."""

from collections.abc import Sequence
from typing import Any

from evalscope_niah.core.messages import ToolCall
from evalscope_niah.core.spending import Usage
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.json_paths import count_at, dig, list_at, text_at
from evalscope_niah.server.replies import Reply, origin_of, tool_call

ASK_FOR_LOGPROBS: dict[str, Any] = {}
ASK_FOR_A_STREAM = {"stream": True}
MESSAGES, TEXT_PART = "messages", "text"


def read(body: Any) -> Reply:
    if dig(body, "error"):
        raise Failure.of_body(body)
    blocks, counts = list_at(body, "content"), dig(body, "usage")
    fresh, cached = count_at(counts, "input_tokens"), count_at(counts, "cache_read_input_tokens")
    stored, written = count_at(counts, "cache_creation_input_tokens"), count_at(counts, "output_tokens")
    prompt = None if fresh is None else fresh + (cached or 0) + (stored or 0)
    usage = Usage(input_tokens=prompt, output_tokens=written, cached_tokens=cached, cache_write_tokens=stored)
    text, thought = ("".join(text_at(block, name) for block in blocks) for name in ("text", "thinking"))
    if not thought and any(dig(block, "type") in ("thinking", "redacted_thinking") for block in blocks):
        thought = "(hidden)"
    finish = text_at(body, "stop_reason") or None
    return Reply(text, finish, thought, usage, tool_calls=_tool_calls(blocks), **origin_of(body))


def _tool_calls(blocks: Sequence[Any]) -> tuple[ToolCall, ...]:
    """In a stream, a call's arguments follow its block in pieces."""
    uses: list[tuple[Any, list[str]]] = []
    for block in blocks:
        if dig(block, "type") == "tool_use":
            uses.append((block, []))
        elif uses:
            uses[-1][1].append(text_at(block, "partial_json"))
    return tuple(
        tool_call(dig(use, "id"), dig(use, "name"), "".join(parts) or dig(use, "input")) for use, parts in uses
    )


def read_stream(events: Sequence[Any]) -> Reply:
    body: dict[str, Any] = {"content": [], "usage": {}, **origin_of(*(dig(event, "message") for event in events))}
    for event in events:
        body["content"].append(dig(event, "content_block") or dig(event, "delta"))
        counts = dig(event, "message", "usage") or dig(event, "usage") or {}
        body["usage"] |= {name: count for name, count in counts.items() if count is not None}
        body["stop_reason"] = dig(event, "delta", "stop_reason") or body.get("stop_reason")
        body["error"] = dig(event, "error") or body.get("error")
    reply = read(body)
    if not any(dig(event, "type") == "message_stop" for event in events):
        raise Failure("The stream ended before the reply did.", kind="incomplete", usage=reply.usage)
    return reply


def has_token(event: Any) -> bool:
    return bool(dig(event, "type") == "content_block_delta")
