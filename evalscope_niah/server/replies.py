"""A server's reply. It is complete only if it is known to be."""

import json
import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from evalscope_niah.core.messages import ToolCall
from evalscope_niah.core.rows import Logprobs
from evalscope_niah.core.spending import Usage
from evalscope_niah.grading.garbage import is_broken_off_garbage
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.json_paths import count_at, dig, text_at

_CALLED = ("tool_calls", "tool_use", "function_call")
_FINISH_REASONS = {
    "stop": "stop end_turn stop_sequence eos eos_token completed " + " ".join(_CALLED),
    # vLLM can end a loop early, and calls that "repetition".
    "length": "length max_tokens max_output_tokens repetition",
    "window": "model_length model_context_window_exceeded",
    "content_filter": "content_filter content_filtered sensitive safety refusal recitation prohibited_content "
    "blocklist spii guardrail_intervened",
    "error": "error abort aborted cancelled failed network_error insufficient_system_resource",
}
_MEANING = {word: meaning for meaning, words in _FINISH_REASONS.items() for word in words.split()}
# Far above any tokenizer's mean, with room for a server that ignores a small budget.
_CHARACTERS_PER_TOKEN, _SPARE_CHARACTERS = 32, 200_000
_A_PROBES_BUDGET = 16


@dataclass(frozen=True)
class Reply:
    text: str
    finish_reason: str | None = None
    """The server's word. After `completed`: "stop", "length", "window" or "content_filter"."""
    thought: str = ""
    """The thinking that came in a field of its own."""
    usage: Usage = field(default_factory=Usage)
    reasoning_tokens: int = 0
    seconds: float = 0.0
    ttft_seconds: float | None = None
    streamed: bool = False
    logprobs: Logprobs | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    id: str | None = None
    created: int | None = None
    """By the server's clock, in seconds since 1970."""
    sent_at: float = 0.0
    """When its request went, by ours."""
    model: str | None = None
    provider: str | None = None

    @property
    def counts_nothing(self) -> bool:
        """With no garbage in its text to explain that."""
        is_zero = self.usage.input_tokens == 0 and not self.usage.output_tokens
        return is_zero and not is_broken_off_garbage(self.thought + self.text)

    @property
    def is_empty(self) -> bool:
        return not (self.text or self.thought or self.tool_calls or self.reasoning_tokens)


def origin_of(*parts: Any) -> dict[str, Any]:
    """Who wrote a reply and when, from the last of its events that says so."""

    def last(read: Callable[[Any, str], Any], *names: str) -> Any:
        return next((value for part in reversed(parts) for name in names if (value := read(part, name))), None)

    named = {name: last(text_at, name) for name in ("id", "model", "provider")}
    return {**named, "created": last(count_at, "created", "created_at")}


def tool_call(id: Any, name: Any, arguments: Any) -> ToolCall:
    """Some servers send the arguments as an object."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    return ToolCall(str(id or ""), str(name or ""), text)


def logprobs_of(entries: Iterable[Any]) -> Logprobs | None:
    """Up to the first token that has no finite value."""
    known = list(
        takewhile(
            lambda entry: isinstance(value := dig(entry, "logprob"), int | float) and math.isfinite(value), entries
        )
    )
    values = [round(entry["logprob"], 6) for entry in known]
    # mlx-lm gives only a token's id. With no way to tell where two replies part, the values would only mislead.
    tokens = [text_at(each, "token") if "token" in each else f"token_id:{count_at(each, 'id')}" for each in known]
    if not known or "token_id:None" in tokens:
        return None
    return Logprobs(tokens=[token.encode("utf-8", "replace").decode() for token in tokens], values=values)


def meaning_of(finish_reason: str | None) -> str | None:
    """Gemini puts its cause after a colon."""
    return _MEANING.get((finish_reason or "").partition(":")[0].strip().lower())


def completed(reply: Reply, max_tokens: int | None, also_complete: Collection[str] = ()) -> Reply:
    """With its finish reason in our words. Raises `Failure` for a reply that may have been broken off."""
    word = reply.finish_reason or "none"
    meaning = meaning_of(word) or ("stop" if word.lower() in also_complete else None)
    if meaning in (None, "error") and is_broken_off_garbage(reply.thought + reply.text):
        return replace(reply, finish_reason="stop")
    if meaning is None:
        raise incomplete_reply(
            f"The reply's finish reason is {word}, so it may not be complete. "
            f"If this server ends its whole replies so, add {word} to accept_finish_reasons.",
            reply.usage,
        )
    if meaning == "error":
        raise incomplete_reply(f"The server broke off its reply, with the finish reason {word}.", reply.usage)
    written = reply.usage.output_tokens or 0
    # Some services do not count the reasoning against the budget.
    if meaning == "stop" and max_tokens in (written, written - reply.reasoning_tokens):
        return replace(reply, finish_reason="length")
    if word in _CALLED and not (reply.tool_calls or reply.text.strip()):
        raise incomplete_reply(
            "The reply ended with a tool call, but holds none. Check the server's tool-call parser.", reply.usage
        )
    if meaning == "stop" and reply.is_empty and not written:
        raise incomplete_reply(
            "The reply is empty, with no output tokens, so the model may never have seen the prompt.", reply.usage
        )
    if meaning == "length" and reply.is_empty and written <= 1 and (max_tokens or 0) > _A_PROBES_BUDGET:
        failure = Failure("The reply ended for its length before it began, as at a full window.", kind="too_long")
        failure.usage = reply.usage
        raise failure
    return replace(reply, finish_reason=meaning)


def require_within_budget(reply: Reply, max_tokens: int | None) -> None:
    """Raises `Failure` for a text that the model cannot have written within `max_tokens`."""
    size = len(reply.text) + sum(len(call.arguments) for call in reply.tool_calls)
    if max_tokens and size > (most := _SPARE_CHARACTERS + _CHARACTERS_PER_TOKEN * max_tokens):
        raise incomplete_reply(
            f"The reply has {size:,} characters, and the limit for max_tokens {max_tokens:,} is {most:,}. "
            "The server seems to ignore max_tokens.",
            reply.usage,
        )


def incomplete_reply(message: str, usage: Usage) -> Failure:
    failure = Failure(message, kind="incomplete")
    failure.usage = usage
    return failure
