"""Judges what came of a request, in this order.

`completed`, `require_within_budget` and `require_the_models_own` make a failure of a reply that cannot be trusted, so
that the request is tried again. `with_reply` or `with_failure` then writes the last outcome to the cell's row.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from evalscope_niah.core.profile import ServerProfile, is_same_model
from evalscope_niah.core.rows import Row
from evalscope_niah.core.states import CutBy, State, cut_off
from evalscope_niah.grading.garbage import is_broken_off_garbage, is_garbage
from evalscope_niah.grading.thinking import as_thinking, without_thinking
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.probes import PROBE_MAX_TOKENS
from evalscope_niah.server.replies import TOOL_CALL_REASONS, Reply, meaning_of
from evalscope_niah.text.printable import printable

NOT_YET_GRADED = "The run stopped before this reply was checked for truncation and graded."
_STATES = {"too_long": State.TOO_LONG, "filtered": State.FILTERED, "cut_off": State.CUT_OFF}
_STATES |= {"rejected": State.BAD_SETUP, "replay": State.BAD_SETUP}
_THINKING_KEPT, _GATEWAY_WORDS_KEPT = 2000, 500
# Far above any tokenizer's mean, with room for a server that ignores a small budget.
_CHARACTERS_PER_TOKEN, _SPARE_CHARACTERS = 32, 200_000
# Servers differ on whether a stop token or a channel's header counts.
_UNCOUNTED_TOKENS = 4
_MOST_TOKENS_OF_AN_EMPTY_REPLY = 32
_ONLY_REASONING = (
    "The reply ended normally, but all of it came as reasoning. Check the server's reasoning parser and stop "
    "sequences; a larger output budget will not help."
)


def completed(reply: Reply, max_tokens: int | None, also_complete: Collection[str] = ()) -> Reply:
    """Puts the finish reason in our words. Raises `Failure` for a reply that may have been broken off."""
    incomplete = partial(Failure, kind="incomplete", usage=reply.usage)
    word = reply.finish_reason or "none"
    meaning = meaning_of(word) or ("stop" if word.lower() in also_complete else None)
    if meaning in (None, "error") and is_broken_off_garbage(reply.thought + reply.text):
        return replace(reply, finish_reason="stop")
    if meaning is None:
        raise incomplete(
            f"The reply's finish reason is {word}, so it may not be complete. "
            f"If this server ends its whole replies so, add {word} to accept_finish_reasons."
        )
    if meaning == "error":
        raise incomplete(f"The server broke off its reply, with the finish reason {word}.")
    written = reply.usage.output_tokens or 0
    # Some services do not count the reasoning against the budget.
    if meaning == "stop" and max_tokens in (written, written - reply.reasoning_tokens):
        return replace(reply, finish_reason="length")
    if word in TOOL_CALL_REASONS and not (reply.tool_calls or reply.text.strip()):
        raise incomplete("The reply ended with a tool call, but holds none. Check the server's tool-call parser.")
    if meaning == "stop" and reply.is_empty and not written:
        raise incomplete("The reply is empty, with no output tokens, so the model may never have seen the prompt.")
    if meaning == "length" and reply.is_empty and written <= 1 and (max_tokens or 0) > PROBE_MAX_TOKENS:
        text = "The reply ended for its length before it began, as at a full window."
        raise Failure(text, kind="too_long", usage=reply.usage)
    return replace(reply, finish_reason=meaning)


def require_within_budget(reply: Reply, max_tokens: int | None) -> None:
    """Raises `Failure` for a reply that the model cannot have written within `max_tokens`."""
    size = len(reply.text) + sum(len(call.arguments) for call in reply.tool_calls)
    if max_tokens and size > (most := _SPARE_CHARACTERS + _CHARACTERS_PER_TOKEN * max_tokens):
        text = f"The reply has {size:,} characters, and the limit for max_tokens {max_tokens:,} is {most:,}."
        raise Failure(f"{text} The server seems to ignore max_tokens.", kind="incomplete", usage=reply.usage)


def require_the_models_own(reply: Reply, server: ServerProfile, may_be_empty: bool) -> None:
    """Raises `Failure` for a reply that a gateway made up, or that another model wrote. Else the profile learns it."""
    if reply.counts_nothing and server.reports_usage:
        failure = Failure(printable(reply.text)[:_GATEWAY_WORDS_KEPT], usage=reply.usage)  # Its words decide its kind.
        failure.message = f"The reply has a usage of 0, so it is a gateway's and not the model's: {failure.message}"
        raise failure
    if reply.is_empty and reply.finish_reason == "stop" and not may_be_empty:
        raise Failure("The reply is empty.", kind="incomplete", usage=reply.usage)
    if not is_same_model(server.answers_as, reply.model):
        text = f"Its replies were from {server.answers_as}, and are now from {reply.model}."
        raise Failure(text, kind="other_model", usage=reply.usage)
    server.reports_usage = server.reports_usage or bool(reply.usage.input_tokens)
    server.answers_as = server.answers_as or reply.model


def with_failure(row: Row, failure: Failure, seconds: float) -> Row:
    state = _STATES.get(failure.kind, State.ERROR)
    cut_by = "thinking" if state is State.CUT_OFF else None
    return row.unscored(state, str(failure)).with_(cut_by=cut_by, duration_seconds=round(seconds, 4))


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
    row = row.with_(
        response=answer,
        tool_calls=list(reply.tool_calls) or None,
        finish_reason=finish,
        answered_by=reply.model,
        provider=reply.provider,
        cut_by=cut_by,
        usage=reply.usage,
        logprobs=reply.logprobs,
        duration_seconds=round(reply.seconds, 4),
        ttft_seconds=reply.ttft_seconds and round(reply.ttft_seconds, 4),
    ).unscored(State.UNGRADED, NOT_YET_GRADED)

    if finish == "content_filter":
        return row.unscored(State.FILTERED, "A content filter blocked the reply.")
    if answer:
        return row
    # Without a finish reason, as from a local checkpoint's batch, unfinished thinking is the sign of a cut.
    if finish == "length" or (thinking and (finish is None or is_garbage(thinking))):
        end = (reply.thought + reply.text)[-_THINKING_KEPT:]
        if is_garbage(end):
            return row.with_(response=as_thinking(end))
        return row.with_(response=end).unscored(*cut_off(cut_by))
    if thinking or reply.reasoning_tokens:
        return row.with_(response=None).unscored(State.BAD_SETUP, _ONLY_REASONING)
    if not reply.text and (tokens := reply.usage.output_tokens or 0) > _MOST_TOKENS_OF_AN_EMPTY_REPLY:
        reason = f"The server counted {tokens:,} output tokens, but sent no text."
        return row.with_(response=None).unscored(State.ERROR, reason)
    return row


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
