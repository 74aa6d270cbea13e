"""What a run used, and what its reader should be warned of."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from evalscope_niah.core.rows import Row, Usage
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.selection import grouped

RATIO_TOLERANCE = 0.05
ANSWERED = ("ok", "truncated", "cut_off")
ADVICE = {
    "too_long": "The server refused these for their length. Raise its window, or set reserve_tokens if only the "
    "answer lacks room.",
    "truncated": "The server dropped part of these prompts. Raise its context size (num_ctx in Ollama).",
    "cut_off": "The output budget ran out before an answer. Raise max_tokens.",
    "filtered": "A content filter blocked these. Try another haystack or needle.",
    "error": "These requests failed. Resume with --use-cache to send them again.",
    "window": "These do not fit the model's window.",
    "budget": "The spending cap was reached. Raise max_cost_usd and resume with --use-cache.",
    "pending": "The run stopped before these were sent. Resume with --use-cache.",
    "size": "The data is too long for the length, or too short to fill it.",
}


def account(run: Run) -> dict[str, Any]:
    costs = [row.cost_usd for row in run.rows if row.cost_usd is not None]
    verdicts = [row.judge for row in run.rows if row.judge]
    return {
        "usage": _total(row.usage for row in run.rows),
        "unreported_input_tokens": sum(
            row.prompt_tokens or 0 for row in run.rows if row.status in ANSWERED and not row.usage.input_tokens
        ),
        "cost_usd": math.fsum(costs) if costs else None,
        "probe_usage": _total([run.info.probe_usage]),
        "judge_usage": _total([run.info.judge_probe_usage, *(verdict.usage for verdict in verdicts)]),
        "judge_failures": sum(verdict.error is not None for verdict in verdicts),
        "judge_disagreements": sum(verdict.disagrees for verdict in verdicts),
        "token_ratio": token_ratio(run.rows),
    }


def token_ratio(rows: Iterable[Row]) -> float | None:
    """The server's count of the answered prompts over ours."""
    counts = [(row.usage.input_tokens, row.prompt_tokens) for row in rows if row.status == "ok"]
    both = [(theirs, ours) for theirs, ours in counts if theirs and ours]
    return sum(theirs for theirs, _ in both) / sum(ours for _, ours in both) if both else None


def scorers(rows: Iterable[Row]) -> dict[str, int]:
    return dict(Counter(row.scorer for row in rows if row.status == "ok" and row.scorer).most_common())


def warnings(run: Run, totals: dict[str, Any]) -> list[str]:
    found = []
    for subset, rows in grouped(run.rows, lambda row: row.subset).items():
        ratio = token_ratio(rows)
        if ratio and abs(ratio - 1) > RATIO_TOLERANCE:
            found.append(
                f"{subset}: the server counts {ratio:.2f} times as many tokens as we do, so the lengths are off by "
                f"{abs(ratio - 1):.0%}. Set tokenizer_path to the model's own tokenizer, or calibrate: true."
            )
    if count := totals["judge_failures"]:
        found.append(f"The judge failed on {count:,} of the replies, which have the rule's score. A resume asks again.")
    if count := totals["judge_disagreements"]:
        found.append(f"Judge and rule disagree sharply on {count:,} of the replies. Read them on the page.")
    if count := sum(row.status == "ok" and not row.usage.input_tokens for row in run.rows):
        found.append(f"The server reported no usage for {count:,} of the replies, so truncation would go unnoticed.")
    return found


def advice(rows: Sequence[Row]) -> list[str]:
    """A line for each cause of unscored cells."""
    causes = grouped(rows, lambda row: row.skipped_by if row.status == "skipped" else row.status)
    lines = []
    for cause, text in ADVICE.items():
        if own := causes.get(cause):  # type: ignore[call-overload]
            reasons = Counter(row.reason for row in own if row.reason and cause in ("error", "size")).most_common(1)
            example = "".join(f" Most often: {reason[:200]}" for reason, _ in reasons)
            lines.append(f"{len(own):,} {own[0].status}: {text}{example}")
    if count := sum(row.finish_reason == "length" and row.score is not None and row.score < 0.5 for row in rows):
        lines.append(
            f"{count:,} of the misses stopped at the output limit. If the answer was to come, raise max_tokens."
        )
    return lines


def _total(usages: Iterable[Usage]) -> dict[str, int]:
    total = {"input_tokens": 0, "output_tokens": 0}
    for usage in usages:
        total["input_tokens"] += usage.input_tokens or 0
        total["output_tokens"] += usage.output_tokens or 0
    return total
