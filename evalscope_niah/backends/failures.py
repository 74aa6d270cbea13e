"""A request that brought no reply, and the kind of its cause. Servers name few of these by a code."""

import re
from typing import Literal

Kind = Literal["too_long", "filtered", "access", "unreachable", "transient", "rejected"]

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
        self.kind: Kind = _kind(f"{code} {message}", http_status) if connected else "unreachable"


def _kind(text: str, http_status: int | None) -> Kind:
    if "insufficient_quota" in text:
        return "access"
    # "Request too large" with a 429 is about tokens per minute, not about the window.
    if _RATE_LIMIT.search(text) or (http_status == 429 and not re.search(r"context[ _]|maximum \w+ length", text)):
        return "transient"
    about_the_reply = _OUTPUT_LIMIT.search(text) and not _NAMES_THE_INPUT.search(text)
    if http_status == 413 or (_TOO_LONG.search(text) and not about_the_reply and not _NOT_THE_WINDOW.search(text)):
        return "too_long"
    if _FILTERED.search(text) or http_status == 451:
        return "filtered"
    if http_status in (401, 402, 403, 404, 405) or _NO_ACCESS.search(text):
        return "access"
    return "rejected" if http_status and 400 <= http_status < 500 and http_status not in (408, 409) else "transient"
