"""Whether a reply holds an answer that can be graded, and what cut it short."""

from dataclasses import dataclass, field

from evalscope_niah.core.messages import ToolCall
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.rows import Logprobs, Row
from evalscope_niah.core.spending import Usage
from evalscope_niah.core.states import CutBy, State, cut_off
from evalscope_niah.grading.garbage import is_garbage
from evalscope_niah.grading.thinking import as_thinking, without_thinking
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.replies import Reply

NOT_YET_GRADED = "The run stopped before this reply was checked for truncation and graded."
_STATES = {"too_long": State.TOO_LONG, "filtered": State.FILTERED, "cut_off": State.CUT_OFF}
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

    state: State
    """`UNGRADED` where there is a reply to grade."""
    reason: str
    response: str | None = None
    """The reply without its thinking."""
    finish_reason: str | None = None
    cut_by: CutBy | None = None
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0
    ttft_seconds: float | None = None
    logprobs: Logprobs | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    failure: Failure | None = None

    def written_to(self, row: Row) -> Row:
        return row.unscored(self.state, self.reason).with_(
            response=self.response,
            tool_calls=list(self.tool_calls) or None,
            finish_reason=self.finish_reason,
            cut_by=self.cut_by,
            usage=self.usage,
            logprobs=self.logprobs,
            duration_seconds=round(self.seconds, 4),
            ttft_seconds=self.ttft_seconds and round(self.ttft_seconds, 4),
        )


def outcome_of_failure(failure: Failure, seconds: float) -> Outcome:
    state = _STATES.get(failure.kind, State.ERROR)
    cut_by: CutBy | None = "thinking" if state is State.CUT_OFF else None
    return Outcome(state, str(failure), cut_by=cut_by, seconds=seconds, failure=failure)


def shows_thinking(reply: Reply) -> bool:
    """An empty pair of tags is how some models say that they did not think."""
    answer, tagged = without_thinking(reply.text)
    return bool(
        reply.thought.strip()
        or reply.reasoning_tokens
        or (tagged and (not answer or len(reply.text) > len(answer) + 40))
    )


def outcome_of_reply(reply: Reply, max_tokens: int, server: ServerProfile, fills_window: bool = False) -> Outcome:
    """`fills_window`: `max_tokens` is less than the reply's budget, since the window held no more."""
    finish = "length" if reply.finish_reason == "window" else reply.finish_reason
    answer, tagged = without_thinking(reply.text)
    if server.opens_in_thinking and finish == "length" and not (tagged or reply.thought):
        answer, tagged = "", True
    answer = "\n".join([answer, *(f"{call.name}({call.arguments})" for call in reply.tool_calls)]).strip()
    thinking = reply.thought + (reply.text if tagged else "")
    cut_by = _cut_by(reply, max_tokens, server, len(reply.thought + reply.text) > 2 * len(answer) and bool(thinking))
    if fills_window and reply.finish_reason == "length":
        cut_by = "window"

    def outcome(response: str | None, state: State = State.UNGRADED, reason: str = NOT_YET_GRADED) -> Outcome:
        measured = (reply.usage, reply.seconds, reply.ttft_seconds, reply.logprobs)
        return Outcome(state, reason, response, finish, cut_by, *measured, reply.tool_calls)

    if finish == "content_filter":
        return outcome(answer, State.FILTERED, "A content filter blocked the reply.")
    if answer:
        return outcome(answer)
    # Without a finish reason, as from a local checkpoint's batch, unfinished thinking is the sign of a cut.
    if finish == "length" or (thinking and (finish is None or is_garbage(thinking))):
        end = (reply.thought + reply.text)[-_THINKING_KEPT:]
        return outcome(as_thinking(end)) if is_garbage(end) else outcome(end, *cut_off(cut_by))
    if thinking or reply.reasoning_tokens:
        return outcome(None, State.ERROR, _ONLY_REASONING)
    if not reply.text and (tokens := reply.usage.output_tokens or 0) > _MOST_TOKENS_OF_AN_EMPTY_REPLY:
        return outcome(None, State.ERROR, f"The server counted {tokens:,} output tokens, but sent no text.")
    return outcome(answer)


def _cut_by(reply: Reply, max_tokens: int, server: ServerProfile, mostly_thinking: bool) -> CutBy | None:
    written = reply.usage.output_tokens or 0
    total = (reply.usage.input_tokens or 0) + written
    # Ollama writes on past its window, by dropping the start of the prompt.
    if reply.finish_reason == "window" or (server.kind == "Ollama" and total > (server.published_window or total)):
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
