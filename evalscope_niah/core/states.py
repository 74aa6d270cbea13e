"""The state of a cell, and the one table of what each state means."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

from evalscope_niah.core.spelling import setting

Status = Literal["ok", "too_long", "truncated", "cut_off", "filtered", "error", "ungraded", "skipped"]
CutBy = Literal["window", "thinking"]
CountsAs = Literal["score", "window", "search", "size", "failed", "load", "unfinished"]
"""
score: it was measured. window: the server cannot take its length. search: it was not needed. size: it cannot be built.
failed, load and unfinished: it is lost, since it should have been measured.
"""
OnResume = Literal["keep", "send", "grade", "decide_again"]
"""A resume may send the cells of `decide_again` too, but none is advised: by itself it would end as before."""


@dataclass(frozen=True)
class Meaning:
    status: Status
    counts_as: CountsAs
    on_resume: OnResume
    label: str
    hatch: str
    """On a heatmap, in matplotlib's notation."""
    advice: str = ""
    """`{widen}` stands for how to raise this server's window, `{reason}` for the cells' commonest reason, and any other
    field for that setting."""
    skipped_by: str | None = None
    fault: str | None = None
    sent_again_after: tuple[Literal["window", "max_tokens"], ...] = ()
    """A resume keeps the cell unless one of these has changed."""
    withheld: bool = False
    """Whether it has a reply but no score. The reply may be wrong, so nothing may pass by leaving it out."""


_RESEND = "These requests failed. Resume with {use_cache} to send them again.{reason}"


class State(Enum):
    """A cells file stores it as `status`, with `skipped_by`, `fault` or `cut_by`."""

    OK = Meaning("ok", "score", "keep", "ok", "")
    TOO_LONG = Meaning(
        status="too_long",
        counts_as="window",
        on_resume="keep",
        sent_again_after=("window", "max_tokens"),
        label="too_long (refused for the length)",
        hatch="////",
        advice="The server refused these for their length. {widen}{reason}",
    )
    TRUNCATED = Meaning(
        status="truncated",
        counts_as="window",
        on_resume="keep",
        sent_again_after=("window",),
        label="truncated",
        hatch="\\\\\\\\",
        advice="The model did not see all of these prompts. {widen}{reason}",
    )
    CUT_OFF = Meaning(
        status="cut_off",
        counts_as="failed",
        withheld=True,
        on_resume="keep",
        sent_again_after=("max_tokens",),
        label="cut_off (no room left to answer)",
        hatch="----",
        advice="The output budget ran out before an answer. Raise {max_tokens}.",
    )
    CUT_BY_WINDOW = Meaning(
        status="cut_off",
        counts_as="failed",
        withheld=True,
        on_resume="keep",
        sent_again_after=("window", "max_tokens"),
        label="cut_off (the window was full)",
        hatch="--",
        advice="The server ended these replies short of max_tokens, as a full window or a gateway's own limit does. "
        "{widen} Or leave more room with {reserve_tokens}.",
    )
    FILTERED = Meaning(
        status="filtered",
        counts_as="failed",
        on_resume="keep",
        label="filtered",
        hatch="||||",
        advice="A content filter blocked these. Try another haystack or needle.",
    )
    ERROR = Meaning("error", "failed", "send", "error", "xxxx", _RESEND)
    SERVER_FAILED = Meaning("error", "failed", "send", "error (the server's fault)", "xxx", _RESEND, fault="failed")
    SERVER_DIED = Meaning("error", "failed", "send", "error (the server died)", "xx", _RESEND, fault="died")
    BAD_SETUP = Meaning(
        status="error",
        fault="setup",
        counts_as="failed",
        on_resume="decide_again",
        label="error (it would come again)",
        hatch="xxxxx",
        advice="These will fail in the same way until the server or the request is changed.{reason}",
    )
    UNPARSED_CALL = Meaning(
        status="error",
        fault="parser",
        counts_as="failed",
        withheld=True,
        on_resume="decide_again",
        label="error (the tool-call parser missed a call)",
        hatch="OOO",
        advice="The model wrote the right call, and the server left it as text. Start the server with the model's "
        "tool-call parser: --tool-call-parser in SGLang, and that with --enable-auto-tool-choice in vLLM.",
    )
    LOAD_REJECTED = Meaning(
        status="error",
        fault="shed",
        counts_as="load",
        on_resume="keep",
        label="error (turned away under load)",
        hatch="++++",
        advice="The server turned these away under load. That is no wrong answer, and no finding.{reason}",
    )
    UNGRADED = Meaning(
        status="ungraded",
        counts_as="unfinished",
        withheld=True,
        on_resume="grade",
        label="ungraded",
        hatch="OO",
        advice="These replies are stored, and have no score yet. A resume with {use_cache} grades them.{reason}",
    )
    OVER_WINDOW = Meaning(
        status="skipped",
        skipped_by="window",
        counts_as="window",
        on_resume="decide_again",
        label="skipped: over the window",
        hatch="//",
        advice="These do not fit the model's window. {widen}",
    )
    OVER_RATE_LIMIT = Meaning(
        status="skipped",
        skipped_by="rate_limit",
        counts_as="failed",
        on_resume="send",
        label="skipped: over the rate limit",
        hatch="||",
        advice="One such request is more than the account's rate limit allows. This is not the model's window.",
    )
    OVER_CAP = Meaning(
        status="skipped",
        skipped_by="budget",
        counts_as="unfinished",
        on_resume="send",
        label="skipped: at a cap",
        hatch="++",
        advice="A cap on cost, tokens or time was reached. Raise it and resume with {use_cache}.",
    )
    PENDING = Meaning(
        status="skipped",
        skipped_by="pending",
        counts_as="unfinished",
        on_resume="send",
        label="skipped: not sent yet",
        hatch="oo",
        advice="The run stopped before these were sent. Resume with {use_cache}.",
    )
    SURELY_WORSE = Meaning(
        status="skipped",
        skipped_by="worse",
        counts_as="unfinished",
        on_resume="send",
        label="skipped: surely worse by then",
        hatch="o",
        advice="The run was surely worse than its baseline, so it stopped early. Resume with {use_cache} for the rest.",
    )
    AFTER_CRASH = Meaning(
        status="skipped",
        skipped_by="crash",
        counts_as="failed",
        on_resume="decide_again",
        label="skipped: after a crash",
        hatch="x",
        advice="These were not sent, as the server fails at this length.",
    )
    DOES_NOT_FIT = Meaning(
        status="skipped",
        skipped_by="size",
        counts_as="size",
        on_resume="keep",
        label="skipped: data too long or short",
        hatch="\\\\",
        advice="The data is too long for the length, or too short to fill it.{reason}",
    )
    NOT_NEEDED = Meaning("skipped", "search", "decide_again", "skipped by the search", "..", skipped_by="search")

    def __init__(self, meaning: Meaning) -> None:
        self.meaning = meaning

    @classmethod
    def stored_as(
        cls, status: object, skipped_by: object = None, fault: object = None, cut_by: object = None
    ) -> "State":
        """Raises `ValueError` for fields that name no state."""
        if status == "cut_off":
            return cls.CUT_BY_WINDOW if cut_by == "window" else cls.CUT_OFF
        cause = {"skipped": skipped_by, "error": fault}.get(str(status))
        state = _BY_FIELDS.get((str(status), str(cause or "")))
        if state is None:
            raise ValueError(f"the status {status!r} is not known" + (f" with the cause {cause!r}" if cause else ""))
        return state


_BY_FIELDS: dict[tuple[str, str], State] = {
    (state.meaning.status, state.meaning.skipped_by or state.meaning.fault or ""): state for state in State
}


def cut_off(cut_by: CutBy | None) -> tuple[State, str]:
    """The state of a reply that ended before its answer, and the reason."""
    if cut_by == "window":
        return State.CUT_BY_WINDOW, (
            "The server ended the reply short of max_tokens, as it does when its window is full. Raise the window, "
            f"or leave more room with {setting('reserve_tokens')}."
        )
    cause = "The thinking used up the output budget" if cut_by == "thinking" else "The output budget ran out"
    return State.CUT_OFF, f"{cause} before the answer. Raise {setting('max_tokens')}."
