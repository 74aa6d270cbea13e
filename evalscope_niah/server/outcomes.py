"""Whether a reply holds an answer that can be graded, and what cut it short."""

from dataclasses import dataclass, field

from evalscope_niah.core.messages import ToolCall
from evalscope_niah.core.rows import CUT_REASONS, CutBy, Logprobs, Server, Status, Usage
from evalscope_niah.grading.garbage import is_garbage
from evalscope_niah.grading.thinking import without_thinking
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.replies import Reply

_THINKING_KEPT = 2000
# Servers differ on whether a stop token or a channel's header counts.
_UNCOUNTED_TOKENS = 4
_MOST_TOKENS_OF_AN_EMPTY_REPLY = 32
_ONLY_REASONING = (
    "The reply ended normally, but all of it came as reasoning. Check the server's reasoning parser and stop "
    "sequences; a larger output budget will not help."
)


@dataclass(frozen=True)
class Outcome:
    """What came of a request."""

    response: str | None = None
    """The reply without its thinking."""
    status: Status | None = None
    """Set where there is nothing to grade."""
    reason: str | None = None
    finish_reason: str | None = None
    cut_by: CutBy | None = None
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0
    ttft_seconds: float | None = None
    logprobs: Logprobs | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    failure: Failure | None = None


def outcome_of_failure(failure: Failure, seconds: float) -> Outcome:
    status = failure.kind if failure.kind in ("too_long", "filtered", "cut_off") else "error"
    cut_by: CutBy | None = "thinking" if status == "cut_off" else None
    return Outcome(status=status, reason=str(failure), cut_by=cut_by, seconds=seconds, failure=failure)


def shows_thinking(reply: Reply) -> bool:
    """An empty pair of tags is how some models say that they did not think."""
    answer, tagged = without_thinking(reply.text)
    return bool(
        reply.thought.strip()
        or reply.reasoning_tokens
        or (tagged and (not answer or len(reply.text) > len(answer) + 40))
    )


def outcome_of_reply(reply: Reply, max_tokens: int, server: Server, opens_in_thinking: bool = False) -> Outcome:
    """`max_tokens` is the answer's whole budget. `opens_in_thinking`: the chat template ends in an opening tag."""
    finish = "length" if reply.finish_reason == "window" else reply.finish_reason
    answer, tagged = without_thinking(reply.text)
    if opens_in_thinking and finish == "length" and not (tagged or reply.thought):
        answer, tagged = "", True
    answer = "\n".join([answer, *(f"{call.name}({call.arguments})" for call in reply.tool_calls)]).strip()
    thinking = reply.thought + (reply.text if tagged else "")
    cut_by = _cut_by(reply, max_tokens, server, len(reply.thought + reply.text) > 2 * len(answer) and bool(thinking))

    def outcome(response: str | None, status: Status | None = None, reason: str | None = None) -> Outcome:
        measured = (reply.usage, reply.seconds, reply.ttft_seconds, reply.logprobs)
        return Outcome(response, status, reason, finish, cut_by, *measured, reply.tool_calls)

    if finish == "content_filter":
        return outcome(answer, "filtered", "A content filter blocked the reply.")
    if answer:
        return outcome(answer)
    # Without a finish reason, as from a local checkpoint's batch, unfinished thinking is the sign of a cut.
    if finish == "length" or (thinking and (finish is None or is_garbage(thinking))):
        return outcome((reply.thought + reply.text)[-_THINKING_KEPT:], "cut_off", CUT_REASONS[cut_by])
    if thinking or reply.reasoning_tokens:
        return outcome(None, "error", _ONLY_REASONING)
    if not reply.text and (tokens := reply.usage.output_tokens or 0) > _MOST_TOKENS_OF_AN_EMPTY_REPLY:
        return outcome(None, "error", f"The server counted {tokens:,} output tokens, but sent no text.")
    return outcome(answer)


def _cut_by(reply: Reply, max_tokens: int, server: Server, mostly_thinking: bool) -> CutBy | None:
    written = reply.usage.output_tokens or 0
    total = (reply.usage.input_tokens or 0) + written
    # Ollama writes on past its window, by dropping the start of the prompt.
    if reply.finish_reason == "window" or (server.kind == "Ollama" and total > (server.window or total)):
        return "window"
    if reply.finish_reason != "length":
        return None
    # Where the server does not count, a token is at least a byte.
    at_most = len((reply.thought + reply.text).encode()) if reply.usage.output_tokens is None else written
    if 0 < at_most < max_tokens - _UNCOUNTED_TOKENS:
        return "window"
    return (
        "thinking"
        if mostly_thinking or not (reply.text or reply.tool_calls) or 2 * reply.reasoning_tokens > written
        else None
    )
