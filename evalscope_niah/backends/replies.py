"""A server's reply, and whether it holds an answer that can be graded."""

from dataclasses import dataclass, field
from typing import Any

from evalscope_niah.backends.failures import Failure
from evalscope_niah.core.rows import Status, Usage
from evalscope_niah.grading.thinking import without_thinking

_THINKING_KEPT = 2000


@dataclass(frozen=True)
class Reply:
    text: str
    finish_reason: str | None = None
    """One of "stop", "length", "content_filter", "error", or None where the server cannot be trusted to say."""
    thought: str = ""
    """The thinking that came in a field of its own."""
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


@dataclass(frozen=True)
class Outcome:
    """What came of a request."""

    response: str | None = None
    """The reply without its thinking."""
    status: Status | None = None
    """Set where there is nothing to grade."""
    reason: str | None = None
    finish_reason: str | None = None
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0
    failure: Failure | None = None


def outcome_of_failure(failure: Failure, seconds: float) -> Outcome:
    status = failure.kind if failure.kind in ("too_long", "filtered") else "error"
    return Outcome(status=status, reason=str(failure), seconds=seconds, failure=failure)


def outcome_of_reply(reply: Reply, local: bool = False) -> Outcome:
    """`local`: from a checkpoint in this process, whose empty reply is the model's own."""

    def outcome(response: str | None, status: Status | None = None, reason: str | None = None) -> Outcome:
        return Outcome(response, status, reason, reply.finish_reason, reply.usage, reply.seconds)

    answer, tagged = without_thinking(reply.text)
    if reply.finish_reason == "content_filter":
        return outcome(answer, "filtered", "A content filter blocked the reply.")
    if reply.finish_reason == "error" or not (reply.text or reply.thought or reply.finish_reason or local):
        return outcome(None, "error", "The server broke off its reply.")
    if not answer and (tagged or reply.thought or reply.finish_reason == "length"):
        reason = "The output budget ran out before an answer. Raise max_tokens."
        return outcome((reply.thought + reply.text)[-_THINKING_KEPT:], "cut_off", reason)
    return outcome(answer)
