"""Writes what came of a request to its row: whether there is an answer to grade, and what cut it short."""

from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.rows import Row
from evalscope_niah.core.states import CutBy, State, cut_off
from evalscope_niah.grading.garbage import is_garbage
from evalscope_niah.grading.thinking import as_thinking, without_thinking
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.replies import Reply

NOT_YET_GRADED = "The run stopped before this reply was checked for truncation and graded."
_STATES = {"too_long": State.TOO_LONG, "filtered": State.FILTERED, "cut_off": State.CUT_OFF}
_STATES |= {"rejected": State.BAD_SETUP, "replay": State.BAD_SETUP}
_THINKING_KEPT = 2000
# Servers differ on whether a stop token or a channel's header counts.
_UNCOUNTED_TOKENS = 4
_MOST_TOKENS_OF_AN_EMPTY_REPLY = 32
_ONLY_REASONING = (
    "The reply ended normally, but all of it came as reasoning. Check the server's reasoning parser and stop "
    "sequences; a larger output budget will not help."
)


def with_failure(row: Row, failure: Failure, seconds: float) -> Row:
    state = _STATES.get(failure.kind, State.ERROR)
    cut_by = "thinking" if state is State.CUT_OFF else None
    return row.unscored(state, str(failure)).with_(cut_by=cut_by, duration_seconds=round(seconds, 4))


def shows_thinking(reply: Reply) -> bool:
    """An empty pair of tags is how some models say that they did not think."""
    answer, tagged = without_thinking(reply.text)
    return bool(
        reply.thought.strip()
        or reply.reasoning_tokens
        or (tagged and (not answer or len(reply.text) > len(answer) + 40))
    )


def with_reply(row: Row, reply: Reply, server: ServerProfile, fills_window: bool = False) -> Row:
    """The row is `UNGRADED` if there is an answer to grade. Its response has no thinking.

    `fills_window`: the row's `max_tokens` is less than the reply's budget, since the window held no more.
    """
    finish = "length" if reply.finish_reason == "window" else reply.finish_reason
    answer, tagged = without_thinking(reply.text)
    if server.opens_in_thinking and finish == "length" and not (tagged or reply.thought):
        answer, tagged = "", True
    answer = "\n".join([answer, *(f"{call.name}({call.arguments})" for call in reply.tool_calls)]).strip()
    thinking = reply.thought + (reply.text if tagged else "")
    mostly_thinking = bool(thinking) and len(reply.thought + reply.text) > 2 * len(answer)
    cut_by = _cut_by(reply, row.max_tokens or 0, server, mostly_thinking)
    if fills_window and reply.finish_reason == "length":
        cut_by = "window"

    def outcome(response: str | None, state: State = State.UNGRADED, reason: str = NOT_YET_GRADED) -> Row:
        return row.unscored(state, reason).with_(
            response=response,
            tool_calls=list(reply.tool_calls) or None,
            finish_reason=finish,
            answered_by=reply.model,
            provider=reply.provider,
            cut_by=cut_by,
            usage=reply.usage,
            logprobs=reply.logprobs,
            duration_seconds=round(reply.seconds, 4),
            ttft_seconds=reply.ttft_seconds and round(reply.ttft_seconds, 4),
        )

    if finish == "content_filter":
        return outcome(answer, State.FILTERED, "A content filter blocked the reply.")
    if answer:
        return outcome(answer)
    # Without a finish reason, as from a local checkpoint's batch, unfinished thinking is the sign of a cut.
    if finish == "length" or (thinking and (finish is None or is_garbage(thinking))):
        end = (reply.thought + reply.text)[-_THINKING_KEPT:]
        return outcome(as_thinking(end)) if is_garbage(end) else outcome(end, *cut_off(cut_by))
    if thinking or reply.reasoning_tokens:
        return outcome(None, State.BAD_SETUP, _ONLY_REASONING)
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
    return "thinking" if mostly_thinking or 2 * reply.reasoning_tokens > written else None
