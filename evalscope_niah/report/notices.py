"""What a run's reader should be warned of, and what to do about cells with no score."""

from evalscope_niah.analysis.accounting import Sharing
from evalscope_niah.analysis.regrading import stale_scores
from evalscope_niah.analysis.summary import Summary
from evalscope_niah.core.notices import Notice
from evalscope_niah.store.cells_file import Run

_RATIO_TOLERANCE = 0.05
_ADVICE = {
    "too_long": "The server refused these for their length. {widen}",
    "truncated": "The server dropped part of these prompts. {widen}",
    "cut_off": "The output budget ran out before an answer. Raise max_tokens.",
    "cut_by_window": "The server ended these replies short of max_tokens, as a full window or a gateway's own limit "
    "does. {widen} Or raise reserve_tokens.",
    "filtered": "A content filter blocked these. Try another haystack or needle.",
    "error": "These requests failed. Resume with --use-cache to send them again.",
    "ungraded": "These replies are stored, and have no score yet. A resume with --use-cache grades them.",
    "window": "These do not fit the model's window. {widen}",
    "rate_limit": "One such request is more than the account's rate limit allows. This is not the model's window.",
    "budget": "A cap on cost, tokens or time was reached. Raise it and resume with --use-cache.",
    "pending": "The run stopped before these were sent. Resume with --use-cache.",
    "shed": "The server turned these away under load. That is no wrong answer, and no finding.",
    "crash": "These were not sent, as the server fails at this length.",
    "size": "The data is too long for the length, or too short to fill it.",
}
_WIDEN = {
    "Ollama": "To raise its window, start it with a larger OLLAMA_CONTEXT_LENGTH.",
    "llama.cpp": "To raise its window, start it with a larger -c.",
    "vLLM": "To raise its window, start it with a larger --max-model-len.",
    "SGLang": "To raise its window, start it with a larger --context-length.",
}


def all_notices(summary: Summary) -> list[Notice]:
    """A notice from the time of the run gives way to one with the same code that counts the cells."""
    counted = warnings(summary)
    codes = {notice.code for notice in counted}
    return [*(notice for notice in summary.info.notices if notice.code not in codes), *counted]


def warnings(summary: Summary) -> list[Notice]:
    """The notices that follow from the rows."""
    found = []

    def warn(code: str, text: str, subset: str | None = None) -> None:
        found.append(Notice(code=code, text=text, subset=subset))

    for name, subset in summary.subsets.items():
        if (ratio := subset.part.token_ratio) and abs(ratio - 1) > _RATIO_TOLERANCE:
            warn(
                "token_counts_differ",
                f"{name}: the server counts {ratio:.2f} times as many tokens as we do, so the lengths are off by "
                f"{abs(ratio - 1):.0%}. Set tokenizer_path to the model's own tokenizer, or calibrate: true.",
                name,
            )
    if (row := summary.first_garbage) and not summary.audit:
        count = sum(subset.part.failures.get("garbage", 0) for subset in summary.subsets.values())
        warn(
            "garbage",
            f"{count:,} of the replies are garbage, from {row.context_length:,} tokens on, such as "
            f"{(row.response or '')[-60:]!r}. Check the serving configuration: RoPE scaling, the cache's precision and "
            "the chat template. A very small model may also loop by itself.",
        )
    count = sum(subset.part.failures.get("leak", 0) for subset in summary.subsets.values())
    if count and not summary.audit:
        warn(
            "leak",
            f"{count:,} of the replies hold a value from another request. Check the server's cache and batching.",
        )
    if count := summary.spending.judge_disagreements:
        warn("judge_disagrees", f"Judge and rule disagree sharply on {count:,} of the replies. Read them on the page.")
    if count := summary.replies_without_usage:
        warn(
            "no_usage", f"The server reported no usage for {count:,} of the replies, so truncation would go unnoticed."
        )
    if (shared := summary.sharing) and 4 * (shared.cache_hits or 0) < 3 * shared.later_questions:
        warn(*_cache_misses(shared))
    if summary.lacks_logprobs:
        warn(
            "no_logprobs",
            "The server gave no log-probabilities, so a comparison counts changed replies but shows no drift.",
        )
    return found


def _cache_misses(shared: Sharing) -> tuple[str, str]:
    later = f"{shared.later_questions:,} questions that followed another over the same text"
    if shared.cache_hits:
        return "few_cache_hits", (
            f"The server's cache served only {shared.cache_hits:,} of the {later}, so sharing saved less than it can. "
            "Try --batch-size 1."
        )
    unreported = " It may only not report them: Ollama never does, and vLLM needs --enable-prompt-tokens-details."
    return "no_cache_hits", (
        f"The server shows no cache hits for the {later}, so shared_haystack saves nothing there."
        + unreported * (shared.cache_hits is None)
    )


def advice(summary: Summary) -> list[str]:
    """A line for each cause of unscored cells."""
    lines = []
    kind = summary.info.server and summary.info.server.kind
    unknown = "Raise its window (OLLAMA_CONTEXT_LENGTH in Ollama)." if "truncated" in summary.unscored else ""
    widen = _WIDEN.get(kind or "", unknown or "Raise the server's window, if the model has a larger one.")
    texts = dict(_ADVICE)
    if window := summary.info.window:
        texts["too_long"] = (
            f"These were refused although the window is {window:,} tokens. Is a proxy limiting the size?"
        )
    else:
        widen += " It publishes no window, so start a new run then."
    for cause, text in texts.items():
        if found := summary.unscored.get(cause):
            reason = found.usual_reason if cause in ("error", "ungraded", "shed", "size", "too_long") else None
            lines.append(
                f"{found.cells:,} {found.status}: {text.format(widen=widen)}"
                + (f" Most often: {reason[:200]}" if reason else "")
            )
    if count := summary.misses_at_output_limit:
        lines.append(
            f"{count:,} of the misses stopped at the output limit. "
            "If the answer was to come, raise max_tokens and resume."
        )
    return lines


def stale_score_lines(run: Run) -> list[str]:
    count = stale_scores(run)
    text = f"{count:,} scores are from an older version of the rule. A resume (--use-cache) grades them again."
    return [text] if count else []
