"""The effective length, its range, and what would narrow it."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate
from operator import add, sub
from statistics import fmean
from typing import Literal

from evalscope_niah.analysis.lengths import Curve, Length, Threshold, measure_curve
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel, optional
from evalscope_niah.core.rows import Row
from evalscope_niah.stats import betting
from evalscope_niah.stats.intervals import interval
from evalscope_niah.store.scores import needs_betting, prompt_of, was_searched

MOST_SEEDS = 100
SETTLED_STEPS = 2
Limit = Literal["score", "window", "missing", "grid"]
LIMITS: dict[str, Limit] = {"fail": "score", "window": "window", "missing": "missing", "unsettled": "missing"}
CUTOFF = 3.84
"""The 95% point of a likelihood ratio's deviance."""
SEARCH_CUTOFF = 5.41
"""The 98% point. A search stops at the first bad stretch, so its failures need stronger evidence."""
Weigh = Callable[[int, int], float]
"""The evidence of a slice of the lengths, on the scale of a deviance: positive for a pass, negative for a failure."""


class EffectiveLength(FrozenModel):
    tokens: int | None
    """None where even the shortest length does not pass."""
    low: int
    high: int
    limited_by: Limit
    next_length: int | None
    pass_mark: float
    assumed: list[int]
    """Lengths that a search skipped, and that count as passed since a longer one did."""
    settled: bool | None = optional()
    """After `search: settle`, whether the range spans at most `SETTLED_STEPS` of the grid."""
    weakest_task: str | None = optional()
    """After a search of several tasks, the one that these figures belong to."""
    prompt_tokens: int | None = optional()
    """The longest prompt at that length, where the room for the answer took more than an eighth of it."""


def effective_length(rows: Sequence[Row], threshold: Threshold) -> EffectiveLength:
    """For the rows of one subset, or of some of its tasks."""
    tasks = grouped(rows, lambda row: row.task)
    if len(tasks) < 2 or not was_searched(rows):
        return of_curve(measure_curve(rows, threshold))
    # The search sampled each task at other lengths, so a mean over tasks would be biased.
    each = {task: of_curve(measure_curve(task_rows, threshold)) for task, task_rows in tasks.items()}
    weakest = min(each, key=lambda task: (each[task].tokens or 0, each[task].limited_by == "grid", each[task].high))
    low, high = min(found.low for found in each.values()), min(found.high for found in each.values())
    settled = each[weakest].settled and all(found.settled for found in each.values())
    return each[weakest].model_copy(update={"low": low, "high": high, "settled": settled, "weakest_task": weakest})


def more_seeds(length: Length, mark: float) -> int | None:
    """How many more seeds would move the interval off the mark if the mean stayed. None for over `MOST_SEEDS`."""
    mean, bets = fmean(length.scores), needs_betting(length.rows)
    per_seed = len({prompt_of(row) for row in length.rows}) / len({row.seed for row in length.rows})

    def is_clear(seeds: int) -> bool:
        count = len(length.scores) + seeds * per_seed
        times = count / len(length.scores)
        low, high = betting.interval(length.samples, times) if bets else interval(mean * count, count)
        return low >= mark or high < mark

    seeds = bisect_left(range(MOST_SEEDS + 1), True, key=is_clear)
    return seeds if seeds <= MOST_SEEDS else None


def of_curve(curve: Curve) -> EffectiveLength:
    tested = [length for length in curve.lengths if length.outcome != "untested"]
    reached = 0
    for index, length in enumerate(tested):
        if length.outcome == "pass":
            reached = index + 1
        elif length.outcome != "unsettled":
            break
    following = tested[reached] if reached < len(tested) else None
    low, high = plausible_steps(tested, reached, curve)
    low, high = min(low, reached), max(high, reached)
    tokens = [0, *(length.tokens for length in tested)]
    rows = tested[reached - 1].rows if reached else []
    shortened = [row.prompt_tokens or 0 for row in rows if 8 * (row.reserved_tokens or 0) > row.context_length]
    return EffectiveLength(
        prompt_tokens=max(shortened, default=None),
        tokens=tokens[reached] if reached else None,
        low=tokens[low],
        high=tokens[high],
        settled=high - low <= SETTLED_STEPS if any(length.rows[0].sequential for length in tested) else None,
        limited_by=LIMITS[following.outcome] if following else "grid" if tested else "missing",
        next_length=following.tokens if following else None,
        pass_mark=curve.pass_mark,
        assumed=[length.tokens for length in tested[:reached] if length.outcome == "unsettled"],
    )


def plausible_steps(tested: list[Length], reached: int, curve: Curve) -> tuple[int, int]:
    """The fewest and the most.

    A length surely passes if it and some longer ones together are clearly above the mark. It may pass unless it and
    some shorter ones together are clearly below.
    """
    count = next((index for index, length in enumerate(tested) if length.outcome == "window"), len(tested))
    scored = [index for index in range(count) if tested[index].scores]
    low, base = 0, None
    if curve.threshold.relative and scored:
        # The base passes by definition.
        low, base = scored[0] + 1, tested[scored.pop(0)]
        if not any(base.scores):
            return 0, 0
    if any(needs_betting(length.rows) for length in tested):
        scored = [index for index in scored if tested[index].has_every_depth]
        weigh = _by_betting([tested[index] for index in scored], curve.threshold.value, base)
        to_pass = to_fail = 2 * betting.ENOUGH
    else:
        weigh = _by_deviance([tested[index] for index in scored], curve.threshold.value, base)
        to_pass, to_fail = CUTOFF, SEARCH_CUTOFF if any(was_searched(length.rows) for length in tested) else CUTOFF

    widths = {size << power for power in range(len(scored).bit_length() + 1) for size in (1, 3)}
    passed = bisect_left(scored, reached)
    # `settle` piles up its cells a step or two below the estimate.
    ends = range(passed - 2 if any(length.rows[0].sequential for length in tested) else passed, passed + 1)
    for place, index in enumerate(scored[:passed]):
        stops = {min(place + width, len(scored)) for width in widths} | {end for end in ends if end > place}
        if max(weigh(place, stop) for stop in stops) < to_pass:
            break
        low = index + 1
    high = count
    for place, index in reversed(list(enumerate(scored))):
        if min(weigh(max(0, place + 1 - width), place + 1) for width in widths) > -to_fail:
            break
        high = index
    # One length that fails beyond doubt ends the range even if longer ones recover.
    beyond_doubt = to_fail + 2 * math.log(max(len(scored), 1))
    return low, min([high, *(index for place, index in enumerate(scored) if weigh(place, place + 1) < -beyond_doubt)])


def _by_betting(lengths: Sequence[Length], threshold: float, base: Length | None) -> Weigh:
    """A relative threshold is taken at whichever end of the base's interval is harder to beat."""
    least, most = betting.interval(base.samples) if base else (1.0, 1.0)

    def running_totals(mark: float, above: bool) -> list[list[float]]:
        each = (betting.winnings(samples, mark, above) for samples in ([], *(length.samples for length in lengths)))
        return list(accumulate(each, lambda total, more: list(map(add, total, more))))

    sides = running_totals(threshold * most, above=True), running_totals(threshold * least, above=False)

    def weigh(start: int, stop: int) -> float:
        above, below = (betting.evidence(map(sub, totals[stop], totals[start])) for totals in sides)
        return 2 * (max(above, 0) - max(below, 0))

    return weigh


def _by_deviance(lengths: Sequence[Length], threshold: float, base: Length | None) -> Weigh:
    totals = [0.0, *accumulate(sum(length.scores) for length in lengths)]
    sizes = [0, *accumulate(len(length.scores) for length in lengths)]
    base_total, base_count = (sum(base.scores), len(base.scores)) if base else (0, 0)

    def weigh(start: int, stop: int) -> float:
        total, count = totals[stop] - totals[start], sizes[stop] - sizes[start]
        if base is None:
            return math.copysign(_deviance(total, count, threshold), total / count - threshold)
        # The base is uncertain too. This is its likeliest value if the ratio of the two means is the threshold.
        linear = base_count + total + threshold * (count + base_total)
        root = math.sqrt(max(0.0, linear**2 - 4 * threshold * (base_count + count) * (base_total + total)))
        likeliest = 2 * (base_total + total) / (linear + root)
        deviance = _deviance(base_total, base_count, likeliest) + _deviance(total, count, threshold * likeliest)
        return math.copysign(deviance, total / count - threshold * base_total / base_count)

    return weigh


def _deviance(total: float, count: int, mean: float) -> float:
    parts = ((total, count * mean), (count - total, count * (1 - mean)))
    return 2 * sum(seen * math.log(seen / max(expected, 1e-12)) for seen, expected in parts if seen > 1e-9)
