"""What a run's reader should be warned of, and what to do about cells with no score."""

import json
import shlex
from collections import Counter
from collections.abc import Collection, Iterator

from evalscope_niah.analysis.accounting import Sharing
from evalscope_niah.analysis.regrading import stale_scores
from evalscope_niah.analysis.summary import Summary
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.run import Run
from evalscope_niah.core.spelling import is_command, setting
from evalscope_niah.core.states import State

_URGENT = (
    "garbage",
    "leak",
    "server_down",
    "model_changed",
    "ends_unseen",
    "unknown_tags",
    "token_counts_differ",
    "known_answer",
)
_RATIO_TOLERANCE = 0.05
_WIDEN = {
    "Ollama": "To raise its window, start it with a larger OLLAMA_CONTEXT_LENGTH.",
    "llama.cpp": "To raise its window, start it with a larger -c.",
    "vLLM": "To raise its window, start it with a larger --max-model-len.",
    "SGLang": "To raise its window, start it with a larger --context-length.",
}


def all_notices(summary: Summary) -> list[Notice]:
    """The run's stored notices, and those that its rows give. Of two with one code, the second is kept."""
    counted = [notice for name in summary.subsets for notice in _of_subset(summary, name)]
    counted += [Notice(code=code, text=text) for code, text in _of_the_run(summary)]
    codes = {notice.code for notice in counted}
    return [*(notice for notice in summary.info.notices if notice.code not in codes), *counted]


def urgent(summary: Summary, said: Collection[Notice] = ()) -> list[str]:
    """What points at the server. It stands before the verdict, which it may explain."""
    found = [each.text for each in all_notices(summary) if each.code in _URGENT and each not in said]
    for name, subset in summary.subsets.items():
        for task, own in subset.tasks.items():
            if own.insights and own.insights.points_at_the_server:
                found += [f"{name}, {task}: {line}" for line in own.insights.lines()]
    return [*found, *advice(summary)]


def others(run: Run, summary: Summary, said: Collection[Notice] = ()) -> list[str]:
    found = [each.text for each in all_notices(summary) if each.code not in _URGENT and each not in said]
    return [*found, *stale_score_lines(run)]


def _of_subset(summary: Summary, name: str) -> Iterator[Notice]:
    subset = summary.subsets[name]
    if (ratio := subset.part.token_ratio) and abs(ratio - 1) > _RATIO_TOLERANCE:
        text = (
            f"{name}: the server counts {ratio:.2f} times as many tokens as we do, so the lengths are off by "
            f"{abs(ratio - 1):.0%}. Give the model's own tokenizer with {setting('tokenizer_path')}, or use "
            f"{setting('calibrate', 'true')}."
        )
        yield Notice(code="token_counts_differ", text=text, subset=name)
    baseless = [task for task, own in subset.tasks.items() if own.part.curve and not own.part.base]
    if baseless and summary.threshold.relative and summary.has_bases:
        text = f"{name}: {', '.join(baseless)} has no score with no haystack, so its shortest length stands in."
        yield Notice(code="no_base", text=text, subset=name)


def _of_the_run(summary: Summary) -> Iterator[tuple[str, str]]:
    """The code and text of each warning. An audit has findings of its own for garbage, leaks and drift."""
    failures = sum((Counter(subset.part.failures) for subset in summary.subsets.values()), Counter[str]())
    if (row := summary.first_garbage) and not summary.design_verdict:
        text = (
            f"{failures['garbage']:,} of the replies {'is' if failures['garbage'] == 1 else 'are'} garbage, from "
            f"{row.context_length:,} tokens on, such as {(row.response or '')[-60:]!r}. Check the serving "
            "configuration: RoPE scaling, the cache's precision and the chat template. A very small model may also "
            "loop by itself."
        )
        yield "garbage", text
    if (leaks := failures["leak"]) and not summary.design_verdict:
        advice = "Check the server's cache and batching."
        yield "leak", f"{leaks:,} of the replies hold a value from another request. {advice}"
    if summary.unknown_tags:
        tags = json.dumps(summary.unknown_tags, ensure_ascii=False, separators=(",", ":"))
        advice = setting("thinking_tags", shlex.quote(tags) if is_command() else tags)
        yield "unknown_tags", f"Many replies seem to think between tags, and that was scored too. Resume with {advice}."
    if count := summary.spending.judge_disagreements:
        yield "judge_disagrees", f"Judge and rule disagree sharply on {count:,} of the replies. Read them on the page."
    if count := summary.replies_without_usage:
        text = f"The server reported no usage for {count:,} of the replies, so a slight cut would go unnoticed."
        yield "no_usage", text
    if (shared := summary.sharing) and 4 * (shared.cache_hits or 0) < 3 * shared.later_questions:
        yield _cache_misses(shared)
    if summary.lacks_logprobs and not summary.design_verdict:
        text = "The server gave no log-probabilities, so a comparison counts changed replies but shows no drift."
        yield "no_logprobs", text


def _cache_misses(shared: Sharing) -> tuple[str, str]:
    later = f"{shared.later_questions:,} questions that followed another over the same haystack"
    if shared.cache_hits:
        return "few_cache_hits", (
            f"The server's cache served only {shared.cache_hits:,} of the {later}, so sharing saved less than it can. "
            f"Try {setting('eval_batch_size', '1')}."
        )
    unreported = (
        " Nor do its timings. It may only hide them: vLLM needs --enable-prompt-tokens-details, and SGLang "
        "--enable-cache-report."
    )
    return "no_cache_hits", (
        f"The server shows no cache hits for the {later}, so shared_haystack saves nothing there."
        + (unreported if shared.cache_hits is None else "")
    )


def advice(summary: Summary) -> list[str]:
    """A line for each cause of unscored cells."""
    lines, named = [], {name: setting(name) for name in ("use_cache", "max_tokens", "reserve_tokens")}
    for state in State:
        if (found := summary.unscored.get(state)) and state.meaning.advice:
            reason = f" Most often: {found.usual_reason[:200]}" if found.usual_reason else ""
            text = state.meaning.advice.format(widen=_how_to_widen(summary.info.server, state), reason=reason, **named)
            lines.append(f"{found.cells:,} {state.meaning.status}: {text}")
    if count := summary.misses_at_output_limit:
        lines.append(
            f"{count:,} of the misses stopped at the output limit. "
            f"If the answer was to come, raise {named['max_tokens']} and resume. "
            f"If they are thinking, give its tags with {setting('thinking_tags', 'OPEN,CLOSE')}."
        )
    return lines


def _how_to_widen(server: ServerProfile, state: State) -> str:
    if state is State.TOO_LONG and server.published_window:
        return f"They fit its window of {server.window:,} tokens. Is a proxy limiting the size?"
    unknown = "Raise the server's window, if the model has a larger one."
    if state is State.TRUNCATED:
        unknown = "Raise its window (OLLAMA_CONTEXT_LENGTH in Ollama)."
    widen = _WIDEN.get(server.kind or "", unknown)
    if server.window_from in ("published", "refusal"):
        return f"{widen} Then resume with {setting('use_cache')}."
    return f"{widen} It states no window, so start a new run then."


def stale_score_lines(run: Run) -> list[str]:
    count = stale_scores(run)
    text = f"{count:,} scores are from an older version of the rule. A resume grades them again."
    return [text] if count else []
