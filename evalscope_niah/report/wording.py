"""How lengths, counts, servers and spending are written, in every view."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evalscope_niah.analysis.accounting import Spending, Tokens
from evalscope_niah.analysis.decision import Change
from evalscope_niah.analysis.effective import EffectiveLength
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.summary import Summary
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.rows import FailureKind
from evalscope_niah.core.run import RunInfo
from evalscope_niah.core.spending import dollars
from evalscope_niah.core.states import State, Status
from evalscope_niah.stats.intervals import Estimate

MOST_CHARACTERS = 6000


@dataclass(frozen=True)
class LengthStyle:
    """Writes all the lengths of one table or verdict in one way: as 4k, as 4Ki or, by default, as 4,096."""

    unit: int = 1
    suffix: str = ""

    @classmethod
    def of(cls, lengths: Collection[int]) -> "LengthStyle":
        """The first style in which every length is exact with at most one decimal, and none is a mere fraction."""
        shortest = min(filter(None, lengths), default=0)
        for style in (cls(1000, "k"), cls(1024, "Ki")):
            if shortest >= style.unit and all(10 * tokens % style.unit == 0 for tokens in lengths):
                return style
        return cls()

    def __call__(self, tokens: int) -> str:
        return f"{tokens / self.unit:,.1f}".removesuffix(".0") + self.suffix if tokens else "0"

    def from_to(self, lengths: Sequence[int]) -> str:
        """The first and the last, or the one length where they are the same."""
        return " to ".join(dict.fromkeys(map(self, [*lengths[:1], *lengths[-1:]])))


PLAIN = LengthStyle()


def style_of(summary: Summary) -> LengthStyle:
    """The style of a run's verdict, in every subset and task."""
    return LengthStyle.of({entry.context_length for part in summary.task_parts for entry in part.by_length})


def length_labels(lengths: Sequence[int]) -> list[str]:
    """The labels of an axis, or of a table that shows no other lengths."""
    return list(map(LengthStyle.of(lengths), lengths))


def holds_to(found: EffectiveLength, style: LengthStyle) -> str:
    """An effective length with its range, as short as a table needs it."""
    if not found.is_measured:
        return "beyond this model" if found.limited_by == "task" else "not measured"
    tokens = style(found.tokens) if found.tokens else "no length"
    ends = f"from {style(found.low)}" if found.limited_by == "missing" else style.from_to([found.low, found.high])
    return f"{tokens} ({ends})" if found.high else tokens


def depth_label(depth: float) -> str:
    return f"{round(depth, 2):g}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def coverage(statuses: Mapping[Status, int], explain: bool = True) -> str:
    """Such as "372 of 400 scored, 28 too_long"."""
    names = {each: State.stored_as(each).meaning.label if explain and each != "skipped" else each for each in statuses}
    others = (f"{count:,} {names[status]}" for status, count in statuses.items() if status != "ok")
    return ", ".join([f"{statuses.get('ok', 0):,} of {sum(statuses.values()):,} scored", *others])


def failure_counts(failures: Mapping[FailureKind, int]) -> str | None:
    return ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in failures.items()) or None


def provider_mix(replies: Mapping[str, int]) -> str | None:
    """A warning, given the scored replies of each provider."""
    mix = ", ".join(f"{name} ({count:,})" for name, count in replies.items())
    return f"The replies are from a mix of providers, so pin one: {mix}." if len(replies) > 1 else None


def model_label(model: str, simulated: bool) -> str:
    return f"{model} (simulated model)" if simulated else model


def benchmark_mean(info: RunInfo) -> str | None:
    if not (own := info.benchmark):
        return None
    line = f"{own.name}, as it counts it: {own.score:.4f} on {plural(own.samples, 'sample')}."
    troubles = [f"{count:,} {what}" for count, what in ((own.cut_off, "cut off"), (own.failed, "failed")) if count]
    rest = "none is left" if own.score_without_them is None else f"the mean is {own.score_without_them:.4f}"
    return f"{line} Without the {' and the '.join(troubles)}, {rest}." if troubles else line


def server_identity(server: ServerProfile) -> str:
    program = " ".join(filter(None, (server.kind, server.build)))
    window = None
    if server.window_from == "published":
        window = f"window {server.window:,} tokens"
    elif server.window_from == "refusal":
        window = f"window {server.window:,} tokens by its refusal"
    elif server.kind == "Ollama":
        window = "window not known until the model is loaded"
    return ", ".join(filter(None, (program, server.model_file, server.quantisation, window)))


def server_line(server: ServerProfile) -> str:
    return f"Server: {server_identity(server) or 'it publishes no window, so its refusals will show where that ends'}."


def threshold_label(threshold: Threshold, has_bases: bool) -> str:
    if not threshold.relative:
        return f"threshold {threshold.value:g}"
    reference = "the score with no haystack" if has_bases else "the shortest length's score"
    return f"threshold {threshold.value * 100:g}% of {reference}"


def spending(spent: Spending) -> str:
    def tokens(usage: Tokens) -> str:
        hits, how = usage.cached_tokens, ", by the timings" if usage.cached_by_timing else ""
        apart = f" ({usage.input_tokens - hits:,} fresh, {hits:,} cached{how})" if hits else ""
        return f"{usage.input_tokens:,} in{apart}, {usage.output_tokens:,} out"

    clauses = [f"Tokens: {tokens(spent.usage)}"]
    if counted := spent.unreported_input_tokens:
        ours = f"{counted:,} in by our own count"
        reported = spent.usage.input_tokens or spent.usage.output_tokens
        clauses = [f"{clauses[0]}, and {ours} where none was reported" if reported else f"Tokens: {ours}, out unknown"]
    if (cost := spent.cost_usd) is not None:
        clauses.append(f"cost {dollars(cost)}")
    for name, usage in (("judge", spent.judge_usage), ("probe", spent.probe_usage)):
        if usage.input_tokens or usage.output_tokens:
            clauses.append(f"{name} tokens, apart: {tokens(usage)}")
    if spent.judge_cost_usd:
        clauses.append(f"the judge cost {dollars(spent.judge_cost_usd)}")
    if spent.total_cost_usd and dollars(spent.total_cost_usd) != dollars(spent.cost_usd or 0):
        known = sum(cost or 0 for cost in (spent.cost_usd, spent.probe_cost_usd, spent.judge_cost_usd))
        lost = ", with the most that requests of unknown usage may cost" if spent.total_cost_usd > 1.01 * known else ""
        clauses.append(f"{dollars(spent.total_cost_usd)} in all{lost}")
    if spent.token_ratio:
        clauses.append(f"the server counts {spent.token_ratio:.2f} tokens for each of ours")
    return "; ".join(clauses) + "."


def span(entry: Estimate | Change, sign: str = "") -> str | None:
    return None if entry.low is None else f"{entry.low:{sign}.3f} to {entry.high:{sign}.3f}"


def table_value(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    if type(value) is int:
        return f"{value:,}"
    return "-" if value is None else str(value)


def clipped(text: str, most: int) -> str:
    return f"{text[:most]}..." if len(text) > most else text


def shortened(value: Any) -> str:
    """A text or a setting, as far as a page shows it."""
    text, half = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), MOST_CHARACTERS // 2
    if len(text) <= MOST_CHARACTERS:
        return text
    return f"{text[:half]}\n[{len(text) - 2 * half:,} more characters are in the cells file]\n{text[-half:]}"
