"""A request that brought no reply, and the kind of its cause. Servers name few of these by a code."""

import html
import json
import re
from typing import Any, Literal

from evalscope_niah.core.spending import Usage
from evalscope_niah.server.json_paths import count_at, dig, text_at

FailureCause = Literal[
    "too_long",
    "over_rate_limit",  # Larger than a whole minute's allowance, so waiting does not help.
    "cut_off",
    "filtered",
    "access",
    "unreachable",
    "timeout",
    "overloaded",
    "incomplete",  # A reply came, but is not known to be complete.
    "transient",
    "rejected",
    "replay",  # A gateway gave a stored response.
    "other_model",
]

_SIZE = r"(?:too (?:long|large|big|many)|exceed\w*|longer than|larger than|greater than|more than|over the|overflow)"
_WHAT = (
    r"(?:context|prompt|inputs?|messages?|sequence|tokens?|max_seq_len|max_model_len|request (?:entity|body)|payload)"
)
_TOO_LONG = re.compile(
    rf"{_WHAT}\b[^\n]{{0,80}}{_SIZE}|{_SIZE}[^\n]{{0,60}}(?:context|tokens|token limit|length|window|max_model_len)"
    r"|maximum (?:context|prompt|input|model|sequence) (?:length|size|window)|context[ _](?:length|window|size|limit)"
    r"|range of input length|tokens[^\n]{0,40}(?:must be <=?|at most|less than)|must have less than \d+ tokens"
    r"|max_tokens must be at least 1, got -\d|cannot truncate prompt"
    r"|reduce the length|(?:prompt|input|request|tokens?)_too_(?:long|large)|string_above_max_length"
    r"|(?:超过|超出|超限|超长|过长|太长)[^\n]{0,20}(?:长度|上下文|token|限制)|(?:长度|上下文|输入|prompt|token)[^\n]{0,20}"
    r"(?:超过|超出|超限|超长|过长|太长)",
    re.IGNORECASE,
)
_RATE_LIMIT = re.compile(
    r"rate[ _-]?limit|per (?:min|sec|hour|day)|\b[tr]p[md]\b|quota|too many requests|throttl|限流|频率|配额",
    re.IGNORECASE,
)
_OVERLOADED = re.compile(
    r"overload|queue|pending|concurren|out of memory|\bOOM\b|kv[ _]cache|no (?:free |available )?slot|busy|capacity",
    re.IGNORECASE,
)
_NOT_THE_WINDOW = re.compile(r"deadline|time[d ]?\s?out|balance|credit|expired|Input should be", re.IGNORECASE)
_WINDOW_CODES = ("context_length_exceeded", "exceed_context_size_error")
_STATED_WINDOW = re.compile(
    r"(?:(?:context|model|maximum allowed)[ _](?:length|size|window|limit)(?: is(?: only)?| of|:)?"
    r"|n_ctx:?|must be <=|\[1,) ?\(?(\d{3,9})\b|> (\d{3,9})(?: maximum|,)",
    re.IGNORECASE,
)
_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?(ms|s(?:ec\w*)?|m(?:in\w*)?)(?![a-z])")
_WAIT = re.compile(rf'(?:retryDelay": "|(?:[Rr]etry|[Tt]ry again) (?:in|after) )((?:{_SPAN.pattern})+)')
_SECONDS = {"ms": 0.001, "s": 1, "se": 1, "m": 60, "mi": 60}  # By a unit's first two letters.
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


class Failure(Exception):
    def __init__(
        self,
        message: str,
        http_status: int | None = None,
        code: str = "",
        kind: FailureCause | None = None,
        usage: Usage | None = None,
    ) -> None:
        """Without a `kind`, it is read from the other arguments. `usage` is what was billed in spite of the failure."""
        super().__init__()
        self.message, self.http_status, self.usage = message, http_status, usage or Usage()
        self.kind: FailureCause = kind or _kind(f"{code} {message}", http_status)
        self.is_client_error = 400 <= (http_status or 0) < 500 or any(name in code for name in _WINDOW_CODES)
        """Whether the server blames the request, and not itself."""
        stated = _STATED_WINDOW.search(message)
        self.window = int(stated[1] or stated[2]) if stated and self.kind == "too_long" else None
        self.retry_after: float | None = None

    def __str__(self) -> str:
        return f"HTTP {self.http_status}: {self.message}" if self.http_status else self.message

    @classmethod
    def of_body(cls, body: Any, http_status: int | None = None, usage: Usage | None = None) -> "Failure":
        """Reads an error as servers write it, which gateways also do inside a 200."""
        body = dig(body, 0) or body  # Gemini wraps its error in a list.
        error = dig(body, "error") or body
        words = dig(error, "message") or dig(error, "detail") or error or "The server gave no cause."
        message = title_of(words) if isinstance(words, str) else json.dumps(words, ensure_ascii=False)
        # Gateways wrap the provider's own words.
        message = f"{message} {text_at(error, 'metadata', 'raw')}"
        inner_status = count_at(error, "code") or 0
        status = http_status or (inner_status if 400 <= inner_status < 600 else None)
        failure = cls(message, status, f"{dig(error, 'code') or ''} {dig(error, 'type') or ''}", usage=usage)
        failure.window = count_at(error, "n_ctx") or failure.window
        if wait := _WAIT.search(json.dumps(body, default=str)):
            spans = _SPAN.findall(wait[1])
            failure.retry_after = sum(float(size) * _SECONDS[unit[:2]] for size, unit in spans)
        return failure


def title_of(text: str) -> str:
    """The title of a proxy's error page. Any other text stays as it is."""
    title = re.search(r"<(title|h1)[^>]*>([^<]+)", text, re.IGNORECASE) if text.lstrip().startswith("<") else None
    return html.unescape(title[2]).strip() if title else text


def _kind(text: str, http_status: int | None) -> FailureCause:
    # DashScope gives its limit per minute the code of OpenAI's billing error.
    if "insufficient_quota" in text and "allocated quota" not in text.lower():
        return "access"
    if "output limit was reached" in text:
        return "cut_off"
    if "request too large" in text.lower() and (http_status == 429 or _RATE_LIMIT.search(text)):
        return "over_rate_limit"
    if any(code in text for code in _WINDOW_CODES):
        return "too_long"
    is_refusal = 400 <= (http_status or 0) < 500 and http_status not in (408, 409, 429)
    if _OVERLOADED.search(text) and not is_refusal:
        return "overloaded"
    if _RATE_LIMIT.search(text) or (http_status == 429 and not re.search(r"context[ _]|maximum \w+ length", text)):
        return "transient"
    about_the_reply = _OUTPUT_LIMIT.search(text) and not _NAMES_THE_INPUT.search(text)
    if http_status == 413 or (_TOO_LONG.search(text) and not about_the_reply and not _NOT_THE_WINDOW.search(text)):
        return "too_long"
    if _FILTERED.search(text) or http_status == 451:
        return "filtered"
    if http_status in (401, 402, 403, 404, 405) or _NO_ACCESS.search(text):
        return "access"
    if http_status in (503, 529):
        return "overloaded"
    return "rejected" if is_refusal else "transient"
