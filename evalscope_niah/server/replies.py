"""A server's reply, and the parts of reading one that all protocols share."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from evalscope_niah.core.messages import ToolCall
from evalscope_niah.core.rows import Logprobs
from evalscope_niah.core.spending import Usage
from evalscope_niah.grading.garbage import is_broken_off_garbage
from evalscope_niah.server.json_paths import count_at, dig, text_at

TOOL_CALL_REASONS = ("tool_calls", "tool_use", "function_call")
_FINISH_REASONS = {
    "stop": "stop end_turn stop_sequence eos eos_token completed " + " ".join(TOOL_CALL_REASONS),
    # vLLM can end a loop early, and calls that "repetition".
    "length": "length max_tokens max_output_tokens repetition",
    "window": "model_length model_context_window_exceeded",
    "content_filter": "content_filter content_filtered sensitive safety refusal recitation prohibited_content "
    "blocklist spii guardrail_intervened",
    "error": "error abort aborted cancelled failed network_error insufficient_system_resource",
}
_MEANING = {word: meaning for meaning, words in _FINISH_REASONS.items() for word in words.split()}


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
    """When its request went out, by our clock."""
    model: str | None = None
    provider: str | None = None

    @property
    def counts_nothing(self) -> bool:
        """Whether its usage is 0, with no garbage in its text to explain that."""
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
    """Reads a call. Some servers send its arguments as an object."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    return ToolCall(str(id or ""), str(name or ""), text)


def logprobs_of(entries: Iterable[Any]) -> Logprobs | None:
    """Reads a reply's logprobs, up to the first token that has no finite value."""
    tokens, values = [], []
    for entry in entries:
        value = dig(entry, "logprob")
        if not (isinstance(value, int | float) and math.isfinite(value)):
            break
        token = text_at(entry, "token") if "token" in entry else f"token_id:{count_at(entry, 'id')}"  # As mlx-lm gives.
        tokens.append(token.encode("utf-8", "replace").decode())
        values.append(round(value, 6))
    # With no way to tell where two replies part, the values would only mislead.
    return Logprobs(tokens=tokens, values=values) if tokens and "token_id:None" not in tokens else None


def meaning_of(finish_reason: str | None) -> str | None:
    """Our word for a server's finish reason, or None. Gemini adds its cause after a colon."""
    return _MEANING.get((finish_reason or "").partition(":")[0].strip().lower())
