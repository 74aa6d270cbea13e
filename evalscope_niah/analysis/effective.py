"""The effective length, its range, and what would narrow it."""

from bisect import bisect_left
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from evalscope_niah.analysis.lengths import Curve, Length, Threshold, measure_curve
from evalscope_niah.analysis.plausible import plausible_steps
from evalscope_niah.core.figures import Figures, optional
from evalscope_niah.core.rows import Row
from evalscope_niah.results import betting
from evalscope_niah.results.intervals import interval, needs_betting
from evalscope_niah.results.selection import grouped, prompt_of, was_searched

MOST_SEEDS = 100
SETTLED_STEPS = 2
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
    each = {task: of_curve(measure_curve(own, threshold)) for task, own in tasks.items()}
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
