"""The effective length, its range, and what would narrow it."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from evalscope_niah.analysis.lengths import Curve, Length, Threshold, measure_curve
from evalscope_niah.core.figures import Figures, optional
from evalscope_niah.core.rows import Row
from evalscope_niah.results.intervals import interval
from evalscope_niah.results.selection import grouped, on_grid, prompt_of, was_searched

CUTOFF = 3.84
"""The 95% point of a likelihood ratio's deviance."""
SEARCH_CUTOFF = 5.41
"""The 98% point. A search stops at the first bad stretch, so its failures need stronger evidence."""
MOST_SEEDS = 100
Limit = Literal["score", "window", "missing", "grid"]
LIMITS: dict[str, Limit] = {"fail": "score", "window": "window", "missing": "missing", "unsettled": "missing"}


class EffectiveLength(Figures):
    tokens: int | None
    """None where even the shortest length does not pass."""
    low: int
    high: int
    limited_by: Limit
    next_length: int | None
    pass_mark: float
    assumed: list[int]
    """Lengths that a search skipped, and that count as passed since a longer one did."""
    weakest_task: str | None = optional()
    """After a search of several tasks, the one that these figures belong to."""
    prompt_tokens: int | None = optional()
    """The longest prompt at that length, where the room for the answer took more than an eighth of it."""


def effective_length(rows: Sequence[Row], threshold: Threshold) -> EffectiveLength:
    """For the rows of one subset, or of some of its tasks."""
    tasks = grouped(on_grid(rows), lambda row: row.task)
    if len(tasks) < 2 or not was_searched(rows):
        return _of_curve(measure_curve(rows, threshold))
    # The search sampled each task at other lengths, so a mean over tasks would be biased.
    each = {task: _of_curve(measure_curve(own, threshold)) for task, own in tasks.items()}
    weakest = min(each, key=lambda task: (each[task].tokens or 0, each[task].limited_by == "grid"))
    low, high = min(found.low for found in each.values()), min(found.high for found in each.values())
    return each[weakest].model_copy(update={"low": low, "high": high, "weakest_task": weakest})


def more_seeds(length: Length, mark: float) -> int | None:
    """How many more seeds would move the interval off the mark if the mean stayed. None for over `MOST_SEEDS`."""
    mean = fmean(length.scores)
    per_seed = len({prompt_of(row) for row in length.rows}) / len({row.seed for row in length.rows})

    def is_clear(seeds: int) -> bool:
        count = len(length.scores) + seeds * per_seed
        low, high = interval(mean * count, count)
        return low >= mark or high < mark

    seeds = bisect_left(range(MOST_SEEDS + 1), True, key=is_clear)
    return seeds if seeds <= MOST_SEEDS else None


def _of_curve(curve: Curve) -> EffectiveLength:
    tested = [length for length in curve.lengths if length.outcome != "untested"]
    reached = 0
    for index, length in enumerate(tested):
        if length.outcome == "pass":
            reached = index + 1
        elif length.outcome != "unsettled":
            break
    following = tested[reached] if reached < len(tested) else None
    low, high = _plausible(tested, reached, curve)
    tokens = [0, *(length.tokens for length in tested)]
    rows = tested[reached - 1].rows if reached else []
    shortened = [row.prompt_tokens or 0 for row in rows if 8 * (row.reserved_tokens or 0) > row.context_length]
    return EffectiveLength(
        prompt_tokens=max(shortened, default=None),
        tokens=tokens[reached] if reached else None,
        low=tokens[min(low, reached)],
        high=tokens[max(high, reached)],
        limited_by=LIMITS[following.outcome] if following else "grid" if tested else "missing",
        next_length=following.tokens if following else None,
        pass_mark=curve.pass_mark,
        assumed=[length.tokens for length in tested[:reached] if length.outcome == "unsettled"],
    )


def _plausible(tested: list[Length], reached: int, curve: Curve) -> tuple[int, int]:
    """The fewest and the most lengths that may truly pass, given that scores do not recover with length.

    A length surely passes if it and some longer ones together are clearly above the mark. It may pass unless it and
    some shorter ones together are clearly below.
    """
    count = next((index for index, length in enumerate(tested) if length.outcome == "window"), len(tested))
    scored = [index for index in range(count) if tested[index].scores]
    base = None
    if curve.threshold.relative and scored:
        base = tested[scored.pop(0)].scores
        if not any(base):
            return 0, 0
    totals, sizes = [0.0], [0]
    for index in scored:
        totals.append(totals[-1] + sum(tested[index].scores))
        sizes.append(sizes[-1] + len(tested[index].scores))

    def evidence(start: int, stop: int) -> float:
        start, stop = max(start, 0), min(stop, len(scored))
        return _evidence(totals[stop] - totals[start], sizes[stop] - sizes[start], curve.threshold.value, base)

    widths = {size << power for power in range(len(scored).bit_length() + 1) for size in (1, 3)}
    # A relative threshold's base passes by definition.
    low = next(index + 1 for index in range(count) if tested[index].scores) if base else 0
    passed = bisect_left(scored, reached)
    for place, index in enumerate(scored[:passed]):
        if max(evidence(place, place + width) for width in {*widths, passed - place}) < CUTOFF:
            break
        low = index + 1
    high = count
    cutoff = SEARCH_CUTOFF if any(was_searched(length.rows) for length in tested) else CUTOFF
    for place, index in reversed(list(enumerate(scored))):
        if min(evidence(place + 1 - width, place + 1) for width in widths) > -cutoff:
            break
        high = index
    # One length that fails beyond doubt ends the range even if longer ones recover.
    beyond_doubt = cutoff + 2 * math.log(max(len(scored), 1))
    return low, min(
        [high, *(index for place, index in enumerate(scored) if evidence(place, place + 1) < -beyond_doubt)]
    )


def _evidence(total: float, count: int, threshold: float, base: list[float] | None) -> float:
    """The deviance of a mean from the threshold: positive above it, negative below."""
    if base is None:
        return math.copysign(_deviance(total, count, threshold), total / count - threshold)
    # The base is uncertain too. This is its likeliest value if the ratio of the two means is the threshold.
    base_total, base_count = sum(base), len(base)
    linear = base_count + total + threshold * (count + base_total)
    root = math.sqrt(max(0.0, linear**2 - 4 * threshold * (base_count + count) * (base_total + total)))
    likeliest = 2 * (base_total + total) / (linear + root)
    deviance = _deviance(base_total, base_count, likeliest) + _deviance(total, count, threshold * likeliest)
    return math.copysign(deviance, total / count - threshold * base_total / base_count)


def _deviance(total: float, count: int, mean: float) -> float:
    parts = ((total, count * mean), (count - total, count * (1 - mean)))
    return 2 * sum(seen * math.log(seen / max(expected, 1e-12)) for seen, expected in parts if seen > 1e-9)
