"""A server's prefix cache: what a service needs to use it, and the hits of one that does not report them."""

import re
import threading
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from evalscope_niah.core.messages import Request
from evalscope_niah.core.profile import CacheRules, ServerProfile
from evalscope_niah.server.replies import Reply

TRIES_FOR_A_HIT = 3
"""DeepSeek, and vLLM on hybrid models, first serve a haystack's third question from the cache."""
JITTER_SECONDS = 0.03
"""Below this, a difference in time may be the client's own."""
_MARKERS = {"cache_control": {"type": "ephemeral"}, "prompt_cache_breakpoint": {"mode": "explicit"}}
_SERVICES = {
    # Anthropic's least length is 1,024 to 4,096 tokens, by the model.
    r"anthropic|claude": CacheRules(marker="cache_control", least_tokens=4096),
    r"dashscope": CacheRules(marker="cache_control", least_tokens=1024),
    r"\bgpt-(?:5\.(?:[6-9]|\d\d)|[6-9]\b)": CacheRules(marker="prompt_cache_breakpoint", least_tokens=1024),
    r"api\.openai\.com": CacheRules(least_tokens=1024),
    r"api\.deepseek\.com": CacheRules(misses=2),
}
"""Each service's rules, by a pattern for the protocol, the address and the model's name."""


def rules_of(server: ServerProfile, protocol: str, url: str, model: str) -> CacheRules:
    """Finds a service's rules. A server that runs the model needs no marker, and might add a line break at one."""
    found = (rules for name, rules in _SERVICES.items() if re.search(name, f"{protocol} {url} {model}".lower()))
    return CacheRules() if server.runs_the_model else next(found, CacheRules())


def with_marker(message: dict[str, Any], request: Request, marker: str, part_type: str) -> dict[str, Any]:
    """The request's last message, with its shared haystack as a part of its own that ends in the marker."""
    text, size = request.messages[-1].content, request.shared.characters if request.shared else 0
    if not (text[:size].strip() and text[size:].strip()):
        return message
    parts = [
        {"type": part_type, "text": text[:size], marker: _MARKERS[marker]},
        {"type": part_type, "text": text[size:]},
    ]
    return {**message, "content": parts}


class Timing(NamedTuple):
    seconds: float
    ttft_seconds: float | None


def came_from_a_cache(later: Timing, first: Timing, share: float = 0.6) -> bool:
    """Whether the later of two requests over one haystack was so quick that a cache must have served it."""
    if later.ttft_seconds is not None and first.ttft_seconds is not None:  # That tells it best.
        return later.ttft_seconds < share * first.ttft_seconds - JITTER_SECONDS
    return later.seconds < share * first.seconds - JITTER_SECONDS


@dataclass
class _Haystack:
    first: Timing
    questions: int = 0
    was_hit: bool = False


class HitWatch:
    """Infers cache hits from timings, since Ollama, and vLLM and SGLang by default, do not report them."""

    def __init__(self) -> None:
        self._haystacks: dict[Hashable, _Haystack] = {}
        self._quick_in_a_row = 0
        self._lock = threading.Lock()

    def _is_hit(self, haystack: _Haystack, timing: Timing, may_have_queued: bool) -> bool:
        haystack.questions += 1
        if haystack.questions == 1:
            return False
        # Questions that follow a hit go together, and may then be slow for their queue.
        if may_have_queued and (haystack.was_hit or haystack.questions > TRIES_FOR_A_HIT):
            return haystack.was_hit
        # A quick reply or two may be luck, unless it is far quicker.
        self._quick_in_a_row = self._quick_in_a_row + 1 if came_from_a_cache(timing, haystack.first) else 0
        haystack.was_hit = self._quick_in_a_row > 2 or came_from_a_cache(timing, haystack.first, share=0.25)
        return haystack.was_hit

    def with_hits(self, request: Request, reply: Reply, may_have_queued: bool) -> Reply:
        usage, timing = reply.usage, Timing(reply.seconds, reply.ttft_seconds)
        if request.shared is None or usage.cached_tokens is not None or not usage.input_tokens:
            return reply
        with self._lock:
            haystack = self._haystacks.setdefault(request.shared.key, _Haystack(timing))
            if not self._is_hit(haystack, timing, may_have_queued):
                return reply
        sizes = [len(message.content) for message in request.messages]
        hit = usage.input_tokens * (sum(sizes[:-1]) + request.shared.characters) // sum(sizes)
        return replace(reply, usage=usage.model_copy(update={"cached_tokens": hit, "cached_by_timing": hit}))
