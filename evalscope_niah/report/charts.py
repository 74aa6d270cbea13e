"""What the charts show: score by length, by depth, and over a series of checkpoints."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import mode

from evalscope_niah.analysis.figures import ScoreSummary
from evalscope_niah.analysis.standings import Entry
from evalscope_niah.core.grouping import grouped
from evalscope_niah.report.blocks import Chart
from evalscope_niah.report.wording import LengthStyle, depth_label, length_labels
from evalscope_niah.stats.intervals import Estimate

_NUMBER = re.compile(r"(\d+(?:\.\d+)?(?:e-?\d+)?(?:[kmb](?![a-z]))?)", re.IGNORECASE)
_SCALES = {"k": 1e3, "m": 1e6, "b": 1e9}


def by_length(title: str, parts: Mapping[str, ScoreSummary | Entry], more: Sequence[int] = ()) -> Chart:
    """Curves on a log scale, with the bases to the left. `more` are further lengths to label."""
    lengths = sorted({*more, *(point.context_length for part in parts.values() for point in part.curve)})
    ticks = dict(zip(map(math.log2, lengths), length_labels(lengths), strict=True))
    base = min(ticks, default=0) - max(0.5, (max(ticks, default=0) - min(ticks, default=0)) / 6)
    curves = {
        name: ({base: part.base} if part.base else {}) | {math.log2(at.context_length): at for at in part.curve}
        for name, part in parts.items()
    }
    if any(part.base for part in parts.values()):
        ticks[base] = "none"
    thresholds = {part.effective_length.pass_mark for part in parts.values()}
    axis = "Context length (tokens; none is no haystack)" if base in ticks else "Context length (tokens)"
    return Chart(title, axis, ticks, curves, base, thresholds.pop() if len(thresholds) == 1 else None)


def of_task(title: str, task: str, part: ScoreSummary) -> Chart:
    """One task's curve, with its plain means, its effective length, and the lengths that have no score."""
    found, asked = part.effective_length, [at for at in part.by_length if at.cells or at.outcome != "unsettled"]
    chart = by_length(title, {task: part}, [at.context_length for at in asked])
    ends = (found.low, found.tokens, found.high) if found.tokens and not part.judge_fault else ()
    return replace(
        chart,
        holds=[math.log2(tokens) if tokens else min(chart.ticks) for tokens in ends],
        means={math.log2(at.context_length): at.score for at in asked if at.score is not None},
        gaps={math.log2(at.context_length): mode(at.gaps) for at in asked if not at.cells},
    )


def by_depth(part: ScoreSummary) -> Chart:
    points: dict[float, Estimate] = {at.depth_percent: at for at in part.by_depth}
    ticks = {depth: depth_label(depth) for depth in points}
    return Chart("Score by depth, with its 95% interval", "Needle depth (%)", ticks, {"": points})


def trends(title: str, entries: Sequence[Entry]) -> dict[str, Chart]:
    """The effective length and the area against the number in the runs' labels, where they have one."""
    axis, numbers = _numbers([entry.run for entry in entries])
    runs = sorted((entry for entry in entries if entry.run in numbers), key=lambda entry: _value(numbers[entry.run]))
    lengths = sorted({0, *(point.context_length for entry in runs for point in entry.curve)})
    if len(lengths) < 2:
        return {}
    values = [_value(numbers[entry.run]) for entry in runs]
    places = list(map(math.log, values)) if values[-1] > 30 * values[0] > 0 else values
    ticks = {place: numbers[entry.run] for place, entry in zip(places, runs, strict=True)}

    def height(tokens: int | None) -> float:
        return 1 + math.log2(max(tokens, lengths[1]) / lengths[1]) if tokens else 0

    reach, area = {}, {}
    for place, entry in zip(places, runs, strict=True):
        if (found := entry.effective_length).is_measured:
            high = min(found.high, lengths[-1])
            reach[place] = Estimate(score=height(found.tokens), low=height(found.low), high=height(high))
        # An area that ends sooner is not comparable with the others.
        area[place] = entry.area if entry.area and entry.curve[-1].context_length == lengths[-1] else Estimate()
    levels: dict[float, str] = {}
    style = LengthStyle.of(lengths)
    for tokens in reversed(lengths):
        if not levels or min(levels) - height(tokens) > height(lengths[-1]) / 10:
            levels[height(tokens)] = style(tokens) if tokens else "none"
    reach_title = f"Effective length with its range, {title}"
    area_title = f"Area of the runs that reach {style(lengths[-1])}, {title}"
    return {
        "effective_length": Chart(reach_title, axis, ticks, {title: reach}, measure="Holds to", levels=levels),
        "area": Chart(area_title, axis, ticks, {title: area}, measure="Area"),
    }


def _numbers(labels: Sequence[str]) -> tuple[str, dict[str, str]]:
    """Of three labels or more that differ only in numbers: their wording, and the number that tells them apart."""
    split = {label: _NUMBER.split(label) for label in labels if not re.search(r"\d{8}_\d{6}", label)}
    alike = max(grouped(split, lambda label: tuple(split[label][::2])).values(), key=len, default=[])
    if len(alike) < 3:
        return "", {}
    for index in range(1, len(split[alike[0]]), 2):
        if len({_value(split[label][index]) for label in alike}) == len(alike):
            pieces = [*split[alike[0]][:index], "N", *split[alike[0]][index + 1 :]]
            return f"N in {''.join(pieces)[-40:]}", {label: split[label][index] for label in alike}
    return "", {}


def _value(number: str) -> float:
    return float(number.rstrip("kmbKMB")) * _SCALES.get(number[-1].lower(), 1)
