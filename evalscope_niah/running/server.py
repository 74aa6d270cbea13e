"""A model behind the host's client: its replies, its failures, and which of those are worth another try."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from evalscope_niah.core.rows import Usage
from evalscope_niah.prompts.recipe import Messages

Cause = Literal["too_long", "filtered", "access", "unreachable", "passing", "rejected"]

_SIZE = r"(?:too (?:long|large|big|many)|exceed\w*|longer than|larger than|greater than|more than|over the|overflow)"
_WHAT = (
    r"(?:context|prompt|inputs?|messages?|sequence|tokens?|max_seq_len|max_model_len|request (?:entity|body)|payload)"
)
_TOO_LONG = re.compile(
    rf"{_WHAT}\b[^\n]{{0,80}}{_SIZE}|{_SIZE}[^\n]{{0,60}}(?:context|tokens|token limit|length|window|max_model_len)"
    r"|maximum (?:context|prompt|input|model|sequence) (?:length|size|window)|context[ _](?:length|window|size|limit)"
    r"|range of input length|tokens[^\n]{0,40}(?:must be <=?|at most|less than)|must have less than \d+ tokens"
    r"|max_tokens must be at least 1, got -\d"
    r"|reduce the length|(?:prompt|input|request|tokens?)_too_(?:long|large)|string_above_max_length"
    r"|(?:超过|超出|超限|超长|过长|太长)[^\n]{0,20}(?:长度|上下文|token|限制)|(?:长度|上下文|输入|prompt|token)[^\n]{0,20}"
    r"(?:超过|超出|超限|超长|过长|太长)",
    re.IGNORECASE,
)
_RATE_LIMIT = re.compile(
    r"rate[ _-]?limit|per (?:min|sec|hour|day)|\b[tr]p[md]\b|quota|too many requests|throttl|限流|频率|配额",
    re.IGNORECASE,
)
_NOT_THE_WINDOW = re.compile(r"deadline|time[d ]?\s?out|out of memory|balance|credit|expired", re.IGNORECASE)
_OUTPUT_LIMIT = re.compile(r"max_(?:completion_|new_|output_)?tokens", re.IGNORECASE)
_NAMES_THE_INPUT = re.compile(r"context[ _](?:length|size)|context window|prompt|input|messages|got -\d", re.IGNORECASE)
_FILTERED = re.compile(
    r"content[ _-]?(?:filter|policy|management|moderation)|data[ _]?inspection|inappropriate|invalid_prompt"
    r"|content exists risk|safety (?:system|filter|polic)|flagged|敏感|违规|不安全",
    re.IGNORECASE,
)
_NO_ACCESS = re.compile(
    r"model[^\n]{0,120}(?:not found|not exist|not available|not supported|not_found)|(?:unknown|invalid|no such) model"
    r"|pinned to|api[ _-]?key|insufficient[_ ](?:quota|balance)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Reply:
    text: str
    finish_reason: str | None = None
    """One of "stop", "length", "content_filter", "error", or None where the server cannot be trusted to say."""
    thought: bool = False
    """Whether thinking came in a field of its own."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    """Reported cache hits that `input_tokens` may or may not include."""
    seconds: float = 0.0
    raw: Any = None

    @property
    def usage(self) -> Usage:
        cached = {"cached_tokens": self.cached_tokens} if self.cached_tokens else {}
        return Usage(input_tokens=self.input_tokens, output_tokens=self.output_tokens, **cached)


class Failure(Exception):
    """The message is the server's own, with keys removed."""

    def __init__(
        self,
        message: str,
        http_status: int | None = None,
        code: str = "",
        retry_after: float | None = None,
        connected: bool = True,
    ) -> None:
        super().__init__(f"HTTP {http_status}: {message}" if http_status else message)
        self.http_status = http_status
        self.retry_after = retry_after
        self.cause: Cause = _cause(f"{code} {message}", http_status) if connected else "unreachable"


def _cause(text: str, http_status: int | None) -> Cause:
    if "insufficient_quota" in text:
        return "access"
    # "Request too large" with a 429 is about tokens per minute, not about the window.
    if _RATE_LIMIT.search(text) or (http_status == 429 and not re.search(r"context[ _]|maximum \w+ length", text)):
        return "passing"
    about_the_reply = _OUTPUT_LIMIT.search(text) and not _NAMES_THE_INPUT.search(text)
    if http_status == 413 or (_TOO_LONG.search(text) and not about_the_reply and not _NOT_THE_WINDOW.search(text)):
        return "too_long"
    if _FILTERED.search(text) or http_status == 451:
        return "filtered"
    if http_status in (401, 402, 403, 404, 405) or _NO_ACCESS.search(text):
        return "access"
    return "rejected" if http_status and 400 <= http_status < 500 and http_status not in (408, 409) else "passing"


@dataclass
class Server:
    name: str
    """How messages refer to it."""
    call: Callable[[Messages], Reply]
    """One attempt. Raises `Failure`."""
    attempts: int = 1
    interval: float = 0.0
    """The longest wait between two attempts, unless the server asks for more."""
    local: bool = False
    published_window: Callable[[], int | None] = lambda: None
    is_silent: Callable[[], bool] = lambda: False
    """Whether it has by now ignored requests of every kind for too long."""

    def __post_init__(self) -> None:
        self.has_answered = False
        self.given_up = threading.Event()

    def send(self, messages: Messages) -> Reply:
        attempt = 1
        while True:
            try:
                reply = self.call(messages)
            except Failure as failure:
                self.has_answered |= failure.cause in ("too_long", "filtered")
                pause = self._pause(failure, attempt)
                if pause is None or self.given_up.wait(pause):
                    raise
                attempt += 1
            else:
                self.has_answered = True
                return reply

    def _pause(self, failure: Failure, attempt: int) -> float | None:
        if attempt >= self.attempts or failure.cause not in ("passing", "unreachable"):
            return None
        if failure.http_status == 429:
            return min(120, self.interval if failure.retry_after is None else failure.retry_after)
        # A server that has never answered is more likely a wrong address than a busy one.
        if not self.has_answered:
            return None if failure.cause == "unreachable" else min(self.interval, 1)
        return min(self.interval, 3 ** (attempt - 1))
